"""Seeds for clustering, and the search for each row's nearest centre."""

import numpy as np

from bnbook.parallel import over_chunks, over_slices
from bnbook.types import Floats, Ints


def spread_seeds(x: Floats, k: int, weights: Floats, rng: np.random.Generator) -> Ints:
    """Choose k of some centred rows by k-means++: each far from those before, at random."""
    squares = np.einsum("ij,ij->i", x, x)
    seeds, squared = np.empty(k, np.intp), np.full(len(x), np.inf)
    for i in range(k):
        odds = np.cumsum(weights * squared if i and squared.any() else weights)
        # Of a few candidates, keep the one that leaves the least distortion.
        candidates = odds.searchsorted(odds[-1] * rng.random(2 + int(np.log(k)) if i else 1))
        distances = -2 * x[candidates] @ x.T
        distances += squares
        distances += squares[candidates, None]
        best = (np.minimum(distances, squared, out=distances) @ weights).argmin()
        seeds[i], squared = candidates[best], np.maximum(distances[best], 0)
    return seeds


def rough_clusters(x: Floats, k: int, weights: Floats, rng: np.random.Generator) -> Ints:
    """Label centred rows by a few rounds of k-means."""
    centres = x[spread_seeds(x, k, weights, rng)]
    for _ in range(5):
        labels: Ints = (x @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1)
        members = (labels == np.arange(k)[:, None]) * weights
        used = members.any(axis=1)
        centres[used] = members[used] @ x / members[used].sum(axis=1, keepdims=True)
    return labels


def distances_to(x: Floats, centres: Floats) -> Floats:
    """Return |x - c| for each row and centre: by one product, and directly where that cancels."""
    result, shifted = np.empty((len(x), len(centres))), centres - centres[0]
    slopes, lengths = -2 * shifted.T, np.vecdot(shifted, shifted)

    def work(rows: slice) -> None:
        z = x[rows] - centres[0]
        squares, own = np.matmul(z, slopes, out=result[rows]), np.vecdot(z, z)[:, None]
        squares += lengths
        squares += own
        i, c = np.divmod(np.flatnonzero(squares < 1e-5 * own), len(centres))
        squares[i, c] = np.square(x[rows][i] - centres[c]).sum(axis=1)
        np.sqrt(squares, out=squares)

    with np.errstate(invalid="ignore"):  # the result will show it
        over_chunks(work, len(x), sum(centres.shape))
    return result


class Assignment:
    """Each row's nearest centre, kept up to date as the centres move.

    By the triangle inequality, a row keeps its centre until the moves have used up that centre's
    lead over the runner-up. Only the other rows are searched again.
    """

    def __init__(self, x: Floats, weights: Floats) -> None:
        self.x, self.weights = np.ascontiguousarray(x), np.ascontiguousarray(weights)
        self.labels = np.zeros(len(x), np.int32)
        self.distances = np.zeros(len(x))  # to the row's own centre
        self._others = np.full(len(x), -1.0)  # no other centre is nearer than this
        self._centres: Floats | None = None

    def move_to(self, centres: Floats) -> Floats:
        """Assign the rows. For each centre, sum their [x - centre, |x - centre|², 1], weighted."""
        from bnbook.solvers.clustering_loops import add_up, assign

        centres = np.array(centres, order="C")
        before, self._centres = centres if self._centres is None else self._centres, centres

        def work(rows: slice) -> Floats:
            x, labels, own = self.x[rows], self.labels[rows], self.distances[rows]
            assign(x, centres, before, labels, own, self._others[rows])
            return add_up(x, self.weights[rows], centres, labels, own)

        with np.errstate(invalid="ignore", over="ignore"):  # the sums will show it
            return over_slices(work, len(self.x), _step(centres), np.add)


def nearest(x: Floats, centres: Floats) -> tuple[Ints, Floats]:
    """Return each row's nearest centre, and a number that NaN or infinity would spoil."""
    from bnbook.solvers.clustering_loops import assign

    labels, centres = np.zeros(len(x), np.int32), np.array(centres, order="C")

    def work(rows: slice) -> Floats:
        unknown = np.zeros(rows.stop - rows.start)  # as both bounds, it leaves every row in doubt
        assign(
            np.ascontiguousarray(x[rows], float), centres, centres, labels[rows], unknown, unknown
        )
        return np.asarray(unknown.min(keepdims=True))

    return labels, over_slices(work, len(x), _step(centres), np.minimum)


def _step(centres: Floats) -> int:
    """Make chunks long: the loops find their own blocks, and each call has a cost."""
    return max(2**19 // (sum(centres.shape) + 8), 512)
