"""Fits a stream's PCA and scaling in one pass, whatever the number of seconds."""

from collections.abc import Iterable

import numpy as np

from reelguard.models.recipe import Stream
from reelguard_worker.streams.features import BLOCK_SECONDS, Projection
from reelguard_worker.streams.table import Table


def fit_projection(stream: Stream, width: int, tables: Iterable[Table]) -> Projection:
    if not stream.pca and not stream.standardise:
        return Projection(np.zeros(width, np.float32), np.ones(width, np.float32))
    count, total = 0, np.zeros(width)
    products = np.zeros((width, width) if stream.pca else width)
    for table in tables:
        for start in range(0, length := len(table), BLOCK_SECONDS):
            rows, present = table.read(start, min(BLOCK_SECONDS, length - start))
            rows = rows[present].astype(np.float64)
            count, total = count + len(rows), total + rows.sum(axis=0)
            products += rows.T @ rows if stream.pca else (rows**2).sum(axis=0)

    mean, components = total / count, None
    if stream.pca:
        variances, vectors = np.linalg.eigh(products / count - np.outer(mean, mean))
        kept = max(1, min(stream.pca, width, count - 1))
        variances = variances[::-1][:kept]
        components = np.ascontiguousarray(vectors[:, ::-1][:, :kept], np.float32)
    else:
        variances = products / count - mean**2
    variances = np.maximum(variances, 0)
    # A feature that barely varied in training must not be blown up when it does.
    spread = np.sqrt(variances + 0.1 * variances.mean() + 1e-8)
    scale = 1 / spread if stream.standardise else np.ones_like(spread)
    return Projection(mean.astype(np.float32), scale.astype(np.float32), components)
