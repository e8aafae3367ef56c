"""Files that are unusual but whole are safe, and their damaged copies are not."""

from fractions import Fraction

import imagecodecs
import numpy as np
import pytest

from tests.footage import film, overwrite, remux, scene, tone, video_packets, written

SLIDES = {"wmv": {"codec": "wmv2"}, "flv": {"codec": "flv"}}


@pytest.mark.parametrize("boxed", [False, True])
@pytest.mark.parametrize("kind", ["colour", "grey", "alpha", "16 bits", "float"])
def test_jpeg_xl_is_examined(scan, tmp_path, kind, boxed):
    def report(face):
        pixels = scene(face=face)
        pixels = {
            "grey": pixels[..., 1].copy(),
            "alpha": np.dstack([pixels, np.full((272, 480), 255, np.uint8)]),
            "16 bits": pixels.astype(np.uint16) * 257,
            "float": pixels.astype(np.float32) / 255,
        }.get(kind, pixels)
        data = imagecodecs.jpegxl_encode(pixels, 90, effort=1, usecontainer=boxed)
        return scan(written(tmp_path, data))

    safe = report(face=False)
    assert (safe.verdict, safe.media.width, safe.media.duration) == ("safe", 480, 0)
    assert report(face=True).verdict == "flagged"


def test_animated_jpeg_xl_is_never_safe(scan, tmp_path):
    data = imagecodecs.jpegxl_encode(np.stack([scene(), scene(face=True)]), effort=1)
    assert "animation" in scan(written(tmp_path, data)).reasons[0].message


@pytest.mark.parametrize("suffix", SLIDES)
def test_last_of_silent_slides_is_held_as_long_as_the_header_says(scan, tmp_path, suffix):
    def slides():
        how = SLIDES[suffix] | {"rate": Fraction(1, 5), "options": {"g": "1"}}
        return film(tmp_path / f"v.{suffix}", seconds=20, **how)

    report = scan(slides())
    assert report.verdict == "safe"
    assert (report.media.duration, report.coverage.examined) == pytest.approx((20, 20), abs=0.1)
    last = video_packets(path := slides())[-1][0]
    assert scan(overwrite(path, last, bytes(path.stat().st_size - last))).verdict == "review"
    assert scan(written(tmp_path, slides().read_bytes()[:last])).verdict == "review"


def paused(folder, suffix, **muxer):
    codec = "libvpx" if suffix == "webm" else "libx264"
    whole = film(
        folder / f"whole.{suffix}", seconds=9, sound=tone, codec=codec, options={"bf": "0"}
    )

    def keep(packet):
        return not 2.99 < packet.pts * packet.time_base < 5.99

    return remux(whole, folder / f"v.{suffix}", keep, muxer)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm", "flv"])
def test_paused_recording_is_safe(scan, tmp_path, suffix):
    report = scan(paused(tmp_path, suffix))
    assert (report.verdict, report.media.duration) == ("safe", pytest.approx(9, abs=0.1))


@pytest.mark.parametrize("suffix", ["mkv", "flv"])
@pytest.mark.parametrize("zeroed", [False, True])
def test_seconds_whose_bytes_are_gone_are_no_pause(scan, tmp_path, suffix, zeroed):
    path = film(tmp_path / f"v.{suffix}", seconds=9, sound=tone, options={"bf": "0"})
    data, packets = path.read_bytes(), video_packets(path)
    start, end = packets[90][0], packets[180][0]
    if suffix == "mkv":
        start, end = (data.rindex(b"\x1fC\xb6u", 0, at) for at in (start, end))
    report = scan(written(tmp_path, data[:start], bytes((end - start) * zeroed), data[end:]))
    assert report.verdict == "review"


@pytest.mark.parametrize("mode", ["0", "1"], ids=["188 bytes", "192 bytes"])
def test_zeros_are_padding_only_after_a_whole_frame(scan, tmp_path, mode):
    path = film(tmp_path / "v.ts", sound=tone, muxer={"mpegts_m2ts_mode": mode})
    data, keyframe = path.read_bytes(), video_packets(path)[90][0]
    for count in (192, 6144, 2**15):
        assert scan(written(tmp_path, data, bytes(count))).verdict == "safe"
    cut = keyframe + 5 * (192 if mode == "1" else 188)
    assert scan(written(tmp_path, data[:cut], bytes(6144))).verdict == "review"
    assert scan(written(tmp_path, data[:keyframe], bytes(keyframe))).verdict == "review"


def test_sparse_second_track_does_not_lengthen_the_video(scan, tmp_path):
    def keep(packet):
        if packet.stream_index:
            packet.duration = round(1.9 / packet.time_base)
        return not packet.stream_index or packet.is_keyframe

    options = {"bf": "0", "g": "57"}
    whole = film(tmp_path / "whole.mp4", seconds=2, tracks=[scene], options=options)
    assert scan(remux(whole, tmp_path / "v.mp4", keep)).media.duration == pytest.approx(2)
