"""Priors and counts that come with labels are matched by label, or refused."""

import numpy as np
import pandas as pd
import pytest

import bnbook as bn

PARENT = {"g": bn.Input(states=["a", "b"])}
TABLE = bn.Network(PARENT | {"y": bn.Table(["ok", "failed"], ["g"])})
BACKWARDS = pd.Series({"b": 5.0, "a": 2.0})


def before(net, prior):
    return bn.posterior(net, prior=prior)["y"]


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_a_dirichlet_is_matched_to_the_states(kind):
    prior = bn.Dirichlet(kind({"failed": 1, "ok": 99}))
    assert before(TABLE, prior).alpha.tolist() == [[99, 1], [99, 1]]
    rows = pd.DataFrame({"g": ["a"] * 100, "y": "failed"})
    assert bn.fit(TABLE, rows, prior)["y"].probs[:, 0] == pytest.approx([0.495, 0.99])


def test_one_row_is_the_nodes_states_even_if_the_parent_has_the_same():
    net = bn.Network({"g": bn.Table(["no", "yes"]), "y": bn.Table(["no", "yes"], ["g"])})
    assert before(net, bn.Dirichlet({"yes": 1, "no": 9})).alpha.tolist() == [[9, 1], [9, 1]]


def test_a_crosstab_is_matched_either_way_round():
    rows = pd.DataFrame({"g": list("aaabbbb"), "y": ["ok", "failed"] * 2 + ["ok"] * 3})
    for counts in pd.crosstab(rows.g, rows.y), pd.crosstab(rows.y, rows.g):
        assert before(TABLE, bn.Dirichlet(counts)).alpha.tolist() == [[2, 1], [3, 1]]


def test_counts_keep_their_labels_through_updates():
    counts = pd.Series(["failed", "failed", "ok"]).value_counts()
    after = bn.Dirichlet([1, 1]).update(counts=counts).update(counts={"ok": 10, "failed": 0})
    assert before(TABLE, after.update(["ok"])).alpha[0].tolist() == [13, 3]
    labelled = bn.Dirichlet({"ok": 9, "failed": 1})
    assert labelled.log_evidence(counts=counts) == bn.Dirichlet([9, 1]).log_evidence(counts=[1, 2])
    assert labelled.pdf({"failed": 0.2, "ok": 0.8}) == pytest.approx(9 * 0.8**8)
    assert bn.Dirichlet({2: 1, 1: 1, 0: 1}).update([2, 2]).alpha.tolist() == [3, 1, 1]


def test_labels_survive_an_update_with_a_plain_row_for_each_group():
    after = bn.Dirichlet({"failed": 1, "ok": 9}).update(counts=[[1, 20], [3, 40]])
    assert before(TABLE, after).alpha.tolist() == [[29, 2], [49, 4]]


def test_a_list_of_dicts_has_its_rows_in_the_order_of_the_states():
    net = bn.Network({"g": bn.Input(states=[1, 0]), "y": bn.Table(["ok", "failed"], ["g"])})
    prior = bn.Dirichlet([{"failed": 1, "ok": 2}, {"ok": 4, "failed": 3}])
    assert before(net, prior).alpha.tolist() == [[2, 1], [4, 3]]


def test_groups_are_matched_by_label():
    after = bn.Beta(1, 1).update(heads=BACKWARDS, tails={"a": 0, "b": 1})
    assert before(TABLE, after).alpha.tolist() == [[3, 1], [6, 2]]
    counts = pd.DataFrame([[1, 1], [10, 10]], ["a", "b"])
    assert bn.Gamma(BACKWARDS, 1).update(counts).shape.tolist() == [25, 4]


@pytest.mark.parametrize(("cpd", "family"), [(bn.Poisson, bn.Gamma), (bn.Uniform, bn.Pareto)])
def test_a_rate_or_bound_is_matched_to_the_parent(cpd, family):
    net = bn.Network({"g": bn.Table(["a", "b"]), "y": cpd(["g"])})
    rows = pd.DataFrame({"g": ["a", "a", "b", "b", None], "y": [1, 2, 1, 4, 1]})
    labelled = bn.fit(net, rows, family(BACKWARDS, {"a": 3, "b": 7}))
    assert labelled.trace == pytest.approx(bn.fit(net, rows, family([2, 5], [3, 7])).trace)


