"""Fitting to statistics: each CPD takes the parameters that best explain its statistics."""

import operator
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import TypeAlias

import numpy as np

from bnbook.cpds import CPD, LinearGaussian
from bnbook.cpds.sharing import with_parameters_of
from bnbook.errors import listing
from bnbook.network import Network
from bnbook.priors import Prior
from bnbook.statistics import Statistic
from bnbook.statistics.moments import as_units
from bnbook.types import Array

Priors: TypeAlias = Prior | Mapping[str, Prior] | Sequence[Prior | Mapping[str, Prior]] | None
Statistics: TypeAlias = Mapping[str, Statistic]  # by node


def priors_by_node(net: Network, prior: Priors) -> dict[str, Prior]:
    """Give one prior to every CPD that takes its kind, or each node the prior under its name.

    In a list, a prior that names its node wins, and after that the first that fits.
    """
    if prior is None:
        return {}
    if isinstance(prior, list | tuple):
        ranked = sorted(prior, key=lambda each: not isinstance(each, Mapping))
        return {n: own for each in ranked[::-1] for n, own in priors_by_node(net, each).items()}
    if isinstance(prior, Prior):
        chosen = {name: prior for name in net if isinstance(prior, net[name].prior_types)}
        if not chosen:
            raise ValueError(f"No CPD in this network takes the prior {prior!r}.")
        return chosen
    if not isinstance(prior, Mapping):
        raise ValueError(
            f"prior must be like bn.BDeu(5), {{node: prior}} or a list, not {prior!r}."
        )
    for name, own in prior.items():
        if not isinstance(own, net[name].prior_types):
            kind = type(net[name]).__name__
            raise ValueError(f"The node {name!r} is a {kind}, which cannot take the prior {own!r}.")
    chosen = dict(prior)
    for group in net.shared:
        given = [prior[name] for name in group if name in prior]
        if any(other != given[0] for other in given):
            raise ValueError(
                f"{listing(group)} share a CPD, so give one prior for any one of them."
            )
        chosen |= dict.fromkeys(group, given[0]) if given else {}
    return chosen


def pooled(net: Network, statistics: Statistics) -> dict[tuple[str, ...], Statistic]:
    """Add up the statistics of the nodes that use each CPD."""
    parts = {group: [statistics[n] for n in group if n in statistics] for group in net.groups}
    return {group: reduce(operator.add, each) for group, each in parts.items() if each}


def maximise(
    net: Network, statistics: Statistics, priors: Mapping[str, Prior], rng: np.random.Generator
) -> Network:
    """Fit each CPD to its own statistics: the likelihood is a product with one term for each."""
    totals = pooled(net, statistics).items()
    return with_groups(net, {g: net[g[0]].maximise(s, priors.get(g[0]), rng) for g, s in totals})


def with_groups(net: Network, cpds: Mapping[tuple[str, ...], CPD]) -> Network:
    """Give all the nodes of each group the CPD that was fitted at its first."""
    shared = {n: with_parameters_of(cpd, net[n]) for g, cpd in cpds.items() for n in g[1:]}
    return net.with_parameters({group[0]: cpd for group, cpd in cpds.items()} | shared)


def log_prior(net: Network, priors: Mapping[str, Prior]) -> float:
    """Add up the priors' terms, counting a shared CPD once."""
    return sum(net[name].log_prior(priors[name]) for name, *_ in net.groups if name in priors)


def with_steady_floors(net: Network, observed: Mapping[str, Array]) -> Network:
    """Hold the variance floor of each column whose observed values are all equal.

    The only spread that the E-step finds there comes from the floor itself. So a floor that is a
    share of that spread would shrink for ever. With nothing `observed`, let go of the floors.
    """
    cpds: dict[tuple[str, ...], CPD] = {}
    for group in net.groups:
        if isinstance(cpd := net[group[0]], LinearGaussian):
            own = [observed[name] for name in group if name in observed]
            values = np.vstack([cpd.family.node.missing(1), *own])
            low, high = np.fmin.reduce(values), np.fmax.reduce(values)
            cpds[group] = cpd.replace(least_units=np.where(low == high, as_units(low, 0 * low), 0))
    return with_groups(net, cpds)


def degenerate(net: Network) -> list[str]:
    """Describe each place where fitting has left a Gaussian with no variance."""
    gaussians = [cpd for name in net if isinstance(cpd := net[name], LinearGaussian)]
    return [place for cpd in gaussians for place in cpd.degenerate()]
