"""Whether, and where, a picture has changed enough to be scored again."""

from typing import cast

import cv2

from worker.media.display import Pixels

# A mean over the whole picture would hide a change in one corner.
TILE = 8
# In levels of 255: above an encoder's flicker on a still picture.
TOLERANCE = 4


def changes(scored: Pixels, pixels: Pixels) -> Pixels:
    """For each pixel and colour, how much the tile around it has changed."""
    return cast(Pixels, cv2.blur(cv2.absdiff(scored, pixels), (TILE, TILE)))


def has_changed(scored: Pixels, pixels: Pixels) -> bool:
    return scored.shape != pixels.shape or bool(changes(scored, pixels).max() > TOLERANCE)
