"""The conjugate priors of a linear-Gaussian node. Their algebra is in `lines`."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnbook.arrays import diagonal
from bnbook.priors.base import check_positive
from bnbook.priors.conjugate import stretched
from bnbook.priors.forms import Form, Line, as_columns, as_definite, as_matrix, units_of
from bnbook.priors.line_beliefs import LineBelief
from bnbook.priors.lines import Lines
from bnbook.statistics import Moments
from bnbook.types import Floats, frozen

__all__ = ["Line", "NormalInverseGamma", "NormalInverseWishart", "NormalPrior", "of_lines"]


class NormalPrior(LineBelief):
    """What the two normal families share. Either serves any kind of noise.

    Each variance keeps its inverse-gamma distribution, whatever the noise. Spherical noise takes
    the mean of the scales. As a node's prior it makes `fit` return the joint mode.
    """

    shape: Any
    scale: Any

    def _declare(
        self, location: Any, strength: Any, weights: Any, precision: Any, centre: Any, variance: Any
    ) -> None:
        check_positive("strength", strength)
        for name, value in {"location": location, "weights": weights, "centre": centre}.items():
            if not np.isfinite(value).all():
                raise ValueError(f"{name} must be finite, not {value!r}.")
        self.location, self.strength = frozen(location)[()], frozen(strength)[()]
        self.weights, self.centre = frozen(weights), frozen(centre)
        self.precision = as_definite("precision", precision)
        self.variance = None if variance is None else as_definite("variance", variance)

    @classmethod
    def weak(
        cls, y: ArrayLike, X: ArrayLike | None = None, strength: float = 0.01
    ) -> "NormalPrior":
        """Return a prior worth `strength` rows, in the units of some data. Blanks are skipped.

        It expects a flat line through the mean of y, and noise with the variance of y.
        """
        check_positive("strength", strength)
        location, variance = units_of(np.asarray(y, float))
        centre, spread = (0, 1) if X is None else units_of(as_columns(X))
        line: Any = {"precision": strength * spread, "centre": centre}
        if cls is NormalInverseWishart:
            scale = np.diag(np.atleast_1d(strength * variance))
            return NormalInverseWishart(
                location, strength, len(scale) + 1 + strength, scale, **line
            )
        shape, scale = 1 + strength / 2, strength * variance / 2
        return NormalInverseGamma(location, strength, shape, scale, **line)

    @abstractmethod
    def _noise(self, form: Form, what: str) -> tuple[Any, Floats]:
        """Return each variance's shape, and the scales laid out as the variance is."""

    def at(self, form: Form, what: str, variance: Floats | None = None) -> "NormalPrior":
        """Give every hyperparameter the shape that a node needs. It may know its variance."""
        if form == self._form and variance is None:
            return self
        (lead, own, p, noise), (noise_lead, noise_own) = form, form.noise_shapes
        c, d = math.prod(lead), math.prod(own)
        blocks = (
            (d, 1, 1) if noise == "diagonal" else (1, 1, 1) if noise == "spherical" else (1, d, d)
        )
        shape, scale = self._noise(form, what)
        known = self.variance if variance is None else variance
        if known is not None:
            known = as_matrix(known, d) if len(noise_own) == 2 else known
            known = stretched(known, noise_lead + noise_own, what).reshape(-1, *blocks)
        precision = stretched(as_matrix(self.precision, p, what), (*lead, p, p), what)
        lines = Lines(
            noise,
            stretched(self.strength, lead, what).reshape(c),
            stretched(self.centre, (*lead, p), what).reshape(c, p),
            stretched(self.location, lead + own, what).reshape(c, d),
            stretched(self.weights, (*lead, *own, p), what).reshape(c, d, p),
            frozen(np.linalg.cholesky(precision.reshape(c, p, p)).mT),
            stretched(shape, noise_lead, what).reshape(-1, 1),
            stretched(scale, noise_lead + noise_own, what).reshape(-1, *blocks),
            known,
        )
        return of_lines(lines, form)

    def _settled(self, y: Floats | None = None, X: Floats | None = None) -> "NormalPrior":
        """With no node, take the form from the observations, or else from the hyperparameters."""
        if self._form:
            return self
        matrix = isinstance(self, NormalInverseWishart)
        sizes = np.shape(self.location)[-1:] or np.shape(self.scale)[-1:]
        own = sizes if y is None else y.shape[1:]
        widths = [
            *(each.shape[-1] for each in (self.weights, self.precision, self.centre) if each.ndim),
            0,
        ]
        p = widths[0] if X is None else X.shape[1]
        return self.at(Form((), own, p, "full" if matrix else "diagonal"), "these observations")

    def _read(self, y: Moments | ArrayLike, X: ArrayLike | None) -> tuple["NormalPrior", Moments]:
        if isinstance(y, Moments):
            prior, seen = self._settled(), y
        else:
            values = np.atleast_1d(np.asarray(y, float))
            features = np.empty((len(values), 0)) if X is None else as_columns(X)
            if len(features) != len(values):
                raise ValueError(f"X has {len(features)} rows, but y has {len(values)}.")
            prior, seen = (
                self._settled(values, features),
                Moments.of([features, as_columns(values)]),
            )
        c, d, p = prior._lines.slopes.shape
        if seen.mean.shape[-1] != p + d or seen.weight.size != c:
            raise ValueError(f"This belief is about {p} features and {d} columns in {c} cells.")
        return prior, seen

    def update(self, y: Moments | ArrayLike, X: ArrayLike | None = None) -> "NormalPrior":
        """Return the posterior after some values y, with their features X if there are any."""
        prior, seen = self._read(y, X)
        assert prior._form
        return of_lines(prior._lines.update(seen), prior._form)

    def log_evidence(self, y: Moments | ArrayLike, X: ArrayLike | None = None) -> float:
        """Return the log-density of y, with the line and the noise integrated out."""
        prior, seen = self._read(y, X)
        return prior._lines.log_evidence(seen)


