"""Locally weighted regression: a line for each query, fitted to the rows near it."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from bnbook.arrays import diagonal
from bnbook.learning.fitting import fit_data
from bnbook.models.linear import LinearModel
from bnbook.network import Network
from bnbook.parallel import over_slices
from bnbook.priors.base import check_positive
from bnbook.solvers.least_squares import SAFE_EIGENVALUE
from bnbook.statistics import Moments
from bnbook.types import Floats
from bnbook.variables import Data

CHUNK_WORK = 2**19  # numbers that a thread reads for one batch of queries


class LocallyWeightedRegression(LinearModel):
    """Refit the network x -> y at each query q, with row weights exp(-|(x - q) / bandwidth|² / 2).

    Parameters
    ----------
    bandwidth
        One number, or one for each column, in the units of X. The default is Scott's rule: each
        column's standard deviation times n^(-1 / (columns + 4)).

    Attributes
    ----------
    bandwidth_
        The bandwidth of each column.
    network_
        The network fitted with an infinite bandwidth. `network_at` gives the one at a query.

    Examples
    --------
    >>> x = np.linspace(0, 6, 200)[:, None]
    >>> model = LocallyWeightedRegression(bandwidth=0.1).fit(x, np.sin(x[:, 0]))
    >>> model.predict([[1.57], [3.0]]).round(2)
    array([1.  , 0.14])
    >>> model.network_at([3.0])["y"].weights.round(2)
    array([-0.99])
    """

    def __init__(self, bandwidth: ArrayLike | None = None) -> None:
        self.bandwidth = bandwidth

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Keep the rows. A row of weight 2 counts twice."""
        data = self._fit(X, y, sample_weight, fit_intercept=True).without_zero_weights()
        self._rows = data.take(np.arange(data.n))  # a copy, which the caller cannot change
        x, p = data.values[self._input], self.n_features_in_
        moments = Moments.of([x], data.weights, loose=p)
        self._centre = moments.mean
        if self.bandwidth is None:
            deviations = np.sqrt(moments.squares / moments.weight)
            width = np.where(deviations > 0, deviations, 1) * moments.weight ** (-1 / (p + 4))
        else:
            check_positive("bandwidth", self.bandwidth)
            width = np.asarray(self.bandwidth, float)
        if width.shape not in ((), (p,)):
            raise ValueError(f"bandwidth must be one number or {p}, not of shape {width.shape}.")
        self.bandwidth_ = np.full(p, width)
        return self

    def network_at(self, query: ArrayLike) -> Network:
        """Return the network fitted around one point."""
        from bnbook.solvers.local_loops import weights_near

        check_is_fitted(self)
        point = np.asarray(query, float).reshape(1, -1)
        if point.size != self.n_features_in_:
            raise ValueError(f"query must hold {self.n_features_in_} numbers, not {point.size}.")
        centre = self._scaled(self._finite(point))[0]
        weights = weights_near(centre, self._columns_seen(), self._rows.row_weights)
        return fit_data(self.network_, replace(self._rows, weights=weights))

    def predict(self, X: ArrayLike) -> Floats:
        """Return, for each row, the height there of the line fitted around it."""
        from bnbook.solvers.local_loops import products_near

        queries, y = self._features(X), self._rows.values[self._target]
        points, columns = self._scaled(queries), self._columns_seen()
        weights = self._rows.row_weights
        result, k = np.empty((len(queries), y.shape[1])), self.n_features_in_ + 1

        def solve(some: slice) -> None:
            """Solve many queries' normal equations at once, where that is safe."""
            sums = products_near(points[some], columns, weights)
            scale = np.sqrt(diagonal(sums[..., :k]))[..., None] + 1e-300
            gram = sums[..., :k] / scale / scale.mT
            safe = np.linalg.eigvalsh(gram)[:, 0] > SAFE_EIGENVALUE
            gram[~safe] = np.eye(k)
            lines = np.linalg.solve(gram, sums[..., k:] / scale) / scale
            result[some] = y[0] + lines[:, 0] + np.einsum("qp,qpd->qd", points[some], lines[:, 1:])
            for i in some.start + np.flatnonzero(~safe):
                line: Any = self.network_at(queries[i])[self._target]
                result[i] = line.mean(Data(1, {self._input: queries[i : i + 1]}))[0]

        over_slices(solve, len(queries), 1 + CHUNK_WORK // (k * (len(weights) + 20 * k)))
        return result.reshape(len(queries), *self._line.intercept.shape)

    def _scaled(self, x: Floats) -> Floats:
        return np.ascontiguousarray((x - self._centre) / self.bandwidth_)

    def _columns_seen(self) -> Floats:
        """Lay the rows out as the loops need them, with y measured from its first value."""
        x, y = self._rows.values[self._input], self._rows.values[self._target]
        return np.ascontiguousarray(np.vstack([np.ones(len(x)), self._scaled(x).T, (y - y[0]).T]))
