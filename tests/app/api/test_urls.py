"""Videos by URL, idempotency and 429s. Every URL here leads to a loopback server of the test's."""

import hashlib
import ssl
import uuid
from datetime import timedelta

import obstore
import pytest
import trustme

from reelguard.clock import new_id
from reelguard.jobs.schemas import JobOptions
from reelguard.jobs.service import Jobs
from reelguard.queue.downloading import MAX_PER_LANE
from tests.app.api.test_uploads import begin_upload
from tests.reelguard.test_judging import DEFAULT
from tests.serving import WAIT, Server, closing_database, eventually, problem, unique
from tests.site import Site


def by_url(server, url, headers=WAIT, **options):
    return server.http.post("/v1/jobs", json={"url": url} | options, headers=headers)


def test_video_is_fetched_and_its_links_secret_is_never_shown(server, site, with_face):
    video, secret = unique(with_face), uuid.uuid4().hex
    site.routes = {"/a.mp4": (302, {"Location": f"/b?sig={secret}"}, b""), "/b": (200, {}, video)}
    url = f"{site.url}/a.mp4?X-Sig={secret}%2F+"
    job = by_url(
        server, url, policy="no-faces", metadata={"n": 1}, webhook_url=f"{site.url}/hook"
    ).json()
    assert (job["verdict"], job["sha256"]) == ("flagged", hashlib.sha256(video).hexdigest())
    assert (job["url"], site.calls[0].path) == (f"{site.url}/a.mp4", f"/a.mp4?X-Sig={secret}%2F+")
    (event,) = eventually(lambda: site.to("/hook"))
    assert secret not in f"{job}{event.body}{server.log.read_text()}"
    assert job["id"] in server.uploads()


def test_expired_link_fails_and_a_retry_takes_a_new_one(server, s3, faceless):
    def link(seconds):
        return obstore.sign(s3.bucket(), "GET", "platform/week 1.mp4", timedelta(seconds=seconds))

    obstore.put(s3.bucket(), "platform/week 1.mp4", unique(faceless))
    expired = link(1)
    eventually(lambda: server.http.get(expired, headers={"Authorization": ""}).status_code == 403)
    job = by_url(server, expired).json()
    assert (job["error"]["code"], "Signature" in str(job)) == ("source_refused", False)
    assert server.act(job, "retry", json={"url": link(600)}).status_code == 202
    assert server.job(job, WAIT)["verdict"] == "safe"


@pytest.mark.parametrize(
    ("answer", "code", "named"),
    [
        ((302, {"Location": "/v"}, b""), "source_refused", "redirects"),
        ((200, {"Content-Length": 10**12}, b"x"), "too_large", "REELGUARD_MAX_UPLOAD_BYTES"),
        ((200, {}, b""), "empty_file", "empty"),
        ((200, {}, b"<!doctype html>Sign in"), "not_a_video", "web page"),
    ],
)
def test_source_that_misbehaves_fails_by_name(server, site, answer, code, named):
    site.routes["/v"] = answer
    error = by_url(server, f"{site.url}/v").json()["error"]
    assert (error["code"], named in error["message"]) == (code, True)


def test_approval_of_a_link_that_failed_does_not_publish_what_it_gives_later(
    server, site, with_face
):
    site.routes["/v"] = (403, {}, b"")
    job = by_url(server, f"{site.url}/v", policy="no-faces").json()
    server.act(job, "review", json={"decision": "approve"})
    site.routes["/v"] = (200, {}, unique(with_face))
    server.act(job, "retry")
    assert server.job(job, WAIT)["outcome"] == "block"


def test_fetch_that_lost_its_job_stores_nothing(server, site, faceless):
    with Site() as slow:
        slow.routes["/v"] = lambda call: slow.hang(call) and (200, {}, bytes(9 * 2**20))
        site.routes["/v"] = (200, {}, unique(faceless))
        job = by_url(server, f"{slow.url}/v", {}).json()
        eventually(lambda: slow.calls)
        server.act(job, "cancel")
        server.act(job, "retry", json={"url": f"{site.url}/v"})
        assert server.job(job, WAIT)["verdict"] == "safe"
    eventually(lambda: "fetch withdrawn" in [event["event"] for event in server.events(job)])
    assert job["id"] not in server.uploads()


def test_slow_links_hold_up_no_upload_and_no_other_tenants_link(server, site, faceless):
    slow, site.routes = server.tenant(), {"/slow": site.hang, "/v": (200, {}, unique(faceless))}
    jobs = [by_url(slow, f"{site.url}/slow", {}).json() for _ in range(MAX_PER_LANE + 1)]
    eventually(lambda: len(site.calls) == MAX_PER_LANE)
    assert slow.moderate(faceless)["verdict"] == "safe"
    fetched = by_url(server, f"{site.url}/v").json()
    assert (fetched["verdict"], fetched["attempts"]) == ("safe", 1)
    assert [slow.job(job)["status"] for job in jobs] == ["running"] * MAX_PER_LANE + ["queued"]
    for job in jobs:
        slow.act(job, "cancel")


def test_download_that_breaks_off_is_not_judged_but_tried_again(server, site, faceless):
    site.routes["/v"] = (200, {"Content-Length": 10**6}, faceless.read_bytes())
    job = by_url(server, f"{site.url}/v", {}).json()
    eventually(lambda: "fetch attempt failed" in [event["event"] for event in server.events(job)])
    assert eventually(lambda: server.job(job)["status"] == "queued")
    assert server.act(job, "cancel").json()["sha256"] is None


