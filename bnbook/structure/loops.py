"""The two inner loops of scoring."""

import numpy as np

from bnbook.compiled import compiled
from bnbook.types import Array, Floats, Ints

# Each column, whose variance is one, gets noise of its own. So an exact sum has a finite score,
# which is the same whichever of its terms is the child.
JITTER = 1e-11
EXACT = 1e-9  # a column with less variance left is a combination of the earlier ones
EXACT_ROWS, EXACT_SHARE = 30, 0.05  # a cell with no variance needs so many of the rows
ROWS_PER_WEIGHT = 4  # with fewer rows, a line's small variance may be a fluke


@compiled
def tally(cells: Ints, weights: Array, one_hot: Array, counts: Array) -> None:
    """Add each row's indicators to the counts of its cell."""
    for row in range(len(cells)):
        cell, weight = cells[row], weights[row]
        for state in range(one_hot.shape[1]):
            counts[cell, state] += weight * one_hot[row, state]


@compiled
def log_likelihood(weight: Floats, scatter: Floats, columns: Ints, tied: bool) -> float:
    """Regress the last of the columns on the others in each cell, by Gaussian elimination.

    Unless the cells' variances are `tied`, one that may be small by chance gives minus infinity.
    """
    size, n, total, pooled = len(columns), weight.sum(), 0.0, 0.0
    left = np.empty((size, size))
    for cell in range(len(weight)):
        for i in range(size):
            for j in range(size):
                left[i, j] = scatter[cell, columns[i], columns[j]]
            left[i, i] += JITTER * weight[cell]
        for k in range(size - 1):
            if left[k, k] > EXACT * weight[cell]:
                for i in range(k + 1, size):
                    for j in range(i, size):
                        left[i, j] -= left[k, i] * left[k, j] / left[k, k]
        squares = max(left[-1, -1], JITTER * weight[cell])
        pooled += squares
        if not tied:
            exact = squares < EXACT * weight[cell]
            needed = max(EXACT_ROWS, EXACT_SHARE * n) if exact else 0
            if weight[cell] < max(needed, ROWS_PER_WEIGHT * size):
                return -np.inf
            total += weight[cell] * np.log(squares / weight[cell])
    if tied:
        total = n * np.log(pooled / n)
    return float(-(total + n * np.log(2 * np.pi * np.e)) / 2)
