"""Basis functions: fixed maps from a node's continuous parents to the features that it weighs."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from bnbook.cpds.declarations import as_parameter
from bnbook.errors import check_count, check_size
from bnbook.priors.base import check_positive
from bnbook.solvers.least_squares import ROUNDING
from bnbook.types import Floats

Basis: TypeAlias = Callable[[Floats], Floats]

# The part of xᵈ that no lower power explains is about (sd / 2 mean)ᵈ of the whole.
LEAST_OWN_PART = 1e-14


@dataclass(frozen=True)
class Polynomial:
    """Every product of one to `degree` inputs, lowest degree first. The intercept is the constant.

    >>> import numpy as np
    >>> from bnbook import Polynomial
    >>> Polynomial(2)(np.array([[2.0, 3.0]]))
    array([[2., 3., 4., 6., 9.]])
    """

    degree: int

    def __post_init__(self) -> None:
        check_count("degree", self.degree, least=1)
        object.__setattr__(self, "degree", int(self.degree))

    def __call__(self, x: Floats) -> Floats:
        """Map inputs (rows, columns) to features."""
        count = math.comb(x.shape[1] + self.degree, self.degree) - 1
        check_size(count * (len(x) + 8 * self.degree), "The polynomial basis", "Lower its degree.")
        terms = itertools.chain.from_iterable(
            itertools.combinations_with_replacement(range(x.shape[1]), degree)
            for degree in range(1, self.degree + 1)
        )
        features, made = np.empty((count, len(x))), {(): np.ones(len(x))}
        for term, feature in zip(terms, features, strict=True):
            made[term] = np.multiply(made[term[:-1]], x[:, term[-1]], out=feature)  # type: ignore[index]
        return features.T


def check_spread(degree: int, mean: Floats, sd: Floats, what: str) -> None:
    """Refuse inputs so far from zero that their highest power rounds to a mix of the others."""
    least = min(0.1, 2 * LEAST_OWN_PART ** (1 / degree))
    for i in np.flatnonzero((ROUNDING * abs(mean) < sd) & (sd < least * abs(mean))):
        fault = f"An input of {what} has mean {mean[i]:.6g} and standard deviation {sd[i]:.3g}"
        remedy = "Subtract a typical value from that column first."
        raise ValueError(f"{fault}, so rounding would lose its power {degree}. {remedy}")


@dataclass(frozen=True)
class RadialBasis:
    """A Gaussian exp(-|x - centre|² / (2 width²)) at each centre: a number, or a row of numbers.

    Parameters
    ----------
    centres
        Where the Gaussians are centred. Each gives one feature.
    width
        The standard deviation of each Gaussian, in the inputs' units.

    Examples
    --------
    >>> import numpy as np
    >>> from bnbook import RadialBasis
    >>> RadialBasis([0, 1], width=1)(np.array([[0.0]])).round(3)
    array([[1.   , 0.607]])
    """

    centres: Any
    width: float

    def __post_init__(self) -> None:
        check_positive("width", self.width)
        # The order of the centres is free, so a Series needs no matching by label.
        plain = list(self.centres) if isinstance(self.centres, pd.Series) else self.centres
        given = np.asarray(as_parameter("centres", plain), float)
        if given.ndim > 2 or not given.size or not np.isfinite(given).all():
            raise ValueError("centres must be a list of finite numbers, or of rows of them.")
        rows = np.atleast_1d(given).tolist()
        object.__setattr__(self, "centres", tuple(map(tuple, rows) if given.ndim == 2 else rows))
        object.__setattr__(self, "width", float(self.width))

    def __call__(self, x: Floats) -> Floats:
        """Map inputs (rows, columns) to features."""
        from scipy.spatial.distance import cdist

        centres = np.reshape(self.centres, (len(self.centres), -1))
        if centres.shape[1] != x.shape[1]:
            raise ValueError(
                f"Each centre needs {x.shape[1]} coordinates, one an input, not {centres.shape[1]}."
            )
        check_size(len(x) * len(centres), "The radial basis", "Use fewer centres or rows at once.")
        return np.asarray(np.exp(cdist(x, centres, "sqeuclidean") / (-2 * self.width**2)))


def as_basis(basis: Basis | None) -> Basis | None:
    """Check a CPD's `basis`."""
    if basis is not None and not callable(basis):
        raise ValueError(f"basis must be a function, such as bn.Polynomial(3), not {basis!r}.")
    return basis
