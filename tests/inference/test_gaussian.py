import itertools

import numpy as np
import pandas as pd
import pytest
from oracles import normal_joint, random_mixed_network, random_network, with_blanks
from scipy import integrate, stats
from scipy.special import logsumexp, softmax

import bnbook as bn


def conditioned(net, row):
    """Yield each discrete case, its log-probability with the row, and the normal posterior."""
    discrete = [name for name in net if net[name].states]
    for states in itertools.product(*(net[name].states for name in discrete)):
        case = dict(zip(discrete, states, strict=True))
        if all(pd.isna(row.get(name)) or row[name] == case[name] for name in discrete):
            log_weight, columns, mean, cov = normal_joint(net, case)
            x = np.array([row.get(column, np.nan) for column in columns], float)
            seen = ~np.isnan(x)
            if seen.any():
                block = cov[np.ix_(seen, seen)]
                log_weight += stats.multivariate_normal(mean[seen], block).logpdf(x[seen])
                gain = cov[:, seen] @ np.linalg.inv(block)
                mean, cov = mean + gain @ (x - mean)[seen], cov - gain @ cov[seen]
            yield case, log_weight, pd.Series(mean, columns), pd.DataFrame(cov, columns, columns)


@pytest.mark.parametrize("seed", range(20))
def test_mixed_networks_agree_with_conditioning_the_whole_joint(seed):
    net = random_mixed_network(seed)
    rows = with_blanks(bn.sample(net, 5, seed=seed), 0.5, seed)
    scores, filled = bn.log_prob(net, rows), bn.fill_blanks(net, rows)
    for label, row in rows.iterrows():
        cases, logs, means, covs = zip(*conditioned(net, row), strict=True)
        weights, evidence = softmax(logs), dict(row.dropna())
        assert scores[label] == pytest.approx(logsumexp(logs), abs=1e-9)
        mean = sum(w * m for w, m in zip(weights, means, strict=True))
        gaps = [np.outer(m - mean, m - mean) for m in means]
        cov = sum(w * (c + g) for w, c, g in zip(weights, covs, gaps, strict=True))
        np.testing.assert_allclose(filled.loc[label, mean.index].astype(float), mean, atol=1e-9)
        joint = bn.query(net, [name for name in net if not net[name].states], evidence)
        np.testing.assert_allclose(joint.mean(), mean, atol=1e-9)
        np.testing.assert_allclose(joint.cov(), cov, atol=1e-9)
        for name, answer in bn.marginals(net, evidence).items():
            columns = list(net.variable(name).columns)
            if net[name].states:
                expected = pd.Series(weights).groupby([case[name] for case in cases]).sum()
                np.testing.assert_allclose(answer, expected, atol=1e-9)
            else:
                np.testing.assert_allclose(
                    answer.var(), np.diag(cov.loc[columns, columns]), atol=1e-9
                )
        best = cases[np.argmax(logs)]
        assert bn.most_probable(net, evidence) == {n: best[n] for n in best if n not in evidence}


def sensor(offset=0.0, noise=1.0):
    return bn.Network(
        {
            "x": bn.LinearGaussian(intercept=offset, variance=1),
            "y": bn.LinearGaussian(["x"], weights=[1], intercept=0, variance=noise),
        }
    )


def test_an_offset_and_a_nearly_exact_link_lose_no_accuracy():
    answer = bn.query(sensor(offset=1e9), "x", {"y": 1e9 + 1})
    assert (answer.mean() - 1e9, answer.var()) == pytest.approx((0.5, 0.5), abs=1e-7)
    assert bn.query(sensor(noise=1e-16), "y").var() == pytest.approx(1, rel=1e-7)


@pytest.mark.parametrize("sd", [1e-6, 1e-8, 1e-10])
def test_a_nearly_exact_total_says_nothing_of_a_negligible_part(sd):
    parts = dict.fromkeys("abc", bn.LinearGaussian(intercept=0, variance=1))
    total = bn.LinearGaussian(list("abc"), weights=[sd, 1, 1], intercept=0, variance=sd**2)
    found = bn.marginals(bn.Network({**parts, "total": total}), {"total": 1})
    assert [found[name].var() for name in "abc"] == pytest.approx([1, 0.5, 0.5], rel=1e-15 / sd)


def test_a_random_walk_of_two_thousand_steps():
    cpds = {"x0": bn.LinearGaussian(intercept=0, variance=1)}
    for i in range(1, 2000):
        cpds[f"x{i}"] = bn.LinearGaussian([f"x{i - 1}"], weights=[1], intercept=0, variance=1)
    middle = bn.query(bn.Network(cpds), "x999", {"x1999": 10})
    assert (middle.mean(), middle.var()) == pytest.approx((5, 500))


