"""The Bayesian bootstrap: refit a network to randomly weighted rows and pseudo-counts."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnbook.bayes.conjugacy import has_family, node_posterior, with_values
from bnbook.bayes.draws import Draws
from bnbook.bayes.validity import check_smooth, shortage
from bnbook.chunks import progress
from bnbook.cpds import CPD, LinearGaussian, Poisson, Table
from bnbook.dynamic.record import check_static
from bnbook.errors import check_count
from bnbook.inference.exact import best_guesses
from bnbook.inference.terms import relevant_rows
from bnbook.learning.em import Effort
from bnbook.learning.fitting import fit, fit_data
from bnbook.learning.reading import read_training
from bnbook.learning.starts import complete_rows
from bnbook.learning.updates import Priors, priors_by_node
from bnbook.network import Network
from bnbook.priors import K2, Dirichlet, Gamma, Prior
from bnbook.priors.conjugate import TINY
from bnbook.types import Seed
from bnbook.variables import Data

# New weights move the mode by about half a unit of log-likelihood for each parameter, however many
# rows there are. A round of EM that gains this little no longer matters.
NEGLIGIBLE_GAIN = 1e-3
# A pseudo-count of a half in each cell of a table, and for each rate.
JEFFREYS = {Table: K2(0.5), Poisson: Gamma(0.5, 1e-6)}


def bootstrap(
    net: Network,
    rows: pd.DataFrame,
    prior: Priors = None,
    *,
    n: int = 200,
    hidden: str | Sequence[str] | None = None,
    weights: ArrayLike | str | None = None,
    max_iter: int = Effort.max_iter,
    seed: Seed = 0,
) -> Draws:
    """Fit the network n times, each with a random weight on every row: the Bayesian bootstrap.

    Unlike `posterior`, it does not take the form of the noise on trust. The pseudo-counts of a
    prior get random weights too, so tables with complete rows follow their Dirichlet posterior.
    Every refit starts from the ordinary fit, so latent states keep their meaning, and other modes
    are not explored.

    It refuses what a bootstrap is invalid for: a uniform, tree, forest or kernel, a Laplace prior,
    and any parameter outside a table that rests on too few rows. That is about ten, or fifty for
    a linear-Gaussian node, which is then drawn from its exact posterior if it has one.

    Parameters
    ----------
    net
        The graph and the kind of each CPD. Its parameters need not be known.
    rows
        A DataFrame with a column for each observed node.
    prior
        As for `fit`. By default each cell of a table, and each rate, gets a pseudo-count of 1/2.
    n
        How many times to refit.
    hidden, max_iter
        As for `fit`.
    weights
        How many times each row was seen, or the name of a column of such counts.
    seed
        An integer or a NumPy generator, which makes the random draws repeatable.

    Examples
    --------
    >>> import bnbook as bn
    >>> net = bn.Network.from_edges([("sex", "height")], {"height": bn.LinearGaussian()})
    >>> refits = bn.bootstrap(net, bn.datasets.student_survey(), n=50)
    >>> refits.interval("height", {"sex": "Female"}).round()
            lower  upper
    height  165.0  167.0
    """
    check_static(net)
    check_count("n", n, least=2)
    priors = _priors(net, prior)
    fitted = fit(net, rows, priors, hidden=hidden, weights=weights, max_iter=max_iter, seed=seed)
    _, data = read_training(fitted, rows, hidden, weights)
    exact = _exact_posteriors(fitted, data, priors)
    effort = Effort(max_iter, NEGLIGIBLE_GAIN / float(data.row_weights.sum()))
    rng, refits = np.random.default_rng(seed), []
    for _ in progress(range(n), "Bootstrap"):
        # A row seen k times gets the sum of k exponential weights, which is gamma distributed.
        weighted = replace(data, weights=rng.gamma(data.row_weights))
        reweighted = {name: _weighted(own, fitted[name], rng) for name, own in priors.items()}
        refits.append(fit_data(fitted, weighted, reweighted, seed=rng, effort=effort))
    if late := sum(not each.converged for each in refits):
        message = f"EM has not converged in {late} of {n} refits. Raise max_iter."
        warnings.warn(message, stacklevel=2)
    for i, refit in enumerate(refits if exact else ()):
        drawn = {name: with_values(refit[name], exact[name].sample(seed=rng)) for name in exact}
        refits[i] = refit.with_parameters(drawn)
    return Draws(tuple(refits), converged=not late)


def _priors(net: Network, prior: Priors) -> dict[str, Prior]:
    """Choose each distinct CPD's prior, and refuse a CPD for which a bootstrap is invalid."""
    priors = {name: JEFFREYS.get(type(net[name])) for name in net if has_family(net[name])}
    priors |= priors_by_node(net, prior)
    for name in net:
        check_smooth(net[name], priors.get(name))
    return {name: own for name, *_ in net.groups if (own := priors.get(name))}


def _weighted(prior: Any, cpd: CPD, rng: np.random.Generator) -> Any:
    """Weight a prior's pseudo-counts as the rows are: a count of α becomes a Gamma(α) draw."""
    if isinstance(cpd, Table):
        # Drawing the shares apart from their total keeps the order of counts that underflow.
        counts = Dirichlet(prior.pseudo_counts(cpd.family))
        totals = np.maximum(rng.gamma(counts.alpha.sum(axis=-1, keepdims=True)), TINY**0.5)
        return Dirichlet(np.maximum(totals * counts.sample(seed=rng), TINY))
    if isinstance(prior, Gamma):
        events = prior.for_cells(cpd.family)
        return Gamma(np.maximum(rng.gamma(events.shape), TINY), events.rate)
    return prior


def _exact_posteriors(net: Network, data: Data, priors: Mapping[str, Prior]) -> dict[str, Any]:
    """Find the nodes with too few rows, and return their exact posteriors instead, or refuse.

    A table's prior makes up for few rows. A normal node has an exact posterior, independent of all
    the others, if every row that bears on it shows its whole family.
    """
    missing = [n for n in net if net[n].states and not data.complete_in(net.variable(n))]
    states = replace(data, values={**data.values, **best_guesses(net, data, missing)})
    exact, relevant = {}, relevant_rows(net, data)
    for name, *others in net.groups:
        cpd, prior, rows = net[name], priors.get(name), np.flatnonzero(relevant[name])
        counted = cpd.n_parameters and (others or not isinstance(cpd, Table))
        if counted and (fault := shortage(cpd, prior, data, states, shared=bool(others))):
            normal = isinstance(cpd, LinearGaussian) and has_family(cpd) and not others
            if not (normal and len(rows) and complete_rows(cpd, data)[rows].all()):
                raise ValueError(f"{fault} Use bn.posterior with draws=, which needs fewer.")
            exact[name] = node_posterior(cpd, prior, cpd.statistics(data.take(rows)))
    return exact
