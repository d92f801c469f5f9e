"""Growing a tree: ranking the rows once, running the search, and reading off its questions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from bnbook.cpds.trees.nodes import Nodes
from bnbook.errors import check_size
from bnbook.priors import TablePrior
from bnbook.types import Flags, Floats, Ints
from bnbook.variables import Family, Variable

BLOCK_CELLS = 2**14  # how many numbers are ranked in one call


class Limits(NamedTuple):
    """When the search stops, with every fraction worked out."""

    max_depth: int
    max_columns: int
    least_to_split: float
    least_in_leaf: float
    least_share_in_leaf: float  # of the weight
    least_gain: float  # per unit of weight


@dataclass(frozen=True)
class Training:
    """Rows made ready for any number of trees."""

    X: Floats
    n_states: Ints  # of each column, and 0 for a number
    labels: Ints
    ranks: Ints  # (columns, rows); equal values have equal ranks
    entropy: bool  # or else Gini's criterion

    @classmethod
    def of(cls, X: Floats, n_states: Ints, labels: Ints, criterion: str) -> Self:
        """Sort each column, for the only time."""
        ranks = np.zeros(X.shape[::-1], np.int32)
        step = max(1, BLOCK_CELLS // len(X))
        for start in range(0, len(ranks), step):
            block = np.ascontiguousarray(X[:, start : start + step].T)
            order = block.argsort(axis=1)
            order += len(X) * np.arange(len(block))[:, None]
            ordered = block.take(order)
            rises = (ordered[:, 1:] != ordered[:, :-1]).cumsum(axis=1, dtype=np.int32)
            ranks[start : start + step].reshape(-1)[order[:, 1:]] = rises
        return cls(X, n_states, labels.astype(np.int32), ranks, criterion != "gini")

    def grow(self, weights: Floats, sizes: Floats, limits: Limits, seed: int) -> tuple[Nodes, Ints]:
        """Return a tree's questions, and the leaf of each row that has any weight.

        Weights decide the purity of a node, and sizes whether it has enough rows.
        """
        rows = np.flatnonzero(weights).astype(np.int32)
        nodes, gain = self._search(rows, weights, sizes, limits, seed)
        column, child, start, stop, _, last_left, first_right = nodes.T
        asks, leaves = np.flatnonzero(column >= 0), np.flatnonzero(column < 0)
        leaves = leaves[start[leaves].argsort()]
        child[leaves] = np.arange(len(leaves))
        leaf_of = np.zeros(len(weights), np.int32)
        leaf_of[rows] = child[leaves].repeat(stop[leaves] - start[leaves])

        threshold = np.zeros(len(nodes))
        low, high = (self.X[side[asks], column[asks]] for side in (last_left, first_right))
        threshold[asks] = _between(low.astype(float), high.astype(float))
        subsets, taken = [np.zeros(0, bool)], 0
        for node in asks[self.n_states[column[asks]] > 0]:
            sides = [rows[start[each] : stop[each]] for each in (child[node], child[node] + 1)]
            subsets.append(self._subset(column[node], sides, weights))
            threshold[node], taken = taken, taken + len(subsets[-1])
        weight = np.bincount(leaf_of, weights, len(leaves)).astype(float)
        return Nodes(column, child, threshold, np.concatenate(subsets), gain, weight), leaf_of

    def _search(
        self, rows: Ints, weights: Floats, sizes: Floats, limits: Limits, seed: int
    ) -> tuple[Ints, Floats]:
        from bnbook.cpds.trees.search import grow

        n, total = len(rows), weights.sum()
        # Squares of extreme weights would overflow. A power of two rescales them exactly.
        scale = 1.0 if 1e-9 < total < 1e18 else 2.0 ** -np.frexp(total)[1]
        everyone = (self.labels, weights if scale == 1 else weights * scale, sizes)
        scratch = (
            (np.empty(n, np.int32), np.empty(n), np.empty(n)),  # a node's own rows
            np.empty(n, np.int64),  # their keys,
            np.empty(n, np.int64),  # room to sort them,
            np.empty(n, np.int32),  # and their order under the best question so far
            np.empty(2**11, np.int32),  # the sort's buckets
            np.full(self.labels.max() + 1, -1, np.int32),  # a node's own number for each label
            np.arange(len(self.ranks)),  # the columns, to be shuffled
            np.empty((2, self.labels.max() + 1)),  # each label's count, and its term
            np.empty(n),  # the purity of what lies right of each cut
        )
        discrete = self.n_states > 0 if self.n_states.any() else None  # None compiles less
        least = (limits.least_in_leaf, float(limits.least_share_in_leaf * total * scale))
        stops = (*limits[:3], least, float(limits.least_gain * total * scale))
        nodes, gain = grow(self.ranks, discrete, rows, everyone, stops, self.entropy, seed, scratch)
        return nodes, gain.clip(0) / scale

    def _subset(self, column: int, sides: Sequence[Ints], weights: Floats) -> Flags:
        """Mark the states that go right. One that no row here shows joins the heavier side."""
        right = np.full(self.n_states[column], weights[sides[1]].sum() > weights[sides[0]].sum())
        for side, rows in enumerate(sides):
            right[self.X[rows, column].astype(np.intp)] = side
        return right


def _between(low: Floats, high: Floats) -> Floats:
    """Go halfway, unless rounding would land on the higher value."""
    middle = low / 2 + high / 2
    return np.where((low <= middle) & (middle < high), middle, low)


def imagined_counts(nodes: Nodes, node: Variable, prior: TablePrior) -> Floats:
    """Apply a prior as to a table with one row for each leaf."""
    leaf = Variable("leaf", tuple(range(nodes.n_leaves)), ("leaf",))
    try:
        return prior.pseudo_counts(Family(node, (leaf,)))
    except ValueError as error:
        raise ValueError(
            f"A {type(prior).__name__} prior does not fit the leaves of the tree at {node.name!r}. "
            "Use one that treats all leaves alike, such as bn.BDeu(5)."
        ) from error


def with_leaves(
    nodes: Nodes,
    node: Variable,
    leaf_of: Ints,
    labels: Ints,
    weights: Floats,
    prior: TablePrior | None,
) -> Nodes:
    """Estimate each leaf as a table does its rows: count, and divide by the total."""
    cells = nodes.n_leaves * node.size
    check_size(cells, f"The tree of {node.name!r}", "Set max_depth or min_samples_leaf.")
    counts = np.zeros((nodes.n_leaves, node.size))
    np.add.at(counts.reshape(-1), leaf_of.astype(np.intp) * node.size + labels, weights)
    totals = weight = np.bincount(leaf_of, weights, nodes.n_leaves).astype(float)
    if prior or not weight.all():
        counts += imagined_counts(nodes, node, prior) if prior else (weight == 0)[:, None]
        totals = counts.sum(axis=1)
    counts /= totals[:, None]
    counts.flags.writeable = False
    return replace(nodes, weight=weight, probs=counts)
