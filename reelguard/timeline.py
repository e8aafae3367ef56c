"""The evidence as one score a second for each label, for plotting."""

import math
from collections import defaultdict
from collections.abc import Iterator

from pydantic import ConfigDict

from reelguard.evidence import Evidence, Findings, PictureFindings, ScoreFindings, Unreadable
from reelguard.report import Report
from reelguard.values import Value


class Series(Value):
    detector: str
    label: str
    stream: str | None = None
    """Which of a bundle's streams, or `fused`."""
    scores: tuple[float | None, ...]
    """Item n is the highest score during second n, or null if no picture was examined in it."""


class Timeline(Value):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "duration": 3.0,
                    "series": [
                        {"detector": "nudity", "label": "face_female", "scores": [0, 0.83, 0.8]}
                    ],
                    "unreadable": [],
                }
            ]
        }
    )

    duration: float
    series: tuple[Series, ...]
    """Each label that was checked or seen."""
    unreadable: tuple[Unreadable, ...]


def build_timeline(evidence: Evidence, report: Report) -> Timeline:
    length = max(1, math.ceil(evidence.media.duration))
    series = (each for f in evidence.findings for each in _series(f, report.checked, length))
    return Timeline(
        duration=evidence.media.duration,
        series=tuple(series),
        unreadable=report.coverage.unreadable,
    )


def _series(findings: Findings, checked: tuple[str, ...], length: int) -> Iterator[Series]:
    if isinstance(findings, ScoreFindings):
        for s in findings.streams:
            padded = (s.seconds + (None,) * length)[:length]
            yield Series(detector=findings.detector, label=s.label, stream=s.stream, scores=padded)
        return
    # Only pictures are sampled. The other kinds list what they found, and nothing else.
    blank: list[float | None] = [None if isinstance(findings, PictureFindings) else 0] * length
    peaks: dict[str, dict[int, float]] = defaultdict(dict)
    for seen in (item for item in findings.items if not item.hidden):
        first = min(int(seen.start), length - 1)
        for second in range(first, min(length, max(first + 1, math.ceil(seen.end)))):
            blank[second] = 0
            for found in seen.detections:
                peaks[found.label][second] = max(found.score, peaks[found.label].get(second, 0))
    for label in sorted(peaks.keys() | set(checked).intersection(findings.labels)):
        scores = tuple(peaks[label].get(second, rest) for second, rest in enumerate(blank))
        yield Series(detector=findings.detector, label=label, scores=scores)
