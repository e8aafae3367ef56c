"""Scores a region of a picture with a frame detector, and takes a second look at doubts."""

from dataclasses import replace
from statistics import fmean
from typing import Protocol

import numpy as np

from reelguard.evidence import DOUBT, Detection, Model, Scrutiny
from reelguard.values import WHOLE_PICTURE, Box
from worker.detectors.boxes import longer_side, placed, share_inside, square_around
from worker.detectors.pictures import Picture
from worker.media.display import Pixels

# Of the detector's own size, for a second look.
CLOSE = 0.6
# The second look is two views, this many times the box's side. The wider is mirrored.
FRAMINGS = ((3, False), (4.5, True))
# Of the picture's longer side. Past 1, the picture shrinks in the view.
NARROWEST, WIDEST = 0.08, 1.2
# So that a strong first look can be doubted, but never dismissed.
MAX_LOST = 0.25
MAX_DOUBTS = 6
# From this score, the network is sure of what it sees.
CLEAR = 0.6
# A box of fewer pixels than this scores low whatever it holds, so a faint one is cropped.
TINY, MIN_HINT, HINT_FRAMING = 32, 0.1, 4
# Ordinary pictures look odd with a disguise undone, so only this much there earns a second look.
MIN_UNDISGUISED = 0.35


class FrameDetector(Protocol):
    name: str
    labels: tuple[str, ...]
    model: Model
    size: int
    has_boxes: bool

    def detect(self, pixels: Pixels, floor: float) -> tuple[Detection, ...]: ...


class RegionScorer:
    def __init__(self, detector: FrameDetector, scrutiny: Scrutiny) -> None:
        self._detector, self._scrutiny = detector, scrutiny
        self._close = round(CLOSE * detector.size)

    def score(
        self, picture: Picture, view: Pixels, region: Box, least: float = 0
    ) -> tuple[Detection, ...]:
        """`view` shows `region`. What a second look leaves under `least` is dropped."""
        found = self._placed(view, region, self._scrutiny.floor)
        if self._detector.has_boxes:
            return _upheld(self._reframed(picture, found), least)
        return _upheld(self._mirrored(view, region, found), least)

    def score_window(
        self, picture: Picture, view: Pixels, region: Box, least: float
    ) -> tuple[Detection, ...]:
        """As `score`, but closer on the best hint of something too small to make out."""
        if not self._detector.has_boxes:
            return self.score(picture, view, region, least)
        floor, pixels = self._scrutiny.floor, picture.pixels
        hints = self._placed(view, region, min(floor, MIN_HINT))
        found = [d for d in hints if d.score >= floor]
        best = max(hints, key=lambda d: d.score, default=None)
        if best and best.box and best.score < CLEAR:
            side = longer_side(best.box, pixels)
            if side / longer_side(region, pixels) * max(view.shape) < TINY:
                closer = square_around(best.box, HINT_FRAMING * side, pixels)
                again = self._placed(
                    picture.closer(self._detector.size // 2, closer), closer, floor
                )
                found += [d for d in again if d.score >= CLEAR and _overlap(d, best.box)]
        return _upheld(self._reframed(picture, found), least)

    def score_undisguised(self, picture: Picture) -> tuple[Detection, ...]:
        view = picture.closer(self._close, WHOLE_PICTURE)
        found = self._placed(view, WHOLE_PICTURE, MIN_UNDISGUISED)
        return _upheld(self._reframed(picture, found), CLEAR)

    def _placed(
        self, view: Pixels, region: Box, floor: float, flip: bool = False, square: bool = False
    ) -> list[Detection]:
        found = []
        view, (rows, columns) = np.fliplr(view) if flip else view, view.shape[:2]
        within = WHOLE_PICTURE
        if square:
            # So that the framing is as wide both ways, whatever the picture's shape.
            side = max(rows, columns)
            view = np.pad(view, ((0, side - rows), (0, side - columns), (0, 0)))
            within = 0, 0, side / columns, side / rows
        for detection in self._detector.detect(view, floor):
            left, top, width, height = placed(detection.box or WHOLE_PICTURE, within)
            box = placed((1 - left - width if flip else left, top, width, height), region)
            boxless = detection.box is None and region == WHOLE_PICTURE
            found.append(replace(detection, box=None if boxless else box))
        return found

    def _mirrored(self, view: Pixels, region: Box, found: list[Detection]) -> list[Detection]:
        """A classifier doesn't say where, so no other framing is sure to hold what it saw."""
        doubted = [d for d in found if self._scrutiny.doubts(d.label, d.score)]
        again = self._placed(view, region, 0, flip=True) if doubted else []
        return [
            _rescored(d, _mean_score(d.label, [found, again])) if d in doubted else d for d in found
        ]

    def _reframed(self, picture: Picture, found: list[Detection]) -> list[Detection]:
        found = sorted(found, key=lambda d: -d.score)
        doubted = [d for d in found if self._scrutiny.doubts(d.label, d.score)][:MAX_DOUBTS]
        return [
            new for d in found for new in (self._look_twice(picture, d) if d in doubted else [d])
        ]

    def _look_twice(self, picture: Picture, first: Detection) -> list[Detection]:
        """The first score was picked out for being high, so only the fresh views are averaged."""
        pixels, box = picture.pixels, first.box or WHOLE_PICTURE
        views = []
        for times, flip in FRAMINGS:
            side = min(max(times * longer_side(box, pixels), NARROWEST), WIDEST)
            region = square_around(box, side, pixels)
            view = picture.closer(round(self._close / max(side, 1)), region)
            again = self._placed(view, region, self._scrutiny.floor / 4, flip, square=True)
            views.append([d for d in again if _overlap(d, box)])
        support = fmean(max((self._support(d, first) for d in v), default=0) for v in views)
        # From afar the network often takes one label for another.
        label = max(self._scrutiny.second_look_from, key=lambda label: _mean_score(label, views))
        if (score := _mean_score(label, views)) >= max(CLEAR, support + DOUBT):
            return [_rescored(first, support), _rescored(replace(first, label=label), score)]
        return [_rescored(first, support)]

    def _support(self, again: Detection, first: Detection) -> float:
        """Another checked label in the same place upholds a score, but doesn't raise it."""
        if again.label == first.label:
            return again.score
        return (
            min(again.score, first.score) if again.label in self._scrutiny.second_look_from else 0
        )


def _upheld(found: list[Detection], least: float) -> tuple[Detection, ...]:
    """One that had no second look stays, to show another policy that it needs one."""
    return tuple(d for d in found if d.first_score is None or d.score >= least)


def _mean_score(label: str, views: list[list[Detection]]) -> float:
    return fmean(max((d.score for d in view if d.label == label), default=0) for view in views)


def _rescored(first: Detection, score: float) -> Detection:
    return replace(first, score=max(score, first.score - MAX_LOST), first_score=first.score)


def _overlap(detection: Detection, box: Box) -> bool:
    own = detection.box or WHOLE_PICTURE
    return max(share_inside(own, box), share_inside(box, own)) > 0.5
