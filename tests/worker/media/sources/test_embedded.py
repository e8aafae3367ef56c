"""Every sizeable part of a file is examined, or holds no picture, or the verdict is not safe."""

import random
import struct
import zlib
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import av
import imagecodecs
import numpy as np
import pytest
from PIL import Image

from reelguard.reviews.exhibits import INDEX, member_name
from reelguard.reviews.schemas import ExhibitList
from reelguard.settings import Settings
from reelguard_worker.exhibits.archive import make_archive
from reelguard_worker.media.video import open_video
from tests.footage import box, encoded, face_during, film, portrait, scene, tone, written

EMPTY, FACE = scene(), scene(face=True)
PHOTO = encoded(FACE, "JPEG")
NOISE = random.Random(1).randbytes(40_000)
XMP = b'<?xpacket begin=""?>' + b"".join(b' <li id="%d"/>\n' % n**3 for n in range(9000))
IMAGES = ("JPEG", "PNG", "GIF", "WEBP", "TIFF", "BMP", "AVIF", "JXL")
VIDEOS = {
    "mp4": {"sound": tone},
    "mkv": {"sound": tone},
    "ts": {},
    "flv": {},
    "avi": {},
    "nut": {},
    "ivf": {"codec": "libvpx"},
    "ogv": {"codec": "libvpx"},
    "wmv": {"codec": "wmv2"},
    "mpg": {"codec": "mpeg2video"},
    "mxf": {"codec": "mpeg2video", "rate": 25},
}


def make(folder, kind, face=False):
    if kind == "JXL":
        return imagecodecs.jpegxl_encode(FACE if face else EMPTY, usecontainer=face)
    if kind in IMAGES:
        return encoded(FACE if face else EMPTY, kind)
    picture = face_during((0, face))
    return film(folder / f"v.{kind}", picture, 1, **VIDEOS[kind]).read_bytes()


def hidden_tracks(report):
    assert all(segment.hidden for segment in report.segments)
    return sorted({segment.track for segment in report.segments})


def png_chunk(kind, data):
    return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)


def segment(marker, data):
    return bytes([0xFF, marker]) + (len(data) + 2).to_bytes(2) + data


def attach(path, source, data, kind):
    with av.open(str(source)) as old, av.open(str(path), "w") as new:
        video = new.add_stream_from_template(old.streams[0])
        new.add_attachment("attached", kind, data)
        for packet in filter(lambda packet: packet.size, old.demux()):
            packet.stream = video
            new.mux(packet)
    return path


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return film(tmp_path_factory.mktemp("clip") / "v.mp4", seconds=1)


@pytest.mark.parametrize("kind", [*IMAGES, *VIDEOS])
@pytest.mark.slow
def test_what_follows_a_file_is_examined_or_held_unless_it_is_padding(scan, tmp_path, kind):
    data = make(tmp_path, kind)
    # These two have no end to tell padding from missing frames by.
    if kind not in ("nut", "ivf"):
        assert scan(written(tmp_path, data, bytes(6144))).verdict == "safe"
    assert scan(written(tmp_path, data, NOISE)).verdict == "review"
    # IVF's reader takes any bytes for a frame and its time.
    if kind != "ivf":
        assert hidden_tracks(scan(written(tmp_path, data, bytes(77), PHOTO))) == [1]


@pytest.mark.parametrize("kind", [*IMAGES, *VIDEOS])
def test_any_file_after_a_one_pixel_image_is_examined(scan, tmp_path, kind):
    pixel = encoded(EMPTY[:1, :1], "PNG")
    report = scan(written(tmp_path, pixel, b"junk" * 9, make(tmp_path, kind, face=True)))
    assert hidden_tracks(report) == [1]
    assert report.coverage.unreadable == ()


