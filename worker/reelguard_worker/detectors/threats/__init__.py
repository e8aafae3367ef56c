"""A text classifier that finds threats of violence, in English."""

from pathlib import Path

from reelguard.plugins import Detector, DetectorSpec, Download, Label, Settings

# Of the model's six outputs, the only one that is used. The others hold ordinary teaching.
THREAT_OUTPUT = 3


def _build(settings: Settings, folder: Path) -> Detector:
    from reelguard_worker.detectors.threats.detector import ThreatDetector

    return ThreatDetector(folder, settings)


def _convert(source: Path, target: Path) -> None:
    from reelguard_worker.detectors.threats.conversion import convert

    convert(source, target)


SPEC = DetectorSpec(
    name="threats",
    version="1",
    build=_build,
    kind="text",
    # Just above the highest score of the harmless recordings. See benchmarks/threats.py.
    labels={"threat": Label(review_at=0.65, flag_at=None, languages=("en",))},
    needs=("text",),
    download=Download("unitary/toxic-bert", "4d6c22e74ba2fdd26bc4f7238f50766b045a0d94", _convert),
    requires=("tokenizers",),
    install="make models",
)
