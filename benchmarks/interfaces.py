"""Times what the API, the client, batches and start-up add to the analysis, and measures memory."""

import re
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import psutil

from benchmarks.timing import heading, medians, reelguard_with, row
from examples.drawn import draw_data_set
from reelguard.client import Client
from reelguard.settings import load_settings
from tests import servers
from tests.serving import REELGUARD, Server, unique

BATCH = 200
PEER = "import sys; from benchmarks.peers import *; opencv_loop(nudenet(), sys.argv[1])"


def cut(source, target, seconds, *how):
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", "-stream_loop", "-1", "-i", source]
    subprocess.run([*command, "-t", str(seconds), *how, target], check=True)
    return target


def clip_of(video, work, seconds):
    return cut(video, work / f"{seconds}s.mp4", seconds, "-s", "1280x720", "-preset", "veryfast")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode in (0, 1), done.stderr


@contextmanager
def both_modes(work):
    with ExitStack() as stack:
        postgres, redis, s3 = (
            stack.enter_context(kind()) for kind in (servers.Postgres, servers.Redis, servers.S3)
        )
        shared = {"database_url": postgres.new_database(), "broker_url": redis.new_database()}
        modes = {"embedded": {}, "Celery": s3.new_place() | shared}
        yield {name: stack.enter_context(Server(work / name, **x)) for name, x in modes.items()}


def through_the_api(videos, runs, work):
    """From the first byte of the upload to the report. It needs the servers that the tests use."""
    analyse = reelguard_with(load_settings())
    heading("video", "analysis", "`scan`, whole", "client, embedded", "client, Celery and S3")
    with both_modes(work) as modes:
        for path in [clip_of(videos[0], work, 5), *(v for v in videos if v.suffix == ".mp4")]:
            candidates = {
                "analysis": partial(analyse, path),
                "scan": partial(run, REELGUARD, "scan", path),
            }
            for name, server in modes.items():
                # Other bytes each time, or the evidence would be reused.
                copies = [work / f"{name}-{n}.mp4" for n in range(runs + 2)]
                for copy in copies:
                    copy.write_bytes(unique(path))
                client = Client(server.url, server.key)
                candidates[name] = lambda client=client, copies=copies: client.moderate(
                    copies.pop()
                )
                candidates[name](), candidates[name]()
            analyse(path)
            took = medians(candidates, runs)
            row(path.name, *(f"{x:.2f} s ({x / took['analysis']:.2f}x)" for x in took.values()))


def batch(videos, runs, work):
    (folder := work / "batch").mkdir()
    clip = clip_of(videos[0], work, 5)
    for number in range(BATCH):
        (folder / f"{number}.mp4").write_bytes(unique(clip))
    heading(f"{BATCH} clips of 5 s", "time", "each core's share that was busy")
    with Server(work / "batch-data") as server:
        key_file = server.data_dir / "admin.key"
        submit = ["submit", folder, "--server", server.url, "--key-file", key_file]
        for name, arguments in (("`scan`", ["scan", folder]), ("`submit`", submit)):
            started, _ = time.perf_counter(), psutil.cpu_percent(percpu=True)
            run(REELGUARD, *arguments, cwd=work)
            busy = ", ".join(f"{share:.0f}%" for share in psutil.cpu_percent(percpu=True))
            row(name, f"{time.perf_counter() - started:.1f} s", busy)


def start_up(videos, runs, work):
    clip = clip_of(videos[0], work, 1)
    ours = partial(run, REELGUARD, "scan", clip)
    peer = partial(run, sys.executable, "-c", PEER, clip)
    ours()
    heading("a 1 s clip, as a whole process", "time")
    for name, seconds in medians({"`scan`": ours, "OpenCV loop": peer}, 3 * runs).items():
        row(name, f"{seconds:.2f} s")


def memory(videos, runs, work):
    lecture = next((video for video in videos if "lecture" in video.name), videos[0])
    heading(f"{lecture.name}, looped", "a worker's peak memory", "time")
    for name, seconds in (("3 minutes", 180), ("3 hours", 10_800)):
        path = cut(lecture, work / f"long{lecture.suffix}", seconds, "-c", "copy")
        with Server(work / f"memory-{seconds}", workers=1) as server:
            started = time.perf_counter()
            Client(server.url, server.key).moderate(path)
            status = Path(f"/proc/{server.workers()[0].pid}/status").read_text()
            peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) // 1024
            row(name, f"{peak} MB", f"{time.perf_counter() - started:.1f} s")


def learning(videos, runs, work):
    data, cache = draw_data_set(work / "drawn", 42), ["--cache-dir", work / "cache"]
    recipe = ["--recipe", Path(__file__).parents[1] / "tests" / "small.toml"]
    commands = {
        "`train`, with small backbones": ["train", data, "--out", work / "bundle", *recipe, *cache],
        "`evaluate --model`": ["evaluate", data, "--model", work / "bundle", *cache],
        "`evaluate`, with NudeNet": ["evaluate", data],
    }
    heading("84 clips of 3 s", "time")
    for name, arguments in commands.items():
        took = medians({name: partial(run, REELGUARD, *arguments, cwd=work)}, 1)
        row(name, f"{took[name]:.1f} s")
