"""Inference along a hidden chain of any length."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from bnbook.arrays import log
from bnbook.cpds import Table
from bnbook.dynamic.network import DynamicNetwork, initial, lagged
from bnbook.dynamic.record import Record
from bnbook.errors import ImpossibleEvidence, check_size
from bnbook.statistics import Counts, Statistic
from bnbook.types import Flags, Floats, Ints
from bnbook.variables import Data


class Passes(NamedTuple):
    """What forward-backward finds."""

    log_c: Floats  # each step's log p(x_t | earlier x)
    filtered: Floats
    log_filtered: Floats
    smoothed: Floats
    counts: Floats  # the expected transitions

    @property
    def log_likelihood(self) -> float:
        """The sum of `log_c`, added pairwise. NumPy 2.2's `sum` piles up errors over long runs."""
        return float(np.add.reduceat(self.log_c, [0])[0])


class Chain(NamedTuple):
    """The factors of a chain of discrete states, for sequences that lie end to end."""

    log_start: Floats
    log_transition: Floats  # (steps or 1, from, to)
    log_psi: Floats  # (steps, states): log p(x_t | z_t)
    first: Flags  # whether each step begins a sequence
    rows: Data | None = None  # for naming a step in a message

    def forward_backward(self, smooth: bool = True) -> Passes:
        """Filter and, if asked, smooth. Only filtering allows observations that cannot happen."""
        from bnbook.inference import chain_loops

        # An outlier's logarithms are so large that adding a transition's would change nothing.
        peaks = self.log_psi.max(axis=1, initial=-1e300)
        log_psi = np.subtract(self.log_psi, peaks[:, None], order="C")
        T, K = log_psi.shape
        shapes = T, (T, K), (T, K), (T if smooth else 0, K), (K, K)
        passes = Passes(*map(np.zeros, shapes))
        factors = self.log_start, self.log_transition, log_psi, self.first
        chain_loops.forward_backward(factors, np.exp(self.log_transition), passes)
        if smooth:
            self.check_possible(passes.log_c)
        return passes._replace(log_c=passes.log_c + peaks)

    def viterbi(self) -> tuple[float, Ints]:
        """Return the largest log p(x, z), and the states z that reach it."""
        from bnbook.inference import chain_loops

        path, log_joint = np.zeros(len(self.first), int), np.zeros(len(self.first))
        chain_loops.viterbi(self[:4], path, log_joint)
        self.check_possible(log_joint)
        return float(log_joint[np.roll(self.first, -1)].sum()), path

    def check_possible(self, logs: Floats) -> None:
        """Refuse a sequence in which some step has a log-probability of minus infinity."""
        if logs[step := logs.argmin()] == -np.inf:
            where = f"sequence {self.first[: step + 1].sum() - 1}"
            if self.rows and self.rows.labels is not None:
                where = f"the steps up to {self.rows.describe(int(step))}"
            raise ImpossibleEvidence(f"The model gives {where} probability zero.")


def is_hidden_markov(model: DynamicNetwork, record: Record) -> bool:
    """Tell whether the only missing values are a chain of one table, whose children are seen."""
    missing = [name for name in model.names if not record.data.complete_in(model.variable(name))]
    if len(missing) != 1 or model.carried != (z := missing[0],) or z in record.data.seen:
        return False
    tables = isinstance(model[initial(z)], Table) and isinstance(model[z], Table)
    plain = not model[initial(z)].parents and model[z].parents == (lagged(z),)
    others = [name for name in model.names if name != z]
    alike = all((name, initial(name)) in model.shared for name in others)
    return tables and plain and bool(others) and alike


def hidden_markov_chain(model: Any, record: Record) -> Chain:
    """Take the factors of such a model straight from its CPDs."""
    z, data = model.variable(model.carried[0]), record.data
    check_size(data.n * z.size, "The table of steps and states", "Use fewer or shorter sequences.")
    others = [model[name] for name in model.names if name != z.name]
    logs = [cpd.log_factor(data, [z] if z.name in cpd.parents else []) for cpd in others]
    log_psi = np.broadcast_to(reduce(np.add, logs), (z.size, data.n))
    start, transition = model[initial(z.name)].probs, model[z.name].probs
    return Chain(log(start), log(transition)[None], log_psi.T, record.first, data)


def baum_welch_e_step(model: DynamicNetwork, record: Record) -> tuple[Floats, dict[str, Statistic]]:
    """Return each step's log p(x_t | earlier x) in such a model, and the expected statistics."""
    z, data = model.variable(model.carried[0]), record.data
    passes = hidden_markov_chain(model, record).forward_backward()
    # Only a sample of pieces has weights. It just ranks starts, so its transitions go unweighted.
    responsibilities = passes.smoothed.T * data.row_weights
    found: dict[str, Statistic] = {
        initial(z.name): Counts(responsibilities[:, record.first].sum(axis=1)),
        z.name: Counts(passes.counts),
    }
    for name in model.names:
        if z.name in model[name].parents:
            found[name] = model[name].expected_statistics(data, [z], responsibilities)
        elif name != z.name:
            found[name] = model[name].statistics(data)
    return passes.log_c, found
