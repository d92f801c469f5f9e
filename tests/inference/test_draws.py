"""A missing number above a softmax, a tree or a Poisson node, against quadrature."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

import bnbook as bn

RISK = bn.Network({
    "group": bn.Table([0, 1], probs=[0.6, 0.4]),
    "x": bn.LinearGaussian(["group"], intercept=[-0.5, 1], variance=1),
    "marker": bn.LinearGaussian(["x"], weights=[1], intercept=0, variance=0.5),
    "y": bn.Softmax([0, 1], ["x"], weights=[1.5], intercept=-0.5),
    "visits": bn.Poisson(["x"], weights=[0.5], intercept=0),
})  # fmt: skip
X = np.linspace(-9, 9, 3601)
PRIOR = np.array([0.6 * stats.norm.pdf(X, -0.5), 0.4 * stats.norm.pdf(X, 1)]) * (X[1] - X[0])
RISKS = expit(1.5 * X - 0.5)


def test_the_refusal_names_draws():
    rows = pd.DataFrame({"x": [1, None], "y": [0, 1]})
    for call in (bn.log_prob, bn.fill_blanks, lambda net, _: bn.query(net, "y")):
        with pytest.raises(ValueError, match="draws="):
            call(RISK, rows)


def test_one_case():
    evidence = {"marker": 1.2, "visits": 3}
    p = PRIOR * stats.norm.pdf(1.2, X, 0.5**0.5) * stats.poisson.pmf(3, np.exp(X / 2))
    p /= p.sum()
    answers = bn.marginals(RISK, evidence, draws=20_000)
    for ask in answers.get, lambda name: bn.query(RISK, name, evidence, draws=20_000):
        assert_allclose(ask("y")[1], p.sum(0) @ RISKS, atol=0.005)
        assert_allclose(ask("group"), p.sum(1), atol=0.01)
        assert_allclose(ask("x").mean(), p.sum(0) @ X, atol=0.02)
        assert_allclose(ask("x").var(), p.sum(0) @ X**2 - (p.sum(0) @ X) ** 2, atol=0.02)
        assert 10_000 < ask("y").attrs["effective_sample_size"] < 20_000
        assert 10_000 < ask("x").effective_sample_size < 20_000
    visits = bn.query(RISK, "visits", do={"group": 1}, draws=20_000)
    assert_allclose(visits.mean(), np.exp(0.5 + 0.125), atol=0.03)


def test_rows():
    rows = pd.DataFrame({"group": [0, None, 1], "x": [None, None, 0.3], "y": [1, 0, None]})
    first, second = PRIOR[0] * RISKS, PRIOR * (1 - RISKS)
    scores = np.exp(bn.log_prob(RISK, rows, draws=20_000))
    assert_allclose(scores, [first.sum(), second.sum(), 0.4 * stats.norm.pdf(0.3, 1)], rtol=0.02)
    means = [first @ X / first.sum(), second.sum(0) @ X / second.sum(), 0.3]
    filled = bn.fill_blanks(RISK, rows, draws=20_000)
    assert_allclose(filled["x"], means, atol=0.03)
    assert filled[["group", "y"]].to_numpy().tolist() == [[0, 1], [0, 0], [1, 0]]
    assert_allclose(bn.predict_mean(RISK, rows, "marker", draws=20_000)["marker"], means, atol=0.03)
    probs = bn.predict_proba(RISK, rows, "y", draws=20_000)
    assert_allclose(probs[1][:2], [first.sum() / 0.6, PRIOR.sum(0) @ RISKS], atol=0.01)
    assert probs[1][2] == pytest.approx(expit(-0.05))
    assert probs.equals(bn.predict_proba(RISK, rows, "y", draws=20_000))
    assert not probs.equals(bn.predict_proba(RISK, rows, "y", draws=20_000, seed=1))
    assert bn.predict_proba(RISK, rows[:0], "y", draws=20).shape == (0, 2)


def test_correlated_numbers_part_of_a_vector_and_a_count_in_between():
    covariance = [[1, 0.8, 0.5], [0.8, 1, 0.3], [0.5, 0.3, 1]]
    net = bn.Network({
        "v": bn.LinearGaussian(columns=3, intercept=0, variance=covariance),
        "n": bn.Poisson(["v"], weights=[0.5, 0.5, 0], intercept=0),
        "y": bn.Softmax([0, 1], ["n"], weights=[1], intercept=-2),
    })  # fmt: skip
    total = stats.norm.pdf(X, 0.4, (0.9 - 0.16) ** 0.5) * (X[1] - X[0])  # of v_0 / 2 + v_1 / 2
    counts = np.arange(300)
    expected = expit(counts - 2) @ stats.poisson.pmf(counts[:, None], np.exp(X)) @ total
    assert_allclose(bn.query(net, "y", {"v_2": 1}, draws=40_000)[1], expected, atol=0.006)


def test_poor_draws_are_reported():
    with pytest.warns(UserWarning, match="effective sample size.*is only"):
        answer = bn.query(RISK, "group", {"visits": 60}, draws=100)
    assert answer.attrs["effective_sample_size"] < 10
    with pytest.raises(ValueError, match=r"too large.*draws"):
        bn.query(RISK, "y", draws=10**10)
    with pytest.raises(ValueError, match="draws must be"):
        bn.query(RISK, "y", draws=0)


def missing_at_random(seed, n):
    """Lose x mostly where the outcome and the other risk factor are both high."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=n)
    x = 0.5 * z + rng.normal(size=n)
    y = (rng.random(n) < expit(x + z - 0.5)).astype(int)
    lost = rng.random(n) < np.where(y, expit(2 * z), 0.1)
    return pd.DataFrame({"z": z, "x": np.where(lost, np.nan, x), "y": y})


