import gzip
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from oracles import random_mixed_network, random_network

import bnbook as bn
from bnbook.files import json_format, storage

RELEASED = Path(__file__).parent / "released"


def every_kind():
    """An unfitted network with every kind of CPD, sharing and state, and rows to fit it to."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.uniform(0.1, 2, (40, 7)), columns=[*"abuk", "v1", "v2", "curve"])
    for name, states in {"天气": ["晴", '"\\<b>'], "flag": [False, True], "given": [7, 3]}.items():
        rows[name] = rng.choice(states, 40)
    for name in "again", "soft", "tree", "hand", "forest", "count", "visits":
        rows[name] = rng.integers(2 if name == "again" else 3, size=40)
    rows["sum"] = rows["a"] + rows["flag"] - rows["given"] + rng.normal(size=40)
    rows["alarm"] = rng.choice(["quiet", "loud"], 40)
    hand = bn.Split("flag", {False: None, True: bn.Split("a", threshold=1, below=None, above=None)})
    cpds = {
        "x": bn.Input(["a", "b"]),
        "given": bn.Input(states=[7, 3]),
        "天气": bn.Table(["晴", '"\\<b>']),
        "flag": bn.Table([False, True], ["天气"]),
        "again": bn.Table([0, 1], ["given"]),
        "v": bn.LinearGaussian(["flag", "x"], columns=["v1", "v2"], noise="tied"),
        "curve": bn.LinearGaussian(["x"], basis=bn.Polynomial(2), intercept=0, fixed="intercept"),
        "sum": bn.LinearGaussian(["flag", "x", "given"], additive=True),
        "soft": bn.Softmax(None, ["curve", "天气"], basis=bn.RadialBasis([0.5, 1.5], 1)),
        "count": bn.Poisson(["flag"]),
        "visits": bn.Poisson(["x", "flag"]),
        "u": bn.Uniform(["flag"]),
        "k": bn.Kernel(["u", "flag"]),
        "tree": bn.Tree(None, ["x", "天气"], max_depth=2),
        "hand": bn.Tree(None, ["flag", "x"], hand),
        "alarm": bn.NoisyOR(None, ["flag", "given"], present=[True, 3, "loud"]),
        "forest": bn.Forest(None, ["x", "flag"], n_estimators=2, max_depth=2),
    }
    return bn.Network(cpds, shared=[["flag", "again"]]), rows


def assert_identical(one, other):
    assert type(one) is type(other)
    if isinstance(one, bn.Network):
        assert_identical(*[[n.nodes, n.shared, n.trace, n.converged] for n in (one, other)])
        for name in one:
            assert type(one[name]) is type(other[name])
            assert_identical(*[list(n[name].arguments.items()) for n in (one, other)])
    elif isinstance(one, list | tuple):
        for pair in zip(one, other, strict=True):
            assert_identical(*pair)
    elif isinstance(one, np.ndarray):
        assert (one.dtype, one.shape, one.tobytes()) == (other.dtype, other.shape, other.tobytes())
    else:
        assert one == other


@pytest.fixture(scope="module")
def fitted():
    return bn.fit(*every_kind())


@pytest.fixture
def again(tmp_path):
    def round_trip(net, name="net.json"):
        bn.write(net, tmp_path / name)
        return bn.read(tmp_path / name)

    return round_trip


def test_every_kind_of_cpd_is_kept_bit_for_bit(fitted, again):
    net, rows = every_kind()
    exported = {kind for kind in vars(bn).values() if isinstance(kind, type)}
    assert {type(net[n]) for n in net} == {k for k in exported if issubclass(k, bn.cpds.CPD)}
    assert_identical(again(net), net)
    assert_identical(again(fitted, "NET.JSON.GZ"), fitted)
    assert_identical(bn.fit(again(net), rows), fitted)
    np.testing.assert_array_equal(bn.log_prob(again(fitted), rows), bn.log_prob(fitted, rows))


@pytest.mark.parametrize("seed", range(10))
def test_random_networks_are_kept_with_their_traces(seed, again):
    for net in random_network(seed, zeros=0.3), random_mixed_network(seed):
        net = net.replace(trace=(-np.inf, -1 / 3), converged=False)
        assert_identical(again(net), net)


def test_states_keep_their_types(again):
    states = [2, "2", True, "True", 0.5, "", "None", "😀", 10**30]
    assert_identical(again(bn.Network({"A": bn.Table(states)}))["A"].states, tuple(states))


@pytest.mark.parametrize(
    "path", sorted(RELEASED.glob("version-*.json")), ids=lambda path: path.name
)
def test_a_file_from_each_format_version_still_gives_the_same_answers(path):
    rows = pd.read_csv(path.with_suffix(".csv"))
    net = bn.read(path)
    np.testing.assert_allclose(bn.log_prob(net, rows), rows["log_prob"], rtol=1e-10)
    assert net.shared == (("flag", "again"),)
    assert repr((net["flag"].states, net["given"].states)) == "((False, True), (7, 3))"


def test_the_kept_additive_node_is_still_the_least_squares_fit():
    rows = every_kind()[1]
    design = np.c_[np.ones(len(rows)), rows[["a", "b", "flag", "given"]].astype(float)]
    line = design @ np.linalg.lstsq(design, rows["sum"])[0]
    kept = bn.read(RELEASED / "version-2.json")
    refitted = bn.fit(bn.read(RELEASED / "unfitted-2.json"), rows)
    for net in kept, refitted:
        assert net["sum"].additive
        means = bn.predict_mean(net, rows[["a", "b", "flag", "given"]], "sum")
        np.testing.assert_allclose(np.ravel(means), line)


def test_the_kept_noisy_or_still_follows_its_formula():
    net = bn.read(RELEASED / "noisy-or-2.json")
    answer = bn.query(net, "fever", {"flu": "yes", "cold": "bad"})["high"]
    assert answer == pytest.approx(1 - 0.99 * 0.1 * 0.6)


def test_the_current_versions_kept_files_hold_every_class():
    text = "".join(p.read_text("utf-8") for p in RELEASED.glob(f"*-{json_format.VERSION}.json"))
    assert set(re.findall(r'"class": "(\w+)"', text)) == set(json_format.CLASSES)


def test_the_current_version_has_a_released_file():
    assert (RELEASED / f"version-{json_format.VERSION}.json").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3', "version 3.*Upgrade"),
        ('"format": "bnbook network",', "", "not a saved network"),
        ('"shared": [],', '"shared": []', "line 5"),
        ('"Table"', '"os.system"', "'A' is malformed: Unknown class 'os.system'"),
        ("0.25", "0.5", "'A' sum to 1.25"),
        ("0.25", '"0.25"', "holds '0.25'"),
        ('"probs"', '"prob"', "'A' is malformed.*'prob'"),
        ('"nodes": {', '"nodes": {"A": 1,', "'A' appears twice"),
        ('["x", "y"]', "[" * 300 + "]" * 300, "'A' is malformed: The states must be"),
        ('["x", "y"]', "[" * 100_000, "Cannot read .*recursion"),
        ('"nodes": {', '"nodes": {"x": {"class": "Input", "columns": 10000000000},', "limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_faulty_file_is_refused_with_its_cause(old, new, message, tmp_path):
    path = tmp_path / "net.json"
    bn.write(bn.Network({"A": bn.Table(["x", "y"], probs=[0.25, 0.75])}), path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ValueError, match=message):
        bn.read(path)


def test_a_tree_is_read_back_at_any_depth_at_which_it_is_written(again):
    def with_splits(depth):
        root = None
        for threshold in range(depth):
            root = bn.Split("x", threshold=threshold, below=root, above=None)
        return bn.Network({"x": bn.Input(), "y": bn.Tree(None, ["x"], root)})

    assert again(with_splits(250))["y"].root.threshold == 249
    with pytest.raises(ValueError, match=r"Cannot save the node 'y'.*recursion"):
        again(with_splits(5000))


def places(value):
    for key in range(min(len(value), 3)) if isinstance(value, list) else list(value):
        yield value, key
        if isinstance(value[key], list | dict):
            yield from places(value[key])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_mutated_file_gives_a_working_network_or_one_of_our_errors(fitted):
    content, rows = json.loads(json_format.format_json(fitted)), every_kind()[1][:3]
    spots, rng, refused = list(places(content)), np.random.default_rng(0), 0
    junk = [None, True, -1, 0, 3, 10**12, 10**400, 0.5, 1e308, "", "x", "nan", [], [[]], {}, [0]]
    for _ in range(800):
        holder, key = spots[rng.integers(len(spots))]
        kept, holder[key] = holder[key], junk[rng.integers(len(junk))]
        try:
            bn.log_prob(json_format.parse_json(json.dumps(content)), rows)
        except ValueError:
            refused += 1
        holder[key] = kept
    assert 400 < refused < 800


def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch):
    path = tmp_path / "net.json"
    path.write_text("old")
    curve = bn.Network({"x": bn.Input(), "y": bn.LinearGaussian(["x"], basis=np.sin)})
    with pytest.raises(ValueError, match=r"node 'y'.*no code.*'sin'"):
        bn.write(curve, path)

    def full_disk(self, content):
        with self.open("wb") as file:
            file.write(content[:10])
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(OSError, match="No space"):
        bn.write(bn.datasets.asia(), path)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_the_limit_applies_after_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MAX_FILE_BYTES", 2**20)
    (tmp_path / "net.json.gz").write_bytes(gzip.compress(b" " * (2**20 + 1)))
    with pytest.raises(ValueError, match="limit of 1 MiB"):
        bn.read(tmp_path / "net.json.gz")
