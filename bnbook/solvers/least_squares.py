"""Least squares and ridge, by the cheapest route that loses no digits that matter."""

import numpy as np

from bnbook.arrays import diagonal, exceeds, sums_of_squares
from bnbook.types import Floats

# A Gram matrix with unit diagonal and no eigenvalue below this costs about five digits of sixteen.
SAFE_EIGENVALUE = 1e-5
# A combination of columns that is this small, relative to their sizes, is rounding error.
ROUNDING = 256 * np.finfo(float).eps
# Up to this many columns, QR is too cheap to be worth avoiding.
FEW_COLUMNS = 64


def least_squares(A: Floats, B: Floats, ridge: float = 0.0, means: Floats | float = 0.0) -> Floats:
    """Return the shortest W that minimises |AW - B|² + ridge * |W|², a column for each of B's.

    `means` is the length of what centring took from each column of A. Its rounding error stayed
    behind, and must not be taken for a direction in which the columns vary.

    >>> least_squares(np.array([[1.0, 1.0], [2.0, 2.0]]), np.array([[2.0], [4.0]])).round(6)
    array([[1.],
           [1.]])
    """
    lengths = np.sqrt(sums_of_squares(A))
    sizes = lengths + np.abs(means) / 64  # a mean is rounded once, a length many times
    varies = lengths > ROUNDING * sizes
    W = np.zeros((A.shape[1], B.shape[1]))
    if varies.any():
        W[varies] = _solve(A if varies.all() else A[:, varies], B, ridge, sizes[varies])
    return W


def _solve(A: Floats, B: Floats, ridge: float, sizes: Floats) -> Floats:
    wide = A.shape[0] < A.shape[1]
    gram = A @ A.T if wide else A.T @ A
    diagonal(gram)[...] += ridge
    rounding = np.square(ROUNDING * sizes).sum() if wide else np.square(ROUNDING * sizes)
    least = SAFE_EIGENVALUE * gram.diagonal() + rounding
    if ridge <= least.max() and not exceeds(gram, least):  # no eigenvalue is below the ridge
        return _by_orthogonal_factors(A, B, ridge, sizes)
    if wide:
        return A.T @ _scaled_solve(gram, B)
    return _by_qr(A, B, ridge) if len(gram) <= FEW_COLUMNS else _scaled_solve(gram, A.T @ B)


def _scaled_solve(gram: Floats, B: Floats) -> Floats:
    """Scale by powers of two, which is exact, so that units do not sway the choice of pivots.

    The Gram matrix is overwritten.
    """
    scale = np.ldexp(1.0, -np.frexp(gram.diagonal())[1] // 2)[:, None]
    gram *= scale
    gram *= scale.T
    return np.asarray(scale * np.linalg.solve(gram.T, B * scale))


def _by_orthogonal_factors(A: Floats, B: Floats, ridge: float, sizes: Floats) -> Floats:
    """Find the rank in scaled units, and the shortest solution in the original ones."""
    _, singular, Vt = np.linalg.svd(A / sizes, full_matrices=False)
    p, rank = A.shape[1], np.count_nonzero(singular > ROUNDING * max(singular[0], 1))
    if rank == p:
        return _by_qr(A, B, ridge)
    # The shortest W lies in the span of the rows. A column that is in no dependence is left
    # out of that step, lest a difference of units magnify its rounding error.
    dependent, span = np.ones(p, bool), Vt[:rank].T
    if len(Vt) == p:
        dependent = np.linalg.norm(Vt[rank:], axis=0) > 1e-11
        span = np.linalg.qr(Vt[rank:, dependent].T, mode="complete").Q[:, p - rank :]
    order = np.argsort(-sizes[dependent])  # QR is stable if the large rows come first
    basis = np.linalg.qr((span * sizes[dependent, None])[order]).Q[np.argsort(order)]
    solution = _by_qr(np.hstack([A[:, dependent] @ basis, A[:, ~dependent]]), B, ridge)
    W, k = np.empty((p, B.shape[1])), basis.shape[1]
    W[dependent], W[~dependent] = basis @ solution[:k], solution[k:]
    return W


def _by_qr(A: Floats, B: Floats, ridge: float) -> Floats:
    """Solve a problem of full rank. The penalty is an imagined row for each weight."""
    p = A.shape[1]
    rows = np.hstack([A, B])
    if ridge:
        rows = np.vstack([rows, np.sqrt(ridge) * np.eye(p, rows.shape[1])])
    R = np.asarray(np.linalg.qr(rows, mode="r"))
    return np.asarray(np.linalg.solve(R[:p, :p], R[:p, p:]), dtype=float)
