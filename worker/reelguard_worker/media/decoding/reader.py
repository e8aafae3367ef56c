"""Reads one track's stretches into looks and ticks."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain

from reelguard.chunks import SampledFrame, Spans, VideoChunk
from reelguard.settings import Settings
from reelguard_worker.media.decoding.decoder import DecoderPool
from reelguard_worker.media.decoding.frames import FrameRenderer, RenderedFrames
from reelguard_worker.media.decoding.selection import FullDecode, PlanFailedError, follow
from reelguard_worker.media.decoding.shots import ShotDetector
from reelguard_worker.media.packets.track import Gop, Loss, Track, likely_looks
from reelguard_worker.media.rendering.full_frame import MAX_BYTES
from reelguard_worker.media.sampling.frames import FrameIndex
from reelguard_worker.media.sampling.needs import Needs
from reelguard_worker.media.sampling.planning import Plan, fill, make_plan, plan_excerpts
from reelguard_worker.media.sampling.ticks import PlannedTick, order_ticks


@dataclass(frozen=True)
class DecodedChunk:
    chunk: VideoChunk
    losses: Sequence[Loss]
    last: bool = False
    over_budget: Sequence[tuple[float, float]] = ()


class TrackReader:
    """`read` may run on many threads at once, except on chained GOPs, which must come in order."""

    def __init__(
        self,
        track: Track,
        needs: Needs,
        settings: Settings,
        keep_alive: Callable[[], None],
    ) -> None:
        context = track.context
        assert context
        self._track, self._needs = track, needs
        self._decoders = DecoderPool(context, settings, needs, keep_alive)
        self._own = self._decoders.own
        self._chain: tuple[FullDecode, ShotDetector] | None = None
        self._chained = False
        self._scouting = bool(needs.sizes) and not (needs.every_frame or needs.excerpts)
        self._late: list[PlannedTick] = []
        self._frame_bytes = context.width * context.height * 3 // 2
        self._renderer = FrameRenderer(track)

    def probe(self, gops: Sequence[Gop]) -> None:
        """Learn how the track is shown: only the container's own decoder tags frames with that."""
        samples = [sample for gop in gops for sample in gop.samples]
        for attempt in (samples[:1], samples):
            if self._track.size or self._chained:
                break
            for _, frame in chain(self._own.feed(attempt), self._own.drain()):
                self._renderer.learn(frame, self._own.pixel_aspect)
                break
            self._own.reset()
        # From here on that decoder may be another thread's.
        self._chained |= self.in_order(gops)

    def weight(self, gops: Sequence[Gop]) -> int:
        """The memory that reading these will take: their packets, and the frames that are kept."""
        looks = likely_looks([s for gop in gops for s in gop.samples], self._needs.every_frame)
        return sum(gop.size for gop in gops) + min(looks * self._frame_bytes, MAX_BYTES)

    def in_order(self, gops: Sequence[Gop]) -> bool:
        return gops[0].chained or not self._track.restartable

    def read(self, gops: Sequence[Gop]) -> DecodedChunk:
        frames, edits = FrameIndex(gops), self._track.edits
        orders = order_ticks(frames, edits, self._needs)
        if self._needs.excerpts:
            plan = plan_excerpts(frames, self._track, self._needs)
            if not plan.looks and not self.in_order(gops):
                return DecodedChunk(VideoChunk(self._track.number), ())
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
        chunk = VideoChunk(self._track.number, frames=harvest.looks, ticks=ticks, more=more)
        return DecodedChunk(chunk, harvest.losses, frames.last, harvest.over_budget)

    def _read_apart(
        self, plan: Plan, gops: Sequence[Gop], needs: Needs, scouting: bool = False
    ) -> RenderedFrames:
        if not any(sample.doubtful or sample.fault for gop in gops for sample in gop.samples):
            with suppress(PlanFailedError):
                harvest, scout = RenderedFrames(needs), ShotDetector(scouting)
                for gop in filter(plan.reaches, gops):
                    with self._decoders.borrow(gop, self._decoders.quickest(gop)) as decoder:
                        picks = scout.sift(follow(plan, gop, decoder))
                        self._renderer.gather(picks, harvest)
                return self._with_last_stray(scout, harvest)

        harvest, scout = RenderedFrames(needs), ShotDetector(scouting)
        for gop in gops:
            with self._decoders.borrow(gop) as decoder:
                # Once a stretch has its look, its other short GOPs are decoded only to check them.
                walk = FullDecode(decoder, looked=harvest.looks[-1].end if harvest.looks else None)
                self._renderer.gather(scout.sift(walk.step(plan, gop)), harvest)
                harvest.losses += walk.damage(gop)
        return self._with_last_stray(scout, harvest)

    def _read_chained(self, plan: Plan, gop: Gop) -> RenderedFrames:
        """These packets can't be decoded again, so spare pictures are kept for second looks."""
        if self._chain is None or not gop.continues:
            decoder = self._decoders.new(gop) if self._track.restartable else self._own
            spare_every = math.inf if self._needs.excerpts else self._needs.min_interval
            self._chain = FullDecode(decoder, spare_every=spare_every), ShotDetector(self._scouting)
        harvest, (walk, scout) = RenderedFrames(self._needs), self._chain
        self._renderer.gather(scout.sift(walk.step(plan, gop)), harvest)
        harvest.losses += walk.damage(gop)
        return self._with_last_stray(scout, harvest)

    def _with_last_stray(self, scout: ShotDetector, harvest: RenderedFrames) -> RenderedFrames:
        self._renderer.gather(scout.finish(), harvest)
        harvest.over_budget, scout.over_budget = scout.over_budget, []
        return harvest

    def _more_from_packets(
        self, frames: FrameIndex, gops: Sequence[Gop], spans: Spans, interval: float, size: int
    ) -> list[SampledFrame]:
        plan = Plan({s for span in spans for s in fill(frames, *span, interval)})
        if not plan.looks:
            return []
        return _inside(self._read_apart(plan, gops, Needs(frozenset([size]))).looks, spans)


def _inside(frames: list[SampledFrame], spans: Spans, *_: float) -> list[SampledFrame]:
    return [frame for frame in frames if any(a <= frame.start < b for a, b in spans)]
