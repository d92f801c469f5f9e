"""Damped Newton's method for a generalised linear model."""

import numpy as np

from bnbook.chunks import progress
from bnbook.solvers.lasso import lasso
from bnbook.solvers.objective import Objective, Point, scores, totals
from bnbook.types import Floats

ROUNDING = 1e-13  # the relative error to allow in a long sum
TINY = 1e-250  # stands in for a curvature of zero
MOST_DENSE = 500  # with more parameters than this, the Hessian is too costly to form


def newton(
    objective: Objective, guess: Point, max_iter: int, tol: float
) -> tuple[Point, int, bool]:
    """Minimise a loss, -ℓ. Return the last guess, the steps taken, and whether they converged.

    `objective` holds the data and the loss, to which a constant is added to keep it positive.
    A guess holds the weights w, the loss's `value` and `gradient` g at w, and the `scores`,
    which are w'x for each observation.
    """
    # The Hessian H is costly and only steers the steps. So on a large data set it is estimated
    # from one observation in every `stride`, while g always comes from all of them.
    stride = objective.stride
    last_gain = np.inf
    for steps in progress(range(1, max_iter + 1), "Newton's method"):  # counts, with a progress bar
        # Replace the loss by the parabola with the same value, slope and curvature. Its lowest
        # point is a step d = -H⁻¹g away, and promises a gain of -g'd / 2.
        step = newton_step(objective.sample(stride), guess)
        gain = -slope_along(step, objective, guess) / 2

        # Far from the answer the parabola is a poor guide, so shorten the step until it gains.
        last_guess = guess
        guess = line_search(objective, guess, step)

        # Stop when the gain is a tiny share of the loss: tol², as a gain goes with the square of
        # the error in w. The scores must be still too, since a flat stretch also gains little.
        still = np.allclose(guess.scores, last_guess.scores, rtol=1e-3, atol=1e-3)
        if gain <= tol**2 * last_guess.value and still:
            return guess, steps, True

        # Near the answer the gains fall quickly. If they do not, estimate H from twice the data.
        if gain > last_gain / 10:
            stride = max(stride // 2, 1)
        last_gain = gain
    return guess, max_iter, False


def slope_along(step: Floats, objective: Objective, point: Point) -> float:
    """Return the change in the objective that the gradient alone predicts for a step."""
    lasso_change = objective.l1(point.theta + step) - objective.l1(point.theta)
    return float(np.vdot(point.gradient, step)) + lasso_change


def line_search(objective: Objective, start: Point, step: Floats) -> Point:
    """Halve a step until it lowers the objective, and return the point where it ends."""
    if not np.isfinite(slope_along(step, objective, start)):
        raise ValueError("The numbers are too large to fit. Rescale the columns.")
    while True:
        end = objective.at(start.theta + step)
        # Where the curvature all but vanishes, the parabola's lowest point is absurdly far off.
        excess = np.abs(end.scores - start.scores).max() / (10 + np.abs(start.scores).max())
        # A convex function that is still falling has fallen, even if rounding hides that.
        falling = slope_along(start.theta - end.theta, objective, end) >= 0
        if excess <= 1 and (end.value <= start.value * (1 + ROUNDING) or falling):
            return end
        step = step / max(2, excess)


def newton_step(objective: Objective, point: Point) -> Floats:
    """Return the step d that minimises g'd + d'Hd / 2, plus any lasso term at θ + d."""
    solve = _direct_step if objective.free.sum() <= MOST_DENSE else _conjugate_gradient_step
    if objective.lasso.any():
        solve = _lasso_step
    return objective.centred(solve(objective, point.theta, point.gradient))


def _direct_step(objective: Objective, theta: Floats, gradient: Floats) -> Floats:
    free, step = objective.free, np.zeros(theta.shape)
    H = objective.hessian(theta, free)
    scale = np.sqrt(H.diagonal() + TINY)  # a unit diagonal makes the columns' units irrelevant
    H = H / np.outer(scale, scale) + ROUNDING * np.eye(len(H))
    step[free] = -np.linalg.solve(H, gradient[free] / scale) / scale
    return step


def _lasso_step(objective: Objective, theta: Floats, gradient: Floats) -> Floats:
    """Run coordinate descent on the nonzero weights, and as many of the steepest others."""
    steepness = np.where((theta != 0) | (objective.lasso == 0), np.inf, np.abs(gradient))
    most = min(theta.size, max(64, 2 * int(np.isinf(steepness).sum())))
    steepest = steepness >= np.sort(steepness, axis=None)[-most]
    active = objective.free & steepest & (steepness > objective.lasso)
    H, strengths = objective.hessian(theta, active), objective.lasso[active.nonzero()[1]]
    np.fill_diagonal(H, H.diagonal() * (1 + ROUNDING) + TINY)
    target = theta.copy()
    target[active], _ = lasso(H, H @ theta[active] - gradient[active], strengths, theta[active])
    return target - theta


def _conjugate_gradient_step(objective: Objective, theta: Floats, gradient: Floats) -> Floats:
    """Solve Hd = -g roughly, from products of H with vectors. H itself is never formed."""
    from scipy.sparse.linalg import LinearOperator, cg

    X, weights, ridge = objective.X, objective.weights, objective.ridge
    mean, variance = objective.loss.moments(scores(theta, X))
    diagonal = totals(variance * weights, X**2) + ridge + TINY
    scale = objective.free / np.sqrt(diagonal)

    def product(vector: Floats) -> Floats:
        direction = objective.centred(scale * vector.reshape(theta.shape))
        change = scores(direction, X)
        others = (mean * change).sum(axis=0) - mean * change
        curved = totals(weights * (variance * change - mean * others), X) + ridge * direction
        return np.ravel(scale * objective.centred(curved))

    H = LinearOperator((theta.size, theta.size), product, dtype=float)
    solution = cg(H, -np.ravel(scale * objective.centred(gradient)), rtol=0.03, maxiter=1000)[0]
    return np.asarray(scale * solution.reshape(theta.shape))
