"""The shapes of the dashboard's charts, in SVG's units. The templates draw them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from reelguard.evidence import Span, Unreadable
from reelguard.jobs.stats import Period
from reelguard.report import Report
from reelguard.timeline import Series, Timeline

WIDTH, HEIGHT = 1000, 100
MAX_POINTS = 500
RESULTS = ("safe", "review", "flagged", "failed")


@dataclass(frozen=True)
class Block:
    kind: str
    x: float
    width: float
    y: float = 0
    height: float = HEIGHT
    quote: str | None = None


@dataclass(frozen=True)
class Row:
    name: str
    peak: float | None
    """None if the stream had no input."""
    path: str


@dataclass(frozen=True)
class Plot:
    rows: list[Row]
    segments: dict[str, list[Block]]
    """By where they were found: the picture, a source of text, or a match."""
    unread: list[Block]
    ticks: list[float]
    top_labels: dict[str, str]
    """For each detector, the checked label that its score in the report belongs to."""


def plot_timeline(timeline: Timeline, report: Report) -> Plot:
    """A row for each of a bundle's streams, and for each label that was checked and seen."""
    length = max(1, math.ceil(timeline.duration))

    def block(kind: str, start: float, end: float, quote: str | None = None) -> Block:
        # A single frame must still be wide enough to see.
        width = max(WIDTH * (end - start) / length, 5)
        left = min(WIDTH * start / length, WIDTH - width)
        return Block(kind, round(left, 1), round(width, 1), quote=quote)

    checked = [s for s in timeline.series if s.stream or s.label in report.checked]
    shown = [s for s in checked if s.stream or any(s.scores)] or checked[:1]
    found = [(s.action, s) for s in report.segments] + [("cleared", s) for s in report.cleared]
    segments: dict[str, list[Block]] = {"picture": []}
    for kind, s in ((kind, s) for kind, s in found if not s.hidden):
        blocks = segments.setdefault("match" if s.matches else s.source, [])
        blocks.append(block(kind, s.start, s.end, s.text))
    peaks = [(_peak(s.scores) or 0, s.detector, s.label) for s in checked if not s.stream]
    peaks += [(s.score, s.detector, s.label) for _, s in found]
    unread: list[Span | Unreadable] = [*report.coverage.unreadable, *report.coverage.over_budget]
    return Plot(
        rows=[_row(series, len(shown) == 1 and not any(series.scores)) for series in shown],
        segments={source: list(dict.fromkeys(blocks)) for source, blocks in segments.items()},
        unread=[block("unread", part.start, part.end) for part in unread if not part.hidden],
        ticks=[length * n / 4 for n in range(5)] if length >= 4 else [0, length],
        top_labels={detector: label for score, detector, label in sorted(peaks) if score},
    )


def _row(series: Series, for_all: bool) -> Row:
    each = math.ceil(len(series.scores) / MAX_POINTS)
    # Each point is the peak of its seconds, so that one second in three hours still shows.
    peaks = [_peak(series.scores[n : n + each]) for n in range(0, len(series.scores), each)]
    step, at, path = WIDTH * each / len(series.scores), 0, ""
    for peak, run in groupby(peaks):
        start, at = at, at + len(list(run))
        if peak is not None:
            top = HEIGHT - max(3, HEIGHT * peak)
            path += f"M{start * step:.1f} {HEIGHT}V{top:.0f}H{min(at * step, WIDTH):.1f}V{HEIGHT}"
    name = f"{series.label}: {series.stream}" if series.stream else series.label
    return Row("all checked labels" if for_all and not series.stream else name, _peak(peaks), path)


def _peak(scores: Sequence[float | None]) -> float | None:
    return max((score for score in scores if score is not None), default=None)


def plot_history(periods: Sequence[Period]) -> list[list[Block]]:
    """A stacked bar for each period."""
    tallest, step = max(1, *(period.jobs.total() for period in periods)), WIDTH / len(periods)
    stacks = []
    for number, period in enumerate(periods):
        stack, top = [], float(HEIGHT)
        for result in RESULTS:
            if height := HEIGHT * period.jobs[result] / tallest:
                top -= height
                stack.append(Block(result, (number + 0.15) * step, 0.7 * step, top, height))
        stacks.append(stack)
    return stacks
