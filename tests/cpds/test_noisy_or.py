"""The noisy-OR against its own table, closed forms, and the rows that it generates."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bnbook as bn


def causes(probs, leak=0.02, prior=0.1, states=("no", "yes")):
    names = [f"c{i}" for i in range(len(probs))]
    root = bn.Table(["yes", "no"], probs=[prior, 1 - prior])
    return bn.Network({**dict.fromkeys(names, root), "y": bn.NoisyOR(states, names, probs, leak)})


def written_out(net):
    cpd = net["y"]
    on = np.array(list(itertools.product([True, False], repeat=len(cpd.parents))))
    absent = (1 - cpd.leak) * np.where(on, 1 - cpd.probs, 1).prod(axis=1)
    table = np.column_stack([absent if state == "no" else 1 - absent for state in cpd.states])
    return net.with_cpds({"y": bn.Table(cpd.states, cpd.parents, table.reshape(cpd.family.shape))})


def unfitted(net):
    return net.with_cpds({"y": bn.NoisyOR(parents=net["y"].parents)})


@pytest.mark.parametrize("states", [("no", "yes"), ("yes", "no")])
@pytest.mark.parametrize("count", [3, 10])
def test_it_is_its_table(count, states):
    net = causes(np.linspace(0, 1, count), prior=0.3, states=states)
    table, evidence = written_out(net), {"y": "yes", "c1": "no"}
    expected = bn.marginals(table, evidence)
    for found in bn.marginals(net, evidence), bn.loopy_belief_propagation(net, evidence).marginals:
        assert list(found) == list(expected)
        assert_allclose(list(found.values()), list(expected.values()))
    assert bn.most_probable(net, evidence) == bn.most_probable(table, evidence)
    rows = bn.sample(table, 50, seed=0).mask(np.random.default_rng(0).random((50, count + 1)) < 0.3)
    assert_allclose(bn.log_prob(net, rows), bn.log_prob(table, rows))
    assert_allclose(bn.kl_divergence(net, table), 0, atol=1e-12)
    assert set(net) <= set().union(*bn.junction_tree(net).cliques)


def test_forty_parents():
    probs = np.linspace(0.1, 0.9, 40)
    net, absent = causes(probs, prior=0.03), 0.98 * np.prod(1 - 0.03 * probs)
    posterior = 0.03 * (1 - absent * (1 - probs) / (1 - 0.03 * probs)) / (1 - absent)
    assert_allclose(bn.query(net, "y")["no"], absent)
    assert_allclose([p["yes"] for p in bn.marginals(net, {"y": "yes"}).values()], posterior)
    assert_allclose((bn.sample(net, 20_000, seed=0)["y"] == "no").mean(), absent, atol=0.01)
    assert [n for n, s in bn.most_probable(net, {"y": "yes"}).items() if s == "yes"] == ["c39"]
    samples = bn.likelihood_weighting(net, {"y": "yes"}, n=20_000, seed=0)
    assert_allclose(samples.query("c39")["yes"], posterior[-1], atol=0.01)


def test_fitting_finds_the_maximum():
    net = causes([0.9, 0.4, 0.0, 1.0], prior=0.3)
    rows = bn.sample(net, 5000, seed=0)
    fitted = bn.fit(unfitted(net), rows)
    best, chances = bn.log_prob(fitted, rows).sum(), fitted["y"].to_frame()["y"].to_numpy()
    assert_allclose(chances, [0.02, 0.9, 0.4, 0, 1], atol=0.04)
    for step in np.vstack([np.eye(5), -np.eye(5)]) * 1e-4:
        leak, *probs = (chances + step).clip(0, 1)
        other = fitted.with_cpds({"y": bn.NoisyOR(["no", "yes"], net["y"].parents, probs, leak)})
        assert bn.log_prob(other, rows).sum() <= best + 1e-6


def test_a_prior_adds_successes_and_failures():
    net = bn.Network({"x": bn.Input(states=[0, 1]), "y": bn.NoisyOR([0, 1], ["x"])})
    rows = pd.DataFrame({"x": [0, 0, 0], "y": [0, 0, 1]})
    assert_allclose(bn.fit(net, rows, bn.K2())["y"].to_frame()["y"], [0.4, 0.5], atol=1e-6)
    with pytest.warns(UserWarning, match="There is no data for 'y' given x = 1"):
        bn.fit(net, rows)


@pytest.mark.parametrize("count", [4, 40])
def test_em_with_missing_causes(count):
    net = causes(np.linspace(0.2, 0.9, count), prior=1 / count)
    rows = bn.sample(net, 3000, seed=0)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1)
    fitted = bn.fit(unfitted(net), rows, tol=1e-5)
    assert fitted.nodes == net.nodes
    assert np.diff(fitted.trace).min() > -1e-8
    assert fitted.trace[-1] == pytest.approx(bn.log_prob(fitted, rows).sum())
    assert fitted.trace[-1] > bn.log_prob(net, rows).sum()
    assert np.abs(fitted["y"].probs - net["y"].probs).mean() < 0.08


def test_sensitivity_to_each_cause_and_the_leak():
    chances, question = np.array([0.02, 0.9, 0.4]), ({"c0": "yes"}, {"y": "yes"})
    found = bn.sensitivity(causes(chances[1:]), *question).query("node == 'y'").sort_values("value")
    assert found["parents"].tolist() == [{}, {"c1": "yes"}, {"c0": "yes"}]
    for step, derivative in zip(np.eye(3)[[0, 2, 1]] * 1e-6, found["derivative"], strict=True):
        nets = [causes(own[1:], own[0]) for own in (chances + step, chances - step)]
        high, low = (bn.query(net, "c0", question[1])["yes"] for net in nets)
        assert_allclose(derivative, (high - low) / 2e-6, rtol=1e-6)


def test_labels():
    cpds = {"a": bn.Input(states=["hot", "mild", "cold"]), "b": bn.Input(states=[True, False])}
    y = bn.NoisyOR(["ill", "well"], ["a", "b"], {"b": 0.1, "a": 0.5}, present=["cold", True, "ill"])
    net = bn.Network({**cpds, "y": y})
    assert_allclose(bn.query(net, "y", {"a": "cold", "b": False}), [0.5, 0.5])
    assert_allclose(bn.query(net, "y", {"a": "mild", "b": True}), [0.1, 0.9])


@pytest.mark.parametrize(
    ("cpd", "message"),
    [
        (bn.NoisyOR(["ill", "well"], ["a"], [0.5]), "Which state of 'y' means present"),
        (bn.NoisyOR([0, 1, 2], ["a"], [0.5]), "two states"),
        (bn.NoisyOR([0, 1], ["a"], [1.5]), "from 0 to 1"),
        (bn.NoisyOR([0, 1], ["a"], [0.5, 0.5]), "shape"),
        (bn.NoisyOR([0, 1], ["a"], [0.5], present="yes"), "Unknown state 'yes' of 'a'"),
        (bn.NoisyOR([0, 1], ["a"], [0.5], present=[1]), "for each parent"),
        (bn.NoisyOR([0, 1], ["x"]), "continuous parent"),
    ],
)
def test_refusals(cpd, message):
    with pytest.raises(ValueError, match=message):
        bn.Network({"a": bn.Input(states=[0, 1]), "x": bn.Input(), "y": cpd})


@pytest.mark.parametrize("n", [1e3, 1e7, 1e10])
def test_a_rare_cause_is_fitted_however_many_rows_lack_it(n):
    counts = [0.99 * n, 0.01 * n, 0.2 * n, 0.3 * n, 2, 18]
    rows = pd.DataFrame({"a": [0, 0, 1, 1, 0, 0], "b": [0, 0, 0, 0, 1, 1], "y": [0, 1] * 3})
    net = bn.Network({"a": bn.Table(), "b": bn.Table(), "y": bn.NoisyOR(parents=["a", "b"])})
    found = bn.fit(net, rows, weights=counts)["y"].probs
    assert found == pytest.approx([1 - 0.4 / 0.99, 1 - 0.1 / 0.99], abs=1e-4)
