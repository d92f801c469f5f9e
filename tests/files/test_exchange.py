"""Hugin NET, GeNIe XDSL and XMLBIF."""

import re
import warnings
from xml.etree import ElementTree as ET

import numpy as np
import pytest
from oracles import SHARED, assert_same_tables, needs_shared, pyagrum, random_network

import bnbook as bn

SUFFIXES = ["net", "xdsl", "bifxml"]
WET = "1 0 0.5 0.5 0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6"
GARDEN = bn.Network(
    {
        "rain": bn.Table(["no", "yes"], probs=[0.75, 0.25]),
        "hose": bn.Table(["off", "low", "high"], probs=[0.5, 0.25, 0.25]),
        "wet": bn.Table(
            ["dry", "damp"], ["rain", "hose"], np.array(WET.split(), float).reshape(2, 3, 2)
        ),
    }
)
PLAIN = {
    "net": """net { node_size = (80 40); }
node rain { states = ("no" "yes"); label = "Is it raining?"; }
node hose { states = ("off" "low" "high"); }
node wet { states = ("dry" "damp"); }
potential (rain) { data = (0.75 0.25); }
potential (hose) { data = (0.5 0.25 0.25); }
potential (wet | rain hose)
{ data = (((1 0) (0.5 0.5) (0.1 0.9)) ((0.2 0.8) (0.3 0.7) (0.4 0.6))); }
""",
    "xdsl": f"""<?xml version="1.0"?>
<smile version="1.0" id="garden"><nodes>
<cpt id="rain"><state id="no"/><state id="yes"/><probabilities>0.75 0.25</probabilities></cpt>
<cpt id="hose"><state id="off"/><state id="low"/><state id="high"/>
<probabilities>0.5 0.25 0.25</probabilities></cpt>
<cpt id="wet"><state id="dry"/><state id="damp"/><parents>rain hose</parents>
<probabilities>{WET}</probabilities></cpt>
</nodes></smile>
""",
    "bifxml": f"""<?xml version="1.0"?>
<BIF VERSION="0.3"><NETWORK><NAME>garden</NAME>
<VARIABLE TYPE="nature"><NAME>rain</NAME><OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME></VARIABLE>
<VARIABLE><NAME>hose</NAME>
<OUTCOME>off</OUTCOME><OUTCOME>low</OUTCOME><OUTCOME>high</OUTCOME></VARIABLE>
<VARIABLE><NAME>wet</NAME><OUTCOME>dry</OUTCOME><OUTCOME>damp</OUTCOME></VARIABLE>
<DEFINITION><FOR>rain</FOR><TABLE>0.75 0.25</TABLE></DEFINITION>
<DEFINITION><FOR>hose</FOR><TABLE>0.5 0.25 0.25</TABLE></DEFINITION>
<DEFINITION><FOR>wet</FOR><GIVEN>rain</GIVEN><GIVEN>hose</GIVEN><TABLE>{WET}</TABLE></DEFINITION>
</NETWORK></BIF>
""",
}


@pytest.fixture
def load(tmp_path):
    def read(suffix, content):
        path = tmp_path / f"net.{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return bn.read(path)

    return read


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [
        *((suffix, "\n", "\r\n") for suffix in SUFFIXES),
        ("net", "\n", ' % a "remark; {\n'),
        ("net", "\n", ""),
        ("net", "node ", "discrete node "),
        ("net", "Is it raining?", r"100% \"wet\"; {or not} = "),
        ("net", "(0.75 0.25)", "(30 1E1); experience = (40)"),
        ("net", "(rain)", "(rain |)"),
        ("net", '("no" "yes")', "(no yes)"),
        ("xdsl", "</nodes>", "</nodes><extensions><genie><node id='wet'/></genie></extensions>"),
        ("xdsl", "rain hose", "\n rain\those "),
        ("bifxml", "OUTCOME", "outcome"),
        ("bifxml", "<BIF ", "<!DOCTYPE BIF [<!ELEMENT BIF (NETWORK)*>]><BIF "),
        ("bifxml", "<BIF ", '<!DOCTYPE BIF SYSTEM "absent.dtd"><BIF xmlns="urn:bif" '),
        ("bifxml", "0.75 ", "\n0.75<!-- no --> "),
        ("bifxml", ">rain<", "> rain\n<"),
    ],
)
def test_dialects(load, suffix, old, new):
    assert old in PLAIN[suffix]
    assert_same_tables(load(suffix, PLAIN[suffix].replace(old, new)), GARDEN)


