"""What the linear-Gaussian, softmax and Poisson CPDs share: a weight on each feature."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from bnbook.cpds.base import CPD
from bnbook.cpds.bases import Basis, Polynomial, check_spread
from bnbook.cpds.declarations import shaped
from bnbook.errors import check_size
from bnbook.priors.shapes import Axes, sizes
from bnbook.statistics.moments import Moments
from bnbook.types import Array, Flags, Floats, frozen
from bnbook.variables import Data, Family, Variable


class LinearCPD(CPD):
    """A CPD that weighs features of its parents.

    The features follow the order of the `regressors`: the columns of a continuous one, and for a
    discrete one an indicator of each state but the first. The features of a basis come first, in
    place of the continuous parents.
    """

    weights: Any
    basis: Basis | None
    fixed: Sequence[str]
    n_features: int

    def attached(self, family: Family) -> Self:
        """Count the features."""
        cpd = self.replace(family=family)
        return cpd.replace(n_features=len(cpd.feature_names))

    def _with_axes(self, axes: Mapping[str, Axes]) -> Self:
        """Give each parameter its axes, and check that the fixed ones have values."""
        family, others = self.family, [name for name in axes if name != "weights"]
        given = {name: shaped(name, getattr(self, name), axes[name], family) for name in others}
        if not self.n_features and (self.weights is None or not np.size(self.weights)):
            given["weights"] = frozen(np.zeros(sizes(axes["weights"])))
        else:  # refused if a parent's states are unknown, since they would add indicators
            unknown = [parent for parent in family.parents if not parent.size]
            given["weights"] = shaped("weights", self.weights, [*unknown, *axes["weights"]], family)
        for name in self.fixed:
            if given[name] is None:
                raise ValueError(f"In {family.describe()}, {name!r} is fixed, so give its value.")
        return self.replace(**given)

    @property
    def regressors(self) -> Sequence[Variable]:
        """The parents that give features."""
        return self.family.parents

    @property
    def feature_names(self) -> list[str]:
        """A label for each feature."""
        names = []
        if self.basis is not None:
            inputs = sum(parent.size for parent in self.regressors if not parent.discrete)
            names = [f"φ{i + 1}" for i in range(self._expanded(np.ones((1, inputs))).shape[1])]
        for parent in self.regressors:
            if parent.discrete:
                names += [f"{parent.name} = {state}" for state in list(parent.codes)[1:]]
            elif self.basis is None:
                names += parent.columns
        return names

    def features(self, data: Data) -> Floats:
        """Return each row's features."""
        blocks: list[Array] = []
        if self.basis is not None:
            blocks = [self._expanded(data.numbers(self.regressors))]
            if not np.isfinite(blocks[0]).all():
                raise ValueError(f"The basis {self.basis!r} gives NaN or infinity for some inputs.")
        for parent in self.regressors:
            if parent.discrete:
                blocks.append(_indicators(parent, data))
            elif self.basis is None:
                blocks.append(data.of(parent))
        joined = blocks[0] if len(blocks) == 1 else np.hstack([np.empty((data.n, 0)), *blocks])
        return np.asarray(joined, float)

    def _check_basis(self, features: Callable[[], Moments]) -> None:
        """Refuse a polynomial that rounding would spoil. Its first features are the inputs."""
        if isinstance(self.basis, Polynomial) and "weights" not in self.fixed:
            inputs = sum(parent.size for parent in self.regressors if not parent.discrete)
            seen = features()
            sd = np.sqrt(seen.squares / seen.weight)
            check_spread(self.basis.degree, seen.mean[:inputs], sd[:inputs], self.family.describe())

    def _expanded(self, x: Floats) -> Floats:
        """Apply the basis, if it has any inputs."""
        if self.basis is None or not x.shape[1]:
            return x
        with np.errstate(all="ignore"):
            features = np.asarray(self.basis(x), float)
        if features.ndim != 2 or len(features) != len(x):
            fault = f"The basis of {self.family.describe()} must return (rows, features)"
            raise ValueError(f"{fault}, but maps inputs of shape {x.shape} to {features.shape}.")
        return features


def _indicators(parent: Variable, data: Data) -> Flags:
    """Mark each state of a discrete parent but its first: shape (rows, states - 1)."""
    what = f"The set of indicators for {parent.name!r}"
    check_size(data.n * (parent.size - 1), what, "Merge some of its states.")
    return np.asarray(data.of(parent)[:, None] == np.arange(1, parent.size))
