"""Fits the heads that take one vector for a video. Each label is fitted one-vs-rest."""

import warnings
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from torch import Tensor, nn

from reelguard.models.recipe import Head
from reelguard_worker.networks.heads import Neighbours, RbfSvm, mlp
from reelguard_worker.runtimes.network import Array
from reelguard_worker.training.context import TrainingContext
from reelguard_worker.training.loop import Task, optimise

C_CHOICES = [2.0**power for power in range(-5, 16, 2)]

Labelled = tuple[Array, Array]
"""A vector for each video, and whether it has each label."""


def weighted_loss(head: Head, margins: Tensor, targets: Tensor) -> Tensor:
    weight = torch.tensor(head.recall_weight, device=margins.device)
    return nn.functional.binary_cross_entropy_with_logits(
        margins, targets.to(margins), pos_weight=weight
    )


def linear_svm(head: Head, training: Labelled, validation: Labelled) -> nn.Module:
    vectors, targets = training[0].astype(np.float64), training[1]
    products, layer = vectors @ vectors.T, nn.Linear(vectors.shape[1], targets.shape[1])
    for label, target in enumerate(targets.T):
        choices = [_solve(head, products, target, c) for c in C_CHOICES]
        planes = [(coefficients @ vectors, bias) for coefficients, bias in choices]
        truth = validation[1][:, label]
        # Among equals this takes the first, which has the widest margin.
        weight, bias = max(planes, key=lambda p: np.sum((validation[0] @ p[0] + p[1] > 0) == truth))
        layer.weight.data[label], layer.bias.data[label] = torch.from_numpy(weight), bias
    return layer


def rbf_svm(head: Head, training: Labelled) -> nn.Module:
    vectors, targets = training[0].astype(np.float64), training[1]
    # This is scikit-learn's gamma="scale".
    gamma = 1 / (vectors.shape[1] * vectors.var() or 1)
    kernel = rbf_kernel(vectors, gamma=gamma)
    solved = [_solve(head, kernel, target, 1) for target in targets.T]
    coefficients = np.column_stack([coefficients for coefficients, _ in solved])
    used = coefficients.any(axis=1) | (np.arange(len(vectors)) == 0)
    bias = torch.tensor([bias for _, bias in solved])
    return RbfSvm(torch.tensor(vectors[used]), torch.tensor(coefficients[used]), bias, gamma)


def neighbours(head: Head, training: Labelled) -> nn.Module:
    return Neighbours(torch.tensor(training[0]), torch.tensor(training[1]), head.neighbours)


def perceptron(
    head: Head,
    training: Labelled,
    validation: Labelled,
    doing: str,
    checkpoint: Path,
    ctx: TrainingContext,
) -> nn.Module:
    torch.manual_seed(0)
    model = mlp(training[0].shape[1], head.units, training[1].shape[1], head.dropout)

    def loss(vectors: Array, targets: Array) -> Tensor:
        margins = model(torch.tensor(vectors, device=ctx.device))
        return weighted_loss(head, margins, torch.tensor(targets))

    task = Task(
        doing,
        len(training[0]),
        load=lambda indexes, _: (training[0][indexes], training[1][indexes]),
        losses=lambda batch: [loss(*batch)],
        validate=lambda: loss(*validation).item(),
    )
    optimise(model, head.schedule, task, checkpoint, ctx)
    return model


def _solve(head: Head, kernel: Array, target: Array, c: float) -> tuple[Array, float]:
    """Fit an SVM. Returns a coefficient for each training video, and the bias."""
    coefficients = np.zeros(len(kernel))
    if target.all() or not target.any():
        return coefficients, 1 if target.all() else -1
    weights = {0: 1, 1: head.recall_weight}
    # A large C on classes that overlap can take for ever, and is never the one chosen.
    svm = SVC(C=c, kernel="precomputed", class_weight=weights, max_iter=1_000_000)
    with warnings.catch_warnings(action="ignore"):
        svm.fit(kernel, target.astype(int))
    coefficients[svm.support_] = svm.dual_coef_[0]
    return coefficients, float(svm.intercept_[0])
