"""JPEG's segments, and what cameras put after them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from typing import BinaryIO

from reelguard_worker.media.sources.ranges import BLOCK, byte_range, joined, read_at, size_of
from reelguard_worker.media.sources.regions import MIN_PART, ImageLayout, Part, Region, left_over

# A photo may be followed by gain and depth maps. More pictures of one size in a row are a video.
MAX_STILLS = 4
MAX_SEGMENTS = 2048
START_OF_IMAGE, END_OF_IMAGE, START_OF_SCAN, COMMENT = 0xD8, 0xD9, 0xDA, 0xFE
_TABLES = (0xC4, 0xCC, 0xDB, 0xDC, 0xDD, 0xF8)
_FRAMES = {*range(0xC0, 0xD0), 0xF7} - {*_TABLES}
_MARKER = re.compile(rb"\xff[^\0\xd0-\xd7\xff]")
# The header of a scan, or of a frame with its height and width.
_HEADERS = re.compile(
    rb"(?s)\xff(?:\xda\0[\x08-\x0e][\1-\4]|[\xc0-\xc3]\0[\x0b-\x14][\x08-\x10](..)(..)[\1-\4])"
)
_METADATA = re.compile(rb"JF|Exif|http:|ICC_|MPF|FPXR|Photoshop|Adobe|JP|urn:")
# The entry of an EXIF directory that names the camera's maker, in either byte order.
_MAKE = re.compile(rb"(?s)Exif\0\0(II.{6,200}\x0f\x01\x02\0|MM.{6,200}\x01\x0f\0\x02)")


@dataclass
class _Picture:
    end: int
    whole: bool = False
    size: bytes = b""
    extras: list[tuple[int, int, int]] = field(default_factory=list)
    """The marker, start and end of each segment that is not part of the picture."""


def is_whole_jpeg(file: BinaryIO) -> bool:
    return _read_picture(file, 0).whole


def parse_jpeg(file: BinaryIO) -> ImageLayout:
    pictures = [first := _read_picture(file, 0)]
    while pictures[-1].whole and (more := _read_picture(file, pictures[-1].end)).size == first.size:
        pictures.append(more)
    if len(pictures) <= MAX_STILLS:
        pictures = [first]
    size, last = size_of(file), pictures[-1]
    camera = bool(_MAKE.search(read_at(file, 0, BLOCK)))
    from_maker = camera or read_at(file, size - 4, 4) == b"SEFT"
    trailer = left_over(file, [Region(0, last.end)])
    parts = chain(
        (part for picture in pictures for part in _extras(file, picture, camera)),
        (replace(part, metadata=from_maker and last.whole) for part in trailer),
    )
    # The decoder can show what follows damage.
    shown = byte_range(file, 0, last.end if last.whole else size)
    scans, pixels = _count_scans(shown)
    return ImageLayout("jpeg_pipe", shown, parts, scans=scans, scan_pixels=pixels)


def _count_scans(file: BinaryIO) -> tuple[int, int]:
    """Count scans and the largest frame's pixels, by search, as the decoder skips over damage."""
    scans = pixels = 0
    for position in range(0, size_of(file), BLOCK):
        for height, width in _HEADERS.findall(read_at(file, position, BLOCK + 9)):
            scans += not height
            pixels = max(pixels, int.from_bytes(height) * int.from_bytes(width))
    return scans, pixels


def _read_picture(file: BinaryIO, start: int) -> _Picture:
    picture, scanned = _Picture(start), False
    if read_at(file, start, 3) != b"\xff\xd8\xff":
        return picture
    size, position = size_of(file), start + 2
    for _ in range(MAX_SEGMENTS):
        if (at := _next_marker(file, position)) >= size:
            break
        header = read_at(file, at, 9)
        marker, end = header[1], at + 2 + int.from_bytes(header[2:4])
        if not scanned and at > position:
            picture.extras.append((0, position, at))
        if marker == END_OF_IMAGE:
            picture.end, picture.whole = at + 2, scanned and bool(picture.size)
            return picture
        if 0xE0 <= marker <= 0xEF or marker == COMMENT:
            picture.extras.append((marker, at + 4, min(end, size)))
        elif marker in _FRAMES and not picture.size:
            picture.size = header[5:9]
        elif marker == START_OF_SCAN:
            scanned = True
        elif marker not in _TABLES:
            break
        position = end
    picture.end = at
    return picture


def _next_marker(file: BinaryIO, position: int) -> int:
    count = 16
    while len(block := read_at(file, position, count)) > 1:
        if found := _MARKER.search(block):
            return position + found.start()
        position, count = position + len(block) - 1, min(BLOCK, count * 8)
    return size_of(file)


def _extras(file: BinaryIO, picture: _Picture, camera: bool) -> Iterator[Part]:
    """Yield the extra segments. Consecutive ones of a kind are joined, as large data spans them."""
    for _, run in groupby(picture.extras, lambda extra: extra[0]):
        pieces = [(file, start, end) for _, start, end in run]
        if (size := size_of(data := joined(pieces))) >= MIN_PART:
            metadata = camera or bool(_METADATA.match(read_at(data, 0, 16)))
            yield Part(data, f"{size:,} bytes at offset {pieces[0][1]:,}", metadata)
