"""XDSL, the format of GeNIe and SMILE, for discrete chance nodes."""

import math
import re
from functools import partial
from xml.etree import ElementTree as ET

import numpy as np

from bnbook.files.elements import BAD_NAME, Element, add, format_xml, parse_xml
from bnbook.files.tables import (
    LineError,
    NamedTables,
    identifiers,
    listed_probs,
    not_a_table,
    state_code,
    tables_of,
)
from bnbook.network import Network
from bnbook.types import Floats
from bnbook.variables import Family

LETTERS = "A-Za-z\u00a1-\u167f\u3001-\U0010ffff"  # SMILE's, less the ranges that hold spaces
# Against the specification, pyAgrum lists the parents backwards. This is the last version checked.
BACKWARDS_UP_TO = [3, 3, 1]


def parse_xdsl(content: bytes) -> Network:
    """Build the network that a file describes."""
    root, tables = parse_xml(content), NamedTables()
    nodes = root.one("nodes").all("*")
    # GeNIe shows a node's name, not its identifier. Only the identifiers are sure to differ.
    shown = {n.get("id"): n.findtext("name", "").strip() for n in root.all("extensions//node")}
    names = {key: shown.get(key) or key for key in (node.get("id", "") for node in nodes)}
    names = names if len(set(names.values())) == len(names) else {key: key for key in names}
    for node in nodes:
        if node.tag not in ("cpt", "deterministic") or node.get("dynamic"):
            kind = "temporal node" if node.get("dynamic") else node.tag
            raise not_a_table(node.line, kind, node.get("id", ""))
        states = [state.get("id", "") for state in node.all("state")]
        tables.declare(node.line, names[node.get("id", "")], states)
    for node in nodes:
        parents = [names.get(p, p) for each in node.all("parents") for p in each.content.split()]
        if len(parents) > 1 and _is_from_pyagrum(root):
            parents.reverse()
        if node.tag == "cpt":
            read_probs = partial(listed_probs, node.one("probabilities").content)
        else:
            read_probs = partial(_certain_probs, node.one("resultingstates").content)
        tables.define(node.line, names[node.get("id", "")], parents, read_probs)
    return tables.network()


def _is_from_pyagrum(root: Element) -> bool:
    for genie in root.all("extensions/genie"):
        if (app := genie.get("app", "")).startswith("aGrUM"):
            if list(map(int, re.findall(r"\d{1,9}", app)[:3])) > BACKWARDS_UP_TO:
                fault = f"The order of the parents in XDSL from {app} is not known."
                raise LineError(f"Line {genie.line}: {fault} Save the network as .bifxml.")
            return True
    return False


def _certain_probs(text: str, family: Family) -> Floats:
    """Give probability one to the state that is listed for each row."""
    codes = [state_code(family.node, state) for state in text.split()]
    count = math.prod(family.parent_shape)
    if len(codes) != count:
        raise ValueError(f"{family.describe()} needs {count} states, and has {len(codes)}.")
    chosen = np.reshape(codes, (*family.parent_shape, 1))
    return np.asarray(chosen == np.arange(family.node.size), float)


def format_xdsl(net: Network) -> str:
    """Describe a network of tables, with every digit of its numbers."""
    tables, ids = tables_of(net, "XDSL", BAD_NAME), identifiers(net.nodes, LETTERS)
    root = ET.Element("smile", version="1.0", id="unknown", numsamples="10000")
    nodes = add(root, "nodes")
    genie = add(add(root, "extensions"), "genie", version="1.0", app="bnbook", name="unknown")
    for number, (name, table) in enumerate(tables.items()):
        cpt, icon = add(nodes, "cpt", id=ids[name]), add(genie, "node", id=ids[name])
        for state in table.states:
            add(cpt, "state", id=str(state))
        if table.parents:
            add(cpt, "parents", " ".join(ids[parent] for parent in table.parents))
        add(cpt, "probabilities", " ".join(map(repr, table.rows.ravel().tolist())))
        add(icon, "name", name)
        add(icon, "interior", color="ffffff")
        add(icon, "outline", color="000000")
        add(icon, "font", color="000000", name="Arial", size="8")
        left, top = 20 + 140 * (number % 6), 20 + 90 * (number // 6)
        add(icon, "position", f"{left} {top} {left + 100} {top + 50}")
    return format_xml(root)
