"""The public API for writing a detector. Importing it loads no decoder or model.

A package declares each detector as a `DetectorSpec`, in the entry-point group
`reelguard.detectors`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, get_args

from reelguard.chunks import (
    SAMPLE_RATE,
    Chunk,
    Need,
    SampledFrame,
    SoundChunk,
    TextChunk,
    VideoChunk,
)
from reelguard.evidence import (
    TEXT_SOURCES,
    Detection,
    Kind,
    Label,
    Match,
    Model,
    Observation,
    Passage,
    Sampling,
    ScanOptions,
    StreamScore,
    TextSource,
)
from reelguard.settings import Settings
from reelguard.words.running_text import running_texts

if TYPE_CHECKING:
    from reelguard_worker.media.rendering.display import Pixels

__all__ = [
    "SAMPLE_RATE",
    "Chunk",
    "Detection",
    "Detector",
    "DetectorSpec",
    "Download",
    "FrameDetector",
    "Label",
    "Match",
    "Observation",
    "Passage",
    "Result",
    "SampledFrame",
    "Sampling",
    "ScanOptions",
    "Settings",
    "SoundChunk",
    "StreamScore",
    "Summary",
    "TextChunk",
    "VideoChunk",
    "running_texts",
]


@dataclass(frozen=True)
class Summary:
    """What a detector may say of its whole pass. The last counts, and others only show progress."""

    frames_scored: int = 0
    longest_gap: float | None = None
    """The most seconds between two frames that it scored, if it didn't take just those given."""
    checked: bool = True
    """False if the file lacks what it needs. The verdict is then at best `review`."""
    details: Mapping[str, object] = field(default_factory=dict)
    """Extra fields for its findings, such as `languages` for the kind `text`."""


Result = Observation | StreamScore | Passage | Match | Summary


class FrameDetector(Protocol):
    """A detector of the kind `pictures`. Reelguard chooses its frames and crops."""

    def detect(self, pictures: Sequence[Pixels], floor: float) -> Iterable[Iterable[Detection]]:
        """The detections in each RGB picture. Those that score under `floor` may be left out."""


class Detector(Protocol):
    """A detector of any other kind."""

    def examine(self, chunks: Iterator[Chunk], options: ScanOptions) -> Iterator[Result]:
        """Reads all of one video's chunks, and yields each result as soon as it is known."""


@dataclass(frozen=True)
class Download:
    """A model that comes in no wheel, and that `reelguard models add` fetches and converts."""

    repository: str
    """On the Hugging Face hub."""
    revision: str
    """The commit that the detector was tested with."""
    convert: Callable[[Path, Path], None]
    """From the publisher's folder, writes the files that `build` needs into an empty one."""
    sizes: str = ""
    """The repository for another size, with {} in the place of its name."""


@dataclass(frozen=True, kw_only=True)
class DetectorSpec:
    """All that the API needs to know of a detector, without loading it."""

    name: str
    version: str
    """Change it whenever the same video would give other findings: they are reused until then."""
    labels: Mapping[str, Label]
    build: Callable[[Settings, Path], FrameDetector | Detector]
    """Loads the model, in a worker. The folder holds its `files`, and is deleted afterwards."""
    kind: Kind = "pictures"
    needs: tuple[Need, ...] = ("frames",)
    sampling: Sampling = field(default_factory=Sampling)
    source: TextSource | None = None
    """The text that it reads. It then runs under any rule that checks that source."""
    download: Download | None = None
    requires: tuple[str, ...] = ()
    """Modules that it imports when it is built."""
    install: str = ""
    """The command that installs what it requires."""
    step_seconds: float = 300
    """How long one call may take. After that and `STALL_SECONDS`, the job counts as hung."""
    model_name: str = ""
    """For reports, if it is not `name`."""
    files: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of each file of a registered model."""
    harmful: tuple[str, ...] = ()
    """Labels that the first rule of each built-in policy takes on."""
    always: bool = False
    """It runs even under a policy that names none of its labels."""

    def __post_init__(self) -> None:
        """A mistyped need would give the detector nothing, and every video would pass."""
        for name, given, known in (
            ("kind", [self.kind], get_args(Kind)),
            (
                "needs",
                self.needs or [None],
                ["frames"] if self.kind == "pictures" else get_args(Need),
            ),
            ("source", [self.source], [None, *TEXT_SOURCES[:-1] * (self.kind == "text")]),
        ):
            if not set(given) <= set(known):
                raise ValueError(f"for the kind {self.kind!r}, {name} must be among {list(known)}")
        if "motion" in self.needs and "ticks" not in self.needs:
            raise ValueError("motion comes with ticks, so needs must have both")
        if "text" in self.needs and (len(self.needs) > 1 or self.kind != "text" or self.source):
            raise ValueError("a detector that needs text has the kind text, and no other need")

    @property
    def model(self) -> Model:
        return Model(name=self.model_name or self.name, version=self.version)
