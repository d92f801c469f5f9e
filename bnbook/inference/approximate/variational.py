"""Approximations that repeat a local update until it settles."""

from contextlib import suppress

import numpy as np
import pandas as pd

from bnbook.errors import check_count, check_range
from bnbook.frames import Evidence
from bnbook.inference.approximate.evidence import read_whole
from bnbook.inference.approximate.factor_graph import (
    FactorGraph,
    Undecided,
    factor_graph,
    possible_states,
    sweeps,
)
from bnbook.inference.approximate.results import Beliefs, verdict
from bnbook.inference.layout import layout_of
from bnbook.inference.queries import normalised
from bnbook.network import Network
from bnbook.types import Floats, Ints, Seed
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
    `converged`, which means only that the messages settled. Unobserved nodes must be discrete.

    Parameters
    ----------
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
    graph = factor_graph(net, read_whole(net, evidence))
    # Messages can miss a contradiction that runs round a loop, so look for one possible state.
    with suppress(Undecided):
        possible_states(net, evidence, graph, 1, np.random.default_rng(0))
    probs, trace = pass_messages(net, graph, float(damping), max_iter, tol)
    complaint = f"The messages did not settle in {max_iter} sweeps. Raise damping or max_iter."
    return Beliefs(_marginals(net, graph, probs), trace, verdict(trace[-1] <= tol, complaint))


def pass_messages(
    net: Network, graph: FactorGraph, damping: float, max_iter: int, tol: float
) -> tuple[Floats, tuple[float, ...]]:
    """Return each node's belief, and the largest change in each sweep."""
    beliefs = np.where(np.arange(graph.sizes.max()) < graph.sizes[:, None], 0.0, -np.inf)
    messages = np.zeros((len(graph.nodes), beliefs.shape[1]))
    # A loop can drive a log-message down for ever. No exact one is as low as this.
    floor = -(np.abs(graph.logs[graph.logs > -np.inf]).sum() + len(graph.logs))
    trace: list[float] = []
    while len(trace) < max_iter and (not trace or trace[-1] > tol):
        trace.append(sweeps().propagate(graph, messages, beliefs, damping, floor))
    return normalised(beliefs, Data(len(net)), layout_of(net)), tuple(trace)


def mean_field(
    net: Network,
    evidence: Evidence = None,
    *,
    restarts: int = 16,
    max_iter: int = 1000,
    tol: float = 1e-8,
    seed: Seed = 0,
) -> Beliefs:
    """Find independent nodes whose distribution q makes KL(q || posterior) small.

    Each start is one possible joint state, so zeros in the tables leave the bound finite.
    `converged` means that the best run reached a local optimum. Its marginals can be far too
    confident, most of all where nodes depend strongly on each other. Unobserved nodes must be
    discrete.

    Parameters
    ----------
    restarts, seed
        How many starts to try, and how to draw them. The run with the highest bound is kept.
    max_iter, tol
        Stop a run after this many sweeps, or when no probability changes by more than `tol`.

    Examples
    --------
    >>> import numpy as np, bnbook as bn
    >>> asia = bn.datasets.asia()
    >>> beliefs = bn.mean_field(asia, {"xray": "yes"})
    >>> bool(beliefs.lower_bound < np.log(bn.query(asia, "xray")["yes"]))
    True
    """
    check_count("max_iter", max_iter, least=1)
    check_range("tol", tol)
    check_count("restarts", restarts, least=1)
    graph = factor_graph(net, read_whole(net, evidence))
    starts = possible_states(net, evidence, graph, restarts, np.random.default_rng(seed))
    runs = (_climb(graph, start, max_iter, tol) for start in starts)
    q, trace, settled = next(runs)
    for run in runs:
        # Rounding must not choose between two optima that are equally good.
        if run[1][-1] - trace[-1] > 1e-10 * (1 + abs(trace[-1])):
            q, trace, settled = run
    complaint = f"Mean field did not settle in {max_iter} sweeps. Raise max_iter."
    return Beliefs(_marginals(net, graph, q), trace, verdict(settled, complaint), trace[-1])


def _climb(
    graph: FactorGraph, start: Ints, max_iter: int, tol: float
) -> tuple[Floats, tuple[float, ...], bool]:
    q = (start[:, None] == np.arange(graph.sizes.max())).astype(float)
    trace: list[float] = []
    change, ascend = np.inf, sweeps().ascend
    while len(trace) < max_iter and change > tol:
        bound, change = ascend(graph, q)
        trace.append(bound)
    return q, tuple(trace), change <= tol


def _marginals(net: Network, graph: FactorGraph, probs: Floats) -> dict[str, pd.Series]:
    rows = zip(net, probs, graph.sizes, graph.hidden, strict=True)
    labelled = layout_of(net).labelled
    return {name: labelled(row[:size], (name,)) for name, row, size, hidden in rows if hidden}
