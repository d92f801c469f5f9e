"""EM for a dynamic network. All the steps add their statistics, as nodes that share a CPD do."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bnbook.cpds import LinearGaussian, Table, Uniform
from bnbook.dynamic.network import DynamicNetwork, initial, lagged
from bnbook.dynamic.record import Record
from bnbook.inference.chain_discrete import DiscreteChain
from bnbook.inference.chain_gaussian import GaussianChain, linked_numbers
from bnbook.inference.chains import baum_welch_e_step, is_hidden_markov
from bnbook.learning.em import Effort, Run, Steps
from bnbook.learning.guesses import filled, latent_nodes, standardised
from bnbook.learning.incomplete import fits_on_a_sample
from bnbook.learning.restarts import best_run
from bnbook.learning.rows import rarity
from bnbook.learning.safeguards import Safeguards
from bnbook.learning.starts import smoothed, starting_points
from bnbook.learning.steps import improve
from bnbook.learning.units import GivenUnits
from bnbook.learning.updates import Priors, Statistics, maximise, priors_by_node, with_groups
from bnbook.network import Network
from bnbook.priors import Prior
from bnbook.types import Array, Floats
from bnbook.variables import has_missing

# A long record's starts are guessed and compared on so many pieces of so many steps.
PIECES, PIECE_STEPS = 50, 100
RARE_PIECES = 3  # about so many hold steps of each rare kind
SAMPLE_TOL = 1e-4  # for each step; a chain of symbols gains little in its first rounds


def fit_dynamic(
    model: DynamicNetwork, record: Record, prior: Priors, rng: np.random.Generator, effort: Effort
) -> Run:
    """Fit complete sequences in one pass, and others by EM."""
    priors = priors_by_node(model, prior)
    held = _lone_starts(model, record) if effort.tol else []
    own = {called(name): data for called, _, data in record.slices for name in model.names}
    if all(record.data.complete_in(model.variable(name)) for name in model.names):
        totals = {name: model[name].statistics(own[name]) for name in own if name not in held}
        return Run(maximise(model, totals, priors, rng), totals)

    for name in (n for n in model if isinstance(model[n], Uniform) and model[n].parents):
        raise ValueError(f"EM cannot fit the bounds of {name!r} along a sequence. Unroll it.")
    guards = Safeguards(model, record.data, own)
    starts = starting_models(guards.net, record, priors, rng, effort)
    run = run_chain_em(starts, record, held, priors, rng, effort, guards.keep_splits)
    return guards.removed(run)


def run_chain_em(
    starts: Sequence[Any],
    record: Record,
    held: Collection[str],
    priors: Mapping[str, Prior],
    rng: np.random.Generator,
    effort: Effort,
    keep_splits: Collection[str] = (),
) -> Run:
    """Run EM from the best start. The nodes that are `held` keep their CPDs."""
    model, trial = starts[0], None
    if (sample := _sample(model, record, rng)) is not record:
        # Smoothing keeps a sample from ruling out what only the other steps show.
        trial = _steps(model, sample, held, smoothed(model, model, priors, sample.data), rng)
    steps = _steps(model, record, held, priors, rng, keep_splits)
    return best_run(starts, steps, replace(effort, each_row=False), trial, SAMPLE_TOL)


def _sample(model: Any, record: Record, rng: np.random.Generator) -> Record:
    """Take some pieces of a long record, if the model allows a sequence to begin there."""
    tables = [model[name] for name in model if isinstance(model[name], Table)]
    has_zeros = any(table.fitted and not table.probs.all() for table in tables)
    if record.data.n < 2 * PIECES * PIECE_STEPS or has_zeros or not fits_on_a_sample(model):
        return record
    few_labels = record.data.seen.keys() & latent_nodes(model.first, record.data)
    if few_labels or linked_numbers(model, record):  # a sample could miss those labels
        return record
    # Pieces with steps of a rare kind are drawn more often, and weigh that much less.
    pieces = np.arange(record.data.n) // PIECE_STEPS
    rare = RARE_PIECES * np.bincount(pieces, rarity(record.data, rng))
    usual = PIECES / len(rare)
    expected = np.maximum(usual, rare)
    # One draw from each stretch covers the record evenly, and cannot fall in step with a cycle.
    points = np.arange(int(expected.sum()))
    drawn = expected.cumsum()[:-1].searchsorted(points + rng.random(len(points)))
    # A usual piece weighs one, as its transitions do: the smoothing grows with the weights.
    weights = (np.bincount(drawn, minlength=len(rare)) * usual / expected)[pieces]
    rows = np.flatnonzero(weights)
    first = record.first[rows] | (rows % PIECE_STEPS == 0)
    data = replace(record.data.take(rows), weights=weights[rows])
    return Record(data, first, rows, model.carried)


def _steps(
    model: DynamicNetwork,
    record: Record,
    held: Collection[str],
    priors: Mapping[str, Prior],
    rng: np.random.Generator,
    keep_splits: Collection[str] = (),
) -> Steps:
    numbers, hidden_markov = GaussianChain(model, record), is_hidden_markov(model, record)

    def e_step(net: DynamicNetwork) -> tuple[Floats, Statistics]:
        parts = [numbers.e_step(net)] if numbers.names else []
        if hidden_markov:
            parts.append(baum_welch_e_step(net, record))
        elif len(numbers.names) < len(net.names):
            parts.append(DiscreteChain(net, record, numbers.names).e_step())
        found = {name: own for _, each in parts for name, own in each.items() if name not in held}
        return np.sum([log_c for log_c, _ in parts], axis=0), found

    m_step = partial(improve, priors=priors, rng=rng, keep_splits=keep_splits)
    return Steps(e_step, m_step, record.data.row_weights, priors)


def _lone_starts(model: Any, record: Record) -> list[str]:
    """List the given Gaussian starts to keep: one sequence would teach them a variance of zero.

    A hidden node with free weights is excepted. EM would only rescale it, to the same end.
    """
    return [
        initial(name)
        for name in model.names
        if record.first.sum() == 1 and (name, initial(name)) not in model.shared
        if isinstance(start := model[initial(name)], LinearGaussian) and start.fitted
        if name in record.data.seen or "weights" in getattr(model[name], "fixed", ())
    ]


def starting_models(
    model: DynamicNetwork,
    record: Record,
    priors: Mapping[str, Prior],
    rng: np.random.Generator,
    effort: Effort,
) -> list[Network]:
    """Guess as for independent rows, and then give the hidden states a memory."""
    start, numbers = model.first, linked_numbers(model, record)
    # A sample could miss the steps whose labels say which state is which.
    if not any(map(has_missing, record.data.seen.values())):
        record = _sample(model, record, rng)
    data, apart = record.data, Network({name: model[name] for name in model})
    latent, guesses = latent_nodes(start, data), filled(start, data, start, rng)
    units = GivenUnits(apart, data, kept=model.nodes)
    # A latent number starts as a noisy copy of a child or, if it has none, of the other numbers.
    for name in (name for name in reversed(model.names) if name in latent and name in numbers):
        if below := [guesses[child] for child in units.children[name] or numbers if child != name]:
            copy = np.hstack(below).take(range(start.variable(name).size), axis=1, mode="wrap")
            scores = standardised(start.variable(name), copy) + guesses[name] / 2
            if units.children[name]:
                rows = guesses | _lags(guesses, record)
                guesses[name] = units.convert(name, scores, rows, rng, start=initial(name))
            else:
                guesses[name] = scores * copy.std(axis=0)
    known = {name: guesses[name] for name in numbers} | data.seen
    values = known | {initial(name): own for name, own in known.items()}
    values |= _lags(guesses | known, record)
    unfitted = [name for name in model.carried if name in latent and not model[name].fitted]
    found = []
    # One sequence says nothing of the variance at its first step.
    loose = [*numbers, *map(initial, numbers if record.first.sum() > 1 else ())]
    starts = starting_points(apart, replace(data, values=values), priors, rng, effort, loose)
    for attempt, net in enumerate(starts):
        cpds = {group: net[group[0]] for group in model.groups}
        cpds |= {(n,): _with_memory(net[n], attempt % 4 < 2, rng) for n in unfitted if (n,) in cpds}
        found.append(with_groups(model, cpds))
    return found


def _lags(values: Mapping[str, Array], record: Record) -> dict[str, Array]:
    """Return the values of a step earlier. A sequence's first step has only its own."""
    earlier = np.arange(record.data.n) - ~record.first
    return {lagged(name): values[name][earlier] for name in record.carried}


def _with_memory(cpd: Any, sticky: bool, rng: np.random.Generator) -> Any:
    """Mix a transition table with one that keeps the state, or else take one at random."""
    lag = lagged(cpd.family.node.name)
    if not (isinstance(cpd, Table) and lag in cpd.parents):
        return cpd
    if not sticky:
        return cpd.replace(probs=rng.dirichlet(np.ones(len(cpd.states)), cpd.family.parent_shape))
    states = np.indices(cpd.family.shape)
    return cpd.replace(probs=(cpd.probs + (states[cpd.parents.index(lag)] == states[-1])) / 2)
