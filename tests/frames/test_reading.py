import io
from functools import partial

import numpy as np
import pandas as pd
import pytest
from oracles import PGMPY_NETWORKS, assert_same_tables, with_blanks

import bnbook as bn
from bnbook.frames.reading import READ_AS_BLANK

ASIA = bn.datasets.asia()


def single(states):
    probs = np.arange(1, len(states) + 1)
    return bn.Network({"A": bn.Table(states, probs=probs / probs.sum())})


def through_query(net, value):
    return int(bn.query(net, "A", {"A": value}).argmax())


def through_rows(net, value):
    prob = np.exp(bn.log_prob(net, pd.DataFrame({"A": [value]})).item())
    return int(np.abs(net["A"].probs - prob).argmin())


def through_csv(rows, **options):
    return pd.read_csv(io.StringIO(rows.to_csv(index=False)), **options)


def states_of(column):
    return bn.fit(bn.Network({"A": bn.Table()}), pd.DataFrame({"A": column}))["A"].states


@pytest.mark.parametrize("read", [through_query, through_rows])
@pytest.mark.parametrize(
    ("states", "value", "position"),
    [
        ([1, 2], 1, 0),
        ([1, 2], 2.0, 1),
        ([1, 2], " 2", 1),
        (["1", "0"], 0, 1),
        (["01", "02"], 2, 1),
        (["FALSE", "TRUE"], np.True_, 1),
        ([False, True], "true", 1),
        (["no", "yes"], " YES ", 1),
        (["aa", "Aa", "AA"], "Aa ", 1),
        (["低", "高"], "高\u3000", 1),
        (["15", "1_5"], 15, 0),
    ],
)
def test_a_value_finds_its_state_by_label(read, states, value, position):
    assert read(single(states), value) == position


@pytest.mark.parametrize("read", [through_query, through_rows])
@pytest.mark.parametrize(
    ("states", "value", "message"),
    [
        ([1, 2], 0, "Unknown state 0 of 'A'.*choices are 1, 2"),
        (["no", "yes"], 1, "Unknown state 1"),
        (["TRUE", "FALSE"], 0, "Unknown state 0"),
        (["low", "high"], "hihg", "Did you mean 'high'"),
        (["Aa", "AA"], "aa", "could mean any of 'Aa', 'AA'"),
        (["a", "b"], ["a"], "'A'"),
    ],
)
def test_any_other_value_is_refused(read, states, value, message):
    with pytest.raises(ValueError, match=message):
        read(single(states), value)


def test_an_unknown_value_is_refused_with_column_row_and_nearest_state():
    rows = pd.DataFrame({"smoke": ["yes", "no", "yess"]}, index=[10, 20, 30])
    with pytest.raises(ValueError, match=r"'yess' of 'smoke' in row 30. Did you mean 'yes'"):
        bn.log_prob(ASIA, rows)


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, "", "  "])
def test_every_kind_of_blank_is_summed_out(blank):
    rows = pd.DataFrame({"smoke": [blank, "yes"]}, dtype=object)
    assert np.exp(bn.log_prob(ASIA, rows)).tolist() == pytest.approx([1, 0.5])
    assert bn.query(ASIA, "lung", {"smoke": blank})["yes"] == pytest.approx(0.055)


def test_categories_are_matched_by_label_and_unused_ones_do_no_harm():
    column = pd.Categorical(["no", "yes"], categories=["no", "perhaps", "yes"])
    scores = bn.log_prob(ASIA, pd.DataFrame({"asia": column}))
    assert np.exp(scores).tolist() == pytest.approx([0.99, 0.01])


@pytest.mark.parametrize("share", [0, 0.1])
@pytest.mark.parametrize("name", ["alarm", "pigs"])
def test_a_trip_through_csv_changes_nothing(name, share):
    net = bn.read(PGMPY_NETWORKS / f"{name}.bif.gz")
    rows = with_blanks(bn.sample(net, 100, seed=0), share)
    saved = through_csv(rows)
    np.testing.assert_array_equal(bn.log_prob(net, saved), bn.log_prob(net, rows))
    fits = [bn.fit(net, each, bn.K2(), max_iter=2, tol=0) for each in (rows, saved)]
    assert_same_tables(*fits)


@pytest.mark.parametrize("state", sorted(READ_AS_BLANK))
def test_a_state_that_pandas_reads_as_a_blank_is_not_lost_silently(state):
    net, rows = single([state, "some"]), pd.DataFrame({"A": [state, "some"], "id": [1, 2]})
    with pytest.raises(ValueError, match=r"column 'A' has blanks.*keep_default_na=False"):
        bn.log_prob(net, through_csv(rows))
    kept = through_csv(rows, keep_default_na=False, dtype=str)
    assert np.exp(bn.log_prob(net, kept)).tolist() == pytest.approx([1 / 3, 2 / 3])
    trusted = through_csv(rows).astype("category")
    assert np.exp(bn.log_prob(net, trusted)).tolist() == pytest.approx([1, 2 / 3])
    with pytest.raises(ValueError, match="could mean a blank or the state"):
        bn.query(net, "A", {"A": None})


