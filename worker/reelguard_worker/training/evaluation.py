"""The figures of `reelguard evaluate`."""

from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import combinations
from statistics import fmean, pstdev
from typing import Self

from jinja2 import Environment, StrictUndefined
from scipy.stats import wilcoxon

from reelguard.evidence import FUSED
from reelguard.models.metrics import ClassMetrics, Metrics
from reelguard.values import Value
from reelguard_worker.training.trials import Mistake, Trial, measure

MEASURES = ("accuracy", "precision", "recall", "f1", "f2")
MAX_MISTAKES = 20


class Result(Value):
    name: str
    protocol: str
    mean: dict[str, float]
    deviation: dict[str, float]
    classes: dict[str, ClassMetrics]
    confusion: tuple[tuple[int, ...], ...]
    """Over all folds. A row for each true class, and a column for each predicted one."""
    stream_accuracy: dict[str, float]
    folds: list[Metrics]
    worst_mistakes: list[Mistake]

    @classmethod
    def of(cls, name: str, protocol: str, trials: Sequence[Trial]) -> Self:
        folds = [trial.metrics[FUSED] for trial in trials]
        true = [label for trial in trials for label in trial.true]
        predicted = [label for trial in trials for label in trial.predicted]
        overall = measure(list(folds[0].classes), true, predicted)
        streams = dict.fromkeys(s for trial in trials for s in trial.metrics if s != FUSED)
        # Repeated folds test a video more than once, so only its worst mistake is kept.
        mistakes = sorted((m for trial in trials for m in trial.mistakes), key=lambda m: m.score)
        worst = sorted({m.path: m for m in mistakes}.values(), key=lambda m: -m.score)
        return cls(
            name=name,
            protocol=protocol,
            mean={m: fmean(getattr(fold, m) for fold in folds) for m in MEASURES},
            deviation={m: pstdev(getattr(fold, m) for fold in folds) for m in MEASURES},
            classes=overall.classes,
            confusion=overall.confusion,
            stream_accuracy={
                s: fmean(t.metrics[s].accuracy for t in trials if s in t.metrics) for s in streams
            },
            folds=folds,
            worst_mistakes=worst[:MAX_MISTAKES],
        )


class Comparison(Value):
    """Wilcoxon's signed-rank test, two-sided, over the folds that two recipes shared."""

    first: str
    second: str
    measure: str
    difference: float
    p: float


class Evaluation(Value):
    videos: dict[str, int]
    unreadable: dict[str, str]
    results: list[Result]
    comparisons: list[Comparison]


def compare(results: Sequence[Result]) -> Iterator[Comparison]:
    for first, second in combinations(results, 2):
        paired = first.protocol == second.protocol and len(first.folds) > 1
        for name in ("accuracy", "f2") if paired else ():
            pairs = zip(first.folds, second.folds, strict=True)
            # Rounded, so that equal differences tie.
            gaps = [round(getattr(a, name) - getattr(b, name), 9) for a, b in pairs]
            yield Comparison(
                first=first.name,
                second=second.name,
                measure=name,
                difference=fmean(gaps),
                p=wilcoxon(gaps).pvalue if any(gaps) else 1,
            )


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def render_page(evaluation: Evaluation) -> str:
    """The evaluation as one self-contained HTML file."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["percent"] = percent
    template = files("reelguard_worker.training").joinpath("page.html").read_text("utf-8")
    return environment.from_string(template).render(dict(evaluation), measures=MEASURES)
