"""The penalised loss of a generalised linear model, with its gradient and Hessian.

The parameters θ have a row for each output: its intercept, then its weights.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from bnbook.chunks import chunks
from bnbook.solvers.losses import Loss
from bnbook.types import Array, Flags, Floats

ROWS_PER_COLUMN = 200  # a sample of this size gives the Hessian to within about a tenth


class Point(NamedTuple):
    """Parameters, with the scores η, the objective, and the gradient of all but its lasso term."""

    theta: Floats
    scores: Floats
    value: float
    gradient: Floats


@dataclass(frozen=True, eq=False)
class Objective:
    """Σ weight · loss(η, y) + Σ ridge · θ² / 2 + Σ lasso · |θ|, where η = θ (1, x)."""

    loss: Loss
    X: Floats
    y: Array
    weights: Floats
    free: Flags  # marks the parameters to be fitted
    ridge: Floats  # a strength for each column of θ
    lasso: Floats
    rounding: float = 0.0  # the relative error in X, if it was computed from other columns

    @property
    def stride(self) -> int:
        """How far apart the rows can be in a sample that is enough for the Hessian."""
        return max(len(self.X) // (ROWS_PER_COLUMN * max(len(self.ridge), 25)), 1)

    def sample(self, stride: int) -> Self:
        """Estimate the same objective from evenly spaced rows."""
        weights = self.weights[::stride] * stride
        return replace(self, X=self.X[::stride], y=self.y[::stride], weights=weights)

    def centred(self, theta: Floats) -> Floats:
        """Make the states' free parameters sum to zero, unless a lasso term would object.

        Adding the same to every state's score changes no probability, and this suits a ridge best.
        """
        shift = theta.mean(axis=0) * self.free * (self.lasso == 0)
        return theta - shift if len(theta) > 1 else theta

    def l1(self, theta: Floats) -> float:
        """Return the lasso term."""
        return float((self.lasso * np.abs(theta)).sum())

    def at(self, theta: Floats) -> Point:
        """Evaluate the objective and its gradient, X'(expected - observed), in one pass."""
        eta, gradient = np.empty((len(theta), len(self.X))), self.ridge * theta
        value = np.vdot(gradient, theta) / 2 + self.l1(theta)
        for rows in chunks(len(self.X), sum(theta.shape) // 4, least=256):
            eta[:, rows] = scores(theta, self.X[rows])
            losses, errors = self.loss.at(eta[:, rows], self.y[rows])
            value += losses @ self.weights[rows]
            gradient += totals(errors * self.weights[rows], self.X[rows])
        return Point(theta, eta, value, gradient * self.free)

    def hessian(self, theta: Floats, among: Flags) -> Floats:
        """Return X'VX, in a block for each pair of outputs, for some of the parameters."""
        outputs, columns = among.nonzero()
        blocks = [slice(*outputs.searchsorted([k, k + 1])) for k in range(len(theta))]
        H = np.diag(self.ridge[columns])
        for rows in chunks(len(self.X), len(H), least=1024):
            mean, variance = self.loss.moments(scores(theta, self.X[rows]))
            X = np.insert(self.X[rows], 0, 1, axis=1).T[columns] * np.sqrt(self.weights[rows])
            # The covariance of two different states is -p p'.
            part = -_gram(X * mean[outputs]) if len(theta) > 1 else np.empty_like(H)
            for block, own in zip(blocks, variance, strict=True):
                part[block, block] = _gram(X[block] * np.sqrt(own))
            H += part
        return H


def scores(theta: Floats, X: Floats) -> Floats:
    """Return θ (1, x) for each row, shape (outputs, rows)."""
    return theta[:, :1] + theta[:, 1:] @ X.T


def totals(values: Floats, X: Floats) -> Floats:
    """Return Σ value · (1, x) over the rows, for each output: the transpose of `scores`."""
    return np.column_stack([values.sum(axis=1), values @ X])


def _gram(rows: Floats) -> Floats:
    return rows @ rows.T
