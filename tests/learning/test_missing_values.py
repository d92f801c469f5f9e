"""Right answers, at default settings, where blanks or a poor start could mislead EM."""

import warnings

import numpy as np
import pandas as pd
import pytest

import bnbook as bn

X = np.linspace(-1, 1, 1000)
FLEXIBLE = {"tree": bn.Tree, "forest": lambda *family: bn.Forest(*family, n_estimators=10)}
PAIR = bn.Network.from_edges([("g", "y")])


def accuracy(net, rows):
    return (bn.predict_proba(net, rows, "y").idxmax(axis=1) == rows["y"]).mean()


def every_third_blank(rows, column):
    return rows.assign(**{column: rows[column].mask(np.arange(len(rows)) % 3 == 0)})


@pytest.mark.parametrize("kind", FLEXIBLE)
@pytest.mark.parametrize("parts", [lambda rows: rows, lambda rows: [rows[:400], rows[400:]]])
def test_rows_with_no_label_do_not_change_a_tree(kind, parts):
    rows = pd.DataFrame({"x": X, "y": (X > 0).astype(int)})
    net = bn.Network({"x": bn.Input(), "y": FLEXIBLE[kind]([0, 1], ["x"])})
    holed = every_third_blank(rows, "y")
    fitted, dropped = bn.fit(net, parts(holed)), bn.fit(net, holed.dropna())
    pd.testing.assert_frame_equal(*(bn.predict_proba(n, rows, "y") for n in (fitted, dropped)))
    assert accuracy(fitted, rows) >= 0.999


@pytest.mark.parametrize("kind", FLEXIBLE)
@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_tree_does_not_memorise_guesses_at_a_blank_parent(kind, noise):
    rng = np.random.default_rng(0)
    z = rng.integers(2, size=1000)
    clean = pd.DataFrame({"x": X, "z": z, "y": z ^ (X > 0)})
    holed = every_third_blank(clean.assign(y=clean["y"] ^ (rng.random(1000) < noise)), "z")
    y = FLEXIBLE[kind]([0, 1], ["z", "x"])
    net, unseen = bn.Network({"x": bn.Input(), "z": bn.Table(), "y": y}), clean.assign(z=1 - z)
    unseen["y"] = 1 - clean["y"]
    fitted, dropped = bn.fit(net, holed), bn.fit(net, holed.dropna())
    assert accuracy(fitted, unseen) >= accuracy(dropped, unseen) - 0.005


@pytest.mark.parametrize("kind", [bn.Tree, bn.Forest])
@pytest.mark.parametrize("blank", ["z", "y"])
def test_a_tree_with_few_complete_rows_does_not_memorise_its_start(kind, blank):
    rng = np.random.default_rng(0)
    z, x = rng.integers(2, size=1000), rng.uniform(-1, 1, 1000)
    rows = pd.DataFrame({"x": x, "z": z, "y": z * (x > 0)})
    rows["sign"] = rng.normal(2.5 * rows[blank])
    holed = rows[:400].assign(**{blank: rows[blank][:10]})
    y = kind([0, 1], ["z", "x"], **({"n_estimators": 5} if kind is bn.Forest else {}))
    cpds = {"x": bn.Input(), "z": bn.Table([0, 1]), "y": y, "sign": bn.LinearGaussian(blank)}
    fitted = bn.fit(bn.Network(cpds), holed)
    assert accuracy(fitted, rows[400:].drop(columns="sign")) > 0.96
    assert fitted["y"].min_weight_fraction_leaf == 0


