"""What can't be examined gets an error that names the cause, and nothing else is read."""

import os
import shutil
import struct
import wave

import pytest
from PIL import Image

from reelguard.errors import ReelguardError
from tests.footage import encoded, film, scene, written


def refusal(scan, path, **settings):
    with pytest.raises(ReelguardError) as caught:
        scan(path, **settings)
    return caught.value


@pytest.mark.parametrize(
    ("content", "code", "word"),
    [
        (b"", "empty_file", "empty"),
        (b"%PDF-1.7\n1 0 obj\n<<>>\nendobj\n", "not_a_video", "PDF"),
        (b"PK\3\4" + bytes(100), "not_a_video", "ZIP"),
        (b"<!DOCTYPE html><title>Sign in</title>", "not_a_video", "web page"),
        (b"Dear all,\n" * 500, "not_a_video", "format"),
        (bytes(5000), "not_a_video", "format"),
    ],
    ids=["empty", "pdf", "zip", "html", "text", "zeros"],
)
def test_file_that_is_no_video_is_named_for_what_it_is(scan, tmp_path, content, code, word):
    (tmp_path / "v.mp4").write_bytes(content)
    error = refusal(scan, tmp_path / "v.mp4")
    assert error.code == code
    assert word in error.message


def test_pdf_full_of_photos_is_not_taken_for_a_video(scan, tmp_path):
    page = Image.fromarray(scene())
    page.save(tmp_path / "v.pdf", save_all=True, append_images=[page] * 8)
    assert "PDF" in refusal(scan, tmp_path / "v.pdf").message


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile 'other.ts'\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\nother.ts\n#EXT-X-ENDLIST\n",
        '<?xml version="1.0"?>\n<MPD><BaseURL>other.ts</BaseURL></MPD>',
    ],
    ids=["concat", "hls", "dash"],
)
def test_playlist_is_refused_and_what_it_names_is_not_opened(scan, tmp_path, monkeypatch, playlist):
    # With its other end held open and bytes waiting in it, a pipe shows whether it was read.
    os.mkfifo(tmp_path / "other.ts")
    pipe = os.open(tmp_path / "other.ts", os.O_RDWR | os.O_NONBLOCK)
    os.write(pipe, b"unread")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "v.m3u8").write_text(playlist)
    assert refusal(scan, tmp_path / "v.m3u8").code == "playlist"
    assert os.read(pipe, 100) == b"unread"
    os.close(pipe)


@pytest.mark.parametrize("name", ["v.txt", "v.jpg", "v.m3u8", "v%03d.png", "concat:v"])
def test_name_counts_for_nothing(scan, tmp_path, with_face, name):
    shutil.copy(with_face, tmp_path / name)
    assert scan(tmp_path / name) == scan(with_face)


def test_sound_alone_says_so(scan, tmp_path):
    with wave.open(str(tmp_path / "v.wav"), "w") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(16000))
    assert "sound but no video" in refusal(scan, tmp_path / "v.wav").message


def test_codec_with_no_decoder_is_named(scan, tmp_path, faceless):
    (tmp_path / "v.mp4").write_bytes(faceless.read_bytes().replace(b"avc1", b"zzzz"))
    error = refusal(scan, tmp_path / "v.mp4")
    assert error.code == "unsupported_codec"
    assert "zzzz" in error.message


def test_second_track_with_no_decoder_is_never_safe(scan, tmp_path):
    path = film(tmp_path / "v.mp4", tracks=[lambda time: scene(time)])
    head, _, tail = path.read_bytes().rpartition(b"avc1")
    path.write_bytes(head + b"zzzz" + tail)
    report = scan(path)
    assert report.verdict == "review"
    assert [(part.track, part.reason) for part in report.coverage.unreadable] == [
        (1, "undecodable")
    ]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("JPEG2000", "JPEG 2000"),
        *((x, x) for x in ("TGA", "ICO", "PPM", "PCX", "QOI", "DDS", "EPS")),
    ],
)
def test_image_format_that_is_not_read_is_named(scan, tmp_path, kind, name):
    error = refusal(scan, written(tmp_path, encoded(scene()[:64, :64], kind)))
    assert (error.code, name in error.message) == ("unsupported_codec", True)


def test_photoshop_file_is_not_taken_for_its_preview(scan, tmp_path):
    path = written(tmp_path, b"8BPS\0\1", bytes(30), encoded(scene(), "JPEG") * 3)
    assert "PSD" in refusal(scan, path).message


def test_mp4_whose_keys_are_not_in_its_packets_is_encrypted_too(scan, tmp_path, faceless):
    head, _, tail = faceless.read_bytes().rpartition(b"avc1")
    assert refusal(scan, written(tmp_path, head, b"encv", tail)).code == "encrypted"


def test_encrypted_webm_says_so(scan, tmp_path):
    """The track's name makes way for content encodings of the same length."""
    encodings = b"\x6d\x80\x8d\x62\x40\x8a\x50\x33\x81\1\x50\x35\x83\x47\xe2\x80"
    path = film(
        tmp_path / "v.webm",
        seconds=1,
        codec="libvpx",
        prepare=lambda stream: stream.metadata.update(title="x" * 13),
    )
    data = path.read_bytes().replace(b"\x53\x6e\x8d" + b"x" * 13, encodings)
    assert refusal(scan, written(tmp_path, data)).code == "encrypted"


@pytest.mark.parametrize("flags", ["faststart", "frag_keyframe+empty_moov"])
def test_encrypted_video_says_so(scan, tmp_path, flags):
    keys = {"encryption_key": "ab" * 16, "encryption_kid": "cd" * 16, "movflags": flags}
    path = film(tmp_path / "v.mp4", muxer={"encryption_scheme": "cenc-aes-ctr"} | keys)
    assert refusal(scan, path).code == "encrypted"


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "h264"])
@pytest.mark.parametrize(
    ("setting", "at", "past", "code"),
    [
        ("max_duration_seconds", 6, 5, "too_long"),
        ("max_pixels", 480 * 272, 480 * 272 - 1, "too_many_pixels"),
        ("max_pixels", 480 * 272, 100, "too_many_pixels"),
    ],
)
def test_video_past_a_limit_is_refused_by_name(scan, tmp_path, suffix, setting, at, past, code):
    path = film(tmp_path / f"v.{suffix}")
    assert scan(path, **{setting: at}).verdict == "safe"
    error = refusal(scan, path, **{setting: past})
    assert error.code == code
    assert f"REELGUARD_{setting.upper()}" in error.message


def test_picture_that_grows_past_the_limit_midway_is_refused(scan, tmp_path):
    small = film(tmp_path / "a.ts", lambda time: scene(time)[:64, :64], 12).read_bytes()
    (tmp_path / "v.ts").write_bytes(small + film(tmp_path / "b.ts").read_bytes())
    assert refusal(scan, tmp_path / "v.ts", max_pixels=64 * 64).code == "too_many_pixels"


def test_too_many_tracks_are_refused(scan, tmp_path):
    path = film(tmp_path / "v.mkv", seconds=1, tracks=[lambda time: scene(time)])
    assert refusal(scan, path, max_video_tracks=1).code == "too_many_tracks"


def test_header_that_claims_days_is_not_believed(scan, tmp_path):
    path = film(tmp_path / "v.mkv", muxer={"write_crc32": "0"})
    data = path.read_bytes()
    at = data.index(b"\x44\x89\x88") + 3
    path.write_bytes(data[:at] + struct.pack(">d", 3e8) + data[at + 8 :])
    report = scan(path)
    assert (report.verdict, report.media.duration) == ("safe", pytest.approx(6, abs=0.01))
