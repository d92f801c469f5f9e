"""Any network, given or learnt, as a scikit-learn estimator that takes text and missing values."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from bnbook.cpds import Input
from bnbook.cpds.declarations import as_names
from bnbook.frames.reading import distinct_values, read_rows
from bnbook.inference.exact import best_guesses, conditional, log_joint
from bnbook.labels import as_state, code_of
from bnbook.learning import fit
from bnbook.learning.updates import Priors
from bnbook.models.base import Classifier, Estimator, generator, row_weights
from bnbook.network import Network
from bnbook.priors import BDeu
from bnbook.structure.columns import headings
from bnbook.structure.constraints import Edges
from bnbook.structure.learning import learn_structure
from bnbook.types import Floats, State
from bnbook.variables import Data


class NetworkEstimator(Estimator):
    """What the two estimators share. The columns of X and y are the network's own nodes."""

    _allow_nan = True

    def __init__(
        self,
        net: Network | None = None,
        *,
        prior: Priors = None,
        hidden: str | Sequence[str] | None = None,
        required: Edges = (),
        forbidden: Edges = (),
        max_parents: int | None = None,
        continuous: str | Sequence[str] = (),
        random_state: Any = 0,
    ) -> None:
        self.net, self.prior, self.hidden, self.random_state = net, prior, hidden, random_state
        self.required, self.forbidden = required, forbidden
        self.max_parents, self.continuous = max_parents, continuous

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        return tags

    def _table(self, X: Any, reset: bool) -> pd.DataFrame:
        """Check X, leaving a DataFrame's columns as they are."""
        if not reset:
            check_is_fitted(self, "network_")
        checks = {"dtype": None, "ensure_all_finite": False, "ensure_min_samples": 1 + reset}
        if frame := isinstance(X, pd.DataFrame):
            X = X.set_axis(headings(X.columns), axis=1)
        X = validate_data(self, X, reset=reset, skip_check_array=frame, **checks)
        return pd.DataFrame(X).set_axis(self._columns, axis=1)

    def _read(self, X: ArrayLike, y: Any, dtype: Any) -> tuple[pd.DataFrame, Any]:
        """Check a training set, and name the target's node."""
        y = y.squeeze(axis=1) if isinstance(y, pd.DataFrame) else y
        rows, name = self._table(X, reset=True), getattr(y, "name", None)
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        if np.any(pd.isna(y)):
            raise ValueError("Input y contains NaN. Only X may have NaN, so drop those rows.")
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)
        check_consistent_length(rows, y)
        # A number is a heading only if it fits: pandas also numbers columns that have no names.
        fits = name is not None and str(name) not in rows and str(name) in (self.net or [str(name)])
        if not (isinstance(name, str) or fits):
            present = {*rows, *as_names("hidden nodes", self.hidden or ())}
            nodes = self.net.node_of_column if self.net else {}
            absent = [node for column, node in nodes.items() if present.isdisjoint([column, node])]
            name = absent[0] if len(absent) == 1 else self._unused("y")
        if (name := str(name).strip()) in rows:
            raise ValueError(f"X has the target's own column, {name!r}. Drop it from X.")
        self._target = self.net.variable(name).name if self.net else name
        return rows, y

    def _fit(self, rows: pd.DataFrame, sample_weight: ArrayLike | None, numeric: bool) -> None:
        """Learn the graph unless it is given, and fit it."""
        if (weights := row_weights(sample_weight, len(rows))) is not None:
            rows, weights = rows[weights > 0], weights[weights > 0]
        net, rng = self.net, generator(self.random_state)
        if net is None:
            options = {n: getattr(self, n) for n in ("required", "forbidden", "max_parents")}
            empty = set(rows.columns[rows.isna().all()])  # as a rare column may be, in one fold
            rows = rows.drop(columns=list(empty))
            for kind in "required", "forbidden":
                options[kind] = [e for e in options[kind] or () if empty.isdisjoint(headings(e))]
            continuous = sorted({*headings(self.continuous), *[self._target] * numeric} - empty)
            net = learn_structure(rows, weights=weights, continuous=continuous, seed=rng, **options)
        if net.variable(self._target).discrete == numeric:
            other = "NetworkClassifier" if numeric else "NetworkRegressor"
            raise ValueError(
                f"The CPD of {self._target!r} does not suit this estimator. Use {other}."
            )
        smoothing = {name: BDeu() for name in net if isinstance(BDeu(), net[name].prior_types)}
        prior = smoothing if self.prior is None else self.prior
        self.network_ = fit(net, rows, prior, hidden=self.hidden, weights=weights, seed=rng)
        self._seen = {
            name: {self._code(name, label) for label in rows[name].dropna().unique()} - {-1}
            for name in self._columns
            if name in net and net.variable(name).discrete and not isinstance(net[name], Input)
        }

    def _code(self, name: str, label: State) -> int:
        """Find the state that a label names, or -1 if the node has none such."""
        with suppress(ValueError):
            return code_of(self.network_.variable(name), as_state(label))
        return -1

    def _data(self, X: ArrayLike) -> Data:
        """Read samples to be predicted. A state that training never showed is a missing value."""
        rows = self._table(X, reset=False)
        for name, seen in self._seen.items():
            positions, labels = distinct_values(rows[name])
            known = np.array([*(self._code(name, label) in seen for label in labels), False])
            rows[name] = rows[name].astype("category").where(known[positions])
        return read_rows(self.network_, rows, ignore=[self._target])


