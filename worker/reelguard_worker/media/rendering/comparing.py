"""Cheap ways to tell whether, and where, a picture has changed."""

from functools import cache
from typing import cast

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from reelguard_worker.media.rendering.display import Pixels
from reelguard_worker.media.rendering.scaling import rows_of

Thumbnail = NDArray[np.uint8]
# A root mean square, in levels of 255.
SAME_SCENE = 22
SAMPLED, KEPT = (96, 54), (32, 18)


def thumbnail_of_frame(frame: av.VideoFrame, scaler: VideoReformatter) -> Thumbnail:
    bits = _luma_bits(frame.format.name)
    if bits is None:
        frame, bits = scaler.reformat(frame, *SAMPLED, "gray", interpolation="POINT", threads=1), 8
    luma = rows_of(frame.planes[0], "u1" if bits == 8 else "<u2")
    sampled = cv2.resize(luma, SAMPLED, interpolation=cv2.INTER_NEAREST)
    return _shrink(sampled if bits == 8 else cv2.convertScaleAbs(sampled, alpha=2 ** (8 - bits)))


def thumbnail_of(pixels: NDArray[np.uint8]) -> Thumbnail:
    return _shrink(cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), SAMPLED))


def distance(first: Thumbnail, second: Thumbnail) -> float:
    """The mean difference, in levels of 255."""
    return cv2.norm(first, second, cv2.NORM_L1) / first.size


def has_only_moved(first: Thumbnail, second: Thumbnail) -> bool:
    """Whether the middle of one is found again in the other, as in a scroll or a pan."""
    middle = first[4:-4, 6:-6]
    errors = np.sqrt(np.abs(cv2.matchTemplate(second, middle, cv2.TM_SQDIFF)) / middle.size)
    return bool(errors.min() < min(0.55 * errors[4, 6], SAME_SCENE))


def _shrink(sampled: NDArray[np.generic]) -> Thumbnail:
    return cast(Thumbnail, cv2.resize(cast(Thumbnail, sampled), KEPT, interpolation=cv2.INTER_AREA))


@cache
def _luma_bits(name: str) -> int | None:
    """The bit depth of luma, or None if the first plane can't be read directly."""
    layout = av.VideoFormat(name)
    direct = name.startswith("yuv") and layout.is_planar and not layout.is_big_endian
    return layout.components[0].bits if direct else None


# A mean over the whole picture would hide a change in one corner.
TILE = 8
# In levels of 255: above an encoder's flicker on a still picture.
TOLERANCE = 4


def changes(scored: Pixels, pixels: Pixels) -> Pixels:
    """For each pixel and colour, how much the tile around it has changed."""
    return cast(Pixels, cv2.blur(cv2.absdiff(scored, pixels), (TILE, TILE)))


def has_changed(scored: Pixels, pixels: Pixels) -> bool:
    return scored.shape != pixels.shape or bool(changes(scored, pixels).max() > TOLERANCE)
