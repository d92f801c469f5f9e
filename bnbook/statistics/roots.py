"""Square roots of a scatter matrix: short matrices R with R'R equal to it.

Only the first `kept` columns need their products with every column. Of the others, the root
holds what the first explain, and `rest` the sum of squares that remains.
"""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bnbook.arrays import exceeds, sums_of_squares
from bnbook.solvers.least_squares import SAFE_EIGENVALUE
from bnbook.types import Floats

# Something to sum over chunks of rows, given a chunk's blocks of columns and its weights.
Work: TypeAlias = Callable[[Sequence[Floats], Floats | None], Any]


class Summary(NamedTuple):
    """The moments of one cell."""

    weight: Any
    mean: Floats
    root: Floats
    rest: Floats


def shortened(rows: Floats, kept: int) -> tuple[Floats, Floats]:
    """Rotate rows into at most `kept` of them, by QR. Return those and the rest."""
    first, loose = rows[..., :kept], rows[..., kept:]
    if not kept:
        return rows[..., :0, :], sums_of_squares(rows)
    if rows.shape[-2] <= kept or not loose.shape[-1]:
        root = rows if rows.shape[-2] <= kept else np.asarray(np.linalg.qr(rows, mode="r"))
        return root, np.zeros(loose.shape[:-2] + loose.shape[-1:])
    Q, R = np.linalg.qr(first)
    explained = Q.mT @ loose
    return np.concatenate([R, explained], axis=-1), sums_of_squares(loose - Q @ explained)


def centred_rows(z: Floats, weights: Floats | None, kept: int) -> Summary:
    """Summarise rows, which are overwritten, with the accuracy of QR."""
    each, total = (np.ones(len(z)), len(z)) if weights is None else (weights, weights.sum())
    mean = each @ z / (total or 1)
    # Centring leaves n - 1 independent rows. A reflection gets them, with no row of mere rounding.
    share = math.sqrt(each[0] / (total or 1))
    root = z[1:]
    root -= (mean + share * z[0]) / (1 + share)
    if weights is not None:
        root *= np.sqrt(weights[1:, None])
    return Summary(float(total), mean, *shortened(root, kept))


def gram_of(blocks: Sequence[Floats], weights: Floats | None, kept: int) -> Floats:
    """Sum 1, z, z² and the kept columns' products with z, where z is the blocks side by side.

    With weights, the blocks are overwritten. Joining them first would add a fifth to the time.
    """
    starts = [0, *accumulate(block.shape[1] for block in blocks)]
    sums, each = np.empty((kept + 3, starts[-1])), np.ones(len(blocks[0]))
    sums[0], products = len(each) if weights is None else weights.sum(), sums[3:]
    for i, block in enumerate(blocks):
        own = slice(starts[i], starts[i + 1])
        sums[1, own] = _times(each if weights is None else weights, block)
        if weights is not None:
            block *= np.sqrt(weights)[:, None]
        for start, earlier in zip(starts, blocks[: i + 1], strict=False):
            if start < kept:
                rows = slice(start, start + earlier.shape[1])
                products[rows, own] = _times(earlier[:, : kept - start].T, block)
        if own.start < kept:
            products[own, : own.start] = products[: own.start, own.start : min(own.stop, kept)].T
        sums[2, own] = products[own, own].diagonal() if own.stop <= kept else sums_of_squares(block)
    return sums


def _times(a: Floats, b: Floats) -> Floats:
    """Multiply. `dot` lets other threads run, however small the result, but would copy a slice."""
    return np.asarray(np.dot(a, b) if a.flags.forc and b.flags.forc else a @ b)


def from_gram(sums: Floats) -> Summary | None:
    """Take the root by Cholesky, unless the columns are too nearly dependent for that."""
    total, mean, squares, kept = sums[0, 0], sums[1] / sums[0, 0], sums[2], len(sums) - 3
    root, rest = sums[3:], (squares - sums[1] * mean)[kept:]
    if kept:
        scatter, constant = root - np.outer(sums[1, :kept], mean), squares[:kept] == 0
        block = scatter[:, :kept] + np.diag(constant)
        if not exceeds(block, SAFE_EIGENVALUE * squares[:kept]):
            return None
        lower = np.linalg.cholesky(block)
        explained = np.linalg.solve(lower, scatter[:, kept:]) if len(rest) else scatter[:, kept:]
        root, rest = np.hstack([lower.T * ~constant, explained]), rest - sums_of_squares(explained)
    safe = (rest >= SAFE_EIGENVALUE * squares[kept:]).all()
    return Summary(total, mean, root, rest) if safe else None


def from_second_pass(sums: Floats, summed: Callable[[Work], Floats]) -> Summary | None:
    """Rescue a Gram matrix by measuring again, in the rows, the few directions that it blurs.

    An exact fit and one-hot columns are the usual causes. This is far quicker than QR.
    """
    total, mean, constant = sums[0, 0], sums[1] / sums[0, 0], sums[2] == 0
    scale = np.sqrt(sums[2] + constant)
    scatter = sums[3:] - np.outer(sums[1], mean) + np.diag(constant)
    values, vectors = np.linalg.eigh(scatter / scale / scale[:, None])
    blurred = values < 100 * SAFE_EIGENVALUE
    weak, strong, lengths = vectors[:, blurred], vectors[:, ~blurred], np.sqrt(values[~blurred])
    probes = weak / scale[:, None]

    def products(blocks: Sequence[Floats], weights: Floats | None) -> Floats:
        parts = np.split(probes, np.cumsum([block.shape[1] for block in blocks[:-1]], dtype=int))
        u = sum(map(np.dot, blocks, parts)) - mean @ probes
        weighted = u if weights is None else u * weights[:, None]
        shared = np.vstack([block.T @ weighted for block in blocks])
        return np.vstack([shared - np.outer(mean, weighted.sum(axis=0)), u.T @ weighted])

    with_columns, with_itself = np.split(summed(products), [len(mean)])
    shared = (strong / scale[:, None] / lengths).T @ with_columns
    own = with_itself - shared.T @ shared + np.finfo(float).eps ** 2 * np.eye(weak.shape[1])
    if not exceeds(own, SAFE_EIGENVALUE * with_itself.diagonal()):
        return None
    rows = [(strong * lengths).T + shared @ weak.T, (weak @ np.linalg.cholesky(own)).T]
    return Summary(total, mean, np.vstack(rows) * scale * ~constant, np.zeros(0))
