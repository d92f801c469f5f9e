"""The interface algorithm: forward-backward between the steps, and elimination within each.

The interface is the discrete nodes on which the next step depends, unless they are all observed.
Its joint state is the state of a hidden Markov model.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bnbook.arrays import LOWEST, log
from bnbook.cpds import Input, Table
from bnbook.dynamic.network import DynamicNetwork, initial, lagged
from bnbook.dynamic.record import Record
from bnbook.errors import check_size
from bnbook.inference.batches import Batch, batches
from bnbook.inference.chains import Chain, Passes
from bnbook.inference.elimination import Step, eliminate, pass_back, trace_back
from bnbook.inference.factors import Factor, max_out, sum_out
from bnbook.statistics import Statistic
from bnbook.types import Floats, Ints


class DiscreteChain:
    """A dynamic network along a record, but for the nodes that the Kalman filter has `taken`."""

    def __init__(
        self,
        model: DynamicNetwork,
        record: Record,
        taken: Collection[str],
        wanted: Sequence[str] = (),
    ) -> None:
        discrete = (model.variable(name) for name in model.carried if model[name].states)
        hidden = [v for v in discrete if not record.data.complete_in(v)]
        self.record, self.interface = record, tuple(v.name for v in hidden)
        self.shape, self.lags = [v.size for v in hidden], tuple(map(lagged, self.interface))
        self.K = math.prod(self.shape)
        self._check_size(max(record.data.n, self.K) * self.K)
        # To take part in an elimination, a lagged node or an input needs a CPD. It is never used.
        given = [initial(n) for n in self.interface if isinstance(model[initial(n)], Input)]
        self.flat = flat = {n: model.variable(n).size for n in [*self.lags, *given]}
        cpds: dict[str, Any] = {n: Table(model[n].states, (), [1 / k] * k) for n, k in flat.items()}
        cpds |= {called(name): Input() for name in taken for called in (initial, str)}
        cpds = {name: cpd.attached(model[name].family) for name, cpd in cpds.items()}
        self.net: Any = model.with_parameters(cpds)
        self.pieces: list[tuple[Callable[[str], str], Ints, Batch]] = []
        for called, steps, data in record.slices:
            values = {name: own for name, own in data.values.items() if name not in self.lags}
            targets = (*(() if called is initial else self.lags), *map(called, self.interface))
            asked = [*map(called, wanted)]
            for batch in batches(self.net, replace(data, values=values), targets, asked):
                for name in flat.keys() & batch.factors.keys():
                    batch.factors[name] = Factor((name,), np.zeros((flat[name], 1)))
                self.pieces.append((called, steps[batch.rows], batch))

    def _check_size(self, cells: int) -> None:
        what = f"The chain, whose hidden nodes have {self.K:,} joint states,"
        check_size(cells, what, "Use fewer hidden nodes, or shorter sequences.")

    def chain(self, remove: Callable[[Factor], Factor] = sum_out) -> Chain:
        """Eliminate all but the interface, which leaves a transition and an emission."""
        T, K = self.record.data.n, self.K
        log_psi, log_A = np.zeros((K, T)), np.zeros((0, K, K))
        for called, steps, batch in self.pieces:
            factors, order = list(batch.factors.values()), [*batch.plan.cells]
            now = tuple(map(called, self.interface))
            moving = [factor for factor in factors if {*factor.scope} & {*self.lags}]
            rest = [factor for factor in factors if not {*factor.scope} & {*self.lags}]
            if any({*factor.scope} & {*order} for factor in moving):
                moving, rest = factors, []  # the two share a hidden node, so they cannot be split
            log_psi[:, steps] = self._left(rest, order, now, remove).reshape(K, -1)
            if called is not initial:
                table = self._left(moving, order, batch.targets, remove).reshape(K, K, -1)
                peaks = table.max(axis=(0, 1), initial=-1e300)
                log_psi[:, steps] += peaks
                table = np.moveaxis(table - peaks, 2, 0)
                log_A = log_A if len(log_A) else table[:1].copy()
                if len(log_A) == 1 and (table != log_A).any():  # it varies from step to step
                    self._check_size(T * K * K)
                    log_A = log_A.repeat(T, axis=0)
                if len(log_A) > 1:
                    log_A[steps] = table
        return Chain(np.zeros(K), log_A, log_psi.T, self.record.first, self.record.data)

    def _left(self, factors: list[Factor], order: list[str], kept: Any, remove: Any) -> Floats:
        used = {name for factor in factors for name in factor.scope}
        ones = Factor(kept, np.zeros([*(self.shape * 2)[: len(kept)], 1]))
        order = [name for name in order if name in used]
        return np.asarray(eliminate([ones, *factors], order, kept, remove)[0].table)

    def _informed(
        self, past: Floats, future: Floats, remove: Callable[[Factor], Factor] = sum_out
    ) -> Iterator[tuple[Callable[[str], str], Ints, Batch, list[Step]]]:
        """Eliminate each step whole, with the messages that reach it from either side."""
        for called, steps, batch in self.pieces:
            now = tuple(map(called, self.interface))
            messages = [Factor(now, future[steps].T.reshape(*self.shape, -1))]
            if called is not initial:
                messages.append(Factor(self.lags, past[steps - 1].T.reshape(*self.shape, -1)))
            factors = [*batch.factors.values(), *messages]
            order = [*batch.plan.cells, *batch.targets]
            yield called, steps, batch, eliminate(factors, order, (), remove)[1]

    def _calibrated(self, passes: Passes) -> Iterator[tuple[Callable[[str], str], Ints, Batch]]:
        """Give each step its posterior: the smoothed one, if the backward pass has run."""
        past, future = passes.log_filtered, np.zeros_like(passes.log_filtered)
        if len(passes.smoothed):
            future = log(passes.smoothed) - np.maximum(past, LOWEST)
        for called, steps, batch, eliminated in self._informed(past, future):
            batch.calibrated = passes.log_c[steps], pass_back(eliminated)
            yield called, steps, batch
            del batch.calibrated

    def e_step(self) -> tuple[Floats, dict[str, Statistic]]:
        """Return each step's log p(x_t | earlier x), and each node's expected statistics."""
        passes, totals = self.chain().forward_backward(), dict[str, Any]()
        for _, _, batch in self._calibrated(passes):
            batch.add_statistics(totals)
        return passes.log_c, {name: totals[name] for name in totals if name not in self.flat}

    def marginals(self, name: str, hindsight: bool) -> Floats:
        """Return a wanted node's probabilities at each step, or its means and then variances."""
        chain, node = self.chain(), self.net.variable(name)
        chain.check_possible((passes := chain.forward_backward(hindsight)).log_c)
        result = np.zeros((len(chain.first), node.size * (1 if node.discrete else 2)))
        for called, steps, batch in self._calibrated(passes):
            result[steps] = _marginals(batch, called(name))
        return result

    def most_probable(self, names: Sequence[str]) -> dict[str, Ints]:
        """Find the interface's best path by Viterbi, and then the rest of each step."""
        path = log(self.chain(max_out).viterbi()[1][:, None] == np.arange(self.K))
        best = {name: self.record.data.of(self.net.variable(name)).copy() for name in names}
        for called, steps, _, eliminated in self._informed(path, path, max_out):
            states = trace_back(eliminated)
            for name in (name for name in names if called(name) in states):
                best[name][steps] = states[called(name)]
        return best


def _marginals(batch: Batch, name: str) -> Floats:
    node = batch.net.variable(name)
    values = batch.data.of(node)
    if node.discrete:
        return batch.mean(name)
    mean, variance = values, np.zeros_like(values)
    if name not in batch.complete:  # it is a mixture over the states of its hidden parents
        term, posterior = batch.term_of(name)
        parts = term.distribution([name], np.ones(1))
        cases = term.cases
        mean = cases.average(parts.means, posterior)
        squares = (parts.means - mean[cases.places[-1]]) ** 2
        variance = cases.average(parts.variances + squares, posterior)
    gaps = np.isnan(values)
    return np.hstack([np.where(gaps, mean, values), variance * gaps])
