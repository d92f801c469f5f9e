"""The lasso: coordinate descent finds which weights are not zero, and a linear solve finishes."""

import warnings

import numpy as np

from bnbook.arrays import diagonal
from bnbook.chunks import progress
from bnbook.types import Floats

MAX_ROUNDS = 1000
SWEEPS = 20  # of coordinate descent in each round
ROUNDING = 4e-15  # relative to the terms of the fitted values


def lasso(
    gram: Floats, cross: Floats, strength: Floats | float, start: Floats | float = 0.0
) -> tuple[Floats, int]:
    """Minimise w'Gw / 2 - cross'w + strength * |w|₁. Return w, and how many sweeps it took.

    It goes on until only rounding error is left. `strength` may differ by weight, and zero leaves
    a weight unpenalised.

    >>> lasso(np.eye(3), np.array([3.0, 0.5, -2.0]), 1.0)
    (array([ 2.,  0., -1.]), 2)
    """
    from bnbook.solvers.lasso_loops import coordinate_descent

    gram, cross = np.array(gram, float, order="C"), np.array(cross, float)
    strengths, lengths = np.full(len(cross), strength, float), np.sqrt(diagonal(gram))
    w, total = np.where(lengths > 0, start, 0.0), 0
    explained = np.abs(cross / np.where(lengths > 0, lengths, 1)).max(initial=0)
    for _ in progress(range(MAX_ROUNDS), "Lasso"):
        tol = ROUNDING * (explained + lengths @ np.abs(w))
        sweeps, converged = coordinate_descent(gram, cross, strengths, w, SWEEPS, tol)
        total += sweeps
        if converged:
            return np.where(lengths * np.abs(w) > tol, w, 0.0), total
        _newton_on_support(gram, cross, strengths, w)
    warnings.warn("The lasso did not converge. Try a stronger penalty.", stacklevel=2)
    return w, total


def _newton_on_support(gram: Floats, cross: Floats, strengths: Floats, w: Floats) -> None:
    """Minimise with the signs held, dropping each weight that reaches zero on the way.

    Coordinate descent alone crawls where features are correlated, or outnumber the rows.
    """
    from scipy.linalg import cho_solve, qr_delete

    support = np.flatnonzero(w)
    hessian = gram[np.ix_(support, support)]
    gradient = hessian @ w[support] - cross[support] + (strengths * np.sign(w))[support]
    diagonal(hessian)[...] *= 1 + 1e-14 * (len(support) + 10)  # so that it is definite
    root = np.linalg.cholesky(hessian).T
    while len(support):
        step, inside = -cho_solve((root, False), gradient, check_finite=False), w[support]
        crosses = (strengths[support] > 0) & (inside * (inside + step) < 0)
        fractions = np.divide(-inside, step, out=np.ones(len(step)), where=crosses)
        first = fractions.argmin()
        w[support] += fractions[first] * step
        if not crosses[first]:
            return
        w[support[first]] = 0
        support, gradient = np.delete(support, first), np.delete(gradient, first)
        gradient *= 1 - fractions[first]
        root = qr_delete(np.eye(len(root)), root, first, which="col", check_finite=False)[1][:-1]


def lasso_on_rows(
    A: Floats, b: Floats, strength: float, start: Floats | None = None
) -> tuple[Floats, int]:
    """Minimise |Aw - b|² / 2 + strength * |w|₁. Return w, and how many sweeps it took.

    It works on a growing set of columns, so that wide rows need no Gram matrix of them all.
    """
    w = np.zeros(A.shape[1]) if start is None else start.copy()
    working, lowest, total = np.zeros(len(w), bool), np.inf, 0
    while True:
        residual = b - A @ w
        slopes = np.where(working | (w != 0), 0, np.abs(A.T @ residual))
        objective = residual @ residual / 2 + strength * np.abs(w).sum()
        if total and (objective >= lowest or slopes.max() <= strength):
            return w, total
        # Add the columns along which the squared error falls fastest, at most doubling the set.
        steepest = np.argsort(-slopes)[: max(np.count_nonzero(w), 20)]
        working, lowest = w != 0, objective if total else np.inf
        working[steepest[slopes[steepest] > strength]] = True
        columns = A[:, working]
        w[working], sweeps = lasso(columns.T @ columns, columns.T @ b, strength, w[working])
        total += sweeps


def duality_gap(A: Floats, b: Floats, strength: float, w: Floats) -> float:
    """Bound how far |Aw - b|² / 2 + strength * |w|₁ is above its minimum."""
    residual = b - A @ w
    slopes = A.T @ residual
    shrink = strength / max(np.abs(slopes).max(), strength)
    slack = strength * np.abs(w).sum() - shrink * slopes @ w
    return max(float((1 - shrink) ** 2 * (residual @ residual) / 2 + slack), 0.0)