def test_the_density_of_a_mixture_has_its_moments():
    net = bn.Network(
        {
            "z": bn.Table([0, 1], probs=[0.3, 0.7]),
            "x": bn.LinearGaussian(["z"], intercept=[-2, 1], variance=[0.5, 2]),
        }
    )
    x = bn.query(net, "x")
    assert integrate.quad(lambda v: v * x.pdf(v), -20, 20)[0] == pytest.approx(x.mean())
    assert integrate.quad(x.pdf, -20, 0.5)[0] == pytest.approx(x.cdf(0.5))
    assert (x.mean(), x.var()) == pytest.approx((0.1, 0.15 + 1.4 + 0.21 * 9))


def test_outside_the_class_the_refusal_names_the_node_and_points_to_sampling():
    curve = bn.LinearGaussian(
        ["x"], weights=[0, 1], intercept=0, variance=1, basis=bn.Polynomial(2)
    )
    net = sensor().with_cpds({"curve": curve})
    assert bn.query(net, "curve", {"x": 3}).mean() == pytest.approx(9)
    assert bn.query(net, "x", {"y": 1}).mean() == pytest.approx(0.5)
    with pytest.raises(ValueError, match=r"'x' is missing.*'curve'.*likelihood_weighting"):
        bn.query(net, "x", {"curve": 1})
    rows = pd.DataFrame({"x": [1, None, None], "y": [1, 1, 1], "curve": [1, None, 2]})
    assert np.isfinite(bn.log_prob(net, rows[:2])).all()
    with pytest.raises(ValueError, match="'x' is missing from row 2"):
        bn.log_prob(net, rows)


@pytest.mark.parametrize("seed", range(10))
def test_a_junction_tree_covers_each_family_and_keeps_each_node_connected(seed):
    net = random_network(seed, n_nodes=12, least_states=2) if seed else bn.datasets.alarm()
    tree = bn.junction_tree(net)
    cliques = list(map(set, tree.cliques))
    assert not any(a <= b for a, b in itertools.permutations(cliques, 2))
    for name in net:
        assert any({name, *net[name].parents} <= clique for clique in cliques)
        # In a forest, a set of cliques is connected if it has one edge fewer than members.
        holding = sum(name in clique for clique in cliques)
        assert sum(name in separator for separator in tree.separators) == holding - 1
    assert len({b for _, b in tree.edges}) == len(tree.edges)
    assert all(a < b for a, b in tree.edges)


def state_space(steps, weight):
    cpds = {"z0": bn.LinearGaussian(intercept=1, variance=1)}
    for t in range(steps):
        cpds[f"x{t}"] = bn.LinearGaussian([f"z{t}"], weights=[1], intercept=0, variance=2)
        cpds[f"z{t + 1}"] = bn.LinearGaussian([f"z{t}"], weights=[weight], intercept=0, variance=1)
    return bn.Network(cpds)


@pytest.mark.parametrize("weight", [0.9, 1.5])  # left alone, the second would reach 1e105
def test_a_long_chain_agrees_with_the_kalman_filter(weight):
    steps = 600
    xs = np.random.default_rng(0).normal(size=steps)
    mean, variance, log_likelihood = 1.0, 1.0, 0.0
    for x in xs:
        log_likelihood += stats.norm.logpdf(x, mean, np.sqrt(variance + 2))
        gain = variance / (variance + 2)
        mean, variance = weight * (mean + gain * (x - mean)), weight**2 * (1 - gain) * variance + 1
    net, evidence = state_space(steps, weight), {f"x{t}": x for t, x in enumerate(xs)}
    last = bn.marginals(net, evidence)[f"z{steps}"]
    assert (last.mean(), last.var()) == pytest.approx((mean, variance))
    assert bn.log_prob(net, pd.DataFrame([evidence])).item() == pytest.approx(log_likelihood)


def test_a_round_of_em_pools_the_steps_of_a_chain_that_share_a_cpd():
    steps, net = 6, state_space(6, 0.9)
    states = [f"z{t}" for t in range(steps + 1)]
    net = bn.Network({name: net[name] for name in net}, shared=[states[1:]])
    rows = with_blanks(bn.sample(net, 8, seed=0), 0.3).drop(columns=states[:-1])
    # The expected moments of [1, z_t, z_t+1], from conditioning the whole joint.
    moments = np.zeros((3, 3))
    for _, row in rows.iterrows():
        ((_, _, mean, cov),) = conditioned(net, row)
        for pair in map(list, itertools.pairwise(states)):
            point = np.r_[1, mean[pair]]
            moments += np.outer(point, point) + np.pad(cov.loc[pair, pair], (1, 0))
    line = np.linalg.solve(moments[:2, :2], moments[:2, 2])
    variance = (moments[2, 2] - line @ moments[:2, 2]) / moments[0, 0]
    fitted = bn.fit(net, rows, max_iter=1, tol=0)["z3"]
    found = [fitted.intercept, fitted.weights[0], fitted.variance]
    np.testing.assert_allclose(found, [*line, variance])


def test_an_observed_count_is_certain():
    net = bn.Network({"n": bn.Poisson(rate=3)})
    answer = bn.query(net, "n", {"n": 5})
    assert (answer.mean(), answer.var()) == (5, 0)
