"""The elements of Matroska and WebM that are not packets."""

import struct
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO, NamedTuple

from reelguard_worker.media.sources.ranges import byte_range, read_at, read_padded, size_of
from reelguard_worker.media.sources.regions import Region

SEGMENT, CLUSTER, TRACKS, FILE_DATA = 0x18538067, 0x1F43B675, 0x1654AE6B, 0x465C
ATTACHMENTS, ATTACHED_FILE, MEDIA_TYPE = 0x1941A469, 0x61A7, 0x4660
_ATTACHED = (ATTACHMENTS, ATTACHED_FILE)
# The seek head, cues, segment information and tracks.
_KNOWN = (0x114D9B74, 0x1C53BB6B, 0x1549A966, TRACKS)
# Tags and chapters.
_METADATA = (0x1254C367, 0x1043A770)
# From the tracks down to a track's encryption.
_TO_ENCRYPTION = (SEGMENT, TRACKS, 0xAE, 0x6D80, 0x6240)
ENCRYPTION = 0x5035
_FONTS = (b"\0\1\0\0", b"OTTO", b"true", b"ttcf", b"wOFF", b"wOF2")
MAX_FONTS = 64


class Element(NamedTuple):
    kind: int
    header: int
    start: int
    end: int | None
    """None if it was written live."""


def matroska_regions(file: BinaryIO) -> Iterator[Region]:
    """An attachment is left over, unless it is a font."""
    media_type = ""
    for kind, header, start, end in _elements(file, (SEGMENT, *_ATTACHED)):
        if kind in (*_KNOWN, *_METADATA):
            yield Region(header, end or start, kind in _METADATA)
        elif kind == ATTACHED_FILE:
            media_type = _media_type(byte_range(file, start, end or start))
        elif kind == FILE_DATA and (font := _font_size(file, start)):
            yield Region(header, min(end or start, start + font))
        elif kind == FILE_DATA:
            yield Region(start, end or start, media_type=media_type)


def attachment_position(file: BinaryIO, data: bytes) -> int | None:
    """FFmpeg doesn't say where a cover came from."""
    for kind, _, start, end in _elements(file, (SEGMENT, *_ATTACHED)):
        same_size = kind == FILE_DATA and end == start + len(data)
        if same_size and read_at(file, start, len(data)) == data:
            return start
    return None


def is_encrypted(file: BinaryIO) -> bool:
    for element in _elements(file, _TO_ENCRYPTION):
        if element.kind in (ENCRYPTION, CLUSTER):
            return element.kind == ENCRYPTION
    return False


def segment_end(file: BinaryIO) -> int | None:
    return next((e.end for e in _elements(file, ()) if e.kind == SEGMENT), None)


def _elements(file: BinaryIO, entered: tuple[int, ...]) -> Iterator[Element]:
    """In the file's order, with the children of those that are entered or have no size."""
    position, size = 0, size_of(file)
    while position + 2 <= size:
        head = read_padded(file, position, 12)
        if (id_size := 9 - head[0].bit_length()) > 4 or not head[id_size]:
            return
        length = 9 - head[id_size].bit_length()
        unknown = (1 << 7 * length) - 1
        kind = int.from_bytes(head[:id_size])
        count = int.from_bytes(head[id_size:][:length]) & unknown
        start = position + id_size + length
        end = None if count == unknown else start + count
        yield Element(kind, position, start, end)
        position = start if end is None or kind in entered else end


def _media_type(attached: BinaryIO) -> str:
    for kind, _, start, end in islice(_elements(attached, ()), 16):
        if kind == MEDIA_TYPE:
            return read_at(byte_range(attached, start, end), 0, 255).decode("latin-1").lower()
    return ""


def _font_size(file: BinaryIO, start: int) -> int:
    """The font's size to the end of its last table, or 0 if no font starts here."""
    head = read_padded(file, start, 12 + 4 * MAX_FONTS)
    if head[:4] not in _FONTS:
        return 0
    if head[:3] == b"wOF":
        return int.from_bytes(head[8:12])
    count = min(int.from_bytes(head[8:12]), MAX_FONTS)
    ends = [0]
    for font in struct.unpack_from(f">{count}I", head, 12) if head[:4] == b"ttcf" else (0,):
        size = 16 * min(int.from_bytes(read_at(file, start + font + 4, 2)), 64)
        tables = read_padded(file, start + font + 12, size)
        ends += map(sum, struct.iter_unpack(">8xII", tables))
    return max(ends)
