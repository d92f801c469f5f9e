"""The estimates of a linear-Gaussian node, from its moments. Arrays lead with one axis of cells."""

import numpy as np

from bnbook.arrays import diagonal, sums_of_squares
from bnbook.priors import LaplacePrior, WeightPrior
from bnbook.solvers.lasso import lasso_on_rows
from bnbook.solvers.least_squares import least_squares
from bnbook.statistics.moments import Moments, as_units
from bnbook.types import Floats, Ints


class Regression:
    """The regression in each cell of a node's d columns on its features.

    It takes the moments of [features, node], the offsets if they are fixed, and a prior.
    """

    def __init__(
        self, seen: Moments, d: int, offsets: Floats | None, prior: WeightPrior | None
    ) -> None:
        self.seen, self.cells, self.prior = seen.weight > 0, with_unseen_pooled(seen), prior
        self.p = seen.mean.shape[1] - d
        self.X, self.Y = np.split(rows_about(self.cells, offsets), [self.p], axis=2)

    def slopes(self) -> tuple[Floats, Ints]:
        """Minimise RSS / 2 + penalty. Also count each column's sweeps: a direct solve is one."""
        count, _, d = self.Y.shape
        slopes, sweeps = np.zeros((count, d, self.p)), np.ones((count, d), int)
        strength = self.prior.strength if self.prior else 0
        for cell in np.flatnonzero(self.seen | (not self.prior)):  # with no rows, a prior gives 0
            X, Y = self.X[cell], self.Y[cell]
            if isinstance(self.prior, LaplacePrior):
                for j, y in enumerate(Y.T):
                    slopes[cell, j], sweeps[cell, j] = lasso_on_rows(X, y, strength)
            else:
                means = np.sqrt(self.cells.weight[cell]) * self.cells.mean[cell, : self.p]
                slopes[cell] = least_squares(X, Y, strength, means).T
        return slopes, sweeps.max(axis=0)

    def offsets(self, slopes: Floats) -> Floats:
        """Pass each cell's line through its mean."""
        x, y = self.cells.mean[:, : self.p], self.cells.mean[:, self.p :]
        return np.asarray(y - np.matvec(slopes, x))

    def variances(self, slopes: Floats, noise: str, extra: Floats | float) -> Floats:
        """Return (RSS + 2 penalty) / n + extra: by column (cells, d), or as (cells, d, d)."""
        residuals, weight, d = self.Y - self.X @ slopes.mT, self.cells.weight, slopes.shape[1]
        if noise == "tied":
            residuals = residuals[self.seen].reshape(1, -1, d)
            weight = weight[self.seen].sum(keepdims=True)
            slopes = np.hstack(list(slopes))[None]
        if d == 1 or noise in ("diagonal", "spherical"):
            squares = sums_of_squares(residuals) + (self.cells.rest if self.cells.rest.size else 0)
            penalty = self.prior.penalty(slopes) if self.prior else 0
            return np.asarray((squares + 2 * penalty) / weight[:, None] + extra)
        scatter = residuals.mT @ residuals
        if self.prior:
            scatter += self.prior.strength * slopes @ slopes.mT
        scatter /= weight[:, None, None]
        diagonal(scatter)[...] += extra
        return scatter


def with_unseen_pooled(cells: Moments) -> Moments:
    """Give each cell that has no rows the moments of all the rows."""
    if cells.weight.all():
        return cells
    pooled, unseen = cells.pooled().shortened(), (cells.weight == 0).astype(float)
    shared = (pooled.weight, pooled.mean, pooled.root, pooled.rest)
    return cells + Moments(*(np.multiply.outer(unseen, array) for array in shared))


def rows_about(cells: Moments, offsets: Floats | None) -> Floats:
    """Return a few rows [features, node] whose residuals have the same squares as the data's.

    A free intercept absorbs the means. With a fixed one they count, as one more row.
    """
    if offsets is None:
        return cells.root
    means = cells.mean.copy()
    means[:, -offsets.shape[1] :] -= offsets
    return np.concatenate([(np.sqrt(cells.weight)[:, None] * means)[:, None], cells.root], axis=1)


def column_units(cells: Moments, d: int) -> Floats:
    """Return what each column's floor is a share of: its variance over all cells, or a stand-in."""
    pooled = cells.pooled()
    return as_units(pooled.mean, pooled.squares / pooled.weight)[-d:]
