"""The Dirichlet distribution on a row of probabilities, and the Beta on one probability."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bnbook.arrays import log_normalised
from bnbook.priors.conjugate import (
    TINY,
    Conjugate,
    draws_shape,
    log_rising,
    not_negative,
    stretched,
)
from bnbook.priors.tables import TablePrior
from bnbook.statistics import Counts
from bnbook.types import Floats, Seed
from bnbook.variables import Family


class Dirichlet(Conjugate, TablePrior):
    """A belief about probabilities: as if state k had been seen `alpha[k]` times.

    The last axis is the states. As a node's prior, one row serves every state of the parents, or
    `alpha` has the table's shape. Give `update` the states' positions, or their `counts`.

    >>> import bnbook as bn
    >>> bn.Dirichlet([1, 1, 1]).update([0, 0, 2, 0, 0]).mean()
    array([0.625, 0.125, 0.25 ])
    """

    hyperparameters = ("alpha",)

    def __init__(self, alpha: ArrayLike) -> None:
        if not np.ndim(alpha):
            raise ValueError("alpha needs a number for each state. For one number, use bn.K2.")
        (self.alpha,) = self._positive(alpha)

    def pseudo_counts(self, family: Family) -> Floats:
        """Repeat alpha for each state of the parents."""
        return stretched(self.alpha, (*family.parent_shape, family.node.size), family.describe())

    def _counts(self, x: Counts | ArrayLike, counts: ArrayLike | None) -> Floats:
        size = self.alpha.shape[-1]
        if isinstance(x, Counts):
            seen = x.values
        else:
            codes = np.atleast_1d(not_negative("Observed states", x, whole=True))
            if codes.max(initial=0) >= size:
                raise ValueError(f"Observed states must be less than {size}. Did you mean counts=?")
            seen = np.stack([(codes == k).sum(axis=-1) for k in range(size)], axis=-1)
        if counts is not None and np.shape(counts)[-1:] != (size,):
            raise ValueError(f"counts needs a number for each of the {size} states.")
        return seen if counts is None else seen + not_negative("counts", counts)

    def update(self, x: Counts | ArrayLike = (), *, counts: ArrayLike | None = None) -> Self:
        """Return the posterior: real counts join the imagined ones."""
        return self._with(self.alpha + self._counts(x, counts))

    def log_evidence(self, x: Counts | ArrayLike = (), *, counts: ArrayLike | None = None) -> Any:
        """Return the log-probability of the observations, in the order that they came."""
        seen = self._counts(x, counts)
        return log_rising(self.alpha, seen).sum(-1) - log_rising(self.alpha.sum(-1), seen.sum(-1))

    def mean(self) -> Any:
        """Return the expected probabilities."""
        return self.alpha / self.alpha.sum(axis=-1, keepdims=True)

    def predictive(self) -> Any:
        """Return the probability of each state for the next observation, which is the mean."""
        return self.mean()

    def mode(self) -> Any:
        """Return the most probable probabilities. If the density is flat, take the middle."""
        if self.alpha.shape[-1] > 1 and (self.alpha < 1).any():
            raise ValueError(
                "There is no mode: the density is unbounded where a count, real plus imagined, is "
                "below 1. Use the mean, or a prior of at least 1 in each cell, such as bn.K2()."
            )
        excess = np.where((self.alpha <= 1).all(axis=-1, keepdims=True), 1, self.alpha - 1)
        return excess / excess.sum(axis=-1, keepdims=True)

    def log_sample(self, n: int | None = None, seed: Seed = None) -> Floats:
        """Draw the logarithms of probabilities, which may be too small to hold themselves."""
        rng, shape = np.random.default_rng(seed), draws_shape(n, self.alpha)
        # A Gamma(α) variable is a Gamma(α + 1) one times a uniform to the power 1 / α.
        logs = np.log(rng.standard_gamma(self.alpha + 1, shape))
        logs -= rng.standard_exponential(shape) / self.alpha
        return log_normalised(logs, axis=-1)

    def sample(self, n: int | None = None, seed: Seed = None) -> Any:
        """Draw probabilities, once or n times."""
        return np.maximum(np.exp(self.log_sample(n, seed)), TINY)

    def distribution(self) -> Any:
        """Return each probability's own distribution, a Beta, as a SciPy object."""
        others = np.maximum(self.alpha.sum(axis=-1, keepdims=True) - self.alpha, TINY)
        return Beta(self.alpha, others).distribution()

    def pdf(self, theta: ArrayLike) -> Any:
        """Return the joint density at probabilities that lie along the last axis."""
        from scipy.special import gammaln, xlogy

        terms = xlogy(self.alpha - 1, np.asarray(theta, float)) - gammaln(self.alpha)
        return np.exp(terms.sum(axis=-1) + gammaln(self.alpha.sum(axis=-1)))


