"""The Dirichlet distribution on a row of probabilities, and the Beta on one probability."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnbook.arrays import log_normalised
from bnbook.errors import listing
from bnbook.priors.base import aligned, laid_out, not_negative
from bnbook.priors.conjugate import TINY, Conjugate, by_label, log_rising
from bnbook.priors.tables import TablePrior
from bnbook.statistics import Counts
from bnbook.types import Floats, Parameter, Seed
from bnbook.variables import Family


@dataclass(eq=False, repr=False)
class Dirichlet(Conjugate, TablePrior):
    """A prior on probabilities: as if state k had been seen `alpha[k]` times.

    The last axis is the states. As a node's prior, one row serves every state of the parents, or
    `alpha` has the table's shape. Give `update` the states, or their `counts`. A dict, Series or
    DataFrame is matched by label, and without labels the states are 0, 1, 2 and so on.

    >>> import bnbook as bn
    >>> bn.Dirichlet([1, 1, 1]).update([0, 0, 2, 0, 0]).mean()
    array([0.625, 0.125, 0.25 ])
    >>> bn.Dirichlet({"ok": 9, "failed": 1}).update(counts={"failed": 2, "ok": 30})
    Dirichlet(alpha=[39.,  3.]) by ['ok', 'failed']
    """

    alpha: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.alpha.ndim:
            raise ValueError("alpha needs a number for each state. For one number, use bn.K2.")

    def pseudo_counts(self, family: Family) -> Floats:
        """Repeat alpha for each state of the parents."""
        members = [parent for parent in family.parents if parent.discrete] + [family.node]
        axes = members[-1:] if self.alpha.ndim == 1 else members
        alpha = laid_out(self._labelled(self.alpha, axes), axes, family.describe())
        return laid_out(alpha, members, family.describe())

    def _count_states(self, x: Counts | ArrayLike, counts: Any) -> Floats:
        """Count the observations in each state, on top of any counts that are given."""
        if isinstance(x, Counts):
            return x.values
        size, x = self.alpha.shape[-1], np.atleast_1d(x)
        given = np.zeros(size) if counts is None else not_negative("counts", counts)
        if given.shape[-1:] != (size,):
            raise ValueError(f"counts needs a number for each of the {size} states.")
        states = self._axes[-1].codes if self._labels else range(size)
        seen: Floats = np.stack([(x == state).sum(axis=-1) for state in states], axis=-1)
        if seen.sum() < x.size:
            raise ValueError(f"The states are {listing(states)}. Did you mean counts=?")
        return given + seen

    @by_label  # if the states have names, matches the data to the prior by name
    def update(self, x: Counts | ArrayLike = (), *, counts: Parameter | None = None) -> "Dirichlet":
        """Return the posterior: add each state's count to its pseudo-count.

        Parameters
        ----------
        x
            The observed states, or a node's sufficient statistics. A state is given by its name if
            the prior has names, and else by its position from 0.
        counts
            How often each state was seen, in place of the observations or on top of them.
        """
        N_k = self._count_states(x, counts)  # an array, with a count for each state k
        return Dirichlet(self.alpha + N_k)

    @by_label
    def log_evidence(self, x: Counts | ArrayLike = (), *, counts: Parameter | None = None) -> Any:
        """Return the log-probability of the observations, in the order that they came.

        Parameters
        ----------
        x
            The observed states: labels if the prior has them, and else positions from 0.
        counts
            How often each state was seen, in place of the observations or on top of them.
        """
        seen = self._count_states(x, counts)
        return log_rising(self.alpha, seen).sum(-1) - log_rising(self.alpha.sum(-1), seen.sum(-1))

    def mean(self) -> Any:
        """Return the expected probabilities, which are also those of the next observation."""
        return self.alpha / self.alpha.sum(axis=-1, keepdims=True)

    predictive = mean

    def mode(self) -> Any:
        """Return the most probable probabilities. If the density is flat, take the middle."""
        if self.alpha.shape[-1] > 1 and (self.alpha < 1).any():
            raise ValueError(
                "There is no mode: the density is unbounded where a count plus its pseudo-count is "
                "below 1. Use the mean, or a prior of at least 1 in each cell, such as bn.K2()."
            )
        excess = np.where((self.alpha <= 1).all(axis=-1, keepdims=True), 1, self.alpha - 1)
        return excess / excess.sum(axis=-1, keepdims=True)

    def log_sample(self, n: int | None = None, seed: Seed = None) -> Floats:
        """Draw the logarithms of probabilities, which may be too small to hold themselves."""
        rng, shape = np.random.default_rng(seed), (() if n is None else (n,)) + self.alpha.shape
        # A Gamma(α) variable is a Gamma(α + 1) one times a uniform to the power 1 / α.
        logs = np.log(rng.standard_gamma(self.alpha + 1, shape))
        return log_normalised(logs - rng.standard_exponential(shape) / self.alpha, axis=-1)

    def sample(self, n: int | None = None, seed: Seed = None) -> Any:
        """Draw probabilities, once or n times.

        Parameters
        ----------
        n
            How many draws to stack along a first axis. By default one, with no such axis.
        seed
            An integer or a NumPy generator, which makes the random draws repeatable.
        """
        return np.maximum(np.exp(self.log_sample(n, seed)), TINY)

    def distribution(self) -> Any:
        """Return each probability's own distribution, a Beta, as a SciPy object."""
        others = np.maximum(self.alpha.sum(axis=-1, keepdims=True) - self.alpha, TINY)
        return Beta(self.alpha, others).distribution()

    def pdf(self, theta: ArrayLike) -> Any:
        """Return the joint density at probabilities that lie along the last axis.

        Parameters
        ----------
        theta
            The values at which to take the density.
        """
        from scipy.special import gammaln, xlogy

        theta = aligned(theta, self._axes, "theta") if self._labels else np.asarray(theta, float)
        terms = xlogy(self.alpha - 1, theta) - gammaln(self.alpha)
        return np.exp(terms.sum(axis=-1) + gammaln(self.alpha.sum(axis=-1)))


