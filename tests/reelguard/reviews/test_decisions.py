"""Decisions belong to the video. A test's jobs have the same bytes unless it says otherwise."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from threading import Barrier

import pytest
from sqlalchemy import select

from reelguard.errors import HeldError
from reelguard.jobs.tables import DecisionRow
from reelguard.queue.downloading import claim_link
from reelguard.queue.results import finish_fetch, require_replaceable
from reelguard.reviews.examples import TrainingExamples
from reelguard.storage.uploads import StoredUpload
from reelguard.webhooks.service import Webhooks
from reelguard.webhooks.tables import DeliveryRow
from tests.reelguard.school import School, claim_job, digest


@pytest.fixture
def school(installation):
    return School(installation)


def events(school, job_id, endpoint=None):
    query = select(DeliveryRow.body).filter_by(job_id=job_id, endpoint_id=endpoint)
    with school.installation.database.reading() as session:
        return [json.loads(body) for body in session.scalars(query.order_by(DeliveryRow.id))]


@pytest.mark.parametrize(
    ("policy", "outcome"),
    [("flag", "block"), ("ask-feet", "hold"), ("ask-sooner", "hold"), ("lenient", "publish")],
    ids=["a graver action", "another label", "another moment", "nothing"],
)
def test_approval_covers_only_what_its_reviewer_was_shown(school, policy, outcome):
    job = school.moderate("ask")
    school.decide(job, "approve")
    copy = school.moderate(policy)
    assert school.rejudge(job, policy).outcome == outcome
    assert school.outcomes(copy) == [outcome]
    assert school.waiting() == [job, copy] * (outcome == "hold")
    assert school.outcomes(school.moderate("ask")) == ["publish"]


def test_approval_reaches_earlier_copies_under_any_policy_that_finds_no_more(school):
    earlier, job = school.moderate("ask"), school.moderate("flag")
    school.decide(job, "approve", note="A portrait.", reason="It is art.")
    review = school.jobs.get(earlier).review
    assert (review.inherited_from, review.note, review.reason) == (job, "", "It is art.")
    assert (school.outcomes(earlier, job), school.waiting()) == (["publish"] * 2, [])


def test_approving_a_job_that_was_never_examined_covers_no_finding(school):
    job, other = school.send("flag"), school.send("flag")
    for each in (job, other):
        school.jobs.cancel(each)
    school.decide(job, "approve")
    assert school.outcomes(job, other) == ["publish", "hold"]
    assert school.jobs.retry(job, None).outcome == "hold"
    assert school.jobs.cancel(job).outcome == "hold"
    school.jobs.retry(job, None)
    assert school.outcomes(job, school.moderate("flag")) == ["block", "block"]


@pytest.mark.parametrize("first", [None, "a sign-in page"], ids=["refused", "other bytes"])
def test_rejected_link_stays_blocked_when_it_is_retried_and_so_does_what_it_gives(school, first):
    copy, job = school.moderate("lenient"), school.send("lenient", link=True)
    school.fetch(first)
    if first:
        school.jobs.cancel(job)
    school.decide(job, "reject")
    assert school.jobs.retry(job, "https://videos.example/new").outcome == "block"
    school.fetch()
    school.work()
    assert school.outcomes(job, copy) == ["block", "block"]
    assert len(school.reviews.decisions(job)) == 1
    assert ("job.outcome_changed.block", copy) in school.audited()


def test_rejection_blocks_earlier_and_later_copies_under_any_policy_but_no_other_video(school):
    earlier, waiting, job = map(school.moderate, ("lenient", "ask", "lenient"))
    other, theirs = school.moderate("lenient", video="other"), School(school.installation)
    school.decide(job, "reject")
    later = school.send("ask-sooner")
    assert school.outcomes(later) == ["block"]
    school.work()
    school.rejudge(job, "ask-feet")
    assert school.outcomes(earlier, waiting, job, later, other) == ["block"] * 4 + ["publish"]
    assert (school.waiting(), theirs.outcomes(theirs.moderate("lenient"))) == ([], ["publish"])
    told = events(school, earlier)[-1]
    assert (told["type"], told["data"]["outcome"]) == ("job.outcome_changed", "block")
    assert ("job.outcome_changed.block", earlier) in school.audited()


def test_approval_that_was_overturned_does_not_come_back(school):
    job, copy = school.moderate("ask"), school.moderate("ask")
    school.decide(job, "approve")
    school.rejudge(job, "ask-feet")
    school.decide(job, "reject")
    assert school.outcomes(copy) == ["block"]
    school.decide(job, "approve")
    assert (school.outcomes(job, copy), school.waiting()) == (["publish", "hold"], [copy])


def test_approval_for_context_lifts_a_rejection_in_its_collection_alone(school):
    kids, anatomy, loose = (school.moderate("ask", c) for c in ("kids", "anatomy", None))
    school.decide(kids, "reject")
    school.decide(anatomy, "approve", context=True)
    # This job no longer shows the rejection, so approving it again lifts nothing more.
    school.decide(anatomy, "approve")
    later = [school.moderate("ask", c) for c in ("kids", "anatomy")]
    assert school.outcomes(kids, anatomy, loose) == ["block", "publish", "block"]
    assert school.outcomes(*later) == ["block", "publish"]
    assert TrainingExamples(school.installation.database, school.tenant).all() == []
    school.decide(loose, "approve", context=True)
    assert school.outcomes(loose, school.moderate("ask")) == ["publish", "block"]


def test_rejection_for_context_holds_in_its_collection_and_is_lifted_only_there(school):
    kids, copy, anatomy = (school.moderate("lenient", c) for c in ("kids", "kids", "anatomy"))
    school.decide(kids, "reject", context=True)
    school.decide(anatomy, "approve")
    assert school.outcomes(kids, copy, anatomy) == ["block", "block", "publish"]
    school.decide(copy, "approve")
    assert school.outcomes(kids, copy) == ["publish", "publish"]


def test_approving_a_whole_collection_publishes_nothing_outside_it_and_lifts_nothing(school):
    art, again, kids = (school.moderate("ask", c) for c in ("art", "art", "kids"))
    theirs, ours = (school.moderate("ask", c, "other") for c in ("kids", "art"))
    school.decide(theirs, "reject")
    assert school.decide_all("art", "approve") == 2
    assert school.outcomes(art, again, kids) == ["publish", "publish", "hold"]
    assert school.outcomes(theirs, ours) == ["block", "block"]
    assert school.decide_all("kids", "reject") == 1
    assert ("job.outcome_changed.block", art) in school.audited()


def test_erasure_lifts_no_rejection_and_leaves_nothing_that_people_wrote(school):
    job, copy = school.moderate("ask", "art"), school.moderate("ask", "art")
    school.decide(job, "approve", note="secret", context=True)
    school.reviews.reopen(copy, "secret", "portal")
    school.decide(copy, "reject", note="secret", reason="secret")
    school.erase(copy)
    assert school.outcomes(job) == ["block"]
    school.erase(job)
    approved = school.moderate("ask", video="other")
    school.decide(approved, "approve")
    school.erase(approved)
    with school.installation.database.reading() as session:
        (left,) = session.execute(select(DecisionRow.__table__))
    assert "secret" not in str(left)
    again = [school.moderate("lenient"), school.moderate("ask", video="other")]
    assert school.outcomes(*again) == ["block", "hold"]


def test_rejection_outlives_the_one_job_for_which_it_was_lifted(school):
    job, lifted = school.moderate("lenient"), school.moderate("lenient")
    school.decide(job, "reject")
    school.decide(lifted, "approve", context=True)
    for each in (job, lifted):
        school.erase(each)
    assert school.outcomes(school.moderate("lenient")) == ["block"]


def test_erasure_reaches_a_decision_on_the_bytes_that_the_job_had_before(school):
    job = school.send(video="first")
    school.jobs.cancel(job)
    school.decide(job, "reject", reason="It names a pupil.")
    school.jobs.retry(job, "https://videos.example/new")
    school.fetch()
    school.erase(job)
    review = school.jobs.get(school.send(video="first")).review
    assert (review.decision, review.reason, review.inherited_from) == ("reject", "", None)


def test_legal_hold_covers_every_copy_and_each_says_so(school):
    job, copy, flagged, failed = *map(school.moderate, ("ask", "lenient", "flag")), school.send()
    school.jobs.cancel(failed)
    hooks = Webhooks(school.installation.database, school.tenant)
    only_holds = hooks.add("https://platform.example/holds", ["job.hold_changed"]).id
    school.jobs.set_hold(job, True)
    upload, link = school.send("lenient"), school.send("lenient", link=True)
    school.fetch()
    school.work()
    held = [job, copy, failed, upload, link]
    assert (school.outcomes(*held, flagged), school.waiting()) == (["hold"] * 5 + ["block"], [])
    for each in map(school.jobs.get, [*held, flagged]):
        assert (each.legal_hold, each.held_by) == (True, job)
        assert events(school, each.id)[-1]["data"]["legal_hold"]
    assert [event["type"] for event in events(school, copy, only_holds)] == ["job.hold_changed"]
    for refused in (
        partial(school.rejudge, copy, "ask"),
        partial(school.decide, copy, "reject"),
        partial(school.jobs.retry, failed, None),
        partial(school.erase, copy),
    ):
        with pytest.raises(HeldError):
            refused()

    school.jobs.set_hold(copy, True)
    assert school.jobs.set_hold(job, False).held_by == copy
    school.jobs.set_hold(copy, False)
    assert (school.outcomes(copy, upload, link), school.waiting()) == (["publish"] * 3, [job])


def test_hold_keeps_a_new_link_from_replacing_the_upload(school):
    job = school.send()
    school.jobs.cancel(job)
    school.jobs.retry(job, "https://videos.example/new")
    link = claim_link(school.queue)
    school.jobs.set_hold(job, True)
    with pytest.raises(HeldError), school.queue.holding(link) as (_, row, _):
        require_replaceable(row)


@pytest.mark.parametrize("settings", ["postgresql"], indirect=True)
@pytest.mark.parametrize("change", ["reject", "hold"])
def test_no_copy_that_arrives_or_finishes_during_a_decision_stays_published(school, change):
    def after(barrier, step):
        barrier.wait()
        with suppress(HeldError):
            return step()

    for video in map(str, range(30)):
        job, erased = (school.moderate("lenient", video=video) for _ in range(2))
        link = school.send("lenient", link=True)
        copies = [link, *(school.send("lenient", video=video) for _ in range(4))]
        fetch = claim_link(school.queue)
        steps = [partial(school.finish, claim_job(school.queue, f"w{n}")) for n in range(4)]
        steps += [
            partial(school.decide, job, "reject")
            if change == "reject"
            else partial(school.jobs.set_hold, job, True),
            partial(finish_fetch, school.queue, fetch, StoredUpload(digest(video), 1), 0),
            # It starts on a job with no bytes, and may find that the fetch has given it some.
            partial(school.jobs.set_hold, link, False),
            partial(school.erase, erased),
            partial(school.moderate, "lenient", video=video),
        ]
        with ThreadPoolExecutor(len(steps)) as pool:
            *_, new = pool.map(partial(after, Barrier(len(steps))), steps)
        school.work()
        expected = "block" if change == "reject" else "hold"
        assert school.outcomes(job, new, *copies) == [expected] * 7
        for copy in copies:
            last = max(events(school, copy), key=lambda event: event["data"]["revision"])
            assert last["data"]["outcome"] == expected
