"""Whether a file ends as its format says it must, where FFmpeg would stop without a word."""

import os
import re
from dataclasses import dataclass
from typing import BinaryIO

from worker.media.window import read_at, size_of

TAIL = 2**17
# Room for the few tags that may follow the last frame.
TRAILER = 4096
DV_SEQUENCE = 12_000
ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


@dataclass
class Extent:
    """The bytes that the demuxer's packets came from."""

    end: int = 0
    total: int = 0
    last_is_short: bool = False

    def add(self, position: int, size: int, corrupt: bool) -> None:
        self.end, self.last_is_short = max(self.end, position + size), corrupt
        self.total += size


def ends_properly(file: BinaryIO, container: str, extent: Extent) -> bool:
    size = size_of(file)
    tail = read_at(file, size - TAIL, TAIL)
    match container:
        case "mpegts":
            # The last two packets' sync bytes, at each of the three packet sizes.
            places = ((-188, -376), (-188, -380), (-204, -408))
            return any(tail[a:][:1] == tail[b:][:1] == b"G" for a, b in places)
        case "mpeg":
            return _last_packet_is_whole(tail)
        case "ogg":
            return _last_page_ends_stream(tail)
        case "asf":
            return _has_stated_size(read_at(file, 0, TAIL), size)
        case "flv":
            return size - extent.end < TRAILER
        case "dv":
            return size % DV_SEQUENCE == 0
        case "yuv4mpegpipe" | "ivf":
            return size - extent.end < 16
        case "gif":
            return _blocks_reach_trailer(file, size)
        case "apng":
            return b"IEND" in tail
    return True


def _last_packet_is_whole(tail: bytes) -> bool:
    """Sound may hold what looks like a packet's start, so the walk begins at the last pack."""
    start = re.compile(rb"(?s)\x00\x00\x01[\xbb-\xff](..)")
    found, end = start.search(tail, max(0, tail.rfind(b"\0\0\1\xba", 0, -32))), -TRAILER
    while found:
        end = found.end() + int.from_bytes(found[1])
        found = start.search(tail, end)
    return 0 <= len(tail) - end < TRAILER


def _blocks_reach_trailer(file: BinaryIO, size: int) -> bool:
    def skip_with_palette(length: int, flags_at: int) -> None:
        flags = file.read(length).ljust(length, b"\0")[flags_at]
        file.seek(6 << (flags & 7) if flags & 0x80 else 0, os.SEEK_CUR)

    file.seek(0)
    skip_with_palette(13, 10)
    while (kind := file.read(1)) in (b",", b"!"):
        if kind == b",":
            skip_with_palette(9, 8)
        file.read(1)
        while length := int.from_bytes(file.read(1)):
            file.seek(length, os.SEEK_CUR)
    return kind == b";" and size - file.tell() < TRAILER


def _last_page_ends_stream(tail: bytes) -> bool:
    at = tail.rfind(b"OggS\0")
    header = tail[at : at + 27].ljust(27, b"\0")
    body = at + 27 + header[26]
    return bool(header[5] & 4) and body + sum(tail[at + 27 : body]) <= len(tail)


def _has_stated_size(head: bytes, size: int) -> bool:
    at = head.find(ASF_PROPERTIES)
    stated = int.from_bytes(head[at + 40 : at + 48], "little")
    live = at < 0 or int.from_bytes(head[at + 88 : at + 92], "little") & 1
    # Some writers leave their index or later tags out of the count.
    return bool(live) or not stated or stated <= size <= stated * 1.02 + TRAILER
