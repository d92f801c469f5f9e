"""Sums over the stored points of a kernel estimate, a few rows at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from bnbook.parallel import over_chunks
from bnbook.statistics.moments import rows_by_cell
from bnbook.types import Floats, Ints

MOST_PAIRS, FEWEST_SCORED = 2e7, 1000  # limits on the work of scoring one bandwidth
FEW_POINTS = 300  # up to here the score often has several peaks, and every start is climbed


@dataclass(frozen=True, eq=False)
class Points:
    """Distinct weighted rows: continuous parents x, the node y, and the discrete parents' cell."""

    x: Floats
    y: Floats
    cells: Ints
    weights: Floats

    @cached_property
    def _origin(self) -> Floats:
        return np.array([np.median(column) for column in (*self.x.T, *self.y.T)])

    def _scaled(self, x: Floats, y: Floats | None, h: Floats) -> Floats:
        """Measure in bandwidths, stopping short of where a square would overflow."""
        z = x if y is None else np.hstack([x, y])
        z = z - self._origin[: z.shape[1]]
        z /= h[: z.shape[1]]
        return z.clip(-1e150, 1e150, out=z)

    def each_chunk(
        self,
        work: Callable[[Ints, Ints, Floats], None],
        x: Floats,
        cells: Ints,
        h: Floats,
        without: Ints | None = None,
    ) -> None:
        """Call work(rows, points, logs), where logs is each point's unnormalised log-share.

        The share of point i is weight_i K(x - x_i) in the row's cell, and the largest log is 0.
        If that cell has no point, but for the one that the row goes `without`, all points serve.
        """
        from scipy.spatial.distance import cdist

        asked, stored = self._scaled(x, None, h), self._scaled(self.x, None, h)

        def in_cell(rows: Ints, points: Ints) -> None:
            near = stored if len(points) == len(stored) else stored[points]
            log_weights = np.log(self.weights[points])

            def chunk(part: slice) -> None:
                logs = cdist(asked[rows[part]], near, "sqeuclidean")
                logs *= -0.5
                logs += log_weights
                if without is not None:
                    logs[np.arange(len(logs)), points.searchsorted(without[rows[part]])] = -np.inf
                logs -= logs.max(axis=1, keepdims=True)
                work(rows[part], points, logs)

            over_chunks(chunk, len(rows), 3 * len(points))  # `work` has a table of its own

        for cell, rows in rows_by_cell(cells, int(cells.max(initial=0)) + 1):
            own = np.flatnonzero(self.cells == cell)
            enough = len(own) > (without is not None)
            in_cell(np.arange(len(cells))[rows], own if enough else np.arange(len(self.cells)))

    def log_density(
        self, x: Floats, y: Floats, cells: Ints, h: Floats, without: Ints | None = None
    ) -> tuple[Floats, Floats]:
        """Return log p(y | x) for each row and, when points are left out, its gradient in log h."""
        from scipy.spatial.distance import cdist

        p = x.shape[1]
        asked, stored = self._scaled(x, y, h), self._scaled(self.x, self.y, h)
        # The sum of a row of kernels comes with the first two moments that the gradient needs.
        powers = np.hstack(
            [np.ones((len(stored), 1)), *[stored, stored**2] * (without is not None)]
        )
        peak, (joint, marginal) = np.empty(len(y)), np.empty((2, len(y), powers.shape[1]))

        def work(rows: Ints, points: Ints, logs: Floats) -> None:
            among = slice(None) if len(points) == len(stored) else points
            both = cdist(asked[rows, p:], stored[among, p:], "sqeuclidean")
            both *= -0.5
            both += logs
            peak[rows] = both.max(axis=1)
            both -= peak[rows, None]
            joint[rows], marginal[rows] = (exp(each) @ powers[among] for each in (both, logs))

        self.each_chunk(work, x, cells, h, without)
        logs = (
            peak + np.log(joint[:, 0] / marginal[:, 0]) - np.log(np.sqrt(2 * np.pi) * h[p:]).sum()
        )
        if without is None:
            return logs, np.empty(0)
        gradient = _mean_square(asked, joint)
        gradient[:, :p] -= _mean_square(asked, marginal)[:, :p]
        gradient[:, p:] -= 1
        return logs, gradient

    def leave_one_out(self, h: Floats, stride: int = 1) -> tuple[float, Floats]:
        """Return the mean log-density of each point given the others, and its gradient in log h."""
        rows = np.arange(stride // 2, len(self.y), stride)
        logs, gradient = self.log_density(self.x[rows], self.y[rows], self.cells[rows], h, rows)
        shares = self.weights[rows] / self.weights[rows].sum()
        return float(shares @ logs), shares @ gradient

    def best_bandwidth(self) -> Floats:
        """Maximise the leave-one-out score, starting near the rule of thumb for normal data."""
        from scipy.optimize import minimize

        z = np.hstack([self.x, self.y])
        n, d = z.shape
        spread = np.where(np.ptp(z, axis=0) > 0, z.std(axis=0), 1)
        # Ties in the node would reward spikes narrower than the data's own resolution.
        gaps = [np.median(np.diff(np.unique(column))) for column in self.y.T]
        lowest = np.log(np.append(1e-5 * spread[: self.x.shape[1]], np.divide(gaps, 2)) / spread)
        stride = int(np.ceil(n / max(MOST_PAIRS / n, FEWEST_SCORED)))
        units = np.log(spread[self.x.shape[1] :]).sum()

        def loss(logs: Floats) -> tuple[float, Floats]:
            score, gradient = self.leave_one_out(spread * np.exp(logs), stride)
            return -score - units, -gradient

        starts = [np.maximum(lowest, -np.log(n) / (d + 4) - narrower) for narrower in range(3)]
        if n > FEW_POINTS:
            starts = [min(starts, key=lambda logs: loss(logs)[0])]
        bounds = [(low, np.log(1e3)) for low in lowest]
        climb = partial(minimize, loss, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-9)
        best = min(map(climb, starts), key=lambda found: found.fun)
        return np.asarray(spread * np.exp(best.x))


def exp(logs: Floats) -> Floats:
    """Exponentiate in place. Numbers that would underflow are slow, and too small to count."""
    return np.exp(np.maximum(logs, -600, out=logs), out=logs)


def _mean_square(asked: Floats, sums: Floats) -> Floats:
    """Average (asked - point)² over the points, given their sums of 1, point and point²."""
    first, second = np.hsplit(sums[:, 1:] / sums[:, :1], 2)
    return np.asarray(asked**2 - 2 * asked * first + second)
