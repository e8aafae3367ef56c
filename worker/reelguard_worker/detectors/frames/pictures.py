"""The pictures in one frame, each of which is examined as a whole picture is."""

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
# A picture that is longer than MAX_ASPECT is also cut into pieces of PIECE_ASPECT.
MAX_ASPECT, PIECE_ASPECT = 2.5, 16 / 9
# As a share of a piece's length.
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


def pictures_in(frame: SampledFrame, sampling: Sampling) -> dict[str, Picture]:
    pictures, size = {}, sampling.size
    for name, each in {MAIN: frame, **frame.others}.items():
        pictures[name] = Picture(each.views[size], each.crop, frame.start)
        pieces = _pieces(*each.shape, max(each.shape) / size) if sampling.crops else ()
        for number, piece in enumerate(pieces):
            crop = partial(_crop_piece, each, piece)
            pictures[f"{name} {number}"] = Picture(each.crop(size, piece), crop, frame.start, piece)
    return pictures


def _crop_piece(frame: SampledFrame, piece: Box, size: int, region: Box) -> Pixels:
    return frame.crop(size, placed(region, piece))


def _pieces(width: int, height: int, views: float) -> Iterator[Box]:
    """With `views` pieces every stored pixel is shown, so smaller ones would add nothing."""
    aspect = max(width, height) / min(width, height)
    length = max(PIECE_ASPECT / aspect, 1 / views, 1 / (MAX_PIECES * (1 - OVERLAP)))
    if aspect > MAX_ASPECT and length < 0.8:
        count = math.ceil((1 - length) / (length * (1 - OVERLAP))) + 1
        for start in np.linspace(0, 1 - length, count).tolist():
            yield (start, 0, length, 1) if width > height else (0, start, 1, length)
