"""The sufficient statistics of complete data for a network, in a form that adds up."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self, TypeAlias, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnbook.dynamic.record import check_static
from bnbook.frames.columns import check_frame, no_column
from bnbook.frames.discovery import pieces_with_states, united
from bnbook.frames.reading import read_rows
from bnbook.labels import code_of
from bnbook.network import Network
from bnbook.statistics import Statistic
from bnbook.variables import Data, all_missing, any_missing

Frames: TypeAlias = pd.DataFrame | Iterable[pd.DataFrame]


class Incomplete(ValueError):
    """The rows have missing values, so their statistics depend on the parameters."""


@dataclass(frozen=True, eq=False)
class Summary:
    """Each node's statistics. Summaries of one network add with ``+``, and can be pickled."""

    declared: Network  # as the user gave it
    net: Network  # with the states that the rows have shown
    statistics: Mapping[str, Statistic]  # empty if there were no rows

    @classmethod
    def of(cls, declared: Network, net: Network, data: Data) -> Self:
        """Summarise rows that have no missing values."""
        return cls(declared, net, {n: net[n].statistics(data) for n in net} if data.n else {})

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, Summary):
            return NotImplemented
        other.check_describes(self.declared)
        if not (self.statistics and other.statistics):
            return self if self.statistics else other
        net = united(self.declared, self.net, other.net)
        ours, theirs = self._with_states_of(net), other._with_states_of(net)
        return type(self)(self.declared, net, {name: ours[name] + theirs[name] for name in net})

    def __radd__(self, other: int) -> Self:
        return self if other == 0 else NotImplemented  # the 0 with which sum() starts

    def check_describes(self, net: Network) -> None:
        """Refuse to stand for the rows of a different network."""
        if net is not self.declared and _outline(net) != _outline(self.declared):
            raise ValueError(
                "This summary is of a different network, so its statistics do not apply."
            )

    def _with_states_of(self, net: Network) -> dict[str, Statistic]:
        moved = dict(self.statistics)
        for name in net:
            if net[name].family.members != self.net[name].family.members:
                new = [member for member in net[name].family.members if member.discrete]
                old = [self.net.variable(member.name).codes for member in new]
                positions = [
                    np.array([code_of(v, s) for s in o]) for v, o in zip(new, old, strict=True)
                ]
                moved[name] = moved[name].recoded(positions, [member.size for member in new])
        return moved

    def __repr__(self) -> str:
        return f"<Summary of rows for {self.net!r}>"


def _outline(net: Network) -> dict[str, object]:
    """List what a network's statistics depend on."""
    settings = "noise", "basis", "additive"
    return {
        name: (type(net[name]), net[name].family.members, *map(net[name].arguments.get, settings))
        for name in net
    }


def summarise(
    net: Network, rows: Frames | Summary, *, weights: ArrayLike | str | None = None
) -> Summary:
    """Reduce complete rows to sufficient statistics, for `fit` and `posterior` to take instead.

    The summaries of several tables add up to the summary of all their rows, so the work can be
    spread over time or over machines.

    Parameters
    ----------
    net
        The graph and the kind of each CPD. Its parameters need not be known.
    rows
        A DataFrame with no missing values; several, which are read one at a time; or a summary.
    weights
        A weight for each sample, or the name of a column of them. Weight 2 counts a sample twice.

    Examples
    --------
    >>> import bnbook as bn
    >>> net = bn.Network.from_edges([("sex", "survived")])
    >>> people = bn.datasets.titanic()
    >>> both = bn.summarise(net, people[:1000]) + bn.summarise(net, people[1000:])
    >>> bn.fit(net, both)["survived"].probs.round(3)
    array([[0.788, 0.212],
           [0.268, 0.732]])
    """
    check_static(net)
    if isinstance(rows, Summary):
        if weights is not None:
            raise ValueError("A summary has no rows to weight. Give the weights to bn.summarise.")
        rows.check_describes(net)
        return Summary(net, net.with_states_of(rows.net), rows.statistics)
    total = Summary(net, net, {})
    for frame, with_states in pieces_with_states(net, frames_of(rows, weights)):
        data = read_rows(with_states, frame, weights).without_zero_weights()
        _check_complete(with_states, data, frame)
        total += Summary.of(net, with_states, data)
    return total


def frames_of(rows: Frames, weights: object) -> Iterable[pd.DataFrame]:
    """Treat one DataFrame as a list of one."""
    single = hasattr(rows, "columns") or isinstance(rows, Mapping | str | np.ndarray)
    if single or not isinstance(rows, Iterable):
        check_frame(rows)
        return [rows]  # type: ignore[list-item]
    if not isinstance(weights, str | None):
        raise ValueError("With several DataFrames, give the weights as the name of a column.")
    return cast("Iterable[pd.DataFrame]", rows)


def _check_complete(net: Network, data: Data, rows: pd.DataFrame) -> None:
    advice = (
        "Only complete data has sufficient statistics. bn.fit runs EM on a DataFrame or a list of "
        "them, and bn.bootstrap puts intervals on that fit. bn.posterior samples if it is given "
        "draws=2000. Dropping the incomplete rows can bias the answer."
    )
    for variable in map(net.variable, net if data.n else ()):
        if not variable.size or all_missing(data.of(variable)):
            raise Incomplete(no_column(variable, rows, advice))
        if not data.complete_in(variable):
            where = data.describe(int(any_missing(data.of(variable)).argmax()))
            raise Incomplete(f"The node {variable.name!r} is missing in {where}. {advice}")
