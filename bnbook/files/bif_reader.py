"""Reading BIF, the Bayesian Interchange Format. docs/files.md describes the dialects."""

import itertools
import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from bnbook.files.scanner import Scanner, Statement, without_comments
from bnbook.files.tables import NamedTables, ReadProbs, at_line, state_code
from bnbook.network import Network
from bnbook.types import Floats
from bnbook.variables import Family

QUOTED = r'"[^"\n]*+"'
TEXT = rf'(?:{QUOTED}|[^;{{}}"])*'
# Quotes are matched so that nothing inside them starts a comment. Nor does an address's "://".
COMMENT = re.compile(rf"({QUOTED})|(?<!:)//.*|/\*(?s:.*?)(?:\*/|\Z)")
STATEMENTS = {
    "gap": rf"(?:[\s,]++|property\b(?:{QUOTED}|[^;{{}}]|\{{[^;{{}}]*+\}})*+;)*+",
    # A whole block of rows, as most programs write them.
    "rows": r"(?-i:((?:\([\w ,.<>=+/-]*+\) *+[0-9][0-9 ,.eE+-]*+;\s*+)++\}))",
    "network": rf"network\b{TEXT}\{{",
    "variable": rf"variable\b({TEXT})\{{",
    "type": rf"type\s+discrete\s*\[\s*(\d+)\s*\]\s*\{{({TEXT})\}}\s*;",
    "probability": rf"probability\s*\(({TEXT})\)\s*\{{",
    "table": r"table\b([^;{}()]*+)",
    "default": r"default\b([^;{}()]*+)",
    "(": rf"\(({TEXT})\)([^;{{}}()]*+)",
    ";": ";",
    "}": "}",
}
PATTERNS = {kind: re.compile(pattern, re.IGNORECASE) for kind, pattern in STATEMENTS.items()}
# Between commas a name holds nearly anything, and an interval such as (0, 18] even a comma.
BY_COMMAS = re.compile(rf'{QUOTED}|[(\[][^,()\[\]]*+,[^,()\[\]]*+[)\]]|[^\s,"][^,"]*+')
BY_SPACES = re.compile(rf'{QUOTED}|[^\s,|"]++')


def parse_bif(content: bytes) -> Network:
    """Build the network that a file describes. Its blocks may come in any order."""
    scanner = Scanner(without_comments(content, COMMENT, "/"), PATTERNS)
    tables, blocks = NamedTables(), list[tuple[Statement, ReadProbs]]()
    while scanner.position < len(scanner.text) or not tables:
        head = scanner.read("network", "variable", "probability")
        if head.kind != "probability":
            if head.kind == "variable":
                _declare(tables, head, scanner.read("type"))
            scanner.read("}")
        elif rows := scanner.accept("rows"):
            blocks.append((head, partial(_probs_at_once, rows)))
        else:
            blocks.append((head, partial(_probs, _read_entries(scanner))))
    for head, read_probs in blocks:
        family = head.parts[0].replace("|", ",", 1)
        name, *parents = _names(family, lambda names: set(names) <= tables.keys()) or [""]
        tables.define(head.line, name, parents, read_probs)
    return tables.network()


def _read_entries(scanner: Scanner) -> list[Statement]:
    entries = []
    while (entry := scanner.read("(", "table", "default", "}")).kind != "}":
        entries.append(entry)
        scanner.read(";")
    return entries


def _names(text: str, fit: Callable[[list[str]], bool]) -> list[str]:
    """Split a list at its commas or, if those names do not fit, at spaces too."""
    names = [name.strip().strip('"') for name in BY_COMMAS.findall(text)]
    return names if fit(names) else [name.strip('"') for name in BY_SPACES.findall(text)]


def _declare(tables: NamedTables, head: Statement, kind: Statement) -> None:
    with at_line(kind.line):
        name, size = head.parts[0].strip().strip('"'), int(kind.parts[0])
        states = _names(kind.parts[1], lambda names: len(names) == size)
        if len(states) != size:
            raise ValueError(f"{name!r} declares {size} states and lists {len(states)}.")
    tables.declare(head.line, name, states, kind.line)


def _probs_at_once(block: Statement, family: Family) -> Floats:
    """Convert all the rows in one call. If anything is amiss, go row by row to find its line."""
    pieces = block.parts[0].replace(")", "(").replace(";", "(").split("(")
    rows = dict(zip(pieces[1::3], pieces[2::3], strict=True))
    if len(pieces) // 3 == math.prod(family.parent_shape):
        cases = map(", ".join, itertools.product(*(map(str, p.codes) for p in family.parents)))
        with suppress(KeyError, ValueError):
            lines = [rows.pop(case).replace(",", " ") for case in cases]
            return np.loadtxt(lines, comments=None).reshape(family.shape)
    return _probs(_read_entries(Scanner(block.parts[0], PATTERNS, block.line)), family)


def _probs(entries: list[Statement], family: Family) -> Floats:
    """Fill in a table from the entries of its block."""
    if not entries:
        raise ValueError(f"{family.describe()} has an empty probability block.")
    rows: dict[Any, list[float]] = {}
    for line, kind, parts in entries:
        with at_line(line):
            key = _cell(parts[0], family) if kind == "(" else kind
            if key in rows or (kind == "table" and len(entries) > 1):
                raise ValueError(f"{family.describe()} is given these probabilities twice.")
            count = math.prod(family.shape) if kind == "table" else family.node.size
            rows[key] = list(map(float, parts[-1].replace(",", " ").replace("|", " ").split()))
            if len(rows[key]) != count:
                fault = f"needs {count} numbers here, and has {len(rows[key])}"
                raise ValueError(f"{family.describe()} {fault}.")
    if "table" in rows:  # in which the node's own state varies slowest
        return np.reshape(rows["table"], (family.node.size, -1)).T.reshape(family.shape)
    if "default" not in rows and len(rows) < math.prod(family.parent_shape):
        missing = next(cell for cell in np.ndindex(family.parent_shape) if cell not in rows)
        raise ValueError(f"There is no row for {family.describe(missing)}, and no default.")
    probs = np.full(family.shape, rows.pop("default", 0.0))
    for cell, row in rows.items():
        probs[cell] = row
    return probs


def _cell(text: str, family: Family) -> tuple[int, ...]:
    """Find the row of a table that some states of the parents name."""
    parents = family.parents
    states = _names(text, lambda names: len(names) == len(parents))
    if len(states) != len(parents):
        raise ValueError(f"{family.describe()} has {len(parents)} parents, unlike {states}.")
    return tuple(map(state_code, parents, states))
