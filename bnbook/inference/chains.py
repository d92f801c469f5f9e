"""Elimination along a hidden chain, in time that is linear in its length."""

import operator
from collections.abc import Callable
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

    def check_possible(self, scores: Floats) -> None:
        """Refuse to condition on a sequence of probability zero."""
        if not scores.min() > -np.inf:
            s = int(scores.argmin())
            where = self.rows.describe(s) if self.rows else f"sequence {s}"
            raise ImpossibleEvidence(f"The model gives {where} probability zero.")


class Chain(NamedTuple):
    """The three CPDs of a hidden Markov model: p(z_0), p(z_t | z_t-1) and p(x_t | z_t)."""

    start: Any
    transition: Any
    emission: Any

    def log_likelihood(self, x: Sequences) -> float:
        """Sum out the states, first to last."""
        scores = self._in_parts(x, lambda part, _: self._forward(part)[0])
        return float((x.weights * np.concatenate(scores)).sum())

    def smooth(self, x: Sequences) -> tuple[float, Floats]:
        """Return log p(x) and each step's p(z_t | x), both weighted."""
        beliefs = np.empty(self._shape(x))

        def keep(part: Sequences, steps: slice, own: Floats, transitions: Floats) -> None:
            beliefs[steps] = own

        return self.each_smoothed(x, keep)[0], beliefs

    def each_smoothed(
        self, x: Sequences, use: Callable[[Sequences, slice, Floats, Floats], Any]
    ) -> tuple[float, tuple[Any, ...]]:
        """Return log p(x), and use(part, its steps, beliefs, transitions) for each part of x."""
        from bnbook.inference.chain_loops import backward

        def work(part: Sequences, steps: slice) -> tuple[Floats, Any]:
            scores, found = self._forward(part)
            if not scores.min() > -np.inf:
                return scores, None
            beliefs, transitions = found[1], backward(*found)
            del found
            return scores, use(part, steps, beliefs, transitions)

        parts, used = zip(*self._in_parts(x, work), strict=True)
        x.check_possible(scores := np.concatenate(parts))
        return float((x.weights * scores).sum()), used

    def most_probable(self, x: Sequences) -> tuple[float, Ints]:
        """Return the largest log p(x, z), and the states z that reach it."""
        from bnbook.inference.chain_loops import viterbi

        path, tables = np.empty(len(x.values), np.int64), (self.start.probs, self.transition.probs)

        def work(part: Sequences, steps: slice) -> Floats:
            return viterbi(*tables, *self._logs(part), part.bounds, path[steps])

        x.check_possible(scores := np.concatenate(self._in_parts(x, work)))
        return float(scores.sum()), path

    def sample(self, n: int, rng: np.random.Generator) -> tuple[Array, Ints]:
        """Draw n steps: the observations, and the states."""
        from bnbook.inference.chain_loops import walk

        edges = np.vstack([self.transition.probs, self.start.probs]).cumsum(axis=1)
        path = walk(edges / edges[:, -1:], rng.random(n))
        return self.emission.sample(Data(n, {self.emission.parents[0]: path}), rng), path

    def _shape(self, x: Sequences) -> tuple[int, int]:
        n, k = len(x.values), len(self.start.states)
        check_size(n * k, "The table of steps and states", "Use fewer or shorter sequences.")
        return n, k

    def _in_parts(self, x: Sequences, work: Callable[[Sequences, slice], Any]) -> list[Any]:
        """List what `work` returns for a few sequences at a time, given the steps they take."""

        def part(some: slice) -> list[Any]:
            bounds = x.bounds[some.start : some.stop + 1]
            steps = slice(bounds[0], bounds[-1])
            return [work(Sequences(x.values[steps], bounds - bounds[0], x.weights[some]), steps)]

        (n, k), count = self._shape(x), len(x.weights)
        least = 4 * len(self.emission.states or ()) * count // n  # each part reads the whole table
        return over_chunks(part, count, 2 * n * k // count, combine=operator.add, least=least)

    def _logs(self, x: Sequences) -> tuple[Floats, Ints]:
        """Return log p(x | z) with a row for each state, and the column that each step uses."""
        if isinstance(self.emission, Table):
            return log(self.emission.rows), x.values
        return self.emission.cell_log_densities(x.values).T, np.arange(len(x.values))

    def _forward(self, x: Sequences) -> tuple[Floats, tuple[Any, ...]]:
        """Return each sequence's log p(x), and what the backward pass needs."""
        from bnbook.inference.chain_loops import forward

        (logs, columns), moves = self._logs(x), self.transition.probs
        beliefs = np.empty(self._shape(x))
        logs -= (peaks := logs.max(axis=0, initial=LOWEST))
        scores, predicted, steps = forward(
            self.start.probs, moves, logs, np.exp(logs), peaks, columns, x.bounds, beliefs
        )
        return scores, (predicted, beliefs, steps, moves, logs, columns, x.bounds, x.weights)
