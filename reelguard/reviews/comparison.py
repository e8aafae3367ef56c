"""Compares a bundle with a tenant's live one, on decided videos that neither was trained on."""

from collections import Counter

from sqlalchemy import delete, select

from reelguard.decision import Decision
from reelguard.installation import Installation
from reelguard.jobs.tables import NO_BUNDLE, JobRow, TaskRow
from reelguard.jobs.transitions import schedule
from reelguard.models.service import Bundles, trained_on
from reelguard.report import Verdict
from reelguard.reviews.examples import TrainingExamples, usable_jobs
from reelguard.reviews.schemas import BundleResults, Comparison, TrialResult
from reelguard.tenants.service import TenantService

MAX_TRIALS = 200


class ModelComparison(TenantService):
    def __init__(self, installation: Installation, examples: TrainingExamples, version: str):
        super().__init__(installation.database, examples.tenant, examples.actor)
        bundles = Bundles(self._database, self.tenant)
        self.live, self.candidate, self._examples = bundles.live(), bundles.get(version), examples
        self._versions = self.live.model.version if self.live else NO_BUNDLE, version
        # A bundle scores too well on a video that it was trained on.
        both = (bundle for bundle in (self.live, self.candidate) if bundle)
        self._seen = set().union(*(trained_on(installation, bundle) for bundle in both))

    def start(self) -> int:
        """Queues a trial of each bundle on the latest videos, and returns the number of videos."""
        unseen = [
            x.job_id for x in self._examples.all() if x.decided and x.sha256 not in self._seen
        ]
        jobs = usable_jobs(self.tenant).where(JobRow.id.in_(unseen[:MAX_TRIALS]))
        earlier = delete(TaskRow).filter_by(tenant=self.tenant, kind="trial")
        with self._audited("model.compared", self._versions[1]) as session:
            session.execute(earlier.filter_by(bundle=self._versions[1]))
            rows = session.scalars(jobs).all()
            for row in rows:
                for version in self._versions:
                    schedule(session, row, "trial", version)
            return len(rows)

    def standing(self) -> Comparison:
        """The results so far, on the videos that both bundles have examined."""
        query = select(TaskRow, JobRow.review, JobRow.sha256).join(JobRow)
        query = query.where(TaskRow.tenant == self.tenant, TaskRow.kind == "trial")
        query = query.where(TaskRow.bundle.in_(self._versions))
        done: dict[str, dict[str, tuple[Decision, TrialResult]]] = {v: {} for v in self._versions}
        pending, failed = set(), set()
        with self._database.reading() as session:
            for task, review, sha256 in session.execute(query):
                if task.status in ("queued", "running"):
                    pending.add(task.job_id)
                elif task.result is None:
                    failed.add(task.job_id)
                elif review and not review.get("context") and sha256 not in self._seen:
                    done[task.bundle][task.job_id] = review["decision"], TrialResult(**task.result)
        both = set.intersection(*map(set, done.values()))
        live, new = (_summarise(v, [done[v][job] for job in both]) for v in self._versions)
        return Comparison(
            compared=len(both), pending=len(pending), failed=len(failed), live=live, candidate=new
        )


def _summarise(version: str, results: list[tuple[Decision, TrialResult]]) -> BundleResults:
    counts = Counter((decision, result.verdict) for decision, result in results)
    verdicts: tuple[Verdict, ...] = ("safe", "review", "flagged")
    agreed = sum((r.score >= 0.5) == (d == "reject") for d, r in results if r.score is not None)
    return BundleResults(
        version=version or None,
        approved={verdict: counts["approve", verdict] for verdict in verdicts},
        rejected={verdict: counts["reject", verdict] for verdict in verdicts},
        agreed=agreed if version else None,
    )
