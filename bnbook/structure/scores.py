"""Decomposable scores. A graph's score is the sum of its families', each from its statistics."""

import math
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache
from itertools import pairwise

import numpy as np
from scipy.special import gammaln

from bnbook.errors import check_size
from bnbook.priors import BDeu
from bnbook.statistics.moments import Moments
from bnbook.structure.constraints import Constraints, Nodes
from bnbook.structure.loops import ROWS_PER_WEIGHT, log_likelihood, tally
from bnbook.types import Array, Floats, Ints
from bnbook.variables import Data, Variable

MOST_CELLS = 2**16  # the search builds no larger table, unless its parents are all required
# Each set of discrete parents costs a pass over the rows. With more pairs of a discrete and a
# continuous column than this, a set gets separate lines only if each of its members would.
WIDE = 400
FEW_CELLS = 32  # among more, separate lines are tried only if every cell has some rows


class Scores:
    """The scores of families in complete, standardised rows. The discrete variables come first."""

    def __init__(self, variables: Sequence[Variable], data: Data) -> None:
        self.variables = variables
        self.discrete = [variable for variable in variables if variable.discrete]
        self.data = data
        self.n = float(data.row_weights.sum())
        self.penalty = math.log(max(self.n, 2)) / 2  # BIC's, for each parameter

    def family(self, child: int, parents: Nodes) -> float:
        """Score a node with some parents."""
        raise NotImplementedError

    def additions(self, child: int, parents: Nodes, candidates: list[int]) -> Floats:
        """Score a node with each candidate as one more parent."""
        return np.array([self.family(child, parents | {new}) for new in candidates])

    def cells(self, nodes: Iterable[int]) -> Ints:
        """Number each row's joint state of some discrete nodes."""
        return self.data.cells([self.variables[node] for node in nodes]).astype(np.int32)

    def n_cells(self, nodes: Iterable[int]) -> int:
        """Count the joint states of some discrete nodes."""
        return math.prod([self.variables[node].size for node in nodes])


class TableScores(Scores):
    """BIC or BDeu. Either is a term for the whole family, less the same term for the parents.

    A term belongs to a set of nodes, whichever of them is the child, so families share them.
    """

    def __init__(self, constraints: Constraints, data: Data, prior: BDeu | None) -> None:
        super().__init__(constraints.variables, data)
        self.required = constraints.required
        self.prior = prior
        self.term = cache(self._term)
        self.enlarged: dict[Nodes, Floats] = {}  # a set's term with each variable added to it
        self.sizes = np.array([variable.size for variable in self.discrete], int)
        self.starts = self.sizes.cumsum() - self.sizes
        # Narrow integers are added many at a time, and padding lets whole registers be used.
        weights = data.row_weights
        whole = weights.sum() < 2**31 and not (weights % 1).any()
        self.weights = weights.astype(np.min_scalar_type(int(weights.sum())) if whole else float)
        width = math.ceil(self.sizes.sum() / 32) * 32
        check_size(data.n * width / 8, "The table of indicators", "Use fewer rows or states.")
        self.one_hot = np.zeros((data.n, width), np.uint8)
        for variable, start in zip(self.discrete, self.starts, strict=True):
            self.one_hot[np.arange(data.n), start + data.of(variable)] = 1

    def family(self, child: int, parents: Nodes) -> float:
        """Score a node with some parents."""
        members = parents | {child}
        if self.n_cells(members) > MOST_CELLS and parents != self.required[child]:
            return -math.inf
        return self.term(members) - self.term(parents)

    def additions(self, child: int, parents: Nodes, candidates: list[int]) -> Floats:
        """Score a node with each candidate as one more parent, all in one pass over the rows."""
        members = parents | {child}
        n_cells = self.n_cells(members)
        if not {members, parents} <= self.enlarged.keys():
            counts = np.zeros((n_cells, self.one_hot.shape[1]), self.weights.dtype)
            tally(self.cells([child, *parents]), self.weights, self.one_hot, counts)
            by_child = counts.reshape(self.sizes[child], -1, counts.shape[1])
            self.enlarged[members] = self._enlarged(counts)
            self.enlarged[parents] = self._enlarged(by_child.sum(axis=0, dtype=counts.dtype))
        scores = self.enlarged[members] - self.enlarged[parents]
        return np.where(n_cells * self.sizes <= MOST_CELLS, scores, -np.inf)[candidates]

    def _term(self, nodes: Nodes) -> float:
        """Look a set up among the enlargements of smaller ones, or else count it."""
        for node in nodes:
            if nodes - {node} in self.enlarged:
                return float(self.enlarged[nodes - {node}][node])
        counts = np.bincount(self.cells(nodes), self.data.weights, self.n_cells(nodes))
        return float(self._summed(counts, 1))

    def _enlarged(self, counts: Array) -> Floats:
        by_state = self._summed(counts[:, : self.sizes.sum()], self.sizes.repeat(self.sizes))
        return np.add.reduceat(by_state, self.starts)

    def _summed(self, counts: Array, parts: Array | int) -> Floats:
        """Add up the terms of the cells in each column, which is one of a table's equal `parts`."""
        if self.prior is None:
            n_log_n = counts * np.log(counts + 1e-300, dtype=float)
            return np.asarray(n_log_n.sum(axis=0) - self.penalty * len(counts))
        pseudo_count = self.prior.strength / (len(counts) * parts)
        return np.asarray((gammaln(counts + pseudo_count) - gammaln(pseudo_count)).sum(axis=0))


