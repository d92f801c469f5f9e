"""A tree as flat arrays, and the columns that it splits on."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from bnbook.cpds.table import as_distributions
from bnbook.types import Flags, Floats, Ints, frozen
from bnbook.variables import Data, Family, Variable

TYPES = {"column": np.int32, "child": np.int32, "goes_right": np.bool_}  # the rest are floats


class Questions(NamedTuple):
    """What each of some nodes asks."""

    column: Ints  # -1 at a leaf
    threshold: Floats  # if that column is a number
    subset: Flags  # (nodes, states): otherwise, the states that go right
    gain: Floats

    def except_at(self, leaves: Flags) -> Self:
        """Ask nothing at some of the nodes."""
        column, gain = np.where(leaves, -1, self.column), np.where(leaves, 0, self.gain.clip(0))
        return self._replace(column=column, gain=gain)


@dataclass(frozen=True, eq=False)
class Nodes:
    """A binary tree whose root is node 0. It knows parents and states only by position.

    Attributes
    ----------
    column
        The column that each node asks about, or -1 at a leaf.
    child
        A split's left child, which its right child follows. At a leaf, the leaf's number.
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
        for name, given in vars(self).items():
            if given is not None:
                vars(self)[name] = array = frozen(np.asarray(given), TYPES.get(name, float))
                if not np.array_equal(array, given):
                    raise ValueError(f"A tree's {name} must be numbers of type {array.dtype}.")

    def __eq__(self, other: object) -> bool:
        alike = isinstance(other, Nodes)
        return alike and all(map(np.array_equal, vars(self).values(), vars(other).values()))

    def __repr__(self) -> str:
        return f"<{len(self.weight):,} leaves>"

    @classmethod
    def of(cls, questions: Questions, n_states: Ints) -> Self:
        """Link nodes that are listed a depth at a time, from left to right."""
        column, threshold, subset, gain = questions
        asks, states = column >= 0, np.append(n_states, 0)[column]
        # The children of the i-th split are nodes 2i - 1 and 2i.
        child = np.where(asks, 2 * asks.cumsum(), (~asks).cumsum()) - 1
        threshold = np.where(states, states.cumsum() - states, np.where(asks, threshold, 0))
        goes_right = subset[np.arange(subset.shape[1]) < states[:, None]]
        return cls(column, child, threshold, goes_right, gain, np.zeros((~asks).sum()))

    def below(self, node: int) -> tuple[Ints, int]:
        """Return the numbers of the leaves under a node, and the most splits on a way down."""
        level, leaves = np.array([node]), []
        while len(level):
            asks, child = self.column[level] >= 0, self.child[level]
            leaves.append(child[~asks])
            level = np.concatenate([child[asks], child[asks] + 1])
        return np.concatenate(leaves), len(leaves) - 1

    def leaves(self, X: Floats, n_states: Ints) -> Ints:
        """Return the number of the leaf that each row reaches."""
        from bnbook.cpds.trees.loops import descend

        if X.shape[1] != len(n_states):
            raise ValueError(f"The tree takes {len(n_states)} columns, not {X.shape[1]}.")
        found = np.empty(len(X), int)
        descend(X, n_states, (self.column, self.child, self.threshold, self.goes_right), found)
        return found

    def checked(self, family: Family) -> Self:
        """Refuse arrays on which a walk from the root could stray or fail to end."""
        n_states, n, asks = states_by_column(family), self.column.size, self.column >= 0
        if not (
            self.column.shape == self.child.shape == self.threshold.shape == self.gain.shape == (n,)
            and (self.weight.shape, self.goes_right.ndim) == ((n // 2 + 1,), 1)
            and (self.probs is None or self.probs.shape == (n // 2 + 1, family.node.size))
            and (self.weight >= 0).all()
            # Each node follows its one parent, and each leaf has a number of its own.
            and (self.child > np.arange(n))[asks].all()
            and np.array_equal(np.sort(self.child[asks]), np.arange(1, n, 2))
            and np.array_equal(np.sort(self.child[~asks]), np.arange(n // 2 + 1))
            # Each split is on a column of the parents, and its states lie in goes_right.
            and -1 <= self.column.min() <= self.column.max() < len(n_states)
            and np.isfinite(start := self.threshold[asks]).all()
            and (start[(states := n_states[self.column[asks]]) > 0] >= 0).all()
            and ((start + states)[states > 0] <= len(self.goes_right)).all()
        ):
            raise ValueError(f"The tree of {family.describe()} is malformed, or has other parents.")
        if self.probs is None:
            return self
        return replace(self, probs=as_distributions(self.probs, Family(family.node, ())))


def columns(family: Family) -> list[tuple[str, Variable]]:
    """Name what a tree can ask about: each discrete parent, and each column of the others."""
    return [(name, parent) for parent in family.parents for name in parent.columns]


def states_by_column(family: Family) -> Ints:
    """Count the states of each column. A number has none."""
    return np.array([len(parent.states or ()) for _, parent in columns(family)], int)


def matrix(family: Family, data: Data) -> Floats:
    """Put the columns side by side, with a state as its code."""
    return np.column_stack([np.empty((data.n, 0)), *map(data.of, family.parents)])
