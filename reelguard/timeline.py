"""The evidence as one score a second for each label, for plotting."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

from pydantic import ConfigDict

from reelguard.evidence import (
    Evidence,
    Findings,
    PictureFindings,
    ScoreFindings,
    TextFindings,
    Unreadable,
)
from reelguard.report import Report, Segment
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
    series = [each for f in evidence.findings for each in _series(f, report.checked, length)]
    # Text may have gone with the upload, so what was found in it comes from the report.
    quotes = [segment for segment in report.segments if segment.source not in ("picture", "title")]
    for detector, label in dict.fromkeys((each.detector, each.label) for each in quotes):
        own = (x for x in quotes if (x.detector, x.label, x.hidden) == (detector, label, False))
        series.append(Series(detector=detector, label=label, scores=_highest(own, length)))
    return Timeline(
        duration=evidence.media.duration,
        series=tuple(series),
        unreadable=report.coverage.unreadable,
    )


def _highest(quotes: Iterable[Segment], length: int) -> tuple[float, ...]:
    """Long cues can overlap by the thousand, so each second is written once for each score."""
    scores, reached = [0.0] * length, defaultdict[float, int](int)
    for quote in sorted(quotes, key=lambda x: (x.score, x.start)):
        seconds = _seconds(quote.start, quote.end, length)
        if (first := max(seconds.start, reached[quote.score])) < seconds.stop:
            scores[first : seconds.stop] = [quote.score] * (seconds.stop - first)
            reached[quote.score] = seconds.stop
    return tuple(scores)


def _series(findings: Findings, checked: tuple[str, ...], length: int) -> Iterator[Series]:
    if isinstance(findings, ScoreFindings):
        for s in findings.streams:
            padded = (s.seconds + (None,) * length)[:length]
            yield Series(detector=findings.detector, label=s.label, stream=s.stream, scores=padded)
        return
    if isinstance(findings, TextFindings):
        return
    # Pictures are sampled, so a second may have none. Matches are looked for throughout.
    blank: list[float | None] = [None if isinstance(findings, PictureFindings) else 0] * length
    peaks: dict[str, dict[int, float]] = defaultdict(dict)
    for seen in (item for item in findings.items if not item.hidden):
        for second in _seconds(seen.start, seen.end, length):
            blank[second] = 0
            for found in seen.detections:
                peaks[found.label][second] = max(found.score, peaks[found.label].get(second, 0))
    for label in sorted(peaks.keys() | set(checked).intersection(findings.labels)):
        scores = tuple(peaks[label].get(second, rest) for second, rest in enumerate(blank))
        yield Series(detector=findings.detector, label=label, scores=scores)


def _seconds(start: float, end: float, length: int) -> range:
    first = min(int(start), length - 1)
    return range(first, min(length, max(first + 1, math.ceil(end))))
