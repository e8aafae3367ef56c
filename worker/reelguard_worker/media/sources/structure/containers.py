"""What a container holds beside the packets that its demuxer returned."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import BinaryIO

from reelguard_worker.media.sources.endings import Extent
from reelguard_worker.media.sources.structure import streams
from reelguard_worker.media.sources.structure.matroska import matroska_regions
from reelguard_worker.media.sources.structure.mp4 import mp4_regions
from reelguard_worker.media.sources.structure.ranges import read_at, size_of
from reelguard_worker.media.sources.structure.regions import Part, Region, left_over
from reelguard_worker.media.sources.structure.riff import avi_regions

Walker = Callable[[BinaryIO], Iterable[Region]]
# The demuxer says where each packet lies, and these find the rest.
_BESIDE_PACKETS: dict[str, Walker] = {
    "mov": mp4_regions,
    "matroska": matroska_regions,
    "avi": avi_regions,
    "flv": streams.flv_regions,
    "live_flv": streams.flv_regions,
}
# A packet is spread over records, so these account for the records.
_WITH_PACKETS: dict[str, Walker] = {
    "mpegts": streams.ts_regions,
    "mpeg": streams.ps_regions,
    "ogg": streams.ogg_regions,
    "mxf": streams.mxf_regions,
    "asf": streams.asf_regions,
    "rm": streams.rm_regions,
}
# Nothing but a header and packets, and in NUT a small index.
_PLAIN = ("ivf", "nut", "dv", "yuv4mpegpipe")
# Insta360's cameras end a file with their motion data, and then this.
_MAKERS_TRAILER = b"8db42d694ccc418790edff439fe026bf"


def container_parts(file: BinaryIO, container: str, extent: Extent, cut: bool) -> Iterator[Part]:
    size = size_of(file)
    if walk := _WITH_PACKETS.get(container):
        return left_over(file, [(0, size)], walk(file))
    if walk := _BESIDE_PACKETS.get(container):
        # A file that was cut ends in part of a packet, which counts as a loss instead.
        trailer = Region(extent.last if cut else _trailer_start(file), size, metadata=True)
        return left_over(file, extent.gaps(size), chain(walk(file), [trailer]))
    if container in _PLAIN:
        return left_over(file, extent.gaps(size), [])
    # In a raw stream, whatever follows the last packet is taken for part of it.
    ends = [Region(0, extent.start, True), Region(extent.start, extent.last + 8)]
    return left_over(file, [(0, size)], [*ends, Region(extent.last + 8, size, True)])


def _trailer_start(file: BinaryIO) -> int:
    size = size_of(file)
    tail = read_at(file, size - 40, 40)
    return size - int.from_bytes(tail[:4], "little") if tail.endswith(_MAKERS_TRAILER) else size
