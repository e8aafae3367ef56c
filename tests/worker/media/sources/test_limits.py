"""A small file that would cost minutes or gigabytes is refused before any of it is decoded."""

import struct
import zlib
from io import BytesIO

import pytest

from reelguard.errors import UnreadableError
from reelguard.settings import Settings
from reelguard_worker.media.sources.embedded import open_source
from reelguard_worker.media.video import open_video
from tests.footage import box, encoded, film, scene, written
from tests.reading import read

DOT = scene()[:2, :2]


def refusal(data, **settings):
    with pytest.raises(UnreadableError) as caught, open_video(BytesIO(data), Settings(**settings)):
        pass
    assert "limit" in caught.value.message
    return caught.value.code


def gif(side, frames, hundredths=2):
    frame = b"!\xf9\4\4" + struct.pack("<H", hundredths) + b"\0\0,\0\0\0\0\1\0\1\0\0\2\2\x44\1\0"
    return b"GIF89a" + struct.pack("<HH", side, side) + b"\x80" + bytes(8) + frame * frames + b";"


def webp(side, frames):
    def chunk(kind, data):
        return kind + struct.pack("<I", len(data)) + data

    place = bytes(6) + b"\1\0\0" * 2 + b"\xe8\3\0\0"
    frame = chunk(b"ANMF", place + encoded(DOT, "WEBP", lossless=True)[12:])
    canvas = chunk(b"VP8X", b"\2\0\0\0" + (side - 1).to_bytes(3, "little") * 2)
    return chunk(b"RIFF", b"WEBP" + canvas + chunk(b"ANIM", bytes(6)) + frame * frames)


def apng(side, frames):
    data = encoded(DOT, "PNG", ~DOT)
    last = data.rindex(b"fcTL") - 4
    return data[:16] + side.to_bytes(4) * 2 + data[24:last] + data[last:-12] * frames + data[-12:]


@pytest.mark.parametrize("animation", [gif, webp, apng])
def test_animation_that_repaints_a_huge_canvas_is_refused(animation):
    assert refusal(animation(8192, 16)) == "too_many_pixels"
    assert refusal(animation(2048, 4000)) == "too_many_frames"
    assert refusal(animation(2048, 4000) + bytes(2**24)) == "too_many_frames"


@pytest.mark.parametrize(
    "data",
    [
        gif(1440, 1500, hundredths=10),
        webp(960, 200),
        gif(1440, 9000, hundredths=3).replace(b"!", b"!\xfe" + b"\xff" * 3 * 2**20 + b"\0!", 1),
    ],
    ids=["gif", "webp", "long gif"],
)
def test_screen_recording_is_not_refused(data):
    with open_video(BytesIO(data), Settings()) as video:
        assert video.source.tracks[0].number == 0


def test_frames_with_no_delay_count_as_long_as_they_are_shown():
    assert refusal(gif(64, 9000, hundredths=0)) == "too_many_frames"


@pytest.mark.parametrize("damage", [b"", b"\xff\x02\0\2"], ids=["whole", "damaged"])
def test_jpeg_with_thousands_of_scans_is_refused(damage):
    data = encoded(DOT, "JPEG", progressive=True)
    size, last = data.index(b"\xff\xc2") + 5, data.rindex(b"\xff\xda")
    head = data[:size] + (8000).to_bytes(2) * 2 + data[size + 4 : -2]
    assert refusal(head + damage + data[last:-2] * 3000 + data[-2:]) == "too_many_frames"


@pytest.mark.parametrize(
    ("kind", "start"), [(b"zTXt", b"k\0\0"), (b"iCCP", b"k\0\0"), (b"iTXt", b"k\0\1\0\0\0")]
)
def test_compressed_text_of_a_png_never_reaches_the_decoder(kind, start):
    body, plain = kind + start + zlib.compress(b"a" * 2**20), encoded(DOT, "PNG")
    chunk = (len(body) - 4).to_bytes(4) + body + zlib.crc32(body).to_bytes(4)
    source = open_source(BytesIO(plain[:33] + chunk * 3 + plain[33:]), Settings())
    assert [bytes(packet) for _, packet in source.packets()] == [plain]


def test_large_picture_is_examined_reduced_and_reported_at_its_size(tmp_path):
    reading = read(written(tmp_path, webp(3000, 2)))
    assert (reading.media.width, len(reading.frames), reading.unreadable) == (3000, 2, ())
    assert reading.frames[0].shape == (1500, 1500)


def test_tiff_of_60_000_pages_is_refused():
    tags = (256, 3, 1, 1), (257, 3, 1, 1), (273, 4, 1, 0), (279, 4, 1, 1)
    table = b"\4\0" + b"".join(struct.pack("<HHII", *tag) for tag in tags)
    pages = (table + struct.pack("<I", 8 + 54 * n) for n in range(1, 60_001))
    assert refusal(b"II*\0\x08\0\0\0" + b"".join(pages)) == "too_many_frames"


@pytest.mark.parametrize(("table", "at"), [(b"stsz", 12), (b"trun", 8)])
def test_index_that_claims_millions_of_frames_is_refused(tmp_path, table, at):
    muxer = {"movflags": "frag_keyframe+empty_moov"} if table == b"trun" else {}
    data = bytearray(film(tmp_path / "v.mp4", seconds=0.2, muxer=muxer).read_bytes())
    struct.pack_into(">I", data, data.rindex(table) + at, 20_000_000)
    assert refusal(data) == "too_many_frames"


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_tracks_that_are_too_large_together_are_refused(tmp_path, suffix):
    path = film(
        tmp_path / f"v.{suffix}", seconds=0.2, tracks=[lambda t: scene(t), lambda t: scene()]
    )
    assert refusal(path.read_bytes(), max_pixels=480 * 272) == "too_many_pixels"


LONG = {
    "mp4": {},
    "mov": {"muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "mkv": {},
    "webm": {"codec": "libvpx", "muxer": {"live": "1"}},
    "flv": {},
    "ts": {},
    "avi": {},
    "mpg": {"codec": "mpeg2video"},
    "wmv": {"codec": "wmv2"},
    "ogv": {"codec": "libvpx"},
}


@pytest.mark.parametrize("suffix", LONG)
def test_thirteen_hours_are_refused_and_eleven_are_not(tmp_path, suffix):
    def hours(count):
        how = {"times": range(0, count * 3600, 60), "rate": 1, "options": {"g": "5", "bf": "0"}}
        return film(
            tmp_path / f"v.{suffix}", lambda t: scene(t / 99)[200:264, :64], 0, **how | LONG[suffix]
        )

    assert refusal(hours(13).read_bytes()) == "too_long"
    with hours(11).open("rb") as file, open_video(file, Settings()) as video:
        assert video.source.tracks[0].number == 0


@pytest.mark.parametrize("suffix", ["ts", "h264"])
def test_pieces_that_are_too_long_together_are_refused(tmp_path, suffix):
    piece = film(tmp_path / f"v.{suffix}", seconds=1).read_bytes()
    assert refusal(piece * 13, max_duration_seconds=12) == "too_long"


def test_thirteen_hours_of_gif_are_refused():
    assert refusal(gif(1, 780, 6000)) == "too_long"


@pytest.mark.parametrize(
    ("false", "verdict"), [(box(b"ftyp"), "safe"), (box(b"ftyp", b"isom", bytes(4)), "review")]
)
def test_photo_with_thousands_of_false_movies_gets_a_verdict(scan, tmp_path, false, verdict):
    assert scan(written(tmp_path, encoded(DOT, "JPEG"), false * 20_000)).verdict == verdict