def with_outcome(cpd):
    return bn.Network({"z": bn.LinearGaussian(), "x": bn.LinearGaussian(["z"]), "y": cpd})


def test_the_fit_is_unbiased_where_dropping_rows_is_not():
    net, errors = with_outcome(bn.Softmax(parents=["x", "z"])), []
    for seed in range(8):
        rows = missing_at_random(seed, 1500)
        fitted = bn.fit(net, rows, draws=32, tol=1e-6)
        assert fitted.converged
        assert np.diff(fitted.trace).min() > -1e-8
        assert 16 < fitted.effective_sample_size < 32
        fits = fitted["y"], bn.fit(net, rows.dropna())["y"]
        errors.append([np.append(y.weights, y.intercept) - [1, 1, -0.5] for y in fits])
    sampled, dropped = np.abs(np.mean(errors, axis=0))
    assert sampled.max() < 0.08
    assert dropped[1:].min() > 0.6


@pytest.mark.parametrize("kind", [bn.Tree, bn.Poisson])
def test_other_outcomes_get_their_rate_right(kind):
    rows = missing_at_random(0, 600)
    settings = {"max_depth": 2} if kind is bn.Tree else {}
    net = with_outcome(kind(parents=["x", "z"], **settings))
    with pytest.raises(ValueError, match="draws="):
        bn.fit(net, rows)
    fitted = bn.fit(net, [rows[:300], rows[300:]], draws=32, tol=1e-6)
    rate = bn.sample(fitted, 20_000, seed=0)["y"].astype(float).mean()
    assert abs(rate - rows["y"].mean()) < 0.04 < abs(rows.dropna()["y"].mean() - rows["y"].mean())


def test_draws_cannot_fit_a_kernel():
    with pytest.raises(ValueError, match="cannot fit a Kernel"):
        bn.fit(with_outcome(bn.Kernel(["x"])), missing_at_random(0, 50), draws=8)


def test_draws_change_nothing_where_the_fit_is_exact():
    net, rows = with_outcome(bn.LinearGaussian(["x"])), missing_at_random(0, 50)
    assert bn.fit(net, rows, draws=8).trace == bn.fit(net, rows).trace


def test_part_of_a_kernel_vector_is_not_dropped():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
    net = bn.fit(bn.Network({"v": bn.Kernel(columns=["a", "b"], bandwidth=1)}), rows)
    assert bn.log_prob(net, pd.DataFrame({"a": [np.nan], "b": [np.nan]}))[0] == 0
    with pytest.raises(ValueError, match="Only some columns of 'v' are in row 0"):
        bn.log_prob(net, pd.DataFrame({"a": [1.0], "b": [np.nan]}))


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_cause_is_found_when_only_it_explains_the_evidence(seed):
    net = bn.Network(
        {
            "fault": bn.Table(["no", "yes"], probs=[1 - 1e-6, 1e-6]),
            "heat": bn.LinearGaussian(["fault"], intercept=[0, 20], variance=[1, 1]),
            "alarm": bn.Softmax([0, 1], ["heat"], weights=[0.8], intercept=-12),
        }
    )
    heat = np.linspace(-8, 28, 2001)
    joint = [1 - 1e-6, 1e-6] * (stats.norm.pdf(heat, [[0], [20]]) @ expit(0.8 * heat - 12))
    answer = bn.query(net, "fault", {"alarm": 1}, draws=20_000, seed=seed)
    assert answer["yes"] == pytest.approx(joint[1] / joint.sum(), rel=0.1)


def test_a_fit_warns_if_the_draws_fail_in_the_rows_with_large_counts():
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    y = rng.poisson(np.exp(2 + x))
    rows = pd.DataFrame({"x": np.where(y > 10, np.nan, x), "y": y})
    with pytest.warns(UserWarning, match="Raise draws"):
        bn.fit(bn.Network({"x": bn.LinearGaussian(), "y": bn.Poisson(["x"])}), rows, draws=128)


def test_the_error_of_few_draws_does_not_shift_every_answer_of_a_posterior_alike():
    rows = bn.sample(RISK, 2000, seed=0)
    refits = bn.bootstrap(RISK, rows, n=100, prior=bn.K2())
    rough, fine = (refits.draws("y", draws=draws)[1].mean() for draws in (24, 2000))
    assert rough == pytest.approx(fine, abs=0.015)
