"""Chooses, from packets alone, the cheapest frames that keep the promise."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter

from worker.media.edits import EditList
from worker.media.track import Gop, Sample

# The most picture left unseen between looks. Under a second, so that no whole second can hide.
GAP = 0.995
# How far a tick moves from its second to land on a P-frame, which has motion vectors.
TICK_REACH = 0.25

_start = attrgetter("start")


@dataclass
class Plan:
    looks: set[Sample] = field(default_factory=set)
    ticks: dict[Sample, list[int]] = field(default_factory=dict)
    """The seconds of playback that each frame stands for."""

    def wanted_in(self, gop: Gop) -> set[Sample]:
        return {s for s in gop.samples if (s in self.looks or s in self.ticks) and gop.owns(s)}


class Frames:
    """A stretch's own samples, in the order of showing."""

    def __init__(self, gops: Sequence[Gop]) -> None:
        self.samples = sorted((s for gop in gops for s in gop.samples if gop.owns(s)), key=_start)
        self._last = gops[-1].last
        # MPEG decoders export a frame's vectors only when a later anchor pushes it out.
        self._final = {max(gop.samples, key=_start) for gop in gops}

    def plan(self, edits: EditList, ticks: bool) -> Plan:
        if not self.samples:
            return Plan()
        first, last = self.samples[0], self.samples[-1]
        # Playback can loop or hold the frame at a cut, and players hold the last one.
        looks = {first, *map(self._on_screen, edits.cuts(first.start, last.end))}
        if self._last:
            looks.add(last)
        if last.end - max(look.end for look in looks) > GAP:
            # Decoding stops at this frame, so take the first decoded of those that are late enough.
            late = (sample for sample in self.samples if last.end - sample.end <= GAP)
            looks.add(min(late, key=attrgetter("serial")))
        for before, after in pairwise(sorted(looks, key=_start)):
            looks.update(self.between(before.end, after.start, GAP))

        plan = Plan(looks)
        for second, time in edits.seconds(first.start, last.end) if ticks else ():
            plan.ticks.setdefault(self._for_tick(time), []).append(second)
        return plan

    def between(self, start: float, end: float, gap: float) -> list[Sample]:
        """The fewest frames that leave no more than `gap` unseen from `start` to `end`."""
        chosen: list[Sample] = []
        while end - start > gap:
            reach = self._between(start + 0.8 * gap, start + gap)
            # An anchor is decoded anyway, on the way to later frames.
            anchors = [sample for sample in reach if sample.anchor]
            sample = anchors[-1] if anchors else self._on_screen(start + gap)
            if sample.end <= start or sample.start >= end:
                break
            chosen.append(sample)
            start = sample.end
        return chosen

    def _for_tick(self, time: float) -> Sample:
        nearby = self._between(time - TICK_REACH, time + TICK_REACH)
        predicted = (s for s in nearby if s.anchor and not s.entry and s not in self._final)
        return min(predicted, key=lambda s: abs(s.start - time), default=self._on_screen(time))

    def _on_screen(self, time: float) -> Sample:
        return self.samples[max(0, bisect_right(self.samples, time, key=_start) - 1)]

    def _between(self, start: float, end: float) -> list[Sample]:
        first, last = (bisect_right(self.samples, time, key=_start) for time in (start, end))
        return self.samples[first:last]
