"""Structure learning, against enumeration and against the networks that made the rows."""

from functools import cache
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy.special import gammaln
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score

import bnbook as bn
from bnbook.models import NetworkClassifier, NetworkRegressor
from bnbook.structure import search


def subsets(items):
    return [each for size in range(len(items) + 1) for each in combinations(items, size)]


def random_rows(seed, n=400):
    rng, cpds = np.random.default_rng(seed), {}
    for name in "abcde":
        parents = [other for other in cpds if rng.random() < 0.5]
        shape, size = [len(cpds[p].states) for p in parents], rng.integers(2, 4)
        cpds[name] = bn.Table(range(size), parents, rng.dirichlet([0.7] * size, shape))
    return bn.sample(bn.Network(cpds), n, seed=seed)


def mixed_rows(n=1500):
    rng = np.random.default_rng(0)
    g, x, noise = rng.integers(0, 2, n), rng.normal(size=n), rng.normal(size=(4, n))
    h = np.where(rng.random(n) < 0.8, g, 1 - g)
    numbers = {"shifted": 2 * x + 3 * g + noise[0], "tilted": (4 * g - 1) * x + noise[1]}
    numbers |= {"x": x, "last": numbers["shifted"] + noise[2], "alone": noise[3]}
    return pd.DataFrame({"g": np.array(["u", "v"])[g], "h": h, **numbers})


def skeleton(edges):
    return {frozenset(edge) for edge in edges}


MIXED = [("g", "h"), ("shifted", "last"), *product(["g", "x"], ["shifted", "tilted"])]


@pytest.mark.parametrize("few", [search.FEW_CANDIDATES, 0], ids=["all sets", "grow and shrink"])
@pytest.mark.parametrize("score", ["bic", bn.BDeu(4)])
@pytest.mark.parametrize("seed", range(5))
def test_five_nodes_reach_the_score_of_exhaustive_search(seed, score, few, monkeypatch):
    monkeypatch.setattr(search, "FEW_CANDIDATES", few)
    rows = random_rows(seed)

    @cache
    def family(child, parents):
        columns = [rows[name].cat for name in (*parents, child)]
        counts = np.zeros([len(column.categories) for column in columns])
        np.add.at(counts, tuple(column.codes for column in columns), 1)
        counts = counts.reshape(-1, counts.shape[-1])
        totals, (q, r) = counts.sum(axis=1, keepdims=True), counts.shape
        if score == "bic":
            fit = (counts * np.log(counts.clip(1) / totals.clip(1))).sum()
            return fit - np.log(len(rows)) / 2 * q * (r - 1)
        cells = (gammaln(counts + 4 / q / r) - gammaln(4 / q / r)).sum()
        return cells + (gammaln(4 / q) - gammaln(totals + 4 / q)).sum()

    best = max(
        sum(max(family(x, s) for s in subsets(sorted(order[:i]))) for i, x in enumerate(order))
        for order in permutations(rows)
    )
    net = bn.learn_structure(rows, score=score)
    assert sum(family(name, net[name].parents) for name in net) == pytest.approx(best)


def test_the_equivalence_class_is_what_all_equivalent_graphs_share():
    classes, pairs = {}, list(combinations("abcd", 2))
    for order in permutations("abcd"):
        for edges in subsets(list(combinations(order, 2))):
            net = bn.Network.from_edges(edges, dict.fromkeys("abcd", bn.Table()))
            tests = [(*p, given) for p in pairs for given in subsets(sorted(set("abcd") - set(p)))]
            classes.setdefault(tuple(bn.d_separated(net, *t) for t in tests), []).append(net)
    assert len(classes) == 185
    for nets in classes.values():
        shared = set.intersection(*(set(net.edges) for net in nets))
        (found,) = {bn.equivalence_class(net) for net in nets}
        assert set(found.directed) == shared
        assert skeleton(found.undirected) == skeleton(set(nets[0].edges) - shared)


def test_a_markov_blanket_is_the_least_set_that_shields_its_node():
    net = bn.datasets.alarm()
    for node in net:
        blanket = set(bn.markov_blanket(net, node))
        assert bn.d_separated(net, node, set(net) - blanket - {node}, blanket)
        assert not any(bn.d_separated(net, node, other, blanket - {other}) for other in blanket)


