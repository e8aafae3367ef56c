"""What FFmpeg doesn't tell about an MP4 or MOV: its edit lists, and whether its boxes are whole."""

import math
import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from reelguard.errors import UnreadableError
from worker.media.edits import Edit

MOST_EDITS = 100_000


class Box(NamedTuple):
    kind: bytes
    start: int
    end: int


@dataclass
class Layout:
    movies: int = 0
    fragmented: bool = False
    cut_short: bool = False
    edits: dict[int, list[Edit]] = field(default_factory=dict)
    """By track id."""

    @property
    def cut_fragment(self) -> bool:
        return self.fragmented and self.cut_short


def read_layout(file: BinaryIO) -> Layout:
    layout, size = Layout(), file.seek(0, os.SEEK_END)
    for box in _boxes(file, Box(b"", 0, size)):
        layout.fragmented |= box.kind == b"moof"
        layout.cut_short = box.kind == b"moof" or (box.kind == b"mdat" and box.end > size)
        layout.movies += box.kind == b"moov"
        if box.kind == b"moov" and layout.movies == 1:
            # Every stored frame is examined anyway, so broken edits only cost playback times.
            with suppress(KeyError, struct.error, ZeroDivisionError):
                layout.edits = dict(_track_edits(file, box))
    if layout.fragmented:
        # The edit list was written before the fragments, so it can't know where they end.
        for edits in layout.edits.values():
            edits[-1] = edits[-1]._replace(end=math.inf)
    return layout


def _boxes(file: BinaryIO, parent: Box) -> Iterator[Box]:
    position = parent.start
    while position + 8 <= parent.end:
        file.seek(position)
        size, kind, large = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
        header, size = (16, large) if size == 1 else (8, size or parent.end - position)
        if size < header:
            return
        yield Box(kind, position + header, position + size)
        position += size


def _child(file: BinaryIO, parent: Box, *path: bytes) -> Box:
    for kind in path:
        parent = {box.kind: box for box in _boxes(file, parent)}[kind]
    return parent


def _after_dates(file: BinaryIO, box: Box) -> int:
    """The field after a header's two dates: a timescale, or a track id."""
    file.seek(box.start)
    data = file.read(24)
    return int(struct.unpack_from(">I", data, 20 if data[:1] == b"\1" else 12)[0])


def _track_edits(file: BinaryIO, movie: Box) -> Iterator[tuple[int, list[Edit]]]:
    movie_scale = _after_dates(file, _child(file, movie, b"mvhd"))
    for track in [box for box in _boxes(file, movie) if box.kind == b"trak"]:
        with suppress(KeyError):
            track_scale = _after_dates(file, _child(file, track, b"mdia", b"mdhd"))
            edits, played = [], 0.0
            for ticks, stored in _entries(file, _child(file, track, b"edts", b"elst")):
                length, start = ticks / movie_scale, stored / track_scale
                if stored >= 0:
                    edits.append(Edit(start, start + (length or math.inf), played - start))
                played += length
            if edits:
                yield _after_dates(file, _child(file, track, b"tkhd")), edits


def _entries(file: BinaryIO, box: Box) -> Iterator[tuple[int, int]]:
    file.seek(box.start)
    version, count = struct.unpack(">B3xI", file.read(8))
    entry = struct.Struct(">Qq4x" if version else ">Ii4x")
    count = max(0, min(count, (box.end - box.start - 8) // entry.size))
    if count > MOST_EDITS:
        raise UnreadableError(
            "too_many_edits", f"The edit list has {count:,} cuts, over the limit of {MOST_EDITS:,}."
        )
    return entry.iter_unpack(file.read(count * entry.size))
