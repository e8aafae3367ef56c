"""Gets a plan's frames from a decoder, either by skipping the others or by decoding them all."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import av

from reelguard_worker.media.decoding.decoder import Decoded, Decoder
from reelguard_worker.media.packets.gops import MAX_PLANNED_GAP
from reelguard_worker.media.packets.track import CodedFrame, Gop, Loss
from reelguard_worker.media.sampling.planning import Plan, TickPart, by_start

# How far the next frame may be, to stand in for a packet that gave none, such as a second field.
MAX_SUBSTITUTE_DELAY = 0.25


class PlanFailedError(Exception):
    """The decoder didn't return the planned frames in order and undamaged."""


@dataclass
class SelectedFrame:
    coded: CodedFrame
    frame: av.VideoFrame
    pixel_aspect: float
    start: float
    end: float
    sampled: bool = False
    tick_parts: Sequence[TickPart] = ()
    buffered: bool = False
    extra: bool = False


def decode_planned(plan: Plan, gop: Gop, decoder: Decoder) -> Iterator[SelectedFrame]:
    """Skip the frames that nothing needs, and stop after the last that is wanted."""
    wanted = plan.wanted_in(gop)
    asked = wanted | plan.thumbnails.intersection(gop.frames)
    stop = max(index for index, coded in enumerate(gop.frames) if coded in asked) + 1
    if plan.tick_parts:
        # A tick's motion vectors come out only when the next anchor pushes its frame out.
        stop = next((n + 1 for n, f in enumerate(gop.frames) if n >= stop and f.anchor), stop)
    fed = _without_b_frames(gop.frames[:stop], wanted, asked)
    decoder.expect_gaps(len(fed) < stop)
    missing, shown = set(wanted), -math.inf
    for coded, frame in chain(decoder.feed(fed, asked), decoder.drain()):
        if coded.start < shown:
            raise PlanFailedError
        shown = coded.start
        selected = SelectedFrame(coded, frame, decoder.pixel_aspect, coded.start, coded.end)
        if coded in missing:
            missing.remove(coded)
            selected.sampled = coded in plan.sampled
            selected.tick_parts = plan.tick_parts.get(coded, ())
        if gop.owns(coded):
            yield selected
    if missing or any(gop.owns(coded) for coded, _ in decoder.faults):
        raise PlanFailedError


def _without_b_frames(
    frames: list[CodedFrame], exact: set[CodedFrame], asked: set[CodedFrame]
) -> list[CodedFrame]:
    """Where no anchor needs a B-frame, leave out even those that other B-frames need."""
    if not all(f.anchors_only if f.anchor else not f.headers for f in frames):
        return frames
    fed, anchors_to_pass = [], 0.0
    for coded in reversed(frames):
        if coded.anchor:
            anchors_to_pass -= 1
        elif coded in asked:
            # A thumbnail needs only the nearby references. No anchor inherits its errors.
            anchors_to_pass = max(anchors_to_pass, math.inf if coded in exact else 2)
        if coded.anchor or anchors_to_pass > 0:
            fed.append(coded)
    return fed[::-1]


class FullDecode:
    """Decodes every frame of a GOP, or of a chain of pieces, and selects from those returned."""

    def __init__(
        self, decoder: Decoder, sampled_until: float, buffer_every: float = math.inf
    ) -> None:
        self.decoder, self._buffer_every = decoder, buffer_every
        self._due: deque[tuple[float, bool, Sequence[TickPart]]] = deque()
        self._held: SelectedFrame | None = None
        self._sampled_until = self._buffered_until = sampled_until
        self._first = math.inf

    def step(self, plan: Plan, gop: Gop) -> Iterator[SelectedFrame]:
        for coded in sorted(plan.wanted_in(gop), key=by_start):
            self._due.append((coded.start, coded in plan.sampled, plan.tick_parts.get(coded, ())))
        decoded: Iterator[Decoded] = self.decoder.feed(gop.frames)
        if not gop.continued:
            decoded = chain(decoded, self.decoder.drain())
        for coded, frame in decoded:
            if gop.owns(coded):
                self._first = min(self._first, coded.start)
                yield from self._advance(coded, frame)
        if self._held and not gop.continued:
            yield from self._release(self._held, gop.end, last=gop.last)

    def damage(self, gop: Gop) -> list[Loss]:
        """The loss from the first fault to the end of the GOP, since later frames depend on it."""
        faults = [(f, f.fault) for f in gop.frames if f.fault] + self.decoder.faults
        if gop.continued:
            self.decoder.faults = []
        # A recording that starts mid-GOP has errors until its first frame, and a gap to show it.
        begins = self._first if gop.start == -math.inf else gop.start
        faults = [(f, why) for f, why in faults if begins <= f.start < gop.end]
        if not faults:
            return []
        first, why = min(faults, key=lambda fault: fault[0].serial)
        affected = [first, *(f for f in gop.frames if gop.owns(f) and f.serial > first.serial)]
        start, end = min(f.start for f in affected), max(f.end for f in affected)
        lead_in = not (gop.frames[0].random_access or gop.chained or gop.last)
        return [Loss(start, end, "damaged", why, forgivable=first.near_end or lead_in)]

    def _advance(self, coded: CodedFrame, frame: av.VideoFrame) -> Iterator[SelectedFrame]:
        # Where times are guessed, the order in which frames return is the better evidence.
        start = max(coded.start, self._held.start if self._held else -math.inf)
        end = max(start, coded.end)
        selected = SelectedFrame(coded, frame, self.decoder.pixel_aspect, start, end)
        while self._due and self._due[0][0] <= start:
            due, sampled, tick_parts = self._due.popleft()
            selected.sampled |= sampled
            if start - due <= MAX_SUBSTITUTE_DELAY:
                selected.tick_parts = [*selected.tick_parts, *tick_parts]
        if self._held:
            yield from self._release(self._held, start)
        self._held = selected

    def _release(
        self, selected: SelectedFrame, next_start: float, last: bool = False
    ) -> Iterator[SelectedFrame]:
        """Yield the held frame, now that the next frame's start shows whether to sample it."""
        selected.sampled |= last or next_start - self._sampled_until > MAX_PLANNED_GAP
        due = next_start - self._buffered_until > self._buffer_every
        selected.buffered = due and not selected.sampled
        if selected.sampled:
            self._sampled_until = selected.end
        if selected.sampled or selected.buffered:
            self._buffered_until = selected.end
        yield selected