def test_alarm_is_nearly_recovered():
    alarm = bn.datasets.alarm()
    net = bn.learn_structure(bn.sample(alarm, 10_000, seed=1))
    assert len(skeleton(net.edges) ^ skeleton(alarm.edges)) <= 6


def test_mixed_columns_get_the_lines_that_made_them():
    net = bn.learn_structure(mixed_rows())
    assert skeleton(net.edges) == skeleton(MIXED)
    assert net["shifted"].additive
    assert not net["tilted"].additive


def with_blanks(rows, share):
    return rows.mask(np.random.default_rng(1).random(rows.shape) < share)


def test_structural_em_needs_no_complete_row():
    rows = with_blanks(mixed_rows(), 0.2)
    rows = rows[rows.isna().any(axis=1)]
    assert skeleton(bn.learn_structure(rows).edges) == skeleton(MIXED)


@pytest.mark.parametrize("share", [0, 0.1])
def test_names_order_and_units_change_nothing(share):
    rows = with_blanks(mixed_rows(150), share)
    names = dict(zip(rows, "zyxwvut", strict=True))
    other = rows.assign(x=32 - rows["x"] * 1e6, last=rows["last"] / 1e6 + 1, h=rows["h"] * 2.54)
    other = other.rename(columns=names).iloc[:, ::-1]
    expected = {(names[a], names[b]) for a, b in bn.learn_structure(rows).edges}
    assert set(bn.learn_structure(other).edges) == expected


def test_weights_count_rows():
    rows = mixed_rows(100)
    weights = np.random.default_rng(0).integers(0, 4, 100)
    repeated = bn.learn_structure(rows.loc[rows.index.repeat(weights)])
    assert bn.learn_structure(rows.assign(w=weights), weights="w").edges == repeated.edges


def test_constraints_hold():
    required, forbidden = [("alone", "x"), ("last", "alone")], [("g", "h"), ("h", "g")]
    net = bn.learn_structure(mixed_rows(), required=required, forbidden=forbidden, max_parents=1)
    assert set(required) <= set(net.edges)
    assert not set(forbidden) & set(net.edges)
    assert max(map(len, net.parents.values())) == 1


def test_constants_stand_alone_and_counts_are_numbers():
    rows = mixed_rows(200).assign(c=2.5, t="a", n=np.random.default_rng(0).poisson(30, 200))
    net = bn.fit(bn.learn_structure(rows), rows)
    assert bn.markov_blanket(net, "c") == bn.markov_blanket(net, "t") == ()
    assert isinstance(net["n"], bn.LinearGaussian)


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (range(60), "identifier"),
        ([*range(20), *range(40, 80)], "identifier"),  # as in a training fold
        ([*range(59), np.nan], "identifier"),
        ([f"{i:03}" for i in range(60)], "identifier"),
        ([f"id{i}" for i in range(60)], "identifier"),
        (pd.date_range("2020", periods=60), "dates"),
        (np.nan, "missing in every row. Drop it"),
        (" ", "missing in every row. Drop it"),
        ([*map(str, range(59)), "?"], r"numbers, but also '\?'"),
        ([np.inf, 1] * 30, "finite"),
    ],
)
def test_an_awkward_column_is_named(column, cause):
    with pytest.raises(ValueError, match=f"'odd'.*{cause}"):
        bn.learn_structure(mixed_rows(60).assign(odd=column))


def test_whole_numbers_that_are_far_apart_are_measurements():
    rows = mixed_rows(60).assign(x=lambda rows: (rows["x"] * 1e6).astype(int))
    assert rows["x"].is_unique
    assert isinstance(bn.learn_structure(rows)["x"], bn.LinearGaussian)


@pytest.mark.parametrize("share", [0, 0.1])
def test_a_category_that_no_row_has_changes_no_edge(share):
    rows = with_blanks(mixed_rows(300)[["g", "x", "tilted"]], share)
    net = bn.learn_structure(rows.assign(g=pd.Categorical(rows["g"], ["gone", "u", "v"])))
    assert net.edges == bn.learn_structure(rows).edges
    assert net["g"].states == ("gone", "u", "v")
    assert any(len(net[name].parents) == 2 and not net[name].additive for name in net)


