"""Reading the normal family's hyperparameters and observations, with or without labels."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnbook.alignment import Labelled, axis
from bnbook.arrays import exceeds
from bnbook.priors.base import laid_out, order_of
from bnbook.priors.shapes import Axes
from bnbook.statistics.moments import as_units
from bnbook.types import Floats


def units_of(values: ArrayLike) -> tuple[Any, Any]:
    """Return each column's mean and variance, with a stand-in if it is constant or all missing."""
    x = np.where(np.isnan(np.asarray(values, float)).all(axis=0), 0.0, values)
    mean, varies = np.nanmean(x, axis=0), np.nanmax(x, axis=0) > np.nanmin(x, axis=0)
    return mean, as_units(mean, np.nanvar(x, axis=0) * varies)


def ndim(values: Any) -> int:
    """Count the axes of an array, or the levels of labels."""
    return len(values.levels) if isinstance(values, Labelled) else np.ndim(values)


def check_definite(name: str, matrix: Floats) -> None:
    """Refuse matrices that could not be a covariance."""
    square = matrix.shape[-1] == matrix.shape[-2]
    if not (square and np.allclose(matrix, matrix.mT, atol=0) and exceeds(matrix, 0.0)):
        raise ValueError(f"{name} must be symmetric and positive definite.")


def as_matrices(values: Any, cells: Axes, side: Axes, node: str) -> Floats:
    """Lay out a square matrix for each cell. A number or a vector stands for a diagonal one."""
    if ndim(values) < 2:
        return laid_out(np.diag(laid_out(values, side, node)), cells + side * 2, node)
    matrix = laid_out(values, cells + side * 2, node)
    check_definite(f"A matrix in the prior of {node}", matrix)
    return matrix


def last_axis(name: str, *arrays: Any) -> Axes:
    """Describe the last axis of some arrays: by the first labels, or else by the first length."""
    options: list[Any] = [a.levels[-1].labels for a in arrays if isinstance(a, Labelled)]
    options += [a.columns for a in arrays if isinstance(a, pd.DataFrame)]
    options = options or [range(np.shape(a)[-1]) for a in arrays if np.ndim(a)]
    return tuple(axis(name, dict.fromkeys(labels)) for labels in options[:1])


def as_columns(name: str, values: Any, axes: Axes) -> Floats:
    """Read rows of numbers, matching a DataFrame's columns by name. A vector is one column."""
    array, width = np.atleast_1d(np.asarray(values, float)), axes[0].size if axes else 1
    array = array[:, None] if array.ndim == 1 else array
    if array.shape[1:] != (width,):
        raise ValueError(f"{name} must have {width} columns, unlike its shape {array.shape}.")
    if width > 1 and isinstance(values, pd.DataFrame):
        return array[:, order_of(values.columns, axes, name)]
    return array
