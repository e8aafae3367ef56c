"""A tenant on a real database, whose worker takes its evidence from a table of videos."""

import hashlib

from reelguard.errors import UnreadableError
from reelguard.ids import new_id
from reelguard.job import JobOptions, Ruling
from reelguard.judging import judge
from reelguard.ledger.fetches import FetchQueue
from reelguard.ledger.jobs import Jobs
from reelguard.ledger.keys import Keys, new_secret
from reelguard.ledger.ledger import Paging
from reelguard.ledger.reviews import Reviews
from reelguard.ledger.tables import now
from reelguard.policy import Policy, Rule
from reelguard.retention import erase
from reelguard.storage.uploads import Receipt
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
    feet = evidence([0.9, 0.9], FEET).findings[0].model_copy(update={"detector": "feet"})
    return faces.model_copy(update={"findings": (*faces.findings, feet)})


class School:
    def __init__(self, installation, tenant=None):
        self.installation, self.tenant = installation, tenant or f"t{new_id()}"
        database = installation.database
        Keys(database, self.tenant).add(new_secret(), "test", "admin")
        self.jobs, self.reviews = (x(database, self.tenant, notes=True) for x in (Jobs, Reviews))
        self.queue = FetchQueue(database, installation.settings)

    def send(self, policy="ask", collection=None, video="lecture", link=False):
        source = "https://videos.example/v" if link else Receipt(digest(video), 1)
        options = JobOptions(collection=collection, webhook_url="https://platform.example/hook")
        return self.jobs.create(new_id(), source, options, POLICIES[policy]).id

    def moderate(self, *arguments, **options):
        job_id = self.send(*arguments, **options)
        self.work()
        return job_id

    def fetch(self, video="lecture"):
        """With no video, the link is refused."""
        link = self.queue.claim_link(new_id(), ())
        if link and video:
            self.queue.fetched(link, Receipt(digest(video), 1), 0)
        elif link:
            self.queue.fail(link, UnreadableError("source_refused", "It has expired."))
        return link

    def finish(self, claim):
        found = seen_in_every_video()
        self.queue.finish(claim, found, judge(found, claim.policy), {"judge": 0})

    def work(self):
        while claim := self.queue.claim(new_id()):
            self.finish(claim)

    def decide(self, job_id, decision, **more):
        return self.reviews.decide(job_id, Ruling(decision=decision, **more), "test")

    def decide_all(self, collection, decision):
        return self.reviews.decide_all(collection, now(), Ruling(decision=decision), "test")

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
