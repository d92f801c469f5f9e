"""Every estimator fits and answers as its network does, and looks like scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import (
    cluster,
    decomposition,
    discriminant_analysis,
    ensemble,
    linear_model,
    mixture,
    naive_bayes,
    tree,
)
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags

import bnbook as bn
from bnbook import models

# The awkward shapes leave some Gaussians with no variance, and the models rightly say so.
pytestmark = pytest.mark.filterwarnings("ignore:The rows leave no variance")

MODULES = cluster, decomposition, discriminant_analysis, ensemble, linear_model, mixture
PEERS = {
    name: getattr(module, name)
    for module in (*MODULES, naive_bayes, tree)
    for name in models.__all__
    if hasattr(module, name)
}
HMMS = ["CategoricalHMM", "GaussianHMM"]
FACTOR_MODELS = ["PCA", "ProbabilisticPCA", "FactorAnalysis"]
SEEDED = [name for name in models.__all__ if "random_state" in getattr(models, name)().get_params()]
SMALL = {
    "n_components": 2,
    "n_clusters": 2,
    "n_estimators": 5,
    "n_init": 2,
    "reg_param": 0.1,
    "min_categories": 8,
    "alpha": 0.1,
    "max_parents": 1,
    "random_state": 0,
}
SHAPES = ["plain", "wide", "constant column", "one column", "collinear", "wide and constant"]


def small(name, kind=None, **settings):
    model = (kind or getattr(models, name))()
    settings = SMALL | settings
    return model.set_params(**{key: settings[key] for key in settings.keys() & model.get_params()})


def problem(model, shape="plain", classes=3):
    """Return training rows, their targets, and new rows that lack the training rows' pattern."""
    rng = np.random.default_rng(0)
    n, d = (30, 60) if "wide" in shape else (90, 1 if shape == "one column" else 4)
    y = np.arange(n) % classes
    X, new = rng.normal(size=(n, d)) + y[:, None] * rng.normal(size=d), rng.normal(size=(20, d))
    if get_tags(model).input_tags.categorical or isinstance(model, models.CategoricalHMM):
        X, new = (np.abs(rows).clip(0, 3).round() for rows in (X, new))
    if "constant" in shape:
        X[:, 1] = 2
        if "net" in model.get_params():  # a learnt network reads it as a node with one state
            new[:, 1] = 2
    if shape == "collinear":
        X[:, 3] = X[:, 0] + X[:, 1]
    if is_regressor(model):
        y = y + rng.poisson(2, n)
    if d == 1 and type(model).__name__ in [*FACTOR_MODELS, "LinearDiscriminantAnalysis"]:
        model.set_params(n_components=1)
    X, new = (pd.DataFrame(rows).add_prefix("c") for rows in (X, new))
    return X, pd.Series(y, name="y"), new


def names_of(test):
    return [name for name in models.__all__ if test(getattr(models, name)())]


def unfitted(net):
    """Build the network again, with no value for any parameter that is free."""

    def blank(cpd):
        free = set(cpd.parameter_names) - set(cpd.arguments.get("fixed", ()))
        return type(cpd)(**cpd.arguments | dict.fromkeys(free))

    return bn.Network({name: blank(net[name]) for name in net})


def assert_same_parameters(found, expected):
    assert found.edges == expected.edges
    for node in found:
        for name in found[node].parameter_names:
            ours, theirs = (getattr(net[node], name) for net in (found, expected))
            if name in ("root", "trees") or ours is None:
                assert ours == theirs
            else:
                assert_allclose(ours, theirs, rtol=1e-7, atol=1e-10, err_msg=f"{node}: {name}")