def test_private_address_is_refused_at_once_by_name_and_after_a_redirect(server, site):
    # The server allows 127.0.0.1 alone.
    with Site("127.0.0.2") as private:
        for answer in (
            by_url(server, private.url),
            by_url(server, site.url, webhook_url=private.url),
            server.http.post("/v1/webhooks", json={"url": private.url}),
        ):
            assert problem(answer) == (422, "address_refused")
        site.routes["/v"] = (302, {"Location": private.url}, b"")
        # 127.0.0.2 as one number, which only the look-up sees through.
        disguised = f"http://2130706434:{private.port}/"
        for url in (f"{site.url}/v", disguised):
            job = by_url(server, url, webhook_url=disguised).json()
            assert "REELGUARD_ALLOWED_HOSTS" in job["error"]["message"]
        log = f"/v1/deliveries?job_id={job['id']}"
        eventually(lambda: "REELGUARD_ALLOWED_HOSTS" in server.http.get(log).text)
        assert private.calls == []


@pytest.mark.parametrize("form", ["raw", "multipart", "url"])
def test_idempotency_key_replays_the_same_request_and_refuses_another(server, site, form):
    tenant, headers = server.tenant(), {"Idempotency-Key": "upload-1"}

    def send(client, name):
        requests = {"raw": {"content": name}, "multipart": {"files": {"file": name}}}
        request = requests.get(form, {"json": {"url": f"{site.url}/{name}"}})
        return client.http.post("/v1/jobs", headers=headers, **request)

    first, again = send(tenant, "one"), send(tenant, "one")
    assert (again.status_code, again.headers["Location"]) == (202, first.headers["Location"])
    assert problem(send(tenant, "two")) == (422, "idempotency_key_reused")
    assert len(tenant.http.get("/v1/jobs").json()["items"]) == 1
    assert send(server.tenant(), "two").status_code == 202


def test_idempotency_key_is_409_while_in_flight_and_free_after_a_failure(server):
    key = uuid.uuid4().hex

    def send():
        return server.http.post(
            "/v1/jobs?policy=nope", content=b"v", headers={"Idempotency-Key": key}
        )

    with begin_upload(
        server, 1000, headers=f"Idempotency-Key: {key}\r\nExpect: 100-continue\r\n"
    ) as first:
        assert b"100" in first.recv(100)
        assert problem(send()) == (409, "request_in_flight")
    eventually(lambda: send().status_code == 422)
    assert server.submit(b"v", {"Idempotency-Key": key})


def test_full_queue_and_exceeded_rate_are_429_and_a_back_catalogue_causes_neither(tmp_path, site):
    limits = {"max_queued": 2, "max_queued_low": 3, "requests_per_minute": 8, "workers": 1}
    site.routes["/v"] = site.hang
    with Server(tmp_path / "data", allowed_hosts="127.0.0.1", **limits) as server:

        def codes(count, priority):
            answers = [by_url(server, f"{site.url}/v", {}, priority=priority) for _ in range(count)]
            assert int(answers[-1].headers["Retry-After"]) > 0
            return [answer.json().get("code") for answer in answers]

        # These take all of the tenant's places for fetching, so that the rest have to wait.
        with closing_database(server) as database:
            for priority in ("low", "normal") * MAX_PER_LANE:
                options = JobOptions(priority=priority)
                Jobs(database, "default").create(new_id(), f"{site.url}/v", options, DEFAULT)
        eventually(lambda: len(site.calls) == 2 * MAX_PER_LANE)
        assert codes(9, "low") == [None] * 3 + ["queue_full"] * 5 + ["rate_exceeded"]
        assert codes(3, "normal") == [None, None, "queue_full"]


def test_works_behind_a_path_prefix_an_outbound_proxy_and_a_private_ca(tmp_path, faceless, site):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Site(tls=tls) as secure, Site() as proxy:
        settings = {
            "root_path": "/moderation",
            "allowed_hosts": "localhost",
            "max_attempts": 1,
            "workers": 1,
        }
        settings |= {"SSL_CERT_FILE": tmp_path / "ca.pem", "HTTP_PROXY": proxy.url}
        with Server(tmp_path / "data", **settings, fetch_seconds=2) as server:
            secure.routes = {"/v": (200, {}, faceless.read_bytes()), "/slow": secure.hang}
            hook = f"http://localhost:{site.port}/hook"
            answer = by_url(server, f"https://localhost:{secure.port}/v", webhook_url=hook)
            assert answer.headers["Location"] == f"/moderation/v1/jobs/{answer.json()['id']}"
            assert server.http.get(answer.headers["Location"]).json()["verdict"] == "safe"
            assert server.http.get("/openapi.json").json()["servers"] == [{"url": "/moderation"}]
            assert (eventually(lambda: proxy.calls)[0].path, site.calls) == (hook, [])
            slow = by_url(server, f"https://localhost:{secure.port}/slow").json()
            assert "REELGUARD_FETCH_SECONDS" in slow["error"]["message"]

            trustme.CA().issue_cert("localhost").configure_cert(tls)
            untrusted = by_url(server, f"https://localhost:{secure.port}/v").json()
            assert "certificate" in untrusted["error"]["message"]
