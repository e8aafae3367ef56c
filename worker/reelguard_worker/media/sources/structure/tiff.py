"""TIFF's directories: its pages, and the sub-images in which DNG keeps its full picture."""

import struct
from dataclasses import dataclass
from itertools import chain
from typing import BinaryIO

from reelguard_worker.media.sources.limits import require_pages
from reelguard_worker.media.sources.ranges import patched, read_at, read_padded, size_of
from reelguard_worker.media.sources.regions import MIN_PART, ImageLayout, Part, Region, left_over

WIDTH, HEIGHT, SUB_IMAGES, EXIF, LAYERS = 256, 257, 330, 34665, 37724
# The tags with the offsets and the sizes of strips, and of tiles.
_DATA = ((273, 279), (324, 325))
_NUMBERS = {3: "H", 4: "I", 13: "I", 16: "Q", 18: "Q"}
_SIZES = {3: 2, 8: 2, 4: 4, 9: 4, 11: 4, 13: 4, 5: 8, 10: 8, 12: 8, 16: 8, 17: 8, 18: 8}


@dataclass
class Directory:
    tags: dict[int, tuple[int, ...]]
    """Those whose values are whole numbers."""
    regions: list[Region]
    following: int

    def first(self, tag: int, default: int = 0) -> int:
        return next(iter(self.tags.get(tag, ())), default)

    @property
    def has_picture(self) -> bool:
        return any(self.tags.get(offsets) for offsets, _ in _DATA) and self.first(WIDTH) > 0


class Tiff:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size, head = file, size_of(file), read_padded(file, 0, 16)
        self._order, big = "<" if head[:2] == b"II" else ">", b"+" in head[2:4]
        self._offset = struct.Struct(self._order + ("Q" if big else "I"))
        self._count = struct.Struct(self._order + ("Q" if big else "H"))
        self._entry = struct.Struct(self._order + ("HHQ8s" if big else "HHI4s"))
        self.start: int = self._offset.unpack_from(head, self._offset.size)[0]
        self._seen: set[int] = set()
        # Directories and values that overlap could otherwise be read without end.
        self._unread = 2 * self._size

    def chain(self, position: int) -> dict[int, Directory]:
        """The linked directories from here on, by position. None is returned twice."""
        found = {}
        while 0 < position < self._size and position not in self._seen:
            self._seen.add(position)
            require_pages(len(self._seen) // 2)
            found[position] = self.directory(position)
            position = found[position].following
        return found

    def starting_at(self, position: int) -> BinaryIO:
        return patched(self._file, {self._offset.size: self._offset.pack(position)})

    def directory(self, position: int) -> Directory:
        (count,) = self._count.unpack(self._read(position, self._count.size, padded=True))
        table = self._read(position + self._count.size, min(count, 0xFFFF) * self._entry.size)
        table = table[: len(table) - len(table) % self._entry.size]
        end = position + self._count.size + len(table)
        (following,) = self._offset.unpack(self._read(end, self._offset.size, padded=True))
        found = Directory({}, [Region(position, end + self._offset.size)], following)
        for tag, kind, number, value in self._entry.iter_unpack(table):
            if (size := number * _SIZES.get(kind, 1)) > len(value):
                (at,) = self._offset.unpack(value)
                # Photoshop's layers are pictures that are not read.
                if tag != LAYERS and size >= MIN_PART:
                    found.regions.append(Region(at, at + size, metadata=kind not in _NUMBERS))
                value = self._read(at, size) if kind in _NUMBERS else b""
            if kind in _NUMBERS and len(value) >= size:
                found.tags[tag] = struct.unpack_from(
                    f"{self._order}{number}{_NUMBERS[kind]}", value
                )
        return found

    def _read(self, position: int, count: int, padded: bool = False) -> bytes:
        data = read_at(self._file, position, min(count, self._unread))
        self._unread -= len(data)
        return data.ljust(count, b"\0") if padded else data


def has_tiff_picture(file: BinaryIO) -> bool:
    """EXIF data and makers' notes are TIFF structures too, but have no picture."""
    first = (tiff := Tiff(file)).directory(tiff.start)
    return first.has_picture and all(data.end <= size_of(file) for data in _data(first))


def parse_tiff(file: BinaryIO) -> ImageLayout:
    tiff = Tiff(file)
    pages = list(tiff.chain(tiff.start).values())
    require_pages(len(pages))
    directories, pictures, regions = list(pages), [], []
    for number, directory in enumerate(directories):
        regions += directory.regions
        if number < len(pages) or directory.has_picture:
            regions += _data(directory)
        for position in (*directory.tags.get(SUB_IMAGES, ()), directory.first(EXIF)):
            for at, found in tiff.chain(position).items():
                directories.append(found)
                if found.has_picture:
                    name = f"a sub-image of {found.first(WIDTH)}x{found.first(HEIGHT)}"
                    pictures.append(Part(tiff.starting_at(at), name, picture=True))
    parts = chain(pictures, left_over(file, sorted(regions)))
    sizes = [(page.first(WIDTH), page.first(HEIGHT)) for page in pages]
    return ImageLayout("tiff", file, parts, sizes, seconds=len(pages) - 1)


def _data(directory: Directory) -> list[Region]:
    return [
        Region(start, start + size)
        for offsets, sizes in _DATA
        for start, size in zip(
            directory.tags.get(offsets, ()), directory.tags.get(sizes, ()), strict=False
        )
    ]
