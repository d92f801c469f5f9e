"""Gaussian noise in each cell: its density, and its estimate from residuals."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from bnbook.arrays import diagonal, exceeds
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
        if own.ndim == 1:
            return np.asarray(residuals * own)
        by_column = residuals.flags.f_contiguous
        return np.asarray((own.T @ residuals.T).T if by_column else residuals @ own)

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
        result, (k, d) = np.empty((len(means), len(x))), means.shape

        def one_by_one(rows: slice) -> None:
            part = np.asarray(x[rows], order="F" if d < 16 else "K")  # short last axes are slow
            for cell, mean in enumerate(means):
                result[cell, rows] = self.log_density(part - mean, cell)

        if self.whitening.ndim == 2:
            _independent(x.__getitem__, means, self.whitening, self.log_scale, result)
        elif tied := self._tied(x, means):
            _independent(*tied, np.ones((k, d)), self.log_scale.repeat(k), result)
        else:
            over_chunks(one_by_one, len(x), k + d, least=256)
        return result.T

    def _tied(self, x: Floats, means: Floats) -> tuple[Callable[[slice], Floats], Floats] | None:
        """Whiten the rows once for all the cells, unless means far apart would blur them."""
        if len(self.whitening) > 1 or len(means) == 1:
            return None
        white = self.whiten(means - means[0], 0)
        near = np.abs(white).max() < 1e4
        return (lambda rows: self.whiten(x[rows] - means[0], 0), white) if near else None


def _independent(
    part: Callable[[slice], Floats], means: Floats, whitening: Floats, peaks: Floats, out: Floats
) -> None:
    from bnbook.solvers.diagonal_loops import STRIP, log_densities

    def work(rows: slice) -> None:
        log_densities(part(rows), means, whitening, peaks, rows.start, out)

    over_chunks(work, out.shape[1], sum(means.shape), least=2 * STRIP)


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
