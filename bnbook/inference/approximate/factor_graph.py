"""The network as a factor graph: a factor for each CPD, over its unobserved nodes."""

import math
from collections.abc import Iterable

import numpy as np

from bnbook import graph
from bnbook.errors import MAX_CELLS, check_size, listing
from bnbook.frames.evidence import Evidence
from bnbook.inference.ancestral import draw_rest
from bnbook.inference.approximate.proposals import draw_widely, read_whole, repeated
from bnbook.inference.batches import Batch, check_possible
from bnbook.inference.elimination import eliminate, trace_back
from bnbook.inference.factors import Factor, max_out
from bnbook.inference.ordering import plan
from bnbook.network import Network
from bnbook.types import Floats, Ints
from bnbook.variables import Data

TRIES = 2000
UNDECIDED = (
    "No sample agreed with the evidence, and exact inference cannot tell whether it is impossible "
    "or only rare. Give less evidence."
)


class FactorGraph:
    """`factors` has each node's CPD with the evidence put in, and `sizes` the unobserved nodes."""

    def __init__(self, net: Network, evidence: Evidence) -> None:
        net, self.data = read_whole(net, evidence)
        unobserved = [name for name in net if name not in self.data.values]
        if continuous := [name for name in unobserved if not net[name].states]:
            raise ValueError(
                "This method needs every unobserved node to be discrete, unlike "
                f"{listing(continuous)}. Give its value, or use bn.likelihood_weighting."
            )
        batch = Batch(net, self.data, wanted=unobserved)
        self.net, self.sizes = batch.net, batch.hidden
        self.factors: dict[str, Factor] = {}
        self.touching: dict[str, list[Factor]] = {name: [] for name in self.sizes}
        for name, scope in batch.scopes.items():
            check_size(self.cells(scope), f"The factor of {name!r}", "Use bn.likelihood_weighting.")
            factor = self.factors[name] = batch.factor(name)
            check_possible(self.net, self.data, factor.table.max(keepdims=True).ravel())
            for member in scope:
                self.touching[member].append(factor)

    def cells(self, scope: Iterable[str]) -> int:
        """Count the joint states of some unobserved nodes."""
        return math.prod(self.sizes[name] for name in scope)

    def possible_states(self, count: int, rng: np.random.Generator) -> dict[str, Ints] | None:
        """Find joint states of positive probability, as widely spread as may be, or else None."""
        given = repeated(self.net, self.data, max(TRIES, count))
        rows, _ = draw_widely(self.net, given, np.arange(given.n) % 2, rng)
        found = np.flatnonzero(log_product(self.factors.values(), rows) > -np.inf)
        if not len(found):
            states = self._searched()
            if states is None:
                return None
            rows = draw_rest(self.net, Data(1, {**self.data.values, **states}), rng)
            found = np.zeros(1, int)
        return {name: rows.values[name][np.resize(found, count)] for name in self.sizes}

    def _searched(self) -> dict[str, Ints] | None:
        """Find one possible state of the evidence's ancestors by max-product, or refuse it.

        Only factors with zeros can rule anything out, and unconnected sets of them do so apart.
        """
        above = graph.with_ancestors(self.net.parents, self.data.values)
        factors = [factor for name, factor in self.factors.items() if name in above]
        strict = [factor for factor in factors if factor.table.min() == -np.inf]
        states = {name: np.zeros(1, int) for name in above & self.sizes.keys()}
        decided = True
        for names in graph.components(factor.scope for factor in strict):
            factors = [factor for factor in strict if factor.scope[0] in names]
            sizes = tuple((name, self.sizes[name]) for name in names)
            order, cells = plan(tuple(factor.scope for factor in factors), sizes)
            if cells > MAX_CELLS:
                decided = False
                continue
            best, steps = eliminate(factors, list(order), remove=max_out)
            check_possible(self.net, self.data, best.table)
            states |= trace_back(steps)
        return states if decided else None


def log_product(factors: Iterable[Factor], rows: Data) -> Floats:
    """Multiply some factors' entries at each row's states."""
    logs = (table[*map(rows.values.get, scope), 0] for scope, table in factors)
    return sum(logs, np.zeros(rows.n))
