"""What an answer depends on: which observation would tell most, and which parameter moves it."""

import warnings
from collections.abc import Mapping, Set
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from bnbook.arrays import log
from bnbook.cpds import NoisyOR, Table
from bnbook.errors import check_size
from bnbook.frames.evidence import Evidence
from bnbook.inference.answers import NormalMixture
from bnbook.inference.exact import conditional, expected_statistics
from bnbook.inference.findings import posed, with_findings
from bnbook.inference.layout import decomposed
from bnbook.inference.queries import discrete_targets, posteriors, unobserved
from bnbook.network import Network
from bnbook.types import Floats, frozen
from bnbook.variables import Data

# Stands in for a zero in a table: too small to change an answer, and safe to divide by.
NEARLY_ZERO = 1e-150
BINS = 2001


def relevance(net: Network, target: str, evidence: Evidence = None) -> pd.Series:
    """Rank the unobserved nodes by their mutual information with a target, in nats.

    That is how far observing the node is expected to lower the target's entropy. It takes one
    pass for each state of the target. A single linear-Gaussian number is scored to about four
    digits. Other continuous nodes come last, as NaN, with a warning.

    Parameters
    ----------
    net
        The network, with its parameters given or fitted.
    target
        The name of a discrete node.
    evidence
        What is known already, as for `query`.

    Examples
    --------
    >>> import bnbook as bn
    >>> bn.relevance(bn.datasets.asia(), "lung", {"smoke": "yes"}).round(3).head(3).to_dict()
    {'either': 0.293, 'xray': 0.212, 'dysp': 0.018}
    """
    (target,) = discrete_targets(net, [target])
    model, data = posed(net, evidence)
    others = [name for name in unobserved(model, data) if name != target]
    prior = conditional(model, data, [target])[0]
    states = np.flatnonzero(prior)
    cases = [Data(1, {**data.values, target: np.array([state])}) for state in states]
    given = [posteriors(model, case, [n for n in others if net[n].states]) for case in cases]
    information = dict.fromkeys(others, np.nan)
    for name in others:
        try:
            if net[name].states:
                p = np.array([each[name].to_numpy() for each in given])
            else:
                p = _binned([posteriors(model, case, [name])[name] for case in cases])
        except ValueError as error:
            warnings.warn(f"The relevance of {name!r} is NaN. {error}", stacklevel=2)
            continue
        mean = prior[states] @ p
        ratio = np.divide(p, mean, out=np.ones_like(p), where=p * mean > 0)
        information[name] = max(prior[states] @ (p * log(ratio)).sum(axis=1), 0)
    ranking = pd.Series(information, dtype=float, name="mutual information").rename_axis("node")
    return ranking.sort_values(ascending=False, kind="stable")


def _binned(mixtures: list[Any]) -> Floats:
    """Cut a number into bins, so fine that they lose next to none of its information."""
    if not all(isinstance(each, NormalMixture) and len(each.columns) == 1 for each in mixtures):
        raise ValueError("Only a discrete node, or one linear-Gaussian number, can be scored.")
    check_size(BINS * sum(len(each.weights) for each in mixtures), "Its mixture", "Observe more.")
    points = [each.means + np.sqrt(each.variances) * np.linspace(-6, 6, BINS) for each in mixtures]
    edges = np.quantile(np.vstack(points), np.linspace(0, 1, BINS))
    return np.diff([each.cdf(edges) for each in mixtures], prepend=0, append=1).clip(0)


