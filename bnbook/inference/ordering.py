"""Choosing the order in which to eliminate variables, before any number is touched."""

import heapq
import math
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from bnbook.errors import MAX_CELLS

# No table over more variables than this could be held, so their fill-in is not worth counting.
WIDEST = int(math.log2(MAX_CELLS))
# Searching for a variable's place in an order takes about as long as this many cells do.
SEARCH_CELLS = 30_000


class Plan(NamedTuple):
    """The variables in the order of their elimination, and what that costs."""

    cells: dict[str, int]  # in each variable's product, for one row, at most
    total: int


def min_fill(
    scopes: Iterable[Iterable[str]],
    sizes: Mapping[str, int],
    targets: Iterable[str] = (),
    ranks: Mapping[str, int] = {},
) -> Iterator[tuple[str, set[str]]]:
    """Yield each variable but the targets, with its neighbours at the time that it is eliminated.

    Eliminating a variable joins its neighbours to one another. This greedy rule always takes the
    one that adds the lightest edges, where an edge weighs the product of its ends' sizes.
    A variable waits until those of a lower rank, which is 0 by default, have gone.
    """
    neighbours: dict[str, set[str]] = {name: set() for name in sizes}

    def join(names: Iterable[str]) -> None:
        for name in names:
            neighbours[name].update(names)
            neighbours[name].remove(name)

    def fill_in(around: set[str]) -> list[tuple[str, str]]:
        return [pair for pair in combinations(around, 2) if pair[0] not in neighbours[pair[1]]]

    def cost(name: str) -> tuple[int, float, int, str]:
        around = neighbours[name]
        if len(around) > WIDEST:
            return ranks.get(name, 0), math.inf, len(around), name
        weight = sum([sizes[one] * sizes[other] for one, other in fill_in(around)])
        return ranks.get(name, 0), weight, math.prod(map(sizes.__getitem__, around)), name

    for scope in scopes:
        join(scope)
    costs = {name: cost(name) for name in sizes.keys() - targets}
    queue = sorted(costs.values())
    while queue:
        cheapest = heapq.heappop(queue)
        name = cheapest[-1]
        if costs.get(name) != cheapest:  # a later entry has replaced this one
            continue
        around = neighbours[name]
        yield name, around
        del costs[name]
        # A new edge also lowers the cost of every variable that is next to both its ends.
        added = fill_in(around) if len(around) <= WIDEST else []
        stale = around.union(*[neighbours[one] & neighbours[other] for one, other in added])
        join(around)
        for other in around:
            neighbours[other].remove(name)
        for other in stale & costs.keys():
            costs[other] = cost(other)
            heapq.heappush(queue, costs[other])


@lru_cache(maxsize=16)  # every round of EM asks for the same one
def plan(
    scopes: tuple[tuple[str, ...], ...],
    sizes: tuple[tuple[str, int], ...],
    targets: tuple[str, ...] = (),
    last: frozenset[str] = frozenset(),
) -> Plan:
    """Order the discrete variables by min-fill. If that is costly, try it without weights too."""
    size = dict(sizes)

    def attempt(weights: Mapping[str, int]) -> Plan:
        cells = {}
        total = math.prod(size[name] for name in targets)
        for name, around in min_fill(scopes, weights, targets, dict.fromkeys(last, 1)):
            cells[name] = size[name] * math.prod(map(size.__getitem__, around))
            total += cells[name]
            if total > MAX_CELLS:  # it cannot run, however it goes on
                break
        return Plan(cells, total)

    weighted = attempt(size)
    if weighted.total <= SEARCH_CELLS * len(size):
        return weighted
    return min(weighted, attempt(dict.fromkeys(size, 2)), key=lambda each: each.total)
