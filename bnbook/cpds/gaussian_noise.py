"""Gaussian noise in each cell: its density, and its estimate from residuals."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from bnbook.arrays import diagonal, exceeds
from bnbook.solvers.least_squares import ROUNDING
from bnbook.statistics.moments import as_units
from bnbook.statistics.roots import has_few_pairs, pair_products, shifted
from bnbook.types import Flags, Floats

# The least variance that fitting gives, as a share of the column's variance over all cells.
# A matrix needs the higher floor to stay positive definite once its entries are rounded.
VARIANCE_FLOOR = 1e-20
MATRIX_FLOOR = 1e-12
# Expanding |z - m|² costs as many digits as |m|² has, so it must not be more than this.
FARTHEST = 1e5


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
        return np.matmul(residuals, own, out=np.empty_like(residuals))  # in the same layout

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
        """Return log N(x | mean, Σ) for each cell and each row, as (cells, rows).

        Where few digits would cancel, the square in the exponent is expanded with the precision P:
        (z - m)'P(z - m) = z'Pz - 2 m'Pz + m'Pm. All the cells then take two matrix products.
        """
        logs = np.empty((len(means), len(x)))
        centre = means.mean(axis=0)
        gaps, W = means - centre, self.whitening
        tied = W.ndim == 3 and len(W) == 1
        if tied:  # one whitening makes the noise of every cell independent
            gaps, W = gaps @ W[0], np.ones((1, len(centre)))
        if (expansion := _expansion(W, gaps)) is None:
            for rows, z in shifted([x], np.zeros_like(centre), least=256):
                for cell, mean in enumerate(means):
                    logs[cell, rows] = self.log_density(z - mean, cell)
            return logs
        linear, quadratic = expansion
        constant = self.log_scale - np.vecdot(linear, gaps) / 2
        for rows, z in shifted([x], centre, least=64):
            z = self.whiten(z, 0) if tied else z
            exponent = np.dot(linear, z.T)
            exponent -= np.dot(quadratic / 2, np.square(z).T if W.ndim == 2 else pair_products(z))
            np.add(exponent, constant[:, None], out=logs[:, rows])
        return logs


def _expansion(W: Floats, means: Floats) -> tuple[Floats, Floats] | None:
    """Return each cell's Pm and the coefficients of z'Pz, if expanding is quick and accurate."""
    if W.ndim == 2:
        return (means * W**2, W**2) if np.square(means * W).sum(axis=1).max() < FARTHEST else None
    if not has_few_pairs(means.shape[1], len(W)):
        return None
    P = W @ W.mT
    expected_squares = means**2 + np.square(np.linalg.inv(W)).sum(axis=1)  # of z, in each cell
    accurate = np.vecdot(diagonal(P), expected_squares).max() < FARTHEST
    i, j = np.nonzero(np.tri(means.shape[1]))
    return (np.matvec(P, means), P[:, i, j] * np.where(i == j, 1, 2)) if accurate else None


def unmet_condition(variance: Floats) -> str | None:
    """Say what one cell's variance, variances or covariance matrix should be, but is not."""
    own = diagonal(variance) if variance.ndim == 2 else variance
    if (own <= 0).any():
        return f"positive, not {own.min():g}"
    if variance.ndim < 2:
        return None
    if (np.abs(variance - variance.T) > 1e-8 * np.outer(np.sqrt(own), np.sqrt(own))).any():
        return "symmetric"
    return None if exceeds(variance, 0.0) else "positive definite"


def noise_floor(mean: Floats, variances: Floats, spherical: bool) -> Floats:
    """Return a factor model's least noise. One σ² is tiny beside every column, but no rounding."""
    units = as_units(mean, variances)
    shared = np.maximum(VARIANCE_FLOOR * units.min(), ROUNDING**2 * variances.sum())
    return np.asarray(shared if spherical else MATRIX_FLOOR * units)


def above_floor(variances: Floats, units: Floats, noise: str) -> tuple[Floats, Flags, Noise | None]:
    """Keep variances above a share of their `units`, and mark the columns that were below it."""
    if variances.ndim == 3:
        return _matrices_above_floor(variances, units)
    if noise == "spherical":
        # The least unit is the safe one: a constant column's stand-in may dwarf the others.
        variances, units = variances.mean(axis=1, keepdims=True), units.min()
    return np.maximum(variances, VARIANCE_FLOOR * units), variances < VARIANCE_FLOOR * units, None


def _matrices_above_floor(covariances: Floats, units: Floats) -> tuple[Floats, Flags, Noise | None]:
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
