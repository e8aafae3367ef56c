"""One tenant's decided videos, as labelled examples for training a bundle."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, select

from reelguard.decision import Review
from reelguard.errors import NotFoundError
from reelguard.jobs.tables import JobRow
from reelguard.models.schemas import SAFE
from reelguard.tenants.service import TenantService
from reelguard.tenants.tables import TenantRow

REJECTED = "rejected"


@dataclass(frozen=True)
class TrainingExample:
    job_id: str
    sha256: str
    label: str
    decided: bool
    """Whether a person decided it. If not, it was sampled from the safe uploads."""


class TrainingExamples(TenantService):
    def keep_safe(self) -> float:
        with self._database.reading() as session:
            if tenant := session.get(TenantRow, self.tenant):
                return tenant.keep_safe
        raise NotFoundError("tenant_not_found", f"There is no tenant named {self.tenant!r}.")

    def set_keep_safe(self, share: float) -> None:
        with self._audited("sampling.set", f"{share:g}") as session:
            session.get_one(TenantRow, self.tenant).keep_safe = share

    def all(self) -> list[TrainingExample]:
        """One for each video whose upload is kept and on which people agree, newest first."""
        decided = select(JobRow.sha256, JobRow.review).filter_by(tenant=self.tenant)
        urgent = select(JobRow.sha256).filter_by(tenant=self.tenant, review_rank=0)
        kept: Select[*tuple[Any, ...]] = usable_jobs(self.tenant).where(
            (JobRow.sampled & (JobRow.outcome == "publish")) | JobRow.review.is_not(None)
        )
        kept = kept.with_only_columns(JobRow.sha256, JobRow.id).order_by(JobRow.id)
        labels = defaultdict(set)
        with self._database.reading() as session:
            for sha256, review in session.execute(decided.where(JobRow.review.is_not(None))):
                labels[sha256].add(_label(Review.model_validate(review)))
            undecided = set(session.scalars(urgent.where(JobRow.reopened.is_not(None))))
            uploads = {row.sha256: row.id for row in session.execute(kept)}
        examples = []
        for sha256, job_id in uploads.items():
            label, *others = labels.get(sha256, [SAFE])
            if label and not others and sha256 not in undecided:
                examples.append(TrainingExample(job_id, sha256, label, sha256 in labels))
        return sorted(examples, key=lambda example: example.job_id, reverse=True)


def usable_jobs(tenant: str) -> Select[JobRow]:
    """The finished jobs whose upload is kept, and is under no legal hold."""
    return select(JobRow).filter_by(tenant=tenant, upload_kept=True, status="done", held_by=None)


def _label(review: Review) -> str | None:
    """None for a decision that holds only in its context."""
    if review.context:
        return None
    return review.label or REJECTED if review.decision == "reject" else SAFE
