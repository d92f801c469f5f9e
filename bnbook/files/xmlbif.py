"""XMLBIF 0.3, the XML form of the Bayesian Interchange Format."""

from functools import partial
from xml.etree import ElementTree as ET

from bnbook.files.elements import BAD_NAME, add, format_xml, parse_xml
from bnbook.files.tables import NamedTables, listed_probs, not_a_table, tables_of
from bnbook.network import Network


def parse_xmlbif(content: bytes) -> Network:
    """Build the network that a file describes."""
    network, tables = parse_xml(content).one("network"), NamedTables()
    for variable in network.all("variable"):
        name = variable.one("name").content
        if (kind := variable.get("type", "nature").lower()) != "nature":
            raise not_a_table(variable.line, kind, name)
        tables.declare(variable.line, name, [state.content for state in variable.all("outcome")])
    for definition in network.all("definition"):
        parents = [parent.content for parent in definition.all("given")]
        read_probs = partial(listed_probs, definition.one("table").content)
        tables.define(definition.line, definition.one("for").content, parents, read_probs)
    return tables.network()


def format_xmlbif(net: Network) -> str:
    """Describe a network of tables, with every digit of its numbers."""
    tables, root = tables_of(net, "XMLBIF", BAD_NAME), ET.Element("BIF", VERSION="0.3")
    network = add(root, "NETWORK")
    add(network, "NAME", "unknown")
    for name, table in tables.items():
        variable = add(network, "VARIABLE", TYPE="nature")
        add(variable, "NAME", name)
        for state in table.states:
            add(variable, "OUTCOME", str(state))
    for name, table in tables.items():
        definition = add(network, "DEFINITION")
        add(definition, "FOR", name)
        for parent in table.parents:
            add(definition, "GIVEN", parent)
        add(definition, "TABLE", " ".join(map(repr, table.rows.ravel().tolist())))
    return format_xml(root)
