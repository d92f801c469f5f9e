"""The imputation step of data augmentation: draw the missing values, given the parameters."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from bnbook import graph
from bnbook.cpds import Input
from bnbook.errors import check_size
from bnbook.inference.exact import log_joint
from bnbook.inference.imputation import posterior_draws
from bnbook.inference.terms import inexact_edges, relevant_rows
from bnbook.learning.starts import complete_rows
from bnbook.network import Network
from bnbook.types import Floats
from bnbook.variables import Data, any_missing, missing_cells

WATCHED_ROWS = 20


class IncompleteRows:
    """The rows that must be imputed: they show a node or a descendant, but not its whole family.

    Attributes
    ----------
    lacking
        For each node, the positions in `data` of the rows of which that is true.
    blocking, below
        The missing numbers that elimination cannot integrate out of some child; and those
        children, with their descendants.
    """

    def __init__(self, net: Network, data: Data) -> None:
        relevant = relevant_rows(net, data)
        lacking = {name: relevant[name] & ~complete_rows(net[name], data) for name in net}
        # A row that was seen twice needs two draws of what it lacks.
        copies = data.row_weights * np.any(list(lacking.values()), axis=0)
        if (copies % 1).any():
            raise ValueError("With draws=, a row with missing values needs a whole-number weight.")
        check_size(copies.sum() * len(net), "The table of imputed rows", "Use bn.bootstrap.")
        rows = np.repeat(np.arange(data.n), copies.astype(int))
        self.data = replace(data.take(rows), weights=None)
        self.lacking = {name: np.flatnonzero(lacking[name][rows]) for name in net}
        self.inputs = {name for name in net if isinstance(net[name], Input)}
        needed = {name for name in net if len(self.lacking[name])}
        for name in sorted(needed & self.inputs):
            where = self.data.describe(self.lacking[name][0])
            raise ValueError(f"The input {name!r} is missing from {where}. Give it a CPD.")

        missing = {n for n in net if not self.data.complete_in(net.variable(n))} - self.inputs
        edges = [(parent, child) for parent, child in inexact_edges(net) if parent in missing]
        self.blocking = list(dict(edges))
        below = graph.with_descendants(net.parents, [child for _, child in edges])
        self.below = {name: self.data.of(net.variable(name)) for name in net if name in below}
        self.above = sorted(graph.with_ancestors(net.parents, needed | below) - below - self.inputs)
        for name, values in self.below.items():
            if values.ndim > 1 and (np.isnan(values) != np.isnan(values[:, :1])).any():
                raise ValueError(f"{name!r} cannot be partly missing below a missing value.")

    def concern(self, names: Iterable[str]) -> bool:
        """Tell whether any of these rows bears on any of some nodes."""
        return any(len(self.lacking[name]) for name in names)

    def _evidence(self, present: Data) -> Data:
        """Return what elimination can use. Nothing depends on an input where it is missing."""
        values = {name: own for name, own in self.data.values.items() if name not in self.below}
        return replace(self.data, values=values | {n: present.values[n] for n in self.inputs})

    def _log_below(self, net: Network, rows: Data) -> Any:
        """Score the rest of the evidence."""
        missing = {name: any_missing(values) for name, values in self.below.items()}
        return sum(np.where(missing[name], 0, net[name].log_prob(rows)) for name in self.below)

    def draw(self, net: Network, present: Data, rng: np.random.Generator) -> Data:
        """Draw by elimination. Evidence that it cannot use decides a Metropolis-Hastings step."""
        values = dict(present.values)
        values |= posterior_draws(net, self._evidence(present), self.above, rng)
        proposal = Data(present.n, values)
        if not self.below:
            return proposal
        for name, own in self.below.items():
            values[name] = np.where(missing_cells(own), net[name].sample(proposal, rng), own)
        threshold = self._log_below(net, present) + np.log(rng.random(present.n))
        accepted = self._log_below(net, proposal) >= threshold
        kept = {n: np.where(accepted, own.T, present.values[n].T).T for n, own in values.items()}
        return Data(present.n, kept)

    def scores(self, net: Network, rows: Data) -> Floats:
        """Return some rows' log-likelihoods, and the total: no hidden node's labels change them."""
        scores = log_joint(net, self._evidence(rows))[:, 0] + self._log_below(net, rows)
        return np.append(scores[:: 1 + len(scores) // WATCHED_ROWS], scores.sum())
