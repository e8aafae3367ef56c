"""`reelguard evaluate` with the default detector, where a face stands in for what is forbidden."""

import json
import os

import cv2
import pytest

from tests.conftest import NO_FACES
from tests.footage import film, portrait, scene
from tests.serving import reelguard


def with_face(share):
    def picture(time):
        pixels = scene(time)
        under = pixels[10:210, 20:220]
        under[:] = cv2.addWeighted(
            portrait(200), share * (time > 0.7), under, 1 - share * (time > 0.7), 0
        )
        return pixels

    return picture


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    shares = {"faces": (1, 0.9, 0, 0), "Safe": (0, 0, 0, 1)}
    for label, each in shares.items():
        (folder / "videos" / label).mkdir(parents=True)
        for number, share in enumerate(each):
            film(folder / "videos" / label / f"{number}.mp4", with_face(share), 2, rate=10)
    (folder / "videos/faces/notes.txt").write_text("not a video")
    (folder / "no-faces.toml").write_bytes(NO_FACES)
    return folder


def evaluate(folder, *options):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "COLUMNS": "120"}
    return reelguard(
        "evaluate", "videos", "--policy", "no-faces.toml", *options, cwd=folder, env=environment
    )


def test_table_shows_recall_against_false_alarms_and_needs_no_torch(folder):
    run = evaluate(folder, "--json")
    sweep = json.loads(run.stdout)["thresholds"]
    at = {point["threshold"]: point for point in sweep["points"]}
    assert (sweep["harmful_videos"], sweep["safe_videos"]) == (4, 4)
    assert list(sweep["unreadable"]) == ["videos/faces/notes.txt"]
    assert (at[0.7]["recall"], at[0.7]["false_alarms"]) == (0.5, 1)
    assert at[0.7]["false_alarms_per_hour"] == pytest.approx(3600 / 8)
    assert (at[0.95]["recall"], at[0.95]["false_alarms"]) == (0, 0)
    assert " torch\n" not in run.stderr


@pytest.mark.slow
def test_written_policy_meets_the_recall_when_scan_runs_it(folder):
    run = evaluate(folder, "--recall", "50%", "--write-policy", "ours.toml")
    assert run.returncode == 0, run.stderr
    assert "false alarms an hour" in run.stdout
    scanned = reelguard("scan", "videos/faces", "--policy", "ours.toml", "--json", cwd=folder)
    verdicts = [json.loads(line)["verdict"] for line in scanned.stdout.splitlines()]
    # The safe video with a face in it scores as high as these, so nothing may be flagged.
    assert sorted(verdicts) == ["review", "review", "safe", "safe"]
    assert (
        "ours.toml exists"
        in evaluate(folder, "--recall", ".5", "--write-policy", "ours.toml").stderr
    )


@pytest.mark.parametrize(
    ("recall", "message"), [("1", "No threshold gives a recall of 100.0%"), ("most", "like 0.95")]
)
def test_recall_that_cannot_be_met_writes_nothing(folder, recall, message):
    run = evaluate(folder, "--recall", recall)
    assert (run.returncode, (folder / "tuned.toml").exists()) == (2, False)
    assert message in run.stderr
