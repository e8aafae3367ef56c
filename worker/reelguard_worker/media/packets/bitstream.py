"""Parses a packet's framing, without decoding it, for keyframes, headers and signs of damage."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from reelguard_worker.media.packets.references.syntax import HEADER_BYTES

# Longer than any run of zeros that these codecs write, and shorter than a disk's sector.
ZEROS = bytes(96)
START_CODE = b"\0\0\1"
# These builds had bugs that a decoder imitates, once it has seen their name in the first packet.
OLD_X264 = re.compile(rb"x264 - core (\d\d?|1[0-4]\d|150)\b")
# ATSC's user data, which comes before the picture in MPEG-2, H.264 and HEVC.
_CAPTION_DATA = re.compile(rb"(?s)GA94\x03(.).(.{0,93})")
MPEG_CODECS = ("mpeg1video", "mpeg2video", "mpeg4")
# A keyframe in these codecs needs nothing from earlier packets but the headers found here.
RESTARTABLE_CODECS = ("h264", "hevc", "vp8", "vp9", "av1", *MPEG_CODECS)


@dataclass(slots=True)
class Framing:
    random_access: bool = False
    """A fresh decoder can start here."""
    open_gop: bool = False
    """Frames that follow it in the file but precede it on screen may need the last GOP."""
    headers: bytes = b""
    """Parameter sets, which later packets may rely on."""
    suspect: bool = False
    """The packet looks odd, so it must be decoded to see whether it is damaged."""
    broken: bool = False
    size: int = 0
    """In bytes, without the filler that keeps a bit rate constant."""
    units: list[bytes] = field(default_factory=list)
    """The start of each of H.264's or HEVC's slices."""
    parameters: list[bytes] = field(default_factory=list)


class Bitstream:
    def __init__(self, codec: str) -> None:
        self._codec = codec
        self._length_size = 0

    def configure(self, extradata: bytes) -> None:
        at = 4 if self._codec == "h264" else 21
        prefixed = len(extradata) > at and not extradata.startswith((START_CODE, b"\0\0\0\1"))
        self._length_size = (extradata[at] & 3) + 1 if prefixed else 0

    def parameters(self, extradata: bytes) -> Iterable[bytes]:
        if self._length_size:
            return _configured_units(self._codec, extradata)
        return (extradata[start:end] for start, end in _delimited(extradata))

    def inspect(self, data: bytes, keyframe: bool) -> Framing:
        if self._codec in ("h264", "hevc"):
            return self._inspect_units(data, keyframe)
        framing = Framing(random_access=keyframe, open_gop=self._codec in MPEG_CODECS)
        framing.size = len(data.rstrip(b"\0"))
        framing.suspect = (
            not any(data[:8])
            or data.find(ZEROS, 0, framing.size) >= 0
            or (self._codec == "vp9" and data[0] >> 6 != 2)
            or (self._codec == "av1" and data[0] & 0x81 != 0)
            or (framing.open_gop and START_CODE not in data)
        )
        if keyframe and framing.open_gop:
            # The sequence header, and MPEG-4's object layer, come before the GOP header.
            marks = (b"\xb3", b"\xb6") if self._codec == "mpeg4" else (b"\xb8", b"\0")
            ends = [at for mark in marks if (at := data.find(START_CODE + mark)) >= 0]
            framing.headers = data[: min(ends, default=0)]
        return framing

    def _inspect_units(self, data: bytes, keyframe: bool) -> Framing:
        framing, headers = Framing(), list[bytes]()
        for start, end in self._prefixed(data) if self._length_size else _delimited(data):
            # Not every decoder refuses such a packet, and some muxers write start codes here.
            if end > len(data) or data[start] & 0x80:
                framing.suspect = True
                break
            if self._codec == "h264":
                kind = data[start] & 0x1F
                picture, header, closed = 1 <= kind <= 5, kind in (7, 8), kind == 5
                # Intra refresh marks P slices as keyframes, which are no place to start.
                first = data[start + 1 : start + 2]
                intra = kind == 1 and (first == b"\x88" or b"\xb0" <= first <= b"\xbf")
                opens = keyframe and intra
            else:
                kind = data[start] >> 1
                picture, header, closed = kind < 32, 32 <= kind <= 34, 16 <= kind <= 20
                opens = kind == 21
            if closed or opens:
                framing.random_access, framing.open_gop = True, opens
            if header or (not picture and OLD_X264.search(data, start, end)):
                headers.append(data[start:end])
            if header:
                framing.parameters.append(data[start:end])
            if picture:
                framing.size += end - start
                framing.units.append(data[start : min(end, start + HEADER_BYTES)])
            # Both codecs escape zeros, so a run of them is damage unless it is padding at the end.
            if picture and (at := data.find(ZEROS, start, end)) >= 0:
                framing.suspect = True
                framing.broken |= bool(data[at:end].strip(b"\0"))
        framing.headers = b"".join(headers)
        framing.suspect |= not any(data[:8])
        return framing

    def _prefixed(self, data: bytes) -> Iterator[tuple[int, int]]:
        end = 0
        while (start := end + self._length_size) < len(data):
            end = start + int.from_bytes(data[end:start])
            if end == start:
                if data[end:].strip(b"\0"):
                    yield start, len(data) + 1
                return
            yield start, end


def closed_captions(packet: memoryview) -> bytes:
    """The CEA-608 data of a video packet's first field, without its padding."""
    kept = b""
    for found in _CAPTION_DATA.finditer(packet):
        data = found[2][: 3 * (found[1][0] & 0x1F)]
        triples = (data[at : at + 3] for at in range(0, len(data) - 2, 3))
        kept += b"".join(each for each in triples if each[0] & 7 == 4 and each[1] & 0x7F)
    return kept


def _configured_units(codec: str, record: bytes) -> Iterator[bytes]:
    """The parameter sets in an avcC or hvcC box: arrays of NAL units, each after its length."""
    at, arrays = (5, 2) if codec == "h264" else (23, int.from_bytes(record[22:23]))
    for array in range(arrays):
        if codec == "h264":
            count, at = int.from_bytes(record[at : at + 1]) & (0xFF if array else 0x1F), at + 1
        else:
            count, at = int.from_bytes(record[at + 1 : at + 3]), at + 3
        for _ in range(count):
            if (start := at + 2) >= len(record):
                return
            at = start + int.from_bytes(record[at:start])
            yield record[start:at]


def _delimited(data: bytes) -> Iterator[tuple[int, int]]:
    end = data.find(START_CODE)
    while end >= 0 and (start := end + 3) < len(data):
        end = data.find(START_CODE, start)
        yield start, end if end >= 0 else len(data)
