"""A file that shows signs of truncation or damage is never safe, and the rest is still examined."""

import random
import re

import pytest

from reelguard.errors import UnreadableError
from tests.footage import (
    face_during,
    film,
    overwrite,
    remux,
    scene,
    tone,
    truncate,
    video_packets,
)

FAST_START = {"muxer": {"movflags": "faststart"}}
FRAGMENTED = {"muxer": {"movflags": "frag_keyframe+empty_moov"}}
CONTAINERS = {
    "mp4": ("mp4", FAST_START),
    "mp4 with sound": ("mp4", FAST_START | {"sound": tone}),
    "fragmented mp4": ("mp4", FRAGMENTED),
    "mkv": ("mkv", {}),
    "webm with no duration": ("webm", {"codec": "libvpx", "muxer": {"live": "1"}}),
    "ts": ("ts", {}),
    "mpg": ("mpg", {"codec": "mpeg2video"}),
    "avi": ("avi", {"codec": "mpeg4"}),
    "flv": ("flv", {}),
    "wmv": ("wmv", {"codec": "wmv2"}),
    "mxf": ("mxf", {"codec": "mpeg2video", "rate": 25}),
    "ivf": ("ivf", {"codec": "libvpx-vp9"}),
    "ogg": ("ogv", {"codec": "libvpx"}),
    "y4m": ("y4m", {"codec": "rawvideo", "rate": 2}),
    "gif": ("gif", {"codec": "gif", "pix_fmt": "rgb8", "rate": 5}),
    "apng": ("apng", {"codec": "apng", "pix_fmt": "rgb24", "rate": 2}),
}
CODECS = {
    "h264": ("mp4", {}),
    "hevc": ("mp4", {"codec": "libx265"}),
    "vp9": ("mp4", {"codec": "libvpx-vp9"}),
    "av1": ("mp4", {"codec": "libsvtav1"}),
    "mpeg4": ("mp4", {"codec": "mpeg4"}),
}


def make(tmp_path, kind, picture=scene, seconds=10, table=CONTAINERS):
    suffix, how = table[kind]
    return film(tmp_path / f"v.{suffix}", picture, seconds, **how)


def covers(report, time):
    return any(part.start <= time <= part.end for part in report.coverage.unreadable)


@pytest.mark.parametrize("kind", CONTAINERS)
@pytest.mark.slow
def test_video_is_safe_whole_and_never_when_cut_off(scan, tmp_path, kind):
    path = make(tmp_path, kind)
    assert scan(path).verdict == "safe"
    report = scan(truncate(path, 0.5137))
    assert report.verdict == "review"
    assert "truncated" in [reason.code for reason in report.reasons]
    assert report.coverage.examined == pytest.approx(5, abs=2)


@pytest.mark.parametrize("kind", ["mp4", "mkv", "flv", "avi"])
def test_header_gives_the_range_that_is_missing(scan, tmp_path, kind):
    path = make(tmp_path, kind, face_during((1, 3)))
    position, _, time = video_packets(path)[180]
    path.write_bytes(path.read_bytes()[:position])
    report = scan(path)
    assert report.verdict == "flagged"
    (missing,) = report.coverage.unreadable
    assert (missing.start, missing.end) == pytest.approx((time, 10), abs=0.3)


def test_last_frame_lost_is_forgiven(scan, tmp_path):
    path = make(tmp_path, "mp4")
    path.write_bytes(path.read_bytes()[:-10])
    assert scan(path).verdict == "safe"


def test_half_of_a_short_clip_is_not_forgiven(scan, tmp_path):
    path = make(tmp_path, "mp4", seconds=1)
    path.write_bytes(path.read_bytes()[: video_packets(path)[12][0]])
    assert scan(path).verdict == "review"


@pytest.mark.parametrize(("cut_at", "verdict"), [(75, "safe"), (20, "review")])
def test_start_in_mid_gop_is_forgiven_under_a_second(scan, tmp_path, cut_at, verdict):
    path = make(tmp_path, "ts")
    path.write_bytes(path.read_bytes()[video_packets(path)[cut_at][0] :])
    assert scan(path).verdict == verdict


def test_mp4_cut_off_before_its_index_names_the_cause(scan, tmp_path):
    with pytest.raises(UnreadableError, match="index is missing"):
        scan(truncate(film(tmp_path / "v.mp4"), 0.5))


@pytest.mark.parametrize("codec", CODECS)
def test_zeroed_packets_in_a_gop_tail_that_is_skipped_are_noticed(scan, tmp_path, codec):
    path = make(tmp_path, codec, table=CODECS)
    for position, size, _ in video_packets(path)[84:87]:
        overwrite(path, position, bytes(size))
    report = scan(path)
    assert report.verdict == "review"
    assert covers(report, 2.95)
    assert 7 < report.coverage.examined < 10


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_zeros_inside_a_packet_are_noticed_though_the_decoder_conceals_them(scan, tmp_path, codec):
    path = make(tmp_path, codec, table=CODECS)
    position, size, time = video_packets(path)[90 if codec == "h264" else 0]
    report = scan(overwrite(path, position + size - 1000, bytes(512)))
    assert [reason.code for reason in report.reasons] == ["damaged"]
    assert covers(report, time + 1)


