"""BayesianRidge against scikit-learn's, and under a change of units."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import linear_model
from sklearn.datasets import load_diabetes
from sklearn.exceptions import ConvergenceWarning

import bnbook as bn
from bnbook.models import BayesianRidge

X, y = load_diabetes(return_X_y=True)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("rows", [8, 442])
def test_the_same_settings_take_the_same_steps(rows, fit_intercept):
    settings = {"alpha_2": 1e-6, "lambda_2": 1e-6, "alpha_init": 0.01, "lambda_init": 1e-4}
    settings |= {"max_iter": 6, "tol": 1e-300, "fit_intercept": fit_intercept}
    data = X[:rows], y[:rows], np.random.default_rng(0).uniform(1, 2, rows)
    theirs = linear_model.BayesianRidge(compute_score=True, **settings).fit(*data)
    ours = BayesianRidge(**settings | {"tol": 0}).fit(*data)
    for name in ["coef_", "intercept_", "alpha_", "lambda_", "sigma_"]:
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-6, err_msg=name)
    # scikit-learn's last score uses the weights of the round before. The next test checks ours.
    np.testing.assert_allclose(ours.scores_[:-1], theirs.scores_[:-1], 1e-6)
    np.testing.assert_allclose(ours.predict(X, True), theirs.predict(X, True), 1e-6)


def test_the_last_score_is_the_log_evidence():
    model = BayesianRidge(alpha_1=0, lambda_1=0, fit_intercept=False).fit(X[:50], y[:50] - 150)
    covariance = X[:50] @ X[:50].T / model.lambda_ + np.eye(50) / model.alpha_
    expected = stats.multivariate_normal.logpdf(y[:50] - 150, cov=covariance)
    assert model.scores_[-1] == pytest.approx(expected)


@pytest.mark.parametrize(("shift", "factor"), [(0, 1), (1e9, 1), (0, 1e-6)])
def test_the_defaults_agree_in_any_units(shift, factor):
    mean, std = linear_model.BayesianRidge().fit(X, y).predict(X, True)
    found = BayesianRidge().fit(X + shift, y * factor).predict(X + shift, True)
    np.testing.assert_allclose(found, [mean * factor, std * factor], 1e-4)


@pytest.mark.parametrize("rows", [8, 442])
def test_the_network_has_the_same_predictive_distribution(rows, tmp_path):
    table = pd.DataFrame(X).add_prefix("c")
    model, far = BayesianRidge().fit(table[:rows], y[:rows]), 5 * table[-3:]
    mean, std = model.predict(far, return_std=True)
    bn.write(model.network_, tmp_path / "ridge.json")
    for net in model.network_, bn.read(tmp_path / "ridge.json"):
        answer = bn.query(net, "y", {"x": far.iloc[0].to_numpy()})
        np.testing.assert_allclose(np.ravel([answer.mean(), answer.std()]), [mean[0], std[0]])
        scores = bn.log_prob(net, far.assign(y=y[-3:]))
        np.testing.assert_allclose(scores, stats.norm.logpdf(y[-3:], mean, std))


def test_a_saved_network_refits_with_its_settings(tmp_path):
    model = BayesianRidge(lambda_1=30, lambda_2=1e6, fit_intercept=False).fit(X[:50], y[:50])
    bn.write(model.network_, tmp_path / "ridge.json")
    line = bn.fit(bn.read(tmp_path / "ridge.json"), pd.DataFrame(X).add_prefix("x").assign(y=y))[
        "y"
    ]
    theirs = linear_model.BayesianRidge(lambda_1=30, lambda_2=1e6, fit_intercept=False, tol=1e-9)
    np.testing.assert_allclose(line.weights, theirs.fit(X, y).coef_, 1e-5)


def test_stopping_early_is_reported():
    with pytest.warns(ConvergenceWarning, match="not converged after 2 rounds"):
        assert BayesianRidge(max_iter=2).fit(X, y).n_iter_ == 2


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_extreme_units_give_the_same_weights(scale):
    found = BayesianRidge().fit(X * scale, y * scale).coef_
    np.testing.assert_allclose(found, BayesianRidge().fit(X, y).coef_, 1e-4)


@pytest.mark.parametrize(("name", "value"), [("variance", -1.0), ("weights", [1.0, 2.0])])
def test_a_file_with_impossible_parameters_is_refused(name, value, tmp_path):
    path = tmp_path / "ridge.json"
    bn.write(BayesianRidge().fit(X, y).network_, path)
    content = json.loads(path.read_text())
    content["nodes"]["y"][name] = value
    path.write_text(json.dumps(content))
    with pytest.raises(ValueError, match=name):
        bn.read(path)


@pytest.mark.parametrize("unit", [2e4, 1e8])
def test_a_wide_column_does_not_shrink_the_others_away(unit):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2))
    y = X @ [2, 1] + rng.normal(size=1000)
    model = BayesianRidge().fit(X * [1, unit], y)
    assert model.coef_ * [1, unit] == pytest.approx([2, 1], abs=0.1)


def test_repeated_rows_of_a_wide_table_keep_the_nearest_maximum():
    rng = np.random.default_rng(0)
    for _ in range(20):
        X = rng.normal(size=(20, 30)) * np.geomspace(0.1, 10, 30)
        y, counts = rng.normal(0, 5, 20), rng.integers(1, 3, 20)
        nearest = BayesianRidge(alpha_init=1 / y.repeat(counts).var()).fit(X, y, counts)
        assert BayesianRidge().fit(X, y, counts).alpha_ == pytest.approx(nearest.alpha_, rel=1e-4)


def test_a_wide_column_where_there_is_no_noise():
    X = np.random.default_rng(0).normal(size=(50, 2))
    assert BayesianRidge().fit(X * [1, 2e4], X @ [2, 1]).coef_ == pytest.approx([2, 1 / 2e4])
