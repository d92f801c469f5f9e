"""The best question about a discrete parent: which of its states go right."""

import numpy as np

from bnbook.chunks import chunks
from bnbook.cpds.trees.loops import TINY, Leaves, impurity
from bnbook.cpds.trees.rules import TIE, Limits
from bnbook.types import Flags, Floats

FEW_STATES = 10  # every subset of this many states is tried


def best_subsets(leaves: Leaves, parent: int, drawn: Flags, limits: Limits) -> tuple[Floats, Flags]:
    """Return the best gain and its subset, for each leaf that drew the parent."""
    table, tried = _state_counts(leaves, parent), np.flatnonzero(drawn)
    gains, subsets = np.full(len(drawn), -np.inf), np.zeros(table.shape[1:], bool)
    for some in chunks(len(tried), 2 ** min(table.shape[2], FEW_STATES - 1)):
        gains[tried[some]], subsets[tried[some]] = _best(table[:, tried[some]], limits)
    return gains, subsets


def _state_counts(leaves: Leaves, parent: int) -> Floats:
    """Count the observations, and then the weight of each label: (1 + labels, leaves, states)."""
    observations, leaf = leaves.members()
    # Each leaf numbers its own labels from 1, since a deep one has few of them.
    labels = (leaves.counts > 0).cumsum(axis=1)[leaf, leaves.labels[observations]]
    shape = labels.max() + 1, len(leaves.counts), leaves.n_states[parent]
    states = leaves.values[parent, observations].astype(int)
    cells = np.ravel_multi_index((labels, leaf, states), shape)
    table = np.bincount(cells, leaves.weights[observations], np.prod(shape)).reshape(shape[0], -1)
    table[0] = np.bincount(cells % table.shape[1], minlength=table.shape[1])
    return table.reshape(shape).astype(float, copy=False)


def _best(table: Floats, limits: Limits) -> tuple[Floats, Flags]:
    counts, (_, n_leaves, size) = table[1:], table.shape
    each = np.arange(n_leaves)
    if size <= FEW_STATES:
        # The binary digits of the even numbers list the subsets that leave out the first state.
        subsets = np.arange(0, 2**size, 2)[:, None] >> np.arange(size) & 1
        left, right = table @ (1.0 - subsets.T), table @ (1.0 * subsets.T)
    else:
        # With two labels, the best subset is a cut in the order of their proportions.
        commonest = counts[counts.sum(axis=2).argmax(axis=0), each]
        order = (commonest / (counts.sum(axis=0) + TINY)).argsort(kind="stable")
        left = np.take_along_axis(table, order[None], axis=2).cumsum(axis=2)
        right = left[..., -1:] - left
    gains = impurity(counts.sum(axis=2, keepdims=True), limits.entropy)
    gains = gains - impurity(left[1:], limits.entropy) - impurity(right[1:], limits.entropy)
    weights = np.abs([left[1:].sum(axis=0), right[1:].sum(axis=0)])
    too_few = np.minimum(left[0], right[0]) < limits.min_size
    gains[too_few | (weights.min(axis=0) < limits.min_weight)] = -np.inf
    best = (gains >= gains.max(axis=1, keepdims=True) - TIE * weights.sum(axis=0)).argmax(axis=1)
    goes_right = subsets[best] if size <= FEW_STATES else order.argsort() > best[:, None]
    # A state that no observation in the leaf shows joins the heavier side.
    heavier = weights[:, each, best, None].argmax(axis=0)
    return gains.max(axis=1), np.where(table[0] > 0, goes_right, heavier)
