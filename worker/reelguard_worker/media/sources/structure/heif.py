"""The items of a HEIC or AVIF, of which a viewer shows only the primary one."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO
from itertools import chain
from typing import BinaryIO

from reelguard_worker.media.sources.ranges import patched, read_at
from reelguard_worker.media.sources.regions import ImageLayout, Part, Region, left_over
from reelguard_worker.media.sources.structure.mp4 import Box, boxes, boxes_by_kind, mp4_regions

MAX_ITEMS = 2**16
_CODED, _DERIVED = (b"hvc1", b"av01"), (b"grid", b"iden", b"iovl")
_METADATA = (b"Exif", b"mime", b"uri ")


@dataclass
class _Items:
    kinds: dict[int, bytes] = field(default_factory=dict)
    tiles: set[int] = field(default_factory=set)
    accessories: set[int] = field(default_factory=set)
    """Thumbnails, and maps of depth, gain and the like."""
    unhide: dict[int, bytes] = field(default_factory=dict)
    """Changes to the file after which a decoder takes any item for a picture of its own."""


def parse_heif(file: BinaryIO) -> ImageLayout:
    pictures, regions = [], list(mp4_regions(file))
    # What a broken table would have listed is then left over.
    with suppress(KeyError, struct.error):
        meta = boxes_by_kind(file)[b"meta"]
        tables = boxes_by_kind(file, meta._replace(start=meta.start + 4))
        items = _read_items(file, tables)
        at, width = tables[b"pitm"].start + 4, 4 if _version(file, tables[b"pitm"]) else 2
        shown = {int.from_bytes(read_at(file, at, width)), *items.tiles}
        plain = patched(file, items.unhide)
        for item, kind in items.kinds.items():
            if kind in (*_CODED, *_DERIVED) and item not in shown:
                view = patched(plain, {at: item.to_bytes(4)[-width:]})
                name, accessory = f"image item {item}", item in items.accessories
                pictures.append(Part(view, name, metadata=accessory, picture=True))
        for item, start, end in _extents(file, tables[b"iloc"]):
            if (kind := items.kinds.get(item, b"")) in (*_CODED, *_METADATA):
                regions.append(Region(start, end, kind in _METADATA))
    return ImageLayout("heif", file, chain(pictures, left_over(file, sorted(regions))))


def _read_items(file: BinaryIO, tables: dict[bytes, Box]) -> _Items:
    items, info = _Items(), tables[b"iinf"]
    for entry in boxes(file, info._replace(start=info.start + (8 if _version(file, info) else 6))):
        data = read_at(file, entry.start, 14)
        flags, item, kind = struct.unpack_from(
            ">3xBI2x4s" if data[:1] == b"\3" else ">3xBH2x4s", data
        )
        items.kinds[item] = kind
        if flags & 1:
            items.unhide[entry.start + 3] = b"\0"
    if table := tables.get(b"iref"):
        number = "I" if _version(file, table) else "H"
        for link in boxes(file, table._replace(start=table.start + 4)):
            data = read_at(file, link.start, min(link.end - link.start, 4 * MAX_ITEMS))
            source, count = struct.unpack_from(f">{number}H", data)
            targets = struct.unpack_from(f">{number}H{count}{number}", data)[2:]
            if link.kind in (b"thmb", b"auxl"):
                items.accessories.add(source)
                items.unhide[link.start - 4] = b"none"
            elif link.kind == b"dimg" and items.kinds.get(source) == b"grid":
                items.tiles.update(targets)
            elif link.kind == b"dimg" and items.kinds.get(source) == b"tmap":
                items.accessories.update(targets[1:])
    return items


def _extents(file: BinaryIO, table: Box) -> Iterator[tuple[int, int, int]]:
    data = BytesIO(read_at(file, table.start, min(table.end - table.start, 32 * MAX_ITEMS)))

    def number(size: int) -> int:
        return int.from_bytes(data.read(size))

    version = number(4) >> 24
    (offset_size, length_size), (base_size, index_size) = (divmod(number(1), 16) for _ in range(2))
    id_size = 4 if version == 2 else 2
    for _ in range(min(number(id_size), MAX_ITEMS)):
        item, method, _, base = map(number, (id_size, 2 if version else 0, 2, base_size))
        for _ in range(number(2)):
            _, offset, length = map(number, (index_size * bool(version), offset_size, length_size))
            if not length:
                break
            if method == 0:
                yield item, base + offset, base + offset + length


def _version(file: BinaryIO, box: Box) -> int:
    return int.from_bytes(read_at(file, box.start, 1))
