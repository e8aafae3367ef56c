from datetime import UTC, datetime

import pytest
from standardwebhooks import WebhookVerificationError

from tests.serving import eventually
from tests.site import Site

PDF = b"%PDF-1.7"


@pytest.fixture
def tenant(server):
    return server.tenant()


def register(tenant, url, **more):
    answer = tenant.http.post("/v1/webhooks", json={"url": url} | more)
    assert answer.status_code == 201, answer.text
    return answer.json()


def settled(tenant, **filters):
    def check():
        items = tenant.http.get("/v1/deliveries", params=filters).json()["items"]
        return items if all(item["status"] != "pending" for item in items) else None

    return eventually(check)


def test_each_change_of_a_job_arrives_signed(tenant, site, faceless):
    secret = register(tenant, f"{site.url}/all")["secret"]
    register(tenant, f"{site.url}/failures", events=["job.failed"])
    done, failed = tenant.moderate(faceless), tenant.moderate(PDF)
    reviewed = tenant.act(done, "review", json={"decision": "reject"}).json()
    settled(tenant)
    events = {
        event["type"]: event["data"] for event in (c.verified(secret) for c in site.to("/all"))
    }
    assert events == {"job.done": done, "job.failed": failed, "job.reviewed": reviewed}
    assert [call.event["type"] for call in site.to("/failures")] == ["job.failed"]
    assert secret not in tenant.http.get("/v1/webhooks").text


def test_rejudging_to_another_outcome_is_an_event(tenant, site, with_face):
    tenant.http.post("/v1/policies", json={"name": "faces", "rules": [{"labels": ["face_female"]}]})
    job = tenant.moderate(with_face)
    register(tenant, site.url)
    tenant.act(job, "rejudge", json={"policy": "faces"})
    (call,) = eventually(lambda: site.calls)
    assert (call.event["type"], call.event["data"]["outcome"]) == ("job.outcome_changed", "block")


def test_jobs_own_url_is_signed_with_the_tenants_secret(tenant, site):
    job = tenant.moderate(PDF, webhook_url=f"{site.url}/hook?course=7")
    (call,) = eventually(lambda: site.calls)
    secret = tenant.http.get("/v1/webhooks/secret").json()["secret"]
    assert (call.path, call.verified(secret)["data"]) == ("/hook?course=7", job)
    assert job["webhook_url"] == f"{site.url}/hook"


def test_after_a_rotation_both_secrets_verify_but_not_an_older_one(tenant, site):
    hook = register(tenant, site.url)
    url = f"/v1/webhooks/{hook['id']}"
    newer = [tenant.http.post(f"{url}/rotate").json()["secret"] for _ in range(2)]
    assert tenant.http.post(f"{url}/test").status_code == 202
    (call,) = eventually(lambda: site.calls)
    assert [call.verified(secret)["type"] for secret in newer] == ["webhook.test"] * 2
    with pytest.raises(WebhookVerificationError):
        call.verified(hook["secret"])


def test_failures_are_retried_logged_given_up_and_can_be_replayed(tenant, site):
    site.routes["/"] = (307, {"Location": "/elsewhere"}, b"")
    register(tenant, f"{site.url}/")
    tenant.moderate(PDF)
    (delivery,) = settled(tenant)
    assert (delivery["status"], [a["status"] for a in delivery["attempts"]]) == (
        "failed",
        [307] * 4,
    )

    site.routes.clear()
    tenant.http.post(f"/v1/deliveries/{delivery['id']}/replay")
    assert settled(tenant)[0]["status"] == "delivered"
    assert {(c.path, c.headers["webhook-id"], c.body) for c in site.calls} == {
        ("/", delivery["id"], site.calls[0].body)
    }


def test_retry_after_is_honoured(tenant, site):
    site.routes["/"] = (503, {"Retry-After": "600"}, b"")
    tenant.moderate(PDF, webhook_url=f"{site.url}/")
    (delivery,) = eventually(
        lambda: [d for d in tenant.http.get("/v1/deliveries").json()["items"] if d["attempts"]]
    )
    assert (datetime.fromisoformat(delivery["next_attempt_at"]) - datetime.now(UTC)).seconds > 500


def test_gone_disables_the_endpoint_until_it_is_enabled(tenant, site):
    site.routes["/"] = (410, {}, b"")
    url = f"/v1/webhooks/{register(tenant, site.url + '/')['id']}"
    tenant.moderate(PDF)
    settled(tenant)
    tenant.moderate(PDF)
    assert (len(settled(tenant)), tenant.http.get(url).json()["enabled"]) == (1, False)
    assert tenant.http.post(f"{url}/enable").json()["enabled"]


def test_receiver_that_hangs_delays_nobody_else(tenant, site):
    with Site() as dead:
        dead.routes["/"] = dead.hang
        stuck, working = register(tenant, f"{dead.url}/")["id"], register(tenant, site.url)["id"]
        for hook in [stuck] * 20 + [working]:
            tenant.http.post(f"/v1/webhooks/{hook}/test")
        assert settled(tenant, webhook_id=working)[0]["status"] == "delivered"
        # It overtook them: most have not even been tried.
        assert len(dead.calls) <= 8
        tenant.http.delete(f"/v1/webhooks/{stuck}")
