"""Checks that a file ends as its format requires, where FFmpeg would stop without an error."""

import re
import struct
from array import array
from collections.abc import Container
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np

from reelguard_worker.media.sources.ranges import read_at, size_of, size_without_zeros
from reelguard_worker.media.sources.regions import MIN_PART, Range
from reelguard_worker.media.sources.structure.gif import reaches_trailer
from reelguard_worker.media.sources.structure.matroska import segment_end

TAIL = 2**17
# Room for the few tags that may follow the last frame.
TRAILER = 4096
# This many zeros may pad a file with no end mark, even if a second of it takes fewer bytes.
MAX_PADDING = 2**17
DV_SEQUENCE = 12_000
MAX_MP3_FRAME = 2881
# A writer that can't seek back leaves a size at least this large.
UNKNOWN_WAV_SIZE = 0x7FFF0000
ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


@dataclass
class PacketRanges:
    """The bytes that the demuxer's packets came from."""

    end: int = 0
    total: int = 0
    last_is_short: bool = False
    _starts: "array[int]" = field(default_factory=lambda: array("q"))
    _ends: "array[int]" = field(default_factory=lambda: array("q"))
    _latest: dict[int, int] = field(default_factory=dict)
    """For each track, the index of its latest entry in `_starts` and `_ends`."""
    _others: list[Range] = field(default_factory=list)

    def add(self, track: int, position: int | None, size: int, corrupt: bool = False) -> None:
        self.end, self.last_is_short = max(self.end, (position or 0) + size), corrupt
        self.total += size
        # What follows a file may be taken for a packet that was cut short.
        if corrupt:
            return
        latest = self._latest.get(track)
        # Packets that share a block have its position, or none.
        if latest is not None and position in (None, self._starts[latest]):
            self._ends[latest] += size
        elif position is not None:
            self._latest[track] = len(self._starts)
            self._starts.append(position)
            self._ends.append(position + size)

    def exclude(self, position: int | None, size: int) -> None:
        """Bytes that were examined, but are not among the packets of the file's timeline."""
        if position is not None:
            self._others.append((position, position + size))

    @property
    def start(self) -> int:
        return min(self._starts, default=0)

    @property
    def last(self) -> int:
        """Where the last packet starts."""
        return max(self._starts, default=0)

    @property
    def last_is_smaller(self) -> bool:
        """Whether all packets but the last are of one size, as frames at a constant rate are."""
        sizes = np.subtract(self._ends[-100:], self._starts[-100:])
        return len(sizes) > 2 and bool(np.ptp(sizes[:-1]) <= 2 < sizes[:-1].min() - sizes[-1])

    def gaps(self, size: int) -> list[Range]:
        """The ranges between packets, and before and after them, that could hold a picture."""
        spans = np.vstack([np.column_stack([self._starts, self._ends]), *self._others])
        spans = spans[np.argsort(spans[:, 0], kind="stable")]
        starts = np.maximum.accumulate(np.append(0, spans[:, 1]))
        ends = np.append(spans[:, 0], size).clip(max=size)
        wide = ends - starts >= MIN_PART
        return list(zip(starts[wide].tolist(), ends[wide].tolist(), strict=True))


def unpadded_size(file: BinaryIO, container: str, video_ids: Container[int], seconds: float) -> int:
    """The file's size without the zeros that follow a proper end.

    A recorder pads a file to a whole block. A download that stopped in a preallocated file ends
    in zeros too, but they begin in the middle of something.
    """
    size, content = size_of(file), size_without_zeros(file)
    # These have no end mark, so zeros between two frames may as well stand for what is missing.
    limit = max(content / max(seconds, 1), min(MAX_PADDING, content / 2))
    if size - content < 4 or (container in ("mpegts", "mpeg") and size - content > limit):
        return size
    start = max(0, content - TAIL)
    tail, used = read_at(file, start, content - start + TAIL), content - start
    match container:
        case "mpegts":
            end = _after_last_ts_packet(tail, used, video_ids)
        case "mpeg":
            end = _after_last_packet(tail[:used])
            end = end if -4 <= used - end <= 4 else 0
        case "ogg":
            at = tail.rfind(b"OggS\0", 0, used)
            end = _after_page(tail, at) if tail[at + 5 : at + 6] >= b"\4" else 0
        case "flv":
            end = next((n for n in range(used, used + 3) if _ends_in_tag(file, start + n)), 0)
        case _:
            end = (stated_size(file, container) or 0) - start
    return min(size, max(content, start + end)) if end > 0 and end >= used - 4 else size


def stated_size(file: BinaryIO, container: str) -> int | None:
    """The size that the header states, or None if it was written before the file was complete."""
    head = read_at(file, 0, TAIL)
    match container:
        case "matroska":
            return segment_end(file)
        case "asf" if (at := head.find(ASF_PROPERTIES)) >= 0:
            live = int.from_bytes(head[at + 88 : at + 92], "little") & 1
            return None if live else int.from_bytes(head[at + 40 : at + 48], "little") or None
        case "flv" if found := re.search(rb"(?s)\0\x08filesize\0(.{8})", head):
            (size,) = struct.unpack(">d", found[1])
            return int(size) if 0 < size < 2**63 else None
    return None


