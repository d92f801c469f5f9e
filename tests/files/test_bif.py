import gzip

import numpy as np
import pytest
from oracles import (
    PGMPY_NETWORKS,
    SHARED,
    assert_same_tables,
    needs_shared,
    pgmpy_model,
    pyagrum,
    random_network,
)

import bnbook as bn

PLAIN = """network garden {
}
variable rain {
  type discrete [ 2 ] { no, yes };
}
variable hose {
  type discrete [ 3 ] { off, low, high };
}
variable wet {
  type discrete [ 2 ] { no, yes };
}
probability ( rain ) {
  table 0.75, 0.25;
}
probability ( hose ) {
  table 0.5, 0.25, 0.25;
}
probability ( wet | rain, hose ) {
  (no, off) 1.0, 0.0;
  (no, low) 0.5, 0.5;
  (no, high) 0.1, 0.9;
  (yes, off) 0.1, 0.9;
  (yes, low) 0.1, 0.9;
  (yes, high) 0.1, 0.9;
}
"""
HEAD = PLAIN[: PLAIN.index("probability ( wet")]


@pytest.fixture
def load(tmp_path):
    def read(content, name="net.bif"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return bn.read(tmp_path / name)

    return read


def test_a_plain_file(load):
    wet = load(PLAIN)["wet"]
    assert (wet.parents, wet.states) == (("rain", "hose"), ("no", "yes"))
    assert wet.probs[:, :, 1].tolist() == [[0, 0.5, 0.9], [0.9, 0.9, 0.9]]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PLAIN,
        PLAIN.replace("\n", " // a; remark {\r\n"),
        PLAIN.replace("\n", " // remark\r"),
        PLAIN.replace(",", " /* a;\n(remark) */ "),
        PLAIN.replace("\n", "").replace(", ", ","),
        PLAIN.replace(" {\n", ' {\n property url = http://x.org/a (1, 2);\n property "a;b";\n'),
        PLAIN.replace("rain", '"rain"').replace("off", '"off"').replace("|", ""),
        PLAIN[len(HEAD) :] + HEAD,
        PLAIN.replace("0.1, 0.9", "0.1 | 0.9").replace("0.5, 0.25, ", "0.5|0.25|"),
        HEAD + "probability (wet | rain, hose) {(no, off) 1 0; default .1 .9; (no, low) .5 .5;}",
        HEAD + "probability (wet | rain, hose) {table 1 .5 .1 .1 .1 .1 0 .5 .9 .9 .9 9e-1;}",
    ],
)
def test_dialects_read_as_the_plain_file_does(load, text):
    assert_same_tables(load(text), load(PLAIN))


