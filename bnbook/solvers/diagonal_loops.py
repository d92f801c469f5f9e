"""Each row's gaps from several centres, summed without being stored: for independent noise.

Matrix products could only expand (x - centre)², which cancels. The loops copy a strip of one
column at a time, so that they run along adjacent numbers however the rows are laid out.
"""

from functools import partial

import numpy as np

from bnbook.compiled import compiled
from bnbook.types import Floats

STRIP = 128


@partial(compiled, fastmath={"reassoc", "contract"})
def log_densities(
    x: Floats, means: Floats, whitening: Floats, peaks: Floats, first: int, out: Floats
) -> None:
    """Write peaks[c] - |whitening[c] (x[i] - means[c])|² / 2 to out[c, first + i]."""
    column, totals = np.empty(STRIP), np.empty((len(means), STRIP))
    for start in range(0, len(x), STRIP):
        n = min(STRIP, len(x) - start)
        totals.fill(0)
        for j in range(x.shape[1]):
            for i in range(n):
                column[i] = x[np.uint64(start + i), j]
            for c in range(len(means)):
                mean, scale = means[c, j], whitening[c, j]
                for i in range(n):
                    totals[c, i] += ((column[i] - mean) * scale) ** 2
        for c in range(len(means)):
            for i in range(n):
                out[c, np.uint64(first + start + i)] = peaks[c] - totals[c, i] / 2


@partial(compiled, fastmath={"reassoc", "contract"})
def gap_sums(x: Floats, shares: Floats, centres: Floats) -> Floats:
    """For each centre c, sum shares[c, i] times the gap x[i] - centres[c], and times its square."""
    k, d = centres.shape
    sums, column, weights = np.zeros((k, 2, d)), np.empty(STRIP), np.empty((k, STRIP))
    for start in range(0, len(x), STRIP):
        n = min(STRIP, len(x) - start)
        for c in range(k):
            for i in range(n):
                weights[c, i] = shares[c, np.uint64(start + i)]
        for j in range(d):
            for i in range(n):
                column[i] = x[np.uint64(start + i), j]
            for c in range(k):
                centre, first, second = centres[c, j], 0.0, 0.0
                for i in range(n):
                    gap = column[i] - centre
                    first += weights[c, i] * gap
                    second += weights[c, i] * gap * gap
                sums[c, 0, j] += first
                sums[c, 1, j] += second
    return sums
