"""What the CPDs that keep one number for each state of their discrete parents share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bnbook.errors import listing
from bnbook.labels import state_index
from bnbook.types import Array, Flags, Floats
from bnbook.variables import Family, Variable


def discrete_parents(family: Family, what: str, remedy: str = "") -> tuple[Variable, ...]:
    """Return the parents of a CPD that takes no continuous ones."""
    if continuous := [parent.name for parent in family.parents if not parent.discrete]:
        raise ValueError(f"{what} cannot have the continuous parent {listing(continuous)}.{remedy}")
    return family.parents


def empty_cells(weight: Array) -> list[tuple[int, ...]]:
    """List the joint states of the parents that no row shows."""
    return list(map(tuple, np.argwhere(weight == 0).tolist()))


def unseen_states(weights: Sequence[Array]) -> list[tuple[int, ...]]:
    """Given each parent's weight by state, list the states with none. Other parents are -1."""
    return [
        tuple(state if other == parent else -1 for other in range(len(weights)))
        for parent, own in enumerate(weights)
        for (state,) in empty_cells(own)
    ]


def by_state(name: str, values: Floats, family: Family) -> pd.DataFrame:
    """Label a parameter with the states of the parents."""
    index = state_index(family.parents) if family.parents else [family.node.name]
    return pd.DataFrame({name: values.ravel()}, index)


def refuse_values(bad: Flags, values: Floats, family: Family, rule: str) -> None:
    """Refuse the first of some values that break a rule."""
    if bad.any():
        raise ValueError(f"The values of {family.describe()} {rule}, unlike {values[bad][0]}.")
