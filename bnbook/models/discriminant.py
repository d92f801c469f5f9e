"""Discriminant analysis: the network y -> x with a normal x, whose covariance is tied or not."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from bnbook.arrays import log, sums_of_squares
from bnbook.cpds import Softmax
from bnbook.errors import check_count, check_range, check_size, listing
from bnbook.learning.summaries import Summary
from bnbook.models.base import Transformer
from bnbook.models.generative import GenerativeClassifier, overall_variances
from bnbook.solvers.principal import with_positive_peaks
from bnbook.statistics import Moments
from bnbook.types import Floats
from bnbook.variables import Data

NEGLIGIBLE = 1e-12  # a share of a variance that counts as none
MOST_FOR_MATRIX = 1000  # features, if they outnumber the rows


@dataclass(eq=False, repr=False, kw_only=True)
class LinearDiscriminantAnalysis(Transformer, GenerativeClassifier):
    """All classes share one covariance, so the boundaries between them are linear.

    `network_` is the maximum-likelihood fit of y -> x with tied noise, except in two cases where
    the likelihood has no maximum:

    - Some combination of columns never varies within a class. `bn.fit` gives it a tiny variance,
      so that it decides the class. Here, as in scikit-learn, it is ignored: the fitted covariance
      is replaced by one that is completed so as to classify as the pseudo-inverse does.
    - There are more features than samples, and over 1,000 of them. No covariance matrix is formed,
      and `network_` is x -> y, with the softmax that Bayes' rule gives for that pseudo-inverse.

    Unlike scikit-learn's, it heeds a single column that is constant within the classes and tells
    them apart, takes `sample_weight`, and has no `shrinkage`. The axes of `transform` may differ
    in sign.

    Parameters
    ----------
    priors
        The probability of each class. By default, its share of the samples.
    n_components
        How many axes `transform` keeps. By default all: at most one fewer than the classes.
    tol
        Has no effect: whether a covariance is singular is judged in each column's own units.

    Attributes
    ----------
    priors_, means_, xbar_
        The probability and the mean of each class, and the mean of those means.
    covariance_
        The covariance of the samples within their classes, which may be singular.
    coef_, intercept_
        The weights of `decision_function`.
    scalings_, explained_variance_ratio_
        The axes that best separate the classes, and each one's share of the separation.

    Examples
    --------
    >>> from bnbook.models import LinearDiscriminantAnalysis
    >>> from bnbook.datasets import iris
    >>> X, y = iris().iloc[:, :4], iris().iloc[:, 4]
    >>> int((LinearDiscriminantAnalysis().fit(X, y).predict(X) != y).sum())
    3
    """

    priors: ArrayLike | None = None
    n_components: int | None = None
    tol: float = 1e-4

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
        data = self._classified(X, y, sample_weight)
        self.priors_ = self._class_probs("priors", self.priors)
        net = self._gaussian_network(noise="tied")
        summary: Any = Summary.of(net, net, data)
        moments = summary.statistics[self._input]
        self.means_ = moments.mean.copy()
        self._root = np.vstack(list(moments.root)) / np.sqrt(moments.weight.sum())
        scale, axes, spread = _principal_directions(self._root, moments)
        self._find_discriminants(axes / spread / scale[:, None])
        if self.n_features_in_ > max(data.n, MOST_FOR_MATRIX):
            bounded = self.intercept_.clip(-1e300, 1e300)  # a prior of zero gives minus infinity
            y_given_x = Softmax(self._states, self._input, weights=self.coef_, intercept=bounded)
            self.network_ = self._given_features(y_given_x)
            return self
        self._fit(net, summary, self.priors_)
        if len(spread) < len(scale) or self._net[self._input].floored.any():
            completed = _completed_covariance(self.means_, scale, axes, spread)
            self._set_parameters(self._input, variance=completed)
        return self

    @property
    def covariance_(self) -> Floats:
        """The covariance of the samples within their classes."""
        check_size(self.n_features_in_**2, "The covariance", "Reduce the features first, by PCA.")
        return np.asarray(self._root.T @ self._root)

    def _find_discriminants(self, whitening: Floats) -> None:
        """Derive the linear scores and the axes from the map that makes each class a sphere."""
        most = min(len(self.classes_) - 1, self.n_features_in_)
        kept = most if self.n_components is None else self.n_components
        check_count("n_components", kept, least=min(most, 1))
        if kept > most:
            sizes = f"{len(self.classes_)} class(es) and {self.n_features_in_} feature(s)"
            raise ValueError(f"n_components can be at most {most}, with {sizes}.")
        self.xbar_ = self.means_[0] + self.priors_ @ (self.means_ - self.means_[0])
        white = ((self.means_ - self.xbar_) @ whitening).T
        coef = (whitening @ white).T
        scores = log(self.priors_) - (white**2).sum(axis=0) / 2
        if len(self.classes_) == 2:
            coef, scores = np.diff(coef, axis=0), np.diff(scores)
        self.coef_, self.intercept_, self._central_scores = coef, scores - coef @ self.xbar_, scores
        # With fewer directions than classes, the last axes are zero.
        separation = np.pad(white * np.sqrt(self.priors_), [(0, max(most - len(white), 0)), (0, 0)])
        axes, spread, _ = np.linalg.svd(separation, full_matrices=False)
        self.scalings_ = with_positive_peaks((whitening @ axes[: len(white), :most]).T).T
        self.explained_variance_ratio_ = spread[:kept] ** 2 / (spread @ spread or 1)
        self._n_features_out = kept

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return the part of log p(x, y) that depends on y; for two classes, the log-odds.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        """
        scores = (self._features(X) - self.xbar_) @ self.coef_.T + self._central_scores
        return np.asarray(scores[:, 0] if len(self.classes_) == 2 else scores)

    def transform(self, X: ArrayLike) -> Floats:
        """Project samples on the axes that best separate the classes.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        """
        centred = self._features(X) - self.xbar_
        return np.asarray(centred @ self.scalings_[:, : self._n_features_out])


