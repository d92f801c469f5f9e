"""Rough values for what the rows lack, to which EM's starting parameters can be fitted."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from bnbook import graph
from bnbook.cpds import Input
from bnbook.learning.units import GivenUnits
from bnbook.network import Network
from bnbook.solvers.clustering import k_means_plus_plus, lloyd
from bnbook.types import Array, Floats, Ints
from bnbook.variables import Data, Variable, has_missing, missing_cells

HANDFUL, PLENTY = 4, 10  # rows for each state


def hidden_nodes(net: Network, data: Data) -> list[str]:
    """List the nodes, other than inputs, that no row observes."""
    seen = data.seen
    return [name for name in net if name not in seen and not isinstance(net[name], Input)]


def latent_nodes(net: Network, data: Data) -> list[str]:
    """List the hidden nodes, and the discrete parents whose labels are too few to start from.

    Among plenty of labels of several states, a state that has none is taken to be rare or unused.
    """
    parents, seen = {parent for parent, _ in net.edges}, data.seen
    found = set(hidden_nodes(net, data))
    for name in parents.intersection(seen):
        cpd = net[name]
        if cpd.states and not isinstance(cpd, Input) and has_missing(seen[name]):
            rows = np.bincount(seen[name] + 1, data.row_weights.clip(1), len(cpd.states) + 1)
            unlabelled, labelled = rows[0], rows[1:]
            few = labelled.mean() < PLENTY or np.count_nonzero(labelled) == 1
            if few and labelled.min() < HANDFUL and unlabelled > labelled.sum():
                found.add(name)
    return [name for name in net if name in found]


def filled(
    net: Network, data: Data, names: Iterable[str], rng: np.random.Generator
) -> dict[str, Array]:
    """Fill some nodes' missing values from elsewhere in their columns, or at random if latent."""
    values, seen = dict[str, Array](), data.seen
    for v in map(net.variable, names):
        if v.name not in seen:
            values[v.name] = _at_random(v, data.n, rng)
        elif has_missing(seen[v.name]):
            values[v.name] = seen[v.name].copy()
            for column in np.atleast_2d(values[v.name].T):
                gaps = missing_cells(column)
                column[gaps] = rng.choice(column[~gaps] if not gaps.all() else [0], gaps.sum())
        else:
            values[v.name] = seen[v.name]
    return values


def guessed_values(
    net: Network,
    data: Data,
    latent: Sequence[str],
    kept: Collection[str],
    labels: Mapping[str, Ints],
    scattered: bool,
    rng: np.random.Generator,
) -> dict[str, Array]:
    """Give every node a value in every row, and each `latent` one a summary of its children.

    States that have no `labels` are clusters or, if `scattered`, are drawn at random. Numbers
    agree with the CPDs that are `kept`, and with fixed parameters.
    """
    children = graph.children_of(net.parents)
    values, units = filled(net, data, net, rng), GivenUnits(net, data, kept)
    for variable in map(net.variable, reversed(latent)):
        name, observed = variable.name, data.of(variable)
        below = [child for child in children[name] if child in data.values] or children[name]
        if name in labels:
            values[name] = labels[name]
        elif scattered and variable.discrete:
            if name in data.seen:  # or else it is already random, over all its states
                values[name] = _at_random(variable, data.n, rng)
        elif below:
            view = np.hstack([standardised(net.variable(each), values[each]) for each in below])
            if variable.discrete:
                values[name] = _clusters(view, variable, data, rng)
            else:
                scores = _principal_scores(view, variable, rng)
                values[name] = units.convert(name, scores, values, rng)
        if variable.discrete:
            values[name] = np.where(observed < 0, values[name], observed)
    return values


def _at_random(variable: Variable, n: int, rng: np.random.Generator) -> Array:
    """Deal out the states evenly, or draw standard normal numbers."""
    if variable.discrete:
        return rng.permutation(n) % variable.size
    return rng.standard_normal((n, variable.size))


def standardised(variable: Variable, values: Array) -> Floats:
    """Write a node as centred numbers on the scale of one."""
    block = values[:, None] == np.arange(variable.size) if variable.discrete else values
    block = block - block.mean(axis=0)
    spread = 1 if variable.discrete else block.std(axis=0)
    return np.asarray(block / np.where(spread > 0, spread, 1))


def _clusters(view: Floats, variable: Variable, data: Data, rng: np.random.Generator) -> Ints:
    """Guess states by k-means, and name the clusters so as to agree with any observed states."""
    weights, observed = data.row_weights, data.of(variable)
    found = lloyd(view, weights, k_means_plus_plus(view, variable.size, weights, rng), 4, 1e-2)
    # Numbering the clusters in order makes nodes that share a CPD agree on their labels.
    states: Ints = found.centres[:, 0].argsort().argsort()[found.labels]
    if (labelled := observed >= 0).any():
        from scipy.optimize import linear_sum_assignment

        agreement = np.zeros((variable.size, variable.size))
        np.add.at(agreement, (states[labelled], observed[labelled]), 1)
        states = linear_sum_assignment(agreement, maximize=True)[1][states]
    return states


def _principal_scores(view: Floats, variable: Variable, rng: np.random.Generator) -> Floats:
    """Guess standard numbers, by noisy directions near the view's principal ones."""
    scores = view @ (view.T @ _at_random(variable, len(view), rng))
    return 0.8 * standardised(variable, scores) + rng.normal(0, 0.6, scores.shape)
