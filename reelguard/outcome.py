"""Computes a job's outcome from its report and from people's decisions on its video."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter, itemgetter
from typing import Literal

from reelguard.decision import Outcome, Review
from reelguard.report import Reason, Segment, Verdict
from reelguard.values import Value

Scope = Literal["video", "collection", "job"]
# Another policy may place the same finding's edges a little differently.
EDGE_SECONDS = 1.05
_FINDING = attrgetter("label", "track", "hidden", "source", "text", "matches")


class Concerns(Value):
    """The parts of a report that keep it from being `safe`."""

    segments: tuple[Segment, ...] = ()
    reasons: tuple[Reason, ...] = ()

    def without_quotes(self, title: str) -> "Concerns":
        """With a digest for each quote, since an approval may outlive its job's erasure.

        The same bytes can come with another title, so a quote from the title stands for all of it.
        """
        context = {"title": _digest(title)}
        segments = (
            x.model_copy(update={"text": _digest(x.text + context.get(x.source, ""))})
            if x.text
            else x
            for x in self.segments
        )
        return Concerns(segments=tuple(segments), reasons=self.reasons)

    def covers(self, other: "Concerns") -> bool:
        reasons = {reason for reason in other.reasons if reason.code != "rule_matched"}
        flagged = [segment for segment in other.segments if segment.action == "flag"]
        return (
            reasons <= set(self.reasons)
            and _includes(self.segments, other.segments)
            and _includes([x for x in self.segments if x.action == "flag"], flagged)
        )


@dataclass(frozen=True)
class JobState:
    id: str
    collection: str | None
    verdict: Verdict | None = None
    concerns: Concerns | None = None
    """None if it has no report."""
    finished_at: datetime | None = None
    held: bool = False


@dataclass(frozen=True)
class VideoDecision:
    id: int
    job_id: str | None
    """The job on which it was made, which may since have been erased."""
    review: Review
    scope: Scope
    collection: str | None
    """Where it holds, if its scope is a collection."""
    approved: Concerns
    """For an approval, what the report held when its reviewer saw it."""
    finished_at: datetime | None
    """When the run that the reviewer saw had ended."""
    lifts: Sequence[int]
    """For an approval, the ids of the rejections that it lifts."""

    @property
    def rejects(self) -> bool:
        return self.review.decision == "reject"

    def applies_to(self, job: JobState) -> bool:
        if self.scope == "collection":
            return job.collection == self.collection
        return self.scope == "video" or job.id == self.job_id

    def covers(self, job: JobState) -> bool:
        if job.concerns is not None:
            return self.approved.covers(job.concerns)
        # With no report to compare, it covers only the run that its reviewer saw.
        same_run = (job.id, job.finished_at) == (self.job_id, self.finished_at)
        return same_run and job.finished_at is not None


def decide(
    job: JobState, decisions: Sequence[VideoDecision]
) -> tuple[Outcome, VideoDecision | None]:
    """The outcome, and the decision that it rests on. `decisions` are oldest first."""
    if standing := rejections(job, decisions):
        # Approving this job would lift them all, so show the one with the widest scope.
        return "block", max(standing, key=lambda each: (each.scope == "video", each.id))
    approval = _approval(job, decisions)
    if job.verdict == "flagged" and not approval:
        return "block", None
    cleared = approval is not None or job.verdict == "safe"
    return "publish" if cleared and not job.held else "hold", approval


def rejections(job: JobState, decisions: Sequence[VideoDecision]) -> list[VideoDecision]:
    """The rejections that block this job."""
    own = [decision for decision in decisions if decision.applies_to(job)]
    lifted = {number for decision in own for number in decision.lifts}
    return [decision for decision in own if decision.rejects and decision.id not in lifted]


def _approval(job: JobState, decisions: Sequence[VideoDecision]) -> VideoDecision | None:
    for decision in reversed([each for each in decisions if each.applies_to(job)]):
        # Even a rejection that has been lifted overturned the approvals before it.
        if decision.rejects:
            break
        if decision.covers(job):
            return decision
    return None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _includes(approved: Sequence[Segment], segments: Sequence[Segment]) -> bool:
    """Whether each segment lies within an approved one of the same finding."""
    widened = ((x.start - EDGE_SECONDS, x.end + EDGE_SECONDS, True, x) for x in approved)
    spans = [*widened, *((x.start, x.end, False, x) for x in segments)]
    reached: dict[object, float] = {}
    for _, end, is_approved, segment in sorted(spans, key=itemgetter(0)):
        if end > reached.get(_FINDING(segment), -math.inf):
            if not is_approved:
                return False
            reached[_FINDING(segment)] = end
    return True