def test_small_archive_after_an_image_is_held(scan, tmp_path):
    with ZipFile(file := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr("p.jpg", encoded(portrait(96), "JPEG"))
    (reason,) = scan(written(tmp_path, encoded(EMPTY, "GIF"), file.getvalue())).reasons
    assert (reason.code, "archive" in reason.message) == ("undecodable", True)


def unknown_part(kind, clip, data):
    match kind:
        case "free" | "skip" | "abcd" | "uuid" | "mdat":
            return clip.read_bytes() + box(kind.encode(), data)
        case "in the index":
            head, _, index = clip.read_bytes().rpartition(b"moov")
            return head[:-4] + box(b"moov", index, box(b"free", data))
        case "in the media":
            whole = clip.read_bytes()
            start, end = whole.index(b"mdat"), whole.rindex(b"moov") - 4
            return whole[: start - 4] + box(b"mdat", whole[start + 4 : end], data) + whole[end:]
        case "PNG":
            whole = encoded(EMPTY, kind)
            return whole[:-12] + png_chunk(b"abCd", data) + whole[-12:]
        case "JPEG":
            return b"\xff\xd8" + segment(0xE9, data) + encoded(EMPTY, kind)[2:]
        case "WEBP":
            body = encoded(EMPTY, kind)[8:] + b"abcd" + struct.pack("<I", len(data)) + data
            body += bytes(len(data) % 2)
            return b"RIFF" + struct.pack("<I", len(body)) + body


@pytest.mark.parametrize(
    "kind", ["free", "abcd", "uuid", "mdat", "in the index", "in the media", "PNG", "JPEG", "WEBP"]
)
def test_unknown_part_inside_a_file_is_examined_or_held(scan, tmp_path, clip, kind):
    def report(data):
        return scan(written(tmp_path, unknown_part(kind, clip, data)))

    assert hidden_tracks(report(PHOTO)) == [1]
    (reason,) = report(NOISE).reasons
    assert (reason.code, "could hold a picture" in reason.message) == ("undecodable", True)
    assert report(bytes(60_000)).verdict == report(XMP[:60_000]).verdict == "safe"


def test_track_that_the_index_no_longer_lists_is_held(scan, tmp_path):
    data = film(tmp_path / "v.mp4", seconds=2, tracks=[face_during((0, 2))]).read_bytes()
    head, _, tail = data.rpartition(b"trak")
    assert scan(written(tmp_path, head, b"free", tail)).verdict == "review"


def test_pictures_in_a_data_track_are_examined(scan, tmp_path, clip):
    def second_track(data):
        with av.open(str(clip)) as old, av.open(str(tmp_path / "v.ts"), "w") as new:
            video, other = new.add_stream_from_template(old.streams[0]), new.add_data_stream("klv")
            packet = av.Packet(data)
            packet.stream, packet.pts, packet.time_base = other, 0, old.streams[0].time_base
            new.mux(packet)
            for packet in filter(lambda packet: packet.size, old.demux()):
                packet.stream = video
                new.mux(packet)
        return scan(tmp_path / "v.ts")

    assert hidden_tracks(second_track(PHOTO)) == [1]
    assert second_track(NOISE).verdict == "safe"


def test_frames_of_a_gif_with_no_extension_block_are_examined(scan, tmp_path):
    data = encoded(EMPTY, "GIF", FACE, scene(1))
    assert b"!\xf9\4" not in data
    assert scan(written(tmp_path, data)).verdict == "flagged"


def test_frame_outside_a_gifs_canvas_is_examined(scan, tmp_path):
    data = encoded(FACE, "GIF")
    assert scan(written(tmp_path, data[:6], b"\4\0\4\0", data[10:])).verdict == "flagged"


def test_default_image_of_an_apng_is_examined(scan, tmp_path):
    def report(default):
        data = encoded(default, "PNG", EMPTY, scene(1), default_image=True, duration=500)
        return scan(written(tmp_path, data))

    assert hidden_tracks(report(FACE)) == [1]
    assert report(EMPTY).verdict == "safe"


def test_rows_below_the_height_that_a_png_states_are_held(scan, tmp_path):
    data = encoded(np.vstack([EMPTY, FACE]), "PNG")
    header = png_chunk(b"IHDR", data[16:20] + len(EMPTY).to_bytes(4) + data[24:29])
    (reason,) = scan(written(tmp_path, data[:8], header, data[33:])).reasons
    assert "after the last row" in reason.message


def test_frames_of_a_png_that_does_not_say_it_is_animated_are_held(scan, tmp_path):
    data = encoded(EMPTY, "PNG", FACE).replace(b"acTL", b"abCd")
    assert scan(written(tmp_path, data)).verdict == "review"


@pytest.mark.parametrize(("photometric", "verdict"), [(2, "flagged"), (32803, "review")])
def test_full_picture_of_a_dng_is_examined_or_held(scan, tmp_path, photometric, verdict):
    data = bytearray(b"II*\0\0\0\0\0" + struct.pack("<3H", 8, 8, 8))

    def directory(pixels, kind, *more):
        start, (height, width, _) = len(data), pixels.shape
        tags = [(256, 4, 1, width), (257, 4, 1, height), (258, 3, 3, 8), (262, 3, 1, kind)]
        tags += [(273, 4, 1, start), (277, 3, 1, 3), (279, 4, 1, pixels.size), *more]
        data.extend(pixels.tobytes() + struct.pack("<H", len(tags)))
        data.extend(b"".join(struct.pack("<HHII", *tag) for tag in tags) + bytes(4))
        return start + pixels.size

    first = directory(EMPTY[:60, :80], 2, (330, 4, 1, directory(FACE, photometric)))
    data[4:8] = struct.pack("<I", first)
    assert scan(written(tmp_path, data)).verdict == verdict


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    ("kind", "low", "high"),
    [
        ("f2", 0, 1),
        ("f4", 0, 1),
        ("f8", -1e9, 1e9),
        ("i1", -128, 127),
        ("i2", -9000, 9000),
        ("i4", -2e9, 2e9),
        ("u2", 0, 4095),
        ("u4", 0, 4e9),
    ],
)
def test_tiff_is_seen_whatever_its_numbers(scan, tmp_path, kind, low, high, colour):
    samples = (low + (FACE if colour else FACE.mean(axis=2)) / 255 * (high - low)).astype(kind)
    if kind[0] == "f":
        samples[0, :3] = np.array([np.nan, np.inf, 6e4]).reshape(-1, *[1] * colour)
    data = imagecodecs.tiff_encode(samples, photometric="rgb" if colour else "minisblack")
    assert scan(written(tmp_path, data)).verdict == "flagged"


