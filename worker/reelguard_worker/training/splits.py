"""Splits videos for training, validation and testing: stratified, and keeping groups whole."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sklearn.model_selection import StratifiedGroupKFold

from reelguard.errors import InvalidError
from reelguard_worker.training.dataset import Example

# One of this many parts is for validation: the nearest to Perez's 85/15.
VALIDATION_PARTS = 7

Examples = Sequence[Example]


@dataclass(frozen=True)
class Split:
    training: Examples
    validation: Examples
    """For choosing an epoch or a C, and for calibration."""
    test: Examples = ()


def require_protocol(protocol: str) -> None:
    pattern = r"[1-9]\d?x([2-9]|[1-9]\d+)|(k|[2-9]|[1-9]\d+)-fold|90/5/5|given"
    if not re.fullmatch(pattern, protocol):
        message = f"The protocol is 5x2, 5-fold (or another number), 90/5/5 or given: {protocol!r}"
        raise InvalidError("invalid_protocol", message)


def splits(examples: Examples, protocol: str) -> Iterator[Split]:
    if protocol == "90/5/5":
        folds = _folds(examples, min(20, _groups(examples)), 0)
        test = max(folds, key=_classes)
        yield _with_validation(_without(examples, test), 19, test)
        return
    if protocol == "given":
        names = sorted({example.fold for example in examples})
        if "" in names or len(names) < 2:
            message = "Each row needs a fold, and there must be two or more."
            raise InvalidError("invalid_data", message)
        tests: list[Examples] = [[e for e in examples if e.fold == name] for name in names]
    else:
        repeats, _, parts = protocol.removesuffix("-fold").replace("k", "5").rpartition("x")
        tests = [f for n in range(int(repeats or 1)) for f in _folds(examples, int(parts), n)]
    for test in tests:
        yield _with_validation(_without(examples, test), VALIDATION_PARTS, test)


def for_training(examples: Examples) -> Split:
    return _with_validation(examples, VALIDATION_PARTS, ())


def _with_validation(examples: Examples, parts: int, test: Examples) -> Split:
    needed = {example.label for example in (*examples, *test)}
    if any(_groups([e for e in (*examples, *test) if e.label == label]) < 2 for label in needed):
        raise _too_few([*examples, *test])
    usable = [
        fold
        for fold in _folds(examples, max(2, min(parts, _groups(examples))), 0)
        if {example.label for example in _without(examples, fold)} == needed
    ]
    if not usable:
        raise _too_few(examples)
    validation = max(usable, key=_classes)
    return Split(_without(examples, validation), validation, test)


def _folds(examples: Examples, parts: int, seed: int) -> list[Examples]:
    labels, groups = [e.label for e in examples], [e.group for e in examples]
    if not 2 <= parts <= _groups(examples):
        raise _too_few(examples)
    # scikit-learn refuses more folds than the largest class has videos.
    parts = max(2, min(parts, max(map(labels.count, set(labels)))))
    splitter = StratifiedGroupKFold(parts, shuffle=True, random_state=seed)
    try:
        with warnings.catch_warnings(action="ignore"):
            tests = [test for _, test in splitter.split(labels, labels, groups)]
    except ValueError:
        raise _too_few(examples) from None
    return [[examples[index] for index in test] for test in tests if len(test)]


def _without(examples: Examples, part: Examples) -> Examples:
    groups = {example.group for example in part}
    return [example for example in examples if example.group not in groups]


def _groups(examples: Examples) -> int:
    return len({example.group for example in examples})


def _classes(examples: Examples) -> int:
    return len({example.label for example in examples})


def _too_few(examples: Examples) -> InvalidError:
    labels = sorted({example.label for example in examples})
    counts = ", ".join(f"{x}: {_groups([e for e in examples if e.label == x])}" for x in labels)
    return InvalidError(
        "invalid_data",
        "There are too few videos to split with every class in training. A group, or copies of "
        f"one video, count as one ({counts}).",
    )
