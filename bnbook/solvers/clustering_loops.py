"""The loops of `clustering.Assignment`.

Among many centres the search runs in single precision, which is twice as quick, from the first
centre and in units of their spread. A row whose two best scores lie within rounding error is
measured in full.
"""

from functools import partial

import numpy as np

from bnbook.compiled import compiled
from bnbook.types import Array, Floats, Ints

FEW_CENTRES = 4  # measuring so few in full is quicker than converting the row
BLOCK = 2**15  # numbers that are searched at a time

# Sums may be taken in any order, so that they use vector instructions.
vectorised = partial(compiled, fastmath={"reassoc", "contract"})


@partial(vectorised, forceinline=True)
def _square(a: Floats, i: int, b: Floats, c: int) -> float:
    total = 0.0
    for j in range(a.shape[1]):
        total += (a[i, j] - b[c, j]) ** 2
    return total


@partial(vectorised, forceinline=True)
def _measure(x: Floats, i: int, centres: Floats, labels: Ints, others: Floats) -> None:
    """Find a row's two nearest centres in full precision."""
    least = second = np.inf
    for c in range(len(centres)):
        square = _square(x, i, centres, c)
        second = min(second, max(square, least))
        if square < least:
            least, labels[i] = square, c
    others[i] = np.sqrt(second) if least < np.inf else np.nan


@compiled
def assign(
    x: Floats, centres: Floats, before: Floats, labels: Ints, own: Floats, others: Floats
) -> None:
    """Renew the labels of the rows that the centres' moves leave in doubt, a block at a time."""
    moves, unit = np.empty(len(centres)), 1e-150
    for c in range(len(centres)):
        moves[c] = np.sqrt(_square(centres, c, before, c))
        unit = max(unit, np.sqrt(_square(centres, c, centres, 0)))
    seen = np.empty(centres.shape, np.float32)
    for c in range(len(centres)):
        for j in range(x.shape[1]):
            seen[c, j] = (centres[c, j] - centres[0, j]) / unit
    step = max(BLOCK // (len(centres) + x.shape[1]), 64)
    for start in range(0, len(x), step):
        rows = slice(start, start + step)
        at = in_doubt(moves, labels[rows], own[rows], others[rows])
        if len(centres) <= FEW_CENTRES:
            for i in at:
                _measure(x, start + i, centres, labels, others)
        elif len(at):
            doubted = in_single(x[rows], at, centres[0], unit)
            choose(
                seen @ doubted.T, doubted, unit, at, x[rows], centres, labels[rows], others[rows]
            )


@compiled
def in_doubt(moves: Floats, labels: Ints, own: Floats, others: Floats) -> Ints:
    """Loosen the bounds, and list the rows that may have a new centre."""
    positions, count, farthest = np.empty(len(own), np.uint32), 0, moves.max()
    for i in range(len(own)):
        others[i] -= farthest
        positions[count] = i
        count += own[i] + moves[labels[i]] >= others[i]
    return positions[:count]


@compiled
def in_single(x: Floats, positions: Ints, origin: Floats, unit: float) -> Array:
    """Copy some rows for the search."""
    doubted, scale = np.empty((len(positions), x.shape[1]), np.float32), 1 / unit
    for m, i in enumerate(positions):
        for j in range(x.shape[1]):
            doubted[m, j] = (x[i, j] - origin[j]) * scale
    return doubted


@partial(vectorised, forceinline=True)
def _length(a: Array, i: int) -> np.float32:
    total = np.float32(0)
    for j in range(a.shape[1]):
        total += a[i, j] * a[i, j]
    return total


@compiled
def choose(
    products: Array,
    doubted: Array,
    unit: float,
    positions: Ints,
    x: Floats,
    centres: Floats,
    labels: Ints,
    others: Floats,
) -> None:
    """Find each doubted row's two nearest centres, as |x - c|² = |x|² - 2 x·c + |c|²."""
    count, error = len(positions), 1e-6 * (x.shape[1] + 4)
    best, second = np.full(count, np.inf, np.float32), np.full(count, np.inf, np.float32)
    which = np.zeros(count, np.int32)
    for c in range(len(centres)):
        length = np.float32(_square(centres, c, centres, 0) / unit**2)
        for m in range(count):
            score, lowest, runner_up = length - np.float32(2) * products[c, m], best[m], second[m]
            loser, held = lowest if score < lowest else score, which[m]
            second[m] = loser if loser < runner_up else runner_up
            which[m] = np.int32(c) if score < lowest else held
            best[m] = score if score < lowest else lowest
    for m in range(count):
        i, length = positions[m], _length(doubted, m)
        rounding = error * (length + abs(second[m])) + 1e-30
        labels[i], others[i] = which[m], unit * np.sqrt(max(length + second[m] - rounding, 0.0))
        if not second[m] - best[m] > rounding:
            _measure(x, i, centres, labels, others)


@vectorised
def add_up(x: Floats, weights: Floats, centres: Floats, labels: Ints, own: Floats) -> Floats:
    """Measure each row from its centre, and sum by centre."""
    k, d = centres.shape
    sums = np.zeros((k, d + 2))
    for i in range(len(x)):
        c, weight, square = np.uint32(labels[i]), weights[i], 0.0
        for j in range(d):
            residual = x[i, j] - centres[c, j]
            square += residual * residual
            sums[c, j] += weight * residual
        own[i] = np.sqrt(square)
        sums[c, d] += weight * square
        sums[c, d + 1] += weight
    return sums
