"""Tests trained models on labelled videos, and computes the figures of `reelguard evaluate`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import combinations
from statistics import fmean, pstdev
from typing import Self

from jinja2 import Environment, StrictUndefined
from scipy.stats import wilcoxon
from sklearn import metrics

from reelguard.evidence import FUSED
from reelguard.models.metrics import ClassMetrics, Metrics
from reelguard.models.schemas import SAFE
from reelguard.values import Rounded, Value
from reelguard_worker.streams.scoring import Scores
from reelguard_worker.training.context import TrainingContext
from reelguard_worker.training.model import Trained
from reelguard_worker.training.splits import Examples


class Mistake(Value):
    path: str
    label: str
    predicted: str
    score: Rounded
    """The model's confidence in its prediction."""


@dataclass(frozen=True)
class Trial:
    metrics: dict[str, Metrics]
    """For `fused`, and for each stream on the videos that have its input."""
    true: list[str]
    predicted: list[str]
    mistakes: list[Mistake]


def run_trial(model: Trained, examples: Examples, ctx: TrainingContext) -> Trial:
    classes, mistakes = (SAFE, *model.labels), []
    outcomes: dict[str, tuple[list[str], list[str]]] = {}
    for example in ctx.reporter.track(examples, "Scoring", len(examples)):
        choices = {name: _predict(s, model.labels) for name, s in model.score(example).items()}
        # A video with no input is not called safe.
        predicted, score = choices.setdefault(FUSED, (model.labels[0], 0))
        if predicted != example.label:
            path = str(example.path).encode(errors="replace").decode()
            mistake = Mistake(path=path, label=example.label, predicted=predicted, score=score)
            mistakes.append(mistake)
        for name, (choice, _) in choices.items():
            true, chosen = outcomes.setdefault(name, ([], []))
            true.append(example.label)
            chosen.append(choice)
    by_stream = {name: measure(classes, *pair) for name, pair in outcomes.items()}
    return Trial(by_stream, *outcomes[FUSED], mistakes)


def measure(classes: Sequence[str], true: Sequence[str], predicted: Sequence[str]) -> Metrics:
    """`classes` starts with the harmless one."""

    def mean_over(labels: list[str]) -> ClassMetrics:
        how = {"labels": labels, "average": "macro", "zero_division": 0}
        precision, recall, f1, _ = metrics.precision_recall_fscore_support(true, predicted, **how)
        f2 = metrics.fbeta_score(true, predicted, beta=2, **how)
        return ClassMetrics(precision=precision, recall=recall, f1=f1, f2=f2)

    # A class that this fold neither has nor predicts says nothing about the model.
    counted = [c for c in classes[1:] if c in true or c in predicted] or [classes[1]]
    return Metrics(
        **dict(mean_over(counted)),
        accuracy=metrics.accuracy_score(true, predicted),
        classes={c: mean_over([c]) for c in classes},
        confusion=metrics.confusion_matrix(true, predicted, labels=classes).tolist(),
    )


def _predict(scores: Scores, labels: tuple[str, ...]) -> tuple[str, float]:
    """The likeliest class and its probability. That of `safe` is one minus all the others."""
    best, rest = float(scores.video.max()), 1 - float(scores.video.sum())
    return (labels[scores.video.argmax()], best) if best >= rest else (SAFE, rest)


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
