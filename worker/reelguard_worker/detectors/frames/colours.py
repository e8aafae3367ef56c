"""Cheap signs in a picture's colours. They steer where to look, and never decide a finding."""

import cv2
import numpy as np

from reelguard_worker.media.rendering.display import Pixels

# Y, Cr and Cb. Skin differs far more in brightness than in hue, so this is light and dark skin.
SKIN = np.array([25.0, 135, 80]), np.array([250.0, 175, 125])
GREY = np.array([0.0, 123, 123]), np.array([255.0, 133, 133])


def skin_share(pixels: Pixels) -> float:
    return _share(pixels, *SKIN)


def grey_share(pixels: Pixels) -> float:
    return _share(pixels, *GREY)


def _share(pixels: Pixels, low: cv2.typing.MatLike, high: cv2.typing.MatLike) -> float:
    inside = cv2.inRange(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb), low, high)
    return cv2.countNonZero(inside) / inside.size
