"""Platt scaling, which turns a head's margins into probabilities."""

import numpy as np
from scipy.optimize import minimize

from reelguard_worker.runtimes.network import Array

UNCALIBRATED = (1.0, 0.0)


def fit_sigmoid(margins: Array, truth: Array) -> tuple[float, float]:
    """Returns the sigmoid's slope and offset."""
    positives, negatives = truth.sum(), (~truth).sum()
    if not positives or not negatives:
        return UNCALIBRATED
    # The targets stop short of 0 and 1, so that a few correct videos don't give certainty.
    targets = np.where(truth, (positives + 1) / (positives + 2), 1 / (negatives + 2))

    def loss(line: Array) -> float:
        logits = line[0] * margins.astype(np.float64) + line[1]
        return float(np.sum(np.logaddexp(0, logits) - targets * logits))

    # A head that has learnt nothing must not be turned upside down by rng.
    slope, offset = minimize(loss, UNCALIBRATED, bounds=[(0.001, 100), (None, None)]).x
    return float(slope), float(offset)
