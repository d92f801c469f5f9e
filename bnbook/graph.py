"""Directed acyclic graphs, each given as a mapping from a node to its parents."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import TypeAlias, TypeVar

from bnbook.errors import NodeError

Node = TypeVar("Node", str, int)
Parents: TypeAlias = Mapping[str, Sequence[str]]


def topological_order(parents: Mapping[Node, Collection[Node]]) -> list[Node]:
    """List the nodes parents first, keeping their given order wherever it is already right."""
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        cycle = error.args[1]
        raise NodeError(f"The graph has a cycle: {' -> '.join(cycle)}.", cycle[0]) from None
    # graphlib's own order goes by generations, so search depth first, from child to parent.
    placed: dict[Node, None] = {}
    pending = list(parents)[::-1]
    while pending:
        if waiting := [parent for parent in parents[pending[-1]] if parent not in placed]:
            pending += waiting[::-1]
        else:
            placed[pending.pop()] = None
    return list(placed)


def children_of(parents: Parents) -> dict[str, list[str]]:
    """Reverse every edge."""
    children: dict[str, list[str]] = {node: [] for node in parents}
    for node, its_parents in parents.items():
        for parent in its_parents:
            children[parent].append(node)
    return children


def with_ancestors(parents: Parents, nodes: Iterable[str]) -> set[str]:
    """Return the nodes and everything upstream of them."""
    found = set(nodes)
    pending = list(found)
    while pending:
        for parent in parents[pending.pop()]:
            if parent not in found:
                found.add(parent)
                pending.append(parent)
    return found


def with_descendants(parents: Parents, nodes: Iterable[str]) -> set[str]:
    """Return the nodes and everything downstream of them."""
    return with_ancestors(children_of(parents), nodes)


def components(groups: Iterable[Collection[str]]) -> list[set[str]]:
    """Merge groups of nodes wherever they overlap."""
    neighbours: dict[str, list[str]] = {}
    for first, *others in filter(None, groups):
        neighbours.setdefault(first, []).extend(others)
        for other in others:
            neighbours.setdefault(other, []).append(first)
    found, placed = [], set[str]()
    for node in neighbours:
        if node not in placed:
            found.append(with_ancestors(neighbours, [node]))
            placed |= found[-1]
    return found


def reversible_edges(parents: Parents) -> list[tuple[str, str]]:
    """List the edges that point the other way in some Markov equivalent graph.

    This is Chickering's labelling: a node's edges follow from those of its last parent.
    """
    position = {node: i for i, node in enumerate(topological_order(parents))}
    compelled: dict[str, set[str]] = {node: set() for node in parents}
    for node in position:
        if own := set(parents[node]):
            last = max(own, key=position.__getitem__)
            # Reversing last -> node would destroy a v-structure, or make a new one.
            fixed = own - {last, *parents[last]} or compelled[last] - own
            compelled[node] = own if fixed else compelled[last]
    return [(p, node) for node in position for p in parents[node] if p not in compelled[node]]
