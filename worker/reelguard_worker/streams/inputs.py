"""Prepares each stream's network input from ticks and sound."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np

from reelguard.chunks import Chunk, SoundChunk, Tick, TickView, VideoChunk
from reelguard.models.recipe import Geometry, Input, needs_of
from reelguard_worker.media.rendering.comparing import has_changed
from reelguard_worker.media.rendering.display import Pixels
from reelguard_worker.media.rendering.motion import Field
from reelguard_worker.media.sampling.needs import Needs
from reelguard_worker.runtimes.network import Array
from reelguard_worker.streams.log_mel import BANDS, FRAMES, log_mel

STILL = 128
_CHANNELS = {"picture": 3, "vectors": 2, "flow": 2, "early-grey": 3, "early-colour": 5}


def blank_input(kind: Input, geometry: Geometry) -> Array:
    if kind == "sound":
        return np.zeros((FRAMES, BANDS), np.float32)
    return np.zeros((geometry.size, geometry.size, _CHANNELS[kind]), np.uint8)


@dataclass(frozen=True)
class Prepared:
    kind: Input
    second: int
    hidden: bool
    array: Array
    repeated: bool
    """Whether it equals the previous input of its kind, so that its embedding is reused."""


class Preparer:
    """Prepares the inputs of one track of one video."""

    def __init__(self, geometry: Geometry, kinds: Collection[Input]) -> None:
        self._geometry, self._kinds = geometry, sorted(kinds)
        self._view = TickView(geometry.size, centre_crop=geometry.framing == "crop")
        self._last: dict[Input, Array] = {}
        self.motion_sources: set[Literal["vectors", "flow"]] = set()
        self.needs = Needs.of(needs_of(kinds), geometry.sampling)

    def prepare(self, chunk: Chunk) -> Iterator[Prepared]:
        for sound in chunk.sounds if isinstance(chunk, SoundChunk) and self.needs.sound else ():
            yield self._prepared("sound", sound.second, False, log_mel(sound.samples))
        for tick in chunk.ticks if isinstance(chunk, VideoChunk) and self.needs.ticks else ():
            made: dict[Input, Array | None] = {}
            for kind in self._kinds:
                if kind != "sound" and (array := self._make(kind, tick, made)) is not None:
                    yield self._prepared(kind, tick.second, tick.hidden, array)

    def _prepared(self, kind: Input, second: int, hidden: bool, array: Array) -> Prepared:
        last = self._last.get(kind)
        repeated = last is not None and (
            not has_changed(last, array) if kind == "picture" else np.array_equal(last, array)
        )
        if not repeated:
            self._last[kind] = array
        return Prepared(kind, second, hidden, self._last[kind], repeated)

    def _make(self, kind: Input, tick: Tick, made: dict[Input, Array | None]) -> Array | None:
        """`made` keeps the parts that several kinds share."""
        if kind in made:
            return made[kind]
        view, array = tick.views[self._view], None
        if kind == "picture":
            array = self._pad(self._crop(view), 0)
        elif kind == "vectors" and tick.vectors is not None:
            self.motion_sources.add("vectors")
            field: Any = cv2.resize(tick.vectors, view.shape[1::-1], interpolation=cv2.INTER_AREA)
            array = self._map(self._crop(field))
        elif kind == "flow":
            array = self._flow(tick)
        else:
            array = self._make("flow", tick, made)
            if kind != "vectors":
                array = self._early(kind, self._make("picture", tick, made), array)
        made[kind] = array
        return array

    def _flow(self, tick: Tick) -> Array | None:
        if tick.pair is None:
            return None
        before, after = tick.pair.before[self._view], tick.pair.after[self._view]
        if before.shape != after.shape:
            return None
        self.motion_sources.add("flow")
        pair = self._crop(before), self._crop(after)
        return self._map(optical_flow(*pair, tick.pair.seconds, len(after)))

    def _early(self, kind: Input, picture: Any, flow: Array | None) -> Array:
        if flow is None:
            # The picture must be seen even where there is no pair of frames.
            flow = blank_input("flow", self._geometry) + STILL
        grey = kind == "early-grey"
        return np.dstack([cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if grey else picture, flow])

    def _map(self, field: Field) -> Array:
        """Motion as grey levels, on a fixed scale so that a still scene's noise stays small."""
        levels = np.rint(STILL + field * (127 / self._geometry.motion_range))
        return self._pad(levels.clip(0, 255).astype(np.uint8), STILL)

    def _crop(self, array: Array) -> Array:
        size = self._geometry.size
        top, left = (max(0, side - size) // 2 for side in array.shape[:2])
        return np.ascontiguousarray(array[top : top + size, left : left + size])

    def _pad(self, array: Array, value: int) -> Array:
        gaps = [self._geometry.size - side for side in array.shape[:2]]
        margins = [(n // 2, n - n // 2) for n in gaps]
        return np.pad(array, [*margins, (0, 0)], constant_values=value)


# DIS refuses smaller pictures.
MIN_FLOW_SIZE = 32


def optical_flow(before: Pixels, after: Pixels, seconds: float, picture_height: int) -> Field:
    """Optical flow on the scale of the codec's vectors. It is DIS, where Perez used Brox."""
    height, width = after.shape[:2]
    margins = ((0, max(0, MIN_FLOW_SIZE - height)), (0, max(0, MIN_FLOW_SIZE - width)))
    first, second = (
        np.pad(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), margins, "edge")
        for pixels in (before, after)
    )
    solver = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    # The preset stops at a quarter of the size, and a view is small already.
    solver.setFinestScale(0 if max(height, width) < 160 else 1)
    moved = solver.calc(first, second, None)  # type: ignore[call-overload]
    return np.asarray(moved[:height, :width] / (picture_height * seconds), np.float32)
