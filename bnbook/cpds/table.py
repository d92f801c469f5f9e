"""The conditional probability table (CPT): a row for each configuration of the parents."""

import math
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
import pandas as pd

from bnbook.alignment import Labelled
from bnbook.arrays import log
from bnbook.cpds.base import DiscreteCPD
from bnbook.cpds.cells import discrete_parents, empty_cells
from bnbook.cpds.declarations import as_parameter
from bnbook.errors import NodeError, check_size, listing
from bnbook.labels import state_index
from bnbook.priors import TablePrior
from bnbook.statistics import Counts
from bnbook.types import Floats, Ints, Parameter, State, frozen
from bnbook.variables import Data, Family, Variable

# Wide enough for 0.333, 0.333, 0.333. A row of two decimals may be out by what rounding to two
# decimals explains, which is under 0.005 for each entry that is not zero, up to the second limit.
SUM_TOLERANCE, ROUNDED_TOLERANCE = 0.002, 0.025


class Table(DiscreteCPD):
    """The distribution of a discrete node with discrete parents, written out in full.

    Parameters
    ----------
    states
        The labels of the node's states. By default they are the labels of `probs`, or else `fit`
        takes them from the data.
    parents
        The names of the parents.
    probs
        An axis for each parent, in the order given, and a last axis for the node. A Series,
        a DataFrame or a dict is matched by label. A row that misses one only by rounding, as
        0.33, 0.33, 0.33 does, is rescaled. Leave it out for a table that is to be fitted.

    Examples
    --------
    >>> import bnbook as bn
    >>> net = bn.Network({
    ...     "A": bn.Table(["a0", "a1"], probs=[0.4, 0.6]),
    ...     "B": bn.Table(["b0", "b1"], parents=["A"], probs=[[0.2, 0.8], [0.9, 0.1]]),
    ... })
    >>> net["B"].to_frame()  # doctest: +NORMALIZE_WHITESPACE
    B    b0   b1
    A
    a0  0.2  0.8
    a1  0.9  0.1
    """

    parameter_names = ("probs",)
    prior_types = (TablePrior,)

    def __init__(
        self,
        states: Iterable[State] | None = None,
        parents: str | Sequence[str] = (),
        probs: Parameter | None = None,
    ) -> None:
        super().__init__(states, parents)
        self.probs = as_parameter("probs", probs)

    def variable(self, name: str) -> Variable:
        """Take the states from the labels of the probabilities, unless they are declared."""
        if isinstance(self.probs, Labelled) and not self.states:
            return Variable(name, self.probs.states(name, self.parents), (name,))
        return super().variable(name)

    def attached(self, family: Family) -> Self:
        """Check that the parents are discrete and that each row is a distribution."""
        probs, what = self.probs, f"table of {family.describe()}"
        discrete_parents(family, f"The {what}", " Use bn.Softmax or bn.Tree for this node.")
        remedy = "Give it fewer parents or states, or use bn.Tree or bn.Softmax."
        check_size(math.prod(family.shape), f"The {what}", remedy)
        if probs is None:
            return self.replace(family=family)
        if undeclared := [member.name for member in family.members if not member.size]:
            raise ValueError(f"The {what} needs the states of {listing(undeclared)}. Declare them.")
        if isinstance(probs, Labelled):
            probs = probs.aligned(f"the {what}", family.members)
        if probs.shape != family.shape:
            need = f"the states of {listing((*self.parents, family.node.name))} need shape"
            fault = f"The {what} has shape {probs.shape}, but {need} {family.shape}."
            raise ValueError(f"{fault} The first argument is the states; parents= takes parents.")
        probs = as_distributions(probs, family)
        return self.replace(family=family, states=family.node.states, probs=probs)

    @property
    def n_parameters(self) -> int:
        """Each row sums to one, which fixes its last entry."""
        return math.prod(self.family.parent_shape) * (len(self.states) - 1)

    @property
    def rows(self) -> Floats:
        """The probabilities with the parents' axes merged into one."""
        return np.asarray(self.probs).reshape(-1, len(self.states))

    def log_probs(self, data: Data) -> Floats:
        """Look up the row for the parents' state."""
        return log(self.rows)[data.cells(self.family.parents)]

    def log_factor(self, data: Data, hidden: Sequence[Variable]) -> Floats:
        """Slice the table at each row's observed members. With none, all the rows share it."""
        observed, axes = self._split(hidden)
        table = log(np.asarray(self.probs)).transpose(axes)
        table = table.reshape(*table.shape[: len(hidden)], -1)
        return np.asarray(table.take(data.cells(observed), axis=-1) if observed else table)

    def expected_statistics(
        self, data: Data, hidden: Sequence[Variable], responsibilities: Floats
    ) -> Counts:
        """Add each row's responsibilities to its slice of the counts."""
        observed, axes = self._split(hidden)
        shape, cells = [self.family.shape[axis] for axis in axes], data.cells(observed)
        by_state, size = responsibilities.reshape(-1, data.n), math.prod(shape[len(hidden) :])
        counts = (
            [np.bincount(cells, own, size) for own in by_state] if observed else by_state.sum(1)
        )
        return Counts(frozen(np.reshape(counts, shape).transpose(np.argsort(axes))))

    def _split(self, hidden: Sequence[Variable]) -> tuple[list[Variable], list[int]]:
        """List the other members, and the table's axes with those of the hidden ones first."""
        axes = {member.name: axis for axis, member in enumerate(self.family.members)}
        first = [axes.pop(variable.name) for variable in hidden]
        return [self.family.members[axis] for axis in axes.values()], [*first, *axes.values()]

    def sample(self, data: Data, rng: np.random.Generator) -> Ints:
        """Draw from the row for the parents' state."""
        return self._draw(self.rows, data.cells(self.family.parents), rng)

    def statistics(self, data: Data) -> Counts:
        """Count the rows in each cell."""
        return Counts.of(self.family, data)

    def maximise(self, counts: Counts, prior: TablePrior | None, rng: np.random.Generator) -> Self:
        """Add the prior's pseudo-counts, and divide each count by the total of its row."""
        pseudo_counts = prior.pseudo_counts(self.family) if prior else 0
        return self.replace(probs=shares(counts.values + pseudo_counts))

    def log_prior(self, prior: TablePrior) -> float:
        """Return the log-likelihood of the pseudo-counts."""
        return float(np.vdot(prior.pseudo_counts(self.family), log(self.rows)))

    def unseen(self, statistics: Counts) -> list[tuple[int, ...]]:
        """List the rows of the table that have no count."""
        return empty_cells(statistics.values.sum(axis=-1))

    def to_frame(self) -> pd.DataFrame:
        """Label the table: a row for each state of the parents, a column for each of the node."""
        self.check_labelled()
        parents = self.family.parents
        index = state_index(parents) if parents else pd.Index(["p"])
        return pd.DataFrame(self.rows, index, state_index((self.family.node,)), copy=True)


