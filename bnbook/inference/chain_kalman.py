"""The Kalman filter and smoother, in the square-root information form of `gaussian`.

A step's density is exp(-|A u - b|² / 2), where u is the numbers of the step before and then its
own, and A is ``equations[pattern[t]]``. Only those that are `missing` are unknowns. No covariance
is subtracted from another, so a diffuse start and a nearly deterministic node lose no digits.
"""

import numpy as np

from bnbook.compiled import compiled
from bnbook.types import Array, Floats, Ints


@compiled
def kalman_filter(
    equations: Floats, pattern: Ints, b: Floats, unknowns: tuple[Ints, ...], out: tuple[Array, ...]
) -> None:
    """Eliminate the steps in order, keeping each one's triangle [R | b] and log p(x_t | earlier x).

    `unknowns` has their places in u, how many each step inherits and has in all, and where its
    triangle starts in the flat array of them.
    """
    (places, inherited, total, starts), (triangles, log_c) = unknowns, out
    row = np.zeros(places.shape[1] + 1)
    for t in range(len(b)):
        p, n, R = inherited[t], total[t], starts[t]  # R[i, j] is triangles[R + i * (n + 1) + j]
        # The message from the past is the bottom right corner of the last triangle.
        for i in range(p):
            before = R - (p - i - 1) * (total[t - 1] + 1) - (p + 1)
            for j in range(i, p + 1):
                triangles[R + i * (n + 1) + (j if j < p else n)] = triangles[before + j]
            log_c[t] += np.log(triangles[before + i])
        # Rotate each equation into the triangle. What is left of b, no u can fit.
        for e in range(b.shape[1]):
            for j in range(n):
                row[j] = equations[pattern[t], e, places[t, j]]
            row[n] = b[t, e]
            for i in range(n):
                if row[i] != 0:
                    own = R + i * (n + 1)
                    length = np.hypot(triangles[own + i], row[i])
                    cos, sin = triangles[own + i] / length, row[i] / length
                    for j in range(i, n + 1):
                        top = triangles[own + j]
                        triangles[own + j] = cos * top + sin * row[j]
                        row[j] = cos * row[j] - sin * top
            log_c[t] -= row[n] ** 2 / 2
        for i in range(n):
            log_c[t] -= np.log(triangles[R + i * (n + 2)])


@compiled
def kalman_smoother(
    triangles: Floats,
    pattern: Ints,
    ends: Array,
    unknowns: tuple[Ints, ...],
    out: tuple[Array, ...],
) -> None:
    """Back-substitute for each unknown's mean and variance, and sum each pattern's covariances.

    A step that `ends` a sequence hears nothing from the next, so marking them all is filtering.
    The covariance is kept as root @ root', where only the upper triangle of `root` counts.
    """
    (places, inherited, total, starts), (means, variances, scatter) = unknowns, out
    D = means.shape[1]
    mean, root, gain = np.zeros(2 * D), np.zeros((2 * D, 2 * D)), np.zeros(2 * D)
    for t in range(len(pattern) - 1, -1, -1):
        p, n = inherited[t], total[t]
        # The next step has solved for this one's own unknowns, which now come second.
        for i in range(n - 1, p - 1, -1):
            mean[i] = mean[i - p]
            for j in range(i, n):
                root[i, j] = root[i - p, j - p]
        # Given the unknowns after it, each is normal about a line in them.
        for i in range((n if ends[t] else p) - 1, -1, -1):
            own = starts[t] + i * (n + 1)
            sd = 1 / triangles[own + i]
            mean[i], root[i, i] = sd * triangles[own + n], sd
            for j in range(i + 1, n):
                gain[j] = -sd * triangles[own + j]
                mean[i] += gain[j] * mean[j]
                root[i, j] = 0
                for k in range(i + 1, j + 1):
                    root[i, j] += gain[k] * root[k, j]
        for i in range(n):
            for j in range(n):
                covariance = 0.0
                for k in range(max(i, j), n):
                    covariance += root[i, k] * root[j, k]
                scatter[pattern[t], places[t, i], places[t, j]] += covariance
                if i == j >= p:
                    means[t, places[t, i] - D], variances[t, places[t, i] - D] = mean[i], covariance
        # Rotate the other columns into the first p, which then describe the step before alone.
        for i in range(p - 1, -1, -1):
            for k in range(p, n):
                length = np.hypot(root[i, i], root[i, k])
                cos, sin = root[i, i] / length, root[i, k] / length
                for j in range(i + 1):
                    left = root[j, i]
                    root[j, i] = cos * left + sin * root[j, k]
                    root[j, k] = cos * root[j, k] - sin * left
