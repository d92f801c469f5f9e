"""Learning a graph from a table."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnbook.errors import check_count
from bnbook.frames.reading import read_rows
from bnbook.learning.rows import merged
from bnbook.network import Network
from bnbook.priors import BDeu
from bnbook.structure.columns import canonical, empty_network, headings, split_weights
from bnbook.structure.constraints import Edges, read_constraints
from bnbook.structure.em import structural_em
from bnbook.types import Seed


def learn_structure(
    rows: pd.DataFrame,
    *,
    required: Edges = (),
    forbidden: Edges = (),
    max_parents: int | None = None,
    score: str | BDeu = "bic",
    weights: ArrayLike | str | None = None,
    continuous: str | Sequence[str] = (),
    restarts: int | None = None,
    seed: Seed = 0,
) -> Network:
    """Search for the graph that best explains a table, and return it as an unfitted network.

    A discrete column gets a `Table`, and a continuous one a `LinearGaussian`, which has no
    discrete child. Missing values are handled by structural EM. An edge need not be a cause:
    see `equivalence_class` and `edge_confidence`.

    Parameters
    ----------
    rows
        Each column becomes a node. Text, booleans, categorical columns and numbers with at most
        ten distinct values are discrete. Identifiers and dates are refused.
    required, forbidden
        (parent, child) pairs that the graph must have, and must not have.
    max_parents
        The most parents that a node may have.
    score
        "bic", "bdeu", or ``bn.BDeu(strength)``. Continuous nodes are always scored by BIC.
    weights
        A number for each row, or the name of a column of them. Weight 2 counts a row twice.
    continuous
        Columns to read as continuous, however few values they show.
    restarts
        How often the search starts again. By default from 10 to 35 times, by the number of columns.
    seed
        Fixes the search's random choices.

    Examples
    --------
    >>> import bnbook as bn
    >>> penguins = bn.datasets.penguins()[["species", "sex", "island", "body_mass_g"]]
    >>> net = bn.learn_structure(penguins)
    >>> net["body_mass_g"].parents
    ('species', 'sex')
    >>> bn.learn_structure(penguins, required=[("island", "species")])["species"].parents
    ('island',)
    """
    from bnbook.structure.search import best_graph  # which loads numba

    rows, weights = split_weights(rows, weights)
    declared = empty_network(rows, max(weights.sum(), len(rows)), headings(continuous))
    net, data = canonical(declared, read_rows(declared, rows, weights).without_zero_weights())
    constraints = read_constraints(net, required, forbidden, max_parents)
    if restarts is None:
        restarts = 25 if len(net) <= 6 else min(max(len(net) // 2, 10), 35)
    check_count("restarts", restarts)
    rng = np.random.default_rng(seed)
    search = partial(best_graph, constraints, _prior(score), restarts, rng)
    if all(data.complete_in(net.variable(name)) for name in net):
        return _as_declared(search(net, merged(data)), declared)
    return _as_declared(structural_em(net, data, search, rng), declared)


def _prior(score: str | BDeu) -> BDeu | None:
    """Return the prior that a score gives each table. BIC has none."""
    if score == "bic":
        return None
    prior = BDeu() if score == "bdeu" else score
    if not (isinstance(prior, BDeu) and prior.strength > 0):
        raise ValueError(f'score must be "bic", "bdeu" or a positive bn.BDeu, not {score!r}.')
    return prior


def _as_declared(learnt: Network, declared: Network) -> Network:
    """Restore the order of the columns, and their states."""
    cpds = {}
    for name in declared:
        parents = tuple(sorted(learnt[name].parents, key=declared.nodes.index))
        source = declared if declared.variable(name).discrete else learnt
        cpds[name] = source[name].replace(parents=parents)
    return Network(cpds)
