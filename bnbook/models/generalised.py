"""Logistic and Poisson regression: the network x → y, with a softmax or Poisson CPD at y."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import kl_div
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, column_or_1d

from bnbook.cpds import Poisson, Softmax
from bnbook.errors import check_range
from bnbook.learning.fitting import fit_data
from bnbook.models.base import Classifier, Estimator, Regressor, row_weights
from bnbook.priors import GaussianPrior, LaplacePrior, WeightPrior
from bnbook.solvers.glm import MAX_ITER, TOL
from bnbook.types import Floats, State
from bnbook.variables import Data


@dataclass(eq=False, repr=False, kw_only=True)
class _Generalised(Estimator):
    """An estimator whose target has a linear predictor in the features."""

    fit_intercept: bool = True
    max_iter: int = MAX_ITER
    tol: float = TOL

    def _fit(self, kind: type[Any], data: Data, prior: WeightPrior | None, **own: Any) -> Any:
        """Build and fit the network, and return the target's CPD."""
        own |= {} if self.fit_intercept else {"intercept": 0, "fixed": "intercept"}
        cpd = kind(parents=self._input, max_iter=self.max_iter, tol=self.tol, **own)
        self.network_ = fit_data(self._given_features(cpd), data, prior)
        self.coef_ = np.array(self._cpd.weights)
        return self._cpd


@dataclass(eq=False, repr=False, kw_only=True)
class LogisticRegression(_Generalised, Classifier):
    """Logistic regression for two classes, and softmax regression for more.

    Unlike scikit-learn's, it reaches the optimum by default whatever the columns' scales, and it
    refuses maximum likelihood where the classes are separated, since no estimate exists. There is
    no elastic net and no sparse input.

    Parameters
    ----------
    C
        The inverse of the prior's strength. `np.inf` gives maximum likelihood.
    l1_ratio
        0 for a Gaussian prior on the weights, or 1 for a Laplace prior.
    fit_intercept
        Whether the intercept is fitted, or is zero. It is never penalised.
    class_weight
        {class: weight}, or "balanced" to give every class the same total weight.
    max_iter, tol
        As for `bn.Softmax`: tol is relative to the objective, and not a bound on the gradient.
    random_state, n_jobs
        Accepted as scikit-learn accepts them, and unused: the fit is deterministic.

    Attributes
    ----------
    coef_, intercept_
        A row for each class, or only one, for the second class, if there are two.
    n_iter_
        The number of steps taken, in an array of length one.

    Examples
    --------
    >>> import numpy as np
    >>> from bnbook.models import LogisticRegression
    >>> X, y = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 0, 1, 1]
    >>> model = LogisticRegression(C=np.inf).fit(X, y)
    >>> model.coef_.round(2), model.predict_proba([[3.5]]).round(2)
    (array([[1.21]]), array([[0.5, 0.5]]))
    """

    C: float = 1.0
    l1_ratio: float = 0.0
    class_weight: Mapping[State, float] | str | None = None
    random_state: Any = None
    n_jobs: int | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the weights: the MAP estimate, or with no penalty the maximum-likelihood one.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        y
            The target of each sample.
        sample_weight
            A weight for each sample. By default all are 1.
        """
        if not (isinstance(self.C, numbers.Real) and float(self.C) > 0):
            raise ValueError(f"C must be positive, or np.inf for no prior, not {self.C!r}.")
        if self.l1_ratio not in (0, 1):
            raise ValueError(f"l1_ratio must be 0 (ridge) or 1 (lasso), not {self.l1_ratio!r}.")
        X, codes = self._labelled(X, y)
        weights = row_weights(sample_weight, len(X))
        if self.class_weight is not None:
            each = self._class_weights(codes, weights)[codes]
            weights = each if weights is None else each * weights
        kind = LaplacePrior if self.l1_ratio else GaussianPrior
        prior = kind(1 / float(self.C)) if np.isfinite(self.C) else None
        data = Data(len(X), {self._input: X, self._target: codes}, weights)
        cpd = self._fit(Softmax, data, prior, states=self._states)
        self.intercept_, self.n_iter_ = np.array(cpd.intercept), np.array([cpd.n_iter])
        return self

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return each class's score, or for two classes the log-odds of the second.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        """
        eta: Floats = self._cpd.predictor(self._data(X))
        return eta[0] if len(eta) == 1 else eta.T


@dataclass(eq=False, repr=False, kw_only=True)
class PoissonRegressor(_Generalised, Regressor):
    """Regression for counts or frequencies, with the rate exp(intercept + coef @ x).

    Unlike scikit-learn's, it reaches the optimum by default whatever the columns' scales, and it
    refuses data for which no finite estimate exists. There is no sparse input.

    Parameters
    ----------
    alpha
        The strength of the Gaussian prior, per unit of sample weight. 0 gives maximum likelihood.
    fit_intercept, max_iter, tol
        As for `LogisticRegression`.

    Attributes
    ----------
    coef_, intercept_, n_iter_
        The weights, the intercept and the number of steps taken.

    Examples
    --------
    >>> from bnbook.models import PoissonRegressor
    >>> model = PoissonRegressor(alpha=0).fit([[0], [1], [2], [3]], [1, 2, 4, 8])
    >>> model.predict([[4]]).round(6)
    array([16.])
    """

    alpha: float = 1.0

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the weights: the MAP estimate, or with no penalty the maximum-likelihood one.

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
        data = self._measured(X, y, sample_weight)
        _counts(data.values[self._target])
        strength = float(self.alpha) * data.row_weights.sum()
        cpd = self._fit(Poisson, data, GaussianPrior(strength) if strength else None)
        self.intercept_, self.n_iter_ = float(cpd.intercept), cpd.n_iter
        return self

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return D², the share of a constant rate's deviance that the model explains.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        y
            The target of each sample.
        sample_weight
            A weight for each sample. By default all are 1.
        """
        rates, y = self.predict(X), _counts(column_or_1d(y, dtype=np.float64))
        check_consistent_length(rates, y)
        weights = row_weights(sample_weight, len(y))
        own = np.average(kl_div(y, rates), weights=weights)
        constant = np.average(kl_div(y, np.average(y, weights=weights)), weights=weights)
        return float(1 - own / constant) if constant else float(own == 0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags


def _counts(y: ArrayLike) -> Floats:
    counts = np.asarray(y, float)
    if not ((counts >= 0) & (counts < np.inf)).all():
        raise ValueError("y holds counts or frequencies, so it must be finite and not negative.")
    return counts
