"""Drawing what rows lack: exactly where that is possible, and otherwise by importance sampling.

A missing number above a softmax, a tree or a Poisson node cannot be integrated out. So its row is
copied many times, each copy with a draw of that number, and everything else stays exact.
"""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from bnbook import graph
from bnbook.cpds import Input, Table
from bnbook.errors import check_count, check_size
from bnbook.inference.batches import batches, check_possible
from bnbook.inference.exact import log_joint
from bnbook.inference.terms import inexact_edges, relevant_rows
from bnbook.network import Network
from bnbook.types import Array, Flags, Floats, Ints, Seed
from bnbook.variables import Data, any_missing, missing_cells

Answer = TypeVar("Answer")

ENOUGH_DRAWS = 10  # an effective sample size below this draws a warning
RARE = 0.25  # a state is rare if it has less than this much of an equal share


def posterior_draws(
    net: Network, data: Data, names: Sequence[str], rng: np.random.Generator
) -> dict[str, Array]:
    """Impute some nodes' missing values by a draw, in each row, from their joint posterior."""
    values = {name: data.of(net.variable(name)).copy() for name in names}
    for batch in batches(net, data, wanted=names):
        for name, drawn in batch.draw(rng).items():
            if name in values:
                own = values[name][batch.rows]
                np.copyto(own, drawn, where=missing_cells(own))
    return values


@dataclass(frozen=True)
class Imputation:
    """Copies of some rows, in order. A row that needs no draws has just one."""

    net: Network
    original: Data
    copies: Data  # the original itself, if the answer is to be exact
    owners: Ints  # the row that each copy stands for
    log_proposal: Floats | float  # the density of each copy's draws

    def under(self, net: Network) -> "Imputation":
        """Weigh the same draws under other parameters."""
        return replace(self, net=net)

    @cached_property
    def log_weights(self) -> Floats:
        """The logarithm of p(copy) / proposal."""
        return log_joint(self.net, self.copies)[:, 0] - self.log_proposal

    @cached_property
    def _counts(self) -> Ints:
        return np.bincount(self.owners, minlength=self.original.n)

    @cached_property
    def log_evidence(self) -> Floats:
        """The logarithm of each row's mean weight, which estimates its probability."""
        if self.copies is self.original:
            return self.log_weights
        starts = self._counts.cumsum() - self._counts
        return np.asarray(np.logaddexp.reduceat(self.log_weights, starts) - np.log(self._counts))

    @cached_property
    def _shares(self) -> Floats:
        totals = self.log_evidence + np.log(self._counts)
        lost = (totals == -np.inf) & (self._counts > 1)
        if lost.any():
            fault = f"No draw agreed with {self.original.describe(int(lost.argmax()))}."
            raise ValueError(f"{fault} It is impossible, or too rare for so few draws.")
        check_possible(self.net, self.original, totals)
        return np.exp(self.log_weights - totals[self.owners])

    @property
    def weighted(self) -> Data:
        """The copies that are possible, among which each row's weight is shared."""
        if self.copies is self.original:
            return self.original
        copies = replace(self.copies, weights=self._shares * self.copies.row_weights)
        return copies.take(np.flatnonzero(self._shares))

    def average(self, answers: Floats) -> Floats:
        """Turn an answer for each of those copies into one for each row."""
        if self.copies is self.original:
            return answers
        kept = np.flatnonzero(self._shares)
        starts = self.owners[kept].searchsorted(np.arange(self.original.n))
        return np.add.reduceat(self._shares[kept, None] * answers, starts)

    def effective_size(self, summary: Callable[[Floats], Any] = np.min) -> float:
        """Return the effective sample size: by default the worst row's. Warn if it is small."""
        with np.errstate(invalid="ignore"):
            relative = np.exp(self.log_weights - self.log_evidence[self.owners])
        sizes = self._counts**2 / np.bincount(self.owners, relative**2, self.original.n)
        sizes = np.nan_to_num(sizes[self._counts > 1])
        size = float(summary(sizes)) if len(sizes) else np.inf
        if size < ENOUGH_DRAWS:
            fault = f"The effective sample size for a missing value is only {size:.3g}."
            warnings.warn(f"{fault} Raise draws.", stacklevel=4)
        return size

    def reported(self, answer: Answer) -> Answer:
        """Note an estimate's effective sample size: in a table's `attrs`, or on a `Mixture`."""
        if self.copies is not self.original:
            notes = getattr(answer, "attrs", vars(answer))
            notes["effective_sample_size"] = self.effective_size()
        return answer


