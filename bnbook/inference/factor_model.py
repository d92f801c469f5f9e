"""The E-step for z -> x with missing values, where x has independent noise.

A missing column of x then simply drops out, so each row has only z as its unknowns. A
`GaussianBlock` would make an unknown of every missing number too.
"""

from typing import Any

import numpy as np

from bnbook.arrays import diagonal
from bnbook.cpds import LinearGaussian
from bnbook.inference.gaussian_block import scatter_root
from bnbook.statistics import Moments
from bnbook.types import Floats


def expected_moments(
    z: LinearGaussian, x: LinearGaussian, rows: Floats, weights: Floats
) -> tuple[Floats, Moments]:
    """Return the log-likelihood of what each row shows, and the expected moments of all of x."""
    W, noise = x.slopes[0] @ np.linalg.cholesky(z.covariances[0]), x.variances[0]
    mean, missing, k = x.offsets[0] + x.slopes[0] @ z.offsets[0], np.isnan(rows), W.shape[1]
    # Least squares for a standard z: an equation for each observed column, and k for the prior.
    scales = ~missing / np.sqrt(noise)
    A = np.hstack([scales[..., None] * W, np.broadcast_to(np.eye(k), (len(rows), k, k))])
    b = np.pad(np.where(missing, 0, rows - mean) * scales, ((0, 0), (0, k)))
    R: Any = np.linalg.qr(np.concatenate([A, b[..., None]], axis=2), mode="r")
    spread = np.linalg.inv(R[:, :k, :k]).mT @ W.T  # its Gram matrix is the covariance of Wz
    log_volume = np.log(np.abs(diagonal(R)[:, :k])).sum(axis=1)
    logs = -(~missing @ np.log(2 * np.pi * noise) + R[:, k, k] ** 2) / 2 - log_volume
    filled = np.where(missing, mean + np.vecmat(R[:, :k, k], spread), rows)
    spread = (spread * (missing * np.sqrt(weights)[:, None])[:, None]).reshape(-1, len(W))
    scatter = spread.T @ spread + np.diag(weights @ missing * noise)
    moments = Moments.of([filled], weights).with_scatter(scatter_root(scatter[None]))
    return logs, moments
