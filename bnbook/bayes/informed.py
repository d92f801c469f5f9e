"""Priors that are built from something: a prior network, or the units of some rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from bnbook.bayes.conjugacy import has_family
from bnbook.cpds import LinearGaussian, Poisson
from bnbook.dynamic.record import check_static
from bnbook.frames.discovery import discover_states
from bnbook.frames.reading import read_rows
from bnbook.inference.queries import query
from bnbook.labels import code_of
from bnbook.network import Network
from bnbook.priors import Gamma, NormalInverseGamma, Pareto, Prior, TablePrior
from bnbook.priors.base import check_number
from bnbook.types import Floats, frozen
from bnbook.variables import Data, Family

# The share of the pseudo-counts in a cell that the prior network rules out.
LEAST_SHARE = 1e-12


@dataclass(frozen=True)
class BDe(TablePrior):
    """An equivalent sample size of `strength`, spread as a prior network would spread them.

    That network may have another graph, and states are matched by label. A cell that it rules out
    keeps a share of 1e-12, so that real rows can overrule it.

    Parameters
    ----------
    network
        The prior network, whose joint distribution shares out the pseudo-counts.

    Examples
    --------
    >>> import bnbook as bn
    >>> net = bn.Network({"lung": bn.Table(["no", "yes"])})
    >>> bn.posterior(net, prior=bn.BDe(bn.datasets.asia(), 200))["lung"]
    Dirichlet(alpha=[189.,  11.])
    """

    network: Network
    strength: float = 1.0

    def __post_init__(self) -> None:
        self.network.check_fitted()
        check_number("strength", self.strength)

    def pseudo_counts(self, family: Family) -> Floats:
        """Multiply the strength by the family's joint distribution in the prior network."""
        return _shares(self.network, family) * self.strength


@lru_cache(maxsize=1024)  # EM asks for the same family in every round
def _shares(network: Network, family: Family) -> Floats:
    names = [member.name for member in family.members]
    if lacking := [name for name in names if name not in network or not network[name].states]:
        raise ValueError(f"The prior network has no discrete node {lacking[0]!r}.")
    theirs = [network.variable(name) for name in names]
    joint = query(network, names).to_numpy().reshape([variable.size for variable in theirs])
    pairs = zip(family.members, theirs, strict=True)
    codes = [[code_of(v, s, " in the prior network") for s in ours.codes] for ours, v in pairs]
    return frozen(np.maximum(joint[np.ix_(*codes)], LEAST_SHARE))


def weak_prior(net: Network, rows: pd.DataFrame, strength: float = 0.01) -> dict[str, Prior]:
    """Return a proper prior in the data's units, of sample size `strength`, for continuous nodes.

    It looks only at each column's mean and spread, so it allows missing values and latent parents.
    It is an ordinary {node: prior}, which later rows do not change. Add the tables' in a list.

    Parameters
    ----------
    net
        The graph and the kind of each CPD. Its parameters need not be known.
    rows
        A DataFrame with a column for each observed node.

    Examples
    --------
    >>> import bnbook as bn
    >>> rows = bn.datasets.old_faithful()
    >>> net = bn.Network({"waiting": bn.LinearGaussian()})
    >>> post = bn.posterior(net, rows, bn.weak_prior(net, rows))
    >>> post.parameter_intervals("waiting").round(1)
               lower  upper
    intercept   69.5   72.3
    variance   159.7  211.6
    """
    check_static(net)
    check_number("strength", strength)
    # The states of a parent matter only where they give an additive node its features.
    additive = [name for name in net if getattr(net[name], "additive", False)]
    needed = {parent for name in additive for parent in net[name].parents}
    net = discover_states(net, rows, partly=True) if needed else net
    data = read_rows(net, rows, ignore={n for n in net if net.variable(n).discrete} - needed)
    groups = [[net[name] for name in group] for group in net.groups]
    continuous = [cpds for cpds in groups if cpds[0].states is None and has_family(cpds[0])]
    return {cpds[0].family.node.name: _weak(cpds, data, strength) for cpds in continuous}


def _weak(cpds: Sequence[Any], data: Data, strength: float) -> Prior:
    """Build the weak prior of the nodes that use one CPD."""
    first, y = cpds[0], np.vstack([data.of(cpd.family.node) for cpd in cpds])
    if np.isnan(y).all():
        raise ValueError(f"The rows have no value of {first.family.describe()} to give its units.")
    if isinstance(first, LinearGaussian):
        X = np.vstack([cpd.features(data) for cpd in cpds])
        return NormalInverseGamma.weak(y if first.columns else y[:, 0], X, strength)
    if isinstance(first, Poisson):
        return Gamma(strength * (np.nanmean(y) or 1), strength)
    return Pareto(strength, y[y > 0].min() if (y > 0).any() else 1)
