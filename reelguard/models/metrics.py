"""How well predicted classes match true ones."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Self

from reelguard.values import Value


class ClassMetrics(Value):
    precision: float
    recall: float
    f1: float
    f2: float

    @classmethod
    def of(cls, right: int, predicted: int, actual: int) -> Self:
        return cls(
            precision=right / (predicted or 1),
            recall=right / (actual or 1),
            f1=2 * right / (actual + predicted or 1),
            f2=5 * right / (4 * actual + predicted or 1),
        )


class Metrics(ClassMetrics):
    """Precision, recall and the F scores are means over the classes other than the first."""

    accuracy: float
    classes: dict[str, ClassMetrics]
    confusion: tuple[tuple[int, ...], ...]
    """A row for each true class, and a column for each predicted one."""


def measure(classes: Sequence[str], true: Sequence[str], predicted: Sequence[str]) -> Metrics:
    """`classes` starts with the harmless one."""
    pairs = Counter(zip(true, predicted, strict=True))
    each = {c: ClassMetrics.of(pairs[c, c], predicted.count(c), true.count(c)) for c in classes}
    # A class that this fold neither has nor predicts says nothing about the model.
    counted = [each[c] for c in classes[1:] if c in true or c in predicted] or [each[classes[1]]]
    means = {name: fmean(getattr(m, name) for m in counted) for name in ClassMetrics.model_fields}
    return Metrics(
        **means,
        accuracy=sum(pairs[c, c] for c in classes) / len(true),
        classes=each,
        confusion=tuple(tuple(pairs[row, column] for column in classes) for row in classes),
    )
