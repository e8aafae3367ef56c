"""Fits a recipe's backbones, projections, heads and calibration to one split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from torch import nn

from reelguard.errors import InvalidError
from reelguard.models.recipe import Recipe
from reelguard_worker.networks.embedder import Embedder, digest_weights
from reelguard_worker.runtimes.eager import TorchNetwork
from reelguard_worker.runtimes.network import Network
from reelguard_worker.streams.features import Features
from reelguard_worker.streams.scoring import Calibration, Scorer, Scores, heads_of, margins
from reelguard_worker.streams.table import Table
from reelguard_worker.training import pooled_heads
from reelguard_worker.training.backbones import trained_embedder
from reelguard_worker.training.calibration import UNCALIBRATED, fit_sigmoid
from reelguard_worker.training.context import TrainingContext
from reelguard_worker.training.dataset import Example
from reelguard_worker.training.embeddings import Embeddings
from reelguard_worker.training.lstm_head import Videos, fit_lstm
from reelguard_worker.training.projection import fit_projection
from reelguard_worker.training.splits import Examples, Split


@dataclass(frozen=True)
class Trained:
    """A model that scores cached videos, whichever runtime its networks are on."""

    labels: tuple[str, ...]
    embeddings: Mapping[str, Embeddings]
    scorer: Scorer

    def score(self, example: Example) -> dict[str, Scores]:
        return self.scorer.score(_tables(self.scorer.recipe, self.embeddings, example)[0])


@dataclass(frozen=True)
class Fitted(Trained):
    embedders: Mapping[str, Embedder]
    heads: Mapping[str, nn.Module]


def fit(
    recipe: Recipe,
    classes: Sequence[str],
    split: Split,
    backbones: Mapping[str, Embedder],
    ctx: TrainingContext,
) -> Fitted:
    """`backbones` are streams' networks that are taken as they are."""
    recipe, labels = _without_empty_streams(recipe, split.training, ctx), tuple(classes[1:])
    embedders, embeddings, projections, digests = {}, {}, {}, []
    geometry = recipe.geometry
    for name, stream in recipe.streams.items():
        embedder = backbones.get(name) or trained_embedder(name, stream, geometry, split, ctx)
        embedders[name] = embedder
        digests.append(identity := (stream.backbone, digest_weights(embedder)))
        network = TorchNetwork(embedder, ctx.device)
        embeddings[name] = Embeddings(network, identity, embedder.width, geometry, ctx)
        examples = ctx.reporter.track(split.training, f"Embedding {name}", len(split.training))
        tables = [embeddings[name].table(e, kind) for e in examples for kind in stream.inputs]
        projections[name] = fit_projection(stream, embedder.width, tables)

    def variants_of(example: Example) -> Videos:
        count = max(len(stream.inputs) for stream in recipe.streams.values())
        target = np.array([example.label == label for label in labels])
        tables = _tables(recipe, embeddings, example, count)
        return [(Features(variant, projections), target) for variant in tables]

    training = list(map(variants_of, split.training))
    validation = list(map(variants_of, split.validation))
    key = recipe, digests, [(e.digest, e.label) for e in (*split.training, *split.validation)]
    heads, networks, calibration = {}, dict[str, Network](), {}
    for name, streams in heads_of(recipe).items():
        fit_on = [v for variants in training if (v := _with_input(variants, streams))]
        check_on = [v[0] for variants in validation if (v := _with_input(variants, streams))]
        heads[name] = _fit_head(recipe, name, fit_on, check_on, key, ctx)
        networks[name] = TorchNetwork(heads[name], ctx.device)
        calibration[name] = _calibrate(recipe, name, networks[name], check_on, len(labels))
    scorer = Scorer(recipe, projections, networks, calibration)
    return Fitted(labels, embeddings, scorer, embedders, heads)


def _without_empty_streams(recipe: Recipe, training: Examples, ctx: TrainingContext) -> Recipe:
    streams = {}
    for name, stream in recipe.streams.items():
        fed = (e for e in training if len(e.inputs(ctx, recipe.geometry, stream.input)))
        if len({example.label for example in fed}) > 1:
            streams[name] = stream
        else:
            ctx.reporter.say(f"Left out the stream {name}: under two classes have {stream.input}.")
    if not streams:
        raise InvalidError("invalid_data", f"The videos have no input for {recipe.name}'s streams.")
    return recipe.model_copy(update={"streams": streams})


def _tables(
    recipe: Recipe, embeddings: Mapping[str, Embeddings], example: Example, variants: int = 1
) -> list[dict[str, Table]]:
    """A video's embeddings as it is served and, as a second variant, with flow for vectors."""
    streams = recipe.streams.items()
    return [
        {name: embeddings[name].table(example, s.inputs[-variant]) for name, s in streams}
        for variant in range(variants)
    ]


def _with_input(videos: Videos, streams: Sequence[str]) -> Videos:
    return [video for video in videos if video[0].length(streams)]


def _fit_head(
    recipe: Recipe,
    name: str,
    training: Sequence[Videos],
    validation: Videos,
    key: object,
    ctx: TrainingContext,
) -> nn.Module:
    head, streams = recipe.head, heads_of(recipe)[name]
    doing, checkpoint = f"Fitting the {name} head", ctx.cache_path("checkpoints", key, name)
    flat = [video for variants in training for video in variants]
    # It may be that no validation video has this stream's input.
    validation = validation or flat
    if head.kind == "lstm":
        return fit_lstm(head, streams, training, validation, doing, checkpoint, ctx)
    fit_on, check_on = (
        (
            np.stack([f.pooled(streams, head.pooling == "statistics") for f, _ in videos]),
            np.stack([target for _, target in videos]),
        )
        for videos in (flat, validation)
    )
    if head.kind == "linear-svm":
        return pooled_heads.linear_svm(head, fit_on, check_on)
    if head.kind == "rbf-svm":
        return pooled_heads.rbf_svm(head, fit_on)
    if head.kind == "knn":
        return pooled_heads.neighbours(head, fit_on)
    return pooled_heads.perceptron(head, fit_on, check_on, doing, checkpoint, ctx)


def _calibrate(
    recipe: Recipe, name: str, network: Network, validation: Videos, labels: int
) -> Calibration:
    if not recipe.head.calibrate or not validation:
        return (UNCALIBRATED,) * labels
    streams = heads_of(recipe)[name]
    raw = np.stack([margins(recipe.head, network, f, streams).video for f, _ in validation])
    truth = np.stack([target for _, target in validation])
    return tuple(map(fit_sigmoid, raw.T, truth.T))
