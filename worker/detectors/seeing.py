"""What a frame detector makes of one look: the whole, its windows, and a second look at doubts."""

import math
from dataclasses import dataclass, replace
from typing import Protocol

import cv2
import numpy as np

from reelguard.evidence import Detection, Model, Scrutiny
from reelguard.values import WHOLE_PICTURE, Box
from worker.detectors.boxes import (
    is_cut_by,
    longer_side,
    part_of,
    placed,
    share_inside,
    square_around,
)
from worker.detectors.regions import find_tiles, find_windows, serves, without_bars
from worker.media.change import TOLERANCE, changes, has_changed
from worker.media.display import Pixels
from worker.media.stretch import Look

# Of the detector's own size, for a second look.
CLOSE = 0.6
# A window of up to this share of the picture's longer side is seen at that share of the size.
SMALL = 0.35
WINDOW_SIZES = ((1 / 6, 0.5), (SMALL, CLOSE), (math.inf, 1))
# The second look is two views, this many times the box's side. The wider is mirrored.
FRAMINGS = ((3, False), (4.5, True))
# Of the picture's longer side. Past 1, the picture shrinks in the view.
NARROWEST, WIDEST = 0.08, 1.2
# So that a strong first look can be doubted, but never dismissed.
MOST_LOST = 0.25
MOST_DOUBTS = 6
# The mean change of three colours, added: less than a camera's noise.
STILL = 0.6


class FrameDetector(Protocol):
    name: str
    labels: tuple[str, ...]
    model: Model
    size: int

    def detect(self, pixels: Pixels, floor: float) -> tuple[Detection, ...]: ...


@dataclass(frozen=True)
class _Window:
    region: Box
    pixels: Pixels
    detections: tuple[Detection, ...]


@dataclass(frozen=True)
class Seen:
    pixels: Pixels
    """As last scored whole. Later pictures are compared with it, so that a slow fade adds up."""
    whole: tuple[Detection, ...]
    windows: tuple[_Window, ...]
    searched: Pixels | None
    """The latest picture that was searched tile by tile."""
    is_still: bool = False
    """It has been seen twice."""

    @property
    def detections(self) -> tuple[Detection, ...]:
        return sum((window.detections for window in self.windows), self.whole)


