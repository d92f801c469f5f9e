"""Reading BIF. docs/files.md describes the dialects that are understood."""

import math
from typing import NamedTuple

import numpy as np

from bnbook.cpds import Table
from bnbook.cpds.declarations import as_states, check_distinct
from bnbook.cpds.table import as_distributions
from bnbook.errors import NodeError, check_size, unknown
from bnbook.files.bif_scanner import Scanner, split
from bnbook.network import Network
from bnbook.types import Floats, State, frozen
from bnbook.variables import Family, Variable

BLANK = Table()


class Block(NamedTuple):
    """A probability block. Its rows stay in the text until the variables are known."""

    position: int
    parents: list[str]
    runs: list[slice]  # of rows
    entries: dict[str, tuple[int, list[str]]]  # "table" and "default": position and numbers


def parse_bif(text: str) -> Network:
    """Build the network that the text describes."""
    return Reader(text).network()


class Reader(Scanner):
    """Collects the variables and the probability blocks, which may come in any order."""

    def network(self) -> Network:
        """Read the whole text."""
        self.variables: dict[str, Variable] = {}
        self.positions: dict[str, int] = {}
        self.blocks: dict[str, Block] = {}
        self.states: dict[str, tuple[State, ...]] = {}  # by their text, which many variables share
        self.cells = 0
        sections = {"network": self._header, "variable": self._variable, "probability": self._block}
        while self.position < len(self.text) or not self.variables:
            sections[self.choose(*sections)]()
        starts = {name: block.position for name, block in self.blocks.items()}
        try:
            tables = {name: self._table(name, self.blocks.pop(name)) for name in starts}
            for name, position in self.positions.items():
                if name not in tables:
                    raise self.error(f"The variable {name!r} has no probability block.", position)
            return Network.of_attached({name: tables[name] for name in self.variables})
        except NodeError as error:
            raise self.error(error, starts[error.node]) from None

    def _header(self) -> None:
        self.expect("WORDS {")
        while self.choose("property", "}") != "}":
            self.expect("TEXT ;")

    def _variable(self) -> None:
        position, name = self.position, self.expect("NAME {")[0].strip('"')
        while (kind := self.choose("type", "property", "}")) != "}":
            if kind == "property":
                self.expect("TEXT ;")
            elif name in self.variables:
                raise self.error(f"The variable {name!r} is declared twice.", position)
            else:
                self.variables[name], self.positions[name] = self._states(name), position
        if name not in self.variables:
            raise self.error(f"The variable {name!r} has no type.", position)

    def _states(self, name: str) -> Variable:
        position, (size, words) = self.position, self.expect("discrete [ NAME ] { WORDS } ;")
        states = self.states.get(words) or tuple(split(words))
        if size.strip('"') != str(len(states)) or not states:
            raise self.error(f"{name!r} declares {size} states and lists {len(states)}.", position)
        try:
            self.states[words] = self.states.get(words) or as_states(states)
        except ValueError as error:
            raise self.error(error, position) from None
        return Variable(name, self.states[words], (name,))

    def _block(self) -> None:
        position, (name, parents) = self.position, self.expect("( NAME BAR WORDS ) {")
        if (name := name.strip('"')) in self.blocks:
            raise self.error(f"{name!r} has two probability blocks.", position)
        block = self.blocks[name] = Block(position, split(parents), [], {})
        while True:
            position = self.position
            if self.expect("ROWS")[0]:
                block.runs.append(slice(position, position := self.position))
            kind = self.choose("table", "default", "property", "(", "}")
            if kind == "}":
                return
            if kind in block.entries:
                raise self.error(f"{name!r} has the entry {kind!r} twice.", position)
            if kind == "(":
                self.expect("WORDS ) WORDS ;")  # not one of the ROWS, so this finds its fault
            elif kind == "property":
                self.expect("TEXT ;")
            else:
                block.entries[kind] = position, split(self.expect("WORDS ;")[0])

    def _table(self, name: str, block: Block) -> Table:
        try:
            for member in name, *block.parents:
                if member not in self.variables:
                    raise unknown("variable", member, self.variables)
            family = Family(self.variables[name], tuple([self.variables[p] for p in block.parents]))
            parents = tuple([parent.name for parent in family.parents])
            check_distinct("parents", parents)
            # A default row can describe a huge table in a few bytes.
            self.cells += math.prod(family.shape)
            check_size(self.cells, f"With {name!r}, the network", "Give its nodes fewer parents.")
            if "table" in block.entries and len(block.entries) + len(block.runs) > 1:
                raise ValueError(f"{name!r} has both a table and single rows.")
        except ValueError as error:
            raise self.error(error, block.position) from None
        read = self._whole if "table" in block.entries else self._rows
        probs = as_distributions(frozen(read(family, block)), family)
        return BLANK.replace(states=family.node.states, parents=parents, family=family, probs=probs)

    def _whole(self, family: Family, block: Block) -> Floats:
        """Read a table, in which the node's own state varies slowest."""
        numbers = self._numbers(family, *block.entries["table"], math.prod(family.shape))
        return np.array(numbers).reshape(family.node.size, -1).T.reshape(family.shape)

    def _rows(self, family: Family, block: Block) -> Floats:
        """Read the rows by columns. If that fails, go through them one by one for the fault."""
        probs, p = np.empty(family.shape), len(family.parents)
        width = p + family.node.size + 2
        tokens = split(" ".join([self.text[run] for run in block.runs]))
        columns, n = [tokens[i::width] for i in range(width)], len(tokens) // width
        if default := block.entries.get("default"):
            probs[...] = self._numbers(family, *default, family.node.size)
        try:
            codes = [[*map(v.codes.__getitem__, columns[i])] for i, v in enumerate(family.parents)]
            numbers = np.array(columns[p + 1 : -1], float).T
        except (KeyError, ValueError):
            raise self._fault(family, block) from None
        cells = set(zip(*codes, strict=False)) if p else {()} if n else set()
        if columns[p] != [")"] * n or columns[-1] != [";"] * n or len(cells) != n:
            raise self._fault(family, block)
        if not default and n < probs.size // family.node.size:
            missing = family.describe(
                next(c for c in np.ndindex(probs.shape[:-1]) if c not in cells)
            )
            raise self.error(f"There is no row for {missing}, and no default.", block.position)
        if n:
            probs[tuple(codes)] = numbers
        return probs

    def _numbers(self, family: Family, position: int, words: list[str], count: int) -> list[float]:
        if len(words) != count:
            message = f"{family.describe()} needs {count} numbers here, and has {len(words)}."
            raise self.error(message, position)
        try:
            return list(map(float, words))
        except ValueError as error:
            raise self.error(f"In the table of {family.describe()}, {error}.", position) from None

    def _fault(self, family: Family, block: Block) -> ValueError:
        what, seen = family.describe(), set[tuple[str, ...]]()
        for position, states, words in (row for run in block.runs for row in self.rows(run)):
            if len(states) != len(family.parents):
                message = f"{what} has {len(family.parents)} parents, but this row names {states}."
                return self.error(message, position)
            for parent, state in zip(family.parents, states, strict=True):
                if state not in parent.codes:
                    where = f" of {parent.name!r}"
                    return self.error(unknown("state", state, parent.codes, where), position)
            if tuple(states) in seen:
                return self.error(f"{what} has the row {states} twice.", position)
            seen.add(tuple(states))
            self._numbers(family, position, words, family.node.size)
        raise AssertionError("Rows that are each right are right together.")
