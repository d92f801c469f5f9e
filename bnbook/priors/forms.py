"""The shapes of a linear-Gaussian node's parameters, and reading arguments into them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bnbook.arrays import exceeds
from bnbook.priors.base import check_positive
from bnbook.priors.conjugate import stretched
from bnbook.statistics.moments import as_units
from bnbook.types import Floats, frozen


class Line(NamedTuple):
    """One thing for each parameter of a linear-Gaussian node, in the shapes that it uses."""

    weights: Any
    intercept: Any
    variance: Any


class Form(NamedTuple):
    """The kind of node that a prior is about."""

    lead: tuple[int, ...]  # the sizes of the discrete parents
    own: tuple[int, ...]  # () for a number, (d,) for a vector
    p: int
    noise: str

    @property
    def noise_shapes(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The leading axes of the variance, and its own."""
        own = {"diagonal": self.own, "spherical": ()}.get(self.noise, self.own * 2)
        return () if self.noise == "tied" else self.lead, own


def as_columns(values: ArrayLike) -> Floats:
    """Read a number or a vector as one column."""
    array = np.atleast_1d(np.asarray(values, float))
    return array[:, None] if array.ndim == 1 else array


def as_matrix(values: Floats, size: int, what: str = "the variance") -> Floats:
    """Read a number or a vector as a diagonal matrix."""
    return values if values.ndim > 1 else np.diag(stretched(values, (size,), what))


def as_definite(name: str, values: ArrayLike) -> Floats:
    """Check positive numbers, or positive definite matrices."""
    array = frozen(values)
    if array.ndim < 2:
        check_positive(name, array)
    elif not (
        array.shape[-1] == array.shape[-2]
        and np.allclose(array, array.mT, atol=0)
        and exceeds(array, 0.0)
    ):
        raise ValueError(f"{name} must be symmetric and positive definite.")
    return array


def units_of(values: Floats) -> tuple[Floats, Floats]:
    """Return each column's mean and variance, with a stand-in if it is constant or all blank."""
    values = np.where(np.isnan(values).all(axis=0), 0, values)
    mean, variance = np.nanmean(values, axis=0), np.nanvar(values, axis=0)
    varies = np.nanmax(values, axis=0) > np.nanmin(values, axis=0)
    return mean, as_units(mean, variance * varies)
