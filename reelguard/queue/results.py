"""What each kind of work reads when it begins, and writes when it is done."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete

from reelguard.catalogue import Catalogue
from reelguard.errors import HeldError
from reelguard.evidence import Evidence
from reelguard.jobs.evidence import delete_text, reusable_evidence, store_evidence
from reelguard.jobs.rows import as_job
from reelguard.jobs.schemas import Job
from reelguard.jobs.service import Jobs
from reelguard.jobs.tables import JobModelRow, JobRow, TaskRow
from reelguard.jobs.transitions import add_report, attach_upload, pin_policy
from reelguard.models.service import active_models, with_bundle
from reelguard.plugins import DetectorSpec
from reelguard.policies.loading import with_active_classes
from reelguard.policies.storing import read_policy
from reelguard.policies.tables import PolicyRow
from reelguard.policy import Policy
from reelguard.queue.service import Lease, Queue
from reelguard.report import Report
from reelguard.storage.uploads import StoredUpload
from reelguard.tenants.counters import count_stages
from reelguard.tenants.tables import TenantRow


@dataclass(frozen=True)
class Examination:
    policy: Policy
    title: str
    specs: list[DetectorSpec]
    earlier: Evidence | None
    """From those of the detectors that needn't run again."""


def begin_examination(queue: Queue, lease: Lease) -> Examination:
    """A trial is judged as its job would be if it were sent now, with the trial's bundle active."""
    with queue.holding(lease) as (session, job, row):
        current = session.get(PolicyRow, (job.tenant, job.policy["name"]))
        if isinstance(row, TaskRow):
            body, manifests = (
                (current.body if current else job.policy),
                with_bundle(session, row.bundle),
            )
        else:
            body, manifests = job.policy, active_models(session, job.tenant)
        catalogue = Catalogue.of(queue.settings.disabled_detectors, manifests)
        policy = read_policy(session, body)
        policy = policy if current else with_active_classes(policy, catalogue)
        catalogue.require_installed(policy)
        specs = catalogue.for_policy(policy)
        if row is job:
            pin_policy(job, policy)
            job.models = [spec.model.model_dump() for spec in specs]
            session.execute(delete(JobModelRow).filter_by(job_id=job.id))
            tags = {tag for spec in specs for tag in (spec.model.name, spec.version)}
            session.add_all(JobModelRow(job_id=job.id, tenant=job.tenant, tag=tag) for tag in tags)
        title, video = job.title_text, (job.tenant, str(job.sha256))
    with queue.database.reading() as session:
        return Examination(policy, title, specs, reusable_evidence(session, *video, specs, policy))


def finish_job(
    queue: Queue, lease: Lease, evidence: Evidence, report: Report, stages: Mapping[str, float]
) -> Job:
    packed = evidence.pack()
    with queue.holding(lease) as (session, job, _):
        # By its bytes, so that a video which is sent again is sampled again, or not.
        share = session.get_one(TenantRow, job.tenant).keep_safe
        job.sampled = report.verdict == "safe" and int(str(job.sha256)[:8], 16) < share * 16**8
        add_report(session, job, store_evidence(session, job, evidence, packed), report)
        delete_text(session, job, queue.settings)
        count_stages(session, job.tenant, stages)
        return as_job(job)


def finish_task(
    queue: Queue, lease: Lease, result: dict[str, Any], evidence: Evidence | None = None
) -> None:
    """The evidence is kept for the next examination of the same bytes."""
    with queue.holding(lease) as (session, job, row):
        assert isinstance(row, TaskRow)
        row.set_status("done")
        row.result = result
        if evidence:
            store_evidence(session, job, evidence, evidence.pack())
            delete_text(session, job, queue.settings)


def finish_fetch(queue: Queue, lease: Lease, upload: StoredUpload, seconds: float) -> None:
    """The job goes back to the queue, for a worker."""
    with queue.holding(lease, upload.sha256) as (session, job, _):
        require_replaceable(job)
        moved = attach_upload(session, job, upload)
        Jobs(queue.database, job.tenant, f"link of {job.id}").audit_outcomes(session, moved)
        queue.put_back(session, job)
        count_stages(session, job.tenant, {"fetch": seconds})


def require_replaceable(job: JobRow) -> None:
    if job.held_by and job.sha256:
        raise HeldError("replaced")
