"""One video's embeddings, as the heads take them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reelguard_worker.runtimes.network import Array
from reelguard_worker.streams.table import Table

# How many seconds are read into memory at once.
BLOCK_SECONDS = 256


@dataclass(frozen=True)
class Projection:
    """Centres, reduces by PCA and scales embeddings. It is fitted on training data only."""

    mean: Array
    scale: Array
    components: Array | None = None

    @property
    def width(self) -> int:
        return len(self.scale)

    def apply(self, rows: Array) -> Array:
        centred = rows - self.mean
        reduced = centred if self.components is None else centred @ self.components
        return np.asarray(reduced * self.scale, np.float32)


class Features:
    def __init__(self, tables: Mapping[str, Table], projections: Mapping[str, Projection]) -> None:
        """A stream that had no input may be left out of `tables`."""
        self._tables, self._projections = tables, projections
        self._lengths = {stream: len(table) for stream, table in tables.items()}

    def only(self, streams: Sequence[str]) -> "Features":
        kept = {stream: table for stream, table in self._tables.items() if stream in streams}
        return Features(kept, self._projections)

    def length(self, streams: Sequence[str]) -> int:
        return max(self._lengths.get(stream, 0) for stream in streams)

    def sequence(self, streams: Sequence[str], start: int, count: int) -> tuple[Array, Array]:
        """Returns a row a second, with a presence flag after each stream, and which have input."""
        parts = [self._read(stream, start, count) for stream in streams]
        rows = np.hstack([np.column_stack(part) for part in parts], dtype=np.float32)
        return rows, np.any([present for _, present in parts], axis=0)

    def blocks(self, streams: Sequence[str]) -> Iterator[tuple[Array, Array]]:
        length = self.length(streams)
        for start in range(0, length, BLOCK_SECONDS):
            yield self.sequence(streams, start, min(BLOCK_SECONDS, length - start))

    def pooled(self, streams: Sequence[str], statistics: bool) -> Array:
        """The mean over time, or with it the standard deviation, minimum and maximum."""
        parts = [self._statistics(stream) for stream in streams]
        return np.concatenate([p.ravel() if statistics else p[0] for p in parts], dtype=np.float32)

    def _statistics(self, stream: str) -> Array:
        width, count = self._projections[stream].width, 0
        total, squares = np.zeros((2, width))
        lowest, highest = np.full(width, np.inf), np.full(width, -np.inf)
        for block, present in self.blocks([stream]):
            rows = block[present, :-1].astype(np.float64)
            count, total = count + len(rows), total + rows.sum(0)
            squares = squares + (rows**2).sum(0)
            lowest = np.minimum(lowest, rows.min(0, initial=np.inf))
            highest = np.maximum(highest, rows.max(0, initial=-np.inf))
        if not count:
            return np.zeros((4, width))
        deviation = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
        return np.stack([total / count, deviation, lowest, highest])

    def _read(self, stream: str, start: int, count: int) -> tuple[Array, Array]:
        projection = self._projections[stream]
        if stream not in self._tables:
            return np.zeros((count, projection.width), np.float32), np.zeros(count, bool)
        rows, present = self._tables[stream].read(start, count)
        return projection.apply(rows) * present[:, None], present
