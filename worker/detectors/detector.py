"""What a detector is."""

from typing import Protocol

from reelguard.evidence import Findings, Model, Scrutiny
from worker.media.stretch import Needs, Stretch


class Watcher(Protocol):
    """One detector's attention on one video."""

    @property
    def needs(self) -> Needs: ...

    def watch(self, stretch: Stretch) -> None: ...

    def finish(self) -> Findings: ...


class Detector(Protocol):
    @property
    def model(self) -> Model: ...

    def begin(self, scrutiny: Scrutiny) -> Watcher: ...
