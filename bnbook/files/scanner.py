"""Cutting the text of a file into statements, each of which knows its line."""

import io
import re
from collections.abc import Mapping
from typing import NamedTuple

from bnbook.files.tables import LineError


class Statement(NamedTuple):
    """A kind of statement, with the text that its pattern captured."""

    line: int
    kind: str
    parts: tuple[str, ...]


def without_comments(content: bytes, comment: re.Pattern[str], mark: str) -> str:
    """Blank the comments, which start with a mark. The pattern's group is quoted text, to keep."""
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()  # any line end becomes \n
    if mark not in text:
        return text
    return comment.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)


class Scanner:
    """A place in a file's text. It passes over what matches the pattern named "gap"."""

    def __init__(self, text: str, patterns: Mapping[str, re.Pattern[str]], line: int = 1) -> None:
        self.text, self.patterns, self.position, self.line = text, patterns, 0, line
        self._move(0)

    def _move(self, end: int) -> None:
        end = gap.end() if (gap := self.patterns["gap"].match(self.text, end)) else end
        self.position, self.line = end, self.line + self.text.count("\n", self.position, end)

    def accept(self, kind: str) -> Statement | None:
        """Read the next statement if it is of this kind."""
        if not (match := self.patterns[kind].match(self.text, self.position)):
            return None
        statement = Statement(self.line, kind, match.groups())
        self._move(match.end())
        return statement

    def read(self, *kinds: str) -> Statement:
        """Read the next statement, which must be of one of these kinds."""
        for kind in kinds:
            if statement := self.accept(kind):
                return statement
        found = self.text[self.position : self.position + 50].partition("\n")[0] or "the end"
        wanted = " or ".join(map(repr, kinds))
        raise LineError(f"Line {self.line}: Expected {wanted}, not {found!r}.")
