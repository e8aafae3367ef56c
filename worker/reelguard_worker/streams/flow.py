"""Optical flow, on the scale of the codec's vectors. It is OpenCV's DIS, where Perez used Brox."""

import cv2
import numpy as np

from reelguard_worker.media.rendering.display import Pixels
from reelguard_worker.media.rendering.motion import Field

# DIS refuses smaller pictures.
MIN_SIZE = 32


def optical_flow(before: Pixels, after: Pixels, seconds: float, picture_height: int) -> Field:
    height, width = after.shape[:2]
    margins = ((0, max(0, MIN_SIZE - height)), (0, max(0, MIN_SIZE - width)))
    first, second = (
        np.pad(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), margins, "edge")
        for pixels in (before, after)
    )
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    # The preset stops at a quarter of the size, and a view is small already.
    solver.setFinestScale(0 if max(height, width) < 160 else 1)
    moved = solver.calc(first, second, None)  # type: ignore[call-overload]
    return np.asarray(moved[:height, :width] / (picture_height * seconds), np.float32)
