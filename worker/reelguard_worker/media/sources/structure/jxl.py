"""JPEG XL's boxes, and the size in its header."""

from collections.abc import Callable
from typing import BinaryIO

from reelguard_worker.media.sources.ranges import byte_range, read_at, size_of
from reelguard_worker.media.sources.regions import ImageLayout, Region, left_over, unreadable
from reelguard_worker.media.sources.structure.mp4 import Box, boxes

_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))
_METADATA = (b"Exif", b"xml ", b"jumb", b"brob", b"jbrd", b"jhgm")


def parse_jxl(file: BinaryIO) -> ImageLayout:
    whole = Box(b"jxlc", 0, size_of(file))
    found = [whole] if read_at(file, 0, 2) == b"\xff\x0a" else list(boxes(file, whole))
    code = [box for box in found if box.kind in (b"jxlc", b"jxlp")]
    start = next((box.start + (4 if box.kind == b"jxlp" else 0) for box in code), 0)
    bits = int.from_bytes(read_at(file, start + 2, 32), "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    size = _size(take)
    # Nothing says where the code ends, so it is searched as metadata is, from after its signature.
    regions = [
        Region(b.start + 2 * (b.kind == b"jxlc"), b.end, True)
        for b in found
        if b.kind in (b"jxlc", b"jxlp", *_METADATA)
    ]
    parts = list(left_over(file, regions, [(2, whole.end)]))
    if not take(1) and take(1):
        take(3)
        if take(1):
            _size(take)
        if take(2):
            parts.insert(0, unreadable("the animation or preview of a JPEG XL"))
    return ImageLayout("jpegxl", byte_range(file, 0, code[-1].end if code else 0), parts, [size])


def _size(take: Callable[[int], int]) -> tuple[int, int]:
    small = take(1)

    def side() -> int:
        return 8 * (take(5) + 1) if small else take((9, 13, 18, 30)[take(2)]) + 1

    height, ratio = side(), take(3)
    across, down = _RATIOS[ratio - 1]
    return height * across // down if ratio else side(), height
