"""Square roots of a scatter matrix: short matrices R with R'R equal to it.

A root comes quickly from the Gram matrix, or by QR from the rows where that is ill-conditioned.
Only the first `kept` columns need their products with every column. Of the others, the root
holds what the first explain, and `rest` the sum of squares that remains.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from bnbook.arrays import diagonal, exceeds, sums_of_squares
from bnbook.chunks import chunks
from bnbook.solvers.least_squares import SAFE_EIGENVALUE
from bnbook.types import Flags, Floats

# NumPy is slow along a short last axis, so rows narrower than this are stored by column.
NARROW = 24


def shifted(blocks: Sequence[Floats], origin: Floats, least: int) -> Iterator[tuple[slice, Floats]]:
    """Yield chunks of at least some rows, with the blocks side by side and less the origin."""
    by_column = len(origin) < NARROW or np.isfortran(blocks[0])
    for rows in chunks(len(blocks[0]), len(origin) + 4, least):
        z = np.empty((rows.stop - rows.start, len(origin)), order="F" if by_column else "C")
        np.concatenate([block[rows] for block in blocks], axis=1, out=z)
        z -= origin
        yield rows, z


def heaviest_row(blocks: Sequence[Floats], weights: Floats) -> Floats:
    """Choose an origin. From an actual row, an offset cancels and a constant is exactly zero."""
    return np.concatenate([block[weights.argmax()] for block in blocks], dtype=float)


def pair_products(z: Floats) -> Floats:
    """Multiply each pair of columns, in the order of `np.tril_indices`: shape (pairs, rows)."""
    products = np.empty((z.shape[1] * (z.shape[1] + 1) // 2, len(z)))
    for i, column in enumerate(z.T):
        earlier = i * (i + 1) // 2
        np.multiply(column, z.T[: i + 1], out=products[earlier : earlier + i + 1])
    return products


def has_few_pairs(width: int, cells: int) -> bool:
    """Tell whether one set of `pair_products` for all cells costs less than a pass for each."""
    return 2 < width < min(2 * cells, NARROW)


def shifted_gram(
    blocks: Sequence[Floats], origin: Floats, weights: Floats, kept: int
) -> tuple[Floats, Floats, Floats]:
    """Sum z = row - origin, the kept columns' products with z, and the other columns' squares.

    Each row of `weights` gives its own sums, so that all the states of a mixture share one pass.
    """
    states, width = len(weights), len(origin)
    totals = np.zeros((states, width))
    products = np.zeros((states, kept, width))
    squares = np.zeros((states, width - kept))
    unweighted = (weights == 1).all()
    for rows, z in shifted(blocks, origin, least=8 * kept + 16):
        totals += weights[:, rows] @ z
        squares += weights[:, rows] @ np.square(z[:, kept:])
        if kept == width and has_few_pairs(width, states):
            i, j = np.nonzero(np.tri(width))
            products[:, i, j] += weights[:, rows] @ pair_products(z).T
            products[:, j, i] = products[:, i, j]
        elif kept:
            for state, own in enumerate(weights[:, rows, None]):
                scaled = z if unweighted else z * np.sqrt(own)
                products[state] += scaled[:, :kept].T @ scaled
    return totals, products, squares


def by_cholesky(
    blocks: Sequence[Floats], weights: Floats, kept: int
) -> tuple[Floats, Floats, Floats, Flags]:
    """Return each state's mean, root and rest, and whether so few digits cancel that it is safe."""
    origin = heaviest_row(blocks, weights[0])
    totals, products, squares = shifted_gram(blocks, origin, weights, kept)
    weight = weights.sum(axis=1, keepdims=True)
    mean = totals / np.where(weight > 0, weight, 1)
    centred = products - totals[:, :kept, None] * mean[:, None]
    scatter, cross = centred[..., :kept], centred[..., kept:]

    sizes = diagonal(products[..., :kept])
    diagonal(scatter)[...] += sizes == 0  # a constant column does no harm
    safe = np.full(len(weights), exceeds(scatter, SAFE_EIGENVALUE * sizes))
    if not safe.all():
        safe[:] = list(map(exceeds, scatter, SAFE_EIGENVALUE * sizes))
        scatter[~safe] = np.eye(kept)

    lower = np.linalg.cholesky(scatter)
    explained = np.linalg.solve(lower, cross) if cross.size else cross
    root = np.concatenate([lower.mT * (sizes > 0)[:, None], explained], axis=2)
    rest = squares - (totals * mean)[:, kept:] - sums_of_squares(explained)
    safe &= (rest >= SAFE_EIGENVALUE * squares).all(axis=1)
    return mean + origin * (weight > 0), root, rest, safe


def by_qr(blocks: Sequence[Floats], weights: Floats, kept: int) -> tuple[Floats, Floats, Floats]:
    """Return the mean, root and rest of weighted rows, with no digits lost to squaring."""
    origin = heaviest_row(blocks, weights)
    shares = weights / weights.sum()
    mean = sum(shares[rows] @ z for rows, z in shifted(blocks, origin, least=64))
    # Centring leaves n - 1 independent rows. A Householder reflection gives them, as all but the
    # heaviest row less this centre, so that no row of mere rounding is left over.
    centre = mean / (1 + np.sqrt(shares.max()))
    counts = np.arange(len(weights)) != weights.argmax()
    root, rest = np.empty((0, len(origin))), np.zeros(len(origin) - kept)
    for rows, z in shifted(blocks, origin, least=32 * kept + 64):
        centred = (z - centre) * np.sqrt(weights[rows, None])
        root, more = shortened(np.vstack([root, centred[counts[rows]]]), kept)
        rest += more
    return origin + mean, root, rest


def shortened(rows: Floats, kept: int) -> tuple[Floats, Floats]:
    """Rotate rows into at most `kept` of them, by QR. Return those and the rest."""
    loose = rows[..., kept:]
    if rows.shape[-2] <= kept or not loose.shape[-1]:
        root = rows if rows.shape[-2] <= kept else np.asarray(np.linalg.qr(rows, mode="r"))
        return root, np.zeros(loose.shape[:-2] + loose.shape[-1:])
    Q, R = np.linalg.qr(rows[..., :kept])
    explained = Q.mT @ loose
    return np.concatenate([R, explained], axis=-1), sums_of_squares(loose - Q @ explained)
