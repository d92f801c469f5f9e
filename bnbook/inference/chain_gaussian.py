"""The Gaussian nodes of a dynamic network that missing numbers link from step to step."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bnbook import graph
from bnbook.arrays import diagonal
from bnbook.cpds import Input, LinearGaussian
from bnbook.dynamic.network import DynamicNetwork, initial, lagged
from bnbook.dynamic.record import Record
from bnbook.errors import check_size
from bnbook.inference.gaussian import span
from bnbook.inference.gaussian_block import LOG_ROOT_2_PI, scatter_root
from bnbook.statistics import Statistic
from bnbook.types import Array, Floats


def linked_numbers(model: DynamicNetwork, record: Record) -> list[str]:
    """List the nodes that the Kalman filter needs, or refuse them if it would not be exact."""
    base = {called(n): n for called in (initial, lagged, str) for n in model.names}
    gaps = {
        name: [m for m in model[name].family.members if not data.complete_in(m)]
        for called, _, data in record.slices
        for name in map(called, model.names)
    }
    numbers = [(m.name, name) for name in gaps for m in gaps[name] if not m.discrete]
    carried = {name for name in model.carried if any(lagged(name) == m for m, _ in numbers)}
    carried |= set(model.carried) - set(record.data.values)  # even in a record of one step
    groups = graph.components([base[member], base[name]] for member, name in numbers)
    linked = {name for group in groups if group & carried for name in group}
    for name in (name for name in gaps if base[name] in linked and gaps[name]):
        if not isinstance(cpd := model[name], LinearGaussian) or (
            cpd.basis and any(m.name != name and not m.discrete for m in gaps[name])
        ):
            raise ValueError(
                f"There is no exact answer: {name!r} is not linear-Gaussian, and its family has "
                "missing numbers that link the steps. Use model.unroll(T), and sample."
            )
        for switch in (member.name for member in gaps[name] if member.discrete):
            raise ValueError(
                f"There is no exact answer for a switching model: the missing state of {switch!r} "
                f"sets the CPD of {name!r}, and missing numbers link the steps. Give the states, "
                "or use model.unroll(T), and sample."
            )
    return [name for name in model.names if name in linked]


class GaussianChain:
    """Some linear-Gaussian nodes along a record. Their numbers lie side by side in one vector."""

    def __init__(self, model: DynamicNetwork, record: Record) -> None:
        self.record, self.names = record, linked_numbers(model, record)
        self.sizes = {name: model.variable(name).size for name in self.names}
        values = record.data.numbers(map(model.variable, self.names))
        missing, (T, D) = np.isnan(values), values.shape
        self.values, before = np.where(missing, 0, values), np.roll(missing, 1, axis=0)
        both = np.hstack([before & ~record.first[:, None], missing])
        # A forecast, which follows its sequence's last number, says nothing about earlier steps.
        sequence, seen = record.first.cumsum(), ~missing.all(axis=1)
        self.forecast = (
            np.minimum.accumulate(np.where(seen, sequence, T + 1)[::-1])[::-1] > sequence
        )
        total = both.sum(axis=1)
        self.size = int(total @ (total + 1))
        check_size(self.size, "The Kalman smoother", "Use fewer or shorter sequences.")
        places = np.argsort(~both, axis=1, kind="stable")
        starts = np.cumsum(total * (total + 1)) - total * (total + 1)
        self.unknowns = places, both[:, :D].sum(axis=1), total, starts
        # Steps have the same equations if they share a slice, and their discrete parents' states.
        self.pattern = np.zeros(T, int)
        for called, steps, data in record.slices if self.names else ():
            members = {m.name: m for n in self.names for m in model[called(n)].family.parents}
            codes = [np.zeros(data.n), *(data.of(m) for m in members.values() if m.discrete)]
            for own in codes[1:]:
                codes[0] = np.unique(codes[0] * (own.max() + 2.0) + own, return_inverse=True)[1]
            self.pattern[steps] = codes[0] + (called is not initial) * (self.pattern.max() + 1)
        self.at_zero = self._filled(self.values)

    def split(self, numbers: Floats) -> dict[str, Array]:
        """Give each node its part of the vector."""
        return {name: numbers[:, span(self.sizes, name)] for name in self.names}

    def _filled(self, numbers: Floats) -> Record:
        data = replace(self.record.data, values={**self.record.data.values, **self.split(numbers)})
        return replace(self.record, data=data)

    def _families(self, model: Any, record: Record) -> Iterator[tuple[Any, ...]]:
        """List each CPD with its rows, and the matrix that picks [features, node] from u."""
        for called, steps, data in record.slices:
            scope = {f(name): self.sizes[name] for f in (lagged, called) for name in self.names}
            patterns, first = np.unique(self.pattern[steps], return_index=True)
            for name in self.names:
                if isinstance(cpd := model[called(name)], Input):
                    continue
                linear = [p for p in cpd.family.parents if not p.discrete and cpd.basis is None]
                J, row = np.zeros((cpd.n_features + self.sizes[name], sum(scope.values()))), 0
                for member in [*linear, cpd.family.node]:
                    row = cpd.n_features if member is cpd.family.node else row
                    if member.name in scope:
                        J[row : row + member.size, span(scope, member.name)] = np.eye(member.size)
                    row += member.size
                yield name, cpd, steps, data, J, patterns, cpd.cells(data.take(first))

    def filter(self, model: DynamicNetwork) -> tuple[Floats, Floats]:
        """Return each step's log p(x_t | earlier x), and the triangles for `smooth`."""
        from bnbook.inference.chain_kalman import kalman_filter

        (T, D), (_, inherited, total, _) = self.values.shape, self.unknowns
        A, b = np.zeros((self.pattern.max() + 1, D, 2 * D)), np.zeros((T, D))
        log_c = LOG_ROOT_2_PI * (total - inherited)
        for name, cpd, steps, data, J, patterns, cells in self._families(model, self.at_zero):
            # A node's equations are its residuals, in standard deviations.
            W, p = np.linalg.inv(np.linalg.cholesky(cpd.covariances)), cpd.n_features
            own, cell = span(self.sizes, name), cpd.cells(data)
            A[patterns, own] = (W @ (J[p:] - cpd.slopes @ J[:p]))[cells]
            residuals = cpd.mean(data) - data.of(cpd.family.node)
            b[steps, own] = np.matvec(W[cell] if len(W) > 1 else W, residuals)
            log_c[steps] += (np.log(diagonal(W)) - LOG_ROOT_2_PI).sum(axis=1)[cell]
        kalman_filter(A, self.pattern, b, self.unknowns, (triangles := np.zeros(self.size), log_c))
        log_c[self.forecast] = 0
        if not (possible := log_c < np.inf).all():
            row = self.record.data.describe(int(possible.argmin()))
            raise ValueError(f"The model is explosive: by {row}, a missing number has overflowed.")
        return log_c, triangles

    def smooth(self, triangles: Floats, hindsight: bool = True) -> tuple[Floats, ...]:
        """Return each number's mean and variance, and the summed covariance of u by pattern."""
        from bnbook.inference.chain_kalman import kalman_smoother

        D, ends = self.values.shape[1], np.roll(self.record.first | self.forecast, -1)
        scatter = np.zeros((self.pattern.max() + 1, 2 * D, 2 * D))
        out = self.values.copy(), np.zeros_like(self.values), scatter
        kalman_smoother(triangles, self.pattern, ends | (not hindsight), self.unknowns, out)
        return out

    def e_step(self, model: DynamicNetwork) -> tuple[Floats, dict[str, Statistic]]:
        """Take the moments of the posterior means, and add the posterior covariances to them."""
        log_c, triangles = self.filter(model)
        (means, _, scatter), found = self.smooth(triangles), {}
        for _, cpd, _, data, J, patterns, cells in self._families(model, self._filled(means)):
            by_cell = np.zeros((len(cpd.slopes), len(J), len(J)))
            np.add.at(by_cell, cells, J @ scatter[patterns] @ J.T)
            found[cpd.family.node.name] = cpd.statistics(data).with_scatter(scatter_root(by_cell))
        return log_c, found
