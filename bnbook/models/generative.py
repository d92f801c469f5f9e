"""What generative classifiers share: the network y -> x, with a table at y."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnbook.alignment import Labelled, axis, has_labels
from bnbook.cpds import CPD, LinearGaussian, Table
from bnbook.learning.fitting import fit_data
from bnbook.learning.summaries import Summary
from bnbook.learning.updates import Priors
from bnbook.models.base import Classifier, row_weights
from bnbook.network import Network
from bnbook.statistics import Moments
from bnbook.types import Floats, frozen
from bnbook.variables import Data


class GenerativeClassifier(Classifier):
    """A classifier that models each class's features. Inference applies Bayes' rule."""

    def _classified(self, X: ArrayLike, y: ArrayLike, weights: Any = None, **checks: Any) -> Data:
        """Check the training set, and count the classes. A sample of weight zero is left out."""
        rows, codes = self._labelled(X, y, **checks)
        weights = row_weights(weights, len(rows))
        if weights is not None and not weights.all():
            rows, codes, weights = rows[weights > 0], codes[weights > 0], weights[weights > 0]
            present, codes = np.unique(codes, return_inverse=True)
            self.classes_ = self.classes_[present]
        self.class_count_ = np.bincount(codes, weights).astype(float)
        return Data(len(rows), {self._target: codes, self._input: rows}, weights)

    def _class_probs(self, name: str, given: ArrayLike | None) -> Floats:
        """Check the classes' probabilities, if they are given, or else estimate them."""
        shares = self.class_count_ / self.class_count_.sum()
        if has_labels(given):
            given = Labelled(given).aligned(name, [axis("class", self._states)])
        probs = np.array(shares if given is None else given, float)
        if probs.shape != shares.shape or probs.min() < 0 or not abs(probs.sum() - 1) < 1e-5:
            wanted = f"{len(shares)} probabilities, one for each class, that sum to 1"
            raise ValueError(f"{name} must be {wanted}, not {given!r}.")
        return np.asarray(probs / probs.sum())

    def _network(self, features: Mapping[str, CPD]) -> Network:
        return Network({self._target: Table(self._states), **features})

    def _gaussian_network(self, **settings: Any) -> Network:
        cpd = self._on_columns(LinearGaussian([self._target], **settings))
        return self._network({self._input: cpd})

    def _fit(self, net: Network, rows: Data | Summary, probs: Floats, prior: Priors = None) -> None:
        """Fit the network. The classes' probabilities may have been given, so set those."""
        self.network_ = fit_data(net, rows, prior)
        self._set_parameters(self._target, probs=probs)

    def _set_parameters(self, node: str, **parameters: Floats) -> None:
        """Overrule some of a node's estimates."""
        cpd = self._net[node].replace(**{name: frozen(own) for name, own in parameters.items()})
        self.network_ = self.network_.with_parameters({node: cpd.attached(cpd.family)})


def overall_variances(moments: Moments) -> tuple[Floats, Floats]:
    """Return each column's variance over all classes, and a stand-in for each that is constant.

    A constant column's term is the same in every class. Under a tiny variance, a new value would
    make that term so large that rounding lost all the others, so the stand-in is wide.
    """
    pooled = moments.pooled()
    variances = pooled.squares / pooled.weight
    return variances, (variances == 0) * np.maximum(pooled.mean**2, variances.max() or 1)
