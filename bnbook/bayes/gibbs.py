"""Gibbs sampling with data augmentation: draw the missing values, then the parameters, in turn."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any, cast

import numpy as np

from bnbook.bayes.augmentation import IncompleteRows
from bnbook.bayes.conjugacy import is_conjugate, node_posterior, with_values
from bnbook.bayes.metropolis import Laplace, metropolis_hastings
from bnbook.cpds import CPD, NoisyOR, Table
from bnbook.learning.em import Effort
from bnbook.learning.fitting import fit_data
from bnbook.learning.guesses import filled, hidden_nodes
from bnbook.learning.starts import complete_rows
from bnbook.learning.updates import with_groups
from bnbook.network import Network
from bnbook.priors import Prior
from bnbook.statistics import Rows, Statistic
from bnbook.types import Floats, Ints
from bnbook.variables import Data

START = Effort(max_iter=50, tol=1e-3)  # a chain need only start near a mode
Group = tuple[str, ...]  # the nodes that use one CPD


class Sampler:
    """What all the chains share. Rows that show a CPD's whole family are summarised once, here."""

    def __init__(self, net: Network, data: Data, priors: Mapping[str, Prior]) -> None:
        self.net, self.data, self.priors = net, data, priors
        self.gaps = IncompleteRows(net, data)
        self.hidden = [name for name in hidden_nodes(net, data) if self.gaps.concern([name])]
        self.groups = [group for group in net.groups if net[group[0]].n_parameters]
        self.posteriors: dict[Group, Any] = {}  # of each conjugate CPD, given its complete rows
        self.rows: dict[Group, Rows] = {}  # the complete rows of each other CPD
        self.laplace: dict[Group, Laplace] = {}
        self.tallies: dict[str, Floats] = {}  # how often each row has had each hidden state
        complete = {name: np.flatnonzero(complete_rows(net[name], data)) for name in net}
        for group in self.groups:
            cpd, prior = net[group[0]], priors.get(group[0])
            if is_conjugate(cpd, prior):
                seen = self._statistics(group, data, complete)
                self.posteriors[group] = node_posterior(cpd, prior, seen)
            else:
                self.rows[group] = self._rows(group, data, complete)
            if group in self.rows and not isinstance(cpd, NoisyOR):
                self._check_proper(group, cpd, prior)

    def chain(self, rng: np.random.Generator) -> Iterator[tuple[Network, Data]]:
        """Yield each sweep's parameters, and the incomplete rows as it filled them."""
        net, gaps = self._start(rng), self.gaps.data
        rows = Data(gaps.n, filled(net, gaps, net, rng) if gaps.n else {})
        alike = [name for name in self.hidden if self._exchangeable(name, rows)]
        while True:
            if gaps.n:
                rows = self.gaps.draw(net, rows, rng)
                rows = Data(rows.n, {**rows.values, **{n: self._aligned(n, rows) for n in alike}})
            net = with_groups(net, {g: self._draw(g, net[g[0]], rows, rng) for g in self.groups})
            yield net, rows

    def _draw(self, group: Group, cpd: CPD, imputed: Data, rng: np.random.Generator) -> CPD:
        """Draw a CPD's parameters, given its complete rows and the imputed ones."""
        if group in self.posteriors:
            seen = self._statistics(group, imputed, self.gaps.lacking)
            posterior = self.posteriors[group].update(seen) if seen else self.posteriors[group]
            return with_values(cpd, posterior.sample(seed=rng))
        prior: Any = self.priors.get(group[0])
        rows = self.rows[group]
        if self.gaps.concern(group):
            rows += self._rows(group, imputed, self.gaps.lacking)
        if isinstance(cpd, NoisyOR):
            return cpd.gibbs_step(rows.data(cpd.family), prior, rng)
        if self.gaps.concern(group) or group not in self.laplace:
            self.laplace[group] = Laplace(cpd, rows.data(cpd.family), prior)
        return cast("CPD", metropolis_hastings(cpd, self.laplace[group], rng))

    def _statistics(self, group: Group, data: Data, rows: Mapping[str, Ints]) -> Statistic | None:
        """Pool the statistics of each node's own rows, or return None if there are none."""
        found = [self.net[n].statistics(data.take(rows[n])) for n in group if len(rows[n])]
        return reduce(add, found) if found else None

    def _rows(self, group: Group, data: Data, rows: Mapping[str, Ints]) -> Rows:
        """Pool each node's own rows."""
        return reduce(add, (Rows.of(self.net[n].family, data.take(rows[n])) for n in group))

    def _start(self, rng: np.random.Generator) -> Network:
        """Start the chains apart: by EM's random starts, or else by random weights on the rows."""
        net, data = self.net, self.data
        # Given tables play no part in a posterior, and might rule out a row.
        tables = {n: net[n].replace(probs=None) for n in net if isinstance(net[n], Table | NoisyOR)}
        values = {**data.values, **filled(net, data, self.gaps.blocking, rng)}
        weights = data.row_weights * (1 if self.hidden else rng.exponential(size=data.n))
        start = replace(data, values=values, weights=weights)
        return fit_data(net.with_parameters(tables), start, self.priors, seed=rng, effort=START)

    def _exchangeable(self, name: str, rows: Data) -> bool:
        """Tell whether the priors treat a hidden node's states alike, so that labels can swap."""
        groups = [(n,) for n in self.net if name in (n, *self.net[n].parents)]
        if not (self.net[name].states and all(group in self.posteriors for group in groups)):
            return False
        evidence = []
        for code in range(self.net.variable(name).size):
            case = Data(rows.n, {**rows.values, name: np.full(rows.n, code)})
            seen = {group: self.net[group[0]].statistics(case) for group in groups}
            evidence.append([np.sum(self.posteriors[g].log_evidence(seen[g])) for g in groups])
        return np.allclose(evidence, evidence[0], rtol=1e-9)

    def _aligned(self, name: str, rows: Data) -> Any:
        """Undo label switching: rename the states to agree best with all the earlier draws."""
        from scipy.optimize import linear_sum_assignment

        one_hot = np.eye(self.net.variable(name).size)[rows.values[name]]
        tally = self.tallies.setdefault(name, one_hot.copy())
        labels = linear_sum_assignment(one_hot.T @ tally, maximize=True)[1][rows.values[name]]
        tally[np.arange(rows.n), labels] += 1
        return labels

    def _check_proper(self, group: Group, cpd: Any, prior: Prior | None) -> None:
        """Refuse a regression whose posterior is improper, as its prior is."""
        node, complete = repr(group[0]), self.rows[group].data(cpd.family)
        y = np.concatenate([self.data.of(self.net.variable(name)) for name in group])
        shown = np.isin(range(len(cpd.states)), y).all() if cpd.states else (y > 0).any()
        if not shown and "intercept" not in cpd.fixed:
            raise ValueError(
                f"The intercept of {node} has a flat prior, so the data must hold each of its "
                "states, or a count above zero. Drop the unused states, or fix the intercept."
            )
        if not (complete.n or self.gaps.concern(group)):
            raise ValueError(f"No row observes {node}, or any descendant of it.")
        if prior is None and not complete.n:
            raise ValueError(f"No row observes all the parents of {node}. Use bn.GaussianPrior(1).")
        if prior is None:
            cpd.maximise(cpd.statistics(complete), None, None)  # this refuses separated rows
