"""A stretch's own samples, in the order of showing."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from operator import attrgetter

from reelguard_worker.media.packets.track import CodedFrame, Gop

by_start = attrgetter("start")


class FrameIndex:
    def __init__(self, gops: Sequence[Gop]) -> None:
        self.samples = sorted((s for gop in gops for s in gop.samples if gop.owns(s)), key=by_start)
        self.first = gops[0].start == -math.inf and not gops[0].continues
        self.last = gops[-1].last
        self.final = {max(gop.samples, key=by_start) for gop in gops}
        """No later anchor pushes these out, which is when MPEG decoders export motion vectors."""

    def on_screen(self, time: float) -> CodedFrame:
        return self.samples[max(0, bisect_right(self.samples, time, key=by_start) - 1)]

    def starting(self, after: float, until: float) -> list[CodedFrame]:
        first, last = (bisect_right(self.samples, time, key=by_start) for time in (after, until))
        return self.samples[first:last]