@pytest.mark.parametrize(
    ("encoding", "state"),
    [
        ("windows-1251", "д"),
        ("ISO-8859-1", "é"),
        ("UTF-16", "雨"),
        ("utf-8", "雨"),
        ("utf8", "雨"),
        ("GBK", "雨"),
    ],
)
def test_xml_is_read_in_the_encoding_that_it_declares(load, encoding, state):
    text = PLAIN["xdsl"].replace("?>", f' encoding="{encoding}"?>').replace("yes", state)
    assert load("xdsl", text.encode(encoding))["rain"].states == ("no", state)


def test_an_unknown_encoding_is_refused(load):
    text = PLAIN["xdsl"].replace("?>", ' encoding="nonsense"?>').replace("yes", "雨")
    with pytest.raises(ValueError, match=r"Line 1: The declared encoding .* as UTF-8"):
        load("xdsl", text.encode("gbk"))


@pytest.mark.parametrize("suffix", [*SUFFIXES, "bif", "json"])
def test_a_byte_order_mark_and_windows_line_ends_make_no_difference(load, suffix, tmp_path):
    net, path = chain(["天气", "wet"], ["晴", "雨"]), tmp_path / f"written.{suffix}"
    bn.write(net, path)
    text = path.read_text(encoding="utf-8").replace("\n", "\r\n")
    assert_same_tables(load(suffix, text.encode("utf-8-sig")), net)


def test_hugin_states_that_have_only_values(load):
    for subtype, values, states in [
        ("number", "0 2.5", ("0", "2.5")),
        ("interval", "0 1 inf", ("0 - 1", "1 - inf")),
    ]:
        new = f'("" ""); subtype = {subtype}; state_values = ({values})'
        assert load("net", PLAIN["net"].replace('("no" "yes")', new))["rain"].states == states


def test_a_deterministic_node_of_genie_becomes_a_table(load):
    head = PLAIN["xdsl"].partition("<probabilities>1 0")[0].replace('cpt id="wet', "@")
    text = head.replace("@", 'deterministic id="wet') + (
        "<resultingstates>dry dry damp damp damp damp</resultingstates></deterministic>"
        "</nodes></smile>"
    )
    assert load("xdsl", text)["wet"].probs[..., 1].tolist() == [[0, 0, 1], [1, 1, 1]]
    with pytest.raises(ValueError, match="Line 6: Unknown state 'soaked' of 'wet'"):
        load("xdsl", text.replace("dry dry", "dry soaked"))
    with pytest.raises(ValueError, match="Line 6: 'wet' needs 6 states, and has 5"):
        load("xdsl", text.replace("dry dry", "dry"))


def test_genie_nodes_take_their_shown_names_unless_two_are_alike(load):
    def named(one, other):
        icons = f"<node id='rain'><name>{one}</name></node><submodel id='s'>"
        icons += f"<node id='hose'><name>{other}</name></node></submodel>"
        extensions = f"</nodes><extensions><genie>{icons}</genie></extensions>"
        return load("xdsl", PLAIN["xdsl"].replace("</nodes>", extensions))["wet"].parents

    assert named("Heavy rain", "水管") == ("Heavy rain", "水管")
    assert named("Water", "Water") == ("rain", "hose")


