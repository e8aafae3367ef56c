"""The dashboard's pages, with a million jobs of which ten thousand wait for a person."""

from functools import partial

from sqlalchemy import text

from benchmarks.scale import fill
from benchmarks.timing import heading, medians, row
from tests.footage import face_during, film
from tests.serving import Server, closing_database

WAITING = """UPDATE jobs SET status = 'done', verdict = 'review', review_rank = 1,
    review_since = due_at WHERE status = 'queued' AND external_id LIKE '%01'"""
FACES = {"name": "faces", "rules": [{"labels": ["face_female"], "action": "review"}]}


def dashboard(videos, runs, work):
    hour = film(
        work / "hour.mp4", face_during(*((n, n + 5) for n in range(0, 3600, 120))), 3600, rate=0.25
    )
    with Server(work / "pages") as server, closing_database(server) as database:
        server.http.post("/v1/policies", json=FACES)
        job = server.moderate(hour, policy="faces")
        server.exhibits(job)
        # The workers must not start on jobs that have no uploads.
        for worker in server.workers():
            worker.suspend()
        fill(database, 1, 1_000_000)
        with database.writing() as session:
            session.execute(text(WAITING))
        server.http.post("/sign-in", data={"key": server.key})
        pages = {
            "overview": "/",
            "jobs": "/jobs",
            "a search that finds nothing": "/jobs?search=nothing",
            "the review queue": "/review",
            "an hour's job, with 24 exhibits": f"/jobs/{job['id']}",
            "models": "/models",
            "20,000 jobs as CSV": "/jobs.csv?verdict=flagged",
        }
        fetch = {name: partial(_fetch, server, path) for name, path in pages.items()}
        heading("page", "time")
        for name, seconds in medians(fetch, runs).items():
            row(name, f"{1000 * seconds:.0f} ms")
        for worker in server.workers():
            worker.kill()


def _fetch(server, path):
    server.http.get(path).raise_for_status()
