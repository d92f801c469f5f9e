"""Coordinate descent for the lasso. It is compiled, so it is imported on first use."""

import numpy as np

from bnbook.compiled import compiled
from bnbook.types import Floats


@compiled
def coordinate_descent(
    gram: Floats, cross: Floats, strength: Floats, w: Floats, max_sweeps: int, tol: float
) -> tuple[int, bool]:
    """Lower w'Gw / 2 - cross'w + Σ strength[j] |w[j]|, changing w in place, a weight at a time.

    G is `gram`, X'X, and `cross` is X'y, so the first two terms are RSS / 2 less a constant.
    With the others held still, the best weight is a soft threshold. Return the number of sweeps,
    and whether it converged: no step of the last sweep moved the fitted values by more than tol.
    """
    for sweep in range(max_sweeps):
        largest_step = 0.0
        for j in range(len(w)):
            if gram[j, j] <= 0:  # a constant feature explains nothing
                continue
            r = cross[j] - gram[j] @ w + gram[j, j] * w[j]
            best = np.sign(r) * max(abs(r) - strength[j], 0.0) / gram[j, j]
            # The fitted values Xw move by the change in w[j] times column j, of length √G[j, j].
            largest_step = max(largest_step, abs(best - w[j]) * np.sqrt(gram[j, j]))
            w[j] = best
        if largest_step <= tol:
            return sweep + 1, True
    return max_sweeps, False
