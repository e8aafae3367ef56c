"""A trained bundle as a detector: streams, a head for each, and their fusion."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile

import numpy as np

from reelguard.evidence import (
    FUSED,
    Detection,
    Findings,
    MotionSource,
    Observation,
    Scrutiny,
    StreamScore,
)
from reelguard.manifest import Bundle
from reelguard.settings import Settings
from worker.media.stretch import SOUND, Stretch
from worker.streams.bundle import LoadedBundle
from worker.streams.embedding import Embedding
from worker.streams.inputs import Preparer
from worker.streams.scoring import Scores
from worker.streams.table import Table

IN_MEMORY_BYTES = 4 * 2**20
# The main track and the sound are scored together, and each other part of the file on its own.
MAIN = (SOUND, False)


class BundleDetector:
    def __init__(self, folder: Path, manifest: Bundle, settings: Settings) -> None:
        self.manifest, self.model = manifest, manifest.model
        self.loaded = LoadedBundle.load(folder, manifest, settings)
        self.executor = ThreadPoolExecutor(settings.threads, "network")

    def begin(self, scrutiny: Scrutiny) -> "TickWatcher":
        return TickWatcher(self, scrutiny)


class TickWatcher:
    def __init__(self, detector: BundleDetector, scrutiny: Scrutiny) -> None:
        self._detector, self._floor = detector, scrutiny.floor
        self._manifest, recipe = detector.manifest, detector.manifest.recipe
        kinds = {stream.input for stream in recipe.streams.values()}
        self._new_preparer = partial(Preparer, recipe.geometry, kinds)
        self._preparers: dict[int, Preparer] = {}
        self._embeddings: dict[tuple[int, str], Embedding] = {}
        self._tables: dict[tuple[int, bool], dict[str, Table]] = {}
        self._files: list[SpooledTemporaryFile[bytes]] = []
        self._main_track = 0
        self.needs = self._new_preparer().needs

    def watch(self, stretch: Stretch) -> None:
        track = stretch.track
        if stretch.main and track != SOUND:
            self._main_track = track
        if track not in self._preparers:
            self._preparers[track] = self._new_preparer()
        for item in self._preparers[track].prepare(stretch):
            part = MAIN if stretch.main and not item.hidden else (track, item.hidden)
            for name, stream in self._manifest.recipe.streams.items():
                if stream.input == item.kind:
                    table = self._table(part, name)
                    self._embedding(track, name).add(item.array, item.repeated, table, item.second)

    def finish(self) -> Findings:
        for embedding in self._embeddings.values():
            embedding.send_rest()
        for embedding in self._embeddings.values():
            embedding.finish()
        scored = {part: self._detector.loaded.scorer.score(t) for part, t in self._tables.items()}
        observations = tuple(
            observation
            for part, scores in scored.items()
            for observation in self._observations(part, scores[FUSED])
        )
        for file in self._files:
            file.close()
        pictures = (e.count for (track, _), e in self._embeddings.items() if track != SOUND)
        return Findings(
            detector=self._manifest.name,
            model=self._detector.model,
            # With no input for any stream it has checked nothing, and the verdict must say so.
            labels=self._manifest.labels if MAIN in scored else (),
            observations=observations,
            frames_scored=max(pictures, default=0),
            streams=tuple(self._stream_scores(scored.get(MAIN, {}))),
            motion_source=self._motion_source(),
            reviewed_labels=self._manifest.reviewed_labels,
        )

    def _embedding(self, track: int, stream: str) -> Embedding:
        if (track, stream) not in self._embeddings:
            network = self._detector.loaded.networks[stream]
            self._embeddings[track, stream] = Embedding(network, self._detector.executor)
        return self._embeddings[track, stream]

    def _table(self, part: tuple[int, bool], stream: str) -> Table:
        tables = self._tables.setdefault(part, {})
        if stream not in tables:
            self._files.append(SpooledTemporaryFile(IN_MEMORY_BYTES))  # noqa: SIM115
            width = len(self._detector.loaded.scorer.projections[stream].mean)
            tables[stream] = Table(self._files[-1], width)
        return tables[stream]

    def _observations(self, part: tuple[int, bool], fused: Scores) -> Iterator[Observation]:
        if fused.seconds is None:
            rows = [(0, max(map(len, self._tables[part].values())), fused.video)]
        else:
            rows = [(n, n + 1, row) for n, row in enumerate(fused.seconds) if not np.isnan(row[0])]
        track, hidden = (self._main_track, False) if part == MAIN else part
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

    def _motion_source(self) -> MotionSource | None:
        main = self._preparers.get(self._main_track)
        sources = main.motion_sources if main else set()
        return "both" if len(sources) > 1 else next(iter(sources), None)
