"""Exact inference on some rows at once: prune, put the evidence into factors, and eliminate."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from bnbook import graph
from bnbook.chunks import progress
from bnbook.errors import MAX_CELLS, ImpossibleEvidence, check_size
from bnbook.inference.answers import labelled
from bnbook.inference.elimination import Step, eliminate, gumbel_max, pass_back, trace_back
from bnbook.inference.factors import Factor, observe, onto, sum_out
from bnbook.inference.gaussian_block import GaussianBlock, gaussian_blocks
from bnbook.inference.layout import layout_of
from bnbook.inference.ordering import SEARCH_CELLS, Plan, plan
from bnbook.inference.terms import (
    SingleCPD,
    can_be_missing,
    relevant_rows,
    require,
    wholly_missing,
    with_stand_in,
)
from bnbook.network import Network
from bnbook.statistics import Counts, Statistic
from bnbook.types import Array, Flags, Floats, frozen
from bnbook.variables import Data, has_missing

# A batch of rows has about this many cells, so that its tables stay in the cache.
BATCH_CELLS = 2**20


class Batch:
    """Rows that share one elimination, which leaves the discrete `targets`.

    Only the evidence, the targets, the nodes whose posteriors are `wanted` (one by one, or else
    `jointly`) and their ancestors take part: every other CPD sums to one. A node that every row
    observes is `complete`, and is sliced out of the factors. Any other discrete node is `hidden`.

    Each factor comes from a term: one CPD, or a block of Gaussian nodes that missing numbers link.
    `scopes` has the hidden nodes of each term, under the name of its first node.
    """

    rows = slice(None)  # the place of these rows among those that `batches` split

    def __init__(
        self,
        net: Network,
        data: Data,
        targets: Sequence[str] = (),
        wanted: Sequence[str] = (),
        jointly: bool = False,
    ) -> None:
        self.chains = layout_of(net).chains
        self.net = layout_of(net).decomposed or net
        self.layout = layout = layout_of(self.net)
        self.data, self.targets, self.wanted = data, tuple(targets), wanted
        self.jointly = wanted if jointly else ()
        self._terms: dict[str, SingleCPD | GaussianBlock] = {}

        self.seen = data.seen
        kept = graph.with_ancestors(layout.parents, [*self.seen, *targets, *wanted])
        families = {name: own for name, own in layout.families.items() if name in kept}
        self.complete = {n for n, own in self.seen.items() if not has_missing(own)} - {*targets}
        unknown = kept - self.complete
        self.hidden = {name: size for name, size in layout.sizes.items() if name in unknown}

        # The tables are factors already. Any other CPD needs a term to make one.
        self.tables = {name: layout.tables[name] for name in families if name in layout.tables}
        self.others = [name for name in families if name not in self.tables]
        self.blocks = gaussian_blocks(self.net, self.others, self.complete, {*wanted}, self.jointly)
        for name, block in self.blocks.items():
            if name == block[0]:
                members = [member for node in block for member in families.pop(node)]
                families[name] = tuple(dict.fromkeys(members))
        is_hidden = self.hidden.__contains__
        self.scopes = {name: tuple(filter(is_hidden, own)) for name, own in families.items()}

    @cached_property
    def plan(self) -> Plan:
        """The network's own order, unless so much is pruned that a fresh one repays the search."""
        usual = self.layout.plan
        if self.blocks or usual.total > MAX_CELLS:
            return self.fresh_plan()
        spread = math.prod(self.hidden[name] for name in self.targets)
        cells = {name: own * spread for name, own in usual.cells.items() if name in self.hidden}
        total = sum(cells.values())
        share_pruned = max(1 - len(cells) / max(len(usual.cells), 1), 0.1)
        if share_pruned * total * self.data.n > SEARCH_CELLS * len(cells):
            return self.fresh_plan()
        return Plan({name: own for name, own in cells.items() if name not in self.targets}, total)

    def fresh_plan(self, last: frozenset[str] = frozenset()) -> Plan:
        """Search for an order in which some of the hidden nodes come `last`."""
        return plan(tuple(self.scopes.values()), tuple(self.hidden.items()), self.targets, last)

    @cached_property
    def row_cells(self) -> int:
        """About how many numbers each row needs."""
        cells = self.plan.total
        for name in self.others:
            sizes = {member.name: len(member.columns) for member in self.net[name].family.members}
            unknowns = sum(sizes[n] for n in sizes if n in self.blocks and n not in self.complete)
            states = math.prod(self.hidden[n] for n in self.scopes[self.leader(name)])
            cells += states * sum(sizes.values()) * (1 + unknowns)
        return max(cells, 1)

    def check_size(self) -> None:
        """Refuse what is too large, before anything is allocated."""
        remedy = "Ask about fewer nodes at once, or estimate with bn.likelihood_weighting."
        check_size(self.row_cells, "Exact inference here", remedy)

    @cached_property
    def relevant(self) -> dict[str, Flags]:
        """For each node, the rows that observe or ask about it or one of its descendants."""
        return relevant_rows(self.net, self.data, [*self.targets, *self.wanted])

    def leader(self, name: str) -> str:
        """Name the term that a node belongs to."""
        return self.blocks.get(name, [name])[0]

    def term(self, name: str) -> SingleCPD | GaussianBlock:
        """Return the term that a node belongs to, with its part of the rows."""
        name = self.leader(name)
        if name not in self._terms:
            self._terms[name] = self._new_term(name)
        return self._terms[name]

    def _new_term(self, name: str) -> SingleCPD | GaussianBlock:
        """Gather a term's values. Only a block can integrate a gap out: others get stand-ins."""
        net, block = self.net, self.blocks.get(name, [])
        cpds: dict[str, Any] = {node: net[node] for node in block or [name]}
        values = {m.name: self.data.of(m) for cpd in cpds.values() for m in cpd.family.members}
        gaps = {node for node in values if node not in self.complete and node not in self.hidden}
        for child, cpd in cpds.items():
            for parent in gaps.intersection(cpd.parents):
                if not can_be_missing(net[parent], cpd):
                    require(net, self.data, parent, child, self.relevant[child])
        values |= {node: with_stand_in(values[node]) for node in gaps.difference(block)}
        rows = Data(self.data.n, values)
        hidden = [net.variable(node) for node in self.scopes[name]]
        if block:
            return GaussianBlock(cpds, hidden, rows, self.jointly, self.layout.groups)
        missing = wholly_missing(net[name], self.data) if name in gaps else None
        return SingleCPD(net[name], hidden, rows, missing)

    def factor(self, name: str) -> Factor:
        """Put the evidence into a term."""
        scope, table = self.scopes[name], self.tables.get(name)
        if table and table.scope == scope:
            return table
        if table and self.complete.issuperset({*table.scope} - {*scope}):
            return observe(table, self.data, scope)
        return Factor(scope, self.term(name).log_factor())

    @cached_property
    def factors(self) -> dict[Any, Factor]:
        """The factor of each term, and of the evidence on each node that only some rows observe."""
        self.check_size()
        factors: dict[Any, Factor] = {name: self.factor(name) for name in self.scopes}
        for name, codes in self.seen.items():
            if name in self.hidden:
                allowed = (codes < 0) | (codes == np.arange(self.hidden[name])[:, None])
                factors[name, "seen"] = Factor((name,), np.where(allowed, 0, -np.inf))
        return factors

    def eliminated(self, remove: Callable[[Factor], Factor] = sum_out) -> tuple[Floats, list[Step]]:
        """Return log p(targets, evidence) as (joint states, rows), and the steps that led to it."""
        left, steps = eliminate(self.factors.values(), [*self.plan.cells], self.targets, remove)
        table = left.table.reshape(-1, left.table.shape[-1])
        return table + np.zeros(self.data.n), steps

    def possible(self) -> tuple[Floats, list[Step]]:
        """Do the same with no targets, and refuse a row that cannot happen."""
        (log_evidence,), steps = self.eliminated()
        check_possible(self.net, self.data, log_evidence)
        return log_evidence, steps

    @cached_property
    def calibrated(self) -> tuple[Floats, dict[str, Factor]]:
        """Each row's log p(evidence), and the posteriors of the junction tree's cliques."""
        log_evidence, steps = self.possible()
        return log_evidence, pass_back(steps)

    def posterior(self, scope: Sequence[str]) -> Floats:
        """Return the joint posterior of some nodes of one factor, with a last axis for the rows."""
        cliques = self.calibrated[1]
        for name in scope:  # the first of them to be eliminated has them all in its clique
            if set(scope).issubset(cliques[name].scope):
                return onto(cliques[name], scope)
        return np.ones(1)

    def term_of(self, name: str) -> tuple[SingleCPD | GaussianBlock, Floats]:
        """Return a node's term, and the posterior of that term's hidden nodes."""
        return self.term(name), self.posterior(self.scopes[self.leader(name)])

    def mean(self, name: str) -> Floats:
        """Return a wanted node's posterior mean in each row, or its probability of each state."""
        if name in self.hidden:
            return self.posterior([name]).T
        if name in self.complete:
            node, values = self.net.variable(name), self.data.values[name]
            return np.asarray(values[:, None] == range(node.size) if node.discrete else values)
        term, posterior = self.term_of(name)
        return term.cases.average(term.means(name), posterior)

    def distribution(self, names: Sequence[str]) -> Any:
        """Return the posterior of a wanted node, or of those wanted jointly.

        There is a single row, or else copies of one, whose weights sum to one.
        """
        weights = self.data.weights
        if names[0] in self.hidden:
            probs = self.posterior(names)
            mixed = probs[:, 0] if weights is None else (probs * weights).sum(axis=1)
            return labelled(self.net, mixed, names)
        term, posterior = self.term_of(names[0])
        return term.distribution(names, posterior * self.data.row_weights)

    def draw(self, rng: np.random.Generator) -> dict[str, Array]:
        """Draw the hidden nodes, and then the wanted numbers, from each row's joint posterior."""
        n = self.data.n
        drawn = trace_back(self.possible()[1], partial(gumbel_max, n=n, rng=rng))
        numbers = [name for name in self.wanted if name not in self.complete and name not in drawn]
        for name in dict.fromkeys(map(self.leader, numbers)):
            term = self.term(name)
            chosen = np.zeros(term.cases.shape)
            chosen[*(drawn[node] for node in self.scopes[name]), np.arange(n)] = 1
            for node, values in term.draw(rng).items():
                drawn[node] = term.cases.average(values, chosen)  # type: ignore[assignment]
        return drawn

    def add_statistics(self, totals: dict[str, Statistic]) -> None:
        """Add each node's expected statistics to its total."""
        found: dict[str, Any] = {}
        weights = self.data.row_weights
        for name in self.scopes:
            term, posterior = self.term_of(name)
            nodes = self.blocks.get(name, [name])
            counted = {node: weights * self.relevant[node] for node in nodes}
            found |= term.statistics(posterior, counted)
        for name, (noisy_or, links) in self.chains.items():
            if name in found:
                tables = [found.pop(link).values for link in links]
                found[name] = Counts(frozen(noisy_or.own_rows(tables)))
        for name, part in found.items():
            totals[name] = totals[name] + part if name in totals else part


