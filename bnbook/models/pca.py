"""Principal component analysis: the factor model's limit as its noise vanishes."""

import numbers
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bnbook.learning.routes.factor import spherical_floor
from bnbook.models.base import AS_GIVEN, projected
from bnbook.models.factors import FactorModel, moments_for
from bnbook.solvers.least_squares import ROUNDING
from bnbook.solvers.principal import principal_axes
from bnbook.statistics import Moments
from bnbook.types import Flags, Floats


class PCA(FactorModel):
    """Project centred rows on the directions in which they vary most.

    Unlike scikit-learn's, it reports `rank_`. A component that holds only rounding error has a
    variance of exactly zero, and whitening gives it zeros. `whiten` does not change `score` or
    `get_covariance`. Results are exact and in float64: there is no choice of solver, no `copy`,
    no sparse input, and no "mle" or 0 for `n_components`. For blanks, use `ProbabilisticPCA`.
    `network_` is probabilistic PCA with the same variances, as `score` needs noise for a density.

    Parameters
    ----------
    n_components
        How many axes to keep; or a fraction, to keep the fewest that explain more than that
        share of the variance. By default, the number of columns or of rows, whichever is less.
    whiten
        Whether `transform` scales each coordinate to a variance of one.

    Attributes
    ----------
    components_, mean_, n_components_
        The axes as orthonormal rows, each with its largest entry positive; and their origin.
    explained_variance_, explained_variance_ratio_, singular_values_
        For each axis: its variance (dividing by rows - 1), its share, and the root of its scatter.
    noise_variance_
        The mean variance of the axes left out, among the first min(rows, columns).
    rank_
        How many of the kept axes hold more than rounding error. By default, the rank of the data.

    Examples
    --------
    >>> from bnbook.datasets import us_arrests
    >>> X = us_arrests()
    >>> np.sqrt(PCA().fit(X / X.std()).explained_variance_).round(4)
    array([1.5749, 0.9949, 0.5971, 0.4164])
    """

    def __init__(self, n_components: float | None = None, *, whiten: bool = False) -> None:
        self.n_components, self.whiten = n_components, whiten

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Find the eigenvectors of the scatter."""
        rows, wanted = self._unlabelled(X, **AS_GIVEN), self.n_components
        share = wanted if isinstance(wanted, numbers.Real) and 0 < wanted < 1 else None
        count = self._count(None if share else wanted, rows)
        with self._finding_non_finite(rows):
            seen = moments_for(rows, count)
        values, axes = principal_axes(seen.root, count)
        single = np.any(getattr(X, "dtypes", getattr(X, "dtype", None)) == np.float32)
        values[:count] *= _above_rounding(values[:count], axes, seen, bool(single))
        ratios = values / (values.sum() or 1)
        if share:
            count = min(int(np.searchsorted(ratios.cumsum(), share, "right")) + 1, count)
        variances, left_out = values / (len(rows) - 1), min(rows.shape) - count
        self.components_ = np.ascontiguousarray(axes[:count])
        self.explained_variance_, self.explained_variance_ratio_ = variances[:count], ratios[:count]
        self.singular_values_, self.rank_ = np.sqrt(values[:count]), int((values[:count] > 0).sum())
        self.noise_variance_ = float(variances[count:].sum() / (left_out or 1))
        self.n_components_, self.n_samples_ = count, len(rows)
        # With every axis kept, any noise up to the least variance gives the same density.
        noise = variances.min() / 2 if count == rows.shape[1] else self.noise_variance_
        noise = max(noise, spherical_floor(seen))
        W = self.components_.T * np.sqrt((self.explained_variance_ - noise).clip(0))
        self._keep(seen.mean, W, noise)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Return each row's coordinates along the axes."""
        rows, axes = self._rows(X), self.components_.T
        if self.whiten:
            axes = axes / np.sqrt(np.where(self.singular_values_, self.explained_variance_, np.inf))
        coordinates = projected(rows, self.mean_, axes, self._far)
        self._finite(rows, coordinates[:, 0])
        return coordinates

    def _directions(self) -> Floats:
        scales = np.sqrt(self.explained_variance_)[:, None] if self.whiten else 1.0
        return np.asarray(scales * self.components_)


def _above_rounding(values: Floats, axes: Floats, seen: Moments, single: bool) -> Flags:
    """Mark the axes whose scatter is more than the rounding of the columns that they combine."""
    squares, stored = seen.squares, np.finfo(np.float32 if single else float).eps
    errors = ROUNDING * np.sqrt(squares) + stored * np.sqrt(squares + seen.weight * seen.mean**2)
    least = np.maximum(np.abs(axes) @ errors, np.finfo(float).eps * np.sqrt(values[0]))
    return np.asarray(np.sqrt(values) > least)
