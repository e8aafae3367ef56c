import hashlib
import json
import uuid

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.app.conftest import NO_FACES
from tests.serving import WAIT, eventually, problem, unique


def test_raw_upload_is_accepted_then_judged(server, faceless, scan):
    answer = server.http.post(
        "/v1/jobs?policy=no-faces",
        content=faceless.read_bytes(),
        headers={"Content-Type": "application/x-www-form-urlencoded"},
    )
    queued = answer.json()
    assert (answer.status_code, queued["status"], queued["outcome"]) == (202, "queued", "hold")
    job = server.http.get(answer.headers["Location"], headers=WAIT).json()
    assert (job["status"], job["verdict"], job["outcome"]) == ("done", "safe", "publish")
    assert job["sha256"] == hashlib.sha256(faceless.read_bytes()).hexdigest()
    assert (job["progress"], job["revision"] > queued["revision"]) == (1, True)
    assert server.events(job)[0]["event"] == "job started"
    assert server.report(job) == scan(faceless).model_dump(mode="json")


def test_multipart_upload_carries_its_options(server, with_face):
    metadata = {"título": "<b>Ünï</b>", "n": [1, None]}
    options = {"policy": "no-faces", "external_id": "a&b=ü", "collection": "c", "priority": "high"}
    job = server.http.post(
        "/v1/jobs",
        data=options | {"metadata": json.dumps(metadata)},
        files={"file": ("../vidéo 1.txt", with_face.read_bytes(), "text/plain")},
        headers=WAIT,
    ).json()
    assert job.items() >= (options | {"metadata": metadata, "filename": "../vidéo 1.txt"}).items()
    assert (job["verdict"], job["outcome"]) == ("flagged", "block")
    (segment,) = server.report(job)["segments"]
    assert (segment["start"], segment["end"]) == pytest.approx((2.3, 4.1), abs=0.25)


def test_fields_may_follow_the_file(server, with_face):
    parts = [("file", ("v.mp4", with_face.read_bytes())), ("policy", (None, "no-faces"))]
    assert server.http.post("/v1/jobs", files=parts, headers=WAIT).json()["verdict"] == "flagged"


def test_safe_upload_is_deleted_and_others_are_kept(server, with_face):
    safe, flagged = server.moderate(with_face), server.moderate(with_face, policy="no-faces")
    eventually(lambda: safe["id"] not in server.uploads())
    assert flagged["id"] in server.uploads()
    assert (safe["upload_kept"], flagged["upload_kept"]) == (False, True)


def test_file_that_is_no_video_fails_with_its_cause_and_can_be_retried(server, tmp_path):
    (tmp_path / "v.mp4").write_bytes(b"%PDF-1.7 ...")
    job = server.moderate(tmp_path / "v.mp4")
    assert (job["status"], job["outcome"], job["attempts"]) == ("failed", "hold", 1)
    assert "PDF" in job["error"]["message"]
    assert problem(server.http.get(f"/v1/jobs/{job['id']}/result")) == (409, "no_report")
    retried = server.act(job, "retry").json()
    assert (retried["status"], retried["error"]) == ("queued", None)
    assert server.job(job, WAIT)["revision"] > retried["revision"] > job["revision"]


def test_progress_rises_and_cancelling_stops_the_worker(server, long_video):
    job = server.submit(long_video)
    assert problem(server.http.get(f"/v1/jobs/{job['id']}/result")) == (409, "no_report")
    eventually(lambda: 0 < server.job(job)["progress"] < 1)
    assert server.act(job, "cancel").json()["status"] == "cancelled"
    eventually(lambda: server.events(job)[-1]["event"] == "job withdrawn")
    assert (server.job(job)["status"], server.job(job)["outcome"]) == ("cancelled", "hold")
    assert server.http.get(f"/v1/jobs/{job['id']}/reports").json() == {"items": []}


def test_wait_that_runs_out_answers_with_the_job_as_it_stands(server, long_video):
    job = server.submit(long_video, {"Prefer": "respond-async, wait=0.1"})
    assert job["status"] in ("queued", "running")
    assert server.http.delete(f"/v1/jobs/{job['id']}").status_code == 204


def test_finished_job_cannot_be_cancelled_or_retried(server, faceless):
    job = server.moderate(faceless)
    assert problem(server.act(job, "cancel")) == (409, "wrong_status")
    assert problem(server.act(job, "retry")) == (409, "wrong_status")


def test_timeline_shows_when_the_face_is_there(server, with_face):
    job = server.moderate(with_face, policy="no-faces")
    timeline = server.http.get(f"/v1/jobs/{job['id']}/timeline").json()
    scores = {series["label"]: series["scores"] for series in timeline["series"]}
    assert len(scores["face_female"]) == 6
    assert [scores["face_female"][second] > 0.4 for second in (0, 1, 2, 3, 5)] == [0, 0, 1, 1, 0]


def test_rejudging_adds_a_report_from_the_evidence_alone(server, faceless):
    job = server.moderate(faceless)
    answer = server.act(job, "rejudge", json={"policy": "no-faces"})
    assert (answer.status_code, answer.json()["verdict"]) == (200, "safe")
    reports = server.http.get(f"/v1/jobs/{job['id']}/reports").json()["items"]
    assert [report["policy"]["name"] for report in reports] == ["default", "no-faces"]
    assert server.report(job) == reports[-1]


