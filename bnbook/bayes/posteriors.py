"""The posterior of a network: each CPD's prior, updated by its statistics."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnbook.bayes.conjugacy import (
    PROPER,
    SAMPLE,
    check_posterior,
    node_posterior,
    node_prior,
    with_values,
)
from bnbook.bayes.draws import NetworkDistribution
from bnbook.bayes.parameters import labels
from bnbook.bayes.predictive import log_predictive
from bnbook.bayes.sampling import sampled_posterior
from bnbook.cpds import CPD, Input
from bnbook.dynamic.record import check_static
from bnbook.errors import listing
from bnbook.frames.columns import check_hidden, find_columns
from bnbook.frames.reading import read_rows
from bnbook.learning.reading import read_training
from bnbook.learning.summaries import Frames, Summary, frames_of, summarise
from bnbook.learning.updates import Priors, pooled, priors_by_node
from bnbook.network import Network
from bnbook.priors.lines import LineDistribution
from bnbook.priors.normal import as_family
from bnbook.types import Floats, Immutable, Seed


def posterior(
    net: Network,
    rows: Frames | Summary | None = None,
    prior: Priors = None,
    weights: ArrayLike | str | None = None,
    *,
    draws: int | None = None,
    hidden: str | Sequence[str] | None = None,
    seed: Seed = 0,
) -> Any:
    """Return the posterior distribution of a network's parameters, given data.

    With complete data and conjugate priors it is exact, and a `Posterior`. Missing data, latent
    variables, a softmax or a Poisson regression need MCMC: give `draws`, and the result is `Draws`.

    Parameters
    ----------
    net
        The graph and the kind of each CPD. Its parameters need not be known.
    rows
        A DataFrame; several, which are read one at a time; a `summarise` of some; or None.
    prior
        As for `fit`. Every table needs one. A continuous node without one gets the improper prior
        that has no units, so it needs enough rows and has no `log_evidence`. See `weak_prior`.
    weights
        A number for each row, or the name of a column of them.
    draws
        How many sets of parameters to sample, from four Markov chains in all. Each sweep draws the
        missing values by elimination, and then each CPD's parameters from their conjugate family
        or by Metropolis-Hastings. It warns if the chains disagree. The rows must be DataFrames.
    hidden
        The latent variables, which have no column, as for `fit`.
    seed
        For the sampler.

    Examples
    --------
    >>> import pandas as pd, bnbook as bn
    >>> coin = bn.Network({"toss": bn.Table(["H", "T"])})
    >>> post = bn.posterior(coin, pd.DataFrame({"toss": list("HTTHH")}), prior=bn.K2())
    >>> post["toss"]
    Dirichlet(alpha=[4., 3.])
    >>> post.parameter_intervals("toss").round(2)
          lower  upper
    toss
    H      0.27   0.85
    T      0.15   0.73

    >>> net = bn.Network.from_edges([("sex", "height")], {"height": bn.LinearGaussian()})
    >>> post = bn.posterior(net, bn.datasets.student_survey(), bn.K2(), draws=400)
    >>> post.converged, post.interval("height", {"sex": "Female"}).round().to_numpy()
    (True, array([[165., 167.]]))
    """
    check_static(net)
    if draws is not None:
        net, data = read_training(net, _joined(net, rows, hidden, weights), hidden, weights)
        return sampled_posterior(net, data, priors_by_node(net, prior), draws, seed)
    if hidden:
        raise ValueError(f"There is no exact posterior with latent variables. {SAMPLE}")
    before = Posterior(Summary(net, net, {}), prior)
    return before if rows is None else before.update(rows, weights)


def _joined(net: Network, rows: Any, hidden: Any, weights: Any) -> pd.DataFrame:
    """Join DataFrames, each checked first: later, a wrong heading would pass for missing data."""
    frames = []
    for frame in frames_of(rows, weights):
        check_hidden(net, frame, hidden, weights)
        columns = {heading: column for column, heading in find_columns(net, frame).items()}
        frames.append(frame.rename(columns=columns))
    return pd.concat(frames or [pd.DataFrame()])


class Posterior(NetworkDistribution, Immutable):
    """What `posterior` returns. ``post[node]`` is that node's conjugate distribution.

    >>> import pandas as pd, bnbook as bn
    >>> coin = bn.Network({"toss": bn.Table(["H", "T"])})
    >>> post = bn.posterior(coin, pd.DataFrame({"toss": list("HTTHH")}), bn.K2())
    >>> post.update(pd.DataFrame({"toss": ["H"]})).mean()["toss"].probs
    array([0.625, 0.375])
    """

    def __init__(self, summary: Summary, prior: Priors) -> None:
        self.summary, self.priors = summary, priors_by_node(summary.net, prior)
        check_posterior(summary.net, self.priors, exact=True)

    def update(self, rows: Frames | Summary, weights: ArrayLike | str | None = None) -> "Posterior":
        """Return the posterior after more rows: the same as if all had come at once.

        Parameters
        ----------
        rows
            A DataFrame with a column for each observed node.
        weights
            A weight for each sample, or the name of a column of them. Weight 2 counts a sample
            twice.
        """
        more = summarise(self.summary.declared, rows, weights=weights)
        return Posterior(self.summary + more, self.priors)

    @cached_property
    def _seen(self) -> dict[tuple[str, ...], Any]:
        """The statistics of each group of nodes that use one CPD, or None if there are no rows."""
        net = self.summary.net
        if undeclared := [name for name in net if not net.variable(name).size]:
            raise ValueError(f"With no rows, the states of {listing(undeclared)} must be declared.")
        totals = pooled(net, self.summary.statistics)
        return {g: totals.get(g) for g in net.groups if not isinstance(net[g[0]], Input)}

    @cached_property
    def _nodes(self) -> dict[str, Any]:
        """Each node's posterior."""
        net, nodes = self.summary.net, dict[str, Any]()
        for (name, *others), seen in self._seen.items():
            own = node_posterior(net[name], self.priors.get(name), seen)
            nodes |= dict.fromkeys([name, *others], own)
        return nodes

    def __getitem__(self, name: str) -> Any:
        if isinstance(self.summary.net[name], Input):
            raise ValueError(f"{name!r} is an input, so it has no parameters.")
        own, family = self._nodes[name], self.summary.net[name].family
        if isinstance(own, LineDistribution):
            return as_family(own)
        return own.replace(_origin=[v for v in (*family.parents, family.node) if v.discrete])

    @cached_property
    def log_evidence(self) -> float:
        """The log marginal likelihood: log p(rows), with the parameters integrated out."""
        net, total = self.summary.net, 0.0
        for (name, *_), seen in self._seen.items():
            if name not in self.priors:
                raise ValueError(f"{name!r} has no prior, so the evidence is not defined. {PROPER}")
            if seen is not None:
                total += np.sum(node_prior(net[name], self.priors[name]).log_evidence(seen))
        return float(total)

    def _network(self, choose: Callable[[Any], Any]) -> Network:
        net, nodes, cpds = self.summary.net, self._nodes, dict[str, CPD]()
        for group in self._seen:
            try:
                values = choose(nodes[group[0]])
            except ValueError as error:
                raise ValueError(f"At the node {group[0]!r}: {error}") from None
            cpds |= {name: with_values(net[name], values) for name in group}
        return net.with_parameters(cpds)

    def mean(self) -> Network:
        """Return the network with the posterior mean of the parameters."""
        return self._network(lambda each: each.mean())

    def mode(self) -> Network:
        """Return the network with the posterior mode (MAP), or say where there is none."""
        return self._network(lambda each: each.mode())

    def sample(self, seed: Seed = None) -> Network:
        """Return a network with parameters drawn from the posterior.

        Parameters
        ----------
        seed
            An integer or a NumPy generator, which makes the random draws repeatable.
        """
        rng = np.random.default_rng(seed)
        return self._network(lambda each: each.sample(seed=rng))

    def _log_tables(self, names: Sequence[str], rows: range, rng: np.random.Generator) -> Any:
        # Nodes that share a CPD have the same Dirichlet, and so get the same draw.
        tables = {name: own for name, own in self._nodes.items() if name in names}
        drawn = {own: own.log_sample(len(rows), rng) for own in dict.fromkeys(tables.values())}
        return {name: drawn[own] for name, own in tables.items()}

    def parameter_intervals(self, name: str, level: float = 0.9) -> pd.DataFrame:
        """Return an exact credible interval on each of a node's free parameters.

        Parameters
        ----------
        name
            The node's name.
        level
            The posterior probability that the interval holds, between 0 and 1.
        """
        lower, upper = (_flat(end) for end in self[name].interval(level))
        index = labels(self._example()[name])  # it ends with the variance, which may be known
        return pd.DataFrame({"lower": lower, "upper": upper}, index[: len(lower)])

    def log_prob(self, rows: pd.DataFrame) -> pd.Series:
        """Return each new row's exact log-probability under the posterior predictive.

        Missing values are summed out, except a number that an observed node depends on.

        Parameters
        ----------
        rows
            A DataFrame with a column for each observed node.
        """
        nodes, data = self._nodes, read_rows(self.summary.net, rows)
        scores = log_predictive(self.summary.net, nodes, data) if data.n else np.zeros(0)
        return pd.Series(scores, rows.index, name="log_prob")

    def __repr__(self) -> str:
        return f"<Posterior for {self.summary.net!r}>"


def _flat(end: Any) -> Floats:
    """List the numbers at one end of the intervals. A line has a part for each parameter."""
    parts = end if isinstance(end, tuple) else [end]
    return np.concatenate([part for part in parts if part is not None], axis=None)
