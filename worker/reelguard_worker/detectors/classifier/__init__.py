"""A timm image classifier as a detector."""

from pathlib import Path

from reelguard.models.schemas import Classifier
from reelguard.plugins import DetectorSpec, FrameDetector, Label, Sampling, Settings

# It may know cats and kettles too, so the built-in policies act only on these classes.
HARMFUL = ("nudity", "nsfw", "explicit", "porn", "pornography", "hentai", "unsafe")


def spec_of(manifest: Classifier) -> DetectorSpec:
    def build(settings: Settings, folder: Path) -> FrameDetector:
        from reelguard_worker.detectors.classifier.detector import ClassifierDetector

        return ClassifierDetector(folder, manifest, settings)

    return DetectorSpec(
        name=manifest.name,
        version=manifest.model.version,
        labels=dict.fromkeys(manifest.labels, Label()),
        build=build,
        # The picture's shorter side must not be scaled up much, and 16:9 is the usual shape.
        sampling=Sampling(size=manifest.size * 16 // 9, crops=True, rechecks=True, boxes=False),
        files=manifest.files,
        harmful=tuple(label for label in manifest.labels if label in HARMFUL),
    )
