"""The kernel CPD: a kernel density estimate, with no parameters but the bandwidths."""

import math
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnbook.alignment import axis
from bnbook.cpds.base import ContinuousCPD
from bnbook.cpds.cells import empty_cells
from bnbook.cpds.declarations import as_parameter, shaped
from bnbook.cpds.kernel_sums import Points
from bnbook.errors import check_size, listing
from bnbook.priors.base import check_positive
from bnbook.statistics import Rows
from bnbook.statistics.base import tally
from bnbook.types import Floats, Ints, Parameter, frozen
from bnbook.variables import Data, Family, flat_index


class Kernel(ContinuousCPD):
    """p(y | x) = Σ w_i K(x - x_i) K(y - y_i) / Σ w_i K(x - x_i), with normal kernels K.

    That is the kernel estimate of the joint density, divided by its marginal for the parents.
    Discrete parents select the rows that are in the same joint state. A state that no row shows
    uses all the rows.

    Parameters
    ----------
    parents
        The names of the parents, discrete or continuous.
    columns
        For a vector node, the names of its columns, or how many there are.
    bandwidth
        The kernels' standard deviation: a number, or one for each column of the continuous
        parents and then of the node. By default fitting maximises `leave_one_out`, judged on an
        even sample once there are over about 4,500 distinct rows. So that ties cannot cause spikes,
        it keeps the node's bandwidth above half the median gap between its distinct values.
    tune
        Whether fitting chooses the bandwidth. By default it does unless one is given.
    points, weights
        The distinct rows and their weights, which fitting stores. A row holds the position of
        each discrete parent's state, then the continuous parents, then the node.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd, bnbook as bn
    >>> net = bn.Network({"x": bn.Input(), "y": bn.Kernel(["x"], bandwidth=1)})
    >>> net = bn.fit(net, pd.DataFrame({"x": [0, 2], "y": [-1, 1]}))
    >>> round(float(np.exp(bn.log_prob(net, pd.DataFrame({"x": [1], "y": [0]}))).sum()), 4)
    0.242
    """

    parameter_names = ("bandwidth", "points", "weights")
    parameter_symbols = ("h",)

    def __init__(
        self,
        parents: str | Sequence[str] = (),
        *,
        columns: str | Sequence[str] | int = (),
        bandwidth: Parameter | None = None,
        tune: bool | None = None,
        points: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> None:
        super().__init__(parents, columns)
        self.bandwidth = as_parameter("bandwidth", bandwidth)
        self.tune = bandwidth is None if tune is None else bool(tune)
        self.points = as_parameter("points", points)
        self.weights = as_parameter("weights", weights)
        if bandwidth is None and not self.tune:
            raise ValueError("Give a bandwidth, or let fitting tune it.")

    def attached(self, family: Family) -> Self:
        """Check the bandwidth and the stored rows."""
        cpd, shape = self.replace(family=family), family.parent_shape
        check_size(math.prod(shape), f"The kernel of {family.describe()}", "Give it fewer parents.")
        if self.bandwidth is not None:
            cpd = cpd.replace(bandwidth=cpd._widths(self.bandwidth))
        if self.points is None:
            return cpd
        rows = axis("row", range(max(len(np.atleast_1d(self.points)), 1)))
        columns = axis("column", range(len(shape) + len(cpd._labels)))
        points = shaped("points", self.points, [rows, columns], family)
        codes = points[:, : len(shape)]
        if ((codes < 0) | (codes >= shape) | (codes % 1 > 0)).any():
            raise ValueError(f"The points of {family.describe()} name a state that does not exist.")
        weights = 1.0 if self.weights is None else self.weights
        check_positive("weights", weights)
        return cpd.replace(points=points, weights=shaped("weights", weights, [rows], family))

    @property
    def _labels(self) -> list[str]:
        """The columns that have a bandwidth."""
        return [name for v in self.family.members if not v.discrete for name in v.columns]

    def _widths(self, bandwidth: Parameter) -> Floats:
        given = as_parameter("bandwidth", bandwidth)
        widths: Floats = shaped("bandwidth", given, [axis("column", self._labels)], self.family)
        check_positive("bandwidth", widths)
        return widths

    @property
    def _stored(self) -> Points:
        if self.points is None or self.weights is None or not hasattr(self, "family"):
            raise ValueError("The kernel has no rows yet. Put it in a network and call bn.fit.")
        shape = self.family.parent_shape
        codes, x, y = np.hsplit(self.points, [len(shape), -self.family.node.size])
        return Points(x, y, flat_index(list(codes.T.astype(int)), shape, len(y)), self.weights)

    def _log_shares(self, data: Data) -> Iterator[tuple[Ints, Ints, Floats]]:
        parents = self.family.parents
        return self._stored.log_shares(data.numbers(parents), data.cells(parents), self.bandwidth)

    @property
    def n_parameters(self) -> int:
        """Count the bandwidths. The stored rows are data."""
        return len(self._labels)

    def log_prob(self, data: Data) -> Floats:
        """Return the log of the joint estimate, less the log of the parents' marginal."""
        x, cells = data.numbers(self.family.parents), data.cells(self.family.parents)
        return self._stored.log_density(x, data.of(self.family.node), cells, self.bandwidth)[0]

    def moments(self, data: Data) -> tuple[Floats, Floats]:
        """Average the stored values by their shares. A kernel adds h² to the variance."""
        values, size = self._stored.y, self.family.node.size
        mean, variance = np.empty((2, data.n, size))
        for rows, points, logs in self._log_shares(data):
            shares, y = np.exp(logs), values[points]
            mean[rows] = shares @ y
            variance[rows] = np.vecdot(shares[:, None], np.square(y.T - mean[rows, :, None]))
        return mean, variance + self.bandwidth[-size:] ** 2

    def sample(self, data: Data, rng: np.random.Generator) -> Floats:
        """Pick a stored row by its share, and add the kernel's noise."""
        uniform, picked = rng.random(data.n), np.empty(data.n, np.intp)
        # Rows with the same parents have the same shares.
        keys = np.column_stack([data.cells(self.family.parents), data.numbers(self.family.parents)])
        _, first, kinds = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        alike = np.split(np.argsort(kinds), np.cumsum(np.bincount(kinds))[:-1])
        for rows, points, logs in self._log_shares(data.take(first)):
            for row, edges in zip(rows, np.exp(logs).cumsum(axis=1), strict=True):
                picked[alike[row]] = points[edges.searchsorted(uniform[alike[row]] * edges[-1])]
        y = self._stored.y[picked]
        return np.asarray(y + self.bandwidth[-y.shape[1] :] * rng.standard_normal(y.shape))

    def leave_one_out(self, bandwidth: Parameter | None = None) -> float:
        """Return the mean log-density of each stored row, as estimated from the others.

        Copies of a row are left out with it. The bandwidth is this CPD's own by default.

        Parameters
        ----------
        bandwidth
            The bandwidth to score, in the form that `Kernel` takes.
        """
        if len(self._stored.y) < 2:
            raise ValueError(f"{self.family.describe()} needs two distinct rows to leave one out.")
        h = self._widths(self.bandwidth if bandwidth is None else bandwidth)
        return self._stored.leave_one_out(h)[0]

    def maximise(self, statistics: Rows, prior: None, rng: np.random.Generator) -> Self:
        """Store the distinct rows, and choose the bandwidth."""
        data = statistics.data(self.family).without_zero_weights()
        ordered = sorted(self.family.members, key=lambda member: not member.discrete)
        table = np.column_stack([data.of(member) for member in ordered])
        points, copies = np.unique(table, axis=0, return_inverse=True)
        cpd = self.replace(points=frozen(points), weights=frozen(np.bincount(copies, data.weights)))
        if not self.tune:
            return cpd
        spans = np.ptp(cpd._stored.y, axis=0)
        if constant := [c for c, s in zip(self.family.node.columns, spans, strict=True) if not s]:
            raise ValueError(
                f"The column {listing(constant)} has only one value, so no bandwidth can be "
                f"chosen for {self.family.describe()}. Give one."
            )
        return cpd.replace(bandwidth=frozen(cpd._stored.best_bandwidth()))

    def unseen(self, statistics: Rows) -> list[tuple[int, ...]]:
        """List the states with no rows. They use all the rows."""
        data = statistics.data(self.family)
        return empty_cells(tally(data, self.family.parents, data.weights))

    def to_frame(self) -> pd.DataFrame:
        """Label each column's bandwidth."""
        if self.bandwidth is None or not hasattr(self, "family"):
            raise ValueError("Only a kernel that has a bandwidth and is in a network has labels.")
        return pd.DataFrame({"bandwidth": self.bandwidth}, self._labels)
