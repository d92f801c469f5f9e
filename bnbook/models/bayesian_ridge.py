"""Bayesian linear regression, with the prior and the noise chosen by the evidence."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bnbook.cpds.gaussian_predictive import PredictiveLine
from bnbook.errors import check_size
from bnbook.learning.fitting import fit_data
from bnbook.models.base import Regressor
from bnbook.solvers.evidence import EvidenceSettings
from bnbook.types import Floats


class BayesianRidge(EvidenceSettings, Regressor):
    """Bayesian linear regression, with the ridge penalty chosen by empirical Bayes.

    The weights are Normal(0, 1 / lambda) and the noise is Normal(0, 1 / alpha). MacKay's updates
    find the two precisions that maximise the marginal likelihood.

    Unlike scikit-learn's, its defaults have no units, so rescaled data gives the rescaled fit:
    `tol` is relative, and the rates and starts follow the data unless they are given. `scores_`
    needs no `compute_score`.

    Parameters
    ----------
    max_iter, tol
        Stop after max_iter rounds, or when neither precision changes by more than this share.
    alpha_1, alpha_2, lambda_1, lambda_2
        The shape and the rate of a Gamma prior on each precision.
    alpha_init, lambda_init
        Where the precisions start. By default the fit looks for the highest of several maxima.
    fit_intercept
        If false, the line passes through the origin.

    Attributes
    ----------
    coef_, sigma_
        The posterior mean and covariance of the weights.
    alpha_, lambda_
        The precisions of the noise and of the weights.
    scores_
        The log evidence plus the log hyperprior, at the start and after each round.
    network_
        The network x -> y with the weights integrated out, so that the variance of y grows away
        from the samples. That CPD is no `LinearGaussian`, and needs x to be observed. As in
        scikit-learn, the intercept adds no uncertainty of its own. `bn.fit` refits it, with the
        same settings.

    Examples
    --------
    >>> from bnbook.models import BayesianRidge
    >>> model = BayesianRidge().fit([[0], [1], [2], [3]], [1, 4, 4, 7])
    >>> mean, std = model.predict([[1.5], [9]], return_std=True)
    >>> mean.round(1), std.round(1)
    (array([ 4., 17.]), array([0.8, 2.7]))
    """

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
        data = self._measured(X, y, sample_weight)
        net = self._given_features(PredictiveLine((self._input,), **self.get_params()))
        self.network_ = fit_data(net, data)
        line = self._cpd
        self.coef_, self.intercept_ = line.weights.copy(), float(line.intercept)
        self.alpha_, self.lambda_ = 1 / float(line.variance), 1 / line.prior_variance
        self.scores_, self.n_iter_ = line.scores.copy(), len(line.scores) - 1
        self.X_offset_ = line.centre.copy()
        return self

    @property
    def sigma_(self) -> Floats:
        """The posterior covariance of the weights. It is formed only when it is asked for."""
        p, line = self.n_features_in_, self._cpd
        check_size(p**2, "sigma_", "Use predict(X, return_std=True).")
        beyond = np.eye(p) - line.axes.T @ line.axes if len(line.axes) < p else 0
        return np.asarray(line.axes.T @ line.covariance @ line.axes + beyond / self.lambda_)

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Return the mean of y for each sample and, if asked, its standard deviation.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        return_std
            Whether to return the standard deviations too, as the second of a pair.
        """
        if not return_std:
            return self._cpd.mean(self._data(X))[:, 0]
        means, variances = self._cpd.moments(self._data(X))
        return means[:, 0], np.sqrt(variances[:, 0])
