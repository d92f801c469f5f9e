"""What the approximate methods return."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bnbook.errors import check_size
from bnbook.frames.writing import write_rows
from bnbook.inference.answers import Mixture, labelled
from bnbook.inference.queries import discrete_targets, targets_of
from bnbook.network import Network
from bnbook.types import Floats
from bnbook.variables import Data

# This many independent samples give any probability a standard error of at most 0.025.
ENOUGH_SAMPLES = 400


def verdict(converged: bool, complaint: str) -> bool:
    """Pass on whether a method converged, and warn its caller if not."""
    if not converged:
        warnings.warn(complaint, stacklevel=3)
    return bool(converged)


@dataclass(frozen=True, eq=False)
class Samples:
    """Weighted samples that stand for the distribution of a network given some evidence.

    Attributes
    ----------
    weights
        One for each row. They sum to one.
    effective_sample_size
        About how many independent samples would give the same precision.
    converged
        Whether they passed the checks that their method describes.
    log_evidence
        The logarithm of an unbiased estimate of p(evidence). None for Gibbs sampling.
    r_hat
        The largest split R-hat of any state. None except for Gibbs sampling.

    Examples
    --------
    >>> import bnbook as bn
    >>> samples = bn.likelihood_weighting(bn.datasets.asia(), {"either": "yes"}, seed=0)
    >>> samples.rows.shape, samples.query(["tub", "lung"]).idxmax()
    ((100000, 8), ('no', 'yes'))
    """

    _net: Network = field(repr=False)
    _data: Data = field(repr=False)
    _evidence: Data = field(repr=False)
    weights: Floats = field(repr=False)
    effective_sample_size: float
    converged: bool
    log_evidence: float | None = None
    r_hat: float | None = None

    @property
    def rows(self) -> pd.DataFrame:
        """The samples, with columns for the observed nodes too."""
        in_order = {name: self._data.values[name] for name in self._net}
        return write_rows(self._net, Data(self._data.n, in_order)).copy()

    @property
    def marginals(self) -> dict[str, Any]:
        """The distribution of every unobserved node."""
        return {name: self.query(name) for name in self._net if name not in self._evidence.values}

    def query(self, targets: str | Sequence[str]) -> Any:
        """Estimate what `bn.query` would return. For numbers: `mean()`, `var()` and `std()`.

        Parameters
        ----------
        targets
            A node's name, or a list of names.
        """
        variables = [self._net.variable(name) for name in targets_of(self._net, targets)]
        if not any(variable.discrete for variable in variables):
            columns = [column for variable in variables for column in variable.columns]
            points = self._data.numbers(variables)
            return Mixture(columns, self.weights, points, np.zeros_like(points))
        names = discrete_targets(self._net, targets)
        size = math.prod(variable.size for variable in variables)
        check_size(size, "The table of answers", "Ask about fewer nodes at once.")
        probs = np.bincount(self._data.cells(variables), self.weights, size)
        return labelled(self._net, probs / probs.sum(), names)


@dataclass(frozen=True, eq=False)
class Beliefs:
    """Approximate marginals, found by repeating an update until it changes nothing.

    Attributes
    ----------
    marginals
        The distribution of every unobserved node.
    trace
        After each sweep: the largest change in a log-message, or mean field's ELBO.
    converged
        Whether the updates stopped changing anything. That does not make the marginals exact.
    lower_bound
        Mean field's evidence lower bound (ELBO) on log p(evidence). None for belief propagation.

    Examples
    --------
    >>> import bnbook as bn
    >>> beliefs = bn.mean_field(bn.datasets.asia(), {"xray": "yes"})
    >>> beliefs.converged, beliefs.lower_bound == beliefs.trace[-1]
    (True, True)
    """

    marginals: dict[str, pd.Series] = field(repr=False)
    trace: tuple[float, ...] = field(repr=False)
    converged: bool
    lower_bound: float | None = None