class NetworkClassifier(NetworkEstimator, Classifier):
    """Predict a discrete node of a network from the other columns, by exact inference.

    X may hold text and missing values. The target is the node that is named as y is or, if y has
    no name, the one node that has no column. A state that training never showed counts as missing.

    Parameters
    ----------
    net
        The network to fit. By default `learn_structure` finds one, from the training set alone.
    prior
        As in `fit`. By default each table gets ``BDeu(1)``, so that no new sample is impossible.
    hidden
        The latent variables of `net`, which have no column.
    required, forbidden, max_parents, continuous
        As in `learn_structure`, if no network is given.
    random_state
        Seeds the search and EM.

    Examples
    --------
    >>> from bnbook.models import NetworkClassifier
    >>> from sklearn.model_selection import cross_val_score
    >>> from bnbook.datasets import penguins
    >>> X = penguins().drop(columns="year")
    >>> y = X.pop("species")
    >>> bool(cross_val_score(NetworkClassifier(), X, y, cv=3).mean() > 0.97)
    True
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Any:
        """Fit the network to the columns of X and y together.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        y
            The target of each sample.
        sample_weight
            A weight for each sample. By default all are 1.
        """
        rows, labels = self._read(X, y, dtype=None)
        check_classification_targets(labels)
        codes, self.classes_ = pd.factorize(labels, sort=True)
        states = self._states
        # cross_val_predict replaces y by an array of the classes' numbers, in sorted order.
        if self.net and isinstance(y, np.ndarray) and y.dtype.kind == "i":
            words = sorted(s for s in self.net[self._target].states or () if isinstance(s, str))
            if not any(map(str.isdigit, words)) and set(states) <= set(range(len(words))):
                states = [words[number] for number in self.classes_]
        rows[self._target] = pd.Categorical.from_codes(codes, pd.Index(states))
        self._fit(rows, sample_weight, numeric=False)
        self._positions = [code_of(self.network_.variable(self._target), s) for s in states]
        return self

    def _log_joint(self, X: ArrayLike) -> Floats:
        data = self._data(X)
        return log_joint(self.network_, data, [self._target])[:, self._positions]

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return p(y | x), with a column for each of `classes_`.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        """
        data = self._data(X)
        probs = conditional(self.network_, data, [self._target])[:, self._positions]
        return np.asarray(probs / probs.sum(axis=1, keepdims=True))


class NetworkRegressor(RegressorMixin, NetworkEstimator):  # type: ignore[misc]
    """Predict a continuous node of a network from the other columns, by its posterior mean.

    It takes the same arguments and tables as `NetworkClassifier`.

    Parameters
    ----------
    net
        The network to fit. By default `learn_structure` finds one, from the training set alone.
    prior
        As in `bnbook.fit`.
    hidden
        The latent variables of `net`, which have no column.
    required, forbidden, max_parents, continuous
        As in `learn_structure`, if no network is given.
    random_state
        Seeds the search and EM.

    Examples
    --------
    >>> from bnbook.models import NetworkRegressor
    >>> from bnbook.datasets import penguins
    >>> X = penguins().dropna(subset="body_mass_g")
    >>> y = X.pop("body_mass_g")
    >>> round(NetworkRegressor().fit(X, y).score(X, y), 1)
    0.9
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Any:
        """Fit the network to the columns of X and y together.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        y
            The target of each sample.
        sample_weight
            A weight for each sample. By default all are 1.
        """
        rows, numbers = self._read(X, y, dtype=float)
        rows[self._target] = numbers
        self._fit(rows, sample_weight, numeric=True)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Return the mean of y, given what each sample shows.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        """
        data = self._data(X)
        return np.asarray(best_guesses(self.network_, data, [self._target])[self._target][:, 0])
