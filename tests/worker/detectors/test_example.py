"""The example of an outside detector, installed as its users would install it."""

import json
import os

import cv2
import numpy as np
import pytest

from tests.footage import film, slide
from tests.serving import Server, problem, reelguard

NO_CODES = {"name": "no-codes", "rules": [{"labels": ["qr_code"]}]}
BOTH = {"name": "both", "rules": [{"labels": ["qr_code", "face_female"]}]}
FACES = {"name": "faces", "rules": [{"labels": ["face_female"]}]}


def with_code(number):
    code = cv2.QRCodeEncoder.create().encode("https://videos.example/elsewhere")
    code = cv2.resize(code, (180, 180), interpolation=cv2.INTER_NEAREST)
    pixels = slide(number)
    pixels[520:700, 1080:1260] = (code if number % 2 else 255 - code)[..., np.newaxis]
    return pixels


@pytest.fixture(scope="module")
def lecture(tmp_path_factory):
    """Four slides of three seconds. The second, which is light, and the third have a code."""
    slides = [slide(0), with_code(1), with_code(2), slide(3)]
    path = tmp_path_factory.mktemp("lecture") / "v.mp4"
    return film(path, lambda time: slides[int(time / 3)], 12, rate=5)


def test_scan_finds_codes_and_runs_no_other_detector(with_qr, lecture, tmp_path):
    (policy := tmp_path / "p.toml").write_text('name = "p"\n[[rules]]\nlabels = ["qr_code"]')
    run = reelguard("scan", lecture, "--json", "--policy", policy, env=os.environ | with_qr)
    report = json.loads(run.stdout)
    assert (report["verdict"], report["scores"]) == ("review", {"qr": 0.9})
    (segment,) = report["segments"]
    assert (segment["start"], segment["end"]) == pytest.approx((3, 9), abs=2)
    assert segment["box"] == pytest.approx([0.85, 0.73, 0.125, 0.22], abs=0.02)
    assert "Unknown label 'qr_code'" in reelguard("scan", lecture, "--policy", policy).stderr


def test_service_runs_only_the_detectors_that_a_video_still_lacks(with_qr, lecture, tmp_path):
    def moderate(policy):
        server.http.post("/v1/policies", json=policy).raise_for_status()
        job = server.moderate(lecture.read_bytes(), policy=policy["name"])
        examined = server.http.get("/v1/stats").json()["stages"]["examine"]["count"]
        return job, [model["name"] for model in job["models"]], examined

    with Server(tmp_path / "data", workers=1, **with_qr) as server:
        job, *ran = moderate(NO_CODES)
        assert (job["verdict"], ran) == ("review", [["qr"], 1])
        (exhibit,) = server.exhibits(job)
        assert exhibit["segments"][0]["label"] == "qr_code"
        assert moderate(FACES)[1:] == (["nudenet-320n"], 2)
        job, *ran = moderate(BOTH)
        assert (job["scores"]["qr"], ran) == (0.9, [["nudenet-320n", "qr"], 2])
        names = [model["name"] for model in server.http.get("/v1/models").json()["items"]]
        assert {"nudenet-320n", "qr"} <= set(names)
        unknown = {"name": "x", "rules": [{"labels": ["qr_codes"]}]}
        assert problem(server.http.post("/v1/policies", json=unknown)) == (422, "invalid_policy")
