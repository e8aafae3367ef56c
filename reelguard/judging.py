"""Judges evidence by a policy. It is a pure function, so stored evidence can be judged again."""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from reelguard.evidence import (
    FUSED,
    PIPELINE_VERSION,
    Evidence,
    Findings,
    Model,
    PictureFindings,
    ScanOptions,
    ScoreFindings,
    Span,
    Unreadable,
)
from reelguard.policy import Policy
from reelguard.report import PolicyVersion, Reason, Report, ReportCoverage, Segment, Verdict
from reelguard.segments import by_track, find_segments
from reelguard.values import clock_time

# Of each kind. The report's segments and coverage list them all.
MAX_REASONS = 20


def judge(evidence: Evidence, policy: Policy, models: Collection[Model] = ()) -> Report:
    """`models` are those that the policy would run now, for evidence that may be older."""
    used = _used(evidence, policy)
    segments = [segment for findings in used for segment in find_segments(findings, policy)]
    segments.sort(key=lambda segment: (segment.hidden, segment.start, segment.track))
    cleared = _cleared(segments, evidence, policy)
    segments = [segment for segment in segments if segment not in cleared]
    coverage = _coverage(used or evidence.findings)
    reasons = [*_matches(segments), *map(_unread, coverage.unreadable[:MAX_REASONS])]
    reasons += map(_over_budget, coverage.over_budget[:MAX_REASONS])
    if why := rescan_reason(evidence, policy, models):
        reasons.append(Reason(code="needs_rescan", message=f"Examine the video again: {why}"))

    verdict: Verdict = "review" if reasons else "safe"
    if any(segment.action == "flag" for segment in segments):
        verdict = "flagged"
    bundles = [findings for findings in used if isinstance(findings, ScoreFindings)]
    return Report(
        verdict=verdict,
        score=max((_highest(findings, policy) for findings in used), default=0),
        reasons=tuple(reasons),
        checked=_checked(evidence, policy),
        scores=_scores(used, policy),
        motion_source=next((each.motion_source for each in bundles if each.motion_source), None),
        segments=tuple(segments),
        cleared=tuple(cleared),
        coverage=coverage,
        media=evidence.media,
        models=tuple(findings.model for findings in used),
        policy=PolicyVersion(name=policy.name, version=policy.version),
    )


def rescan_reason(evidence: Evidence, policy: Policy, models: Collection[Model] = ()) -> str | None:
    """Why this evidence is not enough for this policy, or None if it is."""
    if evidence.pipeline != PIPELINE_VERSION:
        return "the evidence is from another version of the pipeline"
    if newer := set(models) - {findings.model for findings in evidence.findings}:
        return f"{', '.join(sorted(model.name for model in newer))} has not seen it"
    if unchecked := sorted(set(policy.labels) - set(_checked(evidence, policy))):
        return f"no detector looked for {', '.join(unchecked)}"
    return next(filter(None, (lacks(each, policy) for each in _used(evidence, policy))), None)


def lacks(findings: Findings, policy: Policy) -> str | None:
    """How the detector would have looked closer under this policy, or None if it wouldn't."""
    had, needed = findings.options, policy.scan_options(findings.labels)
    if needed.floor < had.floor:
        return f"scores under {had.floor} were not recorded"
    if not isinstance(findings, PictureFindings) or had == needed:
        return None
    if needed.every_frame and not had.every_frame:
        return "this policy asks for every frame"
    if findings.sampling.rechecks and _lacks_rechecks(findings, had, needed):
        return "this policy asks for rechecks that were not made"
    return None


def bundle_score(evidence: Evidence) -> float | None:
    """The highest that a bundle gave any of its classes. None unless one scored the video."""
    return max((score for each in evidence.findings for _, score in _fused(each)), default=None)


def _used(evidence: Evidence, policy: Policy) -> list[Findings]:
    """Stored evidence may be from detectors that this policy wouldn't have run."""
    labels = set(policy.labels)
    return [f for f in evidence.findings if labels & f.labels.keys() or f.kind == "scores"]


def _lacks_rechecks(findings: PictureFindings, had: ScanOptions, needed: ScanOptions) -> bool:
    found = (d for seen in findings.items for d in seen.detections if d.first_score is None)
    if any(
        needed.needs_recheck(d.label, d.score) and not had.needs_recheck(d.label, d.score)
        for d in found
    ):
        return True
    dense_enough = had.edge_interval <= needed.edge_interval
    return not had.every_frame and any(
        needed.has_edge(*pair) and not (dense_enough and had.has_edge(*pair))
        for track in by_track(findings.items)
        for pair in pairwise(seen.detections for seen in track if not seen.at_edge)
    )


def _coverage(findings: Sequence[Findings]) -> ReportCoverage:
    each = [part.coverage for part in findings]
    return ReportCoverage(
        examined=min(part.examined for part in each),
        longest_gap=min(part.longest_gap for part in each),
        frames_scored=sum(part.frames_scored for part in each),
        unreadable=tuple(dict.fromkeys(x for part in each for x in part.unreadable)),
        extra_looks=max(part.extra_looks for part in each),
        over_budget=tuple(dict.fromkeys(x for part in each for x in part.over_budget)),
        longest_gaps={f.detector: f.coverage.longest_gap for f in findings if f.kind == "pictures"},
    )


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


def _checked(evidence: Evidence, policy: Policy) -> tuple[str, ...]:
    known = {label for findings in evidence.findings for label in findings.labels}
    return tuple(label for label in policy.labels if label in known)


def _highest(findings: Findings, policy: Policy) -> float:
    labels = policy.labels
    found = [(d.label, d.score) for item in findings.items for d in item.detections]
    return max((x for label, x in (*found, *_fused(findings)) if label in labels), default=0)


def _scores(used: Sequence[Findings], policy: Policy) -> dict[str, float | None]:
    scores: dict[str, float | None] = {
        each.detector: _highest(each, policy) for each in used if each.kind != "scores"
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
    worst_first = sorted(segments, key=lambda segment: (segment.action != "flag", -segment.score))
    for segment in worst_first[:MAX_REASONS]:
        source = f" in the {segment.source.replace('_', ' ')}" * (segment.source != "picture")
        yield Reason(code="rule_matched", message=f"{segment.label}{source} {_place(segment)}")


def _unread(part: Unreadable) -> Reason:
    return Reason(code=part.reason, message=f"{part.reason} {_place(part)}: {part.detail}")


def _over_budget(part: Span) -> Reason:
    message = f"the picture changes too often {_place(part)} for each change to be examined"
    return Reason(code="look_budget", message=message)


def _place(part: Segment | Span) -> str:
    place = f"at {clock_time(part.start)}"
    if part.end > part.start:
        place = f"from {clock_time(part.start)} to {clock_time(math.ceil(part.end))}"
    if part.track:
        place += f" of video track {part.track}"
    return f"{place} (hidden from playback)" if part.hidden else place
