"""Questions about every row of a table."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bnbook.cpds import Input
from bnbook.errors import check_size
from bnbook.frames import read_rows, write_rows
from bnbook.inference.batches import batches
from bnbook.inference.layout import Layout, layout_of
from bnbook.inference.queries import discrete_targets, normalised, targets_of
from bnbook.network import Network
from bnbook.parallel import over_slices
from bnbook.types import Array, Floats
from bnbook.variables import Data, blank_cells

# From this many rows on, a second thread repays its cost.
SHARED_ROWS, SHARED_PARTS = 1500, 6


def log_prob(net: Network, rows: pd.DataFrame) -> pd.Series:
    """Return the log-probability of each row, with blanks and absent columns summed out.

    For continuous nodes it is a log-density. It is conditional on the network's inputs, and
    minus infinity for a row that cannot happen.

    >>> import numpy as np, pandas as pd, bnbook as bn
    >>> rows = pd.DataFrame({"smoke": ["yes", None], "lung": ["yes", "yes"]})
    >>> np.exp(bn.log_prob(bn.datasets.asia(), rows)).round(3).tolist()
    [0.05, 0.055]
    """
    layout = layout_of(net)
    return pd.Series(log_joint(layout, read_rows(net, rows))[:, 0], rows.index, name="log_prob")


def predict_proba(net: Network, rows: pd.DataFrame, target: str | Sequence[str]) -> pd.DataFrame:
    """Return the distribution of a discrete node given each row, ignoring its own column.

    >>> import pandas as pd, bnbook as bn
    >>> rows = pd.DataFrame({"smoke": ["yes", "no"], "xray": ["yes", None]})
    >>> bn.predict_proba(bn.datasets.asia(), rows, "lung").round(3)
    lung    yes     no
    0     0.646  0.354
    1     0.010  0.990
    """
    layout, names = layout_of(net), discrete_targets(net, target)
    data = read_rows(net, rows, ignore=names)
    probs = normalised(log_joint(layout, data, names), data, layout)
    return pd.DataFrame(probs, rows.index, layout.index(names), copy=False)


def predict_mean(net: Network, rows: pd.DataFrame, target: str) -> pd.DataFrame:
    """Return the expected value of a continuous node given each row, ignoring its own columns.

    >>> import pandas as pd, bnbook as bn
    >>> net = bn.Network({
    ...     "x": bn.LinearGaussian(intercept=0, variance=1),
    ...     "y": bn.LinearGaussian(["x"], weights=[1], intercept=0, variance=1),
    ... })
    >>> bn.predict_mean(net, pd.DataFrame({"y": [1.0, 3.0]}), "x").round(6)
         x
    0  0.5
    1  1.5
    """
    layout, (name,) = layout_of(net), targets_of(net, [target])
    if net[name].states is not None:
        raise ValueError(f"{name!r} has states, and no mean. Use bn.predict_proba.")
    data = read_rows(net, rows, ignore=[name])
    return write_rows(net, replace(data, values=best_guesses(layout, data, [name])))


def fill_blanks(net: Network, rows: pd.DataFrame) -> pd.DataFrame:
    """Return the network's columns, with each blank replaced by the best guess for it alone.

    That is a number's posterior mean, and a discrete node's most probable state. Absent columns,
    such as those of hidden nodes, are filled too.

    >>> import pandas as pd, bnbook as bn
    >>> rows = pd.DataFrame({"lung": ["yes", "no"], "xray": [None, None]})
    >>> bn.fill_blanks(bn.datasets.asia(), rows)["xray"].tolist()
    ['yes', 'no']
    """
    layout, data = layout_of(net), read_rows(net, rows)
    variables = [net.variable(name) for name in net]
    blank = [v for v in variables if not data.complete_in(v) and not isinstance(net[v.name], Input)]
    values = {variable.name: data.of(variable).copy() for variable in variables}
    for name, guesses in best_guesses(layout, data, [variable.name for variable in blank]).items():
        np.copyto(values[name], guesses, where=blank_cells(values[name]))
    return write_rows(net, replace(data, values=values))


def best_guesses(layout: Layout, data: Data, names: Sequence[str]) -> dict[str, Array]:
    """Return each named node's posterior mean, or most probable state, where it is blank."""
    guesses = {name: layout.cpds[name].family.node.blanks(data.n) for name in names}
    marginals = len(layout.sizes) * int(layout.sizes.max())
    for positions, batch in batches(layout, replace(data, weights=None), (), names, marginals):
        found = batch.posteriors(apart=True, tables=False)
        scored = found.scored()
        for name, values in guesses.items():
            values[positions] = (
                found.marginals[:, layout.numbers[name]].argmax(axis=1)
                if values.ndim == 1
                else scored[name][0].expected(name, scored[name][1])
            )
    return guesses


def log_joint(layout: Layout, data: Data, targets: Sequence[str] = ()) -> Floats:
    """Return log p(targets, row) for each row and each joint state of the targets."""
    width = math.prod(layout.cpds[name].family.node.size for name in targets)
    check_size(data.n * width, "The table of answers", "Ask about fewer nodes or rows at once.")
    result = np.empty((data.n, width))

    def answer(rows: slice) -> None:
        for positions, batch in batches(layout, data.take(rows), targets):
            result[rows][positions] = batch.log_joint()

    # Each chunk needs a plan of its own, so there are only enough to share among threads.
    over_slices(answer, data.n, data.n if data.n < SHARED_ROWS else -(-data.n // SHARED_PARTS))
    return result
