"""Damped Newton's method: go to the minimum of a quadratic model, or part of the way there."""

from typing import NamedTuple

import numpy as np

from bnbook.solvers.lbfgs import Solve
from bnbook.solvers.newton_models import LassoModel, QuadraticModel
from bnbook.solvers.objective import Objective, Point
from bnbook.types import Floats

ROUNDING = 1e-13  # the relative error to allow in a long sum
FAST = 0.02  # an old Hessian is good while each step cuts the remaining gain by this factor
FLAT_STEPS = 40  # how far to follow a slope that is too gentle to show in the objective


class Result(NamedTuple):
    """Where the steps ended."""

    theta: Floats
    steps: int
    converged: bool
    last: Point  # the last point at which the objective was evaluated


def newton(
    objective: Objective,
    point: Point,
    max_iter: int,
    tol: float,
    solve: Solve | None = None,
    floor: float = 0.0,
) -> Result:
    """Go down until a step would gain less than tol² of the objective, or it is below a floor."""
    model = LassoModel(objective) if objective.lasso else QuadraticModel(objective, solve)
    gain, flat = np.inf, 0
    for steps in range(1, max_iter + 1):
        target = model.minimum(point)
        before, gain = gain, -objective.slope(point.gradient, point.theta, target)
        reach = objective.reach(target - point.theta)
        if gain <= tol**2 * point.value:
            if reach**2 <= tol:  # too short a step to need checking
                return Result(target, steps, True, point)
            flat += 1
        # Where the curvature all but vanishes, the model's minimum is absurdly far off.
        length = 1.0 if reach < 10 else min(1.0, (10 + objective.reach(point.theta)) / reach)
        new, length = _damped(objective, point, target, gain, length)
        if length < 0.1 and model.renew():  # the model was a stand-in, and a poor one
            point = new
            continue
        if new is point or new.value <= floor or flat > FLAT_STEPS:
            return Result(new.theta, steps, True, new)
        model.learn(point, new, slow=gain > FAST * before or length < 1)
        point = new
    return Result(point.theta, max_iter, False, point)


def _damped(
    objective: Objective, old: Point, target: Floats, gain: float, length: float
) -> tuple[Point, float]:
    """Shorten a step until it goes downhill. Return the old point if none does."""
    for attempt in range(20 if gain > 0 else 0):
        new = objective.at(old.theta + length * (target - old.theta))
        if new.value <= old.value * (1 + ROUNDING) - 1e-4 * length * gain:
            return new, length
        # A convex function that is still falling has fallen, even if rounding hides that.
        if new.value < np.inf and objective.slope(new.gradient, old.theta, new.theta) < 0:
            return new, length
        length /= 2 ** (1 + attempt // 3)
    return old, 0.0
