"""Keeping punctuation on the same line as the formula that it touches."""

import re

from docutils import nodes
from sphinx.application import Sphinx

OPENING = re.compile(r"[(\u201c\uff08]*\Z")
# The escapes are curly quotes and the Chinese marks.
CLOSING = re.compile(
    r"(?:\u2019s)?[.,;:?!)\u201d\u3001\u3002\uff01\uff09\uff0c\uff1a\uff1b\uff1f]*"
)


def bind_punctuation(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Wrap each inline formula and the marks beside it in a span that `book.css` keeps whole.

    A browser may break a line on either side of a formula's box, whatever stands there.
    """
    for formula in list(doctree.findall(nodes.math)):
        parent, opening, closing = formula.parent, "", ""
        place = parent.index(formula)
        if place > 0 and isinstance(before := parent[place - 1], nodes.Text):
            opening = OPENING.findall(before)[0]
            parent[place - 1] = nodes.Text(before.removesuffix(opening))
        if place + 1 < len(parent) and isinstance(after := parent[place + 1], nodes.Text):
            closing = CLOSING.findall(after)[0]
            parent[place + 1] = nodes.Text(after.removeprefix(closing))
        if opening or closing:
            parts = nodes.Text(opening), formula, nodes.Text(closing)
            parent[place] = nodes.inline("", "", *parts, classes=["punctuated"])