def impute(
    net: Network, data: Data, wanted: Sequence[str], draws: int | None, seed: Seed
) -> Imputation:
    """Draw each number that blocks an exact answer, in topological order, unless `draws` is None.

    Its proposal is its exact posterior, given all the evidence that no such number lies above.
    If it has rare causes, half of the copies come from a network in which they are common.
    """
    if draws is None:
        return Imputation(net, data, data, np.arange(data.n), 0.0)
    check_count("draws", draws, least=2)
    rng = np.random.default_rng(seed)
    needed = blocking_numbers(net, data, wanted)
    counts = np.where(np.any([np.zeros(data.n, bool), *needed.values()], axis=0), draws, 1)
    width = sum(len(net.variable(name).columns) for name in net)
    check_size(int((counts - 1).sum()) * width, "The table of draws", "Make draws smaller.")
    owners = np.arange(data.n).repeat(counts)
    values = {**data.values, **{name: data.of(net.variable(name)) for name in needed}}
    copies = replace(data, values=values).take(owners)
    proposals = [net, *_defensive(net, needed)]
    source = rng.integers(len(proposals), size=copies.n)
    log_densities = np.zeros((len(proposals), copies.n))
    for name in filter(needed.__contains__, net):
        rows = np.flatnonzero(needed[name][owners])
        known = _upstream(net, copies.take(rows))
        copies.values[name][rows], logs = _proposed(proposals, source[rows], known, name, rng)
        log_densities[:, rows] += logs
    log_proposal = np.logaddexp.reduce(log_densities) - np.log(len(proposals))
    return Imputation(net, data, copies, owners, log_proposal)


def _proposed(
    proposals: Sequence[Network], source: Ints, known: Data, name: str, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draw a number in each row from its source. Return it, and its log-density under each."""
    before = np.array([log_joint(net, known)[:, 0] for net in proposals])
    # A copy that is already impossible gets any value, and no weight.
    possible, drawn = before[0] > -np.inf, np.zeros_like(known.values[name])
    for number, net in enumerate(proposals):
        rows = np.flatnonzero(possible & (source == number))
        drawn[rows] = posterior_draws(net, known.take(rows), [name], rng)[name]
    known = replace(known, values={**known.values, name: drawn})
    after = np.array([log_joint(net, known)[:, 0] for net in proposals])
    return drawn, np.subtract(after, before, out=np.full_like(after, np.inf), where=possible)


def _defensive(net: Network, numbers: Iterable[str]) -> list[Network]:
    """Raise the rare states above some numbers, if there are any: no draw would show them."""
    raised = {}
    for name in graph.with_ancestors(net.parents, numbers):
        if isinstance(cpd := net[name], Table):
            probs = np.maximum(cpd.probs, RARE / cpd.probs.shape[-1]) * (cpd.probs > 0)
            if (probs != cpd.probs).any():
                raised[name] = cpd.replace(probs=probs / probs.sum(axis=-1, keepdims=True))
    return [net.with_parameters(raised)] if raised else []


def blocking_numbers(net: Network, data: Data, wanted: Sequence[str] = ()) -> dict[str, Flags]:
    """Mark, for each number, the rows in which its absence blocks an exact answer."""
    relevant, needed = relevant_rows(net, data, wanted), dict[str, Flags]()
    for parent, child in inexact_edges(net):
        rows = any_missing(data.of(net.variable(parent))) & relevant[child]
        if rows.any() and not isinstance(net[parent], Input):
            needed[parent] = rows | needed.get(parent, False)
    return needed


def _upstream(net: Network, data: Data) -> Data:
    """Mask, in each row, all descendants of a missing number that cannot be integrated out."""
    below = {name: np.zeros(data.n, bool) for name in net}
    for parent, child in inexact_edges(net):
        below[child] |= any_missing(data.of(net.variable(parent)))
    values = {name: own.copy() for name, own in data.values.items()}
    for name in net:
        for parent in net[name].parents:
            below[name] |= below[parent]
        if name in values:
            values[name][below[name]] = net.variable(name).missing(1)
    return replace(data, values=values)
