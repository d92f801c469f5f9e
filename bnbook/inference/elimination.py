"""Variable elimination, for every row of a table in one call.

Logarithms never underflow. Plain probabilities are quicker, and where a product of them could
underflow, the work stops and returns None.
The evidence is `codes`, of shape (observed variables, rows), with -1 for a blank.

The steps form a junction tree, each passing its message to the step that uses it. The pass
towards the last step gives the probability of the evidence. The pass back gives the posterior of
every factor's cells or, after maximising in place of summing, the most probable states.
"""

from typing import NamedTuple

import numpy as np

from bnbook.compiled import compiled, inlined
from bnbook.inference.factors import Given
from bnbook.inference.planning import Plan
from bnbook.types import Floats, Ints

# The cells of a message are worked on this many at a time, in loops with nothing else to do.
TILE = 128
TINY = 1e-300


class Workspace(NamedTuple):
    """The factors, and where the walk through their cells has got to.

    Each step has a cursor in each of its inputs, and a last one in its message.
    """

    given: Floats
    messages: Floats
    in_logs: bool
    least: Floats  # as in `Given`, and then for each message
    offsets: Ints  # where each given factor starts in the current row, and then each message
    row_strides: Ints
    cursors: Ints
    strides: Ints  # how far a cursor moves along each axis of the message, then the summed one
    tile: Ints  # how far each cell of the tile lies from each of the current step's cursors
    state: Ints  # the current state of each variable
    span: Ints  # how many states each variable can have in this row: one, if it is observed
    terms: Floats  # the product, for each state of the summed variable and each cell of the tile


@inlined
def scope(factor: int, plan: Plan) -> range:
    """Find a factor's variables in plan.scopes."""
    return range(np.int64(plan.scope_starts[factor]), plan.scope_starts[factor + 1])


@inlined
def inputs(step: int, plan: Plan) -> range:
    """Find a step's inputs in plan.factors. Its message comes next."""
    return range(plan.factor_starts[step], plan.factor_starts[step + 1] - 1)


@inlined
def message(step: int, plan: Plan) -> int:
    """Find a step's message in plan.factors."""
    return int(plan.factor_starts[step + 1] - 1)


@compiled
def cursor_strides(plan: Plan) -> Ints:
    """Work out how each step moves through its factors."""
    width = max([len(scope(plan.factors[message(s, plan)], plan)) for s in range(len(plan.order))])
    strides = np.zeros((len(plan.factors), width + 1), np.uint32)
    for step, summed in enumerate(plan.order):
        axes = scope(plan.factors[message(step, plan)], plan)
        for cursor in range(plan.factor_starts[step], plan.factor_starts[step + 1]):
            stride, own = 1, scope(plan.factors[cursor], plan)
            for i in range(own.stop - 1, own.start - 1, -1):
                if plan.scopes[i] == summed:
                    strides[cursor, -1] = stride
                for axis, j in enumerate(axes):
                    if plan.scopes[i] == plan.scopes[j]:
                        strides[cursor, axis] = stride
                stride *= plan.sizes[plan.scopes[i]]
    return strides


@compiled
def prepare(plan: Plan, given: Given) -> Workspace:
    """Make room for the messages."""
    count = len(plan.scope_starts) - 1
    offsets, least, end = np.empty(count, np.int64), np.ones(count), 0
    for factor in range(count):
        if factor < len(given.starts):
            offsets[factor], least[factor] = given.starts[factor], given.least[factor]
            continue
        cells = 1
        for i in scope(factor, plan):
            cells *= plan.sizes[plan.scopes[i]]
        offsets[factor], end = end, end + cells
    cursors, state = np.zeros(len(plan.factors), np.uint32), np.zeros(len(plan.sizes), np.int64)
    widest = max([len(inputs(step, plan)) for step in range(len(plan.order))])
    strides, tile = cursor_strides(plan), np.zeros((widest + 1, TILE), np.uint32)
    span, terms = plan.sizes.copy(), np.empty((max(plan.sizes), TILE))
    return Workspace(
        given.values,
        np.empty(end),
        given.in_logs,
        least,
        offsets,
        given.row_strides,
        cursors,
        strides,
        tile,
        state,
        span,
        terms,
    )


@inlined
def is_given(cursor: int, plan: Plan, work: Workspace) -> bool:
    """Tell whether a cursor is in a given factor, and not in a message."""
    return bool(plan.factors[cursor] < len(work.row_strides))


