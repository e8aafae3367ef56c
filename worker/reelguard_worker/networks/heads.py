"""The heads, all as plain tensor operations. Each gives a margin for each label: above 0 is yes."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


class Lstm(nn.Module):
    def __init__(self, inputs: int, units: Sequence[int], labels: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.lstm = nn.LSTM(inputs, units[0], len(units), batch_first=True)
        self.output = nn.Linear(units[0], labels)

    def forward(self, seconds: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The state carries a long video over from one call to the next."""
        hidden, after = self.lstm(self.dropout(seconds), None if state is None else tuple(state))
        return self.output(hidden), torch.stack(after)


def mlp(inputs: int, units: Sequence[int], labels: int, dropout: float) -> nn.Sequential:
    layers = nn.Sequential()
    for before, after in pairwise([inputs, *units]):
        layers.extend([nn.Linear(before, after), nn.ReLU(), nn.Dropout(dropout)])
    layers.append(nn.Linear(units[-1], labels))
    for layer in layers:
        if isinstance(layer, nn.Linear):
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
    return layers


class _DistanceHead(nn.Module):
    """A head that compares a video with ones that it was trained on."""

    vectors: Tensor
    values: Tensor

    def __init__(self, vectors: Tensor, values: Tensor) -> None:
        super().__init__()
        # Distances come from dot products, which lose their digits far from the origin.
        self.centre = nn.Buffer(vectors.mean(dim=0).float())
        self.vectors = nn.Buffer(vectors.float() - self.centre)
        self.values = nn.Buffer(values.float())

    def squared_distances(self, pooled: Tensor) -> Tensor:
        pooled = pooled - self.centre
        own, stored = (pooled * pooled).sum(1, keepdim=True), (self.vectors * self.vectors).sum(1)
        return own - 2 * pooled @ self.vectors.T + stored


class RbfSvm(_DistanceHead):
    def __init__(self, vectors: Tensor, coefficients: Tensor, bias: Tensor, gamma: float) -> None:
        super().__init__(vectors, coefficients)
        self.bias, self.gamma = nn.Buffer(bias.float()), nn.Buffer(torch.tensor(gamma).float())

    def forward(self, pooled: Tensor) -> Tensor:
        return torch.exp(-self.gamma * self.squared_distances(pooled)) @ self.values + self.bias


class Neighbours(_DistanceHead):
    def __init__(self, vectors: Tensor, targets: Tensor, count: int) -> None:
        super().__init__(vectors, targets)
        self._count = min(count, len(vectors))

    def forward(self, pooled: Tensor) -> Tensor:
        nearest = self.squared_distances(pooled).topk(self._count, largest=False).indices
        votes = self.values[nearest].sum(dim=1)
        # Adding half a vote to each side keeps a unanimous result finite.
        return torch.log((votes + 0.5) / (self._count - votes + 0.5))
