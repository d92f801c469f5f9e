import dataclasses
import itertools
import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal

import bnbook as bn
from bnbook.variables import Data

NOISES = ["full", "tied", "diagonal", "spherical"]
NAMES = ["weights", "intercept", "variance"]
SUBSETS = [fixed for k in range(4) for fixed in itertools.combinations(NAMES, k)]


def node(parents=("c", "x"), **arguments):
    cpd = bn.LinearGaussian(parents, **arguments)
    return bn.Network({"c": bn.Input(states=["a", "b"]), "x": bn.Input(2), "y": cpd})["y"]


def rows(n=60, d=3, seed=0):
    rng = np.random.default_rng(seed)
    x, c = rng.normal(size=(n, 2)), np.arange(n) % 2
    y = x @ rng.normal(size=(2, d)) + rng.normal(size=(n, d)) @ rng.normal(size=(d, d)) + c[:, None]
    return Data(n, {"c": c, "x": x, "y": y}, rng.uniform(0.5, 2, n))


def with_y(data, y):
    return dataclasses.replace(data, values={**data.values, "y": y})


def fitted(cpd, data, prior=None):
    return cpd.maximise(cpd.statistics(data), prior, np.random.default_rng(0))


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("parents", [["c"], ["c", "x"]])
@pytest.mark.parametrize(("offset", "apart"), [(0, 0), (1e9, 0), (0, 1e5)])
def test_densities_agree_with_scipy(noise, parents, offset, apart):
    data = rows()
    data = with_y(data, data.values["y"] + offset + apart * data.values["c"][:, None])
    cpd = fitted(node(parents, columns=3, noise=noise), data)
    x, y = cpd.features(data), data.values["y"]
    expected = np.transpose(
        [
            multivariate_normal(cov=cov).logpdf(y - mean - x @ slopes.T)
            for slopes, mean, cov in zip(cpd.slopes, cpd.offsets, cpd.covariances, strict=True)
        ]
    )
    tolerance = 1e-5 if offset and "x" in parents else 1e-9
    no_states = Data(60, {"x": data.values["x"], "y": y})
    assert_allclose(cpd.log_factor(no_states, cpd.cell_parents).T, expected, rtol=tolerance)
    assert_allclose(cpd.log_prob(data), expected[np.arange(60), data.values["c"]], rtol=tolerance)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("n", [0, 1, 128, 129, 40_000])
def test_densities_in_every_cell_ignore_the_layout_of_the_rows(noise, n):
    cpd = fitted(node(["c"], columns=3, noise=noise), rows())
    y = rows(2 * n, 6).values["y"][::2, ::-2]
    expected = np.transpose([cpd.log_prob(Data(n, {"c": np.full(n, c), "y": y})) for c in (0, 1)])
    for laid_out in (
        y,
        np.ascontiguousarray(y),
        np.asfortranarray(y),
        y.astype(">f8"),
    ):
        found = cpd.log_factor(Data(n, {"y": laid_out}), cpd.cell_parents)
        assert_allclose(found.T, expected, rtol=1e-12)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("parents", [["c"], ["c", "x"]])
