"""k-means: a mixture of equal spheres, z -> x, fitted with hard assignments."""

import sys
from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from bnbook.cpds import LinearGaussian, Table
from bnbook.cpds.gaussian_noise import VARIANCE_FLOOR
from bnbook.errors import check_count, check_range, unknown
from bnbook.learning.routes.hard import HardRoute
from bnbook.learning.search import Effort, best_run
from bnbook.models.base import AS_GIVEN, Estimator, row_weights
from bnbook.models.hidden import checked, merged, warn_of_few
from bnbook.network import Network
from bnbook.solvers.clustering import Assignment, distances_to, nearest, spread_seeds
from bnbook.types import Floats, Ints, Seed, frozen


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):  # type: ignore[misc]
    """Find the centres that leave the least sum of squared distances.

    Unlike scikit-learn's, it tries several starts by default, and `tol` bounds the fall in that
    sum, not the centres' moves. It works in float64, on dense rows. In `network_` the clusters
    are equally likely, and their variance is the mean squared residual of a column.

    Parameters
    ----------
    init
        "k-means++", "random" for rows chosen at random, or the centres to start from.
    n_init
        How many starts to try. "auto" is 30 on small data, and falls to 3 on large.
    max_iter, tol
        Stop after max_iter rounds, or when one lowers `inertia_` by less than the share tol.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_
        The centres, each row's nearest, the sum of squared distances, and the rounds taken.

    Examples
    --------
    >>> from bnbook.datasets import iris
    >>> round(KMeans(3, random_state=0).fit(iris().iloc[:, :4]).inertia_, 6)
    78.851441
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | ArrayLike = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-6,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the centres. A row of weight 2 counts twice."""
        check_count("n_clusters", self.n_clusters, least=1)
        check_range("tol", self.tol)
        rows, k = self._unlabelled(X), self.n_clusters
        if len(rows) < k:
            raise ValueError(f"n_samples={len(rows)} is fewer than n_clusters={k}.")
        weights, rng = _weights(sample_weight, len(rows)), np.random.default_rng(self.random_state)
        x, w = (
            merged(self._finite(rows), weights) if isinstance(self.init, str) else (rows, weights)
        )
        assert w is not None
        z, name, d = self._unused("z"), self._input, rows.shape[1]
        cpd = self._on_columns(LinearGaussian([z], noise="spherical"))
        net = Network({z: Table(range(k), probs=np.full(k, 1 / k)), name: cpd})
        starts = (
            net.with_parameters({name: net[name].replace(intercept=centres)})
            for centres in self._seeds(x, w, rng)
        )
        # The objective is -d / 2 log(inertia) for each row. Even tol=0 stops at a fixed point.
        effort = Effort(self.max_iter, max(self.tol * d / 2, sys.float_info.min))
        route = HardRoute(x, w, rng)
        with self._finding_non_finite(rows):
            net = best_run(route, starts, effort).net
        self._keep(net, route.assignment if x is rows else Assignment(rows, weights))
        return self

    def _seeds(self, x: Floats, weights: Floats, rng: np.random.Generator) -> Iterable[Floats]:
        k, auto = self.n_clusters, self.n_init == "auto"
        check_count("n_init", 1 if auto else self.n_init, least=1)
        if not isinstance(self.init, str):
            return [checked("init", self.init, (k, x.shape[1]))]
        tries = range(min(max(10**7 // (x.size * k), 3), 30) if auto else int(self.n_init))
        if self.init == "random":
            return [x[rng.choice(len(x), k, len(x) < k, weights / weights.sum())] for _ in tries]
        if self.init != "k-means++":
            raise unknown("init", self.init, ["k-means++", "random"])
        centred = x - x[0]
        with np.errstate(over="ignore", invalid="ignore"):  # the first round refuses such rows
            return [x[spread_seeds(centred, k, weights, rng)] for _ in tries]

    def _keep(self, net: Network, assignment: Assignment) -> None:
        name, k = net.nodes[1], self.n_clusters
        self.cluster_centers_ = centres = np.array(net[name].intercept)  # type: ignore[attr-defined]
        squares, sizes = assignment.move_to(centres)[:, -2:].T
        self.labels_, self.inertia_ = assignment.labels, float(squares.sum())
        self.n_iter_, self._n_features_out = len(net.trace) - 1, k
        variance = self.inertia_ / (sizes.sum() * self.n_features_in_)
        variance = variance or VARIANCE_FLOOR * (centres.var(axis=0).mean() or 1)
        cpd = net[name].replace(intercept=frozen(centres), variance=frozen(np.full(k, variance)))
        fitted = net.with_parameters({name: cpd})
        self.network_ = fitted.replace(trace=net.trace, converged=net.converged)
        warn_of_few(k if self.inertia_ else int(np.count_nonzero(sizes)), k)

    def predict(self, X: ArrayLike) -> Ints:
        """Return each row's nearest centre."""
        rows = self._features(X, **AS_GIVEN)
        labels, check = nearest(rows, self.cluster_centers_)
        self._finite(rows, check)
        return labels

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the sum of squared distances to the nearest centres."""
        rows = self._features(X, ensure_all_finite=False)
        sums = Assignment(rows, _weights(sample_weight, len(rows))).move_to(self.cluster_centers_)
        self._finite(rows, sums)
        return -float(sums[:, -2].sum())

    def transform(self, X: ArrayLike) -> Floats:
        """Return the distance from each row to each centre."""
        rows = self._features(X, ensure_all_finite=False)
        distances = distances_to(rows, self.cluster_centers_)
        self._finite(rows, distances[:, 0])
        return distances


def _weights(sample_weight: ArrayLike | None, n: int) -> Floats:
    weights = row_weights(sample_weight, n)
    return np.ones(n) if weights is None else weights
