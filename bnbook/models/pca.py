"""Principal component analysis: the factor model's limit as its noise vanishes."""

import numbers
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bnbook.arrays import sums_of_squares
from bnbook.cpds.gaussian_noise import noise_floor
from bnbook.models.factors import FactorModel
from bnbook.solvers.least_squares import ROUNDING
from bnbook.solvers.principal import is_few, principal_axes, residual_squares
from bnbook.statistics import Moments
from bnbook.types import Floats


@dataclass(eq=False, repr=False)
class PCA(FactorModel):
    """Project centred samples on the directions in which they vary most.

    Unlike scikit-learn's, it reports `rank_`. A component that holds only rounding error has a
    variance of exactly zero, and whitening gives it zeros. `whiten` does not change `score` or
    `get_covariance`. Results are exact and in float64: there is no choice of solver, no `copy`,
    no sparse input, and no "mle" or 0 for `n_components`. For NaN, use `ProbabilisticPCA`.

    With no noise there is no likelihood to maximise, so the axes come from the decomposition that
    also fits `ProbabilisticPCA`, and `network_` is that model, as `score` needs a density. It
    differs from `bn.fit`'s estimate as scikit-learn's does: every variance divides by samples - 1,
    and the noise is the mean over the first min(samples, columns) axes, and not over all.

    `transform` is not its posterior mean of z, but the orthogonal projection. Along an axis of
    variance λ, with noise σ², the posterior mean is the projection times √(λ - σ²) / λ. As the
    noise vanishes, that becomes the whitened projection.

    Parameters
    ----------
    n_components
        How many axes to keep; or a fraction, to keep the fewest that explain more than that
        share of the variance. By default, the number of columns or of samples, whichever is less.
    whiten
        Whether `transform` scales each coordinate to a variance of one.
    tol, random_state
        Have no effect, since the axes are always found to full precision.

    Attributes
    ----------
    components_, mean_, n_components_
        The axes as orthonormal rows, each with its largest entry positive; and their origin.
    explained_variance_, explained_variance_ratio_, singular_values_
        For each axis: its variance (dividing by samples - 1), its share, and the root of its
        scatter.
    noise_variance_
        The mean variance of the axes left out, among the first min(samples, columns).
    rank_
        How many of the kept axes hold more than rounding error. By default, the rank of the data.

    Examples
    --------
    >>> import numpy as np
    >>> from bnbook.models import PCA
    >>> from bnbook.datasets import us_arrests
    >>> X = us_arrests()
    >>> np.sqrt(PCA().fit(X / X.std()).explained_variance_).round(4)
    array([1.5749, 0.9949, 0.5971, 0.4164])
    """

    n_components: float | None = None
    _: KW_ONLY
    whiten: bool = False
    tol: float = 0.0
    random_state: Any = None

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Find the eigenvectors of the scatter.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        y
            Ignored. A scikit-learn pipeline passes it.
        """
        rows, wanted = self._unlabelled(X), self.n_components
        share = wanted if isinstance(wanted, numbers.Real) and 0 < wanted < 1 else None
        count, (n, d) = self._count(None if share else wanted, rows), rows.shape
        self.mean_, root = _centred(rows, count)
        if not np.isfinite(squares := sums_of_squares(root)).all():
            raise ValueError("X has numbers so large that their squares overflow. Rescale it.")
        values, axes = principal_axes(root, count)
        # An axis counts only if it holds more than the rounding of the columns that it combines.
        single = np.any(getattr(X, "dtypes", getattr(X, "dtype", None)) == np.float32)
        stored = np.finfo(np.float32 if single else float).eps
        errors = ROUNDING * np.sqrt(squares) + stored * np.sqrt(squares + n * self.mean_**2)
        values *= values > np.maximum((np.abs(axes) @ errors) ** 2, np.spacing(1) ** 2 * values[0])
        ratios = values / (squares.sum() or 1)
        if share:
            count = min(int(np.searchsorted(ratios.cumsum(), share, "right")) + 1, count)
        self.components_, values = np.ascontiguousarray(axes[:count]), values[:count]
        self.explained_variance_, self.explained_variance_ratio_ = values / (n - 1), ratios[:count]
        self.singular_values_, self.rank_ = np.sqrt(values), int(np.count_nonzero(values))
        self.n_components_, self.n_samples_, left_out = count, n, min(n, d) - count
        rest = residual_squares(root, self.components_).sum() / left_out if left_out else 0
        self.noise_variance_ = float(rest / (n - 1))
        # With every axis kept, any noise up to the least variance gives the same density.
        noise = self.explained_variance_[-1] / 2 if count == d else self.noise_variance_
        noise = max(noise, noise_floor(self.mean_, squares / n, spherical=True))
        W = self.components_.T * np.sqrt((self.explained_variance_ - noise).clip(0))
        self.network_ = self._network(count, weights=W, intercept=self.mean_, variance=noise)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Return each sample's coordinates along the axes.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        """
        centred, variances = self._features(X) - self.mean_, self.explained_variance_
        scales = np.sqrt(np.where(variances > 0, variances, np.inf)) if self.whiten else 1
        return np.asarray(centred @ (self.components_.T / scales))

    def _directions(self) -> Floats:
        scales = np.sqrt(self.explained_variance_[:, None]) if self.whiten else 1
        return np.asarray(scales * self.components_)


def _centred(rows: Floats, count: int) -> tuple[Floats, Floats]:
    """Return the mean, and a root of the scatter. For a few axes, the centred rows serve best."""
    if len(rows) > rows.shape[1] * (16 if is_few(count, rows.shape) else 1):
        moments = Moments.of([rows])
        return moments.mean.copy(), moments.root
    centred = rows - rows[0]  # so that a constant column becomes exactly zero
    centred -= (shift := centred.mean(axis=0))
    return rows[0] + shift, centred
