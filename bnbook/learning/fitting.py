"""Fitting a network: gather each node's statistics, then maximise."""

import warnings
from collections.abc import Iterator, Mapping
from functools import partial, reduce

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnbook import graph
from bnbook.cpds import Input
from bnbook.frames import read_rows, settle_states
from bnbook.frames.columns import no_column
from bnbook.frames.discovery import united
from bnbook.learning.search import Effort, fit_incomplete
from bnbook.learning.starts import covering_sample, hidden_nodes
from bnbook.learning.summaries import Frames, Incomplete, Summary, frames_of, summarise
from bnbook.learning.updates import Priors, doubts, maximise, priors_by_node
from bnbook.network import Network
from bnbook.statistics import Statistic
from bnbook.types import Seed
from bnbook.variables import Data

NO_ROWS = "There are no rows to fit, or every weight is zero."


def fit(
    net: Network,
    rows: Frames | Summary,
    prior: Priors = None,
    *,
    weights: ArrayLike | str | None = None,
    max_iter: int = Effort.max_iter,
    tol: float = Effort.tol,
    restarts: int | None = None,
    seed: Seed = 0,
) -> Network:
    """Return the network with the parameters that make the rows most probable.

    A prior adds its imagined counts to a table, which gives the posterior mean. On weights it
    acts as a penalty, which gives the posterior mode.

    Complete rows take one pass. If there are blanks or hidden nodes, EM runs, starting from the
    network's parameters where it has them, and the result has a `trace` and `converged`.

    Parameters
    ----------
    rows
        A DataFrame; several, which are read one at a time; or a `summarise` of some.
    prior
        One prior, for every CPD that takes its kind; {node: prior}; or a list of these.
    weights
        A number for each row, or the name of a column of them. Weight 2 counts a row twice.
    max_iter, tol
        EM stops after max_iter rounds, or when a round gains less than tol for each row. With
        tol=0, each is a textbook round. Otherwise a factor model takes longer steps uphill.
    restarts
        How many random starts EM tries. By default 10 if a discrete node is hidden, and else one.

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
    if isinstance(rows, pd.DataFrame):
        if not len(rows):
            raise ValueError(NO_ROWS)
        net = settle_states(net, rows)
        data = read_rows(net, rows, weights).without_zero_weights()
        _check_learnable(net, data, rows)
        fitted, statistics = _fit(net, data, prior, rng, effort)
    else:
        fitted, statistics = _fit_parts(net, rows, prior, weights, rng, effort)
    for message in doubts(fitted, statistics, priors_by_node(fitted, prior), effort.tol):
        warnings.warn(message, stacklevel=2)
    return fitted


def fit_data(
    net: Network, data: Data, prior: Priors = None, *, seed: Seed = 0, effort: Effort | None = None
) -> Network:
    """Fit a network whose states are settled to rows that are already arrays, with no warnings.

    Without an `effort`, the caller vouches that the rows are complete.
    """
    return _fit(net, data.without_zero_weights(), prior, np.random.default_rng(seed), effort)[0]


def _fit(
    net: Network, data: Data, prior: Priors, rng: np.random.Generator, effort: Effort | None
) -> tuple[Network, Mapping[str, Statistic]]:
    if effort is None or not data.n or all(data.complete_in(net.variable(n)) for n in net):
        return _fit_summary(Summary.of(net, net, data), prior, rng)
    run = fit_incomplete(net, data, priors_by_node(net, prior), rng, effort)
    return run.net, run.expected.statistics


def _fit_summary(
    summary: Summary, prior: Priors, rng: np.random.Generator
) -> tuple[Network, Mapping[str, Statistic]]:
    if not summary.statistics:
        raise ValueError(NO_ROWS)
    priors = priors_by_node(summary.net, prior)
    return maximise(summary.net, summary.statistics, priors, rng), summary.statistics


def _fit_parts(
    net: Network,
    rows: Frames | Summary,
    prior: Priors,
    weights: ArrayLike | str | None,
    rng: np.random.Generator,
    effort: Effort,
) -> tuple[Network, Mapping[str, Statistic]]:
    """Fit several DataFrames in one pass or, if they have blanks, in one pass for each round."""
    try:
        return _fit_summary(summarise(net, rows, weights=weights), prior, rng)
    except Incomplete:
        if isinstance(rows, Iterator | Summary):
            raise  # it cannot be read again
    frames = frames_of(rows, weights)
    settled = reduce(partial(united, net), (settle_states(net, f, partly=True) for f in frames))
    first = next(frame for frame in frames if len(frame))
    settled = settle_states(settled, first)

    def chunks() -> Iterator[Data]:
        return (read_rows(settled, frame, weights).without_zero_weights() for frame in frames)

    sample = _sample_of(chunks(), settled, rng)
    _check_learnable(settled, sample, first)
    run = fit_incomplete(settled, sample, priors_by_node(settled, prior), rng, effort, chunks)
    return run.net, run.expected.statistics


def _sample_of(chunks: Iterator[Data], net: Network, rng: np.random.Generator) -> Data:
    """Keep a bounded number of rows, from all the chunks, for choosing where EM starts."""
    kept = Data(0)
    for data in chunks:
        variables = map(net.variable, {**kept.values, **data.values})
        values = {v.name: np.concatenate([kept.of(v), data.of(v)]) for v in variables}
        weights = np.concatenate([kept.row_weights, data.row_weights])
        both = Data(kept.n + data.n, values, weights)
        kept = both.take(covering_sample(both, rng))
    return kept


def _check_learnable(net: Network, data: Data, rows: pd.DataFrame) -> None:
    """Refuse a node that no row can say anything about: it is more likely a misspelt column."""
    if not data.n:
        raise ValueError(NO_ROWS)
    hidden = set(hidden_nodes(net, data))
    informed = graph.with_ancestors(net.parents, set(net) - hidden)
    informed |= {name for group in net.shared if informed & set(group) for name in group}
    for name in net:
        variable, values = net.variable(name), data.values.get(name)
        if name not in informed and not net[name].fitted:
            raise no_column(variable, rows, "Nothing below it is observed, so it cannot be fitted.")
        if name in hidden or variable.discrete:
            if values is None and isinstance(net[name], Input):
                raise no_column(variable, rows, "An input must be given.")
        elif values is None or np.isnan(values).all(axis=0).any():
            raise no_column(variable, rows, "Each of its columns must be observed in some row.")
