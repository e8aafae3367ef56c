"""Splits a track into GOPs that can be decoded independently, and groups them into chunks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from reelguard_worker.media.packets.track import CodedFrame, Gop, estimate_sampled

# The longest planned gap between sampled frames. Under a second, so no whole second is missed.
MAX_PLANNED_GAP = 0.995
MAX_HEADER_FRAMES = 8


@dataclass(frozen=True)
class GopLimit:
    size: int
    packets: int


# A longer GOP is not held whole: it is read as a chain of pieces, by one decoder.
MAX_GOP = GopLimit(size=48 * 2**20, packets=7200)
MAX_PIECE = GopLimit(size=8 * 2**20, packets=120)


class GopSplitter:
    def __init__(self, restartable: bool, every_frame: bool, max_frames: int) -> None:
        self._restartable, self._every_frame = restartable, every_frame
        self._max_frames = max_frames
        self._current: list[CodedFrame] = []
        self._size = 0
        self._next: list[CodedFrame] = []
        """The next keyframe and its leading frames, until a frame that trails it arrives."""
        self._header_frames: dict[bytes, CodedFrame] = {}
        self._start = -math.inf
        self._chained = False

    def add(self, frame: CodedFrame) -> Iterator[Gop]:
        leading = self._next and not frame.random_access and frame.start < self._next[0].start
        if leading and len(self._next) < MAX_PIECE.packets:
            self._next.append(frame)
            return
        if self._next:
            yield from self._begin_next()
        if frame.random_access:
            self._next = [frame]
            return
        self._current.append(frame)
        self._size += frame.packet.size
        while self._overflows():
            yield self._cut_piece()

    def finish(self) -> Iterator[Gop]:
        if self._next:
            yield from self._begin_next()
        if self._current:
            gop = self._gop(self._current, max(frame.end for frame in self._current))
            gop.last = True
            yield gop

    def _begin_next(self) -> Iterator[Gop]:
        start = self._next[0].start
        if self._current:
            borrowed = self._next if len(self._next) > 1 else []
            yield self._gop(self._current + borrowed, start)
            self._start = start
        self._current, self._next = self._next, []
        self._size = sum(frame.packet.size for frame in self._current)
        self._chained = False

    def _overflows(self) -> bool:
        limit = MAX_GOP if self._restartable and not self._chained else MAX_PIECE
        full = self._size > limit.size or len(self._current) > limit.packets
        sampled = estimate_sampled(self._current, self._every_frame)
        return len(self._current) > 1 and (full or sampled > self._max_frames)

    def _cut_piece(self) -> Gop:
        limit = min(MAX_PIECE.packets, len(self._current) - 1)
        # Cut before an anchor, so that the pieces don't overlap in time.
        count = next((n for n in range(limit, 0, -1) if self._current[n].anchor), limit)
        piece, self._current = self._current[:count], self._current[count:]
        gop = self._gop(piece, math.inf)
        gop.continued = self._chained = True
        self._size -= gop.size
        return gop

    def _gop(self, frames: list[CodedFrame], end: float) -> Gop:
        gop = Gop(frames, self._start, end, tuple(self._header_frames.values()), self._chained)
        for frame in frames:
            # Headers that are repeated at every keyframe are kept once, so decoders can be reused.
            if frame.headers and frame.headers != next(reversed(self._header_frames), None):
                self._header_frames.pop(frame.headers, None)
                self._header_frames[frame.headers] = frame
                if len(self._header_frames) > MAX_HEADER_FRAMES:
                    # The first has the sequence's headers, which the others may not repeat.
                    del self._header_frames[list(self._header_frames)[1]]
        return gop


class GopGrouper:
    """Joins short GOPs while one frame of the first is enough to stay within the maximum gap."""

    def __init__(self) -> None:
        self._gops: list[Gop] = []
        self._size = 0

    def add(self, gop: Gop) -> Iterator[list[Gop]]:
        if self._gops and not self._fits(gop):
            yield from self.finish()
        self._gops.append(gop)
        self._size += gop.size
        if not self._fits(gop):
            yield from self.finish()

    def finish(self) -> Iterator[list[Gop]]:
        if self._gops:
            gops, self._gops, self._size = self._gops, [], 0
            yield gops

    def _fits(self, gop: Gop) -> bool:
        room = self._size < MAX_GOP.size and len(self._gops) < MAX_GOP.packets
        whole = not gop.chained and gop.frames[0].random_access
        return room and whole and gop.end - self._gops[0].frames[0].end <= MAX_PLANNED_GAP