@dataclass(eq=False, repr=False)
class Beta(Conjugate, TablePrior):
    """A prior on the probability of heads: as if `a` heads and `b` tails had been seen.

    Give `update` tosses along the last axis, with 1 for heads, or the numbers of `heads` and
    `tails`. At a node, heads is the state 1 or True if the other is 0, and else the first state.

    >>> import bnbook as bn
    >>> after = bn.Beta(2, 2).update(heads=3, tails=7)
    >>> after, round(float(after.mean()), 3), round(float(after.mode()), 3)
    (Beta(a=5., b=9.), 0.357, 0.333)
    """

    a: Any
    b: Any

    @property
    def _dirichlet(self) -> Dirichlet:
        return Dirichlet(np.stack([self.a, self.b], axis=-1))

    def pseudo_counts(self, family: Family) -> Floats:
        """Give a to heads and b to tails."""
        if family.node.size != 2:
            raise ValueError(
                f"A Beta prior needs two states, but {family.describe()} has {family.node.size}. "
                "Declare both states, or use bn.Dirichlet."
            )
        counts: Floats = self.for_cells(family)._dirichlet.alpha
        return counts[..., ::-1] if family.node.states == (0, 1) else counts

    @by_label  # if there are several coins with names, matches the data to the prior by name
    def update(self, x: ArrayLike = (), *, heads: Parameter = 0, tails: Parameter = 0) -> "Beta":
        """Return the posterior: add the counts of heads and tails to the pseudo-counts a and b.

        Parameters
        ----------
        x
            The tosses, with 1 for heads and 0 for tails.
        heads, tails
            Counts of each outcome, in place of the tosses or on top of them.
        """
        N_1, N_0 = count_heads_and_tails(x, heads, tails)
        return Beta(self.a + N_1, self.b + N_0)

    @by_label
    def log_evidence(self, x: ArrayLike = (), *, heads: Parameter = 0, tails: Parameter = 0) -> Any:
        """Return the log-probability of the tosses, in the order that they came.

        Parameters
        ----------
        x
            The tosses, with 1 for heads and 0 for tails.
        heads, tails
            Counts of each outcome, in place of the tosses or on top of them.
        """
        counts = np.broadcast_arrays(*count_heads_and_tails(x, heads, tails))
        return self._dirichlet.log_evidence(Counts(np.stack(counts, axis=-1)))

    def mean(self) -> Any:
        """Return the expected probability of heads, which is also that of the next toss."""
        return self.a / (self.a + self.b)

    predictive = mean

    def mode(self) -> Any:
        """Return the most probable probability of heads."""
        return self._dirichlet.mode().take(0, axis=-1)

    def distribution(self) -> Any:
        """Return the distribution as a SciPy object."""
        from scipy.stats import beta

        return beta(self.a, self.b)


def count_heads_and_tails(x: ArrayLike, heads: Any, tails: Any) -> tuple[Floats, Floats]:
    """Count the ones and the zeros along the last axis, on top of the counts that are given."""
    tosses = np.atleast_1d(x)
    if not np.isin(tosses, (0, 1)).all():
        raise ValueError("Tosses must be 1 or 0. For totals, use heads= and tails=.")
    heads = not_negative("heads", heads) + (tosses == 1).sum(axis=-1)
    return heads, not_negative("tails", tails) + (tosses == 0).sum(axis=-1)
