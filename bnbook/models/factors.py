"""PCA, probabilistic PCA and factor analysis: the network z -> x, with z hidden."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted

from bnbook.arrays import sums_of_squares
from bnbook.cpds import LinearGaussian
from bnbook.errors import check_count, check_size
from bnbook.inference.layout import layout_of
from bnbook.inference.predictions import best_guesses, log_joint
from bnbook.learning.fitting import fit_data
from bnbook.learning.routes.factor import spherical_floor
from bnbook.learning.search import Effort
from bnbook.models.base import AS_GIVEN, Estimator, projected
from bnbook.models.blanks import TakesBlanks
from bnbook.network import Network
from bnbook.parallel import over_chunks
from bnbook.solvers.eigen import is_few
from bnbook.solvers.factors import Posterior, best_spherical
from bnbook.statistics.moments import Moments, NotFinite
from bnbook.types import Floats, Seed
from bnbook.variables import Data


def moments_for(rows: Floats, count: int) -> Moments:
    """Take the moments. For a few axes, only a far taller table repays the shortening of it."""
    n, d = rows.shape
    return Moments.unshortened(rows) if is_few(count, d) and n < 16 * d else Moments.of([rows])


class FactorModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """A model in which x = mean + W z + noise, and z is standard normal."""

    components_: Floats
    mean_: Floats
    _noise: ClassVar[str] = "spherical"

    def _count(self, wanted: Any, rows: Floats) -> int:
        """Check the number of components."""
        if len(rows) < 2:
            raise ValueError("X has 1 sample, and a variance needs at least two.")
        count = min(rows.shape) if wanted is None else wanted
        check_count("n_components", count, least=1)
        if count > min(rows.shape):
            sizes = f"n_samples={len(rows)} or n_features={rows.shape[1]}"
            raise ValueError(f"n_components={count} must not be more than {sizes}.")
        return int(count)

    def _network(self, count: int, **x: Any) -> Network:
        name, fixed = self._unused("z"), ["intercept", "variance"]
        columns = [self._unused(f"{name}{i}") for i in range(count)]
        z = LinearGaussian(columns=columns, intercept=0, variance=1, noise="spherical", fixed=fixed)
        cpd = self._on_columns(LinearGaussian([name], noise=self._noise, **x))
        return Network({name: z, self._input: cpd})

    @property
    def network_(self) -> Network:  # type: ignore[override]
        """The network z -> x."""
        check_is_fitted(self)
        parameters = {"weights": self._W, "intercept": self.mean_, "variance": self._variance}
        return self._network(len(self.components_), **parameters)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _posterior(self) -> Posterior:
        check_is_fitted(self)
        return Posterior(self._W, np.full(len(self._W), self._variance))

    def _rows(self, X: ArrayLike) -> Floats:
        return self._features(X, **AS_GIVEN)

    def _keep(self, mean: Floats, W: Floats, variance: Floats | float) -> None:
        self.mean_, self._W, self._variance = mean.copy(), W, variance
        self._far = bool((mean**2 > 1e6 * (sums_of_squares(W.T) + variance)).any())

    def _log_densities(self, rows: Floats) -> Floats:
        posterior, distances = self._posterior(), np.empty(len(rows))

        def measure(part: slice) -> None:
            distances[part] = posterior.explain(rows[part] - self.mean_)[2]

        with np.errstate(invalid="ignore"):
            over_chunks(measure, *rows.shape)
        return np.asarray(posterior.log_peak - distances / 2)

    def score_samples(self, X: ArrayLike) -> Floats:
        """Return the log-density of each row, with z integrated out."""
        rows = self._rows(X)
        self._finite(rows, scores := self._log_densities(rows))
        return scores

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return the mean log-density of the rows."""
        return float(self.score_samples(X).mean())

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """Return the point in the space of the features that each row of coordinates stands for."""
        check_is_fitted(self)
        z = check_array(X, dtype=np.float64)
        if z.shape[1] != len(self.components_):
            raise ValueError(f"X must have {len(self.components_)} columns, not {z.shape[1]}.")
        return np.asarray(z @ self._directions() + self.mean_)

    def _directions(self) -> Floats:
        return self.components_

    def get_covariance(self) -> Floats:
        """Return the covariance of x under the model, WW' + Ψ."""
        posterior = self._posterior()
        check_size(len(self.mean_) ** 2, "The covariance", "Use score_samples, or fewer columns.")
        return np.asarray(np.diag(posterior.noise) + self._W @ self._W.T)

    def get_precision(self) -> Floats:
        """Return the inverse of the covariance."""
        posterior = self._posterior()
        check_size(len(self.mean_) ** 2, "The precision", "Use score_samples, or fewer columns.")
        z, residuals, _ = posterior.explain(np.eye(len(self.mean_)))
        return np.asarray(residuals / posterior.noise @ residuals.T + z @ z.T)


