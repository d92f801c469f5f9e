"""Discriminant analysis: the network y -> x with a normal x, whose covariance is tied or not."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bnbook.arrays import log
from bnbook.cpds.gaussian_fit import column_units
from bnbook.cpds.gaussian_noise import MATRIX_FLOOR
from bnbook.errors import check_count, check_range, listing
from bnbook.models.base import AS_GIVEN, projected
from bnbook.models.generative import GenerativeClassifier
from bnbook.network import Network
from bnbook.statistics import Moments
from bnbook.types import Floats, frozen
from bnbook.variables import Data


class _Discriminant(GenerativeClassifier):
    def decision_function(self, X: ArrayLike) -> Floats:
        """Return log p(y | x) up to a term for each row; for two classes, the log-odds."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores


class LinearDiscriminantAnalysis(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Discriminant):  # type: ignore[misc]
    """All classes share one covariance, so the boundaries between them are flat.

    As in scikit-learn, a combination of columns that never varies within a class is ignored;
    `network_`, which needs a density, gives it a tiny variance instead. Unlike scikit-learn's, it
    heeds a single such column that tells the classes apart, takes `sample_weight`, and has no
    `shrinkage`. The axes of `transform` may differ in sign.

    Parameters
    ----------
    priors
        The probability of each class. By default, its share of the rows.
    n_components
        How many axes `transform` keeps. By default all: at most one fewer than the classes.

    Attributes
    ----------
    priors_, means_, xbar_
        The probability and the mean of each class, and the mean of those means.
    coef_, intercept_
        The weights of `decision_function`.
    scalings_, explained_variance_ratio_
        The axes that best separate the classes, and each one's share of the separation.

    Examples
    --------
    >>> from bnbook.datasets import iris
    >>> X, y = iris().iloc[:, :4], iris().iloc[:, 4]
    >>> int((LinearDiscriminantAnalysis().fit(X, y).predict(X) != y).sum())
    3
    """

    def __init__(self, *, priors: ArrayLike | None = None, n_components: int | None = None) -> None:
        self.priors = priors
        self.n_components = n_components

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the network. A row of weight 2 counts twice."""
        rows, labels = self._classified(X, y, sample_weight, **AS_GIVEN)
        self.priors_ = self._class_probs("priors", self.priors)
        self._unfitted = self._gaussian_network(self.priors_, noise="tied")
        self._statistics = self._moments(self._unfitted, rows, labels)
        self.means_ = self._statistics.mean.copy()
        self.xbar_ = self.means_[0] + self.priors_ @ (self.means_ - self.means_[0])
        whitening = _within_whitening(self._statistics)
        white = (self.means_ - self.xbar_) @ whitening
        self._slopes = white @ whitening.T
        self._offsets = log(self.priors_) - np.square(white).sum(axis=1) / 2
        self.coef_, self.intercept_ = self._slopes.copy(), self._offsets - self._slopes @ self.xbar_
        if len(self.classes_) == 2:
            self.coef_, self.intercept_ = np.diff(self.coef_, axis=0), np.diff(self.intercept_)
        self._find_axes(white, whitening)
        return self

    def _find_axes(self, white: Floats, whitening: Floats) -> None:
        """Take the principal axes of the whitened means."""
        most = min(len(self.classes_) - 1, self.n_features_in_)
        kept = most if self.n_components is None else self.n_components
        check_count("n_components", kept, least=min(most, 1))
        if kept > most:
            raise ValueError(
                f"n_components can be at most {most}, with {len(self.classes_)} class(es) and "
                f"{self.n_features_in_} feature(s)."
            )
        between = np.sqrt(self.priors_)[:, None] * white
        _, spread, axes = np.linalg.svd(between, full_matrices=False)
        scalings = whitening @ axes[:most].T
        largest = scalings[np.abs(scalings).argmax(axis=0), np.arange(scalings.shape[1])]
        self.scalings_ = scalings * np.sign(largest)
        self.explained_variance_ratio_ = spread[:kept] ** 2 / (spread @ spread or 1)
        self._n_features_out = len(self.explained_variance_ratio_)

    @property
    def network_(self) -> Network:  # type: ignore[override]
        """The fitted network. It is built on request: on wide data its covariance is large."""
        check_is_fitted(self)
        return self._fitted(self._unfitted, self._statistics)

    @property
    def covariance_(self) -> Floats:
        """The covariance within classes."""
        cpd: Any = self.network_[self._input]
        return np.array(cpd.variance)

    def transform(self, X: ArrayLike) -> Floats:
        """Project rows on the axes that best separate the classes."""
        rows = self._features(X)
        return self._project(rows, self.scalings_[:, : self._n_features_out])

    def _scores(self, X: ArrayLike) -> Floats:
        rows = self._features(X, **AS_GIVEN)
        scores = self._project(rows, self._slopes.T)
        self._finite(rows, scores if self._slopes.any(axis=0).all() else None)
        scores += self._offsets
        return scores

    def _project(self, rows: Floats, axes: Floats) -> Floats:
        far = (np.abs(self.xbar_) @ np.abs(axes)).max(initial=0) >= 1e4
        return projected(rows, self.xbar_, axes, far, order="F")


def _within_whitening(moments: Moments) -> Floats:
    """Return W such that W W' inverts the tied covariance, in the directions that vary."""
    total, d = moments.weight.sum(), moments.mean.shape[1]
    rows = moments.root.reshape(-1, d)
    variances, floor = moments.squares.sum(axis=0) / total, MATRIX_FLOOR * column_units(moments, d)
    scale = np.sqrt(np.maximum(variances, floor))
    decisive = np.flatnonzero((variances < floor) & np.ptp(moments.mean, axis=0).astype(bool))
    extra = np.zeros((len(decisive), d))
    extra[np.arange(len(decisive)), decisive] = 1
    rows = np.vstack([rows / (scale * np.sqrt(total)), extra])
    wide = len(rows) < d
    values, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    varies = values > MATRIX_FLOOR * values.max(initial=1)
    axes = vectors[:, varies] / np.sqrt(values[varies])
    return np.asarray(
        (rows.T @ (axes / np.sqrt(values[varies])) if wide else axes) / scale[:, None]
    )