class Beta(Conjugate, TablePrior):
    """A belief about the probability of heads: as if `a` heads and `b` tails had been seen.

    Give `update` tosses along the last axis, with 1 for heads, or the numbers of `heads` and
    `tails`. At a node, heads is the state 1 or True if the other is 0, and else the first state.

    >>> import bnbook as bn
    >>> after = bn.Beta(2, 2).update(heads=3, tails=7)
    >>> after, round(float(after.mean()), 3), round(float(after.mode()), 3)
    (Beta(a=5., b=9.), 0.357, 0.333)
    """

    hyperparameters = ("a", "b")

    def __init__(self, a: ArrayLike, b: ArrayLike) -> None:
        self.a, self.b = self._positive(a, b)

    @property
    def _pair(self) -> Dirichlet:
        return Dirichlet(np.stack([self.a, self.b], axis=-1))

    def pseudo_counts(self, family: Family) -> Floats:
        """Give a to heads and b to tails."""
        if family.node.size != 2:
            raise ValueError(
                f"A Beta prior needs two states, but {family.describe()} has {family.node.size}. "
                "Declare both states, or use bn.Dirichlet."
            )
        counts = self._pair.pseudo_counts(family)
        return counts[..., ::-1] if family.node.states == (0, 1) else counts

    @staticmethod
    def _counts(x: Counts | ArrayLike, heads: ArrayLike, tails: ArrayLike) -> Floats:
        given = np.broadcast_arrays(not_negative("heads", heads), not_negative("tails", tails))
        if isinstance(x, Counts):
            return np.asarray(x.values + np.stack(given, axis=-1))
        tosses = np.atleast_1d(x)
        if not np.isin(tosses, (0, 1)).all():
            raise ValueError("Tosses must be 1 or 0. For totals, use heads= and tails=.")
        return np.stack([given[0] + (tosses == 1).sum(-1), given[1] + (tosses == 0).sum(-1)], -1)

    def update(
        self, x: Counts | ArrayLike = (), *, heads: ArrayLike = 0, tails: ArrayLike = 0
    ) -> Self:
        """Return the posterior: real counts join the imagined ones."""
        seen = self._counts(x, heads, tails)
        return self._with(self.a + seen[..., 0], self.b + seen[..., 1])

    def log_evidence(
        self, x: Counts | ArrayLike = (), *, heads: ArrayLike = 0, tails: ArrayLike = 0
    ) -> Any:
        """Return the log-probability of the tosses, in the order that they came."""
        return self._pair.log_evidence(counts=self._counts(x, heads, tails))

    def mean(self) -> Any:
        """Return the expected probability of heads."""
        return self.a / (self.a + self.b)

    def predictive(self) -> Any:
        """Return the probability that the next toss is heads, which is the mean."""
        return self.mean()

    def mode(self) -> Any:
        """Return the most probable probability of heads."""
        return self._pair.mode().take(0, axis=-1)

    def sample(self, n: int | None = None, seed: Seed = None) -> Any:
        """Draw a probability of heads, or n of them."""
        return self._pair.sample(n, seed).take(0, axis=-1)

    def distribution(self) -> Any:
        """Return the distribution as a SciPy object."""
        from scipy.stats import beta

        return beta(self.a, self.b)
