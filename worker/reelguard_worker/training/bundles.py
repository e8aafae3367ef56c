"""Writes a fitted model as a bundle, and loads a bundle for evaluation or for its backbones."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save

from reelguard.errors import InvalidError
from reelguard.models.recipe import Recipe
from reelguard.models.schemas import (
    MANIFEST,
    PREPROCESSING_VERSION,
    SAFE,
    TRAINED_ON,
    Bundle,
    Counts,
    read_manifest,
    require_whole,
)
from reelguard_worker.networks.bundle import LoadedBundle
from reelguard_worker.networks.embedder import Embedder
from reelguard_worker.networks.export import digests_in, export, new_folder
from reelguard_worker.runtimes.cpu import has_bf16
from reelguard_worker.runtimes.network import NonFiniteError
from reelguard_worker.streams.features import Features
from reelguard_worker.streams.scoring import Scores, blank_state, heads_of
from reelguard_worker.training.context import TrainingContext
from reelguard_worker.training.embeddings import Embeddings
from reelguard_worker.training.evaluation import run_trial
from reelguard_worker.training.model import Fitted, Trained
from reelguard_worker.training.splits import Examples, Split

# Exported scores must be within 0.02 of torch's. Few videos are checked, so bf16 gets half of that.
MAX_SCORE_ERROR = {True: 0.01, False: 0.02}
CHECKED_VIDEOS, CHECKED_SECONDS = 32, 600


def write_bundle(
    model: Fitted, split: Split, unreadable: int, target: Path, ctx: TrainingContext
) -> Bundle:
    recipe, everything = model.scorer.recipe, [*split.validation, *split.training]
    validation = run_trial(model, split.validation, ctx).metrics
    checked = _videos_to_check(everything)
    expected = [model.score(example) for example in checked]
    with new_folder(target) as folder:
        _export(model, folder, ctx)
        (folder / TRAINED_ON).write_text("".join(sorted({f"{e.digest}\n" for e in everything})))
        draft = Bundle(
            format=2,
            kind="bundle",
            name=recipe.name,
            labels=model.labels,
            files=digests_in(folder),
            bf16=False,
            preprocessing=PREPROCESSING_VERSION,
            recipe=recipe,
            calibration=dict(model.scorer.calibration),
            data=Counts(
                training=Counter(example.label for example in split.training),
                validation=Counter(example.label for example in split.validation),
                unreadable=unreadable,
                seconds=sum(example.seconds for example in everything),
            ),
            validation=validation,
            reviewed_labels=reviewed_labels(everything),
        )
        for bf16 in (True, False) if has_bf16() else (False,):
            manifest = draft.model_copy(update={"bf16": bf16})
            served = as_served(folder, manifest, ctx, device="cpu", precision="auto")
            checking = ctx.reporter.track(checked, "Checking the export", len(checked))
            try:
                gap = max(map(_disagreement, map(served.score, checking), expected))
            except NonFiniteError:
                gap = np.inf
            if gap <= MAX_SCORE_ERROR[bf16]:
                (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2))
                return manifest
        message = f"The export's scores differ from torch's by {gap:.3f}."
        raise InvalidError("export_failed", message)


def reviewed_labels(examples: Examples) -> tuple[str, ...]:
    """A bundle can tell harmless findings from harmful ones only if it has met both."""
    approved = {label for e in examples if e.label == SAFE for label in e.found}
    rejected = {label for e in examples if e.label != SAFE for label in e.found}
    return tuple(sorted(approved & rejected))


def open_bundle(folder: Path) -> Bundle:
    manifest = read_manifest(folder)
    if not isinstance(manifest, Bundle):
        raise InvalidError("invalid_model", f"{folder} is a frame classifier, not a bundle.")
    require_whole(folder, manifest.files)
    return manifest


def as_served(folder: Path, manifest: Bundle, ctx: TrainingContext, **changes: str) -> Trained:
    settings = ctx.settings.model_copy(update=changes)
    loaded, embeddings = LoadedBundle.load(folder, manifest, settings), {}
    for name, network in loaded.networks.items():
        how = manifest.bf16 and has_bf16(), settings.precision, type(network).__name__
        identity = manifest.files[f"stream-{name}.onnx"], how
        width = len(loaded.scorer.projections[name].mean)
        embeddings[name] = Embeddings(network, identity, width, manifest.recipe.geometry, ctx)
    return Trained(manifest.labels, embeddings, loaded.scorer)


def borrow_backbones(folder: Path, recipe: Recipe) -> dict[str, Embedder]:
    """A bundle's stream networks, for the recipe's streams of the same names."""
    source, borrowed = open_bundle(folder).recipe, {}
    same = {"input", "backbone", "width"}
    for name, stream in recipe.streams.items():
        other = source.streams.get(name)
        if other is None or other.model_dump(include=same) != stream.model_dump(include=same):
            message = f"{folder} has no stream {name!r} with {recipe.name}'s input and backbone."
            raise InvalidError("invalid_model", message)
        if stream.input != "sound" and source.geometry != recipe.geometry:
            message = f"{folder} was trained with {source.geometry}, not {recipe.geometry}."
            raise InvalidError("invalid_model", message)
        weights = folder / f"stream-{name}.safetensors"
        borrowed[name] = Embedder.load(other, recipe.geometry, weights)
    return borrowed


def _export(model: Fitted, folder: Path, ctx: TrainingContext) -> None:
    recipe, projections = model.scorer.recipe, model.scorer.projections
    embedders = ctx.reporter.track(model.embedders.items(), "Exporting", len(model.embedders))
    for name, embedder in embedders:
        export(embedder, [embedder.example], {0: "batch"}, folder / f"stream-{name}")
        tensors = {k: v for k, v in asdict(projections[name]).items() if v is not None}
        (folder / f"projection-{name}.safetensors").write_bytes(save(tensors))
    blank = Features({}, projections)
    for name, streams in heads_of(recipe).items():
        if recipe.head.kind == "lstm":
            rows, _ = blank.sequence(streams, 0, 2)
            inputs, dynamic = [rows[None], blank_state(recipe.head)], {1: "t"}
        else:
            pooled = blank.pooled(streams, recipe.head.pooling == "statistics")
            inputs, dynamic = [pooled[None]], {}
        export(model.heads[name], list(map(torch.tensor, inputs)), dynamic, folder / f"head-{name}")


def _videos_to_check(examples: Examples) -> Examples:
    spread = list(examples)[:: max(1, len(examples) // CHECKED_VIDEOS)]
    spread.sort(key=lambda example: example.seconds)
    totals = np.cumsum([example.seconds for example in spread])
    return spread[: max(1, int((totals <= CHECKED_SECONDS).sum()))]


def _disagreement(served: dict[str, Scores], expected: dict[str, Scores]) -> float:
    gaps = [0.0]
    for name, scores in expected.items():
        gaps.append(np.abs(served[name].video - scores.video).max())
        if scores.seconds is not None:
            gaps.append(np.nan_to_num(np.abs(served[name].seconds - scores.seconds)).max())
    return float(max(gaps))
