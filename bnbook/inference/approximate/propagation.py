"""Loopy belief propagation: sum-product on the factor graph, as if it were a tree."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bnbook.arrays import log_normalised, log_sum
from bnbook.chunks import progress
from bnbook.errors import check_count, check_range
from bnbook.frames.evidence import Evidence
from bnbook.inference.answers import labelled
from bnbook.inference.approximate.factor_graph import UNDECIDED, FactorGraph, log_product
from bnbook.inference.approximate.results import Beliefs, verdict
from bnbook.inference.batches import check_possible
from bnbook.inference.factors import Factor, divide, multiply
from bnbook.network import Network
from bnbook.types import Floats
from bnbook.variables import Data


def loopy_belief_propagation(
    net: Network,
    evidence: Evidence = None,
    *,
    damping: float = 0.0,
    max_iter: int = 200,
    tol: float = 1e-8,
) -> Beliefs:
    """Pass messages between the CPDs and the nodes, as if the graph had no loops.

    The marginals are exact if it has none. Otherwise they may be wrong even when the result has
    `converged`, which means only that the messages have stopped changing. Unobserved nodes must
    be discrete.

    Parameters
    ----------
    net
        The network, with its parameters given or fitted.
    evidence
        {node: value} for the observed nodes, as in `bnbook.query`.
    damping
        The share of each old log-message that is kept. Try 0.5 if the messages oscillate.
    max_iter, tol
        Stop after this many sweeps, or when no log-message changes by more than `tol`.

    Examples
    --------
    >>> import bnbook as bn
    >>> beliefs = bn.loopy_belief_propagation(bn.datasets.asia(), {"xray": "yes"})
    >>> beliefs.converged, beliefs.marginals["lung"].round(3).to_dict()
    (True, {'yes': 0.489, 'no': 0.511})
    """
    check_count("max_iter", max_iter, least=1)
    check_range("tol", tol)
    if not 0 <= damping < 1:
        raise ValueError(f"damping must be at least 0 and less than 1, not {damping!r}.")
    graph = FactorGraph(net, evidence)
    # Messages can miss a contradiction that runs round a loop, so look for one possible state.
    found = graph.possible_states(1, np.random.default_rng(0))
    marginals, trace = propagate(graph, damping, max_iter, tol)
    if found is None:
        found = {name: np.array([belief.argmax()]) for name, belief in marginals.items()}
    complaint = f"The messages have not converged in {max_iter} sweeps. Raise damping or max_iter."
    converged = verdict(trace[-1] <= tol, complaint)
    possible = log_product(graph.factors.values(), Data(1, found))[0] > -np.inf
    marginals = {name: belief for name, belief in marginals.items() if name in net}
    return Beliefs(marginals, trace, converged and verdict(possible, UNDECIDED))


def propagation_sweep(
    factors: Mapping[str, Factor],
    m: dict[tuple[str, str], Floats],
    belief: dict[str, Floats],
    damping: float,
    floor: float,
) -> None:
    """Recompute the message m[a, i] from each factor a to each of its nodes i, in place.

    belief[i] is the product of the messages that node i receives. Every table holds logarithms,
    so + multiplies and `divide` subtracts. `damping` is the share of the old message that is kept.
    """
    for a, psi in factors.items():
        # What each node j has heard from its other factors: its belief without a's message.
        heard = {j: Factor((j,), divide(belief[j], m[a, j])) for j in psi.scope}

        for i in psi.scope:
            # Multiply ψ by what its other nodes have heard, and sum over all but x_i.
            others = [heard[j] for j in psi.scope if j != i]
            product = multiply([psi, *others], psi.scope)
            new = sum_all_but(product, i)

            # Scale it to add up to 1. A loop could shrink a positive entry for ever,
            # so none may fall below a tiny floor.
            new = divide(new, log_sum(new))
            new = np.where(new == -np.inf, new, np.maximum(new, floor))

            if damping:  # go only part of the way from the old message to the new
                new = damping * m[a, i] + (1 - damping) * new

            m[a, i] = new
            belief[i] = heard[i].table + new  # the other factors' messages, times this one


def sum_all_but(factor: Factor, kept: str) -> Floats:
    """Sum out every variable but one, in logarithms."""
    axes = [axis for axis, name in enumerate(factor.scope) if name != kept]
    return np.asarray(np.logaddexp.reduce(factor.table, tuple(axes)))


def propagate(
    graph: FactorGraph, damping: float, max_iter: int, tol: float
) -> tuple[dict[str, pd.Series], tuple[float, ...]]:
    """Return each node's belief, and the largest undamped change in each sweep."""
    factors = graph.factors
    belief = {name: np.zeros((size, 1)) for name, size in graph.sizes.items()}
    m = {(a, i): belief[i] for a, psi in factors.items() for i in psi.scope}
    # No exact log-message is as low as this.
    floor = -sum(np.abs(logs[logs > -np.inf]).sum() + logs.size for _, logs in factors.values())

    def change(order: Mapping[str, Factor]) -> float:
        before = np.concatenate([[], *m.values()], axis=None)
        propagation_sweep(order, m, belief, damping, floor)
        after = np.concatenate([[], *m.values()], axis=None)
        moved = after != before
        return float(np.abs(after[moved] - before[moved]).max(initial=0)) / (1 - damping)

    trace = []
    for _ in progress(range(max_iter), "Belief propagation"):
        # Children first and then back, so that evidence crosses a chain at once.
        trace.append(max(change(dict(reversed(factors.items()))), change(factors)))
        if trace[-1] <= tol:
            break
    check_possible(graph.net, graph.data, np.array([min(map(np.max, belief.values()), default=0)]))
    probs = {name: np.exp(log_normalised(logs[:, 0], 0)) for name, logs in belief.items()}
    return {name: labelled(graph.net, probs[name], [name]) for name in probs}, tuple(trace)
