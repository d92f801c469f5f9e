"""Checks on the names, states and numbers that a user writes into a CPD."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence, Set

import numpy as np
from numpy.typing import ArrayLike

from bnbook.errors import listing, unknown
from bnbook.types import Floats, State, frozen
from bnbook.variables import Family


def _distinct(kind: str, items: Iterable[State]) -> tuple[State, ...]:
    usual = isinstance(items, (list, tuple, range))  # the abstract classes are slow to test for
    if not usual and (isinstance(items, (str, Set)) or not isinstance(items, Iterable)):
        raise ValueError(f"Give the {kind} as a list, in a definite order, not as {items!r}.")
    items = tuple(items)
    if not set(map(type, items)) <= {str, int}:
        items = tuple(item.item() if isinstance(item, np.generic) else item for item in items)
        if odd := [i for i in items if not isinstance(i, str | int | float) or i != i]:
            raise ValueError(
                f"The {kind} must be text, numbers or booleans, unlike {listing(odd)}."
            )
    check_distinct(kind, items)
    return items


def check_distinct(kind: str, items: Collection[State]) -> None:
    """Refuse a list that repeats itself."""
    if repeated := repeats(items):
        raise ValueError(f"The {kind} {listing(items)} repeat {listing(repeated)}.")


def repeats(items: Collection[State]) -> list[State]:
    """List the items that occur more than once."""
    if len(set(items)) == len(items):
        return []
    return [item for item, count in Counter(items).items() if count > 1]


def as_states(states: Iterable[State] | None) -> tuple[State, ...]:
    """Check a list of states. None leaves them for the data to supply."""
    return () if states is None else _distinct("states", states)


def as_names(kind: str, names: str | Sequence[str]) -> tuple[str, ...]:
    """Check one name, or a list of them."""
    if isinstance(names, tuple) and not names:
        return ()
    items = (names,) if isinstance(names, str) else _distinct(kind, names)
    if odd := [item for item in items if not isinstance(item, str)]:
        raise ValueError(f"The {kind} must be named by strings, unlike {listing(odd)}.")
    return tuple(map(str, items))


def as_fixed(fixed: str | Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
    """Check the names of the parameters that fitting must leave alone."""
    names = as_names("fixed parameters", fixed)
    if odd := [name for name in names if name not in known]:
        raise unknown("parameter", odd[0], known, " in fixed")
    return names


def as_parameter(name: str, values: ArrayLike | None) -> Floats | None:
    """Copy a parameter into an array. None leaves it to be fitted."""
    try:
        return None if values is None else frozen(values)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers, in rows of equal length: {error}") from None


def shaped(
    name: str, values: Floats, lead: tuple[int, ...], own: tuple[int, ...], family: Family
) -> Floats:
    """Give a parameter its full shape: `lead` for the discrete parents, then its `own` axes.

    It may leave out axes of length one, or all the leading ones, or be a single number.
    """
    if 0 in lead:
        raise ValueError(
            f"The {name} of {family.describe()} cannot be given until the states of its parents "
            "are declared."
        )
    full = lead + own
    if _long_axes(values.shape) == _long_axes(full):
        values = values.reshape(full)
    elif _long_axes(values.shape) == _long_axes(own) != _long_axes(lead):
        values = values.reshape(own)
    elif values.ndim and (
        values.ndim != len(full)
        or any(size not in (1, needed) for size, needed in zip(values.shape, full, strict=True))
    ):
        axes = ", with an axis for each discrete parent first" if lead else ""
        raise ValueError(
            f"The {name} of {family.describe()} must have shape {full}{axes}, not {values.shape}."
        )
    values = frozen(values if values.shape == full else np.broadcast_to(values, full))
    if not np.isfinite(values).all():
        cell = tuple(np.argwhere(~np.isfinite(values))[0, : len(lead)])
        raise ValueError(f"The {name} of {family.describe(cell)} must be finite.")
    return values


def _long_axes(shape: tuple[int, ...]) -> list[int]:
    return [size for size in shape if size != 1]
