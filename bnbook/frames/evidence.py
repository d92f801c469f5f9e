"""Evidence: a value for each of some nodes, or a finding that leaves a state uncertain."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bnbook.alignment import Labelled
from bnbook.errors import check_range, listing, unknown
from bnbook.frames.reading import READ_AS_MISSING, read_number
from bnbook.labels import code_of, is_missing
from bnbook.network import Network
from bnbook.types import Array, Floats, State
from bnbook.variables import Data, Variable

Evidence: TypeAlias = Mapping[str, Any] | None


@dataclass(frozen=True)
class Likelihood:
    """Virtual evidence: a finding that is more probable in some states of a node than in others.

    Parameters
    ----------
    by_state
        p(finding | state), for every state. Only the ratios matter. They multiply the node's
        distribution, and do not replace it.

    Examples
    --------
    >>> import bnbook as bn
    >>> blurred = bn.Likelihood({"yes": 0.8, "no": 0.2})
    >>> bn.query(bn.datasets.asia(), "lung", {"xray": blurred}).round(3).to_dict()
    {'yes': 0.163, 'no': 0.837}
    """

    by_state: Mapping[State, float]

    def __post_init__(self) -> None:
        if not isinstance(self.by_state, Mapping | pd.Series) or not len(self.by_state):
            raise ValueError(f"Give a Likelihood as {{state: number}}, not as {self.by_state!r}.")
        vars(self)["by_state"] = dict(self.by_state)
        for state, value in self.by_state.items():
            check_range(f"The likelihood of {state!r}", value)


def read_likelihood(variable: Variable, finding: Likelihood | Set[State]) -> Floats:
    """Return a number for each state. A set gives 1 to its own states, and 0 to the others."""
    if not variable.discrete:
        raise ValueError(f"{variable.name!r} has no states, so its evidence must be a value.")
    if isinstance(finding, Likelihood):
        what = f"the Likelihood of {variable.name!r}"
        return Labelled(finding.by_state).aligned(what, [variable])
    codes = [code_of(variable, state) for state in finding]
    if not codes or min(codes) < 0:
        raise ValueError(f"The set for {variable.name!r} needs some states, none missing.")
    return np.isin(range(variable.size), codes).astype(float)


def read_evidence(net: Network, evidence: Evidence) -> Data:
    """Read {node: value} as one row. A vector is given whole, or by the names of its columns."""
    if not (evidence is None or isinstance(evidence, Mapping | pd.Series)):
        raise ValueError(f"Give the evidence as {{node: value}}, not as {evidence!r}.")
    values: dict[str, Array] = {}
    numbers: dict[str, dict[str, float]] = {}
    for name, value in () if evidence is None else evidence.items():
        if name not in net and name not in net.node_of_column:
            raise unknown("node", name, dict.fromkeys([*net, *net.node_of_column]))
        variable = net.variable(net.node_of_column.get(name, name))
        _check_certain(variable, value)
        if not variable.discrete:
            columns = variable.columns if name in net else (name,)
            numbers.setdefault(variable.name, {}).update(_read_vector(name, columns, value))
        elif (code := code_of(variable, value)) >= 0:
            values[name] = np.array([code], variable.code_type)
        elif lost := READ_AS_MISSING.intersection(variable.codes):
            fault = f"The evidence {value!r} on {name!r} could mean a missing value or the state"
            raise ValueError(f"{fault} {listing(lost)}. Give it as text, or leave the node out.")
    for name, given in numbers.items():
        values[name] = np.array([[given.get(c, np.nan) for c in net.variable(name).columns]])
        net[name].check_values(values[name])
    return Data(1, values)


def _check_certain(variable: Variable, value: object) -> None:
    if isinstance(value, Set | Likelihood):
        raise ValueError(f"Here {variable.name!r} needs one value, not {value!r}.")
    if variable.discrete and isinstance(value, Mapping | pd.Series | list | tuple):
        raise ValueError(
            f"The evidence {value!r} on {variable.name!r} is ambiguous. Give one state, a set of "
            "states, or bn.Likelihood({state: p(finding | state)}). To impose a distribution, "
            "divide it by the node's present one, and give that as the Likelihood."
        )


def _read_vector(name: str, columns: tuple[str, ...], value: Any) -> dict[str, float]:
    """Read the evidence on some columns: by label if it has labels, and otherwise in order."""
    if isinstance(value, Mapping | pd.Series) and len(columns) > 1:
        if odd := set(value.keys()).difference(columns):
            raise unknown("column", odd.pop(), columns, f" in the evidence on {name!r}")
        value = [value.get(column) for column in columns]
    cells = [value] * len(columns) if is_missing(value) else np.asarray(value, object).ravel()
    if len(cells) != len(columns):
        raise ValueError(f"{name!r} is {len(columns)} numbers, but {len(cells)} are given.")
    return {c: read_number(cell, c, "evidence") for c, cell in zip(columns, cells, strict=True)}
