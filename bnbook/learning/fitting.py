"""Fitting a network: gather each node's sufficient statistics, then maximise."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnbook.dynamic.network import DynamicNetwork
from bnbook.dynamic.record import By, is_dynamic, keys_of, read_record
from bnbook.errors import check_count
from bnbook.frames.columns import check_hidden
from bnbook.frames.discovery import discover_states, pieces_with_states, united
from bnbook.frames.reading import read_rows
from bnbook.learning.diagnostics import problems
from bnbook.learning.em import Effort, Run
from bnbook.learning.incomplete import fit_incomplete, fits_on_a_sample, run_em
from bnbook.learning.reading import NO_ROWS, check_learnable, read_training
from bnbook.learning.routes.dynamic import fit_dynamic
from bnbook.learning.rows import joined, sample_of
from bnbook.learning.summaries import Frames, Incomplete, Summary, frames_of, summarise
from bnbook.learning.updates import Priors, maximise, priors_by_node
from bnbook.network import Network
from bnbook.types import Seed
from bnbook.variables import Data


def fit(
    net: Network,
    rows: Frames | Summary,
    prior: Priors = None,
    *,
    hidden: str | Sequence[str] | None = None,
    weights: ArrayLike | str | None = None,
    by: By = None,
    max_iter: int = Effort.max_iter,
    tol: float = Effort.tol,
    restarts: int | None = None,
    draws: int | None = None,
    seed: Seed = 0,
) -> Network:
    """Return the network with the maximum-likelihood estimates of its parameters.

    A prior adds its pseudo-counts to a table, which gives the posterior mean. On weights it
    acts as a penalty, which gives the posterior mode (the MAP estimate).

    Complete data takes one pass. With missing data or latent variables, EM runs, starting from the
    network's parameters where it has them, and the result has a `trace` and `converged`.

    Parameters
    ----------
    net
        The graph and the kind of each CPD. Its parameters need not be known.
    rows
        A DataFrame; several, which are read one at a time; or a `summarise` of some.
    prior
        One prior, for every CPD that takes its kind; {node: prior}; or a list of these.
    hidden
        The latent variables, which have no column. They must be listed if the table also has
        columns that no node reads, since one of those may be the node under another name.
    weights
        A number for each row, or the name of a column of them. Weight 2 counts a row twice.
    by
        For a `DynamicNetwork`, whose rows are steps: the column that tells sequences apart.
    max_iter, tol
        EM stops after max_iter rounds, or when a round gains less than tol for each row and
        changes no row's log-likelihood by more than its square root. With tol=0, each is a
        textbook round. Otherwise, after the first few, a round is three with an extrapolation.
    restarts
        How many random starts EM tries. By default 10 with a discrete latent variable, else one.
    draws
        How many times to draw each missing number that cannot be integrated out, such as one above
        a `Softmax`, a `Tree` or a `Poisson`. The result then has an `effective_sample_size`: the
        fifth percentile over the rows that needed draws.
    seed
        An integer or a NumPy generator, for EM's starts, the `draws` and a forest's trees.

    Examples
    --------
    >>> import pandas as pd, bnbook as bn
    >>> rows = pd.DataFrame({"rain": [0, 0, 0, 1], "wet": ["no", "no", "yes", "yes"]})
    >>> net = bn.fit(bn.Network.from_edges([("rain", "wet")]), rows)
    >>> net["wet"].to_frame().round(2)
    wet     no   yes
    rain
    0     0.67  0.33
    1     0.00  1.00
    """
    effort, rng = Effort(max_iter, tol, restarts), np.random.default_rng(seed)
    check_count("draws", 2 if draws is None else draws, least=2)
    if is_dynamic(net, by, weights=weights, draws=draws):
        run = _fit_sequences(net, rows, prior, hidden, by, rng, effort)
    elif isinstance(rows, pd.DataFrame):
        net, data = read_training(net, rows, hidden, weights)
        run = _fit(net, data, prior, rng, effort, draws)
    else:
        run = _fit_frames(net, rows, prior, hidden, weights, rng, effort, draws)
    for message in problems(run, priors_by_node(run.net, prior), effort.tol):
        warnings.warn(message, stacklevel=2)
    return run.result()


def fit_data(
    net: Network,
    data: Data | Summary,
    prior: Priors = None,
    *,
    seed: Seed = 0,
    effort: Effort | None = None,
) -> Network:
    """Fit a network whose states are known to rows that are already arrays, with no warnings.

    Without an `effort`, the caller vouches that the rows are complete.
    """
    rng = np.random.default_rng(seed)
    if isinstance(data, Summary):
        return _fit_summary(replace(data, net=net), prior, rng).result()
    return _fit(net, data.without_zero_weights(), prior, rng, effort).result()


def _fit(
    net: Network,
    data: Data,
    prior: Priors,
    rng: np.random.Generator,
    effort: Effort | None,
    draws: int | None = None,
) -> Run:
    if effort is None or not data.n or all(data.complete_in(net.variable(n)) for n in net):
        return _fit_summary(Summary.of(net, net, data), prior, rng)
    return fit_incomplete(net, data, priors_by_node(net, prior), rng, effort, draws)


def _fit_sequences(
    model: DynamicNetwork,
    rows: Any,
    prior: Priors,
    hidden: str | Sequence[str] | None,
    by: By,
    rng: np.random.Generator,
    effort: Effort,
) -> Run:
    """Fit a dynamic network, in which a lagged node with no column is taken to be latent."""
    start = discover_states(model.first, rows)
    lacking = [name for name in model.names if model[name].states == ()]
    model = model.with_cpds({n: model[n].replace(states=start[n].states) for n in lacking})
    hidden = start.known(() if hidden is None else hidden)
    record = read_record(model, rows, by, hidden)
    later = [name for name, *others in model.groups if name in model.names and not others]
    if record.first.all() and (unfitted := [name for name in later if not model[name].fitted]):
        raise ValueError(f"No sequence has a second step, so {unfitted[0]!r} cannot be fitted.")
    absent = [name for name in model.carried if name not in record.data.values]
    spare = set(keys_of(by)) - {*start.node_of_column}
    kept = [str(heading).strip() not in spare for heading in rows]
    check_hidden(start, rows.loc[:, kept], [*hidden, *absent])
    check_learnable(start, record.data, rows, model.carried)
    return fit_dynamic(model, record, prior, rng, effort)


def _fit_summary(summary: Summary, prior: Priors, rng: np.random.Generator) -> Run:
    if not summary.statistics:
        raise ValueError(NO_ROWS)
    priors = priors_by_node(summary.net, prior)
    return Run(maximise(summary.net, summary.statistics, priors, rng), summary.statistics)


@dataclass
class _Frames:
    """Several DataFrames, turned into arrays one at a time, as often as they are asked for."""

    net: Network
    frames: Iterable[pd.DataFrame]
    hidden: str | Sequence[str] | None
    weights: ArrayLike | str | None

    def __iter__(self) -> Iterator[Data]:
        for frame in self.frames:
            hidden = check_hidden(self.net, frame, self.hidden, self.weights)
            if (data := read_rows(self.net, frame, self.weights, hidden).without_zero_weights()).n:
                yield data


def _fit_frames(
    net: Network,
    rows: Frames | Summary,
    prior: Priors,
    hidden: str | Sequence[str] | None,
    weights: ArrayLike | str | None,
    rng: np.random.Generator,
    effort: Effort,
    draws: int | None,
) -> Run:
    """Fit several DataFrames in one pass or, with missing data, in one pass for each round."""
    if isinstance(rows, Iterator | Summary):  # these cannot be read again
        return _fit_summary(summarise(net, rows, weights=weights), prior, rng)
    if not hidden:
        with suppress(Incomplete):
            return _fit_summary(summarise(net, rows, weights=weights), prior, rng)
    frames = frames_of(rows, weights)
    if (first := next((frame for frame in frames if len(frame)), None)) is None:
        raise ValueError(NO_ROWS)
    shown = (with_states for _, with_states in pieces_with_states(net, frames))
    net = discover_states(reduce(partial(united, net), shown), first)
    parts, priors = _Frames(net, frames, hidden, weights), priors_by_node(net, prior)
    if draws or not fits_on_a_sample(net):
        check_learnable(net, data := joined(net, list(parts)), first)
        return fit_incomplete(net, data, priors, rng, effort, draws)
    sample = reduce(lambda kept, data: sample_of(joined(net, [kept, data]), rng), parts)
    check_learnable(net, sample, first)
    return run_em(net, sample, priors, rng, effort, parts)
