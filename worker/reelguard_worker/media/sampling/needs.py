"""What has to be decoded for all the detectors together, or for a reviewer's exhibits."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

from reelguard.chunks import Need, Place, TickView
from reelguard.evidence import MAX_GAP, Sampling, ScanOptions

# A slideshow's GOP is small in bytes, and can still be an hour of pictures.
MAX_CHUNK_FRAMES, MAX_CHUNK_BYTES = 90, 96 * 2**20


@dataclass(frozen=True)
class Excerpt:
    """A part of playback, or of a hidden part, and the moment in it that matters most."""

    track: int
    hidden: bool
    start: float
    end: float
    peak: float
    sound: int | None = None
    """The sound track in which something was said. With None, the main one is played."""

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
    sizes: frozenset[int] = frozenset()
    """The sizes that each sampled frame is scaled to, in pixels on the longer side."""
    ticks: frozenset[TickView] = frozenset()
    motion: bool = False
    sound: bool = False
    min_interval: float = math.inf
    """The shortest interval that will be passed to `VideoChunk.more`."""
    every_frame: bool = False
    exact: bool = False
    """The loop filter is never skipped."""
    frame_rate: int = 1
    """The most frames a second that a detector takes throughout."""
    excerpts: tuple[Excerpt, ...] = ()
    """If given, frames are taken only from these, `min_interval` apart."""
    all_sound: bool = False
    captions: bool = False

    @classmethod
    def of(
        cls, needs: Collection[Need], sampling: Sampling, options: ScanOptions | None = None
    ) -> Self:
        frames = "frames" in needs
        intervals = [sampling.interval] if sampling.interval < MAX_GAP else []
        intervals += [options.edge_interval] if options and sampling.rechecks else []
        return cls(
            sizes=frozenset([sampling.size] * frames),
            ticks=frozenset([TickView(sampling.size, sampling.centre_crop)] * ("ticks" in needs)),
            motion="motion" in needs,
            sound="sound" in needs,
            all_sound="all_sound" in needs,
            captions="captions" in needs,
            min_interval=min(intervals, default=math.inf),
            every_frame=frames and bool(options and options.every_frame),
            exact=sampling.exact,
            frame_rate=math.ceil(1 / sampling.interval),
        )

    @classmethod
    def of_all(cls, needs: Sequence[Self]) -> Self:
        return cls(
            frozenset().union(*(need.sizes for need in needs)),
            frozenset().union(*(need.ticks for need in needs)),
            any(need.motion for need in needs),
            any(need.sound for need in needs),
            min((need.min_interval for need in needs), default=math.inf),
            any(need.every_frame for need in needs),
            any(need.exact for need in needs),
            max((need.frame_rate for need in needs), default=1),
            all_sound=any(need.all_sound for need in needs),
            captions=any(need.captions for need in needs),
        )

    @property
    def pictures(self) -> bool:
        return bool(self.sizes or self.ticks)

    @property
    def listens(self) -> bool:
        return self.sound or self.all_sound

    @property
    def max_frames(self) -> int:
        """How many regular frames one chunk may have, so that their views fit in memory."""
        each = sum(3 * size * size * 9 // 16 for size in self.sizes) or 1
        return max(12, min(MAX_CHUNK_FRAMES, MAX_CHUNK_BYTES // each // self.frame_rate))
