"""A trained bundle as a detector: a score each second from each stream, and from their fusion."""

from pathlib import Path

from reelguard.models.recipe import needs_of
from reelguard.models.schemas import Bundle
from reelguard.plugins import Detector, DetectorSpec, Label, Settings


def spec_of(manifest: Bundle) -> DetectorSpec:
    def build(settings: Settings, folder: Path) -> Detector:
        from reelguard_worker.detectors.bundle.detector import BundleDetector

        return BundleDetector(folder, manifest, settings)

    return DetectorSpec(
        name=manifest.name,
        version=manifest.model.version,
        labels=dict.fromkeys(manifest.labels, Label()),
        build=build,
        kind="scores",
        needs=needs_of({stream.input for stream in manifest.recipe.streams.values()}),
        sampling=manifest.recipe.sampling,
        files=manifest.files,
        harmful=manifest.labels,
        always=True,
    )
