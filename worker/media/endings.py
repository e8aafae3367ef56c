"""Whether a file ends as its format says it must, where FFmpeg would stop without a word."""

import os
from dataclasses import dataclass
from typing import BinaryIO

from worker.media.opening import read_at

TAIL = 2**17
# Room for the few tags that may follow the last frame.
TRAILER = 4096
ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


@dataclass
class Extent:
    """The bytes that the demuxer's packets came from."""

    start: int | None = None
    end: int = 0
    last_is_short: bool = False

    def add(self, position: int, size: int, corrupt: bool) -> None:
        if self.start is None:
            self.start = position
        self.end, self.last_is_short = max(self.end, position + size), corrupt


def ends_properly(file: BinaryIO, container: str, extent: Extent) -> bool:
    size = file.seek(0, os.SEEK_END)
    tail = read_at(file, size - TAIL, TAIL)
    match container:
        case "mpegts":
            lengths = (size, size - (extent.start or 0))
            return any(length % unit == 0 for unit in (188, 192, 204) for length in lengths)
        case "mpeg":
            return _last_pack_is_whole(tail)
        case "ogg":
            return _last_page_ends_stream(tail)
        case "asf":
            return _has_stated_size(read_at(file, 0, TAIL), size)
        case "flv":
            return size - extent.end < TRAILER
        case "gif":
            return tail.rstrip(b"\0\r\n").endswith(b"\0;")
        case "apng":
            return b"IEND" in tail
    return True


def _last_pack_is_whole(tail: bytes) -> bool:
    at = tail.rfind(b"\0\0\1\xba")
    if at < 0:
        return True
    header = tail[at : at + 14].ljust(14, b"\0")
    at += 14 + (header[13] & 7) if header[4] >> 6 == 1 else 12
    while tail[at : at + 3] == b"\0\0\1" and tail[at + 3 : at + 4] > b"\xba":
        at += 6 + int.from_bytes(tail[at + 4 : at + 6])
    return at <= len(tail)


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
