"""What the routes work with."""

from collections.abc import Callable
from dataclasses import dataclass

from reelguard.installation import Installation
from reelguard_app.api.admission import Admission


@dataclass(frozen=True)
class Service(Installation):
    admission: Admission
    wake_workers: Callable[[], None]
    stopping: Callable[[], bool]