class LineScores(Scores):
    """BIC of a continuous node: a line for each state of its parents, or one that they shift."""

    def __init__(self, variables: Sequence[Variable], data: Data) -> None:
        super().__init__(variables, data)
        self.numbers = data.numbers(variables)
        self.wide = len(self.discrete) * self.numbers.shape[1] > WIDE
        self.tilts = lru_cache(2**14)(self._tilts)
        room = 2**22 // (len(variables) + 4) ** 2
        self.moments = lru_cache(room + len(self.discrete))(self._moments)
        # In `pooled`, the numbers are followed by indicators of all states but each first one.
        ends = self.numbers.shape[1] + np.cumsum([0, *(v.size - 1 for v in self.discrete)])
        self.shifts = [range(start, end) for start, end in pairwise(ends)]

    def family(self, child: int, parents: Nodes) -> float:
        """Score a node with some parents, by the best of its forms."""
        return max(self.forms(child, parents).values())

    def forms(self, child: int, parents: Nodes) -> dict[str, float]:
        """Score separate lines and an additive one. Lines with few rows have a tied variance."""
        first = len(self.discrete)
        states = tuple(sorted(node for node in parents if node < first))
        numbers = [node - first for node in (*parents, child) if node >= first]
        shifts = [column for node in states for column in self.shifts[node]]
        additive = self._bic(*self.pooled, [*shifts, *numbers], tied=True)
        if not states:
            return {"separate": additive}
        if len(states) > 1 and self.wide and not all(self.tilts(i, *numbers) for i in states):
            return {"additive": additive}
        return self._separate(states, numbers) | {"additive": additive}

    def _separate(self, states: tuple[int, ...], numbers: list[int]) -> dict[str, float]:
        if (moments := self.moments(states)) is None:
            return {}
        score = self._bic(*moments, numbers, tied=False)
        if score > -math.inf:
            return {"separate": score}
        # With one discrete parent and no slope, tied lines are the additive one.
        if len(states) + len(numbers) > 2:
            return {"tied": self._bic(*moments, numbers, tied=True)}
        return {}

    def _tilts(self, parent: int, *numbers: int) -> bool:
        """Tell whether a discrete parent, as the only one, does more than shift the line."""
        additive = self._bic(*self.pooled, [*self.shifts[parent], *numbers], tied=True)
        return any(score > additive for score in self._separate((parent,), list(numbers)).values())

    def _bic(self, weight: Floats, scatter: Floats, columns: list[int], tied: bool) -> float:
        weights, variances = len(weight) * len(columns), 1 if tied else len(weight)
        if weights > 1 and weights * ROWS_PER_WEIGHT > self.n:
            return -math.inf
        fit = log_likelihood(weight, scatter, np.array(columns), tied)
        return fit - self.penalty * (weights + variances)

    @cached_property
    def pooled(self) -> tuple[Floats, Floats]:
        """The weight and scatter of the numbers and the indicators, as one cell."""
        indicators = [self.data.of(v)[:, None] == np.arange(1, v.size) for v in self.discrete]
        moments = Moments.of([np.hstack([self.numbers, *indicators])], self.data.weights)
        return np.array([moments.weight]), moments.scatter[None]

    def _moments(self, states: tuple[int, ...]) -> tuple[Floats, Floats] | None:
        """Return the weight and scatter of the numbers in each cell, unless cells are too many."""
        if (n_cells := self.n_cells(states)) > self.data.n:
            return None
        cells = self.cells(states)
        weight = np.bincount(cells, self.data.row_weights, n_cells).astype(float)
        if n_cells > FEW_CELLS and weight.min() < ROWS_PER_WEIGHT:
            return None
        return weight, Moments.of([self.numbers], self.data.weights, cells, (n_cells,)).scatter
