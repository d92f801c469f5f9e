"""A CPD as a term of the joint distribution, and which missing values an exact answer allows."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bnbook.cpds import CPD, Input, LinearGaussian
from bnbook.cpds.completions import Completions, completions
from bnbook.inference.answers import Mixture
from bnbook.network import Network
from bnbook.statistics import Statistic
from bnbook.types import Array, Flags, Floats
from bnbook.variables import Data, Variable, any_missing, missing_cells


class SingleCPD:
    """One node, whose continuous parents are observed. A `GaussianBlock` has the same methods."""

    def __init__(
        self, cpd: Any, hidden: Sequence[Variable], data: Data, missing: Flags | None
    ) -> None:
        self.cpd, self.hidden, self.data = cpd, hidden, data
        self.node = cpd.family.node
        self.missing = missing  # the rows that lack the node, if it is continuous and any do

    @cached_property
    def cases(self) -> Completions:
        """Each row in each state of the hidden members."""
        return completions(self.data, self.hidden)

    def log_factor(self) -> Floats:
        """Score each row in each state of the hidden members. A missing number integrates to 1."""
        logs: Floats = self.cpd.log_factor(self.data, self.hidden)
        return logs if self.missing is None else np.where(self.missing, 0, logs)

    def means(self, name: str) -> Floats:
        """Return the node's mean in each case."""
        return np.asarray(self.cpd.moments(self.cases.data)[0])

    def draw(self, rng: np.random.Generator) -> dict[str, Floats]:
        """Draw the node in each case."""
        return {self.node.name: self.cpd.sample(self.cases.data, rng)}

    def distribution(self, names: Sequence[str], posterior: Floats) -> Mixture:
        """Mix the node's moments over the states of its parents, given a single row."""
        weights = self.cases.pick(posterior)
        if self.missing is None:
            points = self.cases.data.of(self.node)
            return Mixture(self.node.columns, weights, points, np.zeros_like(points))
        return Mixture(self.node.columns, weights, *self.cpd.moments(self.cases.data))

    def statistics(self, posterior: Floats, weights: Mapping[str, Floats]) -> dict[str, Statistic]:
        """Return the node's expected statistics, given what each row weighs for it."""
        name = self.node.name
        responsibilities = posterior * weights[name]
        return {name: self.cpd.expected_statistics(self.data, self.hidden, responsibilities)}


def can_be_missing(parent: CPD, child: CPD) -> bool:
    """Tell whether a parent can be summed or integrated out of a child's CPD."""
    if isinstance(parent, LinearGaussian):
        return isinstance(child, LinearGaussian) and child.basis is None
    return bool(parent.states) and not isinstance(parent, Input)


def inexact_edges(net: Network) -> list[tuple[str, str]]:
    """List the (parent, child) pairs in which it cannot."""
    return [(p, child) for p, child in net.edges if not can_be_missing(net[p], net[child])]


def relevant_rows(net: Network, data: Data, asked: Collection[str] = ()) -> dict[str, Flags]:
    """Mark, for each node, the rows that show or ask about some of it or of a descendant."""
    asked = set(asked)
    rows = {name: np.full(data.n, name in asked) for name in net}
    for name in reversed(net.nodes):
        if name in data.values:
            gaps = missing_cells(data.values[name])
            rows[name] |= ~(gaps if gaps.ndim == 1 else gaps.all(axis=1))
        for parent in net[name].parents:
            rows[parent] |= rows[name]
    return rows


def require(net: Network, data: Data, parent: str, child: str, rows: Flags) -> None:
    """Refuse any of some rows that lacks a parent which cannot be summed or integrated out."""
    lacking = any_missing(data.of(net.variable(parent))) & rows
    if not lacking.any():
        return
    missing = f"{parent!r} is missing from {data.describe(int(lacking.argmax()))}"
    if isinstance(net[parent], Input):
        raise ValueError(
            f"The input {missing}, and {child!r} depends on it. Give its value, or give it a CPD."
        )
    raise ValueError(
        f"There is no exact answer: {missing}, and it cannot be integrated out of the "
        f"{type(net[child]).__name__} at {child!r}. Give its value, or use a call that can sample "
        "it: fit, query, marginals, log_prob, fill_blanks or a prediction with draws=128, "
        "bn.posterior with draws=2000, or bn.likelihood_weighting."
    )


def wholly_missing(cpd: CPD, data: Data) -> Flags:
    """Mark the rows that lack a node. To count part of a vector as missing would drop evidence."""
    cells = missing_cells(data.of(cpd.family.node))
    partly = cells.any(axis=1) & ~cells.all(axis=1)
    if partly.any():
        raise ValueError(
            f"Only some columns of {cpd.family.describe()} are in "
            f"{data.describe(int(partly.argmax()))}, and a {type(cpd).__name__} needs all or none. "
            "Set the rest to NaN, or give each column its own node."
        )
    return cells[:, 0]


def with_stand_in(values: Array) -> Array:
    """Copy an observed value into a node's gaps, for rows in which nothing depends on it."""
    gaps = any_missing(values)
    filled = values.copy()
    filled[gaps] = 0 if gaps.all() else values[gaps.argmin()]
    return filled
