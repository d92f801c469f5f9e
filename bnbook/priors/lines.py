"""The algebra of the normal family, for c cells, d columns and p features.

The noise's covariance is cut into independent blocks, each inverse-Wishart: one d by d block if
it is full or tied, d of 1 by 1 if it is diagonal, and a single 1 by 1 if it is spherical.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bnbook.arrays import diagonal, exceeds
from bnbook.priors.conjugate import log_rising
from bnbook.statistics import Moments
from bnbook.types import Floats

# A gamma draw stays above this, so that the variance that it gives can still be squared.
LEAST_GAMMA = 1e-100


@dataclass(frozen=True, eq=False)
class Lines:
    """A belief about each cell's line and noise.

    Given the noise's covariance Σ, the line's height at `centre` is normal about `location` with
    covariance Σ / strength, and its slopes are normal about `slopes` with Σ ⊗ (root' root)⁻¹.
    Measuring from the centre keeps the two independent, and lets no large offset cancel.
    """

    noise: str
    strength: Floats  # (c,)
    centre: Floats  # (c, p)
    location: Floats  # (c, d)
    slopes: Floats  # (c, d, p)
    root: Floats  # (c, p, p), upper triangular
    shape: Floats  # (c, 1), or (1, 1) if tied: each variance is inverse-gamma(shape, scale)
    scale: Floats  # (c or 1, blocks, k, k)
    known: Floats | None = None  # the covariance, laid out as the scale is, if it is not in doubt

    def _squares(self, rows: Floats) -> Floats:
        """Add up half the outer products of rows (c, r, d) in each block."""
        if self.noise == "diagonal":
            blocks = rows.mT[..., None]
        else:
            blocks = rows.reshape(len(self.scale), 1, -1, self.scale.shape[-1])
        return np.asarray(blocks.mT @ blocks / 2)

    def uses(self, rows: Floats) -> Floats:
        """Count the draws from each block that some number of rows in each cell makes."""
        each = self.location.shape[1] if self.noise == "spherical" else 1
        return np.asarray(rows.reshape(len(self.scale), -1).sum(axis=1, keepdims=True) * each)

    def update(self, seen: Moments) -> Self:
        """Solve least squares on the real rows and the prior's imagined ones together."""
        seen, p = seen.flat(), self.centre.shape[1]
        imagined = Moments(
            self.strength,
            np.hstack([self.centre, self.location]),
            np.concatenate([self.root, self.root @ self.slopes.mT], axis=2),
            np.zeros_like(seen.rest),
        )
        both = imagined + seen
        X, Y = both.root[..., :p], both.root[..., p:]
        Q, root = np.linalg.qr(X)
        lengths = np.linalg.norm(X, axis=1)
        if not self.strength.all() and (np.abs(diagonal(root)) <= 1e-13 * lengths).any():
            raise np.linalg.LinAlgError("The features are collinear.")
        slopes = np.linalg.solve(root, Q.mT @ Y).mT
        residuals = Y - X @ slopes.mT
        if both.rest.size:
            residuals = np.concatenate([residuals, np.sqrt(both.rest)[:, None]], axis=1)
        return replace(
            self,
            strength=both.weight,
            centre=both.mean[:, :p],
            location=both.mean[:, p:],
            slopes=slopes,
            root=root,
            shape=self.shape + self.uses(seen.weight) / 2,
            scale=self.scale + self._squares(residuals),
        )

    @property
    def proper(self) -> bool:
        """Whether the density has a finite integral. Residuals of mere rounding count as none."""
        rounding = 1e-26 * diagonal(self._squares(self.root @ self.slopes.mT))
        spread = self.known is not None or (self.shape.min() > 0 and exceeds(self.scale, rounding))
        return bool(self.strength.all() and spread)

    def log_evidence(self, seen: Moments) -> float:
        """Divide the posterior's normalising constant by the prior's."""
        after, d = self.update(seen), self.location.shape[1]
        total = d * (self._log_sharpness - after._log_sharpness)
        total -= d * seen.weight.sum() * np.log(2 * np.pi) / 2
        if self.known is None:
            return float(total + after._log_noise_volume - self._log_noise_volume)
        return float(
            total + _log_kernel(self.known, after.shape - self.shape, after.scale - self.scale)
        )

    @property
    def _log_sharpness(self) -> Any:
        return np.log(self.strength).sum() / 2 + np.log(np.abs(diagonal(self.root))).sum()

    @property
    def _log_noise_volume(self) -> Any:
        from scipy.special import gammaln

        steps = np.arange(self.scale.shape[-1]) / 2
        gammas = gammaln(self.shape[..., None] + steps).sum(axis=-1)
        return (gammas - (self.shape + steps[-1]) * np.linalg.slogdet(self.scale)[1]).sum()

    @property
    def offsets(self) -> Floats:
        """The expected intercepts."""
        return np.asarray(self.location - np.einsum("cdp,cp->cd", self.slopes, self.centre))

    @property
    def _power(self) -> Floats:
        """The joint density of line and noise is proportional to |Σ| to minus this power."""
        coefficients = np.full(len(self.strength), self.centre.shape[1] + 1.0)
        return np.asarray(self.shape + self.scale.shape[-1] + self.uses(coefficients) / 2)

    def noise_mode(self) -> Floats:
        """Return the covariance at the joint mode."""
        return self.scale / self._power[..., None, None] if self.known is None else self.known

    def noise_mean(self) -> Floats:
        """Return the expected covariance."""
        if self.known is None and (self.shape <= 1).any():
            raise ValueError(
                "There is no mean: the variance's is infinite until its shape exceeds 1."
            )
        return self.scale / (self.shape[..., None, None] - 1) if self.known is None else self.known

    def log_density(self, slopes: Floats, offsets: Floats, noise: Floats) -> float:
        """Return the log-density of some parameters, up to a constant."""
        height = offsets + np.einsum("cdp,cp->cd", slopes, self.centre) - self.location
        rows = [
            (np.sqrt(self.strength)[:, None] * height)[:, None],
            self.root @ (slopes - self.slopes).mT,
        ]
        noise = noise.reshape(self.scale.shape)
        squares = self._squares(np.concatenate(rows, axis=1))
        if self.known is not None:
            return _log_kernel(noise, np.zeros(1), squares)
        return _log_kernel(noise, self._power, self.scale + squares)

    def sample(self, n: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        """Draw the noise, by Bartlett's decomposition, and then slopes and offsets given it."""
        (c, d, p), k, size = self.slopes.shape, self.scale.shape[-1], (n, *self.scale.shape)
        if self.known is None:
            A = np.tril(rng.standard_normal(size), -1) / np.sqrt(2)
            gammas = rng.standard_gamma(self.shape[..., None] + np.arange(k)[::-1] / 2, size[:-1])
            diagonal(A)[...] = np.sqrt(np.maximum(gammas, LEAST_GAMMA))
            colour = np.linalg.solve(A, np.linalg.cholesky(self.scale).mT)
        else:
            colour = np.broadcast_to(np.linalg.cholesky(self.known).mT, size)
        white = rng.standard_normal((n, c, p + 1, d))
        errors = white @ colour[:, :, 0] if k > 1 else white * colour[..., 0].mT
        slopes = self.slopes + np.linalg.solve(self.root, errors[:, :, 1:]).mT
        height = self.location + errors[:, :, 0] / np.sqrt(self.strength)[:, None]
        return slopes, height - np.einsum("ncdp,cp->ncd", slopes, self.centre), colour.mT @ colour

    @property
    def spread(self) -> Floats:
        """The squared scale of the noise's Student t, or its covariance if that is known."""
        return self.scale / self.shape[..., None, None] if self.known is None else self.known

    def at(self, features: Floats, cell: int) -> tuple[Floats, Floats]:
        """Return the line's expected height at features (rows, p), and its variance over σ²."""
        gaps = features - self.centre[cell]
        leverage = np.square(gaps @ np.linalg.inv(self.root[cell])).sum(axis=1)
        return self.location[cell] + gaps @ self.slopes[cell].T, 1 / self.strength[cell] + leverage

    def log_predictive(self, y: Floats, features: Floats, cell: int) -> Floats:
        """Score new rows of one cell: a Student t in each block."""
        mean, leverage = self.at(features, cell)
        spread, shape = self.spread[cell % len(self.scale)], self.shape[cell % len(self.scale), 0]
        lower, (blocks, k, _) = np.linalg.cholesky(spread), spread.shape
        white = (y - mean) @ np.linalg.inv(lower[0]).T if k > 1 else (y - mean) / lower[:, 0, 0]
        size = y.shape[1] // blocks
        squares = (
            np.square(white).reshape(len(y), blocks, size).sum(2) / (1 + leverage[:, None]) / 2
        )
        volume = np.log(diagonal(lower)).sum() * size / k
        volume += y.shape[1] * np.log(2 * np.pi * (1 + leverage)) / 2
        if self.known is not None:
            return np.asarray(-squares.sum(axis=1) - volume)
        peak = log_rising(shape, size / 2) - size / 2 * np.log(shape)
        return np.asarray((peak - (shape + size / 2) * np.log1p(squares / shape)).sum(1) - volume)


def _log_kernel(noise: Floats, power: Floats, squares: Floats) -> float:
    """Return the sum over blocks of -power log |Σ| - tr(Σ⁻¹ squares)."""
    traces = diagonal(np.linalg.solve(noise, squares)).sum()
    return float(-(power * np.linalg.slogdet(noise)[1]).sum() - traces)
