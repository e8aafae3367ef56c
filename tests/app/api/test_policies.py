import pytest

from tests.serving import WAIT, problem

FACES = {"labels": ["face_female", "face_male"]}


def test_policy_is_made_read_edited_and_deleted(server):
    made = server.http.post("/v1/policies", json={"name": "Année 1", "rules": [FACES]})
    url = made.headers["Location"]
    document = server.http.get(url).json()
    assert (made.status_code, document) == (201, made.json())

    document["rules"][0]["flag_at"] = 0.9
    assert problem(server.http.post("/v1/policies", json=document)) == (409, "policy_exists")
    assert server.http.put(url, json=document).json()["version"] != document["version"]
    names = [policy["name"] for policy in server.http.get("/v1/policies").json()["items"]]
    assert names[:3] == ["default", "strict", "anatomy"] and "Année 1" in names

    assert server.http.delete(url).status_code == 204
    assert problem(server.http.get(url)) == (404, "policy_not_found")


def test_job_keeps_the_policy_that_it_was_sent_under(server, with_face):
    sent = server.http.post("/v1/policies", json={"name": "pinned", "rules": [FACES]}).json()
    job = server.submit(with_face, policy="pinned")
    server.http.put(
        "/v1/policies/pinned", json={"name": "pinned", "rules": [{"labels": ["anus_covered"]}]}
    )
    assert server.job(job, WAIT)["verdict"] == "flagged"
    assert server.report(job)["policy"] == {"name": "pinned", "version": sent["version"]}


@pytest.mark.parametrize(
    ("request_", "status", "named"),
    [
        ({"json": {"name": "x", "rules": [{"labels": ["nose"]}]}}, 422, "nose"),
        ({"json": {"name": "x", "rules": [FACES | {"flag": 1}]}}, 422, "flag: unknown key"),
        ({"json": {"name": "a/b", "rules": [FACES]}}, 422, "name"),
        ({"json": {"name": "default", "rules": [FACES]}}, 409, "built-in"),
        ({"json": {"name": "x" * 2**24}}, 413, "bytes"),
        ({"content": 'name = "x"'}, 415, "Content-Type"),
    ],
)
def test_bad_policy_is_refused_by_name(server, request_, status, named):
    answer = server.http.post("/v1/policies", **request_)
    assert problem(answer)[0] == status
    assert named in answer.json()["detail"]
