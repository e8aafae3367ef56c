"""Any order of operations keeps the rules of decisions, against a model that tracks each place."""

from collections import defaultdict
from contextlib import contextmanager
from datetime import timedelta

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from reelguard.errors import ConflictError, HeldError, UnreadableError
from reelguard.jobs.filters import JobFilter
from reelguard.jobs.retention import expire_uploads
from reelguard.queue.downloading import claim_link
from tests.reelguard.school import POLICIES, School, claim_job, digest

COLLECTIONS, VIDEOS = ["art", "kids"], ["lecture", "lecture", "other"]
collections, policies, videos = map(st.sampled_from, (COLLECTIONS, list(POLICIES), VIDEOS))
numbers, decisions = st.integers(0, 7), st.sampled_from(["approve", "reject"])
# What each policy finds in the one video, and so what approving it covers.
FINDS = {
    "lenient": set(),
    "ask": {"face"},
    "ask-sooner": {"face", "faint face"},
    "flag": {"face", "flagged face"},
    "ask-feet": {"feet"},
}
with_jobs = precondition(lambda self: self.jobs)


class Rules(RuleBasedStateMachine):
    def __init__(self, installation):
        super().__init__()
        self.school, self.jobs = School(installation), {}
        # By video and collection: who rejected it there and how widely, and what is approved.
        self.rejected, self.approved = defaultdict(set), defaultdict(list)
        self.approved_runs, self.holds = set(), set()

    def teardown(self):
        for job in self.school.jobs.all(JobFilter()):
            if not job.ended:
                self.school.jobs.cancel(job.id)

    def pick(self, number):
        return list(self.jobs.values())[number % len(self.jobs)]

    def video(self, job):
        return job.sha256 or job.id

    def is_held(self, job):
        return any(self.video(self.jobs[held]) == self.video(job) for held in self.holds)

    @contextmanager
    def refused_if(self, job, statuses=None):
        refused = self.is_held(job) or (statuses and job.status not in statuses)
        if not refused:
            yield
            return
        with pytest.raises(HeldError if self.is_held(job) else ConflictError):
            yield

    def note(self, job, decision, context=False, bulk=False):
        video, lifted = self.video(job), set(self.rejected[self.video(job), job.collection])
        local = context or (bulk and decision == "approve")
        for place in [(video, c) for c in ([job.collection] if local else COLLECTIONS)]:
            if decision == "reject":
                self.rejected[place].add((job.id, local, job.revision))
                self.approved[place].clear()
                self.approved_runs -= {run for run in self.approved_runs if run[0] == place}
            else:
                self.rejected[place] -= set() if bulk else lifted
                self.approved[place].append(FINDS[job.policy] if job.verdict else set())
        if decision == "approve":
            self.approved_runs.add(((video, job.collection), job.id, job.finished_at))

    @initialize(sent=st.lists(st.tuples(policies, collections), min_size=2, max_size=4))
    def begin(self, sent):
        for each in sent:
            self.school.moderate(*each)

    @rule(policy=policies, collection=collections, video=videos, link=st.booleans())
    def send(self, policy, collection, video, link):
        self.school.send(policy, collection, video, link)

    @rule()
    def work(self):
        self.school.work()

    @rule()
    def fail(self):
        if claim := claim_job(self.school.queue):
            self.school.queue.fail(claim, UnreadableError("not_a_video", "It is not."))

    @rule(video=st.none() | videos)
    def fetch(self, video):
        if not (link := claim_link(self.school.queue)):
            return
        self.school.queue.release(link.owner)
        job = self.jobs[link.job_id]
        if job.sha256 and self.is_held(job):
            return
        self.school.fetch(video)
        if video and digest(video) != job.sha256:
            fetched = job.model_copy(update={"sha256": digest(video)})
            for job_id, local, _ in list(self.rejected[self.video(job), job.collection]):
                if job_id == job.id:
                    self.note(fetched, "reject", local)
            self.forget_if_alone(job, moved=True)

    @with_jobs
    @rule(number=numbers, decision=decisions, context=st.booleans())
    def decide(self, number, decision, context):
        with self.refused_if(job := self.pick(number), ("done", "failed", "cancelled")):
            self.school.decide(job.id, decision, context=context)
            self.note(job, decision, context)

    @with_jobs
    @rule(first=numbers, second=numbers)
    def change_minds(self, first, second):
        """Chance alone seldom lifts a rejection that overturned an approval."""
        for number, decision in ((first, "approve"), (first, "reject"), (second, "approve")):
            self.decide(number, decision, context=False)
            self.rules_hold()

    @rule(collection=collections, decision=decisions)
    def decide_all(self, collection, decision):
        jobs = [job for job in self.jobs.values() if job.collection == collection]
        waiting = [job for job in jobs if job.awaits_review and not job.reopened]
        assert self.school.decide_all(collection, decision) == len(waiting)
        for job in waiting:
            self.note(job, decision, bulk=True)

    @with_jobs
    @rule(number=numbers, policy=policies)
    def rejudge(self, number, policy):
        if (job := self.pick(number)).status == "done":
            with self.refused_if(job):
                self.school.rejudge(job.id, policy)

    @with_jobs
    @rule(number=numbers, link=st.booleans())
    def cancel_or_retry(self, number, link):
        if not (job := self.pick(number)).ended:
            self.school.jobs.cancel(job.id)
            return
        with self.refused_if(job, ("failed", "cancelled")):
            url = "https://videos.example/new" if link or not job.upload_kept else None
            self.school.jobs.retry(job.id, url)

    @with_jobs
    @rule(number=numbers)
    def reopen(self, number):
        if (job := self.pick(number)).ended:
            self.school.reviews.reopen(job.id, "", "portal")

    @with_jobs
    @rule(number=numbers)
    def hold_or_release(self, number):
        job_id = min(self.holds) if self.holds and number > 1 else self.pick(number).id
        self.holds ^= {job_id}
        self.school.jobs.set_hold(job_id, job_id in self.holds)

    @with_jobs
    @rule(number=numbers)
    def erase(self, number):
        with self.refused_if(job := self.pick(number)):
            self.school.erase(job.id)
            self.forget_if_alone(job)

    @rule()
    def expire(self):
        expire_uploads(self.school.installation, timedelta())

    def forget_if_alone(self, job, moved=False):
        """With a video's last job go its approvals, also those that lifted a rejection locally."""
        video = self.video(job)
        if moved or sum(self.video(other) == video for other in self.jobs.values()) > 1:
            return
        left = set().union(*(self.rejected[video, collection] for collection in COLLECTIONS))
        for collection in COLLECTIONS:
            self.approved[video, collection].clear()
            self.rejected[video, collection] |= {each for each in left if not each[1]}

    def expected(self, job):
        place = self.video(job), job.collection
        if self.rejected[place]:
            return "block"
        if job.verdict:
            found = FINDS[job.policy]
            cleared = not found or any(found <= shown for shown in self.approved[place])
        else:
            cleared = (place, job.id, job.finished_at) in self.approved_runs
        if cleared:
            return "hold" if self.is_held(job) else "publish"
        return "block" if job.verdict == "flagged" else "hold"

    @invariant()
    def rules_hold(self):
        before, self.jobs = self.jobs, {job.id: job for job in self.school.jobs.all(JobFilter())}
        for job in self.jobs.values():
            assert (job.outcome, job.legal_hold) == (self.expected(job), self.is_held(job))
            undecided = job.verdict == "review" and job.outcome == "hold"
            needed = job.ended and (undecided or job.reopened) and not job.legal_hold
            assert job.awaits_review == bool(needed)
            if earlier := before.get(job.id):
                told = ("outcome", "status", "verdict", "review", "legal_hold")
                changed = any(getattr(job, name) != getattr(earlier, name) for name in told)
                assert job.revision >= earlier.revision + changed


def test_any_order_of_operations_keeps_the_rules(installation):
    options = hypothesis_settings(
        max_examples=25, stateful_step_count=40, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(lambda: Rules(installation), settings=options)
