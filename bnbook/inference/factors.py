"""Factors: what each CPD says about the discrete variables, once the evidence is put in."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bnbook.arrays import log
from bnbook.cpds import CPD, ContinuousCPD
from bnbook.inference.answers import Mixture
from bnbook.statistics import Counts, Statistic
from bnbook.types import Floats, Ints, frozen
from bnbook.variables import Data, Variable, is_blank


class Given(NamedTuple):
    """The factors to be multiplied, all in one array."""

    values: Floats
    in_logs: bool
    starts: Ints  # where each factor begins
    row_strides: Ints  # how far it moves from one row to the next: 0, if all rows share it
    least: Floats  # of its plain values, zeros apart


class Factor(ABC):
    """The logarithm of a function of some discrete variables."""

    by_row = False  # whether `logs` has a leading row axis
    width = 1  # how many numbers it takes to work out one cell
    fixed_cells = 0  # and how many besides, however few the rows
    logs: Floats  # flat, the last variable varying fastest
    plain = False  # whether it is a table of the network's own probabilities

    def __init__(self, variables: Iterable[Variable], numbers: Mapping[str, int]) -> None:
        self.variables = tuple(variables)
        self.shape = tuple(variable.size for variable in self.variables)
        self.scope = np.array([numbers[variable.name] for variable in self.variables], np.int64)

    @abstractmethod
    def statistics(self, posterior: Floats) -> dict[str, Statistic]:
        """Turn the posterior weight of each cell into the expected statistics of its nodes."""


class TableFactor(Factor):
    """A table. In place of its own numbers it may take `logs`, or some for each row."""

    def __init__(self, cpd: Any, numbers: Mapping[str, int], logs: Floats | None = None) -> None:
        super().__init__(cpd.family.members, numbers)
        self.cpd, self.plain = cpd, logs is None
        if logs is not None:
            self.by_row, self.logs = logs.ndim > len(self.shape), logs.ravel()

    @cached_property
    def logs(self) -> Floats:  # type: ignore[override]
        """The logarithms of the table's own numbers."""
        return log(self.cpd.probs).ravel()

    def statistics(self, posterior: Floats) -> dict[str, Statistic]:
        """The expected counts are the posterior itself."""
        return {self.variables[-1].name: Counts(frozen(posterior.reshape(self.shape)))}


class ScoredFactor(Factor):
    """CPDs scored on every way to fill in each row's blank discrete variables."""

    by_row = True

    def __init__(self, cpds: Sequence[CPD], numbers: Mapping[str, int], data: Data) -> None:
        members = {member.name: member for cpd in cpds for member in cpd.family.members}.values()
        super().__init__((v for v in members if v.discrete and not data.complete_in(v)), numbers)
        self.nodes = [cpd.family.node for cpd in cpds]
        self.width = sum(len(member.columns) for member in members)
        self.data = Data(data.n, {member.name: data.of(member) for member in members})

    @cached_property
    def _completions(self) -> tuple[Ints, Data]:
        return completions(self.data, self.variables)

    @property
    def cells(self) -> Ints:
        """The place of each completed row in `logs`."""
        return self._completions[0]

    @property
    def completed(self) -> Data:
        """The completed rows."""
        return self._completions[1]

    @cached_property
    def logs(self) -> Floats:  # type: ignore[override]
        """Score the completed rows. A cell that contradicts its row is never looked at."""
        logs = np.zeros(self.data.n * math.prod(self.shape))
        logs[self.cells] = self.score()
        return logs

    @abstractmethod
    def score(self) -> Floats:
        """Return the log-probability of each completed row."""

    @abstractmethod
    def means(self, name: str) -> Floats:
        """Return a continuous node's expected value in each completed row."""

    @abstractmethod
    def distribution(self, targets: Sequence[Variable], posterior: Floats) -> Mixture:
        """Return the posterior of continuous nodes, given a single row."""

    def expected(self, name: str, posterior: Floats) -> Floats:
        """Return a continuous node's posterior mean in each row."""
        weighted = posterior[self.cells, None] * self.means(name)
        rows = self.cells // math.prod(self.shape)
        return np.add.reduceat(weighted, np.searchsorted(rows, np.arange(self.data.n)))


class RowFactor(ScoredFactor):
    """One CPD whose continuous parents are observed."""

    def __init__(self, cpd: CPD, numbers: Mapping[str, int], data: Data) -> None:
        super().__init__([cpd], numbers, data)
        self.cpd, self.node = cpd, cpd.family.node

    @cached_property
    def _seen(self) -> Ints | slice:
        """The completed rows that have the node. A blank number integrates to one."""
        if self.completed.complete_in(self.node):
            return slice(None)
        return np.flatnonzero(~is_blank(self.completed.of(self.node)))

    def score(self) -> Floats:
        """Ask the CPD."""
        scores, seen = np.zeros(self.completed.n), self.completed.take(self._seen)
        if seen.n:
            scores[self._seen] = self.cpd.log_prob(seen)
        return scores

    def statistics(self, posterior: Floats) -> dict[str, Statistic]:
        """Weight each completed row by its posterior."""
        weighted = replace(self.completed, weights=posterior[self.cells])
        rows = weighted.take(self._seen).without_zero_weights()
        return {self.node.name: self.cpd.statistics(rows)} if rows.n else {}

    def _moments(self) -> tuple[Floats, Floats]:
        assert isinstance(self.cpd, ContinuousCPD)
        return self.cpd.moments(self.completed)

    def means(self, name: str) -> Floats:
        """Ask the CPD, where the node is blank."""
        values = self.completed.values[name]
        return np.where(np.isnan(values), self._moments()[0], values)

    def distribution(self, targets: Sequence[Variable], posterior: Floats) -> Mixture:
        """Mix the CPD's moments over the states of its parents."""
        return Mixture(targets[0].columns, posterior[self.cells], *self._moments())


def in_logs(factors: Sequence[Factor]) -> Given:
    """Lay some factors' logarithms end to end."""
    values, starts = end_to_end([factor.logs for factor in factors])
    strides = np.array([math.prod(f.shape) * f.by_row for f in factors], np.int64)
    return Given(values, True, starts, strides, np.ones(len(factors)))


def end_to_end(tables: list[Floats]) -> tuple[Floats, Ints]:
    """Join flat tables, and say where each one starts."""
    return np.concatenate(tables or [np.zeros(0)]), np.cumsum([0, *map(len, tables)])[:-1]


def completions(data: Data, variables: Iterable[Variable]) -> tuple[Ints, Data]:
    """Repeat each row once for every way to fill its blanks in some discrete variables.

    Also return each new row's cell in a table with an axis for the rows and for each variable.
    """
    cells = np.arange(data.n)
    for variable in variables:
        codes = data.of(variable)
        allowed = (codes[:, None] < 0) | (codes[:, None] == np.arange(variable.size))
        rows, states = np.nonzero(allowed)
        data = data.take(rows)
        data = replace(data, values={**data.values, variable.name: states})
        cells = cells[rows] * variable.size + states
    return cells, data
