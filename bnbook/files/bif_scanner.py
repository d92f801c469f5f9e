"""The words and punctuation of BIF, the Bayesian Interchange Format."""

import re
from collections.abc import Iterator
from functools import cache

COMMENT = r"//[^\r\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
QUOTED = r'"[^"\r\n]*+"'
# Names in real files hold nearly anything, as in "<7.5" and "Asy/Patch".
BARE = r'(?:[^\s,;|"(){}\[\]/]++|/(?![/*]))++'

GAP = rf"[\s,]*+(?:(?:{COMMENT})[\s,]*+)*+"
WORDS = rf'(?:[^;|"(){{}}\[\]/]++|{COMMENT}|{QUOTED}|/)*+'
ROW = rf"\(({WORDS})\)({WORDS});{GAP}"
TOKEN = re.compile(rf"{COMMENT}|({QUOTED}|{BARE}|[);])")

# What a form can hold beside keywords and punctuation marks.
PARTS = {
    "NAME": f"({QUOTED}|{BARE})",
    "WORDS": f"({WORDS})",
    "ROWS": rf"((?:\({WORDS}\){WORDS};{GAP})*+)",
    "TEXT": rf'(?:[^;"{{}}]++|{QUOTED}|\{{[^{{}};]*+\}}|")*+',
    "BAR": r"\|?+",
}


def _literal(part: str) -> str:
    return f"(?i:{part})(?!{BARE})" if part.isalpha() else re.escape(part)


@cache
def _form(form: str) -> re.Pattern[str]:
    parts = (PARTS.get(part) or _literal(part) for part in form.split())
    return re.compile(GAP.join(["", *parts, ""]))


@cache
def _choice(choices: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(f"{GAP}({'|'.join(map(_literal, choices))}){GAP}")


class Scanner:
    """A position in a file's text. It skips comments, and takes commas for spaces."""

    def __init__(self, text: str) -> None:
        self.text, self.position = text, 0
        self.expect("")

    def expect(self, form: str) -> tuple[str, ...]:
        """Move past a form such as "( NAME ) WORDS ;", and return the text of its capitals."""
        if match := _form(form).match(self.text, self.position):
            self.position = match.end()
            return match.groups()
        *before, last = form.split()
        self.expect(" ".join(before))  # go up to the fault
        raise self._unexpected("a name" if last == "NAME" else repr(last))

    def choose(self, *choices: str) -> str:
        """Read one of some keywords or punctuation marks."""
        if not (match := _choice(choices).match(self.text, self.position)):
            raise self._unexpected(" or ".join(map(repr, choices)))
        self.position = match.end()
        return match[1].lower()

    def rows(self, run: slice) -> Iterator[tuple[int, list[str], list[str]]]:
        """Take ROWS such as "(a, b) 0.1, 0.9;" apart: each one's position, states and numbers."""
        for row in re.compile(ROW).finditer(self.text, run.start, run.stop):
            yield row.start(), split(row[1]), split(row[2])

    def _unexpected(self, wanted: str) -> ValueError:
        rest = self.text[self.position : self.position + 30].splitlines()
        found = repr(rest[0]) if rest else "the end"
        return self.error(f"Expected {wanted}, not {found}.", self.position)

    def error(self, message: object, position: int) -> ValueError:
        """Build a refusal that gives the line of a position."""
        line = len(re.findall(r"\r\n?|\n", self.text[:position])) + 1
        return ValueError(f"Line {line}: {message}")


def split(text: str) -> list[str]:
    """List the words, and the marks that end the two parts of a row."""
    if '"' in text or "/" in text:
        return [token.strip('"') for token in TOKEN.findall(text) if token]
    return text.replace(",", " ").replace("(", " ").replace(")", " ) ").replace(";", " ; ").split()