class NoisyFactorModel(FactorModel, TakesBlanks):
    """A factor model that is fitted by maximum likelihood, and takes NaN as a blank."""

    def __init__(
        self,
        n_components: int | None = None,
        *,
        tol: float = Effort.tol,
        max_iter: int = Effort.max_iter,
        n_init: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        self.n_components, self.tol, self.max_iter = n_components, tol, max_iter
        self.n_init, self.random_state = n_init, random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Find the most likely mean, loadings and noise."""
        rows = self._unlabelled(X)
        check_count("n_init", 1 if self.n_init is None else self.n_init, least=1)
        effort = Effort(self.max_iter, self.tol, self.n_init)
        self._fit(rows, self._count(self.n_components, rows), effort)
        if self.tol and not self._record["converged"]:
            message = f"The fit had not converged after {self.max_iter} rounds. Raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.components_, self.noise_variance_ = self._W.T.copy(), np.array(self._variance)[()]
        self.loglike_ = list(self._record["trace"][1:])
        self.n_iter_ = len(self.loglike_)
        return self

    def _fit(self, rows: Floats, count: int, effort: Effort) -> None:
        self._check_columns(rows)
        data = Data(len(rows), {self._input: rows})
        with np.errstate(invalid="ignore"):  # the moments refuse rows that overflow
            net: Any = fit_data(self._network(count), data, seed=self.random_state, effort=effort)
        x = net[self._input]
        self._keep(x.offsets[0], x.slopes[0], x.variance)
        self._gain = Posterior(self._W, x.variances[0]).gain
        self._record: dict[str, Any] = {"trace": net.trace, "converged": net.converged}

    @property
    def network_(self) -> Network:  # type: ignore[override]
        """The network z -> x, with the trace of its fit."""
        return super().network_.replace(**self._record)

    def _mended(self, rows: Floats, result: Floats, infer: Callable[[Any, Data], Floats]) -> Floats:
        """Redo by exact inference the rows whose blanks have spoiled a result."""
        spoiled = np.flatnonzero(~np.isfinite(result if result.ndim == 1 else result[:, 0]))
        if len(spoiled):
            self._check_blanks(some := rows[spoiled].astype(float))
            data = Data(len(some), {self._input: some})
            result[spoiled] = infer(layout_of(self.network_), data)
        return result

    def transform(self, X: ArrayLike) -> Floats:
        """Return the posterior mean of z, given whatever each row observes."""
        rows, z = self._rows(X), self._unused("z")
        means = projected(rows, self.mean_, self._gain, self._far)
        return self._mended(rows, means, lambda net, data: best_guesses(net, data, [z])[z])

    def score_samples(self, X: ArrayLike) -> Floats:
        """Return the log-density of whatever each row observes."""
        rows = self._rows(X)
        return self._mended(rows, self._log_densities(rows), lambda *given: log_joint(*given)[:, 0])

    def fill_blanks(self, X: ArrayLike) -> Floats:
        """Return a copy of X with each NaN replaced by its posterior mean."""
        rows = self._rows(X)
        return np.where(np.isnan(rows), self.inverse_transform(self.transform(X)), rows)


class ProbabilisticPCA(NoisyFactorModel):
    """The factor model whose noise has one variance, σ², in every column. NaN marks a blank.

    scikit-learn has no such class. The parameters, methods and attributes are those of
    `FactorAnalysis`, but `noise_variance_` is one number. The rows of `components_` are the
    principal axes, each of length √(variance - σ²). On complete rows the maximum has a closed
    form, so there is one start, and `n_init` and `random_state` have no effect.

    Examples
    --------
    >>> X = np.array([[0, 0.1], [1, 0.9], [2, 2.1], [3, 2.9], [4, np.nan]])
    >>> ProbabilisticPCA(1).fit(X).fill_blanks(X)[-1].round(1)
    array([4. , 3.9])
    """

    def _fit(self, rows: Floats, count: int, effort: Effort) -> None:
        """Skip the rounds if the rows are complete, since none could gain anything."""
        if effort.tol and effort.max_iter:
            with suppress(NotFinite):
                seen = moments_for(rows, count)
                W, noise, peak = best_spherical(seen.root, len(rows), count, spherical_floor(seen))
                self._keep(seen.mean, W, np.float64(noise))
                self._gain = W / (sums_of_squares(W) + noise)
                self._record = {"trace": (float(peak),) * 2, "converged": True}
                return
        super()._fit(rows, count, effort)


class FactorAnalysis(NoisyFactorModel):
    """The factor model in which each column has its own noise variance. NaN marks a blank.

    Unlike scikit-learn's, it takes blanks, its `tol` is for each row, its answer does not depend
    on the columns' units, and it has `inverse_transform` and `fill_blanks`. It needs at least one
    component, and has no `rotation`, `noise_variance_init`, `copy` or choice of solver. Each
    component's largest entry, in units of the noise, is positive.

    Parameters
    ----------
    n_components
        The length of z. By default, the number of columns or of rows, whichever is less.
    tol, max_iter
        Fitting stops when a round gains less than tol for each row, or after max_iter rounds.
    n_init, random_state
        The number of starts, and their seed. The likelihood can have several peaks, above all
        with more components than the data supports. By default, up to ten if the table is narrow
        and the first fit leaves room for doubt.

    Attributes
    ----------
    components_, mean_, noise_variance_
        W', μ and the diagonal of Ψ. No variance is below 1e-12 of its column's.
    loglike_, n_iter_
        The log-likelihood after each round, and the number of rounds. The search for a start does
        most of the climbing, so complete rows seldom take more than one.

    Examples
    --------
    >>> from bnbook.datasets import us_arrests
    >>> X = us_arrests()
    >>> (FactorAnalysis(1).fit(X).noise_variance_ / X.var(ddof=0)).round(2).tolist()
    [0.33, 0.04, 0.93, 0.53]
    """

    _noise = "diagonal"
