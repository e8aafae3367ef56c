"""One video's prepared inputs of one kind, on disk, each readable on its own."""

import os
import zlib
from pathlib import Path
from typing import IO

import numpy as np

from reelguard_worker.runtimes.network import Array
from reelguard_worker.streams.inputs import Prepared

# Second, offset and size. The file is the compressed inputs, these entries, then their count.
_ENTRY = np.dtype(("<i8", 3))


class InputWriter:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._location = file, (0, 0)
        self._entries: dict[int, tuple[int, int]] = {}

    def add(self, item: Prepared) -> None:
        if not item.repeated:
            compressed = zlib.compress(item.array.tobytes(), 1)
            self._location = self._file.tell(), self._file.write(compressed)
        # A label describes what viewers see, so hidden frames are not trained on.
        if not item.hidden:
            self._entries[item.second] = self._location

    def finish(self) -> None:
        entries = [(second, *location) for second, location in sorted(self._entries.items())]
        self._file.write(np.array(entries, "<i8").tobytes() + len(entries).to_bytes(8))


class InputFile:
    def __init__(self, path: Path, blank: Array) -> None:
        self.path, self._blank = path, blank
        with path.open("rb") as file:
            end = file.seek(-8, os.SEEK_END)
            self._count = int.from_bytes(file.read(8))
        self._entries_at = end - self._count * _ENTRY.itemsize

    def __len__(self) -> int:
        return self._count

    def read(self, index: int) -> tuple[int, Array]:
        """Returns the input's second in the video, and the input."""
        with self.path.open("rb") as file:
            file.seek(self._entries_at + index * _ENTRY.itemsize)
            second, offset, size = np.frombuffer(file.read(_ENTRY.itemsize), _ENTRY)[0].tolist()
            file.seek(offset)
            data = zlib.decompress(file.read(size))
        return second, np.frombuffer(data, self._blank.dtype).reshape(self._blank.shape)
