"""Compiled loops that grow a tree, by a greedy search for each node's best question.

Rows with counts c and total n have the purity Σ c log₂ c - n log₂ n, which is their highest
log-likelihood, or for Gini's criterion Σ c² / n. The best question has the purest two sides.
Columns arrive as ranks, so a node orders its rows in linear time and never compares floats.
"""

import math
from typing import TypeAlias

import numpy as np

from bnbook.compiled import compiled, inlined
from bnbook.types import Array, Flags, Floats, Ints

LOW = 2**32 - 1  # a key holds a rank in its high bits and a row's place in these
TIE = 1e-10  # purities this close, per unit of weight, differ only by rounding
FEW_STATES = 10  # every subset of this many states is tried
# Moving the states across in this order visits each subset once: a Gray code.
GRAY = np.array([(step & -step).bit_length() - 1 for step in range(1, 2 ** (FEW_STATES - 1))])
WHOLE_TERMS = np.array([count * math.log2(count or 1) for count in range(2**13)])

# The fields of a node. The last two are the rows on either side of its cut.
COLUMN, CHILD, START, STOP, DEPTH, LAST_LEFT, FIRST_RIGHT = range(7)

Least: TypeAlias = tuple[float, float]  # the size and the weight that a leaf needs
Held: TypeAlias = tuple[Ints, Floats, Floats]  # the label, weight and size of each row


@inlined
def _term(count: float, entropy: bool) -> float:
    if not entropy:
        return count * count
    if 0 <= count < len(WHOLE_TERMS) and count == int(count):
        return float(WHOLE_TERMS[np.uint32(count)])
    return count * math.log2(count) if count > 0 else 0.0


@inlined
def _purity(terms: float, total: float, entropy: bool) -> float:
    return terms - _term(total, entropy) if entropy else terms / total


@compiled
def _sort(keys: Ints, n: int, span: int, spare: Ints, buckets: Ints) -> None:
    """Sort n keys by their ranks, which run from 0 to span: by insertion, or digit by digit."""
    if n <= 20:
        for i in range(1, n):
            key, j = keys[i], i
            while j and keys[j - 1] > key:
                keys[j] = keys[j - 1]
                j -= 1
            keys[j] = key
        return
    bits = math.frexp(span)[1]
    passes = 1 + (bits - 1) // min(math.frexp(n)[1] + 1, 11)
    width = 1 + (bits - 1) // passes
    mask = (1 << width) - 1
    for shift in range(32, 32 + bits, width):
        for digit in range(mask + 1):
            buckets[digit] = 0
        for i in range(n):
            spare[i] = keys[i]
            buckets[np.uint64(keys[i] >> shift & mask)] += 1
        start = 0
        for digit in range(mask + 1):
            buckets[digit], start = start, start + buckets[digit]
        for i in range(n):
            bucket = np.uint64(spare[i] >> shift & mask)
            keys[np.uint64(buckets[bucket])] = spare[i]
            buckets[bucket] += 1


@compiled
def _best_cut(
    keys: Ints,
    n: int,
    k: int,
    held: Held,
    least: Least,
    tie: float,
    entropy: bool,
    work: Floats,
    right: Floats,
) -> tuple[float, int]:
    """Return the best purity of a cut between sorted rows, and how many rows lie left of it."""
    labels, weights, sizes = held
    best, cut = -np.inf, 0
    # Each side is summed from its own end, as subtracting would lose the lightest rows.
    for backward in (1, 0):
        for label in range(k):
            work[0, label] = work[1, label] = 0
        total = terms = size = 0.0
        for step in range(n - 1):
            at = np.uint64(n - 2 - step if backward else step)  # the cut that follows this key
            row = np.uint32(keys[at + np.uint64(backward)])
            own = np.uint32(labels[row])
            work[0, own] += weights[row]
            term = _term(work[0, own], entropy)
            terms += term - work[1, own]
            work[1, own] = term
            total += weights[row]
            size += sizes[row]
            if keys[at] >> 32 == keys[at + np.uint64(1)] >> 32:
                continue
            allowed = size >= least[0] and total >= least[1]
            purity = _purity(terms, total, entropy) if allowed else -np.inf
            if backward:
                right[at] = purity
            elif purity + right[at] > best + tie:
                best, cut = purity + right[at], step + 1
    return best, cut


