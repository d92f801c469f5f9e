"""GaussianMixture and KMeans."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn import cluster, mixture
from sklearn.exceptions import ConvergenceWarning

import bnbook as bn
from bnbook.models import GaussianMixture, KMeans

FAITHFUL = bn.datasets.old_faithful().to_numpy(float)
IRIS = bn.datasets.iris().iloc[:, :4].to_numpy()
PRECISIONS = {
    "full": np.tile(np.eye(4), (3, 1, 1)),
    "tied": np.eye(4),
    "diag": np.ones((3, 4)),
    "spherical": np.ones(3),
}


@pytest.mark.filterwarnings("ignore:Best performing initialization did not converge")
@pytest.mark.parametrize("kind", PRECISIONS)
def test_the_mixture_takes_scikit_learns_rounds(kind):
    settings = {"covariance_type": kind, "tol": 0, "max_iter": 7, "reg_covar": 1e-3}
    settings |= {"means_init": IRIS[::50], "weights_init": [0.2, 0.3, 0.5]}
    ours, theirs = (
        cls(3, precisions_init=2 * PRECISIONS[kind], **settings).fit(IRIS)
        for cls in (GaussianMixture, mixture.GaussianMixture)
    )
    names = "weights_ means_ covariances_ precisions_ precisions_cholesky_ n_iter_ lower_bounds_"
    for name in names.split():
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-8)
    for method in ["predict", "predict_proba", "score_samples", "score", "bic", "aic"]:
        np.testing.assert_allclose(getattr(ours, method)(IRIS), getattr(theirs, method)(IRIS))


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-6, 0), ([1e-6, 1e3], 0), (1, 1e9)])
@pytest.mark.parametrize("seed", range(3))
def test_default_settings_reach_old_faithfuls_optimum(scale, offset, seed):
    X = FAITHFUL * scale + offset
    model = GaussianMixture(2, random_state=seed).fit(X)
    total = 272 * (model.score(X) + np.log(np.ones(2) * scale).sum())
    assert total == pytest.approx(-1130.26396, abs=1e-4)
    assert sorted(model.weights_) == pytest.approx([0.35587, 0.64413], abs=1e-4)


@pytest.mark.parametrize("kind", PRECISIONS)
def test_narrow_clusters_far_apart_keep_their_own_variance(kind):
    near = np.random.default_rng(0).normal(size=(200, 2))
    model = GaussianMixture(2, covariance_type=kind, random_state=0).fit(np.r_[near, near + 1e5])
    expected = np.cov(near.T, bias=True)
    expected = {"diag": near.var(axis=0), "spherical": near.var(axis=0).mean()}.get(kind, expected)
    np.testing.assert_allclose(model.covariances_ / expected, 1, rtol=1e-8)


def test_float32_rows_keep_their_variance():
    X = np.float32([[20000], [20001], [20002]])
    assert GaussianMixture().fit(X).covariances_.item() == pytest.approx(2 / 3, rel=1e-12)


def test_blanks_are_summed_out():
    X = np.where(np.random.default_rng(0).random(FAITHFUL.shape) < 0.15, np.nan, FAITHFUL)
    model = GaussianMixture(2, n_init=2, random_state=0).fit(X)
    assert sorted(model.weights_) == pytest.approx([0.356, 0.644], abs=0.03)
    assert model.score(X) == pytest.approx(model.lower_bound_)
    joint = model.weights_ * stats.norm.pdf(
        70, model.means_[:, 1], model.covariances_[:, 1, 1] ** 0.5
    )
    rows = [[np.nan, 70], [np.nan, np.nan]]
    np.testing.assert_allclose(model.score_samples(rows), [np.log(joint.sum()), 0], atol=1e-12)
    np.testing.assert_allclose(model.predict_proba(rows), [joint / joint.sum(), model.weights_])


def test_a_sample_has_the_components_moments():
    model = GaussianMixture(2, random_state=0).fit(FAITHFUL)
    X, z = model.sample(40_000)
    assert z.mean() == pytest.approx(model.weights_[1], abs=0.01)
    np.testing.assert_allclose(np.cov(X[z == 1].T), model.covariances_[1], rtol=0.1)


def test_a_far_start_is_put_to_use():
    far = [[3, 70], [1e4, 1e4]]
    model = GaussianMixture(2, means_init=far, random_state=0).fit(FAITHFUL)
    assert 272 * model.lower_bound_ == pytest.approx(-1130.26396, abs=1e-4)
    assert set(KMeans(2, init=far).fit(FAITHFUL).labels_) == {0, 1}


@pytest.mark.parametrize("cls", [GaussianMixture, KMeans])
def test_too_few_distinct_points_give_a_finite_fit_and_a_message(cls):
    X = [[0], [0], [5], [5]]
    with pytest.warns(ConvergenceWarning, match="only 2 distinct"):
        model = cls(3, random_state=0).fit(X)
    assert np.isfinite(model.score(X))
    assert np.isfinite(model.network_["x"].intercept).all()


@pytest.mark.parametrize("kind", ["full", "diag"])
def test_a_constant_column_is_floored_and_changes_nothing_else(kind):
    plain = GaussianMixture(2, covariance_type=kind, random_state=0).fit(FAITHFUL)
    with pytest.warns(ConvergenceWarning, match="no variance.*'x2'"):
        model = GaussianMixture(**plain.get_params()).fit(np.c_[FAITHFUL, np.full(272, 0.1)])
    assert sorted(model.weights_) == pytest.approx(sorted(plain.weights_), abs=1e-4)


@pytest.mark.parametrize(
    ("cls", "name"), [(GaussianMixture, "means_"), (KMeans, "cluster_centers_")]
)
def test_weight_two_is_the_row_twice(cls, name):
    weights = np.random.default_rng(0).integers(0, 3, 150)
    weighted = cls(3, n_init=1, random_state=0).fit(IRIS, sample_weight=weights)
    repeated = cls(3, n_init=1, random_state=0).fit(IRIS.repeat(weights, axis=0))
    np.testing.assert_allclose(getattr(weighted, name), getattr(repeated, name))
    score = weighted.score(IRIS, sample_weight=weights)
    assert score == pytest.approx(repeated.score(IRIS.repeat(weights, axis=0)))


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-6, 0), (1, 1e9)])
def test_k_means_reaches_the_optimum_of_iris_for_every_seed(scale, offset):
    for seed in range(20):
        model = KMeans(3, random_state=seed).fit(IRIS * scale + offset)
        assert model.inertia_ / scale**2 == pytest.approx(78.851441, abs=1e-5)


@pytest.mark.parametrize(("n", "d", "k"), [(60_000, 10, 32), (300, 200, 5), (500, 1, 4), (9, 2, 1)])
def test_k_means_takes_scikit_learns_rounds(n, d, k):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(n, d)), rng.uniform(0.5, 2, n)
    ours, theirs = (
        cls(k, init=X[:k], n_init=1, max_iter=12, tol=0).fit(X, sample_weight=weights)
        for cls in (KMeans, cluster.KMeans)
    )
    for name in ["cluster_centers_", "labels_", "inertia_"]:
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-10)
    for method in ["predict", "transform", "score"]:
        np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-10)
    assert np.diff(ours.network_.trace).min() >= -1e-9


def test_k_means_tells_close_centres_apart_far_from_the_others():
    X = np.random.default_rng(0).normal(size=(300, 2)) + np.repeat([0, 1e10], 150)[:, None]
    model = KMeans(4, init=X[[0, 1, -1, -2]]).fit(X)
    distances = cdist(X, model.cluster_centers_)
    np.testing.assert_array_equal(model.labels_, distances.argmin(axis=1))
    np.testing.assert_allclose(model.transform(X), distances, rtol=1e-10)


def test_the_network_of_k_means_predicts_its_labels():
    rows = bn.datasets.iris().iloc[:, :4]
    model = KMeans(3, random_state=0).fit(rows)
    probs = bn.predict_proba(model.network_, rows, "z").to_numpy()
    np.testing.assert_array_equal(probs.argmax(axis=1), model.labels_)
    assert model.network_["x"].variance == pytest.approx([78.851441 / 600] * 3)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GaussianMixture(151), "n_components"),
        (GaussianMixture(covariance_type="diagonal"), "Did you mean 'diag'"),
        (GaussianMixture(2, means_init=[[0, 0]]), "means_init"),
        (GaussianMixture(precisions_init=[-np.eye(4)]), "precisions_init"),
        (GaussianMixture(reg_covar=-1), "reg_covar"),
        (KMeans(151), "n_clusters"),
        (KMeans(init="kmeans++"), "Unknown init"),
        (KMeans(n_init=0), "n_init"),
    ],
)
def test_bad_settings_are_refused_by_name(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(IRIS)


def test_the_mixture_refuses_infinity_and_a_blank_column():
    for column, message in [(np.inf, "infinity.*'x2'"), (np.nan, "'x2' is missing")]:
        with pytest.raises(ValueError, match=message):
            GaussianMixture().fit(np.c_[FAITHFUL, np.full(272, column)])
    with pytest.raises(ValueError, match=r"infinity.*'x1'"):
        GaussianMixture().fit(FAITHFUL).predict([[np.nan, np.inf]])


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_k_means_settles_near_ties_in_full_precision(scale):
    centres = np.random.default_rng(0).normal(size=(2, 30)) * scale
    nudges = np.random.default_rng(1).normal(0, 1e-10, (500, 30)) * scale
    model, X = KMeans(2, init=centres).fit(centres), centres.mean(axis=0) + nudges
    np.testing.assert_array_equal(model.predict(X), cdist(X, centres).argmin(axis=1))


@pytest.mark.parametrize("method", ["predict", "transform", "score"])
@pytest.mark.parametrize("k", [1, 3])
def test_k_means_refuses_one_bad_number_among_many_rows(method, k):
    X = np.random.default_rng(0).normal(size=(4000, 100))
    model = KMeans(k, init=X[:k], max_iter=2).fit(X)
    for bad, message in [(np.nan, "NaN.*'x7'"), (-np.inf, "infinity.*'x7'")]:
        X[2345, 7] = bad
        with pytest.raises(ValueError, match=message):
            getattr(model, method)(X)


AWKWARD = {
    "wide": np.random.default_rng(0).normal(size=(12, 30)),
    "constant column": np.c_[IRIS, np.full(150, 7.0)],
    "one column": IRIS[:, :1],
    "collinear": np.c_[IRIS, 2 * IRIS[:, 0]],
}


@pytest.mark.filterwarnings("ignore:The rows leave no variance")
@pytest.mark.parametrize("shape", AWKWARD)
def test_the_estimators_agree_with_their_networks(shape):
    rows = pd.DataFrame(AWKWARD[shape]).add_prefix("c")
    soft, hard = (cls(2, random_state=0).fit(rows) for cls in (GaussianMixture, KMeans))
    probs = bn.predict_proba(soft.network_, rows, "z")
    np.testing.assert_allclose(soft.predict_proba(rows), probs, atol=1e-12)
    np.testing.assert_allclose(soft.score_samples(rows), bn.log_prob(soft.network_, rows))
    labels = bn.predict_proba(hard.network_, rows, "z").idxmax(axis=1)
    assert hard.predict(rows).tolist() == hard.labels_.tolist() == labels.tolist()


@pytest.mark.parametrize(("cls", "peer"), [(GaussianMixture, mixture), (KMeans, cluster)])
@pytest.mark.parametrize("d", [1, 4])
def test_every_fitted_attribute_has_scikit_learns_shape(cls, peer, d):
    ours, theirs = (
        each(2, random_state=0).fit(IRIS[:, -d:]) for each in (cls, getattr(peer, cls.__name__))
    )
    for name, value in vars(theirs).items():
        if name.endswith("_") and name != "lower_bounds_":
            assert np.shape(getattr(ours, name)) == np.shape(value), name
    assert len(getattr(ours, "lower_bounds_", range(ours.n_iter_))) == ours.n_iter_


@pytest.mark.parametrize(
    "model", [GaussianMixture(4, n_init=1, reg_covar=1e-6), KMeans(9, n_init=1)], ids=repr
)
def test_numpys_global_seed_fixes_the_fit(model):
    labels = []
    for seed in 0, 0, 1:
        np.random.seed(seed)  # noqa: NPY002
        labels.append(model.fit_predict(IRIS).tolist())
    assert labels[0] == labels[1] != labels[2]


@pytest.mark.parametrize("cls", [GaussianMixture, KMeans])
def test_a_tiny_distant_cluster_among_many_rows_is_found(cls):
    X = np.random.default_rng(0).normal(size=(40_000, 2))
    X[:20_000] += 10
    X[:8] += 1000
    assert sorted(np.bincount(cls(3, random_state=0).fit_predict(X))) == [8, 19_992, 20_000]


@pytest.mark.parametrize("kind", PRECISIONS)
def test_means_that_move_a_long_way_keep_their_variances_exact(kind):
    near = np.random.default_rng(0).normal(size=(100, 1))
    start = {"means_init": [[-1e9], [1e9]], "max_iter": 1, "tol": 0}
    start["precisions_init"] = np.full(
        {"full": (2, 1, 1), "tied": (1, 1), "diag": (2, 1), "spherical": 2}[kind], 1e-14
    )
    model = GaussianMixture(2, covariance_type=kind, **start).fit(np.r_[near - 1.01e9, near + 1e9])
    np.testing.assert_allclose(model.covariances_, near.var(), rtol=1e-6)


def test_k_means_is_the_limit_of_em_with_a_small_variance():
    rows, centres = pd.DataFrame(IRIS).add_prefix("c"), IRIS[[0, 60, 120]] + 0.013
    x = bn.LinearGaussian(
        "z",
        columns=list(rows),
        intercept=centres,
        variance=1e-9,
        noise="spherical",
        fixed="variance",
    )
    net = bn.Network({"z": bn.Table(range(3), probs=[1 / 3] * 3), "x": x})
    soft = bn.fit(net, rows, max_iter=3, tol=0)["x"].intercept
    np.testing.assert_allclose(KMeans(3, init=centres, max_iter=3).fit(rows).cluster_centers_, soft)


@pytest.mark.parametrize("kind", PRECISIONS)
def test_precisions_alone_are_where_the_mixture_starts(kind):
    start = {"covariance_type": kind, "precisions_init": 2 * PRECISIONS[kind]}
    model = GaussianMixture(3, max_iter=0, tol=0, random_state=0, **start).fit(IRIS)
    np.testing.assert_allclose(model.precisions_, 2 * PRECISIONS[kind])
