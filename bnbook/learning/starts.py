"""Where EM starts: guess what the rows lack, and fit the CPDs that have no parameters to that."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from bnbook import graph
from bnbook.cpds import Input, Table
from bnbook.inference.layout import Layout
from bnbook.inference.predictions import best_guesses, log_joint
from bnbook.learning.updates import maximise
from bnbook.network import Network
from bnbook.priors import K2, GaussianPrior, Prior
from bnbook.solvers.clustering import rough_clusters
from bnbook.types import Array, Floats, Ints
from bnbook.variables import Data, Variable, blank_cells

# A start is only a guess, and this many rows are enough for one.
GUESS_ROWS = 5000
HANDFUL = 4  # rows for each state


def hidden_nodes(net: Network, data: Data) -> list[str]:
    """List the nodes, other than inputs, that no row observes."""
    seen = data.seen
    return [name for name in net if name not in seen and not isinstance(net[name], Input)]


def guess(
    net: Network, data: Data, priors: Mapping[str, Prior], rng: np.random.Generator, attempt: int
) -> Network:
    """Give parameters to the CPDs that lack them.

    Even attempts set each hidden discrete node by clustering what lies below it. Odd ones fit
    each of its states to a handful of random rows, which suits groups that overlap.
    """
    hidden = hidden_nodes(net, data)
    if data.n > GUESS_ROWS and hidden:
        data = data.take(covering_sample(data, rng))
    values = _refilled(data, rng)
    children = graph.children_of(net.parents)
    for variable in map(net.variable, reversed(hidden)):
        below = _view(
            net, values, graph.with_ancestors(children, [variable.name]) - set(hidden), data.n
        )
        if not variable.discrete:
            values[variable.name] = _projections(below, variable, rng)
        elif attempt % 2 or not below.shape[1]:
            values[variable.name] = _scattered(data.n, variable.size, rng)
        else:
            values[variable.name] = rough_clusters(below, variable.size, data.row_weights, rng)
    weights = data.row_weights * data.n / data.row_weights.sum()
    if attempt % 2:
        states = max(net.variable(name).size for name in hidden)
        weights = np.where(rng.permutation(data.n) < HANDFUL * states, 1.0, states / data.n / 10)
        if data.n <= HANDFUL * states:
            weights = rng.exponential(size=data.n)  # or repeated rows could make the states alike
    unfitted = [name for name in net if not net[name].fitted]
    return _fit_softly(net, Data(data.n, values, weights), unfitted, priors, rng)


def revived(
    net: Network, data: Data, priors: Mapping[str, Prior], rng: np.random.Generator
) -> Network:
    """Refit a mixture's children if a component starts so far away that it explains no row.

    EM could never move it. Each such state is given the rows that are explained worst.
    """
    hidden = hidden_nodes(net, data)
    children, shared = graph.children_of(net.parents), set[str]().union(*net.shared)
    for name in hidden:
        table, numeric = net[name], [c for c in children[name] if net[c].states is None]
        # A shared component that one node never uses may be busy at another.
        if not (isinstance(table, Table) and numeric and shared.isdisjoint(numeric)):
            continue
        layout, rows = Layout(net), data.take(covering_sample(data, rng))
        joint = log_joint(layout, rows, [name])
        best = joint.max(axis=1)
        if best.min() == -np.inf:
            return net  # the first E-step will name the row
        reach = (joint - best[:, None]).max(axis=0)
        dead = np.flatnonzero((reach < np.log(1e-6)) & (table.rows.min(axis=0) > 1e-3))
        if len(dead):
            codes, share = joint.argmax(axis=1), max(1, rows.n // (2 * joint.shape[1]))
            worst = np.argsort(best)[: share * len(dead)]
            codes[worst] = dead[np.arange(len(worst)) // share]
            values = _refilled(rows, rng) | best_guesses(layout, rows, hidden) | {name: codes}
            net = _fit_softly(net, replace(rows, values=values), numeric, priors, rng)
    return net


def _scattered(n: int, k: int, rng: np.random.Generator) -> Ints:
    """Label rows at random. A few rows must not all get one label: EM never parts equal states."""
    return rng.integers(k, size=n) if n > HANDFUL * k else rng.permutation(n + k)[:n] % k


def _fit_softly(
    net: Network,
    data: Data,
    names: Collection[str],
    priors: Mapping[str, Prior],
    rng: np.random.Generator,
) -> Network:
    """Fit some nodes to guessed rows. Smooth them: EM never leaves a probability of zero."""
    soft: dict[str, Prior] = dict(priors)
    for name in names:
        if isinstance(K2(), net[name].prior_types):
            soft.setdefault(name, K2(0.5))
        elif net[name].states and GaussianPrior in net[name].prior_types:
            soft.setdefault(name, GaussianPrior(1.0))
    return maximise(net, {name: net[name].statistics(data) for name in names}, soft, rng)


def covering_sample(data: Data, rng: np.random.Generator) -> Ints:
    """Choose rows at random, and for each column some that have it."""
    if data.n <= GUESS_ROWS:
        return np.arange(data.n)
    chosen = rng.choice(data.n, GUESS_ROWS, replace=False)
    extra = [
        np.flatnonzero(~blank_cells(column))[:50]
        for values in data.values.values()
        for column in np.atleast_2d(values.T)
        if blank_cells(column[chosen]).mean() > 0.99
    ]
    return np.unique(np.concatenate([chosen, *extra]))


def _refilled(data: Data, rng: np.random.Generator) -> dict[str, Array]:
    """Fill each blank with a value from elsewhere in its column."""
    filled = {name: values.copy() for name, values in data.seen.items()}
    for values in filled.values():
        for column in np.atleast_2d(values.T):
            if (blank := blank_cells(column)).any():
                column[blank] = rng.choice(column[~blank], blank.sum())
    return filled


def _view(net: Network, values: Mapping[str, Array], names: Collection[str], n: int) -> Floats:
    """Put nodes side by side as centred numbers of like scale."""
    blocks = [np.empty((n, 0))]
    for variable in (net.variable(name) for name in values if name in names):
        block = values[variable.name]
        if variable.discrete:
            block = block[:, None] == np.arange(variable.size)
        block = block - block.mean(axis=0)
        spread = 1 if variable.discrete else block.std(axis=0)
        blocks.append(block / np.where(spread > 0, spread, 1))
    return np.hstack(blocks)


def _projections(view: Floats, variable: Variable, rng: np.random.Generator) -> Floats:
    """Guess hidden numbers: random directions, drawn towards the view's main ones, plus noise."""
    scores = view @ (view.T @ rng.standard_normal((len(view), variable.size)))
    spread = scores.std(axis=0)
    return np.asarray(
        0.8 * scores / np.where(spread > 0, spread, 1) + rng.normal(0, 0.6, scores.shape)
    )
