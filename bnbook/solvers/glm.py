"""Fitting a generalised linear model: choose coordinates and a start, then run Newton's method."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np

from bnbook.arrays import exceeds, sums_of_squares
from bnbook.solvers.least_squares import least_squares
from bnbook.solvers.losses import Logistic
from bnbook.solvers.newton import MOST_DENSE, newton
from bnbook.solvers.objective import Objective, scores
from bnbook.solvers.separation import Separated, is_separated
from bnbook.types import Floats

MAX_ITER, TOL = 1000, 1e-8
PATIENCE = 25  # steps before the rows are checked for separation
COLLINEAR = 1e-9  # an eigenvalue below this, on a unit diagonal, leaves too few digits

Fit: TypeAlias = tuple[Floats, int, bool]  # θ, the steps taken, and whether they converged


@np.errstate(over="ignore", invalid="ignore")  # a step that overflows is halved like any other
def fit_glm(objective: Objective, theta: Floats, max_iter: int, tol: float) -> Fit:
    """Minimise over the free part of θ, or raise `Separated` if there is no minimum."""
    X, free = objective.X, objective.free
    # Columns far from zero are nearly collinear with the intercept, which costs digits, and
    # slows conjugate gradients.
    low, median, high = np.percentile(X[:: 1 + len(X) // 64], [25, 50, 75], axis=0)
    far = (np.abs(median) > 100 * (high - low)) | (free.sum() > MOST_DENSE)
    centre = median * far * free[0, 0]
    moved = replace(objective, X=X - centre) if centre.any() else objective
    weights, axes = theta[:, 1:], None
    if not objective.lasso.any() and free[:, 1:].any() and not _is_well_conditioned(moved):
        # The columns are collinear or nearly so: fit on orthonormal ones, and map the result back.
        centre += moved.X.mean(axis=0) * free[0, 0]
        moved, axes = _whitened(objective, centre)
        weights = weights @ (X - centre).T @ moved.X
    start = np.column_stack([scores(theta, centre[None]), weights])
    found, steps, converged = _minimise(moved, start, max_iter, tol)
    weights = found[:, 1:] if axes is None else found[:, 1:] @ axes.T
    theta = np.column_stack([found[:, 0] - weights @ centre, weights])
    return objective.centred(theta), steps, converged


def _minimise(objective: Objective, theta: Floats, max_iter: int, tol: float) -> Fit:
    """Start from θ or from no weights, whichever is better, and make sure that a minimum exists."""
    free, steps = objective.free, 0
    # The cold start has every free weight at zero, and the intercept that suits the labels.
    cold = theta * ~free
    if free[0, 0]:
        level = scores(cold, objective.X[:: objective.stride]).mean(axis=1)
        cold[:, 0] = objective.loss.intercept(objective.y, objective.weights) - level
    starts = map(objective.centred, [cold, theta] if theta[free].any() else [cold])
    point = min(map(objective.at, starts), key=lambda start: start.value)
    # Only with no penalty can the minimum be at infinity.
    if free.any() and not (objective.ridge + objective.lasso).any():
        point, steps, converged = newton(objective, point, min(max_iter, PATIENCE), tol)
        if is_separated(objective, point):
            raise Separated
        if converged:
            return point.theta, steps, True
    point, more, converged = newton(objective, point, max_iter - steps, tol)
    return point.theta, steps + more, converged


def _is_well_conditioned(objective: Objective) -> bool:
    """Tell whether the ridge, or else the columns themselves, keep the Hessian invertible."""
    sample, free = objective.sample(objective.stride), objective.free[:1]
    if objective.ridge[-1] > COLLINEAR * sample.weights.mean() * sums_of_squares(sample.X).max():
        return True
    for rows in (sample, objective) if len(objective.X) >= free.sum() else ():
        gram = replace(rows, loss=Logistic()).hessian(np.zeros(free.shape), free)
        if exceeds(gram, COLLINEAR * gram.diagonal()):
            return True
    return False


def _whitened(objective: Objective, centre: Floats) -> tuple[Objective, Floats]:
    """Restate the objective on orthonormal features, and return the shortest weights for each.

    Those axes are orthogonal too, so a ridge on the weights is a ridge on each feature.
    """
    X, ridge = objective.X - centre, objective.ridge[-1]
    sizes = np.abs(X).max(axis=0)
    if sizes.max() > 1e120 or (not ridge and sizes[sizes > 0].min(initial=1) < 1e-120):
        raise ValueError("A feature's scale is beyond 1e±100. Rescale the columns.")
    R = np.asarray(np.linalg.qr(X, mode="r"))
    inverse = least_squares(R, np.eye(len(R)), means=np.sqrt(len(X)) * centre)
    kept, directions = np.linalg.eigh(R @ inverse)  # a projection, whose eigenvalues are 0 or 1
    axes = inverse @ directions[:, kept > 0.5]
    axes = axes @ np.linalg.svd(axes, full_matrices=False).Vh.T
    ridges = np.append(0, ridge * sums_of_squares(axes))
    rounding = 1e-15 * (np.linalg.norm(R, axis=0) @ np.abs(axes)).max(initial=0)
    changes = {"free": objective.free[:, : len(ridges)], "ridge": ridges, "lasso": 0 * ridges}
    return replace(objective, X=X @ axes, rounding=min(rounding, 1e-6), **changes), axes
