"""Bayesian linear regression: the conjugate distribution of a line and the noise around it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bnbook.arrays import diagonal, exceeds
from bnbook.priors.noise import NoiseDistribution
from bnbook.priors.shapes import Form, Line, shaped, sizes
from bnbook.statistics import Moments
from bnbook.types import Floats, Seed

ROUNDING = 1e-13  # a share of a column that is smaller than this counts as zero


@dataclass(frozen=True, eq=False)
class LineDistribution:
    """A prior or posterior for each cell's line, with p features and d outcomes, and its noise.

    The intercept is the first weight. Given the noise's variance σ², the weights are normal with
    mean `mu` and covariance σ² (RᵀR)⁻¹. For a vector, the noise's covariance stands in for σ².
    """

    form: Form
    mu: Floats  # (cells, 1 + p, d)
    R: Floats  # (cells, 1 + p, 1 + p), upper triangular
    sample_size: Floats  # (cells,)
    noise: NoiseDistribution

    def update(self, data: Moments) -> Self:
        """Return the posterior of the weights, by least squares with pseudo-observations.

        A prior, like a posterior, keeps its mean `mu` and a square matrix `R`, such that RᵀR / σ²
        is its precision Σ⁻¹. Ridge's prior has mu = 0 and R = √λ I, so that Σ⁻¹ = λ I / σ².
        """
        # The N observations, compressed into a few rows that have the same ΦᵀΦ, Φᵀy and yᵀy.
        N, Phi, y = self._compressed(data)

        # The prior is worth some pseudo-observations, with the features R and the outcomes R @ mu.
        # Adding their rows to the data's turns ΦᵀΦ into RᵀR + ΦᵀΦ: the precisions add.
        all_Phi = stack_rows(self.R, Phi)
        all_y = stack_rows(self.R @ self.mu, y)

        # The least-squares weights are the posterior mean. They come from the QR factorisation
        # all_Phi = QR, and its R is the posterior's, because RᵀR = all_Phiᵀ all_Phi.
        mu, R, residuals = least_squares_by_qr(all_Phi, all_y)

        noise = self.noise.update(N, residuals)  # this matters only if σ² is not known
        sample_size = self.sample_size + N  # the prior's equivalent sample size grows by N
        return replace(self, mu=mu, R=R, noise=noise, sample_size=sample_size)

    def _compressed(self, data: Moments) -> tuple[Floats, Floats, Floats]:
        """Return each cell's sample size, and few rows Φ and y with the data's sums of products."""
        cells, d = data.flat(), self.form.d
        # One row for the mean, the rows of the scatter's root, and one for what the root omits.
        rows = np.zeros((self.form.n_cells, cells.root.shape[1] + 2, self.R.shape[1] + d))
        rows[:, 0] = np.sqrt(cells.weight)[:, None] * design(cells.mean)
        rows[:, 1:-1, 1:] = cells.root
        rows[:, -1, -d:] = np.sqrt(cells.rest) if cells.rest.size else 0
        return cells.weight, rows[..., :-d], rows[..., -d:]

    def flat(self, ridge: float) -> Self:
        """Return the improper prior that is flat in the intercept and in log σ².

        The other weights have variance σ² / ridge, so with no ridge they are flat too.
        """
        R = np.zeros_like(self.R)
        diagonal(R)[:, 1:] = np.sqrt(ridge)
        n_flat = 1 if ridge else R.shape[1]
        shape = -(self.noise.count(n_flat) + self.form.k - 1) / 2
        noise = replace(self.noise, shape=shape, scale=0 * self.noise.scale)
        return replace(self, R=R, noise=noise, sample_size=0 * self.sample_size)

    @property
    def proper(self) -> bool:
        """Whether the density has a finite integral: the features vary, and there is some noise."""
        if (np.abs(diagonal(self.R)) <= ROUNDING * np.linalg.norm(self.R, axis=1)).any():
            return False
        noise, least = self.noise, diagonal(self.noise.squares(ROUNDING * self.R @ self.mu)) / 2
        return noise.known is not None or (noise.shape.min() > 0 and exceeds(noise.scale, least))

    def log_evidence(self, data: Moments) -> float:
        """Divide the posterior's normalising constant by the prior's."""
        after = self.update(data)
        weights = self.form.d * np.log(np.abs(diagonal(self.R) / diagonal(after.R))).sum()
        noise = after.noise.log_normaliser() - self.noise.log_normaliser()
        return float(weights + noise - self.form.d * data.weight.sum() * np.log(2 * np.pi) / 2)

    def log_density(self, weights: Floats, intercept: Floats, variance: Floats) -> float:
        """Return the log-density of some parameters, up to a constant."""
        errors = self.R @ (as_mu(self.form, weights, intercept) - self.mu)
        return self.noise.update(self.R.shape[1], errors).log_kernel(variance)

    def _line(self, weights: Floats, variance: Floats, first: tuple[int, ...] = ()) -> Line:
        """Part the intercept from the other weights, and give all three the node's shapes."""
        parts = weights.mT[..., 1:], weights.mT[..., 0], variance
        return Line(*(shaped(*pair, first) for pair in zip(parts, self.form.axes, strict=True)))

    def mode(self) -> Line:
        """Return the weights, intercept and variance that are most probable together."""
        power = self.noise.shape + self.form.k + self.noise.count(self.R.shape[1]) / 2
        return self._line(self.mu, self.noise.estimate(power))

    def mean(self) -> Line:
        """Return the expected weights, intercept and variance."""
        if self.noise.known is None and (self.noise.shape <= 1).any():
            raise ValueError("There is no mean: the variance's is infinite until shape exceeds 1.")
        return self._line(self.mu, self.noise.estimate(self.noise.shape - 1))

    def sample(self, n: int | None = None, seed: Seed = None) -> Line:
        """Draw the noise's covariance, and then the weights given it: once, or n times."""
        rng = np.random.default_rng(seed)
        first = () if n is None else (n,)
        root = self.noise.sample_root(first, rng)
        normals = rng.standard_normal(first + self.mu.shape)
        errors = normals @ root[..., 0, :, :] if self.form.has_matrix else normals * root[..., 0].mT
        return self._line(self.mu + np.linalg.solve(self.R, errors), root.mT @ root, first)

    def _leverage(self, Phi: Floats, cells: int | slice = slice(None)) -> Floats:
        """Return φᵀΣφ / σ² for each row φ: our doubt about the line's height, against the noise."""
        return np.asarray(np.square(Phi @ np.linalg.inv(self.R[cells])).sum(axis=-1))

    def predictive(self, Phi: Floats, noise: bool, rows: tuple[int, ...]) -> Any:
        """Return SciPy's distribution of each outcome at the rows Φ, with or without the noise."""
        shape = sizes(self.form.axes.intercept) + rows
        return self.noise.student((Phi @ self.mu).mT, self._leverage(Phi) + noise, shape)

    def log_predictive(self, y: Floats, Phi: Floats, cell: int) -> Floats:
        """Score new rows of one cell. Our doubt about the line widens the noise."""
        widening = np.sqrt(1 + self._leverage(Phi, cell))
        residuals = (y - Phi @ self.mu[cell]) / widening[:, None]
        log_stretch: Floats = self.form.d * np.log(widening)
        return self.noise.log_predictive(residuals, cell) - log_stretch

    def distribution(self) -> Line:
        """Return SciPy's distribution of each weight, intercept and variance on its own."""
        from scipy.stats import invgamma

        units = np.eye(self.R.shape[1])  # each of these rows picks out one weight
        intercept = self.predictive(units[:1], False, ())
        weights = self.predictive(units[1:], False, sizes(self.form.features))
        parts = np.broadcast_arrays(self.noise.shape[..., None], diagonal(self.noise.scale))
        shape, scale = (shaped(part, self.form.entries.variance) for part in parts)
        variance = invgamma(shape, scale=scale) if self.noise.known is None else None
        return Line(weights, intercept, variance)


