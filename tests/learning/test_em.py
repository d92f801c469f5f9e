import io
import itertools
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from oracles import (
    assert_same_parameters,
    enumerated,
    random_mixed_network,
    random_network,
    unfitted,
    with_blanks,
)
from scipy import optimize, stats
from tqdm import tqdm

import bnbook as bn

FAITHFUL = bn.datasets.old_faithful()


def mixture(k=2, **parameters):
    x = bn.LinearGaussian(["z"], columns=list(FAITHFUL), **parameters)
    return bn.Network({"z": bn.Table(range(k), probs=[1 / k] * k if parameters else None), "x": x})


def assert_never_falls(net):
    assert np.diff(net.trace).min() > -1e-9 * max(1, abs(net.trace[-1]))


def test_partly_observed_rows_count():
    rows = pd.DataFrame({"A": list("aaaabbbb"), "B": [*"xxxyy", None, None, None]})
    net = bn.fit(bn.Network.from_edges([("A", "B")]), rows)
    assert net["A"].probs.tolist() == [0.5, 0.5]
    np.testing.assert_allclose(net["B"].probs, [[0.75, 0.25], [0, 1]], atol=1e-6)
    assert net.converged


@pytest.mark.parametrize("seed", range(8))
def test_a_round_gives_the_expected_counts_of_enumeration(seed):
    net = random_network(seed)
    rows = with_blanks(bn.sample(net, 20, seed=seed), 0.4).drop(columns="n0")
    weights = np.random.default_rng(seed).uniform(0.5, 2, 20)
    fitted = bn.fit(net, rows, bn.K2(0.1), weights=weights, max_iter=1, tol=0)
    assert (len(fitted.trace), fitted.converged) == (2, False)
    for name in net:
        joints = [
            enumerated(net, [*net[name].parents, name], dict(row)) for _, row in rows.iterrows()
        ]
        counts = 0.1 + sum(w * p / p.sum() for w, p in zip(weights, joints, strict=True))
        np.testing.assert_allclose(fitted[name].probs, counts / counts.sum(-1, keepdims=True))


@pytest.mark.filterwarnings("ignore:There is no data for", "ignore:The rows leave no variance")
@pytest.mark.parametrize("seed", range(24))
def test_the_objective_never_falls_and_is_the_log_likelihood(seed):
    rng = np.random.default_rng(seed)
    net = random_mixed_network(seed) if seed % 3 else random_network(seed, least_states=2)
    rows, weights = with_blanks(bn.sample(net, 150, seed=seed), 0.3), rng.uniform(0, 2, 150)
    hidden = [parent for parent, _ in net.edges][: seed % 2]
    rows = rows.drop(columns=[column for name in hidden for column in net.variable(name).columns])
    prior = None
    if seed % 4 > 1:
        prior = {name: bn.BDeu(3) if net[name].states else bn.GaussianPrior(2) for name in net}
    fitted = bn.fit(unfitted(net), rows, prior, weights=weights, max_iter=12, tol=0, restarts=2)
    assert len(fitted.trace) == 13
    assert_never_falls(fitted)
    penalty = sum(fitted[name].log_prior(prior[name]) for name in net) if prior else 0
    assert fitted.trace[-1] == pytest.approx(weights @ bn.log_prob(fitted, rows) + penalty)


def test_a_normal_with_blanks_reaches_the_maximum_that_scipy_finds():
    rows = with_blanks((FAITHFUL[:60] - FAITHFUL.mean()) / FAITHFUL.std(), 0.3)
    x = rows.to_numpy()
    both, seen = ~np.isnan(x).any(axis=1), ~np.isnan(x)

    def loss(p):
        root = np.array([[np.exp(p[2]), 0], [p[3], np.exp(p[4])]])
        cov = root @ root.T
        alone = stats.norm(p[:2], np.sqrt(np.diag(cov))).logpdf(x[~both])[seen[~both]]
        return -stats.multivariate_normal(p[:2], cov).logpdf(x[both]).sum() - alone.sum()

    best = optimize.minimize(loss, np.zeros(5))
    first, second = rows
    as_vector = bn.Network({"x": bn.LinearGaussian(columns=list(rows))})
    as_chain = bn.Network({first: bn.LinearGaussian(), second: bn.LinearGaussian([first])})
    for net in as_vector, as_chain:
        assert bn.fit(net, rows, tol=1e-12).trace[-1] == pytest.approx(-best.fun, abs=1e-7)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), ([1e-6, 1e3], 0), (1, 1e9)])
def test_old_faithful_has_two_kinds_of_eruption(scale, offset):
    net = bn.fit(mixture(), FAITHFUL * scale + offset)
    expected = -1130.26396 - len(FAITHFUL) * np.log(scale).sum()
    assert net.trace[-1] == pytest.approx(expected, abs=1e-4)
    assert sorted(net["z"].probs) == pytest.approx([0.35587, 0.64413], abs=1e-4)


