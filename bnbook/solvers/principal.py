"""The principal axes of some rows, at a cost that falls when only a few are wanted."""

import numpy as np

from bnbook.arrays import sums_of_squares
from bnbook.parallel import blas_on_one_thread
from bnbook.solvers.least_squares import SAFE_EIGENVALUE
from bnbook.types import Floats

SETTLED = 5e-15  # a residual like LAPACK's, as a share of the largest eigenvalue
POWERS = 3  # products in each step of the power method


def principal_axes(rows: Floats, count: int) -> tuple[Floats, Floats]:
    """Return the eigenvalues of rows'rows, largest first, and `count` eigenvectors as rows.

    Of many eigenvalues, only the first `count` and the sum of the others can be relied on.
    """
    wide = len(rows) < rows.shape[1]
    values, vectors = _largest_eigen(rows @ rows.T if wide else rows.T @ rows, count)
    values, axes = np.maximum(values[::-1], 0), vectors.T[::-1][:count]
    if len(values) and values[min(count, len(values) - 1)] > SAFE_EIGENVALUE * values[0]:
        axes = axes / np.sqrt(values[:count, None]) @ rows if wide else axes
    else:  # squaring has blurred the small ones
        order = np.argsort(-sums_of_squares(rows))  # long columns first keeps short ones accurate
        vectors, singular, _ = np.linalg.svd(rows.T[order], full_matrices=False)
        values, axes = singular**2, vectors[np.argsort(order), :count].T
    while len(axes) < count:  # too few rows: add a direction in which they do not vary
        spare = np.eye(1, rows.shape[1], int(sums_of_squares(axes).argmin()))
        spare -= spare @ axes.T @ axes
        values, axes = np.append(values, 0), np.vstack([axes, spare / np.linalg.norm(spare)])
    largest = axes[np.arange(count), np.abs(axes).argmax(axis=1)]
    return values, axes * np.sign(largest)[:, None]


def _largest_eigen(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """As `eigh`, but it may find little more than the largest `count`. The rest's sum is first."""
    size = len(matrix)
    if size < max(100, 10 * (count + 1)):
        return np.linalg.eigh(matrix)
    if not (found := _by_powers(matrix, count)):
        from scipy.linalg import eigh

        with blas_on_one_thread():  # SciPy's threads would wait for NumPy's to fall asleep
            found = eigh(matrix, subset_by_index=[size - count - 1, size - 1], driver="evx")
    values, vectors = found
    if len(values) <= count:  # ties can make LAPACK return fewer
        return np.linalg.eigh(matrix)
    return np.append(matrix.trace() - values.sum(), values), vectors


def _by_powers(matrix: Floats, count: int) -> tuple[Floats, Floats] | None:
    """Multiply a few directions by the matrix until they settle, or give up if that is slow.

    They move together, so that equal eigenvalues are all found.
    """
    size, width, scale = len(matrix), count + 3 + count // 8, matrix.trace()
    images = np.random.default_rng(0).uniform(-1, 1, (size, width))
    for left in reversed(range(size // (4 * width) if scale > 0 else 0)):
        for _ in range(POWERS - 1):
            images = matrix @ images / scale
        basis = np.linalg.qr(images[:, ::-1]).Q
        images = matrix @ basis / scale
        values, turn = np.linalg.eigh(basis.T @ images)
        vectors, images = basis @ turn, images @ turn
        error = np.sqrt(sums_of_squares(images - vectors * values)[-count:].max()) / values[-1]
        if not values[-count - 1] > SAFE_EIGENVALUE * values[-1]:
            break
        if error < SETTLED:
            return values * scale, vectors
        if error * abs(values[0] / values[-count]) ** (POWERS * left) > SETTLED:
            break
    return None
