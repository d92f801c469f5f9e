"""Fitting dynamic networks at default settings, against published values and other libraries."""

import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import GaussianHMM
from numpy.testing import assert_allclose
from statsmodels.tsa.ar_model import AutoReg
from statsmodels.tsa.arima.model import ARIMA

import bnbook as bn

G, T = bn.LinearGaussian, bn.Table
NILE = bn.datasets.nile()


def local_level(start=1e12):
    copy = {"weights": [1], "intercept": 0, "fixed": ["weights", "intercept"]}
    step = {"level": G("level[t-1]", **copy), "flow": G("level", **copy)}
    return bn.DynamicNetwork({"level": G(intercept=0, variance=start)}, step)


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e9, 1), (0, 1e-6)])
def test_the_nile_has_its_published_variances(offset, scale):
    model = bn.fit(local_level(1e30), NILE.assign(flow=NILE["flow"] * scale + offset))
    variances = np.array([model["flow"].variance, model["level"].variance]) / scale**2
    assert_allclose(variances, [15099, 1469.1], rtol=1e-3)
    assert model.first["level"].variance == 1e30


def test_a_forecast_and_a_repeated_sequence_change_no_estimate():
    rows = pd.concat([NILE.reindex(range(110)).assign(river=river) for river in "ab"])
    start = G(intercept=0, variance=1e12, fixed=["intercept", "variance"])
    model = bn.fit(local_level().with_cpds({"level[0]": start}), rows.sort_index(), by="river")
    assert_allclose([model["flow"].variance, model["level"].variance], [15099, 1469.1], rtol=1e-3)


def test_an_autoregression_is_least_squares():
    model = bn.fit(bn.DynamicNetwork({"flow": bn.Input()}, {"flow": G("flow[t-1]")}), NILE)
    peer = AutoReg(NILE["flow"].to_numpy(float), 1).fit()
    assert_allclose([model["flow"].intercept, *model["flow"].weights], peer.params)
    assert bn.log_prob(model, NILE).sum() == pytest.approx(peer.llf)
    forecast = bn.filtered(model, NILE.reindex(range(105)), "flow")["mean"][100:]
    assert_allclose(forecast, peer.forecast(5))


def test_a_model_with_every_parameter_free_converges():
    step = {"level": G("level[t-1]"), "flow": G("level")}
    model = bn.fit(bn.DynamicNetwork({"level": G(intercept=0, variance=1e6)}, step), NILE)
    # It is an ARMA(1, 1) with a free start.
    assert 0 < model.trace[-1] - ARIMA(NILE["flow"] / 1.0, order=(1, 0, 1)).fit().llf < 3


def test_a_hidden_markov_model_reaches_hmmlearns_maximum():
    rows = bn.datasets.old_faithful()
    step = {"z": T(parents="z[t-1]"), "waiting": G("z")}
    model = bn.fit(bn.DynamicNetwork({"z": T(["a", "b"])}, step), rows)
    peer = GaussianHMM(2, n_iter=500, tol=1e-8, covars_prior=0, random_state=0)
    peer.fit(rows[["waiting"]])
    assert model.trace[-1] == pytest.approx(peer.score(rows[["waiting"]]))


def test_a_factorial_model_finds_both_chains():
    half, A = T([0, 1], probs=[0.5, 0.5]), [[0.95, 0.05], [0.1, 0.9]]
    x = G(["a", "b"], additive=True, weights=[2, 5], intercept=0, variance=0.5)
    step = {"a": T([0, 1], "a[t-1]", A), "b": T([0, 1], "b[t-1]", A), "x": x}
    rows = bn.sample(bn.DynamicNetwork({"a": half, "b": half}, step), 1000, seed=0)[["x"]]
    step = {"a": T(parents="a[t-1]"), "b": T(parents="b[t-1]"), "x": G(["a", "b"], additive=True)}
    model = bn.fit(bn.DynamicNetwork({"a": T([0, 1]), "b": T([0, 1])}, step), rows)
    assert_allclose(np.sort(abs(model["x"].weights)), [2, 5], atol=0.15)


def test_a_markov_chain_counts_within_sequences_and_takes_a_prior():
    rows = pd.DataFrame({"sky": [*"ssrrsr"], "town": [1, 1, 1, 2, 2, 2]})
    chain = bn.DynamicNetwork({"sky": T()}, {"sky": T(parents="sky[t-1]")})
    assert_allclose(bn.fit(chain, rows, by="town")["sky"].probs, [[0, 1], [2 / 3, 1 / 3]])
    smooth = bn.fit(chain, rows, bn.K2(), by="town")
    assert_allclose(smooth["sky"].probs, [[1 / 3, 2 / 3], [3 / 5, 2 / 5]])


def test_a_chain_that_is_never_seen_keeps_its_parameters():
    transition = [[0.9, 0.1], [0.2, 0.8]]
    first = {"sky": T(["s", "r"], probs=[0.5, 0.5])}
    chain = bn.DynamicNetwork(first, {"sky": T(["s", "r"], "sky[t-1]", probs=transition)})
    assert_allclose(bn.fit(chain, pd.DataFrame({"sky": [None] * 3}))["sky"].probs, transition)