class QuadraticDiscriminantAnalysis(_Discriminant):
    """Each class has its own covariance, so the boundaries between them curve.

    Unlike scikit-learn's, it judges whether a covariance is singular with each column in its own
    units, so it has no `tol`. It keeps `covariance_` in place of `rotations_` and `scalings_`.

    Parameters
    ----------
    priors
        The probability of each class. By default, its share of the rows.
    reg_param
        Each covariance S becomes (1 - reg_param) S + reg_param I.

    Attributes
    ----------
    priors_, means_, covariance_
        The probability, mean and covariance of each class.

    Examples
    --------
    >>> model = QuadraticDiscriminantAnalysis().fit([[-1], [1], [-5], [5]], list("aabb"))
    >>> model.predict([[-4], [0], [4]]).tolist()
    ['b', 'a', 'b']
    """

    def __init__(self, *, priors: ArrayLike | None = None, reg_param: float = 0.0) -> None:
        self.priors = priors
        self.reg_param = reg_param

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the network."""
        check_range("reg_param", self.reg_param, most=1)
        rows, labels = self._classified(X, y, None, **AS_GIVEN)
        self.priors_ = self._class_probs("priors", self.priors)
        # (1 - r) S + r I is (1 - r) (S + extra I), and with the extra no floor is needed.
        r, extra = self.reg_param, self.reg_param / (1 - self.reg_param or 1)
        net = self._gaussian_network(self.priors_, extra_variance=extra or None)
        net = self._fitted(net, self._moments(net, rows, labels))
        cpd: Any = net[self._input]
        if r < 1 and cpd.floored.any():
            raise ValueError(self._singular(cpd, rows, labels))
        if r:
            variance = (1 - r) * cpd.variance + (r == 1) * np.eye(rows.shape[1])
            cpd = cpd.replace(variance=frozen(variance), extra_variance=None)
        self.network_ = net.with_parameters({self._input: cpd})
        self.means_, self.covariance_ = cpd.offsets.copy(), cpd.covariances
        return self

    def _singular(self, cpd: Any, rows: Floats, labels: Data) -> str:
        cell = int(cpd.floored.any(axis=1).argmax())
        own, names = rows[labels.values[self._target] == cell], np.array(self._columns, object)
        if len(own) <= len(names):
            cause = f"it has {len(own)} sample(s) for {len(names)} feature(s)"
        elif (constant := np.ptp(own, axis=0) == 0).any():
            cause = f"the feature {listing(names[constant])} is constant there"
        else:
            cause = f"the features {listing(names[cpd.floored[cell]])} are collinear there"
        return (
            f"The covariance of the class {self._states[cell]!r} is singular: {cause}. "
            "Raise reg_param, drop features, or use LinearDiscriminantAnalysis."
        )

    def _scores(self, X: ArrayLike) -> Floats:
        rows = self._features(X, **AS_GIVEN)
        scores = self._gaussian_scores(rows, self.network_[self._input], self.priors_)
        scores += rows.shape[1] * np.log(2 * np.pi) / 2  # scikit-learn leaves this constant out
        return scores
