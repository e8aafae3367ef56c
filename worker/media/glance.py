"""A frame's brightness in a few hundred numbers, for a hundredth of the cost of decoding it."""

from functools import cache
from typing import cast

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from worker.media.rendering import rows_of

Glance = NDArray[np.uint8]
# A root mean square, in levels of 255.
SAME_SCENE = 22
SAMPLED, KEPT = (96, 54), (32, 18)


def glance_at(frame: av.VideoFrame, scaler: VideoReformatter) -> Glance:
    bits = _luma_bits(frame.format.name)
    if bits is None:
        frame, bits = scaler.reformat(frame, *SAMPLED, "gray", interpolation="POINT", threads=1), 8
    luma = rows_of(frame.planes[0], "u1" if bits == 8 else "<u2")
    sampled = cv2.resize(luma, SAMPLED, interpolation=cv2.INTER_NEAREST)
    return _shrink(sampled if bits == 8 else cv2.convertScaleAbs(sampled, alpha=2 ** (8 - bits)))


def glance_at_view(pixels: NDArray[np.uint8]) -> Glance:
    return _shrink(cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), SAMPLED))


def distance(first: Glance, second: Glance) -> float:
    """The mean difference, in levels of 255."""
    return cv2.norm(first, second, cv2.NORM_L1) / first.size


def has_only_moved(first: Glance, second: Glance) -> bool:
    """Whether the middle of one is found again in the other, as in a scroll or a pan."""
    middle = first[4:-4, 6:-6]
    errors = np.sqrt(np.abs(cv2.matchTemplate(second, middle, cv2.TM_SQDIFF)) / middle.size)
    return bool(errors.min() < min(0.55 * errors[4, 6], SAME_SCENE))


def _shrink(sampled: NDArray[np.generic]) -> Glance:
    return cast(Glance, cv2.resize(cast(Glance, sampled), KEPT, interpolation=cv2.INTER_AREA))


@cache
def _luma_bits(name: str) -> int | None:
    """None unless the first plane can be read as it is."""
    layout = av.VideoFormat(name)
    direct = name.startswith("yuv") and layout.is_planar and not layout.is_big_endian
    return layout.components[0].bits if direct else None