@pytest.mark.parametrize(("offset", "apart"), [(0, 0), (1e9, 0), (0, 1e7)])
def test_responsibilities_are_the_weights_of_a_copy_in_each_state(noise, parents, offset, apart):
    data, cpd = rows(30_000), node(parents, columns=3, noise=noise)
    c = data.values["c"]
    data = with_y(data, data.values["y"] + offset + apart * c[:, None])
    shares = np.eye(2)[:, c] if apart else np.random.default_rng(0).uniform(size=(2, data.n))
    found = cpd.expected_statistics(data, cpd.cell_parents, shares)
    z = np.c_[cpd.features(data), data.values["y"] - offset]
    for state, weights in enumerate(shares):
        covariance = np.cov(z.T, aweights=weights, ddof=0)
        known = np.eye(z.shape[1], dtype=bool) | (noise in ("full", "tied"))
        assert_allclose(found.weight[state], weights.sum())
        assert_allclose(
            found.mean[state, -3:] - offset, weights @ z[:, -3:] / weights.sum(), atol=1e-6
        )
        assert_allclose(
            (found.scatter[state] / weights.sum())[known], covariance[known], atol=1e-10
        )


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("fixed", SUBSETS)
@pytest.mark.parametrize("prior", [None, bn.GaussianPrior(9), bn.LaplacePrior(9)])
def test_no_nearby_parameters_are_more_probable(noise, fixed, prior):
    d = 1 if isinstance(prior, bn.LaplacePrior) and noise in ("full", "tied") else 3
    start = node(columns=d, noise=noise, weights=0.3, intercept=-1, variance=2, fixed=fixed)
    data, rng = rows(d=d), np.random.default_rng(1)
    best = fitted(start, data, prior)

    def objective(cpd):
        return data.weights @ cpd.log_prob(data) + (cpd.log_prior(prior) if prior else 0)

    for name in NAMES:
        value = getattr(best, name)
        if name in fixed:
            assert_array_equal(value, getattr(start, name))
            continue
        for index, sign in itertools.product(np.ndindex(value.shape), [-1, 1]):
            step = np.zeros(value.shape)
            step[index] = sign * rng.uniform(1e-5, 2e-5)
            step = step + step.mT if name == "variance" and noise in ("full", "tied") else step
            assert objective(best.replace(**{name: value + step})) < objective(best)


@pytest.mark.parametrize("noise", NOISES)
def test_fitting_a_large_sample_recovers_the_parameters(noise):
    truth, data = fitted(node(columns=3, noise=noise), rows()), rows(60_000)
    again = fitted(truth, with_y(data, truth.sample(data, np.random.default_rng(2))))
    for name in NAMES:
        assert_allclose(getattr(again, name), getattr(truth, name), atol=0.06, rtol=0.05)
    mean, variance = truth.moments(data.take(slice(1, 2)))
    assert_allclose(mean[0], truth.intercept[1] + truth.weights[1] @ data.values["x"][1])
    assert_allclose(variance[0], truth.covariances[1].diagonal())


@pytest.mark.parametrize(
    ("noise", "shape", "count"),
    [("full", (2, 3, 3), 12), ("tied", (3, 3), 6), ("diagonal", (2, 3), 6), ("spherical", (2,), 2)],
)
def test_shapes_and_counts(noise, shape, count):
    cpd = fitted(node(columns=3, noise=noise), rows())
    assert (cpd.weights.shape, cpd.intercept.shape, cpd.variance.shape) == (
        (2, 3, 2),
        (2, 3),
        shape,
    )
    assert cpd.n_parameters == 18 + count
    assert node(columns=3, noise=noise, intercept=0, fixed="intercept").n_parameters == 12 + count
    assert node(**cpd.arguments).variance.tolist() == cpd.variance.tolist()


def test_a_standard_normal_has_nothing_to_fit():
    cpd = node([], columns=2, intercept=0, variance=1, fixed=NAMES)
    assert cpd.fitted
    assert (cpd.n_parameters, cpd.parameter_symbols) == (0, ())
    assert_array_equal(cpd.covariances, [np.eye(2)])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"variance": [1, -1]}, "'y' given c = 'b' must be positive"),
        ({"intercept": [np.nan, 0]}, "intercept of 'y' given c = 'a' must be finite"),
        ({"columns": 2, "variance": [[1, 2], [2, 1]]}, "positive definite"),
        ({"columns": 2, "variance": [[1, 0.5], [0, 1]]}, "symmetric"),
        ({"weights": [1, 2, 3]}, r"shape \(2, 2\)"),
        ({"weights": [1, 2]}, "an axis for each discrete parent"),  # by state, or by feature?
        ({"intercept": []}, "must have shape"),
        ({"fixed": "variance"}, "fixed, so give its value"),
        ({"fixed": "mean"}, "Unknown parameter"),
        ({"noise": "diag"}, "Did you mean 'diagonal'"),
        ({"extra_variance": -1}, "must not be negative"),
        ({"basis": 3}, "must be a function"),
        ({"basis": np.sum}, r"must return \(rows, features\)"),
    ],
)
def test_bad_declarations_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        node(**arguments)


