"""Geometry of boxes, which are fractions of a picture."""

from reelguard.values import Box
from reelguard_worker.media.rendering.display import Pixels


def part_of(pixels: Pixels, box: Box) -> Pixels:
    height, width = pixels.shape[:2]
    left, top = min(int(box[0] * width), width - 1), min(int(box[1] * height), height - 1)
    return pixels[top : top + round(box[3] * height) + 1, left : left + round(box[2] * width) + 1]


def placed(box: Box, region: Box) -> Box:
    """A box within a region, as a box in the whole picture."""
    left, top, width, height = region
    return left + box[0] * width, top + box[1] * height, box[2] * width, box[3] * height


def share_inside(box: Box, other: Box) -> float:
    width = min(box[0] + box[2], other[0] + other[2]) - max(box[0], other[0])
    height = min(box[1] + box[3], other[1] + other[3]) - max(box[1], other[1])
    return max(width, 0) * max(height, 0) / max(box[2] * box[3], 1e-9)


def is_much_like(box: Box, other: Box) -> bool:
    return min(share_inside(box, other), share_inside(other, box)) > 0.6


def is_cut_by(box: Box, region: Box) -> bool:
    """Whether it reaches an edge of the region that is not the picture's."""
    return any(
        0.01 < region[n] + end * region[n + 2] < 0.99
        and abs(region[n] + end * region[n + 2] - box[n] - end * box[n + 2]) < 0.01
        for n in (0, 1)
        for end in (0, 1)
    )


def longer_side(box: Box, pixels: Pixels) -> float:
    """As a fraction of the picture's."""
    height, width = pixels.shape[:2]
    return float(max(box[2] * width, box[3] * height) / max(width, height))


def square_around(box: Box, side: float, pixels: Pixels) -> Box:
    """`side` is a fraction of the picture's longer side. The square is moved and cut to fit."""
    rows, columns = pixels.shape[:2]
    width, height = (min(1, side * max(rows, columns) / length) for length in (columns, rows))
    left = min(max(box[0] + (box[2] - width) / 2, 0), 1 - width)
    return left, min(max(box[1] + (box[3] - height) / 2, 0), 1 - height), width, height


def with_margin(box: Box, margin: float, pixels: Pixels) -> Box:
    """`margin` is a fraction of the picture's longer side. It is cut to fit."""
    down, across = (margin * max(pixels.shape[:2]) / length for length in pixels.shape[:2])
    left, top = max(box[0] - across, 0), max(box[1] - down, 0)
    return left, top, min(box[0] + box[2] + across, 1) - left, min(box[1] + box[3] + down, 1) - top
