"""Moments: the sufficient statistic of a linear-Gaussian node."""

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bnbook.arrays import diagonal, sums_of_squares
from bnbook.errors import check_size
from bnbook.parallel import over_chunks
from bnbook.statistics.base import ByCell
from bnbook.statistics.roots import (
    Summary,
    Work,
    centred_rows,
    from_gram,
    from_second_pass,
    gram_of,
    shortened,
)
from bnbook.types import Floats, Ints

# Below this many numbers, QR of the rows is as quick as any other way.
FEW_NUMBERS = 4096
# Up to this many columns, QR costs little more than a second pass would.
FEW_COLUMNS = 8
# So many rows repay the fixed cost of a product, and read well from column-major input.
LONG_CHUNK = 4096


class NotFinite(ValueError):
    """A sum over the rows is NaN or infinite."""

    cause = "The rows hold NaN, infinity, or numbers too large to square."


@dataclass(frozen=True, eq=False)
class Moments(ByCell):
    """The weight, mean and scatter of the columns [features, node] in each cell.

    A cell is a joint state of the discrete parents, and every array leads with an axis for each.
    The scatter, the sum of w (z - mean)(z - mean)' over rows, is kept as a square root, since
    forming it would square the condition number. The root need not be square or triangular.

    >>> x = np.array([[1.0], [2.0], [6.0]])
    >>> both = Moments.of([x[:1]]) + Moments.of([x[1:]])
    >>> float(both.weight), both.mean, both.scatter.round(6)
    (3.0, array([3.]), array([[14.]]))
    """

    weight: Floats  # (...)
    mean: Floats  # (..., columns)
    root: Floats  # (..., rows, columns), with no more rows than columns, unless `unshortened`
    # (..., loose): the last `loose` columns' sums of squares that the root leaves out. Their
    # products with each other are not kept, because independent noise has no use for them.
    rest: Floats

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            view = np.asarray(value).view()
            view.setflags(write=False)
            vars(self)[name] = view

    @classmethod
    def of(
        cls,
        blocks: Sequence[Floats],
        weights: Floats | None = None,
        cells: Ints | None = None,
        shape: tuple[int, ...] = (),
        loose: int = 0,
    ) -> Self:
        """Summarise blocks of columns, side by side. `cells` numbers each row's cell in `shape`."""
        blocks = [block for block in blocks if block.shape[1]]
        count, width = math.prod(shape), sum(block.shape[1] for block in blocks)
        with np.errstate(invalid="ignore", over="ignore"):
            parts = {
                cell: _summarise(blocks, rows, weights, width - loose)
                for cell, rows in rows_by_cell(cells, count)
            }
        if not shape:
            return cls(*parts[0])
        height = max((len(part.root) for part in parts.values()), default=0)
        remedy = "Use fewer discrete parents, or diagonal noise."
        check_size(count * (height + 1) * width, "The scatter of every cell", remedy)
        arrays = [np.zeros((count, *own)) for own in [(), (width,), (height, width), (loose,)]]
        for cell, part in parts.items():
            arrays[0][cell], arrays[1][cell], arrays[3][cell] = part.weight, part.mean, part.rest
            arrays[2][cell, : len(part.root)] = part.root
        return cls(*(array.reshape(shape + array.shape[1:]) for array in arrays))

    @classmethod
    def unshortened(cls, rows: Floats) -> Self:
        """Summarise one cell by its centred rows, which are a root however many they are."""
        with np.errstate(invalid="ignore", over="ignore"):
            found = centred_rows(rows - rows[0].astype(float), None, max(rows.shape))
            _check_finite(found)
        return cls(found.weight, found.mean + rows[0], found.root, found.rest)

    @property
    def scatter(self) -> Floats:
        """The scatter matrix. Between two loose columns, it holds only what the root does."""
        scatter = self.root.mT @ self.root
        diagonal(scatter)[...] = self.squares
        return scatter

    @property
    def squares(self) -> Floats:
        """The diagonal of the scatter."""
        squares = sums_of_squares(self.root)
        squares[..., self._kept :] += self.rest
        return squares

    @property
    def _kept(self) -> int:
        return int(self.mean.shape[-1] - self.rest.shape[-1])

    def with_scatter(self, rows: Floats) -> Self:
        """Add rows'rows to each cell's scatter, and leave its weight and mean alone.

        `rows` has shape (cells, r, columns). This is how EM adds posterior covariances.
        """
        rows = rows.reshape(self.weight.shape + rows.shape[-2:])
        root, rest = shortened(np.concatenate([self.root, rows], axis=-2), self._kept)
        return type(self)(self.weight, self.mean, root, self.rest + rest)

    def pooled(self) -> Self:
        """Merge all the cells into one."""
        cells = self.flat()
        weight, mean, between = between_cells(cells.weight, cells.mean)
        root, rest = shortened(np.vstack([*cells.root, between]), self._kept)
        return type(self)(weight, mean, root, cells.rest.sum(axis=0) + rest)

    def flat(self) -> Self:
        """Merge the leading axes into one."""
        lead, count = self.weight.ndim, self.weight.size
        if lead == 1:
            return self
        return type(self)(*(a.reshape(count, *a.shape[lead:]) for a in vars(self).values()))

    def __add__(self, other: Self) -> Self:
        weight = self.weight + other.weight
        share = (other.weight / np.where(weight > 0, weight, 1))[..., None]
        gap = other.mean - self.mean
        # Start from the heavier mean, so that a distant part of tiny weight cannot blur it.
        mean = np.where(share <= 0.5, self.mean + share * gap, other.mean - (1 - share) * gap)
        between = np.sqrt(self.weight[..., None] * share) * gap
        both = type(self)(weight, mean, self.root, self.rest + other.rest)
        return both.with_scatter(np.concatenate([other.root, between[..., None, :]], axis=-2))


