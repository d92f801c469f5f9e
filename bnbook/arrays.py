"""Small operations on arrays that NumPy has no single call for."""

import numpy as np
from numpy.typing import ArrayLike

from bnbook.types import Array, Floats

# Subtracted in place of minus infinity, it makes 0 / 0 come out as 0 in logarithms, and not NaN.
LOWEST = np.finfo(float).min
# Below this, and at minus infinity, np.exp is ten times slower and its result is all but zero.
UNDERFLOW = -700.0


def diagonal(matrices: Array) -> Floats:
    """Return a view of each matrix's diagonal, through which it can be changed."""
    return np.einsum("...ii->...i", matrices)  # type: ignore[no-any-return]


def sums_of_squares(rows: Floats) -> Floats:
    """Return the squared length of each column."""
    return np.asarray(np.einsum("...ij,...ij->...j", rows, rows))


def exceeds(matrices: Floats, least: Floats | float) -> bool:
    """Tell whether symmetric matrices stay positive definite when a diagonal is taken away."""
    lowered = matrices.copy()
    diagonal(lowered)[...] -= least
    try:
        np.linalg.cholesky(lowered.mT)
    except np.linalg.LinAlgError:
        return False
    return True


def log(probs: ArrayLike) -> Floats:
    """Take logarithms, where that of zero is minus infinity and no cause for a warning."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(probs))


def log_sum(logs: Floats) -> Floats:
    """Return log(sum(exp(logs))) along the first axis, with no overflow or underflow."""
    if logs.size < 500:  # one call, but slower for each number
        return np.asarray(np.logaddexp.reduce(logs))
    largest = logs.max(axis=0, initial=-np.inf)
    terms = logs - np.maximum(largest, LOWEST)
    np.exp(terms.clip(UNDERFLOW, 0, out=terms), out=terms)
    return np.asarray(largest + np.log(terms.sum(axis=0)))


def log_normalised(scores: Array, axis: int) -> Floats:
    """Shift scores along an axis, so that they are the logarithms of probabilities."""
    logs = scores - scores.max(axis=axis, keepdims=True)
    logs -= np.log(np.exp(logs).sum(axis=axis, keepdims=True))
    return np.asarray(logs)
