"""RapidOCR's networks: the lines of text on slides, on screens and in burnt-in captions."""

from pathlib import Path

from reelguard.plugins import Detector, DetectorSpec, Download, Label, Sampling, Settings


def _build(settings: Settings, folder: Path) -> Detector:
    from reelguard_worker.detectors.screen_text.detector import ScreenTextDetector

    return ScreenTextDetector(settings)


SPEC = DetectorSpec(
    name="screen_text",
    version="1",
    build=_build,
    kind="text",
    labels={},
    source="screen_text",
    sampling=Sampling(size=640),
)
