"""Reading a table that comes with no network: what each column is, and a neutral form for it."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnbook.cpds import CPD, LinearGaussian, Table
from bnbook.errors import unknown
from bnbook.frames.columns import check_frame
from bnbook.frames.discovery import discover_states
from bnbook.frames.reading import READ_AS_MISSING, distinct_values, read_numbers, read_weights
from bnbook.labels import NUMBER, as_state, is_missing
from bnbook.network import Network
from bnbook.types import Array, Floats
from bnbook.variables import Data, all_missing, any_missing

FEW_VALUES = 10  # numbers with no more distinct values are states, whatever their unit
MOST_LABELS = 100  # text with more is taken for names or dates
EXPECTED_REPEATS = 10  # where chance would give this many equal pairs, none is no accident


def headings(given: str | Iterable[object] | None) -> list[str]:
    """Spell one column's heading, or several, as the names of their nodes."""
    if given is None or isinstance(given, str):
        given = [given] if given else []
    return [str(heading).strip() for heading in given]


def split_weights(
    rows: pd.DataFrame, weights: ArrayLike | str | None
) -> tuple[pd.DataFrame, Floats]:
    """Return the columns that will be nodes, and a weight for each row."""
    check_frame(rows)
    numbers = read_weights(np.ones(len(rows)) if weights is None else weights, rows)
    if isinstance(weights, str):
        rows = rows.drop(columns=weights)
    if rows.empty or numbers.sum() < 2:
        raise ValueError("A graph needs a column, and two rows or weights that add up to two.")
    return rows, numbers


def empty_network(rows: pd.DataFrame, size: float, continuous: Collection[str]) -> Network:
    """Give each column a node with no parents. The rows stand for `size` cases."""
    names = headings(rows.columns)
    if odd := [name for name in continuous if name not in names]:
        raise unknown("column", odd[0], names, " in continuous")
    cpds = {}
    for name, (_, column) in zip(names, rows.items(), strict=True):
        cpds[name] = _cpd_for(column, size, name in continuous)
    return discover_states(Network(cpds), rows)


def _cpd_for(column: pd.Series, size: float, continuous: bool) -> CPD:
    """Choose between states and a number, or refuse a column that is neither."""
    where = f"The column {column.name!r}"
    if column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype):
        remedy = "Drop it, or replace it by a number such as .dt.year, or by .dt.day_name()."
        raise ValueError(f"{where} holds dates or times. {remedy}")
    _, values = distinct_values(column)
    if all(map(is_missing, values)):
        raise ValueError(f"{where} is missing in every row. Drop it.")
    if continuous:
        return LinearGaussian()
    if isinstance(column.dtype, pd.CategoricalDtype):
        return Table()
    few = max(min(FEW_VALUES, size / 2), 2)
    if column.dtype.kind in "iuf":
        if len(values) > few:
            return _measurement(column)
        read_numbers(column.to_frame())  # refuses infinity
        return Table([as_state(value) for value in sorted(column.dropna().unique())])
    labels = [str(label).strip() for label in values if not is_missing(label)]
    words = [label for label in labels if not NUMBER.fullmatch(label.lower())]
    if len(labels) - len(words) > few:  # numbers held as text
        if strays := [word for word in words if word not in READ_AS_MISSING]:
            remedy = "Correct that, make it NaN, or make the column categorical."
            raise ValueError(f"{where} holds numbers, but also {strays[0]!r}. {remedy}")
        return _measurement(column)
    if len(labels) > min(MOST_LABELS, max(FEW_VALUES, size / 2)):
        fault = f"{where} has {len(labels):,} different values, such as {labels[0]!r}"
        remedy = "Drop it or, if they are all states, make it categorical."
        raise ValueError(f"{fault}, as identifiers, dates and free text do. {remedy}")
    return Table()


def _measurement(column: pd.Series) -> CPD:
    """Refuse whole numbers that lie so close that measurements would have repeated, and do not."""
    numbers = pd.Series(read_numbers(column.to_frame())[:, 0]).dropna()
    crowded = len(numbers) ** 2 / 2 > EXPECTED_REPEATS * np.ptp(numbers)
    if crowded and not (numbers % 1).any() and numbers.is_unique:
        fault = f"The column {column.name!r} numbers the rows, as an identifier or a date does."
        remedy = f"Drop it or, if it is a measurement, say continuous=[{str(column.name)!r}]."
        raise ValueError(f"{fault} {remedy}")
    return LinearGaussian()


def canonical(net: Network, data: Data) -> tuple[Network, Data]:
    """Standardise the columns, and order the nodes by their values alone, discrete ones first.

    The search breaks ties by position, so it cannot then depend on names, order or units.
    States that no row shows are left out, since they would add to every penalty.
    """
    values, cpds, keys = {}, dict[str, CPD](), {}
    for name, column in data.values.items():
        if all_missing(column):  # as a rare one may be in a bootstrap sample: take it as constant
            column = np.zeros_like(column)
        seen = ~any_missing(column)
        shares = data.row_weights[seen] / data.row_weights[seen].sum()
        if net.variable(name).discrete:
            values[name] = column.copy()
            values[name][seen], shown = pd.factorize(column[seen])
            cpds[name] = Table(range(len(shown)))
            shape = np.sum(np.bincount(column[seen], shares) ** 2)
        else:
            values[name] = _standardised(column, seen, shares)
            cpds[name] = net[name]
            shape = shares @ values[name][seen, 0] ** 4
        pattern = values[name][:1000].round(6) + 0.0  # adding zero turns -0.0 into 0.0
        keys[name] = (not net.variable(name).discrete, round(shape, 7), pattern.tobytes())
    order = sorted(net, key=keys.__getitem__)
    data = replace(data, values={name: values[name] for name in order})
    return Network({name: cpds[name] for name in order}), data


def _standardised(column: Floats, seen: Array, weights: Floats) -> Floats:
    """Give a column mean 0, variance 1, and its longer tail on the right."""
    centred = column - column[seen][0]  # so that a constant column is exactly zero
    centred -= weights @ centred[seen]
    scaled = centred / (np.sqrt(weights @ centred[seen, 0] ** 2) or 1)
    return np.asarray(-scaled if weights @ scaled[seen, 0] ** 3 < -1e-9 else scaled)
