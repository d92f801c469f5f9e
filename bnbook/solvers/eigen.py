"""The largest eigenvalues of A'A, by whichever method is quickest for their number and gaps."""

import math
from functools import cached_property

import numpy as np

from bnbook.arrays import sums_of_squares
from bnbook.parallel import blas_on_one_thread
from bnbook.solvers.least_squares import SAFE_EIGENVALUE
from bnbook.types import Floats

SETTLED = 5e-15  # a residual like LAPACK's, as a share of the largest eigenvalue
LANCZOS_SIZE = 200  # LAPACK is quicker on a smaller matrix
SEED = 271_828_182  # an unusual one, since simulated data must not share the first direction
UNLUCKY = 1e-5  # the chance that a random direction has too little of an eigenvector to show it


def is_few(count: int, size: int) -> bool:
    """Tell whether finding some eigenvalues of a matrix is quicker than finding them all."""
    return size >= max(100, 10 * (count + 1))


class Gram:
    """A'A, which is formed only if that is cheaper than multiplying by A and then by A'."""

    def __init__(self, A: Floats) -> None:
        self.A, self.size = A, A.shape[1]

    @cached_property
    def matrix(self) -> Floats:
        """A'A itself."""
        return self.A.T @ self.A

    def times(self, vector: Floats, products_left: float) -> Floats:
        """Multiply a vector, given about how many such products are to come."""
        if "matrix" in vars(self) or 12 * products_left > self.size:
            return self.matrix @ vector
        return self.A @ vector @ self.A


def largest_eigen(A: Floats, count: int) -> tuple[Floats, Floats]:
    """Return eigenvalues, largest first, and their vectors as columns.

    Only those above SAFE_EIGENVALUE of the largest can be trusted. If `count` is few, there are
    that many, then an estimate of the next, and then the sum of the rest.
    """
    gram = Gram(A)
    if is_few(count, gram.size):
        trace = float(np.linalg.norm(A)) ** 2
        values, vectors = _by_lanczos(gram, count, trace) or _by_lapack(gram.matrix, count + 1)
        if len(values) > count:  # ties can make LAPACK return fewer
            return np.append(values[::-1], trace - values.sum()), vectors[:, ::-1]
    values, vectors = np.linalg.eigh(gram.matrix)
    return values[::-1], vectors[:, ::-1]


def _by_lapack(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    from scipy.linalg import eigh

    # This driver loses digits on tiny numbers. A power of two rescales them exactly.
    scale = 2.0 ** (np.frexp(matrix.trace())[1] - 1)
    wanted = [len(matrix) - count, len(matrix) - 1]
    with blas_on_one_thread():  # SciPy's threads would wait for NumPy's to fall asleep
        values, vectors = eigh(matrix / scale, subset_by_index=wanted, driver="evx")
    return values * scale, vectors


def _by_lanczos(gram: Gram, count: int, trace: float) -> tuple[Floats, Floats] | None:
    """Solve the problem within the span of v, A'Av, (A'A)²v and so on, or give up if it is slow.

    That span shows equal eigenvalues as one, so the search goes on from a new random v, until
    one finds nothing more.
    """
    if gram.size < LANCZOS_SIZE or not trace > 0:
        return None
    rng, most = np.random.default_rng(SEED), min(gram.size // 3, 300 + 5 * count)
    basis, images = np.empty((2, most, gram.size))
    vector, found = np.zeros(gram.size), np.zeros(0)
    start, steps, expected = 0, 2 * count + 6, 0.0
    while (stop := start + steps) <= most and expected < most:
        for i in range(start, stop):
            basis[i] = _beyond(basis[:i], vector, rng)
            images[i] = vector = gram.times(basis[i], max(expected, stop) - i) / trace
        # The best guesses that the span allows, least first, with one more than was asked for.
        values, turn = np.linalg.eigh(basis[:stop] @ images[:stop].T)
        values, turn = values[-count - 1 :], turn[:, -count - 1 :]
        vectors, start, steps = basis[:stop].T @ turn, stop, 3 + stop // 6
        wanted = values[1:][values[1:] > SAFE_EIGENVALUE * values[-1]]
        residuals = images[:stop].T @ turn - vectors * values
        error = math.sqrt(sums_of_squares(residuals)[-len(wanted) :].max()) / values[-1]
        if error > SETTLED:
            # The digits come faster as the span grows.
            expected = stop * (math.log(SETTLED) / math.log(min(error, 0.1))) ** 0.75
            continue
        steps = _steps_to_show_a_tie(values, gram.size)
        if not steps or (len(found) == len(wanted) and np.allclose(found, wanted, 1e-10, 0)):
            return values * trace, vectors
        vector, found = np.zeros(gram.size), wanted  # zero leaves `_beyond` to draw a new v
    return None


def _beyond(basis: Floats, vector: Floats, rng: np.random.Generator) -> Floats:
    """Return a unit vector along the part of `vector` outside the basis, or else a random one."""
    once = vector - basis @ vector @ basis
    twice = once - basis @ once @ basis  # the first pass leaves its own rounding behind
    if (square := twice @ twice) > once @ once / 4 + 1e-200:
        return np.asarray(twice / math.sqrt(square))
    return _beyond(basis, rng.random(len(vector)) - 0.5, rng)


def _steps_to_show_a_tie(values: Floats, size: int) -> int:
    """Count the steps in which a copy of a value would outgrow the unwanted ones, below values[0].

    A copy of the least wanted value would change nothing.
    """
    above = values[values > max(values[1] * (1 + 1e-10), SAFE_EIGENVALUE * values[-1])]
    if not len(above):
        return 0
    growth = math.acosh(2 * above[0] / max(values[0], SETTLED * values[-1]) - 1)
    return 1 + math.ceil(math.log(math.sqrt(size) / UNLUCKY) / growth)
