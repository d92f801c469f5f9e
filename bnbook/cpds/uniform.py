"""The uniform CPD, on the interval from zero to θ."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd

from bnbook.cpds.base import ContinuousCPD
from bnbook.cpds.cells import by_state, discrete_parents, empty_cells, refuse_values
from bnbook.cpds.declarations import as_parameter, shaped
from bnbook.errors import check_size
from bnbook.priors import Pareto
from bnbook.statistics.totals import Maxima
from bnbook.types import Floats, Parameter, frozen
from bnbook.variables import Data, Family


class Uniform(ContinuousCPD):
    """A number that is equally likely to be anywhere in [0, theta].

    Parameters
    ----------
    parents
        The names of the parents, which are discrete.
    theta
        The upper end: a number, or an array with an axis for each parent.

    Examples
    --------
    >>> import pandas as pd, bnbook as bn
    >>> net = bn.Network({"wait": bn.Uniform()})
    >>> float(bn.fit(net, pd.DataFrame({"wait": [2.5, 7.0, 4.1]}))["wait"].theta)
    7.0
    """

    parameter_names = ("theta",)
    prior_types = (Pareto,)

    def __init__(
        self, parents: str | Sequence[str] = (), *, theta: Parameter | None = None
    ) -> None:
        super().__init__(parents)
        self.theta = as_parameter("theta", theta)

    def attached(self, family: Family) -> Self:
        """Check that the parents are discrete and that theta is positive."""
        what = f"The uniform node {family.describe()}"
        parents = discrete_parents(family, what)
        check_size(math.prod(family.parent_shape), what, "Give it fewer parents.")
        if self.theta is None or not family.states_known:
            return self.replace(family=family)
        theta = shaped("theta", self.theta, parents, family)
        if (theta <= 0).any():
            raise ValueError(f"The theta of {family.describe()} must be positive.")
        return self.replace(family=family, theta=theta)

    @property
    def n_parameters(self) -> int:
        """One for each joint state of the parents."""
        return math.prod(self.family.parent_shape)

    def check_values(self, values: Floats) -> None:
        """Refuse negative numbers."""
        refuse_values(values < 0, values, self.family, "must not be negative")

    def _ends(self, data: Data) -> Floats:
        return np.asarray(self.theta).reshape(-1, 1)[data.cells(self.family.parents)]

    def log_prob(self, data: Data) -> Floats:
        """The density is 1 / theta inside the interval, and zero outside."""
        x, theta = data.of(self.family.node), self._ends(data)
        return np.where((x >= 0) & (x <= theta), -np.log(theta), -np.inf)[:, 0]

    def moments(self, data: Data) -> tuple[Floats, Floats]:
        """Return theta / 2 and theta² / 12."""
        theta = self._ends(data)
        return theta / 2, theta**2 / 12

    def sample(self, data: Data, rng: np.random.Generator) -> Floats:
        """Stretch a draw from [0, 1]."""
        return self._ends(data) * rng.random((data.n, 1))

    def statistics(self, data: Data) -> Maxima:
        """Keep the weight and the largest value in each cell."""
        return Maxima.of(self.family, data)

    def maximise(self, statistics: Maxima, prior: Pareto | None, rng: np.random.Generator) -> Self:
        """Take the shortest interval that holds every row."""
        if prior:
            posterior = prior.for_cells(self.family).update(statistics)
            return self.replace(theta=frozen(posterior.mode()))
        theta = np.where(statistics.weight > 0, statistics.maximum, statistics.maximum.max())
        if flat := empty_cells(theta):
            raise ValueError(
                f"No value of {self.family.describe(flat[0])} is above zero, so the likelihood "
                "grows without bound as theta shrinks. It needs a positive value."
            )
        return self.replace(theta=frozen(theta))

    def log_prior(self, prior: Pareto) -> float:
        """Return the log-density of theta, up to a constant."""
        theta, prior = self.theta, prior.for_cells(self.family)
        logs = np.where(theta < prior.scale, -np.inf, -(prior.shape + 1) * np.log(theta))
        return float(logs.sum())

    def unseen(self, statistics: Maxima) -> list[tuple[int, ...]]:
        """List the cells with no rows. They take the largest value of all."""
        return empty_cells(statistics.weight)

    def to_frame(self) -> pd.DataFrame:
        """Label theta with the states of the parents."""
        self.check_labelled()
        return by_state("theta", np.asarray(self.theta), self.family)
