"""Cuts a track into GOPs that can be decoded apart, and gathers them into stretches."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from reelguard_worker.media.packets.track import CodedFrame, Gop, likely_looks

MAX_PRIMERS = 8


@dataclass(frozen=True)
class Bound:
    size: int
    packets: int


# A longer GOP is not held whole: it is read as a chain of pieces, by one decoder.
WHOLE = Bound(size=48 * 2**20, packets=7200)
PIECE = Bound(size=8 * 2**20, packets=120)


class GopSplitter:
    def __init__(self, restartable: bool, every_frame: bool, max_frames: int) -> None:
        self._restartable, self._every_frame = restartable, every_frame
        self._max_frames = max_frames
        self._current: list[CodedFrame] = []
        self._size = 0
        self._next: list[CodedFrame] = []
        """The next keyframe and its leading frames, until a frame that trails it arrives."""
        self._primers: dict[bytes, CodedFrame] = {}
        self._start = -math.inf
        self._chained = False

    def add(self, sample: CodedFrame) -> Iterator[Gop]:
        leading = self._next and not sample.entry and sample.start < self._next[0].start
        if leading and len(self._next) < PIECE.packets:
            self._next.append(sample)
            return
        if self._next:
            yield from self._begin_next()
        if sample.entry:
            self._next = [sample]
            return
        self._current.append(sample)
        self._size += sample.packet.size
        while self._overflows():
            yield self._cut_piece()

    def finish(self) -> Iterator[Gop]:
        if self._next:
            yield from self._begin_next()
        if self._current:
            gop = self._gop(self._current, max(sample.end for sample in self._current))
            gop.last = True
            yield gop

    def _begin_next(self) -> Iterator[Gop]:
        start = self._next[0].start
        if self._current:
            borrowed = self._next if len(self._next) > 1 else []
            yield self._gop(self._current + borrowed, start)
            self._start = start
        self._current, self._next = self._next, []
        self._size = sum(sample.packet.size for sample in self._current)
        self._chained = False

    def _overflows(self) -> bool:
        bound = WHOLE if self._restartable and not self._chained else PIECE
        full = self._size > bound.size or len(self._current) > bound.packets
        looks = likely_looks(self._current, self._every_frame)
        return len(self._current) > 1 and (full or looks > self._max_frames)

    def _cut_piece(self) -> Gop:
        most = min(PIECE.packets, len(self._current) - 1)
        # Cut before an anchor, so that the pieces don't overlap in time.
        count = next((n for n in range(most, 0, -1) if self._current[n].anchor), most)
        piece, self._current = self._current[:count], self._current[count:]
        gop = self._gop(piece, math.inf)
        gop.continued = self._chained = True
        self._size -= gop.size
        return gop

    def _gop(self, samples: list[CodedFrame], end: float) -> Gop:
        gop = Gop(samples, self._start, end, tuple(self._primers.values()), self._chained)
        for sample in samples:
            # The same headers at every keyframe keep the same primer, and so the same decoders.
            if sample.headers and sample.headers != next(reversed(self._primers), None):
                self._primers.pop(sample.headers, None)
                self._primers[sample.headers] = sample
                if len(self._primers) > MAX_PRIMERS:
                    # The first has the sequence's headers, which the others may not repeat.
                    del self._primers[list(self._primers)[1]]
        return gop


class GopGrouper:
    """Joins short GOPs for as long as one look at the first of them keeps the promise."""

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
        room = self._size < WHOLE.size and len(self._gops) < WHOLE.packets
        whole = not gop.chained and gop.samples[0].entry
        return room and whole and gop.end - self._gops[0].samples[0].end <= GAP


# The most picture left unseen between looks. Under a second, so that no whole second can hide.
GAP = 0.995
