"""Fits an LSTM that scores each second, from labels on whole videos."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from reelguard.models.recipe import Head
from reelguard_worker.networks.heads import Lstm
from reelguard_worker.runtimes.network import Array
from reelguard_worker.streams.features import Features
from reelguard_worker.training.context import TrainingContext
from reelguard_worker.training.loop import Task, optimise
from reelguard_worker.training.pooled_heads import weighted_loss

# A batch of long videos is worked through in parts of this many seconds, padding included.
MAX_SECONDS = 4096
MAX_LEAD_IN = 30

Videos = Sequence[tuple[Features, Array]]
"""Each video's features, and a true or false for each label."""


@dataclass(frozen=True)
class _Sequence:
    """A training sequence: the first seconds of one or more videos, joined end to end."""

    pieces: Sequence[tuple[Features, int]]
    target: Array

    @property
    def length(self) -> int:
        return sum(seconds for _, seconds in self.pieces)

    def read(self, streams: Sequence[str], length: int) -> tuple[Array, Array]:
        """The rows and their presence, padded to this length with absent seconds."""
        pieces = [*self.pieces, (self.pieces[0][0].only(()), length - self.length)]
        rows, present = zip(*(f.sequence(streams, 0, count) for f, count in pieces), strict=True)
        return np.concatenate(rows), np.concatenate(present)


def fit_lstm(
    head: Head,
    streams: Sequence[str],
    training: Sequence[Videos],
    validation: Videos,
    doing: str,
    checkpoint: Path,
    ctx: TrainingContext,
) -> nn.Module:
    """`training` has each video's variants, of which an epoch takes one at random."""
    features, target = training[0][0]
    torch.manual_seed(0)
    width = features.sequence(streams, 0, 1)[0].shape[1]
    model = Lstm(width, head.units, len(target), head.dropout)
    harmless = [f for variants in training for f, labels in variants if not labels.any()]

    def load(indexes: Array, rng: np.random.Generator) -> list[_Sequence]:
        batch = []
        for variants in (training[index] for index in indexes.tolist()):
            features, target = variants[int(rng.integers(len(variants)))]
            kept = [stream for stream in streams if rng.random() >= head.drop_streams]
            kept = kept if features.only(kept).length(streams) else list(streams)
            pieces = [(features.only(kept), features.only(kept).length(streams))]
            while harmless and rng.random() < head.splice:
                lead_in = harmless[int(rng.integers(len(harmless)))].only(kept)
                pieces.insert(0, (lead_in, min(lead_in.length(streams), MAX_LEAD_IN)))
            batch.append(_Sequence(pieces, target))
        return batch

    def losses(batch: list[_Sequence]) -> Iterator[Tensor]:
        for part in _parts(batch):
            rows, present = zip(*(item.read(streams, part[0].length) for item in part), strict=True)
            seconds, _ = model(torch.tensor(np.stack(rows), device=ctx.device))
            pooled = pool(head, seconds, torch.tensor(np.stack(present), device=ctx.device))
            targets = torch.tensor(np.stack([item.target for item in part]))
            yield weighted_loss(head, pooled, targets) * len(part) / len(batch)

    checked = [_Sequence([(f, f.length(streams))], labels) for f, labels in validation]
    task = Task(doing, len(training), load, losses, lambda: float(sum(losses(checked))))
    optimise(model, head.schedule, task, checkpoint, ctx)
    return model


def pool(head: Head, seconds: Tensor, present: Tensor) -> Tensor:
    """`scoring.margins` for a batch, with gradients."""
    if head.pooling == "last":
        last = (present * torch.arange(present.shape[1], device=present.device)).argmax(dim=1)
        return seconds[torch.arange(len(seconds)), last]
    counted = present[..., None]
    if head.pooling == "top":
        masked = seconds.masked_fill(~counted, -torch.inf)
        seconds = masked.topk(min(head.top, seconds.shape[1]), dim=1).values
        counted = seconds != -torch.inf
    return seconds.masked_fill(~counted, 0).sum(dim=1) / counted.sum(dim=1)


def _parts(batch: list[_Sequence]) -> Iterator[list[_Sequence]]:
    """Split a batch into parts of at most MAX_SECONDS. Each starts with its longest sequence."""
    rest = sorted(batch, key=lambda item: -item.length)
    while rest:
        count = max(1, MAX_SECONDS // rest[0].length)
        part, rest = rest[:count], rest[count:]
        yield part