def design(features: Floats) -> Floats:
    """Return the design matrix Φ: a column of ones, and then the features."""
    return np.column_stack([np.ones(len(features)), features])


def as_mu(form: Form, weights: Floats, intercept: Floats) -> Floats:
    """Put the intercept above the other weights, as `mu` has them."""
    first = np.reshape(intercept, (form.n_cells, 1, form.d))
    return stack_rows(first, np.reshape(weights, (form.n_cells, form.d, -1)).mT)


def stack_rows(top: Floats, bottom: Floats) -> Floats:
    """Put one matrix above another, in each cell."""
    return np.concatenate([top, bottom], axis=1)


def least_squares_by_qr(Phi: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each cell's weights, the R of Φ = QR, and rows that stand for the residuals."""
    rows, n_weights = np.concatenate([Phi, y], axis=2), Phi.shape[2]
    # From the heaviest row of the intercept's column, QR centres the others and loses no digits.
    cells, heaviest = np.arange(len(rows)), np.abs(rows[..., 0]).argmax(axis=1)
    rows[cells, 0], rows[cells, heaviest] = rows[cells, heaviest], rows[cells, 0]
    triangle = np.asarray(np.linalg.qr(rows, mode="r"))
    R, explained = triangle[:, :n_weights, :n_weights], triangle[:, :n_weights, n_weights:]
    signs = np.sign(diagonal(R))[..., None]  # a positive diagonal makes R, and so draws, unique
    return np.linalg.solve(R, explained), signs * R, triangle[:, n_weights:, n_weights:]
