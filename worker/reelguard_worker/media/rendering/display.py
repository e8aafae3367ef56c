"""How a stored frame is shown: its turn, mirroring and pixel aspect."""

from dataclasses import dataclass
from typing import Self, TypeVar

import av
import numpy as np
from numpy.typing import NDArray

from reelguard.values import Box
from reelguard_worker.media.rendering.side_data import side_data

# Rows, columns and RGB.
Pixels = NDArray[np.uint8]
Number = TypeVar("Number", bound=np.generic)


@dataclass(frozen=True)
class Orientation:
    """Applied in this order."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self | None:
        """To the nearest quarter turn, or None if the frame doesn't say."""
        matrix = side_data(frame, "DISPLAYMATRIX")
        if matrix is None:
            return None
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def apply(self, pixels: NDArray[Number]) -> NDArray[Number]:
        if self.transpose:
            pixels = pixels.swapaxes(0, 1)
        return np.ascontiguousarray(
            pixels[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]
        )

    def stored(self, shown: Box) -> Box:
        left, top, width, height = shown
        left = 1 - left - width if self.flip_x else left
        top = 1 - top - height if self.flip_y else top
        return (top, left, height, width) if self.transpose else (left, top, width, height)


@dataclass(frozen=True)
class Display:
    orientation: Orientation
    pixel_aspect: float

    def unturned_size(self, frame: av.VideoFrame) -> tuple[int, int]:
        return max(1, round(frame.width * self.pixel_aspect)), frame.height

    def size(self, frame: av.VideoFrame) -> tuple[int, int]:
        width, height = self.unturned_size(frame)
        return (height, width) if self.orientation.transpose else (width, height)
