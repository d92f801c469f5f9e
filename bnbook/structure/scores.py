"""Decomposable scores. A graph's score is the sum of its families', each from its statistics."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from scipy.special import gammaln

from bnbook.errors import check_size
from bnbook.priors import BDeu
from bnbook.statistics.moments import Moments
from bnbook.structure.constraints import Constraints, Nodes
from bnbook.structure.loops import ROWS_PER_WEIGHT, log_likelihood, tally
from bnbook.types import Floats
from bnbook.variables import Data, Variable

MOST_CELLS = 2**16  # the search builds no larger table, unless its parents are all required
# Each set of discrete parents costs a pass over the rows. With more pairs of a discrete and a
# continuous column than this, a set gets separate lines only if each of its members would.
WIDE = 400


class Scores:
    """The scores of families in complete, standardised rows. The discrete variables come first."""

    def __init__(self, variables: Sequence[Variable], data: Data) -> None:
        self.variables = variables
        self.discrete = [variable for variable in variables if variable.discrete]
        self.data = data
        self.penalty = math.log(max(data.row_weights.sum(), 2)) / 2  # BIC's, for each parameter

    def family(self, child: int, parents: Nodes) -> float:
        """Score a node with some parents."""
        raise NotImplementedError

    def additions(self, child: int, parents: Nodes, candidates: list[int]) -> Floats:
        """Score a node with each candidate as one more parent."""
        return np.array([self.family(child, parents | {new}) for new in candidates])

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
        self.terms = lru_cache(2**14)(self._terms)
        # A last variable with one state stands for adding no node at all.
        self.sizes = np.array([*(variable.size for variable in self.discrete), 1])
        # Narrow integers are added many at a time, and padding lets whole registers be used.
        weights = data.row_weights
        whole = weights.sum() < 2**31 and not (weights % 1).any()
        self.weights = weights.astype(np.min_scalar_type(int(weights.sum())) if whole else float)
        owners = np.arange(len(self.sizes)).repeat(self.sizes)  # the variable of each indicator
        self.owners = np.pad(owners, (0, -len(owners) % 32), "edge")
        check_size(data.n * len(owners) / 8, "The table of indicators", "Use fewer rows or states.")
        self.one_hot = np.zeros((data.n, len(self.owners)), np.uint8)
        for node, variable in enumerate(self.discrete):
            self.one_hot[np.arange(data.n), owners.searchsorted(node) + data.of(variable)] = 1
        self.one_hot[:, -1] = 1

    def family(self, child: int, parents: Nodes) -> float:
        """Score a node with some parents."""
        members = parents | {child}
        if self.n_cells(members) > MOST_CELLS and parents != self.required[child]:
            return -math.inf
        return float(self.terms(members)[-1] - self.terms(parents)[-1])

    def additions(self, child: int, parents: Nodes, candidates: list[int]) -> Floats:
        """Score a node with each candidate as one more parent, all at once."""
        members = parents | {child}
        allowed = self.n_cells(members) * self.sizes <= MOST_CELLS
        return np.where(allowed, self.terms(members) - self.terms(parents), -np.inf)[candidates]

    def _terms(self, nodes: Nodes) -> Floats:
        """Return the term of a set with each variable added to it, from one pass over the rows."""
        n_cells = self.n_cells(nodes)
        enlarged = n_cells * self.sizes
        one_hot, owners = self.one_hot, self.owners
        if enlarged.max() > MOST_CELLS:
            kept = enlarged[owners] <= max(n_cells, MOST_CELLS)
            one_hot, owners = one_hot.compress(kept, axis=1), owners[kept]
        cells = self.data.cells([self.variables[node] for node in nodes])
        counts = np.zeros((n_cells, len(owners)), self.weights.dtype)
        tally(cells.astype(np.int32), self.weights, one_hot, counts)
        if self.prior is None:
            n_log_n = counts * np.log(counts + 1e-300, dtype=float)
            return np.asarray(np.bincount(owners, n_log_n.sum(axis=0)) - self.penalty * enlarged)
        pseudo_counts = self.prior.strength / enlarged[owners]
        log_evidence = gammaln(counts + pseudo_counts) - gammaln(pseudo_counts)
        return np.bincount(owners, log_evidence.sum(axis=0)).astype(float)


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
        """Score a node with some parents, by the better of the two forms."""
        return max(self.lines(child, parents))

    def lines(self, child: int, parents: Nodes) -> tuple[float, float]:
        """Return the score with separate lines, and with one additive line."""
        first = len(self.discrete)
        states = tuple(sorted(node for node in parents if node < first))
        numbers = [node - first for node in (*parents, child) if node >= first]
        shifts = [column for node in states for column in self.shifts[node]]
        additive = self._bic(*self.pooled, [*shifts, *numbers])
        if not states:
            return additive, additive
        if len(states) > 1 and self.wide and not all(self.tilts(i, *numbers) for i in states):
            return -math.inf, additive
        return self._bic(*self.moments(states), numbers), additive

    def _tilts(self, parent: int, *numbers: int) -> bool:
        """Tell whether a discrete parent, as the only one, does more than shift the line."""
        additive = self._bic(*self.pooled, [*self.shifts[parent], *numbers])
        return self._bic(*self.moments((parent,)), list(numbers)) > additive

    def _bic(self, weight: Floats, scatter: Floats, columns: list[int]) -> float:
        fit = log_likelihood(weight, scatter, np.array(columns))
        return fit - self.penalty * len(weight) * (len(columns) + 1)

    @cached_property
    def pooled(self) -> tuple[Floats, Floats]:
        """The weight and scatter of the numbers and the indicators, as one cell."""
        indicators = [self.data.of(v)[:, None] == np.arange(1, v.size) for v in self.discrete]
        moments = Moments.of([np.hstack([self.numbers, *indicators])], self.data.weights)
        return np.array([moments.weight]), moments.scatter[None]

    def _moments(self, states: tuple[int, ...]) -> tuple[Floats, Floats]:
        """Return the weight and scatter of the numbers in each cell, if all have enough rows."""
        n_cells = self.n_cells(states)
        if n_cells <= self.data.n:
            cells = self.data.cells([self.variables[node] for node in states])
            weight = np.bincount(cells, self.data.row_weights, n_cells).astype(float)
            if weight.min() >= ROWS_PER_WEIGHT:
                moments = Moments.of([self.numbers], self.data.weights, cells, (n_cells,))
                return weight, moments.scatter
        return np.zeros(2), np.zeros((2, 0, 0))  # empty cells, which score minus infinity
