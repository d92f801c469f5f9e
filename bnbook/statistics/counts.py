"""Counts: the sufficient statistic of a table."""

from dataclasses import dataclass
from typing import Self

from bnbook.statistics.base import ByCell, tally
from bnbook.types import Floats
from bnbook.variables import Data, Family


@dataclass(frozen=True, eq=False)
class Counts(ByCell):
    """The weight of the rows in each joint state, with an axis for each member of the family."""

    values: Floats

    @classmethod
    def of(cls, family: Family, data: Data) -> Self:
        """Count complete rows."""
        return cls(tally(data, family.members, data.weights))
