"""What FFmpeg doesn't tell about an MP4 or MOV: its edit lists, and whether its boxes are whole."""

import math
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from reelguard.errors import UnreadableError
from worker.media.edits import Edit
from worker.media.window import read_at, size_of

MOST_EDITS = 100_000


class Box(NamedTuple):
    kind: bytes
    start: int
    end: int


@dataclass
class Layout:
    movies: int = 0
    fragmented: bool = False
    skips_fragments: bool = False
    media_bytes: int = 0
    readable: int = 0
    """FFmpeg refuses a file that ends inside a fragment's header, so this stops before that."""
    whole: bool = True
    """The boxes fill the file, and all that a segment index lists is there."""
    edits: dict[int, list[Edit]] = field(default_factory=dict)
    """By track id."""


def read_layout(file: BinaryIO) -> Layout:
    size = size_of(file)
    layout, box, sequence = Layout(readable=size), Box(b"", 0, 0), None
    for box in _boxes(file, Box(b"", 0, size)):
        # Every stored frame is examined anyway, so a broken box here only costs what it would tell.
        with suppress(KeyError, struct.error, ZeroDivisionError):
            if box.kind == b"mdat":
                layout.media_bytes += min(box.end, size) - box.start
            elif box.kind == b"sidx":
                layout.whole &= box.end + _indexed_bytes(file, box) <= size
            elif box.kind == b"moof":
                layout.fragmented = True
                layout.readable = size if box.end <= size else box.start - 8
                number = int.from_bytes(read_at(file, _child(file, box, b"mfhd").start + 4, 4))
                layout.skips_fragments |= sequence is not None and number > sequence + 1
                sequence = number
            elif box.kind == b"moov":
                layout.movies += 1
                if layout.movies == 1:
                    layout.edits = dict(_track_edits(file, box))
    layout.whole &= box.end == size and box.kind != b"moof"
    if layout.fragmented:
        # The edit list was written before the fragments, so it can't know where they end.
        for edits in layout.edits.values():
            edits[-1] = edits[-1]._replace(end=math.inf)
    return layout


def _boxes(file: BinaryIO, parent: Box) -> Iterator[Box]:
    position = parent.start
    while position + 8 <= parent.end:
        size, kind, large = struct.unpack(">I4sQ", read_at(file, position, 16).ljust(16, b"\0"))
        header, size = (16, large) if size == 1 else (8, size or parent.end - position)
        if size < header or min(kind) < 32:
            return
        yield Box(kind, position + header, position + size)
        position += size


def _child(file: BinaryIO, parent: Box, *path: bytes) -> Box:
    for kind in path:
        parent = {box.kind: box for box in _boxes(file, parent)}[kind]
    return parent


def _indexed_bytes(file: BinaryIO, box: Box) -> int:
    data = read_at(file, box.start, min(box.end - box.start, 32 + 12 * 2**16))
    header = struct.Struct(">12x8xQ2xH" if data[:1] == b"\1" else ">12x4xI2xH")
    offset, count = header.unpack_from(data)
    entries = struct.iter_unpack(">I8x", data[header.size :][: 12 * count])
    return int(offset + sum(size & 0x7FFFFFFF for (size,) in entries))


def _after_dates(file: BinaryIO, box: Box) -> int:
    """The field after a header's two dates: a timescale, or a track id."""
    file.seek(box.start)
    data = file.read(24)
    return int(struct.unpack_from(">I", data, 20 if data[:1] == b"\1" else 12)[0])


def _track_edits(file: BinaryIO, movie: Box) -> Iterator[tuple[int, list[Edit]]]:
    movie_scale = _after_dates(file, _child(file, movie, b"mvhd"))
    for track in [box for box in _boxes(file, movie) if box.kind == b"trak"]:
        with suppress(KeyError):
            track_scale = _after_dates(file, _child(file, track, b"mdia", b"mdhd"))
            edits, played = [], 0.0
            for ticks, stored in _entries(file, _child(file, track, b"edts", b"elst")):
                length, start = ticks / movie_scale, stored / track_scale
                if stored >= 0:
                    edits.append(Edit(start, start + (length or math.inf), played - start))
                played += length
            if edits:
                yield _after_dates(file, _child(file, track, b"tkhd")), edits


def _entries(file: BinaryIO, box: Box) -> Iterator[tuple[int, int]]:
    file.seek(box.start)
    version, count = struct.unpack(">B3xI", file.read(8))
    entry = struct.Struct(">Qq4x" if version else ">Ii4x")
    count = max(0, min(count, (box.end - box.start - 8) // entry.size))
    if count > MOST_EDITS:
        raise UnreadableError(
            "too_many_edits", f"The edit list has {count:,} cuts, over the limit of {MOST_EDITS:,}."
        )
    return entry.iter_unpack(file.read(count * entry.size))
