"""The plan behind an exact answer, as a table to read."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnbook.inference.batches import Batch
from bnbook.inference.ordering import min_fill
from bnbook.inference.queries import discrete_targets
from bnbook.network import Network
from bnbook.variables import Data


def elimination_plan(
    net: Network, targets: str | Sequence[str], observed: str | Iterable[str] = ()
) -> pd.DataFrame:
    """List the steps that `query` takes when some nodes are observed, whatever their values.

    Each step sums out one node from a product with that many `cells`, and leaves a factor over
    some others. Nodes that cannot affect the answer take no step.

    Parameters
    ----------
    net
        The network, with its parameters given or fitted.
    targets
        The name of the node that is asked about, or a list of names.
    observed
        The names of the observed nodes.

    Examples
    --------
    >>> import bnbook as bn
    >>> bn.elimination_plan(bn.datasets.asia(), "lung", ["xray"])
      sum out          leaves  cells
    0    asia          (tub,)      4
    1     tub  (lung, either)      8
    2  either         (lung,)      4
    3   smoke         (lung,)      4
    """
    batch = Batch(net, _any_row(net, observed), discrete_targets(net, targets))
    steps = [
        (name, scope, math.prod(batch.hidden[node] for node in (name, *scope)))
        for name, scope in _steps(batch)
    ]
    return pd.DataFrame(steps, columns=["sum out", "leaves", "cells"])


@dataclass(frozen=True)
class JunctionTree:
    """Groups of nodes, joined so that the groups holding any one node are connected.

    A network in several pieces has a tree for each.

    >>> import bnbook as bn
    >>> tree = bn.junction_tree(bn.datasets.asia())
    >>> len(tree.cliques), sorted(map(len, tree.separators))
    (6, [1, 1, 2, 2, 2])
    """

    cliques: tuple[tuple[str, ...], ...]
    edges: tuple[tuple[int, int], ...]  # positions in `cliques`

    @property
    def separators(self) -> tuple[tuple[str, ...], ...]:
        """The nodes that the two ends of each edge have in common."""
        return tuple(
            tuple(name for name in self.cliques[a] if name in self.cliques[b])
            for a, b in self.edges
        )


def junction_tree(net: Network) -> JunctionTree:
    """Return the tree of cliques along which `marginals` and EM pass their messages.

    Each step of an elimination has a clique: the node that it sums out, and those of its message.

    Parameters
    ----------
    net
        The network, with its parameters given or fitted.

    Examples
    --------
    >>> import bnbook as bn
    >>> tree = bn.junction_tree(bn.datasets.alarm())
    >>> len(tree.cliques), max(map(len, tree.cliques))
    (27, 5)
    """
    batch = Batch(net, Data(1), wanted=discrete_targets(net, net.nodes))
    steps = _steps(batch)
    cliques: list[set[str]] = []
    edges, home = [], dict[str, int]()
    order = {name: step for step, (name, _) in enumerate(steps)}
    for name, scope in reversed(steps):
        receiver = home[min(scope, key=order.__getitem__)] if scope else None
        if receiver is not None and cliques[receiver] == set(scope):
            home[name] = receiver  # this step's clique holds the whole of the next one's
            cliques[receiver].add(name)
            continue
        home[name] = len(cliques)
        cliques.append({name, *scope})
        if receiver is not None:
            edges.append((receiver, home[name]))
    return JunctionTree(tuple(_in_order(batch.net, clique) for clique in cliques), tuple(edges))


def _any_row(net: Network, observed: str | Iterable[str]) -> Data:
    variables = [net.variable(name) for name in net.known(observed)]
    return Data(1, {variable.name: np.zeros_like(variable.missing(1)) for variable in variables})


def _steps(batch: Batch) -> list[tuple[str, tuple[str, ...]]]:
    """Name each step's node and the scope of its message."""
    batch.check_size()
    ranks = {name: step for step, name in enumerate(batch.plan.cells)}
    steps = min_fill(batch.scopes.values(), batch.hidden, batch.targets, ranks)
    return [(name, _in_order(batch.net, around)) for name, around in steps]


def _in_order(net: Network, names: set[str]) -> tuple[str, ...]:
    return tuple(filter(names.__contains__, net.nodes))
