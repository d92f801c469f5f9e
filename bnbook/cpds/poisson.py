"""The Poisson CPD: a count, whose rate is log-linear in the parents."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnbook.arrays import log
from bnbook.cpds.base import ContinuousCPD
from bnbook.cpds.cells import by_state, empty_cells, refuse_values
from bnbook.cpds.declarations import shaped
from bnbook.cpds.predictor import LinearPredictor
from bnbook.priors import Gamma, WeightPrior
from bnbook.statistics import Rows
from bnbook.statistics.totals import Totals
from bnbook.types import Floats, frozen
from bnbook.variables import Data, Family


@dataclass(eq=False, repr=False)
class Poisson(LinearPredictor, ContinuousCPD):
    """A count with rate exp(intercept + weights @ features).

    The features are as for `Softmax`. With no parent, or one discrete parent, that is a free rate
    for each state, which fitting sets to the mean count. Such a node also has `rate`. If a rate is
    zero it has no logarithm, and `weights` and `intercept` are None.

    Parameters
    ----------
    parents
        The names of the parents, discrete or continuous.
    rate
        In place of the coefficients: a number, or one for each state of the only parent.
    weights, intercept
        Shapes (features,) and ().
    basis, fixed, max_iter, tol
        As for `Softmax`.

    Examples
    --------
    >>> import pandas as pd, bnbook as bn
    >>> calls = bn.Network({"calls": bn.Poisson(rate=3)})
    >>> float(bn.fit(calls, pd.DataFrame({"calls": [0, 1, 5]}))["calls"].rate)
    2.0
    >>> net = bn.Network({"day": bn.Input(), "cases": bn.Poisson(["day"])})
    >>> rows = pd.DataFrame({"day": [0, 1, 2, 3], "cases": [1, 2, 4, 8]})
    >>> bn.fit(net, rows)["cases"].weights.round(4)  # log 2
    array([0.6931])
    """

    parameter_names = ("rate", "weights", "intercept")
    prior_types = (*LinearPredictor.prior_types, Gamma)  # type: ignore[assignment]
    separation = "the parents set apart some rows whose counts are all zero"

    parents: Any = ()
    _: KW_ONLY
    rate: Any = None

    @property
    def fitted(self) -> bool:
        """Whether there are rates, or coefficients."""
        return self.rate is not None or not (self.weights is None or self.intercept is None)

    @property
    def free_rates(self) -> bool:
        """Whether the model is one free rate for each state of at most one parent."""
        parents = self.family.parents
        return len(parents) <= 1 and all(p.discrete for p in parents) and not self.fixed

    @property
    def parameter_symbols(self) -> tuple[str, ...]:  # type: ignore[override]
        """The label of the rates, or of the weights."""
        return ("λ",) if self.free_rates else ("w",)

    def attached(self, family: Family) -> Self:
        """Check the parameters, and work out rates from coefficients or the other way round."""
        cpd = super().attached(family)
        if not family.states_known:
            return cpd
        implied = cpd._implied_rate()
        if self.rate is None:
            return cpd.replace(rate=implied)
        if not cpd.free_rates:
            raise ValueError(
                f"{family.describe()} can be given a rate only if it has at most one parent, which "
                "is discrete, and nothing is fixed. Give it weights and an intercept."
            )
        rate = shaped("rate", self.rate, family.parents, family)
        if (rate < 0).any():
            raise ValueError(f"The rate of {family.describe()} must not be negative.")
        if implied is None:
            return cpd.with_rate(rate)
        if not np.allclose(implied, rate, atol=0):
            raise ValueError(f"Give {family.describe()} a rate or coefficients: these disagree.")
        return cpd.replace(rate=rate)

    def with_rate(self, rate: ArrayLike) -> Self:
        """Return this CPD with other free rates, and the coefficients that match them."""
        rate = frozen(rate)
        if not rate.all():
            return self.replace(rate=rate, weights=None, intercept=None)
        first, *others = np.log(rate).ravel()
        return self.replace(rate=rate, weights=frozen(others - first), intercept=frozen(first))

    def with_theta(self, theta: Floats) -> Self:
        """Return this CPD with other coefficients, and any free rates that they imply."""
        cpd = super().with_theta(theta)
        return cpd.replace(rate=cpd._implied_rate())

    def _implied_rate(self) -> Floats | None:
        if not self.free_rates or self.weights is None or self.intercept is None:
            return None
        log_rates = self.intercept + np.append(0, self.weights)
        return frozen(np.exp(log_rates).reshape(self.family.parent_shape))

    def check_values(self, values: Floats) -> None:
        """Refuse what is not a count."""
        bad = (values < 0) | (values > np.floor(values))
        refuse_values(bad, values, self.family, "must be counts, whole and not negative")

    def _rates(self, data: Data) -> Floats:
        """Return the expected count for each row of the parents."""
        if self.rate is not None:
            return np.take(self.rate, data.cells(self.family.parents))
        return np.asarray(np.exp(self.predictor(data)[0]))

    def moments(self, data: Data) -> tuple[Floats, Floats]:
        """The mean and the variance are both the rate."""
        rates = self._rates(data)[:, None]
        return rates, rates.copy()

    def log_prob(self, data: Data) -> Floats:
        """Return y log λ - λ - log y!."""
        from scipy.special import gammaln, xlogy

        y = data.of(self.family.node)[:, 0]
        if self.rate is not None:
            rates = self._rates(data)
            return np.asarray(xlogy(y, rates) - rates - gammaln(y + 1))
        eta = self.predictor(data)[0]
        with np.errstate(over="ignore"):
            return np.asarray(y * eta - np.exp(eta) - gammaln(y + 1))

    def sample(self, data: Data, rng: np.random.Generator) -> Floats:
        """Draw a count for each row of the parents."""
        with np.errstate(over="ignore"):
            rates = self._rates(data)
        if rates.max(initial=0) > 1e18:
            raise ValueError(f"{self.family.describe()} has a rate above 1e18: too high to sample.")
        return rng.poisson(rates).astype(float)[:, None]

    def statistics(self, data: Data) -> Totals | Rows:
        """Free rates need only sums. A regression needs its rows."""
        return (Totals if self.free_rates else Rows).of(self.family, data)

    def maximise(
        self, statistics: Totals | Rows, prior: WeightPrior | Gamma | None, rng: np.random.Generator
    ) -> Self:
        """Take the mean count in each state, or else run Newton's method."""
        if isinstance(prior, Gamma):
            if isinstance(statistics, Rows):
                raise ValueError(
                    f"{self.family.describe()} is a regression, which has no rates for a Gamma "
                    "prior. Give it bn.GaussianPrior."
                )
            return self.with_rate(prior.for_cells(self.family).update(statistics).mean())
        if isinstance(statistics, Rows):
            return self._regression(statistics.data(self.family).without_zero_weights(), prior)
        weight, total = statistics.weight, statistics.total
        if not weight.any():
            raise ValueError(f"There are no rows to fit {self.family.describe()}.")
        means = np.full(weight.shape, total.sum() / weight.sum())
        np.divide(total, weight, out=means, where=weight > 0)
        if prior is None or not self.parents or not total.any():
            return self.with_rate(means)
        # The likelihood is that of one row for each state, which holds its mean count.
        seen = np.flatnonzero(weight)
        values = {self.parents[0]: seen, self.family.node.name: means[seen, None]}
        return self._regression(Data(len(seen), values, weight[seen]), prior)

    def _regression(self, data: Data, prior: WeightPrior | None) -> Self:
        if not data.of(self.family.node).any() and "intercept" not in self.fixed:
            raise ValueError(
                f"Every count of {self.family.describe()} is zero, so no finite estimate exists "
                "for its intercept. With no parents, it would have rate zero."
            )
        return self._newton(data, prior)

    def log_prior(self, prior: WeightPrior | Gamma) -> float:
        """Return minus the penalty, which is infinite if only some rates are zero."""
        if isinstance(prior, Gamma):  # the log-likelihood of the pseudo-counts
            rate = np.asarray(1.0 if self.rate is None else self.rate)  # `maximise` refuses None
            prior = prior.for_cells(self.family)
            return float(np.sum(prior.shape * log(rate) - prior.rate * rate))
        if self.weights is None and self.rate is not None and self.rate.any():
            return -np.inf
        return super().log_prior(prior)

    def unseen(self, statistics: Totals | Rows) -> list[tuple[int, ...]]:
        """List the states with no rows. A free rate is then the mean of all the counts."""
        if isinstance(statistics, Rows):
            return super().unseen(statistics)
        return empty_cells(statistics.weight)

    def to_frame(self) -> pd.DataFrame:
        """Label the free rates, or else the coefficients."""
        if self.rate is None or not hasattr(self, "family"):
            return super().to_frame()
        return by_state("rate", self.rate, self.family)
