"""The queue for people, complaints, legal holds and exhibits, through the API."""

import io
import uuid

import av
import cv2
import numpy as np
import pytest

from tests.footage import face_during, film, tone, truncate
from tests.serving import eventually, problem, unique


def queue(tenant, **query):
    return [job["id"] for job in tenant.http.get("/v1/reviews", params=query).json()["items"]]


def exhibit(tenant, job, form):
    return tenant.http.get(f"/v1/jobs/{job['id']}/exhibits/0/{form}")


def test_fresh_uploads_and_complaints_come_before_the_back_catalogue(school, with_face, faceless):
    old, older_safe = (
        school.moderate(v, policy="ask", priority="low") for v in (with_face, faceless)
    )
    fresh = school.moderate(with_face, policy="ask", collection="art")
    school.moderate(with_face, policy="no-faces")
    assert queue(school) == [fresh["id"], old["id"]]
    assert queue(school, collection="art") == [fresh["id"]]

    reopened = (
        school.as_role("submit", "portal").act(older_safe, "reopen", json={"note": "Rude."}).json()
    )
    assert (reopened["outcome"], reopened["awaits_review"]) == ("publish", True)
    assert (reopened["reopened"]["by"], reopened["reopened"]["note"]) == ("portal", "")
    school.act(older_safe, "reopen", json={"note": "And loud."})
    assert queue(school) == [older_safe["id"], fresh["id"], old["id"]]
    assert queue(school, limit=1, cursor=fresh["id"]) == [old["id"]]

    decided = school.act(older_safe, "review", json={"decision": "reject"}).json()
    assert (decided["outcome"], decided["reopened"], decided["awaits_review"]) == (
        "block",
        None,
        False,
    )

    assert decided["review"]["reopened"]["note"] == "Rude.\ntest: And loud."


def test_approval_keeps_to_its_context_and_follows_a_reversal(school, with_face):
    video = unique(with_face)
    first = school.moderate(video, policy="ask", collection="anatomy")
    school.act(first, "review", json={"decision": "approve", "context": True})
    same, other = (school.moderate(video, policy="ask", collection=c) for c in ("anatomy", "kids"))
    assert (same["outcome"], other["outcome"]) == ("publish", "hold")
    school.act(first, "review", json={"decision": "reject"})
    assert school.job(same)["outcome"] == "block"


def test_second_reviewer_cannot_overwrite_the_first_unawares(school, with_face):
    job, first = school.moderate(with_face, policy="ask"), school.as_role("review", "First")
    seen = {"revision": job["revision"]}
    assert first.act(
        job, "review", json={"decision": "reject", "label": "A Face"} | seen
    ).is_success
    late = school.act(job, "review", json={"decision": "approve"} | seen)
    assert problem(late) == (409, "job_changed")
    assert "First has rejected" in late.json()["detail"]
    assert school.job(job)["review"].items() >= {"by": "First", "label": "a_face"}.items()
    assert problem(school.http.post("/v1/keys", json={"name": " ", "role": "review"}))[0] == 422


def test_collection_is_decided_at_once_but_not_what_came_after_it_was_seen(school, with_face, site):
    options = {"policy": "ask", "collection": "anatomy", "webhook_url": f"{site.url}/hook"}
    seen = [school.moderate(with_face, **options) for _ in range(2)]
    other, later = school.moderate(with_face, policy="ask"), school.moderate(with_face, **options)
    body = {"collection": "anatomy", "decision": "approve", "queued_before": later["created_at"]}
    assert school.http.post("/v1/reviews", json=body | {"context": True}).json() == {"decided": 2}
    assert queue(school) == [other["id"], later["id"]]
    assert {("job.reviewed.approve", job["id"]) for job in seen} <= set(school.audited())
    eventually(lambda: [call.event["type"] for call in site.calls].count("job.reviewed") == 2)


def test_exhibits_are_blurred_uncached_audited_and_erased_with_their_job(school, with_face):
    job = school.moderate(with_face, policy="no-faces")
    (shown,) = school.exhibits(job)
    assert shown["segments"] == school.report(job)["segments"]

    def sharpness(form):
        answer = exhibit(school, job, form)
        assert (answer.headers["cache-control"], answer.headers.get("etag")) == ("no-store", None)
        grey = cv2.imdecode(np.frombuffer(answer.content, np.uint8), cv2.IMREAD_GRAYSCALE)
        return cv2.Laplacian(
            cv2.resize(grey, (96, 54), interpolation=cv2.INTER_AREA), cv2.CV_32F
        ).std()

    blurred = sharpness("blurred")
    assert not any("unblurred" in action for action, _ in school.audited())
    assert sharpness("frame") > 10 * blurred
    assert school.audited()[0] == ("job.unblurred.frame", job["id"])
    assert problem(exhibit(school.as_role("submit"), job, "frame")) == (403, "forbidden")
    assert job["id"] in school.uploads("exhibits")
    school.http.delete(f"/v1/jobs/{job['id']}")
    assert job["id"] not in school.uploads("exhibits")


