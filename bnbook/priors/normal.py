"""The two ways to state a linear-Gaussian node's conjugate prior. The algebra is in `lines`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from bnbook.alignment import Labelled, axis, has_labels
from bnbook.arrays import diagonal
from bnbook.labels import reordered
from bnbook.priors.arguments import (
    as_columns,
    as_matrices,
    check_definite,
    last_axis,
    ndim,
    units_of,
)
from bnbook.priors.base import Prior, check_positive, laid_out, show, tails
from bnbook.priors.lines import LineDistribution, as_mu, design
from bnbook.priors.noise import NoiseDistribution
from bnbook.priors.shapes import Form, Line, shaped, sizes
from bnbook.statistics import Moments
from bnbook.types import Floats, Immutable, Seed, frozen


@dataclass(eq=False, repr=False, kw_only=True)
class NormalPrior(Prior, Immutable, ABC):
    """What the two normal families share. Either serves any kind of noise.

    Each variance keeps its inverse-gamma distribution, whatever the noise. Spherical noise takes
    the mean of the scales. As a node's prior it makes `fit` return the joint mode.
    """

    location: Any
    strength: Any
    weights: Any = 0
    precision: Any = 1
    centre: Any = 0
    variance: Any = None
    _matrices: ClassVar[tuple[str, ...]] = ("precision", "variance")
    _laid_out: ClassVar[LineDistribution | None] = None  # a posterior has its own

    def __post_init__(self) -> None:
        given = {name: value for name, value in vars(self).items() if value is not None}
        for name, value in given.items():
            vars(self)[name] = value = Labelled(value) if has_labels(value) else frozen(value)[()]
            numbers: Any = getattr(value, "numbers", value)
            if name in ("location", "weights", "centre"):
                if not np.isfinite(numbers).all():
                    raise ValueError(f"{name} must be finite, not {numbers!r}.")
            elif name not in self._matrices or ndim(value) < 2:
                check_positive(name, numbers)
            elif not has_labels(value):
                check_definite(name, numbers)

    @classmethod
    def weak(cls, y: ArrayLike, X: Any = None, strength: float = 0.01) -> "NormalPrior":
        """Return a prior of sample size `strength`, in the units of some data. NaN is skipped.

        It expects a flat line through the mean of y, and noise with the variance of y.

        Parameters
        ----------
        y
            The observed values, one for each sample.
        X
            Their features, of shape (samples, features), if the mean depends on any.
        """
        location, variance = units_of(y)
        centre, spread = (0, 1) if X is None else units_of(X)
        line = {"precision": strength * spread, "centre": centre}
        squares = strength * variance
        if cls is NormalInverseWishart:
            dof = np.size(variance) + 1 + strength
            return NormalInverseWishart(location, strength, dof, squares, **line)
        return NormalInverseGamma(location, strength, 1 + strength / 2, squares / 2, **line)

    @abstractmethod
    def _noise(self, form: Form, node: str) -> tuple[Floats, Floats]:
        """Return each variance's inverse-gamma shape and scale, laid out as the variance is."""

    def for_node(self, cpd: Any) -> LineDistribution:
        """Lay this prior out over a linear-Gaussian CPD's cells, columns and features.

        :meta private:
        """
        if not has_free_line(cpd):
            raise ValueError(
                f"A normal prior needs the weights and intercept of {cpd.family.describe()} to be "
                "free, with no extra_variance. Give {node: prior} for the other nodes only."
            )
        variance = cpd.variance if "variance" in cpd.fixed else self.variance
        return self._for_form(Form.of(cpd), cpd.family.describe(), variance)

    def _for_form(self, form: Form, node: str, variance: Any) -> LineDistribution:
        if self._laid_out and self._laid_out.form == form and variance is self.variance:
            return self._laid_out  # its R is more accurate than one found from the precision
        ours = self._laid_out.form.axes.weights if self._laid_out else ()
        for one, other in zip(ours, form.axes.weights, strict=False):
            if one.codes != other.codes and one.codes.keys() == other.codes.keys():
                raise ValueError(f"The prior of {node} needs the order {list(other.codes)}.")
        if reordered(ours, form.axes.weights):
            order = [parent.name for parent in form.cells]
            raise ValueError(f"The prior of {node} needs its parents in the order {order}.")
        strength = laid_out(self.strength, form.cells, node).ravel()
        centre = laid_out(self.centre, form.cells + form.features, node).reshape(form.n_cells, -1)
        precision = as_matrices(self.precision, form.cells, form.features, node)
        location = laid_out(self.location, form.axes.intercept, node)
        mu = as_mu(form, laid_out(self.weights, form.axes.weights, node), location)
        mu[:, 0] -= np.vecmat(centre, mu[:, 1:])  # from the height at the centre to the intercept
        R = np.zeros((form.n_cells, mu.shape[1], mu.shape[1]))
        R[:, 0] = np.sqrt(strength)[:, None] * design(centre)
        R[:, 1:, 1:] = np.linalg.cholesky(precision).mT.reshape(R[:, 1:, 1:].shape)
        noise = NoiseDistribution.of(form, *self._noise(form, node), _known(variance, form, node))
        return LineDistribution(form, mu, R, strength, noise)

    def _lines(self, y: Any = None, X: Any = None) -> LineDistribution:
        """With no node, take the axes from the observations and the hyperparameters."""
        if self._laid_out:
            return self._laid_out
        y = y if np.ndim(y) > 1 else None  # a vector holds samples of a number
        columns = last_axis("column", self.location, vars(self)["scale"], y)
        X = X if X is None or np.ndim(X) > 1 else [0]  # a vector is one feature
        features = last_axis("feature", self.weights, self.precision, self.centre, X, [])
        form = Form((), columns, features, "full" if "scale" in self._matrices else "diagonal")
        return self._for_form(form, "these observations", self.variance)

    def _read(self, y: Any, X: Any) -> tuple[LineDistribution, Moments]:
        prior = self._lines(y, X)
        if prior.form.cells:
            raise ValueError("This node has discrete parents, so update the network's posterior.")
        values = as_columns("y", y, prior.form.columns)
        X = np.empty((len(values), 0)) if X is None else X
        features = as_columns("X", X, prior.form.features)
        if len(features) != len(values):
            raise ValueError(f"X has {len(features)} rows, but y has {len(values)}.")
        return prior, Moments.of([features, values])

    def update(self, y: ArrayLike, X: ArrayLike | None = None) -> "NormalPrior":
        """Return the posterior after some values y, with their features X if there are any.

        Parameters
        ----------
        y
            The observed values, one for each sample.
        X
            Their features, of shape (samples, features), if the mean depends on any.
        """
        prior, seen = self._read(y, X)
        return as_family(prior.update(seen))

    def log_evidence(self, y: ArrayLike, X: ArrayLike | None = None) -> float:
        """Return the log-density of y, with the line and the noise integrated out.

        Parameters
        ----------
        y
            The observed values, one for each sample.
        X
            Their features, of shape (samples, features), if the mean depends on any.
        """
        prior, seen = self._read(y, X)
        return prior.log_evidence(seen)

    def predictive(self, X: ArrayLike | None = None, *, noise: bool = True) -> Any:
        """Return SciPy's Student t for each column of the next y, with a last axis for rows of X.

        Without `noise` it is the distribution of the line's height.

        Parameters
        ----------
        X
            The features of the new samples, if the mean depends on any.
        """
        lines = self._lines(X=X)
        features = as_columns("X", np.empty((1, 0)) if X is None else X, lines.form.features)
        return lines.predictive(design(features), noise, () if X is None else (len(features),))

    def mean(self) -> Line:
        """Return the expected weights, intercept and variance."""
        return self._lines().mean()

    def mode(self) -> Line:
        """Return the weights, intercept and variance that are most probable together."""
        return self._lines().mode()

    def sample(self, n: int | None = None, seed: Seed = None) -> Line:
        """Draw weights, intercept and variance, once or n times.

        Parameters
        ----------
        n
            How many draws to stack along a first axis. By default one, with no such axis.
        seed
            An integer or a NumPy generator, which makes the random draws repeatable.
        """
        return self._lines().sample(n, seed)

    def distribution(self) -> Line:
        """Return SciPy's distribution of each weight, intercept and variance on its own."""
        return self._lines().distribution()

    def pdf(self, theta: ArrayLike, of: str = "intercept") -> Any:
        """Return the density of the "weights", the "intercept" or the "variance".

        Parameters
        ----------
        theta
            The values at which to take the density.
        of
            Which of the three parameters is meant.
        """
        if not (distribution := self.distribution()._asdict().get(of)):
            raise ValueError(f"of must name a parameter in {Line._fields} that is not known.")
        return distribution.pdf(theta)

    def interval(self, level: float = 0.9) -> tuple[Line, ...]:
        """Return the lower and the upper ends of each parameter's credible interval.

        Parameters
        ----------
        level
            The posterior probability that the interval holds, between 0 and 1.
        """
        each = self.distribution()
        return tuple(Line(*(d and d.ppf(tail) for d in each)) for tail in tails(level))

    def __repr__(self) -> str:
        return show(self, [field.name for field in fields(self) if not field.kw_only])


