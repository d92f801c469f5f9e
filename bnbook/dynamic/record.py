"""A table with a row for each step, read as rows for the two slices of a dynamic network."""

from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypeGuard, TypeVar

import numpy as np
import pandas as pd

from bnbook.cpds import Input
from bnbook.dynamic.network import DynamicNetwork, initial, lagged
from bnbook.errors import unknown
from bnbook.frames.reading import read_rows
from bnbook.network import Network
from bnbook.types import Flags, Ints
from bnbook.variables import Data, any_missing

By: TypeAlias = Hashable | list[Hashable] | None
Frame = TypeVar("Frame", pd.DataFrame, pd.Series)


class Slice(NamedTuple):
    """The first steps of the sequences, or all the later ones."""

    name: Callable[[str], str]  # what a node is called here
    steps: Ints
    data: Data


@dataclass(frozen=True)
class Record:
    """Sequences, end to end."""

    data: Data
    first: Flags  # whether each step begins a sequence
    order: Ints  # where each step stands in the user's table
    carried: Collection[str]

    @cached_property
    def slices(self) -> list[Slice]:
        """The slices that have steps. The later one also has the values of a step earlier."""
        starts, later = np.flatnonzero(self.first), np.flatnonzero(~self.first)
        start, now, values = self.data.take(starts), self.data.take(later), self.data.values
        start = replace(start, values={initial(name): v for name, v in start.values.items()})
        lags = {lagged(name): values[name][later - 1] for name in self.carried if name in values}
        now = replace(now, values={**now.values, **lags})
        return [Slice(initial, starts, start), Slice(str, later, now)][: 1 + bool(now.n)]

    def in_table_order(self, result: Frame) -> Frame:
        """Put back in order, and label, a Series or DataFrame that has a row for each step."""
        return result.set_axis(self.data.labels).iloc[self.order.argsort()]


def keys_of(by: By) -> list[str]:
    """List the headings, without outer spaces, of the columns that tell sequences apart."""
    names = by if isinstance(by, list) else [] if by is None else [by]
    if not all(isinstance(name, Hashable) for name in names):
        raise ValueError("Give by as the name of a column, or a list of names.")
    return [str(name).strip() for name in names]


def _key(rows: pd.DataFrame, name: str) -> Any:
    """Read a column, or a level of the index. Outer spaces must not start a new sequence."""
    levels = [(level, rows.index.get_level_values(i)) for i, level in enumerate(rows.index.names)]
    named: list[Any] = [*levels, *rows.items()]
    columns = {str(heading).strip(): values for heading, values in named if heading is not None}
    if name not in columns:
        raise unknown("column", name, columns, " for by")
    codes, labels = pd.factorize(columns[name])
    tidy = [label.strip() or None if isinstance(label, str) else label for label in labels]
    return np.array([*tidy, None], object)[codes]


def read_record(model: DynamicNetwork, rows: Any, by: By, ignore: Collection[str] = ()) -> Record:
    """Read the rows of each sequence in their order. Sequences may be interleaved."""
    data = read_rows(model.first, rows, ignore=ignore)
    if not data.n:
        raise ValueError("There are no rows, and a sequence needs at least one step.")
    keys = [_key(rows, name) for name in keys_of(by)]
    sequence = rows.groupby(keys, sort=False).ngroup().to_numpy() if keys else np.zeros(data.n)
    if np.isnan(sequence).any():
        row = data.describe(int(np.isnan(sequence).argmax()))
        raise ValueError(f"{by!r} is missing in {row}, so that step is in no sequence.")
    order = sequence.argsort(kind="stable")
    record = Record(
        data.take(order), np.diff(sequence[order], prepend=-1) > 0, order, model.carried
    )
    for called, _, own in record.slices:
        for name in map(called, model.names):
            model[name].check_values(values := own.of(model.variable(name)))
            if isinstance(model[name], Input) and (gaps := any_missing(values)).any():
                row = own.describe(int(gaps.argmax()))
                raise ValueError(f"The input {name!r} is missing from {row}. Give it, or a CPD.")
    return record


def check_static(net: object) -> None:
    """Refuse anything but a network whose rows are independent."""
    if not isinstance(net, Network):
        raise ValueError(f"Expected a Network, not a {type(net).__name__}.")
    if isinstance(net, DynamicNetwork):
        raise ValueError(
            "This call takes independent cases, not the steps of a DynamicNetwork. Use bn.filtered "
            "or bn.smoothed, or give it model.unroll(T), for which a row is a whole sequence."
        )


def is_dynamic(net: object, by: By, **static_only: object) -> TypeGuard[DynamicNetwork]:
    """Tell whether rows are steps, and refuse the arguments that suit only the other case."""
    if not (dynamic := isinstance(net, DynamicNetwork)) and by is not None:
        raise ValueError("by tells sequences apart, so it needs a bn.DynamicNetwork.")
    if dynamic and (given := [name for name, value in static_only.items() if value is not None]):
        raise ValueError(f"A DynamicNetwork takes no {given[0]}. Use model.unroll(T), which does.")
    return dynamic
