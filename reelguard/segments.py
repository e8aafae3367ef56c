"""Joins the observations that match a policy into segments."""

from collections.abc import Iterator

from reelguard.evidence import Detection, Findings, Observation
from reelguard.policy import Policy
from reelguard.report import Segment

# Matches this close are one segment: neighbouring looks, or a score that flickers.
JOIN_WITHIN = 1.05

Match = tuple[Observation, Detection]


def find_segments(findings: Findings, policy: Policy) -> Iterator[Segment]:
    labels = [label for label in policy.labels if label in findings.labels]
    for sequence in findings.sequences():
        for label in labels:
            for run in _runs(sequence, label, policy.lowest(label)):
                seen, peak = max(run, key=lambda match: match[1].score)
                yield Segment(
                    start=run[0][0].start,
                    end=max(observation.end for observation, _ in run),
                    peak_at=seen.start,
                    label=label,
                    score=peak.score,
                    action=policy.action(label, peak.score),
                    detector=findings.detector,
                    box=peak.box,
                    track=seen.track,
                    hidden=seen.hidden,
                )


def _runs(sequence: list[Observation], label: str, lowest: float) -> list[list[Match]]:
    runs: list[list[Match]] = []
    for observation in sequence:
        detection = observation.best(label)
        if detection is None or detection.score < lowest:
            continue
        if not runs or observation.start - runs[-1][-1][0].end > JOIN_WITHIN:
            runs.append([])
        runs[-1].append((observation, detection))
    return runs
