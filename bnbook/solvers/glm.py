"""Fitting a generalised linear model: choose coordinates and a start, then run Newton's method."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnbook.solvers.losses import PoissonLoss
from bnbook.solvers.newton import Result, newton
from bnbook.solvers.newton_models import inverse_hessian
from bnbook.solvers.objective import Objective
from bnbook.solvers.separation import Separated, is_separated
from bnbook.types import Floats

MAX_ITER, TOL = 10_000, 1e-8


class Fit(NamedTuple):
    """The parameters found, for η = offset + intercept + weights x."""

    weights: Floats
    intercept: Floats
    steps: int = 0
    converged: bool = False


def fit_glm(
    objective: Objective, start: Fit | None = None, max_iter: int = MAX_ITER, tol: float = TOL
) -> Fit:
    """Minimise an objective, or raise `Separated` if it has no minimum."""
    n, d = objective.X.shape
    # A step that overshoots may overflow. It is then shortened like any other.
    with np.errstate(over="ignore", invalid="ignore"):
        if objective.ridge and d > n:
            # Most wide problems are solved before a basis for their rows could be found.
            start = _fit(objective, start, min(n // 2, max_iter), tol) if n > 60 else start
            if start and (start.converged or start.steps == max_iter):
                return start
            basis = np.linalg.qr((objective.X - objective.centre).T)[0].T
            return _fit_in(objective, objective.centre, basis, basis, start, max_iter, tol)
        if objective.ridge:
            return _evened(objective, _fit(objective, start, max_iter, tol))
        if objective.lasso or _is_well_conditioned(objective):
            return _fit(objective, start, max_iter, tol)
        return _fit_in(objective, *_whitening(objective), start, max_iter, tol)


def _evened(objective: Objective, fit: Fit) -> Fit:
    """Share the weights among collinear columns, if the ridge is too faint to do so itself."""
    sample = objective.sample
    faint = objective.ridge < 1e-10 * sample.squares.max() * sample.weights.mean()
    if not faint or _is_well_conditioned(objective):
        return fit
    origin, to_old, to_new = _whitening(objective)
    weights = fit.weights @ to_new.T @ to_old
    if len(to_old) == len(origin) or np.linalg.norm(weights) > np.linalg.norm(fit.weights):
        return fit
    return fit._replace(weights=weights, intercept=fit.intercept + (fit.weights - weights) @ origin)


def _fit(objective: Objective, start: Fit | None, max_iter: int, tol: float) -> Fit:
    theta = np.zeros(objective.free.shape)
    if objective.intercept:
        theta[:, 0] = objective.loss.intercept(objective.y, objective.weights)
        theta[:, 0] -= 0 if objective.offset is None else objective.offset.mean(axis=1)
    starts = [theta]
    if start is not None:
        at_centre = start.intercept + start.weights @ objective.centre
        starts.append(np.column_stack([at_centre * objective.intercept, start.weights]))
    if len(theta) > 1:
        starts = [each - each[0] * ~objective.free[0] for each in starts]
    result = _minimise(objective, starts, max_iter, tol)
    weights = result.theta[:, 1:]
    intercept = result.theta[:, 0] - weights @ objective.centre
    if len(theta) > 1:  # of all the equivalent scores, take those that sum to zero
        intercept = intercept - intercept.mean()
        weights = weights if objective.lasso else weights - weights.mean(axis=0)
    return Fit(weights, intercept, result.steps + (start.steps if start else 0), result.converged)


def _minimise(objective: Objective, starts: list[Floats], max_iter: int, tol: float) -> Result:
    """Go down from the best start, and make sure that the end is a minimum."""
    sample, solve = objective.sample, None
    if not objective.free.any():
        return Result(starts[0], 0, True, objective.at(starts[0]))
    if sample is objective or len(starts) > 1:
        point = min(map(objective.at, starts), key=lambda p: (math.isnan(p.value), p.value))
    else:
        # A sample of the rows leads most of the way, and lends its Hessian for the rest.
        first = sample.at(starts[0])
        point = objective.at(newton(sample, first, 10, 0.03).theta)
        if not point.value < first.value:
            point = objective.at(starts[0])
        elif not objective.lasso:
            solve = inverse_hessian(sample, point.theta)
    if objective.ridge or objective.lasso:
        return newton(objective, point, max_iter, tol, solve)
    # Below this loss every row has probability over a half, so scaling θ up would help them all.
    plain = objective.offset is None and not isinstance(objective.loss, PoissonLoss)
    floor = plain * objective.weights.min() / 2
    patience = min(max_iter, int(25 + 10 * objective.hessian_cost))
    result = newton(objective, point, patience, tol, solve, floor)
    if result.last.value < floor or is_separated(objective, result.last):
        raise Separated
    if result.converged:
        return result
    rest = newton(objective, result.last, max_iter - patience, tol)
    return rest._replace(steps=patience + rest.steps)


def _is_well_conditioned(objective: Objective) -> bool:
    """Tell whether the columns are far enough from collinear to be used as they are."""
    if len(objective.X) < objective.free.shape[1]:
        return False
    first = int(not objective.intercept)
    for part in dict.fromkeys([objective.sample, objective]):
        designs = (part.design(rows)[:, first:] for rows in part.chunks(8 * part.free.shape[1]))
        gram = np.asarray(sum(X.T @ X for X in designs))
        size = np.sqrt(gram.diagonal())
        if size.all() and np.linalg.eigvalsh(gram / np.outer(size, size)).min(initial=1) > 1e-9:
            return True
    return False


def _whitening(objective: Objective) -> tuple[Floats, Floats, Floats]:
    """Find uncorrelated features, and the shortest weights on the columns that give each."""
    X, mean = objective.X - objective.centre, objective.centre
    if objective.intercept:
        mean = mean + X.mean(axis=0)
        X -= X.mean(axis=0)
    size = np.linalg.norm(X, axis=0)
    varies = size > 0
    size[~varies] = 1
    X /= size
    _, spread, axes = np.linalg.svd(np.linalg.qr(X, mode="r"), full_matrices=False)
    axes *= varies
    # A column's rounding error is relative to its size before it was centred.
    kept = spread > 2e-14 * np.abs(axes) @ (np.linalg.norm(objective.X, axis=0) / size) + 1e-14
    spread, axes = spread[kept, None], axes[kept]
    to_old = axes / spread / size
    # Only the columns that depend on others have a choice of weights. Project out its free part.
    tied = np.flatnonzero(varies & (np.square(axes).sum(axis=0) < 1 - 1e-10))
    tied = tied[np.argsort(-size[tied])]  # QR keeps small rows accurate if the large come first
    rank = len(axes) - varies.sum() + len(tied)
    span = np.linalg.svd(axes[:, tied], full_matrices=False)[2][:rank] * size[tied]
    basis, shortest = np.linalg.qr(span.T)[0], to_old.copy()
    shortest[:, tied] = to_old[:, tied] @ basis @ basis.T
    # Between columns of vastly different size, rounding can make that change the fit.
    to_new = spread * axes * size
    harmless = np.allclose(shortest @ to_new.T, np.eye(len(axes)), atol=1e-4)
    return mean, shortest if harmless else to_old, to_new


def _fit_in(
    objective: Objective,
    origin: Floats,
    to_old: Floats,
    to_new: Floats,
    start: Fit | None,
    max_iter: int,
    tol: float,
) -> Fit:
    """Fit weights V on new features, where W = V to_old and V = W to_new'."""
    if start is not None:
        intercept = start.intercept + start.weights @ origin
        start = Fit(start.weights @ to_new.T, intercept, start.steps)
        max_iter -= start.steps
    fit = _fit(replace(objective, X=(objective.X - origin) @ to_old.T), start, max_iter, tol)
    weights = fit.weights @ to_old
    return fit._replace(weights=weights, intercept=fit.intercept - weights @ origin)
