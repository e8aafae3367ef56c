"""Reads one track's stretches into looks and ticks."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain

from av.video.codeccontext import VideoCodecContext

from reelguard.settings import Settings
from worker.media.coverage import Loss
from worker.media.decoders import Decoders
from worker.media.detail import MOST_BYTES
from worker.media.frames import Frames
from worker.media.harvest import Harvest, Harvester
from worker.media.picking import PlanFailedError, Walk, follow
from worker.media.planning import Plan, fill, make_plan, plan_excerpts
from worker.media.scouting import Scout
from worker.media.stretch import Look, Needs, Request, Stretch
from worker.media.ticks import Order, order_ticks
from worker.media.track import Gop, Track, likely_looks


@dataclass(frozen=True)
class Reading:
    stretch: Stretch
    losses: Sequence[Loss]
    last: bool = False
    over_budget: Sequence[tuple[float, float]] = ()


class TrackReader:
    """`read` may run on many threads at once, except on chained GOPs, which must come in order."""

    def __init__(
        self,
        track: Track,
        context: VideoCodecContext,
        needs: Needs,
        settings: Settings,
        pulse: Callable[[], None],
    ) -> None:
        self._track, self._needs = track, needs
        self._decoders = Decoders(context, settings, needs, pulse)
        self._own = self._decoders.own
        self._chain: tuple[Walk, Scout] | None = None
        self._chained = False
        self._scouting = bool(needs.looks) and not (needs.every_frame or needs.excerpts)
        self._late: list[Order] = []
        self._frame_bytes = context.width * context.height * 3 // 2
        self.harvester = Harvester(track)

    def probe(self, gops: Sequence[Gop]) -> None:
        """Learn how the track is shown: only the container's own decoder tags frames with that."""
        samples = [sample for gop in gops for sample in gop.samples]
        for attempt in (samples[:1], samples):
            if self.harvester.size or self._chained:
                break
            for _, frame in chain(self._own.feed(attempt), self._own.drain()):
                self.harvester.learn(frame, self._own.pixel_aspect)
                break
            self._own.reset()
        # From here on that decoder may be another thread's.
        self._chained |= self.in_order(gops)

    def weight(self, gops: Sequence[Gop]) -> int:
        """The memory that reading these will take: their packets, and the frames that are kept."""
        looks = likely_looks([s for gop in gops for s in gop.samples], self._needs.every_frame)
        return sum(gop.size for gop in gops) + min(looks * self._frame_bytes, MOST_BYTES)

    def in_order(self, gops: Sequence[Gop]) -> bool:
        return gops[0].chained or not self._track.restartable

    def read(self, gops: Sequence[Gop]) -> Reading:
        frames, edits = Frames(gops), self._track.edits
        orders = order_ticks(frames, edits, self._needs)
        if self._needs.excerpts:
            plan = plan_excerpts(frames, self._track, self._needs)
            if not plan.looks and not self.in_order(gops):
                return Reading(Stretch(self._track.number), ())
        else:
            plan = make_plan(frames, edits, orders, self._needs)
        if self.in_order(gops):
            harvest = self._read_chained(plan, gops[0])
            more = partial(_inside, harvest.spares)
            # A piece's last frames come out of the decoder with the next piece.
            orders, self._late = (
                (self._late, orders) if gops[0].continued else (self._late + orders, [])
            )
        else:
            harvest = self._read_apart(plan, gops, self._needs, scouting=self._scouting)
            more = partial(self._more_from_packets, frames, gops)
        ticks = [tick for order in orders if (tick := order.tick())]
        stretch = Stretch(self._track.number, looks=harvest.looks, ticks=ticks, more=more)
        return Reading(stretch, harvest.losses, frames.last, harvest.over_budget)

    def _read_apart(
        self, plan: Plan, gops: Sequence[Gop], needs: Needs, scouting: bool = False
    ) -> Harvest:
        if not any(sample.doubtful or sample.fault for gop in gops for sample in gop.samples):
            with suppress(PlanFailedError):
                harvest, scout = Harvest(needs), Scout(scouting)
                for gop in filter(plan.reaches, gops):
                    with self._decoders.borrow(gop, self._decoders.quickest(gop)) as decoder:
                        picks = scout.sift(follow(plan, gop, decoder))
                        self.harvester.gather(picks, harvest)
                return self._with_last_stray(scout, harvest)

        harvest, scout = Harvest(needs), Scout(scouting)
        for gop in gops:
            with self._decoders.borrow(gop) as decoder:
                # Once a stretch has its look, its other short GOPs are decoded only to check them.
                walk = Walk(decoder, looked=harvest.looks[-1].end if harvest.looks else None)
                self.harvester.gather(scout.sift(walk.step(plan, gop)), harvest)
                harvest.losses += walk.damage(gop)
        return self._with_last_stray(scout, harvest)

    def _read_chained(self, plan: Plan, gop: Gop) -> Harvest:
        """These packets can't be decoded again, so spare pictures are kept for second looks."""
        if self._chain is None or not gop.continues:
            decoder = self._decoders.new(gop) if self._track.restartable else self._own
            spare_every = math.inf if self._needs.excerpts else self._needs.closest
            self._chain = Walk(decoder, spare_every=spare_every), Scout(self._scouting)
        harvest, (walk, scout) = Harvest(self._needs), self._chain
        self.harvester.gather(scout.sift(walk.step(plan, gop)), harvest)
        harvest.losses += walk.damage(gop)
        return self._with_last_stray(scout, harvest)

    def _with_last_stray(self, scout: Scout, harvest: Harvest) -> Harvest:
        self.harvester.gather(scout.finish(), harvest)
        harvest.over_budget, scout.over_budget = scout.over_budget, []
        return harvest

    def _more_from_packets(
        self, frames: Frames, gops: Sequence[Gop], request: Request
    ) -> list[Look]:
        plan = Plan({s for span in request.spans for s in fill(frames, *span, request.every)})
        if not plan.looks:
            return []
        needs = Needs(looks=frozenset([request.size]))
        return _inside(self._read_apart(plan, gops, needs).looks, request)


def _inside(looks: list[Look], request: Request) -> list[Look]:
    return [look for look in looks if any(a <= look.start < b for a, b in request.spans)]
