"""What every statistic can do."""

import math
from collections.abc import Sequence
from typing import Protocol, Self

import numpy as np

from bnbook.types import Floats, Ints, frozen
from bnbook.variables import Data, Variable


class Statistic(Protocol):
    """A summary of a family's rows. It refers to members by position, so nodes can pool it."""

    def __add__(self, other: Self) -> Self:
        """Summarise the rows of both."""

    def recoded(self, positions: Sequence[Ints], shape: Sequence[int]) -> Self:
        """Make room for more states: discrete member i's old codes move to positions[i]."""


class ByCell:
    """A dataclass of arrays that each lead with an axis for every discrete member."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*(frozen(own + vars(other)[name]) for name, own in vars(self).items()))

    def recoded(self, positions: Sequence[Ints], shape: Sequence[int]) -> Self:
        """Move the cells to their new positions, with zeros between them."""

        def spread(array: Floats) -> Floats:
            wider = np.zeros((*shape, *array.shape[len(shape) :]))
            wider[np.ix_(*positions)] = array
            return frozen(wider)

        return type(self)(*map(spread, vars(self).values()))


def tally(data: Data, variables: Sequence[Variable], amounts: Floats | None) -> Floats:
    """Add up an amount from each row, or 1, with an axis for each discrete one of the variables."""
    shape = [variable.size for variable in variables if variable.discrete]
    return frozen(np.bincount(data.cells(variables), amounts, math.prod(shape)).reshape(shape))
