"""Training and evaluating, from start to end."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from reelguard.errors import InvalidError
from reelguard.models.recipe import Recipe
from reelguard.models.schemas import SAFE, Bundle
from reelguard_worker.networks.embedder import Embedder
from reelguard_worker.training.bundling import (
    as_served,
    borrow_backbones,
    open_bundle,
    write_bundle,
)
from reelguard_worker.training.context import TrainingContext
from reelguard_worker.training.dataset import Dataset, decode_all
from reelguard_worker.training.evaluation import Evaluation, Result, compare
from reelguard_worker.training.fitting import fit
from reelguard_worker.training.listing import Entry, classes_of, list_videos
from reelguard_worker.training.splits import for_training, require_protocol, splits
from reelguard_worker.training.testing import put_to_test
from reelguard_worker.training.tuning import initial_embedder


def require_free(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InvalidError("bundle_exists", f"{out} already exists. Choose another --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(out.parent, os.W_OK):
        raise InvalidError("cannot_write", f"{out.parent} can't be written to.")


def train(
    entries: Sequence[Entry],
    recipe: Recipe,
    out: Path,
    backbones: Path | None,
    shop: TrainingContext,
) -> Bundle:
    require_free(out)
    dataset, classes, (borrowed,) = _prepare(entries, [recipe], backbones, shop)
    split = for_training(dataset.examples)
    model = fit(recipe, classes, split, borrowed, shop)
    return write_bundle(model, split, len(dataset.unreadable), out, shop)


def cross_validate(
    data: Path, recipes: Sequence[Recipe], backbones: Path | None, shop: TrainingContext
) -> Evaluation:
    if len({recipe.name for recipe in recipes}) < len(recipes):
        raise InvalidError("invalid_recipe", "Two of the recipes have the same name.")
    for recipe in recipes:
        require_protocol(recipe.protocol)
    dataset, classes, borrowed = _prepare(list_videos(data), recipes, backbones, shop)
    folds = {
        protocol: list(splits(dataset.examples, protocol))
        for protocol in {r.protocol for r in recipes}
    }
    results = []
    for recipe, networks in zip(recipes, borrowed, strict=True):
        trials, its = [], folds[recipe.protocol]
        for number, split in enumerate(its, 1):
            shop.reporter.say(f"{recipe.name}: fold {number} of {len(its)}")
            trials.append(
                put_to_test(fit(recipe, classes, split, networks, shop), split.test, shop)
            )
        results.append(Result.of(recipe.name, recipe.protocol, trials))
    return _evaluation(dataset, results)


def try_bundle(data: Path, folder: Path, shop: TrainingContext) -> Evaluation:
    manifest, entries = open_bundle(folder), list_videos(data)
    if unknown := {entry.label for entry in entries} - {SAFE, *manifest.labels}:
        message = f"{folder} doesn't know the classes {', '.join(sorted(unknown))}."
        raise InvalidError("invalid_data", message)
    dataset = decode_all(entries, [manifest.recipe], shop)
    if not dataset.examples:
        raise InvalidError("invalid_data", f"None of the videos in {data} can be read.")
    trial = put_to_test(as_served(folder, manifest, shop), dataset.examples, shop)
    return _evaluation(dataset, [Result.of(manifest.name, "test", [trial])])


def _prepare(
    entries: Sequence[Entry],
    recipes: Sequence[Recipe],
    backbones: Path | None,
    shop: TrainingContext,
) -> tuple[Dataset, tuple[str, ...], list[dict[str, Embedder]]]:
    """Whatever can go wrong does so before the hours of decoding."""
    classes_of({entry.label for entry in entries})
    borrowed = [borrow_backbones(backbones, recipe) if backbones else {} for recipe in recipes]
    if not backbones:
        for stream, geometry in {(s, r.geometry) for r in recipes for s in r.streams.values()}:
            initial_embedder(stream, geometry, shop)
    dataset = decode_all(entries, recipes, shop)
    return dataset, classes_of({example.label for example in dataset.examples}), borrowed


def _evaluation(dataset: Dataset, results: list[Result]) -> Evaluation:
    return Evaluation(
        videos=Counter(example.label for example in dataset.examples),
        unreadable={ascii(str(path))[1:-1]: why for path, why in dataset.unreadable.items()},
        results=results,
        comparisons=list(compare(results)),
    )
