"""Naive Bayes: the features are independent, given the class."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from bnbook.alignment import has_labels
from bnbook.arrays import log
from bnbook.cpds import Table
from bnbook.errors import check_range, check_size
from bnbook.learning.summaries import Summary
from bnbook.models.generative import GenerativeClassifier, overall_variances
from bnbook.priors import K2
from bnbook.types import Floats, Ints
from bnbook.variables import Data


class NaiveBayes(GenerativeClassifier):
    """What the two kinds of naive Bayes share."""

    def predict_joint_log_proba(self, X: ArrayLike) -> Floats:
        """Return log p(x, y) for each sample and class.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        """
        return self._log_joint(X)


@dataclass(eq=False, repr=False, kw_only=True)
class GaussianNB(NaiveBayes):
    """The network y -> x, with a normal x whose covariance is diagonal in each class.

    scikit-learn smooths every column by a share of the largest column's variance, so a change of
    units in one column can drown the others. Here each column takes a share of its own. One that
    never varied gets the same wide variance in every class, so it has no say in the class. There
    is no `partial_fit`.

    Parameters
    ----------
    priors
        The probability of each class. By default, its share of the samples.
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
    >>> from bnbook.models import GaussianNB
    >>> model = GaussianNB().fit([[-1], [1], [1], [3]], ["a", "a", "b", "b"])
    >>> model.predict_proba([[1.0], [2.0]]).round(2)
    array([[0.5 , 0.5 ],
           [0.12, 0.88]])
    """

    priors: ArrayLike | None = None
    var_smoothing: float = 1e-9

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the network. A sample of weight 2 counts twice.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        y
            The target of each sample.
        sample_weight
            A weight for each sample. By default all are 1.
        """
        check_range("var_smoothing", self.var_smoothing)
        data = self._classified(X, y, sample_weight)
        self.class_prior_ = self._class_probs("priors", self.priors)
        net = self._gaussian_network(noise="diagonal")
        summary: Any = Summary.of(net, net, data)
        overall, stand_ins = overall_variances(summary.statistics[self._input])
        self.epsilon_ = self.var_smoothing * overall + stand_ins
        net = self._gaussian_network(noise="diagonal", extra_variance=self.epsilon_)
        self._fit(net, summary, self.class_prior_)
        x = self._net[self._input]
        self.theta_, self.var_ = x.offsets.copy(), x.variances.copy()
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class CategoricalNB(NaiveBayes):
    """A network with a table for each feature, whose one parent is the class.

    Each column of X holds the codes 0, 1, 2 and so on. Unlike scikit-learn's, it refuses a
    fraction instead of rounding it down, and has no `force_alpha` or `partial_fit`.

    Parameters
    ----------
    alpha
        The pseudo-count in each cell of the features' tables: `K2(alpha)`. 1 is Laplace smoothing.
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
    >>> from bnbook.models import CategoricalNB
    >>> model = CategoricalNB().fit([[0], [0], [1], [1]], ["a", "a", "b", "b"])
    >>> model.predict_proba([[1]]).round(2)
    array([[0.25, 0.75]])
    """

    alpha: float = 1.0
    fit_prior: bool = True
    class_prior: ArrayLike | None = None
    min_categories: ArrayLike | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.positive_only = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the network. A sample of weight 2 counts twice.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        y
            The target of each sample.
        sample_weight
            A weight for each sample. By default all are 1.
        """
        check_range("alpha", self.alpha)
        data, sizes = self._coded(self._classified(X, y, sample_weight, dtype="numeric"))
        least = np.asarray(1 if self.min_categories is None else self.min_categories)
        plain = least.dtype.kind in "iu" and not has_labels(self.min_categories)
        if not plain or least.shape not in ((), sizes.shape):
            raise ValueError(f"min_categories must be a whole number, or a list of {len(sizes)}.")
        self.n_categories_ = np.maximum(sizes, least.astype(np.intp))
        uniform = None if self.fit_prior else np.full(len(self.classes_), 1 / len(self.classes_))
        given = uniform if self.class_prior is None else self.class_prior
        probs = self._class_probs("class_prior", given)
        tables = [Table(range(size), [self._target]) for size in self.n_categories_]
        net = self._network(dict(zip(self._columns, tables, strict=True)))
        summary: Any = Summary.of(net, net, data)
        self._fit(net, summary, probs, K2(self.alpha) if self.alpha else None)
        self.class_log_prior_ = log(probs)
        self.category_count_ = [summary.statistics[name].values.copy() for name in self._columns]
        self.feature_log_prob_ = [log(self._net[name].probs) for name in self._columns]
        return self

    def _data(self, X: ArrayLike) -> Data:
        data, sizes = self._coded(super()._data(X))
        if (unknown := sizes > self.n_categories_).any():
            j = int(unknown.argmax())
            fault = f"{self._columns[j]!r} holds the category {sizes[j] - 1}, which is new"
            raise ValueError(f"The column {fault}. Raise min_categories to {sizes[j]}.")
        return data

    def _coded(self, data: Data) -> tuple[Data, Ints]:
        """Split X into a node of codes for each feature, and count the categories of each."""
        values = dict(data.values)
        rows = values.pop(self._input)
        most = int(rows.max(initial=0))
        numbers = (len(self.classes_) + 16) * most
        check_size(numbers, f"A table with the category {most}", "Number categories from 0.")
        with np.errstate(invalid="ignore"):
            codes = rows.astype(np.min_scalar_type(-most - 2))
        for fault, wrong in {"Negative values": rows < 0, "Fractions": codes != rows}.items():
            if wrong.any():
                column = self._columns[wrong.any(axis=0).argmax()]
                remedy = "must hold the codes 0, 1, 2... Use an OrdinalEncoder."
                raise ValueError(f"{fault} in data: the column {column!r} {remedy}")
        columns = np.ascontiguousarray(codes.T)
        values |= zip(self._columns, columns, strict=True)
        return replace(data, values=values), columns.max(axis=1).astype(np.intp) + 1
