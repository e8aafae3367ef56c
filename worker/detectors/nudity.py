"""NudeNet: 18 body-part labels, with boxes."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from reelguard.evidence import Detection, Scrutiny
from reelguard.nudenet import NUDITY_LABELS, nudenet_model, nudenet_weights
from reelguard.settings import Settings
from worker.detectors.looking import LookWatcher
from worker.media.display import Pixels
from worker.runtimes.cpu import CpuNetwork, take_rgb_bytes

# A network compiled for one size is a third faster, so pictures are padded to a few.
SIDES = (192, 256, 320)
SMALL_SHAPES = ((160, 160), (128, 192), (192, 128))
USUAL_SHAPE = (192, 320)
SAME_OBJECT = 0.45
MOST_PER_LABEL = 5


class NudityDetector:
    name = "nudity"
    labels: tuple[str, ...] = NUDITY_LABELS
    size = 320
    has_boxes = True

    def __init__(self, settings: Settings) -> None:
        self.model, self._settings = nudenet_model(), settings
        # One for each caller at once: OpenVINO's own way hands every run to another thread.
        self._idle: dict[tuple[int, int], list[CpuNetwork]] = {
            USUAL_SHAPE: [self._load(USUAL_SHAPE)]
        }

    def begin(self, scrutiny: Scrutiny) -> LookWatcher:
        return LookWatcher(self, scrutiny)

    def detect(self, pixels: Pixels, floor: float) -> tuple[Detection, ...]:
        height, width = pixels.shape[:2]
        # Its makers pad to a square, which is nearly twice the work on a wide picture.
        shapes = (*SMALL_SHAPES, *product(SIDES, SIDES))
        rows, columns = next(shape for shape in shapes if height <= shape[0] and width <= shape[1])
        padded = np.zeros((1, rows, columns, 3), np.uint8)
        padded[0, :height, :width] = pixels
        idle = self._idle.setdefault((rows, columns), [])
        try:
            network = idle.pop()
        except IndexError:
            network = self._load((rows, columns))
        output = network.run(padded)[0][0]
        idle.append(network)
        return tuple(_interpret(output, width, height, floor))

    def _load(self, shape: tuple[int, int]) -> CpuNetwork:
        name = f"{self.model.version}-{shape[0]}x{shape[1]}"
        return CpuNetwork(
            nudenet_weights(),
            self._settings.precision,
            prepare=partial(take_rgb_bytes, shape),
            kept_as=self._settings.cache_dir / "compiled" / name,
        )


def _interpret(
    output: NDArray[np.float32], width: int, height: int, floor: float
) -> Iterator[Detection]:
    # Label by label, so that a stronger harmless label can't hide one that a policy checks.
    for label in np.flatnonzero(output[4:].max(axis=1) >= floor):
        candidates = output[:, output[4 + label] >= floor]
        centres, sizes, scores = candidates[:2].T, candidates[2:4].T, candidates[4 + label].tolist()
        corners = np.clip((centres - sizes / 2) / (width, height), 0, 1)
        opposite = np.clip((centres + sizes / 2) / (width, height), 0, 1)
        boxes = np.hstack([corners, opposite - corners]).tolist()
        for index in cv2.dnn.NMSBoxes(boxes, scores, 0, SAME_OBJECT)[:MOST_PER_LABEL]:
            yield Detection(label=NUDITY_LABELS[label], score=scores[index], box=boxes[index])
