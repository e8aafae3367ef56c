"""GIF's blocks, rewritten so that FFmpeg shows every frame, and all of each."""

import struct
from typing import BinaryIO

from reelguard_worker.media.sources.ranges import Piece, joined, read_at, read_padded, size_of
from reelguard_worker.media.sources.regions import ImageLayout, Region, left_over

# FFmpeg tells frames apart by this block, which is optional. Browsers then wait 0.1 s.
_CONTROL = b"!\xf9\4\0\x0a\0\0\0"
_METADATA = (b"XMP Data", b"ICCRGBG1", b"C2PA_GIF", b"MGK8BIM0", b"MGKIPTC0")


def parse_gif(file: BinaryIO) -> ImageLayout:
    size, head = size_of(file), read_padded(file, 0, 13)
    width, height = struct.unpack_from("<HH", head, 6)
    position = 13 + _palette(head[10])
    regions, pieces, copied = [Region(0, position)], list[Piece](), 10
    frames, hundredths, delay, last = 0, 0, -1, position
    while (block := read_padded(file, position, 11))[0] in b",!":
        if block[:1] == b",":
            left, top, across, down, flags = struct.unpack_from("<4HB", block, 1)
            # FFmpeg crops a frame to the canvas, and some viewers enlarge the canvas instead.
            width, height = max(width, left + across), max(height, top + down)
            if delay < 0:
                pieces += [(file, copied, position), _CONTROL]
                copied = position
            frames, hundredths, delay = frames + 1, hundredths + (delay if delay > 1 else 10), -1
            end = _after_data(file, position + 11 + _palette(flags))
            regions.append(Region(position, last := end))
        else:
            end = _after_data(file, position + 2)
            if block[1] == 0xF9:
                delay = int.from_bytes(block[4:6], "little")
            elif block[3:] in _METADATA:
                regions.append(Region(position, end, metadata=True))
        position = end
    canvas = struct.pack("<HH", min(width, 0xFFFF), min(height, 0xFFFF))
    # FFmpeg would take an extension after the last frame for another frame.
    whole = block[:1] == b";"
    pieces += [(file, copied, last), b";"] if whole else [(file, copied, size)]
    regions.append(Region(position, position + whole))
    parts = left_over(file, regions)
    shown = joined([b"GIF89a" + canvas, *pieces])
    return ImageLayout("gif", shown, parts, [(width, height)] * frames, hundredths / 100)


def reaches_trailer(file: BinaryIO) -> bool:
    position = 13 + _palette(int.from_bytes(read_at(file, 10, 1)))
    while (block := read_padded(file, position, 10))[0] in b",!":
        header = 11 + _palette(block[9]) if block[:1] == b"," else 2
        position = _after_data(file, position + header)
    return block[:1] == b";"


def _palette(flags: int) -> int:
    return 6 << (flags & 7) if flags & 0x80 else 0


def _after_data(file: BinaryIO, position: int) -> int:
    """Data comes in blocks that each start with their length, until an empty one."""
    while block := read_at(file, position, 4096):
        at = 0
        while at < len(block):
            if not block[at]:
                return position + at + 1
            at += block[at] + 1
        position += at
    return position
