"""The linear-Gaussian CPD: a line through the continuous parents, plus normal noise."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bnbook.alignment import axis
from bnbook.arrays import diagonal
from bnbook.cpds.base import ContinuousCPD
from bnbook.cpds.bases import Basis, as_basis
from bnbook.cpds.cells import empty_cells, unseen_states
from bnbook.cpds.declarations import as_fixed, as_parameter, shaped
from bnbook.cpds.gaussian_fit import Regression, column_units
from bnbook.cpds.gaussian_noise import Noise, above_floor, unmet_condition
from bnbook.cpds.linear import LinearCPD
from bnbook.errors import check_size, listing, unknown
from bnbook.labels import state_index
from bnbook.priors import GaussianPrior, LaplacePrior, NormalPrior, WeightPrior
from bnbook.priors.shapes import Form, sizes
from bnbook.statistics import Statistic
from bnbook.statistics.additive import AdditiveMoments
from bnbook.statistics.moments import Moments, rows_by_cell
from bnbook.types import Flags, Floats, Ints, Parameter, frozen
from bnbook.variables import Data, Family, Variable

NOISES = ("full", "tied", "diagonal", "spherical")


class LinearGaussian(LinearCPD, ContinuousCPD):
    """node = intercept[c] + weights[c] @ basis(continuous parents) + noise.

    The cell c is the joint state of the discrete parents. Each parameter leads with an axis for
    each of them; leave those axes out to give all cells the same value.

    Parameters
    ----------
    parents
        The names of the parents, discrete or continuous.
    columns
        For a vector node, the names of its d columns, or how many there are.
    weights, intercept
        Shapes (p,) and () for a number; (d, p) and (d,) for a vector. There are p features.
        Any parameter may be a Series, DataFrame or dict, labelled as in `to_frame`.
    variance, noise
        A number, for a number. For a vector, a (d, d) matrix if the noise is "full" or "tied",
        (d,) if "diagonal", and a number if "spherical". Tied noise is the same in every cell,
        and has no leading axes.
    basis
        Maps the continuous parents (rows, columns) to features, as `Polynomial` does.
    additive
        If true, there is one line and one noise, and the discrete parents only shift the line.
        Each adds a feature for every state but its first, which is 1 in that state and 0 in the
        others. These indicators follow the other features, and no parameter has leading axes.
    fixed
        The names of given parameters that fitting leaves alone.
    extra_variance
        A number, or one for each column, that fitting adds to the diagonal of the variance.

    Attributes
    ----------
    floored
        After fitting, shape (cells, d): where the rows left no variance, so that the estimate is
        a tiny floor, relative to the column's variance over all cells.

    Examples
    --------
    >>> import pandas as pd, bnbook as bn
    >>> net = bn.Network({"x": bn.Input(), "y": bn.LinearGaussian(["x"])})
    >>> y = bn.fit(net, pd.DataFrame({"x": [0, 1, 2, 3], "y": [1, 4, 4, 7]}))["y"]
    >>> y.weights.round(2), float(y.intercept.round(2)), float(y.variance.round(2))
    (array([1.8]), 1.3, 0.45)

    >>> mass = bn.LinearGaussian(["species", "sex"], additive=True)
    >>> net = bn.Network({"species": bn.Table(), "sex": bn.Table(), "body_mass_g": mass})
    >>> bn.fit(net, bn.datasets.penguins().dropna())["body_mass_g"].to_frame().T.round()
                         body_mass_g
    intercept                 4040.0
    species = Gentoo          1378.0
    species = Chinstrap         27.0
    sex = female              -668.0
    sd                         315.0
    """

    parameter_names = ("weights", "intercept", "variance")
    prior_types = (GaussianPrior, LaplacePrior, NormalPrior)
    floored: Flags | None = None
    least_units: Floats | float = 0.0  # a bound on what the floor is a share of, while EM runs
    n_iter: Any = 1  # for each column, the sweeps of the last fit under a Laplace prior
    _form: Form
    _d: int  # the number of columns

    def __init__(
        self,
        parents: str | Sequence[str] = (),
        *,
        columns: str | Sequence[str] | int = (),
        weights: Parameter | None = None,
        intercept: Parameter | None = None,
        variance: Parameter | None = None,
        noise: str = "full",
        basis: Basis | None = None,
        additive: bool = False,
        fixed: str | Sequence[str] = (),
        extra_variance: Parameter | None = None,
    ) -> None:
        super().__init__(parents, columns)
        self.weights = as_parameter("weights", weights)
        self.intercept = as_parameter("intercept", intercept)
        self.variance = as_parameter("variance", variance)
        self.extra_variance = as_parameter("extra_variance", extra_variance)
        self.noise, self.basis, self.additive = noise, as_basis(basis), bool(additive)
        self.fixed = as_fixed(fixed, self.parameter_names)
        if noise not in NOISES:
            raise unknown("noise", noise, NOISES)

    def attached(self, family: Family) -> Self:
        """Check the parameters, and give them their full shapes."""
        cpd = super().attached(family)
        form, node = Form.of(cpd), family.node
        numbers = form.n_cells * node.size * (cpd.n_features + 1)
        remedy = "Give it fewer parents, or additive=True."
        check_size(numbers, f"The Gaussian node {family.describe()}", remedy)
        if form.has_matrix and getattr(self.variance, "ndim", None) == 0:
            matrix = np.diag(np.full(node.size, self.variance))  # a number s stands for s I
            cpd = cpd.replace(variance=np.broadcast_to(matrix, sizes(form.axes.variance)))
        if getattr(self.weights, "size", None) == 0:  # new states may since have added features
            cpd = cpd.replace(weights=None)
        cpd = cpd._with_axes(form.axes._asdict())
        for cell in np.ndindex(sizes(form.noise_cells)) if cpd.variance is not None else ():
            if condition := unmet_condition(cpd.variance[cell]):
                raise ValueError(f"The variance of {family.describe(cell)} must be {condition}.")
        columns = [axis(node.name, node.columns)]
        extra = shaped("extra_variance", self.extra_variance, columns, family)
        if extra is not None and extra.min() < 0:
            raise ValueError(f"The extra_variance of {family.describe()} must not be negative.")
        return cpd.replace(extra_variance=extra, _form=form, _d=node.size)

    def replace(self, **changes: object) -> Self:
        """Return a copy with some attributes changed, and nothing kept of an old variance.

        Parameters
        ----------
        changes
            The new value of each attribute, by its name.
        """
        twin = super().replace(**changes)
        if "variance" in changes:
            for name in {"_noise", "floored"} - set(changes):
                vars(twin).pop(name, None)
        return twin

    @property
    def cell_parents(self) -> tuple[Variable, ...]:
        """The discrete parents whose joint states are the cells: none, if the node is additive."""
        return () if self.additive else tuple(p for p in self.family.parents if p.discrete)

    @property
    def regressors(self) -> list[Variable]:
        """The continuous parents and then, if the node is additive, the discrete ones."""
        parents = [p for p in self.family.parents if self.additive or not p.discrete]
        return sorted(parents, key=lambda parent: parent.discrete)

    @property
    def _correlated(self) -> bool:
        """Whether the noise needs a matrix."""
        return self._d > 1 and self.noise in ("full", "tied")

    @property
    def _free_weights(self) -> bool:
        return self.n_features > 0 and "weights" not in self.fixed

    @property
    def parameter_symbols(self) -> tuple[str, ...]:  # type: ignore[override]
        """The labels of the parameters that are free."""
        line = ("w",) if self.n_features else ("μ",)
        spread = ("Σ",) if self._form.noise_columns else ("σ²",)
        free_line = self._free_weights or "intercept" not in self.fixed
        return (line if free_line else ()) + (() if "variance" in self.fixed else spread)

    @property
    def n_parameters(self) -> int:
        """Count what is not fixed. A symmetric matrix has d (d + 1) / 2 free entries."""
        counts = {name: math.prod(sizes(axes)) for name, axes in self._form.axes._asdict().items()}
        if self._correlated:
            counts["variance"] = counts["variance"] // self._d * (self._d + 1) // 2
        return sum(count for name, count in counts.items() if name not in self.fixed)

    @property
    def slopes(self) -> Floats:
        """The weights as (cells, d, p)."""
        return np.asarray(self.weights).reshape(self._form.n_cells, self._d, self.n_features)

    @property
    def offsets(self) -> Floats:
        """The intercept as (cells, d)."""
        return np.asarray(self.intercept).reshape(self._form.n_cells, self._d)

    @property
    def variances(self) -> Floats:
        """The diagonal of the noise's covariance, as (cells, d)."""
        if self._correlated:
            return diagonal(self.covariances)
        by_cell = np.reshape(self.variance, (-1, self._d if self._form.noise_columns else 1))
        return np.full((self._form.n_cells, self._d), by_cell)

    @property
    def covariances(self) -> Floats:
        """The noise's covariance, as (cells, d, d)."""
        shape = (self._form.n_cells, self._d, self._d)
        if self._correlated:
            return np.broadcast_to(np.reshape(self.variance, (-1, self._d, self._d)), shape)
        what = f"The covariance of {self.family.describe()}"
        check_size(math.prod(shape), what, "Ask about fewer columns.")
        return self.variances[:, :, None] * np.eye(self._d)

    @cached_property
    def _noise(self) -> Noise:
        if self._correlated:
            return Noise.of(np.reshape(self.variance, (-1, self._d, self._d)))
        return Noise.of(self.variances)

    def cells(self, data: Data) -> Ints:
        """Return each row's place in `slopes`, `offsets` and `covariances`."""
        return data.cells(self.cell_parents)

    def _by_cell(self, data: Data) -> Iterator[tuple[int, Ints | slice]]:
        return rows_by_cell(self.cells(data), self._form.n_cells)

    def mean(self, data: Data) -> Floats:
        """Return the node's mean given each row's parents, shape (rows, d)."""
        means = self.offsets.take(self.cells(data), axis=0)
        if self.n_features:
            features = self.features(data)
            for cell, rows in self._by_cell(data):
                means[rows] += features[rows] @ self.slopes[cell].T
        return means

    def moments(self, data: Data) -> tuple[Floats, Floats]:
        """Return the node's mean and variance given each row's parents."""
        return self.mean(data), self.variances.take(self.cells(data), axis=0)

    def log_prob(self, data: Data) -> Floats:
        """Return the normal log-density of each row's residual."""
        residuals, result = data.of(self.family.node) - self.mean(data), np.empty(data.n)
        for cell, rows in self._by_cell(data):
            result[rows] = self._noise.log_density(residuals[rows], cell)
        return result

    def log_factor(self, data: Data, hidden: Sequence[Variable]) -> Floats:
        """Score all the cells in one pass over the rows, if each has a constant mean."""
        if self.n_features or tuple(hidden) != self.cell_parents:
            return super().log_factor(data, hidden)
        logs = self._noise.log_densities(data.of(self.family.node), self.offsets)
        return logs.reshape(*sizes(self._form.cells), data.n)

    def sample(self, data: Data, rng: np.random.Generator) -> Floats:
        """Add noise to the mean."""
        noise = rng.standard_normal((data.n, self._d))
        for cell, rows in self._by_cell(data):
            noise[rows] = self._noise.colour(noise[rows], cell)
        return noise + self.mean(data)

    def statistics(self, data: Data) -> Moments:
        """Take the moments of [features, node] in each cell."""
        found = self._moments_of(data, data.weights, self.cells(data))
        if not self.additive:
            return found
        first = self.n_features - sum(size - 1 for size in self.family.parent_shape)
        return AdditiveMoments(found.weight, found.mean, found.root, found.rest, first)

    def expected_statistics(
        self, data: Data, hidden: Sequence[Variable], responsibilities: Floats
    ) -> Statistic:
        """Take the moments in all the cells in one pass, with the responsibilities as weights."""
        if self.additive or tuple(hidden) != self.cell_parents:
            return super().expected_statistics(data, hidden, responsibilities)
        return self._moments_of(data, responsibilities.reshape(self._form.n_cells, data.n), None)

    def _moments_of(self, data: Data, weights: Floats | None, cells: Ints | None) -> Moments:
        blocks = [self.features(data), data.of(self.family.node)]
        loose = 0 if self._correlated or self._d == 1 else self._d
        what = f"The rows that fit {self.family.describe()}"
        return Moments.of(blocks, weights, cells, sizes(self._form.cells), loose, what)

    def maximise(
        self, statistics: Moments, prior: WeightPrior | NormalPrior | None, rng: np.random.Generator
    ) -> Self:
        """Fit the line by least squares, and the variance to its residuals."""
        if not statistics.weight.any():
            raise ValueError(f"There are no rows to fit {self.family.describe()}.")
        what = f"The covariance of {self.family.describe()}"
        check_size(math.prod(sizes(self._form.axes.variance)), what, 'Use noise="diagonal".')
        self._check_basis(lambda: statistics.flat().pooled())
        if isinstance(prior, NormalPrior):
            if not self.n_parameters:
                return self
            return self._with(**prior.for_node(self).update(statistics).mode()._asdict())
        cpd, cells = self, statistics.flat()
        offsets = self.offsets if "intercept" in self.fixed else None
        regression = Regression(cells, self._d, offsets, self._acting(prior))
        if self._free_weights:
            slopes, sweeps = regression.slopes()
            cpd = cpd._with(weights=slopes).replace(n_iter=sweeps)
        if "intercept" not in self.fixed:
            cpd = cpd._with(intercept=regression.offsets(cpd.slopes))
        if "variance" in self.fixed:
            return cpd
        extra = 0.0 if self.extra_variance is None else self.extra_variance
        variances = regression.variances(cpd.slopes, self.noise, extra)
        units = np.maximum(column_units(cells, self._d), self.least_units)
        variances, low, noise = above_floor(variances, units, self.noise)
        floored = frozen(np.full((self._form.n_cells, self._d), low), bool)
        cpd = cpd._with(variance=variances).replace(floored=floored)
        return cpd.replace(_noise=noise) if noise else cpd

    def _with(self, **parameters: Floats) -> Self:
        """Replace some parameters, whose cells may all lie along one axis."""
        shapes = {name: sizes(getattr(self._form.axes, name)) for name in parameters}
        return self.replace(**{n: frozen(np.reshape(parameters[n], shapes[n])) for n in shapes})

    def _acting(self, prior: WeightPrior | None) -> WeightPrior | None:
        """A prior acts only on weights that are free."""
        if not self._free_weights:
            return None
        if isinstance(prior, LaplacePrior) and self._correlated:
            raise ValueError(
                f"A Laplace prior needs the columns of {self.family.describe()} to have "
                'independent noise. Use noise="diagonal" or "spherical".'
            )
        return prior

    def log_prior(self, prior: WeightPrior | NormalPrior) -> float:
        """Return -penalty / σ². For correlated noise, that is -strength * tr(W' Σ⁻¹ W) / 2."""
        if isinstance(prior, NormalPrior):
            parameters = self.slopes, self.offsets, np.asarray(self.variance)
            return prior.for_node(self).log_density(*parameters) if self.n_parameters else 0.0
        if not self._acting(prior):
            return 0.0
        if self._correlated:
            return -float(prior.penalty(self.slopes.mT @ self._noise.whitening).sum())
        return -float((prior.penalty(self.slopes) / self.variances).sum())

    def unseen(self, statistics: Moments) -> list[tuple[int, ...]]:
        """List the cells with no rows. They take the fit to all the rows.

        If additive, list each parent's states that no row shows, with -1 for the other parents.
        """
        if not isinstance(statistics, AdditiveMoments):
            return empty_cells(statistics.weight) if self.n_parameters else []
        shape = self.family.parent_shape if self._free_weights else ()
        return unseen_states([columns[0] for columns in statistics.by_state(shape)])

    def degenerate(self) -> list[str]:
        """Describe each cell in which the last fit left no variance."""
        if self.floored is None or not self.floored.any():
            return []
        shape, columns = sizes(self._form.noise_cells), np.array(self.family.node.columns, object)
        return [
            self.family.describe(cell)
            + (f", in the columns {listing(columns[low])}" if self.columns else "")
            for cell, low in zip(np.ndindex(shape), self.floored, strict=False)
            if low.any()
        ]

    def to_frame(self) -> pd.DataFrame:
        """Label the intercept, the weights and the noise's standard deviation.

        There is a row for each state of the discrete parents, and each column of a vector.
        """
        self.check_labelled()
        axes = Form.of(self).axes.intercept
        index = state_index(axes) if axes else pd.Index([self.family.node.name])
        labels = ["intercept" if self.n_features else "mean", *self.feature_names, "sd"]
        values = np.dstack([self.offsets, self.slopes, np.sqrt(self.variances)])
        return pd.DataFrame(values.reshape(len(index), -1), index, labels)
