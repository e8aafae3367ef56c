import os
from functools import partial

import cv2
import numpy as np
import pytest

from reelguard.settings import Settings
from reelguard_worker.detectors.nudity import LABELS
from reelguard_worker.detectors.nudity.detector import NudityDetector, weights
from reelguard_worker.runtimes.cpu import CpuNetwork, take_rgb_bytes
from tests.footage import portrait, scene


@pytest.fixture(scope="module")
def makers():
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from nudenet import nudenet

    return nudenet


@pytest.mark.parametrize(("precision", "tolerance"), [("f32", 1e-4), ("auto", 0.03)])
@pytest.mark.parametrize("size", [(320, 192), (192, 320), (320, 320)])
def test_scores_equal_onnx_runtimes_on_the_same_pixels(makers, precision, tolerance, size):
    pixels = cv2.resize(scene(face=True), size)
    scaled = pixels.transpose(2, 0, 1)[None].astype(np.float32) / 255
    theirs = makers.NudeDetector().onnx_session.run(None, {"images": scaled})[0][0]
    prepare = partial(take_rgb_bytes, pixels.shape[:2])
    ours = CpuNetwork(weights(), precision, prepare=prepare).run(pixels[None])[0][0]
    assert theirs[4:].max() > 0.4
    assert ours[4:].max(axis=1) == pytest.approx(theirs[4:].max(axis=1), abs=tolerance)


def test_detection_equals_its_makers_when_their_network_is_given_rgb(makers):
    (theirs,) = makers.NudeDetector().detect(portrait(320))
    ours = max(
        NudityDetector(Settings(precision="f32")).detect([portrait(320)], 0.25)[0],
        key=lambda found: found.score,
    )
    assert (ours.label, ours.score) == (theirs["class"].lower(), round(theirs["score"], 3))
    assert np.multiply(ours.box, 320) == pytest.approx(theirs["box"], abs=1.5)


def test_labels_are_in_the_order_of_the_networks_outputs(makers):
    assert [label.upper() for label in LABELS] == vars(makers)["__labels"]


def test_network_that_was_kept_compiled_is_used_only_while_it_is_whole(tmp_path):
    def detections():
        detector = NudityDetector(Settings(cache_dir=tmp_path))
        return list(detector.detect([scene(face=True)[:192, :320]], 0.2)[0])

    fresh = detections()
    (kept,) = (tmp_path / "compiled").iterdir()
    whole, written = kept.read_bytes(), kept.stat().st_mtime_ns
    assert fresh
    assert (detections(), kept.stat().st_mtime_ns) == (fresh, written)
    kept.write_bytes(whole[:-2_000_000] + bytes(2_000_000))
    assert detections() == fresh
