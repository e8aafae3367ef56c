"""Harmless test videos: faceless footage, with a public-domain portrait where a test wants one."""

from functools import cache
from io import BytesIO

import av
import cv2
import numpy as np
import skimage.data
from PIL import Image

from examples.filming import encode

WIDTH, HEIGHT = 480, 272
_FILMED = {}


@cache
def portrait(size):
    return cv2.resize(skimage.data.astronaut()[20:260, 105:345], (size, size), interpolation=3)


@cache
def _scenery():
    rocket = cv2.resize(skimage.data.rocket(), (WIDTH, HEIGHT))
    return np.hstack([rocket, rocket[:, ::-1], rocket])


def scene(time=0.0, face=False, speed=60):
    """The scenery slides left by `speed` pixels a second. The face is at the top left."""
    offset = round(time * speed) % (2 * WIDTH)
    pixels = _scenery()[:, offset : offset + WIDTH].copy()
    if face:
        pixels[10:210, 20:220] = portrait(200)
    return pixels


def photograph(size):
    """All of the portrait's width, in which the face is small."""
    return cv2.resize(skimage.data.astronaut()[:384], size, interpolation=cv2.INTER_AREA)


def slide(number):
    pixels = np.full((720, 1280, 3), (250, 248, 240) if number % 2 else (20, 40, 90), np.uint8)
    ink = (30, 30, 30) if number % 2 else (240, 240, 240)
    for line in range(6):
        text = f"Point {number}.{line}: rivers carry sediment to the sea"
        cv2.putText(pixels, text, (90, 130 + 90 * line), cv2.FONT_HERSHEY_SIMPLEX, 1.3, ink, 2)
    return pixels


def face_during(*spans):
    return lambda time: scene(time, any(start <= time + 1e-6 < end for start, end in spans))


def film(path, picture=scene, seconds=6, **how):
    """Many tests ask for the same plain scenery, which is encoded once."""
    if how.get("codec") == "libvpx":
        # Its threads wait by spinning, which takes many times longer on a busy machine.
        how["options"] = {"threads": "1"} | how.get("options", {})
    plain = picture is scene and how.get("sound") in (None, tone)
    if not plain or how.keys() & {"times", "prepare", "tracks"}:
        return encode(path, picture, seconds, **how)
    if (key := (path.suffix, seconds, repr(how))) in _FILMED:
        path.write_bytes(_FILMED[key])
    else:
        _FILMED[key] = encode(path, picture, seconds, **how).read_bytes()
    return path


def tone(times):
    return 0.5 * np.sin(2 * np.pi * 440 * times)


def video_packets(path):
    with av.open(str(path)) as container:
        return [
            (packet.pos, packet.size, float(packet.pts * packet.time_base))
            for packet in container.demux(video=0)
            if packet.size
        ]


def remux(source, target, keep=lambda packet: True, muxer=None):
    """Copy the packets for which `keep`, which may also change them, is true."""
    with av.open(str(source)) as old, av.open(str(target), "w", options=muxer or {}) as new:
        streams = [new.add_stream_from_template(stream, opaque=True) for stream in old.streams]
        for packet in old.demux():
            if packet.size and keep(packet):
                packet.stream = streams[packet.stream_index]
                new.mux(packet)
    return target


def overwrite(path, position, data):
    with path.open("r+b") as file:
        file.seek(position)
        file.write(data)
    return path


def truncate(path, share):
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * share)])
    return path


def set_edits(path, *edits):
    """Give an MP4 whose index comes last these (seconds played, stored start) edits."""
    data = bytearray(path.read_bytes())
    movie = data.rindex(b"moov")
    at = {kind: data.index(kind, movie) - 4 for kind in (b"moov", b"trak", b"edts", b"elst")}
    movie_scale, scale = (
        int.from_bytes(data[data.index(kind, movie) + 16 :][:4]) for kind in (b"mvhd", b"mdhd")
    )
    start, old_size = at[b"elst"], int.from_bytes(data[at[b"elst"] :][:4])
    delay = int.from_bytes(data[start + 20 : start + 24])
    entries = b"".join(
        round(length * movie_scale).to_bytes(4)
        + (round(at * scale) + delay).to_bytes(4)
        + b"\0\1\0\0"
        for length, at in edits
    )
    data[start + 12 : start + old_size] = len(edits).to_bytes(4) + entries
    for position in at.values():
        size = int.from_bytes(data[position : position + 4]) + 16 + len(entries) - old_size
        data[position : position + 4] = size.to_bytes(4)
    path.write_bytes(data)
    return path


def encoded(pixels, kind, *more, **options):
    """An image file. `more` are further frames or pages."""
    first, *rest = (Image.fromarray(each) for each in (pixels, *more))
    file = BytesIO()
    first.save(file, kind, **options | ({"save_all": True, "append_images": rest} if rest else {}))
    return file.getvalue()


def box(kind, *contents):
    """An MP4 box."""
    return (8 + sum(map(len, contents))).to_bytes(4) + kind + b"".join(contents)


def written(folder, *contents):
    (folder / "file").write_bytes(b"".join(contents))
    return folder / "file"
