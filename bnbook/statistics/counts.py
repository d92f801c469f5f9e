"""Counts: the sufficient statistic of a table."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from bnbook.statistics.base import ByCell
from bnbook.types import Floats, frozen
from bnbook.variables import Data, Family


@dataclass(frozen=True, eq=False)
class Counts(ByCell):
    """The weight of the rows in each joint state, with an axis for each member of the family."""

    values: Floats

    @classmethod
    def of(cls, family: Family, data: Data) -> Self:
        """Count complete rows."""
        counts = np.bincount(data.cells(family.members), data.weights, math.prod(family.shape))
        return cls(frozen(counts.reshape(family.shape)))
