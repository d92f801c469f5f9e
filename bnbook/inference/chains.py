"""Elimination along a hidden chain, in time that is linear in its length."""

import operator
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from bnbook.arrays import log
from bnbook.cpds import Table
from bnbook.errors import ImpossibleEvidence, check_size
from bnbook.parallel import over_chunks
from bnbook.types import Array, Floats, Ints
from bnbook.variables import Data

LOWEST = np.finfo(float).min


class Sequences(NamedTuple):
    """Observations end to end. Sequence s takes the steps from bounds[s] up to bounds[s + 1]."""

    values: Array  # codes, or rows of numbers
    bounds: Ints
    weights: Floats  # of each sequence
    rows: Data | None = None  # if each sequence is a row of a table, for naming it

    def count_symbols(self, beliefs: Floats, size: int) -> Floats:
        """Add up each state's beliefs over the steps that show each symbol."""
        counts: Floats = _loops().count_symbols(self.values, beliefs, size)
        return counts

    def check_possible(self, scores: Floats) -> None:
        """Refuse to condition on a sequence of probability zero."""
        if not scores[s := int(scores.argmin())] > -np.inf:
            where = self.rows.describe(s) if self.rows else f"sequence {s}"
            raise ImpossibleEvidence(f"The model gives {where} probability zero.")


class Smoothed(NamedTuple):
    """What whole sequences say of their states, times their weights."""

    beliefs: Floats  # (steps, states)
    firsts: Floats  # the expected count of each first state,
    transitions: Floats  # and of each pair of states in a row


class Chain(NamedTuple):
    """The three CPDs of a hidden Markov model: p(z_0), p(z_t | z_t-1) and p(x_t | z_t)."""

    start: Any
    transition: Any
    emission: Any

    def log_likelihood(self, x: Sequences) -> float:
        """Sum out the states, first to last."""
        scores = self._in_parts(x, lambda part, _: _loops().forward(*self._arrays(part))[0])
        return float(x.weights @ np.concatenate(scores))

    def smooth(self, x: Sequences) -> tuple[float, Floats]:
        """Return log p(x) and each step's p(z_t | x), both weighted."""
        beliefs = np.empty(self._shape(x))

        def keep(part: Sequences, steps: slice, found: Smoothed) -> None:
            beliefs[steps] = found.beliefs

        return self.each_smoothed(x, keep)[0], beliefs

    def each_smoothed(
        self, x: Sequences, use: Callable[[Sequences, slice, Smoothed], Any]
    ) -> tuple[float, tuple[Any, ...]]:
        """Return log p(x), and use(part, its steps, what was found) for each part of x."""

        def work(part: Sequences, steps: slice) -> tuple[Floats, Any]:
            scores, possible, *found = _loops().smooth(*self._arrays(part), part.weights)
            return scores, use(part, steps, Smoothed(*found)) if possible else None

        parts, used = zip(*self._in_parts(x, work), strict=True)
        x.check_possible(scores := np.concatenate(parts))
        return float(x.weights @ scores), used

    def most_probable(self, x: Sequences) -> tuple[float, Ints]:
        """Return the largest log p(x, z), and the states z that reach it."""
        path, tables = np.empty(len(x.values), np.int64), (self.start.probs, self.transition.probs)

        def work(part: Sequences, steps: slice) -> Any:
            return _loops().viterbi(*tables, *self._logs(part), part.bounds, path[steps])

        x.check_possible(scores := np.concatenate(self._in_parts(x, work)))
        return float(scores.sum()), path

    def sample(self, n: int, rng: np.random.Generator) -> tuple[Array, Ints]:
        """Draw n steps: the observations, and the states."""
        edges = np.vstack([self.transition.probs, self.start.probs]).cumsum(axis=1)
        path = _loops().walk(edges / edges[:, -1:], rng.random(n))
        return self.emission.sample(Data(n, {self.emission.parents[0]: path}), rng), path

    def _shape(self, x: Sequences) -> tuple[int, int]:
        n, k = len(x.values), len(self.start.states)
        check_size(n * k, "The table of steps and states", "Use fewer or shorter sequences.")
        return n, k

    def _in_parts(self, x: Sequences, work: Callable[[Sequences, slice], Any]) -> list[Any]:
        """List what `work` returns for a few sequences at a time, given the steps they take."""

        def part(some: slice) -> list[Any]:
            if some == slice(0, count):
                return [work(x, slice(None))]
            bounds = x.bounds[some.start : some.stop + 1]
            steps = slice(bounds[0], bounds[-1])
            return [work(Sequences(x.values[steps], bounds - bounds[0], x.weights[some]), steps)]

        (n, k), count = self._shape(x), len(x.weights)
        least = 4 * len(self.emission.states or ()) * count // n  # each part reads the whole table
        return over_chunks(part, count, 3 * n * k // count, combine=operator.add, least=least)

    def _logs(self, x: Sequences) -> tuple[Floats, Ints]:
        """Return log p(x | z) with a row for each state, and the column that each step uses."""
        if isinstance(self.emission, Table):
            return log(self.emission.rows), x.values
        return self.emission.cell_log_densities(x.values).T, np.arange(len(x.values))

    def _arrays(self, x: Sequences) -> tuple[Array, ...]:
        """Return what the forward pass needs."""
        logs, columns = self._logs(x)
        logs -= (peaks := logs.max(axis=0, initial=LOWEST))
        return self.start.probs, self.transition.probs, logs, np.exp(logs), peaks, columns, x.bounds


@cache
def _loops() -> ModuleType:
    from bnbook.inference import chain_loops

    return chain_loops
