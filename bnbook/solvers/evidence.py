"""Empirical Bayes for a regression: the two precisions that maximise the marginal likelihood.

The noise has the precision alpha, and each weight the prior precision lambda.
"""

from dataclasses import dataclass

import numpy as np

from bnbook.solvers.least_squares import ROUNDING
from bnbook.types import Floats

# The default rate of each hyperprior, in the data's own units. It keeps the precisions finite.
RATE = 1e-12


@dataclass(eq=False, repr=False, kw_only=True)
class EvidenceSettings:
    """When to stop, the Gamma hyperpriors, and where to start. `BayesianRidge` explains each."""

    max_iter: int = 3000
    tol: float = 1e-6
    alpha_1: float = 1e-6
    alpha_2: float | None = None
    lambda_1: float = 1e-6
    lambda_2: float | None = None
    alpha_init: float | None = None
    lambda_init: float | None = None
    fit_intercept: bool = True


def maximise_evidence(
    x_squares: Floats, y_squares: Floats, rss: float, n: float, p: int, settings: EvidenceSettings
) -> tuple[float, float, Floats, bool]:
    """Return alpha, lambda, each round's score, and whether the rounds converged.

    Along the principal axes of X, each weight is a problem of its own. So it takes X's sum of
    squares along each axis, the part of y's that each axis can explain, and the part that none can.
    X has n rows and p columns.
    """
    found = _mackay(x_squares, y_squares, rss, n, settings)
    axes = x_squares[x_squares > ROUNDING**2 * x_squares.max(initial=0)]
    if settings.alpha_init or settings.lambda_init or not (len(axes) and y_squares.any()):
        return found
    # Repeated rows of a wide table can be fitted exactly, so there the evidence has no bound.
    exact = rss <= RATE * y_squares.sum() and len(axes) < p
    if exact and n - settings.fit_intercept > len(axes):
        return found
    # Columns in very different units give several maxima, so survey the ratio lambda / alpha.
    ratios = np.append(found[1] / found[0], np.geomspace(axes.min(), axes.max(), 50))
    shrunk = ratios[:, None] / (ratios[:, None] + x_squares)
    variances = (rss + shrunk @ y_squares) / n
    # Counting the row that the intercept uses up would favour a perfect fit, on wide data.
    scores = (np.log(shrunk).sum(axis=1) - (n - settings.fit_intercept) * np.log(variances)) / 2
    if scores[best := scores.argmax()] < scores[0] + 1:
        return found
    start = 1 / variances[best], ratios[best] / variances[best]
    return _mackay(x_squares, y_squares, rss, n, settings, start)


def _mackay(
    x_squares: Floats,
    y_squares: Floats,
    rss: float,
    n: float,
    settings: EvidenceSettings,
    start: tuple[float, float] | None = None,
) -> tuple[float, float, Floats, bool]:
    """Climb to a maximum of the evidence by MacKay's updates."""
    y_variance = (y_squares.sum() + rss) / n or 1.0
    weight_variance = y_variance * n / (x_squares.sum() or n)  # enough to explain all of y
    alpha_1, alpha_2 = settings.alpha_1, settings.alpha_2 or RATE * y_variance
    lambda_1, lambda_2 = settings.lambda_1, settings.lambda_2 or RATE * weight_variance
    alpha = settings.alpha_init or 1 / y_variance
    lam = settings.lambda_init or 1 / weight_variance
    alpha, lam = start or (alpha, lam)
    scores, change = [], np.inf
    while True:
        # The share of each weight that the samples determine, and the share left to the prior.
        precisions = alpha * x_squares + lam
        determined, shrunk = alpha * x_squares / precisions, lam / precisions

        misfit = alpha * (rss + y_squares @ shrunk) - np.log(shrunk).sum()
        hyperprior = alpha_1 * np.log(alpha) + lambda_1 * np.log(lam)
        hyperprior -= alpha_2 * alpha + lambda_2 * lam
        scores.append((n * np.log(alpha / (2 * np.pi)) - misfit) / 2 + hyperprior)
        if change < settings.tol or len(scores) > settings.max_iter:
            return alpha, lam, np.array(scores), change < settings.tol

        # Each precision becomes a count over a sum of squares: of residuals, and of weights.
        residuals = rss + float(y_squares @ shrunk**2)
        weights = float(y_squares @ (determined * alpha / precisions))
        new_alpha = (max(n - determined.sum(), 0) + 2 * alpha_1) / (residuals + 2 * alpha_2)
        new_lam = (determined.sum() + 2 * lambda_1) / (weights + 2 * lambda_2)
        new_alpha, new_lam = new_alpha or alpha, new_lam or lam  # a count of zero says nothing
        change = max(abs(new_alpha / alpha - 1), abs(new_lam / lam - 1))
        alpha, lam = new_alpha, new_lam