def shares(counts: Floats) -> Floats:
    """Divide each count by the total of its row."""
    # Any row maximises the likelihood of no data. The uniform one favours no state.
    counts = np.where(counts.any(axis=-1, keepdims=True), counts, 1)
    return frozen(counts / counts.sum(axis=-1, keepdims=True))


def as_distributions(probs: Floats, family: Family) -> Floats:
    """Refuse a row that is no distribution, and rescale rows that were only rounded."""
    totals = probs.sum(axis=-1, keepdims=True)
    errors = np.abs(totals - 1)
    if errors.max(initial=0) <= 1e-13 and probs.min(initial=0) >= 0:
        return probs
    rounded = np.isclose(probs, probs.clip(0, 1).round(2), rtol=0).all(axis=-1, keepdims=True)
    slack = np.minimum(0.00499 * (probs > 0).sum(axis=-1, keepdims=True), ROUNDED_TOLERANCE)
    valid = (probs >= 0) & (errors <= np.where(rounded, slack, SUM_TOLERANCE))
    if not valid.all():
        cell = tuple(np.argwhere(~valid)[0, :-1])
        row = probs[cell]
        fault = "include a negative number" if (row < 0).any() else f"sum to {row.sum():.6g}, not 1"
        fault = "include NaN" if np.isnan(row).any() else fault
        message = f"The probabilities of {family.describe(cell)} {fault}: {listing(row.tolist())}."
        raise NodeError(message, family.node.name)
    # Rows that are right to the last bits keep them, so saving and loading changes nothing.
    return frozen(np.where(errors > 1e-13, probs / totals, probs))
