"""The loops of `chains`. Sequence s takes the steps from bounds[s] up to bounds[s + 1].

Probabilities are quick and logarithms never underflow, so each prediction of z_t or of x_t is
kept as a probability while it exceeds TINY, and otherwise as its logarithm. The sign tells which.
"""

from functools import partial

import numpy as np

from bnbook.compiled import compiled, inlined
from bnbook.types import Floats, Ints

# What underflows, divided twice by this, is still far below rounding error.
TINY = 1e-100
# An unsigned index spares numba its test for a negative one.
Index = int | np.uint64


@inlined
def _log(p: float) -> float:
    return np.log(p) if p > 0 else p


@inlined
def _log_joint(predicted: Floats, logs: Floats, t: Index, column: Index, out: Floats) -> None:
    """Write log p(z_t, x_t | earlier x)."""
    for j in range(len(out)):
        out[j] = _log(predicted[t, j]) + logs[j, column]


@inlined
def _log_dot(a: Floats, b: Floats, j: int) -> float:
    """Return log Σ_i exp(a[i] + b[j, i])."""
    top, total = -np.inf, 0.0
    for i in range(len(a)):
        top = max(top, a[i] + b[j, i])
    for i in range(len(a)):
        gap = a[i] + b[j, i] - top
        if gap > -40:
            total += np.exp(gap) if gap else 1.0
    return top if total == 1 else top + np.log(total)


@partial(compiled, fastmath=False)  # reordering the sums would undo their correction
def _log_product(scores: Floats, peaks: Floats, columns: Ints, start: int, stop: int) -> float:
    """Return log Π_t scores[t] exp(peak), with one logarithm for many steps.

    Kahan's sum carries each rounding error forward, or a long sequence would pile them up.
    """
    total, lost, product = 0.0, 0.0, 1.0
    for t in range(np.uint64(start), np.uint64(stop)):
        term = peaks[np.uint64(columns[t])] + min(scores[t], 0.0)
        product *= scores[t] if scores[t] > 0 else 1.0
        if product < TINY:
            term, product = term + np.log(product), 1.0
        before, total = total, total + (term + lost)
        if total == -np.inf:
            break
        lost = (term + lost) - (total - before)
    return float(total + np.log(product))