@pytest.mark.parametrize("kind", [bn.Softmax, bn.Tree])
def test_any_discrete_cpd_can_be_a_transition(kind):
    rng = np.random.default_rng(0)
    heat = rng.normal(size=300)
    rows = pd.DataFrame({"heat": heat, "on": heat + rng.normal(0, 0.2, 300) < 0})
    rows["on"] = rows["on"].astype(object).mask(np.arange(300) % 10 == 5)
    step = {"heat": bn.Input(), "on": kind(parents=["on[t-1]", "heat"])}
    model = bn.fit(bn.DynamicNetwork({"on": T()}, step), rows)
    seen = {f"{c}[{t}]": v for c in rows for t, v in enumerate(rows[c][:8]) if pd.notna(v)}
    assert_allclose(bn.smoothed(model, rows, "on").loc[5], bn.query(model.unroll(8), "on[5]", seen))
    right = bn.most_probable(model, rows)["on"][5::10].to_numpy() == (heat[5::10] < 0)
    assert right.mean() > 0.8


def test_a_hidden_chain_with_several_children_takes_the_unrolled_networks_rounds():
    step = {
        "z": T([0, 1], "z[t-1]", [[0.8, 0.2], [0.3, 0.7]]),
        "heat": G(intercept=0, variance=1),
        "x": G(["z", "heat"], weights=[[1], [-1]], intercept=[0, 2], variance=1),
        "count": bn.Poisson("z", rate=[1, 3]),
    }
    model = bn.DynamicNetwork({"z": T([0, 1], probs=[0.5, 0.5])}, step)
    rows = bn.sample(model, 120, seed=0).drop(columns="z")
    wide = {f"{c}[{t}]": rows[c].to_numpy()[t::4] for c in rows for t in range(4)}
    fitted = bn.fit(model, rows.assign(run=np.arange(120) // 4), by="run", max_iter=3, tol=0)
    expected = bn.fit(model.unroll(4), pd.DataFrame(wide), max_iter=3, tol=0)
    assert_allclose(fitted.trace, expected.trace)
    assert_allclose(fitted["z"].probs, expected["z[1]"].probs)


def test_a_misspelt_column_is_refused():
    step = {"z": T([0, 1], "z[t-1]"), "flow": G("z"), "rain": G("z")}
    with pytest.raises(ValueError, match="'rain' has no column"):
        bn.fit(bn.DynamicNetwork({"z": T()}, step), NILE.assign(rainfall=1.0))
    with pytest.raises(ValueError, match="missing in every row"):
        bn.fit(local_level(), NILE.assign(flow=np.nan))


def test_a_start_whose_states_are_alike_is_left():
    half = [0.5, 0.5]
    step = {"z": T([0, 1], "z[t-1]", [half, half]), "waiting": G("z", intercept=70, variance=99)}
    model = bn.fit(
        bn.DynamicNetwork({"z": T([0, 1], probs=half)}, step), bn.datasets.old_faithful()
    )
    assert_allclose(np.sort(model["waiting"].intercept), [55.4, 80.5], atol=0.1)


def test_a_long_record_keeps_a_symbol_that_its_sample_lacks():
    rng = np.random.default_rng(0)
    high = np.arange(12_000) // 30 % 2
    rows = pd.DataFrame({"x": np.where(rng.random(12_000) < 0.9, high, 1 - high)})
    rows.loc[150, "x"] = 2
    step = {"z": T(parents="z[t-1]"), "x": T(parents="z")}
    model = bn.fit(bn.DynamicNetwork({"z": T([0, 1])}, step), rows)
    assert_allclose(np.sort(model["x"].probs), [[0, 0.1, 0.9]] * 2, atol=0.02)
    assert model["x"].probs[:, 2].max() > 0


@pytest.mark.parametrize("states", [[0, 1, 1], [0, None, 1]])
def test_transitions_need_a_second_step(states):
    model = bn.DynamicNetwork({"z": bn.Table([0, 1])}, {"z": bn.Table([0, 1], "z[t-1]")})
    with pytest.raises(ValueError, match="No sequence has a second step, so 'z'"):
        bn.fit(model, pd.DataFrame({"z": states, "id": [1, 2, 3]}), by="id")


@pytest.mark.parametrize("seed", range(4))
def test_a_few_labels_in_a_long_record_say_which_state_is_which(seed):
    z = np.arange(12_000) // 30 % 2
    rows = pd.DataFrame({"z": z, "y": np.random.default_rng(0).normal(3 * z)})
    rows["z"] = rows["z"].where((rows.index >= 110) & (rows.index < 230))
    model = bn.DynamicNetwork({"z": T([0, 1])}, {"z": T(parents="z[t-1]"), "y": G("z")})
    fitted = bn.fit(model, rows, seed=seed, tol=1e-4)
    assert_allclose(fitted["y"].intercept, [0, 3], atol=0.1)


@pytest.mark.parametrize("kind", [T, bn.Softmax])
def test_an_input_that_never_changes_is_like_none(kind):
    first, z = {"z": T([0, 1], probs=[0.5, 0.5])}, [0, 0, 1, 1, 1, 0, 1, 0, 0, 0]
    rows = pd.DataFrame({"z": z, "u": 0, "x": np.arange(10.0) % 3})
    step = {"u": bn.Input(states=[0]), "z": kind([0, 1], ["z[t-1]", "u"]), "x": G("z")}
    plain = {"z": T([0, 1], "z[t-1]"), "x": G("z")}
    models = [bn.fit(bn.DynamicNetwork(first, each), rows) for each in (step, plain)]
    assert_allclose(*(bn.log_prob(model, rows.drop(columns="z")) for model in models), rtol=1e-6)
