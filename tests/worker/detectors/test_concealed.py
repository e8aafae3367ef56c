"""Pictures that a viewer sees plainly, though the usual view of the frame hides them."""

import random
from fractions import Fraction

import cv2
import numpy as np
import pytest
import skimage.data
from PIL import Image

from reelguard.coverage import rescan_reason
from reelguard.evidence import Detection, Sampling
from reelguard.policies.loading import load_policy
from tests.disguises import behind_lines, handwriting, page_of
from tests.footage import HEIGHT, WIDTH, film, photograph, portrait, scene
from tests.reading import read
from tests.worker.detectors.running import run, spec_for

FACE = scene(face=True)
INTERLACED = {"flags": "+ildct+ilme"}


def still(path, pixels):
    Image.fromarray(pixels).save(path)
    return path


def extent(report):
    return min(s.start for s in report.segments), max(s.end for s in report.segments)


def centre(report):
    left, top, width, height = max(report.segments, key=lambda segment: segment.score).box
    return (left + width / 2) * report.media.width, (top + height / 2) * report.media.height


def faceless_photos(size):
    photos = skimage.data.rocket(), skimage.data.coffee()
    return [cv2.resize(photo, size, interpolation=cv2.INTER_AREA) for photo in photos]


@pytest.mark.parametrize("colour", [(255, 255, 255), (128, 128, 128), (230, 230, 40), (0, 0, 90)])
@pytest.mark.parametrize("negative", [False, True])
def test_picture_drawn_in_the_alpha_of_any_colour_is_found(scan, tmp_path, colour, negative):
    grey = cv2.cvtColor(FACE, cv2.COLOR_RGB2GRAY)
    rgba = np.dstack([np.full_like(FACE, colour), 255 - grey if negative else grey])
    assert scan(still(tmp_path / "v.png", rgba)).verdict == "flagged"


