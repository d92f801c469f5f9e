"""Fewer rows for EM to work on: identical ones merged, and samples for choosing a start."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bnbook.network import Network
from bnbook.solvers.clustering import assign, k_means_plus_plus
from bnbook.types import Floats, Ints
from bnbook.variables import Data, has_missing, missing_cells

SAMPLE_ROWS = 2000
RARE_ROWS = 30  # a sample has about so many rows of each rare kind
LANDMARKS = 16  # the regions into which rows of numbers are sorted
FARTHEST = 1e12  # in units of a column's spread, so that squares stay finite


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

    It favours rows of a rare kind, so that it is unlikely to miss a small cluster.
    """
    size, weights = max(SAMPLE_ROWS, least), data.row_weights
    if data.n <= 2 * size:
        return data
    # Each row is kept with a probability of its own, by which its weight is divided.
    chance = np.maximum(size * weights / weights.sum(), RARE_ROWS * rarity(data, rng))
    # Simulated rows may come from this very seed. Its first numbers would pick out one cluster.
    unrelated = np.random.default_rng(rng.integers(2**63))
    chosen = np.flatnonzero(unrelated.random(data.n) < chance)
    reweighted: Floats = weights[chosen] / np.minimum(chance[chosen], 1)
    return replace(data.take(chosen), weights=reweighted)


def rarity(data: Data, rng: np.random.Generator) -> Floats:
    """Return, for each row, one over the number of rows of the rarest kind that it belongs to."""
    fewest = np.full(data.n, data.n)
    for kinds in _kinds(data, rng):
        np.minimum(fewest, np.bincount(kinds)[kinds], out=fewest)
    return np.asarray(1 / fewest)


def _kinds(data: Data, rng: np.random.Generator) -> Iterator[Ints]:
    """Sort the rows by each node's state, by each column's gaps, and by where their numbers lie."""
    seen = data.seen.values()
    yield from (values + 1 for values in seen if values.ndim == 1)
    numbers = [values for values in seen if values.ndim == 2]
    for values in filter(has_missing, numbers):
        yield from missing_cells(values).T.astype(int)
    if numbers:
        yield from _regions(numbers, rng)


def _regions(numbers: list[Floats], rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Find each row's nearest landmark, and how many times the usual squared distance doubles."""
    x = np.hstack(numbers)
    few = rng.integers(len(x), size=SAMPLE_ROWS)
    x[few[0]] = np.nan_to_num(x[few[0]])  # so that every column has a quantile
    # Quantiles, since one wild value would shrink everything else in its column to a point.
    low, middle, high = np.nanquantile(x[few], [0.05, 0.5, 0.95], axis=0)
    x -= middle
    x /= np.where(high > low, high - low, 1)
    x[np.isnan(x)] = 0
    np.clip(x, -FARTHEST, FARTHEST, out=x)
    landmarks = k_means_plus_plus(x[few], LANDMARKS, np.ones(len(few)), rng)
    labels, squared, _ = assign(x, np.ones(len(x)), landmarks)
    usual = np.median(squared[few]) or 1
    return labels, (np.log2(squared.clip(usual)) - np.log2(usual)).astype(int)
