"""Containers that are a run of framed records: MPEG-TS and -PS, Ogg, MXF, ASF, FLV, RealMedia."""

import re
from collections.abc import Callable, Iterator
from typing import BinaryIO

from reelguard_worker.media.sources.structure.ranges import BLOCK, read_at, size_of
from reelguard_worker.media.sources.structure.regions import MIN_PART, Region

_TS_PACKETS = re.compile(
    rb"(?s)G.{187}(?:(?:G.{187}){3,}|(?:.{4}G.{187}){3,}|(?:.{16}G.{187}){3,})"
)
_PS_PACKET = re.compile(rb"\0\0\x01[\xba-\xff]")
_OGG_PAGE = re.compile(rb"OggS\0")
_MXF_KEY = re.compile(rb"\x06\x0e\x2b\x34")
# The keys of essence and of an index, from their ninth byte.
_MXF_KNOWN = (b"\x0d\1\3\1", b"\x0d\1\2\1\1\x10")
ASF_HEADER, ASF_DATA = bytes.fromhex("3026b2758e66cf11"), bytes.fromhex("3626b2758e66cf11")
_ASF_INDEXES = ("90080033b1e5cf11", "d329e2d6da35d111", "f803b1fead12644c", "d03fb73c4a0c0348")
# A record's start is taken from a block only if this much of the block follows it.
_LOOKAHEAD = 1024


def ts_regions(file: BinaryIO) -> Iterator[Region]:
    return _records(file, _TS_PACKETS, lambda head, matched: (matched, False))


def ps_regions(file: BinaryIO) -> Iterator[Region]:
    def measure(head: bytes, _: int) -> tuple[int, bool]:
        return 12 if head[3] == 0xBA else 6 + int.from_bytes(head[4:6]), head[3] == 0xBE

    return _records(file, _PS_PACKET, measure)


def ogg_regions(file: BinaryIO) -> Iterator[Region]:
    def measure(head: bytes, _: int) -> tuple[int, bool]:
        return 27 + head[26] + sum(head[27 : 27 + head[26]]), False

    return _records(file, _OGG_PAGE, measure)


def mxf_regions(file: BinaryIO) -> Iterator[Region]:
    def measure(head: bytes, _: int) -> tuple[int, bool]:
        digits = head[16] & 0x7F if head[16] & 0x80 else 0
        size = int.from_bytes(head[17 : 17 + digits]) if digits else head[16]
        return 17 + digits + size, not head[8:].startswith(_MXF_KNOWN)

    return _records(file, _MXF_KEY, measure)


def asf_regions(file: BinaryIO) -> Iterator[Region]:
    position = 0
    while len(head := read_at(file, position, 24)) == 24:
        kind, size = head[:8], int.from_bytes(head[16:], "little")
        if kind == ASF_DATA and size <= 50:
            # It was written live.
            size = size_of(file)
        if size < 24 or (position and kind == ASF_HEADER):
            return
        if kind in (ASF_HEADER, ASF_DATA) or kind.hex() in _ASF_INDEXES:
            yield Region(position, position + size, kind == ASF_HEADER)
        position += size


def flv_regions(file: BinaryIO) -> Iterator[Region]:
    """Video tags are left out: they are accounted for if the demuxer returns them."""
    position = int.from_bytes(read_at(file, 5, 4)) + 4
    while len(head := read_at(file, position, 4)) == 4 and head[0] in (8, 9, 18):
        end = position + 15 + int.from_bytes(head[1:])
        if head[0] != 9:
            yield Region(position, end, head[0] == 18)
        position = end
    # A packet's size leaves out its tag's header, which would pass for the start of a trailer.
    if position <= size_of(file):
        yield Region(position - 64, position)


def rm_regions(file: BinaryIO) -> Iterator[Region]:
    position = 0
    while (head := read_at(file, position, 8))[1:4].isupper():
        kind, size = head[:4], int.from_bytes(head[4:])
        if kind == b"DATA" and size <= 18:
            size = size_of(file)
        if size < 8:
            return
        yield Region(position, position + size, kind not in (b"DATA", b"INDX"))
        position += size


def _records(
    file: BinaryIO, start: re.Pattern[bytes], measure: Callable[[bytes, int], tuple[int, bool]]
) -> Iterator[Region]:
    """`measure` gives a record's size, and whether it is metadata. What is between is skipped."""
    position, run = 0, Region(0, 0)
    while block := read_at(file, position, BLOCK):
        at, limit = 0, len(block) - (_LOOKAHEAD if len(block) == BLOCK else 0)
        while at < limit and (found := start.search(block, at)) and found.start() < limit:
            head = block[found.start() : found.start() + 288].ljust(288, b"\0")
            size, metadata = measure(head, found.end() - found.start())
            at = found.start() + size
            first, metadata = position + found.start(), metadata and size >= MIN_PART
            if metadata or run.metadata or first - run.end >= MIN_PART:
                yield run
                run = Region(first, first, metadata)
            run = Region(run.start, position + at, metadata)
        position += max(at, limit)
    yield run
