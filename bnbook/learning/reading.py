"""Reading a training set, and refusing one that cannot teach the network."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnbook import graph
from bnbook.cpds import Input
from bnbook.frames.columns import check_frame, check_hidden, no_column
from bnbook.frames.discovery import discover_states
from bnbook.frames.reading import read_rows
from bnbook.learning.guesses import hidden_nodes
from bnbook.network import Network
from bnbook.variables import Data

NO_ROWS = "There are no rows to fit, or every weight is zero."


def read_training(
    net: Network,
    rows: pd.DataFrame,
    hidden: str | Sequence[str] | None,
    weights: ArrayLike | str | None,
) -> tuple[Network, Data]:
    """Return the network with the states that the rows show, and the rows that have weight."""
    check_frame(rows)
    if not len(rows):
        raise ValueError(NO_ROWS)
    hidden = check_hidden(net, rows, hidden, weights)
    net = discover_states(net, rows)
    data = read_rows(net, rows, weights, hidden).without_zero_weights()
    check_learnable(net, data, rows)
    return net, data


def check_learnable(
    net: Network, data: Data, rows: pd.DataFrame, carried: Sequence[str] = ()
) -> None:
    """Refuse a node that no row can say anything about: it is more likely a misspelt column."""
    if not data.n:
        raise ValueError(NO_ROWS)
    hidden = set(hidden_nodes(net, data))
    informed = graph.with_ancestors(net.parents, set(net) - hidden)
    informed |= graph.with_ancestors(net.parents, carried if informed else ())
    informed |= {name for group in net.shared if informed & set(group) for name in group}
    for name in net:
        variable, values = net.variable(name), data.values.get(name)
        if name not in informed and not net[name].fitted:
            raise no_column(variable, rows, "No descendant is observed, so it cannot be fitted.")
        if name in hidden or variable.discrete:
            if values is None and isinstance(net[name], Input):
                raise no_column(variable, rows, "An input must be given.")
        elif values is None or np.isnan(values).all(axis=0).any():
            raise no_column(variable, rows, "Each of its columns must be observed in some row.")
