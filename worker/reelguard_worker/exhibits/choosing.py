"""Which moments of a video its reviewer is shown."""

from reelguard.report import Report, Segment
from reelguard_worker.media.sampling.needs import Excerpt

CLIP_SECONDS = 3
# Those with the highest scores. Every segment is still listed beside them.
MAX_EXHIBITS = 24
OVERVIEW = 4


def choose_excerpts(report: Report, track: int) -> dict[Excerpt, list[Segment]]:
    """Each with the segments that peak in its frame."""
    chosen: dict[Excerpt, list[Segment]] = {}
    for segment in sorted(report.segments, key=lambda s: (s.action != "flag", -s.score)):
        excerpt = _around(segment.peak_at, segment.track, segment.hidden)
        if excerpt in chosen or len(chosen) < MAX_EXHIBITS:
            chosen.setdefault(excerpt, []).append(segment)
    times = [] if chosen else _spread(report)
    others = [_around(s.start, s.track, s.hidden) for s in report.coverage.over_budget[:OVERVIEW]]
    return {
        excerpt: [] for excerpt in (*others, *(_around(t, track, False) for t in times))
    } | chosen


def _spread(report: Report) -> list[float]:
    """With no finding, a few moments of what could be read."""
    unreadable, duration = report.coverage.unreadable, report.media.duration
    count = max(1, min(OVERVIEW, int(duration / CLIP_SECONDS)))
    times = [duration * number / count for number in range(count)]
    readable = [t for t in times if not any(u.start <= t < u.end for u in unreadable)]
    return readable or [unreadable[0].end]


def _around(time: float, track: int, hidden: bool) -> Excerpt:
    start = max(0, time - CLIP_SECONDS / 3)
    return Excerpt(track, hidden, start, start + CLIP_SECONDS, time)
