import json
import os
import pty
import shutil
import signal
import subprocess

import numpy as np
import psutil
import pytest

from reelguard.policies.loading import BUILT_IN
from tests.conftest import NO_FACES
from tests.footage import film
from tests.quick import python_path
from tests.serving import REELGUARD, alive, eventually, reelguard, variables

# Opening a file of one of these names does to the process what a bad file might.
FAULTS = """
import ctypes, os, resource, sys, time
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
faults = {
    "crash": lambda: ctypes.string_at(0),
    "hang": lambda: time.sleep(600),
    "spin": lambda: sum(range(10**15)),
    "hog": lambda: (b"x" * 2**29, time.sleep(600)),
}
def on_open(event, arguments):
    if event == "open" and (fault := faults.get(os.path.basename(str(arguments[0])))):
        fault()
sys.addaudithook(on_open)
"""


@pytest.fixture
def faulty(tmp_path):
    """Makes an environment with those faults and the given settings."""
    (tmp_path / "sitecustomize.py").write_text(FAULTS)
    return lambda **settings: (
        os.environ | variables(settings | {"PYTHONPATH": python_path(tmp_path)})
    )


@pytest.fixture
def policy(tmp_path):
    (tmp_path / "no-faces.toml").write_bytes(NO_FACES)
    return tmp_path / "no-faces.toml"


def lines(run):
    return [json.loads(line) for line in run.stdout.splitlines()]


def test_json_is_the_report_plus_the_file(scan, with_face, faceless, policy):
    run = reelguard("scan", faceless, with_face, "--policy", policy, "--json")
    assert lines(run) == [
        {"file": str(path)} | scan(path).model_dump(mode="json") for path in (faceless, with_face)
    ]
    assert (run.returncode, run.stderr) == (1, "")


def test_safe_video_exits_0_and_leaves_nothing_behind(faceless, tmp_path):
    run = reelguard("scan", faceless, cwd=tmp_path)
    assert (run.returncode, run.stdout.split()[:2]) == (0, ["safe", str(faceless)])
    assert list(tmp_path.iterdir()) == []


def test_unreadable_file_exits_3_and_does_not_stop_the_rest(with_face, policy, tmp_path):
    run = reelguard("scan", tmp_path / "gone.mp4", policy, with_face, "--policy", policy, "--json")
    gone, text, face = lines(run)
    assert (gone["error"]["code"], text["error"]["code"]) == ("cannot_open", "not_a_video")
    assert (run.returncode, face["verdict"]) == (3, "flagged")


@pytest.mark.slow
def test_file_that_brings_down_its_process_costs_no_other(faulty, faceless, with_face, policy):
    files = ["crash", faceless, "crash", "hog", "hang", "crash", with_face]
    settings = faulty(workers=1, stall_seconds=4, max_job_memory_bytes="300MiB")
    run = reelguard("scan", *files, "--policy", policy, "--json", env=settings)
    assert [line["file"] for line in lines(run)] == list(map(str, files))
    assert [line.get("verdict") or line["error"]["code"] for line in lines(run)] == [
        *("worker_crashed", "safe", "worker_crashed", "too_much_memory", "worker_hung"),
        *("worker_crashed", "flagged"),
    ]
    assert "Segmentation fault" in lines(run)[0]["error"]["message"]
    assert (run.returncode, run.stderr) == (3, "")


@pytest.mark.parametrize("setting", ["max_cpu_seconds", "lease_seconds", "stall_seconds"])
@pytest.mark.slow
def test_endless_native_call_is_ended_by_whichever_limit_comes_first(faulty, setting):
    (line,) = lines(reelguard("scan", "spin", "--json", env=faulty(**{setting: 1})))
    assert line["error"]["code"] == "too_much_work"
    assert f"REELGUARD_{setting.upper()})" in line["error"]["message"]


@pytest.mark.slow
def test_cpu_time_is_earned_by_what_has_been_read(minute_video):
    def scanned(**settings):
        environment = os.environ | variables({"max_cpu_seconds": 1} | settings)
        return lines(reelguard("scan", minute_video, "--json", env=environment))[0]

    assert scanned()["verdict"] == "safe"
    error = scanned(max_cpu_seconds=0.2, max_cpu_seconds_per_megabyte=0.001)["error"]
    assert error["code"] == "too_much_work"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_stopped_scan_leaves_no_process(faulty, faceless, long_video, how):
    # Ctrl-C reaches the whole group, and must stop even a process that is stuck.
    busy, send = ("spin", os.killpg) if how == signal.SIGINT else (long_video, os.kill)
    command = [REELGUARD, "scan", "--json", faceless, *[busy] * 20]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=faulty(workers=1), process_group=0, **pipes) as process:
        process.stdout.readline()
        children = psutil.Process(process.pid).children()
        send(process.pid, how)
        assert process.communicate(timeout=20) == (b"", b"")
    assert len(children) == 2
    eventually(lambda: not any(map(alive, children)), 5)


@pytest.mark.slow
def test_memory_that_a_large_file_took_is_given_back(tmp_path, faulty):
    def grey(time):
        return np.full((4320, 7680, 3), 100 * time, np.uint8)

    large = film(tmp_path / "8k.mp4", grey, seconds=2, rate=8, options={"preset": "ultrafast"})
    command = [REELGUARD, "scan", "--json", large, "hang"]
    with subprocess.Popen(command, env=faulty(threads=8), stdout=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["verdict"] == "safe"
        sizes = [child.memory_info().rss for child in psutil.Process(process.pid).children()]
        process.send_signal(signal.SIGINT)
    # Its own size, and the 512 MiB that are not worth giving back.
    assert max(sizes) < 750 * 2**20


def test_usage_errors_exit_2(faceless, tmp_path):
    bad_policy = reelguard("scan", faceless, "--policy", "strickt")
    assert (bad_policy.returncode, "strickt" in bad_policy.stderr) == (2, True)
    empty_folder = reelguard("scan", tmp_path)
    assert (empty_folder.returncode, "No videos" in empty_folder.stderr) == (2, True)


def test_folder_is_searched_by_content_and_says_what_it_skipped(faceless, tmp_path):
    (tmp_path / "week 1").mkdir()
    (tmp_path / "week 1" / "loop").symlink_to(tmp_path)
    shutil.copy(faceless, tmp_path / "week 1" / ".disguised.txt")
    (tmp_path / "notes.txt").write_text("Bring a pencil.")
    run = reelguard("scan", tmp_path, "--json")
    assert [line["file"] for line in lines(run)] == [str(tmp_path / "week 1" / ".disguised.txt")]
    assert (run.returncode, "notes.txt" in run.stderr) == (0, True)

    (tmp_path / "empty.mkv").touch()
    assert reelguard("scan", tmp_path).returncode == 3


def test_terminal_shows_progress_and_a_summary_in_which_names_stay_text(
    with_face, policy, tmp_path
):
    odd = shutil.copy(with_face, tmp_path / "[bold]\x1b[2J.mp4")
    screen, terminal = pty.openpty()
    command = [REELGUARD, "scan", odd, odd, "--policy", policy]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment):
        shown = b""
        os.close(terminal)
        while b"2 flagged" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert "━" in shown.decode(errors="ignore") and b"face_female from 0:02 to 0:0" in shown
    assert rb"[bold]\x1b[2J.mp4" in shown and b"\x1b[2J" not in shown


def test_help_names_every_built_in_policy():
    said = reelguard("scan", "--help").stdout
    assert [name for name in BUILT_IN if name not in said] == []
