"""Letting the marginal likelihood choose: a prior's strength, or among models."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnbook.arrays import log_normalised
from bnbook.bayes.posteriors import Posterior, posterior
from bnbook.bayes.predictive import PosteriorPredictive
from bnbook.cpds import Input, Poisson
from bnbook.errors import listing
from bnbook.learning.summaries import Frames, Summary, frames_of, summarise
from bnbook.learning.updates import Priors
from bnbook.network import Network
from bnbook.priors import BDeu
from bnbook.priors.base import check_positive
from bnbook.types import Immutable


def best_strength(
    net: Network,
    rows: Frames | Summary,
    prior: Callable[[float], Priors] = BDeu,
    *,
    bounds: tuple[float, float] = (1e-3, 1e6),
    weights: ArrayLike | str | None = None,
) -> float:
    """Return the strength at which `prior(strength)` has the highest marginal likelihood.

    That is empirical Bayes. If it is still rising at one of the bounds, that bound is the answer.

    Parameters
    ----------
    net
        The graph and the kind of each CPD. Its parameters need not be known.
    rows
        A DataFrame with no missing values; several, which are read one at a time; or a summary.
    prior
        A function from a strength to a prior, such as `BDeu`.
    bounds
        The least and the greatest strength to consider.
    weights
        A weight for each sample, or the name of a column of them. Weight 2 counts a sample twice.

    Examples
    --------
    >>> import bnbook as bn
    >>> net = bn.Network.from_edges([("sex", "survived")])
    >>> round(bn.best_strength(net, bn.datasets.titanic()))
    5
    """
    from scipy.optimize import minimize_scalar

    check_positive("bounds", bounds)
    summary = summarise(net, rows, weights=weights)
    if not summary.statistics:
        raise ValueError("There are no rows to choose a strength by.")

    def loss(log_strength: float) -> float:
        return -Posterior(summary, prior(float(np.exp(log_strength)))).log_evidence

    # The evidence can have several local maxima, so a grid finds the highest, to be refined.
    grid = np.linspace(np.log(min(bounds)), np.log(max(bounds)), 25)
    best = int(np.argmin([loss(point) for point in grid]))
    near = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    return float(np.exp(minimize_scalar(loss, bounds=near, method="bounded").x))


def compare(
    models: Mapping[str, Network | tuple[Network, Priors]],
    rows: Frames,
    prior: Priors = None,
    *,
    odds: Mapping[str, float] | None = None,
    weights: ArrayLike | str | None = None,
) -> "Comparison":
    """Compare networks for the same columns by their marginal likelihoods.

    Parameters
    ----------
    models
        By name, a network that takes `prior`, or a pair of a network and its own prior.
    rows
        A DataFrame with no missing values, or several, which are read one at a time.
    prior
        The prior of every model that brings none of its own, as for `posterior`.
    odds
        By name, each model's prior weight. By default all are equal.
    weights
        A weight for each sample, or the name of a column of them. Weight 2 counts a sample twice.

    Examples
    --------
    >>> import bnbook as bn
    >>> models = {
    ...     "linked": bn.Network.from_edges([("sex", "survived")]),
    ...     "apart": bn.Network({"sex": bn.Table(), "survived": bn.Table()}),
    ... }
    >>> bn.compare(models, bn.datasets.titanic(), bn.BDeu(5)).probabilities.round(3).to_dict()
    {'linked': 1.0, 'apart': 0.0}
    """
    if not isinstance(models, Mapping) or not models:
        raise ValueError("Give the models as {name: network}, with at least one.")
    pairs = {name: m if isinstance(m, tuple) else (m, prior) for name, m in models.items()}
    posteriors = {name: posterior(net, None, own) for name, (net, own) in pairs.items()}
    for frame in frames_of(rows, weights):
        posteriors = {name: post.update(frame, weights) for name, post in posteriors.items()}
    return Comparison(posteriors, dict.fromkeys(models, 1.0) if odds is None else dict(odds))


class Comparison(PosteriorPredictive, Immutable):
    """What `compare` returns. Its `query` and `log_prob` do Bayesian model averaging.

    Attributes
    ----------
    posteriors, log_evidence, probabilities
        By model: its posterior, its log marginal likelihood and its posterior probability.

    Examples
    --------
    >>> import pandas as pd, bnbook as bn
    >>> coin = bn.Network({"toss": bn.Table(["H", "T"])})
    >>> models = {"near fair": (coin, bn.K2(50)), "any": (coin, bn.K2(1))}
    >>> both = bn.compare(models, pd.DataFrame({"toss": list("HHHHH")}))
    >>> round(float(both.query("toss")["H"]), 2)
    0.8
    """

    def __init__(self, posteriors: Mapping[str, Posterior], odds: Mapping[str, float]) -> None:
        if set(odds) != set(posteriors):
            raise ValueError(f"odds needs a number for each of {listing(posteriors)}.")
        check_positive("odds", list(odds.values()))
        columns = [_modelled(post.summary.net) for post in posteriors.values()]
        if differing := {name for name, *_ in set.union(*columns) - set.intersection(*columns)}:
            raise ValueError(
                "Evidence compares only models of the same columns, each as states or as numbers, "
                f"but these differ on {listing(sorted(differing))}."
            )
        self.posteriors = dict(posteriors)
        self.log_evidence = pd.Series({name: p.log_evidence for name, p in posteriors.items()})
        logs = self.log_evidence.to_numpy() + np.log([odds[name] for name in posteriors])
        self._log_weights = log_normalised(logs, axis=0)
        self.probabilities = pd.Series(np.exp(self._log_weights), self.log_evidence.index)

    def to_frame(self) -> pd.DataFrame:
        """List each model's log marginal likelihood and probability."""
        return pd.DataFrame({"log_evidence": self.log_evidence, "probability": self.probabilities})

    def log_prob(self, rows: pd.DataFrame) -> pd.Series:
        """Return the log-probability of each new row, averaged over models and parameters.

        Parameters
        ----------
        rows
            A DataFrame with a column for each observed node.
        """
        scores = np.column_stack([post.log_prob(rows) for post in self.posteriors.values()])
        average = np.logaddexp.reduce(scores + self._log_weights, axis=1)
        return pd.Series(average, rows.index, name="log_prob")

    def _example(self) -> Network:
        return max(self.posteriors.values(), key=lambda post: len(post.summary.net)).sample(0)

    def __repr__(self) -> str:
        return repr(self.to_frame())

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(max_rows=60, border=0)


def _modelled(net: Network) -> set[tuple[str, bool]]:
    """List the columns that have a distribution, and whether it is a mass or a density."""
    cpds = [net[name] for name in net if not isinstance(net[name], Input)]
    discrete = {cpd: cpd.states is not None or isinstance(cpd, Poisson) for cpd in cpds}
    return {(column, discrete[cpd]) for cpd in cpds for column in cpd.family.node.columns}
