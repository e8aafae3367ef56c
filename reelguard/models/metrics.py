"""Classification metrics, as a bundle's manifest stores them. Training computes them."""

from reelguard.values import Value


class ClassMetrics(Value):
    precision: float
    recall: float
    f1: float
    f2: float


class Metrics(ClassMetrics):
    """Precision, recall and the F scores are means over the classes other than the first."""

    accuracy: float
    classes: dict[str, ClassMetrics]
    confusion: tuple[tuple[int, ...], ...]
    """A row for each true class, and a column for each predicted one."""
