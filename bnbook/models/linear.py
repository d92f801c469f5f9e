"""Least squares, ridge and the lasso: the network x -> y, under three priors on its weights."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin
from sklearn.utils.validation import check_X_y

from bnbook.chunks import progress
from bnbook.cpds import LinearGaussian
from bnbook.cpds.gaussian_fit import rows_about
from bnbook.errors import check_count, check_range
from bnbook.learning.fitting import fit_data
from bnbook.models.base import Regressor
from bnbook.priors import GaussianPrior, LaplacePrior, WeightPrior
from bnbook.priors.base import check_positive
from bnbook.solvers.lasso import duality_gap, lasso_on_rows
from bnbook.statistics import Moments
from bnbook.types import Floats
from bnbook.variables import Data


class LinearModel(MultiOutputMixin, Regressor):  # type: ignore[misc]
    """An input x and a linear-Gaussian y. Several targets are one node with diagonal noise."""

    fit_intercept = True

    def _prior(self, total_weight: float) -> WeightPrior | None:
        return None

    def _fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Data:
        """Set `network_`, and return the samples that it was fitted to."""
        data = self._measured(X, y, sample_weight, multi_output=True)
        names = list(y.columns) if isinstance(y, pd.DataFrame) else []
        columns: Any = () if np.asarray(y).ndim == 1 else data.values[self._target].shape[1]
        if names and all(isinstance(name, str) for name in names):
            columns = [self._unused(name, self._input) for name in names]
        origin: Any = {} if self.fit_intercept else {"intercept": 0, "fixed": "intercept"}
        line = LinearGaussian([self._input], columns=columns, noise="diagonal", **origin)
        prior = self._prior(data.row_weights.sum())
        self.network_ = fit_data(self._given_features(line), data, prior)
        return data

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the network. A sample of weight 2 counts twice.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        y
            The target of each sample.
        sample_weight
            A weight for each sample. By default all are 1.
        """
        self._fit(X, y, sample_weight)
        self.coef_ = self._cpd.weights.copy()
        self.intercept_ = self._cpd.intercept.copy()[()] if self.fit_intercept else 0.0
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Return the mean of y for each sample.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        """
        return self._mean(X).reshape(-1, *self.coef_.shape[:-1])


@dataclass(eq=False, repr=False, kw_only=True)
class LinearRegression(LinearModel):
    """Least squares: maximum likelihood for the network x -> y.

    Unlike scikit-learn's, it judges the rank of X with each column in its own units. It has no
    `positive`, `rank_` or `singular_`, and takes no sparse input.

    Parameters
    ----------
    fit_intercept
        If false, the line passes through the origin.
    tol, n_jobs
        Accepted as in scikit-learn. One direct solve has no use for them.

    Attributes
    ----------
    coef_, intercept_
        The line. Where many fit equally well, it is the one whose `coef_` has the least norm.
    network_
        The fitted network, which also holds the variance of the noise.

    Examples
    --------
    >>> from bnbook.models import LinearRegression
    >>> model = LinearRegression().fit([[0], [1], [2], [3]], [1, 4, 4, 7])
    >>> model.coef_.round(2), float(model.network_["y"].variance.round(2))
    (array([1.8]), 0.45)
    """

    fit_intercept: bool = True
    tol: float = 1e-6
    n_jobs: int | None = None


@dataclass(eq=False, repr=False)
class _Penalised(LinearModel):
    alpha: float = 1.0
    _: KW_ONLY
    fit_intercept: bool = True
    max_iter: int | None = None
    tol: float = 1e-4
    random_state: Any = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the network. A sample of weight 2 counts twice.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        y
            The target of each sample.
        sample_weight
            A weight for each sample. By default all are 1.
        """
        check_range("alpha", self.alpha)
        super().fit(X, y, sample_weight)
        self.n_iter_ = self._cpd.n_iter.copy()
        if len(self.n_iter_) == 1:  # here scikit-learn treats one column of targets as a vector
            self.coef_, self.n_iter_ = self.coef_.ravel(), int(self.n_iter_[0])
        return self


