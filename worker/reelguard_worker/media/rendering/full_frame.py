"""A sampled frame at full size, kept so that a detector can crop it without decoding again."""

import math
from dataclasses import dataclass
from typing import Self

import av

from reelguard.values import WHOLE_PICTURE, Box
from reelguard_worker.media.rendering.display import Display, Orientation, Pixels
from reelguard_worker.media.rendering.scaling import Layer, fit, scale

# Once a chunk keeps the first amount, its frames are reduced. Past the second, they are tiny.
WHOLE_BYTES, MAX_BYTES = 32 * 2**20, 80 * 2**20
# The longer side of a reduced 16:9 frame. A chunk's first frame may be a still, so it keeps more.
FIRST, REDUCED, SMALLEST = 2560, 960, 320


@dataclass(frozen=True)
class FullFrame:
    frame: av.VideoFrame
    display: Display
    layer: Layer = "usual"

    @classmethod
    def of_pixels(cls, pixels: Pixels) -> Self:
        return cls(av.VideoFrame.from_ndarray(pixels), Display(Orientation(), 1))

    def render(self, size: int, region: Box = WHOLE_PICTURE) -> Pixels:
        return scale(self.frame, self.display, size, region).picture(self.layer)

    @property
    def shape(self) -> tuple[int, int]:
        """As displayed, but no larger than the pixels that are stored."""
        return fit(*self.display.size(self.frame), max(self.frame.width, self.frame.height))

    @property
    def bytes(self) -> int:
        return sum(plane.buffer_size for plane in self.frame.planes)

    def within(self, kept_bytes: int) -> "FullFrame":
        """This frame, or a smaller copy if its chunk has already kept too many bytes."""
        side = FIRST if not kept_bytes else REDUCED if kept_bytes < MAX_BYTES else SMALLEST
        if kept_bytes + self.bytes <= WHOLE_BYTES or self.bytes <= 2 * side**2:
            return self
        # A long picture keeps as many pixels as a usual one.
        shorter, longer = sorted(self.display.size(self.frame))
        times = math.sqrt(min(max(longer / shorter * 9 / 16, 1), 16))
        return self.of_pixels(self.render(round(side * times)))
