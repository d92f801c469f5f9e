"""Interventions and uncertain evidence. Each becomes ordinary evidence in an altered network."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from bnbook.cpds import CPD, Input, LinearGaussian, Table
from bnbook.errors import listing
from bnbook.frames.evidence import Evidence, Likelihood, read_evidence, read_likelihood
from bnbook.inference.layout import check_ready
from bnbook.labels import unused_name
from bnbook.network import Network
from bnbook.types import Array, Floats
from bnbook.variables import Data, has_missing


def posed(net: Network, evidence: Evidence, do: Evidence = None) -> tuple[Network, Data]:
    """Return a network, and one row of plain values, that stand for a question's conditions."""
    check_ready(net)
    data, uncertain = split_evidence(net, evidence)
    if settings := read_settings(net, do):
        if both := settings.keys() & {*data.seen, *uncertain}:
            raise ValueError(f"{listing(sorted(both))} is both set by do and given as evidence.")
        net, data = mutilated(net, settings), Data(1, {**data.values, **settings})
    return with_findings(net, data, uncertain) if uncertain else (net, data)


def split_evidence(net: Network, evidence: Evidence) -> tuple[Data, dict[str, Any]]:
    """Read the plain values as a row, and set the uncertain evidence aside."""
    uncertain: dict[str, Any] = {}
    if isinstance(evidence, Mapping | pd.Series):
        uncertain = {n: v for n, v in evidence.items() if isinstance(v, Set | Likelihood)}
        evidence = {n: v for n, v in evidence.items() if n not in uncertain}
    return read_evidence(net, evidence), uncertain


def read_settings(net: Network, do: Evidence) -> dict[str, Array]:
    """Read the values that an intervention gives some nodes."""
    if do is None:
        return {}
    settings = dict(read_evidence(net, do).values)
    named = {net.node_of_column.get(name, name) for name in dict(do)}
    if unset := [name for name in named if name not in settings or has_missing(settings[name])]:
        raise ValueError(f"do must set the whole of {listing(sorted(unset))}, with none missing.")
    return settings


def mutilated(net: Network, settings: Mapping[str, Array]) -> Network:
    """Cut the edges into the nodes that are set."""
    cpds = {n: _root(net[n], settings[n][0]) if n in settings else net[n] for n in net}
    shared = ([name for name in group if name not in settings] for group in net.shared)
    return Network(cpds, filter(None, shared))


def _root(cpd: CPD, value: Any) -> CPD:
    """Return a CPD with no parents. It is observed, so it only multiplies by a constant."""
    if cpd.states:
        return Table(cpd.states, probs=np.arange(len(cpd.states)) == value)
    return LinearGaussian(columns=cpd.columns, intercept=value, variance=1, noise="spherical")


def with_findings(net: Network, data: Data, findings: Mapping[str, Any]) -> tuple[Network, Data]:
    """Give each node an observed child, which is true with the finding's likelihood."""
    children: dict[str, CPD] = {}
    for name, finding in findings.items():
        if isinstance(net[name], Input):
            raise ValueError(f"{name!r} is an input, so it has no distribution. Give one value.")
        likelihood: Floats = read_likelihood(net.variable(name), finding)
        true = likelihood / max(likelihood.max(), 1)
        child = unused_name(f"the finding on {name}", net, net.node_of_column, children)
        children[child] = Table([False, True], [name], np.column_stack([1 - true, true]))
    observed = dict.fromkeys(children, np.ones(1, np.int8))
    return net.with_cpds(children), Data(1, {**data.values, **observed})