@partial(compiled, fastmath={"reassoc", "contract"})
def forward(
    start: Floats,
    moves: Floats,
    logs: Floats,
    likelihoods: Floats,
    peaks: Floats,
    columns: Ints,
    bounds: Ints,
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return each sequence's log p(x), p(z_t | x up to t), and the predictions of z_t and of x_t.

    The logs of the likelihoods have had each column's peak taken away.
    """
    n, k = len(columns), len(start)
    filtered, predicted, scores = np.empty((n, k)), np.empty((n, k)), np.zeros(n)
    into, joint, zeros = moves.T.copy(), np.empty(k), np.zeros((1, k))
    log_into, totals = np.log(into), np.zeros(len(bounds) - 1)
    for s in range(len(bounds) - 1):
        for j in range(k):
            predicted[bounds[s], j] = start[j] if start[j] > TINY else np.log(start[j])
        for step in range(bounds[s], bounds[s + 1]):
            t, column, total = np.uint64(step), np.uint64(columns[step]), 0.0
            for j in range(k):
                p = predicted[t, j]
                prior = p if p > 0 else np.exp(p) if p > -700 else 0.0
                filtered[t, j] = prior * likelihoods[j, column]
                total += filtered[t, j]
            if total > TINY:
                scores[t], scale = total, 1 / total
                for j in range(k):
                    filtered[t, j] *= scale
            else:
                _log_joint(predicted, logs, t, column, joint)
                scores[t] = _log_dot(joint, zeros, 0)
                if scores[t] == -np.inf:
                    break
                for j in range(k):
                    filtered[t, j] = np.exp(joint[j] - scores[t])
            if step + 1 == bounds[s + 1]:
                break
            after, ready = np.uint64(step + 1), False
            for j in range(k):
                total = 0.0
                for i in range(k):
                    total += filtered[t, i] * into[j, i]
                predicted[after, j] = total
                if total <= TINY:
                    if not ready:
                        _log_joint(predicted, logs, t, column, joint)
                        score, ready = _log(scores[t]), True
                    predicted[after, j] = _log_dot(joint, log_into, j) - score
        totals[s] = _log_product(scores, peaks, columns, bounds[s], bounds[s + 1])
    return totals, filtered, predicted, scores


@partial(compiled, fastmath={"reassoc", "contract"})
def backward(
    predicted: Floats,
    beliefs: Floats,
    scores: Floats,
    moves: Floats,
    logs: Floats,
    columns: Ints,
    bounds: Ints,
    weights: Floats,
) -> Floats:
    """Turn `forward`'s beliefs into p(z_t | all x) times the weight, and count the transitions.

    p(z_t = i, z_t+1 = j | all x) = p(i | x up to t) moves[i, j] p(j | all x) / p(j | x up to t).
    """
    k = len(moves)
    counts, log_moves = np.zeros((k, k)), np.log(moves)
    ratios, joint, rare = np.empty(k), np.empty(k), np.zeros(k)
    for s in range(len(bounds) - 1):
        for j in range(k):
            beliefs[bounds[s + 1] - 1, j] *= weights[s]
        for step in range(bounds[s + 1] - 2, bounds[s] - 1, -1):
            t, after, ready = np.uint64(step), np.uint64(step + 1), False
            for j in range(k):
                p = predicted[after, j]
                ratios[j] = beliefs[after, j] / p if p > 0 else 0.0
                if p <= 0 and beliefs[after, j] > 0:
                    if not ready:
                        _log_joint(predicted, logs, t, columns[t], joint)
                    ready = True
                    for i in range(k):
                        log_share = joint[i] + log_moves[i, j] - _log(scores[t]) - p
                        if log_share > -700:
                            pair = np.exp(log_share) * beliefs[after, j]
                            counts[i, j] += pair
                            rare[i] += pair
            for i in range(k):
                share, total = beliefs[t, i], rare[i]
                for j in range(k):
                    pair = share * moves[i, j] * ratios[j]
                    counts[i, j] += pair
                    total += pair
                beliefs[t, i], rare[i] = total, 0.0
    return counts


@compiled
def smooth(
    start: Floats,
    moves: Floats,
    logs: Floats,
    likelihoods: Floats,
    peaks: Floats,
    columns: Ints,
    bounds: Ints,
    weights: Floats,
) -> tuple[Floats, bool, Floats, Floats, Floats]:
    """Return each sequence's log p(x), whether all can happen, and the fields of `Smoothed`."""
    found = forward(start, moves, logs, likelihoods, peaks, columns, bounds)
    (totals, beliefs, predicted, scores), firsts = found, np.zeros(len(start))
    if not totals.min() > -np.inf:
        return totals, False, beliefs, firsts, np.zeros(moves.shape)
    transitions = backward(predicted, beliefs, scores, moves, logs, columns, bounds, weights)
    for step in bounds[:-1]:
        for j in range(len(start)):
            firsts[j] += beliefs[step, j]
    return totals, True, beliefs, firsts, transitions


@compiled
def viterbi(
    start: Floats, moves: Floats, logs: Floats, columns: Ints, bounds: Ints, path: Ints
) -> Floats:
    """Write the most probable states, and return each sequence's log p(x, those states)."""
    k, log_start, log_into = len(start), np.log(start), np.log(moves.T.copy())
    scores = np.empty(len(bounds) - 1)
    best = np.empty((np.diff(bounds).max(), k))  # of any path that ends in this step and state
    for s in range(len(scores)):
        first, length = bounds[s], bounds[s + 1] - bounds[s]
        for t in range(length):
            for j in range(k):
                top = -np.inf if t else log_start[j]
                for i in range(k if t else 0):
                    top = max(top, best[t - 1, i] + log_into[j, i])
                best[t, j] = top + logs[j, columns[first + t]]
        state = best[length - 1].argmax()
        path[first + length - 1], scores[s] = state, best[length - 1, state]
        for t in range(length - 2, -1, -1):
            top, after = -np.inf, state
            for i in range(k):
                score = best[t, i] + log_into[after, i]
                if score > top:
                    top, state = score, i
            path[first + t] = state
    return scores


@compiled
def count_symbols(symbols: Ints, beliefs: Floats, size: int) -> Floats:
    """Add up the beliefs of the steps that show each symbol."""
    counts = np.zeros((size, beliefs.shape[1]))
    for t in range(len(symbols)):
        for j in range(beliefs.shape[1]):
            counts[np.uint64(symbols[t]), j] += beliefs[t, j]
    return counts.T.copy()


@compiled
def walk(edges: Floats, uniform: Floats) -> Ints:
    """Draw a path, given the cumulative sums of each row of moves and then of the start."""
    path, state = np.empty(len(uniform), np.int64), len(edges) - 1
    for t in range(len(uniform)):
        state = path[t] = np.searchsorted(edges[state], uniform[t], side="right")
    return path
