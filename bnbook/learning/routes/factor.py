"""EM for z -> x, where z is latent and normal, and x has independent noise.

Such an x is normal with covariance WW' + Ψ, so its mean and scatter are all that matter. Textbook
rounds converge very slowly here. Unless `tol` is zero, z is integrated out instead: the E-step
averages over missing values only, and the M-step maximises the likelihood of x itself.
"""

from dataclasses import replace
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from bnbook.chunks import chunks
from bnbook.cpds import LinearGaussian
from bnbook.cpds.gaussian_noise import noise_floor
from bnbook.inference.exact import log_joint
from bnbook.inference.factor_model import expected_moments
from bnbook.learning.em import Effort, Run, Steps
from bnbook.learning.guesses import hidden_nodes
from bnbook.learning.restarts import FINALISTS, best_run
from bnbook.learning.starts import starting_points
from bnbook.learning.steps import general_steps
from bnbook.learning.updates import Statistics
from bnbook.network import Network
from bnbook.solvers.factors import FactorFit, factor_analysis, probabilistic_pca, search_peaks
from bnbook.statistics import Moments
from bnbook.types import Floats, frozen
from bnbook.variables import Data, has_missing


def is_factor_model(net: Network, data: Data) -> bool:
    """Tell whether the network is a factor model in which every parameter of x is free."""
    if not len(net) == len(_cpds(net)) == 2 or hidden_nodes(net, data) != [net.nodes[0]]:
        return False
    z, x = _cpds(net)
    free = not (x.fixed or x.basis) and x.extra_variance is z.extra_variance is None
    return free and x.noise in ("diagonal", "spherical") and 0 < x.n_features <= x.family.node.size


def fit_factors(net: Network, data: Data, rng: np.random.Generator, effort: Effort) -> Run:
    """Run EM on such a model."""
    z, x = _cpds(net)
    name, d, count = net.nodes[1], x.family.node.size, x.n_features
    rows = data.values[name]
    missing = has_missing(rows)
    if missing:  # the columns' means are good enough for floors and starts
        means = np.nanmean(rows, 0).clip(np.nanmin(rows, 0), np.nanmax(rows, 0))
        rows = np.where(np.isnan(rows), means, rows)
    seen = Moments.of([rows], data.weights)
    root = seen.root / np.sqrt(seen.weight)
    spherical = x.noise == "spherical"
    floor = noise_floor(seen.mean, seen.squares / seen.weight, spherical)
    if not missing and data.n > 2 * len(root) > 0:
        # The E-step on the scatter: these few rows have the same mean and scatter as all of them.
        few = seen.mean + np.sqrt(len(root)) * np.vstack([root, -root])
        data = Data(len(few), {name: few}, np.full(len(few), seen.weight / len(few)))

    def e_step(net: Network) -> tuple[Floats, Statistics]:
        if not missing:
            return log_joint(net, data)[:, 0], {name: seen}
        z, x = _cpds(net)
        parts = (data.take(own) for own in chunks(data.n, d * count, least=1000))
        found = [expected_moments(z, x, part.values[name], part.row_weights) for part in parts]
        logs, moments = zip(*found, strict=True)
        return np.concatenate(logs), {name: reduce(add, moments)}

    def m_step(net: Network, statistics: Any) -> Network:
        moments, noise = statistics[name], _cpds(net)[1].variances[0]
        root = moments.root[:, -d:] / np.sqrt(moments.weight)
        solve = probabilistic_pca if spherical else partial(factor_analysis, start=noise)
        return _with_fit(net, moments.mean[-d:], solve(root, count, floor), floor)

    if x.fitted or not z.fitted:
        starts = starting_points(net, data, {}, rng, effort)
    elif spherical:
        starts = [_with_fit(net, seen.mean, probabilistic_pca(root, count, floor), floor)]
    else:
        peaks = search_peaks(root, count, floor, effort.restarts, rng)[:FINALISTS]
        starts = [_with_fit(net, seen.mean, peak, floor) for peak in peaks]
    if not effort.tol:
        return best_run(starts, general_steps([data], {}, rng, textbook=True), effort)
    steps = Steps(e_step, m_step, data.row_weights, {})
    return best_run(starts, steps, replace(effort, each_row=False))


def _cpds(net: Network) -> list[LinearGaussian]:
    return [cpd for name in net if isinstance(cpd := net[name], LinearGaussian)]


def _with_fit(net: Network, mean: Floats, fit: FactorFit, floor: Floats) -> Network:
    """Give x a mean and the covariance WW' + Ψ, whatever normal distribution z has."""
    z, x = _cpds(net)
    W = fit.W @ np.linalg.inv(np.linalg.cholesky(z.covariances[0]))
    x = x.replace(weights=frozen(W), intercept=mean - W @ z.offsets[0], variance=frozen(fit.noise))
    # A variance may reach zero at a finite maximum (a Heywood case), but so does its gradient.
    floored = np.broadcast_to((fit.noise < 2 * floor) & (fit.gradient > 0.1), (1, len(W)))
    return net.with_parameters({net.nodes[1]: x.attached(x.family).replace(floored=floored)})
