"""Finding a network's columns in a DataFrame."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable

import pandas as pd

from bnbook.errors import listing, suggestion
from bnbook.labels import spelling
from bnbook.network import Network
from bnbook.variables import Variable


def find_columns(
    net: Network, rows: pd.DataFrame, ignore: Collection[str] = ()
) -> dict[str, Hashable]:
    """Map each of the network's columns that is present to its heading in the DataFrame.

    Other columns are ignored and absent ones count as blank, so a near miss has to be refused:
    it would silently throw evidence away. The nodes to `ignore` are no evidence.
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
        unread = {column for name in ignore for column in net.variable(name).columns}
        _check_near_misses([column for column in absent if column not in unread], spare)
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
    """Refuse a spare heading that has an absent column's words, give or take a slip in one."""
    by_outline = defaultdict(list)
    for heading in spare:
        by_outline[_outline(_words(heading))].append(heading)
    for column in absent:
        for heading in by_outline.get(_outline(_words(column)), ()):
            pairs = zip(_words(column), _words(heading), strict=True)
            unlike = [(word, typed) for word, typed in pairs if word != typed]
            if not unlike or (len(unlike) == 1 and _is_slip(*unlike[0])):
                raise ValueError(
                    f"There is no column {column!r}, but there is {heading!r}. "
                    "Rename that column to use it, or drop it."
                )


def _is_slip(word: str, typed: str) -> bool:
    """Tell whether one letter is added, dropped, changed, or swapped with the next.

    A change in a short word, or at the end, more often makes another name: stage, sensorB.
    """
    one, other = word, typed
    while one[:1] == other[:1] != "":
        one, other = one[1:], other[1:]
    swapped = one[1::-1] + one[2:] == other
    changed = one[1:] == other[1:] != "" and len(word) > 5
    return one[1:] == other or one == other[1:] or swapped or changed


def _words(heading: Hashable) -> list[str]:
    """Split a heading so that "Body mass", "body.mass" and "body_mass" are alike."""
    return re.split(r"(?<=\w)[ _.-]+(?=[^\W\d])", str(spelling(heading)))


def _outline(words: list[str]) -> tuple[str, ...]:
    """Keep what a slip leaves alone: initials, short words, and words not of English letters."""
    return tuple(word[0] if re.fullmatch("[a-z]{4,}", word) else word for word in words)


def no_column(variable: Variable, rows: pd.DataFrame, remedy: str) -> ValueError:
    """Build the refusal of a node that needs data and has none."""
    column = next((c for c in variable.columns if c not in rows), None)
    if column is None:
        empty = next((c for c in variable.columns if rows[c].isna().all()), variable.name)
        return ValueError(f"The column {empty!r} is blank in every row. {remedy}")
    nearest = suggestion(column, rows.columns, cutoff=0)
    return ValueError(f"The node {variable.name!r} has no column {column!r}.{nearest} {remedy}")
