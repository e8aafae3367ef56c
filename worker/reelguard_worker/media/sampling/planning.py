"""Chooses a chunk's frames from its packets: the cheapest that stay within the maximum gap.

The frames of ticks are chosen the same way in training and in serving.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter
from typing import Literal

from reelguard.chunks import FramePair, Tick, TickView
from reelguard_worker.media.packets.edits import EditList
from reelguard_worker.media.packets.gops import MAX_PLANNED_GAP
from reelguard_worker.media.packets.track import CodedFrame, Gop, Track
from reelguard_worker.media.rendering.display import Pixels
from reelguard_worker.media.rendering.motion import Field
from reelguard_worker.media.sampling.needs import Needs

by_start = attrgetter("start")


class FrameIndex:
    def __init__(self, gops: Sequence[Gop]) -> None:
        self.frames = sorted((f for gop in gops for f in gop.frames if gop.owns(f)), key=by_start)
        self.first = gops[0].start == -math.inf and not gops[0].continues
        self.last = gops[-1].last
        self.final = {max(gop.frames, key=by_start) for gop in gops}
        """Each GOP's last frame. It gets no motion vectors, which only a later anchor releases."""

    def on_screen(self, time: float) -> CodedFrame:
        return self.frames[max(0, bisect_right(self.frames, time, key=by_start) - 1)]

    def starting(self, after: float, until: float) -> list[CodedFrame]:
        first, last = (bisect_right(self.frames, time, key=by_start) for time in (after, until))
        return self.frames[first:last]


# "picture" is the frame on screen at the second. Motion is measured between the other two.
Role = Literal["picture", "before", "after"]
MAX_MOTION_OFFSET = 0.5


@dataclass(eq=False)
class PlannedTick:
    """A tick that is filled in as its frames come back."""

    second: int
    hidden: bool
    frames: dict[Role, CodedFrame]
    views: dict[Role, dict[TickView, Pixels]] = field(default_factory=dict)
    vectors: Field | None = None

    def tick(self) -> Tick | None:
        views, pair = self.views, None
        if "before" in views and "after" in views:
            pair = FramePair(views["before"], views["after"], self.frames["after"].lead)
        if "picture" not in views:
            return None
        return Tick(self.second, self.hidden, views["picture"], self.vectors, pair)


def _plan_ticks(index: FrameIndex, edits: EditList, needs: Needs) -> list[PlannedTick]:
    start, end = index.frames[0].start, index.frames[-1].end
    seconds = list(edits.seconds(start, end))
    # A track that starts just after a whole second would otherwise leave that second out.
    if index.first:
        place = edits.place(start, index.frames[0].end)[0]
        if (int(place.start), place.hidden) not in [second[:2] for second in seconds]:
            seconds.insert(0, (int(place.start), place.hidden, start))
    return [PlannedTick(n, hidden, _tick_frames(index, time, needs)) for n, hidden, time in seconds]


def _tick_frames(index: FrameIndex, time: float, needs: Needs) -> dict[Role, CodedFrame]:
    """Motion is between the nearest P-frame and its reference. Any anchor will do for flow."""
    frames: dict[Role, CodedFrame] = {"picture": index.on_screen(time)}
    earliest = index.frames[0].start - 0.001
    nearby = index.starting(time - MAX_MOTION_OFFSET, time + MAX_MOTION_OFFSET)
    anchors = [f for f in nearby if f.anchor and f.start - f.lead >= earliest]
    if not (needs.motion and anchors):
        return frames
    final = index.final
    after = min(anchors, key=lambda f: (f.packet.is_keyframe, f in final, abs(f.start - time)))
    return frames | {"before": index.on_screen(after.start - after.lead + 0.0005), "after": after}


SHARPENING_SECONDS = 0.11
# Even a plain insert takes more than this share of a keyframe's bytes, and more than most B-frames.
MIN_SHARE_OF_KEYFRAME = 0.04

TickPart = tuple[PlannedTick, Role]


@dataclass
class Plan:
    sampled: set[CodedFrame] = field(default_factory=set)
    ticks: list[PlannedTick] = field(default_factory=list)
    tick_parts: dict[CodedFrame, list[TickPart]] = field(default_factory=dict)
    """The ticks that each frame belongs to, and its role in each."""
    thumbnails: set[CodedFrame] = field(default_factory=set)
    """Frames that are decoded only for a thumbnail, in case they show an insert."""

    def wanted_in(self, gop: Gop) -> set[CodedFrame]:
        own = filter(gop.owns, gop.frames)
        return {frame for frame in own if frame in self.sampled or frame in self.tick_parts}

    def reaches(self, gop: Gop) -> bool:
        return bool(self.wanted_in(gop)) or not self.thumbnails.isdisjoint(gop.frames)


