"""How much of a learnt graph another sample would repeat."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bnbook.chunks import progress
from bnbook.errors import check_count
from bnbook.structure.columns import split_weights
from bnbook.structure.independence import equivalence_class
from bnbook.structure.learning import learn_structure
from bnbook.types import Floats, Seed


def edge_confidence(
    rows: pd.DataFrame, n: int = 100, *, seed: Seed = 0, **options: Any
) -> pd.DataFrame:
    """Learn a graph from each of `n` bootstrap samples of the rows, and count the edges.

    The `seed` fixes the samples, and the `options` are those of `learn_structure`.

    Parameters
    ----------
    rows
        A DataFrame with a column for each variable.

    Returns
    -------
    A row for each way round of each pair that any graph joins, surest first. "edge" is the share
    of the graphs that join "parent" and "child" at all. "direction" is the share whose
    equivalence class has the arrow from parent to child, and "undirected" has it either way.

    Examples
    --------
    >>> import bnbook as bn
    >>> rows = bn.sample(bn.datasets.asia(), 5000, seed=0)[["tub", "lung", "either"]]
    >>> bn.edge_confidence(rows, n=20).head(2)
      parent   child  edge  direction  undirected
    0   lung  either   1.0        1.0         0.0
    1    tub  either   1.0        1.0         0.0
    """
    check_count("n", n, least=1)
    rng = np.random.default_rng(seed)
    rows, weights = split_weights(rows, options.pop("weights", None))
    # An iterator, such as a zip of edges, would be used up by the first search.
    options |= {name: list(it) for name, it in options.items() if isinstance(it, Iterator)}
    found = []
    for _ in progress(range(n), "Resampling"):
        net = learn_structure(rows, weights=_resampled(weights, rng), seed=rng, **options)
        directed = equivalence_class(net).directed
        for pair in net.edges:
            for way in pair, pair[::-1]:
                found.append((*way, True, way in directed, pair not in directed))
    table = pd.DataFrame(found, columns=["parent", "child", "edge", "direction", "undirected"])
    shares = (table.groupby(["parent", "child"]).sum().astype(float) / n).reset_index()
    return shares.sort_values(["edge", "direction"], ascending=False, ignore_index=True)


def _resampled(weights: Floats, rng: np.random.Generator) -> Floats:
    """Draw with replacement: cases, if the weights count them, and otherwise weighted rows."""
    if (weights % 1).any() and weights.mean() < 2:  # a survey's weights average one
        return weights * rng.multinomial(len(weights), np.full(len(weights), 1 / len(weights)))
    return rng.multinomial(round(weights.sum()), weights / weights.sum()).astype(float)
