"""Moments: the sufficient statistic of a linear-Gaussian node."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bnbook.arrays import diagonal, sums_of_squares
from bnbook.errors import check_size
from bnbook.statistics.base import ByCell
from bnbook.statistics.roots import by_cholesky, by_qr, shortened
from bnbook.types import Floats, Ints

ARRAYS = ("weight", "mean", "root", "rest")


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
    root: Floats  # (..., rows, columns)
    # (..., loose): the last `loose` columns' sums of squares that the root leaves out. Their
    # products with each other are not kept, because independent noise has no use for them.
    rest: Floats

    def __post_init__(self) -> None:
        for name in ARRAYS:
            vars(self)[name] = view = np.asarray(getattr(self, name)).view()
            view.setflags(write=False)

    @classmethod
    def of(
        cls,
        blocks: Sequence[Floats],
        weights: Floats | None = None,
        cells: Ints | None = None,
        shape: tuple[int, ...] = (),
        loose: int = 0,
        what: str = "The rows",
    ) -> Self:
        """Summarise blocks of columns, side by side.

        Either `cells` numbers each row's cell in `shape`, or the weights are responsibilities,
        (cells, rows), and each row counts in every cell.
        """
        blocks = [block for block in blocks if block.shape[1]]
        weights = np.atleast_2d(np.ones(len(blocks[0])) if weights is None else weights)
        count, width = math.prod(shape), sum(block.shape[1] for block in blocks)
        kept = width - loose
        groups = [(cell, rows, weights[:, rows]) for cell, rows in rows_by_cell(cells, count)]
        height = min(kept, max([0] + [own.shape[1] - 1 for _, _, own in groups]))
        remedy = "Use fewer discrete parents, additive=True, or diagonal noise."
        check_size((count - 1) * (height + 1) * width, "The scatter of every cell", remedy)
        arrays = [np.zeros((count, *own)) for own in [(), (width,), (height, width), (loose,)]]
        weight, mean, root, rest = arrays
        with np.errstate(invalid="ignore", over="ignore"):
            for first, rows, own in groups:
                columns, states = [block[rows] for block in blocks], slice(first, first + len(own))
                weight[states] = own.sum(axis=1)
                done = weight[states] == 0
                if own.shape[1] > kept + 1:  # fewer rows are shorter than their Gram matrix
                    mean[states], root[states], rest[states], done = by_cholesky(columns, own, kept)
                for cell in first + np.flatnonzero(~done):
                    mean[cell], short, rest[cell] = by_qr(columns, own[cell - first], kept)
                    root[cell, : len(short)] = short
        if not math.isfinite(np.vdot(root, root) + mean.sum() + rest.sum()):
            raise ValueError(f"{what} hold NaN, infinity, or numbers too large to square.")
        return cls(*(array.reshape(shape + array.shape[1:]) for array in arrays))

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
        return replace(self, root=np.concatenate([self.root, rows], axis=-2)).shortened()

    def shortened(self) -> Self:
        """Return the same moments with a root that is no taller than it is wide."""
        root, rest = shortened(self.root, self._kept)
        return replace(self, root=root, rest=self.rest + rest)

    def pooled(self) -> "Moments":
        """Merge all the cells into one: its scatter is that within them plus that between them."""
        cells = self.flat()
        weight = cells.weight.sum()
        heaviest = cells.mean[cells.weight.argmax()]
        mean = heaviest + cells.weight @ (cells.mean - heaviest) / (weight or 1)
        between = np.sqrt(cells.weight)[:, None] * (cells.mean - mean)
        within = cells.root.reshape(-1, len(mean))
        return Moments(weight, mean, np.vstack([within, between]), cells.rest.sum(axis=0))

    def flat(self) -> "Moments":
        """Merge the leading axes into one."""
        arrays, lead = (getattr(self, name) for name in ARRAYS), self.weight.ndim
        return Moments(*(array.reshape(self.weight.size, *array.shape[lead:]) for array in arrays))

    def __add__(self, other: Self) -> Self:
        weight = self.weight + other.weight
        share = (other.weight / np.where(weight > 0, weight, 1))[..., None]
        gap = other.mean - self.mean
        # Start from the heavier mean, so that a distant part of tiny weight cannot blur it.
        mean = np.where(share <= 0.5, self.mean + share * gap, other.mean - (1 - share) * gap)
        between = np.sqrt(self.weight[..., None] * share) * gap
        both = replace(self, weight=weight, mean=mean, rest=self.rest + other.rest)
        return both.with_scatter(np.concatenate([other.root, between[..., None, :]], axis=-2))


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
    for cell in np.flatnonzero(np.diff(ends)).tolist():
        yield cell, order[ends[cell] : ends[cell + 1]]
