"""Evidence and a policy in, a report out, and nothing else."""

import math
from collections.abc import Collection, Iterator
from itertools import pairwise

from reelguard.evidence import (
    FUSED,
    PIPELINE_VERSION,
    Evidence,
    Findings,
    Model,
    Scrutiny,
    Span,
    Unreadable,
)
from reelguard.nudenet import BODY_LABELS, NUDITY_CLASSES
from reelguard.policy import Policy
from reelguard.report import PolicyVersion, Reason, Report, Segment, Verdict
from reelguard.segments import find_segments
from reelguard.values import clock_time

# Of each kind. The report's segments and coverage list them all.
MOST_REASONS = 20


def judge(evidence: Evidence, policy: Policy, models: Collection[Model] = ()) -> Report:
    """`models` are the ones in use now, for evidence that may be older than they are."""
    segments = [s for findings in evidence.findings for s in find_segments(findings, policy)]
    segments.sort(key=lambda segment: (segment.hidden, segment.start, segment.track))
    cleared = _cleared(segments, evidence, policy)
    segments = [segment for segment in segments if segment not in cleared]
    reasons = [*_matches(segments), *map(_unread, evidence.coverage.unreadable[:MOST_REASONS])]
    reasons += map(_crowded, evidence.coverage.over_budget[:MOST_REASONS])
    if lack := shortfall(evidence, policy, models):
        reasons.append(Reason(code="needs_rescan", message=f"Examine the video again: {lack}"))

    verdict: Verdict = "review" if reasons else "safe"
    if any(segment.action == "flag" for segment in segments):
        verdict = "flagged"
    return Report(
        verdict=verdict,
        score=max((_highest(findings, policy) for findings in evidence.findings), default=0),
        reasons=tuple(reasons),
        checked=_checked(evidence, policy),
        scores=dict(score for part in evidence.findings for score in _scores(part, policy)),
        motion_source=next((f.motion_source for f in evidence.findings if f.motion_source), None),
        segments=tuple(segments),
        cleared=tuple(cleared),
        coverage=evidence.coverage,
        media=evidence.media,
        models=tuple(findings.model for findings in evidence.findings),
        policy=PolicyVersion(name=policy.name, version=policy.version),
    )


def shortfall(evidence: Evidence, policy: Policy, models: Collection[Model] = ()) -> str | None:
    """Say why examining for this policy would have looked closer, if it would have."""
    had, needed = evidence.scrutiny, policy.scrutiny
    if evidence.pipeline != PIPELINE_VERSION:
        return "the evidence is from another version of the pipeline"
    if newer := set(models) - {findings.model for findings in evidence.findings}:
        return f"{', '.join(sorted(model.name for model in newer))} has not seen it"
    if unchecked := sorted(set(policy.labels) - set(_checked(evidence, policy))):
        return f"no detector looked for {', '.join(unchecked)}"
    if needed.floor < had.floor:
        return f"scores under {had.floor} were not recorded"
    if needed.every_frame and not had.every_frame:
        return "this policy asks for every frame"
    if any(_lacks_looks(part, had, needed) for part in evidence.findings if not part.streams):
        return "this policy asks for second looks that were not taken"
    return None


def _lacks_looks(findings: Findings, had: Scrutiny, needed: Scrutiny) -> bool:
    if had == needed:
        return False
    found = (d for seen in findings.observations for d in seen.detections if d.first_score is None)
    if any(needed.doubts(d.label, d.score) and not had.doubts(d.label, d.score) for d in found):
        return True
    dense_enough = had.second_look_every <= needed.second_look_every
    return not had.every_frame and any(
        needed.wants_more(*pair) and not (dense_enough and had.wants_more(*pair))
        for sequence in findings.sequences()
        for pair in pairwise(seen.detections for seen in sequence if not seen.second_look)
    )


def bundle_score(evidence: Evidence) -> float | None:
    """The highest that a bundle gave any of its classes. None unless one scored the video."""
    fused = (s.score for part in evidence.findings for s in part.streams if s.stream == FUSED)
    return max((score for score in fused if score is not None), default=None)


def _cleared(segments: list[Segment], evidence: Evidence, policy: Policy) -> dict[Segment, None]:
    score = bundle_score(evidence)
    if score is None or score >= (policy.clear_below or 0):
        return {}
    known = {label for part in evidence.findings if part.streams for label in _trained_on(part)}
    # The bundle's score speaks only for what a player shows of a lone track.
    return dict.fromkeys(
        segment
        for segment in segments
        if segment.label in known
        and not (segment.hidden or evidence.media.video_tracks > 1)
        and not policy.flags(segment.label, segment.score)
    )


def _trained_on(bundle: Findings) -> tuple[str, ...]:
    """The labels that a bundle's low score says anything about."""
    knows_nudity = any(label in NUDITY_CLASSES for label in bundle.labels)
    return (*bundle.labels, *bundle.reviewed_labels, *(BODY_LABELS if knows_nudity else ()))


def _checked(evidence: Evidence, policy: Policy) -> tuple[str, ...]:
    known = {label for findings in evidence.findings for label in findings.labels}
    return tuple(label for label in policy.labels if label in known)


def _highest(findings: Findings, policy: Policy) -> float:
    labels = policy.labels
    detections = (detection for seen in findings.observations for detection in seen.detections)
    fused = (s.score or 0 for s in findings.streams if s.stream == FUSED and s.label in labels)
    return max([0, *fused, *(d.score for d in detections if d.label in labels)])


def _scores(findings: Findings, policy: Policy) -> Iterator[tuple[str, float | None]]:
    if not findings.streams:
        yield findings.detector, _highest(findings, policy)
    # A bundle that the policy doesn't act on still shows what it would have said.
    labels = set(policy.labels).intersection(findings.labels) or findings.labels
    for stream in dict.fromkeys(part.stream for part in findings.streams):
        own = (s.score for s in findings.streams if s.stream == stream and s.label in labels)
        yield stream, max((score for score in own if score is not None), default=None)


def _matches(segments: list[Segment]) -> Iterator[Reason]:
    gravest = sorted(segments, key=lambda segment: (segment.action != "flag", -segment.score))
    for segment in gravest[:MOST_REASONS]:
        yield Reason(code="rule_matched", message=f"{segment.label} {_place(segment)}")


def _unread(part: Unreadable) -> Reason:
    return Reason(code=part.reason, message=f"{part.reason} {_place(part)}: {part.detail}")


def _crowded(part: Span) -> Reason:
    message = f"the picture changes too often {_place(part)} for each change to be examined"
    return Reason(code="look_budget", message=message)


def _place(part: Segment | Unreadable | Span) -> str:
    place = f"at {clock_time(part.start)}"
    if part.end > part.start:
        place = f"from {clock_time(part.start)} to {clock_time(math.ceil(part.end))}"
    if part.track:
        place += f" of video track {part.track}"
    return f"{place} (hidden from playback)" if part.hidden else place