def stated_mp3_frames(file: BinaryIO, ranges: PacketRanges) -> int:
    """The count in the frame that most encoders write before the sound, or 0."""
    start = max(0, ranges.start - MAX_MP3_FRAME)
    header = rb"(?s)(?:(?:Xing|Info)\0\0\0[\x01\x03\x07\x0b\x0f]|VBRI\0\x01.{8})(.{4})"
    found = re.search(header, read_at(file, start, ranges.start - start))
    return int.from_bytes(found[1]) if found else 0


def is_complete(file: BinaryIO, container: str, ranges: PacketRanges) -> bool:
    """Whether it has the size that its header states, and packets up to the end."""
    size = size_of(file)
    if stated_size(file, container) != size:
        return False
    if container == "flv":
        return size - ranges.end < TRAILER and _ends_in_tag(file, size)
    # An ASF's header is followed by its packets, which are all of one size.
    head = read_at(file, 0, TAIL)
    header = int.from_bytes(head[16:24], "little")
    packet = int.from_bytes(head[head.find(ASF_PROPERTIES) + 96 :][:4], "little")
    end = header + int.from_bytes(read_at(file, header + 16, 8), "little")
    return container == "asf" and end - ranges.end < 2 * packet + ranges.total / 50


def ends_properly(file: BinaryIO, container: str, ranges: PacketRanges) -> bool:
    size = size_of(file)
    tail = read_at(file, size - TAIL, TAIL)
    match container:
        case "mpegts":
            # The last two packets' sync bytes, at each of the three packet sizes.
            places = ((-188, -376), (-188, -380), (-204, -408))
            return any(tail[a:][:1] == tail[b:][:1] == b"G" for a, b in places)
        case "mpeg":
            return 0 <= len(tail) - _after_last_packet(tail) < TRAILER
        case "ogg":
            return _last_page_ends_stream(tail)
        case "asf":
            stated = stated_size(file, container) or size
            # Some writers leave their index or later tags out of the count.
            return stated <= size <= stated * 1.02 + TRAILER
        case "flv":
            return size - ranges.end < TRAILER
        case "dv":
            return size % DV_SEQUENCE == 0
        case "yuv4mpegpipe" | "ivf":
            return size - ranges.end < 16
        case "wav":
            found = re.search(rb"(?s)\ARF64.{24}(.{8})|data(.{4})", read_at(file, 0, TAIL))
            stated = int.from_bytes(found[1] or found[2], "little") if found else 0
            unknown = found and found[2] and stated >= UNKNOWN_WAV_SIZE
            return not found or bool(unknown) or found.end() + stated <= size
        case "caf":
            found = re.search(rb"(?s)data(\0.{7})", read_at(file, 0, TAIL))
            return not found or found.end() + int.from_bytes(found[1]) <= size
        case "aac":
            # Bits 30 to 42 of a frame's header are its size.
            stated = int.from_bytes(read_at(file, ranges.last + 3, 3)) >> 5 & 0x1FFF
            return ranges.last + stated <= size
        case "mp3" | "ac3" | "eac3" | "amr":
            return not ranges.last_is_smaller
        case "w64":
            return not size < int.from_bytes(read_at(file, 16, 8), "little") < 2**62
        case "gif":
            return reaches_trailer(file)
        case "apng":
            return b"IEND" in tail
    return True


def _after_last_packet(tail: bytes) -> int:
    """Sound may hold what looks like a packet's start, so parsing begins at the last pack."""
    start = re.compile(rb"(?s)\x00\x00\x01[\xbb-\xff](..)")
    found, end = start.search(tail, max(0, tail.rfind(b"\0\0\1\xba", 0, -32))), -TRAILER
    while found:
        end = found.end() + int.from_bytes(found[1])
        found = start.search(tail, end)
    return end


def _after_last_ts_packet(tail: bytes, used: int, video_ids: Container[int]) -> int:
    """Where the last packet ends, or 0 unless stuffing shows that it ends a frame or a table."""
    for at in range(used - 1, max(used - 205, 0), -1):
        steps = (
            n for n in (188, 192, 204) if at >= 2 * n and tail[at - 2 * n : at + 1 : n] == b"GGG"
        )
        if (step := next(steps, 0)) and len(packet := tail[at : at + 188]) == 188:
            track = int.from_bytes(packet[1:3]) & 0x1FFF
            stuffed = packet[3] & 0x20 or packet[-1] == 0xFF or track == 0x1FFF
            # Sound may end in zeros of its own.
            whole = track not in video_ids or at + 188 - used <= 4
            return at + (204 if step == 204 else 188) if stuffed and whole else 0
    return 0


def _ends_in_tag(file: BinaryIO, end: int) -> bool:
    """Each FLV tag is followed by its size."""
    size = int.from_bytes(read_at(file, end - 4, 4))
    return 11 <= size < end and int.from_bytes(read_at(file, end - 3 - size, 3)) == size - 11


def _after_page(tail: bytes, at: int) -> int:
    body = at + 27 + int.from_bytes(tail[at + 26 : at + 27])
    return body + sum(tail[at + 27 : body])


def _last_page_ends_stream(tail: bytes) -> bool:
    at = tail.rfind(b"OggS\0")
    return bool(int.from_bytes(tail[at + 5 : at + 6]) & 4) and _after_page(tail, at) <= len(tail)
