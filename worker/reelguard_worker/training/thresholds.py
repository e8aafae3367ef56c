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
from reelguard_worker.training.video_list import Entry

THRESHOLDS = tuple(step / 20 for step in range(2, 20))


class Point(Value):
    threshold: float
    found: int
    """Videos that are not safe, in which the rule matched."""
    recall: Rounded | None
    false_alarms: int
    """Matches in safe videos. Labels that match at the same time count once."""
    false_alarms_per_hour: Rounded | None
    safe_videos_held: int
    """Safe videos that would be held for any reason, including damage."""


class Sweep(Value):
    labels: tuple[str, ...]
    harmful_videos: int
    safe_videos: int
    safe_hours: Rounded
    unreadable: dict[str, str]
    points: list[Point]


@dataclass(frozen=True)
class _VideoResult:
    entry: Entry
    seconds: float
    alarms: Counter[float]
    held_anyway: bool


class _CloseScanPolicy(Policy):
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
        closest = _CloseScanPolicy(**dict(self._policy(THRESHOLDS[0])))
        self._unreadable: dict[str, str] = {}
        self._results = list(self._examine(entries, closest, THRESHOLDS))
        if not self._results:
            raise InvalidError("invalid_data", "None of the videos can be read.")
        safe = [result.seconds for result in self._results if result.entry.label == SAFE]
        return Sweep(
            labels=self.labels,
            harmful_videos=len(self._results) - len(safe),
            safe_videos=len(safe),
            safe_hours=sum(safe) / 3600,
            unreadable=self._unreadable,
            points=[_point(threshold, self._results) for threshold in THRESHOLDS],
        )

    def confirm(self, sweep: Sweep, recall: float) -> Point:
        """The highest threshold that meets the recall when it is run as a job would run it."""
        needed = recall * sweep.harmful_videos - 1e-9
        for threshold in [p.threshold for p in reversed(sweep.points) if p.found >= needed]:
            self.reporter.say(f"Trying the threshold {threshold} as a job would run it.")
            # A video with nothing at the lowest threshold has nothing at this one.
            quiet = [result for result in self._results if not result.alarms.total()]
            others = [result.entry for result in self._results if result.alarms.total()]
            again = self._examine(others, self._policy(threshold), [threshold])
            point = _point(threshold, [*quiet, *again])
            if point.found >= needed:
                return point
        best = f"{sweep.points[0].found} of {sweep.harmful_videos}"
        message = f"No threshold gives a recall of {recall:.1%}. The lowest finds {best}."
        raise InvalidError("recall_out_of_reach", message)

    def _examine(
        self, entries: Sequence[Entry], policy: Policy, thresholds: Sequence[float]
    ) -> Iterator[_VideoResult]:
        paths, policies = [e.path for e in entries], {t: self._policy(t) for t in thresholds}
        findings = examine_files(paths, policy, self.settings, self.reporter)
        for entry, found in zip(entries, findings, strict=True):
            if isinstance(found, ReelguardError):
                self._unreadable[ascii(str(entry.path))[1:-1]] = found.message
                self.reporter.say(f"Left out {entry.path}: {found.message}")
            else:
                alarms = Counter({t: _alarms(found, each) for t, each in policies.items()})
                coverage = found.findings[0].coverage
                held = bool(coverage.unreadable or coverage.over_budget)
                yield _VideoResult(entry, coverage.examined, alarms, held)

    def _policy(self, threshold: float) -> Policy:
        rule = Rule(labels=self.labels, review_at=threshold)
        return Policy(name="trial", rules=(rule,), every_frame=self.base.every_frame)


def tuned_policy(base: Policy, name: str, sweep: Sweep, chosen: Point) -> Policy:
    """The tuned labels flag only from a score that no safe video reached. Others are kept."""
    first, floor = base.rules[0], max(chosen.threshold, DEFAULT_FLAG_AT)
    clean = (p.threshold for p in sweep.points if p.threshold >= floor and not p.false_alarms)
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


def _point(threshold: float, results: Sequence[_VideoResult]) -> Point:
    safe = [result for result in results if result.entry.label == SAFE]
    found = [result.alarms[threshold] > 0 for result in results if result.entry.label != SAFE]
    alarms, hours = sum(r.alarms[threshold] for r in safe), sum(r.seconds for r in safe) / 3600
    return Point(
        threshold=threshold,
        found=sum(found),
        recall=sum(found) / len(found) if found else None,
        false_alarms=alarms,
        false_alarms_per_hour=alarms / hours if hours else None,
        safe_videos_held=sum(r.held_anyway or r.alarms[threshold] > 0 for r in safe),
    )
