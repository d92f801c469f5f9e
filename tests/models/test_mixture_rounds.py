"""The short cuts that a large mixture takes lead where textbook rounds of EM do."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from bnbook.models import GaussianMixture


@pytest.mark.parametrize(("gap", "thinness"), [(1, 1), (30, 1), (1e4, 1), (1, 3e-3)])
def test_a_round_is_the_textbook_one(gap, thinness):
    rng = np.random.default_rng(0)
    means, roots = gap * rng.normal(size=(4, 5)), np.eye(5) + 0.2 * rng.normal(size=(4, 5, 5))
    roots[:, :, 0] *= thinness
    z = np.arange(2000) % 4
    X = means[z] + np.matvec(roots[z], rng.normal(size=(2000, 5)))
    start = {"means_init": means, "precisions_init": np.linalg.inv(roots @ roots.mT)}
    model = GaussianMixture(4, max_iter=1, tol=0, **start).fit(X)

    whites = np.matvec(np.linalg.inv(roots)[:, None], X - means[:, None])
    logs = stats.norm.logpdf(whites).sum(axis=2) - np.linalg.slogdet(roots)[1][:, None]
    assert_allclose(model.lower_bounds_[0], special.logsumexp(logs, 0, 1 / 4).mean(), rtol=1e-7)
    for k, shares in enumerate(special.softmax(logs, axis=0)):
        assert_allclose(model.covariances_[k], np.cov(X.T, aweights=shares, ddof=0), atol=1e-7)


def overlapping(blanks=0.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 2)) + np.array([[0, 0], [2, 1]])[rng.integers(2, size=6000)]
    X[rng.random(6000) < blanks, 0] = np.nan
    return X


@pytest.mark.parametrize(
    ("kind", "blanks"), [("full", 0), ("tied", 0), ("diag", 0.2), ("spherical", 0)]
)
def test_extrapolation_reaches_the_same_maximum_and_never_loses(kind, blanks):
    X, settings = overlapping(blanks), {"covariance_type": kind, "n_init": 1, "random_state": 0}
    quick = GaussianMixture(2, **settings).fit(X)
    textbook = GaussianMixture(2, tol=0, max_iter=600, **settings).fit(X)
    assert quick.converged_
    assert quick.n_iter_ < 20
    assert np.diff([*quick.lower_bounds_, quick.lower_bound_]).min() > -1e-12
    assert quick.score(X) == pytest.approx(textbook.score(X), abs=1e-6)


@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), ([1000, 1], 0), (1, 1e9)])
def test_extrapolation_is_free_of_units(scale, offset):
    X = overlapping()
    plain, moved = (GaussianMixture(2, random_state=0).fit(x) for x in (X, X * scale + offset))
    means = (moved.means_ - offset) / scale
    assert_allclose(np.sort(means, axis=0), np.sort(plain.means_, axis=0), atol=0.01)


def test_extrapolation_survives_a_component_that_collapses():
    X = overlapping()
    X[:1000, 0] = 9
    with pytest.warns(UserWarning, match="no variance"):
        model = GaussianMixture(4, n_init=2, random_state=0).fit(X)
    assert np.isfinite(model.score(X))
    assert model.weights_.min() > 0


@pytest.mark.filterwarnings("ignore:The rows leave no variance")
def test_extrapolation_does_not_drive_components_to_collapse():
    def collapses(**settings):
        total = 0
        for seed in range(15):
            X = np.random.default_rng(seed).normal(size=(60, 3)) + (np.arange(60) % 3)[:, None]
            model = GaussianMixture(3, n_init=1, random_state=seed, **settings).fit(X)
            total += np.linalg.eigvalsh(model.covariances_).min() < 1e-9
        return total

    assert collapses() <= collapses(tol=0, max_iter=100) + 1
