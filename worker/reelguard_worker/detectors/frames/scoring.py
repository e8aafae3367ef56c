"""Which regions of one picture are scored: the whole, its windows and its tiles."""

import math
from dataclasses import dataclass, replace

import cv2

from reelguard.evidence import Detection, Sampling, ScanOptions
from reelguard.values import WHOLE_PICTURE, Box
from reelguard_worker.detectors.frames.boxes import (
    is_cut_by,
    longer_side,
    part_of,
    share_inside,
    square_around,
)
from reelguard_worker.detectors.frames.pictures import Picture
from reelguard_worker.detectors.frames.rechecks import CONFIDENT, RECHECK_SIZE, RegionScorer
from reelguard_worker.detectors.frames.rectangles import find_rectangles
from reelguard_worker.detectors.frames.regions import (
    find_insets,
    find_tiles,
    find_windows,
    is_gallery,
    serves,
    without_bars,
)
from reelguard_worker.media.rendering.comparing import TOLERANCE, changes, has_changed
from reelguard_worker.media.rendering.display import Pixels

# A window of up to this share of the picture's longer side is seen at that share of the size.
SMALL = 0.35
WINDOW_SIZES = ((1 / 6, 0.5), (SMALL, RECHECK_SIZE), (math.inf, 1))
# The mean change of three colours, added: less than a camera's noise.
STILL = 0.6
# Frames are about a second apart, so this is every other one, and one in any three seconds.
RECTANGLES_EVERY = 1.2
MAX_TRIED = 12
# The mean difference, in levels of 255, under which a rectangle holds what it did.
SAME_CONTENT = 10
# Many views give many chances of a false alarm, so a weak score in these doesn't count.
MIN_IN_INSET, MIN_IN_STILL_TILE = 0.4, 0.5


@dataclass(frozen=True)
class _Window:
    region: Box
    pixels: Pixels
    detections: tuple[Detection, ...]


@dataclass(frozen=True)
class ScoredPicture:
    pixels: Pixels
    """As last scored whole. Later pictures are compared with it, so that a slow fade adds up."""
    whole: tuple[Detection, ...]
    windows: tuple[_Window, ...]
    tiles_searched: Pixels | None = None
    """The latest picture that was searched tile by tile."""
    insets_searched: Pixels | None = None
    """The latest picture in which rectangles were looked for."""
    insets_searched_at: float = -math.inf
    tried: tuple[_Window, ...] = ()
    """Rectangles that had nothing in them. Most are part of the scene, and stay as they are."""
    is_still: bool = False
    """It was the same in two frames."""

    @property
    def detections(self) -> tuple[Detection, ...]:
        return sum((window.detections for window in self.windows), self.whole)


