"""The conjugate priors of a positive parameter: Gamma for a rate, and Pareto for a bound."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnbook.priors.base import not_negative
from bnbook.priors.conjugate import Conjugate, by_label, log_rising
from bnbook.statistics import Maxima, Totals


@dataclass(eq=False, repr=False)
class Gamma(Conjugate):
    """A prior on a Poisson rate: as if `shape` events had been seen in `rate` observations.

    Observations lie along the last axis. As a node's prior it makes `fit` return the posterior
    mean, which is the mode in the logarithm of the rate.

    >>> import bnbook as bn
    >>> after = bn.Gamma(2, 1).update([0, 3, 1])
    >>> after, float(after.mean()), float(after.mode())
    (Gamma(shape=6., rate=4.), 1.5, 1.25)
    """

    shape: Any
    rate: Any

    @by_label  # if there are several rates with names, matches the data to the prior by name
    def update(self, x: Totals | ArrayLike) -> "Gamma":
        """Return the posterior: add the counts' sum to the shape a, and their number to the rate b.

        Parameters
        ----------
        x
            The observed counts, or a node's sufficient statistics.
        """
        N, total = size_and_sum(x)
        return Gamma(self.shape + total, self.rate + N)

    @by_label
    def log_evidence(self, x: Totals | ArrayLike) -> Any:
        """Return the log-probability of the counts, with the rate integrated out.

        Parameters
        ----------
        x
            The observed counts.
        """
        N, total = size_and_sum(x)
        events = log_rising(self.shape, total) - total * np.log(self.rate + N)
        return events - self.shape * np.log1p(N / self.rate) - _log_factorials(x)

    def predictive(self) -> Any:
        """Return the distribution of the next count: SciPy's negative binomial."""
        from scipy.stats import nbinom

        return nbinom(self.shape, self.rate / (self.rate + 1))

    def distribution(self) -> Any:
        """Return the rate's distribution as a SciPy object."""
        from scipy.stats import gamma

        return gamma(self.shape, scale=1 / self.rate)

    def mean(self) -> Any:
        """Return the expected rate."""
        return self.shape / self.rate

    def mode(self) -> Any:
        """Return the most probable rate."""
        if np.any(self.shape < 1):
            raise ValueError("There is no mode: below shape 1 the density is unbounded at zero.")
        return (self.shape - 1) / self.rate


@dataclass(eq=False, repr=False)
class Pareto(Conjugate):
    """A prior on θ in Uniform(0, θ): as if the largest of `shape` observations had been `scale`.

    Observations lie along the last axis. As a node's prior it makes `fit` return the mode.

    >>> import bnbook as bn
    >>> after = bn.Pareto(2, 5).update([2.5, 8.0, 4.1])
    >>> after, float(after.mean())
    (Pareto(shape=5., scale=8.), 10.0)
    """

    shape: Any
    scale: Any

    @by_label  # if there are several bounds with names, matches the data to the prior by name
    def update(self, x: Maxima | ArrayLike) -> "Pareto":
        """Return the posterior: add N to the shape a, and raise the scale b to any larger value.

        Parameters
        ----------
        x
            The N observed numbers, which lie between 0 and θ, or a node's sufficient statistics.
        """
        N, largest = size_and_maximum(x)
        return Pareto(self.shape + N, np.maximum(self.scale, largest))

    def log_evidence(self, x: Maxima | ArrayLike) -> Any:
        """Return the log-density of the numbers, with θ integrated out.

        Parameters
        ----------
        x
            The observed numbers, which are uniform between 0 and θ.
        """
        after = self.update(x)
        shrinkage = np.log(self.shape / after.shape) + self.shape * np.log(self.scale / after.scale)
        return shrinkage - (after.shape - self.shape) * np.log(after.scale)

    def predictive(self) -> "UniformPredictive":
        """Return the distribution of the next number."""
        return UniformPredictive(self)

    def distribution(self) -> Any:
        """Return θ's distribution as a SciPy object."""
        from scipy.stats import pareto

        return pareto(self.shape, scale=self.scale)

    def mean(self) -> Any:
        """Return the expected θ."""
        if np.any(self.shape <= 1):
            raise ValueError("There is no mean: it is infinite until the shape exceeds 1.")
        return self.scale * self.shape / (self.shape - 1)

    def mode(self) -> Any:
        """Return the most probable θ, which is the least possible."""
        return self.scale


@dataclass(frozen=True)
class UniformPredictive:
    """The next uniform number: flat up to the largest seen, with a tail beyond."""

    posterior: Pareto

    def logpdf(self, x: ArrayLike) -> Any:
        """Return the log-density."""
        y = np.asarray(x, float)
        return np.where(y < 0, -np.inf, self.posterior.log_evidence(np.abs(y)[..., None]))[()]

    def pdf(self, x: ArrayLike) -> Any:
        """Return the density."""
        return np.exp(self.logpdf(x))


def size_and_sum(x: Totals | ArrayLike) -> tuple[Any, Any]:
    """Return the sufficient statistics of Poisson counts that lie along the last axis."""
    if isinstance(x, Totals):
        return x.weight, x.total
    counts = not_negative("Counts", np.atleast_1d(x))
    if (counts % 1).any():
        raise ValueError("Counts must be whole numbers.")
    return counts.shape[-1], counts.sum(axis=-1)


def _log_factorials(x: Totals | ArrayLike) -> Any:
    from scipy.special import gammaln

    return x.log_factorials if isinstance(x, Totals) else gammaln(np.atleast_1d(x) + 1.0).sum(-1)


def size_and_maximum(x: Maxima | ArrayLike) -> tuple[Any, Any]:
    """Return the sufficient statistics of uniform numbers that lie along the last axis."""
    if isinstance(x, Maxima):
        return x.weight, x.maximum
    numbers = not_negative("Observations", np.atleast_1d(x))
    return numbers.shape[-1], numbers.max(axis=-1, initial=0)