@dataclass(eq=False, repr=False)
class NormalInverseGamma(NormalPrior):
    """A prior on a line, or just a mean, and on the variance σ² of the noise around it.

    Labels on a hyperparameter are matched to the parents' states, the columns and the features.

    Parameters
    ----------
    location, strength
        The mean, or the line's height at `centre`, is Normal(location, σ² / strength).
    shape, scale
        σ² is inverse-gamma: as if 2 shape observations had a sum of squares of 2 scale.
    weights, precision
        The weights are normal about `weights`, with covariance σ² times the inverse of
        `precision`, which is a number, a diagonal or a matrix.
    centre
        The features at which the line's height says nothing about its slope.
    variance
        σ² itself, if it is known.

    Examples
    --------
    >>> import bnbook as bn
    >>> after = bn.NormalInverseGamma(0, 1, 1, 1).update([3.0, 5.0, 4.0])
    >>> after
    NormalInverseGamma(location=3., strength=4., shape=2.5, scale=8.)
    >>> float(after.predictive().std().round(2))
    2.58
    """

    location: Any = 0
    strength: Any = 1
    shape: Any = 1
    scale: Any = 1

    def _noise(self, form: Form, node: str) -> tuple[Floats, Floats]:
        cells, spherical = form.noise_cells, form.noise == "spherical"
        one_each = spherical and getattr(self.scale, "shape", None) == sizes(cells)
        scale = laid_out(self.scale, cells if one_each else cells + form.columns, node)
        scale = scale.reshape(*sizes(cells), -1)
        if form.has_matrix:
            scale = scale[..., None] * np.eye(form.d)
        return laid_out(self.shape, cells, node), scale.mean(axis=-1) if spherical else scale


