"""Fewer rows for EM to work on: identical ones merged, and samples for choosing a start."""

from dataclasses import replace

import numpy as np

from bnbook.network import Network
from bnbook.types import Floats
from bnbook.variables import Data, has_missing, missing_cells

SAMPLE_ROWS = 2000
RARE_ROWS = 30  # a sample has about so many rows of each rare state and mostly missing column


def merged(data: Data) -> Data:
    """Sort the rows and add up the weights of identical ones, unless many rows hardly repeat."""
    if data.n > 2 * SAMPLE_ROWS and merged(data.take(slice(SAMPLE_ROWS))).n > 0.9 * SAMPLE_ROWS:
        return data
    # Adding zero turns -0.0 into 0.0, so that equal rows have equal bytes.
    blocks = [np.add(v.reshape(data.n, -1), 0, order="C") for v in data.values.values()]
    table = np.hstack([block.view(np.uint8) for block in blocks])
    keys = table.view(f"V{table.shape[1]}")[:, 0]
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return replace(data.take(first), weights=np.bincount(which, data.row_weights).astype(float))


def joined(net: Network, parts: list[Data]) -> Data:
    """Put some rows after others."""
    names = [name for name in net if any(name in part.values for part in parts)]
    values = {n: np.concatenate([part.of(net.variable(n)) for part in parts]) for n in names}
    weights = np.concatenate([part.row_weights for part in parts])
    return Data(len(weights), values, weights, np.concatenate([part.labels for part in parts]))


def sample_of(data: Data, rng: np.random.Generator, least: int = 0) -> Data:
    """Return a weighted sample that stands for many rows, or the rows themselves if they are few.

    It favours outlying rows and rare states, so that it is unlikely to miss a small cluster.
    """
    size, weights = max(SAMPLE_ROWS, least), data.row_weights
    if data.n <= 2 * size:
        return data
    # Each row is kept with a probability of its own, by which its weight is divided.
    chance = size * weights / weights.sum()
    for values in data.seen.values():
        if values.ndim == 2:  # numbers: add to the chances of rows far from the mean
            centred = values - (np.nanmean(values, 0) if has_missing(values) else values.mean(0))
            distances = np.nan_to_num(np.einsum("ij,ij->i", centred, centred))
            chance += size / 2 / len(data.values) * distances / (distances.sum() or 1)
        # A row's kind is its state, or else whether it is missing in some column.
        if values.ndim == 1 or has_missing(values):
            for kinds in [values + 1] if values.ndim == 1 else missing_cells(values).T.astype(int):
                chance = np.maximum(chance, RARE_ROWS / np.bincount(kinds)[kinds])
    # Simulated rows may come from this very seed. Its first numbers would pick out one cluster.
    unrelated = np.random.default_rng(rng.integers(2**63))
    chosen = np.flatnonzero(unrelated.random(data.n) < chance)
    reweighted: Floats = weights[chosen] / np.minimum(chance[chosen], 1)
    return replace(data.take(chosen), weights=reweighted)