@inlined
def enter(row: int, observed: Ints, codes: Ints, plan: Plan, work: Workspace) -> None:
    """Move on to a row, and hold each variable that it observes at that state."""
    for i, variable in enumerate(observed):
        work.state[variable] = max(codes[i, row], 0)
        work.span[variable] = plan.sizes[variable] if codes[i, row] < 0 else 1
    if row:
        for factor, stride in enumerate(work.row_strides):
            work.offsets[factor] += stride


@inlined
def begin(step: int, plan: Plan, work: Workspace) -> tuple[int, int]:
    """Point a step's cursors at the current state, and lay a tile over the message's last axes.

    Returns the number of axes outside the tile, and the number of cells in it.
    """
    cursors = range(plan.factor_starts[step], plan.factor_starts[step + 1])
    for cursor in cursors:
        cell = 0
        for i in scope(plan.factors[cursor], plan):
            cell = cell * plan.sizes[plan.scopes[i]] + work.state[plan.scopes[i]]
        work.cursors[cursor] = work.offsets[plan.factors[cursor]] + cell
    axes = scope(plan.factors[message(step, plan)], plan)
    cells = 1
    for axis in range(len(axes) - 1, -1, -1):
        span = work.span[plan.scopes[axes.start + axis]]
        if cells * span > TILE:
            return axis + 1, cells
        if span > 1:
            for k, cursor in enumerate(cursors):
                stride = work.strides[cursor, axis]
                for cell in range(cells * (span - 1)):
                    work.tile[k, cell + cells] = work.tile[k, cell] + stride
            cells *= span
    return 0, cells


@inlined
def advance(step: int, outer: int, plan: Plan, work: Workspace) -> bool:
    """Move to the next tile, turning the outer axes like an odometer. At the end, return False."""
    axes = scope(plan.factors[message(step, plan)], plan)
    for axis in range(outer - 1, -1, -1):
        variable = plan.scopes[axes.start + axis]
        move = 1 if work.state[variable] + 1 < work.span[variable] else 1 - work.span[variable]
        work.state[variable] += move
        for cursor in range(plan.factor_starts[step], plan.factor_starts[step + 1]):
            work.cursors[cursor] += move * work.strides[cursor, axis]
        if move > 0:
            return True
    return False


@inlined
def multiply(step: int, cells: int, plan: Plan, work: Workspace) -> None:
    """Fill terms[state, cell] with the product of a step's inputs."""
    for state in range(work.span[plan.order[step]]):
        for cell in range(cells):
            work.terms[state, cell] = 0.0 if work.in_logs else 1.0
        for k, cursor in enumerate(inputs(step, plan)):
            start = np.uint32(work.cursors[cursor] + state * work.strides[cursor, -1])
            values = work.given if is_given(cursor, plan, work) else work.messages
            for cell in range(cells):
                term, value = work.terms[state, cell], values[start + work.tile[k, cell]]
                work.terms[state, cell] = term + value if work.in_logs else term * value


@inlined
def add_up(span: int, cells: int, work: Workspace, maximise: bool) -> None:
    """Leave the sum of each cell's terms, or the largest, in the place of its first."""
    terms = work.terms
    if maximise or not work.in_logs:
        for state in range(1, span):
            for cell in range(cells):
                one, other = terms[0, cell], terms[state, cell]
                terms[0, cell] = max(one, other) if maximise else one + other
        return
    for cell in range(cells):
        # log(sum(exp(terms))), with the largest term so far kept outside.
        largest, scaled = terms[0, cell], 1.0
        for state in range(1, span):
            term = terms[state, cell]
            if term > -np.inf:
                ratio = np.exp(-abs(term - largest)) if largest > -np.inf else 0.0
                scaled = scaled * ratio + 1 if term > largest else scaled + ratio
                largest = max(largest, term)
        terms[0, cell] = largest + np.log(scaled) if scaled > 1 else largest


@inlined
def share(mass: float, term: float, total: float, in_logs: bool) -> float:
    """Return mass * term / total, where 0 / 0 is 0."""
    if not in_logs:
        return mass * (term / max(total, TINY))
    # Zeros and ones are common, and exp is the dearest thing here.
    if not mass or term == -np.inf:
        return 0.0
    return mass if term == total else mass * np.exp(term - total)


