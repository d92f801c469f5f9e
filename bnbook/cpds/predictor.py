"""What the softmax and Poisson CPDs share: a linear predictor, fitted by Newton's method."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from bnbook.alignment import axis
from bnbook.cpds.bases import Basis, as_basis
from bnbook.cpds.cells import unseen_states
from bnbook.cpds.declarations import as_fixed, as_names, as_parameter
from bnbook.cpds.linear import LinearCPD
from bnbook.errors import check_count
from bnbook.labels import state_index
from bnbook.priors import GaussianPrior, LaplacePrior, WeightPrior
from bnbook.priors.shapes import sizes
from bnbook.solvers.glm import MAX_ITER, TOL, fit_glm
from bnbook.solvers.losses import Logistic, Loss, Multinomial, PoissonLoss
from bnbook.solvers.objective import Objective, scores
from bnbook.solvers.separation import Separated
from bnbook.statistics import Rows
from bnbook.statistics.base import tally
from bnbook.statistics.moments import Moments
from bnbook.types import Floats, frozen
from bnbook.variables import Data, Family, Variable

COEFFICIENTS = ("weights", "intercept")


@dataclass(eq=False, repr=False, kw_only=True)
class LinearPredictor(LinearCPD):
    """A CPD that depends on its parents only through η = intercept + weights @ features."""

    parameter_names: ClassVar[tuple[str, ...]] = COEFFICIENTS
    parameter_symbols = ("w",)
    prior_types = (GaussianPrior, LaplacePrior)
    separation: ClassVar[str]  # why the likelihood can lack a maximum
    n_iter = 0  # the steps that the last fit took

    weights: Any = None
    intercept: Any = None
    basis: Basis | None = None
    fixed: Sequence[str] = ()
    max_iter: int | None = None
    tol: float | None = None

    def __post_init__(self) -> None:
        own = vars(self)  # an attribute cannot be set twice
        own |= {name: as_parameter(name, own[name]) for name in self.parameter_names}
        own |= {"parents": as_names("parents", self.parents), "basis": as_basis(self.basis)}
        own["fixed"] = as_fixed(self.fixed, COEFFICIENTS)
        check_count("max_iter", 1 if self.max_iter is None else self.max_iter, least=1)
        if not 0 <= (self.tol or 0) < 1:
            raise ValueError(f"tol must be at least 0 and less than 1, not {self.tol!r}.")

    @property
    def _outputs(self) -> tuple[Variable, ...]:
        """The axes of the intercept. Two states need only the log-odds of the second."""
        if self.states is None:
            return ()
        scored = self.states[1:] if len(self.states) == 2 else self.states
        return (axis(self.family.node.name, scored),)

    @property
    def _loss(self) -> Loss:
        if self.states is None:
            return PoissonLoss()
        return Logistic() if len(self.states) == 2 else Multinomial()

    def attached(self, family: Family) -> Self:
        """Check the coefficients against the features, once their number is known."""
        cpd = super().attached(family)
        if not family.states_known:
            return cpd
        features = axis("feature", cpd.feature_names)
        return cpd._with_axes({"weights": (*cpd._outputs, features), "intercept": cpd._outputs})

    @property
    def n_parameters(self) -> int:
        """Count what is not fixed. Adding the same to every state's score changes nothing."""
        each = self.n_features * ("weights" not in self.fixed) + ("intercept" not in self.fixed)
        return each * (len(self.states) - 1 if self.states else 1)

    def predictor(self, data: Data) -> Floats:
        """Return η, shape (outputs, rows)."""
        return scores(self.theta, self.features(data))

    @property
    def theta(self) -> Floats:
        """A row for each output: its intercept, then its weights. Absent ones are zero."""
        theta = np.zeros((math.prod(sizes(self._outputs)), 1 + self.n_features))
        theta[:, 0] = 0 if self.intercept is None else self.intercept
        theta[:, 1:] = 0 if self.weights is None else self.weights
        return theta

    def with_theta(self, theta: Floats) -> Self:
        """Return this CPD with other coefficients, laid out as `theta` is."""
        theta = theta.reshape(*sizes(self._outputs), -1)
        return self.replace(intercept=frozen(theta[..., 0]), weights=frozen(theta[..., 1:]))

    def objective(self, data: Data, prior: WeightPrior | None) -> Objective:
        """Return minus the log-posterior of `theta` given complete rows, up to a constant."""
        X, y = self.features(data), data.of(self.family.node).ravel()
        is_weight = np.arange(1 + X.shape[1]) > 0
        free = np.where(is_weight, "weights" not in self.fixed, "intercept" not in self.fixed)
        strength = float(prior.strength if prior else 0) * (is_weight & free)
        ridge = strength * isinstance(prior, GaussianPrior)
        free = np.tile(free, (len(self.theta), 1))
        return Objective(self._loss, X, y, data.row_weights, free, ridge, lasso=strength - ridge)

    def _newton(self, data: Data, prior: WeightPrior | None) -> Self:
        """Fit the coefficients that are not fixed, starting from any that the CPD has."""
        objective, theta = self.objective(data, prior), self.theta
        self._check_basis(lambda: Moments.of([objective.X], data.weights))
        max_iter, tol = self.max_iter or MAX_ITER, max(self.tol or TOL, TOL)
        try:
            found, steps, converged = fit_glm(objective, theta, max_iter, tol)
        except Separated:
            raise ValueError(
                f"No finite maximum-likelihood estimate exists for {self.family.describe()}: "
                f"{self.separation}, so the likelihood rises for ever as the weights grow. Use a "
                "prior, such as prior=bn.GaussianPrior(1), or an estimator's penalty."
            ) from None
        if not converged:
            message = f"The fit of {self.family.describe()} had not converged after {steps:,}"
            warnings.warn(f"{message} steps. Raise max_iter.", stacklevel=2)
        return self.with_theta(np.where(objective.free, found, theta)).replace(n_iter=steps)

    def log_prior(self, prior: WeightPrior) -> float:
        """Return minus the penalty on the weights."""
        if self.weights is None or "weights" in self.fixed:
            return 0.0
        return -float(prior.penalty(self.weights).sum())

    def unseen(self, statistics: Rows) -> list[tuple[int, ...]]:
        """List a cell for each state of a parent that no row shows."""
        data = statistics.data(self.family)
        weights = [tally(data, [p], data.weights) for p in self.family.parents if p.discrete]
        return [] if "weights" in self.fixed else unseen_states(weights)

    def to_frame(self) -> pd.DataFrame:
        """Label the coefficients: a row for the intercept and each feature."""
        self.check_labelled()
        name = self.family.node.name
        columns = state_index(self._outputs) if self.states else [f"log rate of {name}"]
        return pd.DataFrame(self.theta.T, ["intercept", *self.feature_names], columns)
