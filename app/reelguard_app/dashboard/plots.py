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


@dataclass(frozen=True)
class Lane:
    name: str
    peak: float | None
    """None if the stream had no input."""
    path: str


@dataclass(frozen=True)
class Plot:
    lanes: list[Lane]
    segments: list[Block]
    unread: list[Block]
    ticks: list[float]


def plot_timeline(timeline: Timeline, report: Report) -> Plot:
    """A lane for each of a bundle's streams, and for each label that was both checked and seen."""
    length = max(1, math.ceil(timeline.duration))

    def block(kind: str, start: float, end: float) -> Block:
        # A single frame must still be wide enough to see.
        width = max(WIDTH * (end - start) / length, 5)
        return Block(kind, round(min(WIDTH * start / length, WIDTH - width), 1), round(width, 1))

    checked = [s for s in timeline.series if s.stream or s.label in report.checked]
    shown = [s for s in checked if s.stream or any(s.scores)] or checked[:1]
    segments = [block(s.action, s.start, s.end) for s in report.segments if not s.hidden]
    segments += [block("cleared", s.start, s.end) for s in report.cleared]
    unread: list[Span | Unreadable] = [*report.coverage.unreadable, *report.coverage.over_budget]
    return Plot(
        lanes=[_lane(series, len(shown) == 1 and not any(series.scores)) for series in shown],
        segments=list(dict.fromkeys(segments)),
        unread=[block("unread", part.start, part.end) for part in unread if not part.hidden],
        ticks=[length * n / 4 for n in range(5)] if length >= 4 else [0, length],
    )


def _lane(series: Series, for_all: bool) -> Lane:
    each = math.ceil(len(series.scores) / MAX_POINTS)
    # The highest of each stretch, so that one second in three hours still shows.
    peaks = [_peak(series.scores[n : n + each]) for n in range(0, len(series.scores), each)]
    step, at, path = WIDTH * each / len(series.scores), 0, ""
    for peak, run in groupby(peaks):
        start, at = at, at + len(list(run))
        if peak is not None:
            top = HEIGHT - max(3, HEIGHT * peak)
            path += f"M{start * step:.1f} {HEIGHT}V{top:.0f}H{min(at * step, WIDTH):.1f}V{HEIGHT}"
    name = f"{series.label}: {series.stream}" if series.stream else series.label
    return Lane("all checked labels" if for_all and not series.stream else name, _peak(peaks), path)


def _peak(scores: Sequence[float | None]) -> float | None:
    return max((score for score in scores if score is not None), default=None)


def plot_history(periods: Sequence[Period]) -> list[list[Block]]:
    """A stack for each period."""
    most, step = max(1, *(period.jobs.total() for period in periods)), WIDTH / len(periods)
    stacks = []
    for number, period in enumerate(periods):
        stack, top = [], float(HEIGHT)
        for result in RESULTS:
            if height := HEIGHT * period.jobs[result] / most:
                top -= height
                stack.append(Block(result, (number + 0.15) * step, 0.7 * step, top, height))
        stacks.append(stack)
    return stacks
