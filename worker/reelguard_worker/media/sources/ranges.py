"""Presents byte ranges as a file, with its own position and no name for FFmpeg to guess from."""

import errno
import io
import os
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import BinaryIO, cast

# Bytes, or the range of a file from a start to an end.
Piece = bytes | tuple[BinaryIO, int, int]
BLOCK = 2**16
# A damaged header can point past what any file system can seek to.
MAX_POSITION = 2**43


class _JoinedFile(io.RawIOBase):
    def __init__(self, pieces: Sequence[Piece]) -> None:
        sizes = (len(p) if isinstance(p, bytes) else max(0, p[2] - p[1]) for p in pieces)
        self.pieces, self._starts, self._position = pieces, [0, *accumulate(sizes)], 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        end, found = self._starts[-1], []
        if size is not None and size >= 0:
            end = min(end, self._position + size)
        while self._position < end:
            index = bisect_right(self._starts, self._position) - 1
            piece, at = self.pieces[index], self._position - self._starts[index]
            count = min(end, self._starts[index + 1]) - self._position
            if isinstance(piece, bytes):
                found.append(piece[at : at + count])
            else:
                found.append(read_at(piece[0], piece[1] + at, count))
            self._position += count
        return b"".join(found)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        target = offset + (0, self._position, self._starts[-1])[whence]
        # FFmpeg carries on after an error code, where an exception would end the reading.
        if target < 0:
            return -errno.EINVAL
        self._position = target
        return target


def byte_range(file: BinaryIO, start: int = 0, end: int | None = None) -> BinaryIO:
    size = size_of(file)
    end = size if end is None else min(end, size)
    # Files within files would otherwise be read through one wrapper for each level.
    pieces: Sequence[Piece] = getattr(file, "pieces", [])
    if len(pieces) == 1 and isinstance(pieces[0], tuple):
        outer, offset, _ = pieces[0]
        return joined([(outer, offset + start, offset + end)])
    return joined([(file, start, end)])


def joined(pieces: Sequence[Piece]) -> BinaryIO:
    return cast(BinaryIO, _JoinedFile(pieces))


def patched(file: BinaryIO, changes: dict[int, bytes]) -> BinaryIO:
    """The file with other bytes at these positions. Changes that don't fit in it are left out."""
    pieces, position = list[Piece](), 0
    for at, data in sorted(changes.items()):
        if position <= at <= size_of(file) - len(data):
            pieces += [(file, position, at), data]
            position = at + len(data)
    return joined([*pieces, (file, position, size_of(file))])


def size_of(file: BinaryIO) -> int:
    return file.seek(0, os.SEEK_END)


def size_without_zeros(file: BinaryIO) -> int:
    """The file's size up to its last byte that is not zero."""
    end = size_of(file)
    while end:
        start = max(0, end - BLOCK)
        if (block := read_at(file, start, end - start)) != bytes(len(block)):
            return start + len(block.rstrip(b"\0"))
        end = start
    return 0


def read_at(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(min(max(0, position), MAX_POSITION))
    return file.read(max(0, count))


def read_padded(file: BinaryIO, position: int, count: int) -> bytes:
    return read_at(file, position, count).ljust(count, b"\0")
