"""The Python client, and the examples that a platform would copy."""

import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from reelguard.client import ApiError, Client, JobFailedError
from reelguard.errors import InvalidError
from tests.servers import free_port
from tests.serving import eventually

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def client(college):
    with Client(college.url, college.key) as client:
        yield client


def test_importing_it_loads_no_server_or_model_code():
    code = "import sys, reelguard.client; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    heavy = {
        "reelguard_app",
        "reelguard_worker",
        "fastapi",
        "sqlalchemy",
        "celery",
        "av",
        "numpy",
        "openvino",
        "torch",
    }
    assert "httpx" in loaded
    assert loaded & (heavy | {"reelguard.settings", "reelguard.nudenet"}) == set()


def test_file_or_url_is_moderated_with_progress(client, with_face, site):
    seen, metadata = [], {"room": "Ærø & 1"}
    report = client.moderate(
        with_face, policy="no-faces", metadata=metadata, on_progress=seen.append
    )
    assert (report.verdict, report.segments[0].label) == ("flagged", "face_female")
    assert [(step.stage, step.done) for step in (seen[0], seen[-1])] == [
        ("uploading", 1),
        ("done", 1),
    ]
    site.routes["/v.mp4"] = 200, {}, with_face.read_bytes()
    assert client.moderate(f"{site.url}/v.mp4?signature=1").verdict == "safe"
    _, first = client.jobs(limit="1")
    assert (first.filename, first.metadata) == ("face.mp4", metadata)
    assert client.review(client.reopen(first.id).id, "approve").outcome == "publish"


def test_upload_whose_answer_is_lost_is_sent_again_and_makes_one_job(
    college, client, site, faceless
):
    def relay(call):
        sent = {name: call.headers[name] for name in ("Idempotency-Key", "Content-Type")}
        answer = college.http.post(call.path, content=call.body, headers=sent)
        if len(site.calls) == 1:
            raise ConnectionAbortedError
        return (503, {}, b"") if len(site.calls) == 2 else (answer.status_code, {}, answer.content)

    site.routes["/v1/jobs"] = relay
    job = Client(site.url, college.key).submit(faceless)
    assert [call.body for call in site.calls] == [faceless.read_bytes()] * 3
    assert [each.id for each in client.jobs()] == [job.id]


def test_title_and_longest_description_stay_out_of_the_url(college, client, site, faceless):
    def relay(call):
        sent = {name: call.headers[name] for name in ("Idempotency-Key", "Content-Type")}
        answer = college.http.post(call.path, content=call.body, headers=sent)
        return (503, {}, b"") if len(site.calls) == 1 else (answer.status_code, {}, answer.content)

    site.routes["/v1/jobs"], seen = relay, []
    given = {"title": 'Week "3" {a}', "description": "字\r\n-" + "字" * 9996, "metadata": {"a": 1}}
    job = Client(site.url, college.key).submit(faceless, on_progress=seen.append, **given)
    assert [call.path for call in site.calls] == ["/v1/jobs"] * 2
    assert job.model_dump(include={*given, "filename"}) == given | {"filename": faceless.name}
    assert [each.id for each in client.jobs()] == [job.id]
    assert (seen[-1].done, client.wait(job.id).status) == (1, "done")


def test_each_failure_names_its_cause(college, client, tmp_path, faceless, long_video):
    (tmp_path / "notes").write_text("not a video")
    with pytest.raises(JobFailedError) as failed:
        client.moderate(tmp_path / "notes")
    assert (failed.value.code, failed.value.job.outcome) == ("not_a_video", "hold")
    (tmp_path / "large").write_bytes(bytes(40_000_000))
    for sender, path, code in [
        (client, tmp_path / "large", "too_large"),
        (Client(college.url, "wrong"), faceless, "unauthorized"),
        (Client(f"http://127.0.0.1:{free_port()}", "key", patience=0.3), faceless, "unreachable"),
    ]:
        with pytest.raises(ApiError) as refused:
            sender.moderate(path)
        assert refused.value.code == code
    with pytest.raises(TimeoutError):
        client.moderate(long_video, timeout=0)


def test_webhook_is_verified_and_a_forged_one_refused(college, client, site, faceless):
    secret = college.http.post("/v1/webhooks", json={"url": site.url}).json()["secret"]
    job = client.submit(faceless)
    (call,) = eventually(lambda: site.calls)
    event = client.verify_webhook(secret, call.body, call.headers)
    assert (event.type, event.job.id, event.job.outcome) == ("job.done", job.id, "publish")
    signature = next(name for name in call.headers if name.lower() == "webhook-signature")
    for body, headers in [
        (call.body + b" ", call.headers),
        (call.body, {}),
        (call.body, call.headers | {signature: "x"}),
    ]:
        with pytest.raises(InvalidError):
            client.verify_webhook(secret, body, headers)


def environment_for(tenant, **more):
    return tenant.environment | {"REELGUARD_SERVER": tenant.url, "REELGUARD_KEY": tenant.key} | more


def test_example_platform_holds_a_lecture_until_both_its_files_are_cleared(
    college, client, tmp_path, faceless, with_face
):
    port = free_port()
    web = httpx.Client(
        base_url=f"http://127.0.0.1:{port}",
        trust_env=False,
        transport=httpx.HTTPTransport(retries=8),
    )
    secret = college.http.post("/v1/webhooks", json={"url": f"{web.base_url}/webhook"}).json()[
        "secret"
    ]
    command = [
        sys.executable,
        EXAMPLES / "lecture_platform.py",
        "--port",
        str(port),
        "--policy",
        "ask",
    ]
    environment = environment_for(college.as_role("submit"), WEBHOOK_SECRET=secret)
    platform = subprocess.Popen(command, env=environment, cwd=tmp_path)
    try:
        files = {"presenter": with_face.read_bytes(), "slides": faceless.read_bytes()}
        lecture = f"/lectures/{web.post('/lectures', files=files).json()['id']}"
        eventually(
            lambda: len(college.http.get("/v1/deliveries?status=delivered").json()["items"]) == 2
        )
        assert (web.get(lecture).json()["state"], web.get(f"{lecture}/slides").status_code) == (
            "held",
            403,
        )
        assert web.post("/webhook", json={"type": "job.reviewed"}).status_code == 401

        (presenter,) = client.jobs(outcome="hold")
        client.review(presenter.id, "approve")
        eventually(lambda: web.get(f"{lecture}/slides").content == files["slides"])
        client.review(presenter.id, "reject")
        eventually(lambda: web.get(lecture).json()["state"] == "blocked")
    finally:
        platform.terminate()
        platform.wait()


def test_example_hook_blocks_until_there_is_an_outcome(
    college, client, tmp_path, faceless, with_face
):
    def hook(path, **more):
        command = [EXAMPLES / "upload-hook.sh", path, "a&b c"]
        return subprocess.run(
            command, env=environment_for(college, **more), capture_output=True, text=True
        )

    odd = tmp_path / "week [1] {a,b}.mp4"
    odd.write_bytes(faceless.read_bytes())
    assert hook(odd).returncode == 0
    assert next(client.jobs()).external_id == "a&b c"
    assert [hook(with_face, REELGUARD_POLICY=name).returncode for name in ("no-faces", "ask")] == [
        1,
        2,
    ]
    for run, cause in [
        (hook(odd, REELGUARD_KEY="wrong"), "unknown or revoked"),
        (hook(Path(os.devnull)), "no file"),
        (hook(Path(__file__)), "hold: job"),
    ]:
        assert (run.returncode, cause in run.stderr) == (2, True)
