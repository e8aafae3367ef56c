"""What one tenant's decisions can teach a bundle, and how a bundle does on those it hasn't met."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, delete, select

from reelguard.decision import Decision, Review
from reelguard.errors import NotFoundError
from reelguard.jobs.tables import JobRow, TaskRow
from reelguard.jobs.transitions import schedule
from reelguard.models.schemas import SAFE
from reelguard.report import Verdict
from reelguard.reviews.schemas import BundleResults, Comparison, TrialResult
from reelguard.tenants.service import TenantService
from reelguard.tenants.tables import TenantRow

REJECTED = "rejected"
MAX_TRIALS = 200


@dataclass(frozen=True)
class TrainingExample:
    job_id: str
    sha256: str
    label: str
    decided: bool
    """By a person, rather than sampled from the safe uploads."""


class TrainingExamples(TenantService):
    def keep_safe(self) -> float:
        with self._database.reading() as session:
            if tenant := session.get(TenantRow, self.tenant):
                return tenant.keep_safe
        raise NotFoundError("tenant_not_found", f"There is no tenant named {self.tenant!r}.")

    def set_keep_safe(self, share: float) -> None:
        with self._doing("sampling.set", f"{share:g}") as session:
            session.get_one(TenantRow, self.tenant).keep_safe = share

    def all(self) -> list[TrainingExample]:
        """One for each video whose upload is kept and on which people agree, newest first."""
        decided = select(JobRow.sha256, JobRow.review).filter_by(tenant=self.tenant)
        disputed = (
            select(JobRow.sha256)
            .filter_by(tenant=self.tenant, review_rank=0)
            .where(JobRow.reopened.is_not(None))
        )
        kept: Select[*tuple[Any, ...]] = self._usable().where(
            (JobRow.sampled & (JobRow.outcome == "publish")) | JobRow.review.is_not(None)
        )
        kept = kept.with_only_columns(JobRow.sha256, JobRow.id).order_by(JobRow.id)
        labels = defaultdict(set)
        with self._database.reading() as session:
            for sha256, review in session.execute(decided.where(JobRow.review.is_not(None))):
                labels[sha256].add(_label(Review.model_validate(review)))
            undecided = set(session.scalars(disputed))
            uploads = {row.sha256: row.id for row in session.execute(kept)}
        lessons = []
        for sha256, job_id in uploads.items():
            label, *others = labels.get(sha256, [SAFE])
            if label and not others and sha256 not in undecided:
                lessons.append(TrainingExample(job_id, sha256, label, sha256 in labels))
        return sorted(lessons, key=lambda lesson: lesson.job_id, reverse=True)

    def order_trials(self, versions: tuple[str, str], trained_on: Collection[str]) -> int:
        """Both bundles examine the latest decided videos that neither was trained on."""
        unseen = [x.job_id for x in self.all() if x.decided and x.sha256 not in trained_on]
        with self._doing("model.compared", versions[1]) as session:
            earlier = delete(TaskRow).filter_by(
                tenant=self.tenant, kind="trial", bundle=versions[1]
            )
            session.execute(earlier)
            rows = session.scalars(self._usable().where(JobRow.id.in_(unseen[:MAX_TRIALS]))).all()
            for row in rows:
                for version in versions:
                    schedule(session, row, "trial", version)
            return len(rows)

    def comparison(self, versions: tuple[str, str], trained_on: Collection[str]) -> Comparison:
        query = select(TaskRow, JobRow.review, JobRow.sha256).join(JobRow)
        query = query.where(TaskRow.tenant == self.tenant, TaskRow.kind == "trial")
        sides: dict[str, dict[str, tuple[Decision, TrialResult]]] = {v: {} for v in versions}
        pending, failed = set(), set()
        with self._database.reading() as session:
            for task, review, sha256 in session.execute(query.where(TaskRow.bundle.in_(versions))):
                if task.status in ("queued", "running"):
                    pending.add(task.job_id)
                elif task.result is None:
                    failed.add(task.job_id)
                elif review and not review.get("context") and sha256 not in trained_on:
                    sides[task.bundle][task.job_id] = review["decision"], TrialResult(**task.result)
        both = sides[versions[0]].keys() & sides[versions[1]].keys()
        live, candidate = (_showing(v, [sides[v][job] for job in both]) for v in versions)
        return Comparison(
            compared=len(both),
            pending=len(pending),
            failed=len(failed),
            live=live,
            candidate=candidate,
        )

    def _usable(self) -> Select[JobRow]:
        query = select(JobRow).filter_by(tenant=self.tenant, upload_kept=True, status="done")
        return query.where(JobRow.held_by.is_(None))


def _label(review: Review) -> str | None:
    """None for a decision that holds only in its context."""
    if review.context:
        return None
    return review.label or REJECTED if review.decision == "reject" else SAFE


def _showing(version: str, results: list[tuple[Decision, TrialResult]]) -> BundleResults:
    counts = Counter((decision, result.verdict) for decision, result in results)
    verdicts: tuple[Verdict, ...] = ("safe", "review", "flagged")
    agreed = sum((r.score >= 0.5) == (d == "reject") for d, r in results if r.score is not None)
    return BundleResults(
        version=version or None,
        approved={verdict: counts["approve", verdict] for verdict in verdicts},
        rejected={verdict: counts["reject", verdict] for verdict in verdicts},
        agreed=agreed if version else None,
    )
