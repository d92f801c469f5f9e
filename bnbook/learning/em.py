"""Expectation maximisation: the one loop that fits whatever has missing values."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bnbook.chunks import progress
from bnbook.errors import check_count, check_range
from bnbook.learning.updates import Statistics, log_prior
from bnbook.network import Network
from bnbook.priors import Prior
from bnbook.types import Floats


@dataclass(frozen=True)
class Effort:
    """How hard EM tries. Without `each_row`, `tol` bounds only the mean gain."""

    max_iter: int = 1000
    tol: float = 1e-8
    restarts: int | None = None
    each_row: bool = True

    def __post_init__(self) -> None:
        check_count("max_iter", self.max_iter)
        check_count("restarts", 1 if self.restarts is None else self.restarts, least=1)
        check_range("tol", self.tol, most=np.inf)


class Steps(NamedTuple):
    """EM's two steps on some weighted rows, and the priors that the M-step uses."""

    e_step: Callable[[Any], tuple[Floats, Statistics]]  # with each row's log-likelihood
    m_step: Callable[[Any, Statistics], Network]
    weights: Floats
    priors: Mapping[str, Prior]

    def total(self, values: Floats) -> float:
        """Add up a weighted value for each row. `@` would wake threads that slow the E-step."""
        return float((self.weights * values).sum())

    def objective(self, net: Network, log_likelihoods: Floats) -> float:
        """Return the log-likelihood of all the rows, plus the log-prior."""
        return self.total(log_likelihoods) + log_prior(net, self.priors)


class Run(NamedTuple):
    """A fitted network, the expected statistics under it, and how the fit went."""

    net: Network
    statistics: Statistics
    trace: tuple[float, ...] = ()
    converged: bool = True
    effective_sample_size: float | None = None

    def result(self) -> Network:
        """Return the network, with the report on its fit."""
        return self.net.replace(
            trace=self.trace,
            converged=self.converged,
            effective_sample_size=self.effective_sample_size,
        )


def em(net: Network, steps: Steps, effort: Effort) -> Run:
    """Alternate E-steps and M-steps, from the network's parameters.

    No round lowers the objective, which is the log-likelihood plus the log-prior.
    `steps.weights` says how many times each row counts.
    """
    log_likelihoods, statistics = steps.e_step(net)
    trace = [steps.objective(net, log_likelihoods)]
    converged = False
    for _ in progress(range(effort.max_iter), "EM"):
        before = log_likelihoods
        net = steps.m_step(net, statistics)
        log_likelihoods, statistics = steps.e_step(net)
        trace.append(steps.objective(net, log_likelihoods))

        gain_per_row = abs(trace[-1] - trace[-2]) / steps.weights.sum()
        converged = gain_per_row < effort.tol
        if converged and effort.each_row:
            # A small group barely shows in the average, so look at each row too. Near a maximum,
            # a round that gains tol changes the rows by about its square root.
            converged = np.abs(log_likelihoods - before).max() < effort.tol**0.5
        if converged:
            break
    return Run(net, statistics, tuple(trace), bool(converged))
