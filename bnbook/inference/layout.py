"""What inference needs to know about a network, whatever the question: worked out once."""

from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from bnbook.arrays import log
from bnbook.cpds import CPD, Input, NoisyOR, Table
from bnbook.dynamic.record import check_static
from bnbook.inference.factors import Factor
from bnbook.inference.ordering import plan
from bnbook.labels import unused_name
from bnbook.network import Network

MOST_PARENTS = 8  # a noisy-OR with more takes part as a chain of small tables


class Layout:
    """The families of the nodes that have a CPD, the tables as factors, and an order for all."""

    def __init__(self, net: Network) -> None:
        net.check_fitted()
        self.parents = net.parents
        self.groups = {name: group[0] for group in net.shared for name in group}
        model, self.chains = decomposed(net)
        self.decomposed = model if self.chains else None  # `net` itself here would never be freed
        cpds = {name: net[name] for name in net if not isinstance(net[name], Input)}
        self.families = {name: (*cpd.parents, name) for name, cpd in cpds.items()}
        self.sizes = {name: len(cpd.states) for name, cpd in cpds.items() if cpd.states}
        self.tables = {
            name: Factor(self.families[name], log(np.asarray(cpd.probs))[..., None])
            for name, cpd in cpds.items()
            if isinstance(cpd, Table)
        }
        scopes = [tuple(filter(self.sizes.__contains__, own)) for own in self.families.values()]
        self.plan = plan(tuple(scopes), tuple(self.sizes.items()))
        self.indexes: dict[tuple[str, ...], pd.Index] = {}


def decomposed(
    net: Network, most_parents: int = MOST_PARENTS
) -> tuple[Network, dict[str, tuple[NoisyOR, list[str]]]]:
    """Replace each large noisy-OR by a chain of tables that ends at its node. Name their nodes."""
    cpds: dict[str, CPD] = {}
    chains = {}
    for name in net:
        cpd = net[name]
        if isinstance(cpd, NoisyOR) and len(cpd.parents) > most_parents:
            taken = net, net.node_of_column, cpds
            links = [unused_name(f"{name} before {parent}", *taken) for parent in cpd.parents]
            chains[name] = cpd, [*links, name]
            cpds |= zip([*links, name], cpd.chain(links), strict=True)
        else:
            cpds[name] = cpd
    return Network(cpds) if chains else net, chains


_layouts: WeakKeyDictionary[Network, Layout] = WeakKeyDictionary()


def layout_of(net: Network) -> Layout:
    """Return a network's layout, or refuse one that is not fitted."""
    if net not in _layouts:
        _layouts[net] = Layout(net)
    return _layouts[net]


def check_ready(net: Network) -> None:
    """Refuse a question to anything but a fitted network of independent cases."""
    check_static(net)
    layout_of(net)
