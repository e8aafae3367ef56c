import hashlib
import json
import uuid

import pytest

from tests.serving import WAIT, eventually, problem, reelguard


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
    eventually(lambda: not server.upload_of(safe).exists())
    assert server.upload_of(flagged).read_bytes() == with_face.read_bytes()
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
    worker = server.worker_on(job)
    assert problem(server.http.get(f"/v1/jobs/{job['id']}/result")) == (409, "no_report")
    eventually(lambda: 0 < server.job(job)["progress"] < 1)
    assert server.act(job, "cancel").json()["status"] == "cancelled"
    eventually(lambda: not any(file.path.endswith(job["id"]) for file in worker.open_files()))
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


def test_erasing_leaves_no_trace_on_disk(server, with_face):
    mark = uuid.uuid4().hex
    job = server.moderate(with_face, policy="no-faces", external_id=mark)

    def traces():
        files = [path for path in server.data_dir.rglob("*") if path.is_file()]
        return [
            path for path in files if path.name == job["id"] or mark.encode() in path.read_bytes()
        ]

    assert len(traces()) >= 2
    assert server.http.delete(f"/v1/jobs/{job['id']}").status_code == 204
    assert problem(server.http.get(f"/v1/jobs/{job['id']}")) == (404, "job_not_found")
    assert traces() == []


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


def every_route(server, job):
    for path, methods in server.http.get("/openapi.json").json()["paths"].items():
        for method in methods if path.startswith("/v1") else ():
            yield method, path, path.format(job_id=job["id"], name="no-faces")


def test_every_route_needs_a_key(server, faceless):
    routes = list(every_route(server, server.moderate(faceless)))
    assert len(routes) >= 15
    with server.client("rg_wrong") as stranger:
        for method, _, url in routes:
            assert problem(stranger.request(method, url, content=b"{")) == (401, "unauthorized")


def test_another_tenant_sees_nothing(server, with_face):
    job = server.moderate(with_face, policy="no-faces")
    key = reelguard("keys", "create", "--tenant", "other", "--data-dir", server.data_dir).stdout
    with server.client(key.strip()) as other:
        for method, path, url in every_route(server, job):
            if "{" in path and method != "put":
                answer = other.request(method, url, params={"policy": "default"})
                assert answer.status_code == 404, url
        assert other.get("/v1/jobs").json()["items"] == []
        assert "no-faces" not in other.get("/v1/policies").text
    assert server.job(job) == job


def test_keys_are_stored_hashed_and_can_be_revoked(server):
    data = ("--data-dir", server.data_dir)
    key = reelguard("keys", "create", "temporary", *data).stdout.strip()
    assert (server.data_dir / "admin.key").stat().st_mode & 0o777 == 0o600
    for path in server.data_dir.glob("reelguard.db*"):
        assert key.encode() not in path.read_bytes()
    (line,) = [x for x in reelguard("keys", "list", *data).stdout.splitlines() if "temporary" in x]
    with server.client(key) as client:
        assert client.get("/v1/jobs").status_code == 200
        assert reelguard("keys", "revoke", line.split()[0], *data).returncode == 0
        assert client.get("/v1/jobs").status_code == 401
