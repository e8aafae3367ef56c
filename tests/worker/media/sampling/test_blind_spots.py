"""Each way in which fast decoding can miss a face with no error."""

from fractions import Fraction

import av
import numpy as np
import pytest

from reelguard_worker.media.packets import gops
from tests.footage import face_during, film, portrait, remux, scene, set_edits, tone
from tests.reading import every_view, read

CODINGS = {
    "h264": ("mp4", {}),
    "h264 without B-frames": ("mp4", {"options": {"bf": "0", "g": "30"}}),
    "h264 with short GOPs": ("mp4", {"options": {"g": "7"}}),
    "h264 open GOP": ("mkv", {"options": {"x264-params": "open-gop=1:b-adapt=0", "g": "50"}}),
    "h264 intra refresh": ("ts", {"options": {"x264-params": "intra-refresh=1", "g": "40"}}),
    "h264 interlaced": ("ts", {"options": {"flags": "+ildct+ilme"}}),
    "h264 in avi": ("avi", {}),
    "raw h264": ("h264", {}),
    "hevc open GOP": ("mp4", {"codec": "libx265", "options": {"g": "50"}}),
    "vp8": ("webm", {"codec": "libvpx"}),
    "vp9": ("webm", {"codec": "libvpx-vp9"}),
    "av1": ("mp4", {"codec": "libsvtav1"}),
    "mpeg2 open GOP": ("mpg", {"codec": "mpeg2video", "options": {"g": "45", "bf": "2"}}),
    "mpeg4": ("avi", {"codec": "mpeg4", "options": {"bf": "2"}}),
    "mjpeg": ("mov", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
    "wmv2": ("wmv", {"codec": "wmv2"}),
    "29.97 fps": ("mp4", {"rate": Fraction(30000, 1001)}),
    "60 fps": ("mp4", {"rate": 60}),
}


def spans(report):
    return [(segment.start, segment.end) for segment in report.segments]


def near(*expected, within=0.25):
    return [pytest.approx(span, abs=within) for span in expected]


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.slow
def test_every_whole_second_is_found_and_placed(scan, tmp_path, coding):
    suffix, how = CODINGS[coding]
    inserts = (0.1, 1.1), (2.9, 3.9), (5.5, 6.5)
    report = scan(film(tmp_path / f"v.{suffix}", face_during(*inserts), 8, **how))
    assert spans(report) == near(*inserts, within=0.3)
    assert report.coverage.unreadable == ()
    assert report.coverage.longest_gap <= 1.0
    assert report.coverage.examined == pytest.approx(8, abs=0.1)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_frame_held_for_minutes_is_examined(scan, tmp_path, suffix):
    # Frame 41 is a B-frame that nothing refers to, and its packet claims a thirtieth of a second.
    times = [n / 30 + (180 if n > 41 else 0) for n in range(90)]
    options = {"x264-params": "b-adapt=0:b-pyramid=0:scenecut=0"}
    picture = face_during((41 / 30, 42 / 30))
    report = scan(film(tmp_path / f"v.{suffix}", picture, times=times, options=options, sound=tone))
    assert spans(report) == near((1.37, 181.4))
    assert report.coverage.unreadable == ()


def test_slideshow_has_every_slide_examined(scan, tmp_path):
    report = scan(film(tmp_path / "v.mp4", face_during((3, 4)), 8, rate=1))
    assert spans(report) == near((3, 4), within=0.01)


def test_last_frame_is_examined_since_players_leave_it_on_screen(scan, tmp_path):
    assert spans(scan(film(tmp_path / "v.mp4", face_during((3.45, 9)), 3.5))) == near((3.47, 3.5))


def test_last_frame_lasts_while_the_sound_plays_on(scan, tmp_path):
    whole = film(tmp_path / "whole.mp4", face_during((0, 9)), sound=tone)
    path = remux(whole, tmp_path / "v.mp4", lambda p: p.stream.type == "audio" or p.pts == 0)
    report = scan(path)
    assert spans(report) == near((0, 6))
    assert report.coverage.examined == pytest.approx(6, abs=0.1)


def test_part_trimmed_by_an_edit_list_is_examined_and_marked_hidden(scan, tmp_path):
    path = set_edits(film(tmp_path / "v.mp4", face_during((0, 2), (10, 12)), 12), (3, 5))
    report = scan(path)
    assert report.media.duration == pytest.approx(3)
    assert report.verdict == "flagged"
    assert [segment.hidden for segment in report.segments] == [True, True]
    assert spans(report) == near((0, 2), (10, 12))


def test_times_follow_the_edit_list(scan, tmp_path):
    report = scan(set_edits(film(tmp_path / "v.mp4", face_during((8, 10)), 12), (2, 0), (5, 7)))
    assert (report.media.duration, report.coverage.examined) == pytest.approx((7, 7))
    assert spans(report) == near((3, 5))
    assert not report.segments[0].hidden


def test_short_piece_looped_by_an_edit_list_is_examined(scan, tmp_path):
    path = set_edits(film(tmp_path / "v.mp4", face_during((0.3, 0.6)), 3), *[(0.3, 0.3)] * 20)
    shown = [(s.start, s.end) for s in scan(path).segments if not s.hidden]
    assert shown == near((0, 6), within=0.3)


@pytest.mark.parametrize("sound", [None, tone])
def test_joined_transport_streams_continue_the_timeline(scan, tmp_path, sound):
    first = film(tmp_path / "a.ts", sound=sound).read_bytes()
    second = film(tmp_path / "b.ts", face_during((2, 4)), sound=sound).read_bytes()
    (tmp_path / "joined.ts").write_bytes(first + second)
    report = scan(tmp_path / "joined.ts")
    assert spans(report) == near((8, 10), within=0.3)
    assert report.media.duration == pytest.approx(12, abs=0.15)
    assert report.coverage.unreadable == ()


def test_joined_stream_with_another_size_and_headers_sent_once_is_read(scan, tmp_path):
    first = film(tmp_path / "a.h264", seconds=3).read_bytes()
    narrow = face_during((4, 6))
    second = film(tmp_path / "b.h264", lambda time: narrow(time)[:, :320]).read_bytes()
    headers = second[: second.index(b"\0\0\1\x06")]
    (tmp_path / "joined").write_bytes(first + headers + second.replace(headers, b""))
    report = scan(tmp_path / "joined")
    assert spans(report) == near((7, 9), within=0.3)
    assert report.coverage.unreadable == ()


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm", "flv", "avi", "wmv", "ogv"])
def test_second_file_joined_on_is_never_safe(scan, tmp_path, suffix):
    codec = {"webm": "libvpx", "ogv": "libvpx", "wmv": "wmv2"}.get(suffix, "libx264")
    parts = [
        film(tmp_path / f"{n}.{suffix}", picture, 3, codec=codec).read_bytes()
        for n, picture in enumerate([scene, face_during((0, 3))])
    ]
    (tmp_path / "joined").write_bytes(b"".join(parts))
    assert scan(tmp_path / "joined").verdict != "safe"


def test_track_that_begins_partway_through_is_never_safe(scan, tmp_path):
    def part(name, picture, pid):
        muxer = {"mpegts_start_pid": pid, "muxrate": "4M"}
        return film(tmp_path / name, picture, 12, muxer=muxer).read_bytes()

    plain = part("a.ts", scene, "256")
    (tmp_path / "joined").write_bytes(plain + part("b.ts", face_during((0, 12)), "300") + plain)
    assert scan(tmp_path / "joined").verdict != "safe"


def test_every_video_track_is_examined(scan, tmp_path):
    report = scan(film(tmp_path / "v.mkv", tracks=[face_during((2, 4))]))
    assert [segment.track for segment in report.segments] == [1]
    assert report.media.video_tracks == 2


def test_cover_art_is_examined_but_is_not_the_video(scan, tmp_path, faceless):
    with av.open(str(faceless)) as old, av.open(str(tmp_path / "v.mp4"), "w") as new:
        video, cover = new.add_stream_from_template(old.streams[0]), new.add_stream("png")
        cover.width, cover.height, cover.pix_fmt = 200, 200, "rgb24"
        cover.disposition = av.stream.Disposition.attached_pic
        new.mux(cover.encode(av.VideoFrame.from_ndarray(portrait(200))) + cover.encode())
        for packet in filter(lambda packet: packet.size, old.demux()):
            packet.stream = video
            new.mux(packet)
    report = scan(tmp_path / "v.mp4")
    assert (report.media.width, report.media.video_tracks) == (480, 1)
    assert [(segment.track, segment.hidden) for segment in report.segments] == [(1, True)]


@pytest.mark.parametrize("coding", ["h264", "h264 open GOP", "hevc open GOP", "h264 intra refresh"])
def test_low_bit_rate_video_is_decoded_exactly_as_a_player_would(tmp_path, coding):
    suffix, how = CODINGS[coding]
    how = how | {"options": how.get("options", {}) | {"b": "60k"}}
    path = film(tmp_path / f"v.{suffix}", face_during((0, 10)), 10, **how)
    exact, frames = every_view(path), read(path).frames
    assert len(frames) >= 10
    for frame in frames:
        assert np.array_equal(frame.views[320], exact[round(frame.places[0].start * 30)])


def test_change_in_one_corner_is_scored(scan, tmp_path):
    def picture(time):
        pixels = scene()
        if time >= 3:
            pixels[-90:, -90:] = portrait(90)
        return pixels

    report = scan(film(tmp_path / "v.mp4", picture))
    assert spans(report) == near((3, 6))


def test_slow_fade_adds_up_to_a_change(scan, tmp_path):
    def picture(time):
        return (scene() * (1 - time / 80) + scene(face=True) * (time / 80)).astype(np.uint8)

    assert scan(film(tmp_path / "v.mp4", picture, 80, rate=2)).verdict == "flagged"


def test_still_picture_is_scored_once_and_counts_as_examined(scan, tmp_path):
    report = scan(film(tmp_path / "v.mp4", lambda time: scene(face=True), 10))
    assert report.coverage.frames_scored <= 2
    assert report.coverage.examined == pytest.approx(10)
    assert spans(report) == near((0, 10), within=0.01)


@pytest.mark.parametrize("codec", ["libx264", "libx265", "libvpx-vp9"])
def test_gop_too_long_to_hold_is_read_in_pieces(scan, tmp_path, monkeypatch, codec):
    monkeypatch.setattr(gops, "MAX_GOP", gops.GopLimit(size=2**30, packets=150))
    inserts = (3.5, 4.5), (7.7, 8.7), (11, 12)
    path = film(tmp_path / "v.mkv", face_during(*inserts), 14, codec=codec, options={"g": "300"})
    report = scan(path)
    assert spans(report) == near(*inserts)
    assert report.coverage.unreadable == ()
    assert report.coverage.longest_gap <= 1.0
