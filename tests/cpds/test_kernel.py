"""The kernel CPD against statsmodels, integration and its own definition."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.nonparametric.kernel_density import KDEMultivariateConditional

import bnbook as bn
from benchmarks.inputs import curve
from bnbook.frames.reading import read_rows


def wave(n=80, seed=0):
    rng = np.random.default_rng(seed)
    x, g = rng.normal(size=n), rng.integers(0, 2, n)
    return pd.DataFrame({"x": x, "g": g, "y": np.sin(2 * x) + g + rng.normal(0, 0.3, n)})


def fitted(rows, parents="x", weights=None, states=(0, 1), **options):
    cpds = {"x": bn.Input(), "g": bn.Input(states=states), "y": bn.Kernel(parents, **options)}
    return bn.fit(bn.Network(cpds), rows, weights=weights)


def test_densities_match_statsmodels():
    rows, new = wave().eval("z = x * y"), wave(20, 1).eval("z = x * y")
    net = fitted(rows, ["g", "x"], columns=["y", "z"], bandwidth=[0.3, 0.4, 0.5])
    peer = KDEMultivariateConditional(
        rows[["y", "z"]], rows[["x", "g"]], "cc", "cu", bw=[0.4, 0.5, 0.3, 0], rng=0
    )
    assert_allclose(np.exp(bn.log_prob(net, new)), peer.pdf(new[["y", "z"]], new[["x", "g"]]))


def test_the_bandwidth_matches_statsmodels():
    rows = wave(50)
    peer = KDEMultivariateConditional(rows[["y"]], rows[["x"]], "c", "c", bw="cv_ml", rng=0)
    assert_allclose(fitted(rows)["y"].bandwidth, peer.bw[::-1], rtol=0.01)


def test_leaving_one_out_is_refitting_without_it():
    rows, h = wave(12), [0.5, 0.3]
    scores = [
        bn.log_prob(fitted(rows.drop(i), ["x", "g"], bandwidth=h), rows.loc[[i]])
        for i in rows.index
    ]
    assert fitted(rows, ["x", "g"])["y"].leave_one_out(h) == pytest.approx(np.mean(scores))


def test_density_moments_and_samples_agree():
    net, grid = fitted(wave(), ["x", "g"]), np.linspace(-5, 6, 4001)
    rows = pd.DataFrame({"x": 0.4, "g": 1, "y": grid})
    mass = np.exp(np.asarray(bn.log_prob(net, rows))) * (grid[1] - grid[0])
    mean, variance = net["y"].moments(read_rows(net, rows[:1]))
    wanted = [1, mean.item(), variance.item() + mean.item() ** 2]
    assert_allclose([mass.sum(), mass @ grid, mass @ grid**2], wanted)
    inputs = pd.DataFrame({"x": [0.4, -1] * 3000, "g": [1, 0] * 3000})
    draws = bn.sample(net, inputs=inputs, seed=0)["y"][::2]
    assert stats.kstest(draws, lambda y: np.interp(y, grid, mass.cumsum())).pvalue > 0.01


def test_a_weight_repeats_a_row():
    rows, weights = wave(), np.arange(80) % 3
    repeated = fitted(rows.loc[rows.index.repeat(weights)])["y"]
    for name, value in fitted(rows, weights=weights)["y"].arguments.items():
        assert np.array_equal(value, getattr(repeated, name))


def test_the_bandwidth_follows_the_units():
    rows = wave()
    moved = fitted(rows.assign(x=rows["x"] + 1e9, y=rows["y"] * 1e-6))["y"]
    assert_allclose(moved.bandwidth, fitted(rows)["y"].bandwidth * [1, 1e-6], rtol=1e-4)


@pytest.mark.parametrize("parents", [(), "x"])
def test_ties_make_no_spikes(parents):
    assert 0.499 < fitted(wave(300).round({"y": 0}), parents)["y"].bandwidth[-1] < 2


def test_far_from_the_rows_the_nearest_one_speaks():
    rows = wave()
    net, edge = fitted(rows, bandwidth=0.1), rows.loc[rows["x"].idxmax(), "y"]
    far = pd.DataFrame({"x": 1e8, "g": 0, "y": [edge, 1e3]})
    assert_allclose(bn.log_prob(net, far), stats.norm.logpdf(far["y"], edge, 0.1))


def test_an_unseen_state_uses_all_the_rows():
    rows = wave()
    with pytest.warns(UserWarning, match="g = 2"):
        net = fitted(rows, ["x", "g"], states=[0, 1, 2], bandwidth=0.3)
    assert_allclose(
        bn.log_prob(net, rows.assign(g=2)), bn.log_prob(fitted(rows, bandwidth=0.3), rows)
    )


def test_the_arguments_rebuild_it_and_a_new_fit_tunes_again():
    rows, other = wave(), wave(seed=1)
    net = fitted(rows, ["g", "x"])
    copy = net.with_cpds({"y": bn.Kernel(**net["y"].arguments)})
    assert_allclose(bn.log_prob(copy, other), bn.log_prob(net, other))
    assert_allclose(bn.fit(copy, other)["y"].bandwidth, fitted(other, ["g", "x"])["y"].bandwidth)


def test_memory_does_not_grow_with_the_pairs():
    rows = wave(3000)
    net = fitted(rows, bandwidth=0.2)
    data = read_rows(net, rows)
    net["y"].log_prob(data.take(slice(1)))
    tracemalloc.start()
    net["y"].log_prob(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 3000**2 / 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "only one value"),
        ({"bandwidth": 0}, "bandwidth must be positive"),
        ({"bandwidth": [1, 2, 3]}, r"shape \(2,\)"),
        ({"tune": False}, "Give a bandwidth"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(ValueError, match=cause):
        fitted(wave().assign(y=1.0), **options)


def test_on_few_rows_the_search_is_not_stopped_by_a_lower_peak():
    X, y = curve(60, 4)
    net = bn.Network({"x": bn.Input(4), "y": bn.Kernel(["x"])})
    kernel = bn.fit(net, pd.DataFrame(X).add_prefix("x_").assign(y=y))["y"]
    found_by_statsmodels = [0.27264944, 0.26099377, 1.96342458, 0.21121284, 0.46264695]
    assert kernel.leave_one_out() >= kernel.leave_one_out(found_by_statsmodels) - 1e-6


def test_a_labelled_bandwidth_is_matched_by_label():
    kernel = fitted(wave(), bandwidth={"y": 0.2, "x": 0.5})["y"]
    assert_allclose(kernel.bandwidth, [0.5, 0.2])
    assert kernel.leave_one_out(kernel.to_frame()[::-1]) == kernel.leave_one_out()


def test_refitting_on_several_frames_with_blanks_forgets_the_old_points():
    cpds = {"g": bn.Table([0, 1]), "y": bn.Kernel("g", bandwidth=0.3)}
    old, rows = bn.fit(bn.Network(cpds), wave()[["g", "y"]]), wave(seed=1)[["g", "y"]] + [0.0, 50]
    rows.loc[::9, "g"] = np.nan
    assert set(bn.fit(old, [rows[:40], rows[40:]])["y"].points[:, -1]) == set(rows["y"])
