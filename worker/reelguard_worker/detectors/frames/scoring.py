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
from reelguard_worker.detectors.frames.rechecks import CLEAR, CLOSE, RegionScorer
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
WINDOW_SIZES = ((1 / 6, 0.5), (SMALL, CLOSE), (math.inf, 1))
# The mean change of three colours, added: less than a camera's noise.
STILL = 0.6
# Looks are about a second apart, so this is every other one, and one in any three seconds.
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
    searched: Pixels | None = None
    """The latest picture that was searched tile by tile."""
    outlined: Pixels | None = None
    """The latest picture in which rectangles were looked for."""
    outlined_at: float = -math.inf
    tried: tuple[_Window, ...] = ()
    """Rectangles that had nothing in them. Most are part of the scene, and stay as they are."""
    is_still: bool = False
    """It has been seen twice."""

    @property
    def detections(self) -> tuple[Detection, ...]:
        return sum((window.detections for window in self.windows), self.whole)


class PictureScorer:
    def __init__(self, scorer: RegionScorer, sampling: Sampling, options: ScanOptions) -> None:
        self._scorer, self._sampling, self._options = scorer, sampling, options

    def see(
        self, picture: Picture, last: ScoredPicture | None, may_last: bool, held: bool
    ) -> ScoredPicture:
        """`last` itself, if nothing has changed.

        `may_last`: the next look is much the same. `held`: this is a still, or is shown as one.
        """
        if not self._sampling.crops:
            if last and not has_changed(last.pixels, picture.pixels):
                return last
            whole = self._scorer.score(picture, picture.pixels, WHOLE_PICTURE)
            return ScoredPicture(picture.pixels, whole, ())
        seen = self._update(picture, last, may_last)
        if seen.outlined is not seen.pixels and picture.time - seen.outlined_at >= RECTANGLES_EVERY:
            seen = self._outline(picture, seen)
        unsearched = held and seen.searched is not seen.pixels
        return self._search(picture, seen, MIN_IN_STILL_TILE) if unsearched else seen

    def follow(
        self, picture: Picture, seen: ScoredPicture, neighbour: ScoredPicture
    ) -> ScoredPicture:
        """With the windows in which a neighbouring look has a finding."""
        found = self._options.found
        missing = found(neighbour.detections) - found(seen.detections)
        regions = (w.region for w in neighbour.windows if found(w.detections) & missing)
        new = [region for region in regions if all(w.region != region for w in seen.windows)]
        windows = (*seen.windows, *(self._window(picture, region) for region in new))
        return replace(seen, windows=windows) if new else seen

    def _update(
        self, picture: Picture, last: ScoredPicture | None, may_last: bool
    ) -> ScoredPicture:
        pixels = picture.pixels
        if last is None or last.pixels.shape != pixels.shape:
            return self._afresh(picture, None, [])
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
            seen = self._afresh(picture, last, fresh)
            # One slide is followed by another, so there is no need to wait for it to hold still.
            return self._search(picture, seen) if last.is_still and may_last else seen
        is_still = last.is_still or sum(cv2.mean(outside)) < STILL
        if last.is_still == is_still and not stale:
            return last
        # Only a speaker's window has moved, say, and a closer look at it sees all that is new.
        kept = tuple(d for d, row in zip(last.whole, shares, strict=True) if not any(row))
        windows = (
            (*fresh, *(self._window(picture, w.region) for w in stale)) if stale else last.windows
        )
        seen = replace(last, whole=kept, windows=windows, is_still=is_still)
        return seen if not is_still or seen.searched is seen.pixels else self._search(picture, seen)

    def _afresh(
        self, picture: Picture, last: ScoredPicture | None, unchanged: list[_Window]
    ) -> ScoredPicture:
        size = self._sampling.size
        pixels = picture.pixels
        region = without_bars(pixels)
        view = pixels if region == WHOLE_PICTURE else picture.crop(size, region)
        whole, windows = self._scorer.score(picture, view, region), []
        kept = self._suspect_regions(last) if last else []
        for window in find_windows(pixels, last.pixels if last else None, kept):
            # Cutting off the bars may already have brought this as close.
            if longer_side(window, pixels) < 0.75 * longer_side(region, pixels):
                same = (old for old in unchanged if serves(old.region, window, window))
                windows.append(next(same, None) or self._window(picture, window))
        seen = last or ScoredPicture(pixels, (), ())
        return replace(seen, pixels=pixels, whole=whole, windows=tuple(windows), is_still=False)

    def _outline(self, picture: Picture, seen: ScoredPicture) -> ScoredPicture:
        """Gives windows to the rectangles that may be insets, whatever moves around them."""
        rectangles = find_rectangles(seen.pixels)
        tried = [w for w in seen.tried if _is_much_the_same(w, seen.pixels)]
        known = [w.region for w in (*seen.windows, *tried)]
        clear = [w.region for w in seen.windows if any(d.score >= CLEAR for d in w.detections)]
        insets = find_insets(seen.pixels, rectangles, known, clear)
        windows = [self._window(picture, box, MIN_IN_INSET) for box in insets]
        kept = [w for w in windows if self._options.found(w.detections)]
        passed = [w for w in windows if not self._options.found(w.detections)]
        tried += [w for w in passed if not w.detections]
        seen = replace(
            seen,
            whole=sum((w.detections for w in passed), seen.whole),
            windows=(*seen.windows, *kept),
            tried=tuple(tried[-MAX_TRIED:]),
            outlined=seen.pixels,
            outlined_at=picture.time,
        )
        # One that is being scrolled never holds still.
        return self._search(picture, seen, MIN_IN_STILL_TILE) if is_gallery(rectangles) else seen

    def _suspect_regions(self, seen: ScoredPicture) -> list[Box]:
        """What was found up close is followed, however the picture around it changes."""
        regions = [w.region for w in seen.windows if self._options.found(w.detections)]
        for found in (d for d in seen.whole if self._options.found((d,))):
            box = found.box or WHOLE_PICTURE
            side = max(4 * longer_side(box, seen.pixels), SMALL / 2)
            if side <= SMALL and not any(share_inside(box, region) for region in regions):
                regions.append(square_around(box, side, seen.pixels))
        return regions

    def _search(self, picture: Picture, seen: ScoredPicture, least: float = 0) -> ScoredPicture:
        """Finds what lies on a photograph, or touches one, and so has no window of its own."""
        whole, size = seen.whole, self._sampling.size
        for tile in find_tiles(seen.pixels, seen.searched, [w.region for w in seen.windows]):
            found = self._scorer.score(picture, picture.crop(size, tile), tile, least)
            if self._sampling.boxes:
                # Another tile has the whole of what this one cuts through.
                found = tuple(d for d in found if not is_cut_by(d.box or tile, tile))
            whole += found
        return replace(seen, whole=whole, searched=seen.pixels)

    def _window(self, picture: Picture, region: Box, least: float = 0) -> _Window:
        pixels = picture.pixels
        side = longer_side(region, pixels)
        size = round(
            self._sampling.size * next(share for most, share in WINDOW_SIZES if side <= most)
        )
        found = self._scorer.score_window(picture, picture.crop(size, region), region, least)
        return _Window(region, part_of(pixels, region), found)


def _is_much_the_same(window: _Window, pixels: Pixels) -> bool:
    now = part_of(pixels, window.region)
    return cv2.norm(window.pixels, now, cv2.NORM_L1) < SAME_CONTENT * now.size
