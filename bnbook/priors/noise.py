"""The conjugate distribution of a linear-Gaussian node's noise.

The noise's covariance Σ is cut into independent k by k blocks. For d columns, each cell has one
d by d block if the noise is full, d of 1 by 1 if it is diagonal, and a single 1 by 1 if it is
spherical. If it is tied, one d by d block serves all the cells.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bnbook.arrays import diagonal
from bnbook.priors.conjugate import log_rising
from bnbook.priors.shapes import Form
from bnbook.types import Floats

# A gamma draw stays above this, so that the variance that it gives can still be squared.
LEAST_GAMMA = 1e-100


@dataclass(frozen=True, eq=False)
class NoiseDistribution:
    """Each block of Σ is inverse-Wishart, so that each variance is inverse-gamma(shape, scale)."""

    form: Form
    shape: Floats  # (cells, 1), or (1, 1) if the noise is tied
    scale: Floats  # (cells, blocks, k, k), and likewise
    known: Floats | None  # Σ itself, laid out as the scale is, if it is given

    @classmethod
    def of(cls, form: Form, shape: Floats, scale: Floats, known: Floats | None) -> Self:
        """Cut into blocks what is laid out as the node's variance is."""
        # If Σ is known, the scale only collects the squares. In other units it would swamp them.
        scale = scale if known is None else known
        blocks = np.reshape(scale, (np.size(shape), -1, form.k, form.k))
        return cls(form, np.reshape(shape, (-1, 1)), blocks, None if known is None else blocks)

    def update(self, n: Floats | float, residuals: Floats) -> Self:
        """Add half the number of residuals to the shape, and half their squares to the scale."""
        shape = self.shape + self.count(n) / 2
        return replace(self, shape=shape, scale=self.scale + self.squares(residuals) / 2)

    def count(self, n: Floats | float) -> Floats:
        """Count the draws from each block that n samples in each cell make."""
        draws = n * self.form.d if self.form.noise == "spherical" else n
        by_cell = np.full(self.form.n_cells, draws).reshape(len(self.shape), -1)
        return np.asarray(by_cell.sum(axis=1, keepdims=True))

    def squares(self, rows: Floats) -> Floats:
        """Add up the outer products of rows (cells, r, d) in each block."""
        if self.form.noise == "diagonal":
            draws = rows.mT[..., None]
        else:
            draws = rows.reshape(len(self.scale), 1, -1, self.form.k)
        return np.asarray(draws.mT @ draws)

    def estimate(self, divisor: Floats) -> Floats:
        """Divide the scale, unless Σ is known. The mean divides it by shape - 1."""
        return self.scale / divisor[..., None, None] if self.known is None else self.known

    def log_kernel(self, variance: Floats) -> float:
        """Return Σ's log-density without its constant: -(shape + k) log |Σ| - tr(Σ⁻¹ scale)."""
        blocks = np.reshape(variance, self.scale.shape)
        traces = diagonal(np.linalg.solve(blocks, self.scale))
        powers = (self.shape + self.form.k) * np.linalg.slogdet(blocks)[1]
        return float(-powers.sum() - traces.sum())

    def log_normaliser(self) -> float:
        """Return the logarithm of the kernel's integral, or of its one value if Σ is known."""
        from scipy.special import multigammaln

        if self.known is not None:
            return self.log_kernel(self.known)
        half_dof = self.shape + (self.form.k - 1) / 2
        logs = multigammaln(half_dof, self.form.k) - half_dof * np.linalg.slogdet(self.scale)[1]
        return float(logs.sum())

    def sample_root(self, first: tuple[int, ...], rng: np.random.Generator) -> Floats:
        """Draw a matrix A with A'A = Σ, by Bartlett's decomposition."""
        size = first + self.scale.shape
        if self.known is not None:
            return np.broadcast_to(np.linalg.cholesky(self.known).mT, size)
        lower = np.tril(rng.standard_normal(size), -1) / np.sqrt(2)
        shapes = self.shape[..., None] + np.arange(self.form.k)[::-1] / 2
        diagonal(lower)[...] = np.sqrt(rng.standard_gamma(shapes, size[:-1]).clip(LEAST_GAMMA))
        return np.asarray(np.linalg.solve(lower, np.linalg.cholesky(self.scale).mT))

    def student(self, mean: Floats, multiple: Floats, shape: tuple[int, ...]) -> Any:
        """Return SciPy's distribution of numbers (cells, d, m) with a multiple of σ²."""
        from scipy import stats

        variance = diagonal(self.estimate(self.shape)).reshape(len(self.shape), -1, 1)
        parts = 2 * self.shape[..., None], mean, np.sqrt(variance * multiple[:, None])
        dof, middle, width = (part.reshape(shape) for part in np.broadcast_arrays(*parts))
        return stats.t(dof, middle, width) if self.known is None else stats.norm(middle, width)

    def log_predictive(self, residuals: Floats, cell: int) -> Floats:
        """Score new residuals (rows, d) of one cell: a multivariate Student t in each block."""
        own = 0 if self.form.noise == "tied" else cell
        shape = self.shape[own]
        lower = np.linalg.cholesky(self.estimate(self.shape)[own])
        size = self.form.d // len(lower)  # the number of columns that each block serves
        standard = np.linalg.solve(lower, residuals.T.reshape(len(lower), self.form.k, -1))
        squares = np.square(standard).reshape(len(lower), size, -1).sum(axis=1)
        log_volume = self.form.d * np.log(np.sqrt(2 * np.pi) * diagonal(lower)).mean()
        if self.known is not None:
            return np.asarray(-squares.sum(axis=0) / 2 - log_volume)
        peak = log_rising(shape, size / 2) - size / 2 * np.log(shape)
        logs = peak - (shape + size / 2) * np.log1p(squares / (2 * shape))
        return np.asarray(logs.sum(axis=0) - log_volume)
