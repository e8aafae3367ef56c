"""Queries on ten thousand jobs against a million, and the API under load, in both modes.

Usage: python -m benchmarks.scale [queries] [load] [backlog]
It needs the servers that the tests use.
"""

import asyncio
import os
import statistics
import sys
import time
from collections import Counter
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil
from sqlalchemy import text

from reelguard.clock import time_of
from reelguard.db.database import Database
from reelguard.jobs.filters import JobFilter
from reelguard.jobs.service import Jobs
from reelguard.policies.loading import load_policy
from reelguard.queue.service import Queue
from reelguard.settings import Settings
from reelguard.tenants.keys import Keys, new_secret
from tests import servers
from tests.footage import film
from tests.serving import Server, closing_database, unique

# Of each hundred: 20 wait at low priority, one has failed, two are flagged, and the rest are safe.
FILL = """
INSERT INTO jobs (id, tenant, status, progress, verdict, outcome, revision, upload_kept, policy,
    policy_version, models, external_id, collection, caller_metadata, rank, attempts, due_at)
WITH RECURSIVE numbers(n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM numbers WHERE n < {last})
SELECT '06' || (100000000000 + n) || '000000000000000000', 'default',
    CASE WHEN n % 100 < 20 THEN 'queued' WHEN n % 100 = 20 THEN 'failed' ELSE 'done' END, 0,
    CASE WHEN n % 100 > 97 THEN 'flagged' WHEN n % 100 > 20 THEN 'safe' END,
    CASE WHEN n % 100 > 97 THEN 'block' WHEN n % 100 > 20 THEN 'publish' ELSE 'hold' END,
    1, false, '{policy}', 'v', '[]', 'video-' || n, 'course-' || (n / 100), '{{}}', 2, 0,
    '2026-01-01 00:00:00.000000'
FROM numbers
"""
TAG = """INSERT INTO job_models (job_id, tenant, tag)
SELECT id, tenant, 'old-model' FROM jobs WHERE status = 'done'"""
EARLY = "06100000005000000000000000000000"
FILTERS = {
    "list": {},
    "a late page": {"cursor": EARLY},
    "status": {"status": "failed"},
    "verdict": {"verdict": "flagged"},
    "outcome": {"outcome": "block"},
    "external_id": {"external_id": "video-77"},
    "collection": {"collection": "course-7"},
    "collection and verdict": {"collection": "course-7", "verdict": "safe"},
    "model": {"model": "old-model"},
    "time": {"created_before": time_of(EARLY)},
}


def milliseconds(action) -> float:
    times = []
    for _ in range(25):
        started = time.perf_counter()
        action()
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


def fill(database: Database, first: int, last: int) -> None:
    policy = load_policy("default").model_dump_json(exclude_defaults=True).replace(":", "\\:")
    with database.writing() as session:
        session.execute(text(FILL.format(first=first, last=last, policy=policy)))
        if last == 10_000:
            session.execute(text(TAG))
        # PostgreSQL does this by itself, within a minute.
        if database.engine.name != "sqlite":
            session.execute(text("ANALYZE"))


def queries(settings: Settings) -> None:
    database, columns = Database(settings), []
    database.migrate()
    Keys(database, "default").add(new_secret(), "benchmark", "admin")
    jobs, queue = Jobs(database, "default"), Queue(database, settings)
    actions = {name: partial(jobs.page, JobFilter(**given)) for name, given in FILTERS.items()}
    actions["claim"] = partial(queue.claim, "benchmark")
    for first, last in ((1, 10_000), (10_001, 1_000_000)):
        fill(database, first, last)
        columns.append([milliseconds(action) for action in actions.values()])
    for name, few, many in zip(actions, *columns, strict=True):
        print(f"| {name} | {few:.1f} ms | {many:.1f} ms | {many / few:.2f} |", flush=True)
    database.engine.dispose()


async def many_clients(server: Server, clip: Path) -> Counter:
    answers, first = Counter(), server.submit(clip)

    async def one_client(client: httpx.AsyncClient, polls: int) -> None:
        async with client:
            if not polls:
                answers[(await client.post("/v1/jobs", content=unique(clip))).status_code] += 1
            for _ in range(polls):
                answers[(await client.get(f"/v1/jobs/{first['id']}")).status_code] += 1
                await asyncio.sleep(1)

    options = {"base_url": server.url, "headers": server.http.headers, "timeout": 60}
    # Loading certificates for each of 300 clients is slow, and the server speaks plain HTTP.
    options["verify"] = False
    await asyncio.gather(
        *(one_client(httpx.AsyncClient(**options), n) for n in [0] * 100 + [10] * 200)
    )
    return answers


def peak_megabytes(server: Server, megabytes: int) -> int:
    process, block, peak = psutil.Process(server.process.pid), os.urandom(2**20), 0

    def body():
        nonlocal peak
        for _ in range(megabytes):
            peak = max(peak, process.memory_info().rss)
            yield block

    job = server.http.post("/v1/jobs", content=body()).raise_for_status().json()
    server.http.delete(f"/v1/jobs/{job['id']}")
    return peak // 2**20


def load(work: Path, settings: dict) -> None:
    with Server(work / "data", **settings) as server:
        for megabytes in (100, 1000):
            print(
                f"API memory during a {megabytes} MB upload: {peak_megabytes(server, megabytes)} MB"
            )
        answers = asyncio.run(many_clients(server, film(work / "clip.mp4", seconds=2)))
        print(
            f"100 uploads and 200 polling clients at once, by status: {dict(answers)}", flush=True
        )


def backlog(work: Path, settings: dict) -> None:
    """The back catalogue's jobs have no uploads, so they fail as fast as workers can take them."""
    with Server(work / "backlog", **settings) as server, closing_database(server) as database:
        clip, other = film(work / "clip.mp4", seconds=2), server.tenant()
        for name in ("an empty queue", "200,000 waiting"):
            same, another = (milliseconds(partial(x.moderate, clip)) for x in (server, other))
            print(
                f"Upload to verdict with {name}: {same:.0f} ms; in another tenant {another:.0f} ms"
            )
            if name == "an empty queue":
                fill(database, 1, 1_000_000)


def main(parts: list[str]) -> None:
    with ExitStack() as stack:
        kinds = (servers.Postgres, servers.Redis, servers.S3)
        postgres, redis, s3 = (stack.enter_context(kind()) for kind in kinds)
        for mode in ("one machine", "many machines"):
            print(mode, flush=True)
            many, work = mode != "one machine", Path(stack.enter_context(TemporaryDirectory()))
            if "queries" in parts:
                queries(
                    Settings(data_dir=work, database_url=postgres.new_database() if many else None)
                )
            for part in (part for part in (load, backlog) if part.__name__ in parts):
                shared = {
                    "database_url": postgres.new_database(),
                    "broker_url": redis.new_database(),
                }
                part(work, s3.new_place() | shared if many else {})


if __name__ == "__main__":
    main(sys.argv[1:] or ["queries", "load", "backlog"])
