import io
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from oracles import assert_same_parameters, random_mixed_network, random_network, unfitted

import bnbook as bn

PAIR = bn.Network.from_edges([("A", "B")])


@pytest.mark.parametrize("n", [15_999, 16_000, 16_001, 70_003])
@pytest.mark.parametrize("sizes", [(1, 2), (2, 2), (3, 4), (8, 11)])
def test_many_rows_are_each_counted_once(n, sizes):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"A": rng.integers(sizes[0], size=n), "B": rng.integers(sizes[1], size=n)})
    counts = bn.summarise(PAIR, rows).statistics["B"].values
    np.testing.assert_array_equal(counts, pd.crosstab(rows.A, rows.B))


def test_tables_are_the_proportions_that_pandas_finds():
    people = bn.datasets.titanic()
    net = bn.fit(bn.Network.from_edges([("sex", "survived"), ("travel_class", "survived")]), people)
    expected = pd.crosstab([people.sex, people.travel_class], people.survived, normalize="index")
    np.testing.assert_allclose(net["survived"].to_frame(), expected)
    assert (net.trace, net.converged) == ((), True)


def test_one_more_row_changes_only_its_own_parent_state():
    cpds = {"Z": bn.Table(["z1", "z0"]), "A": bn.Table([2, 1, 0]), "Y": bn.Table(None, ["Z", "A"])}
    rows = pd.MultiIndex.from_product([["z0", "z1"], [0, 1, 2], ["n", "y"]], names=list(cpds))
    rows = rows.to_frame(index=False)
    more = pd.concat([rows, pd.DataFrame([{"Z": "z0", "A": 2, "Y": "y"}])])
    change = bn.fit(bn.Network(cpds), more)["Y"].probs - bn.fit(bn.Network(cpds), rows)["Y"].probs
    assert np.argwhere(change[..., 1]).tolist() == [[1, 0]]


def test_an_unseen_parent_state_is_uniform_with_one_warning_and_states_are_kept():
    net = bn.fit(PAIR, pd.DataFrame({"A": list("aab"), "B": list("xyz")}))
    with pytest.warns(UserWarning, match=r"'B' given A = 'b'.*prior") as caught:
        again = bn.fit(net, pd.DataFrame({"A": ["a"], "B": ["x"]}))
    assert [warning.filename for warning in caught] == [__file__]
    assert again["B"].probs.tolist() == [[1, 0, 0], [1 / 3] * 3]


def test_priors_add_their_pseudo_counts():
    rows = pd.DataFrame({"A": list("aab"), "B": list("xxy")})
    assert bn.fit(PAIR, rows, bn.BDeu(4))["B"].probs[0].tolist() == [3 / 4, 1 / 4]
    net = bn.fit(PAIR, rows, {"A": bn.K2(0.5)})
    assert (net["A"].probs[0], net["B"].probs[0, 0]) == (2.5 / 4, 1)


def test_shared_nodes_pool_their_counts_and_their_states():
    net = bn.Network({"first": bn.Table(), "second": bn.Table()}, shared=[["first", "second"]])
    rows = pd.DataFrame({"first": list("HHH"), "second": list("HTT")})
    fitted = bn.fit(net, rows, {"second": bn.K2()})
    assert fitted["first"].states == ("H", "T")
    assert fitted["first"].probs.tolist() == fitted["second"].probs.tolist() == [5 / 8, 3 / 8]


