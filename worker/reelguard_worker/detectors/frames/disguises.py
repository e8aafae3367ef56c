"""Undoes simple disguises, in a few frames of each shot that shows a cheap sign of one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from reelguard_worker.detectors.frames.colours import grey_share, skin_share
from reelguard_worker.media.rendering.comparing import Thumbnail, distance, thumbnail_of
from reelguard_worker.media.rendering.display import Pixels
from reelguard_worker.media.rendering.scaling import fit

# A network sees through a stretch of up to 2, so undoing this much covers about 1.5 to 4.
STRETCH = 2.3
# Detail along the rows against that down the columns. A stretch thins it out along its own way.
WIDENED_UNDER, HEIGHTENED_OVER = 0.85, 1.45
MIN_INVERTED_SKIN, MIN_GREY = 0.005, 0.98
# Lines of up to a hundredth of the longer side, which stand this far out, over this much of it.
LINE_KERNEL, LINE_CONTRAST, MIN_LINE_SHARE = np.ones((4, 4), np.uint8), 18, 0.03
# A picture with more than this in one shade is a slide, where a photo gets a window anyway.
MAX_BLANK = 0.75
# A disguise is tried again after this long, or sooner in a picture this many levels away.
RETRY_SECONDS, NEW_SHOT = 10, 30
MIN_SECONDS = 2


@dataclass(frozen=True)
class Disguise:
    name: str
    undo: Callable[[Pixels], Pixels]
    """It keeps everything in its place, so a box in the result is a box in the picture."""


def _reshaped(pixels: Pixels, wider: float) -> Pixels:
    size = fit(round(pixels.shape[1] * wider), len(pixels), max(pixels.shape))
    return cast(Pixels, cv2.resize(pixels, size))


def _without_lines(pixels: Pixels) -> Pixels:
    """In each colour, the lines are what stands out most: either the light marks or the dark."""
    planes = []
    for plane in cv2.split(pixels):
        marks = cv2.subtract(plane, cv2.blur(plane, (7, 7)), dtype=cv2.CV_32F)
        removal = cv2.MORPH_OPEN if (marks * marks * marks).sum() > 0 else cv2.MORPH_CLOSE
        planes.append(cv2.morphologyEx(plane, removal, LINE_KERNEL))
    return cast(Pixels, cv2.GaussianBlur(cv2.merge(planes), (3, 3), 0))


WIDENED = Disguise("widened", lambda pixels: _reshaped(pixels, 1 / STRETCH))
HEIGHTENED = Disguise("heightened", lambda pixels: _reshaped(pixels, STRETCH))
INVERTED = Disguise("inverted", np.invert)
BEHIND_LINES = Disguise("behind lines", _without_lines)


def signs_in(pixels: Pixels) -> Iterator[Disguise]:
    """Plenty of ordinary pictures have one: a sign only saves trying where there is no point."""
    if min(pixels.shape[:2]) < 16:
        return
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    if cv2.calcHist([grey[::4]], [0], None, [32], [0, 256]).max() > MAX_BLANK * grey[::4].size:
        return
    along = cv2.norm(grey[:, 1:], grey[:, :-1], cv2.NORM_L1)
    down = cv2.norm(grey[1:], grey[:-1], cv2.NORM_L1)
    if along < WIDENED_UNDER * down:
        yield WIDENED
    if along > HEIGHTENED_OVER * down:
        yield HEIGHTENED
    small = cast(
        Pixels, cv2.resize(pixels, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_NEAREST)
    )
    if skin_share(np.invert(small)) >= MIN_INVERTED_SKIN or grey_share(small) >= MIN_GREY:
        yield INVERTED
    if _has_lines(cv2.extractChannel(pixels, 1)):
        yield BEHIND_LINES


def _has_lines(plane: cv2.typing.MatLike) -> bool:
    """Thin marks of one kind, light or dark, which run through most of the picture."""
    for kind in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT):
        thin = cv2.morphologyEx(plane, kind, LINE_KERNEL[1:, 1:])
        marks = cv2.threshold(thin, LINE_CONTRAST, 255, cv2.THRESH_BINARY)[1]
        shares = cv2.resize(marks[: len(marks) // 4 * 4], (4, 4), interpolation=cv2.INTER_AREA)
        if np.mean(shares >= 255 * MIN_LINE_SHARE) >= 2 / 3:
            return True
    return False


class DisguiseSchedule:
    """Says which disguises to try on each frame of one track."""

    def __init__(self) -> None:
        self._tried: dict[Disguise, tuple[float, Thumbnail]] = {}
        self._lapsed: set[Disguise] = set()
        """Their sign has been away since they were tried."""
        self._pixels: Pixels | None = None
        self._signs: list[Disguise] = []
        self._thumbnail: Thumbnail = np.empty(0, np.uint8)

    def due(self, pixels: Pixels, time: float) -> list[Disguise]:
        if pixels is not self._pixels:
            self._pixels, self._signs = pixels, list(signs_in(pixels))
            self._thumbnail = thumbnail_of(pixels)
            self._lapsed |= self._tried.keys() - self._signs
        due = [disguise for disguise in self._signs if self._is_due(disguise, time)]
        self._tried |= dict.fromkeys(due, (time, self._thumbnail))
        self._lapsed -= set(due)
        return due

    def _is_due(self, disguise: Disguise, time: float) -> bool:
        if disguise not in self._tried:
            return True
        when, thumbnail = self._tried[disguise]
        is_new = disguise in self._lapsed or distance(thumbnail, self._thumbnail) > NEW_SHOT
        wait = MIN_SECONDS if is_new else RETRY_SECONDS
        return thumbnail is not self._thumbnail and time - when >= wait
