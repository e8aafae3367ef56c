"""Restoring a backup, by the steps in the docs."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.app.conftest import ASK_FACES
from tests.servers import program
from tests.serving import Server, eventually, problem


def copy_sqlite(source, target):
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


def run_postgres(name, *arguments):
    found = program(name, *Path("/usr/lib/postgresql").glob("*/bin"))
    subprocess.run([found, *arguments], check=True, capture_output=True)


@pytest.mark.parametrize("mode", ["embedded", "celery"])
def test_restore_repeats_no_revision_and_erases_again(request, mode, tmp_path, with_face, site):
    settings = request.getfixturevalue("cluster")() if mode == "celery" else {}
    settings |= {"allowed_hosts": "127.0.0.1", "workers": 1}
    data, backup, url = tmp_path / "data", tmp_path / "backup", settings.get("database_url")
    with Server(data, **settings) as server:
        server.http.post("/v1/policies", json=ASK_FACES)
        job = server.moderate(with_face, policy="ask", webhook_url=f"{site.url}/hook")
        erased = server.moderate(with_face, policy="ask", external_id="a pupil")
        if url:
            run_postgres("pg_dump", "--format=custom", f"--file={backup}", url)
        else:
            copy_sqlite(data / "reelguard.db", backup)
        approved = server.act(job, "review", json={"decision": "approve"}).json()
        assert server.http.delete(f"/v1/jobs/{erased['id']}").status_code == 204

    if url:
        run_postgres("pg_restore", "--clean", f"--dbname={url}", backup)
    else:
        copy_sqlite(backup, data / "reelguard.db")
    with Server(data, **settings) as server:
        assert problem(server.http.get(f"/v1/jobs/{erased['id']}")) == (404, "job_not_found")
        assert server.job(job)["awaits_review"]
        server.act(job, "review", json={"decision": "reject"})
        (event,) = eventually(lambda: [x.event for x in site.calls if b'"block"' in x.body])
        assert event["data"]["revision"] > approved["revision"]
