"""What the estimators share: reading scikit-learn's arguments, and predicting by a network."""

import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import log_softmax
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from bnbook.cpds import CPD, Input
from bnbook.errors import check_range, unknown
from bnbook.inference.exact import conditional, log_joint
from bnbook.labels import unused_name
from bnbook.network import Network
from bnbook.types import Floats, Ints, State
from bnbook.variables import Data

# `Estimator._finite` takes the place of scikit-learn's check, which does not name the column.
CHECKS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": False}

Node = TypeVar("Node", bound=CPD)


class Estimator(BaseEstimator):  # type: ignore[misc]
    """A scikit-learn estimator that builds a network, fits it and keeps it as `network_`.

    The features are the node "x", whose columns keep their names or are x0, x1 and so on.
    The target is the node named after its Series, or "y".
    """

    _allow_nan: ClassVar[bool] = False  # whether NaN in X is a missing value, or is refused
    network_: Network

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._allow_nan
        return tags

    def _training(self, X: ArrayLike, y: ArrayLike, **checks: Any) -> tuple[Floats, Any]:
        """Check a training set, and name its nodes. The `checks` go to `validate_data`."""
        name = getattr(y, "name", None)
        rows, y = validate_data(self, X, y, **CHECKS | checks)
        self._target = self._unused(name if isinstance(name, str) else "y")
        return self._finite(rows), y

    def _unlabelled(self, X: ArrayLike, **checks: Any) -> Floats:
        """Check a training set that has no target."""
        rows = self._finite(validate_data(self, X, **CHECKS | checks))
        if self._allow_nan and np.isnan(rows[0]).any() and (empty := np.isnan(rows).all(0)).any():
            name = self._columns[empty.argmax()]
            raise ValueError(f"The column {name!r} is missing in every row. Drop it.")
        return rows

    def _features(self, X: ArrayLike, **checks: Any) -> Floats:
        """Check samples to be predicted."""
        check_is_fitted(self, "network_")
        return self._finite(validate_data(self, X, reset=False, **CHECKS | checks))

    def _data(self, X: ArrayLike) -> Data:
        """Check samples to be predicted, and return them as evidence for the network."""
        rows = self._features(X)
        return Data(len(rows), {self._input: rows}, labels=pd.RangeIndex(len(rows)))

    def _finite(self, rows: Floats) -> Floats:
        """Refuse infinity, and NaN unless it is allowed, naming the column."""
        if not np.isfinite(np.einsum("ij->", rows)):  # one pass, with no copy
            bad = np.isinf(rows) if self._allow_nan else ~np.isfinite(rows)
            if bad.any():
                row, column = np.argwhere(bad)[0]
                kind = "NaN" if np.isnan(rows[row, column]) else "infinity"
                fault = f"Input X contains {kind} in the column {self._columns[column]!r}."
                raise ValueError(f"{fault} Drop those rows, or impute the values.")
        return rows

    @property
    def _columns(self) -> list[str]:
        """The names of the features."""
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return [f"x{i}" for i in range(self.n_features_in_)]

    def _on_columns(self, cpd: Node) -> Node:
        """Give a CPD the features as its columns."""
        return cpd.replace(columns=tuple(self._columns))

    def _given_features(self, cpd: CPD) -> Network:
        """Build the network x -> y, in which the features are an input."""
        return Network({self._input: self._on_columns(Input()), self._target: cpd})

    @property
    def _input(self) -> str:
        """The name of the node that holds all the features."""
        return self._unused("x", getattr(self, "_target", ""))

    @property
    def _cpd(self) -> Any:
        """The target's fitted CPD."""
        return self._net[self._target]

    @property
    def _net(self) -> Any:
        """The network, or scikit-learn's refusal if the estimator is not yet fitted."""
        check_is_fitted(self, "network_")
        return self.network_

    def _unused(self, name: str, *taken: str) -> str:
        """Lengthen a node's name until no feature has it."""
        return unused_name(name, self._columns, taken)


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """An estimator whose `transform` gives `_n_features_out` numbered columns."""


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """An estimator whose target is continuous, and has the features as its parent."""

    def _measured(self, X: ArrayLike, y: ArrayLike, weights: Any, **checks: Any) -> Data:
        """Check a training set, and return it as values of the two nodes."""
        rows, targets = self._training(X, y, **checks)
        values = {
            self._input: rows,
            self._target: np.asarray(targets, float).reshape(len(rows), -1),
        }
        return Data(len(rows), values, row_weights(weights, len(rows)))

    def _mean(self, X: ArrayLike) -> Floats:
        """Return the mean of the target's CPD, shape (samples, columns of y)."""
        return np.asarray(self._cpd.moments(self._data(X))[0])

    def predict(self, X: ArrayLike) -> Floats:
        """Return the mean of y for each sample.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        """
        means = self._mean(X)
        return means[:, 0] if means.shape[1] == 1 else means


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """An estimator whose target is discrete. It predicts by exact inference in its network."""

    def _labelled(self, X: ArrayLike, y: ArrayLike, **checks: Any) -> tuple[Floats, Ints]:
        """Check the training set, set `classes_`, and return each sample's class as a code."""
        rows, labels = self._training(X, y, **checks)
        codes, self.classes_ = pd.factorize(labels, sort=True)
        check_classification_targets(self.classes_.repeat(3))  # the distinct labels are enough
        return rows, codes.astype(np.min_scalar_type(-len(self.classes_) - 1))

    @property
    def _states(self) -> list[State]:
        """The classes, as the states of a node."""
        return list(self.classes_.tolist())

    def _class_weights(self, codes: Ints, weights: Floats | None) -> Floats:
        """Read `class_weight` as a number for each class."""
        given, states = self.class_weight, self._states
        if isinstance(given, str) and given == "balanced":
            totals = np.bincount(codes, weights)
            return np.asarray(totals.mean() / np.where(totals > 0, totals, np.inf))
        if not isinstance(given, Mapping):
            raise ValueError(f'class_weight must be "balanced" or a dict, not {given!r}.')
        strange = [label for label in given if label not in states]
        # A fold may lack a class, so an extra label is a typo only if another is left out.
        if strange and any(state not in given for state in states):
            raise unknown("class", strange[0], states, " in class_weight")
        # `tolist` unwraps an array of no dimensions.
        each = [np.asarray(given.get(state, 1)).tolist() for state in states]
        for state, weight in zip(states, each, strict=True):
            check_range(f"The class_weight of {state!r}", weight)
        return np.array(each, float)

    def _log_joint(self, X: ArrayLike) -> Floats:
        """Return log p(x, y), or log p(y | x) if x is an input, with a column for each class."""
        return log_joint(self._net, self._data(X), [self._target])

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return p(y | x), with a column for each of `classes_`.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        """
        return conditional(self._net, self._data(X), [self._target])

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """Return log p(y | x), which stays accurate where the probability underflows.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        """
        logs = self._log_joint(X)
        if np.isneginf(logs).all(axis=1).any():
            self.predict_proba(X)  # refuses the row that cannot happen
        return np.asarray(log_softmax(logs, axis=1))

    def predict(self, X: ArrayLike) -> Any:
        """Return the most probable class of each sample.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


def generator(random_state: Any) -> np.random.Generator:
    """Read scikit-learn's `random_state`. None draws on the state that `np.random.seed` sets."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        random_state = check_random_state(random_state).randint(2**31 - 1, size=4)
    return np.random.default_rng(random_state)


def warn_if_unconverged(converged: bool, tol: float, rounds: int, limit: str = "max_iter") -> None:
    """Say if a fit ran out of rounds. With a `tol` of zero, that is what was asked for."""
    if tol and not converged:
        message = f"The fit has not converged after {rounds} rounds. Raise {limit} or tol."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def row_weights(sample_weight: ArrayLike | None, n: int) -> Floats | None:
    """Check scikit-learn's `sample_weight`."""
    if sample_weight is None:
        return None
    given = np.full(n, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (n,):
        raise ValueError(f"sample_weight must have shape {(n,)}, not {weights.shape}.")
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must not be negative, and its weights cannot all be zero.")
    return np.asarray(weights)
