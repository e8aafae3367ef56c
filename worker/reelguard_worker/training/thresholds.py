"""Recall against false alarms, for each threshold, on an operator's labelled videos."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from reelguard.errors import InvalidError, ReelguardError
from reelguard.evidence import DEFAULT_FLAG_AT, MAX_GAP, Evidence, Label, ScanOptions
from reelguard.models.schemas import SAFE
from reelguard.policy import Policy, Rule
from reelguard.segments import find_segments
from reelguard.settings import Settings
from reelguard.values import Rounded, Value
from reelguard_worker.reporter import Reporter
from reelguard_worker.runner.scanning import examine_files
from reelguard_worker.training.listing import Entry

THRESHOLDS = tuple(step / 20 for step in range(2, 20))


class Point(Value):
    threshold: float
    found: int
    """Videos that are not safe, in which the rule matched."""
    recall: Rounded | None
    false_alarms: int
    """Places in safe videos. Labels that match at the same time are one."""
    false_alarms_per_hour: Rounded | None
    safe_videos_held: int
    """For any reason, damage included."""


class Sweep(Value):
    labels: tuple[str, ...]
    harmful_videos: int
    safe_videos: int
    safe_hours: Rounded
    unreadable: dict[str, str]
    points: list[Point]


@dataclass(frozen=True)
class _Tried:
    entry: Entry
    seconds: float
    alarms: Counter[float]
    held_anyway: bool


class _Throughout(Policy):
    def scan_options(self, labels: Mapping[str, Label]) -> ScanOptions:
        return super().scan_options(labels).model_copy(update={"throughout": True})


@dataclass
class Tuner:
    base: Policy
    labels: tuple[str, ...]
    settings: Settings
    reporter: Reporter

    def sweep(self, entries: Sequence[Entry]) -> Sweep:
        """One close examination of each video serves every threshold."""
        closest = _Throughout(**dict(self._policy(THRESHOLDS[0])))
        self._unreadable: dict[str, str] = {}
        self._tried = list(self._try(entries, closest, THRESHOLDS))
        if not self._tried:
            raise InvalidError("invalid_data", "None of the videos can be read.")
        safe = [tried.seconds for tried in self._tried if tried.entry.label == SAFE]
        return Sweep(
            labels=self.labels,
            harmful_videos=len(self._tried) - len(safe),
            safe_videos=len(safe),
            safe_hours=sum(safe) / 3600,
            unreadable=self._unreadable,
            points=[_point(threshold, self._tried) for threshold in THRESHOLDS],
        )

    def confirm(self, sweep: Sweep, recall: float) -> Point:
        """The highest threshold that meets the recall when it is run as a job would run it."""
        needed = recall * sweep.harmful_videos - 1e-9
        for threshold in [p.threshold for p in reversed(sweep.points) if p.found >= needed]:
            self.reporter.say(f"Trying the threshold {threshold} as a job would run it.")
            # A video with nothing at the lowest threshold has nothing at this one.
            quiet = [tried for tried in self._tried if not tried.alarms.total()]
            others = [tried.entry for tried in self._tried if tried.alarms.total()]
            again = self._try(others, self._policy(threshold), [threshold])
            point = _point(threshold, [*quiet, *again])
            if point.found >= needed:
                return point
        most = f"{sweep.points[0].found} of {sweep.harmful_videos}"
        message = f"No threshold gives a recall of {recall:.1%}. The lowest finds {most}."
        raise InvalidError("recall_out_of_reach", message)

    def _try(
        self, entries: Sequence[Entry], policy: Policy, thresholds: Sequence[float]
    ) -> Iterator[_Tried]:
        paths, policies = [e.path for e in entries], {t: self._policy(t) for t in thresholds}
        results = examine_files(paths, policy, self.settings, self.reporter)
        for entry, found in zip(entries, results, strict=True):
            if isinstance(found, ReelguardError):
                self._unreadable[ascii(str(entry.path))[1:-1]] = found.message
                self.reporter.say(f"Left out {entry.path}: {found.message}")
            else:
                alarms = Counter({t: _alarms(found, each) for t, each in policies.items()})
                coverage = found.findings[0].coverage
                held = bool(coverage.unreadable or coverage.over_budget)
                yield _Tried(entry, coverage.examined, alarms, held)

    def _policy(self, threshold: float) -> Policy:
        rule = Rule(labels=self.labels, review_at=threshold)
        return Policy(name="trial", rules=(rule,), every_frame=self.base.every_frame)


def tuned_policy(base: Policy, name: str, sweep: Sweep, chosen: Point) -> Policy:
    """It flags only from a score that no safe video reached. The other labels stay as they were."""
    first, least = base.rules[0], max(chosen.threshold, DEFAULT_FLAG_AT)
    clean = (p.threshold for p in sweep.points if p.threshold >= least and not p.false_alarms)
    flag_at = next(clean, None) if first.action == "flag" else None
    action = {"flag_at": flag_at} if flag_at else {"action": "review"}
    rules = [Rule.model_validate({"labels": sweep.labels, "review_at": chosen.threshold} | action)]
    if others := tuple(label for label in first.labels if label not in sweep.labels):
        rules.append(first.model_copy(update={"labels": others}))
    about = (
        f"Found {chosen.found} of {sweep.harmful_videos} harmful videos, "
        f"and held {chosen.safe_videos_held} of {sweep.safe_videos} safe ones."
    )
    changes = {"name": name, "description": about, "rules": (*rules, *base.rules[1:])}
    return Policy.model_validate(dict(base) | changes)


def _alarms(evidence: Evidence, policy: Policy) -> int:
    segments = (s for findings in evidence.findings for s in find_segments(findings, policy))
    count, until = 0, -2 * MAX_GAP
    for start, end in sorted((segment.start, segment.end) for segment in segments):
        count, until = count + (start - until > MAX_GAP), max(until, end)
    return count


def _point(threshold: float, tried: Sequence[_Tried]) -> Point:
    safe = [t.alarms[threshold] for t in tried if t.entry.label == SAFE]
    harmful = [t.alarms[threshold] > 0 for t in tried if t.entry.label != SAFE]
    hours = sum(t.seconds for t in tried if t.entry.label == SAFE) / 3600
    return Point(
        threshold=threshold,
        found=sum(harmful),
        recall=sum(harmful) / len(harmful) if harmful else None,
        false_alarms=sum(safe),
        false_alarms_per_hour=sum(safe) / hours if hours else None,
        safe_videos_held=sum(
            t.held_anyway or t.alarms[threshold] > 0 for t in tried if t.entry.label == SAFE
        ),
    )