@pytest.mark.parametrize(
    ("suffix", "old", "new", "message"),
    [
        ("net", "node hose", "decision hose", "Line 3: The decision 'hose'"),
        ("net", "node hose", "discrete decision hose", "Line 3: The decision 'hose'"),
        ("net", "node hose", "utility hose", "Line 3: The utility 'hose'"),
        ("net", "node hose", "continuous node hose", "Line 3: The continuous node 'hose'"),
        ("net", "node hose", "function hose", "Line 3: The function 'hose'"),
        ("net", "node hose", "instance hose : Tap (a = rain)", "Line 3: The instance 'hose'"),
        ("net", "net {", "class Garden {", "Line 1: The class 'Garden'"),
        ("net", "data = (0.75 0.25)", "model_data = (a == 1)", "Line 5: The expression for 'rain'"),
        ("net", "0.75 0.25", "0 0", "Line 5: .*'rain' sum to 0"),
        ("net", "0.75 0.25", "-3 -1", "Line 5: .*'rain' include a negative"),
        ("net", "0.25); }", "0.25); data = (1 1); }", "Line 5: .*'data' is given twice"),
        ("net", '"yes");', '"yes")', "Line 2: Expected 'attribute = value;'"),
        ("net", "potential (rain) { data = (0.75 0.25); }", "", "Line 2: 'rain' has no prob"),
        ("net", "(wet | rain", "(wet rain |", "Line 7: Unknown variable 'wet rain'"),
        ("net", "node hose", "node rain", "Line 3: .*'rain' is declared twice"),
        ("xdsl", "</nodes>", '<decision id="d"/></nodes>', "Line 8: The decision 'd'"),
        ("xdsl", "</nodes>", '<noisymax id="n"/></nodes>', "Line 8: The noisymax 'n'"),
        ("xdsl", "</nodes>", '<equation id="e"/></nodes>', "Line 8: The equation 'e'"),
        ("xdsl", 'id="wet"', 'id="wet" dynamic="plate"', "Line 6: The temporal node 'wet'"),
        ("xdsl", "rain hose", "rain rain", "Line 6: .*repeat 'rain'"),
        ("xdsl", "</cpt>", "", "Line 8: The XML is malformed"),
        ("bifxml", "nature", "decision", "Line 3: The decision 'rain'"),
        ("bifxml", "nature", "utility", "Line 3: The utility 'rain'"),
        ("bifxml", "</BIF>", "<NETWORK/></BIF>", "Line 2: <bif> needs one <network>, not 2"),
        ("bifxml", "<FOR>hose", "<FOR>rain", "Line 8: 'rain' has two probability blocks"),
        ("bifxml", "rain</FOR>", "rain</FOR><GIVEN>wet</GIVEN>", "Line [79]: .*cycle"),
        ("bifxml", ">no<", ">n<b/>o<", "Line 3: <outcome> must hold only text"),
        *((s, "0.75 0.25", "0.75", r"Line \d: 'rain' needs 2 numbers") for s in SUFFIXES),
        *((s, "0.75 0.25", "nan 1", r"Line \d: .*NaN") for s in SUFFIXES),
        *((s, "0.75 0.25", "inf -inf", r"Line \d: .*negative") for s in SUFFIXES),
        *((s, "0.75 0.25", "3 1", r"Line \d: .*'rain' sum to 4") for s in SUFFIXES[1:]),
        *((s, "low", "off", r"Line \d: .*repeat 'off'") for s in SUFFIXES),
    ],
)
def test_what_we_cannot_hold_is_refused_by_name_and_line(load, suffix, old, new, message):
    with pytest.raises(ValueError, match=message):
        load(suffix, PLAIN[suffix].replace(old, new, 1))


@pytest.mark.parametrize("suffix", SUFFIXES[1:])
def test_xml_expands_no_entity(load, suffix, tmp_path):
    (tmp_path / "word.txt").write_text("yes")
    for value in '"yes"', f'SYSTEM "{(tmp_path / "word.txt").as_uri()}"':
        text = PLAIN[suffix].replace("yes", "&word;")
        with pytest.raises(ValueError, match="Line 1: XML entities are not expanded"):
            load(suffix, text.replace("?>", f"?><!DOCTYPE x [<!ENTITY word {value}>]>"))


def test_a_few_bytes_cannot_describe_a_huge_table(load):
    names = [f"v{i}" for i in range(50)]
    text = "".join(f'node {name} {{states = ("a" "b");}}' for name in ["y", *names])
    text += "".join(f"potential ({name}) {{data = (1 1);}}" for name in names)
    with pytest.raises(ValueError, match=r"'y'.* too large"):
        load("net", text + f"potential (y | {' '.join(names)}) {{data = (1 1);}}")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_mutated_file_is_read_or_refused_with_a_line(load, suffix):
    rng, pieces = np.random.default_rng(0), [*'{}()<>;|="%&/\\ \n0-', "", "1e999", "node", "<a/>"]
    text, refusals = PLAIN[suffix], []
    for _ in range(600):
        start = rng.integers(len(text))
        try:
            load(suffix, text[:start] + rng.choice(pieces) + text[start + rng.integers(12) :])
        except ValueError as error:
            refusals.append(str(error))
    assert len(refusals) > 400
    assert [message for message in refusals if ". Line " not in message] == []


