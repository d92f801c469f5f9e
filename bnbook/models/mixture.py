"""The Gaussian mixture: the network z -> x, with the component z latent."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from bnbook.cpds import LinearGaussian, Table
from bnbook.errors import check_count, check_range, check_size
from bnbook.inference.ancestral import draw_rest
from bnbook.inference.exact import conditional, log_joint
from bnbook.learning.em import Effort
from bnbook.learning.fitting import fit_data
from bnbook.learning.rows import merged
from bnbook.learning.starts import DEFAULT_RESTARTS
from bnbook.models.base import Estimator, generator, row_weights
from bnbook.models.hidden import as_wide_as, checked, noise_of, warn_of_few, warn_of_problems
from bnbook.network import Network
from bnbook.types import Floats, Ints, Seed
from bnbook.variables import Data


@dataclass(eq=False, repr=False)
class GaussianMixture(DensityMixin, Estimator):  # type: ignore[misc]
    """A mixture of normal distributions, in which each sample's component is a latent variable.

    Unlike scikit-learn's, it takes missing data and `sample_weight`, and by default it tries ten
    starts and runs much closer to the maximum. `reg_covar` is 0, since any fixed number is wrong
    on some scale: a floor relative to each column's variance keeps the fit finite. A component
    that starts far from every sample is moved. There is no `init_params` or `warm_start`, and
    `lower_bound_` scores the final parameters, not those of the round before.

    Parameters
    ----------
    n_components
        The number of normal distributions.
    covariance_type
        "full", "tied" (one matrix for all components), "diag" or "spherical".
    tol, max_iter
        EM stops when a round gains less than tol for each sample, or after max_iter rounds. Unless
        tol is 0, a round may be three steps and an extrapolation.
    reg_covar
        A number added to every variance, in the data's units.
    n_init
        How many starts to try. The best three after 20 rounds go on. On many samples they are
        compared on a subsample, and only the winner is fitted to all.
    weights_init, means_init, precisions_init
        Where to start. With `means_init` there is one start, and with `precisions_init` alone,
        the starts are compared before their first round.
    random_state
        An integer or a NumPy generator, which makes the random draws repeatable.

    Attributes
    ----------
    weights_, means_, covariances_
        The parameters of each component.
    converged_, n_iter_, lower_bound_, lower_bounds_
        How EM ended, and the mean log-likelihood at the end and before each round.

    Examples
    --------
    >>> import numpy as np
    >>> from bnbook.models import GaussianMixture
    >>> from bnbook.datasets import old_faithful
    >>> model = GaussianMixture(2, random_state=0).fit(old_faithful())
    >>> np.sort(model.weights_).round(3), round(272 * model.lower_bound_, 2)
    (array([0.356, 0.644]), -1130.26)
    """

    n_components: int = 1
    _: KW_ONLY
    covariance_type: str = "full"
    tol: float = 1e-7
    reg_covar: float = 0.0
    max_iter: int = 1000
    n_init: int = DEFAULT_RESTARTS
    weights_init: ArrayLike | None = None
    means_init: ArrayLike | None = None
    precisions_init: ArrayLike | None = None
    random_state: Seed = None

    _allow_nan = True

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the network by EM. A sample of weight 2 counts twice.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        y
            Ignored. A scikit-learn pipeline passes it.
        sample_weight
            A weight for each sample. By default all are 1.
        """
        check_count("n_components", self.n_components, least=1)
        check_count("n_init", self.n_init, least=1)
        check_range("reg_covar", self.reg_covar)
        data, z, k = self._training_data(X, sample_weight), self._unused("z"), self.n_components
        starts = self.n_init if k > 1 and self.means_init is None else 1
        effort = Effort(self.max_iter, self.tol, starts, each_row=False)  # as in scikit-learn
        net: Any = self._start(z, data)
        rng = generator(self.random_state)
        if self.precisions_init is not None and self.means_init is None:
            guess = fit_data(net, data, seed=rng, effort=replace(effort, max_iter=0))
            x = guess[self._input].replace(variance=net[self._input].variance)
            net = guess.with_parameters({self._input: x})
        net = fit_data(net, data, seed=rng, effort=effort)
        warn_of_few(data.n, k)
        if data.n >= k:  # with fewer points a collapse is certain, and has just been explained
            warn_of_problems(net, self.tol, "max_iter", "Use fewer components, or set reg_covar.")
        self.network_, self.weights_ = net, net[z].probs.copy()
        self.means_ = net[self._input].offsets.copy()
        self.covariances_ = net[self._input].variance.copy()
        self.converged_, self.n_iter_ = net.converged, len(net.trace) - 1
        trace = np.divide(net.trace, data.row_weights.sum()).tolist()
        self.lower_bounds_, self.lower_bound_ = trace[:-1], trace[-1]
        return self

    def _start(self, z: str, data: Data) -> Network:
        """Build the network, with whatever parameters are given."""
        k, noise = self.n_components, noise_of(self.covariance_type)
        weights = means = variance = None
        if self.means_init is not None:
            means = checked("means_init", self.means_init, (k, self.n_features_in_))
            weights, variance = np.full(k, 1 / k), as_wide_as(data.values[self._input], noise)
        if self.weights_init is not None:
            weights = checked("weights_init", self.weights_init, (k,))
        if self.precisions_init is not None:
            variance = self._given_variance(self.precisions_init)
        extra = self.reg_covar or None
        x = LinearGaussian(
            [z], intercept=means, variance=variance, noise=noise, extra_variance=extra
        )
        return Network({z: Table(range(k), probs=weights), self._input: self._on_columns(x)})

    def _training_data(self, X: ArrayLike, sample_weight: ArrayLike | None) -> Data:
        n = len(rows := self._unlabelled(X))
        if n < max(self.n_components, 2):
            raise ValueError(
                f"X has {n} sample(s). It needs two, and one for each of n_components."
            )
        data = Data(n, {self._input: rows}, row_weights(sample_weight, n))
        data = merged(data.without_zero_weights())
        if sample_weight is not None and np.isnan(data.values[self._input]).all(axis=0).any():
            raise ValueError("A column of X is missing in every row whose weight is above zero.")
        return data

    def _given_variance(self, precisions: ArrayLike) -> Floats:
        k, d = self.n_components, self.n_features_in_
        shapes = {"full": (k, d, d), "tied": (d, d), "diag": (k, d), "spherical": (k,)}
        values = checked("precisions_init", precisions, shapes[self.covariance_type])
        if (np.linalg.eigvalsh(values) if self._has_matrices else values).min() <= 0:
            raise ValueError("precisions_init must be positive, or positive definite.")
        return np.asarray(np.linalg.inv(values) if self._has_matrices else 1 / values)

    @property
    def _has_matrices(self) -> bool:
        return self.covariance_type in ("full", "tied")

    @property
    def precisions_cholesky_(self) -> Floats:
        """The upper triangular U for which U U' is the precision."""
        if self._has_matrices:
            return np.triu(np.linalg.inv(np.linalg.cholesky(self.covariances_).mT))
        return np.asarray(self.covariances_**-0.5)

    @property
    def precisions_(self) -> Floats:
        """The inverses of the covariances."""
        root = self.precisions_cholesky_
        return root @ root.mT if self._has_matrices else root**2

    def predict(self, X: ArrayLike) -> Ints:
        """Return the most probable component of each sample.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        """
        return np.asarray(self.predict_proba(X).argmax(axis=1))

    def fit_predict(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Ints:
        """Fit, and return the most probable component of each sample.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        y
            Ignored. A scikit-learn pipeline passes it.
        sample_weight
            A weight for each sample. By default all are 1.
        """
        return self.fit(X, y, sample_weight).predict(X)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the responsibilities p(z | x), with a column for each component.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        """
        return conditional(self._net, self._data(X), self._net.nodes[:1])

    def score_samples(self, X: ArrayLike) -> Floats:
        """Return the log-density of each sample.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        """
        return log_joint(self._net, self._data(X))[:, 0]

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Return the mean log-density of the samples.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        y
            Ignored. A scikit-learn pipeline passes it.
        sample_weight
            A weight for each sample. By default all are 1.
        """
        total, n = self._log_likelihood(X, sample_weight)
        return total / n

    def bic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return -2 log-likelihood + parameters × log(samples). Lower is better.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        sample_weight
            A weight for each sample. By default all are 1.
        """
        total, n = self._log_likelihood(X, sample_weight)
        return -2 * total + self.network_.n_parameters * float(np.log(n))

    def aic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return -2 log-likelihood + 2 × parameters. Lower is better.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        sample_weight
            A weight for each sample. By default all are 1.
        """
        return -2 * self._log_likelihood(X, sample_weight)[0] + 2 * self.network_.n_parameters

    def _log_likelihood(self, X: ArrayLike, sample_weight: ArrayLike | None) -> tuple[float, float]:
        scores = self.score_samples(X)
        weights = Data(len(scores), weights=row_weights(sample_weight, len(scores))).row_weights
        return float((weights * scores).sum()), float(weights.sum())

    def sample(self, n_samples: int = 1) -> tuple[Floats, Ints]:
        """Draw samples, and return them with their components, in random order.

        Parameters
        ----------
        n_samples
            How many samples to draw.
        """
        check_is_fitted(self)
        check_count("n_samples", n_samples, least=1)
        check_size(n_samples * self.n_features_in_, "The sample", "Draw it in parts.")
        drawn = draw_rest(self.network_, Data(n_samples), generator(self.random_state))
        z, x = (drawn.values[name] for name in self.network_)
        return x, z.astype(np.intp)
