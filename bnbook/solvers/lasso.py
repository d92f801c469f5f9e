"""The lasso: coordinate descent finds the support, and a linear solve on it finishes."""

import warnings

import numpy as np

from bnbook.arrays import diagonal
from bnbook.types import Floats

MAX_ROUNDS = 1000
SWEEPS = 20  # of coordinate descent, between two solves
CHEAP_TERMS = 20_000  # a small problem gets more: so many terms cost less than any solve
ALL_AT_ONCE = 100  # with more columns than this, it pays to work on a few at a time


def lasso(
    gram: Floats, cross: Floats, strength: Floats | float, start: Floats | None = None
) -> Floats:
    """Minimise w'Gw / 2 - cross'w + strength * |w|₁, until only rounding error is left.

    `strength` may differ by weight, and zero leaves a weight unpenalised.

    >>> lasso(np.eye(3), np.array([3.0, 0.5, -2.0]), 1.0)
    array([ 2.,  0., -1.])
    """
    from bnbook.solvers.lasso_loops import descend, slide

    gram, cross = np.ascontiguousarray(gram, float), np.array(cross, float)
    strengths = np.full(len(cross), strength, float)
    w = np.zeros(len(cross)) if start is None else np.where(gram.diagonal() > 0, start, 0.0)
    for _ in range(MAX_ROUNDS):
        if descend(gram, cross, strengths, w, max(SWEEPS, CHEAP_TERMS // (gram.size + 50))):
            return w
        # With the signs held, the objective is a quadratic. A trace of damping makes it definite.
        support = np.flatnonzero(w)
        block, inside = gram[np.ix_(support, support)], w[support]
        pull = cross[support] - block @ inside - strengths[support] * np.sign(inside)
        diagonal(block)[...] *= 1 + 1e-14 * (len(support) + 10)
        slide(
            np.array(np.linalg.cholesky(block).T, float, order="C"),
            pull,
            inside,
            strengths[support] > 0,
        )
        w[support] = inside
    warnings.warn("The lasso did not converge. Try a stronger penalty.", stacklevel=2)
    return w


def lasso_on_rows(A: Floats, b: Floats, strength: float, start: Floats | None = None) -> Floats:
    """Minimise |Aw - b|² / 2 + strength * |w|₁, with no Gram matrix of all the columns."""
    p = A.shape[1]
    if p <= ALL_AT_ONCE:
        return lasso(A.T @ A, A.T @ b, strength, start)
    w = np.zeros(p) if start is None else start.copy()
    solved, lowest = np.zeros(p, bool), np.inf
    while True:
        residual = b - A @ w
        pull = np.where(solved | (w != 0), 0, np.abs(A.T @ residual))
        objective = residual @ residual / 2 + strength * np.abs(w).sum()
        if objective >= lowest or (solved.any() and pull.max() <= strength):
            return w
        # Take on the columns that the residual pulls hardest, at most doubling the support.
        keenest = np.argsort(-pull)[: max(np.count_nonzero(w), 20)]
        solved, lowest = w != 0, objective if solved.any() else np.inf
        solved[keenest[pull[keenest] > strength]] = True
        if not solved.any():
            return w
        columns = A[:, solved]
        w[solved] = lasso(columns.T @ columns, columns.T @ b, strength, w[solved])


def duality_gap(A: Floats, b: Floats, strength: float, w: Floats) -> float:
    """Bound how far |Aw - b|² / 2 + strength * |w|₁ is above its minimum."""
    residual = b - A @ w
    pull = A.T @ residual
    shrink = strength / max(np.abs(pull).max(), strength)
    unmet = strength * np.abs(w).sum() - shrink * pull @ w
    return max(float((1 - shrink) ** 2 * (residual @ residual) / 2 + unmet), 0.0)
