"""Naive Bayes: the features are independent, given the class."""

from operator import add
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bnbook.arrays import log
from bnbook.cpds import Table
from bnbook.cpds.gaussian_fit import column_variances
from bnbook.cpds.gaussian_noise import VARIANCE_FLOOR
from bnbook.errors import check_range, check_size
from bnbook.learning.updates import maximise
from bnbook.models.base import AS_GIVEN
from bnbook.models.generative import GenerativeClassifier
from bnbook.network import Network
from bnbook.parallel import over_chunks, over_slices
from bnbook.priors import K2
from bnbook.statistics import Statistic
from bnbook.types import Array, Floats, Ints, frozen
from bnbook.variables import Data

COUNTED_ROWS = 2**16


class GaussianNB(GenerativeClassifier):
    """The network y -> x, with a normal x whose covariance is diagonal in each class.

    scikit-learn smooths every column by a share of the largest column's variance, so a change of
    units in one column can drown the others. Here each column takes a share of its own, and one
    that never varied has no say in the class. There is no `partial_fit`.

    Parameters
    ----------
    priors
        The probability of each class. By default, its share of the rows.
    var_smoothing
        The share of each column's overall variance that is added to its variance in each class.

    Attributes
    ----------
    class_count_, class_prior_
        The weight and the probability of each class.
    theta_, var_
        The means and variances, shape (classes, features).
    epsilon_
        What was added to each column's variances.

    Examples
    --------
    >>> model = GaussianNB().fit([[-1], [1], [1], [3]], ["a", "a", "b", "b"])
    >>> model.predict_proba([[1.0], [2.0]]).round(2)
    array([[0.5 , 0.5 ],
           [0.12, 0.88]])
    """

    def __init__(self, *, priors: ArrayLike | None = None, var_smoothing: float = 1e-9) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the network. A row of weight 2 counts twice."""
        check_range("var_smoothing", self.var_smoothing)
        rows, labels = self._classified(X, y, sample_weight, **AS_GIVEN)
        self.class_prior_ = self._class_probs("priors", self.priors)
        net = self._gaussian_network(self.class_prior_, noise="diagonal")
        moments = self._moments(net, rows, labels)
        overall = column_variances(moments, rows.shape[1])[1]
        self.epsilon_ = self.var_smoothing * overall
        smoothed = net[self._input].replace(extra_variance=frozen(self.epsilon_))
        self.network_ = self._fitted(net.with_parameters({self._input: smoothed}), moments)
        cpd: Any = self.network_[self._input]
        self.theta_, self.var_ = cpd.offsets.copy(), cpd.variances.copy()
        # A constant column's term is alike in all classes. Left as it is, it would swamp the rest.
        muted = np.where(overall > 0, self.var_, VARIANCE_FLOOR**-2)
        self._deciding = cpd if overall.all() else cpd.replace(variance=muted)
        return self

    def predict_joint_log_proba(self, X: ArrayLike) -> Floats:
        """Return log p(x, y) for each row and class."""
        rows = self._features(X, **AS_GIVEN)
        return self._gaussian_scores(rows, self.network_[self._input], self.class_prior_)

    def _scores(self, X: ArrayLike) -> Floats:
        rows = self._features(X, **AS_GIVEN)
        return self._gaussian_scores(rows, self._deciding, self.class_prior_)


class CategoricalNB(GenerativeClassifier):
    """A network with a table for each feature, whose one parent is the class.

    Each column of X holds the codes 0, 1, 2 and so on. Unlike scikit-learn's, it refuses a
    fraction instead of rounding it down, and has no `force_alpha` or `partial_fit`.

    Parameters
    ----------
    alpha
        The imagined count in each cell of the features' tables: the prior `K2(alpha)`.
    fit_prior
        If false, the classes are equally probable.
    class_prior
        The probability of each class, in place of either.
    min_categories
        The least number of categories: one number, or one for each feature.

    Attributes
    ----------
    class_count_, class_log_prior_
        The weight and the log-probability of each class.
    category_count_, feature_log_prob_
        For each feature, the counts and the log of its table, shape (classes, categories).
    n_categories_
        The number of categories of each feature.

    Examples
    --------
    >>> model = CategoricalNB().fit([[0], [0], [1], [1]], ["a", "a", "b", "b"])
    >>> model.predict_proba([[1]]).round(2)
    array([[0.25, 0.75]])
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        min_categories: ArrayLike | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.min_categories = min_categories

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.positive_only = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the network. A row of weight 2 counts twice."""
        check_range("alpha", self.alpha)
        rows, labels = self._classified(X, y, sample_weight, dtype="numeric")
        names, count = self._columns, len(self.classes_)
        self.n_categories_ = self._sizes(rows)
        uniform = None if self.fit_prior else np.full(count, 1 / count)
        given = uniform if self.class_prior is None else self.class_prior
        probs = self._class_probs("class_prior", given)
        tables = {size: Table(range(size), [self._target]) for size in set(self.n_categories_)}
        features = {name: tables[k] for name, k in zip(names, self.n_categories_, strict=True)}
        net = self._network(probs, features)
        counts = self._counts(net, rows, labels)
        priors = dict.fromkeys(names, K2(self.alpha)) if self.alpha else {}
        fitted: Any = maximise(net, counts, priors, np.random.default_rng(0))
        self.network_, self.category_count_ = fitted, [counts[n].values.copy() for n in names]
        self.class_log_prior_ = log(probs)
        self.feature_log_prob_ = [log(fitted[name].probs) for name in names]
        return self

    def _counts(self, net: Network, rows: Array, labels: Data) -> dict[str, Any]:
        """Count each feature by class, with the codes of only some rows in memory at a time."""
        names = self._columns

        def count(part: slice) -> list[Statistic]:
            some, codes = labels.take(part), zip(names, self._codes(rows[part]), strict=True)
            data = Data(some.n, {**some.values, **dict(codes)}, some.weights)
            return [net[name].statistics(data) for name in names]

        def added(first: list[Statistic], second: list[Statistic]) -> list[Statistic]:
            return list(map(add, first, second))

        totals = over_slices(count, len(rows), COUNTED_ROWS, added, share=False)
        return dict(zip(names, totals, strict=True))

    def predict_joint_log_proba(self, X: ArrayLike) -> Floats:
        """Return log p(x, y) for each row and class."""
        rows = self._features(X, dtype="numeric")
        table = np.ascontiguousarray(np.hstack(self.feature_log_prob_).T)
        starts = (np.cumsum(self.n_categories_) - self.n_categories_)[:, None]
        scores = np.empty((len(self.classes_), len(rows))).T

        def look_up(part: slice) -> None:
            terms = table.take(starts + self._known_codes(rows[part]), axis=0)
            scores[part] = self.class_log_prior_ + terms.sum(axis=0)

        over_chunks(look_up, len(rows), rows.shape[1] * len(self.classes_) // 2)
        return scores

    def _known_codes(self, rows: Array) -> Ints:
        codes = self._codes(rows)
        if (unknown := codes.max(axis=1) >= self.n_categories_).any():
            j = int(unknown.argmax())
            raise ValueError(
                f"The column {self._columns[j]!r} holds the category {codes[j].max()}, but was "
                f"fitted with 0 to {self.n_categories_[j] - 1}. Raise min_categories."
            )
        return codes

    def _scores(self, X: ArrayLike) -> Floats:
        return self.predict_joint_log_proba(X)

    def _codes(self, rows: Array) -> Ints:
        """Turn X into narrow integers, with a row for each feature."""
        most = int(rows.max())
        check_size(16 * most, f"A table with the category {most}", "Number categories from 0.")
        codes = np.empty(rows.shape[::-1], np.min_scalar_type(-abs(most) - 2))

        def convert(part: slice) -> Any:
            with np.errstate(invalid="ignore"):
                narrow = rows[part].astype(codes.dtype)
            codes[:, part] = narrow.T
            wrong = (narrow != rows[part]) | (narrow < 0)
            return wrong.any(axis=0) if wrong.any() else False

        wrong = over_chunks(convert, len(rows), rows.shape[1] // 4, combine=np.logical_or)
        if np.any(wrong):
            negative = rows.min(axis=0) < 0
            j = int((negative if negative.any() else wrong).argmax())
            raise ValueError(
                f"{'Negative values' if negative[j] else 'Fractions'} in data: the column "
                f"{self._columns[j]!r} must hold the codes 0, 1, 2... Use an OrdinalEncoder."
            )
        return codes

    def _sizes(self, rows: Array) -> Ints:
        highest = rows.max(axis=0, keepdims=True, initial=0)
        largest = self._codes(np.floor(highest, dtype=float))[:, 0]  # counting refuses fractions
        least = np.asarray(1 if self.min_categories is None else self.min_categories)
        if least.dtype.kind not in "iu" or least.shape not in ((), (len(largest),)):
            raise ValueError(
                f"min_categories must be one whole number or {len(largest)}, "
                f"not {self.min_categories!r}."
            )
        sizes = np.maximum(largest + 1, least.astype(np.intp))
        numbers = (len(self.classes_) + 16) * sizes.sum(dtype=float)
        check_size(numbers, "The set of tables", "Number each column's categories from 0.")
        return np.asarray(sizes)
