"""A stream's embedding for each second, kept in a file so that long videos need no more memory."""

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from reelguard_worker.runtimes.network import Array

FLOAT_BYTES = 4


@dataclass(frozen=True)
class Table:
    """Each row ends with a 1, so a row that was never written reads as absent."""

    file: Path | IO[bytes]
    """A path is read-only, and is opened for each read: training has thousands of tables."""
    width: int

    def __len__(self) -> int:
        with self._open() as file:
            return file.seek(0, os.SEEK_END) // self._row_bytes

    def put(self, second: int, embedding: Array) -> None:
        with self._open() as file:
            file.seek(second * self._row_bytes)
            file.write(np.append(embedding, 1).astype("<f4").tobytes())

    def read(self, start: int, count: int) -> tuple[Array, Array]:
        """The embeddings of these seconds, and which of them are present."""
        with self._open() as file:
            file.seek(start * self._row_bytes)
            data = file.read(count * self._row_bytes).ljust(count * self._row_bytes, b"\0")
        rows = np.frombuffer(data, "<f4").reshape(count, self.width + 1)
        return rows[:, :-1], rows[:, -1] > 0

    def _open(self) -> AbstractContextManager[IO[bytes]]:
        return self.file.open("rb") if isinstance(self.file, Path) else nullcontext(self.file)

    @property
    def _row_bytes(self) -> int:
        return (self.width + 1) * FLOAT_BYTES
