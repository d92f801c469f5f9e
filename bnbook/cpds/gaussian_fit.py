"""The estimates of a linear-Gaussian node, from its moments. Arrays lead with one axis of cells."""

import numpy as np

from bnbook.arrays import diagonal, sums_of_squares
from bnbook.cpds.gaussian_noise import VARIANCE_FLOOR, Noise, floored_matrices
from bnbook.priors import LaplacePrior, WeightPrior
from bnbook.solvers.lasso import lasso_on_rows
from bnbook.solvers.least_squares import least_squares
from bnbook.statistics.moments import Moments, as_units, between_cells
from bnbook.types import Flags, Floats


class Problem:
    """The moments of [features, node] in each cell, for a node of d columns, and a prior."""

    def __init__(self, seen: Moments, d: int, prior: WeightPrior | None) -> None:
        self.seen, self.cells, self.prior = seen, with_unseen_pooled(seen), prior
        self.d, self.p = d, seen.mean.shape[1] - d

    def slopes(self, offsets: Floats | None) -> Floats:
        """Minimise RSS / 2 + penalty in each cell, with the offsets free or given."""
        slopes = np.zeros((len(self.cells.weight), self.d, self.p))
        for cell, rows in enumerate(rows_about(self.cells, offsets)):
            A, B = rows[:, : self.p], rows[:, self.p :]
            if self.prior and not self.seen.weight[cell]:
                continue  # with no rows, the prior has its way
            if isinstance(self.prior, LaplacePrior):
                slopes[cell] = [lasso_on_rows(A, b, self.prior.strength) for b in B.T]
            else:
                means = np.sqrt(self.cells.weight[cell]) * self.cells.mean[cell, : self.p]
                slopes[cell] = least_squares(
                    A, B, self.prior.strength if self.prior else 0, means
                ).T
        return slopes

    def offsets(self, slopes: Floats) -> Floats:
        """Pass each cell's line through its mean."""
        x, y = self.cells.mean[:, : self.p], self.cells.mean[:, self.p :]
        return y - np.einsum("cdp,cp->cd", slopes, x) if self.p else y

    def variances(
        self, slopes: Floats, offsets: Floats | None, noise: str, extra: Floats | None
    ) -> Floats:
        """Return (RSS + 2 penalty) / n: by column (cells, d), or as matrices (cells, d, d)."""
        rows, weight = rows_about(self.cells, offsets), self.cells.weight
        residuals = rows[..., self.p :] - rows[..., : self.p] @ slopes.mT if self.p else rows
        if noise == "tied":
            residuals, weight = residuals[self.seen.weight > 0], self.seen.weight.sum(keepdims=True)
            residuals, slopes = residuals.reshape(1, -1, self.d), np.hstack(list(slopes))[None]
        if self.d == 1 or noise in ("diagonal", "spherical"):
            squares = _squares(residuals, self.cells.rest)
            if self.prior:
                squares = squares + 2 * self.prior.penalty(slopes)
            return squares / weight[:, None] if extra is None else squares / weight[:, None] + extra
        scatter = residuals.mT @ residuals
        if self.prior:
            scatter += self.prior.strength * slopes @ slopes.mT
        scatter /= weight[:, None, None]
        diagonal(scatter)[...] += 0 if extra is None else extra
        return scatter

    def floored(self, variances: Floats, noise: str) -> tuple[Floats, Flags, Noise | None]:
        """Keep variances above the floor, and mark the columns that were below it."""
        if variances.ndim == 3:
            return floored_matrices(variances, column_units(self.seen, self.d))
        if noise == "spherical":
            variances = variances.mean(axis=1, keepdims=True)
        if variances.min() > VARIANCE_FLOOR * _above_any_unit(self.seen):
            return variances, np.zeros(variances.shape, bool), None
        units = column_units(self.seen, self.d)
        # The least unit is the safe one: a constant column's stand-in may dwarf the others.
        floor = VARIANCE_FLOOR * (units.min() if noise == "spherical" else units)
        return np.maximum(variances, floor), variances < floor, None


def _squares(rows: Floats, rest: Floats) -> Floats:
    """Sum each column's squares, in some rows and in the `rest` of their moments, if any."""
    if not rest.size:
        return sums_of_squares(rows)
    return sums_of_squares(rows) + rest if rows.size else rest


def _above_any_unit(cells: Moments) -> float:
    """Bound `column_units` in a few quick steps: no variance exceeds the mean square."""
    squares = np.vdot(cells.root, cells.root) + cells.rest.sum()
    return float(1 + np.vdot(cells.mean, cells.mean) + squares / cells.weight.sum())


def with_unseen_pooled(cells: Moments) -> Moments:
    """Give each cell that has no rows the moments of all the rows."""
    if cells.weight.all():
        return cells
    unseen, everything = cells.weight == 0, cells.pooled()
    height = max(cells.root.shape[1], len(everything.root))
    weight, mean, rest = cells.weight.copy(), cells.mean.copy(), cells.rest.copy()
    root = np.pad(cells.root, [(0, 0), (0, height - cells.root.shape[1]), (0, 0)])
    weight[unseen], mean[unseen], rest[unseen] = everything.weight, everything.mean, everything.rest
    root[unseen] = np.pad(everything.root, [(0, height - len(everything.root)), (0, 0)])
    return Moments(weight, mean, root, rest)


def rows_about(cells: Moments, offsets: Floats | None) -> Floats:
    """Return a few rows [features, node] whose residuals have the same squares as the data's.

    A free intercept absorbs the means. With a fixed one they count, as one more row.
    """
    if offsets is None:
        return cells.root
    means = cells.mean.copy()
    means[:, -offsets.shape[1] :] -= offsets
    return np.concatenate([(np.sqrt(cells.weight)[:, None] * means)[:, None], cells.root], axis=1)


def column_variances(cells: Moments, d: int) -> tuple[Floats, Floats]:
    """Return the mean and the variance of the node's columns over all cells."""
    total, mean, between = between_cells(cells.weight, cells.mean[:, -d:])
    within = _squares(cells.root[..., -d:], cells.rest)
    return mean, (within.sum(axis=0) + sums_of_squares(between)) / total


def column_units(cells: Moments, d: int) -> Floats:
    """Return what each column's floor is a share of: its variance, or a stand-in if that is 0."""
    mean, variance = column_variances(cells, d)
    return variance if variance.all() else as_units(mean, variance)
