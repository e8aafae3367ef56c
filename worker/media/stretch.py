"""What detectors ask of a video, and what they are given."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from reelguard.values import Box
from worker.media.detail import Detail
from worker.media.display import Pixels
from worker.media.edits import Place
from worker.media.motion import Field
from worker.media.sound import Sound

# The track number of a stretch of sound.
SOUND = -1


@dataclass(frozen=True)
class View:
    size: int
    cover: bool = False
    """`size` is then the shorter side, so that a square can be cut out."""

    def longer_side(self, width: int, height: int) -> int:
        ratio = min(max(width, height) / min(width, height), 4)
        return round(self.size * ratio) if self.cover else self.size


@dataclass(frozen=True)
class Excerpt:
    """A part of playback, or of a hidden part, and the moment in it that matters most."""

    track: int
    hidden: bool
    start: float
    end: float
    peak: float

    def shown_in(self, track: int, places: Sequence[Place]) -> list[Place]:
        own = (p for p in places if track == self.track and p.hidden == self.hidden)
        # A report's times are rounded to the millisecond.
        return [p for p in own if p.start <= self.end + 0.001 and p.end >= self.start]

    def peaks_in(self, track: int, places: Sequence[Place]) -> bool:
        return any(
            p.start - 0.001 <= self.peak <= max(p.start, p.end - 0.002) + 0.001
            for p in self.shown_in(track, places)
        )


@dataclass(frozen=True)
class Needs:
    looks: frozenset[int] = frozenset()
    """Views of each look, by the pixels on their longer side."""
    ticks: frozenset[View] = frozenset()
    """Views of each tick."""
    motion: bool = False
    sound: bool = False
    closest: float = math.inf
    """The least `every` that a request for more looks will have."""
    every_frame: bool = False
    excerpts: tuple[Excerpt, ...] = ()
    """Looks come from these alone, `closest` apart, and keep no promise."""

    @classmethod
    def of_all(cls, needs: Sequence[Self]) -> Self:
        return cls(
            frozenset().union(*(need.looks for need in needs)),
            frozenset().union(*(need.ticks for need in needs)),
            any(need.motion for need in needs),
            any(need.sound for need in needs),
            min(need.closest for need in needs),
            any(need.every_frame for need in needs),
        )


@dataclass(frozen=True)
class Look:
    start: float
    """In the track's stored time, which is what `Stretch.more` takes."""
    end: float
    places: list[Place]
    """When playback shows it."""
    views: dict[int, Pixels]
    detail: Detail | None
    """Kept for a detector that takes looks, or at the peak of an excerpt."""
    extra: bool = False
    """The promise didn't need it: its picture is unlike the looks around it."""
    others: Mapping[str, "Look"] = field(default_factory=dict)
    """What else a player may show of this frame: its second field, its alpha, its stored shape."""

    def closer(self, size: int, region: Box) -> Pixels:
        assert self.detail
        return self.detail.render(size, region)


@dataclass(frozen=True)
class Pair:
    """The two frames that a tick's motion is between."""

    before: dict[View, Pixels]
    after: dict[View, Pixels]
    seconds: float


@dataclass(frozen=True)
class Tick:
    """A second of playback, or of a hidden part. One that couldn't be read has no tick."""

    second: int
    hidden: bool
    views: dict[View, Pixels]
    vectors: Field | None
    pair: Pair | None


@dataclass(frozen=True)
class Request:
    """More looks: inside these stored times, with no more than `every` seconds left unseen."""

    spans: Sequence[tuple[float, float]]
    every: float
    size: int


@dataclass(frozen=True)
class Stretch:
    """A few seconds of one video track, or of the sound. Each track's come in order."""

    track: int = 0
    main: bool = True
    """Of the track that a player shows, which the sound goes with."""
    looks: Sequence[Look] = ()
    ticks: Sequence[Tick] = ()
    sounds: Sequence[Sound] = ()
    more: Callable[[Request], list[Look]] = field(default=lambda request: [])
    """Works for as long as the stretch is kept, which keeps its packets."""
