"""Builds the detectors that the settings name. One that can't be loaded is an error."""

from pathlib import Path

from reelguard.catalogue import Catalogue
from reelguard.manifest import Bundle, Manifest, require_whole
from reelguard.settings import Settings
from worker.detectors.detector import Detector
from worker.detectors.nudity import NudityDetector
from worker.media.decoders import require_gpu_decoder


def load_detectors(settings: Settings) -> list[Detector]:
    models = zip(map(Path, settings.models), Catalogue.of(settings).manifests, strict=True)
    return [*load_built_in(settings), *(load_detector(*model, settings) for model in models)]


def load_built_in(settings: Settings) -> list[Detector]:
    if settings.gpu_decoding:
        require_gpu_decoder()
    return [NudityDetector(settings)] if settings.nudity else []


def load_detector(folder: Path, manifest: Manifest, settings: Settings) -> Detector:
    # Most scans load neither, and needn't wait for these.
    from worker.detectors.bundle import BundleDetector
    from worker.detectors.classifier import ClassifierDetector

    require_whole(folder, manifest)
    if isinstance(manifest, Bundle):
        return BundleDetector(folder, manifest, settings)
    return ClassifierDetector(folder, manifest, settings)
