"""Which moments of a video its reviewer is shown."""

from reelguard.report import Report, Segment, worst_first
from reelguard_worker.media.sampling.needs import Excerpt

CLIP_SECONDS = 3
# A spoken quote is played with this many seconds on each side.
QUOTE_MARGIN = 1
MAX_QUOTE_SECONDS = 15
# Those with the highest scores. Every segment is still listed beside them.
MAX_EXHIBITS = 24
OVERVIEW = 4


def choose_excerpts(report: Report, track: int) -> dict[Excerpt, list[Segment]]:
    """Each with the segments that peak in its frame. `track` is the main video track."""
    chosen: dict[Excerpt, list[Segment]] = {}
    for segment in worst_first(s for s in report.segments if s.source != "title"):
        excerpt = _excerpt_of(segment, track)
        if excerpt in chosen or len(chosen) < MAX_EXHIBITS:
            chosen.setdefault(excerpt, []).append(segment)
    times = [] if chosen else _spread(report)
    others = [_around(s.start, s.track, s.hidden) for s in report.coverage.over_budget[:OVERVIEW]]
    return {
        excerpt: [] for excerpt in (*others, *(_around(t, track, False) for t in times))
    } | chosen


def _excerpt_of(segment: Segment, main_track: int) -> Excerpt:
    if segment.source == "speech":
        start = max(0, segment.start - QUOTE_MARGIN)
        end = min(segment.end + QUOTE_MARGIN, start + MAX_QUOTE_SECONDS)
        return Excerpt(main_track, segment.hidden, start, end, segment.peak_at, segment.track)
    track = main_track if segment.source == "captions" else segment.track
    return _around(segment.peak_at, track, segment.hidden)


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