def test_item_of_an_avif_that_is_not_the_primary_one_is_examined(scan, tmp_path):
    """Pillow writes the alpha as a second item, which without its reference stands alone."""
    data = encoded(np.dstack([EMPTY, FACE[..., 1]]), "AVIF")
    alone = data.replace(b"auxl", b"none").replace(b"auxC", b"pasp")
    assert hidden_tracks(scan(written(tmp_path, alone))) == [1]
    assert scan(written(tmp_path, encoded(np.dstack([EMPTY, EMPTY[..., 1]]), "AVIF"))).reasons == ()


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (encoded(FACE, "WEBP"), "image/webp"),
        (PHOTO, "application/octet-stream"),
        (PHOTO, "font/ttf"),
        (encoded(EMPTY, "GIF", FACE, duration=1000), "image/gif"),
        (encoded(EMPTY, "TIFF", FACE), "image/tiff"),
        (encoded(EMPTY, "PNG") + PHOTO, "image/png"),
    ],
    ids=["webp", "unnamed", "as a font", "animation", "pages", "after a cover"],
)
def test_picture_attached_to_matroska_is_examined(scan, tmp_path, clip, data, kind):
    assert hidden_tracks(scan(attach(tmp_path / "v.mkv", clip, data, kind)))


@pytest.mark.parametrize(
    ("data", "verdict"),
    [
        (b"OTTO\0\1" + bytes(6) + struct.pack(">4s4xII", b"CFF ", 28, len(NOISE)) + NOISE, "safe"),
        (XMP, "safe"),
        (NOISE, "review"),
        (b'<svg xmlns="http://www.w3.org/2000/svg">' + XMP, "review"),
    ],
    ids=["font", "text", "unknown", "drawing"],
)
def test_other_attachment_is_held_unless_it_is_a_font_or_text(scan, tmp_path, clip, data, verdict):
    assert scan(attach(tmp_path / "v.mkv", clip, data, "font/otf")).verdict == verdict


SMALL_JXL = imagecodecs.jpegxl_encode(FACE, distance=4, effort=3, usecontainer=False)
SMALL_PGM = encoded(EMPTY[:24, :24, 0], "PPM")


@pytest.mark.parametrize(
    ("data", "kind", "verdict"),
    [
        (SMALL_JXL, "application/octet-stream", "flagged"),
        (SMALL_PGM, "application/octet-stream", "review"),
        (b"P2 2 2 255 0 9 9 0", "text/plain", "review"),
        (b"unknown", "IMAGE/new", "review"),
        (XMP, "video/new", "review"),
        (b"unknown", "application/octet-stream", "safe"),
    ],
    ids=["jxl", "pgm", "text pgm", "declared image", "declared video", "other"],
)
def test_attached_picture_of_any_size_is_examined_or_held(
    scan, tmp_path, clip, data, kind, verdict
):
    assert scan(attach(tmp_path / "v.mkv", clip, data, kind)).verdict == verdict


