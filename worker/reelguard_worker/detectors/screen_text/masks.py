"""Masks of where to search for text. Each is half the size of the picture."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from reelguard_worker.detectors.screen_text.networks import Outline
from reelguard_worker.runtimes.network import Array

# In levels of 255: how much neighbouring pixels differ, on average, along a line of small text.
MIN_DETAIL = 10
# Compression seldom changes a pixel by more levels than this, plus a share of the contrast there.
MAX_NOISE, MAX_RINGING = 12, 0.15
# In pixels: how much the finder sees around a change, and the sides that its windows may have.
MARGIN, SIDES = 16, (64, 96, 128, 192, 256, 384, 512)


def changes(now: Array, before: Array) -> Array:
    """Also copies them to `before`. The other pixels stay as they were, so a slow fade adds up."""
    contrast = cv2.morphologyEx(before, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
    beyond = cv2.addWeighted(cv2.absdiff(now, before), 1, contrast, -MAX_RINGING, 0)
    changed: Array = (cv2.inRange(beyond, (0,) * 3, (MAX_NOISE,) * 3) == 0).view(np.uint8)
    cv2.copyTo(now, changed, before)
    return changed


def windows(changed: Array) -> Iterator[tuple[slice, slice, Array]]:
    """The rows and columns around each group of changes, and a mask of that group."""
    height, width = changed.shape
    grown = cv2.dilate(changed, np.ones((2 * MARGIN + 1,) * 2, np.uint8))
    groups = cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    boxes = map(cv2.boundingRect, groups)
    found = [(_span(y, down, height), _span(x, across, width)) for x, y, across, down in boxes]
    if sum(changed[window].size for window in found) > 0.7 * changed.size:
        yield slice(0, height), slice(0, width), changed
        return
    for window, group in zip(found, groups, strict=True):
        yield *window, cv2.bitwise_and(cv2.fillPoly(np.zeros_like(changed), [group], 1), changed)


def crosses(outline: Outline, rows: slice, columns: slice, mask: Array) -> bool:
    """Whether the line runs out of the window, other than at the picture's edge."""
    corners = np.clip(outline.scaled(0.5).corners, 0, mask.shape[::-1])
    inside = np.clip(corners, (columns.start, rows.start), (columns.stop, rows.stop))
    return bool((corners != inside).any())


def _span(start: int, length: int, limit: int) -> slice:
    """Widened to one of a few sizes, since each new shape of input costs more than a run does."""
    size = min(next((side for side in SIDES if side >= length), limit), limit)
    start = min(max(start - (size - length) // 2, 0), limit - size)
    return slice(start, start + size)


def fine_detail(view: Array, changed: Array, enlarged: bool) -> Array:
    """A mask of the changes that have thin upright strokes close together, as small text does."""
    fine = np.zeros_like(changed)
    x, y, width, height = cv2.boundingRect(changed)
    if width:
        part = view[2 * y : 2 * (y + height), 2 * x : 2 * (x + width)]
        grey = cv2.cvtColor(part, cv2.COLOR_RGB2GRAY)
        strokes = cv2.absdiff(grey, cv2.blur(grey, (5 if enlarged else 3, 1)))
        density = cv2.blur(strokes, (32, 5))[::2, ::2]
        fine[y : y + height, x : x + width] = density >= MIN_DETAIL
    return cv2.bitwise_and(fine, changed)


def paint(mask: Array, outlines: Sequence[Outline], value: int) -> None:
    for outline in outlines:
        cv2.fillConvexPoly(mask, outline.scaled(0.5).corners.round().astype(np.int32), value)


def touches(mask: Array, outline: Outline) -> bool:
    x, y, width, height = cv2.boundingRect(outline.scaled(0.5).corners)
    return bool(mask[max(y, 0) : y + height, max(x, 0) : x + width].any())
