"""Keys, roles, isolation and erasure, over every route that the OpenAPI document has."""

import uuid

import pytest
from sqlalchemy import MetaData, select

from tests.serving import closing_database, eventually, problem, reelguard

RULES = [{"labels": ["face_female"]}]


@pytest.fixture
def owner(server, site, with_face):
    """A tenant that has one of everything, each marked."""
    owner, mark = server.tenant(), uuid.uuid4().hex
    post = owner.http.post
    hook = post("/v1/webhooks", json={"url": f"{site.url}/{mark}"}).json()
    post("/v1/policies", json={"name": mark, "rules": RULES})
    key = post("/v1/keys", json={"name": mark, "role": "submit"}).json()
    job = owner.moderate(with_face, policy=mark, external_id=mark, collection=mark)
    delivery = eventually(
        lambda: owner.http.get("/v1/deliveries?status=delivered").json()["items"]
    )[0]
    ids = {"job_id": job, "webhook_id": hook, "delivery_id": delivery, "key_id": key}
    owner.ids = {name: thing["id"] for name, thing in ids.items()} | {"name": mark}
    owner.ids["version"] = uuid.uuid4().hex
    owner.secrets = [
        *owner.ids.values(),
        hook["secret"],
        owner.http.get("/v1/webhooks/secret").json()["secret"],
    ]
    return owner


def every_route(owner):
    """Each with a request that is valid, so that it gets as far as the data."""
    mark = owner.ids["name"]
    bodies = {
        "rejudge_job": {"policy": "default"},
        "review_job": {"decision": "reject"},
        "review_collection": {"decision": "reject", "collection": mark},
        "preview_policy": {"name": mark, "rules": [{"labels": ["face_male"]}]},
        "put_policy": {"name": mark, "rules": [{"labels": ["face_male"]}]},
    }
    queries = {"erase_jobs": {"external_id": mark}, "create_job": {"policy": mark}}
    for path, methods in owner.http.get("/openapi.json").json()["paths"].items():
        for method, operation in methods.items() if path.startswith("/v1") else ():
            name = operation["operationId"]
            request = {"json": bodies.get(name), "params": queries.get(name)}
            request |= {"content": b"glacier"} if "{label}" in path else {}
            url = path.format(**owner.ids, number=0, form="frame", label="ice")
            yield name, "{" in path, {"method": method, "url": url} | request


def test_every_route_needs_a_key(server, owner):
    routes = list(every_route(owner))
    assert len(routes) >= 48
    with server.client("rg_wrong") as stranger:
        for _, _, request in routes:
            assert problem(stranger.request(**request)) == (401, "unauthorized")


def test_every_route_refuses_a_query_parameter_that_it_does_not_know(owner):
    for name, _, request in every_route(owner):
        # A path's or a header's name is no query parameter either.
        unknown = {"colection": "x", "key_id": "x", "prefer": "x"}
        answer = owner.http.request(**request | {"params": (request["params"] or {}) | unknown})
        assert problem(answer) == (422, "invalid_request"), name
        assert "colection, key_id, prefer: unknown" in answer.json()["detail"], name


def test_no_route_shows_or_changes_another_tenants_data(server, owner):
    def everything():
        lists = ("jobs", "policies", "webhooks", "deliveries", "keys", "stats")
        return [owner.http.get(f"/v1/{name}").json() for name in lists]

    before = everything()
    for name, has_id, request in every_route(owner):
        # A new tenant each time, so that what one route made is not taken for the owner's.
        answer = server.tenant().http.request(**request)
        assert answer.status_code == 404 or not has_id or name == "put_policy", name
        asked = str(request)
        assert [s for s in owner.secrets if s in answer.text and s not in asked] == [], name
    assert everything() == before
    assert not any(server.tenant().http.get("/v1/stats").json()["finished"].values())


