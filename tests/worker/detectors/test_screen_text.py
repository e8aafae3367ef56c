"""The real networks, on video that is drawn here."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from reelguard.errors import DetectorError, UnreadableError
from reelguard.plugins import running_texts
from reelguard.policy import Policy, Rule
from reelguard.settings import Settings
from reelguard_worker.detectors.loading import LoadedDetector
from reelguard_worker.detectors.screen_text import SPEC, detector, networks
from reelguard_worker.examine import examine
from reelguard_worker.media.rendering import full_frame
from reelguard_worker.media.video import open_video
from tests.footage import film, scene, set_edits

POLICY = Policy(name="x", rules=[Rule(label="x", words=["glacier"], sources=["screen_text"])])
LINES = ["The glacier is melting", "Rivers carry the water", "and the sea will rise"]


@pytest.fixture(scope="module")
def read():
    loaded = LoadedDetector(SPEC, Settings(), Path(), lambda: None)

    def read(path):
        with path.open("rb") as file, open_video(file, Settings()) as video:
            (findings,) = examine(video, [loaded], POLICY.scan_options).findings
        return sorted(findings.items, key=lambda item: (item.start, item.box[1]))

    return read


@pytest.fixture
def readings(monkeypatch):
    """What the reader has made of each line that it was given."""
    texts, real = [], networks.Networks.read

    def recording(self, line):
        texts.append(real(self, line))
        return texts[-1]

    monkeypatch.setattr(networks.Networks, "read", recording)
    return texts


def slide(lines, size=24, top=40, shape=(640, 360), behind=None, **style):
    image = Image.new("RGB", shape, "white") if behind is None else Image.fromarray(behind)
    style = {"fill": "black", "font": ImageFont.load_default(size), "spacing": size / 2} | style
    ImageDraw.Draw(image).text((64, top), "\n".join(lines), **style)
    return np.array(image)


def still(folder, pixels):
    Image.fromarray(pixels).save(folder / "v.png")
    return folder / "v.png"


def texts(passages):
    return [passage.text for passage in passages]


def test_each_line_is_read_once_and_lasts_as_long_as_it_is_shown(read, readings, tmp_path):
    def picture(time):
        pixels = slide(LINES[: 1 + (time >= 2) + (4 <= time < 6)])
        pixels[-80:, -120:] = cv2.resize(scene(time), (120, 80))
        return pixels

    found = read(film(tmp_path / "v.mp4", picture, 8, rate=5))
    assert texts(found) == [text for text in readings if text] == LINES
    times = [time for line in found for time in (line.start, line.end)]
    assert times == pytest.approx([0, 8, 2, 8, 4, 6], abs=1)
    assert found[0].box == pytest.approx((0.1, 0.12, 0.38, 0.08), abs=0.03)
    assert [each.text for each in running_texts(found)] == ["\n".join(LINES)]


def test_one_letter_that_changes_in_the_smallest_text_is_noticed(read, tmp_path):
    lines = [f"we found the {word} under the table" for word in ("cat", "cot", "cut", "out")]

    def picture(time):
        return slide([lines[int(time / 1.2)]], 14, shape=(1280, 720), fill="grey")

    assert texts(read(film(tmp_path / "v.mp4", picture, 4.8, rate=5))) == lines


def test_text_that_fades_in_slowly_is_read(read, tmp_path):
    def picture(time):
        return slide(LINES[:1], fill=(255 - round(5 * time),) * 3)

    assert texts(read(film(tmp_path / "v.mp4", picture, 12, rate=1))) == LINES[:1]


def test_lines_that_scroll_are_followed_without_being_read_again(read, readings, tmp_path):
    def picture(time):
        return slide(LINES, top=220 - 50 * int(time))

    found = read(film(tmp_path / "v.mp4", picture, 4, rate=5))
    assert readings and sorted(readings) == sorted(LINES)
    assert texts(found) == LINES * 4


@pytest.mark.parametrize(("ink", "outline"), [("white", "black"), ("black", "white")])
def test_captions_over_moving_footage_are_read(read, tmp_path, ink, outline):
    def picture(time):
        style = {"fill": ink, "stroke_width": 2, "stroke_fill": outline}
        footage = cv2.resize(scene(time), (360, 640))
        return slide([LINES[int(time / 1.2)]], 22, 500, behind=footage, **style)

    assert set(texts(read(film(tmp_path / "v.mp4", picture, 3.6, rate=5)))) >= set(LINES)


def test_footage_without_text_yields_none(read, tmp_path):
    assert read(film(tmp_path / "v.mp4", scene, 4, rate=5)) == []


@pytest.mark.parametrize("angle", [20, 90, 180, 270])
def test_turned_text_is_read(read, tmp_path, angle):
    turned = Image.fromarray(slide(LINES[:1], top=170)).rotate(angle, Image.BICUBIC, expand=True)
    assert texts(read(still(tmp_path, np.array(turned)))) == LINES[:1]


def test_the_small_text_of_a_screen_recording_is_read(read, tmp_path):
    assert texts(read(still(tmp_path, slide(LINES, 13, shape=(1920, 1080))))) == LINES


def test_text_is_read_when_there_is_no_memory_left_for_full_frames(read, tmp_path, monkeypatch):
    monkeypatch.setattr(full_frame, "WHOLE_BYTES", 0)
    monkeypatch.setattr(full_frame, "MAX_BYTES", 0)

    def picture(time):
        return slide([LINES[int(time)]], 21, shape=(1920, 1080))

    assert texts(read(film(tmp_path / "v.mp4", picture, 3, rate=1))) == LINES


def test_each_track_is_read_apart(read, tmp_path):
    first, second = (lambda time, line=line: slide([line]) for line in LINES[:2])
    found = read(film(tmp_path / "v.mkv", first, 3, rate=2, tracks=[second]))
    assert sorted((line.track, line.text) for line in found) == [*enumerate(LINES[:2])]


def test_text_that_an_edit_list_skips_is_read_as_hidden(read, tmp_path):
    def picture(time):
        return slide([LINES[time >= 3]])

    path = film(tmp_path / "v.mp4", picture, 6, rate=5, muxer={"use_editlist": "1"})
    set_edits(path, (3, 3))
    assert {(line.text, line.hidden) for line in read(path)} == {
        (LINES[0], True),
        (LINES[1], False),
    }


def test_a_picture_with_too_much_text_is_refused_and_not_quoted(read, tmp_path, monkeypatch):
    monkeypatch.setattr(detector, "MAX_LENGTH", 10)
    with pytest.raises(UnreadableError, match="has more text than can be read") as refusal:
        read(still(tmp_path, slide(LINES)))
    assert "glacier" not in str(refusal.value)


def test_other_weights_are_refused(monkeypatch):
    monkeypatch.setattr(networks, "SPEC", replace(SPEC, version="00000000-00000000"))
    with pytest.raises(DetectorError, match="other weights"):
        networks.Networks(Settings())


def test_a_line_ends_when_the_picture_changes_its_shape(read, tmp_path):
    wide = film(tmp_path / "a.h264", lambda time: slide(LINES[:1], top=300), 2, rate=25)
    strip = film(tmp_path / "b.h264", lambda time: slide([], shape=(640, 100)), 3, rate=25)
    (tmp_path / "v.h264").write_bytes(wide.read_bytes() + strip.read_bytes())
    (line,) = read(tmp_path / "v.h264")
    assert line.end == pytest.approx(2, abs=1)
