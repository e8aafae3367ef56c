"""Gets a plan's frames out of a decoder: by the shortest way, or by decoding every frame."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import av

from reelguard_worker.media.decoding.decoder import Decoded, Decoder
from reelguard_worker.media.packets.gops import GAP
from reelguard_worker.media.packets.track import CodedFrame, Gop, Loss
from reelguard_worker.media.sampling.planning import Part, Plan

# How far the next frame may be, to stand in for a packet that gave none, such as a second field.
STAND_IN = 0.25


class PlanFailedError(Exception):
    """The packets were not what they seemed."""


@dataclass
class SelectedFrame:
    sample: CodedFrame
    frame: av.VideoFrame
    pixel_aspect: float
    start: float
    end: float
    look: bool = False
    parts: Sequence[Part] = ()
    spare: bool = False
    extra: bool = False


def follow(plan: Plan, gop: Gop, decoder: Decoder) -> Iterator[SelectedFrame]:
    """Skip the frames that nothing needs, and stop after the last that is wanted."""
    wanted = plan.wanted_in(gop)
    asked = wanted | plan.glances.intersection(gop.samples)
    stop = max(index for index, sample in enumerate(gop.samples) if sample in asked) + 1
    if plan.parts:
        # A tick's motion vectors come out only when the next anchor pushes its frame out.
        stop = next((n + 1 for n, s in enumerate(gop.samples) if n >= stop and s.anchor), stop)
    fed = _without_b_frames(gop.samples[:stop], wanted, asked)
    decoder.expect_gaps(len(fed) < stop)
    missing, shown = set(wanted), -math.inf
    for sample, frame in chain(decoder.feed(fed, asked), decoder.drain()):
        if sample.start < shown:
            raise PlanFailedError
        shown = sample.start
        if sample in missing:
            missing.remove(sample)
            look, parts = sample in plan.looks, plan.parts.get(sample, ())
            yield SelectedFrame(
                sample, frame, decoder.pixel_aspect, sample.start, sample.end, look, parts
            )
        elif gop.owns(sample):
            yield SelectedFrame(sample, frame, decoder.pixel_aspect, sample.start, sample.end)
    if missing or any(gop.owns(sample) for sample, _ in decoder.faults):
        raise PlanFailedError


def _without_b_frames(
    samples: list[CodedFrame], exact: set[CodedFrame], asked: set[CodedFrame]
) -> list[CodedFrame]:
    """Where no anchor needs a B-frame, leave out even those that other B-frames need."""
    if not all(s.lean if s.anchor else not s.headers for s in samples):
        return samples
    fed, anchors_to_pass = [], 0.0
    for sample in reversed(samples):
        if sample.anchor:
            anchors_to_pass -= 1
        elif sample in asked:
            # A glance makes do with the references close by. No anchor inherits its errors.
            anchors_to_pass = max(anchors_to_pass, math.inf if sample in exact else 2)
        if sample.anchor or anchors_to_pass > 0:
            fed.append(sample)
    return fed[::-1]


class FullDecode:
    """Decodes every frame of a GOP, or of a chain of pieces, and picks from those that return."""

    def __init__(
        self, decoder: Decoder, looked: float | None = None, spare_every: float = math.inf
    ) -> None:
        self.decoder, self._spare_every = decoder, spare_every
        self._due: deque[tuple[float, bool, Sequence[Part]]] = deque()
        self._held: SelectedFrame | None = None
        self._looked = self._spared = -math.inf if looked is None else looked
        self._first = math.inf

    def step(self, plan: Plan, gop: Gop) -> Iterator[SelectedFrame]:
        for sample in sorted(plan.wanted_in(gop), key=lambda sample: sample.start):
            self._due.append((sample.start, sample in plan.looks, plan.parts.get(sample, ())))
        decoded: Iterator[Decoded] = self.decoder.feed(gop.samples)
        if not gop.continued:
            decoded = chain(decoded, self.decoder.drain())
        for sample, frame in decoded:
            if gop.owns(sample):
                self._first = min(self._first, sample.start)
                yield from self._advance(sample, frame)
        if self._held and not gop.continued:
            yield from self._release(self._held, gop.end, last=gop.last)

    def damage(self, gop: Gop) -> list[Loss]:
        """From the first fault to the end of the GOP, since later frames are built on it."""
        faults = [(s, s.fault) for s in gop.samples if s.fault] + self.decoder.faults
        if gop.continued:
            self.decoder.faults = []
        # A recording that starts mid-GOP has errors until its first frame, and a gap to show it.
        begins = self._first if gop.start == -math.inf else gop.start
        faults = [(s, why) for s, why in faults if begins <= s.start < gop.end]
        if not faults:
            return []
        first, why = min(faults, key=lambda fault: fault[0].serial)
        spoilt = [first, *(s for s in gop.samples if gop.owns(s) and s.serial > first.serial)]
        start, end = min(s.start for s in spoilt), max(s.end for s in spoilt)
        lead_in = not (gop.samples[0].entry or gop.chained or gop.last)
        return [Loss(start, end, "damaged", why, ragged=first.edge or lead_in)]

    def _advance(self, sample: CodedFrame, frame: av.VideoFrame) -> Iterator[SelectedFrame]:
        # Where times are guessed, the order in which frames return is the better evidence.
        start = max(sample.start, self._held.start if self._held else -math.inf)
        pick = SelectedFrame(
            sample, frame, self.decoder.pixel_aspect, start, max(start, sample.end)
        )
        while self._due and self._due[0][0] <= start:
            due, look, parts = self._due.popleft()
            pick.look |= look
            if start - due <= STAND_IN:
                pick.parts = [*pick.parts, *parts]
        if self._held:
            yield from self._release(self._held, start)
        self._held = pick

    def _release(
        self, pick: SelectedFrame, next_start: float, last: bool = False
    ) -> Iterator[SelectedFrame]:
        """A frame is let go only once it is known how long the wait for the next one was."""
        pick.look |= last or next_start - self._looked > GAP
        pick.spare = not pick.look and next_start - self._spared > self._spare_every
        if pick.look:
            self._looked = pick.end
        if pick.look or pick.spare:
            self._spared = pick.end
        yield pick