@pytest.mark.parametrize("names", [[0, 1, 2], [" g", "h ", " x "]])
def test_untidy_headings_name_the_same_nodes_everywhere(names):
    X = mixed_rows(200)[["g", "h", "x"]].set_axis(names, axis=1)
    X.iloc[0, 0] = "rare"
    options = {"required": [(names[1], names[2])], "continuous": [names[2]], "forbidden": None}
    net, y = bn.learn_structure(X, **options), X.pop(names[1])
    for model in NetworkClassifier(net), NetworkClassifier(**options):
        assert cross_val_score(model, X, y, cv=2, error_score="raise").min() > 0.7


def test_a_target_may_be_a_table_of_one_column_but_has_no_blanks():
    X = mixed_rows(200)[["g", "h"]]
    y = X.pop("g").to_frame()
    assert NetworkClassifier(required=[("g", "h")]).fit(X, y).network_.edges == (("g", "h"),)
    assert NetworkClassifier().fit(X.set_axis([0], axis=1), y.set_axis([0], axis=1)).network_.edges
    with pytest.raises(ValueError, match="Only X may have NaN"):
        NetworkClassifier().fit(X, y.shift())


def test_options_may_name_a_column_that_is_blank_in_one_fold():
    X = mixed_rows(200)[["g", "h", "x"]]
    X.loc[50:, "x"], y = np.nan, X.pop("g")
    model = NetworkClassifier(required=[("h", "x")], continuous="x")
    assert cross_val_score(model, X, y, cv=2, error_score="raise").min() > 0.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("x", "g")]}, "continuous parent"),
        ({"required": [("g", "h"), ("h", "g")]}, "cycle"),
        ({"required": [("g", "h")], "forbidden": [("g", "h")]}, "both"),
        ({"required": [("g", "h")], "max_parents": 0}, "max_parents"),
        ({"forbidden": ("g", "h")}, "pairs"),
        ({"forbidden": [{"g", "h"}]}, "pairs"),
        ({"forbidden": [("g", "lost")]}, "Did you mean 'last'"),
        ({"score": "aic"}, "score"),
    ],
)
def test_impossible_requests_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        bn.learn_structure(mixed_rows(60), **options)


def test_confidence_separates_edges_from_directions():
    table = bn.edge_confidence(mixed_rows(500), n=10).set_index(["parent", "child"])
    assert skeleton(table.index[table["edge"] > 0.7]) == skeleton(MIXED)
    assert table.loc[("x", "shifted"), "direction"] > 0.5 > table.loc[("g", "h"), "direction"]


def test_a_state_that_training_never_showed_is_missing():
    X = mixed_rows(200)
    y = X.pop("tilted")
    model = NetworkRegressor().fit(X, y)
    np.testing.assert_allclose(model.predict(X.assign(g="new")), model.predict(X.assign(g=None)))


def test_a_given_network_is_cross_validated_and_tuned():
    X = with_blanks(mixed_rows(200)[["h"]], 0.1)
    y = mixed_rows(200)["g"]
    net = bn.Network({"g": bn.Table(["v", "u"]), "h": bn.Table(parents="g")})
    probs = cross_val_predict(NetworkClassifier(net), X, y, cv=2, method="predict_proba")
    assert probs[X["h"] == 1, 1].min() > 0.6
    alone = net.with_cpds({"h": bn.Table()})
    found = GridSearchCV(NetworkClassifier(), {"net": [alone, net]}, cv=2, error_score="raise")
    assert found.fit(X, y).best_index_ == 1


def test_the_short_cuts_for_large_tables_keep_a_clear_graph(monkeypatch):
    monkeypatch.setattr("bnbook.structure.search.LARGE_TABLE", 0)
    monkeypatch.setattr("bnbook.structure.search.SAMPLE_ROWS", 300)
    monkeypatch.setattr("bnbook.structure.scores.WIDE", 0)
    net = bn.learn_structure(mixed_rows())
    assert skeleton(net.edges) == skeleton(MIXED)
    assert not net["tilted"].additive


def test_names_do_not_steer_the_draws_of_missing_states():
    rows = with_blanks(bn.sample(bn.datasets.alarm(), 150, seed=0).iloc[:, :14], 0.3)
    names = dict(zip(sorted(rows), "zyxwvutsrqponm", strict=True))
    expected = {(names[a], names[b]) for a, b in bn.learn_structure(rows).edges}
    assert set(bn.learn_structure(rows.rename(columns=names)).edges) == expected


