"""The softmax CPD: logistic regression, for two states or more."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bnbook.arrays import log_normalised
from bnbook.cpds.base import DiscreteCPD
from bnbook.cpds.declarations import as_states
from bnbook.cpds.predictor import LinearPredictor
from bnbook.errors import check_size, listing
from bnbook.priors import WeightPrior
from bnbook.statistics import Rows
from bnbook.statistics.base import tally
from bnbook.types import Floats, Ints
from bnbook.variables import Data, Family

PSEUDO_COUNT = 0.5


@dataclass(eq=False, repr=False)
class Softmax(LinearPredictor, DiscreteCPD):
    """p(state k) is proportional to exp(intercept[k] + weights[k] @ features).

    The features are the continuous parents and, for each discrete parent, an indicator of each
    state but its first. For collinear features, fitting takes the minimum-norm weights.
    A prior acts on the weights, and gives a state that no row shows a pseudo-count of 1/2.

    Parameters
    ----------
    states
        The labels of the node's states. By default `fit` takes them from the data.
    parents
        The names of the parents, discrete or continuous.
    weights, intercept
        Shapes (states, features) and (states,). Two states have one row only, which gives the
        log-odds of the second; it may be written as (features,) and a number. Labelled ones,
        such as parts of `to_frame()`, are matched by label.
    basis
        Maps the continuous parents (rows, columns) to features, as `Polynomial` does.
    fixed
        The names of given parameters that fitting leaves alone.
    max_iter, tol
        Ways to stop Newton's method early: after so many steps, or when the next would gain less
        than tol² of the objective. By default it goes on to the limit of rounding, tol = 1e-8.

    Examples
    --------
    >>> import pandas as pd, bnbook as bn
    >>> rows = pd.DataFrame({"hours": [1, 2, 3, 4, 5, 6], "passed": [0, 0, 1, 0, 1, 1]})
    >>> net = bn.Network({"hours": bn.Input(), "passed": bn.Softmax(parents=["hours"])})
    >>> bn.fit(net, rows)["passed"].to_frame().round(2)
    passed        1
    intercept -4.25
    hours      1.21
    """

    separation = "the parents separate its states, at least in part"

    states: Any = None
    parents: Any = ()

    def __post_init__(self) -> None:
        vars(self)["states"] = as_states(self.states)
        super().__post_init__()

    def attached(self, family: Family) -> Self:
        """Check that given parameters have a choice of states. Until then, more may turn up."""
        if self.intercept is not None:
            self._check_choice(family)
        return super().attached(family)

    def _check_choice(self, family: Family) -> None:
        if len(self.states) == 1:
            raise ValueError(
                f"{family.describe()} has only one class, {self.states[0]!r}. "
                "A softmax needs at least two."
            )

    def log_probs(self, data: Data) -> Floats:
        """Normalise the scores."""
        eta = self.predictor(data)
        return log_normalised(np.insert(eta, 0, 0, axis=0) if len(eta) == 1 else eta, axis=0).T

    def maximise(
        self, statistics: Rows, prior: WeightPrior | None, rng: np.random.Generator
    ) -> Self:
        """Run Newton's method, from the present parameters if there are any."""
        self._check_choice(self.family)
        data = statistics.data(self.family).without_zero_weights()
        absent = np.flatnonzero(tally(data, [self.family.node], None) == 0)
        if len(absent) and "intercept" not in self.fixed:
            if prior is None:
                raise ValueError(
                    f"No row gives {self.family.describe()} the class "
                    f"{listing(self.states[code] for code in absent)}, so no finite estimate "
                    "exists for its intercept. Drop that state, or use prior=bn.GaussianPrior(1)."
                )
            data = self._with_imagined(data, absent)
        return self._newton(data, prior)

    def _with_imagined(self, data: Data, absent: Ints) -> Data:
        """Give each absent state a pseudo-count, spread over the parents' values in the rows."""
        numbers = data.n * len(absent) * (len(self.states) + self.n_features)
        check_size(numbers, f"The fit of {self.family.describe()}", "Drop the states with no rows.")
        rows = Rows.of(self.family, data)
        shares = rows.weights * PSEUDO_COUNT / rows.weights.sum()
        imagined = (Rows((*rows.values[:-1], np.full(data.n, code)), shares) for code in absent)
        return sum(imagined, rows).data(self.family)