@compiled
def _lined_up(counts: Floats, totals: Floats, buckets: Ints) -> Ints:
    """Order states along the first principal component of their distributions.

    With two labels the best subset is a cut in this order. With more, it usually is near one.
    """
    m, k = counts.shape
    mean, axis, place = np.zeros(k), np.zeros(k), np.zeros(m)
    whole = 0.0
    for state in range(m):
        place[state] = math.sin(state * state + 1.0)  # any irregular start will do
        whole += totals[state]
        for label in range(k):
            mean[label] += counts[state, label]
    for _ in range(10):
        length = 1e-300
        for label in range(k):
            axis[label] = 0
            for state in range(m):
                excess = counts[state, label] - totals[state] / whole * mean[label]
                axis[label] += place[state] * excess
            length = max(length, abs(axis[label]))
        for state in range(m):
            place[state] = 0
            for label in range(k):
                place[state] += counts[state, label] / totals[state] * (axis[label] / length)
    order = np.empty(m, np.int64)
    for state in range(m):
        order[state] = int((place[state] + 1) * 2**29) << 32 | state
    _sort(order, m, 2**30, np.empty(m, np.int64), buckets)
    for state in range(m):
        order[state] &= LOW
    return order


@compiled
def _best_subset(
    keys: Ints, n: int, k: int, held: Held, least: Least, tie: float, entropy: bool, buckets: Ints
) -> tuple[float, int]:
    """Like `_best_cut`, for states. It reorders the keys so that the best subset comes first."""
    labels, weights, sizes = held
    m, state_of = 0, np.empty(n, np.int64)
    for i in range(n):
        m += i == 0 or keys[i] >> 32 != keys[i - 1] >> 32
        state_of[i] = m - 1
    counts, totals, state_sizes = np.zeros((m, k)), np.zeros(m), np.zeros(m)
    sides = np.zeros((2, k + 1))  # each side's counts, then its size
    for i in range(n):
        row, state = keys[i] & LOW, state_of[i]
        counts[state, labels[row]] += weights[row]
        totals[state] += weights[row]
        state_sizes[state] += sizes[row]
        sides[0, labels[row]] += weights[row]
        sides[0, k] += sizes[row]
    order = _lined_up(counts, totals, buckets) if m > FEW_STATES else state_of
    best, best_step, side_of = -np.inf, 0, np.zeros(m, np.int64)
    for step in range(m - 1 if m > FEW_STATES else (1 << m - 1) - 1):
        state = order[step] if m > FEW_STATES else GRAY[step]
        side_of[state] ^= 1
        purity = 0.0
        for side in range(2):
            sign, terms, total = 1 if side == side_of[state] else -1, 0.0, 0.0
            sides[side, k] += sign * state_sizes[state]
            for label in range(k):
                sides[side, label] += sign * counts[state, label]
                terms += _term(sides[side, label], entropy)
                total += sides[side, label]
            allowed = sides[side, k] >= least[0] and total >= least[1] and total > 0
            purity += _purity(terms, total, entropy) if allowed else -np.inf
        if purity > best + tie:
            best, best_step = purity, step + 1
    for state in range(m):
        side_of[state] = 0
    for step in range(best_step):
        side_of[order[step] if m > FEW_STATES else GRAY[step]] ^= 1
    cut = 0
    for i in range(n):
        if side_of[state_of[i]] == side_of[0]:
            keys[cut], keys[i] = keys[i], keys[cut]
            cut += 1
    return best, cut


