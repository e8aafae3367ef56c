"""Judges evidence by a policy. It is a pure function, so stored evidence can be judged again."""

import math
from collections.abc import Collection, Iterator, Sequence

from reelguard.coverage import (
    checked_labels,
    read_text,
    report_coverage,
    rescan_reason,
    used_findings,
)
from reelguard.evidence import (
    FUSED,
    Evidence,
    Findings,
    Model,
    ScoreFindings,
    Source,
    Span,
    Unreadable,
)
from reelguard.policy import Policy
from reelguard.report import PolicyVersion, Reason, Report, Segment, Verdict, worst_first
from reelguard.segments import WORDS, find_segments, find_words
from reelguard.values import clock_time

# Of each kind. The report's segments and coverage list them all.
MAX_REASONS = 20
_TRACKS = {"speech": "sound", "captions": "caption"}


def judge(
    evidence: Evidence, policy: Policy, models: Collection[Model] = (), title: str = ""
) -> Report:
    """`models` are those that the policy would run now, for evidence that may be older.

    `title` is the job's title and description.
    """
    used = used_findings(evidence, policy)
    segments = [segment for findings in used for segment in find_segments(findings, policy)]
    words = find_words(read_text(used, title), policy)
    segments = sorted(segments + words, key=lambda each: (each.hidden, each.start, each.track))
    cleared = _cleared(segments, evidence, policy)
    segments = [segment for segment in segments if segment not in cleared]
    coverage = report_coverage(evidence, policy, title)
    reasons = [*_matches(segments), *map(_unread, coverage.unreadable[:MAX_REASONS])]
    reasons += map(_over_budget, coverage.over_budget[:MAX_REASONS])
    if why := rescan_reason(evidence, policy, models):
        reasons.append(Reason(code="needs_rescan", message=f"Examine the video again: {why}"))

    verdict: Verdict = "review" if reasons else "safe"
    if any(segment.action == "flag" for segment in segments):
        verdict = "flagged"
    has_lists = any(rule.word_lists for rule in policy.rules)
    bundles = [findings for findings in used if isinstance(findings, ScoreFindings)]
    return Report(
        verdict=verdict,
        score=max([bool(words), *(_highest(findings, policy) for findings in used)]),
        reasons=tuple(reasons),
        checked=checked_labels(evidence, policy),
        scores=_scores(used, policy) | ({WORDS: bool(words)} if has_lists else {}),
        motion_source=next((each.motion_source for each in bundles if each.motion_source), None),
        segments=tuple(segments),
        cleared=tuple(cleared),
        coverage=coverage,
        media=evidence.media,
        models=tuple(findings.model for findings in used),
        policy=PolicyVersion(name=policy.name, version=policy.version),
    )


def bundle_score(evidence: Evidence) -> float | None:
    """The highest that a bundle gave any of its classes. None unless one scored the video."""
    return max((score for each in evidence.findings for _, score in _fused(each)), default=None)


def _cleared(segments: list[Segment], evidence: Evidence, policy: Policy) -> dict[Segment, None]:
    score = bundle_score(evidence)
    if score is None or score >= (policy.clear_below or 0):
        return {}
    bundle = next(f for f in evidence.findings if isinstance(f, ScoreFindings) and _fused(f))
    trained_on = {*bundle.labels, *bundle.reviewed_labels}
    flag_at = {
        (findings.detector, name): levels.flag_at
        for findings in evidence.findings
        for name, levels in policy.thresholds(findings.labels).items()
        if name in trained_on or bundle.labels.keys() & findings.labels[name].part_of
    }
    # The bundle's score speaks only for the picture that a player shows of a lone track.
    return dict.fromkeys(
        segment
        for segment in segments
        if segment.score < flag_at.get((segment.detector, segment.label), 0)
        and segment.source == "picture"
        and not (segment.matches or segment.hidden or evidence.media.video_tracks > 1)
    )


def _fused(findings: Findings) -> list[tuple[str, float]]:
    streams = findings.streams if isinstance(findings, ScoreFindings) else ()
    return [(s.label, s.score) for s in streams if s.stream == FUSED and s.score is not None]


def _highest(findings: Findings, policy: Policy) -> float:
    labels = policy.detected_labels
    found = [(d.label, d.score) for item in findings.items for d in item.detections]
    return max((x for label, x in (*found, *_fused(findings)) if label in labels), default=0)


def _scores(used: Sequence[Findings], policy: Policy) -> dict[str, float | None]:
    scores: dict[str, float | None] = {
        each.detector: _highest(each, policy)
        for each in used
        if each.labels and each.kind != "scores"
    }
    for findings in (each for each in used if isinstance(each, ScoreFindings)):
        # A bundle that the policy doesn't act on still shows what it would have said.
        labels = set(policy.labels).intersection(findings.labels) or findings.labels
        for stream in dict.fromkeys(part.stream for part in findings.streams):
            own = (s.score for s in findings.streams if s.stream == stream and s.label in labels)
            name = f"{findings.detector}.{stream}" if stream in scores else stream
            scores[name] = max((score for score in own if score is not None), default=None)
    return scores


def _matches(segments: list[Segment]) -> Iterator[Reason]:
    for segment in worst_first(segments)[:MAX_REASONS]:
        source = f" in the {segment.source.replace('_', ' ')}" * (segment.source != "picture")
        place = f" {_place(segment, segment.source)}" * (segment.source != "title")
        yield Reason(code="rule_matched", message=f"{segment.label}{source}{place}")


def _unread(part: Unreadable) -> Reason:
    return Reason(
        code=part.reason, message=f"{part.reason} {_place(part, part.source)}: {part.detail}"
    )


def _over_budget(part: Span) -> Reason:
    message = f"the picture changes too often {_place(part)} for each change to be examined"
    return Reason(code="look_budget", message=message)


def _place(part: Segment | Span, source: Source = "picture") -> str:
    place = f"at {clock_time(part.start)}"
    if part.end > part.start:
        place = f"from {clock_time(part.start)} to {clock_time(math.ceil(part.end))}"
    if part.track:
        place += f" of {_TRACKS.get(source, 'video')} track {part.track}"
    return f"{place} (hidden from playback)" if part.hidden else place
