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
from reelguard_worker.training.optimising import Task, optimise
from reelguard_worker.training.pooled_heads import weighted_loss

# A batch of long videos is worked through in parts of this many seconds, padding included.
MAX_SECONDS = 4096
MAX_LEAD_IN = 30

Videos = Sequence[tuple[Features, Array]]
"""Each with whether it has each label."""


@dataclass(frozen=True)
class _Reel:
    """The first seconds of some videos, joined."""

    pieces: Sequence[tuple[Features, int]]
    target: Array

    @property
    def length(self) -> int:
        return sum(seconds for _, seconds in self.pieces)

    def read(self, streams: Sequence[str], length: int) -> tuple[Array, Array]:
        """Padded to this length with absent seconds."""
        pieces = [*self.pieces, (self.pieces[0][0].only(()), length - self.length)]
        rows, present = zip(*(f.sequence(streams, 0, count) for f, count in pieces), strict=True)
        return np.concatenate(rows), np.concatenate(present)


def fit_lstm(
    head: Head,
    streams: Sequence[str],
    training: Sequence[Videos],
    validation: Videos,
    doing: str,
    saved: Path,
    shop: TrainingContext,
) -> nn.Module:
    """`training` has each video's variants, of which an epoch takes one at random."""
    features, target = training[0][0]
    torch.manual_seed(0)
    model = Lstm(
        features.sequence(streams, 0, 1)[0].shape[1], head.units, len(target), head.dropout
    )

    harmless = [features for variants in training for features, its in variants if not its.any()]

    def load(indexes: Array, chance: np.random.Generator) -> list[_Reel]:
        batch = []
        for variants in (training[index] for index in indexes.tolist()):
            features, target = variants[int(chance.integers(len(variants)))]
            kept = [stream for stream in streams if chance.random() >= head.drop_streams]
            kept = kept if features.only(kept).length(streams) else list(streams)
            pieces = [(features.only(kept), features.only(kept).length(streams))]
            while harmless and chance.random() < head.splice:
                lead_in = harmless[int(chance.integers(len(harmless)))].only(kept)
                pieces.insert(0, (lead_in, min(lead_in.length(streams), MAX_LEAD_IN)))
            batch.append(_Reel(pieces, target))
        return batch

    def losses(batch: list[_Reel]) -> Iterator[Tensor]:
        for part in _parts(batch):
            rows, present = zip(*(reel.read(streams, part[0].length) for reel in part), strict=True)
            seconds, _ = model(torch.tensor(np.stack(rows), device=shop.device))
            pooled = pool(head, seconds, torch.tensor(np.stack(present), device=shop.device))
            targets = torch.tensor(np.stack([reel.target for reel in part]))
            yield weighted_loss(head, pooled, targets) * len(part) / len(batch)

    tried = [_Reel([(features, features.length(streams))], its) for features, its in validation]
    task = Task(doing, len(training), load, losses, lambda: float(sum(losses(tried))))
    optimise(model, head.schedule, task, saved, shop)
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


def _parts(batch: list[_Reel]) -> Iterator[list[_Reel]]:
    """Each starts with its longest."""
    rest = sorted(batch, key=lambda reel: -reel.length)
    while rest:
        count = max(1, MAX_SECONDS // rest[0].length)
        part, rest = rest[:count], rest[count:]
        yield part