@compiled
def _gather(
    rows: Ints, everyone: Held, held: Held, local: Ints, entropy: bool, work: Floats
) -> tuple[int, float, float, float]:
    """Copy a node's rows, numbering their k labels afresh. Return k, weight, size and purity."""
    k, total, size, terms = 0, 0.0, 0.0, 0.0
    for i, row in enumerate(rows):
        label = everyone[0][row]
        if local[label] < 0:
            local[label], work[0, k] = k, 0
            k += 1
        held[0][i], held[1][i], held[2][i] = local[label], everyone[1][row], everyone[2][row]
        work[0, local[label]] += held[1][i]
        total, size = total + held[1][i], size + held[2][i]
    for row in rows:
        local[everyone[0][row]] = -1
    for label in range(k):
        terms += _term(work[0, label], entropy)
    return k, total, size, _purity(terms, total, entropy)


@compiled
def _doubled(values: Array) -> Array:
    longer = np.zeros(2 * len(values), values.dtype)
    for i, value in enumerate(values):
        longer[i] = value
    return longer


@compiled
def grow(
    ranks: Ints,
    discrete: Flags | None,
    rows: Ints,
    everyone: Held,
    limits: tuple[int, int, float, Least, float],
    entropy: bool,
    seed: int,
    scratch: tuple[Held, Ints, Ints, Ints, Ints, Ints, Ints, Floats, Floats],
) -> tuple[Ints, Floats]:
    """Return each node's fields, and its gain.

    `rows` is reordered so that each node's rows are rows[START:STOP].
    """
    max_depth, max_columns, least_to_split, least, least_gain = limits
    held, keys, spare, chosen, buckets, local, columns, work, right = scratch
    nodes, gain = np.zeros((64, 7), np.int32), np.zeros(64)
    node, n_nodes, nodes[0, STOP] = 0, 1, len(rows)
    while node < n_nodes:
        if n_nodes + 2 > len(gain):
            nodes, gain = _doubled(nodes.reshape(-1)).reshape(-1, 7), _doubled(gain)
        own, depth = rows[nodes[node, START] : nodes[node, STOP]], nodes[node, DEPTH]
        k, total, size, purity = _gather(own, everyone, held, local, entropy, work)
        n, tie, best, best_cut, best_column, tried = len(own), TIE * total, -np.inf, 0, -1, 0
        splits = k > 1 and depth < max_depth and size >= least_to_split
        for turn in range(len(columns) if splits else 0):
            if tried == max_columns:
                break
            seed = seed * 6364136223846793005 + 1442695040888963407  # a congruential generator
            pick = turn + ((seed >> 32 & LOW) * (len(columns) - turn) >> 32)
            columns[turn], columns[pick] = columns[pick], columns[turn]
            column, lowest, highest = columns[turn], LOW, 0
            for i in range(n):
                keys[i] = ranks[column, np.uint32(own[i])]
                lowest, highest = min(lowest, keys[i]), max(highest, keys[i])
            if lowest == highest:
                continue
            tried += 1
            for i in range(n):
                keys[i] = keys[i] - lowest << 32 | i
            _sort(keys, n, highest - lowest, spare, buckets)
            if discrete is not None and discrete[column]:
                found, cut = _best_subset(keys, n, k, held, least, tie, entropy, buckets)
            else:
                found, cut = _best_cut(keys, n, k, held, least, tie, entropy, work, right)
            if found > best + tie:
                best, best_cut, best_column = found, cut, column
                for i in range(n):
                    chosen[i] = own[keys[i] & LOW]
        nodes[node, COLUMN], gain[node] = -1, 0
        if best - purity + tie >= least_gain:
            for i in range(n):
                own[i] = chosen[i]
            nodes[node, COLUMN], nodes[node, CHILD], gain[node] = (
                best_column,
                n_nodes,
                best - purity,
            )
            nodes[node, LAST_LEFT], nodes[node, FIRST_RIGHT] = own[best_cut - 1], own[best_cut]
            left, start = n_nodes, nodes[node, START]
            nodes[left, START], nodes[left + 1, STOP] = start, start + n
            nodes[left, STOP] = nodes[left + 1, START] = start + best_cut
            nodes[left, DEPTH] = nodes[left + 1, DEPTH] = depth + 1
            n_nodes += 2
        node += 1
    return nodes[:n_nodes], gain[:n_nodes]