@pytest.mark.parametrize("seed", range(5))
def test_integer_weights_equal_repeated_rows(seed):
    net = random_mixed_network(seed)
    rows, weights = (
        bn.sample(net, 3000, seed=seed),
        np.random.default_rng(seed).integers(3, size=3000),
    )
    repeated = bn.fit(net, rows.loc[rows.index.repeat(weights)], bn.K2())
    assert_same_parameters(bn.fit(net, rows, bn.K2(), weights=weights), repeated)
    assert_same_parameters(bn.fit(net, rows.assign(w=weights), bn.K2(), weights="w"), repeated)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1, -1]}, "weights must not be negative"),
        ({"weights": [1, np.nan]}, "weights must not be negative or missing"),
        ({"weights": [1, np.inf]}, "'weights' must hold finite"),
        ({"weights": [1]}, "weights must have shape"),
        ({"weights": [0, 0]}, "every weight is zero"),
        ({"weights": "w"}, "Unknown column 'w'"),
        ({"weights": pd.Series([1, 2], index=[1, 0])}, "different indexes"),
        ({"prior": 5}, "prior must be like"),
        ({"prior": bn.GaussianPrior()}, "No CPD in this network takes"),
        ({"prior": {"C": bn.K2()}}, "Unknown node 'C'"),
        ({"max_iter": -1}, "max_iter"),
        ({"tol": np.nan}, "tol"),
        ({"restarts": 0}, "restarts"),
        ({"rows": pd.DataFrame({"A": [], "B": []})}, "no rows"),
        ({"rows": []}, "no rows"),
        ({"rows": {"A": ["a"]}}, "must be a pandas DataFrame"),
        ({"rows": np.zeros((2, 2))}, "must be a pandas DataFrame"),
    ],
)
def test_bad_arguments_are_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        bn.fit(PAIR, **{"rows": pd.DataFrame({"A": ["a", "b"], "B": ["x", "y"]})} | options)


def test_a_gaussian_with_no_variance_is_reported():
    net = bn.Network.from_edges([("g", "h")], {"h": bn.LinearGaussian()})
    with pytest.warns(UserWarning, match="no variance in 'h' given g = 'a'"):
        bn.fit(net, pd.DataFrame({"g": list("aabb"), "h": [1, 1, 2, 3]}))


def in_parts(rows, size):
    return (rows[start : start + size] for start in range(0, len(rows), size))


@pytest.mark.parametrize("seed", range(5))
def test_chunks_give_the_fit_of_one_table_even_as_new_states_turn_up(seed):
    truth = random_mixed_network(seed)
    net = unfitted(truth).with_cpds({n: bn.Table(None, truth[n].parents) for n in ["n0", "n1"]})
    rows = bn.sample(truth, 3000, seed=seed).astype({"n0": str, "n1": str})
    rows = rows.sort_values(["n0", "n1"], ascending=False)
    whole = bn.fit(net, rows, bn.K2())
    assert_same_parameters(bn.fit(net, in_parts(rows, 333), bn.K2()), whole)
    parts = [pickle.loads(pickle.dumps(bn.summarise(net, part))) for part in in_parts(rows, 700)]
    assert_same_parameters(bn.fit(net, sum(reversed(parts)), bn.K2()), whole)


def test_chunks_need_no_more_memory_for_being_many():
    net, peaks = random_mixed_network(0), []
    for count in 3, 3, 30:
        tracemalloc.start()
        bn.fit(net, (bn.sample(net, 5000, seed=seed) for seed in range(count)), bn.K2())
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_summaries_refuse_what_one_table_would_and_other_networks():
    one, other = pd.DataFrame({"A": ["a"], "B": ["x"]}), pd.DataFrame({"A": ["A"], "B": [None]})
    with pytest.raises(ValueError, match="may be one state"):
        bn.fit(PAIR, [one, other.fillna("x")])
    with pytest.raises(ValueError, match=r"'B' is missing in row 1.*list of them"):
        bn.fit(PAIR, iter([pd.DataFrame({"A": ["a", "a"], "B": ["x", None]})]))
    with pytest.raises(ValueError, match="different network"):
        bn.fit(random_network(0), bn.summarise(PAIR, one))


@pytest.mark.parametrize("blank", ["a", ""])
@pytest.mark.parametrize("order", [1, -1])
def test_chunks_that_pandas_reads_as_different_types_give_the_fit_of_one_table(order, blank):
    text = "children,y\n" + "1,a\n2,b\n" * 5 + f"3+,a\n1,b\n1,{blank}\n"
    net, whole = bn.Network.from_edges([("children", "y")]), pd.read_csv(io.StringIO(text))
    chunks = list(pd.read_csv(io.StringIO(text), chunksize=10))[::order]
    assert_same_parameters(bn.fit(net, chunks), bn.fit(net, whole), atol=1e-6)


def test_a_short_last_chunk_is_not_taken_for_measurements():
    net, rows = bn.Network({"hour": bn.Table()}), pd.DataFrame({"hour": np.arange(1015) % 24})
    assert_same_parameters(bn.fit(net, iter([rows[:1000], rows[1000:]])), bn.fit(net, rows))
    with pytest.raises(ValueError, match="looks like measurements"):
        bn.fit(net, [rows[1000:]])
