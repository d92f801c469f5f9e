"""What the estimators with a hidden discrete node share: their settings, and where EM starts."""

import warnings

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from bnbook.errors import unknown
from bnbook.learning.updates import degenerate
from bnbook.models.base import warn_if_unconverged
from bnbook.network import Network
from bnbook.types import Floats

NOISE_OF = {"full": "full", "tied": "tied", "diag": "diagonal", "spherical": "spherical"}


def noise_of(covariance_type: str) -> str:
    """Translate a covariance_type into the noise of a `LinearGaussian`."""
    if covariance_type not in NOISE_OF:
        raise unknown("covariance_type", covariance_type, NOISE_OF)
    return NOISE_OF[covariance_type]


def checked(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    """Copy a parameter that the user gave."""
    array = np.array(values, float, order="C")
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite and of shape {shape}. Its shape is {array.shape}.")
    return array


def as_wide_as(rows: Floats, noise: str) -> Floats:
    """Return the variance with which a component starts, if only its mean is given."""
    spread = np.nanvar(rows, axis=0)
    spread[spread == 0] = spread.max() or 1
    return np.asarray({"diagonal": spread, "spherical": spread.mean()}.get(noise, np.diag(spread)))


def warn_of_few(points: int, k: int) -> None:
    """Say if there are not enough distinct points to go round."""
    if points < k:
        message = f"X has only {points} distinct points, for {k} clusters."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def warn_of_problems(net: Network, tol: float, rounds: str, remedy: str) -> None:
    """Say if EM ran out of rounds, or a component collapsed."""
    warn_if_unconverged(net.converged, tol, len(net.trace) - 1, rounds)
    if places := degenerate(net):
        message = f"The rows leave no variance in {places[0]}, so it is a tiny floor. {remedy}"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
