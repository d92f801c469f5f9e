"""Trees written by hand, and their translation into arrays."""

import math
import numbers
from collections import deque
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from bnbook.alignment import Labelled
from bnbook.cpds.declarations import as_parameter
from bnbook.cpds.table import as_distributions
from bnbook.cpds.trees.nodes import Nodes, Questions, columns, states_by_column
from bnbook.errors import listing, unknown
from bnbook.labels import code_of
from bnbook.types import Floats
from bnbook.variables import Family, Variable


@dataclass(frozen=True)
class Split:
    """One split in a hand-written `Tree`: a test on a parent.

    Each branch leads to another `Split` or to a leaf. A leaf has a probability for each state of
    the tree's node: a list, {state: probability} or a Series. In a tree whose leaves are all to be
    fitted, it is None.

    Parameters
    ----------
    parent
        The parent that is tested. For a vector of numbers, name one of its columns.
    branches
        For a discrete parent, {state: subtree}. A tuple of states shares one subtree.
    threshold, below, above
        For a number. A value equal to the threshold goes below.

    Examples
    --------
    >>> import bnbook as bn
    >>> warm = bn.Split("degrees", threshold=15, below=[0.2, 0.8], above=[0.7, 0.3])
    >>> root = bn.Split("sky", {("sun", "cloud"): warm, "rain": [0, 1]})
    >>> net = bn.Network({
    ...     "sky": bn.Table(["sun", "cloud", "rain"], probs=[0.5, 0.3, 0.2]),
    ...     "degrees": bn.Input(),
    ...     "go": bn.Tree(["walk", "bus"], ["sky", "degrees"], root),
    ... })
    >>> bn.query(net, "go", {"degrees": 20}).round(2).to_dict()
    {'walk': 0.56, 'bus': 0.44}
    """

    parent: str
    branches: Any = ()  # kept as a tuple of (states, subtree) pairs
    _: KW_ONLY
    threshold: float | None = None
    below: Any = None
    above: Any = None

    def __post_init__(self) -> None:
        where = f"The split on {self.parent!r}"
        try:
            pairs = self.branches.items() if isinstance(self.branches, Mapping) else self.branches
            pairs = [(key if isinstance(key, tuple | list) else [key], sub) for key, sub in pairs]
        except (TypeError, ValueError):
            raise ValueError(f"{where} takes {{state: subtree}}, not {self.branches!r}.") from None
        numeric = any(part is not None for part in (self.threshold, self.below, self.above))
        finite = isinstance(self.threshold, numbers.Real) and math.isfinite(self.threshold)
        if numeric if pairs else not finite:
            raise ValueError(f"{where} needs branches, or a finite threshold, below and above.")
        branches = tuple((tuple(states), subtree(tree)) for states, tree in pairs)
        vars(self).update(branches=branches, below=subtree(self.below), above=subtree(self.above))


def subtree(given: Any) -> Any:
    """Keep a split as it is, and make a leaf a tuple, unless it has labels."""
    leaf = given if isinstance(given, Split) else as_parameter("A leaf", given)
    return tuple(np.atleast_1d(leaf).tolist()) if isinstance(leaf, np.ndarray) else leaf


def by_state(given: Any, node: Variable, what: str, unit: str) -> Floats:
    """Put numbers in the order of a node's states."""
    values = given.aligned(what, [node]) if isinstance(given, Labelled) else np.array(given)
    if values.shape != (node.size,):
        raise ValueError(f"In {what}, give one {unit} for each of {listing(node.codes)}.")
    return values


def as_nodes(root: Any, family: Family) -> Nodes:
    """Check a hand-written tree against its family, and write it as arrays."""
    known = {name: (position, parent) for position, (name, parent) in enumerate(columns(family))}
    n_states, questions, leaves = states_by_column(family), [], []
    # Each subtree waits with the states that are still possible, and its last few answers.
    waiting: Any = deque([(root, {}, ())])
    while waiting:
        tree, possible, answers = waiting.popleft()
        column, sides, subset = -1, [], np.zeros(n_states.max(initial=0), bool)
        try:
            if not isinstance(tree, Split):
                leaves.append(None if tree is None else _leaf(tree, family))
            elif tree.parent not in known:
                raise unknown("parent", tree.parent, known)
            else:
                column, parent = known[tree.parent]
                sides = _sides(tree, parent, possible.get(column, set(parent.codes.values())))
        except ValueError as error:
            at = f", where {' and '.join(answers)}" if answers else ""
            raise ValueError(f"In the tree of {family.describe()}{at}: {error}") from None
        below = [
            (sub, possible | {column: codes}, (*answers[-5:], *said)) for sub, codes, said in sides
        ]
        if len(below) == 1:
            waiting.appendleft(below[0])
            continue
        waiting += below
        subset[list(sides[1][1]) if sides else []] = True
        questions.append((column, getattr(tree, "threshold", 0) or 0.0, subset, 0.0))
    if len({leaf is None for leaf in leaves}) > 1:
        raise ValueError(f"Give {family.describe()} probabilities at every leaf, or at none.")
    nodes = Nodes.of(Questions(*map(np.array, zip(*questions, strict=True))), n_states)
    return nodes if leaves[0] is None else replace(nodes, probs=np.array(leaves))


def _leaf(given: Any, family: Family) -> Floats:
    return as_distributions(by_state(given, family.node, "the leaf", "probability"), family)


def _sides(split: Split, parent: Variable, possible: set[int]) -> list[Any]:
    """List each side's subtree, states and answer. A first branch is set against all the rest."""
    name, states = split.parent, list(parent.codes)
    if parent.discrete != bool(split.branches):
        kind = "has states: give branches" if parent.discrete else "is a number: give a threshold"
        raise ValueError(f"{name!r} {kind}.")
    if not parent.discrete:
        sides = {"≤": split.below, ">": split.above}
        return [(tree, (), [f"{name} {sign} {split.threshold}"]) for sign, tree in sides.items()]
    (labels, tree), *rest = split.branches
    first = {code_of(parent, label) for label in labels}
    if repeated := [states[code] for code in sorted(first - possible)]:
        raise ValueError(f"The state {listing(repeated)} of {name!r} is already dealt with.")
    if not rest and (missing := [states[code] for code in sorted(possible - first)]):
        raise ValueError(f"The split on {name!r} has no branch for {listing(missing)}.")
    left = tree, first, [f"{name} is {listing(labels)}"]
    return [left, (Split(name, rest), possible - first, [])] if rest else [left]