def test_a_component_that_starts_far_away_is_put_to_use():
    start = mixture(intercept=[[3, 70], [1e4, 1e4]], variance=np.eye(2))
    assert bn.fit(start, FAITHFUL).trace[-1] == pytest.approx(-1130.26396, abs=1e-4)


def test_a_component_that_collapses_is_floored_and_reported():
    rows = pd.concat([FAITHFUL, FAITHFUL[:1] * 10])
    start = mixture(intercept=[[3, 70], rows.to_numpy()[-1]], variance=100 * np.eye(2))
    with pytest.warns(UserWarning, match="no variance in 'x' given z = 1"):
        net = bn.fit(start, rows)
    assert np.isfinite(net.trace).all()
    assert_never_falls(net)


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("seed", range(8))
def test_a_few_repeated_rows_do_not_leave_the_components_alike(k, seed):
    net = bn.Network({"z": bn.Table(range(k)), "x": bn.LinearGaussian("z")})
    with pytest.warns(UserWarning, match="no variance"):
        net = bn.fit(net, pd.DataFrame({"x": [0, 0, 5, 5]}), seed=seed)
    steps = bn.query(net, "x").cdf([-0.01, 0.01, 4.99, 5.01])
    assert steps == pytest.approx([0, 0.5, 0.5, 1], abs=1e-6)


def test_a_mixture_of_regressions_needs_no_class_of_its_own():
    def lines(z, **parameters):
        return bn.Network(
            {"x": bn.Input(), "z": z, "y": bn.LinearGaussian(["z", "x"], **parameters)}
        )

    z = bn.Table([0, 1], probs=[0.4, 0.6])
    truth = lines(z, weights=[[-1], [2]], intercept=[1, 1], variance=0.09)
    rows = bn.sample(truth, inputs=pd.DataFrame({"x": np.linspace(-2, 2, 500)}), seed=0)
    net = bn.fit(lines(bn.Table([0, 1])), rows[["x", "y"]])
    assert sorted(net["y"].weights.ravel()) == pytest.approx([-1, 2], abs=0.05)
    assert net.trace[-1] > bn.log_prob(truth, rows[["x", "y"]]).sum()


def test_an_unrolled_chain_learns_its_shared_tables():
    cpds = {"z0": bn.Table([0, 1], probs=[0.5, 0.5])}
    for t in range(8):
        cpds.setdefault(f"z{t}", bn.Table([0, 1], [f"z{t - 1}"], [[0.9, 0.1], [0.2, 0.8]]))
        cpds[f"x{t}"] = bn.LinearGaussian([f"z{t}"], intercept=[-1, 1], variance=0.5)
    shared = [[f"z{t}" for t in range(1, 8)], [f"x{t}" for t in range(8)]]
    truth = bn.Network(cpds, shared)
    rows = with_blanks(bn.sample(truth, 200, seed=0)[shared[1]], 0.1)
    net = bn.fit(unfitted(truth), rows, tol=1e-5, restarts=3)
    assert_never_falls(net)
    assert net.trace[-1] > bn.log_prob(truth, rows).sum()
    assert np.array_equal(net["z1"].probs, net["z7"].probs)
    assert sorted(net["x3"].intercept) == pytest.approx([-1, 1], abs=0.1)


def test_a_shared_state_that_one_step_never_takes_is_not_taken_for_dead():
    cpds = {"z0": bn.Table([0, 1], probs=[0.5, 0.5])}
    for t in range(100):
        cpds.setdefault(f"z{t}", bn.Table([0, 1], [f"z{t - 1}"], [[0.95, 0.05], [0.05, 0.95]]))
        cpds[f"x{t}"] = bn.LinearGaussian([f"z{t}"], intercept=[1100, 850], variance=125**2)
    shared = [[f"z{t}" for t in range(1, 100)], [f"x{t}" for t in range(100)]]
    flows = bn.datasets.nile()["flow"]
    net = bn.fit(bn.Network(cpds, shared), pd.DataFrame([flows.to_numpy()], columns=shared[1]))
    assert net["x0"].intercept == pytest.approx([flows[:28].mean(), flows[28:].mean()], abs=1)


