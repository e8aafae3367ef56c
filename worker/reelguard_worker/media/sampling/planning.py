"""Chooses, from packets alone, the cheapest frames that keep the promise."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter

from reelguard_worker.media.packets.edits import EditList
from reelguard_worker.media.packets.gops import GAP
from reelguard_worker.media.packets.track import CodedFrame, Gop, Track
from reelguard_worker.media.sampling.frames import FrameIndex, by_start
from reelguard_worker.media.sampling.needs import Needs
from reelguard_worker.media.sampling.ticks import PlannedTick, Role

SHARPENING = 0.11
# Even a plain picture that nothing else needs takes more bits than this, or than most B-frames.
MIN_SHARE_OF_KEYFRAME = 0.04

Part = tuple[PlannedTick, Role]


@dataclass
class Plan:
    looks: set[CodedFrame] = field(default_factory=set)
    parts: dict[CodedFrame, list[Part]] = field(default_factory=dict)
    """What each frame is to the ticks."""
    glances: set[CodedFrame] = field(default_factory=set)
    """Worth decoding to see whether they belong, though the promise doesn't need them."""

    def wanted_in(self, gop: Gop) -> set[CodedFrame]:
        return {s for s in gop.samples if (s in self.looks or s in self.parts) and gop.owns(s)}

    def reaches(self, gop: Gop) -> bool:
        return bool(self.wanted_in(gop)) or not self.glances.isdisjoint(gop.samples)


def make_plan(
    frames: FrameIndex, edits: EditList, orders: Sequence[PlannedTick], needs: Needs
) -> Plan:
    plan = Plan()
    if not frames.samples:
        return plan
    for order in orders:
        for role, sample in order.samples.items():
            plan.parts.setdefault(sample, []).append((order, role))

    first, last, looks = frames.samples[0], frames.samples[-1], plan.looks
    if needs.every_frame:
        looks.update(frames.samples)
    elif needs.sizes:
        plan.glances.update(_around_large_packets(frames), _around_short_runs(frames))
    # Playback can loop or hold the frame at a cut, and players hold the last one.
    looks.update([first], map(frames.on_screen, edits.cuts(first.start, last.end)))
    looks.update([last] if frames.last else [], (order.samples["picture"] for order in orders))
    if last.end - max(look.end for look in looks) > GAP:
        # Decoding stops at this frame, so take the first decoded of those that are late enough.
        late = (sample for sample in frames.samples if last.end - sample.end <= GAP)
        looks.add(min(late, key=attrgetter("serial")))
    for before, after in pairwise(sorted(looks, key=by_start)):
        looks.update(fill(frames, before.end, after.start, GAP))
    return plan


def plan_excerpts(frames: FrameIndex, track: Track, needs: Needs) -> Plan:
    plan, latest = Plan(), -math.inf
    for sample in frames.samples:
        places = track.edits.place(sample.start, sample.end)
        inside = [e for e in needs.excerpts if e.shown_in(track.number, places)]
        due = sample.end - latest > needs.min_interval + 0.001
        if inside and (due or any(e.peaks_in(track.number, places) for e in inside)):
            plan.looks.add(sample)
            latest = sample.start
    return plan


def _around_large_packets(frames: FrameIndex) -> Iterator[CodedFrame]:
    for sample in frames.samples:
        if sample.large:
            yield sample
        if sample.large and sample.anchor and not sample.entry:
            # It may be an insert's first and roughest frame.
            later = frames.starting(sample.start, sample.start + SHARPENING)
            yield from (s for s in later if s.anchor)


def _around_short_runs(frames: FrameIndex) -> Iterator[CodedFrame]:
    """An encoder ends a run of B-frames early at, or just before, a picture that it can't predict.

    It may spend so few bits on a picture that nothing else needs that its packet doesn't stand out.
    """
    samples = frames.samples
    anchors = [n for n, sample in enumerate(samples) if sample.anchor]
    usual = max((b - a for a, b in pairwise(anchors)), default=0)
    sizes = sorted(sample.packet.size for sample in samples if not sample.anchor) or [0]
    smallest = max(MIN_SHARE_OF_KEYFRAME * samples[0].packet.size, sizes[len(sizes) * 3 // 4])
    # A GOP's last run is as short as the keyframe after it makes it.
    for before, at, after in zip(anchors, anchors[1:], anchors[2:], strict=False):
        if at - before < usual and not (samples[at].entry or samples[after].entry):
            near = *samples[at - 1 : at + 2], samples[after]
            yield from (sample for sample in near if sample.packet.size > smallest)


def fill(frames: FrameIndex, start: float, end: float, gap: float) -> list[CodedFrame]:
    """The fewest frames that leave no more than `gap` unseen from `start` to `end`."""
    chosen: list[CodedFrame] = []
    while end - start > gap:
        # An anchor is decoded anyway, on the way to later frames.
        anchors = [s for s in frames.starting(start + 0.65 * gap, start + gap) if s.anchor]
        sample = anchors[-1] if anchors else frames.on_screen(start + gap)
        if sample.end <= start or sample.start >= end:
            break
        chosen.append(sample)
        start = sample.end
    return chosen
