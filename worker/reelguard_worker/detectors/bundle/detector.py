"""Runs a bundle: a network for each stream, a head for each, and their fusion."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile

import numpy as np

from reelguard.chunks import Chunk, VideoChunk
from reelguard.evidence import (
    FUSED,
    Detection,
    Observation,
    ScanOptions,
    StreamScore,
)
from reelguard.models.schemas import Bundle
from reelguard.plugins import Result, Summary
from reelguard.settings import Settings
from reelguard_worker.networks.bundle import LoadedBundle
from reelguard_worker.streams.embedding import Embedding
from reelguard_worker.streams.inputs import Preparer
from reelguard_worker.streams.scoring import Scores
from reelguard_worker.streams.table import Table

IN_MEMORY_BYTES = 4 * 2**20
# A part of the file that is scored on its own: a track's number, and whether it is hidden.
Part = tuple[int | None, bool]
# The main track is scored together with the sound.
MAIN: Part = (None, False)


class BundleDetector:
    def __init__(self, folder: Path, manifest: Bundle, settings: Settings) -> None:
        self.manifest, self.loaded = manifest, LoadedBundle.load(folder, manifest, settings)
        self.executor = ThreadPoolExecutor(settings.threads, "network")

    def examine(self, chunks: Iterator[Chunk], options: ScanOptions) -> Iterator[Result]:
        """Scores come only at the end, since each second's is scaled to the whole video's."""
        with ExitStack() as files:
            session = _Session(self, options.floor, files)
            for chunk in chunks:
                session.feed(chunk)
            yield from session.finish()


class _Session:
    def __init__(self, detector: BundleDetector, floor: float, files: ExitStack) -> None:
        self._detector, self._floor, self._files = detector, floor, files
        self._manifest, recipe = detector.manifest, detector.manifest.recipe
        kinds = {stream.input for stream in recipe.streams.values()}
        # By video track, and None for the sound.
        self._preparers: dict[int | None, Preparer] = defaultdict(
            partial(Preparer, recipe.geometry, kinds)
        )
        self._embeddings: dict[tuple[int | None, str], Embedding] = {}
        self._tables: dict[Part, dict[str, Table]] = {}
        self._main_track = 0

    def feed(self, chunk: Chunk) -> None:
        track, main = (chunk.track, chunk.main) if isinstance(chunk, VideoChunk) else (None, True)
        if main and track is not None:
            self._main_track = track
        for item in self._preparers[track].prepare(chunk):
            part = MAIN if main and not item.hidden else (track, item.hidden)
            for name, stream in self._manifest.recipe.streams.items():
                if stream.input == item.kind:
                    table = self._table(part, name)
                    self._embedding(track, name).add(item.array, item.repeated, table, item.second)

    def finish(self) -> Iterator[Result]:
        for embedding in self._embeddings.values():
            embedding.send_rest()
        for embedding in self._embeddings.values():
            embedding.finish()
        scored = {part: self._detector.loaded.scorer.score(t) for part, t in self._tables.items()}
        for part, scores in scored.items():
            yield from self._observations(part, scores[FUSED])
        yield from self._stream_scores(scored.get(MAIN, {}))
        pictures = (e.count for (track, _), e in self._embeddings.items() if track is not None)
        sources = self._preparers[self._main_track].motion_sources
        details = {
            "motion_source": "both" if len(sources) > 1 else next(iter(sources), None),
            "reviewed_labels": self._manifest.reviewed_labels,
        }
        yield Summary(max(pictures, default=0), checked=MAIN in scored, details=details)

    def _embedding(self, track: int | None, stream: str) -> Embedding:
        if (track, stream) not in self._embeddings:
            network = self._detector.loaded.networks[stream]
            self._embeddings[track, stream] = Embedding(network, self._detector.executor)
        return self._embeddings[track, stream]

    def _table(self, part: Part, stream: str) -> Table:
        tables = self._tables.setdefault(part, {})
        if stream not in tables:
            file = self._files.enter_context(SpooledTemporaryFile(IN_MEMORY_BYTES))  # noqa: SIM115
            width = len(self._detector.loaded.scorer.projections[stream].mean)
            tables[stream] = Table(file, width)
        return tables[stream]

    def _observations(self, part: Part, fused: Scores) -> Iterator[Observation]:
        if fused.seconds is None:
            rows = [(0, max(map(len, self._tables[part].values())), fused.video)]
        else:
            rows = [(n, n + 1, row) for n, row in enumerate(fused.seconds) if not np.isnan(row[0])]
        track, hidden = self._main_track if part[0] is None else part[0], part[1]
        for start, end, row in rows:
            found = zip(self._manifest.labels, row, strict=True)
            detections = tuple(Detection(label=a, score=b) for a, b in found if b >= self._floor)
            if detections:
                yield Observation(
                    start=start, end=end, detections=detections, track=track, hidden=hidden
                )

    def _stream_scores(self, scored: dict[str, Scores]) -> Iterator[StreamScore]:
        for stream in (*self._manifest.recipe.streams, FUSED):
            scores = scored.get(stream)
            for index, label in enumerate(self._manifest.labels):
                column = (
                    () if scores is None or scores.seconds is None else scores.seconds[:, index]
                )
                yield StreamScore(
                    stream=stream,
                    label=label,
                    score=scores.video[index] if scores else None,
                    seconds=tuple(None if np.isnan(score) else score for score in column),
                )
