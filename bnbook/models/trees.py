"""Decision trees and random forests: the network x → y, with a tree or a forest at y."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bnbook.cpds import Forest, Tree
from bnbook.cpds.trees.rules import GrowthRules
from bnbook.learning.fitting import fit_data
from bnbook.models.base import Classifier, generator, row_weights
from bnbook.types import Floats
from bnbook.variables import Data


@dataclass(eq=False, repr=False, kw_only=True)
class TreeClassifier(GrowthRules, Classifier):
    """What the two estimators share. Most of their parameters go straight to the CPD."""

    criterion: str = "gini"
    class_weight: Any = None
    random_state: Any = None

    def _fit(self, kind: type[Tree | Forest], X: ArrayLike, y: ArrayLike, weights: Any) -> Data:
        X, codes = self._labelled(X, y)
        own = ("class_weight", "random_state", "oob_score")
        rules = {name: value for name, value in self.get_params(False).items() if name not in own}
        if rules.get("bootstrap") and rules["max_samples"] is None:
            rules["max_samples"] = len(X)
        factors = None if self.class_weight is None else self._class_weights(codes, None)
        cpd = kind(self._states, self._input, state_weights=factors, **rules)
        data = Data(len(X), {self._input: X, self._target: codes}, row_weights(weights, len(X)))
        self.network_ = fit_data(self._given_features(cpd), data, seed=generator(self.random_state))
        return data

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        return len(self._cpd.states)

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the impurity that the splits removed."""
        return np.asarray(self._cpd.importances)


class DecisionTreeClassifier(TreeClassifier):
    """A classification tree, grown greedily.

    Parameters
    ----------
    criterion, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        As for `bnbook.Tree`, but the criterion is Gini's by default.
    min_impurity_decrease, max_features
        As for `bnbook.Tree`.
    class_weight : dict or "balanced", optional
        A factor on the weight of each class's samples. "balanced" divides by their number.
    random_state
        The seed that breaks ties and draws features.

    Notes
    -----
    Unlike in scikit-learn, thresholds keep double precision, and `max_features` counts only
    features that vary in the node. NaN, sparse matrices and several targets are refused. There is
    no pruning, `max_leaf_nodes`, `splitter` or `monotonic_cst`. In place of `tree_` there is
    ``network_["y"]``, which prints and draws.

    Examples
    --------
    >>> from bnbook.models import DecisionTreeClassifier
    >>> model = DecisionTreeClassifier().fit([[1], [2], [4], [5]], ["a", "a", "b", "b"])
    >>> model.network_["y"]
    Tree of y
      x0 ≤ 3 → a: 1, b: 0
      x0 > 3 → a: 0, b: 1
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        y
            The target of each sample.
        sample_weight
            A weight for each sample. By default all are 1.
        """
        self._fit(Tree, X, y, sample_weight)
        return self

    def get_depth(self) -> int:
        """Return the most splits on the way to a leaf."""
        return int(self._cpd.depth)

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return int(self._cpd.n_leaves)


@dataclass(eq=False, repr=False)
class RandomForestClassifier(TreeClassifier):
    """The mean of many trees, each grown on samples and features drawn at random.

    Parameters
    ----------
    n_estimators, bootstrap, max_samples, max_features, n_jobs
        As for `bnbook.Forest`, but by default each tree draws as many samples as X has, whatever
        their weights.
    oob_score : bool or callable
        Whether to predict each sample from the trees that never drew it. That sets
        `oob_decision_function_`, and `oob_score_`: the accuracy, or ``oob_score(y, predicted)``.
    criterion, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        As for `bnbook.Tree`, but the criterion is Gini's by default.
    min_impurity_decrease, class_weight, random_state
        As for `DecisionTreeClassifier`. Heavier classes are drawn more often.

    Notes
    -----
    The differences from scikit-learn are those of `DecisionTreeClassifier`, and these. The
    out-of-bag score skips a sample that every tree drew, whose decision function is NaN. There is
    no `warm_start` or "balanced_subsample". In place of ``estimators_[i]`` there is
    ``network_["y"][i]``.

    Examples
    --------
    >>> from bnbook.models import RandomForestClassifier
    >>> from sklearn.datasets import load_wine
    >>> model = RandomForestClassifier(oob_score=True, random_state=0)
    >>> model.fit(*load_wine(return_X_y=True)).oob_score_ > 0.95
    True
    """

    n_estimators: int = 100
    _: KW_ONLY
    max_features: float | str | None = "sqrt"
    bootstrap: bool = True
    max_samples: float | None = None
    oob_score: Any = False
    n_jobs: int | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        y
            The target of each sample.
        sample_weight
            A weight for each sample. By default all are 1.
        """
        if self.oob_score and not self.bootstrap:
            raise ValueError("oob_score needs bootstrap=True.")
        data = self._fit(Forest, X, y, sample_weight)
        for stale in "oob_score_", "oob_decision_function_":
            self.__dict__.pop(stale, None)
        if self.oob_score:
            self.oob_decision_function_ = probs = self._cpd.out_of_bag(data)
            if not (scored := ~np.isnan(probs[:, 0])).all():
                message = f"Every tree drew {(~scored).sum():,} rows, which oob_score_ leaves out."
                warnings.warn(f"{message} Raise n_estimators, or lower max_samples.", stacklevel=2)
            score = self.oob_score if callable(self.oob_score) else lambda a, b: np.mean(a == b)
            codes = data.values[self._target][scored], probs[scored].argmax(axis=1)
            self.oob_score_ = float(score(*self.classes_.take(codes))) if scored.any() else np.nan
        return self
