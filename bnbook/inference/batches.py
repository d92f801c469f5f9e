"""Setting up exact inference: pruning, factors and a plan, for as many rows at once as will fit."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from bnbook import graph
from bnbook.errors import MAX_CELLS, ImpossibleEvidence, check_size
from bnbook.inference.factors import Factor, Given, ScoredFactor, in_logs
from bnbook.inference.layout import Layout
from bnbook.inference.selection import answerable, choose_factors
from bnbook.types import Floats, Ints
from bnbook.variables import Data, is_blank

# Rows are halved until what they need beside the data fits in this many numbers.
BATCH_CELLS = 2**22


class Posteriors(NamedTuple):
    """Posteriors, times the rows' weights and added up where rows share a cell."""

    log_evidence: Floats  # by row
    factors: dict[Factor, Floats]  # laid out as each factor's logs are
    marginals: Floats  # (rows or one, nodes, states)

    def scored(self) -> dict[str, tuple[ScoredFactor, Floats]]:
        """Find the factor, and its posterior, for each node that is not a table."""
        return {
            node.name: (factor, posterior)
            for factor, posterior in self.factors.items()
            if isinstance(factor, ScoredFactor)
            for node in factor.nodes
        }


class Batch:
    """Rows that share one plan.

    Only the ancestors of the evidence and the discrete `targets` take part: every other CPD sums
    to one. `wanted` names more nodes to keep, for their posteriors, and None keeps all that can
    be kept. The Gaussian nodes of `jointly` go into one factor.
    """

    def __init__(
        self,
        layout: Layout,
        data: Data,
        targets: Sequence[str] = (),
        wanted: Sequence[str] | None = (),
        jointly: Sequence[str] = (),
    ) -> None:
        self.layout, self.data = layout, data
        seen = data.seen
        wanted = answerable(layout, data) if wanted is None else wanted
        kept = graph.with_ancestors(layout.parents, [*seen, *targets, *wanted])
        self.nodes = sorted(kept, key=layout.numbers.__getitem__)
        self.factors = choose_factors(layout, data, self.nodes, jointly)
        self.observed = [name for name in seen if data.values[name].ndim == 1]
        always = [name for name in self.observed if data.n == 1 or data.values[name].min() >= 0]
        scopes = [factor.scope for factor in self.factors]
        self.plan = _compiled()[0].best_plan(
            np.concatenate(scopes) if scopes else self._numbers(()),
            np.array(list(map(len, scopes)), np.int64),
            layout.sizes,
            self._numbers(always),
            self._numbers(targets),
            data.n,
        )
        self.row_cells, self.fixed_cells = len(self.observed), self.plan.memory
        self._all_plain = all(factor.plain for factor in self.factors)
        for factor in self.factors:
            if factor.by_row:
                self.row_cells += math.prod(factor.shape) * factor.width
                self.fixed_cells = max(self.fixed_cells, factor.fixed_cells)

    def _numbers(self, names: Sequence[str]) -> Ints:
        return np.array([self.layout.numbers[name] for name in names], np.int64)

    def check(self) -> None:
        """Refuse what is too large, before anything is allocated."""
        remedy = "Ask about fewer nodes at once, or estimate with bn.likelihood_weighting."
        check_size(max(self.fixed_cells, self.row_cells), "Exact inference here", remedy)

    def _run(self, loop: Callable[..., Any], *more: object) -> tuple[Any, Given]:
        """Run a compiled loop on plain probabilities if that is safe, and else on logarithms."""
        self.check()
        codes = np.array([self.data.values[name] for name in self.observed], np.int32)
        evidence = self._numbers(self.observed), codes.reshape(len(self.observed), self.data.n)
        if self._all_plain:
            given = self.layout.plain(self._numbers(self.nodes))
            if (found := loop(self.plan, given, *evidence, *more)) is not None:
                return found, given
        given = in_logs(self.factors)
        return loop(self.plan, given, *evidence, *more), given

    def log_joint(self) -> Floats:
        """Return log p(targets, evidence), with a row for each row and a column for each state."""
        return np.asarray(self._run(_compiled()[1].log_joint)[0])

    def posteriors(self, apart: bool = False, tables: bool = True) -> Posteriors:
        """Pass messages both ways. With `apart`, each row keeps its own marginals.

        Unless `tables` are wanted, their factors may be left out.
        """
        run, wanted = _compiled()[1].expectations, tables or not self._all_plain
        found, given = self._run(run, self.data.row_weights, apart, wanted)
        (log_evidence, cells, marginals), factors = found, {}
        check_possible(log_evidence, self.data, self.layout)
        if wanted:
            for factor, start in zip(self.factors, given.starts.tolist(), strict=True):
                rows = self.data.n if factor.by_row else 1
                factors[factor] = cells[start : start + rows * math.prod(factor.shape)]
        return Posteriors(log_evidence, factors, marginals)

    def best_states(self) -> Ints:
        """Return the most probable code of each node, for a batch of one row."""
        log_prob, codes = self._run(_compiled()[1].best_states)[0]
        check_possible(np.array([log_prob]), self.data, self.layout)
        return np.asarray(codes)


def batches(
    layout: Layout,
    data: Data,
    targets: Sequence[str] = (),
    wanted: Sequence[str] | None = (),
    spare: int = 0,
) -> Iterator[tuple[Ints, Batch]]:
    """Yield batches that leave room for `spare` numbers a row, each with its rows' positions."""
    pending = [(np.arange(data.n), data)] if data.n else []
    while pending:
        positions, data = pending.pop()
        parts: list[slice | Ints] = list(_by_blanks(layout, data))
        if not parts:
            batch = Batch(layout, data, targets, wanted)
            cells = (batch.row_cells + spare) * data.n
            if (batch.fixed_cells <= MAX_CELLS and cells <= BATCH_CELLS) or data.n == 1:
                yield positions, batch
                continue
            # Fewer rows also have fewer nodes that are blank in any of them, so a smaller plan.
            parts = [slice(data.n // 2), slice(data.n // 2, None)]
        pending += [(positions[part], data.take(part)) for part in reversed(parts)]


def _by_blanks(layout: Layout, data: Data) -> list[Ints]:
    """Part the rows that have a required node from those that lack it, whose plan must prune."""
    for variable in dict.fromkeys(itertools.chain(*layout.required.values())):
        if variable.name in data.values and not data.complete_in(variable):
            blank = is_blank(data.of(variable))
            if not blank.all():
                return [np.flatnonzero(~blank), np.flatnonzero(blank)]
    return []


def check_possible(log_evidence: Floats, data: Data, layout: Layout | None = None) -> None:
    """Refuse to condition on a row of probability zero. With a layout, quote its states."""
    if data.n and log_evidence[row := int(log_evidence.argmin())] == -np.inf:
        shown = [
            f"{name} = {(layout.cpds[name].states or ())[values[row]]!r}"
            for name, values in data.values.items()
            if layout and values.ndim == 1 and values[row] >= 0
        ]
        states = f": {', '.join(shown[:12])}{', ...' * (len(shown) > 12)}" if shown else ""
        raise ImpossibleEvidence(
            f"The network gives probability zero to {data.describe(row)}{states}."
        )


@cache
def _compiled() -> tuple[ModuleType, ModuleType]:
    from bnbook.inference import elimination, planning

    return planning, elimination
