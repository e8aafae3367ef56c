"""What a detector is given of a video: a few seconds of frames or of sound at a time."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from reelguard.evidence import Passage
from reelguard.values import Box

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Pixels = NDArray[np.uint8]

SAMPLE_RATE = 16_000
Need = Literal["frames", "ticks", "motion", "sound", "all_sound", "captions", "text"]


class Place(NamedTuple):
    """When playback shows something. If it never does, it is hidden, and these are stored times."""

    start: float
    end: float
    hidden: bool = False


@dataclass(frozen=True)
class SampledFrame:
    start: float
    """In the track's stored time, before any edit list. `VideoChunk.more` takes such times."""
    end: float
    places: list[Place]
    views: dict[int, Pixels]
    """The upright RGB picture, by the pixels on its longer side."""
    render: Callable[[int, Box], Pixels] | None
    """None unless the full frame is kept, as it is for any detector that needs frames."""
    shape: tuple[int, int]
    """The displayed width and height of the frame that `crop` renders from."""
    extra: bool = False
    """It was taken between the regular frames, because it shows something that they don't."""
    others: Mapping[str, SampledFrame] = field(default_factory=dict)
    """What else a player may show of this frame: its second field, its alpha, its stored shape."""

    def __post_init__(self) -> None:
        _protect(*self.views.values())

    def crop(self, size: int, region: Box) -> Pixels:
        """A region, from the full frame, with `size` pixels on its longer side."""
        assert self.render
        return self.render(size, region)


@dataclass(frozen=True)
class FramePair:
    """The two frames between which a tick's motion is measured."""

    before: dict[TickView, Pixels]
    after: dict[TickView, Pixels]
    seconds: float


@dataclass(frozen=True)
class TickView:
    size: int
    centre_crop: bool = False
    """`size` is then the shorter side, so that a square can be cut out."""

    def longer_side(self, width: int, height: int) -> int:
        ratio = min(max(width, height) / min(width, height), 4)
        return round(self.size * ratio) if self.centre_crop else self.size


@dataclass(frozen=True)
class Tick:
    """The picture and the motion at a whole second. A second that can't be read has no tick."""

    second: int
    hidden: bool
    views: dict[TickView, Pixels]
    vectors: NDArray[np.float32] | None
    """The codec's dx and dy for each 8 x 8 block, in picture heights a second."""
    pair: FramePair | None

    def __post_init__(self) -> None:
        pair = (*self.pair.before.values(), *self.pair.after.values()) if self.pair else ()
        _protect(*self.views.values(), *pair, *([] if self.vectors is None else [self.vectors]))


Spans = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class VideoChunk:
    """A few seconds of one video track. Each track's chunks come in order."""

    track: int
    main: bool = True
    """Whether this is the track that a player shows."""
    frames: Sequence[SampledFrame] = ()
    ticks: Sequence[Tick] = ()
    more: Callable[[Spans, float, int], list[SampledFrame]] = lambda spans, interval, size: []
    """Decodes further frames within these spans, at most `interval` apart, at this size."""


@dataclass(frozen=True)
class Sound:
    second: int
    samples: NDArray[np.float32]
    """One second of playback: `SAMPLE_RATE` mono samples, with silence where the track has none."""

    def __post_init__(self) -> None:
        _protect(self.samples)


@dataclass(frozen=True)
class SoundChunk:
    """Some seconds of one sound track. Each track's chunks come in order."""

    sounds: Sequence[Sound]
    track: int = 0
    main: bool = True
    """Whether this is the track that a player plays. Only `all_sound` gives the others."""


@dataclass(frozen=True)
class TextChunk:
    """Caption cues as they are read, or for `text` all that the other detectors have read."""

    passages: Sequence[Passage]


Chunk = VideoChunk | SoundChunk | TextChunk


def _protect(*arrays: NDArray[Any]) -> None:
    """All detectors share them, so one that wrote to them would blind the others."""
    for array in arrays:
        array.setflags(write=False)
