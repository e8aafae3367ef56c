"""Joins the detections that match a policy into segments."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, product
from typing import Any, TypeVar

from reelguard.evidence import (
    MAX_GAP,
    TEXT_SOURCES,
    Detection,
    Findings,
    MatchFindings,
    Observation,
    Passage,
    PictureFindings,
    ScoreFindings,
    TextFindings,
    Timed,
)
from reelguard.policy import Policy, Thresholds
from reelguard.report import Action, Segment
from reelguard.words.running_text import running_texts

# A match that is shorter than this, in a shot that goes on without it, is a flicker.
FLICKER_SECONDS = 0.12
# The detector that the findings of word lists are reported under.
WORDS = "words"

# An observation's index in its track, the observation, and one of its detections.
Hit = tuple[int, Observation, Detection]
Item = TypeVar("Item", bound=Timed)


def find_segments(findings: Findings, policy: Policy) -> Iterator[Segment]:
    thresholds = policy.thresholds(findings.labels)
    match findings:
        case PictureFindings() | ScoreFindings():
            for track in by_track(findings.items):
                yield from _in_track(findings, track, thresholds)
        case TextFindings():
            for source in TEXT_SOURCES:
                passages = (passage for passage in findings.items if passage.source == source)
                for each in _reached(passages, policy.thresholds(findings.labels, source)):
                    yield _quoted(findings.detector, *each)
        case MatchFindings():
            for copy, found, action in _reached(findings.items, thresholds):
                yield _segment(findings.detector, copy, found, action, matches=copy.job_id)


def find_words(passages: Iterable[Passage], policy: Policy) -> list[Segment]:
    texts = list(running_texts(passages))
    found: dict[tuple[str, Passage], Action] = {}
    # Where two rules find the same words, the one that flags is the last.
    for rule in sorted(policy.rules, key=lambda rule: rule.action == "flag"):
        for (label, words), text in product(rule.word_lists.items(), texts):
            spans = words.find(text.text, rule.exceptions) if text.source in rule.sources else ()
            found |= {(label, text.quote(*span)): rule.action for span in spans}
    return [
        _quoted(WORDS, quote, Detection(label=label, score=1), action)
        for (label, quote), action in found.items()
    ]


def by_track(observations: Iterable[Observation]) -> list[list[Observation]]:
    """In time order, apart for each track and for its hidden part."""
    ordered = sorted(observations, key=lambda seen: (seen.track, seen.hidden, seen.start))
    return [list(run) for _, run in groupby(ordered, lambda seen: (seen.track, seen.hidden))]


def _reached(
    items: Iterable[Item], thresholds: dict[str, Thresholds]
) -> Iterator[tuple[Item, Detection, Action]]:
    for item in items:
        for found in item.detections:
            if (levels := thresholds.get(found.label)) and found.score >= levels.review_at:
                yield item, found, "flag" if found.score >= levels.flag_at else "review"


def _quoted(detector: str, quote: Passage, found: Detection, action: Action) -> Segment:
    about = {"source": quote.source, "text": quote.text, "box": found.box or quote.box}
    return _segment(detector, quote, found, action, **about)


def _segment(detector: str, peak: Timed, found: Detection, action: Action, **more: Any) -> Segment:
    place = {"start": peak.start, "end": peak.end, "track": peak.track, "hidden": peak.hidden}
    what = {"label": found.label, "score": found.score, "box": found.box, "action": action}
    return Segment(peak_at=peak.start, detector=detector, **place | what | more)


def _in_track(
    findings: Findings, track: list[Observation], thresholds: dict[str, Thresholds]
) -> Iterator[Segment]:
    hits = [(n, seen, d) for n, seen in enumerate(track) for d in seen.detections]
    # Neighbouring frames join, and so does a score that dips for a moment.
    gap = max(MAX_GAP, findings.sampling.interval)
    for label, levels in thresholds.items():
        for run in _runs((h for h in hits if h[2].label == label and h[2].score >= levels[0]), gap):
            flagging = _runs((hit for hit in run if hit[2].score >= levels.flag_at), gap)
            _, seen, peak = max(run, key=lambda hit: hit[2].score)
            # By the label's own threshold too, so that raising flag_at never makes a video safe.
            strong = peak.score >= min(levels.flag_at, findings.labels[label].flag_at or 1)
            # A flicker counts one step less: the longer a video is, the more of them it has.
            if strong or not _flickers(run, track):
                flagged = any(not _flickers(part, track) for part in flagging)
                span = {"start": run[0][1].start, "end": max(hit[1].end for hit in run)}
                yield _segment(
                    findings.detector, seen, peak, "flag" if flagged else "review", **span
                )


def _runs(hits: Iterable[Hit], gap: float) -> list[list[Hit]]:
    runs: list[list[Hit]] = []
    for hit in hits:
        if not runs or hit[1].start - runs[-1][-1][1].end > gap:
            runs.append([])
        runs[-1].append(hit)
    return runs


def _flickers(run: list[Hit], track: Sequence[Observation]) -> bool:
    (first, begins, _), (last, ends, _) = run[0], run[-1]
    if ends.end - begins.start >= FLICKER_SECONDS or last + 1 == len(track):
        return False
    # An insert is brief too, but it is a shot of its own.
    return all(seen.same_shot for seen in track[first : last + 2])
