"""XML elements that know their lines. No entity is expanded, and no other file is opened."""

import re
from typing import cast
from xml.etree import ElementTree as ET

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from bnbook.files.tables import LineError

# XML cannot hold these characters, and its readers drop outer spaces.
BAD_NAME = r"[\x00-\x1f\ufffe\uffff]|^\s|\s$|^$"
# GeNIe declares the encoding of the system that it runs on, and expat knows none of these.
DECLARED = re.compile(rb"(?i)<\?xml[^>]*encoding=.((?:utf8|gb|big|euc|shift)[\w-]*)")


class Element(ET.Element):
    """An element with its line. Its tag and the names of its attributes are in lower case."""

    line = 0

    def all(self, path: str) -> list["Element"]:
        """List the elements at a path below this one."""
        return [each for each in self.findall(path) if isinstance(each, Element)]

    def one(self, tag: str) -> "Element":
        """Return the only child with this tag."""
        if len(found := self.all(tag)) != 1:
            raise LineError(f"Line {self.line}: <{self.tag}> needs one <{tag}>, not {len(found)}.")
        return found[0]

    @property
    def content(self) -> str:
        """The text, without outer spaces."""
        if len(self):
            raise LineError(f"Line {self.line}: <{self.tag}> must hold only text.")
        return (self.text or "").strip()


def parse_xml(content: bytes) -> Element:
    """Return the root element."""

    def element(tag: str, attributes: dict[str, str]) -> Element:
        without_namespace = tag.rpartition("}")[2]
        made = Element(without_namespace.lower(), {k.lower(): v for k, v in attributes.items()})
        made.line = expat.CurrentLineNumber
        return made

    parser = DefusedXMLParser(target=ET.TreeBuilder(element_factory=element))
    expat = parser.parser
    expat.specified_attributes = True  # or a DTD's long default is copied to every element
    try:
        declared = DECLARED.match(content)
        text = content.decode(declared[1].decode()) if declared else content
        return cast(Element, ET.fromstring(text, parser))
    except DefusedXmlException:
        fault = "XML entities are not expanded. Write them out."
    except ET.ParseError as error:
        fault = f"The XML is malformed: {error}."
    except (ValueError, LookupError) as error:
        fault = f"The declared encoding cannot be read: {error}. Save the file as UTF-8."
    raise LineError(f"Line {expat.CurrentLineNumber}: {fault}")


def add(parent: ET.Element, tag: str, text: str | None = None, /, **attributes: str) -> ET.Element:
    """Append a child, and return it."""
    child = ET.SubElement(parent, tag, attributes)
    child.text = text
    return child


def format_xml(root: ET.Element) -> str:
    """Write a document, with an element to a line."""
    ET.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ET.tostring(root, "unicode")}\n'