def test_a_tree_over_a_blank_parent_reaches_the_fit_of_a_table():
    rng = np.random.default_rng(0)
    g = rng.integers(2, size=2000)
    y = (rng.random(2000) < np.where(g, 0.7, 0.3)).astype(int)
    rows = pd.DataFrame({"g": np.where(y & (rng.random(2000) < 0.6), np.nan, g), "y": y})
    nets = PAIR, PAIR.with_cpds({"y": bn.Tree(None, ["g"])})
    table, tree = (bn.query(bn.fit(net, rows), "y", {"g": 1}) for net in nets)
    np.testing.assert_allclose(tree, table, atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("blank_parent", [False, True])
def test_a_parent_state_whose_child_is_always_blank_is_unseen(seed, blank_parent):
    rows = pd.DataFrame({"a": [0] * 50 + [1] * 3, "y": [0, 1] * 25 + [None] * 3, "b": 0})
    rows.loc[0, "b"] = None if blank_parent else 0
    with pytest.warns(UserWarning, match="There is no data for 'y' given a = 1"):
        net = bn.fit(bn.Network.from_edges([("a", "y"), ("b", "y")]), rows, seed=seed)
    assert net["y"].probs[1, 0].tolist() == [0.5, 0.5]


@pytest.mark.parametrize("parts", [lambda rows: rows, lambda rows: [rows[:3], rows[3:]]])
def test_blank_leaves_leave_a_small_groups_estimate_exact(parts):
    rows = pd.DataFrame({"g": list("aabbb"), "y": [0, 1, 1, 0, None]})
    net = bn.fit(PAIR, parts(rows.assign(w=[2.5e6, 2.5e6, 18, 2, 2000])), weights="w")
    assert net["y"].probs[1, 1] == pytest.approx(0.9, abs=1e-12)
    assert net.converged


def test_a_large_group_does_not_end_a_small_groups_em():
    small = pd.DataFrame(
        {"h": [0, 0, 1, 1, None, None], "y": [0, 1, 0, 1, 0, 1], "w": [8, 2, 2, 8, 20, 380]}
    )
    large = small[:4].assign(g="a", w=2.5e7)
    net = bn.Network.from_edges([("g", "h"), ("g", "y"), ("h", "y")])
    fitted = bn.fit(net, pd.concat([large, small.assign(g="b")]), weights="w")
    # The blanks depend on y alone, so p(y) comes from all the rows and p(h | y) from complete ones.
    expected = 30 / 420 * 0.2 + 390 / 420 * 0.8
    assert fitted["h"].probs[1, 1] == pytest.approx(expected, abs=1e-3)


def test_a_large_group_does_not_end_em_on_a_small_groups_numbers():
    rng = np.random.default_rng(0)
    u = rng.normal(size=200)
    small = pd.DataFrame({"g": "b", "u": u, "v": u + rng.normal(size=200), "w": 1})
    large = small.assign(g="a", w=1e7)
    small["v"] = small["v"].mask(u > -1)
    net = bn.Network({"g": bn.Table(), "x": bn.LinearGaussian(["g"], columns=["u", "v"])})
    fitted = bn.fit(net, pd.concat([large, small]), weights="w", max_iter=5000)
    line = np.polyfit(*small.dropna()[["u", "v"]].to_numpy().T, 1)
    assert fitted["x"].intercept[1, 1] == pytest.approx(np.polyval(line, u.mean()), abs=0.02)


@pytest.mark.parametrize("probs", [None, [0.5, 0.5], [0.3, 0.7]])
def test_components_that_start_alike_are_parted(probs):
    waiting = bn.LinearGaussian("z", intercept=70, variance=100)
    net = bn.Network({"z": bn.Table([0, 1], probs=probs), "waiting": waiting})
    fitted = bn.fit(net, bn.datasets.old_faithful(), hidden=["z"])
    assert sorted(fitted["waiting"].intercept) == pytest.approx([54.61, 80.09], abs=0.01)


def test_latent_classes_that_start_alike_are_parted():
    def classes(probs):
        items = {name: bn.Table([0, 1], ["z"], probs) for name in "abc"}
        return bn.Network({"z": bn.Table([0, 1], probs=[0.5, 0.5]), **items})

    truth = classes([[0.9, 0.1], [0.2, 0.8]])
    rows = bn.sample(truth, 20_000, seed=0).drop(columns="z")
    assert bn.fit(classes(np.full((2, 2), 0.5)), rows).trace[-1] > bn.log_prob(truth, rows).sum()


def test_loadings_that_start_at_zero_are_moved():
    rows, z = bn.datasets.us_arrests().select_dtypes("number"), bn.LinearGaussian()
    ends = []
    for start in {}, {"weights": np.zeros((4, 1)), "intercept": np.zeros(4), "variance": 1}:
        x = bn.LinearGaussian("z", columns=list(rows), noise="spherical", **start)
        ends.append(bn.fit(bn.Network({"z": z, "x": x}), rows).trace[-1])
    assert ends[1] == pytest.approx(ends[0])


def test_a_node_with_no_column_beside_unread_columns_must_be_declared_hidden():
    penguins = bn.datasets.penguins()
    cpds = {
        "flipper_length": bn.LinearGaussian(),
        "body_mass_g": bn.LinearGaussian("flipper_length"),
    }
    for rows in penguins, [penguins[:100], penguins[100:]]:
        with pytest.raises(ValueError, match=r"flipper_length_mm.*hidden=\['flipper_length'\]"):
            bn.fit(bn.Network(cpds), rows)


@pytest.mark.parametrize("parts", [lambda rows: rows, lambda rows: [rows[:99], rows[99:]]])
def test_a_hidden_node_may_be_named_like_an_unread_column(parts):
    net = bn.Network({"country": bn.Table([0, 1]), "waiting": bn.LinearGaussian("country")})
    rows = bn.datasets.old_faithful().assign(county=1)
    assert bn.fit(net, parts(rows), hidden=["country"]).trace[-1] == pytest.approx(-1034.0018)


@pytest.mark.parametrize("blank", ["g", "y"])
@pytest.mark.parametrize("parts", [lambda rows: rows, lambda rows: [rows[:30], rows[30:]]])
def test_a_refitted_kernel_holds_the_new_rows(blank, parts):
    rows = pd.DataFrame({"g": [0, 1] * 30, "y": np.random.default_rng(0).normal(size=60)})
    old = bn.fit(PAIR.with_cpds({"y": bn.Kernel(["g"], bandwidth=1)}), rows)
    new = every_third_blank(rows.assign(y=rows["y"] + 0.01), blank)
    assert set(bn.fit(old, parts(new))["y"].points[:, -1]) <= set(new["y"])


def test_starts_chosen_on_a_sample_allow_for_rare_rows():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=30_000), "tag": rng.integers(2, size=30_000)})
    rows.loc[:9, "x"] += 1000
    rows.loc[10, "tag"] = 2
    cpds = {"z": bn.Table([0, 1]), "x": bn.LinearGaussian("z"), "tag": bn.Table(None, ["z"])}
    net = bn.fit(bn.Network(cpds), rows)
    assert net["z"].probs.min() == pytest.approx(10 / 30_000)
    assert net.trace[-1] == pytest.approx(bn.log_prob(net, rows).sum())


