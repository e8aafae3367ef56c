"""Turns selected frames into sampled frames and the views of ticks."""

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

# Models cope with this much distortion. Beyond it, the frame is also scored with square pixels.
MAX_PIXEL_ASPECT = 1.5


@dataclass
class RenderedFrames:
    needs: Needs
    sampled: list[SampledFrame] = field(default_factory=list)
    buffered: list[SampledFrame] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)
    over_budget: list[tuple[float, float]] = field(default_factory=list)
    kept_bytes: int = 0

    def keep(self, full: FullFrame) -> FullFrame:
        kept = full.within(self.kept_bytes)
        self.kept_bytes += kept.bytes
        return kept


class FrameRenderer:
    """Scales a track's decoded frames for each detector. Thread-safe."""

    def __init__(self, track: Track) -> None:
        self._track, self._orientation = track, Orientation()

    def read_display(self, frame: av.VideoFrame, pixel_aspect: float) -> None:
        display = self._display_of(frame, pixel_aspect)
        self._orientation, self._track.size = display.orientation, display.size(frame)

    def render(self, selection: Iterable[SelectedFrame], into: RenderedFrames) -> None:
        for selected in selection:
            try:
                if selected.sampled or selected.buffered or selected.tick_parts:
                    self._render(selected, into)
            except av.FFmpegError as error:
                why = f"its pixel format can't be converted ({error.strerror})"
                into.losses.append(Loss(selected.start, selected.end, "undecodable", why))

    def _render(self, selected: SelectedFrame, into: RenderedFrames) -> None:
        frame, needs = selected.frame, into.needs
        display = self._display_of(frame, selected.pixel_aspect)
        shown, kept = display.size(frame), selected.sampled or selected.buffered
        sides = {view: view.longer_side(*shown) for view in needs.ticks if selected.tick_parts}
        sizes = {*sides.values(), *(needs.sizes if kept else ())}
        scaled = {n: scale(frame, display, n, quick=n not in sides.values()) for n in sizes}
        views = {size: each.picture() for size, each in scaled.items()}
        self._track.size = self._track.size or shown
        if kept:
            start, end = selected.start, selected.end
            places = self._track.edits.place(start, end)
            peaks = (excerpt.peaks_in(self._track.number, places) for excerpt in needs.excerpts)
            may_crop = bool(needs.sizes) and (not needs.excerpts or any(peaks))

            def build(full: FullFrame, views: dict[int, Pixels]) -> SampledFrame:
                full = into.keep(full) if may_crop else full
                crop = full.render if may_crop else None
                return SampledFrame(start, end, places, views, crop, full.shape, selected.extra)

            usual = build(FullFrame(frame, display), views)
            others = _others(frame, display, scaled, needs.sizes) if needs.sizes else ()
            result = replace(usual, others={name: build(full, own) for name, full, own in others})
            (into.sampled if selected.sampled else into.buffered).append(result)
        for tick, role in selected.tick_parts:
            tick.views[role] = {view: views[side] for view, side in sides.items()}
            if role == "after" and selected.coded.anchor:
                tick.vectors = read_vectors(frame, display, selected.coded.lead)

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
