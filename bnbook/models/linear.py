"""Least squares, ridge and the lasso: the network x -> y, under three priors on its weights."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_X_y

from bnbook.cpds import Input, LinearGaussian
from bnbook.cpds.gaussian_fit import rows_about
from bnbook.errors import check_count, check_range
from bnbook.learning.fitting import fit_data
from bnbook.models.base import AS_GIVEN, Estimator, in_double, row_weights
from bnbook.network import Network
from bnbook.priors import GaussianPrior, LaplacePrior, WeightPrior
from bnbook.priors.base import check_positive
from bnbook.solvers.lasso import duality_gap, lasso_on_rows
from bnbook.statistics import Moments
from bnbook.types import Floats
from bnbook.variables import Data


class LinearModel(MultiOutputMixin, RegressorMixin, Estimator):  # type: ignore[misc]
    """An input x and a linear-Gaussian y. Several targets are one node with diagonal noise."""

    def _prior(self, total_weight: float) -> WeightPrior | None:
        return None

    def _fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, fit_intercept: bool
    ) -> Data:
        """Set `network_`, and return the rows that it was fitted to."""
        names = list(y.columns) if isinstance(y, pd.DataFrame) else []
        rows, targets = self._training(X, y, multi_output=True, **AS_GIVEN)
        targets, weights = np.asarray(targets, float), row_weights(sample_weight, len(rows))
        columns: Any = () if targets.ndim == 1 else targets.shape[1]
        if names and all(isinstance(name, str) for name in names):
            columns = [self._unused(name, self._input) for name in names]
        origin: dict[str, Any] = {} if fit_intercept else {"intercept": 0, "fixed": "intercept"}
        line = LinearGaussian([self._input], columns=columns, noise="diagonal", **origin)
        net = Network({self._input: self._on_columns(Input()), self._target: line})
        values = {self._input: rows, self._target: targets.reshape(len(rows), -1)}
        data = Data(len(rows), values, weights)
        prior = self._prior(len(rows) if weights is None else weights.sum())
        with self._finding_non_finite(rows):
            self.network_ = fit_data(net, data, prior)
        return data

    @property
    def _line(self) -> Any:
        return self.network_[self._target]


class _GlobalLine(LinearModel):
    fit_intercept: bool

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the network. A row of weight 2 counts twice."""
        self._fit(X, y, sample_weight, self.fit_intercept)
        self.coef_, self.intercept_ = self._line.weights.copy(), self._line.intercept.copy()[()]
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Return the mean of y for each row."""
        rows = self._features(X, **AS_GIVEN)
        if not self.coef_.all():  # BLAS may skip a zero weight, and so miss a NaN
            self._finite(rows)
        with np.errstate(invalid="ignore"):
            means = in_double(lambda x: self._line.mean(Data(len(x), {self._input: x})), rows)
        self._finite(rows, means)
        return np.asarray(means.reshape(len(rows), *self._line.intercept.shape))


class LinearRegression(_GlobalLine):
    """Least squares: maximum likelihood for the network x -> y.

    Unlike scikit-learn's, it judges the rank of X with each column in its own units, so it has no
    `tol`. It has no `positive`, `rank_` or `singular_` either, and takes no sparse input.

    Parameters
    ----------
    fit_intercept
        If false, the line passes through the origin.

    Attributes
    ----------
    coef_, intercept_
        The line. Where many fit equally well, it is the one with the shortest `coef_`.
    network_
        The fitted network, which also holds the variance of the noise.

    Examples
    --------
    >>> model = LinearRegression().fit([[0], [1], [2], [3]], [1, 4, 4, 7])
    >>> model.coef_.round(2), float(model.network_["y"].variance.round(2))
    (array([1.8]), 0.45)
    """

    def __init__(self, *, fit_intercept: bool = True) -> None:
        self.fit_intercept = fit_intercept


class _Penalised(_GlobalLine):
    def __init__(self, alpha: float = 1.0, *, fit_intercept: bool = True) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept


class Ridge(_Penalised):
    """Minimise |y - Xw|² + alpha |w|²: the most probable weights under `GaussianPrior(alpha)`.

    Unlike scikit-learn's, it has one `alpha` for all targets, no `positive` and no sparse input.

    Parameters
    ----------
    alpha
        The strength of the penalty, which spares the intercept.
    fit_intercept
        If false, the line passes through the origin.

    Examples
    --------
    >>> Ridge(alpha=4).fit([[0], [1], [2], [3]], [1, 4, 4, 7]).coef_.round(2)
    array([1.])
    """

    def _prior(self, total_weight: float) -> WeightPrior | None:
        check_range("alpha", self.alpha)
        return GaussianPrior(self.alpha) if self.alpha else None


class Lasso(_Penalised):
    """Minimise |y - Xw|² / 2n + alpha |w|₁: the most probable weights under a Laplace prior.

    The prior is `LaplacePrior(n * alpha)`. Unlike scikit-learn's, it always runs to the optimum,
    so it has no `tol` or `max_iter`. It has no `positive` either, and takes no sparse input.

    Parameters
    ----------
    alpha
        The strength of the penalty, which spares the intercept.
    fit_intercept
        If false, the line passes through the origin.

    Examples
    --------
    >>> Lasso(alpha=0.5).fit([[0, 1], [1, 0], [2, 0], [3, 1]], [1, 4, 4, 7]).coef_.round(2)
    array([1.4, 0. ])
    """

    def _prior(self, total_weight: float) -> WeightPrior | None:
        check_range("alpha", self.alpha)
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
        for i, alpha in enumerate(penalties):
            coefs[:, i] = w = lasso_on_rows(A, b, n * alpha, w)
            gaps[i] = duality_gap(A, b, n * alpha, w) / n
        return penalties, coefs, gaps
