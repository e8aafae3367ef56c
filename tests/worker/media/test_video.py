"""Ticks, motion vectors, sound and further frames, all from the one pass."""

import av
import cv2
import numpy as np
import pytest

from reelguard.chunks import SAMPLE_RATE, TickView
from reelguard_worker.media.sampling.needs import Needs
from tests.footage import HEIGHT, face_during, film, overwrite, scene, set_edits, tone, truncate
from tests.reading import FRAMES, read

TICKS = Needs(ticks=frozenset([TickView(224)]), motion=True, sound=True)


def velocity(tick):
    return np.median(tick.vectors, axis=(0, 1))


@pytest.mark.parametrize(
    ("codec", "options"),
    [
        ("libx264", {"bf": "0"}),
        ("libx264", {}),
        ("mpeg2video", {"bf": "2"}),
        ("mpeg4", {"bf": "2"}),
    ],
)
def test_known_pan_gives_vectors_of_the_known_sign_and_size(tmp_path, codec, options):
    ticks = read(film(tmp_path / "v.mp4", codec=codec, options=options), TICKS).ticks
    assert [tick.second for tick in ticks] == list(range(6))
    for tick in ticks:
        assert velocity(tick) == pytest.approx((-60 / HEIGHT, 0), abs=0.03)


def test_vectors_turn_with_the_picture(tmp_path):
    path = film(
        tmp_path / "v.mp4",
        lambda time: np.rot90(scene(time)),
        prepare=lambda stream: stream.set_display_rotation(-90),
    )
    assert velocity(read(path, TICKS).ticks[2]) == pytest.approx((-60 / HEIGHT, 0), abs=0.03)


def test_codec_that_exports_no_vectors_gives_ticks_without_any(tmp_path):
    ticks = read(film(tmp_path / "v.webm", codec="libvpx-vp9"), TICKS).ticks
    assert [tick.vectors for tick in ticks] == [None] * 6


def test_ticks_are_the_same_whatever_else_is_asked_for(faceless):
    alone = read(faceless, TICKS, threads=1).ticks
    beside = read(faceless, Needs.of_all([TICKS, FRAMES]), threads=4).ticks
    for one, other in zip(alone, beside, strict=True):
        assert np.array_equal(one.views[TickView(224)], other.views[TickView(224)])
        assert np.array_equal(one.vectors, other.vectors)


def test_held_frame_gives_a_tick_for_each_of_its_seconds(tmp_path):
    times = [n / 30 + (8 if n > 45 else 0) for n in range(90)]
    ticks = read(film(tmp_path / "v.mkv", times=times), TICKS).ticks
    assert [tick.second for tick in ticks] == list(range(11))


def test_ticks_follow_the_edit_list(tmp_path):
    path = set_edits(film(tmp_path / "v.mp4", seconds=12), (2, 0), (3, 7))
    ticks = read(path, TICKS).ticks
    assert [tick.second for tick in ticks if not tick.hidden] == list(range(5))
    assert len([tick for tick in ticks if tick.hidden]) == pytest.approx(7, abs=1)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "webm"])
def test_sound_comes_in_whole_seconds_of_playback(tmp_path, suffix):
    def beep(times):
        return tone(times) * ((times >= 3) & (times < 4))

    codec = "libvpx" if suffix == "webm" else "libx264"
    sounds = read(film(tmp_path / f"v.{suffix}", codec=codec, sound=beep), TICKS).sounds
    loudness = {sound.second: sound.samples.std() for sound in sounds}
    assert [loudness[second] for second in range(6)] == pytest.approx(
        [0, 0, 0, 0.35, 0, 0], abs=0.08
    )
    assert len(sounds[3].samples) == SAMPLE_RATE
    assert np.abs(np.fft.rfft(sounds[3].samples)).argmax() == 440


def test_sound_is_not_decoded_unless_it_is_asked_for(tmp_path):
    video = read(film(tmp_path / "v.mp4", sound=tone))
    assert video.media.has_audio
    assert video.sounds == []


def test_detector_can_ask_for_more_frames_and_crop_them(tmp_path):
    path = film(tmp_path / "v.mp4", face_during((0.5, 0.55)), options={"bf": "0"})
    region = (0.0, 0.0, 0.5, 0.8)
    frames = read(path).chunks[0].more([(0.4, 0.6)], 0, 240)
    assert [round(frame.start * 30) for frame in frames] == list(range(12, 18))
    expected = scene(0.5, face=True)[:218, :240]
    assert cv2.absdiff(frames[3].crop(240, region), expected).mean() < 6


def test_slideshow_with_one_endless_gop_comes_in_bounded_chunks(tmp_path):
    path = film(
        tmp_path / "v.mp4", lambda t: scene(t)[:16, :64], 1000, rate=1, options={"g": "9999"}
    )
    video = read(path)
    assert len(video.frames) == 1000
    assert max(len(chunk.frames) for chunk in video.chunks) <= 300


def test_sound_that_cannot_be_decoded_is_unreadable_only_to_a_detector_that_listens(tmp_path):
    path = film(tmp_path / "v.mp4", sound=tone)
    assert read(path, TICKS).unreadable == ()
    with av.open(str(path)) as container:
        middle = [p for p in container.demux(audio=0) if p.size and 2 <= p.pts * p.time_base < 4]
    for packet in middle:
        overwrite(path, packet.pos, b"\x55" * packet.size)
    (part,) = read(path, TICKS).unreadable
    assert (part.start, part.end) == pytest.approx((2, 4), abs=0.1)
    assert read(path).unreadable == ()


@pytest.mark.parametrize("suffix", ["m4a", "mka"])
def test_file_of_sound_alone_is_heard_and_shows_when_it_is_cut(tmp_path, suffix):
    path, muxer = tmp_path / f"v.{suffix}", {"movflags": "faststart"} if suffix == "m4a" else {}
    with (
        av.open(str(film(tmp_path / "v.mp4", sound=tone))) as old,
        av.open(str(path), "w", options=muxer) as new,
    ):
        stream = new.add_stream_from_template(old.streams.audio[0])
        for packet in filter(lambda packet: packet.size, old.demux(audio=0)):
            packet.stream = stream
            new.mux(packet)
    whole = read(path, TICKS)
    assert (len(whole.sounds) >= 6, whole.unreadable) == (True, ())
    assert [part.reason for part in read(truncate(path, 0.5), TICKS).unreadable] == ["truncated"]
