"""Interventions, uncertain evidence, marginal MAP, relevance and sensitivity, by enumeration."""

import itertools
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

import bnbook as bn

ASIA, NONE = bn.datasets.asia(), MappingProxyType({})


def random_network(seed, nodes=6, zeros=0.0):
    rng, cpds = np.random.default_rng(seed), {}
    for i in range(nodes):
        parents = [name for name in cpds if rng.random() < 0.5]
        shape, size = [len(cpds[p].states) for p in parents], int(rng.integers(2, 4))
        probs = rng.dirichlet(np.ones(size), shape)
        probs[(rng.random(probs.shape) < zeros) & (probs < probs.max(-1, keepdims=True))] = 0
        cpds[f"n{i}"] = bn.Table(range(size), parents, probs / probs.sum(-1, keepdims=True))
    return bn.Network(cpds)


def joint(net, weights=NONE, do=NONE, tables=NONE):
    """Multiply the tables out, by the truncated factorisation, and weigh some nodes' states."""
    axes, operands = {name: i for i, name in enumerate(net)}, []
    for name in net:
        if name in do:
            operands += [np.array(net[name].states) == do[name], [axes[name]]]
        else:
            table = tables.get(name, net[name].probs)
            operands += [table, [axes[m] for m in (*net[name].parents, name)]]
    for name, own in weights.items():
        operands += [np.asarray(own, float), [axes[name]]]
    table = np.einsum(*operands, list(axes.values()))
    return table / table.sum()


def margin(net, table, *names):
    return np.einsum(table, range(table.ndim), [net.nodes.index(name) for name in names])


def indicator(net, name, *states):
    return np.isin(net[name].states, states)


@pytest.mark.parametrize("seed", range(4))
def test_any_two_treatments_with_evidence_anywhere(seed):
    net = random_network(seed, nodes=5)
    for one, other, seen in itertools.permutations(net, 3):
        do = {one: 0, other: 1}
        table = joint(net, {seen: indicator(net, seen, 1)}, do)
        answers = bn.marginals(net, {seen: 1}, do=do)
        assert answers.keys() == set(net) - {one, other, seen}
        for name, answer in answers.items():
            assert_allclose(answer, margin(net, table, name))
        for name in *answers, one:
            assert_allclose(bn.query(net, name, {seen: 1}, do=do), margin(net, table, name))


def test_setting_a_number_leaves_its_parents_alone():
    net = bn.Network({
        "z": bn.LinearGaussian(intercept=1, variance=1),
        "x": bn.LinearGaussian(["z"], weights=[2], intercept=0, variance=1),
        "y": bn.LinearGaussian(["x", "z"], weights=[3, -5], intercept=0, variance=1),
    })  # fmt: skip
    for value in 4, 1e8:
        y = bn.query(net, "y", do={"x": value})
        assert_allclose([y.mean(), y.var()], [3 * value - 5, 26])
    assert_allclose(bn.query(net, "z", {"y": 0}, do={"x": 4}).mean(), 1 + 35 / 26)
    rows = bn.sample(net, 20_000, seed=0, do={"x": 4})
    assert_allclose(rows.mean(), [1, 4, 7], atol=0.1)


def test_setting_vectors_counts_inputs_and_shared_nodes():
    link = [[0.9, 0.1], [0.2, 0.8]]
    cpds = {
        "a": bn.Input(states=[0, 1]),
        "b": bn.Table([0, 1], ["a"], link),
        "c": bn.Table([0, 1], ["b"], link),
        "n": bn.Poisson("c", rate=[1, 5]),
        "v": bn.LinearGaussian(["n"], columns=2, weights=1, intercept=0, variance=np.eye(2)),
        "y": bn.LinearGaussian(["v"], weights=[1, 10], intercept=0, variance=1),
    }
    net = bn.Network(cpds, shared=[["b", "c"]])
    assert_allclose(bn.query(net, "c", do={"b": 1}), [0.2, 0.8])
    assert_allclose(bn.query(net, "b", do={"a": 0}), [0.9, 0.1])
    assert_allclose(bn.query(net, "y", do={"n": 3}).mean(), 33)
    assert_allclose(bn.query(net, "y", do={"v": [1, 2]}).mean(), 21)
    rows = bn.sample(net, seed=0, inputs=pd.DataFrame({"a": [0, 1]}), do={"c": 1, "n": 2})
    assert rows[["a", "c", "n"]].to_numpy().tolist() == [[0, 1, 2], [1, 1, 2]]
    with pytest.raises(ValueError, match="whole of 'v'"):
        bn.query(net, "y", do={"v_0": 1})


def test_an_impossible_state_can_be_set():
    do = {"either": "no", "lung": "yes"}
    assert_allclose(bn.query(ASIA, "xray", do=do), [0.05, 0.95])
    assert bn.most_probable(ASIA, do=do)["xray"] == "no"


