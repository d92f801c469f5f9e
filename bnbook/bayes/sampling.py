"""MCMC for a posterior with no closed form: run several Markov chains, and compare them."""

import math
import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd

from bnbook.bayes.conjugacy import check_posterior
from bnbook.bayes.draws import Draws
from bnbook.bayes.gibbs import Sampler
from bnbook.bayes.mixing import mixing
from bnbook.bayes.parameters import flattened
from bnbook.chunks import progress
from bnbook.errors import check_count, check_size
from bnbook.inference.approximate.gibbs import LARGEST_R_HAT
from bnbook.network import Network
from bnbook.priors import Prior
from bnbook.types import Seed
from bnbook.variables import Data

CHAINS, LEAST_BURN_IN = 4, 25
UNIDENTIFIED = 1.2  # an R-hat above this shows that the chains label a hidden node differently
ENOUGH_DRAWS = 100  # so many independent ones place a mean within a tenth of its posterior's spread


def sampled_posterior(
    net: Network, data: Data, priors: Mapping[str, Prior], draws: int, seed: Seed
) -> Draws:
    """Do the work of `posterior` when it is given `draws`."""
    check_count("draws", draws, least=4 * CHAINS)
    check_posterior(net, priors, exact=False)
    check_size(draws * (net.n_parameters + 100 * len(net)), "The sample", "Make draws smaller.")
    sampler, rng = Sampler(net, data, priors), np.random.default_rng(seed)
    length = math.ceil(draws / CHAINS)
    burn_in = max(length // 5, LEAST_BURN_IN)
    # Parameters next to a hidden node depend on its labels, so the rows' scores speak for them.
    near = {name for name in net if not {name, *net[name].parents}.isdisjoint(sampler.hidden)}
    labelled = [group for group in sampler.groups if near.intersection(group)]

    networks, scores = [], []
    chains = [sampler.chain(rng) for _ in range(CHAINS)]
    for sweep in progress(range(burn_in + length), "Sampling"):
        for drawn, rows in map(next, chains):
            if sweep >= burn_in:
                networks.append(drawn)
                scores += [sampler.gaps.scores(drawn, rows)] if labelled else []

    traces = {name: [flattened(each[name]) for each in networks] for name, *_ in sampler.groups}
    traces |= {"log-likelihood": scores} if labelled else {}
    diagnostics = pd.DataFrame({name: mixing(own, CHAINS) for name, own in traces.items()}).T
    r_hats, sizes = diagnostics.drop([group[0] for group in labelled]).to_numpy().reshape(-1, 2).T
    r_hat, size = float(r_hats.max(initial=1)), float(sizes.min(initial=draws))
    converged = r_hat < LARGEST_R_HAT and size >= ENOUGH_DRAWS
    if not converged:
        found = f"R-hat is {r_hat:.3g}, and the effective sample size is {size:.0f}"
        warnings.warn(f"The chains have not mixed: {found}. Raise draws.", stacklevel=3)
    unclear = [name for g in labelled if diagnostics["r_hat"][g[0]] > UNIDENTIFIED for name in g]
    return Draws(tuple(networks[:draws]), converged, r_hat, size, diagnostics, tuple(unclear))
