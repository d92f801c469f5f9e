"""What the softmax and Poisson CPDs share: a linear predictor, fitted by Newton's method."""

import math
import warnings
from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from bnbook.cpds.base import CPD
from bnbook.cpds.bases import Basis, as_basis, count_features, expand, name_features
from bnbook.cpds.declarations import as_fixed, as_parameter, shaped
from bnbook.errors import check_count, check_size
from bnbook.priors import GaussianPrior, LaplacePrior, WeightPrior
from bnbook.solvers.glm import MAX_ITER, TOL, Fit, fit_glm
from bnbook.solvers.losses import Loss
from bnbook.solvers.objective import Objective
from bnbook.solvers.separation import Separated
from bnbook.statistics import Rows
from bnbook.types import Array, Floats, frozen
from bnbook.variables import Data, Family

COEFFICIENTS = ("weights", "intercept")


class LinearPredictor(CPD):
    """A CPD that depends on its parents only through η = intercept + weights @ features.

    The features follow the order of the parents: the columns of a continuous one, and for a
    discrete one an indicator of each state but the first. The features of a basis come first.
    """

    parameter_names: ClassVar[tuple[str, ...]] = COEFFICIENTS
    parameter_symbols = ("w",)
    prior_types = (GaussianPrior, LaplacePrior)
    separation: ClassVar[str]  # why the likelihood can lack a maximum
    n_iter = 0  # the steps that the last fit took

    def _declare(
        self,
        weights: Any,
        intercept: Any,
        basis: Basis | None,
        fixed: Any,
        max_iter: int | None,
        tol: float | None,
    ) -> None:
        self.weights = as_parameter("weights", weights)
        self.intercept = as_parameter("intercept", intercept)
        self.basis, self.fixed = as_basis(basis), as_fixed(fixed, COEFFICIENTS)
        self.max_iter, self.tol = max_iter, tol
        if max_iter is not None:
            check_count("max_iter", max_iter, least=1)
        if tol is not None and not 0 <= tol < 1:
            raise ValueError(f"tol must be at least 0 and less than 1, not {tol!r}.")
        for name in self.fixed:
            if getattr(self, name) is None:
                raise ValueError(f"fixed names the {name}, so give a value for the {name}.")

    @property
    @abstractmethod
    def _outputs(self) -> tuple[int, ...]:
        """The shape of the intercept."""

    @property
    def n_features(self) -> int:
        """The number of weights for each output."""
        indicators = sum(size - 1 for size in self.family.parent_shape)
        return count_features(self.basis, self.family) + indicators

    def attached(self, family: Family) -> Self:
        """Check the coefficients against the features, once their number is known."""
        cpd = self.replace(family=family)
        if not family.settled:
            return cpd
        outputs, d = cpd._outputs, cpd.n_features
        given = {"weights": frozen(np.zeros((*outputs, 0)))} if not d else {}
        for name, own in zip(COEFFICIENTS, [(*outputs, d), outputs], strict=True):
            if (values := getattr(self, name)) is not None and values.size + math.prod(own):
                given[name] = shaped(name, values, (), own, family)
        return cpd.replace(**given)

    @property
    def n_parameters(self) -> int:
        """Count what is not fixed. Adding the same to every state's score changes nothing."""
        each = self.n_features * ("weights" not in self.fixed) + ("intercept" not in self.fixed)
        return each * (len(self.states) - 1 if self.states else 1)

    def features(self, data: Data) -> Floats:
        """Return the numbers that the weights multiply, shape (rows, features)."""
        parents = self.family.parents
        blocks = [] if self.basis is None else [expand(self.basis, data.numbers(parents))]
        for parent in parents:
            if parent.discrete:
                what = f"The set of indicators for {parent.name!r}"
                check_size(data.n * (parent.size - 1), what, "Merge some of its states.")
                blocks.append(data.of(parent)[:, None] == np.arange(1, parent.size))
            elif self.basis is None:
                blocks.append(data.of(parent))
        joined = blocks[0] if len(blocks) == 1 else np.hstack([np.empty((data.n, 0)), *blocks])
        return np.asarray(joined, float)

    @property
    def feature_names(self) -> list[str]:
        """A label for each feature."""
        names = [] if self.basis is None else name_features(self.basis, self.family)
        for parent in self.family.parents:
            if parent.discrete:
                names += [f"{parent.name} = {state}" for state in list(parent.codes)[1:]]
            elif self.basis is None:
                names += parent.columns
        return names

    def predictor(self, data: Data) -> Floats:
        """Return η, shape (outputs, rows)."""
        weights, intercept = self._coefficients
        eta = weights @ self.features(data).T
        eta += intercept[:, None]
        return eta

    @property
    def _coefficients(self) -> tuple[Floats, Floats]:
        """The weights and the intercept, with an axis for the outputs. Absent ones are zero."""
        k = math.prod(self._outputs)
        weights = np.zeros((k, self.n_features)) if self.weights is None else self.weights
        intercept = np.zeros(k) if self.intercept is None else self.intercept
        return np.atleast_2d(weights), np.atleast_1d(intercept)

    def _newton(self, loss: Loss, data: Data, y: Array, prior: WeightPrior | None) -> Self:
        """Fit the free coefficients. The fixed ones add a known offset to η."""
        X, (weights, intercept) = self.features(data), self._coefficients
        held, level = "weights" in self.fixed, "intercept" in self.fixed
        offset = np.broadcast_to(intercept[:, None] * level, (len(intercept), data.n))
        if held:
            offset, X = offset + weights @ X.T, X[:, :0]
        strength = prior.strength if prior and X.shape[1] else 0.0
        ridge, lasso = (0.0, strength) if isinstance(prior, LaplacePrior) else (strength, 0.0)
        shift = offset if held or (level and intercept.any()) else None
        objective = Objective(loss, X, y, data.row_weights, shift, not level, ridge, lasso)
        known = self.weights is not None and self.intercept is not None and not held
        start = Fit(weights, intercept * (not level)) if known else None
        try:
            fit = fit_glm(objective, start, self.max_iter or MAX_ITER, max(self.tol or TOL, TOL))
        except Separated:
            raise ValueError(
                f"No finite maximum-likelihood estimate exists for {self.family.describe()}: "
                f"{self.separation}, so the likelihood rises for ever as the weights grow. Use a "
                "prior, such as prior=bn.GaussianPrior(1), or an estimator's penalty."
            ) from None
        if not fit.converged:
            message = f"The fit of {self.family.describe()} had not converged after {fit.steps:,}"
            warnings.warn(f"{message} steps. Raise max_iter.", stacklevel=2)
        found = {
            "weights": frozen(fit.weights.reshape(*self._outputs, X.shape[1])),
            "intercept": frozen(fit.intercept.reshape(self._outputs)),
        }
        return self.replace(n_iter=fit.steps, **{n: found[n] for n in found.keys() - self.fixed})

    def log_prior(self, prior: WeightPrior) -> float:
        """Return minus the penalty on the weights."""
        return (
            0.0 if "weights" in self.fixed else -float(prior.penalty(self._coefficients[0]).sum())
        )

    def unseen(self, statistics: Rows) -> list[tuple[int, ...]]:
        """List a cell for each state of a parent that no row shows."""
        shape, cells = self.family.parent_shape, []
        codes = [values for values in statistics.values[:-1] if values.ndim == 1]
        for axis, (column, size) in enumerate(zip(codes, shape, strict=True)):
            for code in np.flatnonzero(np.bincount(column, statistics.weights, size) == 0).tolist():
                cells.append(tuple(code * (i == axis) for i in range(len(shape))))
        return [] if "weights" in self.fixed else cells

    def to_frame(self) -> pd.DataFrame:
        """Label the coefficients: a row for the intercept and each feature."""
        self.check_labelled()
        weights, intercept = self._coefficients
        name, states = self.family.node.name, list(self.states or ())
        columns = (
            pd.Index(states[-len(weights) :], name=name) if states else [f"log rate of {name}"]
        )
        values = np.vstack([intercept, weights.T])
        return pd.DataFrame(values, ["intercept", *self.feature_names], columns)
