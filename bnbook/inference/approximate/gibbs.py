"""Gibbs sampling, and the checks on whether its chains can be trusted."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np

from bnbook.chunks import progress
from bnbook.errors import check_count
from bnbook.frames.evidence import Evidence
from bnbook.inference.ancestral import draw_rest
from bnbook.inference.approximate.factor_graph import UNDECIDED, FactorGraph, log_product
from bnbook.inference.approximate.propagation import propagate
from bnbook.inference.approximate.proposals import repeated
from bnbook.inference.approximate.results import ENOUGH_SAMPLES, Samples, verdict
from bnbook.inference.factors import Factor, entries, multiply
from bnbook.inference.ordering import WIDEST
from bnbook.network import Network
from bnbook.types import Floats, Ints, Seed, frozen
from bnbook.variables import Data

LARGEST_R_HAT = 1.05
MISSED_VISITS = 100
SMALL_TABLE = 2**12


def gibbs_sampling(
    net: Network,
    evidence: Evidence = None,
    *,
    n: int = 100_000,
    chains: int = 50,
    jumps: bool = True,
    seed: Seed = None,
) -> Samples:
    """Redraw each unobserved node in turn, given all the others. These nodes must be discrete.

    The result has `converged` if every state has a split R-hat below 1.05 and an effective
    sample size of at least 400, and if the chains have missed no state that belief propagation
    expects them to visit 100 times. The last check notices chains that share one trap. No check
    on samples can prove that nothing was missed.

    Parameters
    ----------
    net
        The network, with its parameters given or fitted.
    evidence
        {node: value} for the observed nodes, as in `bnbook.query`.
    n
        How many rows to keep, rounded up to a multiple of `2 * chains`. They are listed chain
        after chain. Each chain first runs for a quarter of its length, as a burn-in.
    chains
        How many chains to run side by side, from scattered starts.
    jumps
        Before each sweep, propose a whole new likelihood-weighted sample, and accept it by the
        Metropolis-Hastings ratio. Without this, a deterministic table can trap a chain for ever.
    seed
        An integer or a NumPy generator, which makes the random draws repeatable.

    Examples
    --------
    >>> import bnbook as bn
    >>> samples = bn.gibbs_sampling(bn.datasets.asia(), {"xray": "yes"}, seed=0)
    >>> samples.converged, samples.query("either").round(1).to_dict()
    (True, {'yes': 0.6, 'no': 0.4})
    """
    check_count("n", n, least=1)
    check_count("chains", chains, least=2)
    graph = FactorGraph(net, evidence)
    half = -(-n // (2 * chains))
    given = repeated(graph.net, graph.data, 2 * half * chains)
    kept = _run_chains(graph, chains, 2 * half, jumps, np.random.default_rng(seed))

    r_hat, size, missed = 1.0, float(given.n), ""
    for name, belief in propagate(graph, 0.0, 20, 1e-3)[0].items():
        halves = kept[name].reshape(-1, half)
        shares = np.array([(halves == code).mean(axis=1) for code in range(len(belief))]).T
        r_hats, sizes = _compare(shares)
        r_hat, size = r_hats.max(initial=r_hat), sizes.min(initial=size)
        unvisited = belief.to_numpy() * ~shares.any(axis=0)
        if unvisited.max() * given.n > MISSED_VISITS:
            missed = f", and no chain reached {name} = {belief.index[int(unvisited.argmax())]}"
    converged = verdict(
        r_hat < LARGEST_R_HAT and size >= ENOUGH_SAMPLES and not missed,
        f"The chains have not mixed: R-hat is {r_hat:.3g}, the effective sample size is "
        f"{size:.0f}{missed}. " + ("Raise n, or use bn.query." if jumps else "Allow jumps."),
    )
    rows = Data(given.n, {**given.values, **kept})
    weights = frozen(rows.row_weights / rows.n)
    return Samples(net, rows, graph.data, weights, float(size), converged, r_hat=float(r_hat))


def gibbs_sweep(
    x: Mapping[str, Ints], near: Mapping[str, Sequence[Factor]], rng: np.random.Generator
) -> None:
    """Redraw each hidden node in turn from its full conditional, in place.

    x[node] is the node's current state in each chain. near[node] has the CPDs that mention it,
    its own and its children's, as tables of logarithms with the evidence put in. The node is
    the first axis of each, which is the one that `entries` leaves free.
    """
    for node, cpds in near.items():
        # Read each CPD at every state of this node, with the other nodes as they are in x.
        # Each reading has a row for each state, and a column for each chain.
        readings = [entries(cpd, x) for cpd in cpds]

        # The full conditional is proportional to their product, which in logarithms is a sum.
        log_scores = reduce(np.add, readings)

        # Draw from it by the Gumbel-max trick: add noise, and take the largest total.
        n_states, n_chains = len(log_scores), len(x[node])
        noise = rng.gumbel(size=(n_states, n_chains))
        x[node][:] = (log_scores + noise).argmax(axis=0)


def _near(graph: FactorGraph, node: str) -> list[Factor]:
    """Put a node first in the factors that mention it. If their product is small, form it once."""
    factors = graph.touching[node]
    scopes = [(node, *(name for name in factor.scope if name != node)) for factor in factors]
    blanket = tuple(dict.fromkeys(name for scope in scopes for name in scope))
    if len(blanket) <= WIDEST and graph.cells(blanket) <= SMALL_TABLE:
        return [multiply(factors, blanket)]
    return [multiply([factor], scope) for factor, scope in zip(factors, scopes, strict=True)]


def _run_chains(
    graph: FactorGraph, chains: int, length: int, jumps: bool, rng: np.random.Generator
) -> dict[str, Ints]:
    """Return each unobserved node's states after the burn-in, chain after chain."""
    starts = graph.possible_states(chains, rng)
    if starts is None:
        raise ValueError(UNDECIDED)
    states = np.array(list(starts.values()), int).reshape(-1, chains)
    x = dict(zip(starts, states, strict=True))  # views of its rows
    near = {node: _near(graph, node) for node in x}

    sweeps = length + length // 4
    proposals = draw_rest(graph.net, repeated(graph.net, graph.data, sweeps * chains), rng)
    likelihood = [factor for name, factor in graph.factors.items() if name not in x]
    log_weights = log_product(likelihood, proposals).reshape(sweeps, chains)
    # Once a sweep's proposals have been used, its results take their place.
    history = np.array([proposals.values[node] for node in x]).reshape(-1, sweeps, chains)
    for sweep in progress(range(sweeps), "Gibbs sampling"):
        if jumps:
            gain = log_weights[sweep] - log_product(likelihood, Data(chains, x))
            states[:] = np.where(np.log(rng.random(chains)) < gain, history[:, sweep], states)
        gibbs_sweep(x, near, rng)
        history[:, sweep] = states
    return {node: own[-length:].T.ravel() for node, own in zip(x, history, strict=True)}


def _compare(shares: Floats) -> tuple[Floats, Floats]:
    """Return each state's R-hat and effective sample size, from its share of each half-chain."""
    shares = shares[:, (shares.max(axis=0) > 0) & (shares.min(axis=0) < 1)]
    within, between = (shares * (1 - shares)).mean(axis=0), shares.var(axis=0, ddof=1)
    with np.errstate(divide="ignore"):
        return np.sqrt(1 + between / within), len(shares) * (within + between) / between
