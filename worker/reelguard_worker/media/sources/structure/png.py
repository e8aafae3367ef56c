"""PNG's chunks, and the picture of an APNG that is not one of its frames."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import BinaryIO

from reelguard_worker.media.sources.ranges import byte_range, joined, read_at, read_padded, size_of
from reelguard_worker.media.sources.regions import MIN_PART, ImageLayout, Part, Region, left_over
from reelguard_worker.media.sources.structure.jpeg import MAX_STILLS

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_END = b"\0\0\0\0IEND\xaeB`\x82"
_CHANNELS = {2: 3, 4: 2, 6: 4}
_DECODED = (b"IHDR", b"PLTE", b"tRNS", b"acTL", b"fcTL")
# FFmpeg would inflate these, or keep them, whatever their size and number.
_WITHHELD = (b"iCCP", b"tEXt", b"iTXt", b"zTXt")
_METADATA = (*_WITHHELD, b"eXIf", b"caBX", b"sPLT", b"hIST")


def parse_png(file: BinaryIO) -> ImageLayout:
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

    known = (b"IDAT", b"IEND", *_DECODED, *_METADATA, *([b"fdAT"] if animated else []))
    regions = [
        Region(start, end, kind in _METADATA) for kind, start, end in chunks if kind in known
    ]
    parts = chain(left_over(file, regions), _after_last_row(file, pictures[0]))
    withheld = [at for kind, *span in chunks if kind in _WITHHELD for at in span]
    edges = [min(at, size) for at in (0, *withheld, chunks[-1][2] if chunks else size)]
    whole = joined([(file, a, b) for a, b in zip(edges[::2], edges[1::2], strict=True)])
    if not animated:
        return ImageLayout("png_pipe", whole, parts, [(width, height)] * len(pictures))
    if b"fcTL" not in before:
        shown = [(file, a, b) for kind, a, b in chunks if kind in (*_DECODED[:3], b"IDAT")]
        default = Part(joined([SIGNATURE, *shown, _END]), "the default image", picture=True)
        parts = chain([default], parts)
    delays = (read_at(file, start + 28, 4) for kind, start, _ in chunks if kind == b"fcTL")
    seconds = sum(int.from_bytes(d[:2]) / (int.from_bytes(d[2:]) or 100) for d in delays)
    return ImageLayout("apng", whole, parts, [(width, height)] * kinds.count(b"fcTL"), seconds)


def _after_last_row(file: BinaryIO, chunks: list[tuple[bytes, int, int]]) -> Iterator[Part]:
    """Pixel data that a decoder never reaches, as when the header gives too small a height."""
    width, height, depth, colours = struct.unpack(">IIBB", read_padded(file, 16, 10))
    # Each row starts with its filter, and interlacing makes nearly twice as many rows.
    needed = (width * depth * _CHANNELS.get(colours, 1) // 8 + 4) * height + 64
    size = size_of(file)
    data = joined(
        [(file, start + 8, min(end - 4, size)) for kind, start, end in chunks if kind == b"IDAT"]
    )
    inflater, position = zlib.decompressobj(), 0
    with suppress(zlib.error):
        while needed > 0 and not inflater.eof and (block := read_at(data, position, 1024)):
            needed, position = needed - len(inflater.decompress(block)), position + len(block)
    if (rest := size_of(data) - position) >= MIN_PART:
        yield Part(byte_range(data, position), f"{rest:,} bytes after the last row")


def _chunks(file: BinaryIO, start: int) -> Iterator[tuple[bytes, int, int]]:
    position, kind = start + len(SIGNATURE), b""
    while kind != b"IEND" and (kind := (header := read_at(file, position, 8))[4:]).isalpha():
        end = position + 12 + int.from_bytes(header[:4])
        yield kind, position, end
        position = end