def batches(
    net: Network,
    data: Data,
    targets: Sequence[str] = (),
    wanted: Sequence[str] = (),
    first: int = 0,
) -> Iterator[Batch]:
    """Split the rows, in order. Fewer rows have fewer missing nodes, so each part plans afresh."""
    if not data.n:
        return
    batch = Batch(net, data, targets, wanted)
    batch.rows = slice(first, first + data.n)
    # A large network leaves the cache anyway, and needs enough rows to repay its many steps.
    step = max(BATCH_CELLS // batch.row_cells, min(16 * BATCH_CELLS // batch.row_cells, 256), 1)
    if data.n <= step:
        yield batch
        return
    for start in progress(range(0, data.n, step), "Inference"):
        part = data.take(slice(start, start + step))
        yield from batches(net, part, targets, wanted, first + start)


def check_possible(net: Network, data: Data, log_evidence: Floats) -> None:
    """Refuse to condition on a row of probability zero."""
    if log_evidence.min(initial=0) != -np.inf:
        return
    row = int(log_evidence.argmin())
    shown = [
        f"{name} = {states[values[row]]!r}"
        for name, values in data.values.items()
        if (states := net[name].states) and values[row] >= 0
    ]
    quoted = f": {', '.join(shown[:12])}{', ...' * (len(shown) > 12)}" if shown else ""
    raise ImpossibleEvidence(f"The network gives probability zero to {data.describe(row)}{quoted}.")
