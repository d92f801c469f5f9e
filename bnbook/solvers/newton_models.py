"""The quadratic models whose minimum Newton's method steps towards."""

from collections import deque

import numpy as np

from bnbook.errors import MAX_CELLS
from bnbook.solvers.lasso import lasso
from bnbook.solvers.lbfgs import Solve, corrected
from bnbook.solvers.objective import Objective, Point
from bnbook.types import Floats


class QuadraticModel:
    """The minimum is at θ - H⁻¹g, for the gradient g and the Hessian H.

    A Hessian can cost many gradients. So an old one is kept, and corrected by the gradients seen
    since (L-BFGS), until progress is slow and those gradients have cost as much as a new one.
    """

    def __init__(self, objective: Objective, solve: Solve | None) -> None:
        self.objective, self.age = objective, 0
        self.history: deque[tuple[Floats, Floats]] = deque(maxlen=12)
        size = len(objective.X) if objective.by_rows else objective.free.sum()
        self.cost = objective.hessian_cost if size**2 < MAX_CELLS / 4 else np.inf
        self.rough = solve is None and self.cost > 8
        self.borrowed = self.rough or solve is not None
        self.solve = _inverse_diagonal(objective) if self.rough else solve

    def minimum(self, point: Point) -> Floats:
        """Take the Newton step, with an H that agrees with the latest changes of gradient."""
        if self.solve is None:
            self.solve = inverse_hessian(self.objective, point.theta)
            self.rough, self.borrowed, self.age = False, False, 0
            self.history.clear()
        free, solve, size = self.objective.free, self.solve, 1.0
        if self.rough and self.history:  # the last step shows the size that the diagonal lacks
            step, change = self.history[-1]
            size = float(step @ change / (change @ solve(change)))
        target = point.theta.copy()
        target[free] -= corrected(lambda g: size * solve(g), self.history, point.gradient[free])
        return target

    def learn(self, old: Point, new: Point, slow: bool) -> None:
        """Note how a step changed the gradient, or else give up the Hessian."""
        self.age += 1
        if self.age >= self.cost and (slow or self.cost < 1):
            self.solve = None
            return
        free = self.objective.free
        step, change = (new.theta - old.theta)[free], (new.gradient - old.gradient)[free]
        if step @ change > 0:
            self.history.append((step, change))

    def renew(self) -> bool:
        """Give up a borrowed or old Hessian, if a true one is within reach. Tell whether it was."""
        stale = self.cost < 100 and (self.borrowed or self.age > 0)
        if stale:
            self.solve = None
        return stale


class LassoModel:
    """The quadratic model plus the lasso term, over the weights that may be nonzero."""

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.rows = objective.sample  # those that the Hessian is taken from

    def minimum(self, point: Point) -> Floats:
        """Solve a lasso problem. The weights pulled hardest join in, at most doubling the rest."""
        (theta, _, gradient), strength = point, self.objective.lasso
        pull = np.where(theta != 0, np.inf, np.abs(gradient))
        pull[:, 0] = np.inf
        most = min(pull.size, max(64, 2 * int(np.isinf(pull).sum())))
        among = self.objective.free & (pull > strength) & (pull >= np.sort(pull, axis=None)[-most])
        H = self.rows.hessian(theta, among)
        if not H.diagonal().all():
            H = self.objective.hessian(theta, among)
        np.fill_diagonal(H, H.diagonal() * (1 + 1e-13))
        target, penalised = theta.copy(), np.nonzero(among)[1] > 0
        cross = H @ theta[among] - gradient[among]
        target[among] = lasso(H, cross, np.where(penalised, strength, 0.0), theta[among])
        return target

    def learn(self, old: Point, new: Point, slow: bool) -> None:
        """Use all the rows once a sample is not enough."""
        if slow:
            self.renew()

    def renew(self) -> bool:
        """Give up the sample. Tell whether it was in use."""
        sampled, self.rows = self.rows is not self.objective, self.objective
        return sampled


def inverse_hessian(objective: Objective, theta: Floats) -> Solve:
    """Factor the Hessian at θ."""
    if objective.by_rows:
        return _inverse_by_rows(objective, theta)
    return _inverse(objective.hessian(theta, objective.free))


def _inverse_by_rows(objective: Objective, theta: Floats) -> Solve:
    """Use (A'A + λI)⁻¹ = (I - A'(AA' + λI)⁻¹A) / λ, where A holds the weighted rows.

    Measured from their weighted mean, the rows leave the intercept a problem of its own.
    """
    (X, products), variances = objective.inner_products, objective.variances(theta)
    total, root = max(variances.sum(), 1e-100), np.sqrt(variances)
    mean = variances @ X / total * objective.intercept
    shift = X @ mean - mean @ mean / 2
    inner = products - shift
    inner -= shift[:, None]
    inner *= root
    inner *= root[:, None]
    inner.flat[:: len(X) + 1] += objective.ridge
    solve = _inverse(inner)

    def inverse(gradient: Floats) -> Floats:
        level, pull = np.split(gradient, [int(objective.intercept)])
        pull = pull - level.sum() * mean
        shares = root * solve(root * (X @ pull - mean @ pull))
        step = (pull - shares @ X + shares.sum() * mean) / objective.ridge
        return np.append(level / total - mean @ step, step)

    return inverse


def _inverse(H: Floats) -> Solve:
    """Factor H, which is overwritten. A unit diagonal makes the columns' units irrelevant."""
    from scipy.linalg.blas import dtrsv

    scale = 1 / np.sqrt(np.maximum(H.diagonal(), 1e-100))
    H *= scale
    H *= scale[:, None]
    for power in range(-15, 4, 2):
        H.flat[:: len(H) + 1] = 1 + 10.0**power
        try:
            upper = np.linalg.cholesky(H.T).T
            break
        except np.linalg.LinAlgError:
            continue  # singular to working precision
    return lambda g: scale * dtrsv(upper, dtrsv(upper, scale * g, trans=1))


def _inverse_diagonal(objective: Objective) -> Solve:
    """Stand in for a costly Hessian, allowing only for the sizes of the columns."""
    n, d = objective.X.shape
    squares = objective.squares.copy()
    if d > n:  # equal scales keep the weights in the span of the rows, where they belong
        squares[1:] = squares[1:].mean()
    variance = objective.weights.mean() / 50  # a guess, which matters only beside the ridge
    diagonal = np.broadcast_to(variance * squares + objective.ridge, objective.free.shape)
    inverse = 1 / diagonal[objective.free]
    return lambda g: inverse * g