@pytest.mark.parametrize("suffix", [*SUFFIXES, "xmlbif.gz"])
@pytest.mark.parametrize("seed", range(8))
def test_a_round_trip_keeps_every_bit(seed, suffix, tmp_path):
    net, path = random_network(seed, zeros=0.2), tmp_path / f"net.{suffix}"
    bn.write(net, path)
    assert bn.read(path).nodes == net.nodes
    assert_same_tables(bn.read(path), net)


def chain(names, states):
    """Each node has the two before it as parents."""
    rng, cpds = np.random.default_rng(0), {}
    for i, name in enumerate(names):
        parents = names[max(i - 2, 0) : i]
        probs = rng.dirichlet(np.ones(len(states)), [len(states)] * len(parents))
        cpds[name] = bn.Table(states, parents, probs)
    return bn.Network(cpds)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_any_printable_name_is_kept(suffix, tmp_path):
    names = ["a b", "a_b", "a-b", "n0_a_b", "天气", "心\u3000情", "1", "node", "<&>", '"%\\', "(;}"]
    net, path = chain(names, names[-5:]), tmp_path / f"net.{suffix}"
    bn.write(net, path)
    assert_same_tables(bn.read(path), net)
    if suffix == "net":
        ids = re.findall(r"(?m)^node (.*)", path.read_text(encoding="utf-8"))
        assert all(each.isidentifier() and each.isascii() for each in ids)
    if suffix == "xdsl":
        ids = [cpt.get("id") for cpt in ET.parse(path).iter("cpt")]
        assert all(re.fullmatch(r"[^\W\d_]\w*", each) for each in ids)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_what_a_format_cannot_hold_is_not_written(suffix, tmp_path):
    coin = bn.Table(["H", "T"], probs=[0.5, 0.5])
    for net, message in [
        (chain(["A"], ["a\nb", "c"]), "cannot hold the name"),
        (chain(["A"], ["", "c"]), "cannot hold the name"),
        (chain(["A"], [1, "1"]), "same as text"),
        (bn.Network({"x": bn.LinearGaussian()}), "only tables, unlike 'x'"),
        (bn.Network({"A": coin, "B": coin}, [["A", "B"]]), "share a CPD"),
        (bn.Network({"A": bn.Table()}), "not fitted"),
    ]:
        with pytest.raises(ValueError, match=message):
            bn.write(net, tmp_path / f"net.{suffix}")
    assert list(tmp_path.iterdir()) == []


def assert_pyagrum_agrees(net, theirs, names=None):
    names = names or {name: name for name in net}
    assert theirs.names() == set(names.values())
    for name in net:
        assert theirs.variable(names[name]).labels() == net[name].states
        order = [names[member] for member in (name, *reversed(net[name].parents))]
        probs = theirs.cpt(names[name]).reorganize(order).toarray()
        np.testing.assert_allclose(probs / probs.sum(-1, keepdims=True), net[name].probs, atol=2e-6)


def peer_network(kind):
    if kind == "spaces and Chinese":
        return chain(["my rain", "天气", "wet grass", "z"], ["very high", "低", "0"])
    return bn.datasets.alarm() if kind == "alarm" else random_network(kind, 6, 0.2, least_states=2)


def ids_of(net, path):
    """What a program that reads only identifiers calls each node."""
    pattern = r"(?m)^node (.*)" if path.suffix == ".net" else r'<cpt id="(.*)"'
    return dict(zip(net, re.findall(pattern, path.read_text(encoding="utf-8")), strict=True))


def backwards(net):
    """The same lists of numbers, taken as if the first parent varied fastest."""
    cpds = {}
    for name in net:
        parents = net[name].parents[::-1]
        shape = [len(net[member].states) for member in (*parents, name)]
        cpds[name] = bn.Table(net[name].states, parents, net[name].probs.reshape(shape))
    return bn.Network(cpds)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kind", ["alarm", 1, 2, "spaces and Chinese"])
def test_both_ways_with_pyagrum(kind, suffix, tmp_path):
    net, path = peer_network(kind), tmp_path / f"net.{suffix}"
    if suffix == "net" and kind == "spaces and Chinese":
        net = chain(net.nodes, ["very high", "0"])  # from NET it reads only ASCII
    bn.write(net, path)
    loaded = pyagrum().loadBN(str(path))
    names = ids_of(net, path) if suffix == "net" else None
    # pyAgrum misreads XDSL, and GeNIe's own files too. Once it is mended, so must docs/files.md be.
    assert_pyagrum_agrees(backwards(net) if suffix == "xdsl" else net, loaded, names)
    if suffix == "net" and kind == "spaces and Chinese":
        return  # it would write the states without quotes, and could not read them itself
    pyagrum().saveBN(loaded, str(path))
    assert_pyagrum_agrees(bn.read(path), loaded)