def test_a_laplace_prior_needs_independent_noise():
    with pytest.raises(ValueError, match="diagonal"):
        fitted(node(columns=3), rows(), bn.LaplacePrior())


@pytest.mark.parametrize("noise", NOISES)
def test_an_unseen_state_takes_the_pooled_fit(noise):
    data, cpd = rows().take(slice(0, None, 2)), node(columns=3, noise=noise)
    best = fitted(cpd, data)
    assert cpd.unseen(cpd.statistics(data)) == [(1,)]
    alone = fitted(node(["x"], columns=3, noise=noise), data)
    for name in "slopes", "offsets", "covariances":
        assert_allclose(getattr(best, name), getattr(alone, name)[[0, 0]])
    assert not fitted(cpd, data, bn.GaussianPrior()).weights[1].any()


@pytest.mark.parametrize("noise", ["full", "diagonal"])
def test_the_floor_follows_the_units_and_is_reported(noise):
    data, units = rows(), np.array([1e-6, 1, 1e6])
    data.values["y"][1::2, 2] = 4.0
    cpd = node(["c"], columns=["u", "v", "w"], noise=noise)
    plain, scaled = fitted(cpd, data), with_y(data, data.values["y"] * units)
    assert plain.floored.tolist() == [[False] * 3, [False, False, True]]
    assert plain.degenerate() == ["'y' given c = 'b', in the columns 'w'"]
    assert_allclose(fitted(cpd, scaled).log_prob(scaled), plain.log_prob(data), rtol=1e-8)


def test_the_likelihood_at_the_floor_is_not_at_the_mercy_of_rounding():
    data, cpd = rows(), node(["c"], columns=3)
    data.values["y"][:, 2] = data.values["y"][:, :2].sum(axis=1)
    best = data.weights @ fitted(cpd, data).log_prob(data)
    for seed in range(5):
        other = fitted(cpd, data.take(np.random.default_rng(seed).permutation(60)))
        assert_allclose(data.weights @ other.log_prob(data), best, rtol=1e-11)
        wider = other.replace(variance=other.variance * 1.01)
        assert data.weights @ wider.log_prob(data) < best


def test_extra_variance_joins_the_diagonal():
    plain, extra = (fitted(node(columns=3, extra_variance=e), rows()) for e in [None, 0.5])
    assert_allclose(extra.variance, plain.variance + 0.5 * np.eye(3))


def test_float32_values_lose_nothing():
    table = pd.DataFrame({"h": np.float32([20000, 20001, 20002])})
    assert_allclose(bn.fit(bn.Network({"h": bn.LinearGaussian()}), table)["h"].variance, 2 / 3)


def test_a_wide_diagonal_node_needs_no_square_matrix():
    data = with_y(rows(10), np.random.default_rng(0).normal(size=(10, 5000)))
    tracemalloc.start()
    cpd = fitted(node(columns=5000, noise="diagonal"), data)
    cpd.log_prob(with_y(data, cpd.sample(data, np.random.default_rng(0))))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000**2 * 8 / 20


def test_a_polynomial_basis_agrees_with_polyfit():
    table = bn.datasets.motorcycle().set_axis(["x", "y"], axis=1)
    net = bn.Network({"x": bn.Input(), "y": bn.LinearGaussian(["x"], basis=bn.Polynomial(4))})
    cpd = bn.fit(net, table)["y"]
    assert_allclose(np.r_[cpd.intercept, cpd.weights], np.polyfit(table.x, table.y, 4)[::-1])


