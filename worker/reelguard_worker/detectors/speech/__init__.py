"""Whisper, behind a voice detector: the words of every sound track, and when each is said."""

import os
from pathlib import Path

from reelguard.plugins import Detector, DetectorSpec, Download, Settings


def _build(settings: Settings, folder: Path) -> Detector:
    # Both libraries send usage reports unless this is set before they are imported.
    os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
    from reelguard_worker.detectors.speech.detector import SpeechDetector

    return SpeechDetector(folder, settings)


def _convert(source: Path, target: Path) -> None:
    from reelguard_worker.detectors.speech.conversion import convert

    convert(source, target)


SPEC = DetectorSpec(
    name="speech",
    version="1",
    build=_build,
    kind="text",
    labels={},
    needs=("all_sound",),
    source="speech",
    download=Download(
        "openai/whisper-base",
        "e37978b90ca9030d5170a5c07aadb050351a65bb",
        _convert,
        sizes="openai/whisper-{}",
    ),
    requires=("faster_whisper",),
    install="make models",
    # A step is a batch of clips with their retries, which is slow with the largest models.
    step_seconds=1200,
)
