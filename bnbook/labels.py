"""State labels: matching what a user typed to a declared state, and labelling results."""

import re
import unicodedata
from collections.abc import Container, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd

from bnbook.errors import listing, unknown
from bnbook.types import State
from bnbook.variables import Variable

NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d{1,3})?")
DATE = re.compile(r"\d{4}-\d\d-\d\d.*")
MIDNIGHT = " 00:00:00"  # which to_csv leaves out of dates and whole days


def as_state(label: object) -> State:
    """Turn a label that pandas holds into a plain one. Dates and intervals become text."""
    label = label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label
    if isinstance(label, float) and label.is_integer():
        return int(label)  # pandas holds whole numbers as floats when a column has NaN
    return label if isinstance(label, str | int | float) else str(label).removesuffix(MIDNIGHT)


def spelling(label: object) -> str | Decimal | datetime:
    """Reduce a label to what survives typing and a trip through a CSV file.

    Case, spare spaces and Unicode's variants of a character are lost, "TRUE" is True, "1" is
    1 and 1.0, and a date is that date at midnight.
    """
    text = " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split())
    if DATE.fullmatch(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text.upper())
    return Decimal(text) if NUMBER.fullmatch(text) else text.removesuffix(MIDNIGHT)


def is_missing(value: object) -> bool:
    """Tell whether a value is one of the ways to write a missing value."""
    if isinstance(value, str):
        return not value.strip()
    return pd.isna(value) is True


def code_of(variable: Variable, label: State, where: str = "") -> int:
    """Return the position of the state that a label names, or -1 for a missing value."""
    try:
        return variable.codes[label]
    except (KeyError, TypeError):
        if is_missing(label):
            return -1
    if isinstance(label, str) and label.strip() in variable.codes:
        return variable.codes[label.strip()]
    matches = [state for state in variable.codes if spelling(state) == spelling(label)]
    where = f" of {variable.name!r}{where}"
    if len(matches) > 1:
        raise ValueError(f"The value {label!r}{where} could mean any of {listing(matches)}.")
    if not matches:
        raise unknown("state", label, variable.codes, where)
    return variable.codes[matches[0]]


def state_index(variables: Sequence[Variable]) -> pd.Index:
    """Label every joint state of some discrete variables, the last varying fastest."""
    levels = [pd.Index(list(variable.codes), name=variable.name) for variable in variables]
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_product(levels)


def reordered(ours: Sequence[Variable], theirs: Sequence[Variable]) -> bool:
    """Tell whether two lists differ, but only in the order of the variables or of their states."""
    one, other = ([(v.name, list(v.codes)) for v in axes] for axes in (ours, theirs))
    return one != other and {n: set(s) for n, s in one} == {n: set(s) for n, s in other}


def unused_name(name: str, *taken: Container[str]) -> str:
    """Add underscores to a name until none of the containers has it."""
    while any(name in names for names in taken):
        name += "_"
    return name
