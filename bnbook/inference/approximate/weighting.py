"""Samplers that draw each row afresh, parents first, and then allow for the evidence."""

from contextlib import suppress
from typing import NoReturn

import numpy as np

from bnbook import graph
from bnbook.arrays import log_sum
from bnbook.cpds import Input, Poisson
from bnbook.errors import listing
from bnbook.frames.evidence import Evidence
from bnbook.inference.ancestral import draw_rest
from bnbook.inference.approximate.proposals import draw_widely, read_whole, repeated
from bnbook.inference.approximate.results import ENOUGH_SAMPLES, Samples, verdict
from bnbook.inference.batches import BATCH_CELLS, Batch, check_possible
from bnbook.inference.exact import log_joint
from bnbook.network import Network
from bnbook.types import Floats, Seed, frozen
from bnbook.variables import Data

TOO_FEW = "The effective sample size is only {:.3g}. Raise n, or use {}."


def rejection_sampling(
    net: Network, evidence: Evidence = None, *, n: int = 100_000, seed: Seed = None
) -> Samples:
    """Draw n rows from the network, and keep those that agree with the evidence.

    The result has `converged` if at least 400 are kept. Evidence on a measurement is refused,
    since no draw would match it, unless the node is an input.

    Parameters
    ----------
    net
        The network, with its parameters given or fitted.
    evidence
        {node: value} for the observed nodes, as in `bnbook.query`.
    n
        How many samples to draw, before any is rejected.
    seed
        An integer or a NumPy generator, which makes the random draws repeatable.

    Examples
    --------
    >>> import bnbook as bn
    >>> kept = bn.rejection_sampling(bn.datasets.asia(), {"smoke": "yes"}, seed=0)
    >>> round(len(kept.rows) / 100_000, 2), kept.query("lung").round(2).to_dict()
    (0.5, {'yes': 0.1, 'no': 0.9})
    """
    asked = net
    net, data = read_whole(net, evidence)
    inputs = {name: v for name, v in data.values.items() if isinstance(net[name], Input)}
    tested = [name for name in data.values if name not in inputs]
    if measured := [k for k in tested if not (net[k].states or isinstance(net[k], Poisson))]:
        raise ValueError(
            f"No draw would match the continuous {listing(measured)}. Use bn.likelihood_weighting."
        )
    rows = draw_rest(net, repeated(net, Data(1, inputs), n), np.random.default_rng(seed))
    agrees = np.ones(n, bool)
    for name in tested:
        agrees &= (rows.values[name] == data.values[name]).reshape(n, -1).all(axis=1)
    kept = rows.take(np.flatnonzero(agrees))
    if not kept.n:
        _found_nothing(net, data, "Raise n, or use bn.likelihood_weighting.")
    converged = verdict(kept.n >= ENOUGH_SAMPLES, TOO_FEW.format(kept.n, "bn.likelihood_weighting"))
    weights = frozen(kept.row_weights / kept.n)
    return Samples(asked, kept, data, weights, float(kept.n), converged, float(np.log(kept.n / n)))


def likelihood_weighting(
    net: Network, evidence: Evidence = None, *, n: int = 100_000, seed: Seed = None
) -> Samples:
    """Draw n rows with the evidence held fixed, each weighted by how likely it makes the evidence.

    It works with any CPDs. The result has `converged` if its effective sample size is at least
    400, and the samples account for all of p(evidence). They do not if they have missed a rare
    explanation. To tell, p(evidence) is found again: exactly if that is quick, and otherwise by
    importance sampling from wider distributions. No check on samples can find every such case.

    Parameters
    ----------
    net
        The network, with its parameters given or fitted.
    evidence
        {node: value} for the observed nodes, as in `bnbook.query`.
    n
        How many samples to draw.
    seed
        An integer or a NumPy generator, which makes the random draws repeatable.

    Examples
    --------
    >>> import bnbook as bn
    >>> samples = bn.likelihood_weighting(bn.datasets.asia(), {"xray": "yes"}, seed=0)
    >>> samples.query("lung").round(1).to_dict(), round(samples.log_evidence, 1)
    ({'yes': 0.5, 'no': 0.5}, -2.2)
    """
    asked = net
    net, data = read_whole(net, evidence)
    rng = np.random.default_rng(seed)
    rows = draw_rest(net, repeated(net, data, n), rng)
    log_weights = _log_likelihood(net, data, rows)
    if log_weights.max() == -np.inf:
        _found_nothing(net, data, "Raise n, or use bn.gibbs_sampling.")
    log_evidence, weights, size = _importance(log_weights)
    converged = verdict(size >= ENOUGH_SAMPLES, TOO_FEW.format(size, "bn.gibbs_sampling"))
    if converged:
        log_total, its_size = _second_estimate(net, data, n, rng)
        margin = np.log1p(5 * np.sqrt(1 / size + 1 / its_size))  # five standard errors
        converged = verdict(
            log_total - log_evidence < margin,
            f"The samples account for only {np.exp(min(log_evidence - log_total, 0)):.1%} of "
            "p(evidence): they have missed a rare explanation. Use bn.query or bn.gibbs_sampling.",
        )
    return Samples(asked, rows, data, frozen(weights), size, converged, log_evidence)


def _log_likelihood(net: Network, evidence: Data, rows: Data) -> Floats:
    return sum((net[name].log_prob(rows) for name in evidence.values), np.zeros(rows.n))


def _importance(log_weights: Floats) -> tuple[float, Floats, float]:
    """Return the log of the mean weight, the normalised weights, and the effective sample size."""
    log_total = log_sum(log_weights)
    weights = np.exp(log_weights - log_total)
    return float(log_total - np.log(len(weights))), weights, float(1 / (weights @ weights))


def _second_estimate(
    net: Network, data: Data, n: int, rng: np.random.Generator
) -> tuple[float, float]:
    """Find log p(evidence) in a way that does not miss rare causes, and its effective size."""
    batch = Batch(net, data)
    if batch.row_cells <= BATCH_CELLS:
        with suppress(ValueError):  # there may be no exact answer
            return float(batch.possible()[0][0]), np.inf
    # With about one wide node in a row, no weight is more than a few times what it would have been.
    share = np.array(1 / (2 + len(net) - len(data.values)))
    rows, log_ratio = draw_widely(net, repeated(net, data, n), share, rng)
    log_total, _, size = _importance(_log_likelihood(net, data, rows) + log_ratio)
    return log_total, size


def _found_nothing(net: Network, data: Data, remedy: str) -> NoReturn:
    """Ask exact inference whether the evidence is impossible, or only too rare to be drawn."""
    numbers = {name for name in net if name not in data.values and not net[name].states}
    downstream = graph.with_descendants(net.parents, numbers)
    # Where the whole has no exact answer, the part with no unknown number above it may have one.
    part = Data(1, {name: v for name, v in data.values.items() if name not in downstream})
    for each in part, data:
        log_evidence = np.array([np.nan])
        with suppress(ValueError):
            log_evidence = log_joint(net, each)[0]
        check_possible(net, each, log_evidence)
    finding = f"It is possible, with log-probability {log_evidence[0]:.4g}."
    if np.isnan(log_evidence[0]):
        finding = "Exact inference cannot tell whether it is impossible or only rare."
    raise ValueError(f"No sample agreed with the evidence. {finding} {remedy}")
