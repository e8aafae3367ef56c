"""What a tenant already knows about the same bytes."""

from collections.abc import Iterator

from sqlalchemy import select
from sqlalchemy.orm import Session

from reelguard.evidence import Evidence
from reelguard.job import Review
from reelguard.ledger.database import Database
from reelguard.ledger.tables import DecisionRow, EvidenceRow, JobRow

MOST_TRIED = 3


def earlier_evidence(database: Database, tenant: str, sha256: str) -> Iterator[Evidence]:
    query = select(EvidenceRow.gzipped_json).filter_by(tenant=tenant, sha256=sha256)
    with database.reading() as session:
        packed = session.scalars(query.order_by(EvidenceRow.id.desc()).limit(MOST_TRIED)).all()
    return map(Evidence.unpack, packed)


def earlier_review(session: Session, row: JobRow) -> Review | None:
    """The latest decision that a person made on these bytes under this policy."""
    query = select(DecisionRow).filter_by(tenant=row.tenant, sha256=row.sha256)
    query = query.filter_by(policy_version=row.policy_version, inherited=False)
    found = session.scalar(query.order_by(DecisionRow.id.desc()).limit(1))
    # The note stays with its own job, and is erased with it.
    return Review(**found.body | {"note": "", "inherited_from": found.job_id}) if found else None