def test_suffixes_in_any_case(load):
    assert_same_tables(load(gzip.compress(PLAIN.encode()), "NET.BIF.GZ"), load(PLAIN, "a.b.Bif"))
    with pytest.raises(ValueError, match=r"must end in \.bif"):
        load(PLAIN, "net.xml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.75, 0.25;", "0.75, 0.25", "Line 14: Expected ';'"),
        ("0.75, 0.25", "0.75, 0.5", "Line 12: .*'rain' sum to 1.25"),
        ("0.75, 0.25", "0.75, O.25", "Line 13: .*'O.25'"),
        ("0.75, 0.25", "0,75, 0,25", "Line 13: 'rain' needs 2 numbers here, and has 4"),
        ("0.75, 0.25", "nan, 1", "Line 12: .*NaN"),
        ("  (no, low) 0.5, 0.5;\n", "", "Line 18: .*'wet' given rain = 'no', hose = 'low'"),
        ("(no, low)", "(no, off)", "Line 20: .*twice"),
        ("(no, low)", "(no, lo)", "Line 20: Unknown state 'lo' of 'hose'"),
        ("(no, low)", "(no)", "Line 20: 'wet' has 2 parents"),
        ("[ 3 ]", "[ 4 ]", "Line 7: 'hose' declares 4 states and lists 3"),
        ("low, high }", "low, low }", "Line 7: .*repeat 'low'"),
        ("| rain,", "| rian,", "Line 18: Unknown variable 'rian'"),
        ("variable hose", "variable rain", "Line 6: .*'rain' is declared twice"),
        ("( hose )", "( rain )", "Line 15: 'rain' has two probability blocks"),
        ("( rain ) {\n  table", "( rain | wet ) {\n  default", "Line 12: .*cycle"),
        (PLAIN[len(HEAD) :], "", "Line 9: .*'wet' has no probability block"),
        (PLAIN, "", "Line 1: Expected 'network'"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line(load, old, new, message):
    with pytest.raises(ValueError, match=message):
        load(PLAIN.replace(old, new))


def test_bytes_that_are_not_text_are_refused(load):
    with pytest.raises(ValueError, match=r"Cannot read .*'utf-8' codec can't decode"):
        load(PLAIN.replace("rain", "雨").encode("gbk"))
    with pytest.raises(ValueError, match="Cannot read"):
        load(gzip.compress(PLAIN.encode())[:-9], "cut.bif.gz")


def test_a_few_bytes_cannot_describe_a_huge_table(load):
    names = [f"v{i}" for i in range(50)]
    text = "".join(f"variable {name} {{type discrete[2] {{a, b}};}}" for name in ["y", *names])
    text += "".join(f"probability ({name}) {{table 1 0;}}" for name in names)
    with pytest.raises(ValueError, match=r"'y'.* too large"):
        load(text + f"probability (y | {', '.join(names)}) {{default 1 0;}}")


@pytest.mark.parametrize(
    "path", sorted(PGMPY_NETWORKS.glob("*.bif.gz")), ids=lambda path: path.name
)
def test_every_network_in_pgmpy_reads_whole(path):
    text, net = gzip.decompress(path.read_bytes()).decode(), bn.read(path)
    assert len(net) == text.count("\nvariable ")
    rows = sum(len(net[name].rows) for name in net)
    assert rows == text.count("\n  (") + text.count("\n  table")


@needs_shared
@pytest.mark.parametrize("name", ["asia", "asia_bool", "hailfinder", "insurance"])
def test_files_of_other_writers_read_as_pyagrum_reads_them(name):
    path = SHARED / "bif" / f"{name}.bif"
    assert_pyagrum_agrees(bn.read(path), pyagrum().loadBN(str(path)))


@needs_shared
def test_files_with_numbers_missing_are_refused(load):
    with pytest.raises(ValueError, match=r"no row for 'N\d+' given"):
        bn.read(SHARED / "bif-refused" / "carpo.bif")
    text = (SHARED / "bif" / "default_row.bif").read_text()
    with pytest.raises(ValueError, match="'n6' needs 12 numbers here, and has 10"):
        load(text)
    mended = load(text.replace("0.7 0.8 0.9 1;", "0.9 0.8 0.7 0.6 0.5 0.4;"))
    assert mended["n2"].probs.tolist() == [0.3, 0.7]
    assert mended["n6"].probs[1, 0].tolist() == [0.4, 0.6]


def assert_pyagrum_agrees(net, theirs):
    for name in net:
        table = theirs.cpt(name)
        assert theirs.variable(name).labels() == net[name].states
        axes = [table.names[::-1].index(member) for member in (*net[name].parents, name)]
        probs = table.toarray().transpose(axes)
        # pyAgrum parses numbers in single precision, and does not rescale rounded rows.
        np.testing.assert_allclose(probs / probs.sum(-1, keepdims=True), net[name].probs, atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_the_peers_read_our_files_and_we_read_theirs(seed, tmp_path):
    net = random_network(seed, zeros=0.2, least_states=2) if seed else bn.datasets.alarm()
    ours, theirs = tmp_path / "ours.bif", tmp_path / "theirs.bif"
    bn.write(net, ours)
    loaded = pyagrum().loadBN(str(ours))
    assert_pyagrum_agrees(net, loaded)
    pyagrum().saveBN(loaded, str(theirs))
    assert_pyagrum_agrees(bn.read(theirs), loaded)
    model = pgmpy_model(ours)
    for name in net:
        assert np.array_equal(np.moveaxis(model.get_cpds(name).values, 0, -1), net[name].probs)
    model.save(str(theirs))
    assert_same_tables(bn.read(theirs), net, atol=1e-15)


@pytest.mark.parametrize("seed", range(20))
def test_a_round_trip_keeps_every_bit(seed, tmp_path):
    net, path = random_network(seed, zeros=0.2), tmp_path / ("net.bif" + ".gz" * (seed % 2))
    bn.write(net, path)
    assert bn.read(path).nodes == net.nodes
    assert_same_tables(bn.read(path), net)


@pytest.mark.parametrize("states", [["晴", "雨"], ["<5", "a/b"], ["table", "Type"], [1, 0]])
def test_names_and_numbers_are_kept(states, tmp_path):
    name = str(states[1])
    first = bn.Table(states, probs=[0.1, 0.9])
    bn.write(
        bn.Network({name: first, "B": bn.Table(states, [name], np.eye(2))}), tmp_path / "n.bif"
    )
    assert bn.read(tmp_path / "n.bif")[name].states == tuple(map(str, states))


@pytest.mark.parametrize("state", [" a", "a\nb", "a,b", "a (b)", "a;", 'a"', "a//b", "", "}", "1"])
def test_a_name_that_bif_cannot_hold_is_refused_and_the_old_file_stays(state, tmp_path):
    path = tmp_path / "net.bif"
    path.write_text(PLAIN)
    with pytest.raises(ValueError, match=r"'A'.*\.json"):
        bn.write(bn.Network({"A": bn.Table([1, state], probs=[0.5, 0.5])}), path)
    assert path.read_text() == PLAIN
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["type", "default", "table", "probability", "a b", "a|b"])
def test_a_node_that_pyagrum_could_not_read_is_refused(name, tmp_path):
    with pytest.raises(ValueError, match=r"cannot hold the name.*\.json"):
        bn.write(bn.Network({name: bn.Table([0, 1], probs=[0.5, 0.5])}), tmp_path / "net.bif")


@pytest.mark.parametrize(
    "state",
    [
        "very high",
        "_0_18]",
        "(0-5]",
        "a|b",
        "default",
        "table",
        "variable",
        "probability",
        "property x",
        "type",
    ],
)
def test_loose_names_of_states_go_to_pgmpy_and_back(state, tmp_path):
    first, path = bn.Table([state, "z z"], probs=[0.25, 0.75]), tmp_path / "net.bif"
    probs = np.random.default_rng(0).dirichlet([1, 1], (2, 2))
    second, third = bn.Table([state, "y"], "A", probs[0]), bn.Table(["p", "q"], ["A", "B"], probs)
    net = bn.Network({"A": first, "B": second, "C": third})
    bn.write(net, path)
    assert_same_tables(bn.read(path), net)
    model = pgmpy_model(path)
    assert model.get_cpds("C").state_names["A"] == [state, "z z"]
    assert np.array_equal(np.moveaxis(model.get_cpds("C").values, 0, -1), probs)
    model.save(str(path))
    assert_same_tables(bn.read(path), net, atol=1e-15)


def test_intervals_and_spaced_nodes_as_pgmpy_writes_them(load):
    text = PLAIN.replace("off", "(0, 18]").replace("low", "(18, 65]").replace("hose", "my hose")
    net = load(text)
    assert net["my hose"].states == ("(0, 18]", "(18, 65]", "high")
    assert np.array_equal(net["wet"].probs, load(PLAIN)["wet"].probs)


@needs_shared
def test_a_file_from_bnlearn():
    net = bn.read(SHARED / "other-tools" / "r_bnlearn.bif")
    assert net["age"].states == ("_0_18]", "_18_65]", "_65_90]")
    assert bn.query(net, "y", {"age": "_18_65]"})["very high"] == pytest.approx(0.3695652)


def test_a_row_of_two_decimals_is_rescaled_only_if_rounding_explains_it(load):
    thirds = load(PLAIN.replace("0.5, 0.25, 0.25", "0.33, 0.33, 0.33"))["hose"].probs
    np.testing.assert_allclose(thirds, 1 / 3)
    for row in "0.33, 0.33, 0.32", "0.5, 0.49, 0", "0.333, 0.333, 0.324":
        with pytest.raises(ValueError, match=r"'hose' sum to 0\.9"):
            load(PLAIN.replace("0.5, 0.25, 0.25", row))


def test_a_mutated_file_is_read_or_refused_with_a_line(load):
    rng, pieces = np.random.default_rng(0), [*'{}()[];|,"/* \n0-', "/*", "//", "table", "", "1e999"]
    refusals = []
    for _ in range(1500):
        start = rng.integers(len(PLAIN))
        try:
            load(PLAIN[:start] + rng.choice(pieces) + PLAIN[start + rng.integers(12) :])
        except ValueError as error:
            refusals.append(str(error))
    assert len(refusals) > 1000
    assert [message for message in refusals if ". Line " not in message] == []


def test_rows_in_any_order_and_spacing_give_one_table(load):
    head, rows = PLAIN[: PLAIN.index("  (no, off)")], PLAIN.splitlines(keepends=True)[-7:-1]
    for block in rows[::-1], [row.replace(", ", ",") for row in rows]:
        assert_same_tables(load(head + "".join(block) + "}"), load(PLAIN))
    with pytest.raises(ValueError, match="Line 19: 'wet' needs 2 numbers here, and has 3"):
        load(PLAIN.replace("1.0, 0.0", "1.0, 0.0, 0.5").replace("low) 0.5, 0.5", "low) 0.5"))