def test_xdsl_from_an_unknown_pyagrum_is_not_guessed_at(load):
    text = PLAIN["xdsl"].replace("</nodes>", '</nodes><extensions><genie app="@"/></extensions>')
    assert load("xdsl", text.replace("@", "aGrUM 2.3.2"))["wet"].parents == ("hose", "rain")
    with pytest.raises(ValueError, match=r"Line 8: .*aGrUM 3\.10\.0.*\.bifxml"):
        load("xdsl", text.replace("@", "aGrUM 3.10.0"))


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kind", [1, 2, "spaces and Chinese"])
def test_both_ways_with_pgmpy(kind, suffix, tmp_path):
    net, path = peer_network(kind), tmp_path / f"net.{suffix}"
    if kind == "spaces and Chinese" and suffix != "xdsl":
        net = chain(net.nodes, ["low", "high"])  # it keeps such states in XDSL alone
    bn.write(net, path)
    names = {name: name for name in net} if suffix == "bifxml" else ids_of(net, path)
    with warnings.catch_warnings(action="ignore"):
        from pgmpy import readwrite

        prefix = {"net": "NET", "xdsl": "XDSL", "bifxml": "XMLBIF"}[suffix]
        reader, writer = (getattr(readwrite, prefix + job) for job in ("Reader", "Writer"))
        model = reader(str(path)).get_model()
        writer(model).write(str(path))
    back = bn.read(path)
    for name in net:
        cpd, table = model.get_cpds(names[name]), back[names[name]]
        assert tuple(cpd.state_names[names[name]]) == table.states == net[name].states
        assert tuple(cpd.variables[1:]) == table.parents == tuple(map(names.get, net[name].parents))
        assert np.array_equal(np.moveaxis(cpd.values, 0, -1), net[name].probs)
        np.testing.assert_allclose(table.probs, net[name].probs, atol=2e-8)


@needs_shared
@pytest.mark.parametrize("name", ["alarm.net", "dog.bifxml", "insurance.bifxml"])
def test_files_of_other_programs_read_as_pyagrum_reads_them(name):
    path = SHARED / "other-tools" / name
    assert_pyagrum_agrees(bn.read(path), pyagrum().loadBN(str(path)))


@needs_shared
def test_files_of_hugin_genie_and_bnlearn():
    folder = SHARED / "other-tools"
    typed = bn.read(folder / "hugin_unnormalised.net")
    assert typed["C4"].probs.tolist() == [0.1, 0.9]
    assert bn.query(typed, "C2", {"C4": "State 2", "C1": "State 1"})["State 1"] == pytest.approx(
        7 / 12
    )
    genie = bn.read(folder / "benefits.xdsl")["Maintenance"]
    assert genie.parents == ("Org arrangements", "IT management")
    assert genie.probs[..., 0].tolist() == [[0.862, 0.546], [0.804, 0.261]]
    learnt = bn.read(folder / "hugin.net")
    assert len(learnt) == 19
    assert learnt["Contexte_3"].to_frame().loc["C"].tolist() == pytest.approx([0.715832, 0.284168])
    assert_same_tables(bn.read(folder / "r_bnlearn.net"), bn.read(folder / "r_bnlearn.bif"), 1e-15)
    with pytest.raises(ValueError, match="decision 'BusinessDecision'"):
        bn.read(folder / "influence_diagram.xdsl")


@pytest.mark.parametrize("suffix", [*SUFFIXES, "bif"])
def test_a_noisy_or_is_written_as_its_table_unless_that_is_huge(suffix, tmp_path):
    def effect_of(probs):
        causes = {f"x{i}": bn.Table(["no", "yes"], probs=[0.5, 0.5]) for i in range(len(probs))}
        return bn.Network(causes | {"y": bn.NoisyOR(["no", "yes"], list(causes), probs, 0.2)})

    path = tmp_path / f"net.{suffix}"
    bn.write(effect_of([0.5, 0.75]), path)
    np.testing.assert_allclose(bn.read(path)["y"].probs[..., 1], [[0.2, 0.8], [0.6, 0.9]])
    with pytest.raises(ValueError, match=r"'y' is too large.*\.json"):
        bn.write(effect_of([0.5] * 40), path)
