"""The Kullback-Leibler divergence between two discrete networks."""

from contextlib import suppress

import numpy as np

from bnbook.cpds import CPD, Input
from bnbook.errors import check_size, listing
from bnbook.inference.exact import log_joint
from bnbook.inference.factors import Factor, aligned
from bnbook.inference.layout import check_ready, layout_of
from bnbook.labels import code_of
from bnbook.network import Network
from bnbook.variables import Data, Variable


def kl_divergence(p: Network, q: Network) -> float:
    """Return KL(p ‖ q) = E_p[log p(x) - log q(x)] exactly, in nats.

    Each logarithm is a sum over families, so only p's marginals on families are needed. The graphs
    may differ, and states are matched by label. It is infinite if q rules out what p allows.

    Parameters
    ----------
    p
        The network under which the expectation is taken.
    q
        The network that approximates it, over the same nodes.

    Examples
    --------
    >>> import bnbook as bn
    >>> p = bn.Network({"x": bn.Table([0, 1, 2], probs=[0.45, 0.1, 0.45])})
    >>> q = bn.Network({"x": bn.Table([0, 1, 2], probs=[1 / 3, 1 / 3, 1 / 3])})
    >>> round(bn.kl_divergence(p, q), 3)
    0.15
    """
    check_ready(p)
    check_ready(q)
    if odd := layout_of(p).parents.keys() ^ layout_of(q).parents.keys():
        raise ValueError(
            f"The networks must have the same nodes, but only one has {listing(sorted(odd))}."
        )
    if odd := {n for net in (p, q) for n in net if not net[n].states or isinstance(net[n], Input)}:
        raise ValueError(
            f"An exact divergence needs discrete nodes with CPDs, unlike {listing(sorted(odd))}. "
            "Average bn.log_prob(p, rows) - bn.log_prob(q, rows) over rows = bn.sample(p, n)."
        )
    total = 0.0
    for name in p:
        ours, theirs = _log_table(p[name], p), _log_table(q[name], p)
        possible = ours.table > -np.inf
        logs = np.where(possible, ours.table, 0)
        if {*theirs.scope} <= {*ours.scope}:  # subtracting first keeps a small divergence's digits
            logs -= np.where(possible, aligned(theirs, ours.scope), 0)
        else:
            total += _expected(p, Factor(theirs.scope, -theirs.table))
        total += _expected(p, Factor(ours.scope, logs))
    return max(total, 0.0)


def _expected(p: Network, function: Factor) -> float:
    """Average a function of some nodes under p."""
    # In logarithms, a state that is possible never rounds to one that is not.
    joint = log_joint(p, Data(1), function.scope)[0]
    values = np.where(joint > -np.inf, function.table.ravel(), 0)
    return float(np.exp(joint) @ values) if np.isfinite(values).all() else np.inf


def _log_table(cpd: CPD, p: Network) -> Factor:
    """Lay log p(node | parents) out over p's states. One that the CPD lacks is impossible."""
    members = cpd.family.members
    cells = np.prod(cpd.family.shape, dtype=float) * len(members)
    check_size(cells, f"The table of {cpd.family.describe()}", "Estimate it from samples.")
    codes = [
        [_code(member, state) for state in p.variable(member.name).codes] for member in members
    ]
    padded = np.pad(cpd.log_factor(Data(1), members)[..., 0], (0, 1), constant_values=-np.inf)
    return Factor((*cpd.parents, cpd.family.node.name), padded[np.ix_(*codes)][..., None])


def _code(variable: Variable, state: object) -> int:
    with suppress(ValueError):
        return code_of(variable, state)
    return -1
