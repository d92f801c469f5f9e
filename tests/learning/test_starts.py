"""EM from the default start must do as well as EM from the true parameters."""

import numpy as np
import pandas as pd
import pytest
from oracles import assert_same_parameters, unfitted, unfitted_cpd

import bnbook as bn

G, T = bn.LinearGaussian, bn.Table
LINE = ["weights", "intercept"]


def line(parents, weights, intercept=0, variance=1, fixed=(), **options):
    given = {"weights": weights, "intercept": intercept, "variance": variance}
    return G(parents, **given, fixed=fixed, **options)


def assert_as_good(truth, start, rows, **options):
    best = bn.fit(truth, rows, **options).trace[-1]
    assert bn.fit(start, rows, **options).trace[-1] > best - 0.5


def observed(truth, n):
    """Sample rows, and drop the nodes whose names begin with z."""
    return bn.sample(truth, n, seed=1).filter(regex="^[^z]")


def measurement_models(origin, sd):
    v = sd**2 / 2
    z, second = G(intercept=origin, variance=2 * v), G(intercept=sd, variance=v / 4)
    free = {"b": line("z", [0.8], sd, v), "c": line("z", [-1.5], origin, v)}
    return {
        "marker": {"z": z, "a": line("z", [1], 0, v, LINE), **free},
        "reversed marker": {"z": z, "a": line("z", [-2], origin, v, "weights"), **free},
        "repeats": {"z": z, **{name: line("z", [1], 0, v, LINE) for name in "abc"}},
        "covariate": {"x": z, "z": z, "a": line(["z", "x"], [1, -1], 0, v, LINE), **free},
        "growth curve": {"z": z, "z2": second}
        | {f"y{t}": line(["z", "z2"], [1, t], 0, v, LINE) for t in range(4)},
    }


@pytest.mark.parametrize("units", [(0, 1), (-1e6, 1e3), (1, 1e-3)])
@pytest.mark.parametrize("kind", measurement_models(0, 1))
@pytest.mark.parametrize("seed", range(2))
def test_a_latent_number_starts_in_the_units_of_a_fixed_loading(kind, units, seed):
    truth = bn.Network(measurement_models(*units)[kind])
    assert_as_good(truth, unfitted(truth), observed(truth, 200), seed=seed)


@pytest.mark.parametrize("fixed", [(), "weights"])
def test_a_latent_chain_starts_in_the_units_of_its_first_step(fixed):
    sd = 1 if fixed else 1e3
    step = {
        "z": line("z[t-1]", [0.9], 0, 0.3, "intercept"),
        "y": line("z", [sd], -1e6, sd**2, fixed),
    }
    first = {"z": G(intercept=0, variance=1)}
    truth = bn.DynamicNetwork(first, step)
    start = bn.DynamicNetwork(first, {name: unfitted_cpd(cpd) for name, cpd in step.items()})
    assert_as_good(truth, start, observed(truth, 300))


def test_the_pieces_of_a_long_record_are_not_joined_by_false_lags():
    step = {"z": T([0, 1], "z[t-1]", [[0.97, 0.03], [0.05, 0.95]])}
    step["x"] = line(["z", "x[t-1]"], [1], [10, 8.5])
    first = {"z": T([0, 1], probs=[0.5, 0.5]), "x": G(intercept=0, variance=1, fixed=["variance"])}
    truth = bn.DynamicNetwork(first, step)
    start = bn.DynamicNetwork(first, {name: unfitted_cpd(cpd) for name, cpd in step.items()})
    assert_as_good(truth, start, observed(truth, 20_000), tol=1e-6)


@pytest.mark.parametrize("labels", [{0: 1}, {0: 1000}, {1: 3, 3: 3}])
@pytest.mark.parametrize("kind", ["numbers", "states", "chain"])
def test_labels_of_only_some_classes(kind, labels):
    rng, states = np.random.default_rng(0), range(4)
    z, cpds = T(states, probs=[0.25] * 4), {"x": G("z", intercept=[8, 0, 12, 4], variance=1)}
    if kind == "states":
        cpds = {f"x{i}": T(range(3), "z", rng.dirichlet([0.4] * 3, 4)) for i in range(8)}
    if kind == "chain":
        cpds["z"] = T(states, "z[t-1]", 0.8 * np.eye(4) + 0.05)
        truth = bn.DynamicNetwork({"z": z}, cpds)
        start = bn.DynamicNetwork({"z": T(states)}, {n: unfitted_cpd(c) for n, c in cpds.items()})
    else:
        start = unfitted(truth := bn.Network({"z": z} | cpds))
    rows = bn.sample(truth, 600, seed=0)
    classes = rows["z"].astype(int)
    rows["z"] = rows["z"].where(classes.groupby(classes).cumcount() < classes.map(labels))
    assert_as_good(truth, start, rows, tol=1e-6)


def noisy_xor(seed):
    rng, z = np.random.default_rng(seed), np.arange(1000) // 25 % 2
    x, flipped = rng.normal(size=1000), rng.random(1000) < 0.1
    return pd.DataFrame({"z": z, "x": x, "sign": rng.normal(3 * z), "y": (x > 0) ^ z ^ flipped})


