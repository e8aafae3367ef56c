"""Reads one track's stretches into looks and ticks."""

import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

import av
from av.video.codeccontext import VideoCodecContext

from reelguard.settings import Settings
from reelguard.values import WHOLE_PICTURE, Box
from worker.media.coverage import Loss
from worker.media.decoder import Decoder
from worker.media.decoders import Decoders
from worker.media.display import Display, Orientation, Pixels
from worker.media.frames import Frames
from worker.media.motion import read_vectors
from worker.media.picking import Pick, PlanFailedError, Walk, follow
from worker.media.planning import Plan, fill, make_plan
from worker.media.rendering import Renderer, zoom
from worker.media.stretch import Look, Needs, Request, Stretch
from worker.media.ticks import Order, order_ticks
from worker.media.track import Gop, Track


@dataclass
class Harvest:
    looks: list[Look] = field(default_factory=list)
    spares: list[Look] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)


@dataclass(frozen=True)
class Reading:
    stretch: Stretch
    losses: Sequence[Loss]
    last: bool = False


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
        self._decoders = Decoders(context, settings, needs.motion, pulse)
        self._own = self._decoders.own
        self._chain: Walk | None = None
        self._late: list[Order] = []
        self._local = threading.local()
        self._display = Display(Orientation(), track.pixel_aspect or 1)
        self.size: tuple[int, int] | None = None
        """As displayed. None until a frame has been decoded."""

    def probe(self, gops: Sequence[Gop]) -> None:
        """Learn how the track is shown: only the container's own decoder tags frames with that."""
        samples = [sample for gop in gops for sample in gop.samples]
        for attempt in (samples[:1], samples):
            if self.size or self._chain:
                return
            for _, frame in chain(self._own.feed(attempt), self._own.drain()):
                self._display = self._display_of(frame, self._own)
                self.size = self._display.size(frame)
                break
            self._own.reset()

    def in_order(self, gops: Sequence[Gop]) -> bool:
        return gops[0].chained or not self._track.restartable

    def read(self, gops: Sequence[Gop]) -> Reading:
        frames, edits = Frames(gops), self._track.edits
        orders = order_ticks(frames, edits, self._needs)
        plan = make_plan(frames, edits, orders)
        if self.in_order(gops):
            harvest = self._read_chained(plan, gops[0])
            more = partial(self._more_from_spares, harvest.spares)
            # A piece's last frames come out of the decoder with the next piece.
            orders, self._late = (
                (self._late, orders) if gops[0].continued else (self._late + orders, [])
            )
        else:
            harvest = self._read_apart(plan, gops, self._needs)
            more = partial(self._more_from_packets, frames, gops)
        ticks = [tick for order in orders if (tick := order.tick())]
        stretch = Stretch(self._track.number, looks=harvest.looks, ticks=ticks, more=more)
        return Reading(stretch, harvest.losses, frames.last)

    def _read_apart(
        self, plan: Plan, gops: Sequence[Gop], needs: Needs, region: Box = WHOLE_PICTURE
    ) -> Harvest:
        if not any(sample.doubtful or sample.fault for gop in gops for sample in gop.samples):
            with suppress(PlanFailedError):
                harvest = Harvest()
                for gop in filter(plan.wanted_in, gops):
                    # A bundle must see in serving exactly what it saw in training.
                    rough = not needs.ticks and self._decoders.can_be_rough(gop)
                    with self._decoders.borrow(gop, rough) as decoder:
                        self._gather(follow(plan, gop, decoder), decoder, needs, region, harvest)
                return harvest

        harvest = Harvest()
        for gop in gops:
            with self._decoders.borrow(gop) as decoder:
                # Once a stretch has its look, its other short GOPs are decoded only to check them.
                walk = Walk(decoder, looked=harvest.looks[-1].end if harvest.looks else None)
                self._gather(walk.step(plan, gop), decoder, needs, region, harvest)
                harvest.losses += walk.damage(gop)
        return harvest

    def _read_chained(self, plan: Plan, gop: Gop) -> Harvest:
        """These packets can't be decoded again, so spare pictures are kept for second looks."""
        if self._chain is None or not gop.continues:
            decoder = self._decoders.new(gop) if self._track.restartable else self._own
            self._chain = Walk(decoder, spare_every=self._needs.closest)
        harvest, walk = Harvest(), self._chain
        self._gather(walk.step(plan, gop), walk.decoder, self._needs, WHOLE_PICTURE, harvest)
        harvest.losses += walk.damage(gop)
        return harvest

    def _more_from_packets(
        self, frames: Frames, gops: Sequence[Gop], request: Request
    ) -> list[Look]:
        plan = Plan({s for span in request.spans for s in fill(frames, *span, request.every)})
        if not plan.looks:
            return []
        needs = Needs(looks=frozenset([request.size]))
        return _inside(request, self._read_apart(plan, gops, needs, request.region).looks)

    def _more_from_spares(self, spares: list[Look], request: Request) -> list[Look]:
        size, region = request.size, request.region
        return [
            replace(spare, views={size: zoom(spare.views[max(spare.views)], region, size)})
            for spare in _inside(request, spares)
        ]

    def _gather(
        self, picks: Iterable[Pick], decoder: Decoder, needs: Needs, region: Box, into: Harvest
    ) -> None:
        for pick in picks:
            display = self._display_of(pick.frame, decoder)
            shown = display.size(pick.frame)
            sides = {view: view.longer_side(*shown) for view in needs.ticks if pick.parts}
            sizes = {*sides.values(), *(needs.looks if pick.look or pick.spare else ())}
            try:
                views = {size: self._render(pick, display, size, region) for size in sizes}
            except av.FFmpegError as error:
                why = f"its pixel format can't be converted ({error.strerror})"
                into.losses.append(Loss(pick.start, pick.end, "undecodable", why))
                continue
            self.size = self.size or shown
            if pick.look or pick.spare:
                look = Look(
                    pick.start, pick.end, self._track.edits.place(pick.start, pick.end), views
                )
                (into.looks if pick.look else into.spares).append(look)
            for order, role in pick.parts:
                order.views[role] = {view: views[side] for view, side in sides.items()}
                if role == "after" and pick.sample.anchor:
                    order.vectors = read_vectors(pick.frame, display, pick.sample.lead)

    def _render(self, pick: Pick, display: Display, size: int, region: Box) -> Pixels:
        renderer: Renderer = vars(self._local).setdefault("renderer", Renderer())
        return renderer.render(pick.frame, display, size, region)

    def _display_of(self, frame: av.VideoFrame, decoder: Decoder) -> Display:
        aspect = self._track.pixel_aspect or decoder.context.sample_aspect_ratio or 1
        return Display(Orientation.of(frame) or self._display.orientation, float(aspect))


def _inside(request: Request, looks: list[Look]) -> list[Look]:
    return [look for look in looks if any(a <= look.start < b for a, b in request.spans)]
