"""The axes of a linear-Gaussian node's parameters."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bnbook.alignment import axis
from bnbook.types import Floats, frozen
from bnbook.variables import Variable

Axes = tuple[Variable, ...]


class Line(NamedTuple):
    """One thing for each parameter of a linear-Gaussian node, in the shapes that it uses."""

    weights: Any
    intercept: Any
    variance: Any


@dataclass
class Form:
    """The kind of node that a normal prior is about.

    Attributes
    ----------
    cells, columns, features
        An axis for each discrete parent; one for a vector, and none for a number; always one.
    d, k
        How many columns there are, and how many share a block of the noise's covariance.
    noise_cells, noise_columns
        The variance's leading axes, and its own.
    axes, entries
        Each parameter's axes; and the same, with only the diagonal of a covariance.
    """

    cells: Axes
    columns: Axes
    features: Axes
    noise: str

    def __post_init__(self) -> None:
        self.n_cells = math.prod(sizes(self.cells))
        self.d = math.prod(sizes(self.columns))
        self.noise_cells = () if self.noise == "tied" else self.cells
        independent = {"diagonal": self.columns, "spherical": ()}
        self.noise_columns = independent.get(self.noise, self.columns * 2)
        self.has_matrix = len(self.noise_columns) == 2
        self.k = self.d if self.has_matrix else 1
        outputs = self.cells + self.columns
        self.axes = Line(outputs + self.features, outputs, self.noise_cells + self.noise_columns)
        self.entries = self.axes._replace(variance=self.noise_cells + self.noise_columns[:1])

    @classmethod
    def of(cls, cpd: Any) -> "Form":
        """Describe a linear-Gaussian CPD."""
        node = cpd.family.node
        columns = (axis(node.name, node.columns),) if cpd.columns else ()
        return cls(cpd.cell_parents, columns, (axis("feature", cpd.feature_names),), cpd.noise)


def sizes(axes: Iterable[Variable]) -> tuple[int, ...]:
    """Return the length of each axis."""
    return tuple(axis.size for axis in axes)


def shaped(values: Floats, axes: Axes, first: tuple[int, ...] = ()) -> Any:
    """Reshape an array to some axes, after the `first`. With none, it becomes a number."""
    return frozen(np.reshape(values, first + sizes(axes)))[()]