def _principal_directions(root: Floats, moments: Moments) -> tuple[Floats, Floats, Floats]:
    """Return each column's scale, the axes along which the scaled classes vary, and how widely."""
    (overall, stand_ins), within = overall_variances(moments), sums_of_squares(root)
    scale = np.sqrt(np.maximum(within, NEGLIGIBLE * overall) + stand_ins)
    # A column that varies only between the classes gets a row of its own, so that it is heeded.
    telling = np.flatnonzero(within < NEGLIGIBLE * overall)
    rows = np.vstack([root / scale, telling[:, None] == np.arange(len(scale))])
    wide = len(rows) < len(scale)  # the smaller Gram matrix has the same eigenvalues
    values, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)
    varies = values > NEGLIGIBLE * values.max(initial=0)
    axes, spread = vectors[:, varies], np.sqrt(values[varies])
    return scale, rows.T @ axes / spread if wide else axes, spread


def _completed_covariance(means: Floats, scale: Floats, axes: Floats, spread: Floats) -> Floats:
    """Rebuild the tied covariance. A singular one is made to classify as its pseudo-inverse does.

    The directions in which no class varies get a variance of one, in standardised columns. They
    also get the regression on the other directions that carries each class's mean to its own. Given
    the other directions, they then have the same distribution in every class, and so have no say.
    """
    null, gaps = np.linalg.qr(axes, mode="complete").Q[:, len(spread) :], (means - means[0]) / scale
    regression = linalg.pinv(gaps @ axes / spread, atol=1e-5) @ gaps @ null
    root = scale[:, None] * np.hstack([axes * spread + null @ regression.T, null])
    return np.asarray(root @ root.T)


@dataclass(eq=False, repr=False, kw_only=True)
class QuadraticDiscriminantAnalysis(GenerativeClassifier):
    """Each class has its own covariance, so the boundaries between them are quadratic.

    Unlike scikit-learn's, it keeps `covariance_` in place of `rotations_` and `scalings_`.

    Parameters
    ----------
    priors
        The probability of each class. By default, its share of the samples.
    reg_param
        Each covariance S becomes (1 - reg_param) S + reg_param I. The network is fitted with an
        `extra_variance`, which only adds, so its covariances are then scaled by 1 - reg_param.
    tol
        Has no effect: whether a covariance is singular is judged in each column's own units.

    Attributes
    ----------
    priors_, means_, covariance_
        The probability, mean and covariance of each class.

    Examples
    --------
    >>> from bnbook.models import QuadraticDiscriminantAnalysis
    >>> model = QuadraticDiscriminantAnalysis().fit([[-1], [1], [-5], [5]], list("aabb"))
    >>> model.predict([[-4], [0], [4]]).tolist()
    ['b', 'a', 'b']
    """

    priors: ArrayLike | None = None
    reg_param: float = 0.0
    tol: float = 1e-4

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the network.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        y
            The target of each sample.
        """
        check_range("reg_param", self.reg_param, most=1)
        data = self._classified(X, y)
        self.priors_ = self._class_probs("priors", self.priors)
        # (1 - r) S + r I is (1 - r) (S + extra I), and with the extra no floor is needed.
        r = self.reg_param
        net = self._gaussian_network(extra_variance=r / (1 - r) if 0 < r < 1 else None)
        self._fit(net, data, self.priors_)
        x = self._net[self._input]
        if r < 1 and x.floored.any():
            del self.network_
            raise ValueError(self._why_singular(x, data))
        self.means_ = x.offsets.copy()
        self.covariance_ = (1 - r) * x.covariances + (r == 1) * np.eye(self.n_features_in_)
        self._set_parameters(self._input, variance=self.covariance_)
        return self

    def _why_singular(self, x: Any, data: Data) -> str:
        cell, names = int(x.floored.any(axis=1).argmax()), np.array(self._columns, object)
        rows = data.values[self._input][data.values[self._target] == cell]
        cause = f"the features {listing(names[x.floored[cell]])} are collinear there"
        if len(rows) <= len(names):
            cause = f"it has {len(rows)} sample(s) for {len(names)} feature(s)"
        elif (constant := np.ptp(rows, axis=0) == 0).any():
            cause = f"the feature {listing(names[constant])} is constant there"
        remedy = "Raise reg_param, drop features, or use LinearDiscriminantAnalysis."
        return f"The covariance of the class {self._states[cell]!r} is singular: {cause}. {remedy}"

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return log p(x, y), less its term in 2π; for two classes, the log-odds.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        """
        scores = self._log_joint(X) + self.n_features_in_ * np.log(2 * np.pi) / 2
        return np.asarray(scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores)
