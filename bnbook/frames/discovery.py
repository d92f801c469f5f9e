"""Taking a node's states from the data, where the network does not declare them."""

from collections.abc import Iterable, Iterator

import pandas as pd

from bnbook.cpds.declarations import repeats
from bnbook.errors import listing
from bnbook.frames.columns import find_columns, no_column
from bnbook.frames.reading import distinct_values
from bnbook.labels import NUMBER, as_state, is_missing, spelling
from bnbook.network import Network
from bnbook.types import State

# Whole numbers are taken for measurements when more than this many differ, or more than
# FEW_STATES differ and most rows have a value of their own.
MANY_STATES, FEW_STATES = 30, 10
DECLARE = "If they are all states, declare them in bn.Table or make the column categorical."


def discover_states(
    net: Network, rows: pd.DataFrame, partly: bool = False, earlier: int = 0
) -> Network:
    """Give states to every discrete node or, `partly`, to all that show any.

    If the rows are a piece of a table, `earlier` is the number of rows that came before them.
    """
    if not (lacking := [name for name in net if net[name].states == ()]):
        return net
    headings = find_columns(net, rows)
    found = {n: _states_in(rows[headings[n]], earlier) for n in lacking if n in headings}
    net = _with_states(net, dict.fromkeys(lacking, ()) | found)
    if not partly and (empty := [name for name in lacking if not net[name].states]):
        remedy = "If the node is a latent variable, declare its states, as in bn.Table([0, 1])."
        raise no_column(net.variable(empty[0]), rows, remedy)
    return net


def pieces_with_states(
    net: Network, frames: Iterable[pd.DataFrame]
) -> Iterator[tuple[pd.DataFrame, Network]]:
    """Pair each piece of a table that has rows with the network, given the states that it shows."""
    earlier = 0
    for frame in filter(len, frames):
        yield frame, discover_states(net, frame, partly=True, earlier=earlier)
        earlier += len(frame)


def united(declared: Network, one: Network, other: Network) -> Network:
    """Give a network all the states that two sets of rows have shown for it."""
    found = {}
    for name in (name for name in declared if declared[name].states == ()):
        ours, theirs = one[name].states or (), other[name].states or ()
        found[name] = _pool([_as_typed(ours, theirs), _as_typed(theirs, ours)])
        if set(theirs) != set(ours):
            _check_spellings(name, found[name])
    unchanged = all(states == one[name].states for name, states in found.items())
    return one if unchanged else _with_states(declared, found)


def _as_typed(states: tuple[State, ...], others: tuple[State, ...]) -> tuple[State, ...]:
    """Turn numbers back into text: read_csv gives 1 in one piece, and "1" in another with "3+"."""
    typed = {spelling(other): other for other in others if isinstance(other, str)}
    if not typed or any(isinstance(state, str) for state in states):
        return states
    return tuple(typed.get(spelling(state), str(state)) for state in states)


def _with_states(net: Network, found: dict[str, tuple[State, ...]]) -> Network:
    """Declare states. Nodes that stand at the same place in a shared CPD get the same ones."""
    families = [[(*net[name].parents, name) for name in group] for group in net.shared]
    places = [names for group in families for names in zip(*group, strict=True)]
    before, states = None, {name: found.get(name, net[name].states or ()) for name in net}
    while before != states:
        before = dict(states)
        for names in places:
            declared = [states[name] for name in names if name not in found]
            pooled = declared[0] if declared else _pool([states[name] for name in names])
            states |= {name: pooled for name in names if name in found}
    return net.with_cpds({name: net[name].replace(states=states[name]) for name in found})


def _pool(lists: list[tuple[State, ...]]) -> tuple[State, ...]:
    """Unite lists of states. If one of them has them all, keep its order."""
    longest = max(lists, key=len)
    united = {state for states in lists for state in states}
    return longest if len(longest) == len(united) else _in_order(united)


def _states_in(column: pd.Series, earlier: int) -> tuple[State, ...]:
    """List the states that a column shows. A categorical column is taken at its word."""
    labels = [as_state(label) for label in distinct_values(column)[1] if not is_missing(label)]
    if isinstance(column.dtype, pd.CategoricalDtype):
        return tuple(labels)
    states = _in_order({label.strip() if isinstance(label, str) else label for label in labels})
    numbers = [float(str(s)) for s in states if NUMBER.fullmatch(str(s))]
    many = len(numbers) > min(MANY_STATES, max(FEW_STATES, (earlier + len(column)) / 2))
    if many or (len(numbers) == len(states) and any(number % 1 for number in numbers)):
        fault = f"The column {column.name!r} looks like measurements ({listing(states, most=4)})."
        raise ValueError(f"{fault} Use a continuous CPD such as bn.LinearGaussian(). {DECLARE}")
    _check_spellings(column.name, states)
    return states


def _check_spellings(column: object, states: tuple[State, ...]) -> None:
    if repeated := repeats([spelling(state) for state in states]):
        alike = listing(state for state in states if spelling(state) == repeated[0])
        fault = f"The column {column!r} has {alike}, which may be one state or several."
        raise ValueError(f"{fault} {DECLARE}")


def _in_order(states: set[State]) -> tuple[State, ...]:
    return tuple(sorted(states, key=lambda state: (isinstance(state, str), state)))
