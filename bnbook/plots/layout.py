"""Ask Graphviz where the parts of a diagram go.

Graphviz sees numbered shapes of fixed size and no text. It therefore opens no font, which would
make the layout depend on the machine, and no name can be taken for its syntax.
"""

import json
from collections.abc import Hashable, Mapping
from typing import Any

from bnbook.plots.grid import Positions, node_boxes, plate_box
from bnbook.plots.labels import label_size
from bnbook.plots.picture import from_draw_extra, moved
from bnbook.plots.shapes import Edge, Node, Plate

RANK_DIRECTIONS = {"down": "TB", "right": "LR"}
POINTS_PER_INCH = 72
Nodes = Mapping[Hashable, Node]
Ids = Mapping[Hashable, str]  # the number by which Graphviz knows each node


def lay_out(
    nodes: Nodes, edges: list[Edge], plates: list[Plate], positions: Positions, direction: str
) -> tuple[str, float, float]:
    """Return the SVG of every part in its place, and the width and height of the whole.

    An outer plate must come before the plates inside it.
    """
    # Many ellipses are packed close. Between boxes, arrowheads would meet at the corners.
    crowded = sum(node.shape != "box" for node in nodes.values()) > 20
    graph = _new_graph(direction, nodesep=0.12 if crowded else 0.35)
    ids = {name: str(number) for number, name in enumerate(nodes)}
    for name, node in nodes.items():
        width, height = (side / POINTS_PER_INCH for side in node.size())
        graph.add_node(ids[name], id=ids[name], shape=node.shape, width=width, height=height)
    _add_edges(graph, edges, plates, ids)
    clusters = _add_plates(graph, plates, ids)
    if positions:
        boxes = node_boxes(nodes, positions)
        for name, (left, bottom, right, top) in boxes.items():
            graph.get_node(ids[name]).attr["pos"] = f"{(left + right) / 2},{(bottom + top) / 2}"
        for plate, cluster in clusters.items():
            cluster.graph_attr["bb"] = ",".join(map(str, plate_box(plate, plates, boxes)))

    # "nop" moves no node and only routes the edges.
    whole = json.loads(graph.draw(format="json0", prog="nop" if positions else "dot"))
    placed = {part["id"]: part for part in whole.get("objects", []) + whole.get("edges", [])}
    shapes = [plate.svg(*_frame(placed[f"plate{i}"])) for i, plate in enumerate(plates)]
    shapes += [edge.svg(*_route(placed[f"edge{i}"])) for i, edge in enumerate(edges)]
    shapes += [node.svg(_point(placed[ids[name]]["pos"])) for name, node in nodes.items()]
    top_left, size = _frame(whole)
    return moved("\n".join(shapes), -top_left.real, -top_left.imag), size.real, size.imag


def _new_graph(direction: str, nodesep: float) -> Any:
    graph = from_draw_extra("pygraphviz").AGraph(directed=True, strict=False, splines=True)
    graph.graph_attr.update(rankdir=RANK_DIRECTIONS[direction], nodesep=nodesep, ranksep=0.45)
    graph.node_attr.update(label="", fixedsize=True)
    graph.edge_attr.update(arrowsize=0.8)
    return graph


def _add_edges(graph: Any, edges: list[Edge], plates: list[Plate], ids: Ids) -> None:
    on_arrows = {end for e in edges if e.kind != "undirected" for end in (e.tail, e.head)}
    plated = {name for plate in plates for name in plate.members}
    last = {e.head for e in edges if e.tail in plated} & plated - {e.tail for e in edges}
    for number, edge in enumerate(edges):
        tail, head = ids[edge.tail], ids[edge.head]
        settings = {} if edge.label is None else {"label": _blank(edge.label, spare=6)}
        if edge.kind == "undirected":
            # A line between two parents must not push one of them down a level.
            settings |= {"dir": "none", "constraint": str(not {edge.tail, edge.head} <= on_arrows)}
        elif edge.kind == "reversible":
            settings["dir"] = "none"
        elif edge.head in last and edge.tail not in plated:
            # The parameters of a plate's last node have more room beyond it than beside it.
            tail, head, settings["dir"] = head, tail, "back"
        graph.add_edge(tail, head, str(number), id=f"edge{number}", **settings)


def _add_plates(graph: Any, plates: list[Plate], ids: Ids) -> dict[Plate, Any]:
    """Nest each plate in the smallest that holds it; return the subgraph of each."""
    clusters: dict[Plate, Any] = {}
    for i, plate in enumerate(plates):
        around = [graph, *(clusters[outer] for outer in clusters if plate.members <= outer.members)]
        members = [ids[member] for member in ids if member in plate.members]
        # The margin already gives the label some of its height.
        style = {"label": _blank(plate.label, spare=-16), "labelloc": "b", "margin": 12}
        clusters[plate] = around[-1].add_subgraph(members, f"cluster{i}", id=f"plate{i}", **style)
    return clusters


def _blank(label: Hashable, spare: int) -> str:
    """Write a Graphviz label with no text, as large as ours plus some spare height."""
    width, height = label_size(label)
    size = f'WIDTH="{width + 8:.0f}" HEIGHT="{max(height + spare, 8):.0f}"'
    return f'<<TABLE BORDER="0" CELLPADDING="0" CELLSPACING="0" {size}><TR><TD></TD></TR></TABLE>>'


def _route(placed: Mapping[str, str]) -> tuple[list[complex], complex | None, complex | None]:
    """Read an edge's control points, the tip of its arrow and the centre of its label."""
    mark = placed["pos"][:2]  # a tip comes first, marked as at the end (e) or the start (s)
    curve = [_point(text.lstrip("es,")) for text in placed["pos"].split()]
    tip = curve.pop(0) if mark in ("e,", "s,") else None
    label_at = _point(placed["lp"]) if placed.get("lp") else None
    return curve[::-1] if mark == "s," else curve, tip, label_at


def _frame(placed: Mapping[str, str]) -> tuple[complex, complex]:
    """Read the top left corner and the size of a plate, or of the whole graph."""
    left, bottom, right, top = map(float, placed["bb"].split(","))
    return complex(left, -top), complex(right - left, top - bottom)


def _point(text: str) -> complex:
    x, y = map(float, text.split(","))
    return complex(x, -y)  # Graphviz measures upwards and SVG downwards
