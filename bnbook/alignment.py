"""Parameters that are given with labels: a Series, a DataFrame or a dict, nested in any way."""

import itertools
import math
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from bnbook.errors import listing, unknown
from bnbook.labels import as_state, code_of
from bnbook.types import Floats, State, frozen
from bnbook.variables import Variable


class Position(int):
    """The place of an item in a list, which has no label."""


class Level(NamedTuple):
    """One kind of label, such as the rows of a DataFrame: its name, and each number's label."""

    name: Hashable
    labels: tuple[State, ...]


def axis(name: str, labels: Iterable[State]) -> Variable:
    """Describe an axis of a parameter that does not run over a node's states."""
    return Variable(name, tuple(labels), ())


def has_labels(values: object) -> bool:
    """Tell whether any part of a parameter is labelled."""
    if isinstance(values, list | tuple):
        return any(map(has_labels, values))
    return isinstance(values, Mapping | pd.Series | pd.DataFrame | Labelled)


class Labelled:
    """Numbers with a label at each level, which wait for the axes that put them in order.

    >>> Labelled({"b": 2, "a": 1}).aligned("the weights", [axis("feature", ["a", "b"])])
    array([1., 2.])
    """

    def __init__(self, values: object) -> None:
        entries = list(_entries(values))
        keys = [key for key, _ in entries]
        if len({tuple(name for name, _ in key) for key in keys}) != 1:
            raise ValueError("there must be some, and all with the same levels of labels.")
        self.numbers: Floats = frozen([number for _, number in entries])
        by_level = (zip(*pairs, strict=True) for pairs in zip(*keys, strict=True))
        self.levels = [Level(names[0], labels) for names, labels in by_level]

    def __repr__(self) -> str:
        return f"<{len(self.numbers)} labelled numbers>"

    def __array__(self, *args: object, **options: object) -> NoReturn:
        raise ValueError("These numbers cannot be matched by label. Give them as a plain array.")

    def states(self, node: str, parents: Sequence[str] = ()) -> tuple[State, ...]:
        """List a node's states: the level named after it, or else the last that is no parent's."""
        named = [level for level in self.levels if level.name == node]
        levels = named or [level for level in self.levels if level.name not in parents]
        labels = levels[-1].labels if levels else ()
        return tuple(dict.fromkeys(as_state(s) for s in labels if not isinstance(s, Position)))

    def aligned(self, what: str, axes: Sequence[Variable]) -> Floats:
        """Arrange the numbers along some axes. An axis that no level runs over has length one."""
        levels = _without_captions(self.levels, axes)
        shape, cells = [1] * len(axes), np.zeros(len(self.numbers), int)
        by_place = dict(zip(_places(what, levels, axes), levels, strict=True))
        for place in sorted(by_place):
            shape[place] = axes[place].size
            cells = cells * shape[place] + _codes(what, by_place[place], axes[place])
        counts = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
        for cell in np.argwhere(counts != 1)[:1]:
            labels = [list(v.codes)[i] for v, i, n in zip(axes, cell, shape, strict=True) if n > 1]
            fault = f"there are {counts[tuple(cell)] or 'no'} numbers for {listing(labels)}"
            raise ValueError(f"In {what}, {fault}. Give one number for each label.")
        return frozen(self.numbers[cells.argsort()].reshape(shape))


def _entries(values: Any) -> Iterator[tuple[tuple[tuple[Hashable, State], ...], Any]]:
    """Yield each number after its key, which has a (name, label) for each level."""
    if isinstance(values, pd.DataFrame):
        items: Iterable[tuple[Any, Any]] = values.iterrows()
    elif isinstance(values, pd.Series | Mapping):
        items = values.items()
    elif isinstance(values, list | tuple) or np.ndim(values):
        items = ((Position(i), item) for i, item in enumerate(values))
    else:
        yield (), values
        return
    given = values.index.names if isinstance(values, pd.DataFrame | pd.Series) else []
    # pandas.crosstab makes up such names for plain arrays.
    names = [None if re.fullmatch(r"(row|col)_\d+|None", str(n)) else str(n) for n in given]
    for labels, item in items:
        head = tuple(itertools.zip_longest(names, labels if type(labels) is tuple else [labels]))
        yield from ((head + key, number) for key, number in _entries(item))


def _without_captions(levels: list[Level], axes: Sequence[Variable]) -> list[Level]:
    """Drop surplus levels that only caption a single row or column, as `to_frame` does."""
    single = [level for level in levels if level.name is None and len(set(level.labels)) == 1]
    captions = [level for level in single if not any(_fits(level, each) for each in axes)]
    surplus = captions[: max(len(levels) - len(axes), 0)]
    return [level for level in levels if level not in surplus]


def _places(what: str, levels: list[Level], axes: Sequence[Variable]) -> list[int]:
    """Find each level's axis: by its name, or else by its labels, keeping the levels' order."""
    names = [each.name for each in axes]
    named = [names.index(level.name) if level.name in names else None for level in levels]
    for level in levels:
        if len(levels) > 1 and level.name not in (None, *names):
            raise unknown("axis", level.name, names, f" in {what}")
    free = [place for place in range(len(axes)) if place not in named]
    options = [
        [next(chosen) if place is None else place for place in named]
        for chosen in map(iter, itertools.combinations(free, named.count(None)))
    ]
    fitting = [o for o in options if all(map(_fits, levels, [axes[place] for place in o]))]
    if len(fitting) > 1 or not options or len(set(options[0])) < len(levels):
        raise ValueError(f"Give {what} one level of labels for each of the axes {names}.")
    return (fitting or options)[-1]


def _codes(what: str, level: Level, variable: Variable) -> list[int]:
    """Return the position along an axis of each number."""
    where = f" in {what}"
    codes = [s if isinstance(s, Position) else code_of(variable, s, where) for s in level.labels]
    if min(codes) < 0 or max(codes) >= variable.size:
        raise ValueError(f"In {what}, give one number for each of {listing(variable.codes)}.")
    return codes


def _fits(level: Level, variable: Variable) -> bool:
    try:
        return len(set(_codes("", level, variable))) == variable.size
    except ValueError:
        return False