def sensitivity(net: Network, event: Mapping[str, Any], evidence: Evidence = None) -> pd.DataFrame:
    """Differentiate p(event | evidence) by every entry of every `Table` and `NoisyOR`.

    As one entry rises, the rest of its row falls in proportion, or equally if it is all zeros.
    Two passes through the network give all the derivatives.

    Parameters
    ----------
    net
        The network, with its parameters given or fitted.
    event
        {node: state}, or a set of states, for one discrete node or several.
    evidence
        As for `query`.

    Returns
    -------
    The columns `node`, `parents` (a dict of their states), `state`, `value` and `derivative`, with
    the steepest first. A noisy-OR has a row for each cause, and one with no parents for its leak.
    A shared CPD is listed once, at its first node.

    Examples
    --------
    >>> import bnbook as bn
    >>> bn.sensitivity(bn.datasets.asia(), {"lung": "yes"}).round(3).head(1)
       node           parents state  value  derivative
    0  lung  {'smoke': 'yes'}   yes    0.1         0.5
    """
    if not isinstance(event, Mapping):
        raise ValueError(f"Give the event as {{node: state}}, not as {event!r}.")
    names = discrete_targets(net, list(event))
    model, data = posed(net, evidence)
    conditional(model, data, ())  # refuses impossible evidence, while the zeros are still zeros
    sets = {n: event[n] if isinstance(event[n], Set) else {_one(event[n])} for n in names}
    model, both = with_findings(model, data, sets)
    slopes = _slopes(model, data, both)
    records = []
    for group in net.groups:
        if group[0] in slopes:
            total = np.sum([slopes[name] for name in group], axis=0)
            entries = zip(_entries(net[group[0]]), total.ravel().tolist(), strict=True)
            records += [(group[0], *entry, slope) for entry, slope in entries]
    records.sort(key=lambda record: -round(abs(record[-1]), 12))
    return pd.DataFrame(records, columns=["node", "parents", "state", "value", "derivative"])


def _one(state: Any) -> Any:
    if not pd.api.types.is_scalar(state):
        raise ValueError(f"An event gives each node a state or a set of states, not {state!r}.")
    return state


def _slopes(net: Network, evidence: Data, both: Data) -> dict[str, Floats]:
    """Differentiate p(both) / p(evidence) along each entry, with its row kept a distribution.

    A probability is linear in each entry θ, so ∂ log p / ∂θ is θ's expected count divided by θ.
    """
    model, chains = decomposed(net, most_parents=-1)
    tables = {n: cpd.probs for n in model if isinstance(cpd := model[n], Table)}
    tables = {name: np.where(probs > 0, probs, NEARLY_ZERO) for name, probs in tables.items()}
    model = model.with_parameters({n: model[n].replace(probs=frozen(tables[n])) for n in tables})
    (log_both,), above = expected_statistics(model, both)
    (log_evidence,), below = expected_statistics(model, evidence)
    slopes = {}
    for name, theta in tables.items():
        rest = 1 - np.eye(theta.shape[-1])  # sums the other entries of a row
        slope = np.zeros(theta.shape)
        for sign, statistics in (1, above), (-1, below):
            if name in statistics and len(rest) > 1:
                counts = statistics[name].values  # type: ignore[attr-defined]
                slope += sign * (counts / theta - (counts @ rest) / (theta @ rest))
        slopes[name] = np.exp(log_both - log_evidence) * slope
    for name, (noisy_or, links) in chains.items():
        slopes[name] = noisy_or.own_rows([slopes[link] for link in links])[:, 1]
    return slopes


def _entries(cpd: Any) -> list[tuple[dict[str, Any], Any, float]]:
    """List each parameter's parent states, its own state and its value."""
    members = cpd.family.members
    if isinstance(cpd, NoisyOR):
        *causes, state = ([*v.codes][c] for v, c in zip(members, cpd.present_codes(), strict=True))
        parents = [{}, *({name: cause} for name, cause in zip(cpd.parents, causes, strict=True))]
        return [(own, state, p) for own, p in zip(parents, cpd.chances.tolist(), strict=True)]
    cells = zip(product(*(v.states for v in members)), cpd.probs.ravel().tolist(), strict=True)
    return [(dict(zip(cpd.parents, cell, strict=False)), cell[-1], p) for cell, p in cells]
