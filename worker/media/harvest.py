"""Turns picked frames into looks, spares and the parts of ticks."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import av

from worker.media.coverage import Loss
from worker.media.detail import Detail
from worker.media.display import Display, Orientation, Pixels
from worker.media.motion import read_vectors
from worker.media.picking import Pick
from worker.media.rendering import Scaled, scale
from worker.media.stretch import Look, Needs
from worker.media.track import Track

# A network sees through this much, so only pixels further from square are also seen as stored.
MAX_PIXEL_ASPECT = 1.5


@dataclass
class Harvest:
    needs: Needs
    looks: list[Look] = field(default_factory=list)
    spares: list[Look] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)
    over_budget: list[tuple[float, float]] = field(default_factory=list)
    kept_bytes: int = 0

    def keep(self, detail: Detail) -> Detail:
        kept = detail.within(self.kept_bytes)
        self.kept_bytes += kept.bytes
        return kept


class Harvester:
    """One track's, for any number of threads."""

    def __init__(self, track: Track) -> None:
        self._track, self._orientation = track, Orientation()
        self.size: tuple[int, int] | None = None
        """As displayed. None until a frame has been decoded."""

    def learn(self, frame: av.VideoFrame, pixel_aspect: float) -> None:
        display = self._display_of(frame, pixel_aspect)
        self._orientation, self.size = display.orientation, display.size(frame)

    def gather(self, picks: Iterable[Pick], into: Harvest) -> None:
        for pick in picks:
            try:
                if pick.look or pick.spare or pick.parts:
                    self._take(pick, into)
            except av.FFmpegError as error:
                why = f"its pixel format can't be converted ({error.strerror})"
                into.losses.append(Loss(pick.start, pick.end, "undecodable", why))

    def _take(self, pick: Pick, into: Harvest) -> None:
        display, needs = self._display_of(pick.frame, pick.pixel_aspect), into.needs
        shown = display.size(pick.frame)
        sides = {view: view.longer_side(*shown) for view in needs.ticks if pick.parts}
        sizes = {*sides.values(), *(needs.looks if pick.look or pick.spare else ())}
        scaled = {
            size: scale(pick.frame, display, size, quick=size not in sides.values())
            for size in sizes
        }
        views = {size: each.picture() for size, each in scaled.items()}
        self.size = self.size or shown
        if pick.look or pick.spare:
            detail, places = None, self._track.edits.place(pick.start, pick.end)
            peaks = (excerpt.peaks_in(self._track.number, places) for excerpt in needs.excerpts)
            if needs.looks and (not needs.excerpts or any(peaks)):
                detail = into.keep(Detail(pick.frame, display))
            look = Look(pick.start, pick.end, places, views, detail, pick.extra)
            if needs.looks:
                others = {
                    name: replace(look, views=own, detail=detail and into.keep(other))
                    for name, other, own in _others(pick.frame, display, scaled, needs.looks)
                }
                look = replace(look, others=others)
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
) -> Iterator[tuple[str, Detail, dict[int, Pixels]]]:
    """The other pictures that a player may make of a frame, each with its name and views."""
    for layer in scaled[max(sizes)].other_layers():
        yield layer, Detail(frame, display, layer), {n: scaled[n].picture(layer) for n in sizes}
    if not 1 / MAX_PIXEL_ASPECT <= display.pixel_aspect <= MAX_PIXEL_ASPECT:
        stored = Detail(frame, Display(display.orientation, 1))
        yield "square pixels", stored, {size: stored.render(size) for size in sizes}
