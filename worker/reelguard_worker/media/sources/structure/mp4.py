"""Parses what FFmpeg doesn't report of an MP4 or MOV: edit lists, frame counts and boxes."""

import math
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from reelguard.errors import UnreadableError
from reelguard_worker.media.packets.edits import Edit
from reelguard_worker.media.sources.ranges import read_at, read_padded, size_of
from reelguard_worker.media.sources.regions import MIN_PART, Region

MAX_EDITS = 100_000
MAX_DEPTH = 10
_CONTAINERS = {b"moov", b"trak", b"mdia", b"minf", b"stbl", b"edts", b"dinf", b"mvex", b"moof"}
_CONTAINERS |= {b"traf", b"mfra", b"tref"}
# Tables that grow with the movie. The other boxes of an index are too small to matter.
_TABLES = {b"stts", b"ctts", b"stss", b"stps", b"sdtp", b"stsc", b"stsz", b"stz2", b"stco", b"co64"}
_TABLES |= {b"sbgp", b"sgpd", b"subs", b"saiz", b"saio", b"senc", b"elst", b"trun", b"tfra"}
_TABLES |= {b"sidx", b"ssix", b"stsh", b"stdp", b"padb", b"csgp", b"cmov"}
_METADATA = {b"udta", b"meta", b"stsd", b"sefd", b"emsg", b"pssh", b"gps ", b"PICT", b"pnot"}
# The first bytes of the `uuid` boxes of XMP, C2PA, Canon (two) and Sony (two).
_METADATA_IDS = {b"\xbez\xcf\xcb", b"\xd8\xfe\xc3\xd6", b"\x85\xc0\xb6\x87", b"\xea\xf4+^"}
_METADATA_IDS |= {b"PROF", b"USMT"}
_ENCRYPTED = (b"encv", b"drmi")
# FFmpeg indexes uncompressed sound in blocks of this many samples, or more.
SOUND_BLOCK = 160


class Box(NamedTuple):
    kind: bytes
    start: int
    end: int


@dataclass
class Mp4Layout:
    movies: int = 0
    fragmented: bool = False
    skips_fragments: bool = False
    media_bytes: int = 0
    readable: int = 0
    """FFmpeg refuses a file that ends inside a fragment's header, so this stops before that."""
    whole: bool = True
    """The boxes fill the file, and all that a segment index lists is there."""
    encrypted: bool = False
    frame_count: int = 0
    """How many frames its sample tables claim."""
    end: int = 0
    """Where its last box ends."""
    edits: dict[int, list[Edit]] = field(default_factory=dict)
    """By track id."""


def read_layout(file: BinaryIO) -> Mp4Layout:
    size = size_of(file)
    layout, box, sequence = Mp4Layout(readable=size), Box(b"", 0, 0), None
    for box in boxes(file):
        # Every stored frame is examined anyway, so a broken box can safely be skipped.
        with suppress(KeyError, struct.error, ZeroDivisionError):
            if box.kind in _CONTAINERS:
                _read_tables(file, box, layout)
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
    layout.end = box.end
    layout.whole &= box.end == size and box.kind != b"moof"
    if layout.fragmented:
        # The edit list was written before the fragments, so it can't know where they end.
        for edits in layout.edits.values():
            edits[-1] = edits[-1]._replace(end=math.inf)
    return layout


def mp4_regions(file: BinaryIO) -> Iterator[Region]:
    """All but `mdat`, `free` and unknown boxes, up to a second file that is joined on."""
    started = False
    for box in _nested(file, Box(b"", 0, size_of(file))):
        if box.kind == b"ftyp" and started:
            return
        started |= box.kind in (b"ftyp", b"moov")
        if box.end - box.start < MIN_PART - 16 and box.kind not in (b"free", b"skip", b"mdat"):
            yield Region(box.start - 8, box.end)
        elif box.kind in _TABLES or _is_metadata(file, box):
            yield Region(box.start - 8, box.end, box.kind not in _TABLES)


