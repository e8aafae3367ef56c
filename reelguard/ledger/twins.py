"""What a tenant already knows about the same bytes."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from reelguard.catalogue import Catalogue
from reelguard.evidence import Evidence
from reelguard.job import Review
from reelguard.judging import shortfall
from reelguard.ledger.database import Database
from reelguard.ledger.tables import DecisionRow, EvidenceRow, JobRow
from reelguard.policy import Policy

MOST_TRIED = 3


def earlier_evidence(
    database: Database, tenant: str, sha256: str, catalogue: Catalogue, policy: Policy
) -> Evidence | None:
    """From the same models, and at least as close as this policy needs."""
    query = select(EvidenceRow.gzipped_json).filter_by(tenant=tenant, sha256=sha256)
    with database.reading() as session:
        packed = session.scalars(query.order_by(EvidenceRow.id.desc()).limit(MOST_TRIED)).all()
    for evidence in map(Evidence.unpack, packed):
        same_models = {findings.model for findings in evidence.findings} == set(catalogue.models)
        if same_models and not shortfall(evidence, policy):
            return evidence
    return None


def earlier_review(session: Session, row: JobRow) -> Review | None:
    """The latest decision that a person made on these bytes under this policy."""
    query = select(DecisionRow).filter_by(tenant=row.tenant, sha256=row.sha256)
    query = query.filter_by(policy_version=row.policy_version, inherited=False)
    found = session.scalar(query.order_by(DecisionRow.id.desc()).limit(1))
    if found is None:
        return None
    if found.body.get("context"):
        where = session.get_one(JobRow, found.job_id).collection
        if where is None or where != row.collection:
            return None
    # The note and the complaint stay with their own job, and are erased with it.
    return Review(**found.body | {"note": "", "reopened": None, "inherited_from": found.job_id})


def heirs_of(session: Session, row: JobRow) -> list[JobRow]:
    """The other jobs whose decision is inherited, on these bytes under this policy."""
    same = {"tenant": row.tenant, "sha256": row.sha256, "policy_version": row.policy_version}
    ids = select(DecisionRow.job_id).filter_by(inherited=True, **same)
    query = select(JobRow).filter_by(**same).where(JobRow.id.in_(ids)).order_by(JobRow.id)
    rows = session.scalars(query.with_for_update())
    return [other for other in rows if other.review and other.review["inherited_from"]]
