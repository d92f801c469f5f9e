"""Many draws of a network's parameters, and the answer to one query under each."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bnbook import graph
from bnbook.arrays import log
from bnbook.bayes.conjugacy import with_values
from bnbook.bayes.parameters import flattened, free_parameters, labels
from bnbook.bayes.predictive import PosteriorPredictive, Targets
from bnbook.chunks import progress
from bnbook.cpds import Input, Table
from bnbook.errors import check_count, check_size, listing
from bnbook.frames.evidence import Evidence
from bnbook.frames.reading import read_rows
from bnbook.inference import exact
from bnbook.inference.findings import posed
from bnbook.inference.imputation import impute
from bnbook.inference.queries import query, targets_of
from bnbook.labels import state_index
from bnbook.network import Network
from bnbook.priors.base import tails
from bnbook.priors.shapes import sizes
from bnbook.types import Seed

DEFAULT_DRAWS = 1000
BATCH_NUMBERS = 2**21  # of drawn tables, held at one time


class NetworkDistribution(PosteriorPredictive):
    """A distribution over a network's parameters, which answers a query once for each draw."""

    networks: tuple[Network, ...] = ()  # the draws, if they are stored

    @abstractmethod
    def sample(self, seed: Seed = None) -> Network:
        """Return a network with parameters drawn from this distribution."""

    @abstractmethod
    def _log_tables(self, names: Sequence[str], rows: range, rng: np.random.Generator) -> Any:
        """Return some draws of the named tables, in logarithms, each stacked along a first axis."""

    def _example(self) -> Network:
        return self.sample(0)

    def _table_answers(
        self, targets: Targets, evidence: Evidence, do: Evidence, n: int, rng: np.random.Generator
    ) -> pd.DataFrame | None:
        """Answer in one pass, with each draw as a row, if the question involves only tables."""
        whole = self._example()
        names = targets_of(whole, targets)
        net, case = posed(whole, evidence, do)
        relevant = graph.with_ancestors(net.parents, [*names, *case.values])
        if not all(isinstance(net[name], Table | Input) for name in relevant):
            return None
        drawn = relevant.difference(dict({} if do is None else do))
        used = [name for name in whole if name in drawn and isinstance(net[name], Table)]
        variables = [net.variable(name) for name in names]
        width = math.prod(sizes(variables))
        check_size(n * width, "The table of draws", "Ask about fewer nodes, or make n smaller.")
        batch = 1 + BATCH_NUMBERS // (1 + sum(math.prod(net[name].family.shape) for name in used))
        answers = []
        for start in progress(range(0, n, batch), "Draws"):
            rows = range(start, min(start + batch, n))
            tables = self._log_tables(used, rows, rng)
            logs = {name: np.moveaxis(own, 0, -1) for name, own in tables.items()}
            answers.append(exact.conditional(net, case.take(np.zeros(len(rows), int)), names, logs))
        return pd.DataFrame(np.vstack(answers), columns=state_index(variables))

    def draws(
        self,
        targets: Targets,
        evidence: Evidence = None,
        n: int | None = None,
        seed: Seed = 0,
        *,
        do: Evidence = None,
        draws: int | None = None,
    ) -> pd.DataFrame:
        """Answer a query under n draws of the parameters: by default 1,000, or all that are stored.

        There is a row for each draw, with the probability of each state of discrete targets, or
        the expected value of each column of continuous ones. The `evidence`, the interventions
        `do` and the `draws` of any missing numbers are as for `bn.query`.

        Parameters
        ----------
        targets
            A node's name, or a list of names.
        n
            How many draws of the parameters to use: by default 1,000, or all that are stored.
        seed
            An integer or a NumPy generator, which makes the random draws repeatable.
        """
        if n is None:
            n = len(self.networks) or DEFAULT_DRAWS
        check_count("n", n, least=1)
        n, rng = min(n, len(self.networks) or n), np.random.default_rng(seed)
        table = self._table_answers(targets, evidence, do, n, rng)
        if table is None:
            networks = progress(self.networks[:n] or map(self.sample, [rng] * n), "Draws", n)
            ask = partial(query, targets=targets, evidence=evidence, do=do, draws=draws)
            answers = [ask(net, seed=i) for i, net in enumerate(networks)]  # errors must not repeat
            discrete = isinstance(first := answers[0], pd.Series)
            values = np.vstack([each if discrete else each.mean() for each in answers])
            table = pd.DataFrame(values, columns=first.index if discrete else first.columns)
        return table.rename_axis("draw")

    def interval(
        self,
        targets: Targets,
        evidence: Evidence = None,
        level: float = 0.9,
        seed: Seed = 0,
        n: int | None = None,
        *,
        do: Evidence = None,
        draws: int | None = None,
    ) -> pd.DataFrame:
        """Return the lower and upper ends of a credible interval on each column of `draws`.

        Parameters
        ----------
        targets
            A node's name, or a list of names.
        evidence
            {node: value} for the observed nodes, as in `bnbook.query`.
        level
            The posterior probability that the interval holds, between 0 and 1.
        seed
            An integer or a NumPy generator, which makes the random draws repeatable.
        n
            How many draws of the parameters to use: by default 1,000, or all that are stored.
        do
            {node: value} for nodes that are set by intervention, as in `bnbook.query`.
        """
        quantiles = list(tails(level))
        ends = self.draws(targets, evidence, n, seed, do=do, draws=draws).quantile(quantiles)
        return ends.set_axis(["lower", "upper"]).T


