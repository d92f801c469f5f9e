"""Exact answers for rows that are already arrays: what learning and the estimators call."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from bnbook import graph
from bnbook.cpds import DiscreteCPD, LinearGaussian
from bnbook.errors import check_size
from bnbook.inference.batches import batches, check_possible
from bnbook.inference.factors import Factor
from bnbook.inference.terms import inexact_edges
from bnbook.network import Network
from bnbook.statistics import Statistic
from bnbook.types import Array, Floats
from bnbook.variables import Data


def log_joint(
    net: Network, data: Data, targets: Sequence[str] = (), log_tables: Mapping[str, Floats] = {}
) -> Floats:
    """Return log p(targets, row), of shape (rows, joint states of the discrete targets).

    `log_tables` replaces some nodes' tables by one for each row, along a last axis.
    """
    width = math.prod(net.variable(name).size for name in targets)
    check_size(data.n * width, "The table of answers", "Ask about fewer nodes or rows at once.")
    result = np.empty((width, data.n))
    for batch in batches(net, data, targets):
        for name in log_tables.keys() & batch.tables.keys():
            batch.tables[name] = Factor(batch.tables[name].scope, log_tables[name][..., batch.rows])
        result[:, batch.rows] = batch.eliminated()[0]
    return result.T


def conditional(
    net: Network, data: Data, targets: Sequence[str], log_tables: Mapping[str, Floats] = {}
) -> Floats:
    """Return p(targets | row), of the same shape, or refuse a row that cannot happen."""
    logs = log_joint(net, data, targets, log_tables).T
    largest = logs.max(axis=0)
    check_possible(net, data, largest)
    probs: Floats = np.exp(logs - largest)
    probs /= probs.sum(axis=0)
    return probs.T


def expectations(net: Network, data: Data, names: Sequence[str]) -> dict[str, Floats]:
    """Return each named node's posterior mean in each row, or its probability of each state."""
    means = {name: np.empty((data.n, net.variable(name).size)) for name in names}
    for batch in batches(net, data, wanted=names):
        for name in names:
            means[name][batch.rows] = batch.mean(name)
    return means


def best_guesses(net: Network, data: Data, names: Sequence[str]) -> dict[str, Array]:
    """Return each named node's posterior mean, or its most probable state."""
    means = expectations(net, data, names)
    return {name: own.argmax(axis=1) if net[name].states else own for name, own in means.items()}


def expected_statistics(
    net: Network, data: Data, textbook: bool = False
) -> tuple[Floats, dict[str, Statistic]]:
    """The E-step: return each row's log-likelihood, and each node's statistics in expectation.

    A row that observes neither a node nor any of its descendants does not count for that node,
    since the row's likelihood does not depend on its CPD. A node with no rows has no entry, and
    nodes that share a CPD may pool theirs in one.
    The `textbook` step fills in such rows too, where it can, which only slows EM down.
    """
    logs = np.empty(data.n)
    totals: dict[str, Statistic] = {}
    for batch in batches(net, data, wanted=_fillable(net, data) if textbook else ()):
        logs[batch.rows] = batch.calibrated[0]
        batch.add_statistics(totals)
    return logs, totals


def _fillable(net: Network, data: Data) -> list[str]:
    """List the incomplete discrete and Gaussian nodes that have an exact posterior in every row."""
    gaps = {name for name in net if not data.complete_in(net.variable(name))}
    stuck = [child for parent, child in inexact_edges(net) if parent in gaps]
    gaps -= graph.with_descendants(net.parents, stuck)
    return [name for name in gaps if isinstance(net[name], DiscreteCPD | LinearGaussian)]
