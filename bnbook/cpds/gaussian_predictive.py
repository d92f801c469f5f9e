"""Bayesian linear regression as a CPD: a line whose weights are integrated out."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bnbook.alignment import axis
from bnbook.cpds.base import ContinuousCPD
from bnbook.cpds.declarations import as_parameter, shaped
from bnbook.cpds.gaussian_fit import rows_about
from bnbook.errors import check_count, check_range
from bnbook.priors.base import check_positive
from bnbook.solvers.evidence import EvidenceSettings, maximise_evidence
from bnbook.statistics import Moments
from bnbook.types import Floats, frozen
from bnbook.variables import Data, Family


@dataclass(eq=False, repr=False)
class PredictiveLine(EvidenceSettings, ContinuousCPD):
    """The predictive distribution of a number, given continuous parents.

    The posterior of the weights has the mean `weights` and a `covariance`. The line's height at
    `centre` and the noise's `variance` are taken as known.

    The covariance is in the coordinates of `axes`, which are orthonormal rows, and by default the
    columns themselves. Few rows inform only a few axes. In every other direction the weights keep
    their `prior_variance`, so wide data needs no matrix with an entry for each pair of columns.

    Fitting chooses `variance` and `prior_variance` by empirical Bayes, as in `BayesianRidge`.
    """

    parameter_names = ("weights", "intercept", "variance", "centre", "covariance")
    parameter_symbols = ("w", "σ²")
    scores = None  # of the last fit: the log evidence plus the log hyperprior, in each round

    parents: tuple[str, ...]
    weights: Any = None
    intercept: Any = None
    variance: Any = None
    centre: Any = None
    covariance: Any = None
    axes: Any = None
    prior_variance: float = 1.0

    def attached(self, family: Family) -> Self:
        """Check the settings, and any parameters against the columns of the parents."""
        check_count("max_iter", self.max_iter, least=1)
        for name in "tol", "alpha_1", "alpha_2", "lambda_1", "lambda_2":
            check_range(name, getattr(self, name) or 0)
        for name in "alpha_init", "lambda_init", "variance", "prior_variance":
            if getattr(self, name) is not None:
                check_positive(name, getattr(self, name))
        p = sum(parent.size for parent in family.parents if not parent.discrete)
        k = p if self.axes is None else len(np.atleast_2d(self.axes))
        shapes = {"weights": (p,), "intercept": (), "variance": (), "centre": (p,)}
        shapes |= {"covariance": (k, k), "axes": (k, p)}
        given = {}
        for name, own in shapes.items():
            axes = [axis("column", range(size)) for size in own]
            given[name] = shaped(name, as_parameter(name, getattr(self, name)), axes, family)
        return self.replace(family=family, **given)

    @property
    def n_parameters(self) -> int:
        """Count the weights, the intercept and the variance."""
        return sum(parent.size for parent in self.family.parents if not parent.discrete) + 2

    def mean(self, data: Data) -> Floats:
        """Return the height of the most probable line, shape (rows, 1)."""
        heights: Floats = data.numbers(self.family.parents) @ self.weights + self.intercept
        return heights[:, None]

    def moments(self, data: Data) -> tuple[Floats, Floats]:
        """Add the variance of the line's height to that of the noise."""
        gaps = data.numbers(self.family.parents) - self.centre
        along = gaps if self.axes is None else gaps @ self.axes.T
        height = np.vecdot(along @ self.covariance, along).clip(0)
        if along.shape != gaps.shape:
            height += self.prior_variance * np.square(gaps - along @ self.axes).sum(axis=1)
        return self.mean(data), self.variance + height[:, None]

    def log_prob(self, data: Data) -> Floats:
        """Return the normal log-density of each row, as if it were the only new one."""
        mean, variance = self.moments(data)
        squares = (data.of(self.family.node) - mean) ** 2 / variance
        return np.asarray(-(squares + np.log(2 * np.pi * variance))[:, 0] / 2)

    def sample(self, data: Data, rng: np.random.Generator) -> Floats:
        """Draw each row with weights of its own."""
        mean, variance = self.moments(data)
        return rng.normal(mean, np.sqrt(variance))

    def statistics(self, data: Data) -> Moments:
        """Take the moments of [parents, node]."""
        blocks = [data.numbers(self.family.parents), data.of(self.family.node)]
        return Moments.of(blocks, data.weights)

    def maximise(self, statistics: Moments, prior: None, rng: np.random.Generator) -> Self:
        """Choose the two precisions by the evidence, and find the posterior of the weights."""
        root = rows_about(statistics.flat(), None if self.fit_intercept else np.zeros((1, 1)))[0]
        X, y = root[:, :-1], root[:, -1]
        U, lengths, axes = np.linalg.svd(X, full_matrices=False)
        along = U.T @ y
        rss, n = np.square(y - U @ along).sum(), float(statistics.weight)
        squares = lengths**2, along**2, rss
        alpha, lam, scores, converged = maximise_evidence(*squares, n, X.shape[1], self)
        if self.tol and not converged:
            from sklearn.exceptions import ConvergenceWarning  # slow to import

            message = f"The fit of {self.family.describe()} has not converged after {self.max_iter}"
            warnings.warn(
                f"{message} rounds. Raise max_iter or tol.", ConvergenceWarning, stacklevel=2
            )

        variances = 1 / (alpha * lengths**2 + lam)
        weights = (alpha * variances * lengths * along) @ axes
        centre = statistics.mean * self.fit_intercept
        found = {"weights": weights, "intercept": centre[-1] - centre[:-1] @ weights}
        found |= {"centre": centre[:-1], "covariance": np.diag(variances), "axes": axes}
        found |= {"variance": 1 / alpha, "scores": scores}
        return self.replace(prior_variance=1 / lam, **{k: frozen(v) for k, v in found.items()})
