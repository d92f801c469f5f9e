"""The conjugate families against numerical integration, SciPy's densities and known values."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import bnbook as bn

ONE_PARAMETER = [
    (bn.Beta(2, 3), stats.beta(2, 3), stats.bernoulli.pmf, [1, 0, 0, 1, 1], (0, 1)),
    (bn.Gamma(2, 0.5), stats.gamma(2, scale=2), stats.poisson.pmf, [0, 3, 1], (0, 60)),
    (
        bn.Pareto(3, 2),
        stats.pareto(3, scale=2),
        lambda x, t: stats.uniform.pdf(x, 0, t),
        [1, 4, 3],
        (4, np.inf),
    ),
]


@pytest.mark.parametrize(("prior", "density", "likelihood", "x", "ends"), ONE_PARAMETER)
def test_closed_forms_match_integrals(prior, density, likelihood, x, ends):
    def joint(theta):
        return density.pdf(theta) * likelihood(x, theta).prod()

    evidence, after = integrate.quad(joint, *ends, epsabs=0)[0], prior.update(x)

    def expected(f, upper=ends[1]):
        return integrate.quad(lambda t: f(t) * joint(t) / evidence, ends[0], upper)[0]

    assert prior.log_evidence(x) == pytest.approx(np.log(evidence))
    assert after.mean() == pytest.approx(expected(lambda t: t))
    assert after.pdf(after.mean()) == pytest.approx(joint(after.mean()) / evidence)
    assert [expected(lambda t: 1, end) for end in after.interval(0.8)] == pytest.approx([0.1, 0.9])
    assert joint(after.mode()) > max(joint(after.mode() * 0.999), joint(after.mode() * 1.001))
    assert stats.kstest(after.sample(4000, seed=0), after.distribution().cdf).pvalue > 0.01
    following = after.predictive()
    if not isinstance(prior, bn.Beta):
        following = following.pmf(1) if isinstance(prior, bn.Gamma) else following.pdf(1)
    assert following == pytest.approx(expected(lambda t: likelihood(1, t)))
    assert repr(prior.update(x[:2]).update(x[2:])) == repr(after)


def test_known_values():
    after = bn.Beta(2, 2).update(heads=3, tails=7)
    assert (after.mode(), after.mean()) == pytest.approx((1 / 3, 5 / 14))
    assert np.exp(bn.Beta(1, 1).log_evidence([1, 0, 0, 1, 1])) == pytest.approx(1 / 60)
    theta = np.linspace(0.001, 0.999, 999)
    assert bn.Beta(3, 2).pdf(theta) == pytest.approx(12 * theta**2 * (1 - theta))
    assert bn.Beta(3, 2).mode() == pytest.approx(2 / 3)
    in_log_odds = bn.Beta(3, 2).pdf(theta) * theta * (1 - theta)
    assert theta[in_log_odds.argmax()] == pytest.approx(3 / 5)
    assert bn.Dirichlet([2, 3, 4]).pdf([0.2, 0.3, 0.5]) == pytest.approx(
        stats.dirichlet.pdf([0.2, 0.3, 0.5], [2, 3, 4])
    )
    assert bn.Beta(1e15, 1e15).log_evidence(heads=3, tails=7) == pytest.approx(10 * np.log(0.5))


def test_hyperparameters_broadcast_over_a_grid_and_groups():
    a, b = np.array([1.0, 2, 5])[:, None, None], np.array([0.5, 3])[:, None]
    heads, counts = np.array([0, 1, 4, 9]), np.arange(8).reshape(4, 2)
    grid = bn.Beta(a, b).log_evidence(heads=heads, tails=9 - heads)
    orders = np.log([1, 9, 126, 1])
    assert grid == pytest.approx(stats.betabinom.logpmf(heads, 9, a, b) - orders)
    assert bn.Gamma(a, b).log_evidence(counts)[2, 1, 3] == pytest.approx(
        bn.Gamma(5, 3).log_evidence([6, 7])
    )
    assert bn.Gamma(a, b).update(counts).sample(7, seed=0).shape == (7, 3, 2, 4)


def test_the_normal_family_matches_integrals():
    y, prior = np.array([1.0, 2.5, 0.3, 4.0]), bn.NormalInverseGamma(1, 2, 3, 4)
    mu, log_var = np.meshgrid(np.linspace(-15, 18, 500), np.linspace(-4, 7, 400))
    var = np.exp(log_var)
    mass = stats.invgamma.pdf(var, 3, scale=4) * stats.norm.pdf(mu, 1, np.sqrt(var / 2)) * var
    mass *= stats.norm.pdf(y[:, None, None], mu, np.sqrt(var)).prod(0) * (33 / 499) * (11 / 399)
    after, weights = prior.update(y), mass / mass.sum()
    assert prior.log_evidence(y) == pytest.approx(np.log(mass.sum()))
    assert after.mean()[1:] == pytest.approx(
        [(weights * mu).sum(), (weights * var).sum()], rel=1e-5
    )
    assert after.predictive().pdf(5) == pytest.approx(
        (weights * stats.norm.pdf(5, mu, var**0.5)).sum()
    )
    assert after.mode().variance == pytest.approx(var.flat[(mass / var).argmax()], rel=0.02)


@pytest.mark.parametrize("known", [None, 0.7])
def test_regression_evidence_is_a_multivariate_density(known):
    rng = np.random.default_rng(0)
    X, y, w, precision = rng.normal(size=(6, 2)), rng.normal(size=6), [1, -1], [[2, 1], [1, 3]]
    prior = bn.NormalInverseGamma(
        1, 2, 3, 4, weights=w, precision=precision, centre=2, variance=known
    )
    mean, shape = (
        1 + (X - 2) @ w,
        np.eye(6) + 1 / 2 + (X - 2) @ np.linalg.inv(precision) @ (X - 2).T,
    )
    oracle = (
        stats.multivariate_normal(mean, known * shape)
        if known
        else stats.multivariate_t(mean, shape * 4 / 3, 6)
    )
    assert prior.log_evidence(y, X) == pytest.approx(oracle.logpdf(y))
    last = prior.update(y[:5], X[:5]).predictive(X[5:]).logpdf(y[5])
    assert prior.log_evidence(y[:5], X[:5]) + last == pytest.approx(oracle.logpdf(y))


@pytest.mark.parametrize("unit", [1e-9, 1e-6, 1e9])
def test_the_evidence_with_a_known_variance_follows_the_units(unit):
    y = np.array([1.0, 2.5, 0.3, 4.0])
    expected = stats.multivariate_normal.logpdf(y, cov=np.eye(4) + 1) - 4 * np.log(unit)
    found = bn.NormalInverseGamma(variance=unit**2).log_evidence(y * unit)
    assert found == pytest.approx(expected, rel=1e-12)


def test_an_overwhelming_prior_pins_the_line_at_its_centre():
    x, y = np.random.default_rng(0).normal(size=(2, 30))
    after = bn.NormalInverseGamma(3, 1e30, 1, 1, precision=1e-30, centre=1.3).update(y, x)
    slope, squares, *_ = np.linalg.lstsq((x - 1.3)[:, None], y - 3)
    assert after.weights == pytest.approx(slope, rel=1e-12)
    assert after.scale == pytest.approx(1 + squares[0] / 2, rel=1e-12)


def test_an_offset_costs_a_flat_prior_no_digits():
    x, y = np.random.default_rng(0).integers(100, size=(2, 30))
    net = bn.Network({"x": bn.Input(), "y": bn.LinearGaussian(["x"])})
    after = bn.posterior(net, pd.DataFrame({"x": x + 1e9, "y": y + 1e9}))["y"]
    assert after.weights == pytest.approx(stats.linregress(x, y).slope, rel=1e-12)


def test_wishart_evidence_is_likelihood_times_prior_over_posterior():
    y, mu, cov = np.random.default_rng(0).normal(size=(7, 3)), np.ones(3), np.eye(3) + 0.3
    prior = bn.NormalInverseWishart([0, 1, 2], 2, 5, np.eye(3) + 1)

    def log_density(belief):
        mean = stats.multivariate_normal.logpdf(mu, belief.location, cov / belief.strength)
        return mean + stats.invwishart.logpdf(cov, belief.dof, belief.scale)

    likelihood = stats.multivariate_normal.logpdf(y, mu, cov).sum()
    after = prior.update(y)
    assert prior.log_evidence(y) == pytest.approx(
        likelihood + log_density(prior) - log_density(after)
    )
    drawn = after.sample(40000, seed=0)
    assert drawn.variance.mean(0) == pytest.approx(
        stats.invwishart.mean(after.dof, after.scale), abs=0.03
    )
    assert np.cov(drawn.intercept.T) == pytest.approx(
        after.mean().variance / after.strength, abs=0.01
    )


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: bn.Beta(0, 1), "a must be positive"),
        (lambda: bn.Beta(0.5, 2).mode(), "no mode"),
        (lambda: bn.Beta(1, 1).update([3, 7]), "heads="),
        (lambda: bn.Beta(1, 1).interval(90), "level"),
        (lambda: bn.Dirichlet([1, 1]).update([3, 7]), "counts="),
        (lambda: bn.Gamma(1, 1).update([1.5]), "whole"),
        (lambda: bn.Gamma(0.5, 1).mode(), "no mode"),
        (lambda: bn.Pareto(1, 1).mean(), "no mean"),
        (lambda: bn.NormalInverseGamma().update([1, np.nan]), "NaN"),
        (lambda: bn.NormalInverseWishart([0, 0, 0], 1, 2, 1).mode(), "dof must exceed 2"),
        (lambda: bn.NormalInverseWishart(0, 1, 4, [[1, 2], [2, 1]]), "positive definite"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(ValueError, match=words):
        call()
