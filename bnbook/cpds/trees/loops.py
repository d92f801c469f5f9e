"""The loops over a tree's observations that arrays cannot express."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from bnbook.compiled import compiled
from bnbook.cpds.trees.rules import TIE, Limits
from bnbook.types import Array, Flags, Floats, Ints

TINY = 1e-300  # makes 0 log 0 and 0 / 0 zero
IN_STEP = 64  # rows that go down a tree together


class Leaves(NamedTuple):
    """The leaves of one depth in a growing tree, and the observations that reach them.

    Here each column of a vector is a parent of its own. Observations are numbered by unsigned
    integers, with which compiled loops index more quickly.
    """

    values: Floats  # (parents, all observations), with a state as its code
    n_states: Ints  # of each parent, and 0 for a continuous one
    labels: Ints
    weights: Floats
    order: Ints  # for each parent, the observations sorted by leaf and then by its value
    starts: Ints  # leaf u holds the observations order[:, starts[u] : starts[u + 1]]
    counts: Floats  # (leaves, labels)

    def members(self) -> tuple[Ints, Ints]:
        """List the observations, and the leaf that each is in."""
        return self.order[0].astype(int), np.arange(len(self.counts)).repeat(np.diff(self.starts))


@register_jitable(forceinline=True, error_model="numpy")
def impurity(counts: Floats, entropy: bool) -> Any:
    """Return N H(p) for a leaf with these counts of each label, or else N times its Gini impurity.

    With p = counts / N, these are N log N - Σ count log count, in bits, and N - Σ count² / N.
    The result is a number, or an array if `counts` has a column for each of several leaves.
    """
    total: Any = TINY  # a tiny number keeps the logarithm of a zero count finite
    terms: Any = 0.0
    for label in range(len(counts)):
        count = abs(counts[label])  # a subtraction may leave a zero slightly negative
        total += count
        terms += count * (np.log2(count + TINY) if entropy else count)
    return total * np.log2(total) - terms if entropy else total - terms / total


@compiled
def best_split(
    leaves: Leaves, to_try: Ints, limits: Limits, gains: Floats, thresholds: Floats
) -> None:
    """Fill in the best threshold, and its gain, for each pair of a continuous parent and a leaf.

    One pass tries every threshold: raising it moves the observations from right to left in turn.
    """
    for parent, leaf in to_try:
        # `order` lists the observations leaf by leaf, and within a leaf by this parent's value.
        observations = leaves.order[parent, leaves.starts[leaf] : leaves.starts[leaf + 1]]
        values = leaves.values[parent][observations]
        left = np.zeros(leaves.counts.shape[1])  # the count of each label on each side
        right = leaves.counts[leaf].copy()
        before = impurity(right, limits.entropy)
        moved, total = 0.0, right.sum()  # the weight on the left, and on both sides
        best = -np.inf
        # Each side needs `min_size` observations, at least one, so the last few are never moved.
        for i in range(len(observations) - limits.min_size):
            label = leaves.labels[observations[i]]
            weight = leaves.weights[observations[i]]  # the times that it counts, usually 1
            left[label] += weight
            right[label] -= weight
            moved += weight

            low, high = values[i], values[i + 1]
            if low == high:  # no threshold lies between them
                continue
            if i + 1 < limits.min_size or min(moved, abs(total - moved)) < limits.min_weight:
                continue  # a side has too few observations, or too little weight
            gain = before - impurity(left, limits.entropy) - impurity(right, limits.entropy)
            # Gains within a tiny TIE * total are equal but for rounding. The later one wins up to
            # halfway, and the earlier one after that, which draws the threshold towards the middle.
            bonus = TIE * total if moved <= total / 2 else -TIE * total
            if gain + bonus > best:
                best = gains[leaf, parent] = gain
                midway = low / 2 + high / 2  # halving first avoids overflow
                # A midway that rounds up to `high` would send `high` to the left too.
                thresholds[leaf, parent] = midway if low <= midway < high else low


@compiled
def partition(leaves: Leaves, split: Ints, goes_right: Flags, starts: Ints, out: Ints) -> None:
    """Deal the observations of each leaf in `split` to two new ones, keeping them in order."""
    for parent in range(len(out)):
        order = out[parent]
        for i, leaf in enumerate(split):
            left, right = np.uint64(starts[2 * i]), np.uint64(starts[2 * i + 1])
            for this in leaves.order[parent, leaves.starts[leaf] : leaves.starts[leaf + 1]]:
                # The answers follow no pattern, so arithmetic is much quicker than a branch.
                order[right if goes_right[this] else left] = this
                right += np.uint64(goes_right[this])
                left += np.uint64(not goes_right[this])


@compiled
def descend(X: Floats, n_states: Ints, tree: tuple[Array, Array, Array, Array], out: Ints) -> None:
    """Follow each row from the root, and write the number of the leaf that it reaches.

    A group of rows goes down in step, so the processor never has to guess where one of them stops.
    """
    column, child, threshold, goes_right = tree
    for first in range(0, len(X), IN_STEP):
        rows = X[first : first + IN_STEP]
        nodes = np.zeros(len(rows), np.uint32)
        moving = column[0] >= 0
        while moving:
            moving = False
            for row, node in enumerate(nodes):
                asks = column[node] >= 0
                asked = np.uint32(node * asks)  # a leaf repeats the first question, to no effect
                parent = np.uint32(column[asked])
                value, at = rows[row, parent], threshold[asked]
                right = goes_right[int(at + value)] if n_states[parent] else value > at
                below = child[node] + right
                nodes[row] = below if asks else node
                moving |= asks
        for row, node in enumerate(nodes):
            out[first + row] = child[node]
