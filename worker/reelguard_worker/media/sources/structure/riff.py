"""The chunks of WebP and AVI, and the one picture of a BMP."""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

from reelguard_worker.media.sources.ranges import byte_range, read_at, read_padded, size_of
from reelguard_worker.media.sources.regions import ImageLayout, Region, left_over, unreadable

_AVI_KNOWN = re.compile(rb"\d\d(wb|tx|sb|pc|ix)|ix\d\d|idx1|indx|avih|str[hfn]|dmlh|vprp")
_AVI_METADATA = re.compile(rb"strd|_PMX|INFO|ncdt|hydt|exif")


def parse_webp(file: BinaryIO) -> ImageLayout:
    size, head = size_of(file), read_padded(file, 0, 30)
    end = min(size, 8 + _number(head[4:8]))
    animated = head[12:16] == b"VP8X" and bool(head[20] & 2)
    layout = ImageLayout("webp", byte_range(file, 0, end))
    regions, further, seen = [], [], set[bytes]()
    position = 12
    while position + 8 <= end and (header := read_at(file, position, 24))[:1].isalpha():
        kind, stop = header[:4], position + 8 + _padded(_number(header[4:8]))
        if kind == b"ANMF" and animated:
            layout.sizes.append((_number(head[24:27]) + 1, _number(head[27:30]) + 1))
            layout.seconds += (delay if (delay := _number(header[20:23])) > 10 else 100) / 1000
            stop, seen = position + 24, set()
        elif kind[:3] in (b"VP8", b"ALP") and kind != b"VP8X":
            if kind[:3] in seen:
                further.append(unreadable("a second image chunk"))
            seen.add(kind[:3])
            regions.append(Region(position, stop))
        elif kind in (b"ICCP", b"EXIF", b"XMP ", b"C2PA", b"PSAI"):
            regions.append(Region(position, min(stop, end), metadata=True))
        position = stop
    layout.parts = [*further[:1], *left_over(file, regions)]
    return layout


def parse_bmp(file: BinaryIO) -> ImageLayout:
    head = read_padded(file, 0, 34)
    stated, start, header = struct.unpack_from("<I4xII", head, 2)
    fields = struct.unpack_from("<HH2xH" if header == 12 else "<ii2xH", head, 18)
    width, height, bits = map(abs, fields)
    compressed = header > 12 and _number(head[30:34]) not in (0, 3)
    end = stated if compressed else start + (width * bits + 31) // 32 * 4 * height
    palette_end = 14 + min(header, 124) + (4 << bits if bits <= 8 else 0)
    regions = [Region(0, palette_end), Region(start, end)]
    return ImageLayout("bmp_pipe", byte_range(file, 0, end), left_over(file, regions))


def avi_regions(file: BinaryIO) -> Iterator[Region]:
    """Video chunks are left out: they are accounted for if the demuxer returns them."""
    position = 12
    while len(header := read_at(file, position, 12)) == 12 and header[:1].isascii():
        kind, end = header[:4], position + 8 + _padded(_number(header[4:8]))
        if min(kind) < 32 or (kind == b"RIFF" and header[8:] != b"AVIX"):
            return
        if _AVI_METADATA.match(header[8:] if kind == b"LIST" else kind):
            yield Region(position, end, metadata=True)
        elif kind in (b"RIFF", b"LIST"):
            end = position + 12
        elif _AVI_KNOWN.match(kind) or header[4:8] == bytes(4):
            yield Region(position, end)
        position = end


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _padded(size: int) -> int:
    return size + size % 2
