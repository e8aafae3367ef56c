"""Turns picked frames into looks, spares and the parts of ticks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import av

from reelguard.chunks import SampledFrame
from reelguard_worker.media.decoding.selection import SelectedFrame
from reelguard_worker.media.packets.track import Loss, Track
from reelguard_worker.media.rendering.display import Display, Orientation, Pixels
from reelguard_worker.media.rendering.full_frame import FullFrame
from reelguard_worker.media.rendering.motion import read_vectors
from reelguard_worker.media.rendering.scaling import Scaled, scale
from reelguard_worker.media.sampling.needs import Needs

# A network sees through this much, so only pixels further from square are also seen as stored.
MAX_PIXEL_ASPECT = 1.5


@dataclass
class RenderedFrames:
    needs: Needs
    looks: list[SampledFrame] = field(default_factory=list)
    spares: list[SampledFrame] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)
    over_budget: list[tuple[float, float]] = field(default_factory=list)
    kept_bytes: int = 0

    def keep(self, detail: FullFrame) -> FullFrame:
        kept = detail.within(self.kept_bytes)
        self.kept_bytes += kept.bytes
        return kept


class FrameRenderer:
    """Scales a track's decoded frames for each detector. Thread-safe."""

    def __init__(self, track: Track) -> None:
        self._track, self._orientation = track, Orientation()

    def learn(self, frame: av.VideoFrame, pixel_aspect: float) -> None:
        display = self._display_of(frame, pixel_aspect)
        self._orientation, self._track.size = display.orientation, display.size(frame)

    def gather(self, picks: Iterable[SelectedFrame], into: RenderedFrames) -> None:
        for pick in picks:
            try:
                if pick.look or pick.spare or pick.parts:
                    self._take(pick, into)
            except av.FFmpegError as error:
                why = f"its pixel format can't be converted ({error.strerror})"
                into.losses.append(Loss(pick.start, pick.end, "undecodable", why))

    def _take(self, pick: SelectedFrame, into: RenderedFrames) -> None:
        display, needs = self._display_of(pick.frame, pick.pixel_aspect), into.needs
        shown = display.size(pick.frame)
        sides = {view: view.longer_side(*shown) for view in needs.ticks if pick.parts}
        sizes = {*sides.values(), *(needs.sizes if pick.look or pick.spare else ())}
        scaled = {
            size: scale(pick.frame, display, size, quick=size not in sides.values())
            for size in sizes
        }
        views = {size: each.picture() for size, each in scaled.items()}
        self._track.size = self._track.size or shown
        if pick.look or pick.spare:
            places = self._track.edits.place(pick.start, pick.end)
            peaks = (excerpt.peaks_in(self._track.number, places) for excerpt in needs.excerpts)

            def sampled(full: FullFrame, views: dict[int, Pixels]) -> SampledFrame:
                full = into.keep(full) if may_crop else full
                crop, shape = full.render if may_crop else None, full.shape
                return SampledFrame(pick.start, pick.end, places, views, crop, shape, pick.extra)

            may_crop = bool(needs.sizes) and (not needs.excerpts or any(peaks))
            look = sampled(FullFrame(pick.frame, display), views)
            others = _others(pick.frame, display, scaled, needs.sizes) if needs.sizes else ()
            look = replace(look, others={name: sampled(full, own) for name, full, own in others})
            (into.looks if pick.look else into.spares).append(look)
        for order, role in pick.parts:
            order.views[role] = {view: views[side] for view, side in sides.items()}
            if role == "after" and pick.sample.anchor:
                order.vectors = read_vectors(pick.frame, display, pick.sample.lead)

    def _display_of(self, frame: av.VideoFrame, pixel_aspect: float) -> Display:
        orientation = Orientation.of(frame) or self._orientation
        return Display(orientation, self._track.pixel_aspect or pixel_aspect)


def _others(
    frame: av.VideoFrame, display: Display, scaled: dict[int, Scaled], sizes: frozenset[int]
) -> Iterator[tuple[str, FullFrame, dict[int, Pixels]]]:
    """The other pictures that a player may make of a frame, each with its name and views."""
    for layer in scaled[max(sizes)].other_layers():
        yield layer, FullFrame(frame, display, layer), {n: scaled[n].picture(layer) for n in sizes}
    if not 1 / MAX_PIXEL_ASPECT <= display.pixel_aspect <= MAX_PIXEL_ASPECT:
        stored = FullFrame(frame, Display(display.orientation, 1))
        yield "square pixels", stored, {size: stored.render(size) for size in sizes}
