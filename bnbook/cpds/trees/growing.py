"""Growing a tree: the greedy search for its questions, which takes one depth at a time."""

import itertools
from collections.abc import Callable

import numpy as np

from bnbook.cpds.trees.loops import Leaves, best_split, impurity, partition
from bnbook.cpds.trees.nodes import Nodes, Questions
from bnbook.cpds.trees.rules import TIE, GrowthRules, Limits
from bnbook.cpds.trees.subsets import best_subsets
from bnbook.errors import check_size
from bnbook.types import Flags, Floats, Ints

PURE = 1e-9  # a leaf with less impurity than this, per unit of weight, has only one label


def grow(root: Leaves, limits: Limits, rng: np.random.Generator) -> list[Questions]:
    """Grow a tree greedily, and return the questions that it asks at each depth.

    All the leaves of one depth are treated together, so each array has an entry for every one.
    Their observations are listed leaf by leaf, and `leaves.starts` says where each leaf begins.
    """
    leaves = root  # one leaf that holds all the observations
    tree = []
    for depth in itertools.count():
        # 1. Stop at a leaf if its observations all have the same label, if they are too few to
        # divide, or if it lies at the greatest allowed depth.
        stop = has_one_label(leaves, limits)  # so its impurity is zero
        stop |= np.diff(leaves.starts) < limits.min_to_split  # the size of each leaf
        stop |= depth == limits.max_depth

        # 2. Otherwise find the question with the largest gain. A single tree may ask about any
        # parent, and a random forest's only about a few that it draws for each leaf.
        parents = draw_parents(leaves, ~stop, limits.n_drawn, rng)
        questions = best_questions(leaves, parents, limits)  # by `best_split`, for thresholds
        stop |= questions.gain < limits.min_gain  # as when no question divides the observations
        tree.append(questions.except_at(stop))  # a leaf that stops asks nothing
        if stop.all():
            break

        # Send each observation to the new leaf for its answer, and treat those in the same way.
        leaves = new_leaves(leaves, questions, ~stop)
    return tree


def grower(
    X: Floats, n_states: Ints, labels: Ints, rules: GrowthRules
) -> Callable[[Floats, np.random.Generator], Nodes]:
    """Sort the observations once, and return a function that grows a tree for any weights."""
    if not len(n_states):  # a constant parent stands in for none, and is never asked about
        X, n_states = np.zeros((len(X), 1)), np.zeros(1, int)
    values, labels = np.array(X.T, float, order="C"), labels.astype(np.uint32)
    order = values.argsort().astype(np.uint32)

    def grown(weights: Floats, rng: np.random.Generator) -> Nodes:
        weights = np.ldexp(weights, -np.frexp(weights.max())[1])  # rescales without rounding
        present = order.compress((weights > 0).take(order).ravel()).reshape(len(order), -1)
        starts, counts = np.array([0, present.shape[1]]), np.bincount(labels, weights).astype(float)
        root = Leaves(values, n_states, labels, weights, present, starts, counts[None])
        by_depth = grow(root, rules._limits(len(values), len(labels), counts.sum()), rng)
        questions = Questions(*map(np.concatenate, zip(*by_depth, strict=True)))
        return Nodes.of(questions._replace(gain=questions.gain / counts.sum()), n_states)

    return grown


def has_one_label(leaves: Leaves, limits: Limits) -> Flags:
    """Mark the leaves that are pure."""
    return np.asarray(impurity(leaves.counts.T, limits.entropy) <= PURE * leaves.counts.sum(axis=1))


def draw_parents(leaves: Leaves, where: Flags, most: int, rng: np.random.Generator) -> Floats:
    """Give a random turn to some parents that vary in each leaf, and infinity to the rest."""
    parents = np.arange(len(leaves.order))
    lowest = leaves.values[parents, leaves.order.T[leaves.starts[:-1]]]
    highest = leaves.values[parents, leaves.order.T[leaves.starts[1:] - 1]]
    turns = np.where((lowest < highest) & where[:, None], rng.random(lowest.shape), np.inf)
    return np.where(turns <= np.sort(turns)[:, most - 1, None], turns, np.inf)


def best_questions(leaves: Leaves, turns: Floats, limits: Limits) -> Questions:
    """Return each leaf's best question about a parent that has a turn. The earliest wins a tie."""
    drawn, n_states = turns < np.inf, leaves.n_states
    gains, thresholds = np.full(turns.shape, -np.inf), np.zeros(turns.shape)
    to_try = np.ascontiguousarray(np.argwhere((drawn & (n_states == 0)).T))
    best_split(leaves, to_try, limits, gains, thresholds)
    subsets = {}
    for parent in np.flatnonzero(n_states).tolist():
        gains[:, parent], subsets[parent] = best_subsets(leaves, parent, drawn[:, parent], limits)

    enough = gains.max(axis=1) - TIE * leaves.counts.sum(axis=1)
    best = np.where(gains >= enough[:, None], turns, np.inf).argmin(axis=1)
    subset = np.zeros((len(best), n_states.max()), bool)
    for parent, own in subsets.items():
        subset[best == parent, : n_states[parent]] = own[best == parent]
    chosen = np.arange(len(best)), best
    return Questions(best, thresholds[chosen], subset, gains[chosen])


def new_leaves(leaves: Leaves, questions: Questions, splits: Flags) -> Leaves:
    """Put each leaf's question to its observations. Split i leads to the leaves 2i and 2i + 1."""
    observations, leaf = leaves.members()
    observations, leaf = observations[splits[leaf]], leaf[splits[leaf]]
    parent = questions.column[leaf]
    values, discrete = leaves.values[parent, observations], leaves.n_states[parent] > 0
    answers = values > questions.threshold[leaf]
    answers[discrete] = questions.subset[leaf[discrete], values[discrete].astype(int)]

    leaf = 2 * (splits.cumsum() - 1)[leaf] + answers
    starts = np.append(0, np.bincount(leaf).cumsum())
    goes_right = np.zeros(len(leaves.weights), bool)
    goes_right[observations] = answers
    order = np.empty((len(leaves.order), len(observations)), np.uint32)
    partition(leaves, np.flatnonzero(splits), goes_right, starts, order)

    n_leaves, n_labels = len(starts) - 1, leaves.counts.shape[1]
    check_size(n_leaves * n_labels, "The tree", "Set max_depth or min_samples_leaf.")
    cells = leaf * n_labels + leaves.labels[observations]
    counts = np.bincount(cells, leaves.weights[observations], n_leaves * n_labels).astype(float)
    return leaves._replace(order=order, starts=starts, counts=counts.reshape(n_leaves, n_labels))
