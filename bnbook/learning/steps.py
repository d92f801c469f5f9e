"""The E-step and the M-step for any network: exact inference, then an ordinary fit."""

from collections.abc import Collection, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from bnbook.cpds import CPD
from bnbook.inference.exact import expected_statistics
from bnbook.inference.imputation import Imputation
from bnbook.learning.bounds import maximise_bounds
from bnbook.learning.em import Steps
from bnbook.learning.updates import Statistics, pooled, with_groups
from bnbook.network import Network
from bnbook.priors import Prior
from bnbook.statistics import Rows, Statistic
from bnbook.types import Floats
from bnbook.variables import Data


def general_steps(
    parts: Iterable[Data],
    priors: Mapping[str, Prior],
    rng: np.random.Generator,
    keep_splits: Collection[str] = (),
    textbook: bool = False,
) -> Steps:
    """Return the steps on rows that come in `parts`, which are read once a round.

    The trees named in `keep_splits` refit only their leaves. A `textbook` E-step counts even the
    rows that say nothing about a node, which leads to the same fit in more rounds.
    """

    def e_step(net: Network) -> tuple[Floats, Statistics]:
        logs, totals = [], dict[str, Statistic]()
        for data in parts:
            own, statistics = expected_statistics(net, data, textbook)
            logs.append(own)
            totals |= {n: totals[n] + s if n in totals else s for n, s in statistics.items()}
        return np.concatenate(logs), totals

    def m_step(net: Network, statistics: Statistics) -> Network:
        return maximise_bounds(improve(net, statistics, priors, rng, keep_splits), parts, priors)

    return Steps(e_step, m_step, np.concatenate([data.row_weights for data in parts]), priors)


def improve(
    net: Network,
    statistics: Statistics,
    priors: Mapping[str, Prior],
    rng: np.random.Generator,
    keep_splits: Collection[str],
) -> Network:
    """Refit each CPD. A new tree or kernel is no exact maximum, so the old one stays if better."""
    cpds = {}
    for group, total in pooled(net, statistics).items():
        cpd: Any = net[group[0]]
        prior = priors.get(group[0])
        if group[0] in keep_splits:
            cpds[group] = cpd.refit_leaves(total, prior)
            continue
        cpds[group] = cpd.maximise(total, prior, rng)
        if isinstance(total, Rows):
            cpds[group] = max(cpds[group], cpd, key=partial(_objective, total, prior))
    return with_groups(net, cpds)


def sampled_steps(steps: Steps, imputed: Imputation) -> Steps:
    """Take the E-step by importance sampling, where a missing number has no exact posterior.

    The draws stay and only their weights change. So this is exact EM on an estimate of the
    likelihood: no round lowers that, and the rounds converge.
    """

    def e_step(net: Network) -> tuple[Floats, Statistics]:
        weighed = imputed.under(net)
        return weighed.log_evidence, expected_statistics(net, weighed.weighted)[1]

    return steps._replace(e_step=e_step)


def _objective(rows: Rows, prior: Prior | None, cpd: CPD) -> float:
    log_likelihood = rows.weights @ cpd.log_prob(rows.data(cpd.family))
    return float(log_likelihood + (cpd.log_prior(prior) if prior else 0))
