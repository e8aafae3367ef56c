"""Captions are read as a viewer would read them, from a video's tracks or from a file."""

from fractions import Fraction

import av
import pytest

from reelguard.errors import UnreadableError
from reelguard_worker.media.sampling.needs import Needs
from reelguard_worker.media.sources.caption_files import MAX_BYTES, MAX_LINES
from tests.footage import film, written
from tests.reading import FRAMES
from tests.worker.media.words import WORDS, read_words, subtitle

SRT = "1\n00:00:01,000 --> 00:00:02,500\nUn café\n42\n\n2\n00:00:02,000 --> 00:00:04,000\nplum\n"
WEBVTT = (
    "WEBVTT\nKind: captions\n\nNOTE by hand\n\nfirst\n00:01.000 --> 00:02.500 line:0\nUn café\n42"
    "\n\nNOTE\nagain\n\nsecond\n00:02.000 --> 00:04.000\npl<00:03.000><c>u<00:03.500>m</c>\n"
)
ASS = (
    "[Script Info]\n\n[Events]\n"
    "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
    "Dialogue: 0,0:00:01.00,0:00:02.50,Default,,0,0,0,,Un café\\N42\n"
    "Comment: 0,0:00:01.00,0:00:02.50,Default,,0,0,0,,by hand\n"
    "Dialogue: 0,0:00:02.00,0:00:04.00,Default,,0,0,0,,plum\n"
)
CUES = [(1, 2.5, "Un café\n42"), (2, 4, "plum")]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return film(tmp_path_factory.mktemp("captions") / "v.mp4", seconds=4, rate=10)


def cues_in(folder, data):
    return [(x.start, x.end, x.text) for x in read_words(written(folder, data)).cues]


def refusal(folder, data, *needs):
    with pytest.raises(UnreadableError) as caught:
        read_words(written(folder, data), *needs)
    return caught.value


@pytest.mark.parametrize(
    ("codec", "data", "text"),
    [
        ("subrip", b"p<b></b>l<x>u</x>m &amp; {\\an8}pear", "plum & pear"),
        ("subrip", b"<a plum> {a pear} 1 < 2<br>fig", "<a plum> {a pear} 1 < 2\nfig"),
        ("webvtt", b"<v Ann>pl<c.red>&#117;</c>m", "plum"),
        ("ass", rb"0,0,,,0,0,0,,p{\i1}l{note}um,\Npear{\p1}m 0 0 l 9 9{\p0}s", "plum,\npears"),
        ("ass", rb"0,0,,,0,0,0,,{\p1\pos(1,1)}m 0 0 l 9 9{\p}plu{}m 1 2", "plum 1 2"),
        ("ass", rb"0,0,,,0,0,0,,pe{\p1}plum{\p0}ar", "pear\nplum"),
        ("webvtt", b"<ruby>pl<rt>a</rt>um<rt.x>fig</ruby> pe<rt>ar", "plum pear\na fig"),
    ],
)
def test_markup_is_resolved_and_no_word_is_lost(tmp_path, video, codec, data, text):
    tracks = ("subrip", [(0, 1, b"first")]), (codec, [(1, 2, data)])
    found = read_words(subtitle(tmp_path / "v.mkv", video, *tracks))
    cues = [(x.source, x.track, x.start, x.end, x.text) for x in found.cues]
    assert cues == [("captions", 0, 0, 1, "first"), ("captions", 1, 1, 3, text)]
    assert found.coverage.unreadable == ()


@pytest.mark.parametrize(("codec", "why"), [("dvd_subtitle", "pictures"), ("subrip", "decoded")])
def test_track_that_cant_be_read_counts_only_if_captions_are_needed(tmp_path, video, codec, why):
    path = subtitle(tmp_path / "v.mkv", video, (codec, [(1, 1, b"\x80\0\0\xff")]))
    (part,) = read_words(path).coverage.unreadable
    assert (part.source, part.track, part.start, why in part.detail) == ("captions", 0, 1, True)
    usual = read_words(path, FRAMES)
    assert (usual.coverage.unreadable, usual.cues, usual.media.has_captions) == ((), [], True)
    assert read_words(video, FRAMES).media.has_captions is False


def test_mp4s_own_text_track_is_read(tmp_path, video):
    with av.open(str(video)) as old, av.open(str(path := tmp_path / "v.mp4"), "w") as new:
        picture = new.add_stream_from_template(old.streams[0], opaque=True)
        text = new.add_stream("mov_text")
        text.codec_context.subtitle_header = b"[Script Info]\n"
        text.codec_context.time_base = Fraction(1, 1000)
        for packet in filter(lambda packet: packet.size, old.demux()):
            packet.stream = picture
            new.mux(packet)
        cue = av.Packet(b"\0\x09plum\npear")
        cue.stream, cue.time_base = text, Fraction(1, 1000)
        cue.pts, cue.dts, cue.duration = 0, 0, 2000
        new.mux(cue)
    assert [(x.start, x.end, x.text) for x in read_words(path).cues] == [(0, 2, "plum\npear")]


