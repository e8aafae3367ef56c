"""From a video's features to calibrated scores, for each stream and fused."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reelguard.evidence import FUSED
from reelguard.models.recipe import Head, Recipe
from reelguard_worker.runtimes.network import Array, Network, require_finite
from reelguard_worker.streams.features import Features, Projection
from reelguard_worker.streams.table import Table

Calibration = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Scores:
    video: Array
    """One for each label."""
    seconds: Array | None = None
    """A row a second, NaN where there was no input. None if the head doesn't score seconds."""


def heads_of(recipe: Recipe) -> dict[str, tuple[str, ...]]:
    """Each head, and the streams that it reads."""
    heads: dict[str, tuple[str, ...]] = {stream: (stream,) for stream in recipe.streams}
    if recipe.head.fusion == "mid" and len(heads) > 1:
        heads[FUSED] = tuple(recipe.streams)
    return heads


def blank_state(head: Head) -> Array:
    return np.zeros((2, len(head.units), 1, head.units[0]), np.float32)


def margins(head: Head, network: Network, features: Features, streams: Sequence[str]) -> Scores:
    """A head's own output, before calibration. The streams must have some input."""
    if head.kind != "lstm":
        pooled = features.pooled(streams, head.pooling == "statistics")
        return Scores(network.run(pooled[None])[0][0])
    state, parts = blank_state(head), []
    for rows, present in features.blocks(streams):
        output, state = network.run(rows[None], state)
        parts.append(np.where(present[:, None], output[0], np.nan))
    seconds = np.vstack(parts)
    seen = seconds[~np.isnan(seconds[:, 0])]
    if head.pooling == "top":
        return Scores(np.sort(seen, axis=0)[-head.top :].mean(axis=0), seconds)
    return Scores(seen[-1] if head.pooling == "last" else seen.mean(axis=0))


@dataclass(frozen=True)
class Scorer:
    recipe: Recipe
    projections: Mapping[str, Projection]
    networks: Mapping[str, Network]
    calibration: Mapping[str, Calibration]

    def score(self, tables: Mapping[str, Table]) -> dict[str, Scores]:
        """A stream with no input is left out, and so is `fused` if all are."""
        features, head = Features(tables, self.projections), self.recipe.head
        scores = {
            name: _calibrated(
                margins(head, self.networks[name], features, streams), self.calibration[name]
            )
            for name, streams in heads_of(self.recipe).items()
            if features.length(streams)
        }
        if scores and FUSED not in scores:
            scores[FUSED] = _mean(list(scores.values()))
        return {name: _peaking_at_video_score(part) for name, part in scores.items()}


def _calibrated(raw: Scores, calibration: Calibration) -> Scores:
    slope, offset = np.transpose(calibration)
    require_finite(slope, offset)

    def sigmoid(margin: Array) -> Array:
        return np.asarray(1 / (1 + np.exp(-np.clip(slope * margin + offset, -30, 30))))

    return Scores(sigmoid(raw.video), None if raw.seconds is None else sigmoid(raw.seconds))


def _mean(parts: list[Scores]) -> Scores:
    video = np.mean([part.video for part in parts], axis=0)
    timed = [part.seconds for part in parts if part.seconds is not None]
    if not timed:
        return Scores(video)
    length = max(map(len, timed))
    padded = [np.pad(s, ((0, length - len(s)), (0, 0)), constant_values=np.nan) for s in timed]
    return Scores(video, np.ma.masked_invalid(padded).mean(axis=0).filled(np.nan))


def _peaking_at_video_score(scores: Scores) -> Scores:
    """Scale the seconds to peak at the video's score, since only that one is calibrated."""
    if scores.seconds is None:
        return scores
    return Scores(scores.video, scores.seconds * scores.video / np.nanmax(scores.seconds, axis=0))
