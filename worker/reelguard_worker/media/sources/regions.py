"""The regions that a format accounts for, and the parts that they leave over."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from io import BytesIO
from typing import BinaryIO, NamedTuple

from reelguard_worker.media.sources.ranges import byte_range, size_of

# No recognisable picture fits in fewer bytes.
MIN_PART = 256

Range = tuple[int, int]


class Region(NamedTuple):
    """Bytes that are decoded, or that the format keeps for an index, sound or the like."""

    start: int
    end: int
    metadata: bool = False
    """Tags and makers' data, which may hold a picture."""
    media_type: str | None = None
    """Set for an attached file, which is left over whatever its size."""


@dataclass(frozen=True)
class Part:
    """Something in a file that its own decoder doesn't show."""

    file: BinaryIO
    name: str
    metadata: bool = False
    """Metadata is searched for pictures too, but may hold much more unexplained data."""
    picture: bool = False
    """The format says that it is one picture. `file` is then an image that shows it first."""
    media_type: str | None = None
    """What an attached file is declared to be."""


def unreadable(name: str) -> Part:
    """A picture that the format lists, and that no decoder here can be made to show."""
    return Part(BytesIO(), name, picture=True)


@dataclass
class ImageLayout:
    """An image file, as its headers describe it."""

    format: str
    file: BinaryIO
    """What the decoder is given."""
    parts: Iterable[Part] = ()
    sizes: list[tuple[int, int]] = field(default_factory=list)
    """The size of each frame of an animation, or of each page."""
    seconds: float = 0
    scans: int = 0
    """A JPEG's decoder goes over the picture once for each."""
    scan_pixels: int = 0


def left_over(
    file: BinaryIO, regions: Iterable[Region], gaps: Iterable[Range] | None = None
) -> Iterator[Part]:
    """The metadata, and what no region covers, in the file or only in `gaps`. Both are in order."""
    remaining = iter(regions)
    region: Region | None = Region(0, 0)
    for start, end in [(0, size_of(file))] if gaps is None else gaps:
        # The file's own signature is not that of a file inside it.
        position = max(start, 1)
        while position < end:
            while region and region.end <= position:
                region = next(remaining, None)
            inside = region if region and region.start <= position else None
            stop = min(end, inside.end if inside else region.start if region else end)
            name = f"{stop - position:,} bytes at offset {position:,}"
            if inside and inside.media_type is not None:
                yield Part(byte_range(file, position, stop), name, media_type=inside.media_type)
            elif stop - position >= MIN_PART and (inside is None or inside.metadata):
                yield Part(byte_range(file, position, stop), name, metadata=inside is not None)
            position = stop
