"""What the conjugate families with arrays of hyperparameters share: labels, draws and intervals."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import fields
from functools import wraps
from typing import Any, Self, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnbook.alignment import Labelled, Level, Position, axis, has_labels
from bnbook.labels import reordered, state_index
from bnbook.priors.base import Prior, aligned, check_positive, laid_out, order_of, show, tails
from bnbook.types import Floats, Immutable, Ints, Seed, frozen
from bnbook.variables import Family, Variable

# A draw stays between this and its inverse, so that rounding never makes an event impossible.
TINY = 1e-300

Method = TypeVar("Method", bound=Callable[..., Any])


class Conjugate(Prior, Immutable, ABC):
    """A prior whose posterior is of the same family. Arrays of hyperparameters broadcast.

    Hyperparameters that come with labels are kept as arrays in the order of those labels.
    """

    _labels: Labelled | None = None
    _origin: Sequence[Variable] = ()  # the axes of the node that this is the posterior of

    def __post_init__(self) -> None:
        given = self._values
        self._labels = _first_labels(given.values())
        arrays = [aligned(value, self._axes, "the prior") for value in given.values()]
        for name, array, whole in zip(given, arrays, np.broadcast_arrays(*arrays), strict=True):
            check_positive(name, array)
            vars(self)[name] = frozen(whole)[()]

    @property
    def _values(self) -> dict[str, Any]:
        """The hyperparameters, which are the fields of a subclass."""
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]

    @property
    def _axes(self) -> list[Variable]:
        levels = enumerate(self._labels.levels if self._labels else ())
        return [axis(str(name or i), dict.fromkeys(labels)) for i, (name, labels) in levels]

    def _labelled(self, numbers: Floats, axes: Sequence[Variable]) -> Any:
        """Give a hyperparameter its labels back. Axes that broadcasting added have positions."""
        if self._origin and reordered(self._origin, axes):
            return pd.Series(numbers.ravel(), state_index(self._origin))
        if not self._labels:
            return numbers
        added = [map(Position, range(size)) for size in numbers.shape[: -len(self._axes)]]
        keys = itertools.product(*added, *(each.codes for each in self._axes))
        names = [None] * len(added) + [level.name for level in self._labels.levels]
        labelled = copy(self._labels)
        labelled.levels = list(map(Level, names, zip(*keys, strict=True)))
        labelled.numbers = numbers.ravel()
        return labelled

    def _take(self, cells: Ints) -> Self:
        """Select the hyperparameters of some cells, by their numbers."""
        return type(self)(*(np.ravel(value)[cells] for value in self._values.values()))

    def for_cells(self, family: Family) -> Self:
        """Give each joint state of a node's discrete parents its own hyperparameters.

        :meta private:
        """
        cells = [parent for parent in family.parents if parent.discrete]
        labelled = (self._labelled(each, cells) for each in self._values.values())
        return type(self)(*(laid_out(each, cells, family.describe()) for each in labelled))

    @abstractmethod
    def distribution(self) -> Any:
        """Return the parameter's distribution as a SciPy object."""

    def pdf(self, theta: ArrayLike) -> Any:
        """Return the density at some values of the parameter.

        Parameters
        ----------
        theta
            The values at which to take the density.
        """
        return self.distribution().pdf(theta)

    def interval(self, level: float = 0.9) -> tuple[Any, ...]:
        """Return the ends of the credible interval that leaves equal tails.

        Parameters
        ----------
        level
            The posterior probability that the interval holds, between 0 and 1.
        """
        return tuple(map(self.distribution().ppf, tails(level)))

    def sample(self, n: int | None = None, seed: Seed = None) -> Any:
        """Draw the parameter, once or n times.

        Parameters
        ----------
        n
            How many draws to stack along a first axis. By default one, with no such axis.
        seed
            An integer or a NumPy generator, which makes the random draws repeatable.
        """
        size = None if n is None else (n, *np.broadcast(*self._values.values()).shape)
        with np.errstate(over="ignore"):
            draws = self.distribution().rvs(size, np.random.default_rng(seed))
        return np.clip(draws, TINY, 1 / TINY)

    def __repr__(self) -> str:
        labels = "".join(f" by {list(each.codes)}" for each in self._axes)
        return show(self, list(self._values)) + labels


def by_label(method: Method) -> Method:
    """Put labelled data in the order of the prior's labels, which a posterior then keeps."""

    @wraps(method)
    def matched(self: Conjugate, x: Any = (), **counts: Any) -> Any:
        if not self._labels and (theirs := _first_labels(counts.values())):
            # Only a prior that is the same throughout has no order of its own.
            if any(map(np.ptp, self._values.values())):
                raise ValueError("The counts have labels, but the prior has none. Label both.")
            self = self.replace(_labels=theirs)
        if self._labels and isinstance(x, pd.DataFrame):  # it has a row for each group
            x = x.to_numpy()[order_of(x.index, self._axes, "the observations")]
        result = method(self, x, **{n: aligned(own, self._axes, n) for n, own in counts.items()})
        if not isinstance(result, Conjugate):
            return result
        return result.replace(_labels=self._labels, _origin=self._origin)

    return cast("Method", matched)


def _first_labels(values: Iterable[Any]) -> Labelled | None:
    return next((Labelled(each) for each in values if has_labels(each)), None)


def log_rising(start: ArrayLike, steps: ArrayLike) -> Floats:
    """Return log Γ(start + steps) / Γ(start), with no cancellation when start is huge."""
    from scipy.special import betaln, gammaln

    some = np.asarray(steps) > 0
    safe = np.where(some, steps, 1)
    return np.where(some, gammaln(safe) - betaln(np.asarray(start, float), safe), 0.0)