class PictureScorer:
    def __init__(self, scorer: RegionScorer, sampling: Sampling, options: ScanOptions) -> None:
        self._scorer, self._sampling, self._options = scorer, sampling, options

    def score_picture(
        self, picture: Picture, last: ScoredPicture | None, will_stay: bool, held: bool
    ) -> ScoredPicture:
        """Returns `last` itself if nothing has changed.

        `will_stay`: the next frame is much the same. `held`: this is a still, or is shown as one.
        """
        if not self._sampling.crops:
            if last and not has_changed(last.pixels, picture.pixels):
                return last
            whole = self._scorer.score(picture, picture.pixels, WHOLE_PICTURE)
            return ScoredPicture(picture.pixels, whole, ())
        scored = self._update(picture, last, will_stay)
        if (
            scored.insets_searched is not scored.pixels
            and picture.time - scored.insets_searched_at >= RECTANGLES_EVERY
        ):
            scored = self._add_insets(picture, scored)
        unsearched = held and scored.tiles_searched is not scored.pixels
        return self._add_tiles(picture, scored, MIN_IN_STILL_TILE) if unsearched else scored

    def follow(
        self, picture: Picture, scored: ScoredPicture, neighbour: ScoredPicture
    ) -> ScoredPicture:
        """Adds the windows in which a neighbouring frame has a finding."""
        found = self._options.found
        missing = found(neighbour.detections) - found(scored.detections)
        regions = (w.region for w in neighbour.windows if found(w.detections) & missing)
        new = [region for region in regions if all(w.region != region for w in scored.windows)]
        windows = (*scored.windows, *(self._window(picture, region) for region in new))
        return replace(scored, windows=windows) if new else scored

    def _update(
        self, picture: Picture, last: ScoredPicture | None, will_stay: bool
    ) -> ScoredPicture:
        pixels = picture.pixels
        if last is None or last.pixels.shape != pixels.shape:
            return self._score_whole(picture, None, [])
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
            scored = self._score_whole(picture, last, fresh)
            # One slide is followed by another, so there is no need to wait for it to hold still.
            return self._add_tiles(picture, scored) if last.is_still and will_stay else scored
        is_still = last.is_still or sum(cv2.mean(outside)) < STILL
        if last.is_still == is_still and not stale:
            return last
        # Only a speaker's window has moved, say, and its crop shows all that is new.
        kept = tuple(d for d, row in zip(last.whole, shares, strict=True) if not any(row))
        windows = (
            (*fresh, *(self._window(picture, w.region) for w in stale)) if stale else last.windows
        )
        scored = replace(last, whole=kept, windows=windows, is_still=is_still)
        return (
            scored
            if not is_still or scored.tiles_searched is scored.pixels
            else self._add_tiles(picture, scored)
        )

    def _score_whole(
        self, picture: Picture, last: ScoredPicture | None, unchanged: list[_Window]
    ) -> ScoredPicture:
        size = self._sampling.size
        pixels = picture.pixels
        region = without_bars(pixels)
        view = pixels if region == WHOLE_PICTURE else picture.crop(size, region)
        whole, windows = self._scorer.score(picture, view, region), []
        kept = self._regions_to_follow(last) if last else []
        for window in find_windows(pixels, last.pixels if last else None, kept):
            # Cutting off the bars may already have brought this as close.
            if longer_side(window, pixels) < 0.75 * longer_side(region, pixels):
                same = (old for old in unchanged if serves(old.region, window, window))
                windows.append(next(same, None) or self._window(picture, window))
        scored = last or ScoredPicture(pixels, (), ())
        return replace(scored, pixels=pixels, whole=whole, windows=tuple(windows), is_still=False)

    def _add_insets(self, picture: Picture, scored: ScoredPicture) -> ScoredPicture:
        """Gives windows to the rectangles that may be insets, whatever moves around them."""
        rectangles = find_rectangles(scored.pixels)
        tried = [w for w in scored.tried if _is_much_the_same(w, scored.pixels)]
        known = [w.region for w in (*scored.windows, *tried)]
        clear = [
            w.region for w in scored.windows if any(d.score >= CONFIDENT for d in w.detections)
        ]
        insets = find_insets(scored.pixels, rectangles, known, clear)
        windows = [self._window(picture, box, MIN_IN_INSET) for box in insets]
        kept = [w for w in windows if self._options.found(w.detections)]
        passed = [w for w in windows if not self._options.found(w.detections)]
        tried += [w for w in passed if not w.detections]
        scored = replace(
            scored,
            whole=sum((w.detections for w in passed), scored.whole),
            windows=(*scored.windows, *kept),
            tried=tuple(tried[-MAX_TRIED:]),
            insets_searched=scored.pixels,
            insets_searched_at=picture.time,
        )
        # One that is being scrolled never holds still.
        return (
            self._add_tiles(picture, scored, MIN_IN_STILL_TILE)
            if is_gallery(rectangles)
            else scored
        )

    def _regions_to_follow(self, scored: ScoredPicture) -> list[Box]:
        """What was found up close is followed, however the picture around it changes."""
        regions = [w.region for w in scored.windows if self._options.found(w.detections)]
        for found in (d for d in scored.whole if self._options.found((d,))):
            box = found.box or WHOLE_PICTURE
            side = max(4 * longer_side(box, scored.pixels), SMALL / 2)
            if side <= SMALL and not any(share_inside(box, region) for region in regions):
                regions.append(square_around(box, side, scored.pixels))
        return regions

    def _add_tiles(
        self, picture: Picture, scored: ScoredPicture, min_score: float = 0
    ) -> ScoredPicture:
        """Finds what lies on a photograph, or touches one, and so has no window of its own."""
        whole, size = scored.whole, self._sampling.size
        for tile in find_tiles(
            scored.pixels, scored.tiles_searched, [w.region for w in scored.windows]
        ):
            found = self._scorer.score(picture, picture.crop(size, tile), tile, min_score)
            if self._sampling.boxes:
                # Another tile has the whole of what this one cuts through.
                found = tuple(d for d in found if not is_cut_by(d.box or tile, tile))
            whole += found
        return replace(scored, whole=whole, tiles_searched=scored.pixels)

    def _window(self, picture: Picture, region: Box, min_score: float = 0) -> _Window:
        pixels = picture.pixels
        side = longer_side(region, pixels)
        size = round(
            self._sampling.size
            * next(share for max_side, share in WINDOW_SIZES if side <= max_side)
        )
        found = self._scorer.score_window(picture, picture.crop(size, region), region, min_score)
        return _Window(region, part_of(pixels, region), found)


def _is_much_the_same(window: _Window, pixels: Pixels) -> bool:
    now = part_of(pixels, window.region)
    return cv2.norm(window.pixels, now, cv2.NORM_L1) < SAME_CONTENT * now.size
