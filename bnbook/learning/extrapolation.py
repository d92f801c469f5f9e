"""Fewer rounds of EM where it creeps, by squared extrapolation (SQUAREM).

Near a maximum, each step of EM is a nearly constant fraction of the one before. Two steps show
that fraction, and so where the path is heading.
"""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from bnbook.cpds import CPD, LinearGaussian, Table
from bnbook.learning.em import Steps
from bnbook.learning.updates import Statistics
from bnbook.network import Network
from bnbook.types import Floats

LONGEST_STRIDE = 1e4  # in steps of EM
LARGEST_LOG_CHANGE = 3  # of a probability or a variance
ATTEMPTS = 3


def extrapolating(steps: Steps) -> Steps:
    """Make each round take two steps, extrapolate, and step again. The objective never falls."""
    e_step = lru_cache(2 * ATTEMPTS + 3)(steps.e_step)

    def advanced(net: Network) -> Network:
        return steps.m_step(net, e_step(net)[1])

    def objective(net: Network) -> float:
        return steps.objective(net, e_step(net)[0])

    def m_step(net: Network, statistics: Statistics) -> Network:
        once = steps.m_step(net, statistics)
        twice = advanced(once)
        # The rows' log-likelihoods measure the path, whatever the units of the parameters.
        first, second = np.diff([e_step(each)[0] for each in (net, once, twice)], axis=0)
        # If each step is a fraction r of the one before, the path ends 1 / (1 - r) steps ahead.
        speed = steps.total(first**2)
        braking = abs(steps.total(first * (first - second)))
        stride = min(speed / braking, LONGEST_STRIDE) if braking else 0
        for _ in range(ATTEMPTS if stride > 1 else 0):
            with suppress(ValueError):  # a long stride can reach a singular covariance
                cpds = {n: _extrapolated([net[n], once[n], twice[n]], stride) for n in net}
                ahead = twice.with_parameters(cpds)
                # A jump that scores much worse can end in a collapse, which scores well.
                if objective(ahead) >= objective(twice) - steps.weights.mean():
                    landed = advanced(ahead)
                    if objective(landed) >= objective(twice):
                        return landed
            stride = 1 + (stride - 1) / 4
        return twice

    return steps._replace(e_step=e_step, m_step=m_step)


def _extrapolated(path: list[Any], stride: float) -> CPD:
    """Follow three CPDs' parameters on, in coordinates that keep them valid."""

    def change(a: Floats, b: Floats, c: Floats) -> Floats:
        return 2 * (stride - 1) * (b - a) + (stride**2 - 1) * (c - 2 * b + a)

    cpd: CPD = path[-1]
    found = {}
    for name in cpd.parameter_names if isinstance(cpd, Table | LinearGaussian) else ():
        values = np.array([getattr(each, name) for each in path])
        if (values == values[0]).all():
            continue
        if name in ("weights", "intercept"):
            found[name] = values[2] + change(*values)
        elif name == "variance" and cpd.columns and path[0].noise in ("full", "tied"):
            roots = np.linalg.cholesky(values)
            root = roots[2] + change(*roots)
            found[name] = root @ root.mT
        else:
            logs = change(*np.log(values.clip(1e-300)))
            moved = values[2] * np.exp(logs.clip(-LARGEST_LOG_CHANGE, LARGEST_LOG_CHANGE))
            found[name] = moved / (moved.sum(axis=-1, keepdims=True) if name == "probs" else 1)
    return cpd.replace(**found)
