"""What every format of named tables shares, whatever its syntax."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from bnbook.cpds import CPD, NoisyOR, Table
from bnbook.cpds.declarations import as_names
from bnbook.errors import NodeError, listing, unknown
from bnbook.network import Network
from bnbook.types import Floats, frozen
from bnbook.variables import Data, Family, Variable

ReadProbs = Callable[[Family], Floats]

MOST_WRITTEN_OUT = 2**20  # cells of a noisy-OR
USE_JSON = "Write a .json file, which holds any network."


class LineError(ValueError):
    """A fault in a file, whose message gives the line."""


@contextmanager
def at_line(line: int) -> Iterator[None]:
    """Add a line's number to any refusal that has none yet."""
    try:
        yield
    except LineError:
        raise
    except ValueError as error:
        raise LineError(f"Line {line}: {error}") from None


def not_a_table(line: int, kind: str, name: str) -> LineError:
    """Build the refusal of a part of a file that a network of tables cannot hold."""
    fault = f"The {kind} {name!r} is not supported"
    return LineError(f"Line {line}: {fault}: only discrete chance nodes with tables are.")


class NamedTables(dict[str, tuple[int, Table, ReadProbs]]):
    """For each variable so far: its line in the file, its table and a way to read its numbers."""

    def declare(self, line: int, name: str, states: Sequence[str], states_line: int = 0) -> None:
        """Add a variable, whose states may stand on a line of their own."""
        if name in self:
            raise LineError(f"Line {line}: The variable {name!r} is declared twice.")
        with at_line(states_line or line):
            if not states:
                raise ValueError(f"The variable {name!r} has no states.")
            self[name] = line, Table(states), _absent

    def define(self, line: int, name: str, parents: Sequence[str], read_probs: ReadProbs) -> None:
        """Give a variable its parents, and a way to read its numbers."""
        with at_line(line):
            if odd := [member for member in (name, *parents) if member not in self]:
                raise unknown("variable", odd[0], self)
            _, table, earlier = self[name]
            if earlier is not _absent:
                raise ValueError(f"{name!r} has two probability blocks.")
            self[name] = line, table.replace(parents=as_names("parents", parents)), read_probs

    def network(self) -> Network:
        """Check the graph and the sizes before reading numbers: few bytes can mean a huge table."""
        if not self:
            raise LineError("Line 1: The file declares no variable.")
        try:
            net = Network({name: table for name, (_, table, _) in self.items()})
        except NodeError as error:
            raise LineError(f"Line {self[error.node][0]}: {error}") from None
        fitted = {}
        for name, (line, table, read_probs) in self.items():
            with at_line(line), np.errstate(all="ignore"):  # infinities are refused in words
                family = net[name].family
                fitted[name] = table.replace(probs=frozen(read_probs(family))).attached(family)
        return net.with_parameters(fitted)


def _absent(family: Family) -> Floats:
    raise ValueError(f"{family.describe()} has no probability block.")


def listed_probs(text: str, family: Family) -> Floats:
    """Read a whole table, in which the node's state varies fastest, then its last parent's."""
    numbers, count = np.array(text.split(), float), math.prod(family.shape)
    if len(numbers) != count:
        raise ValueError(f"{family.describe()} needs {count} numbers, and has {len(numbers)}.")
    return numbers.reshape(family.shape)


def state_code(variable: Variable, state: str) -> int:
    """Find the position of a state, which a file must spell as it declared it."""
    if state not in variable.codes:
        raise unknown("state", state, variable.codes, f" of {variable.name!r}")
    return variable.codes[state]


def tables_of(net: Network, kind: str, bad_name: str) -> dict[str, Table]:
    """List a network's tables, or refuse what a format of separate tables and text cannot hold."""
    if others := [name for name in net if not isinstance(net[name], Table | NoisyOR)]:
        raise ValueError(f"{kind} holds only tables, unlike {listing(others)}. {USE_JSON}")
    if net.shared:
        raise ValueError(f"{kind} cannot say that {listing(net.shared[0])} share a CPD. {USE_JSON}")
    net.check_fitted()
    tables = {name: _as_table(net[name], kind) for name in net}
    for name, table in tables.items():
        if len(states := set(map(str, table.states))) < len(table.states):
            raise ValueError(f"Two states of {name!r} are the same as text. {USE_JSON}")
        if bad := [text for text in (name, *sorted(states)) if re.search(bad_name, text)]:
            raise ValueError(f"{kind} cannot hold the name {bad[0]!r}, of {name!r}. {USE_JSON}")
    return tables


def _as_table(cpd: CPD, kind: str) -> Table:
    """Write out a noisy-OR in full."""
    if isinstance(cpd, Table):
        return cpd
    if math.prod(cpd.family.shape) > MOST_WRITTEN_OUT:
        raise ValueError(
            f"The table of {cpd.family.describe()} is too large for {kind}. {USE_JSON}"
        )
    probs = np.exp(cpd.log_factor(Data(1), cpd.family.members))[..., 0]
    return Table(cpd.states, cpd.parents, probs).attached(cpd.family)


def identifiers(names: Sequence[str], letters: str, keywords: str = "") -> dict[str, str]:
    """Give each node a distinct identifier of a format's letters: its own name, if that is one."""
    valid = re.compile(f"(?!(?:{keywords})$)[{letters}][{letters}0-9_]*")
    ids = {name: name for name in names if valid.fullmatch(name)}
    taken = set(ids)
    for number, name in enumerate(names):
        if name not in ids:
            ids[name] = re.sub(f"[^{letters}0-9]", "_", name)
            while ids[name] in taken or not valid.fullmatch(ids[name]):
                ids[name] = f"n{number}_{ids[name]}"
            taken.add(ids[name])
    return ids
