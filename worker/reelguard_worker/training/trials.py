"""Tests a trained model on labelled videos, and measures how well it did."""

from collections.abc import Sequence
from dataclasses import dataclass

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
