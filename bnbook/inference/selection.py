"""Choosing the factors that stand for some nodes, or refusing where exact inference has none."""

from collections.abc import Sequence

from bnbook import graph
from bnbook.cpds import Input
from bnbook.inference.factors import Factor, RowFactor
from bnbook.inference.gaussian import GaussianFactor
from bnbook.inference.layout import Layout
from bnbook.variables import Data, is_blank


def choose_factors(
    layout: Layout, data: Data, nodes: Sequence[str], jointly: Sequence[str]
) -> list[Factor]:
    """Return the factors of the nodes' CPDs, with blank numbers integrated out."""
    factors = [layout.tables[name] for name in nodes if name in layout.tables]
    if len(factors) == len(nodes):
        return factors
    for name in nodes:
        if lacking := _lacking(layout, data, name):
            raise _refusal(layout, data, lacking[0], name)
    groups = _gaussian_groups(layout, data, nodes, jointly)
    for group in groups:
        factors.append(GaussianFactor([layout.gaussians[n] for n in group], layout.numbers, data))
    done = set(layout.tables).union(*groups)
    return factors + [
        RowFactor(layout.cpds[n], layout.numbers, data) for n in nodes if n not in done
    ]


def answerable(layout: Layout, data: Data) -> list[str]:
    """List the nodes that neither lack a required parent nor descend from one that does."""
    blocked = [name for name in layout.required if _lacking(layout, data, name)]
    if not blocked:
        return list(layout.cpds)
    lost = graph.with_descendants(layout.parents, blocked)
    return [name for name in layout.cpds if name not in lost]


def _lacking(layout: Layout, data: Data, name: str) -> list[str]:
    return [p.name for p in layout.required.get(name, ()) if not data.complete_in(p)]


def _gaussian_groups(
    layout: Layout, data: Data, nodes: Sequence[str], jointly: Sequence[str]
) -> list[list[str]]:
    """Group each Gaussian node that has blanks with its children, merging groups that overlap."""
    gaussians = [name for name in nodes if name in layout.gaussians]
    blank = {name for name in gaussians if not data.complete_in(layout.cpds[name].family.node)}
    links = {name: [p for p in layout.parents[name] if p in blank] for name in gaussians}
    for name in jointly:
        links[name].append(jointly[0])
    neighbours = {name: links[name] + linked for name, linked in graph.children_of(links).items()}
    groups, grouped = [], set[str]()
    for name in gaussians:
        if name not in grouped and (name in blank or name in jointly):
            group = graph.with_ancestors(neighbours, [name])
            groups.append(sorted(group, key=layout.numbers.__getitem__))
            grouped |= group
    return groups


def _refusal(layout: Layout, data: Data, parent: str, child: str) -> ValueError:
    """Name a row in which the parent is blank, and the child or a descendant is not."""
    below = graph.with_descendants(layout.parents, [child])
    seen = sum(~is_blank(values) for name, values in data.values.items() if name in below)
    where = data.describe(0 if isinstance(seen, int) else int(seen.argmax()))
    if isinstance(layout.cpds[parent], Input):
        return ValueError(
            f"The input {parent!r} is missing from {where}, and {child!r} depends on it. "
            "Give its value, or give it a CPD."
        )
    return ValueError(
        f"There is no exact answer: {parent!r} is missing from {where}, and it cannot be "
        f"integrated out of the {type(layout.cpds[child]).__name__} at {child!r}. Give its value, "
        "or answer a query by sampling, with bn.likelihood_weighting."
    )
