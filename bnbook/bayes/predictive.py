"""The posterior predictive: the probability of a new row, with the parameters integrated out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from bnbook import graph
from bnbook.arrays import log, log_normalised
from bnbook.bayes.conjugacy import with_values
from bnbook.cpds import CPD, ContinuousCPD, Input, LinearGaussian, Table
from bnbook.cpds.completions import completions
from bnbook.errors import check_size
from bnbook.frames.evidence import Evidence, read_likelihood
from bnbook.frames.writing import write_rows
from bnbook.inference.exact import log_joint
from bnbook.inference.findings import split_evidence
from bnbook.inference.queries import discrete_targets
from bnbook.labels import state_index
from bnbook.network import Network
from bnbook.priors.lines import design
from bnbook.priors.shapes import sizes
from bnbook.statistics.moments import rows_by_cell
from bnbook.types import Floats
from bnbook.variables import Data

Targets = str | Sequence[str]
AVERAGE = "Average the probabilities that bn.log_prob gives under many post.sample() networks."


class PosteriorPredictive(ABC):
    """Something that scores new rows by an average over parameters, and so can answer a query."""

    @abstractmethod
    def log_prob(self, rows: pd.DataFrame) -> pd.Series:
        """Return the log-probability of each new row, averaged over the parameters."""

    @abstractmethod
    def _example(self) -> Network:
        """Return any fitted network with these nodes and states, to read a question by."""

    def query(self, targets: Targets, evidence: Evidence = None, **options: Any) -> pd.Series:
        """Return the posterior predictive distribution of discrete nodes in a new row.

        Parameters
        ----------
        targets
            A node's name, or a list of names.
        evidence
            {node: value} for the observed nodes, as in `bnbook.query`.
        options
            Those of `log_prob`, which takes `draws` if the posterior is sampled.
        """
        net = self._example()
        variables = [net.variable(name) for name in discrete_targets(net, targets)]
        case, uncertain = split_evidence(net, evidence)
        # Score the evidence with each state of the targets and of the uncertain nodes.
        free = list(dict.fromkeys([*variables, *map(net.variable, uncertain)]))
        check_size(math.prod(sizes(free)) * len(net), "The answer", "Ask about fewer nodes.")
        data = completions(case, free).data
        logs = np.array(self.log_prob(write_rows(net, data), **options))
        for name, finding in uncertain.items():
            logs += log(read_likelihood(net.variable(name), finding))[data.values[name]]
        scores = np.full(math.prod(sizes(variables)), -np.inf)
        np.logaddexp.at(scores, data.cells(variables), logs)
        probs = np.exp(log_normalised(scores, 0))
        return pd.Series(probs, state_index(variables), name="probability")


class Predictive(ContinuousCPD):
    """A continuous node with its parameters integrated out. Inference only ever scores it."""

    n_parameters = 0
    sample = moments = maximise = NotImplemented

    def __init__(self, cpd: CPD, posterior: Any) -> None:
        super().__init__(cpd.parents, cpd.columns)
        self.family, self.cpd, self.posterior = cpd.family, cpd, posterior

    def log_prob(self, data: Data) -> Floats:
        """Return each row's evidence, as if it were the only new one."""
        y, cpd, posterior = data.of(self.family.node), self.cpd, self.posterior
        if not isinstance(cpd, LinearGaussian):
            return np.asarray(posterior._take(data.cells(self.family.parents)).log_evidence(y))
        Phi, scores = design(cpd.features(data)), np.empty(data.n)
        for cell, rows in rows_by_cell(cpd.cells(data), posterior.form.n_cells):
            scores[rows] = posterior.log_predictive(y[rows], Phi[rows], cell)
        return scores


def log_predictive(net: Network, posteriors: Mapping[str, Any], data: Data) -> Floats:
    """Score each row on its own. A parameter that is used once can be averaged where it stands."""
    cpds = {name: _averaged(net[name], posterior, data) for name, posterior in posteriors.items()}
    relevant = graph.with_ancestors(net.parents, data.seen)
    used = ([name for name in group if name in relevant] for group in net.shared)
    groups = [group for group in used if len(group) > 1]
    # Sum over the missing states of shared families one by one, and leave the rest to inference.
    members = dict.fromkeys(m for group in groups for n in group for m in net[n].family.members)
    missing = [member for member in members if not data.complete_in(member)]
    ways = np.ones(data.n)
    for member in missing:
        if not member.discrete or isinstance(net[member.name], Input):
            raise _inexact(member.name, "is missing, in a family whose parameters are shared")
        ways *= np.where(data.of(member) < 0, member.size, 1)
    check_size((ways - 1).sum() * len(net), "The sum over shared nodes' missing states", AVERAGE)
    filled = completions(data, missing).data
    scores = log_joint(net.with_parameters(cpds), filled)[:, 0]
    for group in groups:
        together = _log_together([net[name] for name in group], posteriors[group[0]], filled)
        scores = scores + together - sum(cpds[name].log_prob(filled) for name in group)
    return np.logaddexp.reduceat(scores, (np.cumsum(ways) - ways).astype(int))


def _averaged(cpd: CPD, posterior: Any, data: Data) -> CPD:
    """Integrate out a CPD's parameters. For a table, that gives its posterior mean."""
    if isinstance(cpd, Table):
        return with_values(cpd, posterior.mean())
    gaps = np.isnan(data.of(cpd.family.node))
    if (gaps != gaps[:, :1]).any():
        raise _inexact(cpd.family.node.name, "is partly missing")
    return Predictive(cpd, posterior)


def _inexact(name: str, reason: str) -> ValueError:
    return ValueError(f"There is no exact posterior predictive where {name!r} {reason}. {AVERAGE}")


def _log_together(cpds: Sequence[CPD], posterior: Any, data: Data) -> Floats:
    """Score the nodes that use one CPD: each use in a row teaches us about the next."""
    if not isinstance(cpds[0], Table):
        rows = (data.take(slice(i, i + 1)) for i in range(data.n))
        seen = (reduce(add, (cpd.statistics(row) for cpd in cpds)) for row in rows)
        return np.array([np.sum(posterior.log_evidence(each)) for each in seen])
    cells = np.array([data.cells(cpd.family.members) for cpd in cpds], np.intp)
    contexts, totals = cells // len(cpds[0].states), posterior.alpha.sum(axis=-1).ravel()
    scores = np.zeros(data.n)
    for i, (cell, context) in enumerate(zip(cells, contexts, strict=True)):
        scores += np.log(posterior.alpha.ravel()[cell] + (cells[:i] == cell).sum(axis=0))
        scores -= np.log(totals[context] + (contexts[:i] == context).sum(axis=0))
    return scores
