"""Detectors see the picture that a viewer sees."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from reelguard.errors import UnreadableError
from reelguard_worker.media.rendering.display import Display, Orientation
from reelguard_worker.media.rendering.scaling import scale
from tests.footage import HEIGHT, WIDTH, film, scene, truncate
from tests.reading import read

UPRIGHT = scene(face=True)
EXPECTED = cv2.resize(UPRIGHT, (320, 181), interpolation=cv2.INTER_AREA)


def difference(pixels, expected=EXPECTED):
    return np.abs(pixels.astype(int) - expected).mean()


@pytest.mark.parametrize("quarter_turns", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_turned_and_mirrored_video_is_upright(tmp_path, quarter_turns, mirrored):
    stored = np.rot90(UPRIGHT[:, ::-1] if mirrored else UPRIGHT, -quarter_turns)
    path = film(
        tmp_path / "v.mp4",
        lambda time: stored,
        4,
        prepare=lambda stream: stream.set_display_rotation(90 * quarter_turns, hflip=mirrored),
    )
    video = read(path)
    assert (video.media.width, video.media.height) == (WIDTH, HEIGHT)
    assert max(difference(frame.views[320]) for frame in video.frames) < 4


def test_box_is_a_fraction_of_the_displayed_picture(scan, tmp_path):
    path = film(
        tmp_path / "v.mp4",
        lambda time: np.rot90(UPRIGHT),
        1,
        prepare=lambda stream: stream.set_display_rotation(-90),
    )
    left, top, width, height = scan(path).segments[0].box
    assert ((left + width / 2) * WIDTH, (top + height / 2) * HEIGHT) == pytest.approx(
        (120, 92), abs=12
    )
    assert width * WIDTH == pytest.approx(80, abs=20)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_wide_pixels_are_stretched(tmp_path, suffix):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    squeezed = cv2.resize(UPRIGHT, (WIDTH // 2, HEIGHT), interpolation=cv2.INTER_AREA)
    video = read(film(tmp_path / f"v.{suffix}", lambda time: squeezed, 4, prepare=widen))
    assert (video.media.width, video.media.height) == (WIDTH, HEIGHT)
    assert max(difference(frame.views[320]) for frame in video.frames) < 5


@pytest.mark.parametrize("transfer", ["pq", "hlg"])
def test_hdr_looks_like_the_ordinary_picture(tmp_path, transfer):
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
    nits = (UPRIGHT / 255) ** 2.4 @ np.transpose(to_bt2020) * 203
    if transfer == "pq":
        power = (nits / 10000) ** (2610 / 16384)
        signal = ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)
    else:
        light = (nits / 1000) ** (1 / 1.2)
        bright = 0.17883277 * np.log(np.maximum(12 * light - 0.28466892, 1e-6)) + 0.55991073
        signal = np.where(light <= 1 / 12, np.sqrt(3 * light), bright)

    def tag(stream):
        context = stream.codec_context
        context.color_trc = 16 if transfer == "pq" else 18
        context.color_primaries = context.colorspace = 9

    stored = (signal * 65535).astype(np.uint16)
    path = film(tmp_path / "v.mp4", lambda t: stored, 1, pix_fmt="yuv420p10le", prepare=tag)
    assert difference(cv2.resize(stored, (320, 181)) >> 8) > 10
    assert difference(read(path).frames[0].views[320]) < 5


def test_interlaced_picture_shows_one_field(tmp_path):
    woven = UPRIGHT.copy()
    woven[1::2] = np.roll(UPRIGHT, 40, axis=1)[1::2]
    options = {"flags": "+ildct+ilme", "x264-params": "tff=1", "crf": "12"}
    path = film(tmp_path / "v.ts", lambda time: woven, 1, options=options, pix_fmt="yuv444p")
    assert difference(read(path).frames[0].views[320]) < 5


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif", "tiff"])
def test_photo_is_turned_by_its_exif(scan, tmp_path, suffix):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(np.rot90(UPRIGHT)).save(tmp_path / f"v.{suffix}", exif=exif)
    report = scan(tmp_path / f"v.{suffix}")
    assert (report.media.width, report.media.height, report.media.duration) == (WIDTH, HEIGHT, 0)
    assert [reason.code for reason in report.reasons] == ["rule_matched"]
    assert difference(read(tmp_path / f"v.{suffix}").frames[0].views[320]) < 5


@pytest.mark.parametrize("suffix", ["gif", "webp", "png", "avif"])
def test_animation_is_examined_beyond_its_first_frame(scan, tmp_path, suffix):
    first, *rest = (Image.fromarray(scene(n / 2, face=4 <= n < 8)) for n in range(12))
    first.save(tmp_path / f"v.{suffix}", save_all=True, append_images=rest, duration=500)
    report = scan(tmp_path / f"v.{suffix}")
    assert report.media.duration == pytest.approx(6)
    assert [(segment.start, segment.end) for segment in report.segments] == [(2, 4)]


def test_every_page_of_a_tiff_is_examined(scan, tmp_path):
    first, *rest = (Image.fromarray(scene(n, face=n == 1)) for n in range(4))
    first.save(tmp_path / "v.tiff", save_all=True, append_images=rest)
    assert scan(tmp_path / "v.tiff").verdict == "flagged"


@pytest.mark.parametrize("drawn_in", ["colour", "alpha"])
def test_transparency_hides_nothing(scan, tmp_path, drawn_in):
    rgba = np.zeros((HEIGHT, WIDTH, 4), np.uint8)
    if drawn_in == "colour":
        rgba[..., :3] = UPRIGHT
    else:
        rgba[..., 3] = 255 - cv2.cvtColor(UPRIGHT, cv2.COLOR_RGB2GRAY)
    Image.fromarray(rgba).save(tmp_path / "v.png")
    assert scan(tmp_path / "v.png").segments


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_half_a_photo_is_never_safe(scan, tmp_path, suffix):
    path = tmp_path / f"v.{suffix}"
    Image.fromarray(scene()).save(path)
    assert scan(path).verdict == "safe"
    try:
        assert scan(truncate(path, 0.5)).verdict == "review"
    except UnreadableError as error:
        assert error.code == "damaged_file"


def test_tags_that_are_not_utf8_do_no_harm(scan, tmp_path):
    path = film(tmp_path / "v.mkv", prepare=lambda stream: stream.metadata.update(title="cafeX"))
    path.write_bytes(path.read_bytes().replace(b"cafeX", b"caf\xe9\xff"))
    with pytest.raises(UnicodeDecodeError):
        av.open(str(path))
    assert scan(path).verdict == "safe"


@pytest.mark.parametrize("suffix", ["jpg", "png", "avif"])
def test_movie_inside_a_motion_photo_is_examined(scan, tmp_path, faceless, with_face, suffix):
    path = tmp_path / f"v.{suffix}"
    Image.fromarray(scene()).save(path)
    photo = path.read_bytes()
    for trailer in (b"Image_UTC_Data1600000000000", faceless.read_bytes()):
        path.write_bytes(photo + (len(trailer) + 8).to_bytes(4) + b"mpvd" + trailer)
        assert (scan(path).verdict, scan(path).media.duration) == ("safe", 0)
    path.write_bytes(
        photo + (with_face.stat().st_size + 8).to_bytes(4) + b"mpvd" + with_face.read_bytes()
    )
    assert [(segment.track, segment.hidden) for segment in scan(path).segments] == [(1, True)]


@pytest.mark.parametrize("full_range", [False, True])
def test_quick_scaling_gives_the_same_picture(full_range):
    frame = av.VideoFrame.from_ndarray(cv2.resize(scene(face=True), (1920, 1080)))
    frame = frame.reformat(format="yuv420p", dst_color_range="JPEG" if full_range else "MPEG")
    exact, quick = (
        scale(frame, Display(Orientation(), 1), 320, quick=x).picture() for x in (False, True)
    )
    assert 0 < cv2.absdiff(exact, quick).mean() < 1.5
