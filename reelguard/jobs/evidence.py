"""Stores evidence by detector, and finds what can be reused for the same bytes."""

from collections.abc import Iterable
from itertools import islice

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from reelguard.coverage import why_insufficient
from reelguard.evidence import PIPELINE_VERSION, Evidence
from reelguard.jobs.tables import EvidenceRow, FindingsRow, JobRow
from reelguard.plugins import DetectorSpec
from reelguard.policy import Policy
from reelguard.settings import Settings

# A detector's latest findings on a video that are checked for reuse.
MAX_CANDIDATES = 3


def store_evidence(session: Session, job: JobRow, evidence: Evidence, packed: list[bytes]) -> int:
    head, *parts = packed
    row = EvidenceRow(job_id=job.id, tenant=job.tenant, sha256=job.sha256, gzipped_json=head)
    session.add(row)
    session.flush()
    for findings, part in zip(evidence.findings, parts, strict=True):
        about = {"detector": findings.detector, "version": findings.model.version}
        session.add(FindingsRow(evidence_id=row.id, kind=findings.kind, gzipped_json=part, **about))
    return row.id


def packed_evidence(session: Session, evidence_id: int) -> list[bytes]:
    parts = select(FindingsRow.gzipped_json).filter_by(evidence_id=evidence_id)
    head = session.get_one(EvidenceRow, evidence_id).gzipped_json
    return [head, *session.scalars(parts.order_by(FindingsRow.id))]


def reusable_evidence(
    session: Session, tenant: str, sha256: str, specs: Iterable[DetectorSpec], policy: Policy
) -> Evidence | None:
    """The findings of those detectors that have examined these bytes closely enough before."""
    stored = select(EvidenceRow.gzipped_json, FindingsRow.gzipped_json).join(FindingsRow)
    stored = stored.where(EvidenceRow.tenant == tenant, EvidenceRow.sha256 == sha256)
    stored = stored.order_by(EvidenceRow.id.desc()).limit(MAX_CANDIDATES)
    found: list[Evidence] = []
    # A detector that needs text also reads the job's title, which the bytes don't decide.
    for spec in (spec for spec in specs if "text" not in spec.needs):
        own = stored.where(FindingsRow.detector == spec.name, FindingsRow.version == spec.version)
        candidates = map(Evidence.unpack, session.execute(own).all())
        found += islice((each for each in candidates if _is_reusable(each, spec, policy)), 1)
    findings = tuple(each.findings[0] for each in found)
    return found[0].model_copy(update={"findings": findings}) if found else None


def _is_reusable(evidence: Evidence, spec: DetectorSpec, policy: Policy) -> bool:
    (findings,) = evidence.findings
    same = (findings.model, findings.labels, findings.sampling)
    return (
        evidence.pipeline == PIPELINE_VERSION
        # Whether sound alone is refused depends on all the detectors that run together.
        and evidence.media.width > 0
        and same == (spec.model, spec.labels, spec.sampling)
        and not why_insufficient(findings, policy)
    )


def delete_text(session: Session, job: JobRow, settings: Settings) -> bool:
    """Once the upload has gone. The reports keep their quotes. Returns whether there was any."""
    if job.upload_kept or settings.keep_transcripts:
        return False
    own = FindingsRow.evidence_id.in_(select(EvidenceRow.id).filter_by(job_id=job.id))
    text = delete(FindingsRow).where(own, FindingsRow.kind == "text")
    return bool(session.scalars(text.returning(FindingsRow.id)).all())
