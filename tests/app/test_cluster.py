"""Celery workers on real PostgreSQL, Redis and S3 servers, while those fail."""

import random
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import pytest

from examples.drawn import draw_video
from tests.footage import film
from tests.serving import WAIT, Server, alive, eventually, problem, unique


@pytest.mark.timeout(900)
def test_no_job_or_event_is_lost_while_everything_fails(tmp_path, cluster, postgres, redis, site):
    chance, clip = random.Random(0), film(tmp_path / "v.mp4", seconds=3, rate=10)
    site.routes["/"] = lambda call: (500 if chance.random() < 1 / 3 else 200, {}, b"")
    settings = {"allowed_hosts": "127.0.0.1", "webhook_retry_seconds": ",".join(["0.2"] * 30)}
    settings |= {"webhook_timeout_seconds": 2, "workers": 2, "max_attempts": 10}
    with Server(tmp_path / "data", **cluster() | settings) as server:
        secret = server.http.post("/v1/webhooks", json={"url": f"{site.url}/"}).json()["secret"]
        accepted, begun = [], []

        def insist(method, url, **request):
            """As a platform would: the same request again, until it is answered."""

            def attempt():
                with suppress(httpx.TransportError):
                    answer = server.http.request(method, url, **request)
                    assert answer.status_code in (200, 202, 409, 503), answer.text
                    if answer.is_success:
                        return answer.json()
                return None

            return eventually(attempt, 180)

        def submit(number):
            # Twenty jobs are sent before the first fault, and twenty more during each.
            eventually(lambda: len(begun) >= number // 20, 180)
            headers = {"Idempotency-Key": str(number)}
            accepted.append(insist("POST", "/v1/jobs", content=unique(clip), headers=headers)["id"])

        def arrived():
            return {call.event["data"]["id"] for call in list(site.calls) if call.status == 200}

        def kill_api():
            server.process.kill()
            server.process.wait()
            server.start_api()

        def kill_a_child():
            eventually(server.workers)[0].kill()

        def kill_the_worker():
            children = server.workers()
            server.celery[-1].kill()
            eventually(lambda: not any(map(alive, children)))
            server.start_worker()
            # A worker that finds no database as it starts exits, and nothing here restarts it.
            eventually(server.workers)

        def restart(daemon):
            daemon.stop()
            time.sleep(1)  # The length of the outage.
            daemon.start()

        faults = [kill_a_child, redis.flush, kill_api, kill_the_worker, lambda: restart(postgres)]
        faults += [kill_a_child, kill_api, lambda: restart(redis), redis.flush]
        with ThreadPoolExecutor(3) as pool, ExitStack() as on_exit:
            on_exit.callback(pool.shutdown, wait=False, cancel_futures=True)
            sent = [pool.submit(submit, number) for number in range(200)]
            for number, fault in enumerate(faults, 1):
                eventually(lambda number=number: len(accepted) >= 20 * number, 180)
                eventually(lambda number=number: len(arrived()) >= 10 * number, 180)
                begun.append(fault)
                fault()
            assert [future.result() for future in sent] == [None] * 200

        eventually(lambda: len(arrived()) == 200, 240)
        jobs = insist("GET", "/v1/jobs?limit=1000")["items"]
        assert sorted(job["id"] for job in jobs) == sorted(accepted) == sorted(arrived())
        assert {job["verdict"] for job in jobs} == {"safe"}
        assert {len(insist("GET", f"/v1/jobs/{job}/reports")["items"]) for job in accepted} == {1}
        assert {call.verified(secret)["type"] for call in site.calls} == {"job.done"}
        assert len({call.headers["webhook-id"] for call in site.calls}) == 200
        assert sum(call.status == 500 for call in site.calls) > 50


def test_worker_drains_on_sigterm_and_one_that_lost_its_lease_writes_nothing(
    tmp_path, cluster, long_video, minute_video
):
    with Server(tmp_path / "data", **cluster(), workers=1) as server:
        job = server.submit(long_video)
        server.shorten(job, minute_video)
        frozen = server.worker_on(job)
        frozen.suspend()
        second = server.start_worker()
        eventually(lambda: server.job(job)["attempts"] == 2)
        frozen.resume()
        second.send_signal(signal.SIGTERM)
        assert second.wait(90) == 0
        assert (server.job(job)["verdict"], server.job(job)["attempts"]) == ("safe", 2)
        eventually(lambda: "job withdrawn" in [event["event"] for event in server.events(job)])
        assert len(server.http.get(f"/v1/jobs/{job['id']}/reports").json()["items"]) == 1


def test_several_api_processes_are_one_service(tmp_path, cluster, site, faceless):
    # A shared folder in place of the bucket: each part is chosen on its own.
    settings = cluster() | {"storage_url": tmp_path / "shared", "allowed_hosts": "127.0.0.1"}
    with (
        Server(tmp_path / "a", workers=1, **settings) as a,
        Server(tmp_path / "b", workers=1, **settings) as b,
    ):
        a.http.post("/v1/webhooks", json={"url": site.url})
        videos = {str(number): unique(faceless) for number in range(6)}
        sent = [
            [api.submit(v, {"Idempotency-Key": key})["id"] for key, v in videos.items()]
            for api in (a, b)
        ]
        assert sent[0] == sent[1]
        assert {b.job({"id": job}, WAIT)["verdict"] for job in sent[0]} == {"safe"}
        eventually(lambda: b.http.get("/v1/stats").json()["delivery_attempts"]["delivered"] == 6)
        assert sorted(call.event["data"]["id"] for call in site.calls) == sent[0]


def test_storage_that_is_away_is_503_and_costs_no_job_an_attempt(tmp_path, cluster, s3, faceless):
    with Server(tmp_path / "data", **cluster(), workers=1) as server:
        job = server.moderate(b"%PDF-1.7")
        s3.stop()
        try:
            answer = server.http.post("/v1/jobs", content=faceless.read_bytes())
            assert (
                problem(answer)
                == problem(server.http.get("/readyz"))
                == (503, "storage_unavailable")
            )
            server.act(job, "retry")
            eventually(lambda: server.events(job)[-1]["event"] == "job put back")
        finally:
            s3.start()
        job = server.job(job, WAIT)
        assert (job["error"]["code"], job["attempts"]) == ("not_a_video", 1)


def test_bundle_registered_once_reaches_running_workers(tmp_path, cluster, bundle, site):
    video = draw_video(tmp_path / "v.mp4", 600, "siren")
    with Server(tmp_path / "data", **cluster(), workers=1, allowed_hosts="127.0.0.1") as server:
        assert "fused" not in server.report(server.moderate(video))["scores"]
        site.routes["/v"] = (403, {}, b"")
        earlier = server.http.post("/v1/jobs", json={"url": f"{site.url}/v"}, headers=WAIT).json()
        copy = shutil.copytree(bundle, tmp_path / "bundle")
        server.command("models", "activate", copy)
        shutil.rmtree(copy)
        job = server.moderate(video, webhook_url=site.url)
        scores = server.report(job)["scores"]
        assert scores["fused"] > 0.4
        assert eventually(lambda: site.to("/"))[0].event["data"]["scores"] == scores

        # A job that was sent before the bundle came is judged by it too.
        site.routes["/v"] = (200, {}, unique(video))
        server.act(earlier, "retry")
        assert server.job(earlier, WAIT)["outcome"] == job["outcome"] != "publish"