def test_a_node_with_no_blanks_is_fitted_as_if_alone():
    rows = FAITHFUL.assign(waiting=FAITHFUL["waiting"].mask(FAITHFUL["eruptions"] > 4))
    net = bn.Network({"eruptions": bn.LinearGaussian(), "waiting": bn.LinearGaussian("eruptions")})
    fitted, complete = bn.fit(net, rows, tol=1e-13), bn.fit(net, rows.dropna())
    assert fitted["eruptions"].intercept == pytest.approx(rows["eruptions"].mean())
    assert fitted["waiting"].weights == pytest.approx(complete["waiting"].weights, rel=1e-5)
    assert fitted.trace[-1] == pytest.approx(bn.log_prob(fitted, rows).sum())


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize(
    "cpd",
    [
        bn.Softmax(None, ["z", "x"]),
        bn.Tree(None, ["z", "x"], max_depth=3),
        bn.Forest(None, ["z", "x"], n_estimators=3, max_depth=3),
        bn.Poisson(["z"]),
        bn.Poisson(["z", "x"]),
        bn.Uniform(["z"]),
        bn.Kernel(["z", "x"], bandwidth=1),
    ],
    ids=repr,
)
def test_every_kind_of_cpd_takes_part(cpd, hidden):
    rng = np.random.default_rng(0)
    z, x = rng.integers(2, size=(2, 200))
    rows = pd.DataFrame({"z": z, "sign": rng.normal(2 * z), "y": rng.poisson(1 + z + x).clip(1, 3)})
    rows = with_blanks(rows, 0.2).assign(x=x + rng.normal(size=200))
    rows = rows.drop(columns="z") if hidden else rows
    cpds = {"x": bn.LinearGaussian(), "z": bn.Table([0, 1]), "sign": bn.LinearGaussian("z")}
    net = bn.fit(bn.Network(cpds | {"y": cpd}), rows, max_iter=6, tol=0, restarts=2)
    assert_never_falls(net)
    assert net.trace[0] < net.trace[-1] == pytest.approx(bn.log_prob(net, rows).sum())


def test_a_seed_fixes_the_result_and_the_rows_are_left_alone():
    rows = with_blanks(FAITHFUL, 0.1)
    copy = rows.copy()
    traces = [
        bn.fit(mixture(3), rows, max_iter=3, tol=0, restarts=2, seed=s).trace for s in (1, 1, 2)
    ]
    assert traces[0] == traces[1] != traces[2]
    pd.testing.assert_frame_equal(rows, copy)


def test_a_list_of_tables_gives_the_rounds_of_one_table():
    net = random_mixed_network(1)
    rows = with_blanks(bn.sample(net, 900, seed=0), 0.2)
    parts = [rows[:100], rows[100:100], rows[100:]]
    assert_same_parameters(*(bn.fit(net, each, max_iter=3, tol=0) for each in (parts, rows)))
    pair = bn.Network.from_edges([("A", "B")])
    rows = pd.DataFrame({"A": list("bbbbaaaa"), "B": [None, None, "y", "x", *"xxxy"]})
    assert_same_parameters(bn.fit(pair, [rows[:2], rows[2:]]), bn.fit(pair, rows), atol=1e-4)


def test_running_out_of_rounds_is_reported():
    with pytest.warns(UserWarning, match="not converged after 2 rounds"):
        assert not bn.fit(mixture(3), FAITHFUL, max_iter=2).converged


def test_a_node_that_no_row_can_teach_is_refused():
    net = bn.Network({"A": bn.Table(), "cough": bn.Table(["y", "n"], ["A"])})
    with pytest.raises(ValueError, match=r"no column 'cough'.*Did you mean 'coughing'"):
        bn.fit(net, pd.DataFrame({"A": ["a"], "coughing": ["y"]}))
    with pytest.raises(ValueError, match="No descendant is observed"):
        bn.fit(net, pd.DataFrame({"A": ["a"]}), hidden="cough")
    with pytest.raises(ValueError, match="'waiting' is missing in every row"):
        bn.fit(mixture(), FAITHFUL.assign(waiting=np.nan))


def test_a_start_that_rules_out_a_row_names_it():
    rows = pd.DataFrame({"tub": ["no", "yes"], "either": ["no", "no"]})
    with pytest.raises(bn.ImpossibleEvidence, match=r"row 1.*EM starts from"):
        bn.fit(bn.datasets.asia(), rows)


@pytest.mark.parametrize("terminal", [True, False])
def test_a_long_run_shows_a_bar_on_a_terminal_only(terminal, monkeypatch):
    screen, clock = io.StringIO(), itertools.count()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr("tqdm.tqdm", partial(tqdm, disable=False))  # whatever TQDM_DISABLE says
    monkeypatch.setattr("tqdm.std.time", lambda: next(clock))
    bn.fit(mixture(), FAITHFUL, max_iter=8, tol=0, restarts=1)
    assert ("EM" in screen.getvalue()) == terminal


def test_a_gaussian_that_lacks_a_parameter_starts_afresh():
    net = bn.fit(mixture(intercept=0), FAITHFUL + 1000)
    assert net.trace[-1] == pytest.approx(-1130.26396, abs=1e-4)


def test_extrapolation_reaches_the_textbook_maximum_of_a_latent_class_model():
    items = bn.datasets.personality().dropna().iloc[:400, :5]
    net = bn.Network({"z": bn.Table(range(2)), **{name: bn.Table(parents="z") for name in items}})
    start = bn.fit(net, items, bn.K2(), max_iter=1, tol=0, restarts=1)
    quick = bn.fit(start, items, bn.K2())
    textbook = bn.fit(start, items, bn.K2(), max_iter=400, tol=0)
    assert_never_falls(quick)
    assert quick.trace[-1] == pytest.approx(textbook.trace[-1], abs=1e-4)
    # After the first two, a round is at most three steps of EM, and reaches farther than three.
    assert quick.trace[:3] == pytest.approx(textbook.trace[:3])
    assert quick.trace[2 + 2] > textbook.trace[2 + 6]
