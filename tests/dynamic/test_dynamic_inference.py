"""Filtering, smoothing and decoding, against the unrolled network, statsmodels and hmmlearn."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import GaussianHMM
from numpy.testing import assert_allclose
from scipy.stats import norm
from statsmodels.tsa.statespace.structural import UnobservedComponents

import bnbook as bn

G, T = bn.LinearGaussian, bn.Table


def table(seed, parents=(), k=2):
    parents = dict(parents)
    probs = np.random.default_rng(seed).dirichlet(np.ones(k), tuple(parents.values()))
    return T(range(k), list(parents), probs)


def line(parents, weights, variance=1.0, intercept=0.0, **rest):
    return G(parents, weights=weights, intercept=intercept, variance=variance, **rest)


def normal(mean=0.0, variance=1.0, **rest):
    return G(intercept=mean, variance=variance, **rest)


COVARIANCE = [[1, 0.6], [0.6, 2]]
PAIR = {"columns": ["u", "v"], "variance": COVARIANCE}
# Each is first, step, and the nodes that have no column.
MODELS = {
    "factorial": (
        {"a": table(0), "b": table(1, k=3)},
        {
            "a": table(2, {"a[t-1]": 2}),
            "b": table(3, {"b[t-1]": 3}, 3),
            "x": line(["a", "b"], [1, 2, -2], additive=True),
        },
        ["a", "b"],
    ),
    "coupled": (
        {"a": table(0), "b": table(1, {"a": 2}), "y": table(7)},
        {
            "c": table(6),
            "a": table(2, {"a[t-1]": 2, "b[t-1]": 2, "c": 2}),
            "b": table(3, {"a": 2, "b[t-1]": 2}),
            "y": table(4, {"b": 2, "y[t-1]": 2}),
            "n": bn.Poisson("c", rate=[1, 4]),
        },
        ["a", "c"],
    ),
    "inputs": (
        {"z": table(0)},
        {
            "day": bn.Input(states=[0, 1]),
            "z": table(1, {"z[t-1]": 2, "day": 2, "day[t-1]": 2}),
            "w": G("z", intercept=[0, 2], variance=[1, 3]),
            "x": line("w", [[1], [-1]], intercept=[0, 1], **PAIR),
        },
        ["z", "w"],
    ),
    "lagged emission": (
        {"z": table(0), "x": normal()},
        {
            "z": table(1, {"z[t-1]": 2}),
            "x": G(["z[t-1]", "z"], intercept=[[0, 1], [2, 3]], variance=1),
        },
        ["z"],
    ),
    "noisy-or": (
        {"a": table(0)},
        {
            **{f"c{i}": T([0, 1], probs=[0.9, 0.1]) for i in range(8)},
            "a": bn.NoisyOR(
                [0, 1], ["a[t-1]", *(f"c{i}" for i in range(8))], [0.5] * 9, 0.1, present=1
            ),
        },
        [],
    ),
    "vectors": (
        {"s": normal([1, 2], COVARIANCE, columns=2)},
        {
            "force": bn.Input(),
            "day": bn.Input(states=[0, 1]),
            "s": line(
                ["force", "s[t-1]"], [[1, 0.9, 0.3], [0, -0.2, 0.8]], COVARIANCE, [1, 0], columns=2
            ),
            "x": line(
                ["day", "s"],
                [[[1, 0], [1, 1]], [[2, 1], [0, 1]]],
                intercept=[[0, 5], [1, 2]],
                **PAIR,
            ),
            "y": line(["x", "day"], [1, -1, 3], additive=True),
        },
        ["s"],
    ),
    "two chains": (
        {"z": table(0), "y": normal()},
        {
            "z": table(1, {"z[t-1]": 2}),
            "seen": table(2, {"z": 2}, 3),
            "y": line("y[t-1]", [0.7], intercept=1),
        },
        ["z"],
    ),
}


def example(name, n=7, blanks=0.3):
    first, step, hidden = MODELS[name]
    model, rng = bn.DynamicNetwork(first, step), np.random.default_rng(1)
    inputs = pd.DataFrame({"day": rng.integers(2, size=n), "force": rng.normal(size=n)})
    rows = bn.sample(model, inputs=inputs, seed=2)
    rows = rows.drop(columns=[c for node in hidden for c in model.variable(node).columns])
    blank = rng.random(rows.shape) < blanks
    blank[-1] = blanks > 0
    return model, rows.mask(blank & ~rows.columns.isin(inputs.columns))


def as_evidence(rows):
    return {f"{c}[{t}]": v for c in rows for t, v in enumerate(rows[c]) if pd.notna(v)}


@pytest.mark.parametrize("blanks", [0, 0.3])
@pytest.mark.parametrize("name", MODELS)
def test_every_node_agrees_with_the_unrolled_network(name, blanks):
    model, rows = example(name, blanks=blanks)
    logs = bn.log_prob(model, rows).cumsum()
    for t in 0, 3, len(rows) - 1:
        row = pd.DataFrame([as_evidence(rows[: t + 1])], [0])
        assert logs[t] == pytest.approx(bn.log_prob(model.unroll(t + 1), row)[0])
    net = model.unroll(len(rows))
    for node in (node for node in model.names if not isinstance(model[node], bn.Input)):
        for ask, t in (bn.filtered, 0), (bn.filtered, 4), *((bn.smoothed, t) for t in (0, 3, 6)):
            evidence = as_evidence(rows if ask is bn.smoothed else rows[: t + 1])
            exact = bn.query(net, f"{node}[{t}]", evidence)
            expected = exact if model[node].states else np.append(exact.mean(), exact.std())
            assert_allclose(ask(model, rows, node).loc[t], expected, atol=1e-7)


@pytest.mark.parametrize(
    "name", ["factorial", "coupled", "inputs", "lagged emission", "two chains"]
)
def test_the_best_path_is_that_of_the_unrolled_network(name):
    model, rows = example(name)
    path = bn.most_probable(model, rows)
    best = bn.most_probable(model.unroll(len(rows)), as_evidence(rows))
    assert best.items() <= as_evidence(path).items()


@pytest.mark.parametrize("name", MODELS)
def test_interleaved_sequences_are_answered_apart(name):
    model, rows = example(name, n=9)
    rows = rows.assign(who=[*"babbabacb"]).set_axis([5, 5, 3, 9, 1, 0, 2, 8, 7])
    node = model.carried[-1]
    for ask, rest in (bn.filtered, [node]), (bn.smoothed, [node]), (bn.log_prob, []):
        together = ask(model, rows, *rest, by="who")
        assert together.index.equals(rows.index)
        for who in "abc":
            own = (rows["who"] == who).to_numpy()
            assert_allclose(together[own], ask(model, rows[own], *rest), atol=1e-9)


@pytest.mark.parametrize("name", ["factorial", "coupled", "two chains"])
def test_samples_have_the_exact_marginals(name):
    model = bn.DynamicNetwork(*MODELS[name][:2])
    draws = bn.sample(model, inputs=pd.DataFrame({"who": np.arange(30_000) // 3}), by="who", seed=0)
    assert draws["who"].tolist() == [i // 3 for i in range(30_000)]
    for node in model.names:
        exact, last = bn.query(model.unroll(3), f"{node}[2]"), draws[node][2::3]
        if model[node].states:
            assert_allclose(last.value_counts(normalize=True, sort=False), exact, atol=0.02)
        else:
            assert_allclose([last.mean(), last.std()], [exact.mean(), exact.std()], atol=0.08)


def trend(start=1e6, offset=0.0, scale=1.0):
    first = {"level": normal(offset, start * scale**2), "slope": normal(0, start * scale**2)}
    step = {
        "slope": line("slope[t-1]", [1], 20 * scale**2),
        "level": line(["level[t-1]", "slope[t-1]"], [1, 1], 1500 * scale**2),
        "flow": line("level", [1], 15000 * scale**2),
    }
    return bn.DynamicNetwork(first, step)


@pytest.mark.parametrize(
    ("start", "offset", "scale"), [(1e16, 0, 1), (1e40, 0, 1), (1e16, 1e9, 1), (1e16, 0, 1e-9)]
)
def test_a_diffuse_trend_with_gaps_and_a_forecast_matches_statsmodels(start, offset, scale):
    flow = bn.datasets.nile()["flow"].reindex(range(110)).mask(np.arange(110) // 10 == 3)
    peer = UnobservedComponents(flow, "lltrend", use_exact_diffuse=True).smooth([15000, 1500, 20])
    model, rows = trend(start, offset, scale), (flow * scale + offset).to_frame()
    for ask, means, covariances in [
        (bn.filtered, peer.filtered_state, peer.filtered_state_cov),
        (bn.smoothed, peer.smoothed_state, peer.smoothed_state_cov),
    ]:
        level = ask(model, rows, "level")
        assert_allclose((level["mean"] - offset)[1:] / scale, means[0, 1:], rtol=1e-7)
        assert_allclose(level["sd"][1:] / scale, covariances[0, 0, 1:] ** 0.5, rtol=1e-7)
    logs = bn.log_prob(model, rows) + np.log(scale) * flow.notna()
    assert_allclose(logs[2:], peer.llf_obs[2:], atol=1e-6)
    assert_allclose(bn.most_probable(model, rows)["level"], level["mean"])


@pytest.mark.parametrize("noise", [1e-12, 1e-24])
def test_a_copy_with_no_noise_gives_a_second_lag(noise):
    first = {"y": normal(), "before": normal()}
    step = {"y": line(["y[t-1]", "before[t-1]"], [0.5, 0.3]), "before": line("y[t-1]", [1], noise)}
    model, y = bn.DynamicNetwork(first, step), np.random.default_rng(0).normal(100, 1, 30)
    rows = pd.DataFrame({"y": y}).reindex(range(32))
    expected = norm.logpdf(y[2:], 0.5 * y[1:-1] + 0.3 * y[:-2])
    assert_allclose(bn.log_prob(model, rows)[2:30], expected, rtol=1e-7)
    ahead = 0.5 * y[-1] + 0.3 * y[-2]
    forecast = [[ahead, 1], [0.5 * ahead + 0.3 * y[-1], 1.25**0.5]]
    assert_allclose(bn.smoothed(model, rows, "y")[30:], forecast, rtol=1e-7)


def hmm(A=((0.9, 0.1), (0.2, 0.8))):
    step = {"z": T([0, 1], "z[t-1]", A), "x": G("z", intercept=[0, 2], variance=[1, 1])}
    return bn.DynamicNetwork({"z": T([0, 1], probs=[0.5, 0.5])}, step)


def test_a_hundred_thousand_steps_match_hmmlearn():
    peer = GaussianHMM(2)
    peer.startprob_, peer.transmat_ = np.array([0.5, 0.5]), np.array(hmm()["z"].probs)
    peer.means_, peer.covars_ = np.array([[0.0], [2]]), np.ones((2, 1))
    rows = pd.DataFrame({"x": np.random.default_rng(0).normal(1, 1.5, 100_000)})
    assert bn.log_prob(hmm(), rows).sum() == pytest.approx(peer.score(rows))
    assert_allclose(bn.smoothed(hmm(), rows, "z"), peer.predict_proba(rows), atol=1e-7)
    assert (bn.most_probable(hmm(), rows)["z"] == peer.predict(rows)).all()


def test_a_state_comes_back_from_beyond_underflow():
    rows = pd.DataFrame({"x": [-4.0] * 500 + [6.0] * 500})
    assert_allclose(bn.smoothed(hmm(np.eye(2)), rows, "z"), 0.5)


def test_an_impossible_sequence_spoils_no_other():
    rows = pd.DataFrame({"z": [0, None, 1, 1, None], "who": [*"aaabb"]})
    logs = bn.log_prob(hmm(np.eye(2)), rows, by="who")
    assert_allclose(np.exp(logs), [0.5, 1, 0, 0.5, 1])
    for ask in bn.filtered, bn.smoothed:
        with pytest.raises(bn.ImpossibleEvidence, match="row 2"):
            ask(hmm(np.eye(2)), rows, "z", by="who")


def switching():
    step = {"z": table(1, {"z[t-1]": 2}), "y": line(["z", "y[t-1]"], [[0.9], [-0.5]])}
    return bn.DynamicNetwork({"z": table(0), "y": normal()}, step)


def test_a_switching_model_is_answered_only_where_it_is_exact():
    rows = pd.DataFrame({"y": [1, 2, -1, 0.5, None]})
    exact = bn.query(switching().unroll(5), "y[4]", as_evidence(rows))
    assert_allclose(bn.smoothed(switching(), rows, "y").loc[4], [exact.mean(), exact.std()])
    with pytest.raises(ValueError, match=r"switching model.*'z'.*'y'"):
        bn.smoothed(switching(), rows.reindex(range(6)), "y")


COUNTS = {"x": line("x[t-1]", [1]), "n": bn.Poisson("x", weights=[1], intercept=0)}
ROWS = pd.DataFrame({"x": [1.0, 2.0], "who": ["a", None]})
WIDE = {f"z{i}": table(i, {f"z{i}[t-1]": 2}) for i in range(30)}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bn.DynamicNetwork({}, {"x": G("x[t-1]")}), "In first, give 'x'"),
        (lambda: bn.DynamicNetwork({"x": G()}, {"x": G("x[t-2]")}), "longer lag"),
        (lambda: bn.DynamicNetwork({"x": G()}, {"x": G("y[t-1]")}), r"'y\[t-1\]'"),
        (lambda: bn.DynamicNetwork({"xx": G()}, {"x": G()}), "Unknown node 'xx'"),
        (lambda: bn.DynamicNetwork({"x": T([0, 1])}, {"x": G()}), "same states"),
        (lambda: bn.DynamicNetwork([], {"x": G()}), "name: CPD"),
        (lambda: bn.smoothed(hmm(), ROWS, "zz"), "Unknown node 'zz'"),
        (lambda: bn.smoothed(hmm(), ROWS[:0], "z"), "no rows"),
        (lambda: bn.smoothed(hmm(), ROWS, "z", by="whom"), "Did you mean 'who'"),
        (lambda: bn.smoothed(hmm(), ROWS, "z", by="who"), "missing in row 1"),
        (lambda: bn.smoothed(hmm().unroll(2), ROWS, "z"), "need a bn.DynamicNetwork"),
        (lambda: bn.log_prob(hmm().unroll(2), ROWS, by="who"), "needs a bn.DynamicNetwork"),
        (lambda: bn.fit(hmm(), ROWS, weights=[1, 2]), "takes no weights"),
        (lambda: bn.smoothed(bn.DynamicNetwork({}, {"x": G()}), ROWS, "x"), "not fitted"),
        (lambda: bn.sample(bn.DynamicNetwork(*MODELS["inputs"][:2]), 3), "input 'day"),
        (
            lambda: bn.log_prob(
                bn.DynamicNetwork({"x": normal()}, COUNTS), pd.DataFrame({"n": [1, 2]})
            ),
            "not linear-Gaussian",
        ),
        (
            lambda: bn.log_prob(bn.DynamicNetwork(dict.fromkeys(WIDE, table(0)), WIDE), ROWS[[]]),
            "too large",
        ),
    ],
)
def test_refusals_name_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("name", ["coupled", "inputs", "vectors"])
def test_a_model_is_saved_whole_and_drawn(name, tmp_path):
    model, rows = example(name)
    bn.write(model, tmp_path / "model.json")
    again = bn.read(tmp_path / "model.json")
    assert (again.names, again.shared) == (model.names, model.shared)
    assert bn.log_prob(again, rows).equals(bn.log_prob(model, rows))
    assert f"{len(model.edges)} edges" in repr(bn.draw(again))


@pytest.mark.parametrize("name", MODELS)
def test_a_round_of_em_is_that_of_the_unrolled_network(name):
    model, rows = example(name, n=120, blanks=0)
    rows = rows.assign(who=np.arange(120) // 3)
    wide = pd.DataFrame([as_evidence(own.drop(columns="who")) for _, own in rows.groupby("who")])
    ours = bn.fit(model, rows, by="who", max_iter=1, tol=0)
    assert_allclose(ours.trace, bn.fit(model.unroll(3), wide, max_iter=1, tol=0).trace)


@pytest.mark.filterwarnings("ignore:EM has not converged")
@pytest.mark.parametrize("tol", [0, 1e-8])
@pytest.mark.parametrize("name", MODELS)
def test_em_with_gaps_never_falls(name, tol):
    model, rows = example(name, n=200, blanks=0.15)
    rows = rows.assign(who=np.arange(200) // 5)
    fitted = bn.fit(model, rows, by="who", max_iter=4, tol=tol)
    assert np.diff(fitted.trace).min() > 0
    assert fitted.trace[-1] == pytest.approx(bn.log_prob(fitted, rows, by="who").sum())


def test_a_released_file_still_opens():
    model = bn.read(Path(__file__).parents[1] / "files" / "released" / "dynamic-2.json")
    rows = pd.DataFrame({"x": [0.1, 2.5, None, 1.0]})
    assert bn.smoothed(model, rows, "z").equals(bn.smoothed(hmm(), rows, "z"))


def test_a_single_step_has_a_path():
    path = bn.most_probable(trend(15000), pd.DataFrame({"flow": [8.0]}))
    assert path.loc[0].to_dict() == pytest.approx({"level": 4, "slope": 0})


EXPLOSIVE = bn.DynamicNetwork({"x": normal()}, {"x": line("x[t-1]", [2]), "y": line("x", [1])})


def test_a_forecast_that_overflows_leaves_the_past_alone():
    rows = pd.DataFrame({"y": [1.0, 2, 4], "run": 0})
    far = pd.concat([rows.reindex(range(1200)).assign(run=0), rows.assign(run=1)])
    found, expected = bn.smoothed(EXPLOSIVE, far, "x", by="run"), bn.smoothed(EXPLOSIVE, rows, "x")
    assert_allclose(found[:3], expected)
    assert_allclose(found[-3:], expected)
    assert_allclose(found["mean"].iloc[12], expected["mean"][2] * 2**10)
    total = bn.log_prob(EXPLOSIVE, rows).sum()
    assert_allclose(bn.log_prob(EXPLOSIVE, far, by="run").sum(), 2 * total)
    with pytest.raises(ValueError, match="explosive"):
        bn.log_prob(EXPLOSIVE, far)


def test_the_keys_of_sequences_may_be_untidy():
    rows = pd.DataFrame({"y": [1.0, 2, 4, 3, 7, 5], "run": list("bababa")})
    expected = pd.concat(bn.log_prob(EXPLOSIVE, own) for _, own in rows.groupby("run")).sort_index()
    spaced = rows.assign(run=["b", "a ", " b", "a", "b", "a"]).rename(columns={"run": " run"})
    for untidy in spaced, rows.set_index("run", drop=False), rows.set_index("run"):
        assert_allclose(bn.log_prob(EXPLOSIVE, untidy, by="run"), expected)
    with pytest.raises(ValueError, match="'run' is missing in row 2"):
        bn.log_prob(EXPLOSIVE, rows.assign(run=["b", "a", " ", "a", "b", "a"]), by="run")
    with pytest.raises(ValueError, match="name of a column"):
        bn.log_prob(EXPLOSIVE, rows, by=rows["run"])


@pytest.mark.parametrize(
    "call",
    [
        lambda model, rows: bn.predict_mean(model, rows, "x"),
        lambda model, rows: bn.query(model, "x", {"y": 1}),
        lambda model, rows: bn.likelihood_weighting(model, {"y": 1}),
        lambda model, rows: bn.posterior(model, rows, draws=100),
        lambda model, rows: bn.kl_divergence(model, model),
        bn.fill_blanks,
        bn.bootstrap,
        bn.summarise,
        bn.weak_prior,
    ],
)
def test_calls_for_independent_rows_name_the_remedy(call):
    with pytest.raises(ValueError, match=r"DynamicNetwork.*bn\.smoothed.*unroll"):
        call(EXPLOSIVE, pd.DataFrame({"y": [1.0, 2, 4]}))


@pytest.mark.parametrize("sd", [1e-6, 1e-8, 1e-10])
@pytest.mark.parametrize("ask", [bn.filtered, bn.smoothed])
def test_a_nearly_exact_total_says_nothing_of_a_negligible_part(ask, sd):
    step = {name: line(f"{name}[t-1]", [0.5]) for name in "abc"}
    step["total"] = line(list("abc"), [sd, 1, 1], sd**2)
    model = bn.DynamicNetwork(dict.fromkeys("abc", normal()), step)
    found = ask(model, pd.DataFrame({"total": [1.0, 2.0, 0.0]}), "a")
    assert_allclose(found["sd"] ** 2, [1, 1 + 1 / 4, 1 + 1 / 4 + 1 / 16], rtol=1e-9)
