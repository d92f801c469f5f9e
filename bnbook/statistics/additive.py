"""The moments of an additive linear-Gaussian node, whose features end with indicators."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bnbook.statistics.moments import Moments
from bnbook.types import Floats, Ints

# The first state's share of the rows is found by subtraction, so less than this is rounding.
LEAST_SHARE = 1e-12


@dataclass(frozen=True, eq=False)
class AdditiveMoments(Moments):
    """One cell, with the columns [continuous features, indicators, node].

    Each discrete parent has an indicator for every state but its first.
    """

    first_indicator: int

    def by_state(self, sizes: Sequence[int]) -> Iterator[Floats]:
        """For each parent, stack the mean on the root, with a column for its first state too."""
        indicators = np.vstack([self.mean, self.root])[:, self.first_indicator :]
        for others in np.hsplit(indicators, np.cumsum(np.subtract(sizes, 1), dtype=int))[:-1]:
            first = -others.sum(axis=1)  # the indicators of all the states add up to one
            first[0] += 1
            yield np.column_stack([first * (first[0] > LEAST_SHARE), others])

    def recoded(self, positions: Sequence[Ints], shape: Sequence[int]) -> Self:
        """Make room for more states, any of which may be the new first."""
        rows, sizes = np.vstack([self.mean, self.root]), [len(each) for each in positions]
        blocks = [rows[:, : self.first_indicator]]
        for columns, places, size in zip(self.by_state(sizes), positions, shape, strict=True):
            wider = np.zeros((len(rows), size))
            wider[:, places] = columns
            blocks.append(wider[:, 1:])
        rows = np.hstack([*blocks, rows[:, self.first_indicator + sum(sizes) - len(sizes) :]])
        return replace(self, mean=rows[0], root=rows[1:])
