"""The independencies that a network's graph states, whatever its CPDs are."""

from collections.abc import Iterable
from typing import NamedTuple

from bnbook import graph
from bnbook.network import Network


def d_separated(
    net: Network, x: str | Iterable[str], y: str | Iterable[str], given: str | Iterable[str] = ()
) -> bool:
    """Tell whether x and y are d-separated: the DAG implies their conditional independence.

    Each of `x`, `y` and `given` is one node's name, or several.

    Parameters
    ----------
    net
        The network. Only its graph is read.

    Examples
    --------
    >>> import bnbook as bn
    >>> net = bn.Network.from_edges([("rain", "wet"), ("hose", "wet")])
    >>> bn.d_separated(net, "rain", "hose"), bn.d_separated(net, "rain", "hose", given="wet")
    (True, False)
    """
    x, y, given = (set(net.known(names)) for names in (x, y, given))
    # The moral graph of their ancestors joins the members of each family. Cut out what is given.
    ancestors = graph.with_ancestors(net.parents, x | y | given)
    families = [{name, *net[name].parents} - given for name in ancestors]
    return not any(part & x and part & y for part in graph.components(families))


def markov_blanket(net: Network, node: str) -> tuple[str, ...]:
    """List a node's Markov blanket: its parents, its children and their other parents.

    Given these, `node` is independent of all the rest of `net`.

    >>> import bnbook as bn
    >>> bn.markov_blanket(bn.datasets.asia(), "bronc")
    ('smoke', 'either', 'dysp')
    """
    node = net.variable(node).name
    families = [{child, *parents} for child, parents in net.parents.items()]
    blanket = set().union(*(family for family in families if node in family)) - {node}
    return tuple(name for name in net if name in blanket)


class EquivalenceClass(NamedTuple):
    """The edges of all the graphs that state the same independencies: a CPDAG.

    Attributes
    ----------
    directed
        The (parent, child) pairs that point the same way in all those graphs, sorted.
    undirected
        The pairs that point either way, each in alphabetical order, sorted.

    Examples
    --------
    >>> import bnbook as bn
    >>> bn.equivalence_class(bn.Network.from_edges([("b", "a")]))
    EquivalenceClass(directed=(), undirected=(('a', 'b'),))
    """

    directed: tuple[tuple[str, str], ...]
    undirected: tuple[tuple[str, str], ...]


def equivalence_class(net: Network) -> EquivalenceClass:
    """Return the CPDAG of `net`: its compelled edges, and its reversible ones.

    Two networks are Markov equivalent exactly when their results are equal.

    >>> import bnbook as bn
    >>> bn.equivalence_class(bn.datasets.asia()).undirected
    (('asia', 'tub'), ('bronc', 'smoke'), ('lung', 'smoke'))
    """
    reversible = graph.reversible_edges(net.parents)
    undirected = sorted((min(pair), max(pair)) for pair in reversible)
    return EquivalenceClass(tuple(sorted(set(net.edges) - set(reversible))), tuple(undirected))
