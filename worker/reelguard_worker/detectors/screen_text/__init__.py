"""RapidOCR's networks: the lines of text on slides, on screens and in burnt-in captions."""

from pathlib import Path

from reelguard.plugins import Detector, DetectorSpec, Sampling, Settings


def _build(settings: Settings, folder: Path) -> Detector:
    from reelguard_worker.detectors.screen_text.detector import ScreenTextDetector

    return ScreenTextDetector(settings)


SPEC = DetectorSpec(
    name="screen_text",
    model_name="pp-ocrv6-small",
    # The start of each network's SHA-256.
    version="090f04ab-6f327246",
    build=_build,
    kind="text",
    labels={},
    source="screen_text",
    sampling=Sampling(size=1280),
    requires=("rapidocr",),
    install="pip install rapidocr==3.10.0",
)
