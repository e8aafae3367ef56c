"""The pictures in one look, each of which is examined as a whole picture is."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from reelguard.chunks import SampledFrame
from reelguard.evidence import Sampling
from reelguard.values import WHOLE_PICTURE, Box
from reelguard_worker.detectors.frames.boxes import placed
from reelguard_worker.media.rendering.display import Pixels
from reelguard_worker.media.rendering.full_frame import FullFrame

MAIN = "main"
# A picture of a longer shape than the first is also seen in pieces of the second.
MAX_ASPECT, PIECE_ASPECT = 2.5, 16 / 9
# Of a piece's length.
OVERLAP = 0.4
MAX_PIECES = 32


@dataclass(frozen=True)
class Picture:
    pixels: Pixels
    crop: Callable[[int, Box], Pixels]
    """A region of it, with so many pixels on its longer side."""
    time: float
    region: Box = WHOLE_PICTURE
    """Where it is in the frame."""

    def showing(self, pixels: Pixels) -> "Picture":
        """The same time and place, with nothing finer than these pixels."""
        return Picture(pixels, FullFrame.of_pixels(pixels).render, self.time, self.region)


def pictures_in(look: SampledFrame, sampling: Sampling) -> dict[str, Picture]:
    pictures, size = {}, sampling.size
    for name, each in {MAIN: look, **look.others}.items():
        pictures[name] = Picture(each.views[size], each.crop, look.start)
        pieces = _pieces(*each.shape, max(each.shape) / size) if sampling.crops else ()
        for number, piece in enumerate(pieces):
            closer = partial(_closer_in, each, piece)
            pictures[f"{name} {number}"] = Picture(
                each.crop(size, piece), closer, look.start, piece
            )
    return pictures


def _closer_in(look: SampledFrame, piece: Box, size: int, region: Box) -> Pixels:
    return look.crop(size, placed(region, piece))


def _pieces(width: int, height: int, views: float) -> Iterator[Box]:
    """`views` of them would hold every stored pixel, so smaller pieces show no more."""
    aspect = max(width, height) / min(width, height)
    length = max(PIECE_ASPECT / aspect, 1 / views, 1 / (MAX_PIECES * (1 - OVERLAP)))
    if aspect > MAX_ASPECT and length < 0.8:
        count = math.ceil((1 - length) / (length * (1 - OVERLAP))) + 1
        for start in np.linspace(0, 1 - length, count).tolist():
            yield (start, 0, length, 1) if width > height else (0, start, 1, length)
