"""k-means: a mixture of equal spheres, z -> x, fitted with hard assignments."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import ClusterMixin

from bnbook.cpds import LinearGaussian, Table
from bnbook.errors import check_count, check_range, unknown
from bnbook.inference.exact import log_joint
from bnbook.learning.restarts import SAMPLE_TOL
from bnbook.learning.rows import merged, sample_of
from bnbook.models.base import Transformer, generator, row_weights
from bnbook.models.hidden import checked, warn_of_few
from bnbook.network import Network
from bnbook.solvers.clustering import Clustering, k_means_plus_plus, lloyd, random_rows
from bnbook.types import Floats, Ints, Seed
from bnbook.variables import Data

SEEDINGS = {"k-means++": k_means_plus_plus, "random": random_rows}
LARGEST_SQUARES = 1e290
AUTO_WORK = 10**7  # multiplications in one round of all the starts


@dataclass(eq=False, repr=False)
class KMeans(ClusterMixin, Transformer):  # type: ignore[misc]
    """Find the centres that leave the least sum of squared distances.

    Unlike scikit-learn's, it tries several starts by default, and `tol` bounds the fall in that
    sum, not the centres' moves. It works in float64, on dense data. In `network_` the clusters
    are equally likely, and their variance is the mean squared residual of a column. Lloyd's
    algorithm is EM on that network with each sample given wholly to its most probable cluster.

    Parameters
    ----------
    n_clusters
        The number of centres, k.
    init
        "k-means++", "random" for samples chosen at random, or the centres to start from.
    n_init
        How many starts to try. "auto" is 30 on small data, and falls to 3 on large, where
        the starts are compared on a subsample.
    max_iter, tol
        Stop after max_iter rounds, or when one lowers `inertia_` by less than the share tol.
    random_state
        An integer or a NumPy generator, which makes the random draws repeatable.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_
        The centres, each sample's nearest, the sum of squared distances, and the rounds taken.

    Examples
    --------
    >>> from bnbook.models import KMeans
    >>> from bnbook.datasets import iris
    >>> round(KMeans(3, random_state=0).fit(iris().iloc[:, :4]).inertia_, 6)
    78.851441
    """

    n_clusters: int = 8
    _: KW_ONLY
    init: str | ArrayLike = "k-means++"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 1e-6
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the centres. A sample of weight 2 counts twice.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        y
            Ignored. A scikit-learn pipeline passes it.
        sample_weight
            A weight for each sample. By default all are 1.
        """
        check_count("n_clusters", self.n_clusters, least=1)
        check_count("max_iter", self.max_iter)
        check_range("tol", self.tol)
        rows, k = self._unlabelled(X), self.n_clusters
        if len(rows) < k:
            raise ValueError(f"n_samples={len(rows)} is fewer than n_clusters={k}.")
        if not np.einsum("ij,ij->", rows, rows) < LARGEST_SQUARES:
            raise ValueError("X has numbers so large that their squares overflow. Rescale it.")
        data = Data(len(rows), {"x": rows}, row_weights(sample_weight, len(rows)))
        weights, rounds = data.row_weights, (self.max_iter, self.tol)
        found = lloyd(rows, weights, self._start(data), *rounds)
        self.cluster_centers_, self.labels_ = found.centres, found.labels
        self.inertia_, self.n_iter_ = found.inertias[-1], len(found.inertias) - 1
        self.network_, self._n_features_out = self._network(found, weights.sum()), k
        warn_of_few(k if self.inertia_ else len(np.unique(found.labels[weights > 0])), k)
        return self

    def _start(self, data: Data) -> Floats:
        """Return the given centres, or the start that ends best on a subsample."""
        k, d, rng = self.n_clusters, self.n_features_in_, generator(self.random_state)
        affordable = np.clip(AUTO_WORK // (data.n * d * k), 3, 30)
        n_init: Any = affordable if self.n_init == "auto" else self.n_init
        check_count("n_init", n_init, least=1)
        if not isinstance(self.init, str):
            return checked("init", self.init, (k, d))
        if self.init not in SEEDINGS:
            raise unknown("init", self.init, SEEDINGS)
        distinct = merged(data.without_zero_weights())
        sample = sample_of(distinct, rng, least=100 * k)
        x, weights = sample.values["x"], sample.row_weights
        starts = [SEEDINGS[self.init](x, k, weights, rng) for _ in range(n_init)]
        tol = self.tol if sample is distinct else max(self.tol, SAMPLE_TOL)
        runs = [lloyd(x, weights, start, self.max_iter, tol) for start in starts]
        best = np.argmin([run.inertias[-1] for run in runs])
        return starts[best] if sample is distinct else runs[best].centres

    def _network(self, found: Clustering, weight: float) -> Network:
        """Build the mixture. Its trace is log p(x, z) with the variance at its best."""
        (k, d), z = found.centres.shape, self._unused("z")
        floor = 1e-20 * (found.centres.var(axis=0).mean() or 1)
        variances = np.array([inertia / (weight * d) or floor for inertia in found.inertias])
        trace = -weight * (np.log(k) + d / 2 * np.log(2 * np.pi * np.e * variances))
        x = LinearGaussian([z], intercept=found.centres, variance=variances[-1], noise="spherical")
        cpds = {z: Table(range(k), probs=np.full(k, 1 / k)), self._input: self._on_columns(x)}
        return Network(cpds).replace(trace=tuple(trace.tolist()), converged=found.converged)

    def predict(self, X: ArrayLike) -> Ints:
        """Return each sample's most probable cluster, which has the nearest centre.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        """
        logs = log_joint(self._net, self._data(X), self._net.nodes[:1])
        return np.asarray(logs.argmax(axis=1), np.int32)

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the sum of squared distances to the nearest centres.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        y
            Ignored. A scikit-learn pipeline passes it.
        sample_weight
            A weight for each sample. By default all are 1.
        """
        squared = self._distances(X).min(axis=1) ** 2
        weights = row_weights(sample_weight, len(squared))
        return -float(squared.sum() if weights is None else weights @ squared)

    def transform(self, X: ArrayLike) -> Floats:
        """Return the distance from each sample to each centre.

        Parameters
        ----------
        X
            The samples, of shape (samples, features).
        """
        return self._distances(X)

    def _distances(self, X: ArrayLike) -> Floats:
        return np.asarray(cdist(self._features(X), self._net[self._input].offsets))
