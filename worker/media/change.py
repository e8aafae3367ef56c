"""Whether a picture has changed enough to be scored again."""

import cv2

from worker.media.display import Pixels

# A mean over the whole picture would hide a change in one corner.
TILE = 8
# In levels of 255: above an encoder's flicker on a still picture.
TOLERANCE = 4


def has_changed(scored: Pixels, pixels: Pixels) -> bool:
    if scored.shape != pixels.shape:
        return True
    return bool(cv2.blur(cv2.absdiff(scored, pixels), (TILE, TILE)).max() > TOLERANCE)
