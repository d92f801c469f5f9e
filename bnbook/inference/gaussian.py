"""Gaussian factors, on which elimination integrates where it would sum.

A Gaussian factor is exp(log_scale - |A u - b|² / 2): some rows of a least-squares problem in the
unknown numbers u. A product stacks the rows, and QR makes them triangular. Only the first few rows
then hold the first variable, so integrating it out leaves the others.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bnbook.arrays import diagonal
from bnbook.inference.elimination import Step
from bnbook.types import Floats, Ints


class GaussianFactor(NamedTuple):
    """A factor for each row of data. Rows with the same `pattern` share their A."""

    scope: dict[str, int]  # each variable's number of unknowns, which are columns of A
    A: Floats  # (patterns, equations, unknowns)
    b: Floats  # (rows, equations)
    log_scale: Floats  # (rows,)
    pattern: Ints  # (rows,)


class Normal(NamedTuple):
    """The posterior of some unknowns."""

    scope: dict[str, int]
    mean: Floats  # (rows, unknowns)
    root: Floats  # (patterns, unknowns, any number): the covariance is root @ root'


def span(scope: Mapping[str, int], name: str) -> slice:
    """Find a variable's unknowns among those of a scope."""
    start = sum(list(scope.values())[: list(scope).index(name)])
    return slice(start, start + scope[name])


def times(matrices: Floats, pattern: Ints, vectors: Floats) -> Floats:
    """Multiply each row's vector by the matrix of its pattern."""
    if len(matrices) == 1:
        return np.asarray(vectors @ matrices[0].T)
    # Patterns are numbered as they first occur, so if all differ they are already in order.
    own = matrices if len(matrices) == len(pattern) else matrices[pattern]
    return np.asarray((own @ vectors[..., None])[..., 0])


def stack(factors: Sequence[GaussianFactor], order: Sequence[str]) -> GaussianFactor:
    """Multiply factors, and make A triangular. What no u can fit moves into the scale."""
    sizes = {name: size for factor in factors for name, size in factor.scope.items()}
    scope = {name: sizes[name] for name in order}
    pattern = factors[0].pattern
    b = np.concatenate([factor.b for factor in factors], axis=1)
    A = np.zeros((len(factors[0].A), b.shape[1], sum(sizes.values())))
    start = 0
    for factor in factors:
        end = start + factor.b.shape[1]
        for name in factor.scope:
            A[:, start:end, span(scope, name)] = factor.A[..., span(factor.scope, name)]
        start = end
    Q, R = np.linalg.qr(A)
    fitted = times(Q.mT, pattern, b)
    residual = b - times(Q, pattern, fitted)
    log_scale = sum(factor.log_scale for factor in factors) - np.vecdot(residual, residual) / 2
    return GaussianFactor(scope, R, fitted, log_scale, pattern)


def integrate_out(product: GaussianFactor) -> GaussianFactor:
    """Remove the first variable of a triangular factor."""
    (_, size), *rest = product.scope.items()
    R, pattern = product.A, product.pattern
    log_volume = np.log(math.sqrt(2 * math.pi) / np.abs(diagonal(R[:, :size, :size]))).sum(axis=1)
    log_scale = product.log_scale + log_volume[pattern]
    return GaussianFactor(dict(rest), R[:, size:, size:], product.b[:, size:], log_scale, pattern)


def back_substitute(steps: Sequence[Step]) -> dict[str, Normal]:
    """Return the posterior of each step's clique, by the variable it removed.

    This is the pass back. Given the separator s, the variable is normal about a line in s.
    Where a variance is tiny that line is steep, and only square roots keep enough digits.
    """
    beliefs: dict[str, Normal] = {}
    for (scope, R, b, _, pattern), message in reversed(steps):
        name, size = next(iter(scope.items()))
        known = Normal({}, b[:, :0], R[:, :0, :0])
        if message.scope:
            known = normal_marginal(beliefs[next(iter(message.scope))], message.scope)
        noise = np.linalg.inv(R[:, :size, :size])
        gain = -noise @ R[:, :size, size:]
        mean = times(noise, pattern, b[:, :size]) + times(gain, pattern, known.mean)
        # The variable has noise of its own, and inherits the separator's through the gain.
        upper = np.concatenate([noise, gain @ known.root], axis=2)
        lower = np.concatenate([np.zeros_like(gain.mT), known.root], axis=2)
        root = np.concatenate([upper, lower], axis=1)
        if root.shape[2] > 2 * root.shape[1]:  # or it would grow with every step of a chain
            root = np.asarray(np.linalg.qr(root.mT, mode="r")).mT
        beliefs[name] = Normal(scope, np.hstack([mean, known.mean]), root)
    return beliefs


def normal_marginal(belief: Normal, scope: dict[str, int]) -> Normal:
    """Keep some variables of a posterior."""
    if list(scope) == list(belief.scope):
        return belief
    places = np.arange(belief.mean.shape[1])
    kept = np.concatenate([places[span(belief.scope, name)] for name in scope])
    return Normal(scope, belief.mean[:, kept], belief.root[:, kept])