def test_a_normal_prior_is_matched_to_cells_and_features():
    net = bn.Network(PARENT | {"x": bn.Input(["u", "v"]), "y": bn.LinearGaussian(["g", "x"])})
    features = {"v": 4, "u": 3}
    prior = bn.NormalInverseGamma(
        BACKWARDS, BACKWARDS, 2, BACKWARDS, weights=features, precision=features
    )
    found = before(net, prior)
    assert [list(each) for each in (found.location, found.strength, found.scale)] == [[2, 5]] * 3
    assert found.weights.tolist() == [[3, 4], [3, 4]]
    assert found.precision[1] == pytest.approx(np.diag([3, 4]))


def test_a_wishart_prior_and_its_rows_are_matched_to_the_columns():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 2)) * [1, 9], columns=["v", "u"])
    net = bn.Network({"y": bn.LinearGaussian(columns=["u", "v"])})
    prior, ordered = bn.NormalInverseWishart(rows.mean(), 1, 4, rows.cov()), rows[["u", "v"]]
    assert before(net, prior).location == pytest.approx(ordered.mean().to_numpy())
    assert before(net, prior).scale == pytest.approx(ordered.cov().to_numpy())
    post = bn.posterior(net, rows, prior)
    assert prior.log_evidence(ordered) == pytest.approx(post.log_evidence)
    assert before(net, prior).update(rows).scale == pytest.approx(post["y"].scale)
    with pytest.raises(ValueError, match=r"order \['u', 'v'\]"):
        before(net, prior.update(rows))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: before(TABLE, bn.Dirichlet({"ok": 1, "broken": 1})), "'broken'"),
        (lambda: before(TABLE, bn.Dirichlet({"ok": 1})), "'failed'"),
        (lambda: bn.Dirichlet([1, 9]).update(counts=BACKWARDS), "Label both"),
        (lambda: bn.Dirichlet(BACKWARDS).update(counts={"a": 1, "c": 1}), "'c'"),
        (lambda: bn.Dirichlet(BACKWARDS).update([0, 1]), "'b', 'a'"),
        (lambda: bn.Gamma(BACKWARDS, {"a": 1, "c": 1}), "'c'"),
        (lambda: bn.K2(BACKWARDS), "single number"),
        (lambda: bn.BDeu(BACKWARDS), "single number"),
        (lambda: bn.GaussianPrior(BACKWARDS), "single number"),
        (lambda: bn.BDe(bn.datasets.asia(), BACKWARDS), "single number"),
        (lambda: bn.Gamma({"a": -1}, 1), "positive"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def two_causes(cpd, states="ab", parents="uv"):
    causes = {name: bn.Table(list(states)) for name in "uv"}
    return bn.Network(causes | {"y": cpd(parents=list(parents))})


def rows_of_two_causes():
    u, v = np.random.default_rng(0).choice(["a", "b"], (2, 200), p=[0.7, 0.3])
    return pd.DataFrame({"u": u, "v": v, "y": 1 + (u == "a") * (1 + (v == "a"))})


@pytest.mark.parametrize(("states", "parents"), [("ba", "uv"), ("ab", "vu"), ("ba", "vu")])
@pytest.mark.parametrize("cpd", [lambda parents: bn.Table([1, 2, 3], parents), bn.Uniform])
def test_a_posterior_reused_as_a_prior_keeps_each_number_with_its_states(cpd, states, parents):
    rows, other = rows_of_two_causes(), two_causes(cpd, states, parents)
    post = bn.posterior(two_causes(cpd), rows, bn.K2())
    reused = bn.posterior(other, prior={name: post[name] for name in other}).mean()
    np.testing.assert_allclose(bn.log_prob(reused, rows), bn.log_prob(post.mean(), rows))


def test_a_normal_posterior_is_refused_as_a_prior_if_the_parents_are_swapped():
    rows, net = rows_of_two_causes(), two_causes(bn.LinearGaussian)
    post = bn.posterior(net, rows, [bn.K2(), bn.NormalInverseGamma()])
    with pytest.raises(ValueError, match="parents in the order"):
        bn.posterior(
            two_causes(bn.LinearGaussian, parents="vu"), prior=[bn.K2(), {"y": post["y"]}]
        )["y"]
