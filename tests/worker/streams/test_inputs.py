"""What the streams' networks are shown."""

import numpy as np
import pytest

from reelguard.models.recipe import Geometry
from reelguard_worker.streams.inputs import STILL, Preparer
from tests.footage import HEIGHT, film, scene
from tests.reading import read

LETTERBOX, CROP = Geometry(size=112), Geometry(size=112, framing="crop")
CODINGS = {
    "h264": ("mp4", {}, "vectors"),
    "h264 without B-frames": ("mp4", {"options": {"bf": "0"}}, "vectors"),
    "h264 at 60 fps": ("mp4", {"rate": 60}, "vectors"),
    "wmv2": ("wmv", {"codec": "wmv2"}, "vectors"),
    "hevc": ("mp4", {"codec": "libx265"}, "flow"),
    "vp9": ("webm", {"codec": "libvpx-vp9"}, "flow"),
    "mjpeg": ("mov", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}, "flow"),
}


def prepare(path, kinds, geometry=LETTERBOX):
    preparer = Preparer(geometry, kinds)
    chunks = read(path, preparer.needs).chunks
    return [item for chunk in chunks for item in preparer.prepare(chunk)], preparer


def velocity(item):
    """Of the lower middle of the picture, where the scenery has most detail."""
    return (np.median(item.array[66:84, 28:84], axis=(0, 1)) - STILL) / 127


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("speed", [120, -60])
def test_known_pan_has_its_sign_and_size_in_every_codec(tmp_path, coding, speed):
    suffix, how, source = CODINGS[coding]
    path = film(tmp_path / f"v.{suffix}", lambda time: scene(time, speed=speed), 3, **how)
    items, preparer = prepare(path, ["vectors"])
    assert [item.second for item in items] == [0, 1, 2]
    assert preparer.motion_sources == {source}
    for item in items:
        assert velocity(item) == pytest.approx((-speed / HEIGHT, 0), abs=0.06)


@pytest.mark.parametrize("kind", ["vectors", "flow"])
def test_downward_movement_is_bright_in_dy(tmp_path, kind):
    path = film(tmp_path / "v.mp4", lambda time: np.roll(scene(), round(90 * time), axis=0), 1)
    (item,), _ = prepare(path, [kind])
    assert velocity(item) == pytest.approx((0, 90 / HEIGHT), abs=0.06)


def test_still_scene_is_mid_grey_and_repeats_its_picture(tmp_path):
    items, _ = prepare(film(tmp_path / "v.mp4", lambda time: scene(), 3), ["picture", "flow"])
    assert [item.repeated for item in items if item.kind == "picture"] == [False, True, True]
    for item in (item for item in items if item.kind == "flow"):
        assert np.abs(item.array.astype(int) - STILL).mean() < 1


def test_letterbox_keeps_the_sides_that_a_crop_loses(tmp_path):
    pixels = np.zeros((HEIGHT, 480, 3), np.uint8)
    pixels[:, :60] = 255
    path = film(tmp_path / "v.mp4", lambda time: pixels, 1)
    (boxed,), (cropped,) = (prepare(path, ["picture"], g)[0] for g in (LETTERBOX, CROP))
    assert boxed.array.shape == cropped.array.shape == (112, 112, 3)
    assert (boxed.array[56, 5].min() > 240, cropped.array.max() < 10) == (True, True)


def test_early_fusion_stacks_the_picture_and_its_flow(faceless):
    items, _ = prepare(faceless, ["picture", "flow", "early-colour", "early-grey"], CROP)
    first = {item.kind: item.array for item in items if item.second == 0}
    assert np.array_equal(first["early-colour"], np.dstack([first["picture"], first["flow"]]))
    assert np.array_equal(first["early-grey"][..., 1:], first["flow"])
