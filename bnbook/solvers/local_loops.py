"""The sums behind locally weighted lines, with no table of every query against every row.

`columns` has a row for each of [1, x, y], and x is measured in bandwidths.
"""

from functools import partial

import numpy as np

from bnbook.compiled import compiled
from bnbook.types import Floats

STRIP = 256  # so many rows stay in the cache for all their products
# Weights near the least float are too coarse to be of use, and slow to compute with.
LEAST_LOG = -400


@compiled
def weights_near(point: Floats, columns: Floats, row_weights: Floats) -> Floats:
    """Weigh every row for a point, relative to the nearest, so that not all underflow."""
    weights = np.zeros(len(row_weights))
    for j, centre in enumerate(point):
        for i in range(len(weights)):
            weights[i] += (columns[1 + j, i] - centre) ** 2
    nearest = weights.min()
    for i, square in enumerate(weights):
        log = (nearest - square) / 2
        weights[i] = row_weights[i] * np.exp(log) if log > LEAST_LOG else 0.0
    return weights


@partial(compiled, fastmath={"reassoc", "contract"})
def products_near(points: Floats, columns: Floats, row_weights: Floats) -> Floats:
    """For each point, sum the weighted products of [1, x] with [1, x, y]."""
    k, weighted = 1 + points.shape[1], np.empty(STRIP)
    sums = np.zeros((len(points), k, len(columns)))
    for q, point in enumerate(points):
        weights = weights_near(point, columns, row_weights)
        for start in range(0, len(weights), STRIP):
            n = min(STRIP, len(weights) - start)
            for a in range(k):
                for i in range(n):
                    weighted[i] = weights[np.uint64(start + i)] * columns[a, np.uint64(start + i)]
                for b in range(a, len(columns)):
                    total = 0.0
                    for i in range(n):
                        total += weighted[i] * columns[b, np.uint64(start + i)]
                    sums[q, a, b] += total
        for a in range(k):
            for b in range(a):
                sums[q, a, b] = sums[q, b, a]
    return sums
