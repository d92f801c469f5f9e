"""Finding a network's columns in a DataFrame."""

import re
from collections import defaultdict
from collections.abc import Hashable
from difflib import SequenceMatcher

import pandas as pd

from bnbook.errors import listing, suggestion
from bnbook.labels import spelling
from bnbook.network import Network
from bnbook.variables import Variable

ALIKE = 0.8  # the share of their letters that a word and its misspelling have in common


def find_columns(net: Network, rows: pd.DataFrame) -> dict[str, Hashable]:
    """Map each of the network's columns that is present to its heading in the DataFrame.

    Other columns are ignored and absent ones count as blank, so a near miss has to be refused:
    it would silently throw evidence away.
    """
    if not isinstance(rows, pd.DataFrame):
        raise ValueError(
            f"The rows must be a pandas DataFrame, not a {type(rows).__name__}. "
            "One row can be written pd.DataFrame([{node: value, ...}])."
        )
    wanted = dict.fromkeys(column for name in net for column in net.variable(name).columns)
    found: dict[str, Hashable] = {}
    spare: list[Hashable] = []
    for heading in rows.columns.tolist():
        column = heading if heading in wanted else str(heading).strip()
        if column in found:
            raise ValueError(f"The rows have more than one column named {column!r}.")
        if column in wanted:
            found[column] = heading
        else:
            spare.append(heading)
    absent = [column for column in wanted if column not in found]
    if absent and spare:
        _check_near_misses(absent, spare)
    for column in absent:
        if column in rows.index.names:
            raise ValueError(f"{column!r} is the index, not a column. Call rows.reset_index().")
    if spare and not found:
        raise ValueError(
            f"The rows have none of the network's columns ({listing(wanted)}). "
            f"They have {listing(rows.columns)}."
            + (len(spare) == 1)
            * " If that is a whole line of a file, give read_csv its sep."
        )
    return found


def _check_near_misses(absent: list[str], spare: list[Hashable]) -> None:
    """Refuse a spare heading that has an absent column's words, give or take a slip in each."""
    by_outline = defaultdict(list)
    for heading in spare:
        by_outline[_outline(_words(heading))].append(heading)
    for column in absent:
        for heading in by_outline.get(_outline(_words(column)), ()):
            pairs = zip(_words(column), _words(heading), strict=True)
            if all(SequenceMatcher(None, *pair).ratio() >= ALIKE for pair in pairs):
                raise ValueError(
                    f"There is no column {column!r}, but there is {heading!r}. "
                    "Rename that column to use it, or drop it."
                )


def _words(heading: Hashable) -> list[str]:
    """Split a heading so that "Body mass", "body.mass" and "body_mass" are alike."""
    return re.split(r"(?<=\w)[ _.-]+(?=[^\W\d])", str(spelling(heading)))


def _outline(words: list[str]) -> tuple[str, ...]:
    """Keep what a slip leaves alone: initials, short words and words with digits."""
    return tuple(word[0] if len(word) > 3 and word.isalpha() else word for word in words)


def no_column(variable: Variable, rows: pd.DataFrame, remedy: str) -> ValueError:
    """Build the refusal of a node that needs data and has none."""
    column = next((c for c in variable.columns if c not in rows), None)
    if column is None:
        empty = next((c for c in variable.columns if rows[c].isna().all()), variable.name)
        return ValueError(f"The column {empty!r} is blank in every row. {remedy}")
    nearest = suggestion(column, rows.columns, cutoff=0)
    return ValueError(f"The node {variable.name!r} has no column {column!r}.{nearest} {remedy}")
