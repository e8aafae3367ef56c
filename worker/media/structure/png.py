"""PNG's chunks, and the picture of an APNG that is not one of its frames."""

import struct
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

from worker.media.structure.regions import Outline, Part, Region, left_over
from worker.media.window import joined, read_at, size_of, window

SIGNATURE = b"\x89PNG\r\n\x1a\n"
# More than this in a row, of one size, are a video.
MAX_STILLS = 4
_END = b"\0\0\0\0IEND\xaeB`\x82"
_DECODED = (b"IHDR", b"PLTE", b"tRNS", b"acTL", b"fcTL")
_METADATA = (b"iCCP", b"eXIf", b"tEXt", b"iTXt", b"zTXt", b"caBX", b"sPLT", b"hIST")


def outline_png(file: BinaryIO) -> Outline:
    size, head = size_of(file), read_at(file, 0, 24)
    pictures = [list(_chunks(file, 0))]
    while pictures[-1] and read_at(file, pictures[-1][-1][2], 24) == head:
        pictures.append(list(_chunks(file, pictures[-1][-1][2])))
    if len(pictures) <= MAX_STILLS or not pictures[-1]:
        del pictures[1:]
    chunks = [chunk for picture in pictures for chunk in picture]
    kinds = [kind for kind, _, _ in chunks]
    before = kinds[: kinds.index(b"IDAT")] if b"IDAT" in kinds else []
    animated = len(pictures) == 1 and b"acTL" in before and b"fcTL" in kinds
    width, height = struct.unpack(">II", head[16:].ljust(8, b"\0"))

    regions, room = [], len(pictures) * (9 * width + 1) * height
    for kind, start, end in chunks:
        if kind == b"IDAT":
            # More than the pixels could ever need is not decoded.
            regions.append(Region(start, min(end, start + 12 + max(0, room))))
            room -= end - start - 12
        elif kind in _DECODED or kind in _METADATA or (animated and kind == b"fdAT"):
            regions.append(Region(start, end, kind in _METADATA))
    parts = left_over(file, [(0, size)], regions)
    whole = window(file, 0, chunks[-1][2] if kinds[-1:] == [b"IEND"] else size)
    if not animated:
        return Outline("png_pipe", whole, parts, [(width, height)] * len(pictures))
    if b"fcTL" not in before:
        shown = [(file, a, b) for kind, a, b in chunks if kind in (*_DECODED[:3], b"IDAT")]
        default = Part(joined([SIGNATURE, *shown, _END]), "the default image", picture=True)
        parts = chain([default], parts)
    delays = (read_at(file, start + 28, 4) for kind, start, _ in chunks if kind == b"fcTL")
    seconds = sum(int.from_bytes(d[:2]) / (int.from_bytes(d[2:]) or 100) for d in delays)
    return Outline("apng", whole, parts, [(width, height)] * kinds.count(b"fcTL"), seconds)


def _chunks(file: BinaryIO, start: int) -> Iterator[tuple[bytes, int, int]]:
    position, kind = start + len(SIGNATURE), b""
    while kind != b"IEND" and (kind := (header := read_at(file, position, 8))[4:]).isalpha():
        end = position + 12 + int.from_bytes(header[:4])
        yield kind, position, end
        position = end
