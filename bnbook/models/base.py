"""What the estimators share: reading scikit-learn's arguments, and naming a network's nodes."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from bnbook.cpds import CPD
from bnbook.errors import check_range, unknown
from bnbook.models.plain import headings_of, plain_table, plain_target
from bnbook.network import Network
from bnbook.parallel import over_chunks
from bnbook.statistics.moments import NotFinite
from bnbook.types import Array, Floats, Ints, State

# `Estimator._finite` takes the place of scikit-learn's check, which does not name the column.
DEFAULT_CHECKS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": False}
# Where single precision is allowed, each chunk is converted as it is used, to spare a copy.
FLOATS = [np.float64, np.float32]
AS_GIVEN: dict[str, Any] = {"dtype": FLOATS, "ensure_all_finite": False}
FEW_LABELS = 2000  # sorting so few is quicker than setting up a hash table

Node = TypeVar("Node", bound=CPD)


class Estimator(BaseEstimator):  # type: ignore[misc]
    """A scikit-learn estimator that builds a network, fits it and keeps it as `network_`.

    The features are the node "x", whose columns keep their names or are x0, x1 and so on.
    The target is the node named after its Series, or "y".
    """

    network_: Network

    def _training(self, X: ArrayLike, y: ArrayLike, **checks: Any) -> tuple[Floats, Any]:
        """Check the training set, and name its nodes."""
        name, rows = getattr(y, "name", None), plain_table(X, checks)
        if rows is None:
            rows, y = validate_data(self, X, y, **DEFAULT_CHECKS | checks)
        else:
            own = {key: checks[key] for key in checks.keys() & {"multi_output", "y_numeric"}}
            y = validate_data(self, y=y, **own) if (plain := plain_target(y)) is None else plain
            if np.shape(y)[0] != len(rows):
                check_consistent_length(rows, y)  # slow, so called only for its refusal
            self._note_columns(X, rows)
        self._target = self._unused(name if isinstance(name, str) else "y")
        return np.asarray(rows) if "ensure_all_finite" in checks else self._finite(rows), y

    def _unlabelled(self, X: ArrayLike, **checks: Any) -> Floats:
        """Check a training set that has no target. NaN and infinity are left to the caller."""
        if (rows := plain_table(X, checks)) is None:
            return np.asarray(validate_data(self, X, **DEFAULT_CHECKS | checks))
        self._note_columns(X, rows)
        return rows

    def _note_columns(self, X: ArrayLike, rows: Floats) -> None:
        self.n_features_in_ = rows.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if headings := headings_of(X):
            self.feature_names_in_ = np.array(headings, object)

    def _features(self, X: ArrayLike, **checks: Any) -> Floats:
        """Check rows to be predicted."""
        check_is_fitted(self)
        rows, names = plain_table(X, checks), list(vars(self).get("feature_names_in_", ()))
        if rows is None or rows.shape[1] != self.n_features_in_ or headings_of(X) != names:
            rows = np.asarray(validate_data(self, X, reset=False, **DEFAULT_CHECKS | checks))
        return rows if "ensure_all_finite" in checks else self._finite(rows)

    def _finite(self, X: Array, result: Floats | None = None) -> Floats:
        """Refuse NaN and infinity by column. A `result` that they would spoil saves a pass."""
        X = np.asarray(X)
        if X.dtype.kind != "f":
            return X
        with np.errstate(all="ignore"):
            total = (X @ np.ones(X.shape[1], X.dtype) if result is None else result).sum()
        if not math.isfinite(total) and not (finite := np.isfinite(X).all(axis=0)).all():
            column = int(finite.argmin())
            raise ValueError(
                f"Input X contains {'NaN' if np.isnan(X[:, column]).any() else 'infinity'} in the "
                f"column {self._columns[column]!r}. Drop those rows, or fill them in."
            )
        return X

    @contextmanager
    def _finding_non_finite(self, X: Floats) -> Iterator[None]:
        """Leave it to the moments to notice NaN and infinity, and then name the column."""
        try:
            yield
        except NotFinite:
            self._finite(X)
            raise

    @property
    def _columns(self) -> list[str]:
        """The names of the features."""
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return list(_numbered(self.n_features_in_))

    def _on_columns(self, cpd: Node) -> Node:
        """Give a CPD the features as its columns. Their names need no second check."""
        return cpd.replace(columns=tuple(self._columns))

    @property
    def _input(self) -> str:
        """The name of the node that holds all the features."""
        return self._unused("x", getattr(self, "_target", None))

    def _unused(self, name: str, *taken: str | None) -> str:
        """Lengthen a node's name until no feature has it."""
        named = hasattr(self, "feature_names_in_") or name[1:].isdigit()
        names = {*(self._columns if named else ()), *taken}
        while name in names:
            name += "_"
        return name


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """An estimator whose target is discrete. A subclass gives `predict_proba`."""

    def _labelled(self, X: ArrayLike, y: ArrayLike, **checks: Any) -> tuple[Floats, Ints]:
        """Check the training set, set `classes_`, and return each row's class as a code."""
        X, labels = self._training(X, y, **checks)
        if labels.dtype.kind in "biu" and len(labels) < FEW_LABELS:
            self.classes_, codes = np.unique(labels, return_inverse=True)
        else:
            codes, self.classes_ = pd.factorize(labels, sort=True, size_hint=64)
        if self.classes_.dtype.kind not in "biuU":
            check_classification_targets(self.classes_.repeat(3))  # the distinct labels are enough
        return X, codes.astype(np.min_scalar_type(-len(self.classes_) - 1))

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
            raise ValueError(
                f'class_weight must be "balanced" or {{class: weight}}, not {given!r}.'
            )
        strange = [label for label in given if label not in states]
        # A fold may lack a class, so an extra label is a slip only if another is left out.
        if strange and any(state not in given for state in states):
            raise unknown("class", strange[0], states, " in class_weight")
        # `tolist` unwraps an array of no dimensions.
        each = [np.asarray(given.get(state, 1)).tolist() for state in states]
        for state, weight in zip(states, each, strict=True):
            check_range(f"The class_weight of {state!r}", weight)
        return np.array(each, float)

    def predict(self, X: ArrayLike) -> Any:
        """Return the most probable class of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


@lru_cache(maxsize=4)
def _numbered(count: int) -> tuple[str, ...]:
    return tuple(f"x{i}" for i in range(count))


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


def in_double(work: Callable[[Floats], Floats], rows: Array) -> Floats:
    """Apply `work`, which gives a result for each row, to the rows in double precision."""
    if rows.dtype == float:
        return work(rows)

    def converted(part: slice) -> list[Floats]:
        return [work(rows[part].astype(float))]

    parts = over_chunks(converted, len(rows), rows.shape[1] // 2, combine=operator.iadd)
    return np.concatenate(parts)


def projected(rows: Floats, centre: Floats, axes: Floats, far: bool, order: Any = "C") -> Floats:
    """Return (rows - centre) @ axes. Centring last is quicker, but cancels if that is `far`."""
    result = np.empty((len(rows), axes.shape[1]), order=order)

    def project(part: slice) -> None:
        some = rows[part].astype(float, copy=False)
        np.matmul(some - centre if far else some, axes, out=result[part])

    with np.errstate(invalid="ignore"):  # the result will show it
        if far or rows.dtype != float:
            over_chunks(project, *rows.shape, least=axes.shape[1])
        else:
            project(slice(None))
        if not far:
            result -= centre @ axes
    return result
