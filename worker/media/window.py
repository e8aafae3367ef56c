"""A range of a file, as a file: with a position of its own, and no name for FFmpeg to go by."""

import errno
import io
import os
from typing import BinaryIO, cast


class _Window(io.RawIOBase):
    def __init__(self, file: BinaryIO, start: int, end: int) -> None:
        self._file, self._start, self._size, self._position = file, start, end - start, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def read(self, size: int | None = -1) -> bytes:
        left = self._size - self._position
        count = left if size is None or size < 0 else min(size, left)
        data = read_at(self._file, self._start + self._position, count) if count > 0 else b""
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        target = offset + (0, self._position, self._size)[whence]
        # FFmpeg carries on after an error code, where an exception would end the reading.
        if target < 0:
            return -errno.EINVAL
        self._position = target
        return target


def window(file: BinaryIO, start: int = 0, end: int | None = None) -> BinaryIO:
    return cast(BinaryIO, _Window(file, start, size_of(file) if end is None else end))


def size_of(file: BinaryIO) -> int:
    return file.seek(0, os.SEEK_END)


def read_at(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(max(0, position))
    return file.read(count)
