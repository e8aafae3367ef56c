"""The parts of a picture that are worth cropping: windows, insets and tiles."""

from collections.abc import Iterator
from typing import cast

import cv2
import numpy as np
from cv2.typing import MatLike as Mask
from numpy.typing import NDArray

from reelguard.values import WHOLE_PICTURE, Box
from reelguard_worker.detectors.frames.boxes import (
    is_much_like,
    longer_side,
    part_of,
    share_inside,
    square_around,
    with_margin,
)
from reelguard_worker.detectors.frames.rectangles import Rectangle, find_rectangles
from reelguard_worker.media.rendering.comparing import changes
from reelguard_worker.media.rendering.display import Pixels

# Of the picture's longer side. A smaller window is a cursor or an icon, and a larger is seen well.
MIN_SIDE, MAX_SIDE = 0.045, 0.6
MARGIN = 1.2
MAX_WINDOWS = 4
# Three each way overlap by a sixth, so that one of them holds any window of that size whole.
TILE = 4 / 9
NEW_SHARE = 0.25
# What the likeliest rectangle must score to get a window, and what the next ones must.
INSET_SCORES, INSET_MARGIN = (0.81, 0.9, 0.98), 0.008
# A picture with this many clear rectangles is a page of thumbnails, and gets five tiles each way.
MIN_THUMBNAILS, MIN_THUMBNAIL_OUTLINE = 6, 0.72
FINE_TILE = 0.28
# In levels of 255.
BLACK, CHANGED = 12, 14
# On a slide or a screen two colours cover the first share, and its background's each the second.
SCREEN_SHARE, BACKGROUND_SHARE = 0.5, 0.025
# Or, whatever its colours, this much of it has not changed at all.
STILL_SHARE = 0.85


def without_bars(pixels: Pixels) -> Box:
    """The whole picture, unless leaving out its black margins brings the rest closer."""
    height, width = pixels.shape[:2]
    lit = _above(pixels, BLACK)
    left, top, across, down = cv2.boundingRect(lit)
    box = left / width, top / height, across / width, down / height
    return box if MIN_SIDE < longer_side(box, pixels) < 0.8 else WHOLE_PICTURE


def find_windows(pixels: Pixels, before: Pixels | None, kept: list[Box]) -> list[Box]:
    """After `kept`, what has just appeared, then photographs and footage on a slide or a screen."""
    shares = _colour_shares(pixels)
    on_screen = np.partition(shares, -2)[-2:].sum() >= SCREEN_SHARE
    boxes: list[Box] = []
    if before is not None and before.shape == pixels.shape:
        change = changes(before, pixels)
        on_screen |= cv2.countNonZero(_above(change, 1)) < (1 - STILL_SHARE) * change[..., 0].size
        # In camera footage all sorts of things move, but only an overlay fills a rectangle.
        boxes += _blobs(_above(change, CHANGED), pixels, 0.3 if on_screen else 0.85)
    if on_screen:
        solid = cast(Pixels, _foreground(pixels, shares < BACKGROUND_SHARE))
        # Text that has appeared or gone needs no window.
        boxes = [box for box in boxes if part_of(solid, box).mean() > 0.1]
        boxes += _blobs(solid, pixels, 0.3)
    windows = list(kept)
    for box in boxes:
        own = square_around(box, max(MARGIN * longer_side(box, pixels), 3 * MIN_SIDE), pixels)
        if not any(serves(window, box, own) for window in windows):
            windows.append(own)
    return windows[:MAX_WINDOWS]


def find_insets(
    pixels: Pixels, rectangles: list[Rectangle], known: list[Box], clear: list[Box]
) -> list[Box]:
    """Close-fitting windows on the likeliest rectangles, but for those known, or in a clear one."""
    new = [
        (rectangle.score, with_margin(rectangle.box, INSET_MARGIN, pixels))
        for rectangle in rectangles
        if not any(is_much_like(rectangle.box, box) for box in known)
        and not any(share_inside(rectangle.box, box) > 0.8 for box in clear)
    ]
    return [
        box for (score, box), minimum in zip(new, INSET_SCORES, strict=False) if score >= minimum
    ]


def is_gallery(rectangles: list[Rectangle]) -> bool:
    return sum(each.outline >= MIN_THUMBNAIL_OUTLINE for each in rectangles) >= MIN_THUMBNAILS


def find_tiles(pixels: Pixels, searched: Pixels | None, windows: list[Box]) -> list[Box]:
    """Of a new picture that holds still: where it has more than text that no window shows."""
    if searched is not None and searched.shape == pixels.shape:
        # What is added to a picture gets a window of its own.
        changed = _above(changes(searched, pixels), CHANGED)
        if cv2.countNonZero(changed) < NEW_SHARE * changed.size:
            return []
    if is_gallery(find_rectangles(pixels)):
        return _tiles(FINE_TILE, 5)
    mask = cast(Pixels, _foreground(pixels, _colour_shares(pixels) < BACKGROUND_SHARE))
    for window in windows:
        if longer_side(window, pixels) <= TILE:
            part_of(mask, window)[:] = 0
    minimum = (2 * MIN_SIDE * max(pixels.shape)) ** 2
    return [tile for tile in _tiles(TILE, 3) if np.count_nonzero(part_of(mask, tile)) >= minimum]


def _tiles(side: float, each_way: int) -> list[Box]:
    corners = np.linspace(0, 1 - side, each_way).tolist()
    return [(left, top, side, side) for top in corners for left in corners]


def serves(window: Box, content: Box, own: Box) -> bool:
    """Whether a window shows this content, and about as closely as its own window would."""
    return share_inside(content, window) > 0.9 and share_inside(window, own) > 0.4


def _above(pixels: Pixels, level: int) -> Mask:
    """In any colour."""
    return cv2.bitwise_not(cv2.inRange(pixels, np.zeros(3), np.full(3, float(level))))


def _colour_shares(pixels: Pixels) -> NDArray[np.float64]:
    counts = cv2.calcHist([pixels], [0, 1, 2], None, [16] * 3, [0, 256] * 3).ravel()
    return np.asarray(counts / counts.sum())


def _foreground(pixels: Pixels, rare: NDArray[np.bool_]) -> Mask:
    """Solid areas that are in none of the background's colours. Text has background all through."""
    coarse = (pixels >> 4).astype(np.uint16)
    mask = rare[coarse[..., 0] << 8 | coarse[..., 1] << 4 | coarse[..., 2]].view(np.uint8)
    solid = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    return cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))


def _blobs(mask: Mask, pixels: Pixels, min_filled: float) -> Iterator[Box]:
    """Those of a window's size that aren't one flat colour, the most varied first."""
    height, width = pixels.shape[:2]
    found = []
    # Outlines are several times quicker than OpenCV's statistics of components.
    outlines, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    labels = cv2.connectedComponents(mask)[1]
    for number, outline in enumerate(outlines):
        left, top, across, down = cv2.boundingRect(outline)
        box = left / width, top / height, across / width, down / height
        sides = min(across, down) / max(width, height), max(across, down) / max(width, height)
        is_hole = nesting[0, number, 3] >= 0
        if is_hole or sides[0] < MIN_SIDE or sides[1] > MAX_SIDE:
            continue
        label = labels[outline[0, 0, 1], outline[0, 0, 0]]
        if np.mean(labels[top : top + down, left : left + across] == label) >= min_filled:
            colours = (part_of(pixels, box) >> 4).astype(int) @ (256, 16, 1)
            found.append((np.count_nonzero(np.bincount(colours.ravel())), box))
    return (box for colours, box in sorted(found, reverse=True) if colours > 4)
