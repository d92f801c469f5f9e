"""Structural EM: complete the rows under the current network, and search on the completed rows.

The search asks for the statistics of families that the current network does not have, so the
expectation is over a few completed copies of each row, which serve any family.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bnbook.chunks import progress
from bnbook.inference.imputation import posterior_draws
from bnbook.learning.em import Effort
from bnbook.learning.fitting import fit_data
from bnbook.learning.rows import joined
from bnbook.network import Network
from bnbook.priors import BDeu
from bnbook.structure.independence import equivalence_class
from bnbook.types import Array
from bnbook.variables import Data, any_missing

ROUNDS = 6
REFINING = Effort(max_iter=10, tol=1e-2)  # ordinary EM on the parameters, between two searches
COPIED_ROWS = 5000  # the copies of the incomplete rows number about so many in all
MOST_COPIES = 10  # of one case
MOST_ROWS = 1_000_000  # beyond these, a copy of a row with a large weight stands for several cases


def structural_em(
    net: Network, data: Data, search: Callable[[Network, Data], Network], rng: np.random.Generator
) -> Network:
    """Improve a graph until an equivalence class recurs. `search` starts from the last graph."""
    # A weak prior keeps a state that one completion lacks possible in the next.
    smoothing = {name: BDeu() for name in net if net.variable(name).discrete}
    start, classes = net, []
    for _ in progress(range(ROUNDS), "Structural EM"):
        rows = completed(fit_data(start, data, smoothing, effort=REFINING), data, rng)
        net = search(net, rows)
        classes.append(equivalence_class(net))
        if classes[-1] in classes[1:-1]:  # the first rests on draws that knew of no edge
            break
        start = fit_data(net, rows, smoothing)
    return net


def completed(net: Network, data: Data, rng: np.random.Generator) -> Data:
    """Replace each incomplete row by some draws from its posterior, which share its weight."""
    gaps = np.any([any_missing(values) for values in data.values.values()], axis=0)
    # A weight counts cases, and each needs draws of its own: shared ones would look like edges.
    weights = data.row_weights[gaps]
    each = np.clip(COPIED_ROWS // weights.sum(), 1, MOST_COPIES)
    copies = np.ceil(weights * min(each, MOST_ROWS / weights.sum())).astype(int)
    rows = data.take(np.flatnonzero(gaps).repeat(copies))
    rows = replace(rows, values=_draws(net, rows, rng), weights=(weights / copies).repeat(copies))
    return joined(net, [data.take(np.flatnonzero(~gaps)), rows])


def _draws(net: Network, data: Data, rng: np.random.Generator) -> dict[str, Array]:
    """Draw under numbered names, since elimination breaks ties by name and so steers the draws."""
    alias = {name: f"{i}: {name}" for i, name in enumerate(net)}
    cpds = {alias[n]: net[n].replace(parents=tuple(map(alias.get, net[n].parents))) for n in net}
    given = replace(data, values={alias[name]: data.values[name] for name in net})
    drawn = posterior_draws(Network(cpds), given, list(cpds), rng)
    return {name: drawn[alias[name]] for name in net}
