"""Factors: tables over some discrete variables, in logarithms, so that a product is a sum."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from bnbook.arrays import LOWEST, UNDERFLOW, log_sum
from bnbook.types import Floats, Ints
from bnbook.variables import Data, flat_index


class Factor(NamedTuple):
    """A table with an axis for each variable of its scope, and a last one for the rows.

    The last axis has length one if all the rows share the table.
    """

    scope: tuple[str, ...]
    table: Floats


def aligned(factor: Factor, scope: tuple[str, ...]) -> Floats:
    """Lay a table out over a larger scope, with axes of length one for the variables it lacks."""
    if factor.scope == scope:
        return factor.table
    axes, spread = _alignment(factor.scope, scope)
    return np.asarray(factor.table.transpose(axes)[spread])


@lru_cache(maxsize=2**14)
def _alignment(own: tuple[str, ...], scope: tuple[str, ...]) -> tuple[list[int], tuple[Any, ...]]:
    axes = [own.index(name) for name in scope if name in own]
    return [*axes, -1], tuple([slice(None) if name in own else None for name in scope])


def observe(factor: Factor, data: Data, hidden: tuple[str, ...]) -> Factor:
    """Reduce a factor to its hidden variables: keep each row's slice at the others' states."""
    if data.n == 1:  # a view, and no copy
        cut: Any = [slice(None) if n in hidden else data.values[n][0] for n in factor.scope]
        return Factor(hidden, factor.table[*cut])
    observed = [name for name in factor.scope if name not in hidden]
    table = aligned(factor, (*hidden, *observed))
    codes = [*(data.values[name] for name in observed), np.arange(table.shape[-1])]
    cells = flat_index(codes, table.shape[len(hidden) :], data.n)
    return Factor(hidden, table.reshape(*table.shape[: len(hidden)], -1).take(cells, axis=-1))


def entries(factor: Factor, states: Mapping[str, Ints]) -> Floats:
    """Read the entries (first variable's states, rows), with the other variables at `states`."""
    others: Any = [states[name] for name in factor.scope[1:]]
    return factor.table[:, *others, np.arange(factor.table.shape[-1])]


def multiply(factors: Iterable[Factor], scope: tuple[str, ...]) -> Factor:
    """Multiply factors by adding their logarithms, the small ones first."""
    tables = sorted([aligned(factor, scope) for factor in factors], key=attrgetter("size"))
    product = tables[0] if tables else np.zeros(1)
    for table in tables[1:]:
        product = np.add(product, table, order="C")  # in which the first axis is quick to remove
    return Factor(scope, product)


def divide(above: Floats, below: Floats) -> Floats:
    """Divide tables by subtracting their logarithms, and take 0 / 0 as 0."""
    return above - np.maximum(below, LOWEST)


def sum_out(factor: Factor) -> Factor:
    """Remove the first variable by summing over its states."""
    return Factor(factor.scope[1:], log_sum(factor.table))


def max_out(factor: Factor) -> Factor:
    """Remove the first variable by keeping its best state."""
    return Factor(factor.scope[1:], factor.table.max(axis=0))


def probabilities(logs: Floats) -> Floats:
    """Turn log-probabilities into probabilities, in place. np.exp is slow on minus infinity."""
    if logs.size < 500:
        return np.exp(logs, out=logs)
    possible = logs > UNDERFLOW
    np.exp(logs.clip(UNDERFLOW, 0, out=logs), out=logs)
    return np.multiply(logs, possible, out=logs)


def onto(belief: Factor, scope: Sequence[str]) -> Floats:
    """Sum a table of probabilities, not of their logarithms, down to some of its variables."""
    table: Any = belief.table
    kept = [*map(belief.scope.index, scope), table.ndim - 1]
    return np.asarray(np.einsum(table, range(table.ndim), kept))
