"""Finds upright rectangles with sharp sides, such as insets and the photos on a page."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from reelguard.values import Box
from reelguard_worker.detectors.frames.boxes import part_of
from reelguard_worker.detectors.frames.colours import skin_share
from reelguard_worker.media.rendering.display import Pixels

# Of the picture's longer side. A larger rectangle is seen well enough in the whole picture.
MIN_SIDE, MAX_SIDE = 0.04, 0.34
MAX_ASPECT = 2.1
# Pixels are averaged in threes along a side, which keeps a straight edge and weakens texture.
RUN = 3
# One row in this many is tried as a side, and so are the picture's own edges.
ROWS_PER_LINE = 6
# In levels of 255: the least step that counts, and the contrast that counts in full.
MIN_STEP, FULL_CONTRAST = 4, 45
# Four of these fit a byte. The picture's own edge counts for less than a side that can be seen.
FULL_EDGE, PICTURE_EDGE = 60, 36
MIN_OUTLINE, SAME_RECTANGLE = 0.48, 0.45
MAX_CANDIDATES, MAX_RECTANGLES = 300, 10
# Doors and windows are rectangles too, but seldom have skin and detail in them.
SKIN_BONUS, FULL_SKIN, FULL_DETAIL = 0.3, 0.1, 25

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Rectangle:
    box: Box
    outline: float
    """The share of its sides that are edges, less what chance gives a small one."""
    score: float
    """How likely it is to be a picture of a person."""


def find_rectangles(pixels: Pixels) -> list[Rectangle]:
    """The likeliest first."""
    height, width = pixels.shape[:2]
    min_side, max_side = (max(side * max(height, width), 2 * RUN) for side in (MIN_SIDE, MAX_SIDE))
    if min(height, width) <= min_side:
        return []
    rows, columns = _edges(pixels), _edges(cv2.transpose(pixels))
    (ys, top, bottom), (xs, left, right) = (
        _lines(rows, min_side, max_side),
        _lines(columns, min_side, max_side),
    )
    if not (len(top) and len(left)):
        return []
    across, down = _shares(rows[ys], xs[left], xs[right]), _shares(columns[xs], ys[top], ys[bottom])
    # A row for each pair of a top and a bottom, and a column for each pair of a left and a right.
    sides = cv2.transpose(down[left] + down[right])
    sums = (across[top] + across[bottom] + sides).ravel()
    best = np.flatnonzero(sums >= round(4 * FULL_EDGE * MIN_OUTLINE))
    i, j = np.divmod(best, len(left))
    x, y, w, h = xs[left[j]], ys[top[i]], (xs[right] - xs[left])[j], (ys[bottom] - ys[top])[i]
    outlines = sums[best] / (4 * FULL_EDGE) - 0.7 / np.sqrt(w + h)
    outlines *= (w < MAX_ASPECT * h) & (h < MAX_ASPECT * w)
    order = np.argsort(-outlines)[:MAX_CANDIDATES]
    boxes = (np.stack([x, y, w, h], 1)[order] / (width, height, width, height)).tolist()
    scores = outlines[order].tolist()
    kept = cv2.dnn.NMSBoxes(boxes, scores, MIN_OUTLINE, SAME_RECTANGLE)[:MAX_RECTANGLES]
    found = (_rated(pixels, tuple(boxes[n]), scores[n]) for n in kept)
    return sorted(found, key=lambda rectangle: -rectangle.score)


def _rated(pixels: Pixels, box: Box, outline: float) -> Rectangle:
    inside = part_of(pixels, box)[2:-2, 2:-2]
    detail = min(float(cv2.meanStdDev(inside)[1].max()) / FULL_DETAIL, 1)
    skin = min(skin_share(inside) / FULL_SKIN, 1)
    return Rectangle(box, outline * min(2 * detail, 1), outline + SKIN_BONUS * skin * detail)


def _edges(pixels: MatLike) -> Pixels:
    """Where a row is a sharp step between two areas. A thin line or a gradient is not."""
    runs = cv2.blur(pixels, (RUN, 1))
    runs = cv2.resize(
        runs, (runs.shape[1] // RUN, len(runs)), interpolation=cv2.INTER_NEAREST_EXACT
    )
    runs = cv2.copyMakeBorder(runs, 3, 3, 0, 0, cv2.BORDER_REPLICATE)
    steps, smooth = _difference(runs[2:], runs[:-2]), cv2.blur(runs, (1, 3))
    above, below = steps[:-4], steps[4:]
    beside = cv2.addWeighted(cv2.min(above, below), 1.1, cv2.max(above, below), 0.4, MIN_STEP)
    sharp = cv2.convertScaleAbs(cv2.subtract(steps[2:-2], beside), alpha=FULL_EDGE / 8)
    contrast = _difference(smooth[6:], smooth[:-6])
    edges = cv2.min(sharp, cv2.convertScaleAbs(contrast, alpha=FULL_EDGE / FULL_CONTRAST))
    edges = cv2.threshold(edges, FULL_EDGE, 0, cv2.THRESH_TRUNC)[1]
    edges[[0, -1]] = PICTURE_EDGE
    return cast(Pixels, edges)


def _difference(first: MatLike, second: MatLike) -> MatLike:
    red, green, blue = cv2.split(cv2.absdiff(first, second))
    return cv2.max(cv2.max(red, green), blue)


def _lines(edges: Pixels, min_side: float, max_side: float) -> tuple[Indices, Indices, Indices]:
    """The rows with the clearest edges, and each pair of them that could be opposite sides."""
    strength = np.sum([cv2.blur(edges, (n, 1)).max(axis=1) for n in (5, 10)], axis=0, dtype=int)
    strength[1:-1] *= (strength[1:-1] >= strength[:-2]) & (strength[1:-1] > strength[2:])
    strength[[0, -1]] = 2 * FULL_EDGE + 1
    lines = np.sort(np.argsort(-strength)[: len(edges) // ROWS_PER_LINE])
    lines = lines[strength[lines] > 0.6 * FULL_EDGE]
    gaps = lines - lines[:, None]
    first, second = np.nonzero((gaps >= min_side) & (gaps <= max_side))
    return lines, first, second


def _shares(edges: Pixels, starts: Indices, ends: Indices) -> Pixels:
    """For each row and each span of it, how much is edge."""
    sums = np.diff(cv2.integral(edges), axis=0).astype(np.float32)
    first, last = (np.minimum((n + RUN // 2) // RUN, edges.shape[1]) for n in (starts, ends))
    return np.asarray(
        (sums[:, last] - sums[:, first]) / (last - first).astype(np.float32), np.uint8
    )
