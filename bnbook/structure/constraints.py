"""What the user asks of the graph, checked and restated for the search."""

from collections.abc import Iterable, Set
from typing import NamedTuple, TypeAlias

from bnbook import graph
from bnbook.errors import check_count
from bnbook.network import Network
from bnbook.structure.columns import headings
from bnbook.variables import Variable

Edges: TypeAlias = Iterable[tuple[str, str]]
Nodes: TypeAlias = frozenset[int]  # positions in the list of variables


class Constraints(NamedTuple):
    """For each node, the parents that it must have and the others that it may have."""

    variables: list[Variable]
    required: list[Nodes]
    optional: list[Nodes]
    max_parents: int


def read_constraints(
    net: Network, required: Edges, forbidden: Edges, max_parents: int | None
) -> Constraints:
    """Refuse what no graph can satisfy. No discrete node is allowed a continuous parent."""
    limit = len(net) if max_parents is None else max_parents
    check_count("max_parents", limit)
    must, must_not = _parents(net, required), _parents(net, forbidden)
    graph.topological_order(must)  # refuses a cycle
    discrete = {name for name in net if net.variable(name).discrete}
    constraints = Constraints([net.variable(name) for name in net], [], [], min(limit, len(net)))
    for child in net:
        possible = discrete if child in discrete else set(net)
        for parent in must[child]:
            fault = f"The required edge {parent, child}"
            if parent in must_not[child]:
                raise ValueError(f"{fault} is also forbidden. It cannot be both.")
            if parent not in possible:
                remedy = "Reverse it, bin the parent, or list the child in continuous=."
                raise ValueError(f"{fault} gives a discrete node a continuous parent. {remedy}")
        if len(set(must[child])) > limit:
            raise ValueError(f"{child!r} has more required parents than max_parents.")
        may = possible - {child, *must[child], *must_not[child]}
        constraints.required.append(frozenset(map(net.nodes.index, must[child])))
        constraints.optional.append(frozenset(i for i, name in enumerate(net) if name in may))
    return constraints


def _parents(net: Network, edges: Edges | None) -> dict[str, list[str]]:
    parents: dict[str, list[str]] = {name: [] for name in net}
    for edge in () if edges is None else edges:
        if isinstance(edge, str | Set) or len(edge) != 2:
            raise ValueError(f"Give edges as a list of pairs (parent, child), unlike {edge!r}.")
        parent, child = net.known(headings(edge))
        parents[child].append(parent)
    return parents