@pytest.mark.parametrize("prior", [None, bn.BDeu(5)])
def test_the_remedy_for_a_gaussians_many_cells_is_an_additive_one(prior):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(3, size=(80, 4)), columns=list("abcd"))
    rows["y"] = rows.sum(axis=1) + rng.normal(size=80)
    edges = [(name, "y") for name in "abcd"]
    with pytest.warns(UserWarning, match="additive=True") as caught:
        bn.fit(bn.Network.from_edges(edges, {"y": bn.LinearGaussian()}), rows, prior)
    assert [("additive" in str(w.message), "prior" in str(w.message)) for w in caught] == [
        (True, False)
    ] * 2
    with warnings.catch_warnings(action="error"):
        bn.fit(bn.Network.from_edges(edges, {"y": bn.LinearGaussian(additive=True)}), rows, prior)


def test_an_additive_node_is_not_told_to_be_additive():
    rows = pd.DataFrame({"a": [0, 1] * 4, "b": [0, 0, 1, 1] * 2, "y": [1, 4, 2, 8, 3, 5, 1, 6]})
    y = bn.LinearGaussian(["a", "b"], additive=True)
    with pytest.warns(UserWarning, match=r"'y' given b = 2\..*rare states\.$"):
        bn.fit(bn.Network({"a": bn.Table(), "b": bn.Table([0, 1, 2]), "y": y}), rows)


def test_a_chain_whose_emissions_start_alike_is_parted():
    def chain(means):
        cpds = {"z0": bn.Table([0, 1], probs=[0.5, 0.5])}
        cpds |= {f"z{t}": bn.Table([0, 1], [f"z{t - 1}"], [[0.9, 0.1], [0.1, 0.9]]) for t in (1, 2)}
        for t in range(3):
            cpds[f"x{t}"] = bn.LinearGaussian([f"z{t}"], intercept=means, variance=1)
        return bn.Network(cpds, [["z1", "z2"], ["x0", "x1", "x2"]])

    rows = bn.sample(chain([-3, 3]), 300, seed=0).filter(regex="^x")
    assert sorted(bn.fit(chain(0), rows)["x0"].intercept) == pytest.approx([-3, 3], abs=0.2)


def holed_numbers(seed, *extra):
    """Two normal columns and some others, with 15% of all the cells missing."""
    rng = np.random.default_rng(seed)
    table = np.column_stack([rng.normal(size=(200, 2)), *extra])
    return pd.DataFrame(table).mask(rng.random(table.shape) < 0.15).add_prefix("c")


@pytest.mark.parametrize("value", [0.0, 1.0, 1e9])
@pytest.mark.parametrize("dynamic", [False, True])
def test_a_constant_column_with_missing_values_keeps_the_floor_of_a_complete_one(dynamic, value):
    rows = holed_numbers(0, np.full(200, value))
    cpds = {"x": bn.LinearGaussian(columns=list(rows))}
    net = bn.DynamicNetwork({}, cpds) if dynamic else bn.Network(cpds)
    with pytest.warns(UserWarning, match="no variance in 'x.*, in the columns 'c2'"):
        fitted, complete = bn.fit(net, rows), bn.fit(net, rows.dropna())
    assert fitted.converged
    assert fitted["x"].variance[2, 2] / complete["x"].variance[2, 2] == pytest.approx(1)
    pair = bn.fit(bn.Network({"x": bn.LinearGaussian(columns=["c0", "c1"])}), rows)["x"]
    assert fitted["x"].variance[:2, :2] == pytest.approx(pair.variance, abs=1e-4)
    # The floor belongs to those rows, and does not bind a later fit in smaller units.
    tiny = rows.dropna().assign(c2=lambda own: 1e-9 * own["c0"] ** 2)
    assert bn.fit(fitted, tiny)["x"].variance[2, 2] / tiny["c2"].var(ddof=0) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(4))
def test_shares_that_add_up_to_one_leave_the_other_columns_alone(seed):
    shares = np.random.default_rng(seed + 10).dirichlet([1, 1, 1], 200)
    rows = holed_numbers(seed, shares)
    names = list(rows)
    net = bn.Network({name: bn.LinearGaussian(names[:i]) for i, name in enumerate(names)})
    with pytest.warns(UserWarning, match="no variance in 'c4'"):
        fitted = bn.fit(net, rows)
    assert fitted.converged
    assert np.diff(fitted.trace).min() > -0.01
    assert fitted["c4"].weights == pytest.approx([0, 0, -1, -1], abs=1e-8)
    assert fitted["c0"].variance == pytest.approx(rows["c0"].var(ddof=0), rel=0.02)