def make_plan(index: FrameIndex, track: Track, needs: Needs) -> Plan:
    if needs.excerpts or not index.frames:
        return _plan_excerpts(index, track, needs)
    plan = Plan(ticks=_plan_ticks(index, track.edits, needs) if needs.ticks else [])
    for tick in plan.ticks:
        for role, frame in tick.frames.items():
            plan.tick_parts.setdefault(frame, []).append((tick, role))

    first, last, sampled = index.frames[0], index.frames[-1], plan.sampled
    if needs.every_frame:
        sampled.update(index.frames)
    elif needs.sizes:
        plan.thumbnails.update(_around_large_packets(index), _around_short_runs(index))
    # Playback can loop or hold the frame at a cut, and players hold the last one.
    sampled.update([first], map(index.on_screen, track.edits.cuts(first.start, last.end)))
    sampled.update([last] if index.last else [], (tick.frames["picture"] for tick in plan.ticks))
    if last.end - max(frame.end for frame in sampled) > MAX_PLANNED_GAP:
        # Decoding stops at this frame, so take the first decoded of those that are late enough.
        late = (frame for frame in index.frames if last.end - frame.end <= MAX_PLANNED_GAP)
        sampled.add(min(late, key=attrgetter("serial")))
    for before, after in pairwise(sorted(sampled, key=by_start)):
        sampled.update(fill(index, before.end, after.start, MAX_PLANNED_GAP))
    return plan


def _plan_excerpts(index: FrameIndex, track: Track, needs: Needs) -> Plan:
    plan, latest = Plan(), -math.inf
    for frame in index.frames:
        places = track.edits.place(frame.start, frame.end)
        inside = [e for e in needs.excerpts if e.shown_in(track.number, places)]
        due = frame.end - latest > needs.min_interval + 0.001
        if inside and (due or any(e.peaks_in(track.number, places) for e in inside)):
            plan.sampled.add(frame)
            latest = frame.start
    return plan


def _around_large_packets(index: FrameIndex) -> Iterator[CodedFrame]:
    for frame in index.frames:
        if frame.large:
            yield frame
        if frame.large and frame.anchor and not frame.random_access:
            # It may be an insert's first frame, which is blurred until later anchors sharpen it.
            later = index.starting(frame.start, frame.start + SHARPENING_SECONDS)
            yield from (f for f in later if f.anchor)


def _around_short_runs(index: FrameIndex) -> Iterator[CodedFrame]:
    """An encoder ends a run of B-frames early at, or just before, a picture that it can't predict.

    It may spend so few bits on a picture that nothing else needs that its packet doesn't stand out.
    """
    frames = index.frames
    anchors = [n for n, frame in enumerate(frames) if frame.anchor]
    usual = max((b - a for a, b in pairwise(anchors)), default=0)
    sizes = sorted(frame.packet.size for frame in frames if not frame.anchor) or [0]
    smallest = max(MIN_SHARE_OF_KEYFRAME * frames[0].packet.size, sizes[len(sizes) * 3 // 4])
    # A GOP's last run is as short as the keyframe after it makes it.
    for before, at, after in zip(anchors, anchors[1:], anchors[2:], strict=False):
        if at - before < usual and not (frames[at].random_access or frames[after].random_access):
            near = *frames[at - 1 : at + 2], frames[after]
            yield from (frame for frame in near if frame.packet.size > smallest)


def fill(index: FrameIndex, start: float, end: float, gap: float) -> list[CodedFrame]:
    """The fewest frames that leave no more than `gap` unseen from `start` to `end`."""
    chosen: list[CodedFrame] = []
    while end - start > gap:
        # An anchor is decoded anyway, on the way to later frames.
        anchors = [f for f in index.starting(start + 0.65 * gap, start + gap) if f.anchor]
        frame = anchors[-1] if anchors else index.on_screen(start + gap)
        if frame.end <= start or frame.start >= end:
            break
        chosen.append(frame)
        start = frame.end
    return chosen
