"""The most probable joint state of some nodes, with the other unobserved nodes summed out."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from bnbook.chunks import progress
from bnbook.cpds.completions import completions
from bnbook.errors import MAX_CELLS
from bnbook.inference.batches import BATCH_CELLS, Batch, batches, check_possible
from bnbook.inference.elimination import eliminate, trace_back
from bnbook.inference.factors import Factor, max_out, sum_out
from bnbook.network import Network
from bnbook.types import Floats, Ints
from bnbook.variables import Data

FIRST_BEAM = 8  # how many partial states the first, rough search keeps
MOST_BRANCHES = 2**16
TIE = 1e-10


def best_states(net: Network, data: Data, targets: Sequence[str]) -> dict[str, Ints]:
    """Sum out the other nodes, then maximise over the targets, and trace the best states back.

    The sums must come first, which can make a narrow graph wide. Then search instead.
    """
    batch, chosen = Batch(net, data, wanted=targets), frozenset(targets)
    order = batch.plan
    if batch.hidden.keys() - chosen:
        order = batch.fresh_plan(last=chosen)
    search_cells = 2 * len(targets) * FIRST_BEAM * batch.plan.total
    if order.total > max(BATCH_CELLS, min(search_cells, MAX_CELLS)):
        return branch_and_bound(net, data, targets)
    best, steps = eliminate(batch.factors.values(), [*order.cells], (), partial(_remove, chosen))
    check_possible(net, data, best.table)
    maxima = [step for step in steps if step.product.scope[0] in chosen]
    return trace_back(maxima)


def _remove(targets: frozenset[str], product: Factor) -> Factor:
    return max_out(product) if product.scope[0] in targets else sum_out(product)


def branch_and_bound(net: Network, data: Data, targets: Sequence[str]) -> dict[str, Ints]:
    """Fix the targets one by one, and drop each partial state that cannot beat one already found.

    A sum of maxima is at least the maximum of the sums. So elimination in any order bounds what
    a partial state can reach, and is exact once every target is fixed.
    """
    remove = partial(_remove, frozenset(targets))
    Batch(net, data).possible()

    def search(keep: Callable[[Floats], Ints]) -> tuple[Data, Floats]:
        branches = data
        for name in progress(targets, "Branch and bound"):
            branches = completions(branches, [net.variable(name)]).data
            if branches.n > MOST_BRANCHES:
                fault = f"The search is too large: it passes the limit of {MOST_BRANCHES:,}"
                raise ValueError(f"{fault} partial states. Ask about fewer nodes at once.")
            parts = [each.eliminated(remove)[0] for each in batches(net, branches, wanted=targets)]
            bounds = np.concatenate([np.empty(0), *parts], axis=None)
            kept = keep(bounds)
            branches = branches.take(kept)
        return branches, bounds[kept]

    found, scores = search(lambda bounds: np.argsort(-bounds)[:FIRST_BEAM])
    better, higher = search(lambda bounds: np.flatnonzero(bounds > scores[0] + TIE))
    best = better.take(higher.argmax(0, keepdims=True)) if better.n else found
    return {name: best.values[name] for name in targets}
