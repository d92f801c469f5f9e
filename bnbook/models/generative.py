"""What generative classifiers share: the network y -> x, turned around by Bayes' rule."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnbook.arrays import log_normalised
from bnbook.cpds import CPD, LinearGaussian, Table
from bnbook.learning.updates import maximise
from bnbook.models.base import Classifier, row_weights
from bnbook.network import Network
from bnbook.statistics import Moments
from bnbook.types import Array, Floats
from bnbook.variables import Data


class GenerativeClassifier(Classifier):
    """A classifier that models each class's features. A subclass gives `_scores`."""

    def _scores(self, X: ArrayLike) -> Floats:
        """Return log p(x, y) for each row and class, up to a term that is the same for all y."""
        raise NotImplementedError

    def _classified(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, **checks: Any
    ) -> tuple[Array, Data]:
        """Return the features, and the classes as data. A row of weight zero is no row at all."""
        rows, codes = self._labelled(X, y, **checks)
        weights = row_weights(sample_weight, len(rows))
        if weights is not None and not weights.all():
            rows, codes, weights = rows[weights > 0], codes[weights > 0], weights[weights > 0]
            present = np.unique(codes)
            self.classes_, codes = self.classes_[present], present.searchsorted(codes)
        self.class_count_ = np.bincount(codes, weights).astype(float)
        return rows, Data(len(rows), {self._target: codes}, weights)

    def _class_probs(self, name: str, given: ArrayLike | None) -> Floats:
        """Check the classes' probabilities, if they are given, or else estimate them."""
        probs = self.class_count_ / self.class_count_.sum() if given is None else given
        probs = np.array(probs, float)
        if probs.shape != self.classes_.shape or probs.min() < 0 or not abs(probs.sum() - 1) < 1e-5:
            raise ValueError(
                f"{name} must be {len(self.classes_)} probabilities, one for each class, "
                f"that sum to 1, not {given!r}."
            )
        return np.asarray(probs / probs.sum())

    def _network(self, probs: Floats, features: Mapping[str, CPD]) -> Network:
        return Network({self._target: Table(self._states, probs=probs), **features})

    def _gaussian_network(self, probs: Floats, **settings: Any) -> Network:
        cpd = self._on_columns(LinearGaussian([self._target], **settings))
        return self._network(probs, {self._input: cpd})

    def _moments(self, net: Network, rows: Floats, labels: Data) -> Any:
        """Take the moments of x in each class."""
        data = Data(labels.n, {**labels.values, self._input: rows}, labels.weights)
        with self._finding_non_finite(rows):
            return net[self._input].statistics(data)

    def _fitted(self, net: Network, moments: Moments) -> Network:
        """Fit x, and leave the classes' probabilities as they were given."""
        return maximise(net, {self._input: moments}, {}, np.random.default_rng(0))

    def _gaussian_scores(self, rows: Floats, cpd: Any, probs: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            scores = cpd.cell_log_densities(rows)
            self._finite(rows, scores)
            scores += np.log(probs)
        return np.asarray(scores)

    def _relative_scores(self, X: ArrayLike) -> Floats:
        scores = self._scores(X)
        best = scores.max(axis=1, keepdims=True)
        if not np.isfinite(best).all():
            row = int(np.isfinite(best).argmin())
            raise ValueError(f"Row {row} of X has probability zero in every class.")
        scores -= best
        return scores

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return p(y | x), with a column for each of `classes_`."""
        scores = self._relative_scores(X)
        probs = np.exp(scores, out=scores)
        probs /= probs.sum(axis=1, keepdims=True)
        return np.asarray(probs)

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """Return log p(y | x), which stays accurate where the probability underflows."""
        return log_normalised(self._relative_scores(X), axis=1)

    def predict(self, X: ArrayLike) -> Any:
        """Return the most probable class of each row."""
        best = (self._relative_scores(X) == 0).argmax(axis=1)
        return self.classes_[best]
