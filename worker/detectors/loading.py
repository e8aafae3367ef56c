"""Builds the detectors that the settings name. One that can't be loaded is an error."""

from pathlib import Path

from reelguard.catalogue import Catalogue
from reelguard.manifest import Bundle, require_whole
from reelguard.settings import Settings
from worker.detectors.bundle import BundleDetector
from worker.detectors.classifier import ClassifierDetector
from worker.detectors.detector import Detector
from worker.detectors.nudity import NudityDetector
from worker.media.decoders import require_gpu_decoder


def load_detectors(settings: Settings) -> list[Detector]:
    if settings.gpu_decoding:
        require_gpu_decoder()
    detectors: list[Detector] = [NudityDetector(settings)] if settings.nudity else []
    manifests = Catalogue.of(settings).manifests
    for folder, manifest in zip(map(Path, settings.models), manifests, strict=True):
        require_whole(folder, manifest)
        if isinstance(manifest, Bundle):
            detectors.append(BundleDetector(folder, manifest, settings))
        else:
            detectors.append(ClassifierDetector(folder, manifest, settings))
    return detectors
