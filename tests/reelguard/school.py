"""A tenant on a real database, whose worker takes its evidence from a table of videos."""

import hashlib

from reelguard.clock import new_id, now
from reelguard.decision import DecisionInput
from reelguard.errors import UnreadableError
from reelguard.jobs.retention import erase
from reelguard.jobs.schemas import JobOptions
from reelguard.jobs.service import Jobs
from reelguard.judging import judge
from reelguard.policy import Policy, Rule
from reelguard.queue.downloading import claim_link
from reelguard.queue.results import begin_examination, finish_fetch, finish_job, finish_task
from reelguard.queue.service import Queue
from reelguard.reviews.service import Reviews
from reelguard.storage.uploads import StoredUpload
from reelguard.tenants.keys import Keys, new_secret
from reelguard.tenants.schemas import Paging
from tests.reelguard.test_judging import evidence

FACE, FEET = "face_female", "feet_exposed"
POLICIES = {
    name: Policy(name=name, rules=[Rule(**rule)])
    for name, rule in {
        "lenient": {"labels": ["belly_exposed"]},
        "ask": {"labels": [FACE], "action": "review"},
        "ask-sooner": {"labels": [FACE], "action": "review", "review_at": 0.3},
        "flag": {"labels": [FACE]},
        "ask-feet": {"labels": [FEET], "action": "review"},
    }.items()
}
# It looks at least as closely as any of those.
CLOSEST = Policy(
    name="closest",
    rules=[Rule(labels=[FACE, FEET, "belly_exposed"], review_at=0.3)],
    every_frame=True,
)


def digest(video):
    return hashlib.sha256(video.encode()).hexdigest()


def seen_in_every_video():
    """A clear face at the start, a faint one later, and feet."""
    faces = evidence([0.9, 0.9, 0, 0, 0, 0, 0.35, 0.35], FACE, CLOSEST)
    feet = evidence([0.9, 0.9], FEET, CLOSEST).findings[0].model_copy(update={"detector": "feet"})
    return faces.model_copy(update={"findings": (*faces.findings, feet)})


def claim_job(queue, owner=None):
    """Exhibits that are due before the next job are passed over."""
    while (lease := queue.claim(owner or new_id())) and lease.kind != "job":
        finish_task(queue, lease, {})
    return lease


def finish(queue, lease, found):
    policy = begin_examination(queue, lease).policy
    finish_job(queue, lease, found, judge(found, policy), {"judge": 0})


class School:
    def __init__(self, installation, tenant=None):
        self.installation, self.tenant = installation, tenant or f"t{new_id()}"
        database = installation.database
        Keys(database, self.tenant).add(new_secret(), "test", "admin")
        self.jobs, self.reviews = (x(database, self.tenant, notes=True) for x in (Jobs, Reviews))
        self.queue = Queue(database, installation.settings)

    def send(self, policy="ask", collection=None, video="lecture", link=False):
        source = "https://videos.example/v" if link else StoredUpload(digest(video), 1)
        options = JobOptions(collection=collection, webhook_url="https://platform.example/hook")
        return self.jobs.create(new_id(), source, options, POLICIES[policy]).id

    def moderate(self, *arguments, **options):
        job_id = self.send(*arguments, **options)
        self.work()
        return job_id

    def fetch(self, video="lecture"):
        """With no video, the link is refused."""
        link = claim_link(self.queue)
        if link and video:
            finish_fetch(self.queue, link, StoredUpload(digest(video), 1), 0)
        elif link:
            self.queue.fail(link, UnreadableError("source_refused", "It has expired."))
        return link

    def finish(self, claim):
        finish(self.queue, claim, seen_in_every_video())

    def work(self):
        while claim := claim_job(self.queue):
            self.finish(claim)

    def decide(self, job_id, decision, **more):
        return self.reviews.decide(job_id, DecisionInput(decision=decision, **more), "test")

    def decide_all(self, collection, decision):
        return self.reviews.decide_all(collection, now(), DecisionInput(decision=decision), "test")

    def rejudge(self, job_id, policy):
        return self.jobs.rejudge(job_id, POLICIES[policy], ())

    def erase(self, job_id):
        erase(self.installation, self.jobs, job_id)

    def outcomes(self, *job_ids):
        return [self.jobs.get(job_id).outcome for job_id in job_ids]

    def waiting(self):
        return [job.id for job in self.reviews.page(None, Paging()).items]

    def audited(self):
        return [(entry.action, entry.subject) for entry in self.jobs.audit_log(Paging()).items]
