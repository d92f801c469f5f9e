"""Hugin's NET language, for discrete chance nodes."""

import re
from collections import defaultdict
from functools import partial
from itertools import pairwise

import numpy as np

from bnbook.files.scanner import Scanner, without_comments
from bnbook.files.tables import (
    LineError,
    NamedTables,
    identifiers,
    listed_probs,
    not_a_table,
    tables_of,
)
from bnbook.network import Network
from bnbook.types import Floats
from bnbook.variables import Family

STRING = r'"(?:[^"\\\n]|\\.)*+"'
# The "?" lets a string that is never closed match too, so that its line is scanned only once.
COMMENT = re.compile(rf"({STRING}?)|%.*")
KINDS = "node|decision|utility|function|instance|class"
STATEMENTS = {
    "gap": r"\s*",
    "net": r"net\s*\{",
    "node": rf"(?:discrete\s+)?((?:continuous\s+)?(?:{KINDS}))\s+([^\s{{]++)[^{{}}]*+\{{",
    "potential": r"potential\s*\(([^(){}|]*+)\|?([^(){}|]*+)\)\s*\{",
    "attribute = value;": rf'(\w++)\s*+=((?:[^;{{}}"=]++|(?<=[<>!])=|==|{STRING})*+);',
    "}": "}",
}
PATTERNS = {kind: re.compile(pattern) for kind, pattern in STATEMENTS.items()}
KEYWORDS = f"{KINDS}|net|discrete|continuous|potential|states|data|experience|label"
# A node's name must be an identifier as in C. Any other is kept in an attribute of our own.
FULL_NAME = "bnbook_name"


def parse_net(content: bytes) -> Network:
    """Build the network that a file describes."""
    scanner = Scanner(without_comments(content, COMMENT, "%"), PATTERNS)
    tables, names, potentials = NamedTables(), dict[str, str](), []
    while scanner.position < len(scanner.text) or not names:
        line, kind, parts = scanner.read("net", "node", "potential")
        if kind == "node" and parts[0] != "node":
            raise not_a_table(line, *parts)
        attributes = _read_attributes(scanner)
        if kind == "node":
            name = names.setdefault(parts[1], "".join(_items(attributes[FULL_NAME])) or parts[1])
            tables.declare(line, name, _states(attributes))
        elif kind == "potential":
            if _items(attributes["model_data"]):
                raise not_a_table(line, "expression for", parts[0].strip())
            potentials.append((line, [parts[0].strip(), *parts[1].split()], attributes["data"]))
    for line, members, data in potentials:
        name, *parents = (names.get(member, member) for member in members)
        tables.define(line, name, parents, partial(_normalised, data))
    return tables.network()


def _read_attributes(scanner: Scanner) -> dict[str, str]:
    attributes = defaultdict[str, str](str)
    while (statement := scanner.read("attribute = value;", "}")).kind != "}":
        key, value = statement.parts
        if key in attributes and key in ("states", "data"):
            raise LineError(f"Line {statement.line}: The attribute {key!r} is given twice.")
        attributes[key] = value
    return attributes


def _items(value: str) -> list[str]:
    """List the strings in a value. pyAgrum leaves out their quotes."""
    items = re.findall(rf'{STRING}|[^\s()"]+', value)
    return [re.sub(r'\\(["\\])', r"\1", item[1:-1]) if item[0] == '"' else item for item in items]


def _states(attributes: dict[str, str]) -> list[str]:
    """Take the labels. A node of numbers or of intervals may have only its values."""
    labels, values = _items(attributes["states"]), _items(attributes["state_values"])
    if attributes["subtype"].strip() == "interval":
        values = [f"{low} - {high}" for low, high in pairwise(values)]
    return labels if all(labels) or len(values) != len(labels) else values


def _normalised(data: str, family: Family) -> Floats:
    """Hugin saves a table as it was typed, and divides each row by its total on use."""
    weights = listed_probs(data.replace("(", " ").replace(")", " "), family)
    totals = weights.sum(axis=-1, keepdims=True)
    return np.where((totals > 0) & (abs(totals - 1) > 1e-13), weights / totals, weights)


def format_net(net: Network) -> str:
    """Describe a network of tables, with every digit of its numbers."""
    tables = tables_of(net, "NET", bad_name=r"[\x00-\x1f]|^$")
    ids, nodes, potentials = identifiers(net.nodes, "A-Za-z", KEYWORDS), [], []
    for name, table in tables.items():
        lines = [f"states = ({' '.join(map(_quoted, table.states))})", f"label = {_quoted(name)}"]
        lines += [f"{FULL_NAME} = {_quoted(name)}"] if ids[name] != name else []
        nodes.append(f"node {ids[name]}\n{{\n  " + ";\n  ".join(lines) + ";\n}\n")
        given = "".join(f" {ids[parent]}" for parent in table.parents)
        data = str(np.asarray(table.probs).tolist()).replace("], ", "]\n    ")
        data = data.translate(str.maketrans("[]", "()", ","))
        potentials.append(
            f"potential ({ids[name]}{given and ' |'}{given})\n{{\n  data = {data};\n}}\n"
        )
    return "".join(["net\n{\n}\n", *nodes, *potentials])


def _quoted(text: object) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", str(text)) + '"'
