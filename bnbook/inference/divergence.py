"""The Kullback-Leibler divergence between two discrete networks."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from bnbook.arrays import log
from bnbook.cpds import CPD, Input, Table
from bnbook.errors import check_size, listing
from bnbook.inference.batches import Batch
from bnbook.inference.factors import completions
from bnbook.inference.layout import layout_of
from bnbook.labels import code_of
from bnbook.network import Network
from bnbook.types import Floats
from bnbook.variables import Data, Variable


def kl_divergence(p: Network, q: Network) -> float:
    """Return KL(p ‖ q) = E_p[log p(x) - log q(x)] exactly, in nats.

    Each logarithm is a sum over families, so only p's marginals on families are needed. The graphs
    may differ, and states are matched by label. It is infinite if q rules out what p allows.

    >>> import bnbook as bn
    >>> p = bn.Network({"x": bn.Table([0, 1, 2], probs=[0.45, 0.1, 0.45])})
    >>> q = bn.Network({"x": bn.Table([0, 1, 2], probs=[1 / 3, 1 / 3, 1 / 3])})
    >>> round(bn.kl_divergence(p, q), 3)
    0.15
    """
    layout, _ = layout_of(p), layout_of(q)
    if odd := set(p) ^ set(q):
        raise ValueError(
            f"The networks must have the same nodes, but only one has {listing(sorted(odd))}."
        )
    if odd := {n for net in (p, q) for n in net if not net[n].states or isinstance(net[n], Input)}:
        raise ValueError(
            f"An exact divergence needs discrete nodes with CPDs, unlike {listing(sorted(odd))}. "
            "Average bn.log_prob(p, rows) - bn.log_prob(q, rows) over rows = bn.sample(p, n)."
        )
    families = Batch(layout, Data(1), wanted=p.nodes).posteriors().factors

    def expected(logs: Floats, name: str, members: Sequence[str]) -> float:
        """Average a function of some nodes under p. One pass has found p's own families."""
        own, logs = (*p[name].parents, name), logs.ravel()
        if name in layout.tables and tuple(members) == own and np.isfinite(logs).all():
            return float(families[layout.tables[name]] @ logs)
        # In logarithms, a state that is possible never rounds to one that is not.
        joint = Batch(layout, Data(1), members).log_joint()[0]
        logs = np.where(joint > -np.inf, logs, 0)
        return float(np.exp(joint) @ logs) if np.isfinite(logs).all() else np.inf

    total = 0.0
    for name in p:
        ours, theirs = _log_table(p[name]), _aligned(q[name], p)
        own, other = [*p[name].parents, name], [*q[name].parents, name]
        if set(own) == set(other):
            theirs = theirs.transpose([other.index(member) for member in own])
            gaps = np.subtract(ours, theirs, out=np.zeros(ours.shape), where=ours > -np.inf)
            total += expected(gaps, name, own)
        else:
            total += expected(np.where(ours > -np.inf, ours, 0), name, own)
            total += expected(-theirs, name, other)
    return max(total, 0.0)


def _log_table(cpd: CPD) -> Floats:
    """Return log p(node | parents), with an axis for each member of the family."""
    if isinstance(cpd, Table):
        return log(np.asarray(cpd.probs))
    shape = cpd.family.shape
    cells = np.prod(shape, dtype=float) * len(shape)
    check_size(cells, f"The table of {cpd.family.describe()}", "Estimate it from samples.")
    return cpd.log_prob(completions(Data(1), cpd.family.members)[1]).reshape(shape)


def _aligned(cpd: CPD, p: Network) -> Floats:
    """Lay a table out over p's states. One that it lacks has probability zero."""
    logs, members = _log_table(cpd), cpd.family.members
    if all(member.states == p[member.name].states for member in members):
        return logs
    codes = [
        [_code(member, state) for state in p.variable(member.name).codes] for member in members
    ]
    return np.pad(logs, (0, 1), constant_values=-np.inf)[np.ix_(*codes)]


def _code(variable: Variable, state: object) -> int:
    with suppress(ValueError):
        return code_of(variable, state)
    return -1
