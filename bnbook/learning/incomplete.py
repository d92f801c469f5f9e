"""Fitting rows with missing values: fit what needs no EM, choose starts, and run EM on the rest."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bnbook.cpds import Forest, Input, Kernel, LinearGaussian, Table, Tree, Uniform
from bnbook.errors import ImpossibleEvidence, listing
from bnbook.inference.imputation import blocking_numbers, impute
from bnbook.inference.terms import relevant_rows
from bnbook.learning.em import Effort, Run, Steps
from bnbook.learning.guesses import filled
from bnbook.learning.restarts import best_run
from bnbook.learning.routes.factor import fit_factors, is_factor_model
from bnbook.learning.rows import merged, sample_of
from bnbook.learning.safeguards import Safeguards
from bnbook.learning.starts import complete_rows, smoothed, starting_points
from bnbook.learning.steps import general_steps, sampled_steps
from bnbook.learning.updates import log_prior, maximise
from bnbook.network import Network
from bnbook.priors import Prior
from bnbook.variables import Data, any_missing

REDRAWS, ROUGH_TOL = 2, 1e-4


def fit_incomplete(
    net: Network,
    data: Data,
    priors: Mapping[str, Prior],
    rng: np.random.Generator,
    effort: Effort,
    draws: int | None = None,
) -> Run:
    """Fit a node at once if every row that bears on it shows its whole family, and else by EM."""
    data = _without_parts_of_kernels(net, data)
    if not priors and is_factor_model(net, data):
        return fit_factors(net, data, rng, effort)
    informative = relevant_rows(net, data)
    direct = {
        name: data if rows.all() else data.take(np.flatnonzero(rows))
        for name, *others in net.groups
        if effort.tol and not others and not isinstance(net[name], Input)
        if (rows := informative[name]).any() and complete_rows(net[name], data)[rows].all()
    }
    statistics = {name: net[name].statistics(rows) for name, rows in direct.items()}
    net = maximise(net, statistics, priors, rng)
    # To the other nodes, those are now only inputs. Where one is missing, it cannot matter.
    inputs = {name: Input(net[name].columns, states=net[name].states) for name in direct}
    rest = net.with_cpds(inputs) if inputs else net
    data = replace(data, values={**data.values, **filled(net, data, direct, rng)})
    draws = draws if draws and blocking_numbers(rest, data) else None
    # Those kinds count rows whatever their weights, and merged rows would share their draws.
    counts_rows = draws or any(isinstance(rest[n], Tree | Forest | Kernel) for n in rest)
    data = data if counts_rows or effort.max_iter <= 1 else merged(data)
    others = {name: prior for name, prior in priors.items() if name not in direct}
    run = run_em(rest, data, others, rng, effort, draws=draws)
    constant = log_prior(net, {name: priors[name] for name in direct if name in priors})
    constant += sum(float(rows.row_weights @ net[n].log_prob(rows)) for n, rows in direct.items())
    return run._replace(
        net=run.net.with_parameters({name: net[name] for name in direct}),
        statistics={**run.statistics, **statistics},
        trace=tuple(value + constant for value in run.trace),
    )


def _without_parts_of_kernels(net: Network, data: Data) -> Data:
    """Mask a kernel's vector where it is partly missing: a kernel stores whole points."""
    kernels = {n: own for n, own in data.values.items() if isinstance(net[n], Kernel)}
    whole = {n: np.where(any_missing(own)[:, None], np.nan, own) for n, own in kernels.items()}
    return replace(data, values={**data.values, **whole})


def run_em(
    net: Network,
    data: Data,
    priors: Mapping[str, Prior],
    rng: np.random.Generator,
    effort: Effort,
    parts: Iterable[Data] | None = None,
    draws: int | None = None,
) -> Run:
    """Run EM on `data` or, if that is only a sample, on all the `parts`."""
    guards = Safeguards(net, data, dict.fromkeys(net, data))
    net = guards.net
    steps = general_steps(parts or [data], priors, rng, guards.keep_splits, not effort.tol)
    guessed, sample = [name for name in net if not net[name].fitted], data
    if guessed and fits_on_a_sample(net) and not draws:
        sample = sample_of(data, rng, least=5 * net.n_parameters)
    # Smoothing keeps a sample from ruling out what only the other rows show.
    trial = general_steps([sample], smoothed(net, guessed, priors, data), rng)
    try:
        starts = starting_points(net, sample, priors, rng, effort)
        # A kernel starts on its complete rows. It must take in the rest, even if it scores less.
        if not draws and (kernels := {name for name in net if isinstance(net[name], Kernel)}):
            found = [{n: s for n, s in steps.e_step(x)[1].items() if n in kernels} for x in starts]
            starts = [maximise(*each, priors, rng) for each in zip(starts, found, strict=True)]
        if draws:
            run = _monte_carlo_em(starts, steps, data, draws, rng, effort)
        else:
            run = best_run(starts, steps, effort, trial if parts or sample is not data else None)
    except ImpossibleEvidence as error:
        advice = "EM starts from the network's parameters: start from ones that allow every row."
        raise ImpossibleEvidence(f"{error} {advice}") from None
    return guards.removed(run)


def _monte_carlo_em(
    starts: Sequence[Network],
    steps: Steps,
    data: Data,
    draws: int,
    rng: np.random.Generator,
    effort: Effort,
) -> Run:
    """Fit roughly, draw afresh from that fit, and repeat. The last fit is as exact as is asked."""
    net, rough = starts[-1], replace(effort, tol=effort.tol and max(effort.tol, ROUGH_TOL))
    # A kernel would store every draw as a point, and a uniform's bounds need the exact likelihood.
    if odd := [name for name in net if isinstance(net[name], Kernel | Uniform)]:
        fault = f"draws= cannot fit a Kernel or a Uniform that needs EM, such as {listing(odd)}."
        raise ValueError(f"{fault} Give it another CPD, or drop the rows that lack its parents.")
    for each in [rough] * REDRAWS + [effort]:
        imputed = impute(starts[-1], data, (), draws, rng)  # a widened start comes last
        run = best_run(starts, sampled_steps(steps, imputed), each)
        starts = [run.net]
    # A few rows whose evidence lies in the proposal's tail bias the fit, and a mean hides them.
    size = imputed.under(run.net).effective_size(lambda sizes: np.quantile(sizes, 0.05))
    return run._replace(effective_sample_size=size)


def fits_on_a_sample(net: Network) -> bool:
    """Tell whether no CPD keeps its rows, or could rule out a row that it never saw."""
    return all(isinstance(net[name], Table | LinearGaussian | Input) for name in net)