@pytest.mark.parametrize("kind", ["mp4", "mkv", "ts", "flv", "avi", "webm with no duration"])
@pytest.mark.parametrize("filler", ["zeros", "noise"])
@pytest.mark.slow
def test_video_after_a_damaged_part_is_still_examined(scan, tmp_path, kind, filler):
    path = make(tmp_path, kind, face_during((16, 18)), 19)
    packets = video_packets(path)
    start, end = packets[100][0], packets[140][0]
    junk = bytes(end - start) if filler == "zeros" else random.Random(1).randbytes(end - start)
    report = scan(overwrite(path, start, junk))
    assert report.coverage.unreadable
    # AVI has no timestamps to place a hole by, and FFmpeg's FLV reader gives up at noise.
    assert kind == "avi" or covers(report, 4)
    if (kind, filler) != ("flv", "noise"):
        assert report.verdict == "flagged"
        assert kind == "avi" or report.segments[-1].start == pytest.approx(16, abs=0.3)


def test_jump_in_a_broadcast_is_a_missing_part(scan, tmp_path):
    whole = film(tmp_path / "whole.mp4", seconds=12, sound=tone)
    report = scan(remux(whole, tmp_path / "v.ts", lambda p: not 2.99 < p.pts * p.time_base < 5.99))
    assert [reason.code for reason in report.reasons] == ["missing"]
    assert report.coverage.examined == pytest.approx(9, abs=0.3)


@pytest.mark.parametrize("kind", ["mp4 with sound", "mkv", "ts", "avi", "fragmented mp4"])
def test_scrambled_bytes_give_a_report_or_a_named_error(scan, tmp_path, kind):
    path, chance = make(tmp_path, kind, seconds=3), random.Random(kind)
    whole, reports = path.read_bytes(), []
    for attempt in range(15):
        data = bytearray(whole)
        for _ in range(8):
            data[chance.randrange(2000 if attempt % 2 else len(data))] = chance.randrange(256)
        path.write_bytes(data)
        try:
            reports.append(scan(path))
        except UnreadableError as error:
            assert error.message
    assert reports
    assert all(r.coverage.longest_gap <= 1.05 for r in reports if r.verdict == "safe")


@pytest.mark.parametrize("kind", sorted(set(CONTAINERS) - {"y4m"}))
def test_download_that_stopped_in_a_preallocated_file_is_never_safe(scan, tmp_path, kind):
    path = make(tmp_path, kind)
    half = path.stat().st_size // 2
    assert scan(overwrite(path, half, bytes(half))).verdict == "review"


def fragments(path):
    return [found.start() - 4 for found in re.finditer(b"moof", path.read_bytes())]


@pytest.mark.parametrize("skip", [0, 8], ids=["with its header", "after its header"])
def test_fragment_whose_index_is_zeroed_is_never_safe(scan, tmp_path, skip):
    path = make(tmp_path, "fragmented mp4")
    assert scan(overwrite(path, fragments(path)[-1] + skip, bytes(64))).verdict == "review"


def test_fragment_left_out_is_a_missing_part(scan, tmp_path):
    path = film(tmp_path / "v.mp4", seconds=10, muxer={"movflags": "frag_keyframe+dash"})
    data, starts = path.read_bytes(), fragments(path)
    path.write_bytes(data[: starts[1]] + data[starts[2] :])
    assert covers(scan(path), 4.5)


def test_cut_between_fragments_shows_against_the_segment_index(scan, tmp_path):
    path = film(tmp_path / "v.mp4", muxer={"movflags": "frag_keyframe+dash+global_sidx"})
    assert scan(path).verdict == "safe"
    path.write_bytes(path.read_bytes()[: fragments(path)[1]])
    assert scan(path).verdict == "review"


def test_fragments_before_a_cut_inside_an_index_are_examined(scan, tmp_path):
    path = make(tmp_path, "fragmented mp4", face_during((1, 3)))
    path.write_bytes(path.read_bytes()[: fragments(path)[2] + 100])
    assert {reason.code for reason in scan(path).reasons} == {"rule_matched", "truncated"}


def test_gif_whose_reader_stops_early_is_never_safe(scan, tmp_path):
    path = make(tmp_path, "gif")
    assert scan(overwrite(path, video_packets(path)[25][0] - 2048, bytes(4096))).verdict == "review"


def test_transport_stream_cut_at_a_multiple_of_another_packet_size_is_noticed(scan, tmp_path):
    path = make(tmp_path, "ts")
    path.write_bytes(path.read_bytes()[: 192 * 300])
    assert scan(path).verdict == "review"


def test_joined_recordings_whose_packet_counters_restart_are_whole(scan, tmp_path, faceless):
    def half(start):
        def keep(packet):
            return start <= packet.pts * packet.time_base < start + 3

        muxer = {"mpegts_copyts": "1", "output_ts_offset": "1"}
        return remux(faceless, tmp_path / "part.ts", keep, muxer).read_bytes()

    (tmp_path / "v.ts").write_bytes(half(0) + half(3))
    report = scan(tmp_path / "v.ts")
    assert (report.verdict, report.media.duration) == ("safe", pytest.approx(6, abs=0.01))


def test_avi_written_to_a_pipe_is_whole(scan, tmp_path):
    path = make(tmp_path, "avi")
    overwrite(path, path.read_bytes().index(b"strh") + 40, (2**30).to_bytes(4, "little"))
    report = scan(path)
    assert (report.verdict, report.media.duration) == ("safe", pytest.approx(10))
