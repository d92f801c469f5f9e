"""What every CPD can do: score rows, sample them, and fit itself to their statistics."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from bnbook.chunks import chunks
from bnbook.cpds.completions import completions
from bnbook.cpds.declarations import as_names, as_states
from bnbook.errors import check_count
from bnbook.priors import Prior
from bnbook.statistics import Rows, Statistic
from bnbook.types import Array, Floats, Immutable, Ints, State
from bnbook.variables import Data, Family, Variable


class CPD(Immutable, ABC):
    """The distribution of one node given its parents.

    A CPD keeps each argument of its constructor in an attribute of the same name. A network
    attaches it to a `family`, which tells it its node's name and what its parents can be.
    The rows that reach its methods have no missing values in that family.
    """

    parameter_names: ClassVar[tuple[str, ...]] = ()  # the attributes that fitting sets
    parameter_symbols: ClassVar[tuple[str, ...]] = ("θ",)  # their labels in a diagram
    prior_types: ClassVar[tuple[type[Prior], ...]] = ()

    family: Family
    states: tuple[State, ...] | None = None
    columns: tuple[str, ...] | int = ()

    def __init__(
        self, parents: str | Sequence[str] = (), columns: str | Sequence[str] | int = ()
    ) -> None:
        self.parents = as_names("parents", parents)
        if isinstance(columns, int | np.integer):
            check_count("columns", columns, least=1)
            self.columns = int(columns)
        else:
            self.columns = as_names("columns", columns)

    @property
    def fitted(self) -> bool:
        """Whether every parameter has a value."""
        return all(getattr(self, name) is not None for name in self.parameter_names)

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments that would build this CPD again."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def variable(self, name: str) -> Variable:
        """Describe the node that this CPD would stand at."""
        if isinstance(self.columns, int):
            return Variable(name, None, tuple(f"{name}_{i}" for i in range(self.columns)))
        return Variable(name, self.states, self.columns or (name,))

    def attached(self, family: Family) -> Self:
        """Return this CPD at a node. A subclass checks its parameters against the family here."""
        return self.replace(family=family)

    def check_values(self, values: Floats) -> None:
        """Refuse numbers that the node cannot take under any parameters. NaN is a missing value."""

    @property
    @abstractmethod
    def n_parameters(self) -> int:
        """The number of free parameters."""

    @abstractmethod
    def log_prob(self, data: Data) -> Floats:
        """Return log p(node | parents) for each row."""

    @abstractmethod
    def sample(self, data: Data, rng: np.random.Generator) -> Array:
        """Draw the node's value for each row of its parents."""

    def statistics(self, data: Data) -> Statistic:
        """Return the sufficient statistics of weighted rows."""
        return Rows.of(self.family, data)

    def log_factor(self, data: Data, hidden: Sequence[Variable]) -> Floats:
        """Score the rows in every joint state of some discrete members: (*states, rows).

        A cell that contradicts what its row observes may hold any number.
        """
        cases = completions(data, hidden)
        return cases.spread(self.log_prob(cases.data))

    def expected_statistics(
        self, data: Data, hidden: Sequence[Variable], responsibilities: Floats
    ) -> Statistic:
        """Summarise rows that count in every joint state, by weights laid out as `log_factor` is.

        The responsibilities already include the rows' own weights.
        """
        cases = completions(data, hidden)
        weighted = replace(cases.data, weights=cases.pick(responsibilities))
        return self.statistics(weighted.without_zero_weights())

    @abstractmethod
    def maximise(self, statistics: Any, prior: Any, rng: np.random.Generator) -> Self:
        """Fit the CPD to the statistics: by maximum likelihood, or under a prior."""

    def log_prior(self, prior: Any) -> float:
        """Return the term that a prior adds to the log-likelihood in what `maximise` maximises."""
        return 0.0

    def unseen(self, statistics: Any) -> list[tuple[int, ...]]:
        """List the states of the discrete parents about which the statistics say nothing."""
        return []

    def check_labelled(self) -> None:
        """Refuse to label parameters that are absent, or whose parents are not yet known."""
        if not (self.fitted and hasattr(self, "family")):
            raise ValueError("Only a CPD that is fitted and is in a network has labels.")

    def _repr_html_(self) -> str | None:
        """Show the labelled parameters in a notebook, if there are any."""
        if not (self.fitted and hasattr(self, "family") and hasattr(self, "to_frame")):
            return None
        return str(self.to_frame().to_html(max_rows=60, float_format="{:.4g}".format, border=0))

    def __repr__(self) -> str:
        # An argument that is empty, or is the default, is left out.
        defaults = inspect.signature(type(self)).parameters
        texts = {name: _brief(value) for name, value in self.arguments.items()}
        shown = [
            f"{name}={text}"
            for name, text in texts.items()
            if text not in ("[]", _brief(defaults[name].default))
        ]
        return f"{type(self).__name__}({', '.join(shown)})"


def _brief(value: object) -> str:
    if isinstance(value, np.ndarray):
        return " ".join(np.array2string(value, precision=4, separator=", ", threshold=24).split())
    return repr(list(value) if isinstance(value, tuple) else value)


class ContinuousCPD(CPD):
    """A CPD whose node is a number or a vector of numbers. Counts are among these."""

    @abstractmethod
    def moments(self, data: Data) -> tuple[Floats, Floats]:
        """Return the node's mean and variance given each row's parents, each (rows, columns)."""


class DiscreteCPD(CPD):
    """A CPD whose node takes one of a few states."""

    states: tuple[State, ...]

    def __init__(self, states: Iterable[State] | None, parents: str | Sequence[str]) -> None:
        super().__init__(parents)
        self.states = as_states(states)

    @abstractmethod
    def log_probs(self, data: Data) -> Floats:
        """Return the log-probability of every state, shape (rows, states), given the parents."""

    def log_prob(self, data: Data) -> Floats:
        """Pick out the state that each row took."""
        return self.log_probs(data)[np.arange(data.n), data.of(self.family.node)]

    def log_factor(self, data: Data, hidden: Sequence[Variable]) -> Floats:
        """If only the node is hidden, one pass over the rows scores all its states."""
        alone = list(hidden) == [self.family.node]
        return self.log_probs(data).T if alone else super().log_factor(data, hidden)

    def sample(self, data: Data, rng: np.random.Generator) -> Ints:
        """Draw a state for each row of the parents."""
        return self._draw(np.exp(self.log_probs(data)), np.arange(data.n), rng)

    def _draw(self, probs: Floats, rows: Ints, rng: np.random.Generator) -> Ints:
        """Count how many cumulative sums of probs[row] a uniform number has passed."""
        edges = np.cumsum(probs.T, axis=0)
        edges /= edges[-1]  # rounding must leave no room for a last state of probability zero
        codes = np.zeros(len(rows), self.family.node.code_type)
        for part in chunks(len(rows), width=2):
            own = rows[part].astype(np.intp)
            uniform = rng.random(len(own))
            for edge in edges[:-1]:
                passed = uniform >= (edge.take(own) if len(edge) > 1 else edge)
                codes[part] += passed.view(np.int8)
        return codes
