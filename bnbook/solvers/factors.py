"""The algebra of x = W z + noise, where z is standard normal and the noise is independent.

The data enters as `rows`, any matrix for which rows'rows is the scatter. Nothing here is larger
than that, so wide data needs no matrix with an entry for each pair of columns.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from bnbook.arrays import sums_of_squares
from bnbook.solvers.lbfgs import corrected
from bnbook.solvers.principal import principal_axes
from bnbook.types import Floats

# The most steps in a climb, and the most that one may divide a variance by: an early step that
# landed at zero could stay there, on a lower peak.
STEPS, SHRINK = 50, 10
FLAT = 1e-11  # a gain for each column that is not worth a step
MOST_TRIES, TRIED_NUMBERS = 10, 10_000


class Posterior:
    """The distribution of z given x: its mean is (x - μ) @ gain, and its covariance root'root."""

    def __init__(self, W: Floats, noise: Floats) -> None:
        self.W, self.noise, deviations = W, noise, np.sqrt(noise)[:, None]
        # R'R = I + W'Ψ⁻¹W, the precision. Forming it would lose the I where some noise is tiny.
        Q, R = np.linalg.qr(np.vstack([W / deviations, np.eye(W.shape[1])]))
        self.root = np.linalg.inv(R).T
        self.gain = Q[: len(W)] / deviations @ self.root
        self.log_peak = -np.log(2 * np.pi * noise).sum() / 2 - np.log(np.abs(R.diagonal())).sum()

    def explain(self, centred: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each row's mean of z, its residual, and its squared distance under WW' + Ψ."""
        z = centred @ self.gain
        residuals = z @ -self.W.T
        residuals += centred
        misfit = np.einsum("ij,ij,j->i", residuals, residuals, 1 / self.noise)
        return z, residuals, misfit + sums_of_squares(z.T)


def best_spherical(rows: Floats, n: float, count: int, floor: float) -> tuple[Floats, float, float]:
    """Return the most likely W and σ², and the log-likelihood that they reach.

    The noise is the mean variance of the axes left out.
    """
    values, axes = principal_axes(rows, count)
    kept, rest, left_out = values[:count] / n, values[count:].sum() / n, rows.shape[1] - count
    noise = max(rest / left_out if left_out else kept[-1] / 2, floor)
    variances = np.maximum(kept, noise)
    misfit = (np.log(2 * np.pi * variances) + kept / variances).sum()
    misfit += left_out * math.log(2 * np.pi * noise) + rest / noise
    return axes.T * np.sqrt(variances - noise), noise, -n * misfit / 2


class Profile(NamedTuple):
    """Some noise, the best W for it, and how well the pair fits."""

    noise: Floats
    W: Floats
    loss: float  # -2 log-likelihood per row, up to a constant
    gradient: Floats  # with respect to the noise
    outside: Floats  # the share of each column's direction that is outside the chosen axes
    values: Floats  # the variance along each axis, in units of the noise


def profile(rows: Floats, n: float, count: int, noise: Floats) -> Profile:
    """Measure each column in units of its noise: W then lies along the principal axes."""
    white = rows / np.sqrt(n * noise)
    values, axes = principal_axes(white, count)
    signal = np.maximum(values[:count] - 1, 0)
    used = axes[signal > 0]
    left = sums_of_squares(white) - values[: len(used)] @ used**2
    if values[0] > 1e5:  # that difference has cancelled
        left = sums_of_squares(white - white @ used.T @ used)
    loss = np.log(noise).sum() + np.log1p(signal).sum() + len(used) + left.sum()
    W = np.sqrt(noise)[:, None] * axes.T * np.sqrt(signal)
    outside = 1 - sums_of_squares(used)
    return Profile(noise, W, float(loss), (outside - left) / noise, outside, values)


def better_noise(rows: Floats, n: float, count: int, start: Floats, floor: Floats) -> Profile:
    """Take quasi-Newton steps on the noise, with W always at its best. None can fit worse."""
    best, variances = profile(rows, n, count, start), sums_of_squares(rows) / n
    history: list[tuple[Floats, Floats]] = []  # recent steps, and what they did to the gradient
    for _ in range(STEPS):
        noise, gradient = best.noise, best.gradient
        low, high = np.maximum(floor, noise / SHRINK) - noise, np.maximum(variances, floor) - noise
        reach = (noise / np.maximum(best.outside, 1e-14)) ** 2  # one over each one's curvature
        alone = -reach * gradient
        free, step = (low < alone) & (alone < high), alone.clip(low, high)
        if -gradient @ step < FLAT * len(step):
            break
        among = [(old * free, change * free) for old, change in history]
        jointly = corrected(partial(np.multiply, reach), among, -gradient * free)
        jointly = np.where(free, jointly, step).clip(low, high)
        step = jointly if gradient @ jointly < 0 else step
        trials = (profile(rows, n, count, noise + step / 3**i) for i in range(8))
        if not (found := next((trial for trial in trials if trial.loss < best.loss), None)):
            break
        history, best = [*history[-7:], (found.noise - noise, found.gradient - gradient)], found
        if np.abs(found.noise / noise - 1).sum() > len(noise) / 5:
            history = []  # after so long a step, the curvature is different
    return best


def promising_noise(
    rows: Floats, n: float, count: int, floor: Floats, tries: int | None, rng: np.random.Generator
) -> list[Profile]:
    """Climb from half of each column's variance, then from random shares of it.

    Returns the fits that differ, best first. By default the number of tries shrinks as they get
    dearer, and is one if the factors stand clear and what they leave looks like noise.
    """

    def climbed(share: Floats | float) -> Profile:
        start = np.maximum(share * sums_of_squares(rows) / n, floor)
        return better_noise(rows, n, count, start, floor)

    first = climbed(0.5)
    weakest, following = np.append(first.values, 0)[count - 1 : count + 1]
    clear = following < min(2, weakest / 2) and first.outside.min() > 0.05
    tries = tries or (1 if clear else min(MOST_TRIES, TRIED_NUMBERS // rows.size))
    fits, d = [first], len(floor)
    for _ in range(tries - 1):  # peaks differ in the columns that the factors follow closely
        fits.append(climbed(np.where(rng.permutation(d) < count, 0.01, rng.uniform(0.1, 1, d))))
    return sorted({round(fit.loss, 5): fit for fit in fits}.values(), key=lambda fit: fit.loss)