# The prior that each estimator's settings in SMALL stand for, given the table of features.
PRIORS = {
    "LinearRegression": lambda X: None,
    "Ridge": lambda X: bn.GaussianPrior(0.1),
    "Lasso": lambda X: bn.LaplacePrior(0.1 * len(X)),
    "BayesianRidge": lambda X: None,
    "LocallyWeightedRegression": lambda X: None,
    "PoissonRegressor": lambda X: bn.GaussianPrior(0.1 * len(X)),
    "LogisticRegression": lambda X: bn.GaussianPrior(1),
    "GaussianNB": lambda X: None,
    "CategoricalNB": lambda X: dict.fromkeys(X, bn.K2(0.1)),
    "DecisionTreeClassifier": lambda X: None,
    "RandomForestClassifier": lambda X: None,
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", PRIORS)
def test_fitting_the_network_gives_the_estimators_fit(name, shape):
    X, y, _ = problem(model := small(name), shape)
    net = model.fit(X, y).network_
    assert_same_parameters(net, bn.fit(unfitted(net), X.assign(y=y), PRIORS[name](X), seed=0))


@pytest.mark.parametrize("shape", SHAPES)
def test_lda_is_its_networks_fit_but_for_a_singular_covariance(shape):
    X, y, _ = problem(model := small("LinearDiscriminantAnalysis"), shape)
    net = model.fit(X, y).network_
    expected = bn.fit(unfitted(net), X.assign(y=y))
    assert_allclose(model.covariance_, expected["x"].variance, atol=1e-9)
    assert expected["x"].floored.any() == (shape not in ("plain", "one column"))
    if expected["x"].floored.any():
        expected = expected.with_cpds({"x": expected["x"].replace(variance=net["x"].variance)})
    assert_same_parameters(net, expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_qda_is_its_networks_fit_scaled_by_reg_param(shape):
    X, y, _ = problem(model := small("QuadraticDiscriminantAnalysis"), shape)
    net = model.fit(X, y).network_
    expected = bn.fit(unfitted(net), X.assign(y=y))
    scaled = expected["x"].replace(variance=0.9 * expected["x"].variance)
    assert_same_parameters(net, expected.with_cpds({"x": scaled}))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", FACTOR_MODELS)
def test_a_factor_model_is_its_networks_fit(name, shape):
    X, _, _ = problem(model := small(name), shape)
    net, (n, d), k = model.fit(X).network_, X.shape, model.n_components
    expected = bn.fit(unfitted(net), X, restarts=SMALL["n_init"], seed=0)
    if name == "PCA":  # it divides by n - 1, and spreads the noise over at most n axes
        W, noise = expected["x"].slopes[0], expected["x"].variance
        lengths = np.linalg.norm(W, axis=0)
        variances = (lengths**2 + noise) * n / (n - 1)
        noise = noise * n / (n - 1) * ((d - k) / (min(n, d) - k) if d > k else 1)
        x = expected["x"].replace(weights=W / lengths * np.sqrt(variances - noise), variance=noise)
        expected = expected.with_cpds({"x": x})
    assert_same_parameters(net, expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_mixture_ends_where_its_networks_fit_does(shape):
    X, _, _ = problem(model := small("GaussianMixture", tol=1e-10, max_iter=5000), shape)
    expected = bn.log_prob(bn.fit(model.fit(X).network_, X, tol=1e-10), X)
    assert_allclose(model.score_samples(X), expected, atol=1e-3)


@pytest.mark.parametrize("shape", SHAPES)
def test_k_means_is_its_networks_fit_to_its_own_labels(shape):
    X, _, _ = problem(model := small("KMeans", tol=0), shape)
    net = model.fit(X).network_
    expected = bn.fit(unfitted(net), X.assign(z=model.labels_))
    assert_allclose(net["x"].intercept, expected["x"].intercept, atol=1e-12)
    assert_allclose(net["x"].variance, expected["z"].probs @ expected["x"].variance)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", ["NetworkClassifier", "NetworkRegressor"])
def test_a_learnt_network_is_fitted_as_any_other(name, shape):
    X, y, _ = problem(model := small(name), shape)
    net = model.fit(X, y).network_
    smoothing = {node: bn.BDeu() for node in net if net[node].states}
    assert_same_parameters(net, bn.fit(unfitted(net), X.assign(y=y), smoothing))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", names_of(is_classifier))
def test_a_classifier_gives_its_networks_posterior(name, shape):
    X, y, new = problem(model := small(name), shape)
    expected = bn.predict_proba(model.fit(X, y).network_, new, "y")
    assert_allclose(model.predict_proba(new), expected, atol=1e-9)
    assert_allclose(np.exp(model.predict_log_proba(new)), expected, atol=1e-9)
    assert_array_equal(model.predict(new), expected.idxmax(axis=1))
    if hasattr(model, "decision_function"):
        odds = np.exp((scores := model.decision_function(new)) - scores.max(axis=1, keepdims=True))
        assert_allclose(odds / odds.sum(axis=1, keepdims=True), expected, atol=1e-9)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", names_of(is_regressor))
def test_a_regressor_gives_its_networks_mean(name, shape):
    X, y, new = problem(model := small(name), shape)
    found = model.fit(X, y).predict(new)
    if name == "LocallyWeightedRegression":  # it has a network for each query
        each = (
            bn.predict_mean(model.network_at(new.loc[i]), new[i : i + 1], "y") for i in new.index
        )
        expected = pd.concat(each)
    else:
        expected = bn.predict_mean(model.network_, new, "y")
    assert_allclose(found, expected["y"], rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", ["GaussianMixture", "KMeans"])
def test_a_clustering_gives_its_networks_posterior(name, shape):
    X, _, new = problem(model := small(name), shape)
    rows = pd.concat([X, new])
    expected = bn.predict_proba(model.fit(X).network_, rows, "z")
    assert_array_equal(model.predict(rows), expected.idxmax(axis=1))
    if name == "KMeans":
        assert_array_equal(model.transform(rows).argmin(axis=1), expected.idxmax(axis=1))
        assert_array_equal(model.labels_, model.predict(X))
    else:
        assert_allclose(model.predict_proba(rows), expected, atol=1e-9)
        assert_allclose(model.score_samples(rows), bn.log_prob(model.network_, rows))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", FACTOR_MODELS)
def test_a_factor_model_gives_its_networks_density_and_posterior(name, shape):
    X, _, new = problem(model := small(name), shape)
    z, net = model.fit(X).transform(new), model.network_
    if name == "PCA":  # the posterior mean is the projection, shrunk
        variances = model.explained_variance_
        z *= np.sqrt(variances - net["x"].variance) / variances
    assert_allclose(z, bn.predict_mean(net, new, "z"), rtol=1e-6, atol=1e-9)
    assert_allclose(model.score_samples(new), bn.log_prob(net, new))


@pytest.mark.parametrize(
    ("name", "shape"), [("CategoricalHMM", "one column"), *(("GaussianHMM", s) for s in SHAPES)]
)
def test_a_hidden_markov_model_gives_its_networks_posterior(name, shape):
    X = problem(model := small(name), shape)[0].to_numpy()
    X = X.astype(int) if name == "CategoricalHMM" else X
    net, steps = model.fit(X).network_, X[:3]
    columns = [column for t in range(3) for column in net.variable(f"x{t}").columns]
    row = pd.DataFrame(steps.reshape(1, -1), columns=columns)
    assert model.score(steps) == pytest.approx(bn.log_prob(net, row).item())
    expected = np.vstack([bn.predict_proba(net, row, f"z{t}") for t in range(3)])
    assert_allclose(model.predict_proba(steps), expected, atol=1e-9)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("classes", [2, 3])
def test_the_network_of_lda_predicts_as_scikit_learn_does(shape, classes):
    X, y, new = problem(model := models.LinearDiscriminantAnalysis(), shape, classes)
    expected = PEERS["LinearDiscriminantAnalysis"]().fit(X, y).predict_proba(new)
    assert_allclose(bn.predict_proba(model.fit(X, y).network_, new, "y"), expected, atol=1e-8)


@pytest.mark.parametrize("name", PEERS)
def test_scikit_learns_common_settings_are_accepted(name):
    common = {"random_state": 0, "max_iter": 500, "tol": 1e-4, "n_jobs": 1}
    settings = {key: common[key] for key in common.keys() & PEERS[name]().get_params()}
    X, y, _ = problem(model := getattr(models, name)(**settings))
    assert settings.items() <= model.fit(X, y).get_params().items()


@pytest.mark.parametrize("name", SEEDED)
def test_every_kind_of_seed_repeats(name):
    def fitted(seed):
        np.random.seed(0)  # noqa: NPY002
        model = small(name, random_state=seed(), n_components=3, n_clusters=7, max_features=1)
        X, y, _ = problem(model, "one column" if name == "CategoricalHMM" else "plain")
        model.fit(X) if name in HMMS else model.fit(X, y)
        method = next(m for m in ["predict_proba", "transform", "predict"] if hasattr(model, m))
        return getattr(model, method)(X if name in HMMS else X[::-1] + 0.25)

    seeds = lambda: None, lambda: np.random.RandomState(1), lambda: np.random.default_rng(1), int
    for seed in seeds:
        assert_array_equal(fitted(seed), fitted(seed))


def shape_of(value):
    return [np.shape(each) for each in value] if isinstance(value, list) else np.shape(value)


@pytest.mark.filterwarnings("ignore:A column-vector y")
@pytest.mark.parametrize("target", ["two values", "three values", "a frame"])
@pytest.mark.parametrize("name", PEERS)
def test_attributes_and_answers_have_scikit_learns_shapes(name, target):
    settings = {"n_components": 1} if name == "LinearDiscriminantAnalysis" else {}
    ours, peer = small(name, **settings), small(name, PEERS[name], **settings)
    X, y, new = problem(ours, classes=2 if target == "two values" else 3)
    for model in ours, peer:
        model.fit(X, y.to_frame() if target == "a frame" else y)
    histories = {"loglike_", "lower_bounds_", "scores_"}  # as long as the fit was
    shared = [a for a in dir(peer) if a.endswith("_") and a[0] != "_" and a not in histories]
    shared = [a for a in shared if hasattr(ours, a) and hasattr(peer, a)]
    methods = ["predict", "predict_proba", "predict_log_proba", "decision_function", "transform"]
    methods = [m for m in [*methods, "score_samples"] if hasattr(peer, m)]
    with np.errstate(divide="ignore"):
        found, expected = (
            {a: shape_of(getattr(model, a)) for a in shared}
            | {m: shape_of(getattr(model, m)(new)) for m in methods}
            for model in (ours, peer)
        )
    if name == "GaussianNB":  # each column is smoothed in its own units
        expected["epsilon_"] = (X.shape[1],)
    assert found == expected
