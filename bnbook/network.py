"""The network: a directed acyclic graph (DAG) with a CPD at each node."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Self

import pandas as pd

from bnbook import graph
from bnbook.cpds import CPD, Input, Table
from bnbook.cpds.declarations import as_names, repeats
from bnbook.cpds.sharing import share
from bnbook.errors import check_size, listing, suggestion, unknown
from bnbook.types import Immutable
from bnbook.variables import Family, Variable

MAX_COLUMNS = 2**21


class Network(Immutable):
    """A Bayesian network. It never changes: `fit` and the like return a new one.

    Parameters
    ----------
    cpds
        The CPD of each node, by name. Each CPD names its parents, and that defines the graph.
    shared
        Groups of nodes that use one CPD.

    Attributes
    ----------
    nodes
        The names of the nodes, parents first.
    trace, converged
        On a network that EM has fitted: the objective at the start and after each round, and
        whether it converged.
    effective_sample_size
        After ``fit(draws=...)``: the fifth percentile over the rows that needed draws.

    Examples
    --------
    >>> import bnbook as bn
    >>> net = bn.Network({
    ...     "B": bn.Table(["b0", "b1"], parents=["A"], probs=[[0.2, 0.8], [0.9, 0.1]]),
    ...     "A": bn.Table(["a0", "a1"], probs=[0.4, 0.6]),
    ... })
    >>> net.nodes, net.edges, net.n_parameters
    (('A', 'B'), (('A', 'B'),), 3)
    """

    trace: tuple[float, ...] = ()
    converged: bool = True
    effective_sample_size: float | None = None

    def __init__(self, cpds: Mapping[str, CPD], shared: Iterable[Sequence[str]] = ()) -> None:
        _check_graph(cpds)
        self.nodes = tuple(graph.topological_order({n: c.parents for n, c in cpds.items()}))
        variables = {name: cpds[name].variable(name) for name in self.nodes}
        if repeated := repeats([n for v in variables.values() for n in {v.name, *v.columns}]):
            raise ValueError(f"Two nodes use the name {listing(repeated)}, or have that column.")
        self._cpds: dict[str, CPD] = {}
        numbers = 0
        for name in self.nodes:
            family = Family(variables[name], tuple(variables[p] for p in cpds[name].parents))
            self._cpds[name] = cpds[name].attached(family)
            numbers += _size(self._cpds[name])
            check_size(numbers, "The network", "Give its nodes fewer parents.")
        shared = list(shared)
        if any(isinstance(group, str) or not len(group) for group in shared):
            raise ValueError('Give shared as a list of groups, such as shared=[["X1", "X2"]].')
        self.shared = tuple(self.known(group) for group in shared)
        if repeated := repeats([name for group in self.shared for name in group]):
            raise ValueError(f"{listing(repeated)} cannot be in two shared groups. Merge them.")
        for group in self.shared:
            self._cpds.update(zip(group, share([self[name] for name in group]), strict=True))
        self.node_of_column = {c: name for name, v in variables.items() for c in v.columns}

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[tuple[str, str]],
        cpds: Mapping[str, CPD] | None = None,
        shared: Iterable[Sequence[str]] = (),
    ) -> Self:
        """Build a network from (parent, child) pairs, ready to be fitted.

        A node that is not in `cpds` is a `Table` whose states will come from the data.

        Parameters
        ----------
        edges
            The (parent, child) pairs of names.
        shared
            Groups of nodes that use one CPD.

        Examples
        --------
        >>> from bnbook import Network
        >>> Network.from_edges([("rain", "wet"), ("hose", "wet")])["wet"].parents
        ('rain', 'hose')
        """
        cpds = dict(cpds or {})
        _check_kinds(cpds)
        parents: dict[str, dict[str, None]] = {}
        for edge in edges:
            if isinstance(edge, str) or len(edge) != 2:
                raise ValueError(f"An edge is a pair (parent, child), unlike {edge!r}.")
            parents.setdefault(edge[0], {})
            parents.setdefault(edge[1], {})[edge[0]] = None
        built = {}
        for name in parents | cpds:
            cpd, drawn = cpds.get(name, Table()), tuple(parents.get(name, ()))
            if cpd.parents and set(cpd.parents) != set(drawn):
                fault = f"The CPD of {name!r} names the parents {list(cpd.parents)}"
                raise ValueError(f"{fault}, but the edges give it {list(drawn)}.")
            built[name] = cpd.replace(parents=cpd.parents or drawn)
        return cls(built, shared)

    def with_cpds(self, cpds: Mapping[str, CPD]) -> Self:
        """Return a network in which some nodes are added, or have another CPD.

        Parameters
        ----------
        cpds
            The new CPD of each node, by name.
        """
        return type(self)(self._cpds | dict(cpds), self.shared)

    def with_states_of(self, other: "Network") -> Self:
        """Take another network's states for the nodes that have none yet.

        :meta private:
        """
        lacking = [name for name in self.nodes if self[name].states == ()]
        cpds = {name: self[name].replace(states=other[name].states) for name in lacking}
        return self.with_cpds(cpds) if cpds else self

    def with_parameters(self, cpds: Mapping[str, CPD]) -> Self:
        """Swap in CPDs that are already attached to these nodes, with no checks: for fitting.

        :meta private:
        """
        return self.replace(
            _cpds=self._cpds | dict(cpds), trace=(), converged=True, effective_sample_size=None
        )

    def __getitem__(self, name: str) -> CPD:
        if not isinstance(name, str) or name not in self._cpds:
            raise unknown("node", name, self.nodes)
        return self._cpds[name]

    def __contains__(self, name: object) -> bool:
        return name in self._cpds

    def __iter__(self) -> Iterator[str]:
        return iter(self.nodes)

    def __len__(self) -> int:
        return len(self.nodes)

    def variable(self, name: str) -> Variable:
        """Describe what a node can be.

        Parameters
        ----------
        name
            The node's name.
        """
        return self[name].family.node

    def known(self, names: str | Iterable[str]) -> tuple[str, ...]:
        """Check that one name, or each of several, is a node.

        :meta private:
        """
        one = isinstance(names, str) or not isinstance(names, Iterable)
        return tuple(self.variable(name).name for name in ([names] if one else names))  # type: ignore[arg-type]

    @property
    def parents(self) -> dict[str, tuple[str, ...]]:
        """The parents of each node."""
        return {name: cpd.parents for name, cpd in self._cpds.items()}

    @property
    def edges(self) -> tuple[tuple[str, str], ...]:
        """Every (parent, child) pair."""
        return tuple((parent, name) for name in self.nodes for parent in self[name].parents)

    @property
    def groups(self) -> list[tuple[str, ...]]:
        """The nodes that use each distinct CPD."""
        group_of = {name: group for group in self.shared for name in group}
        groups = (group_of.get(name, (name,)) for name in self.nodes)
        return list({group[0]: group for group in groups}.values())  # a long tuple is slow to hash

    @property
    def n_parameters(self) -> int:
        """The number of free parameters, counting a shared CPD once."""
        if undeclared := [name for name in self.nodes if not self.variable(name).size]:
            raise ValueError(f"The states of {listing(undeclared)} are unknown until fitted.")
        return sum(self[group[0]].n_parameters for group in self.groups)

    def check_fitted(self) -> None:
        """Refuse to go on if any CPD lacks its parameters.

        :meta private:
        """
        if unfitted := [n for n, c in self._cpds.items() if not (c.fitted and all(c.family.shape))]:
            fault = f"The network is not fitted: there are no parameters for {listing(unfitted)}."
            raise ValueError(f"{fault} Call bn.fit(net, rows), which returns the fitted network.")

    def to_frame(self) -> pd.DataFrame:
        """List each node's CPD, values and parents."""
        rows = [_described(cpd) for cpd in self._cpds.values()]
        return pd.DataFrame(rows, index=list(self.nodes), columns=["CPD", "values", "parents"])

    def __repr__(self) -> str:
        return f"<Network of {len(self):,} nodes: {listing(self.nodes, most=8)}>"

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(max_rows=60, border=0)


