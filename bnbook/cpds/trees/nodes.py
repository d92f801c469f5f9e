"""A tree as flat arrays, and the columns that its questions ask about."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bnbook.cpds.table import as_distributions
from bnbook.types import Array, Flags, Floats, Ints, frozen
from bnbook.variables import Data, Family, Variable

KINDS = {
    "column": np.int32,
    "child": np.int32,
    "threshold": np.float64,
    "goes_right": np.bool_,
    "gain": np.float64,
    "weight": np.float64,
    "probs": np.float64,
}


@dataclass(frozen=True, eq=False)
class Nodes:
    """A binary tree whose root is node 0. It knows parents and states only by position.

    Attributes
    ----------
    column
        The column that each node asks about, or -1 at a leaf.
    child
        A question's left child, which its right child follows. At a leaf, the leaf's number.
    threshold, goes_right
        A number above the threshold goes right. A state does if ``goes_right[threshold + code]``.
    gain
        The impurity that each node removed when it was grown.
    weight, probs
        For each leaf, the weight of the rows that it was fitted to, and its distribution.
    """

    column: Ints
    child: Ints
    threshold: Floats
    goes_right: Flags
    gain: Floats
    weight: Floats
    probs: Floats | None = None

    def __post_init__(self) -> None:
        for name, kind in KINDS.items():
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, _frozen(name, given, kind))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Nodes) and all(
            np.array_equal(getattr(self, name), getattr(other, name)) for name in KINDS
        )

    def __repr__(self) -> str:
        return f"<{self.n_leaves:,} leaves>"

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return len(self.weight)

    def below(self, node: int) -> tuple[Ints, int]:
        """Return the numbers of the leaves under a node, and the most questions on a way down."""
        level, leaves = np.array([node]), []
        while len(level):
            asks, child = self.column[level] >= 0, self.child[level]
            leaves.append(child[~asks])
            level = np.concatenate([child[asks], child[asks] + 1])
        return np.concatenate(leaves), len(leaves) - 1

    def leaves(self, X: Floats, n_states: Ints) -> Ints:
        """Return the number of the leaf that each row reaches."""
        from bnbook.cpds.trees.descent import descend

        if X.shape[1] != len(n_states):
            raise ValueError(f"The tree takes {len(n_states)} columns, not {X.shape[1]}.")
        X = X.view()
        X.flags.writeable = False  # fewer kinds of array to compile for
        found = np.zeros(len(X), np.int32)
        descend(X, n_states, self.column, self.child, self.threshold, self.goes_right, found)
        return found

    def checked(self, family: Family) -> Self:
        """Refuse arrays on which a walk from the root could stray or fail to end."""
        if fault := self._fault(states_by_column(family), family.node.size):
            raise ValueError(f"The tree of {family.describe()} is malformed: {fault}.")
        if self.probs is None:
            return self
        return replace(self, probs=as_distributions(self.probs, Family(family.node, ())))

    def _fault(self, n_states: Ints, size: int) -> str | None:
        n = self.column.size
        shapes = [each.shape for each in (self.column, self.child, self.threshold, self.gain)]
        if shapes != [(n,)] * 4 or n % 2 == 0 or self.goes_right.ndim != 1:
            return "its arrays need one entry for each of an odd number of nodes"
        leaves = n // 2 + 1
        if self.weight.shape != (leaves,) or not (self.weight >= 0).all():
            return f"it needs a weight of zero or more for each of {leaves} leaves"
        if self.probs is not None and self.probs.shape != (leaves, size):
            return f"its probs have shape {self.probs.shape}, not {(leaves, size)}"
        if self.column.min() < -1 or self.column.max() >= len(n_states):
            return f"it asks about a column beyond the {len(n_states)} of its parents"
        asks = self.column >= 0
        if not (
            (self.child[asks] > np.flatnonzero(asks)).all()
            and np.array_equal(np.sort(self.child[asks]), np.arange(1, n, 2))
            and np.array_equal(np.sort(self.child[~asks]), np.arange(leaves))
        ):
            return "each node must follow its one parent, and each leaf have a number of its own"
        states, start = n_states[self.column[asks]], self.threshold[asks]
        inside = (start >= 0) & (start + states <= len(self.goes_right))
        if not (np.isfinite(start) & (inside | (states == 0))).all():
            return "a threshold is not finite, or points outside goes_right"
        return None


def _frozen(name: str, given: object, kind: type) -> Array:
    array = np.asarray(given)
    if array.dtype != kind:
        with np.errstate(invalid="ignore"):
            if array.dtype.kind not in "biuf" or (array.astype(kind) != array).any():
                raise ValueError(f"A tree's {name} must be numbers of type {kind.__name__}.")
    if array.dtype != kind or array.flags.writeable or not array.flags.owndata:
        return frozen(array, kind)
    return array


def columns(family: Family) -> list[tuple[str, Variable]]:
    """Name what a tree can ask about: each discrete parent, and each column of the others."""
    return [(name, parent) for parent in family.parents for name in parent.columns]


def states_by_column(family: Family) -> Ints:
    """Count the states of each column. A number has none."""
    sizes = np.array([len(parent.states or ()) for parent in family.parents], np.int64)
    return sizes.repeat([len(parent.columns) for parent in family.parents])


def matrix(family: Family, data: Data) -> Floats:
    """Put the columns side by side, with a state as its code."""
    blocks = [data.of(parent) for parent in family.parents]
    if len(blocks) == 1 and blocks[0].ndim == 2:
        return blocks[0]
    return np.column_stack([np.empty((data.n, 0)), *blocks])
