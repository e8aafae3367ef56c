"""Runs a converted classifier, on the CPU or a GPU."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from reelguard.evidence import Detection
from reelguard.models.schemas import Classifier
from reelguard.settings import Settings
from reelguard_worker.media.rendering.display import Pixels
from reelguard_worker.runtimes.cpu import CpuNetwork
from reelguard_worker.runtimes.network import Network, uses_cuda


class ClassifierDetector:
    def __init__(self, folder: Path, manifest: Classifier, settings: Settings) -> None:
        self._labels, self._size = manifest.labels, (manifest.size, manifest.size)
        self._network: Network
        if uses_cuda(settings):
            from reelguard_worker.networks.classifier import FrameClassifier
            from reelguard_worker.runtimes.eager import TorchNetwork

            self._network = TorchNetwork(FrameClassifier.load(folder, manifest), "cuda")
        else:
            precision = settings.precision if manifest.bf16 else "f32"
            self._network = CpuNetwork(folder / "classifier.onnx", precision)

    def detect(self, pictures: Sequence[Pixels], floor: float) -> Iterator[list[Detection]]:
        for pixels in pictures:
            # Squeezed, where timm would crop: the sides of the picture must be seen too.
            square = cv2.resize(pixels, self._size, interpolation=cv2.INTER_AREA)
            scores = self._network.run(square[None])[0][0]
            found = np.flatnonzero(scores >= floor)
            yield [Detection(label=self._labels[n], score=scores[n]) for n in found]
