"""Gaussian noise in each cell: its density, and its estimate from residuals."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from bnbook.arrays import diagonal, exceeds, product
from bnbook.parallel import over_chunks
from bnbook.types import Flags, Floats

# The least variance that fitting gives, as a share of the column's variance over all cells.
# A matrix needs the higher floor to stay positive definite once its entries are rounded.
VARIANCE_FLOOR = 1e-20
MATRIX_FLOOR = 1e-12


@dataclass(frozen=True, eq=False)
class Noise:
    """For each cell, the map that makes its residuals standard normal."""

    whitening: Floats  # (cells, d) factors, or (cells, d, d) matrices; one cell stands for all
    log_scale: Floats  # (cells,): the log-density of a residual of zero

    @classmethod
    def of(cls, variances: Floats) -> Self:
        """Factor variances (cells, d), or covariance matrices (cells, d, d)."""
        if variances.ndim == 2:
            return cls(variances**-0.5, -np.log(2 * np.pi * variances).sum(axis=1) / 2)
        upper = np.linalg.cholesky(variances).mT
        deviations = diagonal(upper) * math.sqrt(2 * np.pi)
        return cls(np.linalg.inv(upper), -np.log(deviations).sum(axis=1))

    def whiten(self, residuals: Floats, cell: int) -> Floats:
        """Express one cell's residuals in standard deviations."""
        own = self.whitening[cell % len(self.whitening)]
        return np.asarray(residuals * own if own.ndim == 1 else residuals @ own)

    def colour(self, white: Floats, cell: int) -> Floats:
        """Undo `whiten`."""
        own = self.whitening[cell % len(self.whitening)]
        return white / own if own.ndim == 1 else white @ np.linalg.inv(own)

    def log_density(self, residuals: Floats, cell: int) -> Floats:
        """Return log N(residual | 0, Σ) for each row."""
        white = self.whiten(residuals, cell)
        peak = self.log_scale[cell % len(self.log_scale)]
        return np.asarray(peak - np.einsum("ij,ij->i", white, white) / 2)

    def log_densities(self, x: Floats, means: Floats) -> Floats:
        """Return log N(x | mean, Σ) for each row and each cell, a chunk of rows at a time."""
        result = np.empty((len(means), len(x)))

        def one_by_one(rows: slice) -> None:
            for cell, mean in enumerate(means):
                result[cell, rows] = self.log_density(x[rows] - mean, cell)

        work = self._expanded(x, means, result) or one_by_one
        over_chunks(work, len(x), sum(means.shape), least=1 if self.whitening.ndim == 2 else 256)
        return result.T

    def _expanded(self, x: Floats, means: Floats, result: Floats) -> Callable[[slice], None] | None:
        """Serve all cells in two products by expanding (x - mean)², where that is possible."""
        matrices = self.whitening.ndim == 3
        if matrices and len(self.whitening) > 1:
            return None
        centre = means.mean(axis=0)
        shifts = self.whiten(means - centre, 0) if matrices else means - centre
        halves = np.full(means.shape, 0.5 if matrices else self.whitening**2 / 2)
        slopes = 2 * halves * shifts
        reach = np.vecdot(slopes, shifts) / 2
        levels = (self.log_scale - reach)[:, None]

        def work(rows: slice) -> None:
            # NumPy is slow along a short last axis.
            z = np.subtract(x[rows], centre, order="F" if len(centre) < 16 else "K")
            z = self.whiten(z, 0) if matrices else z
            part = np.add(product(slopes, z.T), levels, out=result[:, rows])
            part -= product(halves, np.square(z, out=z).T)

        return work if reach.max() < 5e4 else None  # it cancels if the means lie far apart


def floored_matrices(covariances: Floats, units: Floats) -> tuple[Floats, Flags, Noise | None]:
    """Raise the eigenvalues of covariances, measured in `units` of variance, to the floor.

    That gives the most likely matrix among those above the floor. Also mark the columns that
    were involved, and factor the result, whose least eigenvalues would not survive rounding.
    """
    if exceeds(covariances, MATRIX_FLOOR * np.maximum(units, diagonal(covariances))):
        return covariances, np.zeros(covariances.shape[:2], bool), None
    scale = np.sqrt(units)[:, None]
    values, vectors = np.linalg.eigh(covariances / scale / scale.T)
    # The second bound matters only to a light cell that is far wider than all the rest.
    floor = np.maximum(MATRIX_FLOOR, 1e-15 * values[:, -1:])
    involved = (vectors**2 * (values < floor)[:, None]).sum(axis=2) > 1e-6
    values = np.maximum(values, floor)
    root = scale * vectors * np.sqrt(values)[:, None]
    whitening = vectors / scale / np.sqrt(values)[:, None]
    return root @ root.mT, involved, Noise(whitening, Noise.of(values * units).log_scale)
