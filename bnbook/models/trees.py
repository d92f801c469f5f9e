"""Decision trees and random forests: the network x → y, with a tree or a forest at y."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from bnbook.arrays import log
from bnbook.cpds.input import Input
from bnbook.cpds.trees import Forest, Tree
from bnbook.learning.fitting import fit_data
from bnbook.models.base import FLOATS, Classifier, row_weights
from bnbook.network import Network
from bnbook.types import Floats
from bnbook.variables import Data


class TreeClassifier(Classifier):
    """What the two estimators share. Most of their parameters go straight to the CPD."""

    class_weight: Any
    random_state: Any

    def _fit(
        self, kind: type[Tree | Forest], X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> Data:
        X, codes = self._labelled(X, y, dtype=FLOATS)
        weights, x = row_weights(sample_weight, len(X)), self._input
        own = ("class_weight", "random_state", "oob_score")
        rules = {name: value for name, value in self.get_params(False).items() if name not in own}
        each = None if self.class_weight is None else self._class_weights(codes, weights)
        cpd = kind(self._states, x, state_weights=each, **rules)
        data = Data(len(X), {x: X, self._target: codes}, weights)
        seed = self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31)
        net = Network({x: self._on_columns(Input()), self._target: cpd})
        self.network_ = fit_data(net, data, seed=seed)
        return data

    @property
    def _cpd(self) -> Any:
        if not hasattr(self, "network_"):
            check_is_fitted(self, "network_")  # slow enough to matter on a few rows
        return self.network_[self._target]

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        return len(self._cpd.states)

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the impurity that the questions removed."""
        return np.asarray(self._cpd.importances)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the probability of each class, for each row."""
        return np.asarray(self._cpd.probabilities(self._features(X, dtype=FLOATS)))

    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """Return the logarithms of `predict_proba`."""
        return log(self.predict_proba(X))


class DecisionTreeClassifier(TreeClassifier):
    """A classification tree, grown greedily.

    Parameters
    ----------
    criterion, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        As for `bnbook.Tree`, but the criterion is Gini's by default.
    min_impurity_decrease, max_features
        As for `bnbook.Tree`.
    class_weight : dict or "balanced", optional
        A factor on the weight of each class's rows. "balanced" gives all classes the same total.
    random_state
        The seed that breaks ties and draws features.

    Notes
    -----
    Unlike in scikit-learn, thresholds keep double precision, and a row of weight 2 counts as two
    towards `min_samples_split`, `min_samples_leaf` and "balanced". `max_features` counts only
    features that vary in the node. NaN, sparse matrices and several targets are refused. There is
    no pruning, `max_leaf_nodes`, `splitter` or `monotonic_cst`. In place of `tree_` there is
    ``network_["y"]``, which prints and draws.

    Examples
    --------
    >>> model = DecisionTreeClassifier().fit([[1], [2], [4], [5]], ["a", "a", "b", "b"])
    >>> model.network_["y"]
    Tree of y
      x0 ≤ 3 → a: 1, b: 0
      x0 > 3 → a: 0, b: 1
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        max_features: float | str | None = None,
        class_weight: Any = None,
        random_state: Any = None,
    ) -> None:
        self.criterion, self.max_depth, self.max_features = criterion, max_depth, max_features
        self.min_samples_split, self.min_samples_leaf = min_samples_split, min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.min_impurity_decrease = min_impurity_decrease
        self.class_weight, self.random_state = class_weight, random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the tree."""
        self._fit(Tree, X, y, sample_weight)
        return self

    def get_depth(self) -> int:
        """Return the most questions on the way to a leaf."""
        return int(self._cpd.depth)

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return int(self._cpd.n_leaves)


class RandomForestClassifier(TreeClassifier):
    """The mean of many trees, each grown on rows and features drawn at random.

    Parameters
    ----------
    n_estimators, bootstrap, max_samples, max_features, n_jobs
        As for `bnbook.Forest`.
    oob_score : bool or callable
        Whether to predict each row from the trees that never drew it. That sets
        `oob_decision_function_`, and `oob_score_`: the accuracy, or ``oob_score(y, predicted)``.
    criterion, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        As for `bnbook.Tree`, but the criterion is Gini's by default.
    min_impurity_decrease, class_weight, random_state
        As for `DecisionTreeClassifier`. Heavier classes are drawn more often.

    Notes
    -----
    The differences from scikit-learn are those of `DecisionTreeClassifier`, and these. A row of
    weight 2 adds two draws to each tree's sample, and a row drawn twice counts as two towards the
    limits on rows. The out-of-bag accuracy is weighted, and skips a row that every tree drew,
    whose decision function is NaN. There is no `warm_start` or "balanced_subsample". In place of
    ``estimators_[i]`` there is ``network_["y"][i]``.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> model = RandomForestClassifier(oob_score=True, random_state=0)
    >>> model.fit(*load_wine(return_X_y=True)).oob_score_ > 0.95
    True
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        max_features: float | str | None = "sqrt",
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: Any = False,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators, self.bootstrap, self.max_samples = n_estimators, bootstrap, max_samples
        self.criterion, self.max_depth, self.max_features = criterion, max_depth, max_features
        self.min_samples_split, self.min_samples_leaf = min_samples_split, min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.min_impurity_decrease, self.oob_score = min_impurity_decrease, oob_score
        self.class_weight, self.n_jobs, self.random_state = class_weight, n_jobs, random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the trees."""
        if self.oob_score and not self.bootstrap:
            raise ValueError("oob_score needs bootstrap=True.")
        data = self._fit(Forest, X, y, sample_weight)
        for stale in ("oob_score_", "oob_decision_function_"):
            if hasattr(self, stale):
                delattr(self, stale)
        if self.oob_score:
            self._score_out_of_bag(data)
        return self

    @property
    def _cpd(self) -> Any:
        return super()._cpd.replace(n_jobs=self.n_jobs)

    def _score_out_of_bag(self, data: Data) -> None:
        self.oob_decision_function_ = probs = self._cpd.out_of_bag(data)
        always_drawn = np.isnan(probs[:, 0])
        if always_drawn.any():
            warnings.warn(
                f"Every tree drew {always_drawn.sum():,} of the rows, so oob_score_ leaves them "
                "out. Raise n_estimators, or lower max_samples.",
                stacklevel=3,
            )
        scored = ~always_drawn & (data.row_weights > 0)
        true = self.classes_[data.values[self._target][scored]]
        predicted = self.classes_[probs[scored].argmax(axis=1)]
        if not scored.any():
            self.oob_score_ = np.nan
        elif callable(self.oob_score):
            self.oob_score_ = self.oob_score(true, predicted)
        else:
            weights = data.row_weights[scored]
            self.oob_score_ = float(np.average(true == predicted, weights=weights))
