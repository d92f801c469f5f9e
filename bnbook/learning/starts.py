"""Where EM starts: guess what the rows lack, and fit to that the CPDs that need a start."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np

from bnbook import graph
from bnbook.cpds import CPD, Forest, Input, Kernel, Table, Tree, Uniform
from bnbook.learning.em import Effort
from bnbook.learning.updates import maximise
from bnbook.network import Network
from bnbook.priors import K2, GaussianPrior, Prior
from bnbook.solvers.clustering import k_means_plus_plus, lloyd
from bnbook.types import Array, Flags, Floats, Ints
from bnbook.variables import Data, Variable, any_missing, has_missing, missing_cells

DEFAULT_RESTARTS = 10
HANDFUL = 4  # rows for each state
FILLED_WEIGHT = 0.01  # enough to keep the variance of a lone complete row from zero
OUT_OF_REACH = np.log(1e-6)
# The parameters of these kinds are, more or less, the rows of an earlier fit.
START_AFRESH = Tree, Forest, Kernel, Uniform


def hidden_nodes(net: Network, data: Data) -> list[str]:
    """List the nodes, other than inputs, that no row observes."""
    seen = data.seen
    return [name for name in net if name not in seen and not isinstance(net[name], Input)]


def starting_points(
    net: Network, data: Data, priors: Mapping[str, Prior], rng: np.random.Generator, effort: Effort
) -> list[Network]:
    """Keep the network's parameters where EM can move on from them, and guess the others."""
    hidden = set(hidden_nodes(net, data))
    stuck, labels = _stuck_nodes(net, data, hidden, rng, textbook=not effort.tol)
    names = stuck | {n for n in net if not net[n].fitted or isinstance(net[n], START_AFRESH)}
    if not names:
        return [net]
    # Discrete latent variables are what give the likelihood many local maxima.
    members = (member for name in names for member in net[name].family.members)
    multimodal = any(v.name in hidden and len(v.states or ()) > 1 for v in members)
    count = effort.restarts or (DEFAULT_RESTARTS if multimodal else 1)
    scattered = (multimodal and attempt % 2 == 1 for attempt in range(count))
    return [guess(net, data, names, priors, rng, each, labels) for each in scattered]


def _stuck_nodes(
    net: Network, data: Data, hidden: set[str], rng: np.random.Generator, textbook: bool
) -> tuple[set[str], dict[str, Ints]]:
    """Find the children whose parameters make two hidden states alike, or one out of reach.

    EM would never leave such a start. Also label the rows, as far as the parameters allow.
    """
    children, shared = graph.children_of(net.parents), set[str]().union(*net.shared)
    rows = Data(data.n, filled(net, data, net if hidden else (), rng))
    stuck, labels = set[str](), {}
    for name in hidden:
        parent, given = net.variable(name), [child for child in children[name] if net[child].fitted]
        seen = [child for child in given if child not in hidden]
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
    priors: Mapping[str, Prior],
    rng: np.random.Generator,
    scattered: bool,
    labels: Mapping[str, Ints],
) -> Network:
    """Fit some nodes to their complete rows, with guesses for the hidden nodes that lack `labels`.

    A discrete one is guessed by clustering its children or, if `scattered`, by giving each state
    a handful of random rows, which suits groups that overlap.
    """
    hidden, children = hidden_nodes(net, data), graph.children_of(net.parents)
    values, weights = filled(net, data, net, rng) | dict(labels), data.row_weights
    for variable in (net.variable(name) for name in reversed(hidden) if name not in labels):
        below = children[variable.name]
        below = [name for name in below if name in data.values] or below
        if below and not (scattered and variable.discrete):
            view = np.hstack([_standardised(net.variable(name), values[name]) for name in below])
            values[variable.name] = _summary_of(view, variable, data.row_weights, rng)
    if scattered:  # the handful has nearly all the weight
        states = max(net.variable(name).size for name in hidden)
        weights = np.where(rng.permutation(data.n) < HANDFUL * states, 1.0, states / data.n / 10)
        weights *= rng.uniform(0.5, 1.5, data.n)  # or repeated rows could make the states alike
    known = replace(data, values={**data.values, **{name: values[name] for name in hidden}})
    statistics = {}
    for name in (name for name in net if name in names):
        complete = complete_rows(net[name], known)
        memorises = isinstance(net[name], Tree | Forest | Kernel) and complete.any()
        shares = np.where(complete, 1, 0 if memorises else FILLED_WEIGHT)
        rows = Data(data.n, values, weights * shares)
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


def filled(
    net: Network, data: Data, names: Iterable[str], rng: np.random.Generator
) -> dict[str, Array]:
    """Fill some nodes' missing values from elsewhere in their columns, or at random if latent."""
    values, seen = dict[str, Array](), data.seen
    for v in map(net.variable, names):
        if v.name not in seen and v.discrete:
            values[v.name] = rng.permutation(data.n) % v.size
        elif v.name not in seen:
            values[v.name] = rng.standard_normal((data.n, v.size))
        elif has_missing(seen[v.name]):
            values[v.name] = seen[v.name].copy()
            for column in np.atleast_2d(values[v.name].T):
                gaps = missing_cells(column)
                column[gaps] = rng.choice(column[~gaps] if not gaps.all() else [0], gaps.sum())
        else:
            values[v.name] = seen[v.name]
    return values


def _standardised(variable: Variable, values: Array) -> Floats:
    """Write a node as centred numbers on the scale of one."""
    block = values[:, None] == np.arange(variable.size) if variable.discrete else values
    block = block - block.mean(axis=0)
    spread = 1 if variable.discrete else block.std(axis=0)
    return np.asarray(block / np.where(spread > 0, spread, 1))


def _summary_of(
    view: Floats, variable: Variable, weights: Floats, rng: np.random.Generator
) -> Array:
    """Guess states by k-means, and numbers by noisy directions near the view's principal ones."""
    if variable.discrete:
        found = lloyd(view, weights, k_means_plus_plus(view, variable.size, weights, rng), 4, 1e-2)
        # Numbering the clusters in order makes nodes that share a CPD agree on their labels.
        return np.asarray(found.centres[:, 0].argsort().argsort()[found.labels])
    scores = view @ (view.T @ rng.standard_normal((len(view), variable.size)))
    return 0.8 * _standardised(variable, scores) + rng.normal(0, 0.6, scores.shape)
