"""The filters of a job listing. Each has an index that ends in the id, which is also the order."""

from datetime import datetime

from sqlalchemy import Select, or_, select
from sqlalchemy.orm import InstrumentedAttribute

from reelguard.clock import first_id_at
from reelguard.decision import Outcome
from reelguard.jobs.schemas import Status, Text
from reelguard.jobs.tables import JobModelRow, JobRow
from reelguard.report import Verdict
from reelguard.tenants.schemas import Paging


class JobFilter(Paging):
    status: Status | None = None
    verdict: Verdict | None = None
    outcome: Outcome | None = None
    external_id: Text | None = None
    collection: Text | None = None
    model: Text | None = None
    """A model's name or version."""
    search: Text | None = None
    """Part of the id, external_id, file name, URL or collection. It has no index."""
    created_after: datetime | None = None
    """Inclusive. A time with no zone is taken as UTC."""
    created_before: datetime | None = None

    def query(self, tenant: str) -> tuple[Select[JobRow], InstrumentedAttribute[str]]:
        narrow = self.model_dump(include={"external_id", "collection"}, exclude_none=True)
        broad = self.model_dump(include={"status", "verdict", "outcome"}, exclude_none=True)
        query, order = select(JobRow).filter_by(tenant=tenant, **narrow), JobRow.id
        for name, value in broad.items():
            # SQLite can't tell which index is most selective. Adding "" hides this column's.
            column = getattr(JobRow, name)
            query = query.where((column + "" if narrow else column) == value)
        if self.model is not None:
            query = query.join(JobModelRow).where(
                JobModelRow.tenant == tenant, JobModelRow.tag == self.model
            )
            order = JobModelRow.job_id
        if self.search:
            columns = JobRow.id, JobRow.external_id, JobRow.filename, JobRow.url, JobRow.collection
            query = query.where(or_(*(c.icontains(self.search, autoescape=True) for c in columns)))
        if self.created_after:
            query = query.where(order >= first_id_at(self.created_after))
        if self.created_before:
            query = query.where(order < first_id_at(self.created_before))
        return query, order