@pytest.mark.parametrize(
    ("role", "changes"),
    [
        ("submit", {"create_job", "cancel_job", "retry_job", "reopen_job"}),
        (
            "review",
            {
                "review_job",
                "rejudge_job",
                "reopen_job",
                "list_reviews",
                "review_collection",
                "list_exhibits",
                "get_exhibit",
            },
        ),
    ],
)
def test_role_allows_only_its_own_routes(server, owner, role, changes):
    reads = {"list_jobs", "get_job", "get_result", "list_reports", "get_timeline", "get_stats"}
    reads |= {"list_policies", "get_policy", "list_models", "get_transcript"}
    key = owner.http.post("/v1/keys", json={"name": "test", "role": role}).json()["key"]
    with server.client(key) as client:
        allowed = {
            n
            for n, _, request in every_route(owner)
            if client.request(**request).status_code != 403
        }
    assert allowed == reads | changes


def all_rows(server):
    with closing_database(server) as database, database.reading() as session:
        (schema := MetaData()).reflect(session.connection())
        return {
            name: str(session.execute(select(table)).all()) for name, table in schema.tables.items()
        }


def test_erasing_by_external_id_reaches_everything_but_the_audit_log(server, owner, with_face):
    name = uuid.uuid4().hex
    options = {"policy": owner.ids["name"], "external_id": name}
    jobs = [
        owner.submit(with_face, {"Idempotency-Key": f"{name}{n}", "Prefer": "wait=60"}, **options)
        for n in range(2)
    ]
    owner.act(jobs[0], "review", json={"decision": "reject", "note": name})

    def traces():
        marks = [name, *(job[field] for job in jobs for field in ("id", "sha256"))]
        return {table for table, rows in all_rows(server).items() if any(m in rows for m in marks)}

    assert traces() >= {
        "jobs",
        "evidence",
        "reports",
        "decisions",
        "deliveries",
        "idempotency_keys",
    }
    assert owner.http.delete("/v1/jobs", params={"external_id": name}).json() == {"erased": 2}
    assert traces() == {"audit_log"}
    assert not {job["id"] for job in jobs} & server.uploads()
    assert not any(name.encode() in path.read_bytes() for path in server.data_dir.glob("*.db*"))
    assert owner.http.get(f"/v1/jobs/{owner.ids['job_id']}").status_code == 200

    latest = owner.http.get("/v1/audit?limit=3").json()["items"]
    assert [entry["action"] for entry in latest] == ["job.erased"] * 2 + ["job.reviewed.reject"]
    assert (latest[0]["subject"], latest[0]["actor"].split()[0]) == (jobs[0]["id"], "test")


def test_keys_are_stored_hashed_and_managed_by_command(server):
    key = server.command("keys", "create", "temporary", "--role", "admin", "--tenant", "school")
    assert key not in str(all_rows(server))
    (line,) = [line for line in server.command("keys", "list").splitlines() if "temporary" in line]
    with server.client(key) as client:
        assert problem(client.delete(f"/v1/keys/{line.split()[0]}")) == (409, "last_admin")
        refused = reelguard("keys", "revoke", line.split()[0], env=server.environment)
        assert (refused.returncode, "last admin key" in refused.stderr) == (2, True)
        assert client.get("/v1/jobs").status_code == 200
        server.command("keys", "revoke", line.split()[0], "--force")
        assert client.get("/v1/jobs").status_code == 401


@pytest.mark.parametrize(
    ("command", "url"),
    [("keys create portal", ""), ("keys list", "sqlite:///typo.db"), ("models deactivate", "")],
)
def test_command_in_the_wrong_folder_makes_no_database(tmp_path, monkeypatch, command, url):
    monkeypatch.setenv("REELGUARD_DATABASE_URL", url)
    run = reelguard(*command.split(), cwd=tmp_path)
    assert (run.returncode, run.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert f"no database at {tmp_path}" in run.stderr


def test_keys_can_be_made_after_migrate_and_revoked_with_no_admin(tmp_path):
    for command in ("migrate", "keys create portal"):
        assert reelguard(*command.split(), cwd=tmp_path).returncode == 0
    key_id = reelguard("keys", "list", cwd=tmp_path).stdout.split()[0]
    assert reelguard("keys", "revoke", key_id, cwd=tmp_path).returncode == 0
