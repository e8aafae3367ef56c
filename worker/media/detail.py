"""A look's frame, kept so that a detector can look closer without decoding it again."""

from dataclasses import dataclass

import av

from reelguard.values import Box
from worker.media.display import Display, Orientation, Pixels
from worker.media.rendering import render

# What one stretch may keep. Past the first, frames are kept reduced; past the second, as views.
WHOLE_BYTES, MOST_BYTES = 32 * 2**20, 80 * 2**20
REDUCED, SMALLEST = 960, 320


@dataclass(frozen=True)
class Detail:
    frame: av.VideoFrame
    display: Display

    def render(self, size: int, region: Box) -> Pixels:
        return render(self.frame, self.display, size, region)

    @property
    def bytes(self) -> int:
        return sum(plane.buffer_size for plane in self.frame.planes)

    def within(self, kept_bytes: int) -> "Detail":
        """This one, or a smaller copy if its stretch has already kept too much."""
        size = REDUCED if kept_bytes < MOST_BYTES else SMALLEST
        if kept_bytes + self.bytes <= WHOLE_BYTES or self.bytes <= 2 * size**2:
            return self
        pixels = render(self.frame, self.display, size)
        return Detail(av.VideoFrame.from_ndarray(pixels), Display(Orientation(), 1))
