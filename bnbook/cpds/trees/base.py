"""What a tree and a forest share: the rules of growth, and averaging over leaves."""

import math
import numbers
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bnbook.arrays import log
from bnbook.cpds.base import DiscreteCPD
from bnbook.cpds.declarations import as_parameter
from bnbook.cpds.trees.growing import Limits, Training, imagined_counts
from bnbook.cpds.trees.nodes import Nodes, matrix, states_by_column
from bnbook.errors import check_count, check_range, unknown
from bnbook.priors import TablePrior
from bnbook.types import Floats, Ints, State
from bnbook.variables import Data, Family

CRITERIA = ("entropy", "gini", "log_loss")
FEATURE_RULES = {"sqrt": math.sqrt, "log2": math.log2}
CHUNK_CELLS = 2**18  # so many numbers stay in the cache while every tree reads them


class TreeCPD(DiscreteCPD):
    """A CPD that averages the leaves of one tree or of many. `Tree` explains the arguments."""

    prior_types = (TablePrior,)

    def __init__(
        self,
        states: Iterable[State] | None,
        parents: str | Sequence[str],
        criterion: str,
        max_depth: int | None,
        min_samples_split: float,
        min_samples_leaf: float,
        min_weight_fraction_leaf: float,
        min_impurity_decrease: float,
        max_features: float | str | None,
        state_weights: ArrayLike | None,
    ) -> None:
        super().__init__(states, parents)
        if criterion not in CRITERIA:
            raise unknown("criterion", criterion, CRITERIA)
        if max_depth is not None:
            check_count("max_depth", max_depth)
        check_amount("min_samples_split", min_samples_split, least=2)
        check_amount("min_samples_leaf", min_samples_leaf)
        check_range("min_weight_fraction_leaf", min_weight_fraction_leaf, 0.5)
        check_range("min_impurity_decrease", min_impurity_decrease, math.inf)
        if isinstance(max_features, str):
            if max_features not in FEATURE_RULES:
                raise unknown("max_features", max_features, FEATURE_RULES)
        elif max_features is not None:
            check_amount("max_features", max_features)
        self.criterion: str = criterion
        self.max_depth: int | None = max_depth
        self.min_samples_split: float = min_samples_split
        self.min_samples_leaf: float = min_samples_leaf
        self.min_weight_fraction_leaf: float = min_weight_fraction_leaf
        self.min_impurity_decrease: float = min_impurity_decrease
        self.max_features: float | str | None = max_features
        self.state_weights: Floats | None = as_parameter("state_weights", state_weights)

    def attached(self, family: Family) -> Self:
        """Check that the state weights suit the node."""
        given = self.state_weights
        if given is not None and not (
            given.shape == (family.node.size or given.size,)
            and (np.isfinite(given) & (given >= 0)).all()
        ):
            raise ValueError(
                f"The state_weights (class_weight) of {family.describe()} must be one finite "
                f"number of zero or more for each state, not {given.tolist()}."
            )
        return self.replace(family=family)

    @property
    @abstractmethod
    def members(self) -> tuple[Nodes, ...]:
        """The trees whose leaves are averaged."""

    @property
    def n_parameters(self) -> int:
        """Each leaf is a distribution. The questions are structure, and are not counted."""
        if not self.members:
            raise ValueError(f"The leaves of {self.family.describe()} are unknown until fitted.")
        return sum(nodes.n_leaves for nodes in self.members) * (len(self.states) - 1)

    @property
    def importances(self) -> Floats:
        """Each column's share of the impurity that growth removed, averaged over the trees."""
        total = np.zeros(len(states_by_column(self.family)))
        for nodes in self.members:
            gains = np.bincount(nodes.column + 1, nodes.gain, len(total) + 1)[1:]
            total += gains / (gains.sum() or 1)
        return total / (total.sum() or 1)

    def log_probs(self, data: Data) -> Floats:
        """Follow the parents' values to a leaf of each tree."""
        return log(self.probabilities(matrix(self.family, data)))

    def probabilities(self, X: Floats) -> Floats:
        """Return the mean leaf for each row of the parents' columns, with states as codes."""
        from bnbook.cpds.trees.descent import add_rows

        n_states, total = states_by_column(self.family), np.zeros((len(X), len(self.states)))
        step, many = max(256, CHUNK_CELLS // max(X.shape[1], total.shape[1])), len(self.members) > 1

        def fill(start: int) -> None:
            chunk, part = X[start : start + step], total[start : start + step]
            if many:
                chunk = np.ascontiguousarray(chunk)
            for nodes in self.members:
                assert nodes.probs is not None
                add_rows(part, nodes.probs, nodes.leaves(chunk, n_states))
            if many:
                part /= len(self.members)

        self._map(fill, range(0, len(X), step))
        return total

    def log_prior(self, prior: TablePrior) -> float:
        """Return the log-likelihood of the imagined counts, averaged over the trees."""
        terms = [
            np.vdot(imagined_counts(nodes, self.family.node, prior), log(nodes.probs))
            for nodes in self.members
            if nodes.probs is not None
        ]
        return float(np.mean(terms))

    def _map(self, function: Any, items: Sequence[Any]) -> list[Any]:
        return [function(item) for item in items]

    def _weights(self, data: Data) -> tuple[Floats, Floats]:
        """Return each row's weight in the leaves, and its size: how many rows it stands for."""
        weights = np.require(data.row_weights, float, ["C", "W"])
        # A light row is still a row, or weights that sum to one would forbid every question.
        sizes = weights if weights.min() >= 1 else weights.clip(1)
        if self.state_weights is not None:
            weights = weights * self.state_weights[self._labels(data)]
        if not weights.any():
            raise ValueError(f"Every row of {self.family.describe()} has weight zero.")
        return weights, sizes

    def _labels(self, data: Data) -> Ints:
        return data.of(self.family.node)

    def _training(self, data: Data) -> Training:
        X, n_states = matrix(self.family, data), states_by_column(self.family)
        return Training.of(X, n_states, self._labels(data), self.criterion)

    def _limits(self, n_rows: float, n_columns: int) -> Limits:
        tried = n_columns if self.max_features is None else self.max_features
        if isinstance(tried, str):
            tried = int(FEATURE_RULES[tried](max(n_columns, 1)))
        return Limits(
            2**31 if self.max_depth is None else int(min(self.max_depth, 2**31)),
            int(max(1, min(amount(tried, n_columns), n_columns))),
            float(math.ceil(amount(self.min_samples_split, n_rows))),
            float(math.ceil(amount(self.min_samples_leaf, n_rows))),
            self.min_weight_fraction_leaf,
            self.min_impurity_decrease,
        )


def check_amount(name: str, value: Any, least: int = 1) -> None:
    """Refuse an argument that is neither a count nor a fraction."""
    whole = isinstance(value, numbers.Integral)
    if not (value >= least if whole else isinstance(value, numbers.Real) and 0 < float(value) <= 1):
        raise ValueError(
            f"{name} must be a whole number of at least {least} or a fraction in (0, 1], "
            f"not {value!r}."
        )


def amount(value: float, whole: float) -> float:
    """Read an integer as a count, and a float as a fraction of the whole."""
    return value if isinstance(value, int | np.integer) else value * whole
