"""How a policy that isn't saved yet would have judged one tenant's recent jobs."""

from sqlalchemy import func, select

from reelguard.evidence import Evidence
from reelguard.jobs.evidence import packed_evidence
from reelguard.jobs.tables import JobRow, ReportRow
from reelguard.judging import judge
from reelguard.policy import Policy
from reelguard.report import Report, Verdict
from reelguard.tenants.service import TenantService
from reelguard.values import Value

MAX_JOBS, SEARCHED_JOBS = 200, 5000
# The limit on packed evidence, all of which is judged again while the caller waits.
MAX_BYTES = 2 * 2**20


class Change(Value):
    job_id: str
    name: str
    before: Verdict
    after: Verdict


class Preview(Value):
    jobs: int
    policy: str | None
    """The policy whose jobs were judged. Null if it has none, and any policy's were taken."""
    changes: list[Change]
    estimated: int
    """Jobs that this policy would have examined more closely, so their verdict is an estimate."""


class Previews(TenantService):
    def of(self, policy: Policy, in_place_of: str) -> Preview:
        name = func.coalesce(JobRow.filename, JobRow.external_id, JobRow.url, JobRow.id)
        recent = select(JobRow.id, name, JobRow.verdict, JobRow.policy["name"].as_string())
        recent = recent.filter_by(tenant=self.tenant, status="done").order_by(JobRow.id.desc())
        stored = select(ReportRow.evidence_id).order_by(ReportRow.id.desc())
        changes, jobs, estimated, size = [], 0, 0, 0
        with self._database.reading() as session:
            rows = session.execute(recent.limit(SEARCHED_JOBS)).all()
            own = [row for row in rows if row[3] == in_place_of]
            for job_id, title, before, _ in (own or rows)[:MAX_JOBS]:
                evidence_id = session.scalar(stored.where(ReportRow.job_id == job_id).limit(1))
                if evidence_id is None or size > MAX_BYTES:
                    continue
                packed = packed_evidence(session, evidence_id)
                report = judge(
                    Evidence.unpack(packed), policy, (), session.get_one(JobRow, job_id).title_text
                )
                jobs, size = jobs + 1, size + sum(map(len, packed))
                estimated += any(reason.code == "needs_rescan" for reason in report.reasons)
                if before and (after := _verdict_without_rescan(report)) != before:
                    changes.append(Change(job_id=job_id, name=title, before=before, after=after))
        return Preview(
            jobs=jobs, policy=in_place_of if own else None, changes=changes, estimated=estimated
        )


def _verdict_without_rescan(report: Report) -> Verdict:
    held = any(reason.code != "needs_rescan" for reason in report.reasons)
    return report.verdict if held else "safe"