FINDINGS = {"n5": bn.Likelihood({1: 4, 0: 1}), "n1": {0, 2}, "n4": 1}
UNCERTAIN = next(
    net
    for net in map(random_network, itertools.count())
    if (len(net["n5"].states), len(net["n1"].states)) == (2, 3)
)
WEIGHTS = {"n5": [1, 4], "n1": [1, 0, 1], "n4": indicator(UNCERTAIN, "n4", 1)}


def test_uncertain_evidence_in_exact_answers():
    table, answers = joint(UNCERTAIN, WEIGHTS), bn.marginals(UNCERTAIN, FINDINGS)
    assert list(answers) == ["n0", "n1", "n2", "n3", "n5"]
    for name, answer in answers.items():
        assert_allclose(answer, margin(UNCERTAIN, table, name))
        assert_allclose(bn.query(UNCERTAIN, name, FINDINGS), answer)
    best = dict(zip(UNCERTAIN, np.unravel_index(table.argmax(), table.shape), strict=True))
    assert bn.most_probable(UNCERTAIN, FINDINGS) | {"n4": 1} == best


@pytest.mark.parametrize(
    "method", [bn.rejection_sampling, bn.likelihood_weighting, bn.gibbs_sampling]
)
def test_uncertain_evidence_in_samplers(method):
    table, samples = joint(UNCERTAIN, WEIGHTS), method(UNCERTAIN, FINDINGS, n=50_000, seed=0)
    assert list(samples.rows) == list(UNCERTAIN)
    assert len(samples.marginals) == 5
    for name, answer in samples.marginals.items():
        assert_allclose(answer, margin(UNCERTAIN, table, name), atol=0.03)


@pytest.mark.parametrize("method", [bn.loopy_belief_propagation, bn.mean_field])
def test_uncertain_evidence_in_messages(method):
    root = bn.Table([0, 1, 2], probs=[0.2, 0.3, 0.5])
    findings = {"a": {0, 2}, "b": bn.Likelihood({0: 5, 1: 0, 2: 2})}
    beliefs = method(bn.Network({"a": root, "b": root}), findings).marginals
    assert_allclose(list(beliefs.values()), [[2 / 7, 0, 5 / 7], [0.5, 0, 0.5]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"evidence": {"xray": {"yes": 0.8, "no": 0.2}}}, "ambiguous.*bn.Likelihood"),
        ({"evidence": {"xray": ["yes", "no"]}}, "ambiguous.*a set"),
        ({"evidence": {"xray": set()}}, "needs some states"),
        ({"evidence": {"xray": {"yse"}}}, "Did you mean 'yes'"),
        ({"evidence": {"xrai": {"yes"}}}, "Did you mean 'xray'"),
        ({"evidence": {"xray": bn.Likelihood({"yes": 1})}}, "one number for each"),
        ({"evidence": {"xray": bn.Likelihood({"yes": 0, "no": 0})}}, "probability zero"),
        ({"do": {"xray": {"yes"}}}, "needs one value"),
        ({"do": {"xray": None}}, "none missing"),
        ({"do": {"xray": "yes"}, "evidence": {"xray": "no"}}, "both set by do"),
    ],
)
def test_unclear_conditions_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        bn.query(ASIA, "lung", **arguments)


@pytest.mark.parametrize("value", [-1, np.nan, np.inf, "high"])
def test_a_likelihood_is_a_finite_number(value):
    with pytest.raises(ValueError, match="likelihood of 'yes'"):
        bn.Likelihood({"yes": value, "no": 1})


@pytest.mark.parametrize("seed", range(5))
def test_marginal_map(seed):
    net = random_network(seed)
    table = joint(net, {"n5": indicator(net, "n5", 0)})
    for names in itertools.combinations(net, 3):
        best, own = bn.most_probable(net, {"n5": 0}, targets=names), margin(net, table, *names)
        assert tuple(best) == names
        assert_allclose(own[*best.values()], own.max())


@pytest.mark.parametrize("seed", range(3))
def test_marginal_map_of_many_children_of_one_hidden_node(seed):
    # Summing out the class first would join 40 nodes. Given the class, they are independent.
    rng = np.random.default_rng(seed)
    p = rng.uniform(0.05, 0.95, (40, 2))
    cpds = {f"x{i}": bn.Table([0, 1], ["c"], np.c_[1 - own, own]) for i, own in enumerate(p)}
    net = bn.Network({"c": bn.Table([0, 1], probs=[0.5, 0.5]), **cpds})
    found = pd.DataFrame([bn.most_probable(net, targets=list(cpds))])
    # The best state maximises the likelihood under some mixture of the two classes' log-odds.
    shares = np.linspace(0, 1, 2001)[:, None]
    rivals = np.hstack([shares, 1 - shares]) @ np.log(p / (1 - p)).T > 0
    best = bn.log_prob(net, pd.DataFrame(rivals.astype(int), columns=list(cpds))).max()
    assert_allclose(bn.log_prob(net, found), best)