@pytest.mark.parametrize("basis", [bn.Polynomial(2), bn.RadialBasis(np.eye(2), 0.5)])
def test_bases_survive_json(basis):
    assert type(basis)(**json.loads(json.dumps(dataclasses.asdict(basis)))) == basis


def test_the_labelled_parameters_are_each_group_s_line():
    birds = bn.datasets.penguins().dropna()
    parents = ["sex", "flipper_length_mm", "species"]
    net = bn.Network.from_edges(
        [(parent, "size") for parent in parents],
        {
            "flipper_length_mm": bn.Input(),
            "size": bn.LinearGaussian(columns=["body_mass_g", "bill_depth_mm"]),
        },
    )
    table = bn.fit(net, birds)["size"].to_frame()
    assert list(table) == ["intercept", "flipper_length_mm", "sd"]
    for (sex, species, column), found in table.iterrows():
        group = birds[(birds["sex"] == sex) & (birds["species"] == species)]
        x, y = group["flipper_length_mm"], group[column]
        slope, intercept = np.polyfit(x, y, 1)
        assert list(found) == pytest.approx([intercept, slope, np.std(y - slope * x)])
    assert len(table) == 12


def test_a_lone_gaussian_is_labelled_with_its_mean():
    cpd = bn.Network({"x": bn.LinearGaussian(intercept=3, variance=4)})["x"]
    assert cpd.to_frame().to_dict("index") == {"x": {"mean": 3, "sd": 2}}
    assert "<table" in cpd._repr_html_()
    assert bn.LinearGaussian()._repr_html_() is None


@pytest.mark.parametrize("additive", [False, True])
@pytest.mark.parametrize("columns", [(), ["u", "v", "w"]])
def test_labelled_parameters_are_matched_by_label(columns, additive):
    kind = {"columns": columns, "noise": "diagonal", "additive": additive}
    cpd = fitted(node(**kind), rows(d=len(columns) or 1))
    table = cpd.to_frame().iloc[::-1]
    weights = table[cpd.feature_names[::-1]]
    again = node(weights=weights, intercept=table["intercept"], variance=table["sd"] ** 2, **kind)
    for name in NAMES:
        assert_allclose(getattr(again, name), getattr(cpd, name))


def test_dicts_and_labelled_matrices_are_matched_by_label():
    cpd = node(weights={"x_1": 2, "x_0": 1}, intercept={"b": 5, "a": 4})
    assert (cpd.weights.tolist(), cpd.intercept.tolist()) == ([[1, 2], [1, 2]], [4, 5])
    matrix = pd.DataFrame([[9, 1], [1, 4]], ["v", "u"], ["v", "u"])
    cpd = node([], columns=["u", "v"], variance=matrix, extra_variance={"v": 2, "u": 1})
    assert (cpd.variance.tolist(), cpd.extra_variance.tolist()) == ([[4, 1], [1, 9]], [1, 2])
    with pytest.raises(ValueError, match="x_2"):
        node(weights={"x_2": 2, "x_0": 1})


@pytest.mark.parametrize("kind", [bn.LinearGaussian, bn.Poisson])
def test_a_power_that_rounding_would_lose_is_refused(kind):
    seconds = np.linspace(-1800, 1800, 50)
    rows = pd.DataFrame({"t": seconds + 1.7e9, "y": (20 + 15 * (seconds / 1800) ** 3).round()})
    net = bn.Network({"t": bn.Input(), "y": kind(["t"], basis=bn.Polynomial(3))})
    with pytest.raises(ValueError, match=r"'y' has mean 1.7e\+09 .* lose its power 3. Subtract"):
        bn.fit(net, rows)
    assert bn.fit(net, rows.assign(t=seconds))["y"].weights[2] * 1800**3 > 0.5
