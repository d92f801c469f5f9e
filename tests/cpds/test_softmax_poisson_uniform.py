"""The softmax, Poisson and uniform CPDs in networks."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bnbook as bn
from bnbook.frames.reading import read_rows

GROUPS = pd.DataFrame({"g": list("aabbbc"), "y": [0, 0, 1, 2, 6, 4]})


def grouped(cpd, states="abc"):
    return bn.Network({"g": bn.Input(states=list(states)), "y": cpd})


def mixed(y):
    """A discrete and a continuous parent, which enter in that order."""
    return bn.Network(
        {
            "g": bn.Table(list("abc"), probs=[0.3, 0.3, 0.4]),
            "x": bn.Uniform(["g"], theta=[1, 2, 3]),
            "y": y,
        }
    )


SOFTMAX = bn.Softmax(
    list("uvw"), ["g", "x"], weights=[[1, 0, -1], [0, 1, 0.5], [-1, -1, 0.5]], intercept=[1, 0, -1]
)
POISSON = bn.Poisson(["g", "x"], weights=[0.5, -0.5, 0.3], intercept=1)


def test_warpbreaks_gives_the_coefficients_of_r():
    edges = [("wool", "breaks"), ("tension", "breaks")]
    cpds = {"breaks": bn.Poisson(), "tension": bn.Table(["L", "M", "H"])}
    cpd = bn.fit(bn.Network.from_edges(edges, cpds), bn.datasets.warpbreaks())["breaks"]
    wanted = {
        "intercept": 3.6919631,
        "wool = B": -0.2059884,
        "tension = M": -0.3213204,
        "tension = H": -0.5184885,
    }
    assert cpd.to_frame().iloc[:, 0].to_dict() == pytest.approx(wanted, abs=1e-7)
    assert "tension = H" in cpd._repr_html_()


def test_mtcars_gives_the_coefficients_of_r():
    net = bn.Network({"x": bn.Input(["hp", "wt"]), "am": bn.Softmax(parents="x")})
    found = bn.fit(net, bn.datasets.mtcars())["am"].to_frame().iloc[:, 0]
    assert_allclose(found, [18.8662987, 0.0362556, -8.0834752], atol=1e-7)


def test_scores_match_scipy():
    rows = pd.DataFrame({"g": list("abc"), "x": [0.5, 1.5, 2.5]})
    features = np.column_stack([np.eye(3)[:, 1:], rows["x"]])
    parents = np.log([0.3, 0.3, 0.4]) + stats.uniform.logpdf(rows["x"], scale=[1, 2, 3])
    probs = special.softmax(features @ SOFTMAX.weights.T + SOFTMAX.intercept, axis=1)
    assert_allclose(bn.predict_proba(mixed(SOFTMAX), rows, "y"), probs)
    counts = stats.poisson.logpmf([0, 3, 9], np.exp(features @ POISSON.weights + 1))
    assert_allclose(bn.log_prob(mixed(POISSON), rows.assign(y=[0, 3, 9])), parents + counts)
    assert bn.log_prob(mixed(POISSON), rows.assign(x=2.5)).tolist()[:2] == [-np.inf] * 2


@pytest.mark.parametrize("cpd", [SOFTMAX, POISSON])
def test_fitting_a_sample_recovers_the_parameters(cpd):
    rows = bn.sample(mixed(cpd), 40_000, seed=0)
    net = bn.fit(mixed(cpd.replace(weights=None, intercept=None)), rows)
    assert_allclose(net["y"].weights, cpd.weights, atol=0.08)
    assert_allclose(net["x"].theta, [1, 2, 3], rtol=1e-3)
    again = bn.fit(net, rows)["y"]
    assert again.n_iter == 1 < net["y"].n_iter
    rebuilt = mixed(type(cpd)(**again.arguments))
    assert_allclose(rebuilt["y"].weights, net["y"].weights, atol=1e-7)


@pytest.mark.parametrize("cpd", [SOFTMAX, POISSON])
@pytest.mark.parametrize("prior", [bn.GaussianPrior(3), bn.LaplacePrior(3)])
def test_no_number_of_steps_loses_ground(cpd, prior):
    rows = bn.sample(mixed(cpd), 200, seed=1)
    weights = np.random.default_rng(0).random(200)
    net, scores = mixed(cpd.replace(weights=cpd.weights * 50, max_iter=1)), []
    data = read_rows(net, rows, weights)
    for _ in range(3):
        scores.append(weights @ net["y"].log_prob(data) + net["y"].log_prior(prior))
        with pytest.warns(UserWarning, match="not converged"):
            net = bn.fit(net, rows, {"y": prior}, weights=weights)
    assert scores[0] < scores[1] < scores[2]


@pytest.mark.parametrize("cpd", [SOFTMAX, POISSON])
@pytest.mark.parametrize("name", ["weights", "intercept"])
def test_a_fixed_parameter_stays_and_the_other_is_best(cpd, name):
    rows = bn.sample(mixed(cpd), 300, seed=2)
    net = bn.fit(mixed(cpd.replace(fixed=(name,))), rows)
    assert_allclose(getattr(net["y"], name), getattr(cpd, name))
    (other,) = {"weights", "intercept"} - {name}
    best, rng = getattr(net["y"], other), np.random.default_rng(0)
    for nudge in np.multiply.outer([1e-4, -1e-4], rng.normal(size=best.shape)):
        moved = net.with_cpds({"y": net["y"].replace(**{other: np.asarray(best + nudge)})})
        assert bn.log_prob(moved, rows).sum() < bn.log_prob(net, rows).sum()


def test_a_basis_is_the_same_as_its_columns():
    rows = bn.sample(mixed(POISSON), 300, seed=3).eval("square = x ** 2")
    curved = bn.fit(mixed(bn.Poisson(["g", "x"], basis=bn.Polynomial(2))), rows)["y"]
    plain = mixed(POISSON).with_cpds({"square": bn.Input(), "y": bn.Poisson(["x", "square", "g"])})
    assert_allclose(curved.to_frame(), bn.fit(plain, rows)["y"].to_frame())


def test_free_rates_are_mean_counts_even_if_zero():
    net = bn.fit(grouped(bn.Poisson("g")), GROUPS)
    assert net["y"].to_frame()["rate"].to_dict() == {"a": 0, "b": 3, "c": 4}
    wanted = stats.poisson.logpmf(GROUPS["y"], [0, 0, 3, 3, 3, 4])
    assert_allclose(bn.log_prob(grouped(bn.Poisson(**net["y"].arguments)), GROUPS), wanted)


def test_free_rates_under_a_prior_match_the_regression():
    found = bn.fit(grouped(bn.Poisson("g")), GROUPS, bn.GaussianPrior(2))["y"]
    net = bn.Network({"x": bn.Input(["g_b", "g_c"]), "y": bn.Poisson("x")})
    wanted = bn.fit(net, pd.get_dummies(GROUPS), bn.GaussianPrior(2))["y"]
    assert_allclose(found.rate, np.exp(wanted.intercept + np.append(0, wanted.weights)))
    assert_allclose(grouped(bn.Poisson(**found.arguments))["y"].weights, wanted.weights)


def test_a_mixture_of_poissons():
    z = bn.Table([0, 1], probs=[0.3, 0.7])
    rows = bn.sample(bn.Network({"z": z, "y": bn.Poisson("z", rate=[1, 9])}), 3000, seed=0)
    net = bn.fit(bn.Network({"z": bn.Table([0, 1]), "y": bn.Poisson("z")}), rows[["y"]])
    assert_allclose(np.sort(net["y"].rate), [1, 9], atol=0.2)


@pytest.mark.parametrize("kind", [bn.Poisson, bn.Uniform])
def test_statistics_add(kind):
    net = grouped(kind("g"))
    data = read_rows(net, GROUPS, [1, 2, 0.5, 1, 0, 3])
    whole, first, second = (net["y"].statistics(data.take(s)) for s in np.s_[:, :3, 3:])
    assert_allclose([*vars(first + second).values()], [*vars(whole).values()])
    assert whole.recoded([np.array([3, 0, 1])], [4]).weight.tolist() == [1.5, 3, 0, 3]


@pytest.mark.parametrize(
    ("cpd", "name", "wanted"),
    [(bn.Poisson("g"), "rate", [1, 2.5, 5, 2.4]), (bn.Uniform("g"), "theta", [1, 3, 5, 5])],
)
def test_an_unseen_state_takes_the_fit_to_all_rows(cpd, name, wanted):
    with pytest.warns(UserWarning, match="g = 'd'"):
        net = bn.fit(grouped(cpd, "abcd"), GROUPS.eval("y = y + 1"), weights=[1, 1, 1, 1, 0, 1])
    assert_allclose(getattr(net["y"], name), wanted)


@pytest.mark.parametrize(
    ("cpd", "y", "cause"),
    [
        (bn.Poisson(), -1, "'y' must be counts"),
        (bn.Poisson(), 0.5, "'y' must be counts"),
        (bn.Poisson("g", rate=-1), 1, "must not be negative"),
        (bn.Poisson(rate=3, intercept=0), 1, "disagree"),
        (bn.Poisson("g", weights=[1, 2, 3]), 1, r"shape \(2,\)"),
        (bn.Poisson("g", weights=[]), 1, r"shape \(2,\)"),
        (bn.Poisson("g", fixed="weights"), 1, "'weights' is fixed, so give its value"),
        (bn.Uniform(), -1, "'y' must not be negative"),
        (bn.Uniform("g"), [0, 0, 1, 1, 1, 1], "g = 'a'"),
        (bn.Softmax([0, 1, 2]), [0, 1] * 3, "the class 2"),
        (bn.Softmax(parents="g"), [0, 0, 1, 0, 1, 0], "No finite .* prior"),
    ],
)
def test_refusals(cpd, y, cause):
    with pytest.raises(ValueError, match=cause):
        bn.fit(grouped(cpd), GROUPS.assign(y=y))


@pytest.mark.parametrize("prior", [bn.GaussianPrior(1), bn.LaplacePrior(1)])
@pytest.mark.parametrize("seen", ["ababbb", "aaaaaa"])
def test_under_a_prior_a_state_with_no_rows_gets_half_a_row(prior, seen):
    net = bn.Network({"x": bn.Input(), "y": bn.Softmax(list("abc"), ["x"])})
    rows = pd.DataFrame({"x": np.arange(6.0), "y": list(seen)})
    counts = np.array([seen.count(state) or 0.5 for state in "abc"])
    # At the optimum, the free intercepts make the mean prediction equal the share of the rows.
    predicted = bn.predict_proba(bn.fit(net, rows, prior), rows, "y").mean()
    assert list(predicted) == pytest.approx(counts / counts.sum(), abs=1e-6)
    with pytest.raises(ValueError, match=r"'c'.*GaussianPrior"):
        bn.fit(net, rows)


@pytest.mark.parametrize(
    "cpd", [SOFTMAX, POISSON, bn.Softmax([0, 1], ["g", "x"], weights=[1, 2, 3], intercept=4)]
)
def test_labelled_coefficients_are_matched_by_label(cpd):
    frame = mixed(cpd)["y"].to_frame().iloc[::-1, ::-1]
    parts = {"weights": frame.drop("intercept"), "intercept": frame.loc["intercept"]}
    found = mixed(type(cpd)(**cpd.arguments | parts))["y"]
    assert_allclose(found.to_frame(), mixed(cpd)["y"].to_frame())
    parts["weights"] = parts["weights"].rename({"x": "z"})
    with pytest.raises(ValueError, match="'z'"):
        mixed(type(cpd)(**cpd.arguments | parts))


@pytest.mark.parametrize(("kind", "name"), [(bn.Poisson, "rate"), (bn.Uniform, "theta")])
@pytest.mark.parametrize("form", [dict, pd.Series])
def test_a_labelled_number_for_each_state_is_matched_by_label(kind, name, form):
    cpd = grouped(kind("g", **{name: form({"c": 3, "a": 1, "b": 2})}))["y"]
    assert_allclose(getattr(cpd, name), [1, 2, 3])
    assert_allclose(getattr(grouped(kind("g", **{name: cpd.to_frame()}))["y"], name), [1, 2, 3])
    with pytest.raises(ValueError, match="'c'"):
        grouped(kind("g", **{name: form({"a": 1, "b": 2})}))
