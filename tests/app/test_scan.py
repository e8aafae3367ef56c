import json
import os
import pty
import shutil
import subprocess

import pytest

from tests.conftest import NO_FACES
from tests.serving import REELGUARD, reelguard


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