# The three that are left out don't say where they end.
@pytest.mark.parametrize("kind", sorted({"camera", *IMAGES, *VIDEOS} - {"JXL", "nut", "ivf"}))
def test_trailer_that_starts_as_a_picture_is_examined_or_held(scan, tmp_path, kind):
    data = phone_photo(b"", EMPTY).removesuffix(NOISE) if kind == "camera" else make(tmp_path, kind)
    assert scan(written(tmp_path, data, SMALL_PGM)).verdict == "review"
    assert scan(written(tmp_path, data, SMALL_JXL)).verdict == "flagged"


def transparent_webm(path, codec, alphas):
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, 2, {"auto-alt-ref": "0", "deadline": "realtime", "g": "2"})
        (stream.height, stream.width), stream.pix_fmt = EMPTY.shape[:2], "yuva420p"
        for alpha in alphas:
            frame = av.VideoFrame.from_ndarray(np.dstack([0 * EMPTY, alpha[..., 1]]), "rgba")
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


@pytest.mark.parametrize("codec", ["libvpx", "libvpx-vp9"])
def test_alpha_layer_of_a_webm_is_examined(scan, tmp_path, codec):
    def verdict(*alphas):
        return scan(transparent_webm(tmp_path / "v.webm", codec, alphas)).verdict

    assert verdict(EMPTY, EMPTY, EMPTY) == "safe"
    assert verdict(EMPTY, EMPTY, FACE, FACE, FACE) == verdict(~FACE, ~FACE) == "flagged"


def test_alpha_layer_that_the_track_does_not_declare_is_held(scan, tmp_path):
    noise = np.random.default_rng(1).integers(0, 256, EMPTY.shape, np.uint8)
    data = transparent_webm(tmp_path / "v.webm", "libvpx", [noise] * 2).read_bytes()
    undeclared = data.replace(b"\x53\xc0\x81\1", b"\x53\xc0\x81\0").replace(b"ALPHA_", b"OTHER_")
    assert scan(written(tmp_path, undeclared)).verdict == "review"


def phone_photo(thumbnail, gain_map):
    exif = Image.Exif()
    exif[271] = "Maker"
    segments = segment(0xE1, exif.tobytes() + thumbnail), segment(0xE5, NOISE)
    photo = b"\xff\xd8" + b"".join(segments) + encoded(EMPTY, "JPEG")[2:]
    return photo + encoded(gain_map[..., 0], "JPEG") + NOISE


def test_phone_photo_is_safe_and_its_thumbnail_and_maps_are_examined(scan, tmp_path):
    small = encoded(EMPTY[::3, ::3], "JPEG")
    for thumbnail in (small, small[:900], small[:900] + small[-2:]):
        report = scan(written(tmp_path, phone_photo(thumbnail, EMPTY)))
        assert (report.verdict, report.media.duration, report.media.video_tracks) == ("safe", 0, 1)
    assert hidden_tracks(scan(written(tmp_path, phone_photo(PHOTO, FACE)))) == [1, 2]


def test_samsung_trailer_is_safe_around_its_movie(scan, tmp_path, clip):
    parts = encoded(EMPTY, "JPEG"), NOISE, clip.read_bytes(), NOISE, b"SEFH", bytes(12), b"SEFT"
    assert scan(written(tmp_path, *parts)).verdict == "safe"


def test_more_pictures_than_are_read_are_held(scan, tmp_path):
    data = encoded(EMPTY, "PNG") + (encoded(EMPTY[:16, :16], "JPEG") + b"gap") * 40
    assert "more embedded files" in scan(written(tmp_path, data)).reasons[0].message


def test_reviewer_is_shown_each_embedded_picture(scan, tmp_path):
    path = written(tmp_path, encoded(EMPTY, "PNG"), PHOTO, make(tmp_path, "mkv", face=True))
    report = scan(path)
    with path.open("rb") as file, open_video(file, Settings()) as video:
        archive = ZipFile(BytesIO(make_archive(video, report)))
    exhibits = ExhibitList.model_validate_json(archive.read(INDEX)).items
    assert {segment.track for exhibit in exhibits for segment in exhibit.segments} == {1, 2}
    for exhibit in exhibits:
        frame = Image.open(archive.open(member_name(exhibit.number, "frame"))).resize((480, 272))
        assert np.abs(FACE[:200, :200].astype(int) - np.array(frame)[:200, :200]).mean() < 12
