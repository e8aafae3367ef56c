"""Evidence that a tenant already has on the same bytes."""

from sqlalchemy import select

from reelguard.catalogue import Catalogue
from reelguard.evidence import Evidence
from reelguard.judging import shortfall
from reelguard.ledger.database import Database
from reelguard.ledger.tables import EvidenceRow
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
