"""Turning a DataFrame into codes and arrays."""

import sys
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnbook.errors import listing, unknown
from bnbook.frames.columns import check_near_misses, find_columns
from bnbook.labels import code_of, is_missing
from bnbook.network import Network
from bnbook.types import Array, Floats, Ints, State
from bnbook.variables import Data, Variable, has_missing

# Sums of squares of anything larger could overflow.
LARGEST = 1e140

# The words that pandas.read_csv takes for a missing value, as its documentation of na_values says.
READ_AS_MISSING = frozenset(
    {"#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN"}
    | {"<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"}
)
KEEP_WORDS = "Use read_csv(keep_default_na=False). If they are truly missing, make it categorical."


def read_rows(
    net: Network,
    rows: pd.DataFrame,
    weights: ArrayLike | str | None = None,
    ignore: Collection[str] = (),
) -> Data:
    """Read the columns that belong to the network's nodes, but for the nodes to `ignore`."""
    headings, ignore = find_columns(net, rows), set(ignore)
    check_near_misses(net, rows, ignore, weights)
    values: dict[str, Array] = {}
    for variable in (net.variable(name) for name in net if name not in ignore):
        name, present = variable.name, [c for c in variable.columns if c in headings]
        if present and variable.discrete:
            values[name] = _read_codes(net, variable, rows[headings[name]])
        elif present:
            block = rows[[headings[column] for column in present]]
            if len(present) < variable.size:
                block = block.set_axis(present, axis=1).reindex(columns=variable.columns)
            values[name] = read_numbers(block)
            net[name].check_values(values[name])
    numbers = None if weights is None else read_weights(weights, rows)
    return Data(len(rows), values, numbers, rows.index)


def distinct_values(column: pd.Series) -> tuple[Ints, list[State]]:
    """Return each row's position among a column's distinct values, or -1, and those values."""
    if isinstance(column.array, pd.Categorical):
        return column.array.codes, column.array.categories.tolist()
    # pandas would copy text that it holds as Python objects, which doubles the time.
    objects = isinstance(column.dtype, pd.StringDtype) and column.dtype.storage == "python"
    try:
        positions, labels = pd.factorize(np.asarray(column) if objects else column)
    except TypeError as error:
        raise ValueError(f"The column {column.name!r} holds more than labels: {error}.") from None
    return positions, labels.tolist()


def _read_codes(net: Network, variable: Variable, column: pd.Series) -> Ints:
    """Match a column to a variable's states, looking up each distinct value once."""
    positions, labels = distinct_values(column)
    lookup = np.full(len(labels) + 1, -1, variable.code_type)  # the position -1 lands on the last
    for position, label in enumerate(labels):
        try:
            lookup[position] = code_of(variable, label)
        except ValueError:
            # Only now is the row worth finding. A level that no row uses does no harm.
            for row in column.index[positions == position][:1].tolist():
                if (states := list(variable.codes)) and all(state in net for state in states):
                    fault = f"The states of {variable.name!r} are names of nodes, unlike {label!r}."
                    raise ValueError(f"{fault} Did you mean parents={states}?") from None
                code_of(variable, label, f" in row {row!r}")
    lost = [s for s, code in variable.codes.items() if s in READ_AS_MISSING and code not in lookup]
    if lost and not isinstance(column.dtype, pd.CategoricalDtype) and has_missing(positions):
        fault = f"The column {column.name!r} has missing values and never the state {listing(lost)}"
        raise ValueError(f"{fault}, which pandas reads as missing. {KEEP_WORDS}")
    in_order = tuple(labels) == variable.states
    return positions.astype(variable.code_type, copy=False) if in_order else lookup.take(positions)


def read_numbers(columns: pd.DataFrame, largest: float = LARGEST) -> Floats:
    """Read columns of finite numbers and missing values."""
    if all(dtype.kind in "biuf" for dtype in set(columns.dtypes)):
        numbers = columns.to_numpy(float)
        extremes = [f.reduce(numbers, axis=None, initial=0) for f in (np.fmin, np.fmax)]
        if max(map(abs, extremes)) <= largest:
            return numbers
    elif columns.shape[1] > 1:
        return np.hstack([read_numbers(columns[[name]], largest) for name in columns])
    # Text is parsed a cell at a time, and so is a faulty column, in order to name the cell.
    parsed = [[read_number(v, c, row, largest) for row, v in columns[c].items()] for c in columns]
    return np.array(parsed, float).T


def read_number(value: Any, column: object, row: object, largest: float = LARGEST) -> float:
    """Read one cell: a finite number, or NaN if it is missing."""
    if is_missing(value) or (isinstance(value, str) and value.strip() in READ_AS_MISSING):
        return np.nan
    try:
        if not abs(number := float(value)) > largest:
            return number
        remedy = f"Correct it, or drop the row. The limit is ±{largest:g}."
    except (TypeError, ValueError, OverflowError):
        remedy = "For labels, use bn.Table or bn.Input(states=[...])."
    fault = f"The column {column!r} must hold finite numbers, but row {row!r} has {value!r}."
    raise ValueError(f"{fault} {remedy}")


def read_weights(weights: ArrayLike | str, rows: pd.DataFrame) -> Floats:
    """Read one weight for each row, given as numbers or as the name of a column."""
    if isinstance(weights, str):
        if weights not in rows:
            raise unknown("column", weights, rows.columns, " for the weights")
        weights = rows[weights]
    if isinstance(weights, pd.Series) and not weights.index.equals(rows.index):
        raise ValueError("The weights and the rows have different indexes. Align them first.")
    if np.shape(weights) != (len(rows),):
        raise ValueError(f"weights must have shape {(len(rows),)}, not {np.shape(weights)}.")
    numbers = read_numbers(pd.DataFrame({"weights": weights}, rows.index), sys.float_info.max)
    if not (numbers >= 0).all():
        raise ValueError("weights must not be negative or missing.")
    return numbers[:, 0]