@pytest.mark.parametrize("seed", range(6))
def test_marginal_map_of_twenty_alarm_nodes_beats_its_neighbours(seed):
    net, evidence = bn.datasets.alarm(), {"BP": "LOW"}
    names = np.random.default_rng(seed).permutation([n for n in net if n != "BP"])[:20].tolist()
    best = bn.most_probable(net, evidence, targets=names) | evidence
    rivals = [best | {name: state} for name in names for state in net[name].states]
    rivals.append({name: (bn.most_probable(net, evidence) | evidence)[name] for name in best})
    scores = bn.log_prob(net, pd.DataFrame([best, *rivals]))
    assert_allclose(scores[0], scores.max())


@pytest.mark.parametrize("seed", range(4))
def test_relevance_is_mutual_information(seed):
    net = random_network(seed, zeros=0.3)
    state = bn.query(net, "n4").idxmax()
    table, found = (
        joint(net, {"n4": indicator(net, "n4", state)}),
        bn.relevance(net, "n2", {"n4": state}),
    )
    assert set(found.index) == set(net) - {"n2", "n4"}
    assert found.is_monotonic_decreasing
    for name, information in found.items():
        pair = margin(net, table, name, "n2")
        apart, used = np.outer(pair.sum(1), pair.sum(0)), pair > 0
        assert_allclose(information, pair[used] @ np.log(pair[used] / apart[used]), atol=1e-12)


def nudged(probs, cell, step):
    table, row = probs.copy(), probs[cell[:-1]].copy()
    row[cell[-1]] = 0
    rest = row if row.any() else 1.0 * (np.arange(len(row)) != cell[-1])
    table[cell[:-1]] -= step * rest / rest.sum()
    table[cell] += step
    return table


@pytest.mark.parametrize("seed", range(6))
def test_sensitivity_matches_finite_differences_even_at_zeros(seed):
    net = random_network(seed, nodes=5, zeros=0.4)
    state = bn.query(net, "n3").idxmax()
    weights = {"n3": indicator(net, "n3", state)}
    found = bn.sensitivity(net, {"n1": 0}, {"n3": state})
    assert len(found) == sum(net[name].probs.size for name in net)
    assert (found["value"] == 0).any()
    for name, parents, own, value, derivative in found.itertuples(index=False):
        cell = (*parents.values(), own)
        ends = [{name: nudged(net[name].probs, cell, step)} for step in (1e-6, -1e-6)]
        high, low = (margin(net, joint(net, weights, tables=end), "n1")[0] for end in ends)
        assert value == net[name].probs[cell]
        assert_allclose(derivative, (high - low) / 2e-6, atol=1e-7, rtol=1e-6)


def test_sensitivity_to_a_shared_table_counts_every_use():
    coin = bn.Table(["H", "T"], probs=[0.3, 0.7])
    net = bn.Network({"a": coin, "b": coin}, shared=[["a", "b"]])
    assert_allclose(bn.sensitivity(net, {"a": "H", "b": "H"})["derivative"], [0.6, -0.6])


def test_sensitivity_refuses_impossible_evidence():
    with pytest.raises(bn.ImpossibleEvidence):
        bn.sensitivity(ASIA, {"xray": "yes"}, {"tub": "yes", "either": "no"})


@pytest.mark.parametrize("sd", [1, 0.01])
def test_the_relevance_of_a_number_is_its_integral(sd):
    net = bn.Network(
        {
            "ill": bn.Table([0, 1], probs=[0.7, 0.3]),
            "test": bn.LinearGaussian(["ill"], intercept=[0, 1.5], variance=[1, sd**2]),
            "visits": bn.Poisson(["ill"], rate=[1, 2]),
        }
    )
    x, step = np.linspace(-9, 9, 100_001, retstep=True)
    logs = np.array([norm.logpdf(x), norm.logpdf(x, 1.5, sd)])
    expected = [0.7, 0.3] @ (np.exp(logs) * (logs - np.log([0.7, 0.3] @ np.exp(logs)))).sum(1)
    with pytest.warns(UserWarning, match="'visits' is NaN. Only a discrete node"):
        found = bn.relevance(net, "ill")
    assert_allclose(found, [expected * step, np.nan], rtol=1e-4)
    with pytest.raises(ValueError, match="Unknown node"):
        bn.relevance(net, ["ill", "test"])


def test_an_event_may_be_an_interval():
    bins = pd.cut([1, 2, 9], 2)
    net = bn.fit(bn.Network({"age": bn.Table()}), pd.DataFrame({"age": bins}))
    pd.testing.assert_frame_equal(
        *(bn.sensitivity(net, {"age": s}) for s in (bins[0], str(bins[0])))
    )
