"""NudeNet: 18 body-part labels, with boxes."""

from collections.abc import Iterator
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from reelguard.evidence import Detection, Scrutiny
from reelguard.nudenet import NUDITY_LABELS, nudenet_model, nudenet_weights
from worker.detectors.looking import LookWatcher
from worker.media.display import Pixels
from worker.runtimes.cpu import CpuNetwork, take_rgb_bytes

STRIDE = 32
SAME_OBJECT = 0.45
MOST_PER_LABEL = 5


class NudityDetector:
    name = "nudity"
    labels: tuple[str, ...] = NUDITY_LABELS
    size = 320

    def __init__(self, precision: Literal["auto", "f32"] = "auto") -> None:
        self.model = nudenet_model()
        self._network = CpuNetwork(nudenet_weights(), precision, prepare=take_rgb_bytes)

    def begin(self, scrutiny: Scrutiny) -> LookWatcher:
        return LookWatcher(self, scrutiny)

    def detect(self, pixels: Pixels, floor: float) -> tuple[Detection, ...]:
        height, width = pixels.shape[:2]
        # Its makers pad to a square, which is nearly twice the work on a wide picture.
        padded = np.pad(pixels, ((0, -height % STRIDE), (0, -width % STRIDE), (0, 0)))
        return tuple(_interpret(self._network.run(padded[None])[0][0], width, height, floor))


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
