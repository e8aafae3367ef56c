"""A timm image classifier as a frame detector."""

from pathlib import Path

import cv2
import numpy as np

from reelguard.evidence import Detection, Scrutiny
from reelguard.manifest import Classifier
from reelguard.settings import Settings
from worker.detectors.looking import LookWatcher
from worker.media.display import Pixels
from worker.runtimes.cpu import CpuNetwork
from worker.runtimes.network import Network, uses_cuda


class ClassifierDetector:
    has_boxes = False

    def __init__(self, folder: Path, manifest: Classifier, settings: Settings) -> None:
        self.name, self.labels, self.model = manifest.name, manifest.labels, manifest.model
        # The view's shorter side must not be scaled up much, and 16:9 is the usual shape.
        self.size, self._side = manifest.size * 16 // 9, manifest.size
        self._network: Network
        if uses_cuda(settings):
            from worker.networks.classifier import FrameClassifier
            from worker.runtimes.eager import TorchNetwork

            self._network = TorchNetwork(FrameClassifier.load(folder, manifest), "cuda")
        else:
            precision = settings.precision if manifest.bf16 else "f32"
            self._network = CpuNetwork(folder / "classifier.onnx", precision)

    def begin(self, scrutiny: Scrutiny) -> LookWatcher:
        return LookWatcher(self, scrutiny)

    def detect(self, pixels: Pixels, floor: float) -> tuple[Detection, ...]:
        # Squeezed, where timm would crop: the sides of the picture must be seen too.
        square = cv2.resize(pixels, (self._side, self._side), interpolation=cv2.INTER_AREA)
        scores = self._network.run(square[None])[0][0]
        found = np.flatnonzero(scores >= floor)
        return tuple(Detection(label=self.labels[index], score=scores[index]) for index in found)
