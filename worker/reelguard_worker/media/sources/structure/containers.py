"""Finds what a video container holds besides the packets that its demuxer returned."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import BinaryIO

from reelguard_worker.media.sources.endings import PacketRanges
from reelguard_worker.media.sources.ranges import BLOCK, read_at, size_of
from reelguard_worker.media.sources.regions import MIN_PART, Part, Region, left_over
from reelguard_worker.media.sources.structure.matroska import matroska_regions
from reelguard_worker.media.sources.structure.mp4 import mp4_regions
from reelguard_worker.media.sources.structure.riff import avi_regions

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


RegionFinder = Callable[[BinaryIO], Iterable[Region]]
# For these formats the demuxer says where each packet lies, and the functions find the rest.
_BESIDE_PACKETS: dict[str, RegionFinder] = {
    "mov": mp4_regions,
    "matroska": matroska_regions,
    "avi": avi_regions,
    "flv": flv_regions,
    "live_flv": flv_regions,
}
# In these formats a packet is spread over records, so the functions find the records.
_WITH_PACKETS: dict[str, RegionFinder] = {
    "mpegts": ts_regions,
    "mpeg": ps_regions,
    "ogg": ogg_regions,
    "mxf": mxf_regions,
    "asf": asf_regions,
    "rm": rm_regions,
}
# These hold nothing but a header and packets, and in NUT a small index.
_PLAIN = ("ivf", "nut", "dv", "yuv4mpegpipe")
# Insta360's cameras end a file with their motion data, and then this.
_MAKERS_TRAILER = b"8db42d694ccc418790edff439fe026bf"


def container_parts(
    file: BinaryIO, container: str, ranges: PacketRanges, cut: bool
) -> Iterator[Part]:
    size = size_of(file)
    if find := _WITH_PACKETS.get(container):
        return left_over(file, find(file))
    if find := _BESIDE_PACKETS.get(container):
        # A file that was cut ends in part of a packet, which counts as a loss instead.
        trailer = Region(ranges.last if cut else _trailer_start(file), size, metadata=True)
        return left_over(file, chain(find(file), [trailer]), ranges.gaps(size))
    if container in _PLAIN:
        return left_over(file, [], ranges.gaps(size))
    # In a raw format, whatever follows the last packet is taken for part of it.
    ends = [Region(0, ranges.start, True), Region(ranges.start, ranges.last + 8)]
    return left_over(file, [*ends, Region(ranges.last + 8, size, True)])


def _trailer_start(file: BinaryIO) -> int:
    size = size_of(file)
    tail = read_at(file, size - 40, 40)
    return size - int.from_bytes(tail[:4], "little") if tail.endswith(_MAKERS_TRAILER) else size
