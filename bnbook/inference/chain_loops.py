"""Forward-backward and Viterbi, compiled.

Each fills arrays that the caller supplies, full of zeros: returning several would make Ctrl-C a
SystemError. A chain has a transition matrix for each step, or one that stands for them all.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from bnbook.compiled import compiled
from bnbook.types import Floats, Ints

# A sum of probabilities below this may have lost terms to underflow.
TINY = 1e-200


@compiled
def forward_backward(chain: Any, A: Floats, passes: Any) -> None:
    """Filter. Then, unless `smoothed` is empty, smooth and count the expected transitions."""
    log_start, log_A, log_psi, first = chain
    log_c, filtered, log_filtered, smoothed, counts = passes  # zeros, to be filled in
    T, K = log_psi.shape
    terms = np.zeros(K)  # each call of `predict` writes here

    for t in range(T):
        # Predict by the transition, and multiply by psi.
        largest = -1e300  # not -inf, since -inf minus -inf would be NaN
        for k in range(K):
            if first[t]:
                log_predicted = log_start[k]
            else:
                predicted, log_scale = predict(filtered, log_filtered, A, log_A, t, k, terms)
                log_predicted = np.log(predicted) + log_scale
            log_filtered[t, k] = log_predicted + log_psi[t, k]
            largest = max(largest, log_filtered[t, k])
        # Divide by the total c, found by the log-sum-exp trick.
        total = 0.0
        for k in range(K):
            filtered[t, k] = np.exp(log_filtered[t, k] - largest)
            total += filtered[t, k]
        log_c[t] = largest + np.log(total)
        if total > 0:  # or else the observations are impossible
            for k in range(K):
                filtered[t, k] /= total
                log_filtered[t, k] -= log_c[t]

    for t in range(len(smoothed) - 1, -1, -1):
        for k in range(K):
            if t == T - 1 or first[t + 1]:  # a last step has no future to learn from
                smoothed[t, k] = filtered[t, k]
            if not first[t] and smoothed[t, k] > 0:
                # Share state k's probability among the states j that could have led to it.
                # `terms` and their sum have the same scale, so it cancels.
                predicted, _ = predict(filtered, log_filtered, A, log_A, t, k, terms)
                for j in range(K):
                    pair = terms[j] * (smoothed[t, k] / predicted)
                    smoothed[t - 1, j] += pair
                    counts[j, k] += pair


@register_jitable(forceinline=True, error_model="numpy")  # compiled as a part of its caller
def predict(
    filtered: Floats, log_filtered: Floats, A: Floats, log_A: Floats, t: int, k: int, terms: Floats
) -> tuple[float, float]:
    """Write each filtered[t - 1, j] A[j, k] / scale in `terms`. Return their sum, and log scale.

    The scale is 1, unless the sum is so tiny that it may underflow. Then it is the largest term.
    """
    matrix = min(t, len(A) - 1)
    total = 0.0
    for j in range(len(terms)):
        terms[j] = filtered[t - 1, j] * A[matrix, j, k]
        total += terms[j]
    if total > TINY:
        return total, 0.0

    # Start again in logarithms, or a state that no transition leads back to is lost for good.
    total, log_scale = 0.0, -1e300
    for j in range(len(terms)):
        terms[j] = log_filtered[t - 1, j] + log_A[matrix, j, k]
        log_scale = max(log_scale, terms[j])
    for j in range(len(terms)):
        terms[j] = np.exp(terms[j] - log_scale)
        total += terms[j]
    return total, log_scale


@compiled
def viterbi(chain: Any, path: Ints, log_joint: Floats) -> None:
    """Fill in the most probable path, and log p(x, z) along it from each sequence's start."""
    log_start, log_A, log_psi, first = chain
    T, K = log_psi.shape
    best, came_from = np.full((T, K), -np.inf), np.zeros((T, K), np.int64)

    # The best path to each state extends the best path to some state a step earlier.
    for t in range(T):
        matrix = min(t, len(log_A) - 1)
        for k in range(K):
            if first[t]:
                best[t, k] = log_start[k]
            else:
                for j in range(K):
                    option = best[t - 1, j] + log_A[matrix, j, k]
                    if option > best[t, k]:
                        best[t, k], came_from[t, k] = option, j
            best[t, k] += log_psi[t, k]

    # Take the best final state, and follow the backpointers.
    for t in range(T - 1, -1, -1):
        last = t == T - 1 or first[t + 1]
        path[t] = best[t].argmax() if last else came_from[t + 1, path[t + 1]]
        log_joint[t] = best[t, path[t]]
