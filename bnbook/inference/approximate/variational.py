"""Mean-field variational inference, by coordinate ascent on the evidence lower bound (ELBO)."""

from collections.abc import Mapping

import numpy as np

from bnbook.arrays import LOWEST, log, log_normalised
from bnbook.chunks import progress
from bnbook.errors import check_count, check_range
from bnbook.frames.evidence import Evidence
from bnbook.inference.answers import labelled
from bnbook.inference.approximate.factor_graph import UNDECIDED, FactorGraph
from bnbook.inference.approximate.results import Beliefs, verdict
from bnbook.inference.factors import Factor, multiply, onto
from bnbook.network import Network
from bnbook.types import Floats, Seed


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
    net
        The network, with its parameters given or fitted.
    evidence
        {node: value} for the observed nodes, as in `bnbook.query`.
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
    graph = FactorGraph(net, evidence)
    starts = graph.possible_states(restarts, np.random.default_rng(seed))
    if starts is None:
        raise ValueError(UNDECIDED)
    # The runs go side by side: each node's q is (states, restarts).
    q = {name: np.eye(size)[:, starts[name]] for name, size in graph.sizes.items()}
    trace = []
    for _ in progress(range(max_iter), "Mean field"):
        change = np.zeros(restarts)
        for name, factors in graph.touching.items():
            scores = sum(_expected_log(factor, q, (name,)) for factor in factors)
            new = np.exp(log_normalised(np.zeros(restarts) + scores, axis=0))
            change = np.maximum(change, np.abs(new - q[name]).max(axis=0))
            q[name] = new
        terms = [_expected_log(factor, q, ()) for factor in graph.factors.values()]
        entropies = [-(each * log(each).clip(LOWEST)).sum(axis=0) for each in q.values()]
        trace.append(sum(terms + entropies, np.zeros(restarts)))
        if change.max() <= tol:
            break
    # Rounding must not choose between two optima that are equally good.
    best = np.isclose(trace[-1], trace[-1].max(), rtol=1e-10, atol=1e-10).argmax()
    marginals = {name: labelled(net, q[name][:, best], [name]) for name in q if name in net}
    bounds = tuple(float(each[best]) for each in trace)
    complaint = f"Mean field has not converged in {max_iter} sweeps. Raise max_iter."
    return Beliefs(marginals, bounds, verdict(change[best] <= tol, complaint), bounds[-1])


def _expected_log(factor: Factor, q: Mapping[str, Floats], held: tuple[str, ...]) -> Floats:
    """Average a factor's logarithm under q, for each state of the node that is held, if any."""
    others = [Factor((name,), log(q[name])) for name in factor.scope if name not in held]
    log_weights, logs = multiply(others, factor.scope).table, factor.table
    terms = np.exp(log_weights) * np.where(logs > -np.inf, logs, 0)
    # 0 log 0 is 0, but a weight that has only underflowed still counts.
    terms[(logs == -np.inf) & (log_weights > -np.inf)] = -np.inf
    return onto(Factor(factor.scope, terms), held)
