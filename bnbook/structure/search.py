"""Search over orders of the nodes, after Andrews and others' best order score search (BOSS).

An order stands for the graph in which each node has its best parents among the nodes before it,
so no step can make a cycle.
"""

import math
from collections.abc import Set
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np

from bnbook import graph
from bnbook.chunks import progress
from bnbook.network import Network
from bnbook.priors import BDeu
from bnbook.structure.constraints import Constraints, Nodes
from bnbook.structure.scores import LineScores, TableScores
from bnbook.variables import Data

TIE = 1e-4  # a smaller gain is rounding, which must not decide between equivalent graphs
FEW_CANDIDATES = 5  # with no more possible parents than this, every set of them is tried
# With more cells than this, a sample finds a good order, and all the rows only finish it.
LARGE_TABLE, SAMPLE_ROWS = 3_000_000, 5000


def best_graph(
    constraints: Constraints,
    prior: BDeu | None,
    restarts: int,
    rng: np.random.Generator,
    start: Network,
    data: Data,
) -> Network:
    """Search on complete rows, from a random order that agrees with the edges of `start`."""
    names = [variable.name for variable in constraints.variables]
    shuffled = {names[node]: start[names[node]].parents for node in rng.permutation(len(names))}
    order = [names.index(name) for name in graph.topological_order(shuffled)]
    if data.n > 2 * SAMPLE_ROWS and data.n * len(names) > LARGE_TABLE:
        sample = data.take(rng.choice(data.n, SAMPLE_ROWS, replace=False))
        order = list(OrderSearch(sample, constraints, None, rng).run(order, restarts // 5))
        restarts = 0
    search = OrderSearch(data, constraints, prior, rng)
    cpds = {}
    for node, choice in sorted(search.run(order, restarts).items()):
        cpd = start[names[node]].replace(parents=tuple(names[i] for i in sorted(choice.parents)))
        if not constraints.variables[node].discrete:
            scores = search.line_scores.forms(node, choice.parents)
            form = max(scores, key=scores.__getitem__)
            cpd = cpd.replace(additive=form == "additive", noise=form if form == "tied" else "full")
        cpds[names[node]] = cpd
    return Network(cpds)


@dataclass(slots=True)
class Choice:
    """A node's parents, and the nodes that could change them by moving to its other side."""

    score: float
    parents: Nodes
    depends_on: Set[int]


class OrderSearch:
    """The search on one table. It computes no score twice."""

    def __init__(
        self, data: Data, constraints: Constraints, prior: BDeu | None, rng: np.random.Generator
    ) -> None:
        variables, self.required, self.optional, self.max_parents = constraints
        self.rng = rng
        self.line_scores = LineScores(variables, data)
        table_scores = TableScores(constraints, data, prior)
        self.scores = [table_scores if v.discrete else self.line_scores for v in variables]
        self.score = cache(lambda child, parents: self.scores[child].family(child, parents))
        self.helpful = cache(self._helpful)
        self.shrink = cache(self._shrink)
        for child, parents in enumerate(self.required):
            if self.score(child, parents) == -math.inf:
                name = variables[child].name
                raise ValueError(f"There are too few rows for the required parents of {name!r}.")

    def _helpful(self, child: int, parents: Nodes) -> list[int]:
        """List the nodes that would raise the score as one more parent, best first."""
        candidates = sorted(self.optional[child] - parents)
        if len(parents) >= self.max_parents or not candidates:
            return []
        scores = self.scores[child].additions(child, parents, candidates)
        gains = scores - self.score(child, parents)
        ranks = np.argsort(-gains.round(6), kind="stable")[: np.count_nonzero(gains > TIE)]
        return [candidates[rank] for rank in ranks.tolist()]

    def _shrink(self, child: int, parents: Nodes) -> Nodes:
        """Drop the least useful parent, for as long as that raises the score."""
        smaller = [parents - {parent} for parent in sorted(parents - self.required[child])]
        best = self._best(child, [*smaller, parents])
        return parents if best is parents else self.shrink(child, best)

    def _best(self, child: int, sets: list[Nodes]) -> Nodes:
        """Return the best set of parents, or the first of those that tie."""
        return max(sets, key=lambda parents: round(self.score(child, parents), 6))

    def choose(self, child: int, earlier: set[int]) -> Choice:
        """Choose a node's parents among the earlier nodes: grow the set, then shrink it."""
        parents = self.required[child]
        if not parents <= earlier:
            return Choice(-math.inf, parents, parents)
        if len(self.optional[child]) <= FEW_CANDIDATES:
            return self._best_of_all(child, earlier)
        considered = set(parents)
        while True:
            for candidate in self.helpful(child, parents):
                considered.add(candidate)
                if candidate in earlier:
                    parents |= {candidate}
                    break
            else:
                parents = self.shrink(child, parents)
                return Choice(self.score(child, parents), parents, considered)

    def _best_of_all(self, child: int, earlier: set[int]) -> Choice:
        """Try every set, which also finds parents that help only together."""
        required, candidates = self.required[child], sorted(self.optional[child] & earlier)
        sizes = range(self.max_parents - len(required) + 1)
        sets = [required.union(more) for size in sizes for more in combinations(candidates, size)]
        parents = self._best(child, sets)
        return Choice(self.score(child, parents), parents, required | self.optional[child])

    def move(self, node: int, order: list[int], choices: dict[int, Choice]) -> bool:
        """Put a node in its best place in the order, and tell whether the score rose."""
        here = order.index(node)
        order.remove(node)
        # Walk the node from the first place to the last. Each node that it passes loses it.
        earlier: set[int] = set()
        own = self.choose(node, earlier)
        lost = 0.0
        totals = [own.score]
        for place, other in enumerate(order):
            now = choices[other]
            if node in now.depends_on and place < here:
                lost += self.choose(other, earlier | {node}).score - now.score
            elif node in now.depends_on:
                lost += now.score - self.choose(other, earlier).score
            earlier.add(other)
            if other in own.depends_on:
                own = self.choose(node, earlier)
            totals.append(own.score - lost)
        # Drifting among places that tie opens new moves to the other nodes.
        enough = max(totals) - TIE
        best = [place for place, total in enumerate(totals) if total > enough]
        there = best[int(self.rng.random() * len(best))]
        order.insert(there, node)
        for place in range(min(here, there), max(here, there) + 1):
            other = order[place]
            if other == node or node in choices[other].depends_on:
                choices[other] = self.choose(other, set(order[:place]))
        return totals[here] < enough - TIE

    def climb(self, start: list[int]) -> dict[int, Choice]:
        """Move each node in turn, until no move raises the score. List their choices in order."""
        order = graph.topological_order({node: self.required[node] for node in start})
        choices = {node: self.choose(node, set(order[:i])) for i, node in enumerate(order)}
        improved = True
        while improved:
            nodes = progress(self.rng.permutation(order).tolist(), "Moving nodes")
            improved = sum(self.move(node, order, choices) for node in nodes) > 0
        return {node: choices[node] for node in order}

    def run(self, start: list[int], restarts: int) -> dict[int, Choice]:
        """Search, and restart from the best order so far with a few nodes moved at random."""
        best = self.climb(start)
        for _ in progress(range(restarts), "Searching"):
            order = list(best)
            for node in self.rng.permutation(order)[: max(len(order) // 6, 3)].tolist():
                order.remove(node)
                order.insert(self.rng.integers(len(order) + 1), node)
            found = self.climb(order)
            if sum(found[node].score - best[node].score for node in order) > -TIE:
                best = found
        return best
