"""The random forest: the mean of trees that each saw other samples and other columns."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np

from bnbook.chunks import progress
from bnbook.cpds.trees.base import TreeCPD
from bnbook.cpds.trees.nodes import Nodes
from bnbook.cpds.trees.rules import amount, check_amount
from bnbook.cpds.trees.tree import Tree
from bnbook.errors import check_count
from bnbook.priors import TablePrior
from bnbook.statistics import Rows
from bnbook.types import Floats
from bnbook.variables import Data, Family


@dataclass(eq=False, repr=False)
class Forest(TreeCPD):
    """The mean of many trees, each grown on samples and columns drawn at random.

    Parameters
    ----------
    states, parents
        As for `Tree`.
    trees, seed
        What `fit` sets: the `Nodes` of each tree, and the seed of their random draws.
        ``forest[i]`` is one of them as a `Tree`.
    n_estimators
        How many trees to grow.
    bootstrap
        Whether each tree gets its own samples, drawn with replacement in proportion to their
        weights. A sample drawn twice has weight 2.
    max_samples
        How many samples are drawn: a count, or a fraction of all. A sample counts as its weight,
        and as at least one, so weights in the thousands make every tree see nearly the same
        samples.
    max_features
        How many columns are drawn at each node. None tries them all, which is plain bagging.
    n_jobs
        The number of threads, or -1 for one on each core. It never changes the result.
    criterion, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        As for `Tree`.
    min_impurity_decrease, state_weights
        As for `Tree`.

    Examples
    --------
    >>> import pandas as pd, bnbook as bn
    >>> rows = pd.DataFrame({"x": range(40), "y": ["low"] * 20 + ["high"] * 20})
    >>> net = bn.fit(bn.Network({"x": bn.Input(), "y": bn.Forest(parents="x")}), rows)
    >>> bn.query(net, "y", {"x": 35}).to_dict()
    {'high': 1.0, 'low': 0.0}
    """

    parameter_names = ("trees", "seed")

    trees: Any = None
    _: KW_ONLY
    seed: int | None = None
    n_estimators: int = 100
    bootstrap: bool = True
    max_samples: float | None = None
    max_features: float | str | None = "sqrt"
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("n_estimators", self.n_estimators, least=1)
        if self.max_samples is not None:
            check_amount("max_samples", self.max_samples)
            if not self.bootstrap:
                raise ValueError("max_samples needs bootstrap=True.")
        if self.n_jobs is not None and not (isinstance(self.n_jobs, Integral) and self.n_jobs):
            raise ValueError(f"n_jobs must be a number of threads, or -1, not {self.n_jobs!r}.")
        fitted = [isinstance(tree, Nodes) and tree.probs is not None for tree in self.members]
        if self.trees is not None and not (fitted and all(fitted)):
            raise ValueError("trees must list the nodes of one or more fitted trees.")

    def attached(self, family: Family) -> Self:
        """Check each tree against the family."""
        trees = self.trees and tuple(Tree(root=n).attached(family).nodes for n in self.trees)
        return super().attached(family).replace(trees=trees)

    @property
    def fitted(self) -> bool:
        """Whether there are trees."""
        return self.trees is not None

    @property
    def members(self) -> tuple[Nodes, ...]:
        """The trees as arrays."""
        return tuple(self.trees or ())

    def __getitem__(self, index: int) -> Tree:
        return Tree(self.states, self.parents, self.members[index]).replace(family=self.family)

    def maximise(self, statistics: Rows, prior: Any, rng: np.random.Generator) -> Self:
        """Grow each tree from a seed of its own, so that threads cannot change the result."""
        X, y, weights = self._rows(statistics.data(self.family))
        seed = int(rng.integers(2**32))
        draw, grow = self._sampler(X, y, weights, statistics.weights), self._grower(X, y)

        def grown(index: int) -> Nodes:
            own_rng = np.random.default_rng([seed, index])
            counts = draw(own_rng)
            return self._with_leaves(grow(counts, own_rng), X, y, counts, prior)

        trees = progress(self._map(grown, range(self.n_estimators)), "Trees", self.n_estimators)
        return self.replace(trees=tuple(trees), seed=seed)

    def refit_leaves(self, statistics: Rows, prior: TablePrior | None) -> Self:
        """Keep every tree's splits, and count all the samples at its leaves."""
        rows = self._rows(statistics.data(self.family))
        return self.replace(trees=tuple(self._with_leaves(n, *rows, prior) for n in self.trees))

    def out_of_bag(self, data: Data) -> Floats:
        """Predict each training sample from the trees that never drew it, or NaN if all did."""
        if not self.bootstrap or self.seed is None:
            raise ValueError("Out-of-bag estimates need a forest fitted with bootstrap=True.")
        (X, y, weights), total = self._rows(data), np.zeros((data.n, len(self.states)))
        draw = self._sampler(X, y, weights, data.row_weights)
        for index in range(len(self.trees)):
            unseen = draw(np.random.default_rng([self.seed, index])) == 0
            total[unseen] += self[index].probabilities(X[unseen])
        with np.errstate(invalid="ignore"):
            return np.asarray(total / total.sum(axis=1, keepdims=True))

    def _sampler(self, X: Floats, y: Any, weights: Floats, sizes: Floats) -> Callable[..., Floats]:
        """Return a function that counts how often the bootstrap draws each sample."""
        # A light row is still a row, or weights that sum to one would allow only one draw.
        n_rows = sizes[sizes > 0].clip(1).sum()
        draws = int(np.clip(amount(self.max_samples or 1.0, n_rows), 1, 2**62))
        # Equal rows lie together, so a seed draws alike from a row of weight 2 and from two copies.
        order = np.lexsort([y, *X.T])
        order = order[weights[order] > 0]
        edges = np.append(0, weights[order].cumsum())

        def draw(rng: np.random.Generator) -> Floats:
            if draws > max(len(order), 2**20):  # the same distribution, in time that is bounded
                counts = rng.multinomial(draws, weights[order] / edges[-1])
            else:
                counts = np.diff(np.sort(rng.random(draws)).searchsorted(edges / edges[-1]))
            return np.bincount(order, counts, len(y)).astype(float)

        return draw if self.bootstrap else lambda rng: weights

    def _map(self, function: Callable[[Any], Any], items: Any) -> Iterable[Any]:
        from joblib import Parallel, delayed

        threads = Parallel(self.n_jobs, require="sharedmem", return_as="generator")
        yield from (threads(map(delayed(function), items)))

    def __repr__(self) -> str:
        leaves = sum(len(nodes.weight) for nodes in self.members)
        summary = f"<Forest of {len(self.members):,} trees, with {leaves:,} leaves in all>"
        return summary if self.trees else super().__repr__()
