"""What one tenant's decisions can teach a bundle, and how a bundle does on those it hasn't met."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, delete, select

from reelguard.errors import NotFoundError
from reelguard.job import Decision
from reelguard.ledger.job_rows import held_digests
from reelguard.ledger.ledger import Ledger
from reelguard.ledger.scheduling import schedule
from reelguard.ledger.tables import DecisionRow, JobRow, TaskRow, TenantRow
from reelguard.manifest import SAFE
from reelguard.report import Verdict
from reelguard.values import Value

REJECTED = "rejected"
MOST_TRIALS = 200


@dataclass(frozen=True)
class Lesson:
    job_id: str
    sha256: str
    label: str
    decided: bool
    """By a person, rather than sampled from the safe uploads."""


class TrialResult(Value):
    verdict: Verdict
    score: float | None
    """The bundle's own."""


class Showing(Value):
    version: str | None
    """Of the bundle. Null for none."""
    approved: dict[Verdict, int]
    """What it made of the videos that people approved."""
    rejected: dict[Verdict, int]
    agreed: int | None
    """Videos on which the bundle's own score is on the same side of a half as the decision."""


class Comparison(Value):
    compared: int
    pending: int
    failed: int
    live: Showing
    candidate: Showing


class Lessons(Ledger):
    def keep_safe(self) -> float:
        with self._database.reading() as session:
            if tenant := session.get(TenantRow, self.tenant):
                return tenant.keep_safe
        raise NotFoundError("tenant_not_found", f"There is no tenant named {self.tenant!r}.")

    def set_keep_safe(self, share: float) -> None:
        with self._doing("sampling.set", f"{share:g}") as session:
            session.get_one(TenantRow, self.tenant).keep_safe = share

    def all(self) -> list[Lesson]:
        """One for each video whose upload is kept, newest first. The latest decision counts."""
        decisions = select(DecisionRow.sha256, DecisionRow.body).filter_by(
            tenant=self.tenant, inherited=False
        )
        disputed = (
            select(JobRow.sha256)
            .filter_by(tenant=self.tenant, review_rank=0)
            .where(JobRow.reopened.is_not(None))
        )
        kept: Select[*tuple[Any, ...]] = self._usable().where(
            JobRow.sampled | JobRow.sha256.in_(decisions.with_only_columns(DecisionRow.sha256))
        )
        kept = kept.with_only_columns(JobRow.sha256, JobRow.id, JobRow.outcome).order_by(JobRow.id)
        with self._database.reading() as session:
            rows = session.execute(decisions.order_by(DecisionRow.id))
            latest = {row.sha256: row.body for row in rows}
            undecided = set(session.scalars(disputed))
            uploads = {row.sha256: row for row in session.execute(kept)}
        lessons = []
        for sha256, row in uploads.items():
            review = latest.get(sha256, {})
            label = review.get("label") or REJECTED if review.get("decision") == "reject" else SAFE
            sure = not review.get("context") if review else row.outcome == "publish"
            if sure and sha256 not in undecided:
                lessons.append(Lesson(row.id, sha256, label, bool(review)))
        return sorted(lessons, key=lambda lesson: lesson.job_id, reverse=True)

    def order_trials(self, versions: tuple[str, str], trained_on: Collection[str]) -> int:
        """Both bundles examine the latest decided videos that neither was trained on."""
        unseen = [x.job_id for x in self.all() if x.decided and x.sha256 not in trained_on]
        with self._doing("model.compared", versions[1]) as session:
            earlier = delete(TaskRow).filter_by(
                tenant=self.tenant, kind="trial", bundle=versions[1]
            )
            session.execute(earlier)
            rows = session.scalars(self._usable().where(JobRow.id.in_(unseen[:MOST_TRIALS]))).all()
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
                if task.due_at:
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
        return query.where(JobRow.sha256.not_in(held_digests(self.tenant)))


def _showing(version: str, results: list[tuple[Decision, TrialResult]]) -> Showing:
    counts = Counter((decision, result.verdict) for decision, result in results)
    verdicts: tuple[Verdict, ...] = ("safe", "review", "flagged")
    agreed = sum((r.score >= 0.5) == (d == "reject") for d, r in results if r.score is not None)
    return Showing(
        version=version or None,
        approved={verdict: counts["approve", verdict] for verdict in verdicts},
        rejected={verdict: counts["reject", verdict] for verdict in verdicts},
        agreed=agreed if version else None,
    )
