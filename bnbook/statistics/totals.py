"""The sufficient statistics of Poisson and uniform nodes, by state of their discrete parents."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bnbook.statistics.base import ByCell, tally
from bnbook.types import Floats, frozen
from bnbook.variables import Data, Family


@dataclass(frozen=True, eq=False)
class Totals(ByCell):
    """The weight of the rows, and their weighted sums of y and of log y!."""

    weight: Floats
    total: Floats
    log_factorials: Floats

    @classmethod
    def of(cls, family: Family, data: Data) -> Self:
        """Add up complete rows."""
        from scipy.special import gammaln

        y, weights = data.of(family.node)[:, 0], data.row_weights
        return cls(*(tally(data, family.parents, weights * t) for t in (1, y, gammaln(y + 1))))


@dataclass(frozen=True, eq=False)
class Maxima(ByCell):
    """The weight of the rows, and their largest value: zero where there are none."""

    weight: Floats
    maximum: Floats

    @classmethod
    def of(cls, family: Family, data: Data) -> Self:
        """Summarise complete rows."""
        data, maximum = data.without_zero_weights(), np.zeros(family.parent_shape)
        np.maximum.at(maximum.reshape(-1), data.cells(family.parents), data.of(family.node)[:, 0])
        return cls(tally(data, family.parents, data.weights), frozen(maximum))

    def __add__(self, other: Self) -> Self:
        maximum = np.maximum(self.maximum, other.maximum)
        return type(self)(frozen(self.weight + other.weight), frozen(maximum))
