"""k-means: Lloyd's algorithm, and the k-means++ choice of where it starts."""

from typing import NamedTuple

import numpy as np

from bnbook.chunks import chunks, progress
from bnbook.types import Floats, Ints

# Matrix products cannot rank two centres whose distances agree to about twelve digits.
NEAR_TIE = 1e-12


class Clustering(NamedTuple):
    """Centres, each row's nearest, and the inertia at the start and after each round."""

    centres: Floats
    labels: Ints
    inertias: list[float]
    converged: bool


def k_means_plus_plus(x: Floats, k: int, weights: Floats, rng: np.random.Generator) -> Floats:
    """Choose k rows, each with a probability that grows with its distance from those before."""
    shifted = x - x[0]
    lengths = np.vecdot(shifted, shifted)
    seeds, squared = np.empty(k, np.intp), np.full(len(x), np.inf)
    for i in range(k):
        odds = np.cumsum(weights * squared if i and squared.any() else weights)
        # Of a few candidates, keep the one that leaves the least inertia.
        candidates = odds.searchsorted(odds[-1] * rng.random(2 + int(np.log(k)) if i else 1))
        distances = -2 * shifted[candidates] @ shifted.T + lengths + lengths[candidates, None]
        distances = distances.clip(0, squared)
        best = (distances @ weights).argmin()
        seeds[i], squared = candidates[best], distances[best]
    return x[seeds]


def random_rows(x: Floats, k: int, weights: Floats, rng: np.random.Generator) -> Floats:
    """Choose k rows at random."""
    return x[rng.choice(len(x), k, replace=len(x) < k, p=weights / weights.sum())]


def lloyd(x: Floats, weights: Floats, centres: Floats, max_iter: int, tol: float) -> Clustering:
    """Assign each row to its nearest centre, move each centre to its rows' mean, and repeat.

    Stop when a round lowers the inertia, the sum of squared distances, by at most the share tol.
    """
    labels, squared, means = assign(x, weights, centres)
    inertias, converged = [float(weights @ squared)], False
    for _ in progress(range(max_iter), "k-means"):
        centres = means
        # A centre with no rows has NaN for its mean. It moves to one of the worst-served rows.
        if len(empty := np.flatnonzero(np.isnan(centres[:, 0]))):
            # List the rows that count, farthest first, and cut or repeat the list to fit.
            centres[empty] = x[np.resize(np.argsort(-squared * (weights > 0)), len(empty))]
        labels, squared, means = assign(x, weights, centres)
        inertias.append(float(weights @ squared))
        if converged := inertias[-2] - inertias[-1] <= tol * inertias[-1]:
            break
    return Clustering(centres, labels, inertias, converged)


def assign(x: Floats, weights: Floats, centres: Floats) -> tuple[Ints, Floats, Floats]:
    """Return each row's nearest centre, the squared distance to it, and each centre's new place."""
    labels, squared = np.empty(len(x), np.int32), np.empty(len(x))
    sums, codes = np.zeros_like(centres), np.arange(len(centres), dtype=float)
    for rows in chunks(len(x), sum(centres.shape), least=256):
        members = _nearest(x[rows], centres)
        labels[rows] = codes @ members
        residuals = x[rows] - centres.take(labels[rows], axis=0)
        squared[rows] = np.einsum("ij,ij->i", residuals, residuals)
        members *= weights[rows]
        sums += members @ residuals
    sizes = np.bincount(labels, weights, len(centres))
    return labels, squared, centres + sums / np.where(sizes > 0, sizes, np.nan)[:, None]


def _nearest(x: Floats, centres: Floats) -> Floats:
    """Mark each row's nearest centre with a one: (centres, rows)."""
    # Up to a term that all centres share, |x - c|² / 2 is (c + origin) / 2 - x times c - origin.
    shifted = centres - centres[0]
    scores = -shifted @ x.T
    scores += np.vecdot(shifted, centres + centres[0])[:, None] / 2
    rounding = NEAR_TIE * np.abs(shifted).max(axis=0) @ np.abs(centres).max(axis=0)
    members = (scores <= scores.min(axis=0) + rounding).astype(float)
    if members.sum() > len(x):
        tied = np.flatnonzero(members.sum(axis=0) > 1)
        exact = np.argmin([np.square(x[tied] - centre).sum(axis=1) for centre in centres], axis=0)
        members[:, tied] = np.arange(len(centres))[:, None] == exact
    return np.asarray(members)