@pytest.mark.parametrize("needs", [WORDS, Needs.of_all([WORDS, FRAMES])])
def test_closed_captions_inside_h264_are_read_in_the_order_shown(tmp_path, video, needs):
    # One pair of bytes in each frame: load "plum", show it, erase it, load "pear" and show it.
    pairs = "9420 9470 70ec 756d 942f" + " 8080" * 10 + " 942c 9420 94ae 9470 70e5 61f2 942f"
    with av.open(str(video)) as old, av.open(str(path := tmp_path / "v.mp4"), "w") as new:
        stream = new.add_stream_from_template(old.streams[0], opaque=True)
        for packet in filter(lambda packet: packet.size, old.demux()):
            pair = (pairs.split() + ["8080"] * 40)[round(packet.pts * packet.time_base * 10)]
            unit = b"\6\4\x0e\xb5\0\x31GA94\3\x41\xff\xfc" + bytes.fromhex(pair) + b"\xff\x80"
            copy = av.Packet(len(unit).to_bytes(4) + unit + bytes(packet))
            for name in ("pts", "dts", "duration", "time_base", "is_keyframe"):
                setattr(copy, name, getattr(packet, name))
            copy.stream = stream
            new.mux(copy)
    found = read_words(path, needs)
    cues = [(round(x.start, 1), round(x.end, 1), x.text) for x in found.cues]
    assert cues == [(0.4, 1.5, "plum"), (2.1, 4, "pear")]
    assert (found.coverage.unreadable, read_words(path, FRAMES).media.has_captions) == ((), True)


@pytest.mark.parametrize(("name", "text"), [("srt", SRT), ("webvtt", WEBVTT), ("ass", ASS)])
def test_caption_file_is_an_upload_however_it_was_saved(tmp_path, name, text):
    found = read_words(written(tmp_path, text.encode()))
    assert (found.media.container, found.media.width, found.media.has_captions) == (name, 0, True)
    assert found.media.duration == found.coverage.examined == 4
    typed = text, "\n\n" + text.rstrip(), text.replace("\n", "\r\n"), text.replace("\n", "\r")
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert [cues_in(tmp_path, each.encode(encoding)) for each in typed] == [CUES] * 4
    error = refusal(tmp_path, text.encode("cp1252"))
    assert "Save the file as UTF-8" in error.message
    assert refusal(tmp_path, text.encode("cp1252"), FRAMES).code == "no_video"


@pytest.mark.parametrize(
    "text",
    [
        "00:00:02.000 --> 00:00:04.000\nplum\n\n00:00:01.000-->00:00:02.500\nUn café\n42",
        SRT.replace("\n", "\n\n").replace("\n\n00", "\n00"),
        SRT.replace("\n\n", "\n"),
        WEBVTT.replace("01.000", "01,000"),
    ],
)
def test_cues_may_be_typed_loosely(tmp_path, text):
    assert cues_in(tmp_path, text.encode()) == CUES


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (SRT.replace("04,000\n", "04,000 "), 7),
        (SRT.replace("01,000 -->", "01,000 ->"), 2),
        (ASS.replace("0:00:04.00", "plum"), 7),
        (ASS.replace(",0,0,0,,plum", "plum"), 7),
    ],
)
def test_line_that_cant_be_read_is_named_and_never_quoted(tmp_path, text, line):
    message = refusal(tmp_path, text.encode()).message
    assert f"Line {line} " in message
    assert "plum" not in message


def test_cues_that_start_together_keep_the_files_order(tmp_path):
    text = b"WEBVTT\n\n00:00.000 --> 00:05.000\nripe\n\n00:00.000 --> 00:04.000\nplum\n"
    assert cues_in(tmp_path, text) == [(0, 5, "ripe"), (0, 4, "plum")]


def test_caption_file_over_the_limit_is_refused(tmp_path):
    assert refusal(tmp_path, SRT.encode().ljust(MAX_BYTES + 1)).code == "too_much_text"
    assert refusal(tmp_path, SRT.encode() + b"\n" * MAX_LINES).code == "too_much_text"


def test_video_whose_pixels_spell_a_cue_is_still_a_video(tmp_path):
    pixels = b"00:01.000 --> 00:02.000\nplum".ljust(32 * 32 * 3 // 2)
    path = written(tmp_path, b"YUV4MPEG2 W32 H32 F1:1\nFRAME\n", pixels)
    assert read_words(path).media.container == "yuv4mpegpipe"
