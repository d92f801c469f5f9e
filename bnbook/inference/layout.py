"""What inference needs to know about a network, worked out once and kept with it."""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from bnbook.cpds import Input, LinearGaussian, Table
from bnbook.inference.factors import Factor, Given, TableFactor, end_to_end
from bnbook.labels import state_index
from bnbook.network import Network
from bnbook.types import Floats, Ints
from bnbook.variables import Variable


class Layout:
    """A number for each node, and the factors that do not depend on the evidence."""

    def __init__(self, net: Network) -> None:
        net.check_fitted()
        self.cpds = {name: net[name] for name in net}
        self.parents = net.parents
        self.numbers = {name: number for number, name in enumerate(net)}
        # Continuous nodes are in no factor's scope. The last entry is the plan's dummy variable.
        self.sizes = np.array([len(cpd.states or [0]) for cpd in self.cpds.values()] + [1])
        self.tables: dict[str, Factor] = {
            name: TableFactor(cpd, self.numbers)
            for name, cpd in self.cpds.items()
            if isinstance(cpd, Table)
        }
        self.gaussians = {n: cpd for n, cpd in self.cpds.items() if isinstance(cpd, LinearGaussian)}
        # The parents that cannot be summed or integrated out of each node's CPD.
        self.required = {
            name: parents
            for name, cpd in self.cpds.items()
            if (parents := [p for p in cpd.family.parents if not self._may_be_blank(p, name)])
        }
        self._indexes: dict[str, pd.Index] = {}

    def _may_be_blank(self, parent: Variable, child: str) -> bool:
        if parent.discrete:
            return not isinstance(self.cpds[parent.name], Input)
        linear = child in self.gaussians and self.gaussians[child].basis is None
        return linear and parent.name in self.gaussians

    @cached_property
    def _plain(self) -> tuple[Floats, Ints, Floats]:
        """All the tables end to end, and by node where its table starts and its least entry."""
        tables = [
            c.rows.ravel() if isinstance(c, Table) else np.ones(1) for c in self.cpds.values()
        ]
        return *end_to_end(tables), np.array([t.min(where=t > 0, initial=1) for t in tables])

    def plain(self, nodes: Ints) -> Given:
        """Point to the tables of some nodes, among all those that are kept end to end."""
        values, starts, least = self._plain
        return Given(values, False, starts[nodes], np.zeros(len(nodes), np.int64), least[nodes])

    def labelled(self, probs: Floats, names: tuple[str, ...]) -> pd.Series:
        """Label the probabilities of some nodes' joint states."""
        return pd.Series(probs, self.index(names), name="probability", copy=False)

    def index(self, names: tuple[str, ...]) -> pd.Index:
        """Label the joint states of some discrete nodes."""
        variables = [self.cpds[name].family.node for name in names]
        if len(names) > 1:
            return state_index(variables)
        key = repr(variables[0].states)  # the states themselves would equate True with 1
        if key not in self._indexes:
            self._indexes[key] = state_index(variables)
        index = self._indexes[key].view()
        index.name = names[0]
        return index


_layouts: WeakKeyDictionary[Network, Layout] = WeakKeyDictionary()


def layout_of(net: Network) -> Layout:
    """Return the network's layout."""
    if not isinstance(net, Network):
        raise ValueError(f"Expected a Network, not a {type(net).__name__}.")
    if net not in _layouts:
        _layouts[net] = Layout(net)
    return _layouts[net]
