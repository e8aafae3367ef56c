"""Runs NudeNet's network, and turns its output into detections."""

from collections.abc import Iterator, Sequence
from functools import partial
from importlib.metadata import distribution
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from reelguard.errors import DetectorError
from reelguard.evidence import Detection
from reelguard.models.schemas import digest_of
from reelguard.settings import Settings
from reelguard_worker.detectors.nudity import LABELS, SPEC
from reelguard_worker.media.rendering.display import Pixels
from reelguard_worker.runtimes.cpu import CpuNetwork, take_rgb_bytes

# A network compiled for one size is a third faster, so pictures are padded to a few.
SIDES = (192, 256, 320)
SMALL_SHAPES = ((160, 160), (128, 192), (192, 128))
USUAL_SHAPE = (192, 320)
SAME_OBJECT = 0.45
MAX_PER_LABEL = 5


def weights() -> Path:
    # Importing the package would load ONNX Runtime too, for nothing.
    return Path(str(distribution("nudenet").locate_file("nudenet/320n.onnx")))


class NudityDetector:
    def __init__(self, settings: Settings) -> None:
        if not digest_of(weights()).startswith(SPEC.version):
            raise DetectorError(SPEC.name, f"has other weights than it expects: {SPEC.install}")
        self._settings = settings
        self._networks = {USUAL_SHAPE: self._load(USUAL_SHAPE)}

    def detect(self, pictures: Sequence[Pixels], floor: float) -> list[Iterator[Detection]]:
        return [self._detect(pixels, floor) for pixels in pictures]

    def _detect(self, pixels: Pixels, floor: float) -> Iterator[Detection]:
        height, width = pixels.shape[:2]
        # Its makers pad to a square, which is nearly twice the work on a wide picture.
        shapes = (*SMALL_SHAPES, *product(SIDES, SIDES))
        rows, columns = next(shape for shape in shapes if height <= shape[0] and width <= shape[1])
        padded = np.zeros((1, rows, columns, 3), np.uint8)
        padded[0, :height, :width] = pixels
        if (rows, columns) not in self._networks:
            self._networks[rows, columns] = self._load((rows, columns))
        return _interpret(self._networks[rows, columns].run(padded)[0][0], width, height, floor)

    def _load(self, shape: tuple[int, int]) -> CpuNetwork:
        name = f"{SPEC.version}-{shape[0]}x{shape[1]}"
        return CpuNetwork(
            weights(),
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
        for index in cv2.dnn.NMSBoxes(boxes, scores, 0, SAME_OBJECT)[:MAX_PER_LABEL]:
            yield Detection(label=LABELS[label], score=scores[index], box=boxes[index])
