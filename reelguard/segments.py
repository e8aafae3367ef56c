"""Joins the observations that match a policy into segments."""

from collections.abc import Iterable, Iterator

from reelguard.evidence import Detection, Findings, Observation
from reelguard.policy import DEFAULT_FLAG_AT, Policy
from reelguard.report import Action, Segment

# Matches this close are one segment: neighbouring looks, or a score that flickers.
JOIN_WITHIN = 1.05

# A match that lasts less, in a shot that goes on without it, is a flicker of the network's.
BRIEF = 0.12

Match = tuple[int, Observation, Detection]


def find_segments(findings: Findings, policy: Policy) -> Iterator[Segment]:
    labels = [label for label in policy.labels if label in findings.labels]
    for sequence in findings.sequences():
        found = [(n, seen, d) for n, seen in enumerate(sequence) for d in seen.detections]
        for label in labels:
            lowest = policy.lowest(label)
            for run in _runs(m for m in found if m[2].label == label and m[2].score >= lowest):
                if action := _weigh(run, sequence, policy):
                    _, seen, peak = max(run, key=lambda match: match[2].score)
                    yield Segment(
                        start=run[0][1].start,
                        end=max(observation.end for _, observation, _ in run),
                        peak_at=seen.start,
                        label=label,
                        score=peak.score,
                        action=action,
                        detector=findings.detector,
                        box=peak.box,
                        track=seen.track,
                        hidden=seen.hidden,
                    )


def _runs(matches: Iterable[Match]) -> list[list[Match]]:
    runs: list[list[Match]] = []
    for match in matches:
        if not runs or match[1].start - runs[-1][-1][1].end > JOIN_WITHIN:
            runs.append([])
        runs[-1].append(match)
    return runs


def _weigh(run: list[Match], sequence: list[Observation], policy: Policy) -> Action | None:
    """A flicker counts one step less: the longer a video is, the more of them it has."""
    flagging = [match for match in run if policy.flags(match[2].label, match[2].score)]
    if any(not _flickers(part, sequence) for part in _runs(flagging)):
        return "flag"
    # Whatever the rule flags from, so that raising that never makes a video safe.
    strong = flagging or any(found.score >= DEFAULT_FLAG_AT for _, _, found in run)
    return "review" if strong or not _flickers(run, sequence) else None


def _flickers(run: list[Match], sequence: list[Observation]) -> bool:
    (first, begins, _), (last, ends, _) = run[0], run[-1]
    if ends.end - begins.start >= BRIEF or last + 1 == len(sequence):
        return False
    # An insert is brief too, but it is a shot of its own.
    return all(seen.same_shot for seen in sequence[first : last + 2])