@dataclass(eq=False, repr=False)
class NormalInverseWishart(NormalPrior):
    """A prior on a vector's mean, or its lines, and on the covariance Σ of the noise.

    Parameters
    ----------
    dof, scale
        Σ is inverse-Wishart: as if `dof` observations had the scatter matrix `scale`. For d
        columns, dof must exceed d - 1. A number or a vector stands for a diagonal matrix.
    location, strength, weights, precision, centre, variance
        As for `NormalInverseGamma`, with Σ in place of σ².

    Examples
    --------
    >>> import bnbook as bn
    >>> prior = bn.NormalInverseWishart([0, 0], 1, dof=4, scale=1)
    >>> prior.update([[1.0, 2.0], [2.0, 4.0]]).mean().variance.round(2)
    array([[1.  , 1.33],
           [1.33, 3.  ]])
    """

    location: Any
    strength: Any
    dof: Any
    scale: Any
    _matrices = ("precision", "variance", "scale")

    def _noise(self, form: Form, node: str) -> tuple[Floats, Floats]:
        shape = (laid_out(self.dof, form.noise_cells, node) - form.d + 1) / 2
        if np.any(shape <= 0):
            raise ValueError(f"dof must exceed {form.d - 1} for the {form.d} columns of {node}.")
        side = form.columns or (axis("", [0]),)
        scale = as_matrices(self.scale, form.noise_cells, side, node) / 2
        if not form.has_matrix:
            scale = diagonal(scale) if form.noise_columns else diagonal(scale).mean(axis=-1)
        return shape, scale


def has_free_line(cpd: Any) -> bool:
    """Tell whether the normal family is conjugate to a linear-Gaussian CPD's free parameters."""
    held = "intercept" in cpd.fixed or ("weights" in cpd.fixed and cpd.n_features)
    return not held and cpd.extra_variance is None


def _known(variance: Any, form: Form, node: str) -> Floats | None:
    """Lay out a variance that is given."""
    if variance is not None and form.has_matrix:
        return as_matrices(variance, form.noise_cells, form.columns, node)
    return None if variance is None else laid_out(variance, form.axes.variance, node)


def as_family(lines: LineDistribution) -> NormalPrior:
    """Show a posterior's hyperparameters in its node's shapes, as the family that suits it."""
    form, noise, R = lines.form, lines.noise, lines.R
    shape, scale = shaped(noise.shape, form.noise_cells), shaped(noise.scale, form.axes.variance)
    family: NormalPrior = NormalInverseGamma().replace(shape=shape, scale=scale)
    if form.has_matrix:
        dof = 2 * shape + form.d - 1
        family = NormalInverseWishart(0, 1, 1, 1).replace(dof=dof, scale=2 * scale)
    at_centre = R[:, 0] / R[:, 0, :1]  # a one, and then the features at the centre
    return family.replace(
        location=shaped(np.vecmat(at_centre, lines.mu), form.axes.intercept),
        strength=shaped(lines.sample_size, form.cells),
        weights=shaped(lines.mu[:, 1:].mT, form.axes.weights),
        precision=shaped(R[:, 1:, 1:].mT @ R[:, 1:, 1:], form.cells + form.features * 2),
        centre=shaped(at_centre[:, 1:], form.cells + form.features),
        variance=None if noise.known is None else shaped(noise.known, form.axes.variance),
        _laid_out=lines,
    )
