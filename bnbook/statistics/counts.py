"""Counts: the sufficient statistic of a table."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from bnbook.statistics.base import ByCell
from bnbook.types import Array, Floats, Ints, frozen
from bnbook.variables import Data, Family, flat_index

FEW_ROWS = 8000


@dataclass(frozen=True, eq=False)
class Counts(ByCell):
    """The weight of the rows in each joint state, with an axis for each member of the family."""

    values: Floats

    @classmethod
    def of(cls, family: Family, data: Data) -> Self:
        """Count complete rows."""
        counts = _tally(data.cells(family.members), data.weights, math.prod(family.shape))
        return cls(frozen(counts.reshape(family.shape)))


def _tally(cells: Ints, weights: Floats | None, size: int) -> Array:
    """Count each cell. Many rows go two at a time, into a table of pairs whose margins add up."""
    half = len(cells) // 2
    if weights is not None or half < max(2 * size**2, FEW_ROWS):
        return np.bincount(cells, weights, size)
    pairs = flat_index([cells[:half], cells[half : 2 * half]], [size, size], half)
    table = _tally(pairs, None, size**2).reshape(size, size)
    return np.asarray(table.sum(0) + table.sum(1) + np.bincount(cells[2 * half :], None, size))
