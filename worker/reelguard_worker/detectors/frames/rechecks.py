"""Scores a region of a picture with a frame detector, and rechecks what comes near a threshold."""

from dataclasses import replace
from statistics import fmean

import numpy as np

from reelguard.evidence import RECHECK_MARGIN, Detection, Sampling, ScanOptions
from reelguard.values import WHOLE_PICTURE, Box
from reelguard_worker.detectors.frames.boxes import longer_side, placed, share_inside, square_around
from reelguard_worker.detectors.frames.calling import DetectorCaller
from reelguard_worker.detectors.frames.pictures import Picture
from reelguard_worker.media.rendering.display import Pixels

# A recheck's size, as a share of the detector's own.
RECHECK_SIZE = 0.6
# A recheck is two views, this many times the box's side. The wider is mirrored.
FRAMINGS = ((3, False), (4.5, True))
# Of the picture's longer side. Past 1, the picture shrinks in the view.
NARROWEST, WIDEST = 0.08, 1.2
# A recheck can lower a strong first score, but never dismiss it.
MAX_SCORE_DROP = 0.25
MAX_RECHECKS = 6
# From this score, the network is sure of what it sees.
CONFIDENT = 0.6
# A box of fewer pixels than this scores low whatever it holds, so a faint one is cropped.
TINY, MIN_HINT, HINT_FRAMING = 32, 0.1, 4
# Ordinary pictures look odd with a disguise undone, so a lower score there is not rechecked.
MIN_UNDISGUISED = 0.35


class RegionScorer:
    def __init__(self, detector: DetectorCaller, sampling: Sampling, options: ScanOptions) -> None:
        self._detector, self._sampling, self._options = detector, sampling, options
        self._close = round(RECHECK_SIZE * sampling.size)

    def score(
        self, picture: Picture, view: Pixels, region: Box, min_score: float = 0
    ) -> tuple[Detection, ...]:
        """`view` shows `region`. What scores under `min_score` after its recheck is dropped."""
        found = self._placed(view, region, self._options.floor)
        if self._sampling.boxes:
            return _confirmed(self._recheck_cropped(picture, found), min_score)
        return _confirmed(self._recheck_mirrored(view, region, found), min_score)

    def score_window(
        self, picture: Picture, view: Pixels, region: Box, min_score: float
    ) -> tuple[Detection, ...]:
        """As `score`, but also crops the best detection if it is too small to make out."""
        if not self._sampling.boxes:
            return self.score(picture, view, region, min_score)
        floor, pixels = self._options.floor, picture.pixels
        hints = self._placed(view, region, min(floor, MIN_HINT))
        found = [d for d in hints if d.score >= floor]
        best = max(hints, key=lambda d: d.score, default=None)
        if best and best.box and best.score < CONFIDENT:
            side = longer_side(best.box, pixels)
            if side / longer_side(region, pixels) * max(view.shape) < TINY:
                closer = square_around(best.box, HINT_FRAMING * side, pixels)
                again = self._placed(picture.crop(self._sampling.size // 2, closer), closer, floor)
                found += [d for d in again if d.score >= CONFIDENT and _overlap(d, best.box)]
        return _confirmed(self._recheck_cropped(picture, found), min_score)

    def score_undisguised(self, picture: Picture) -> tuple[Detection, ...]:
        view = picture.crop(self._close, WHOLE_PICTURE)
        found = self._placed(view, WHOLE_PICTURE, MIN_UNDISGUISED)
        return _confirmed(self._recheck_cropped(picture, found), CONFIDENT)

    def _needs_recheck(self, found: Detection) -> bool:
        return self._sampling.rechecks and self._options.needs_recheck(found.label, found.score)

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

    def _recheck_mirrored(
        self, view: Pixels, region: Box, found: list[Detection]
    ) -> list[Detection]:
        """A classifier gives no box, so no crop is sure to hold what it saw."""
        uncertain = [d for d in found if self._needs_recheck(d)]
        again = self._placed(view, region, 0, flip=True) if uncertain else []
        return [
            _rescored(d, _mean_score(d.label, [found, again])) if d in uncertain else d
            for d in found
        ]

    def _recheck_cropped(self, picture: Picture, found: list[Detection]) -> list[Detection]:
        found = sorted(found, key=lambda d: -d.score)
        uncertain = [d for d in found if self._needs_recheck(d)][:MAX_RECHECKS]
        return [
            new for d in found for new in (self._recheck(picture, d) if d in uncertain else [d])
        ]

    def _recheck(self, picture: Picture, first: Detection) -> list[Detection]:
        """The first score was picked out for being high, so only the fresh views are averaged."""
        pixels, box = picture.pixels, first.box or WHOLE_PICTURE
        views = []
        for times, flip in FRAMINGS:
            side = min(max(times * longer_side(box, pixels), NARROWEST), WIDEST)
            region = square_around(box, side, pixels)
            view = picture.crop(round(self._close / max(side, 1)), region)
            again = self._placed(view, region, self._options.floor / 4, flip, square=True)
            views.append([d for d in again if _overlap(d, box)])
        support = fmean(max((self._support(d, first) for d in v), default=0) for v in views)
        # From afar the network often takes one label for another.
        label = max(self._options.thresholds, key=lambda label: _mean_score(label, views))
        if (score := _mean_score(label, views)) >= max(CONFIDENT, support + RECHECK_MARGIN):
            return [_rescored(first, support), _rescored(replace(first, label=label), score)]
        return [_rescored(first, support)]

    def _support(self, again: Detection, first: Detection) -> float:
        """Another checked label in the same place supports a score, but doesn't raise it."""
        if again.label == first.label:
            return again.score
        return min(again.score, first.score) if again.label in self._options.thresholds else 0


def _confirmed(found: list[Detection], min_score: float) -> tuple[Detection, ...]:
    """One that was not rechecked stays, so that another policy can tell that it needs to be."""
    return tuple(d for d in found if d.first_score is None or d.score >= min_score)


def _mean_score(label: str, views: list[list[Detection]]) -> float:
    return fmean(max((d.score for d in view if d.label == label), default=0) for view in views)


def _rescored(first: Detection, score: float) -> Detection:
    return replace(first, score=max(score, first.score - MAX_SCORE_DROP), first_score=first.score)


def _overlap(detection: Detection, box: Box) -> bool:
    own = detection.box or WHOLE_PICTURE
    return max(share_inside(own, box), share_inside(box, own)) > 0.5