@inlined
def collect(plan: Plan, work: Workspace, maximise: bool) -> bool:
    """Run every step: message = the sum, or the maximum, of a product over one variable."""
    for step, variable in enumerate(plan.order):
        smallest, least = 1.0, 1.0
        for cursor in inputs(step, plan):
            smallest *= work.least[plan.factors[cursor]]
        if smallest < TINY and not work.in_logs:
            return False
        outer, cells = begin(step, plan, work)
        out, k = message(step, plan), len(inputs(step, plan))
        while True:
            multiply(step, cells, plan, work)
            add_up(work.span[variable], cells, work, maximise)
            for cell in range(cells):
                total = work.messages[work.cursors[out] + work.tile[k, cell]] = work.terms[0, cell]
                least = min(least, total + (total == 0))
            if not advance(step, outer, plan, work):
                break
        work.least[plan.factors[out]] = least
    return True


@inlined
def distribute(
    plan: Plan, work: Workspace, of_given: Floats, of_messages: Floats, marginals: Floats
) -> None:
    """Run the steps backwards, sharing each message's posterior among the terms that made it."""
    sums, masses = np.empty(TILE), np.empty(TILE)
    for step in range(len(plan.order) - 1, -1, -1):
        variable, out, last = plan.order[step], message(step, plan), len(inputs(step, plan))
        outer, cells = begin(step, plan, work)
        while True:
            multiply(step, cells, plan, work)
            for cell in range(cells):
                at = work.cursors[out] + work.tile[last, cell]
                sums[cell], masses[cell] = work.messages[at], of_messages[at]
                of_messages[at] = 0  # for the next row
            for state in range(work.span[variable]):
                for cell in range(cells):
                    term = work.terms[state, cell]
                    work.terms[state, cell] = share(masses[cell], term, sums[cell], work.in_logs)
                total = 0.0
                for cell in range(cells):
                    total += work.terms[state, cell]
                marginals[variable, work.state[variable] + state] += total
                for k, cursor in enumerate(inputs(step, plan)):
                    start = np.uint32(work.cursors[cursor] + state * work.strides[cursor, -1])
                    posterior = of_given if is_given(cursor, plan, work) else of_messages
                    for cell in range(cells if total and len(posterior) else 0):
                        posterior[start + work.tile[k, cell]] += work.terms[state, cell]
            if not advance(step, outer, plan, work):
                break


@compiled
def log_joint(plan: Plan, given: Given, observed: Ints, codes: Ints) -> Floats | None:
    """Return log p(targets, evidence), of shape (rows, joint states of the targets)."""
    work = prepare(plan, given)
    last = work.messages[work.offsets[-1] :]
    result = np.empty((codes.shape[1], len(last)))
    for row in range(len(result)):
        enter(row, observed, codes, plan, work)
        last.fill(-np.inf if given.in_logs else 0)  # an observed target rules out its other states
        if not collect(plan, work, False):
            return None
        for cell in range(len(last)):
            result[row, cell] = last[cell] if given.in_logs else np.log(last[cell])
    return result


@inlined
def log_total(work: Workspace) -> float:
    """Read the last message, when there are no targets."""
    return float(work.messages[-1] if work.in_logs else np.log(work.messages[-1]))


@compiled
def expectations(
    plan: Plan,
    given: Given,
    observed: Ints,
    codes: Ints,
    weights: Floats,
    apart: bool,
    cells: bool,
) -> tuple[Floats, Floats, Floats] | None:
    """Return log p(evidence) by row, and the posterior of the given `cells` and of each variable.

    Posteriors are multiplied by the rows' weights, and summed over rows that share a cell.
    All rows share the variables' cells, unless they are kept `apart`.
    """
    work, log_evidence = prepare(plan, given), np.empty(len(weights))
    of_given, of_messages = np.zeros(len(given.values) * cells), np.zeros(len(work.messages))
    marginals = np.zeros((len(weights) if apart else 1, len(plan.sizes), max(plan.sizes)))
    for row in range(len(weights)):
        enter(row, observed, codes, plan, work)
        if not collect(plan, work, False):
            return None
        log_evidence[row] = log_total(work)
        if log_evidence[row] > -np.inf:
            of_messages[-1] = weights[row]
            distribute(plan, work, of_given, of_messages, marginals[row if apart else 0])
    return log_evidence, of_given, marginals


@compiled
def best_states(plan: Plan, given: Given, observed: Ints, codes: Ints) -> tuple[float, Ints] | None:
    """Return the log-probability of one row's most probable completion, and its states."""
    work = prepare(plan, given)
    enter(0, observed, codes, plan, work)
    if not collect(plan, work, True):
        return None
    for step in range(len(plan.order) - 1, -1, -1):
        variable = plan.order[step]
        multiply(step, begin(step, plan, work)[1], plan, work)
        work.state[variable] += work.terms[: work.span[variable], 0].argmax()
        work.span[variable] = 1
    return log_total(work), work.state
