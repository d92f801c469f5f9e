"""What a tree and a forest share: the rows that they fit, and the distributions at the leaves."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np

from bnbook.arrays import log
from bnbook.cpds.base import DiscreteCPD
from bnbook.cpds.declarations import as_names, as_parameter, as_states
from bnbook.cpds.trees.nodes import Nodes, matrix, states_by_column
from bnbook.cpds.trees.rules import GrowthRules
from bnbook.cpds.trees.splits import by_state
from bnbook.errors import check_range, check_size
from bnbook.priors import TablePrior
from bnbook.types import Floats, frozen
from bnbook.variables import Data, Family, Variable


@dataclass(eq=False, repr=False)
class TreeCPD(GrowthRules, DiscreteCPD):
    """A CPD that averages the leaves of its `members`. `Tree` explains the arguments."""

    prior_types = (TablePrior,)

    states: Any = None
    parents: Any = ()
    _: KW_ONLY
    state_weights: Any = None

    def __post_init__(self) -> None:
        self._check_rules()
        vars(self).update(states=as_states(self.states), parents=as_names("parents", self.parents))
        vars(self).update(state_weights=as_parameter("state_weights", self.state_weights))

    def attached(self, family: Family) -> Self:
        """Check that the state weights suit the node."""
        factors = self.state_weights
        if factors is not None and family.node.size:
            what = f"the state_weights (class_weight) of {family.describe()}"
            for factor in (factors := frozen(by_state(factors, family.node, what, "number"))):
                check_range(f"Each of {what}", float(factor))
        return self.replace(family=family, state_weights=factors)

    @property
    def members(self) -> tuple[Nodes, ...]:
        """The trees whose leaves are averaged."""
        raise NotImplementedError

    @property
    def n_parameters(self) -> int:
        """Each leaf is a distribution. The splits are structure, and are not counted."""
        if not self.members:
            raise ValueError(f"The leaves of {self.family.describe()} are unknown until fitted.")
        return sum(len(nodes.weight) for nodes in self.members) * (len(self.states) - 1)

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
        X, n_states = np.ascontiguousarray(X, float), states_by_column(self.family)
        each = self._map(lambda tree: tree.probs.take(tree.leaves(X, n_states), 0), self.members)
        return np.asarray(sum(each) / len(self.members))

    def log_prior(self, prior: TablePrior) -> float:
        """Return the log-likelihood of the pseudo-counts, averaged over the trees."""
        trees: Any = self.members
        return float(np.mean([np.vdot(self._pseudo_counts(t, prior), log(t.probs)) for t in trees]))

    def _map(self, function: Callable[[Any], Any], items: Any) -> Iterable[Any]:
        return map(function, items)

    def _rows(self, data: Data) -> tuple[Floats, Any, Floats]:
        """Return the parents' columns, the node's states and the weights of some rows."""
        node, weights = self.family.node, data.row_weights
        if self.state_weights is not None:
            weights = weights * self.state_weights[data.of(node)]
        if not weights.any():
            raise ValueError(f"Every row of {self.family.describe()} has weight zero.")
        return matrix(self.family, data), data.of(node), weights

    def _grower(self, X: Floats, y: Any) -> Callable[[Floats, np.random.Generator], Nodes]:
        from bnbook.cpds.trees.growing import grower  # which loads numba

        return grower(X, states_by_column(self.family), y, self)

    def _with_leaves(self, nodes: Nodes, X: Floats, y: Any, weights: Floats, prior: Any) -> Nodes:
        """Estimate each leaf as a table does its rows: count, and divide by the total."""
        n, size = len(nodes.weight), len(self.states)
        check_size(n * size, f"The tree of {self.family.describe()}", "Set max_depth.")
        cells = nodes.leaves(X, states_by_column(self.family)) * size + y
        counts: Any = np.bincount(cells, weights, n * size).reshape(n, size)
        weight = counts.sum(axis=1)
        counts += self._pseudo_counts(nodes, prior) if prior else (weight == 0)[:, None]
        return replace(nodes, weight=weight, probs=counts / counts.sum(axis=1, keepdims=True))

    def _pseudo_counts(self, nodes: Nodes, prior: TablePrior) -> Floats:
        """Apply a prior as to a table with one row for each leaf."""
        leaf = Variable("leaf", tuple(range(len(nodes.weight))), ("leaf",))
        try:
            return prior.pseudo_counts(Family(self.family.node, (leaf,)))
        except ValueError as error:
            raise ValueError(
                f"A {type(prior).__name__} prior does not fit the leaves of the tree at "
                f"{self.family.describe()}. Use one that treats all alike, such as bn.BDeu(5)."
            ) from error