@dataclass(frozen=True, eq=False)
class Draws(NetworkDistribution):
    """Networks that stand for a posterior: what `bootstrap` returns, and `posterior` with `draws`.

    Attributes
    ----------
    networks
        One for each draw. Those of a Markov chain take turns with those of the other chains.
    converged
        Whether `r_hat` is below 1.05 and `effective_sample_size` is at least 100. For a bootstrap,
        whether EM converged in every refit.
    r_hat, effective_sample_size
        The worst of any parameter. In place of those that depend on a hidden node's labels, the
        log-likelihood is checked. A bootstrap has no chains, and so has None.
    diagnostics
        A DataFrame of those two, for the worst parameter of each node.

    Examples
    --------
    >>> import bnbook as bn
    >>> net = bn.Network.from_edges([("sex", "survived")])
    >>> bn.bootstrap(net, bn.datasets.titanic(), n=20).draws("survived", {"sex": "male"}).shape
    (20, 2)
    """

    networks: tuple[Network, ...] = field()
    converged: bool = True
    r_hat: float | None = None
    effective_sample_size: float | None = None
    diagnostics: pd.DataFrame | None = None
    _unidentified: tuple[str, ...] = ()

    def _log_tables(self, names: Sequence[str], rows: range, rng: np.random.Generator) -> Any:
        return {name: log([vars(self.networks[i][name])["probs"] for i in rows]) for name in names}

    def sample(self, seed: Seed = None) -> Network:
        """Return one of the networks, at random.

        Parameters
        ----------
        seed
            An integer or a NumPy generator, which makes the random draws repeatable.
        """
        return self.networks[np.random.default_rng(seed).integers(len(self.networks))]

    def _check_identified(self, names: Sequence[str]) -> None:
        if unclear := [name for name in self._unidentified if name in names]:
            raise ValueError(
                f"The chains disagree on the parameters of {listing(unclear)}, which depend on how "
                "a latent variable is labelled. Ask about observed nodes with query or interval, "
                "raise draws, or let the priors tell its values apart."
            )

    def mean(self) -> Network:
        """Return the network with the average parameters."""
        net, cpds = self.networks[0], {}
        self._check_identified(net.nodes)
        for name in net:
            drawn = [free_parameters(each[name]) for each in self.networks]
            means = {key: np.mean([own[key] for own in drawn], axis=0) for key in drawn[0]}
            cpds[name] = with_values(net[name], means)
        return net.with_parameters(cpds)

    def parameter_intervals(self, name: str, level: float = 0.9) -> pd.DataFrame:
        """Return a credible interval on each of a node's free parameters.

        Parameters
        ----------
        name
            The node's name.
        level
            The posterior probability that the interval holds, between 0 and 1.
        """
        self._check_identified([name])
        ends = np.quantile([flattened(net[name]) for net in self.networks], tails(level), axis=0)
        return pd.DataFrame(ends.T, labels(self.networks[0][name]), ["lower", "upper"])

    def log_prob(self, rows: pd.DataFrame, *, draws: int | None = None) -> pd.Series:
        """Return each new row's log posterior predictive probability: a mean over the networks.

        Parameters
        ----------
        rows
            A DataFrame with a column for each observed node.
        draws
            How many times each network draws a missing number that cannot be integrated out.
        """
        data, total = read_rows(self.networks[0], rows), np.full(len(rows), -np.inf)
        for seed, net in enumerate(progress(self.networks, "Draws")):
            total = np.logaddexp(total, impute(net, data, (), draws, seed).log_evidence)
        return pd.Series(total - np.log(len(self.networks)), rows.index, name="log_prob")

    def __repr__(self) -> str:
        return f"<{len(self.networks):,} draws of {self.networks[0]!r}>"
