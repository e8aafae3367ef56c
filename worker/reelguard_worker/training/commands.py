"""The top-level steps of `reelguard train` and `reelguard evaluate`."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from reelguard.errors import InvalidError
from reelguard.models.recipe import Recipe
from reelguard.models.schemas import SAFE, Bundle
from reelguard_worker.networks.embedder import Embedder
from reelguard_worker.training.backbones import initial_embedder
from reelguard_worker.training.bundles import as_served, borrow_backbones, open_bundle, write_bundle
from reelguard_worker.training.context import TrainingContext
from reelguard_worker.training.dataset import Dataset, decode_all
from reelguard_worker.training.evaluation import Evaluation, Result, compare, run_trial
from reelguard_worker.training.model import fit
from reelguard_worker.training.splits import for_training, require_protocol, splits
from reelguard_worker.training.video_list import Entry, classes_of, list_videos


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
    ctx: TrainingContext,
) -> Bundle:
    require_free(out)
    dataset, classes, (borrowed,) = _prepare(entries, [recipe], backbones, ctx)
    split = for_training(dataset.examples)
    model = fit(recipe, classes, split, borrowed, ctx)
    return write_bundle(model, split, len(dataset.unreadable), out, ctx)


def cross_validate(
    data: Path, recipes: Sequence[Recipe], backbones: Path | None, ctx: TrainingContext
) -> Evaluation:
    if len({recipe.name for recipe in recipes}) < len(recipes):
        raise InvalidError("invalid_recipe", "Two of the recipes have the same name.")
    for recipe in recipes:
        require_protocol(recipe.protocol)
    dataset, classes, borrowed = _prepare(list_videos(data), recipes, backbones, ctx)
    folds = {p: list(splits(dataset.examples, p)) for p in {r.protocol for r in recipes}}
    results = []
    for recipe, networks in zip(recipes, borrowed, strict=True):
        trials, own_folds = [], folds[recipe.protocol]
        for number, split in enumerate(own_folds, 1):
            ctx.reporter.say(f"{recipe.name}: fold {number} of {len(own_folds)}")
            model = fit(recipe, classes, split, networks, ctx)
            trials.append(run_trial(model, split.test, ctx))
        results.append(Result.of(recipe.name, recipe.protocol, trials))
    return _evaluation(dataset, results)


def evaluate_bundle(data: Path, folder: Path, ctx: TrainingContext) -> Evaluation:
    manifest, entries = open_bundle(folder), list_videos(data)
    if unknown := {entry.label for entry in entries} - {SAFE, *manifest.labels}:
        message = f"{folder} doesn't know the classes {', '.join(sorted(unknown))}."
        raise InvalidError("invalid_data", message)
    dataset = decode_all(entries, [manifest.recipe], ctx)
    if not dataset.examples:
        raise InvalidError("invalid_data", f"None of the videos in {data} can be read.")
    trial = run_trial(as_served(folder, manifest, ctx), dataset.examples, ctx)
    return _evaluation(dataset, [Result.of(manifest.name, "test", [trial])])


def _prepare(
    entries: Sequence[Entry],
    recipes: Sequence[Recipe],
    backbones: Path | None,
    ctx: TrainingContext,
) -> tuple[Dataset, tuple[str, ...], list[dict[str, Embedder]]]:
    """Check the classes and the weights first, since decoding may take hours."""
    classes_of({entry.label for entry in entries})
    borrowed = [borrow_backbones(backbones, recipe) if backbones else {} for recipe in recipes]
    if not backbones:
        for stream, geometry in {(s, r.geometry) for r in recipes for s in r.streams.values()}:
            initial_embedder(stream, geometry, ctx)
    dataset = decode_all(entries, recipes, ctx)
    return dataset, classes_of({example.label for example in dataset.examples}), borrowed


def _evaluation(dataset: Dataset, results: list[Result]) -> Evaluation:
    return Evaluation(
        videos=Counter(example.label for example in dataset.examples),
        unreadable={ascii(str(path))[1:-1]: why for path, why in dataset.unreadable.items()},
        results=results,
        comparisons=list(compare(results)),
    )
