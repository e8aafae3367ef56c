"""A file that takes too much memory or CPU time fails alone, once, and names the limit."""

import signal

import pytest
from PIL import Image
from sqlalchemy import select

from reelguard.jobs.tables import TaskRow
from reelguard.process.budget import Progress, cpu_allowance
from reelguard.settings import Settings
from tests.app.conftest import with_policies
from tests.quick import python_path
from tests.serving import WAIT, Server, alive, closing_database, eventually

# One native call that never ends, and lets no other thread of its process run.
SPIN = """
import signal, zipfile
spin = lambda *_: sum(range(10**15))
signal.signal(signal.SIGURG, spin)
zipfile.ZipFile.writestr = spin
"""


@pytest.fixture(scope="module", params=["embedded", "celery"])
def frugal(tmp_path_factory, request):
    """Making exhibits spins, and so does a worker that is sent SIGURG."""
    folder = tmp_path_factory.mktemp("frugal")
    (folder / "sitecustomize.py").write_text(SPIN)
    settings = request.getfixturevalue("cluster")() if request.param == "celery" else {}
    settings |= {"PYTHONPATH": python_path(folder)}
    settings |= {"workers": 1, "threads": 2, "lease_seconds": 60, "max_job_memory_bytes": "170MiB"}
    settings |= {"max_cpu_seconds": 3, "max_cpu_seconds_per_second": 0.001}
    with Server(folder / "data", **settings) as server:
        yield server


def failure(job):
    return job["status"], job["attempts"], job["error"]["code"]


def test_job_that_needs_too_much_memory_fails_alone_and_once(frugal, faceless, tmp_path):
    Image.new("RGBA", (8000, 8000), "red").save(tmp_path / "huge.png", compress_level=1)
    huge, other = frugal.submit(tmp_path / "huge.png"), frugal.submit(faceless)
    huge, other = frugal.job(huge, WAIT), frugal.job(other, WAIT)
    assert failure(huge) == ("failed", 1, "too_much_memory")
    assert "170.0MiB (REELGUARD_MAX_JOB_MEMORY_BYTES)" in huge["error"]["message"]
    # The worker itself is larger than the limit, which counts only what a job adds.
    assert (other["verdict"], other["attempts"]) == ("safe", 1)
    assert frugal.workers()[0].memory_info().rss > 170 * 2**20


def test_job_that_is_stuck_in_one_native_call_fails_alone_and_once(frugal, long_video, faceless):
    stuck, other = frugal.submit(long_video), frugal.submit(faceless)
    worker = frugal.worker_on(stuck)
    (monitor,) = worker.children()
    eventually(lambda: frugal.job(stuck)["progress"] > 0)
    worker.send_signal(signal.SIGURG)
    stuck = frugal.job(stuck, WAIT)
    assert failure(stuck) == ("failed", 1, "too_much_work")
    assert "REELGUARD_MAX_CPU_SECONDS" in stuck["error"]["message"]
    assert frugal.job(other, WAIT)["verdict"] == "safe"
    eventually(lambda: not alive(worker) and not alive(monitor))


def test_exhibits_that_take_too_much_work_are_not_tried_again(frugal, faceless, with_face):
    # A new worker's first job also pays for buffers that later ones reuse, which won't fit here.
    frugal.moderate(faceless)
    job = with_policies(frugal).moderate(with_face, policy="no-faces")
    assert job["verdict"] == "flagged"
    with closing_database(frugal) as database:

        def attempts_once_failed():
            failed = select(TaskRow.attempts).filter_by(job_id=job["id"], status="failed")
            with database.reading() as session:
                return session.scalar(failed)

        assert eventually(attempts_once_failed) == 1
    assert "REELGUARD_MAX_CPU_SECONDS" in frugal.events(job)[-1]["cause"]


@pytest.mark.parametrize(
    ("seconds", "size", "allowance", "setting"),
    [
        (0, 0, 30, "REELGUARD_MAX_CPU_SECONDS"),
        (12 * 3600, 10_000, 40, "REELGUARD_MAX_CPU_SECONDS_PER_MEGABYTE"),
        (1, 10**10, 150, "REELGUARD_MAX_CPU_SECONDS_PER_SECOND"),
    ],
)
def test_neither_length_nor_size_alone_earns_cpu_time(seconds, size, allowance, setting):
    progress = Progress(seconds_read=seconds, bytes_read=size)
    assert cpu_allowance(progress, Settings()) == (allowance, setting)