@pytest.mark.parametrize(("suffix", "codec"), [("mkv", "libx265"), ("avi", "wmv2")])
def test_clip_is_h264_with_sound_and_shows_even_a_single_frame(
    college, scan, tmp_path, suffix, codec
):
    def picture(time):
        return (
            face_during((0, 9))(0)[::1, ::-1].copy()
            if round(time * 30) == 101
            else np.zeros((272, 480, 3), np.uint8)
        )

    path = film(tmp_path / f"v.{suffix}", picture, codec=codec, sound=tone)
    job = college.moderate(path, policy="no-faces")
    assert [shown["at"] for shown in college.exhibits(job)] == [pytest.approx(101 / 30, abs=0.1)]
    (tmp_path / "frame.jpg").write_bytes(exhibit(college, job, "frame").content)
    assert scan(tmp_path / "frame.jpg").verdict == "flagged"
    with av.open(io.BytesIO(exhibit(college, job, "clip").content)) as clip:
        assert [stream.codec_context.name for stream in clip.streams] == ["h264", "aac"]
        frames = list(clip.decode())
    pictures = [f for f in frames if isinstance(f, av.VideoFrame)]
    assert [f.time for f in pictures if f.to_ndarray(format="rgb24").mean() > 30][:1] == [
        pytest.approx(1, abs=0.05)
    ]
    assert pictures[-1].time == pytest.approx(3, abs=0.2)
    assert max(abs(f.to_ndarray()).max() for f in frames if f not in pictures) > 0.3


def test_damaged_video_and_still_get_exhibits_too(college, tmp_path):
    cut = college.moderate(truncate(film(tmp_path / "v.mkv", seconds=12), 0.6))
    assert [shown["segments"] for shown in college.exhibits(cut)] in ([[]] * 2, [[]] * 3)
    cv2.imwrite(tmp_path / "still.png", face_during((0, 1))(0)[:271, :333, ::-1])
    still = college.moderate(tmp_path / "still.png", policy="no-faces")
    assert len(college.exhibits(still)) == 1
    assert exhibit(college, still, "clip").is_success


def test_legal_hold_stops_deletion_and_viewing_until_it_is_lifted(school, with_face):
    name, video = uuid.uuid4().hex, unique(with_face)
    held, duplicate = (school.moderate(video, policy="ask", external_id=name) for _ in range(2))
    school.exhibits(duplicate)
    route = f"/v1/jobs/{held['id']}"
    assert problem(school.as_role("review").http.put(f"{route}/hold")) == (403, "forbidden")
    assert school.http.put(f"{route}/hold").json()["legal_hold"]
    assert queue(school) == []
    for job in (held, duplicate):
        assert problem(exhibit(school, job, "blurred")) == (409, "legal_hold")
        assert problem(school.http.delete(f"/v1/jobs/{job['id']}")) == (409, "legal_hold")
        assert problem(school.act(job, "review", json={"decision": "approve"})) == (
            409,
            "legal_hold",
        )
    assert problem(school.http.delete("/v1/jobs", params={"external_id": name})) == (
        409,
        "legal_hold",
    )
    assert problem(school.act(duplicate, "rejudge", json={"policy": "default"})) == (
        409,
        "legal_hold",
    )
    safe = school.moderate(video)
    assert (safe["verdict"], safe["outcome"], safe["legal_hold"]) == ("safe", "hold", True)
    assert {held["id"], duplicate["id"], safe["id"]} <= school.uploads()

    school.http.delete(f"{route}/hold")
    assert (queue(school), school.job(safe)["outcome"]) == (
        [held["id"], duplicate["id"]],
        "publish",
    )
    eventually(lambda: safe["id"] not in school.uploads())


def test_platform_gets_the_reason_and_never_a_note_or_a_complaint(school, with_face, site):
    portal, reviewer = school.as_role("submit", "portal"), school.as_role("review")
    job = portal.moderate(with_face, policy="ask", webhook_url=f"{site.url}/hook")
    told = [portal.act(job, "reopen", json={"note": "A private complaint."}).text]
    ruling = {"decision": "reject", "note": "A private note.", "reason": "It shows a pupil."}
    reviewer.act(job, "review", json=ruling)
    portal.act(job, "reopen", json={"note": "A private appeal."})
    assert str(reviewer.job(job)).count("private") == 3

    portal.http.post("/sign-in", data={"key": portal.key})
    paths = ("/v1/jobs", f"/v1/jobs/{job['id']}", f"/jobs/{job['id']}", "/jobs.csv")
    told += [portal.http.get(path).raise_for_status().text for path in paths]
    (event,) = eventually(lambda: [x.event for x in site.calls if b"job.reviewed" in x.body])
    assert "private" not in f"{told}{[call.body for call in site.calls]}"
    assert (
        event["data"]["review"]["reason"] == portal.job(job)["review"]["reason"] == ruling["reason"]
    )


def test_safe_uploads_are_kept_only_once_a_tenant_opts_in(school, faceless):
    assert not school.moderate(faceless)["upload_kept"]
    school.http.put("/v1/models/sampling", json={"keep_safe": 1})
    job = school.moderate(faceless)
    assert (job["outcome"], job["upload_kept"], job["id"] in school.uploads()) == (
        "publish",
        True,
        True,
    )


def test_preview_counts_the_jobs_that_a_change_would_move_and_saves_nothing(
    school, with_face, faceless
):
    jobs = [school.moderate(video, policy="ask") for video in (with_face, faceless)]
    school.moderate(with_face)
    draft = {"name": "ask", "rules": [{"labels": ["face_female", "face_male"]}]}
    preview = school.http.post("/v1/policies/preview", json=draft).json()
    assert (preview["jobs"], preview["estimated"]) == (2, 0)
    assert [(x["job_id"], x["before"], x["after"]) for x in preview["changes"]] == [
        (jobs[0]["id"], "review", "flagged")
    ]
    assert school.http.get("/v1/policies/ask").json()["rules"][0]["action"] == "review"