def between_cells(weights: Floats, means: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the total weight, the overall mean, and a root of the scatter of the cells' means."""
    total, heaviest = weights.sum(), means[weights.argmax()]
    mean = heaviest + weights @ (means - heaviest) / (total or 1)
    return np.asarray(total), mean, np.sqrt(weights)[:, None] * (means - mean)


def as_units(mean: Floats, variance: Floats) -> Floats:
    """Give a constant column a stand-in for its variance, so that each column has a scale."""
    return np.where(variance > 0, variance, np.where(mean**2 > 0, mean**2, 1.0))


def rows_by_cell(cells: Ints | None, count: int) -> Iterator[tuple[int, Ints | slice]]:
    """List the positions of the rows in each cell that has any."""
    if cells is None or count == 1:
        yield 0, slice(None)
        return
    order = cells.argsort(kind="stable")
    ends = cells[order].searchsorted(np.arange(count + 1).astype(cells.dtype))
    for cell in (ends[1:] > ends[:-1]).nonzero()[0].tolist():
        yield cell, order[ends[cell] : ends[cell + 1]]


def _summarise(
    blocks: Sequence[Floats], rows: Ints | slice, weights: Floats | None, kept: int
) -> Summary:
    """Summarise one cell: by its Gram matrix if that is safe, and by QR if not."""
    n = len(blocks[0]) if isinstance(rows, slice) else len(rows)
    width = sum(block.shape[1] for block in blocks)
    weights = None if weights is None else weights[rows]
    if not n or (weights is not None and not weights.any()):
        return Summary(0.0, np.zeros(width), np.zeros((0, width)), np.zeros(width - kept))
    # Measured from an actual row, an offset cancels and a constant column is exactly zero.
    heaviest = 0 if weights is None else int(weights.argmax())
    first = heaviest if isinstance(rows, slice) else rows[heaviest]
    origin = [block[first].astype(float) for block in blocks]

    def chunk(part: slice) -> tuple[list[Floats], Floats | None]:
        some = part if isinstance(rows, slice) else rows[part]
        pieces = [np.asarray(block[some], float) for block in blocks]
        return pieces, None if weights is None else weights[part]

    # Where zero is as good an origin, many rows are spared a copy.
    spared = (
        weights is None
        and n > LONG_CHUNK // 2
        and all(map(_about_zero, chunk(slice(0, n, n // 64))[0]))
    )
    origin = [0 * row for row in origin] if spared else origin

    def summed(work: Work) -> Any:
        def shifted(part: slice) -> Any:
            pieces, own = chunk(part)
            spare = [None] * len(pieces) if isinstance(rows, slice) else pieces  # picking copies
            return work(pieces if spared else list(map(np.subtract, pieces, origin, spare)), own)

        least = max(4 * kept, min(64 * kept, LONG_CHUNK))
        return over_chunks(shifted, n, width, combine=operator.add, least=least)

    def by_qr(part: slice) -> Summary:
        pieces, own = chunk(part)
        return centred_rows(_joined(pieces, origin), own, kept)

    found: Summary | Moments | None = None
    if n > kept + 1 and (n * width > FEW_NUMBERS or not kept):
        gram = summed(lambda z, w: gram_of(z, w, kept))
        if not np.isfinite(gram).all():
            raise NotFinite(NotFinite.cause)
        found = from_gram(gram)
        if found is None and kept == width > FEW_COLUMNS:
            found = from_second_pass(gram, summed)
    if found is None and n * width <= FEW_NUMBERS:
        found = by_qr(slice(None))
    found = found or over_chunks(
        lambda part: Moments(*by_qr(part)), n, width, combine=operator.add, least=32 * kept
    )
    _check_finite(found)
    return Summary(found.weight, found.mean + np.concatenate(origin), found.root, found.rest)


def _about_zero(sample: Floats) -> bool:
    """Tell whether each column's mean is within about four deviations of zero, and not huge."""
    size = np.sqrt(sums_of_squares(sample) * len(sample))
    return bool(size.max() < 1e100 and (np.abs(sample.sum(axis=0)) <= 0.975 * size).all())


def _joined(pieces: Sequence[Floats], origin: Sequence[Floats]) -> Floats:
    """Copy blocks side by side, less the origin."""
    by_column = pieces[0].strides[0] < pieces[0].strides[1]
    z = np.empty((len(pieces[0]), sum(map(len, origin))), order="F" if by_column else "C")
    end = 0
    for piece, first in zip(pieces, origin, strict=True):
        np.subtract(piece, first, out=z[:, end : (end := end + len(first))])
    return z


def _check_finite(found: Summary | Moments) -> None:
    root = found.root.ravel("K")
    if not math.isfinite(root @ root + found.mean.sum() + found.rest.sum()):
        raise NotFinite(NotFinite.cause)
