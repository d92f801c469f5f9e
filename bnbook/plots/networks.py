"""Draw a network, or a tree."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import pandas as pd

from bnbook import graph
from bnbook.cpds.trees import Tree
from bnbook.frames.evidence import Evidence
from bnbook.inference.findings import split_evidence
from bnbook.network import Network
from bnbook.plots.bars import posterior_bars
from bnbook.plots.diagram import Diagram
from bnbook.plots.labels import Subscript
from bnbook.plots.trees import draw_tree

Pair = tuple[str, str]


def draw(
    net: Network | Tree,
    *,
    observed: Iterable[str] = (),
    evidence: Evidence = None,
    bars: bool = False,
    draws: int | None = None,
    equivalence: bool = False,
    confidence: pd.DataFrame | None = None,
    parameters: bool = False,
    plate: str | None = None,
    labels: Mapping[str, Hashable] | None = None,
    positions: Mapping[Any, tuple[float, float]] | None = None,
    direction: str = "down",
    title: str = "",
    max_depth: int | None = None,
) -> Diagram:
    """Draw a network or a tree, for a notebook to show or to save as SVG, PNG or PDF.

    Parameters
    ----------
    net : Network or Tree
        The network, fitted or not. Or one of its trees, such as ``net["X"]``, which takes only
        `direction`, `title` and `max_depth`.
    observed : names, or a dict of evidence
        The nodes to shade grey. The rest are white.
    evidence : dict, optional
        Evidence, as `query` takes it. The nodes that it gives for certain are shaded too.
    bars : bool
        Show each node's posterior given the evidence: bars for states, and a mean and standard
        deviation for numbers.
    draws : int, optional
        As for `query`: how many samples estimate the bars where there is no exact answer.
    equivalence : bool
        Leave the arrowhead off each edge that points the other way in an equivalent graph.
    confidence : DataFrame, optional
        What `edge_confidence` returns. Each edge shows how often it recurs, as a number and by its
        width. It implies `equivalence`, and an edge also loses its arrowhead if fewer than half
        of the graphs that have it compel that direction.
    parameters : bool
        Add each CPD's parameters in green, outside a plate over the rows.
    plate : str, optional
        The label of a plate around the network. With `parameters` it defaults to "N".
    labels : dict, optional
        What to write on a node in place of its name.
    positions : dict, optional
        Each node's (column, row). A parameter's name is ``Subscript(symbol, node)``.
    direction : {"down", "right"}
        The way that arrows point.
    title : str
        A heading above the diagram.
    max_depth : int, optional
        How many levels of a tree's splits to show. By default, as many as eight boxes allow.

    Examples
    --------
    >>> from bnbook import draw
    >>> from bnbook.datasets import asia
    >>> draw(asia(), observed={"dysp": "yes"})
    <Diagram: 8 nodes, 8 edges>
    >>> draw(asia(), evidence={"xray": "yes"}, bars=True)
    <Diagram: 8 nodes, 8 edges>
    >>> draw(asia(), parameters=True)
    <Diagram: 16 nodes, 16 edges>
    """
    if isinstance(net, Tree):
        marks = observed, evidence is not None, bars, equivalence, confidence is not None
        if any(marks) or parameters or plate or labels or positions:
            raise ValueError("A drawing of a tree takes only direction, title and max_depth.")
        return draw_tree(net, max_depth, direction, title)
    if not isinstance(net, Network):
        remedy = "An estimator has its network_, and a forest its trees: forest[0]."
        raise ValueError(f"draw takes a Network or a Tree, not a {type(net).__name__}. {remedy}")
    if max_depth is not None:
        raise ValueError('max_depth is for a tree, such as net["X"], not for a whole network.')
    labels = dict(labels or {})
    certain, _ = split_evidence(net, evidence)
    if bars:
        if observed:
            raise ValueError("Bars need the observed values. Give them as evidence={...}.")
        labels |= posterior_bars(net, evidence, labels, draws)
    shares, reversible = ({}, []) if confidence is None else _support(net, confidence)
    if equivalence or confidence is not None:
        reversible += graph.reversible_edges(net.parents)
    # The nodes that use each parameter. A shared CPD is named for its first node.
    groups = net.groups if parameters else ()
    users = {Subscript(s, g[0]): g for g in groups for s in net[g[0]].parameter_symbols}
    uses = Counter(parameter.base for parameter in users)
    # A symbol needs its node as a subscript only where several CPDs have that symbol.
    symbols = {parameter: parameter.base for parameter in users if uses[parameter.base] == 1}
    parameter_edges = [(parameter, node) for parameter in users for node in users[parameter]]
    return Diagram(
        [*((node,) for node in net.nodes), *net.edges, *parameter_edges],
        undirected=reversible,
        strengths=shares,
        edge_labels={edge: f"{share:.0%}" for edge, share in shares.items()},
        observed=[*([observed] if isinstance(observed, str) else observed), *certain.seen],
        boxes=net.nodes if bars else (),
        parameters=users,
        plates={plate or "N": net.nodes} if parameters or plate else None,
        labels={**symbols, **labels},
        positions=positions,
        direction=direction,
        title=title,
    )


def _support(net: Network, table: pd.DataFrame) -> tuple[dict[Pair, float], list[Pair]]:
    """Find how often each edge recurs, and the edges whose direction seldom does."""
    if not {"parent", "child", "edge", "direction"} <= set(getattr(table, "columns", ())):
        raise ValueError("confidence takes the DataFrame that bn.edge_confidence returns.")
    pairs = list(zip(table["parent"], table["child"], strict=True))
    joined, directed = (dict(zip(pairs, table[c], strict=True)) for c in ("edge", "direction"))
    shares = {edge: joined.get(edge, joined.get(edge[::-1], 0.0)) for edge in net.edges}
    return shares, [edge for edge in net.edges if directed.get(edge, 0) < shares[edge] / 2]