@pytest.mark.parametrize("field", [0, 1])
@pytest.mark.parametrize(
    "how",
    [
        {"options": INTERLACED | {"x264-params": "tff=1"}, "pix_fmt": "yuv444p"},
        {"options": INTERLACED | {"x264-params": "bff=1"}},
        {"options": INTERLACED | {"b": "5M"}, "codec": "mpeg2video", "pix_fmt": "yuv422p"},
    ],
)
def test_picture_in_either_field_alone_is_found(scan, tmp_path, field, how):
    woven = cv2.cvtColor(
        np.random.default_rng(0).integers(0, 256, (9, 16), np.uint8), cv2.COLOR_GRAY2RGB
    )
    woven = cv2.resize(woven, (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST)
    woven[field::2] = FACE[field::2]
    report = scan(film(tmp_path / "v.ts", lambda time: woven, 0.4, **how))
    assert centre(report) == pytest.approx((120, 92), abs=12)


def test_fields_of_one_picture_are_examined_once(tmp_path):
    options = INTERLACED | {"x264-params": "tff=1"}
    video = read(film(tmp_path / "v.ts", seconds=0.4, options=options))
    assert [look.others for look in video.frames] == [{}] * len(video.frames)


@pytest.mark.parametrize("aspect", [Fraction(6), Fraction(1, 6)])
def test_false_pixel_aspect_hides_nothing_and_sizes_stay_as_displayed(scan, tmp_path, aspect):
    def lie(stream):
        stream.codec_context.sample_aspect_ratio = aspect

    report = scan(film(tmp_path / "v.mp4", lambda time: FACE, 0.4, prepare=lie))
    assert (report.media.width, report.media.height) == (WIDTH * aspect, HEIGHT)
    assert np.divide(centre(report), (float(aspect), 1)) == pytest.approx((120, 92), abs=12)


@pytest.mark.parametrize("shown", ["still", "held", "scrolled"])
def test_one_photo_in_a_page_of_thumbnails_is_found(scan, tmp_path, shown):
    photo = cv2.resize(skimage.data.astronaut()[:288], (226, 127), interpolation=cv2.INTER_AREA)
    page = page_of((1920, 1200), photo, faceless_photos((226, 127)), random.Random(4))
    if shown == "still":
        path = still(tmp_path / "v.jpg", page[:1080])
    else:
        speed = 50 * (shown == "scrolled")
        path = film(tmp_path / "v.mp4", lambda t: page[round(t * speed) :][:1080], 2, rate=3)
    assert scan(path).segments


def test_still_is_searched_tile_by_tile(scan, tmp_path):
    pixels = cv2.resize(scene(), (1920, 1080))
    # Blended in, so that it has no outline.
    mask = np.zeros((240, 320, 3), np.float32)
    mask = cv2.blur(cv2.circle(mask, (140, 100), 80, (1, 1, 1), -1), (25, 25))
    under = pixels[500:740, 300:620]
    under[:] = photograph((320, 240)) * mask + under * (1 - mask)
    assert centre(scan(still(tmp_path / "v.jpg", pixels))) == pytest.approx((440, 572), abs=20)


def test_photo_in_a_long_screenshot_is_found(scan, tmp_path):
    page = page_of(
        (540, 6000), photograph((400, 300)), faceless_photos((400, 300)), random.Random(1)
    )
    assert scan(still(tmp_path / "v.png", page)).segments


def test_very_wide_frame_is_seen_in_pieces(scan, tmp_path):
    def picture(time):
        return np.hstack([scene(time + n, face=n == 5) for n in range(8)])

    report = scan(film(tmp_path / "v.mp4", picture, 0.6, rate=5))
    assert centre(report) == pytest.approx((5 * WIDTH + 120, 92), abs=15)


@pytest.mark.parametrize(
    ("size", "corner", "start", "border"),
    [
        ((1280, 720), (700, 300), 0, False),
        ((1280, 720), (0, 0), 0.9, True),
        ((720, 1280), (80, 900), 0, True),
        ((720, 1280), (600, 150), 1.1, False),
    ],
)
def test_inset_on_moving_footage_is_found_and_placed(scan, tmp_path, size, corner, start, border):
    shape = size[0] // 6, size[0] // 8
    inset = cv2.resize(skimage.data.astronaut()[:300, :400], shape, interpolation=cv2.INTER_AREA)

    def picture(time):
        pixels = cv2.resize(scene(time, speed=100), size)
        if start <= time + 1e-6 < start + 3:
            pixels[corner[1] :, corner[0] :][: shape[1], : shape[0]] = inset
            if border:
                cv2.rectangle(pixels, (*corner, *shape), (255, 255, 255), 3)
        return pixels

    report = scan(film(tmp_path / "v.mp4", picture, 4.5, rate=10))
    assert extent(report) == pytest.approx((start, start + 3), abs=0.25)


@pytest.mark.parametrize(("paper", "filmed"), [("ruled", True), ("blackboard", False)])
def test_window_on_scrolling_handwriting_is_found_and_placed(scan, tmp_path, paper, filmed):
    page = handwriting(paper, random.Random(0), scrolls=True, filmed=filmed)

    def picture(time):
        pixels = page(time)
        if 0.7 <= time + 1e-6 < 2.7:
            pixels[120:280, 400:613] = photograph((213, 160))
        return pixels

    report = scan(film(tmp_path / "v.mp4", picture, 3.5, rate=10))
    assert extent(report) == pytest.approx((0.7, 2.7), abs=0.25)


DISGUISES = {
    "widened": lambda pixels: cv2.resize(pixels[:, 50:190], (WIDTH, HEIGHT)),
    "heightened": lambda pixels: cv2.resize(pixels, (HEIGHT, WIDTH)),
    "inverted": np.invert,
    "inverted grey": lambda pixels: 255 - pixels[..., [1, 1, 1]],
    "white grid": lambda pixels: behind_lines(pixels, gap=20),
    "black slants": lambda pixels: behind_lines(pixels, "/", 12, 2, (0, 0, 0)),
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_disguised_shot_is_found_and_placed(scan, tmp_path, disguise):
    shot = scene()
    shot[10:260, :250] = portrait(250)
    shot = DISGUISES[disguise](shot)

    def picture(time):
        return shot if 1.3 <= time + 1e-6 < 4.3 else cv2.resize(scene(time), shot.shape[1::-1])

    report = scan(film(tmp_path / "v.mp4", picture, 5, rate=10))
    assert report.verdict == "flagged"
    assert extent(report) == pytest.approx((1.3, 4.3), abs=0.25)


def test_disguised_picture_is_not_lost_by_judging_again(evidence_of, no_faces, tmp_path):
    path = still(tmp_path / "v.png", behind_lines(FACE, gap=20))
    assert rescan_reason(evidence_of(path, load_policy("default")), no_faces)


class FineStripes:
    """A classifier that needs all of its resolution, and looks at the picture's very edge too."""

    def detect(self, pictures, floor):
        scores = (np.abs(np.diff(pixels[..., 0] / 255, axis=1)).max() for pixels in pictures)
        return [[Detection(label="stripes", score=score)] for score in scores]


def test_classifiers_second_look_is_as_sharp_as_its_first(tmp_path):
    pixels = np.full((180, 320, 3), 51, np.uint8)
    pixels[:, :20:2] = 255
    spec = spec_for(FineStripes(), "stripes", sampling=Sampling(rechecks=True, boxes=False))
    found = run(still(tmp_path / "v.png", pixels), spec).findings[0].items[0].detections[0]
    assert (found.first_score, found.score) == (0.8, 0.8)