class Seer:
    def __init__(self, detector: FrameDetector, scrutiny: Scrutiny) -> None:
        self._detector, self._scrutiny = detector, scrutiny
        self._close = round(CLOSE * detector.size)

    def see(self, look: Look, last: Seen | None, may_last: bool) -> Seen:
        """`last` itself, if nothing has changed. `may_last`: the next look is much the same."""
        pixels = look.views[self._detector.size]
        if last is None or last.pixels.shape != pixels.shape:
            return self._afresh(look, None, [])
        stale = [w for w in last.windows if has_changed(w.pixels, part_of(pixels, w.region))]
        fresh = [w for w in last.windows if not any(w is old for old in stale)]
        outside = changes(last.pixels, pixels)
        for window in last.windows:
            part_of(outside, window.region)[:] = 0
        shares = [
            [share_inside(d.box or WHOLE_PICTURE, w.region) for w in stale] for d in last.whole
        ]
        straddled = any(0 < max(row, default=0) < 0.95 for row in shares)
        if straddled or outside.max() > TOLERANCE:
            seen = self._afresh(look, last, fresh)
            # One slide is followed by another, so there is no need to wait for it to hold still.
            return self._search(look, seen) if last.is_still and may_last else seen
        is_still = last.is_still or sum(cv2.mean(outside)) < STILL
        if last.is_still == is_still and not stale:
            return last
        # Only a speaker's window has moved, say, and a closer look at it sees all that is new.
        kept = tuple(d for d, row in zip(last.whole, shares, strict=True) if not any(row))
        windows = (
            (*fresh, *(self._window(look, w.region) for w in stale)) if stale else last.windows
        )
        seen = replace(last, whole=kept, windows=windows, is_still=is_still)
        return seen if not is_still or seen.searched is seen.pixels else self._search(look, seen)

    def _afresh(self, look: Look, last: Seen | None, unchanged: list[_Window]) -> Seen:
        size = self._detector.size
        pixels = look.views[size]
        region = without_bars(pixels)
        view = pixels if region == WHOLE_PICTURE else look.closer(size, region)
        whole, windows = self._detect(look, view, region), []
        kept = self._suspect_regions(last) if last else []
        for window in find_windows(pixels, last.pixels if last else None, kept):
            # Cutting off the bars may already have brought this as close.
            if longer_side(window, pixels) < 0.75 * longer_side(region, pixels):
                same = (old for old in unchanged if serves(old.region, window, window))
                windows.append(next(same, None) or self._window(look, window))
        return Seen(pixels, whole, tuple(windows), last.searched if last else None)

    def _suspect_regions(self, seen: Seen) -> list[Box]:
        """What was found up close is followed, however the picture around it changes."""
        regions = [w.region for w in seen.windows if self._scrutiny.suspects(w.detections)]
        for found in (d for d in seen.whole if self._scrutiny.suspects((d,))):
            box = found.box or WHOLE_PICTURE
            side = max(4 * longer_side(box, seen.pixels), SMALL / 2)
            if side <= SMALL and not any(share_inside(box, region) for region in regions):
                regions.append(square_around(box, side, seen.pixels))
        return regions

    def _search(self, look: Look, seen: Seen) -> Seen:
        """Finds what lies on a photograph, or touches one, and so has no window of its own."""
        whole, size = seen.whole, self._detector.size
        for tile in find_tiles(seen.pixels, seen.searched, [w.region for w in seen.windows]):
            found = self._detect(look, look.closer(size, tile), tile)
            # Another tile has the whole of what this one cuts through.
            whole += tuple(d for d in found if not is_cut_by(d.box or tile, tile))
        return replace(seen, whole=whole, searched=seen.pixels)

    def _window(self, look: Look, region: Box) -> _Window:
        pixels = look.views[self._detector.size]
        side = longer_side(region, pixels)
        size = round(
            self._detector.size * next(share for most, share in WINDOW_SIZES if side <= most)
        )
        found = self._detect(look, look.closer(size, region), region)
        return _Window(region, part_of(pixels, region), found)

    def _detect(self, look: Look, view: Pixels, region: Box) -> tuple[Detection, ...]:
        found = sorted(self._placed(view, region, self._scrutiny.floor), key=lambda d: -d.score)
        doubted = [d for d in found if self._scrutiny.doubts(d.label, d.score)][:MOST_DOUBTS]
        return tuple(self._look_twice(look, d) if d in doubted else d for d in found)

    def _placed(
        self, view: Pixels, region: Box, floor: float, flip: bool = False
    ) -> list[Detection]:
        found = []
        for detection in self._detector.detect(np.fliplr(view) if flip else view, floor):
            left, top, width, height = detection.box or WHOLE_PICTURE
            box = placed((1 - left - width if flip else left, top, width, height), region)
            boxless = detection.box is None and region == WHOLE_PICTURE
            found.append(replace(detection, box=None if boxless else box))
        return found

    def _look_twice(self, look: Look, first: Detection) -> Detection:
        """The first score was picked out for being high, so only the fresh views are averaged."""
        pixels, box = look.views[self._detector.size], first.box or WHOLE_PICTURE
        scores = []
        for times, flip in FRAMINGS:
            side = min(max(times * longer_side(box, pixels), NARROWEST), WIDEST)
            region = square_around(box, side, pixels)
            view = look.closer(round(self._close / max(side, 1)), region)
            again = self._placed(view, region, self._scrutiny.floor / 4, flip)
            scores.append(
                max((self._support(d, first) for d in again if _overlap(d, box)), default=0)
            )
        score = max(sum(scores) / len(scores), first.score - MOST_LOST)
        return replace(first, score=score, first_score=first.score)

    def _support(self, again: Detection, first: Detection) -> float:
        """Another checked label in the same place upholds a score, but doesn't raise it."""
        if again.label == first.label:
            return again.score
        return (
            min(again.score, first.score) if again.label in self._scrutiny.second_look_from else 0
        )


def _overlap(detection: Detection, box: Box) -> bool:
    own = detection.box or WHOLE_PICTURE
    return max(share_inside(own, box), share_inside(box, own)) > 0.5