def test_a_few_columns_of_many_states_build_no_huge_table():
    codes = np.random.default_rng(0).integers(0, 90, (3000, 6))
    rows = pd.DataFrame(codes, columns=list("abcdef")).astype("category")
    rows["f"] = pd.Categorical(codes[:, 0] % 2)
    assert skeleton(bn.learn_structure(rows).edges) == skeleton([("a", "f")])
    net = bn.learn_structure(rows, required=[("b", "d"), ("c", "d")])  # 729,000 cells
    assert skeleton(net.edges) == skeleton([("a", "f"), ("b", "d"), ("c", "d")])


def test_every_bootstrap_sample_gets_the_options_even_if_it_lacks_a_rare_column():
    rows = mixed_rows(100)[["g", "h", "x"]].assign(rare=None, w=1)
    rows.loc[0, "rare"] = "seen"
    table = bn.edge_confidence(rows, n=8, required=zip(["rare"], ["x"], strict=True), weights="w")
    assert table.set_index(["parent", "child"]).loc[("rare", "x"), "edge"] == 1
    assert "w" not in set(table["parent"])


def test_confidence_in_no_edges_is_an_empty_table():
    table = bn.edge_confidence(mixed_rows(50), n=2, max_parents=0)
    assert table.empty
    assert list(table) == ["parent", "child", "edge", "direction", "undirected"]


@pytest.mark.parametrize(("fitted", "asked"), [(bool, int), (int, bool), (bool, float)])
def test_the_classifier_reads_booleans_and_their_numbers_alike(fitted, asked):
    X = pd.DataFrame({"member": np.arange(40) % 2})
    y = X["member"].map({0: "stays", 1: "leaves"}).rename("y")
    assert NetworkClassifier().fit(X.astype(fitted), y).score(X.astype(asked), y) == 1


@pytest.mark.parametrize("seed", range(3))
def test_an_exact_total_hides_no_edge_and_adds_none(seed):
    a, b, c, noise = np.random.default_rng(seed).normal(size=(4, 1000))
    rows = pd.DataFrame({"a": a, "b": b, "total": a + b, "c": c, "d": c + noise})
    assert set(bn.learn_structure(rows).parents["total"]) == {"a", "b"}
    assert len(bn.learn_structure(rows).edges) == 3


def test_one_rare_label_does_not_hide_lines_with_opposite_slopes():
    rng = np.random.default_rng(0)
    sign, x = rng.choice([-1, 1], 1000), rng.normal(size=1000)
    rows = pd.DataFrame({"g": np.where(sign > 0, "up", "down"), "x": x})
    rows["y"] = 2 * sign * x + rng.normal(size=1000)
    rows.loc[0, "g"] = "other"
    fitted = bn.fit(bn.learn_structure(rows), rows, prior=bn.BDeu(1))
    answer = bn.query(fitted, "y", {"g": "down", "x": 1.0})
    assert answer.mean() == pytest.approx(-2, abs=0.2)


def test_a_number_that_is_constant_in_one_group_gains_no_false_parent():
    rng = np.random.default_rng(0)
    works, x, noise = rng.random(1000) < 0.6, rng.normal(size=1000), rng.normal(size=1000)
    rows = pd.DataFrame({"works": works, "x": x, "pay": works * (5 + x + noise)})
    rows["tax"] = rows["pay"] + rng.normal(size=1000)
    expected = [("works", "pay"), ("x", "pay"), ("pay", "tax")]
    assert skeleton(bn.learn_structure(rows).edges) == skeleton(expected)


def test_a_table_of_counts_with_missing_values_gives_the_graph_of_its_rows():
    rows = pd.DataFrame(np.random.default_rng(0).choice(["a", "b"], (20_000, 3)), columns=[*"xyz"])
    counts = with_blanks(rows, 0.2).value_counts(dropna=False).reset_index()
    assert not bn.learn_structure(counts, weights="count").edges


def test_counts_are_resampled_as_cases_even_if_they_are_not_whole():
    counts = pd.DataFrame({"x": [*"aabb"], "y": [*"abab"], "n": [500.5, 499.5, 499.5, 500.5]})
    assert bn.edge_confidence(counts, n=10, weights="n").empty