def _size(cpd: CPD) -> int:
    """Count the numbers in a CPD's parameters. A table's count before it is fitted, too."""
    if isinstance(cpd, Table):
        return math.prod(cpd.family.shape)
    return sum(getattr(getattr(cpd, name), "size", 0) for name in cpd.parameter_names)


def _described(cpd: CPD) -> tuple[str, str, str]:
    node = cpd.family.node
    values = "a number" if node.size == 1 else f"{node.size} numbers"
    if node.discrete:
        values = ", ".join(map(str, node.codes)) or "states from the data"
    kind = type(cpd).__name__ + ("" if cpd.fitted else " (not fitted)")
    return kind, values, ", ".join(cpd.parents)


def _check_kinds(cpds: Mapping[str, CPD]) -> None:
    if not isinstance(cpds, Mapping):
        raise ValueError("Give the CPDs as {name: CPD}. For edges, use Network.from_edges.")
    as_names("nodes", list(cpds))
    for name, cpd in cpds.items():
        if not isinstance(cpd, CPD):
            raise ValueError(f"The node {name!r} needs a CPD such as bn.Table(), not {cpd!r}.")


def _check_graph(cpds: Mapping[str, CPD]) -> None:
    _check_kinds(cpds)
    if not cpds:
        raise ValueError("A network needs at least one node.")
    if sum(cpd.columns for cpd in cpds.values() if isinstance(cpd.columns, int)) > MAX_COLUMNS:
        raise ValueError(f"The network passes the limit of {MAX_COLUMNS:,} numbered columns.")
    for name, cpd in cpds.items():
        if isinstance(cpd, Input) and cpd.parents:
            raise ValueError(f"The input {name!r} cannot have parents. Give it a CPD.")
        if undefined := [parent for parent in cpd.parents if parent not in cpds]:
            fault = f"The parent {undefined[0]!r} of {name!r} is not defined."
            remedy = "Give it a CPD, or bn.Input() if it is always given."
            raise ValueError(f"{fault}{suggestion(undefined[0], cpds)} {remedy}")