def _is_metadata(file: BinaryIO, box: Box) -> bool:
    head = read_at(file, box.start, 8)
    # An editor that writes a new index may leave the old one as free space.
    stale = box.kind in (b"free", b"skip") and head[4:] == b"mvhd"
    return stale or box.kind in _METADATA or (box.kind == b"uuid" and head[:4] in _METADATA_IDS)


def _nested(file: BinaryIO, parent: Box, depth: int = 0) -> Iterator[Box]:
    """Yield every box in the file's order, but only the header of one that holds others."""
    for box in boxes(file, parent):
        if box.kind in _CONTAINERS and depth < MAX_DEPTH:
            yield box._replace(end=box.start)
            yield from _nested(file, box._replace(end=min(box.end, parent.end)), depth + 1)
        else:
            yield box


def _read_tables(file: BinaryIO, parent: Box, layout: Mp4Layout) -> None:
    sound, block = False, 1
    for box in _nested(file, parent):
        if box.kind == b"trak":
            sound, block = False, 1
        elif box.kind in (b"hdlr", b"stsd", b"stts", b"stsz", b"stz2", b"trun"):
            head = read_padded(file, box.start, 16)
            _, second, third, fourth = struct.unpack(">4I", head)
            sound |= box.kind == b"hdlr" and head[8:12] == b"soun"
            layout.encrypted |= box.kind == b"stsd" and head[12:] in _ENCRYPTED
            if box.kind == b"stts":
                block = SOUND_BLOCK if sound and second == fourth == 1 else 1
            counts = {b"stsz": third // block, b"stz2": third, b"trun": second}
            layout.frame_count += counts.get(box.kind, 0)


def boxes(file: BinaryIO, parent: Box | None = None) -> Iterator[Box]:
    parent = parent or Box(b"", 0, size_of(file))
    position = parent.start
    while position + 8 <= parent.end:
        size, kind, large = struct.unpack(">I4sQ", read_padded(file, position, 16))
        header, size = (16, large) if size == 1 else (8, size or parent.end - position)
        if size < header or min(kind) < 32:
            return
        yield Box(kind, position + header, position + size)
        position += size


def boxes_by_kind(file: BinaryIO, parent: Box | None = None) -> dict[bytes, Box]:
    return {box.kind: box for box in boxes(file, parent)}


def _child(file: BinaryIO, parent: Box, *path: bytes) -> Box:
    for kind in path:
        parent = boxes_by_kind(file, parent)[kind]
    return parent


def _indexed_bytes(file: BinaryIO, box: Box) -> int:
    data = read_at(file, box.start, min(box.end - box.start, 32 + 12 * 2**16))
    header = struct.Struct(">12x8xQ2xH" if data[:1] == b"\1" else ">12x4xI2xH")
    offset, count = header.unpack_from(data)
    entries = struct.iter_unpack(">I8x", data[header.size :][: 12 * count])
    return int(offset + sum(size & 0x7FFFFFFF for (size,) in entries))


def _after_dates(file: BinaryIO, box: Box) -> int:
    """The field after a header's two dates: a timescale, or a track id."""
    data = read_at(file, box.start, 24)
    return int(struct.unpack_from(">I", data, 20 if data[:1] == b"\1" else 12)[0])


def _track_edits(file: BinaryIO, movie: Box) -> Iterator[tuple[int, list[Edit]]]:
    movie_scale = _after_dates(file, _child(file, movie, b"mvhd"))
    for track in [box for box in boxes(file, movie) if box.kind == b"trak"]:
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
    version, count = struct.unpack(">B3xI", read_at(file, box.start, 8))
    entry = struct.Struct(">Qq4x" if version else ">Ii4x")
    count = max(0, min(count, (box.end - box.start - 8) // entry.size))
    if count > MAX_EDITS:
        raise UnreadableError(
            "too_many_edits", f"The edit list has {count:,} cuts, over the limit of {MAX_EDITS:,}."
        )
    return entry.iter_unpack(read_at(file, box.start + 8, count * entry.size))