class Ridge(_Penalised):
    """Minimise |y - Xw|² + alpha |w|²: the MAP estimate under `GaussianPrior(alpha)`.

    Unlike scikit-learn's, it has one `alpha` for all targets, no `positive` and no sparse input.

    Parameters
    ----------
    alpha
        The strength of the penalty, which spares the intercept.
    fit_intercept
        If false, the line passes through the origin.
    max_iter, tol, random_state
        Accepted as in scikit-learn. One direct solve has no use for them, and `n_iter_` is 1.

    Examples
    --------
    >>> from bnbook.models import Ridge
    >>> Ridge(alpha=4).fit([[0], [1], [2], [3]], [1, 4, 4, 7]).coef_.round(2)
    array([1.])
    """

    def _prior(self, total_weight: float) -> WeightPrior | None:
        return GaussianPrior(self.alpha) if self.alpha else None


class Lasso(_Penalised):
    """Minimise |y - Xw|² / 2n + alpha |w|₁: the MAP estimate under a Laplace prior.

    The prior is `LaplacePrior(n * alpha)`. Unlike scikit-learn's, it always runs to the optimum.
    It has no `positive`, and takes no sparse input.

    Parameters
    ----------
    alpha
        The strength of the penalty, which spares the intercept.
    fit_intercept
        If false, the line passes through the origin.
    max_iter, tol, random_state
        Accepted as in scikit-learn, and of no effect: the sweeps go in order and end at the
        optimum, which meets any `tol`. `n_iter_` counts them.

    Examples
    --------
    >>> from bnbook.models import Lasso
    >>> Lasso(alpha=0.5).fit([[0, 1], [1, 0], [2, 0], [3, 1]], [1, 4, 4, 7]).coef_.round(2)
    array([1.4, 0. ])
    """

    def _prior(self, total_weight: float) -> WeightPrior | None:
        return LaplacePrior(self.alpha * total_weight) if self.alpha else None

    @staticmethod
    def path(
        X: ArrayLike,
        y: ArrayLike,
        *,
        alphas: ArrayLike = 100,
        eps: float = 1e-3,
        fit_intercept: bool = False,
    ) -> tuple[Floats, Floats, Floats]:
        """Fit one target at each of many penalties, starting each fit from the last.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        y
            The target of each sample.
        alphas, eps
            The penalties, or how many to space evenly in their logarithm: from the least that
            makes every weight zero, down to `eps` times that.
        fit_intercept
            Whether to centre X and y. By default, as in scikit-learn's `lasso_path`, it does not.

        Returns
        -------
        alphas, coefs, dual_gaps
            The penalties, largest first; the weights, shape (features, alphas); and a bound on
            how far each objective is above its minimum.

        Examples
        --------
        >>> from bnbook.models import Lasso
        >>> Lasso.path([[1], [-1]], [2, -2], alphas=[0.5, 1, 2])[1].round(2)
        array([[0. , 1. , 1.5]])
        """
        rows, target = check_X_y(X, y, dtype=np.float64, y_numeric=True)
        n, moments = len(rows), Moments.of([rows, target[:, None].astype(float)]).flat()
        root = rows_about(moments, None if fit_intercept else np.zeros((1, 1)))[0]
        A, b = np.ascontiguousarray(root[:, :-1]), root[:, -1].copy()
        if isinstance(alphas, int | np.integer):
            check_count("alphas", alphas, least=1)
            check_positive("eps", eps)
            alphas = (np.abs(A.T @ b).max() / n or 1.0) * np.geomspace(1, eps, alphas)
        check_positive("alphas", alphas)
        penalties = -np.sort(-np.ravel(alphas).astype(float))
        coefs, gaps, w = np.empty((A.shape[1], len(penalties))), np.empty(len(penalties)), None
        for i, alpha in enumerate(progress(penalties, "Lasso path")):
            coefs[:, i] = w = lasso_on_rows(A, b, n * alpha, w)[0]
            gaps[i] = duality_gap(A, b, n * alpha, w) / n
        return penalties, coefs, gaps
