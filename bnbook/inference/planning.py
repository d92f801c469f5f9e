"""Choosing the order in which to eliminate variables, before any number is touched.

Variables and factors are numbered. A list of lists is stored flat, as `items` and `starts`:
list i is items[starts[i] : starts[i + 1]].
"""

import heapq
from typing import NamedTuple

import numpy as np

from bnbook.compiled import compiled
from bnbook.errors import MAX_CELLS
from bnbook.types import Flags, Ints

SMALLEST_TABLE, FEWEST_EDGES, LIGHTEST_EDGES = range(3)
HOPELESS = 1e30


class Plan(NamedTuple):
    """The steps of variable elimination.

    Step s multiplies its inputs, sums out order[s], and leaves a new factor: its message. The
    last step gathers what is left, over the targets, and sums out a dummy with one state.
    """

    order: Ints
    scopes: Ints  # the variables of each given factor, then of each message
    scope_starts: Ints
    factors: Ints  # the factors that each step multiplies, and then its message
    factor_starts: Ints
    sizes: Ints  # the number of states of each variable
    memory: float  # cells in all messages
    work: float  # cells in all products


@compiled
def cells_over(variables: list[int], sizes: Ints) -> float:
    """Count the cells of a table over some variables."""
    cells = 1.0
    for variable in variables:
        cells *= sizes[variable]
    return cells


@compiled
def cost(variable: int, neighbours: list[list[int]], sizes: Ints, rule: int) -> float:
    """Rate the elimination of a variable by its message's size, or by the edges it would add."""
    around = neighbours[variable]
    if len(around) > np.log2(MAX_CELLS):
        return HOPELESS * len(around)
    cells = cells_over(around, sizes)
    if rule == SMALLEST_TABLE:
        return cells
    added = 0
    for one in around:
        for other in around:
            if one < other and other not in neighbours[one]:
                added += sizes[one] * sizes[other] if rule == LIGHTEST_EDGES else 1
    return float(added + np.log(cells) / 1000)  # the size breaks ties


@compiled
def connect(variables: list[int], neighbours: list[list[int]]) -> None:
    """Join every pair of variables that share a factor."""
    for one in variables:
        for other in variables:
            if one < other and other not in neighbours[one]:
                neighbours[one].append(other)
                neighbours[other].append(one)


@compiled
def greedy_order(neighbours: list[list[int]], hidden: Flags, sizes: Ints, rule: int) -> list[int]:
    """Eliminate the cheapest variable first. Each keeps its message's scope as neighbours."""
    costs = np.full(len(sizes), np.nan)
    queue = [(0.0, 0) for _ in range(0)]
    for variable in range(len(hidden)):
        if hidden[variable]:
            costs[variable] = cost(variable, neighbours, sizes, rule)
            heapq.heappush(queue, (costs[variable], variable))
    order = []
    while queue:
        queued_cost, variable = heapq.heappop(queue)
        if queued_cost != costs[variable]:
            continue  # an entry that a later one has replaced
        order.append(variable)
        costs[variable] = np.nan
        if cells_over(neighbours[variable], sizes) > MAX_CELLS:
            break  # the plan will be refused, and finishing it could take long
        connect(neighbours[variable], neighbours)
        for other in neighbours[variable]:
            neighbours[other].remove(variable)
        for other in neighbours[variable]:
            if hidden[other]:
                costs[other] = cost(other, neighbours, sizes, rule)
                heapq.heappush(queue, (costs[other], other))
    return order


@compiled
def make_plan(
    scopes: Ints, widths: Ints, sizes: Ints, observed: Ints, targets: Ints, rule: int
) -> Plan:
    """Plan to sum out every variable of the scopes but the targets and the always observed."""
    dummy = len(sizes) - 1
    hidden = np.zeros(len(sizes), np.bool_)
    neighbours = [[0 for _ in range(0)]] * len(sizes)
    for variable in scopes:
        if not hidden[variable]:
            hidden[variable] = True
            neighbours[variable] = [0 for _ in range(0)]
    for variable in observed:
        hidden[variable] = False
    items, starts = list(scopes), [0]
    for width in widths:
        starts.append(starts[-1] + width)
        connect([v for v in scopes[starts[-2] : starts[-1]] if hidden[v]], neighbours)
    for variable in targets:
        hidden[variable] = False

    order = greedy_order(neighbours, hidden, sizes, rule)
    order.append(dummy)
    neighbours[dummy] = list(targets)
    memory = work = 0.0
    step_of = np.full(len(sizes), len(order) - 1)
    for step, variable in enumerate(order):
        step_of[variable] = step
        for other in neighbours[variable]:
            items.append(other)
        starts.append(len(items))
        memory += cells_over(neighbours[variable], sizes)
        work += cells_over(neighbours[variable], sizes) * sizes[variable]

    # A factor is used up by the first step that sums out one of its variables.
    inputs = [[0 for _ in range(0)] for _ in order]
    for factor in range(len(starts) - 2):
        first = len(order) - 1
        for position in range(starts[factor], starts[factor + 1]):
            first = min(first, step_of[items[position]])
        inputs[first].append(factor)
    factors, factor_starts = [0 for _ in range(0)], [0]
    for step in range(len(order)):
        for factor in inputs[step]:
            factors.append(factor)
        factors.append(len(widths) + step)
        factor_starts.append(len(factors))
    # Unsigned positions spare the compiled loops a test for a negative index.
    return Plan(
        np.array(order, np.uint32),
        np.array(items, np.uint32),
        np.array(starts, np.uint32),
        np.array(factors, np.uint32),
        np.array(factor_starts, np.uint32),
        sizes,
        memory,
        work,
    )


def best_plan(
    scopes: Ints, widths: Ints, sizes: Ints, observed: Ints, targets: Ints, n: int
) -> Plan:
    """Try the quickest rule, and the slower ones too if n rows make that worth their time."""
    plan = make_plan(scopes, widths, sizes, observed, targets, SMALLEST_TABLE)
    for rule, worthwhile in (FEWEST_EDGES, 1000), (LIGHTEST_EDGES, 10_000):  # cells per factor
        if plan.work * n > worthwhile * len(widths):
            other = make_plan(scopes, widths, sizes, observed, targets, rule)
            plan = min(plan, other, key=lambda each: (each.memory > MAX_CELLS, each.work))
    return plan
