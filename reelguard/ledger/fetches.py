"""The queue of links, which are fetched shortly before a worker would reach their jobs."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from sqlalchemy import func, select, tuple_, update
from sqlalchemy.orm import Session

from reelguard.errors import HeldError
from reelguard.ledger.job_rows import LOW
from reelguard.ledger.ledger import Ledger
from reelguard.ledger.presence import Presence
from reelguard.ledger.queue import Lease, Queue, is_due
from reelguard.ledger.tables import JobRow, TenantRow, now
from reelguard.ledger.tallies import tally_stages
from reelguard.ledger.transitions import attach_upload
from reelguard.ledger.videos import lock_video
from reelguard.storage.uploads import Receipt

# A link waits while this many of its tenant's jobs for each worker are ready ahead of it.
# Otherwise a whole back catalogue would be downloaded at once.
READY_PER_WORKER = 4
# A tenant, and whether the jobs are of low priority.
Lane = tuple[str, bool]


@dataclass(frozen=True)
class Fetch(Lease):
    url: str
    lane: Lane


class FetchQueue(Queue):
    def claim_link(self, owner: str, busy: Collection[Lane]) -> Fetch | None:
        with self._database.reading() as session:
            job_id = next(self._next_links(session, busy), None)
        if job_id is None:
            return None
        query = select(JobRow).filter_by(id=job_id).where(is_due(to_fetch=True))
        with self._database.writing() as session:
            if (row := session.scalar(query.with_for_update(skip_locked=True))) is None:
                return None
            self._start(session, row, owner)
            lane = row.tenant, row.rank == LOW
            return Fetch(row.id, row.tenant, owner, str(row.secret_url), lane)

    def renew(self, fetches: Collection[Fetch]) -> set[str]:
        """Returns the owners whose leases still hold."""
        change = update(JobRow).where(
            JobRow.id.in_([fetch.job_id for fetch in fetches]),
            JobRow.lease_owner.in_([fetch.owner for fetch in fetches]),
        )
        change = change.values(lease_ends_at=now() + self._lease).returning(JobRow.lease_owner)
        with self._database.writing() as session:
            return set(map(str, session.scalars(change)))

    def require_replaceable(self, fetch: Fetch) -> None:
        """Before the download takes the place of the job's upload."""
        with self._held(fetch) as (_, row):
            _require_not_held(row)

    def fetched(self, fetch: Fetch, receipt: Receipt, seconds: float) -> None:
        """The job goes back to the queue, for a worker."""
        with self._database.writing() as session:
            lock_video(session, fetch.tenant, receipt.sha256)
            row = self._leased_row(session, fetch)
            _require_not_held(row)
            moved = attach_upload(session, row, receipt)
            Ledger(self._database, row.tenant, f"link of {row.id}").audit_outcomes(session, moved)
            self._put_back(session, row, None, 0)
            tally_stages(session, row.tenant, {"fetch": seconds})

    def _next_links(self, session: Session, busy: Collection[Lane]) -> Iterator[str]:
        order = JobRow.rank, JobRow.id
        for low in (False, True):
            links = select(JobRow.id).where(JobRow.tenant == TenantRow.name, is_due(to_fetch=True))
            links = links.where(JobRow.rank == LOW if low else JobRow.rank < LOW)
            first = links.order_by(*order).limit(1).scalar_subquery()
            tenants = select(TenantRow.name, first).order_by(TenantRow.served_at)
            for tenant, job_id in session.execute(tenants).all():
                row = session.get(JobRow, job_id) if job_id and (tenant, low) not in busy else None
                if row and self._is_near_the_front(session, row):
                    yield row.id

    def _is_near_the_front(self, session: Session, row: JobRow) -> bool:
        limit = READY_PER_WORKER * max(1, Presence(self._database).count())
        ahead = select(JobRow.id).where(JobRow.tenant == row.tenant, is_due(to_fetch=False))
        ahead = ahead.where(tuple_(JobRow.rank, JobRow.id) < (row.rank, row.id)).limit(limit)
        return session.scalars(select(func.count()).select_from(ahead.subquery())).one() < limit


def _require_not_held(row: JobRow) -> None:
    if row.held_by and row.sha256:
        raise HeldError("replaced")