class NormalInverseGamma(NormalPrior):
    """A belief about a line, or just a mean, and the variance σ² of the noise around it.

    Parameters
    ----------
    location, strength
        The mean, or the line's height at `centre`, is Normal(location, σ² / strength).
    shape, scale
        σ² is inverse-gamma: as if 2 shape rows had a sum of squares of 2 scale.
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

    hyperparameters = ("location", "strength", "shape", "scale")

    def __init__(
        self,
        location: ArrayLike = 0,
        strength: ArrayLike = 1,
        shape: ArrayLike = 1,
        scale: ArrayLike = 1,
        *,
        weights: ArrayLike = 0,
        precision: ArrayLike = 1,
        centre: ArrayLike = 0,
        variance: ArrayLike | None = None,
    ) -> None:
        check_positive("shape", shape)
        check_positive("scale", scale)
        self.shape, self.scale = frozen(shape)[()], frozen(scale)[()]
        self._declare(location, strength, weights, precision, centre, variance)

    def _noise(self, form: Form, what: str) -> tuple[Any, Floats]:
        lead, own = form.noise_shapes
        if form.noise == "spherical" and np.shape(self.scale) == lead:
            return self.shape, self.scale
        scale = stretched(self.scale, lead + form.own, what)
        if len(own) == 2:
            return self.shape, scale[..., None] * np.eye(own[0])
        return self.shape, scale.mean(axis=-1) if form.own and not own else scale


class NormalInverseWishart(NormalPrior):
    """A belief about a vector's mean, or its lines, and the covariance Σ of the noise.

    Parameters
    ----------
    dof, scale
        Σ is inverse-Wishart: as if `dof` rows had the scatter matrix `scale`. For d columns, dof
        must exceed d - 1. A number or a vector stands for a diagonal matrix.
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

    hyperparameters = ("location", "strength", "dof", "scale")

    def __init__(
        self,
        location: ArrayLike,
        strength: ArrayLike,
        dof: ArrayLike,
        scale: ArrayLike,
        *,
        weights: ArrayLike = 0,
        precision: ArrayLike = 1,
        centre: ArrayLike = 0,
        variance: ArrayLike | None = None,
    ) -> None:
        check_positive("dof", dof)
        self.dof, self.scale = frozen(dof)[()], as_definite("scale", scale)
        self._declare(location, strength, weights, precision, centre, variance)

    def _noise(self, form: Form, what: str) -> tuple[Any, Floats]:
        d, (lead, own) = math.prod(form.own), form.noise_shapes
        if np.any(self.dof <= d - 1):
            raise ValueError(f"dof must exceed {d - 1} for the {d} columns of {what}.")
        scale = stretched(as_matrix(self.scale, d, what), (*lead, d, d), what) / 2
        if len(own) < 2:
            scale = diagonal(scale)
        return (self.dof - d + 1) / 2, scale if own else scale.mean(axis=-1)


def of_lines(lines: Lines, form: Form) -> NormalPrior:
    """Present hyperparameters in a node's shapes, as the family that suits its noise."""
    (lead, own, p, _), (noise_lead, noise_own) = form, form.noise_shapes
    shape, scale = lines.shape.reshape(noise_lead), lines.scale.reshape(noise_lead + noise_own)
    matrix = len(noise_own) == 2
    shown = {
        "location": lines.location.reshape(lead + own),
        "strength": lines.strength.reshape(lead),
        "weights": lines.slopes.reshape(*lead, *own, p),
        "precision": (lines.root.mT @ lines.root).reshape(*lead, p, p),
        "centre": lines.centre.reshape(*lead, p),
    } | (
        {"dof": 2 * shape + own[0] - 1, "scale": 2 * scale}
        if matrix
        else {"shape": shape, "scale": scale}
    )
    kind: type[NormalPrior] = NormalInverseWishart if matrix else NormalInverseGamma
    known = None if lines.known is None else frozen(lines.known.reshape(scale.shape))
    arrays = {name: frozen(values)[()] for name, values in shown.items()}
    return object.__new__(kind).replace(_form=form, _lines=lines, variance=known, **arrays)
