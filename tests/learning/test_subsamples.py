"""On many rows, starts are compared on a subsample, which must not miss a small group."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import unfitted

import bnbook as bn
from bnbook.models import GaussianHMM, GaussianMixture, KMeans


def test_rows_that_were_simulated_with_the_seed_of_the_fit():
    means = [0, 9, 18, 27]
    x = bn.LinearGaussian("z", intercept=means, variance=1)
    truth = bn.Network({"z": bn.Table(range(4), probs=[0.25] * 4), "x": x})
    rows = bn.sample(truth, 20_000, seed=0)[["x"]]
    for found in (
        bn.fit(unfitted(truth), rows, seed=0)["x"].intercept,
        KMeans(4, random_state=0).fit(rows).cluster_centers_[:, 0],
        GaussianMixture(4, random_state=0).fit(rows).means_[:, 0],
    ):
        assert_allclose(np.sort(found), means, atol=0.1)


def with_a_small_cluster(n=50_000):
    """Four large clusters, and 25 last rows that lie far from them."""
    rng = np.random.default_rng(0)
    X = rng.normal(0, 6, (4, 4))[np.arange(n) * 4 // n] + rng.normal(size=(n, 4))
    X[-25:] = rng.normal(100, 1, (25, 4))
    return X


@pytest.mark.parametrize("seed", range(4))
def test_a_wide_column_does_not_hide_a_small_cluster(seed):
    X = np.c_[with_a_small_cluster(), np.random.default_rng(1).normal(0, 1e5, 50_000)]
    labels = GaussianMixture(5, random_state=seed).fit_predict(X)
    assert np.count_nonzero(labels == labels[-1]) == 25


def test_a_wild_value_does_not_hide_a_small_cluster():
    X = with_a_small_cluster()
    X = np.vstack([X[:-15], [999_999] * 4])  # ten rows of the cluster are left
    for seed in range(20):
        labels = KMeans(6, random_state=seed).fit(X).labels_
        assert np.count_nonzero(labels == labels[-2]) == 10


def test_a_column_that_is_nearly_always_tiny():
    X = with_a_small_cluster()
    X[:-25, 0] *= 1e-250
    labels = KMeans(5, random_state=0).fit(X).labels_
    assert np.count_nonzero(labels == labels[-1]) == 25


@pytest.mark.parametrize("seed", range(3))
def test_short_regimes_of_a_long_record(seed):
    levels = np.arange(50_000) // 50 % 2 * 4.0
    levels[20_600:21_100], levels[30_700:31_200] = 20, 40
    X = np.random.default_rng(0).normal(levels)[:, None]
    means = GaussianHMM(4, random_state=seed).fit(X).means_[:, 0]
    assert_allclose(np.sort(means), [0, 4, 20, 40], atol=0.2)


def test_a_cycle_whose_period_divides_the_record():
    X = np.random.default_rng(0).normal(np.arange(49 * 1440 + 100) % 1440 // 480 * 5.0)[:, None]
    means = GaussianHMM(3, random_state=0).fit(X).means_[:, 0]
    assert_allclose(np.sort(means), [0, 5, 10], atol=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_heavy_tails_do_not_crowd_the_usual_regimes_out_of_the_pieces(seed):
    rng = np.random.default_rng(seed)
    levels = rng.integers(3, size=1500).repeat(100) * 4.0
    X = (levels + rng.standard_t(3, len(levels)))[:, None]
    means = GaussianHMM(3, random_state=seed).fit(X).means_[:, 0]
    assert_allclose(np.sort(means), [0, 4, 8], atol=0.2)
