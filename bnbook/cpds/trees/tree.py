"""The tree: a table in which many states of the parents share one row."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from bnbook.cpds.table import Table
from bnbook.cpds.trees.base import TreeCPD
from bnbook.cpds.trees.nodes import Nodes, matrix, states_by_column
from bnbook.cpds.trees.outline import as_text, entries
from bnbook.cpds.trees.splits import as_nodes, subtree
from bnbook.errors import check_size
from bnbook.priors import TablePrior
from bnbook.statistics import Rows
from bnbook.types import Floats
from bnbook.variables import Family


@dataclass(eq=False, repr=False)
class Tree(TreeCPD):
    """The distribution of a discrete node, given by a decision tree on its parents.

    A split sends a subset of a discrete parent's states one way, or compares a number with a
    threshold. `fit` keeps the splits of a tree that was written by hand or made from a table,
    and estimates its leaves. Any other tree it grows afresh each time, by taking the best
    split at each node; the seed breaks ties. `K2` and `BDeu` smooth the leaves as if each were
    a row of a table, and have no effect on the splits.

    Parameters
    ----------
    states, parents
        As for `Table`, but a parent may also be a number or a vector of numbers.
    root
        A hand-written `Split`. In a network it becomes flat arrays, `Nodes`.
    grow
        Whether `fit` chooses the splits. By default it does unless `root` is given.
    criterion : {"entropy", "gini", "log_loss"}
        The impurity that a split should reduce. Entropy, also called log loss, is in bits,
        and picks the split with the largest information gain, which raises the likelihood most.
    max_depth
        The most binary splits on the way to a leaf.
    min_samples_split, min_samples_leaf
        The fewest samples that are split, and the fewest in a leaf: a count, or a fraction of all.
        A sample counts once, whatever its weight.
    min_weight_fraction_leaf
        The least share of the total weight in a leaf.
    min_impurity_decrease
        The least that a split must reduce the mean impurity of all the samples.
    max_features : int, float, "sqrt" or "log2", optional
        How many of the columns that vary are drawn for each node to choose from. All by default.
    state_weights
        A factor on the weight of the samples in each state: a list, or {state: factor}.

    Notes
    -----
    Every subset of up to ten states is tried. More are put in order of how often they show the
    node's commonest state and cut once, which is still exact for a node of two states.

    Examples
    --------
    >>> import bnbook as bn
    >>> weather = bn.Split("weather", {"good": [0.3, 0.7], "bad": [0.5, 0.5]})
    >>> root = bn.Split("mood", {"bad": [1, 0], "good": weather})
    >>> net = bn.Network({
    ...     "mood": bn.Table(["good", "bad"], probs=[0.8, 0.2]),
    ...     "weather": bn.Table(["good", "bad"], probs=[0.6, 0.4]),
    ...     "X": bn.Tree(["home", "out"], ["mood", "weather"], root),
    ... })
    >>> net["X"]
    Tree of X
      mood = bad → home: 1, out: 0
      mood = good
        weather = good → home: 0.3, out: 0.7
        weather = bad → home: 0.5, out: 0.5
    >>> table = net["X"].to_table()
    >>> table.n_parameters, bn.Tree.from_table(table).n_parameters
    (4, 3)
    """

    parameter_names = ("root",)

    root: Any = None
    grow: bool | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        root = self.root if isinstance(self.root, Nodes) else subtree(self.root)
        vars(self).update(root=root, grow=root is None if self.grow is None else bool(self.grow))
        if not self.grow:
            if root is None:
                raise ValueError("A tree with grow=False needs its splits: root=bn.Split(...).")
            # Fitting will not replace these splits, so nodes that share them must agree.
            vars(self).update(parameter_names=())

    @classmethod
    def from_table(cls, table: Table) -> Self:
        """Compress a network's table without loss, by growing a tree that tells its rows apart.

        Parameters
        ----------
        table
            A table with known probabilities, taken from a network as ``net["node"]``.
        """
        if not (isinstance(table, Table) and table.fitted and hasattr(table, "family")):
            raise ValueError('from_table takes a fitted table from a network, such as net["X"].')
        family, tree = table.family, cls(table.states, table.parents).attached(table.family)
        X, kinds = _every_cell(family), np.unique(table.rows, axis=0, return_inverse=True)[1]
        for axis in range(X.shape[1]):
            # A tie between splits must not go to a parent that never matters.
            X[:, axis] *= np.diff(kinds.reshape(family.parent_shape), axis=axis).any()
        nodes = tree._grower(X, kinds.ravel())(np.ones(len(X)), np.random.default_rng(0))
        first_rows = np.unique(nodes.leaves(X, states_by_column(family)), return_index=True)[1]
        root = replace(nodes, probs=table.rows[first_rows])
        return cls(table.states, table.parents, root).attached(family)

    def to_table(self) -> Table:
        """Write the tree out in full. Every parent must be discrete."""
        if not self.fitted:
            raise ValueError("Only a tree that has probabilities and is in a network has a table.")
        Table(self.states, self.parents).attached(self.family)  # refuses numbers, and great size
        probs = self.probabilities(_every_cell(self.family)).reshape(self.family.shape)
        return Table(self.states, self.parents, probs).attached(self.family)

    def attached(self, family: Family) -> Self:
        """Check the tree against its family, as soon as all the states are known."""
        root = self.root
        if root is not None and family.states_known:
            root = root.checked(family) if isinstance(root, Nodes) else as_nodes(root, family)
        elif isinstance(root, Nodes):
            raise ValueError(f"The tree of {family.describe()} needs all its states declared.")
        return super().attached(family).replace(root=root)

    @property
    def members(self) -> tuple[Nodes, ...]:
        """The one tree, once it is in a network and has splits."""
        return (self.root,) if isinstance(self.root, Nodes) and hasattr(self, "family") else ()

    @property
    def nodes(self) -> Nodes:
        """The tree as arrays."""
        if not self.members:
            raise ValueError('The tree has no splits yet. Take net["X"] from a fitted network.')
        return self.members[0]

    @property
    def fitted(self) -> bool:
        """Whether there are splits, and probabilities at the leaves."""
        return bool(self.members) and self.nodes.probs is not None

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return len(self.nodes.weight)

    @property
    def depth(self) -> int:
        """The most binary splits on the way to a leaf."""
        return self.nodes.below(0)[1]

    def maximise(self, statistics: Rows, prior: Any, rng: np.random.Generator) -> Self:
        """Grow the splits, unless they were given, then count the samples at each leaf."""
        X, y, weights = self._rows(statistics.data(self.family))
        nodes = self._grower(X, y)(weights, rng) if self.grow else self.nodes
        return self.replace(root=self._with_leaves(nodes, X, y, weights, prior))

    def refit_leaves(self, statistics: Rows, prior: TablePrior | None) -> Self:
        """Keep the splits, and count the samples at each leaf."""
        rows = self._rows(statistics.data(self.family))
        return self.replace(root=self._with_leaves(self.nodes, *rows, prior))

    def unseen(self, statistics: Rows) -> list[tuple[int, ...]]:
        """For each given leaf that no sample reaches, name parent states that lead to it."""
        if self.grow:
            return []
        nodes, n_states = self.nodes, states_by_column(self.family)
        reached = set(nodes.leaves(matrix(self.family, statistics.data(self.family)), n_states))
        return [
            tuple(int(np.argmax(entry.possible.get(c, 0))) for c, n in enumerate(n_states) if n)
            for entry in entries(nodes, self.family)
            if entry.question is None and nodes.child[entry.node] not in reached
        ]

    def to_text(self, max_depth: int | None = None) -> str:
        """Write the tree as indented lines: by default, as deep as 32 leaves allow.

        Parameters
        ----------
        max_depth
            How many levels of splits to write.
        """
        return as_text(self.nodes, self.family, max_depth)

    def __repr__(self) -> str:
        return self.to_text() if self.members else super().__repr__()


def _every_cell(family: Family) -> Floats:
    """List the joint states of the parents as rows of codes, the last varying fastest."""
    shape, what = family.parent_shape, f"The list of the parents' states at {family.describe()}"
    check_size(math.prod(shape) * len(shape), what, "Use fewer parents or states.")
    return np.indices(shape, float).reshape(len(shape), math.prod(shape)).T.copy()
