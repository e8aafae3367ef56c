"""Puts a trained model to labelled videos."""

from dataclasses import dataclass

from reelguard.evidence import FUSED
from reelguard.models.metrics import Metrics, measure
from reelguard.models.schemas import SAFE
from reelguard.values import Rounded, Value
from reelguard_worker.streams.scoring import Scores
from reelguard_worker.training.context import TrainingContext
from reelguard_worker.training.fitting import Trained
from reelguard_worker.training.splits import Examples


class Mistake(Value):
    path: str
    label: str
    predicted: str
    score: Rounded
    """How sure of it the model was."""


@dataclass(frozen=True)
class Trial:
    metrics: dict[str, Metrics]
    """For `fused`, and for each stream on the videos that have its input."""
    mistakes: list[Mistake]


def put_to_test(model: Trained, examples: Examples, shop: TrainingContext) -> Trial:
    classes, mistakes = (SAFE, *model.labels), []
    outcomes: dict[str, tuple[list[str], list[str]]] = {}
    for example in shop.reporter.track(examples, "Scoring", len(examples)):
        choices = {name: _choose(s, model.labels) for name, s in model.score(example).items()}
        # A video with no input is not called safe.
        predicted, sure = choices.setdefault(FUSED, (model.labels[0], 0))
        if predicted != example.label:
            path = str(example.path).encode(errors="replace").decode()
            mistakes.append(
                Mistake(path=path, label=example.label, predicted=predicted, score=sure)
            )
        for name, (choice, _) in choices.items():
            true, chosen = outcomes.setdefault(name, ([], []))
            true.append(example.label)
            chosen.append(choice)
    return Trial({name: measure(classes, *pair) for name, pair in outcomes.items()}, mistakes)


def _choose(scores: Scores, labels: tuple[str, ...]) -> tuple[str, float]:
    """The likeliest class, where `safe` has what the others leave."""
    best, rest = float(scores.video.max()), 1 - float(scores.video.sum())
    return (labels[scores.video.argmax()], best) if best >= rest else (SAFE, rest)
