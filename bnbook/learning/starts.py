"""Where EM starts: guess what the rows lack, and fit to that the CPDs that need a start."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bnbook import graph
from bnbook.cpds import CPD, Forest, Kernel, LinearGaussian, NoisyOR, Table, Tree, Uniform
from bnbook.cpds.table import shares
from bnbook.learning.em import Effort
from bnbook.learning.guesses import HANDFUL, filled, guessed_values, hidden_nodes, latent_nodes
from bnbook.learning.updates import maximise, with_groups
from bnbook.network import Network
from bnbook.priors import K2, GaussianPrior, Prior, TablePrior
from bnbook.types import Flags, Floats, Ints
from bnbook.variables import Data, Variable, any_missing

DEFAULT_RESTARTS = 10
FILLED_WEIGHT = 0.01  # enough to keep the variance of a lone complete row from zero
NEAR_ZERO = 1e-3  # the least probability, or share of a variance, that EM soon raises
OUT_OF_REACH = np.log(1e-6)
# The parameters of these kinds are, more or less, the rows of an earlier fit.
START_AFRESH = Tree, Forest, Kernel, Uniform


def starting_points(
    net: Network,
    data: Data,
    priors: Mapping[str, Prior],
    rng: np.random.Generator,
    effort: Effort,
    numbers: Collection[str] = (),
) -> list[Network]:
    """Keep the network's parameters where EM can move on from them, and guess the others.

    `numbers` are continuous latent nodes for which the caller has put guesses in the rows.
    """
    if not effort.tol:
        return _starts(net, data, priors, rng, effort)
    net = net.with_parameters({name: _off_zero(net[name], priors.get(name)) for name in net})
    starts = _starts(net, data, priors, rng, effort)
    wider = _wider_variances(net, data, numbers, rng)
    return [*starts, with_groups(starts[0], wider)] if wider else starts


def _off_zero(cpd: CPD, prior: Prior | None) -> CPD:
    """EM never leaves a probability of zero. Only in a table with no prior is it meant to stay."""
    if isinstance(cpd, NoisyOR) and cpd.fitted:
        return cpd.with_chances(cpd.chances.clip(NEAR_ZERO, 1 - NEAR_ZERO))
    if isinstance(cpd, Table) and cpd.fitted and isinstance(prior, TablePrior):
        ruled_out = (cpd.probs == 0) & (prior.pseudo_counts(cpd.family) > 0)
        return cpd.replace(probs=shares(cpd.probs + NEAR_ZERO * ruled_out))
    return cpd


def _wider_variances(
    net: Network, data: Data, numbers: Collection[str], rng: np.random.Generator
) -> dict[tuple[str, ...], CPD]:
    """Widen each given variance beside a latent number, if it is too small for EM to raise it."""
    hidden = hidden_nodes(net, data)
    numbers = {*numbers, *(name for name in hidden if net[name].states is None)}
    given = {
        group: cpd
        for group in net.groups
        if isinstance(cpd := net[group[0]], LinearGaussian) and cpd.fitted
        if "variance" not in cpd.fixed and not numbers.isdisjoint([group[0], *cpd.parents])
    }
    if not given:
        return {}
    line = "weights", "intercept"
    lines = {group: cpd.replace(variance=None, fixed=line) for group, cpd in given.items()}
    names = [name for group in given for name in group]
    rough: Any = guess(with_groups(net, lines), data, names, hidden, {}, rng)
    return {
        group: cpd.replace(variance=rough[group[0]].variance)
        for group, cpd in given.items()
        if (cpd.variances < NEAR_ZERO * rough[group[0]].variances).any()
    }


def _starts(
    net: Network, data: Data, priors: Mapping[str, Prior], rng: np.random.Generator, effort: Effort
) -> list[Network]:
    latent, hidden = latent_nodes(net, data), hidden_nodes(net, data)
    stuck, labels = _stuck_nodes(net, data, set(latent), rng, textbook=not effort.tol)
    names = stuck | {n for n in net if not net[n].fitted or isinstance(net[n], START_AFRESH)}
    if not names:
        return [net]
    # Discrete latent variables are what give the likelihood many local maxima.
    members = (member for name in names for member in net[name].family.members)
    multimodal = any(v.name in latent and len(v.states or ()) > 1 for v in members)
    count = effort.restarts or (DEFAULT_RESTARTS if multimodal else 1)
    scattered = (multimodal and attempt % 2 == 1 for attempt in range(count))
    starts = [guess(net, data, names, latent, priors, rng, each, labels) for each in scattered]
    if latent != hidden:  # even a few labels may say more than clusters do
        starts.append(guess(net, data, names, hidden, priors, rng, labels=labels))
    return starts


def _stuck_nodes(
    net: Network, data: Data, latent: set[str], rng: np.random.Generator, textbook: bool
) -> tuple[set[str], dict[str, Ints]]:
    """Find the children whose parameters make two latent states alike, or one out of reach.

    EM would never leave such a start. Also label the rows, as far as the parameters allow.
    """
    children, shared = graph.children_of(net.parents), set[str]().union(*net.shared)
    rows = Data(data.n, filled(net, data, net if latent else (), rng))
    stuck, labels = set[str](), {}
    for name in latent:
        parent, given = net.variable(name), [child for child in children[name] if net[child].fitted]
        seen = [child for child in given if child not in latent]
        can_label = seen and parent.discrete and shared.isdisjoint(seen)
        if not given or (textbook and not can_label):
            continue
        scores = {child: _scores(net[child], parent, rows) for child in given}
        seen_total = np.sum([scores[child] for child in seen], axis=0)
        if not textbook and _has_twins(np.sum(list(scores.values()), axis=0)):
            stuck |= set(given)
        elif not textbook and seen and len(seen_total) > 1 and (seen_total == seen_total[0]).all():
            stuck |= set(seen)  # as in a chain, whose states differ only in where they lead
        elif can_label:
            labels[name], reseeded = _labels(net[name], seen_total)
            stuck |= {child for child in seen if reseeded and net[child].states is None}
    return {name for group in net.groups if stuck.issuperset(group) for name in group}, labels


def _has_twins(scores: Floats) -> bool:
    """Tell whether two states give every row the same score."""
    return len({own.tobytes() for own in scores}) < len(scores)


def _scores(cpd: CPD, parent: Variable, rows: Data) -> Floats:
    """Score the rows in each state of a parent or, for numbers, at zero and along each axis."""
    if parent.discrete:
        return cpd.log_factor(rows, [parent])
    few = Data(rows.n, {v.name: rows.of(v) for v in cpd.family.members}).take(slice(20))
    points = np.eye(parent.size + 1, parent.size)[:, None].repeat(few.n, axis=1)
    return np.array([cpd.log_prob(Data(few.n, {**few.values, parent.name: p})) for p in points])


def _labels(cpd: CPD, scores: Floats) -> tuple[Ints, bool]:
    """Label each row by its best state. A state that suits no row gets those explained worst."""
    labels, best = scores.argmax(axis=0), scores.max(axis=0)
    # A state that the user has made rare is allowed to suit no row.
    likely = cpd.rows.min(axis=0) > 1e-3 if isinstance(cpd, Table) and cpd.fitted else True
    unused = np.flatnonzero(likely & (scores < best + OUT_OF_REACH).all(axis=1))
    if len(unused):
        # Each unused state takes half of an even share of the rows.
        worst = np.argsort(best)[: max(1, len(best) // (2 * len(scores))) * len(unused)]
        labels[worst] = unused[np.arange(len(worst)) * len(unused) // len(worst)]
    return labels, len(unused) > 0


def guess(
    net: Network,
    data: Data,
    names: Collection[str],
    latent: Sequence[str],
    priors: Mapping[str, Prior],
    rng: np.random.Generator,
    scattered: bool = False,
    labels: Mapping[str, Ints] = {},
) -> Network:
    """Fit some nodes to their complete rows, with guesses for the `latent` ones that lack `labels`.

    A discrete one is guessed by clustering its children or, if `scattered`, by giving each state
    a handful of random rows, which suits groups that overlap.
    """
    weights, kept = data.row_weights, set(net).difference(names)
    values = guessed_values(net, data, latent, kept, labels, scattered, rng)
    if scattered:  # the handful has nearly all the weight
        states = max(net.variable(name).size for name in latent)
        weights = np.where(rng.permutation(data.n) < HANDFUL * states, 1.0, states / data.n / 10)
        for name in data.seen.keys() & latent:
            weights[data.values[name] >= 0] = 1
        weights *= rng.uniform(0.5, 1.5, data.n)  # or repeated rows could make the states alike
    known = replace(data, values={**data.values, **{name: values[name] for name in latent}})
    statistics = {}
    for name in (name for name in net if name in names):
        complete = complete_rows(net[name], known)
        memorises = isinstance(net[name], Tree | Forest | Kernel) and complete.any()
        counted = np.where(complete, 1, 0 if memorises else FILLED_WEIGHT)
        rows = Data(data.n, values, weights * counted)
        statistics[name] = net[name].statistics(rows.without_zero_weights())
    return maximise(net, statistics, smoothed(net, names, priors, Data(data.n, {}, weights)), rng)


def smoothed(
    net: Network, names: Iterable[str], priors: Mapping[str, Prior], data: Data
) -> dict[str, Prior]:
    """Give a weak prior to discrete nodes that have none: EM never leaves a probability of zero."""
    row = float(data.row_weights.mean())
    weak = K2(row / 2), GaussianPrior(row)
    kinds = {name: net[name].prior_types for name in names if net[name].states}
    return {n: prior for n in kinds for prior in weak if isinstance(prior, kinds[n])} | dict(priors)


def complete_rows(cpd: CPD, data: Data) -> Flags:
    """Mark the rows that show the whole of a family."""
    return np.asarray(~np.any([any_missing(data.of(v)) for v in cpd.family.members], axis=0))