@pytest.mark.parametrize(
    ("column", "states"),
    [
        ([0, 1, np.nan, 1], (0, 1)),
        (pd.array([2, None, 1], dtype="Int64"), (1, 2)),
        ([True, None, False], (False, True)),
        (["b", " a", "a ", ""], ("a", "b")),
        (["only"], ("only",)),
        (pd.Categorical(["lo"], categories=["lo", "mid", "hi"]), ("lo", "mid", "hi")),
        (pd.Categorical([0.5, 2.5]), (0.5, 2.5)),
        (pd.cut([1, 7], [0, 5, 10]), ("(0, 5]", "(5, 10]")),
    ],
)
def test_states_come_from_the_data_with_their_types(column, states):
    assert repr(states_of(column)) == repr(states)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([1.62, 1.80, 1.75], "measurements.*LinearGaussian"),
        (["1.62", "1.80"], "measurements"),
        (np.arange(150, 165), "measurements"),
        (np.arange(3000, 5000, 50).repeat(10), "measurements"),
        (["yes", "Yes", "no"], "'Yes', 'yes', which may be one state"),
        ([None, None], "blank in every row"),
    ],
)
def test_a_column_that_shows_no_clear_states_is_refused(column, message):
    with pytest.raises(ValueError, match=message):
        states_of(column)


def test_an_absent_column_is_named_with_the_nearest_one():
    rows = pd.DataFrame({"smoking": ["y"], "cough": ["y"], "age": [3]})
    with pytest.raises(ValueError, match=r"'smoke' has no column.*Did you mean 'smoking'"):
        bn.fit(bn.Network.from_edges([("smoke", "cough")]), rows)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (pd.DataFrame({"Smoke": ["yes"], "xray": ["yes"]}), "no column 'smoke'.*'Smoke'"),
        (pd.DataFrame({"smoke;xray": ["yes;no"]}), "none of the network's columns"),
        (pd.DataFrame([["yes", "no"]], columns=["smoke", "smoke "]), "more than one column"),
        (pd.DataFrame({"smoke": ["yes"], "xray": ["no"]}).set_index("smoke"), "reset_index"),
        ({"smoke": "yes"}, "must be a pandas DataFrame"),
    ],
)
def test_columns_that_would_be_silently_ignored_are_refused(rows, message):
    with pytest.raises(ValueError, match=message):
        bn.predict_proba(ASIA, rows, "lung")


@pytest.mark.parametrize("heading", ["speceis", "specie", "Spcies", "speciess", "spacies"])
def test_a_misspelt_column_does_not_make_its_node_hidden(heading):
    species = bn.Table(["Adelie", "Chinstrap", "Gentoo"])
    net = bn.Network({"species": species, "body_mass_g": bn.LinearGaussian(["species"])})
    rows = bn.datasets.penguins()
    misspelt = rows.rename(columns={"species": heading})
    for call in partial(bn.fit, net), partial(bn.log_prob, bn.fit(net, rows)):
        with pytest.raises(ValueError, match=f"no column 'species', but there is '{heading}'"):
            call(misspelt)


@pytest.mark.parametrize(
    ("node", "heading"),
    [
        ("height", "weight"),
        ("sensor_a", "sensor_b"),
        ("feature10", "feature11"),
        ("cluster", "cluster_true"),
        ("pickup_latitude", "pickup_longitude"),
        ("sensorA", "sensorB"),
        ("state", "stage"),
        ("employee", "employer"),
        ("hypertension", "hypotension"),
        ("MINVOL", "MINVOLSET"),
        ("第一季度收入", "第二季度收入"),
    ],
)
def test_a_column_that_is_only_a_relative_is_ignored(node, heading):
    net = bn.Network({name: bn.Table([0, 1], probs=[0.25, 0.75]) for name in (node, "seen")})
    scores = bn.log_prob(net, pd.DataFrame({heading: [0], "seen": [1]}))
    assert scores.tolist() == pytest.approx([np.log(0.75)])


def test_a_slip_in_a_short_word_is_refused_unless_its_node_is_the_target():
    rows = pd.DataFrame({"smoke": ["yes"], "lnug": ["no"]})
    with pytest.raises(ValueError, match="no column 'lung', but there is 'lnug'"):
        bn.predict_proba(ASIA, rows, "xray")
    assert bn.predict_proba(ASIA, rows, "lung").loc[0, "yes"] == pytest.approx(0.1)


def test_spaces_around_a_heading_do_not_matter():
    rows = pd.DataFrame({" smoke ": ["yes"], "note": [object()]})
    assert bn.predict_proba(ASIA, rows, "lung").loc[0, "yes"] == pytest.approx(0.1)


@pytest.mark.parametrize("value", ["1,5", "12 cm", np.inf, -1e200, pd.Timestamp("2020-01-01")])
def test_a_column_of_numbers_refuses_anything_else_by_row(value):
    rows = pd.DataFrame({"x": [1.0, value]}, index=["a", "b"])
    with pytest.raises(ValueError, match="column 'x' must hold finite numbers, but row 'b'"):
        bn.log_prob(bn.Network({"x": bn.Input()}), rows)


def test_numbers_saved_as_text_are_read_exactly():
    rows = pd.DataFrame({"x": [" 0.1", "1e-3", 2]})
    read = bn.sample(bn.Network({"x": bn.Input()}), inputs=rows)
    assert read["x"].tolist() == [0.1, 0.001, 2]


def test_an_unknown_node_is_refused_with_the_nearest():
    for ask in lambda: bn.query(ASIA, "lugn"), lambda: bn.query(ASIA, "tub", {"lugn": "yes"}):
        with pytest.raises(ValueError, match=r"Unknown node 'lugn'. Did you mean 'lung'"):
            ask()
