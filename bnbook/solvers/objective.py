"""The penalised loss of a linear predictor, with its gradient and Hessian.

The parameters θ have a row for each output: its intercept, then its weights.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bnbook.solvers.losses import Loss
from bnbook.types import Array, Flags, Floats

CHUNK = 2**19  # numbers read at a time: few enough to be in the cache for their second use
ALL = slice(None)
ROWS_PER_PARAMETER = 200  # a sample of this size gives the Hessian to within a tenth


class Point(NamedTuple):
    """Parameters, the objective there, and the gradient of all but its lasso term."""

    theta: Floats
    value: float
    gradient: Floats


@dataclass(frozen=True, eq=False)
class Objective:
    """Σ weight · loss(η, y) + ridge |W|² / 2 + lasso |W|₁, with η = offset + b + W (x - centre)."""

    loss: Loss
    X: Floats
    y: Array
    weights: Floats
    offset: Floats | None = None  # (outputs, rows)
    intercept: bool = True  # whether b is free, or stays at zero
    ridge: float = 0.0
    lasso: float = 0.0

    @cached_property
    def free(self) -> Flags:
        """Mark the parameters to be fitted.

        A shift of every state's score changes nothing, so the first state holds still in
        whatever the prior does not settle.
        """
        free = np.ones((self.loss.outputs, 1 + self.X.shape[1]), bool)
        free[:, 0] = self.intercept
        if len(free) > 1:
            free[0, : 1 if self.ridge or self.lasso else None] = False
        return free

    @cached_property
    def _quartiles(self) -> Floats:
        ordered = np.sort(self.X[:: 1 + len(self.X) // 64], axis=0)
        return ordered[np.arange(1, 4) * len(ordered) // 4]

    @cached_property
    def centre(self) -> Floats:
        """A typical row. Unlike the mean, a median is not drawn away by an outlier."""
        return np.asarray(self._quartiles[1] * self.intercept)

    @cached_property
    def _far(self) -> bool:
        """Whether rounding would spoil W x - W centre, which is quicker than W (x - centre)."""
        return bool((np.abs(self.centre) > 100 * (self._quartiles[2] - self._quartiles[0])).any())

    @cached_property
    def _constant(self) -> float:
        return sum(self.loss.constant(self.y[rows], self.weights[rows]) for rows in self.chunks(1))

    @cached_property
    def sample(self) -> Self:
        """The same objective estimated from some of the rows, or itself if they are few."""
        n, size = len(self.X), ROWS_PER_PARAMETER * max(self.free.shape[1], 10)
        if n < 2 * size:
            return self
        # A prime stride is unlikely to fall in step with a pattern in the rows.
        stride = next(s for s in range(n // size, 1, -1) if all(s % f for f in range(2, s)))
        rows = slice(None, None, stride)
        offset = None if self.offset is None else self.offset[:, rows]
        weights = self.weights[rows] * stride
        sample = replace(self, X=self.X[rows], y=self.y[rows], weights=weights, offset=offset)
        sample.__dict__["_quartiles"] = self._quartiles  # θ must mean the same in both
        return sample

    def chunks(self, width: int) -> list[slice]:
        """Divide the rows, given how many numbers each needs."""
        n, size = len(self.X), max(256, CHUNK // max(width, 64))
        return [ALL] if n <= size else [slice(start, start + size) for start in range(0, n, size)]

    def design(self, rows: slice, columns: Flags | slice = ALL) -> Floats:
        """Return a column of ones, then the centred features. It must not be changed."""
        if rows is columns is ALL and self.X.size < CHUNK // 16:
            return self._small_design
        return _with_ones(self.X[rows][:, columns], self.centre[columns])

    @cached_property
    def _small_design(self) -> Floats:
        return _with_ones(self.X, self.centre)

    def _offset(self, eta: Floats, rows: slice) -> Floats:
        return eta if self.offset is None else eta + self.offset[:, rows]

    def at(self, theta: Floats) -> Point:
        """Evaluate the objective and its gradient, X'(expected - observed), in one pass."""
        W, pending = theta[:, 1:], 0 * self.centre if self._far else self.centre
        b = (theta[:, 0] - W @ pending)[:, None]
        value, gradient = self._constant, np.zeros(theta.shape)
        for rows in self.chunks(sum(theta.shape)):
            X = self.X[rows] - self.centre if self._far else self.X[rows]
            losses, errors = self.loss.at(self._offset(W @ X.T + b, rows), self.y[rows])
            errors *= self.weights[rows]
            value += (losses * self.weights[rows]).sum()
            gradient[:, 0] += errors.sum(axis=1)
            gradient[:, 1:] += errors @ X
        gradient[:, 1:] += self.ridge * W - gradient[:, :1] * pending
        value += np.vdot(self.ridge / 2 * W, W) + (self.lasso and self.lasso * np.abs(W).sum())
        return Point(theta, value, gradient * self.free)

    def slope(self, gradient: Floats, old: Floats, new: Floats) -> float:
        """Return the change in the objective that a gradient predicts from old to new."""
        change = gradient * (new - old)
        if self.lasso:
            change[:, 1:] += self.lasso * (np.abs(new[:, 1:]) - np.abs(old[:, 1:]))
        return float(change.sum())

    def hessian(self, theta: Floats, among: Flags) -> Floats:
        """Return Σ weight · covariance ⊗ x x', plus the ridge, for some of the parameters."""
        features: Flags | slice = ALL
        if not among.all():
            used = (among | (theta != 0)).any(axis=0)
            used[0] = True
            theta, among, features = (
                theta[:, used],
                among[:, used],
                features if used.all() else used[1:],
            )
        outputs, columns = among.nonzero()
        H = np.diag(np.where(columns, float(self.ridge), 0.0))
        for rows in self.chunks(8 * len(H)):
            X = self.design(rows, features).T
            mean, variance = self.loss.curvature(self._offset(theta @ X, rows))
            spreads = np.sqrt(variance * self.weights[rows])
            if len(theta) == 1:
                H += _gram((X if len(H) == len(X) else X[columns]) * spreads)
                continue
            root = np.ascontiguousarray(X)[columns]
            part = -_gram(root * (mean * np.sqrt(self.weights[rows]))[outputs])  # two states: -p p'
            ends = outputs.searchsorted(np.arange(len(theta) + 1)).tolist()
            for own, spread in zip(map(slice, ends, ends[1:]), spreads, strict=True):
                part[own, own] = _gram(root[own] * spread)
            H += part
        return H

    @cached_property
    def squares(self) -> Floats:
        """The sum of squares of each column of the design."""
        designs = map(self.design, self.chunks(8 * self.free.shape[1]))
        return np.asarray(sum(np.einsum("ij,ij->j", X, X) for X in designs))

    def reach(self, theta: Floats) -> float:
        """Estimate the typical size of the η that some parameters give."""
        return math.sqrt((np.square(theta) @ self.sample.squares).max() / len(self.sample.X))

    @cached_property
    def by_rows(self) -> bool:
        """Whether the Hessian is best inverted through the rows' inner products.

        That divides by the ridge, which must not be lost in their rounding error.
        """
        n, d = self.X.shape
        if not (self.ridge and self.loss.outputs == 1 and n < d):
            return False
        variance = self.weights.max() * max(self.y.max(), 1)
        return bool(variance * self.squares.sum() < 1e9 * self.ridge)

    @cached_property
    def inner_products(self) -> tuple[Floats, Floats]:
        """The centred rows, and their products with each other."""
        X = self.X - self.centre
        return X, X @ X.T

    def variances(self, theta: Floats) -> Floats:
        """Return each row's weight in the Hessian, when there is one output."""
        eta = theta[:, :1] + theta[:, 1:] @ self.inner_products[0].T
        return np.asarray(self.loss.curvature(self._offset(eta, ALL))[1][0] * self.weights)

    @cached_property
    def hessian_cost(self) -> float:
        """Roughly how many gradients take as long as building and factoring one Hessian."""
        n, (k, d), p = len(self.X), self.free.shape, float(self.free.sum())
        work = n * n * (n + p / 8) if self.by_rows else n * p * (p + 150) + p**3
        return float(work / (4e6 + n * (d * (16 + 3 * k) + 400 * k)))


def _with_ones(X: Floats, centre: Floats) -> Floats:
    design = np.empty((len(X), 1 + X.shape[1]), order="F" if len(centre) < 16 else "C")
    design[:, 0] = 1
    np.subtract(X, centre, out=design[:, 1:])
    return design


def _gram(rows: Floats) -> Floats:
    return rows @ rows.T
