"""Tone-maps HDR to the ordinary picture that the networks were trained on (ITU-R BT.2100)."""

from functools import cache
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from reelguard_worker.media.rendering.display import Pixels

PQ, HLG = HDR_TRANSFERS = (16, 18)
# In nits: what BT.2408 takes for a sheet of white paper.
REFERENCE_WHITE = 203
# Up to this share of that white, light is left as it is. Brighter light is compressed.
KNEE = 0.6
BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def tone_map(rgb48: NDArray[Any], transfer: int) -> Pixels:
    # FFmpeg's own mapping takes about a second to set up, for each scaler.
    light = np.maximum(cv2.transform(_light(transfer)[rgb48 >> 4], BT2020_TO_BT709), 0)
    excess = np.maximum(light - KNEE, 0)
    light += excess / (1 + excess / (1 - KNEE)) - excess
    return cast(Pixels, cv2.convertScaleAbs(light ** (1 / 2.4), alpha=255))


@cache
def _light(transfer: int) -> NDArray[np.float32]:
    """The light for each 12-bit signal, with 1 for reference white."""
    signal = np.linspace(0, 1, 4096)
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        nits = 10000 * ratio ** (1 / 0.1593017578125)
    else:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(signal <= 0.5, signal**2 / 3, bright) ** 1.2
    return np.asarray(nits / REFERENCE_WHITE, np.float32)