@pytest.mark.parametrize("labelled", [[], range(25), [1, 2, 3, 4, 30, 31, 32, 33]], ids=len)
@pytest.mark.parametrize("dynamic", [False, True])
def test_a_tree_under_a_parent_with_few_labels_predicts_new_rows(dynamic, labelled):
    cpds = {"x": bn.Input(), "sign": G("z"), "y": bn.Tree(None, ["z", "x"])}
    net = bn.Network({"z": T([0, 1])} | cpds)
    if dynamic:
        net = bn.DynamicNetwork({"z": T([0, 1])}, {"z": T([0, 1], "z[t-1]")} | cpds)
    rows, new = noisy_xor(0), noisy_xor(1).drop(columns="z")
    rows["z"] = rows["z"].where(rows.index.isin(labelled))
    net = bn.fit(net, rows, {"y": bn.BDeu(1)}, tol=1e-4, restarts=3)
    scores = bn.log_prob(net, new) - bn.log_prob(net, new.drop(columns="y"))
    assert scores.mean() > -0.55  # a coin scores -0.69, and the truth -0.33
    assert net["y"].min_weight_fraction_leaf == 0


@pytest.mark.parametrize("tiny", ["level", "flow"])
def test_a_chain_leaves_a_tiny_variance(tiny):
    step = {
        "level": line("level[t-1]", [1], 0, 2e4, LINE),
        "flow": line("level", [1], 0, 2e4, LINE),
    }
    step[tiny] = step[tiny].replace(variance=1e-9)
    model = bn.DynamicNetwork({"level": G(intercept=0, variance=1e12)}, step)
    model = bn.fit(model, bn.datasets.nile())
    assert [model[name].variance for name in step] == pytest.approx([1469.1, 15099], rel=1e-3)


def test_a_random_effect_and_a_factor_model_leave_a_tiny_variance():
    def effect(v):
        repeats = {name: line("z", [1], fixed=LINE) for name in "abc"}
        return bn.Network({"z": G(intercept=5, variance=v)} | repeats)

    def factors(v):
        x = line("z", [1] * 4, 0, [v, 1, 1, 1], columns=4, noise="diagonal")
        return bn.Network({"z": G(intercept=0, variance=1), "x": x})

    for model in effect, factors:
        assert_as_good(model(1), model(1e-12), observed(model(1), 300))


def test_a_prior_lets_a_refit_leave_the_zeros_of_an_earlier_fit():
    net = bn.Network.from_edges([("a", "b")])
    earlier = bn.fit(net, pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 0, 0, 1]}))
    rows = pd.DataFrame({"a": [0, 0, 1, 1, None, 0], "b": [0, 1, 0, 1, 1, None]})
    assert_same_parameters(bn.fit(earlier, rows, bn.K2()), bn.fit(net, rows, bn.K2()), atol=1e-4)


def test_a_leak_that_starts_at_zero_is_learned():
    causes = {f"c{i}": T([0, 1], probs=[0.3, 0.7]) for i in range(9)}

    def model(leak):
        return bn.Network(causes | {"y": bn.NoisyOR([0, 1], list(causes), [0.05] * 9, leak)})

    rows = bn.sample(model(0.5), 2000, seed=1).astype(float)
    rows.iloc[0, 0] = np.nan
    found = bn.fit(model(None), rows)["y"].leak
    assert found == pytest.approx(bn.fit(model(None), rows[1:])["y"].leak, abs=0.01)
    assert found > 0.3


def test_unused_levels_beside_plenty_of_labels_leave_a_trees_splits_alone():
    rows = noisy_xor(0)
    rows["z"] = rows["z"].where(rows.index % 5 < 2)
    cpds = {"x": bn.Input(), "sign": G("z", noise="tied"), "y": bn.Tree(None, ["z", "x"])}
    used, unused = (bn.Network({"z": T(range(k))} | cpds) for k in (2, 4))
    used, unused = (bn.fit(net, rows, bn.BDeu(1), tol=1e-4)["y"] for net in (used, unused))
    assert unused.n_parameters == used.n_parameters


def test_several_sequences_leave_a_tiny_first_variance():
    step = {"z": line("z[t-1]", [1], 0, 0.1, LINE), "y": line("z", [1], 0, 1, LINE)}
    truth, start = (bn.DynamicNetwork({"z": G(intercept=0, variance=v)}, step) for v in (9, 1e-12))
    rows = pd.concat([bn.sample(truth, 8, seed=i)[["y"]].assign(run=i) for i in range(30)])
    assert_as_good(truth, start, rows, by="run")


def test_sampled_em_leaves_a_tiny_variance():
    def model(v):
        count = bn.Poisson("z", weights=[0.5], intercept=1)
        repeats = {name: line("z", [1], fixed=LINE) for name in "ab"}
        return bn.Network({"z": G(intercept=0, variance=v), "n": count} | repeats)

    net = bn.fit(model(1e-12), observed(model(1), 200), draws=32)
    assert net["z"].variance == pytest.approx(1, abs=0.3)


def test_a_fixed_intercept_places_the_origin_of_a_latent_number():
    free = {"b": line("z", [0.8], 5), "c": line("z", [-1.5], 9)}
    z = G(intercept=1000, variance=1, fixed="variance")
    truth = bn.Network({"z": z, "a": line("z", [2], fixed="intercept")} | free)
    rows = observed(truth, 300)
    # EM only creeps along the last of this ridge. From an origin of zero it ends hundreds lower.
    assert bn.fit(unfitted(truth), rows).trace[-1] > bn.fit(truth, rows).trace[-1] - 20