def test_rejudging_a_deleted_upload_says_when_the_evidence_is_not_enough(server, with_face):
    job = server.moderate(with_face)
    assert server.act(job, "rejudge", params={"policy": "no-faces"}).json()["outcome"] == "block"
    assert "needs_rescan" in [reason["code"] for reason in server.report(job)["reasons"]]


def test_rejudging_a_kept_upload_examines_it_again_if_it_must(server, with_face):
    faint = {"name": "faint", "rules": [{"labels": ["face_female"], "review_at": 0.1}]}
    server.http.post("/v1/policies", json=faint)
    job = server.moderate(with_face, policy="no-faces")
    assert server.act(job, "rejudge", json={"policy": "faint"}).status_code == 202
    assert server.job(job, WAIT)["policy"] == "faint"
    assert {reason["code"] for reason in server.report(job)["reasons"]} == {"rule_matched"}


def test_listing_filters_and_pages(server, faceless, with_face):
    group = uuid.uuid4().hex
    jobs = [
        server.moderate(path, collection=group, external_id=name, policy="no-faces")
        for path, name in [(faceless, "a"), (with_face, "a"), (faceless, "b")]
    ]

    def page(**filters):
        return server.http.get("/v1/jobs", params={"collection": group} | filters).json()

    def found(**filters):
        return [jobs.index(job) for job in page(**filters)["items"]]

    assert found() == found(status="done") == found(model="nudenet-320n") == [2, 1, 0]
    assert found(external_id="a") == [1, 0]
    assert found(verdict="flagged") == found(outcome="block") == [1]
    assert found(status="failed") == found(model="other") == []
    assert found(created_after=jobs[1]["created_at"]) == [2, 1]
    assert found(created_before=jobs[1]["created_at"]) == [0]
    assert found(limit=2, cursor=page(limit=2)["next_cursor"]) == [0]
    assert page(limit=3)["next_cursor"] is None
    assert problem(server.http.get("/v1/jobs?verdit=safe")) == (422, "invalid_request")


def test_unchanged_answer_is_304(server, long_video):
    job = server.submit(long_video)
    url = f"/v1/jobs/{server.act(job, 'cancel').json()['id']}"
    seen = {"If-None-Match": server.http.get(url).headers["ETag"]}
    assert server.http.get(url, headers=seen).status_code == 304
    server.act(job, "review", json={"decision": "reject"})
    assert server.http.get(url, headers=seen).json()["outcome"] == "block"


def test_same_bytes_reuse_evidence_and_share_a_decision_within_their_tenant(server, with_face):
    ours, theirs, video = server.tenant(), server.tenant(), unique(with_face)
    for tenant in (ours, theirs):
        for name in ("no-faces", "other"):
            rules = [NO_FACES["rules"][0] | {"flag_at": 0.6 if name == "other" else 0.7}]
            tenant.http.post("/v1/policies", json={"name": name, "rules": rules})

    def examined(tenant):
        return tenant.http.get("/v1/stats").json()["stages"]["examine"]["count"]

    first = ours.moderate(video, policy="no-faces")
    assert (
        ours.act(first, "review", json={"decision": "approve", "note": "Art."}).json()["outcome"]
        == "publish"
    )
    again, other = (ours.moderate(video, policy=name) for name in ("no-faces", "other"))
    assert (ours.report(again), examined(ours)) == (ours.report(first), 1)
    assert (again["outcome"], again["review"]["inherited_from"]) == ("publish", first["id"])
    assert (other["outcome"], other["review"]) == ("publish", again["review"])
    assert ours.act(again, "rejudge", json={"policy": "other"}).json()["outcome"] == "publish"
    assert (theirs.moderate(video, policy="no-faces")["outcome"], examined(theirs)) == ("block", 1)


def test_evidence_from_a_less_thorough_scan_is_not_reused(server, with_face):
    video = unique(with_face)
    assert server.moderate(video)["verdict"] == "safe"
    report = server.report(server.moderate(video, policy="no-faces"))
    assert [reason["code"] for reason in report["reasons"]] == ["rule_matched"]


def test_back_catalogue_is_interrupted_for_a_fresh_upload(server, long_video, faceless):
    archive = server.tenant()
    backlog = [archive.submit(long_video, priority="low") for _ in range(4)]
    eventually(lambda: sum(archive.job(job)["status"] == "running" for job in backlog) == 2)
    assert server.moderate(faceless)["verdict"] == "safe"
    jobs = [archive.act(job, "cancel").json() for job in backlog]
    assert [job.get("status") for job in jobs] == ["cancelled"] * 4
    assert max(job["attempts"] for job in jobs) == 1


def test_stats_and_metrics_count_what_happened(server, faceless):
    def safe_total():
        families = text_string_to_metric_families(server.http.get("/metrics").text)
        samples = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
        assert samples["reelguard_workers",] >= 1 and ("reelguard_queue_depth", "low") in samples
        return samples["reelguard_jobs_total", "safe"]

    tenant, before = server.tenant(), safe_total()
    tenant.moderate(faceless)
    tenant.moderate(b"%PDF-1.7")
    stats = tenant.http.get("/v1/stats").json()
    assert stats["finished"] == {"safe": 1, "review": 0, "flagged": 0, "failed": 1}
    assert stats["stages"]["examine"]["seconds"] > 0
    assert safe_total() == before + 1
