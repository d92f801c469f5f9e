"""Seeded inputs of everyday difficulty: correlated columns, unequal units, overlapping classes."""

from typing import Any

import numpy as np
import pandas as pd

from bnbook.types import Floats, Ints

Rows = tuple[Floats, Any]  # X, and y if there is one


def _generator(n: int, d: int) -> np.random.Generator:
    return np.random.default_rng([n, d])


def _correlated(rng: np.random.Generator, n: int, d: int) -> Floats:
    """Five factors explain about half of each column's variance, which is about one."""
    shared = rng.normal(size=(n, 5)) @ rng.normal(size=(5, d)) / np.sqrt(5)
    return np.asarray((shared + rng.normal(size=(n, d))) / np.sqrt(2))


def _in_units(rng: np.random.Generator, X: Floats) -> Floats:
    """Move each column off zero, and spread the scales over a factor of ten."""
    d = X.shape[1]
    return (X + rng.normal(size=d)) * 10 ** rng.uniform(-0.5, 0.5, d)


def _signal(n: int, d: int, plain: bool, k: int = 1) -> tuple[Floats, Floats, np.random.Generator]:
    """Return X, and k standardised scores that depend on a third of its columns."""
    rng = _generator(n, d)
    X = rng.normal(size=(n, d)) if plain else _correlated(rng, n, d)
    scores = X[:, ::3] @ rng.normal(size=(len(X[0, ::3]), k))
    return X if plain else _in_units(rng, X), scores / scores.std(axis=0), rng


def regression(n: int, d: int) -> Rows:
    """A line that explains half the variance."""
    X, scores, rng = _signal(n, d, plain=False)
    return X, 3 + scores[:, 0] + rng.normal(size=n)


def counts(n: int, d: int, plain: bool = False) -> Rows:
    """Poisson counts. Plain columns are independent and standard, which suits L-BFGS."""
    X, scores, rng = _signal(n, d, plain)
    return X, rng.poisson(np.exp(0.5 + scores[:, 0] / 2))


def choices(n: int, d: int, plain: bool = False, k: int = 2) -> Rows:
    """Classes drawn from a softmax."""
    X, scores, rng = _signal(n, d, plain, k)
    return X, (1.5 * scores + rng.gumbel(size=(n, k))).argmax(axis=1)


def clusters(n: int, d: int, k: int = 3) -> Rows:
    """Clusters of unequal size and shape, whose centres are about three deviations apart."""
    rng = _generator(n, d)
    y = rng.choice(k, n, p=rng.dirichlet(np.full(k, 30)))
    centres, spreads = rng.normal(size=(k, d)) * 2 / np.sqrt(d), rng.uniform(0.8, 1.2, (k, d))
    return _in_units(rng, centres[y] + spreads[y] * _correlated(rng, n, d)), y


def categories(n: int, d: int) -> Rows:
    """The clusters, with each column cut into five codes."""
    X, y = clusters(n, d)
    return np.clip((X - X.mean(axis=0)) / X.std(axis=0) + 2.5, 0, 4).astype(int), y


def named_clusters(n: int, d: int) -> tuple[Any, Any]:
    """The clusters as a DataFrame, with a Series of words for their classes."""
    X, y = clusters(n, d)
    return pd.DataFrame(X).add_prefix("column "), pd.Series(y).map("class {}".format)


def named_regression(n: int, d: int) -> tuple[Any, Any]:
    """The line as a DataFrame and a Series."""
    X, y = regression(n, d)
    return pd.DataFrame(X).add_prefix("column "), pd.Series(y, name="outcome")


def curve(n: int, d: int) -> Rows:
    """A noisy wave."""
    X, scores, rng = _signal(n, d, plain=False)
    return X, np.sin(2 * scores[:, 0]) + rng.normal(0, 0.3, n)


def sticky_path(rng: np.random.Generator, n: int, k: int) -> Ints:
    """A Markov chain that draws a new state on one step in five."""
    return rng.integers(k, size=n + 1)[np.cumsum(rng.random(n) < 0.2)]
