"""Checks on the names, states and numbers that a user writes into a CPD."""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from datetime import date
from typing import Any

import numpy as np

from bnbook.alignment import Labelled, has_labels
from bnbook.errors import listing, unknown
from bnbook.labels import as_state
from bnbook.types import State, frozen
from bnbook.variables import Family, Variable


def _distinct(kind: str, items: Iterable[State]) -> tuple[State, ...]:
    if isinstance(items, str | Set) or not isinstance(items, Iterable):
        raise ValueError(f"Give the {kind} as a list, in a definite order, not as {items!r}.")
    items = [item.item() if isinstance(item, np.generic) else item for item in items]
    items = tuple(as_state(item) if isinstance(item, date) else item for item in items)
    if odd := [item for item in items if not isinstance(item, str | int | float) or item != item]:
        raise ValueError(f"The {kind} must be text, numbers or booleans, unlike {listing(odd)}.")
    if len(set(items)) < len(items):
        raise ValueError(f"The {kind} {listing(items)} repeat {listing(repeats(items))}.")
    return items


def repeats(items: Iterable[State]) -> list[State]:
    """List the items that occur more than once."""
    return [item for item, count in Counter(items).items() if count > 1]


def as_states(states: Iterable[State] | None) -> tuple[State, ...]:
    """Check a list of states. None leaves them for the data to supply."""
    return () if states is None else _distinct("states", states)


def as_names(kind: str, names: str | Sequence[str]) -> tuple[str, ...]:
    """Check one name, or a list of them."""
    items = (names,) if isinstance(names, str) else _distinct(kind, names)
    if odd := [item for item in items if not isinstance(item, str)]:
        remedy = f"Write {str(odd[0])!r}, and if need be call rows.rename(columns=str)."
        raise ValueError(f"The {kind} must be named by strings, unlike {listing(odd)}. {remedy}")
    return tuple(map(str, items))


def as_fixed(fixed: str | Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
    """Check the names of the parameters that fitting must leave alone."""
    names = as_names("fixed parameters", fixed)
    if odd := [name for name in names if name not in known]:
        raise unknown("parameter", odd[0], known, " in fixed")
    return names


def as_parameter(name: str, values: object) -> Any:
    """Copy a parameter into an array or, if it has labels, a `Labelled` for `shaped` to align.

    None leaves it to be fitted.
    """
    if values is None or isinstance(values, Labelled):
        return values
    try:
        return Labelled(values) if has_labels(values) else frozen(values)  # type: ignore[arg-type]
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers, in rows of equal length: {error}") from None


def shaped(name: str, values: object, axes: Sequence[Variable], family: Family) -> Any:
    """Give a parameter its full shape, unless it is None. Any labels are matched to the `axes`.

    Axes that are discrete parents lead. A parameter may leave out all of those, or any axes of
    length one, or be a single number.
    """
    if values is None:
        return None
    what = f"{name} of {family.describe()}"
    full = tuple(each.size for each in axes)
    lead = tuple(each.size for each in axes if each in family.parents)
    own = full[len(lead) :]
    if 0 in lead:
        raise ValueError(f"The {what} cannot be given until its parents' states are declared.")
    if isinstance(values, Labelled):
        values = values.aligned(f"the {what}", axes)
    array = np.asarray(values)
    clash = any(size not in (1, needed) for size, needed in zip(array.shape, full, strict=False))
    if _long_axes(array.shape) == _long_axes(full):
        array = array.reshape(full)
    elif array.ndim < len(full) and _long_axes(array.shape) == _long_axes(own) != _long_axes(lead):
        array = array.reshape(own)
    elif array.ndim and (array.ndim != len(full) or clash):
        first = ", with an axis for each discrete parent first" if lead else ""
        raise ValueError(f"The {what} must have shape {full}{first}, not {array.shape}.")
    array = frozen(np.broadcast_to(array, full))
    if not np.isfinite(array).all():
        cell = tuple(np.argwhere(~np.isfinite(array))[0, : len(lead)])
        raise ValueError(f"The {name} of {family.describe(cell)} must be finite.")
    return array


def _long_axes(shape: tuple[int, ...]) -> list[int]:
    return [size for size in shape if size != 1]
