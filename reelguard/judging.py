"""Evidence and a policy in, a report out, and nothing else."""

import math
from collections.abc import Iterator
from itertools import pairwise

from reelguard.evidence import PIPELINE_VERSION, Evidence, Findings, Unreadable
from reelguard.policy import Policy
from reelguard.report import PolicyVersion, Reason, Report, Segment, Verdict
from reelguard.segments import find_segments
from reelguard.values import clock_time

# Of each kind. The report's segments and coverage list them all.
MOST_REASONS = 20


def judge(evidence: Evidence, policy: Policy) -> Report:
    segments = [s for findings in evidence.findings for s in find_segments(findings, policy)]
    segments.sort(key=lambda segment: (segment.hidden, segment.start, segment.track))
    reasons = [*_matches(segments), *map(_unread, evidence.coverage.unreadable[:MOST_REASONS])]
    if lack := shortfall(evidence, policy):
        reasons.append(Reason(code="needs_rescan", message=f"Examine the video again: {lack}"))

    verdict: Verdict = "review" if reasons else "safe"
    if any(segment.action == "flag" for segment in segments):
        verdict = "flagged"
    scores = {findings.detector: _highest(findings, policy) for findings in evidence.findings}
    return Report(
        verdict=verdict,
        score=max(scores.values(), default=0),
        reasons=tuple(reasons),
        checked=_checked(evidence, policy),
        scores=dict(scores),
        segments=tuple(segments),
        coverage=evidence.coverage,
        media=evidence.media,
        models=tuple(findings.model for findings in evidence.findings),
        policy=PolicyVersion(name=policy.name, version=policy.version),
    )


def shortfall(evidence: Evidence, policy: Policy) -> str | None:
    """Say why examining for this policy would have looked closer, if it would have."""
    had, needed = evidence.scrutiny, policy.scrutiny
    if evidence.pipeline != PIPELINE_VERSION:
        return "the evidence is from another version of the pipeline"
    if unchecked := sorted(set(policy.labels) - set(_checked(evidence, policy))):
        return f"no detector looked for {', '.join(unchecked)}"
    if needed.floor < had.floor:
        return f"scores under {had.floor} were not recorded"
    dense_enough = had.second_look_every <= needed.second_look_every
    for findings in evidence.findings:
        for sequence in findings.sequences():
            first_looks = (seen.detections for seen in sequence if not seen.second_look)
            for pair in pairwise(first_looks):
                if needed.wants_more(*pair) and not (dense_enough and had.wants_more(*pair)):
                    return "this policy asks for second looks that were not taken"
    return None


def _checked(evidence: Evidence, policy: Policy) -> tuple[str, ...]:
    known = {label for findings in evidence.findings for label in findings.labels}
    return tuple(label for label in policy.labels if label in known)


def _highest(findings: Findings, policy: Policy) -> float:
    labels = policy.labels
    detections = (detection for seen in findings.observations for detection in seen.detections)
    return max((d.score for d in detections if d.label in labels), default=0)


def _matches(segments: list[Segment]) -> Iterator[Reason]:
    gravest = sorted(segments, key=lambda segment: (segment.action != "flag", -segment.score))
    for segment in gravest[:MOST_REASONS]:
        yield Reason(code="rule_matched", message=f"{segment.label} {_place(segment)}")


def _unread(part: Unreadable) -> Reason:
    return Reason(code=part.reason, message=f"{part.reason} {_place(part)}: {part.detail}")


def _place(part: Segment | Unreadable) -> str:
    place = f"at {clock_time(part.start)}"
    if part.end > part.start:
        place = f"from {clock_time(part.start)} to {clock_time(math.ceil(part.end))}"
    if part.track:
        place += f" of video track {part.track}"
    return f"{place} (hidden from playback)" if part.hidden else place
