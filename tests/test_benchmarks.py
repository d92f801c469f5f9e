import ctypes
import shutil
import sys
import warnings
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest

from benchmarks import command
from benchmarks.contest import Case, Contest, Disagreement, Entry, close, no_higher
from benchmarks.measure import Result, measure
from benchmarks.record import Record
from benchmarks.report import publish

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the harness reads /proc")


def case(name, ours, peer, judge=None):
    contest = Contest(Entry(lambda: ours), {"peer": Entry(lambda: peer)}, judge or close(1e-6))
    return Case(name, "tiny", lambda: contest)


@pytest.fixture
def page(tmp_path):
    return Path(shutil.copy(Path(__file__).parents[1] / "docs" / "speed.md", tmp_path))


@pytest.fixture
def bench(monkeypatch, tmp_path, page):
    def run(cases, *arguments):
        monkeypatch.setattr(command, "all_cases", lambda: cases)
        monkeypatch.setattr(command, "FIRST_CALLS", {"startup/sum": ("x = 1", "x + x")})
        results = tmp_path / "results.json"
        command.main([*arguments, "--rounds=1", f"--results={results}", f"--page={page}"])

    return run


@pytest.mark.parametrize(
    ("ours", "peer", "judge"),
    [
        ([1, 2], [1, 2.001], close(1e-6)),
        ([1, np.nan], [1, 2], close(1e-6)),
        ([1, 2], [1, np.inf], close(1e-6)),
        ([1, 1], [1], close(1e-6)),
        (-1, -1.001, no_higher(1e-6)),
        (np.nan, 1, no_higher(1e-6)),
    ],
)
def test_a_different_or_worse_answer_disagrees(ours, peer, judge):
    with pytest.raises(Disagreement, match="against peer"):
        measure(case("bad", ours, peer, judge), rounds=1)


def test_a_better_objective_passes_and_is_noted():
    assert measure(case("good", 1, 2, no_higher(1e-6)), rounds=1).verdict == "better"


def test_a_peer_is_timed_at_its_loosest_setting_that_matches():
    calls = []
    ladder = [Entry(lambda loss=loss: calls.append(loss) or loss) for loss in (2, 1, 0.9999)]
    contest = Contest(Entry(lambda: 1), {"peer": ladder}, no_higher(1e-3))
    assert measure(Case("ladder", "", lambda: contest), rounds=1).verdict == "same"
    assert calls[0] == 2
    assert set(calls[1:]) == {1}


def test_memory_outside_python_is_seen():
    libc, size = ctypes.CDLL(None), 50_000_000
    libc.malloc.restype = ctypes.c_void_p

    def allocate():
        block = ctypes.c_void_p(libc.malloc(size))
        ctypes.memset(block, 1, size)
        libc.free(block)
        return 1

    contest = Contest(Entry(allocate), {"peer": Entry(lambda: 1)}, close(0))
    result = measure(Case("malloc", "", lambda: contest), rounds=1)
    assert result.memory == pytest.approx(size, rel=0.1)
    assert result.peer_memory < size / 10


def test_memory_that_is_kept_between_questions_is_seen():
    def build():
        kept = []
        engine = Entry(lambda: len(kept or kept.append(np.ones(5_000_000)) or kept))
        return Contest(engine, {"peer": Entry(lambda: 1)}, close(0), questions=1)

    result = measure(Case("engine", "", build), rounds=1)
    assert result.memory == pytest.approx(4e7, rel=0.1)
    assert result.peer_memory < 4e6


def test_a_disagreement_fails_the_run_and_is_not_published(bench, tmp_path):
    cases = [case("bad", 1, 2), case("good", 1, 1)]
    with pytest.raises(SystemExit, match=r"disagree in bad\.$"):
        bench(cases)
    assert list(Record.load(tmp_path / "results.json").results) == ["good"]
    with pytest.raises(SystemExit, match="such as bad"):
        bench(cases, "--publish")


def test_partial_runs_add_up_to_a_page(bench, page):
    cases = [case("first", 1, 1), case("second", 1, 1)]
    with pytest.raises(SystemExit, match="No case matches"):
        bench(cases, "third")
    bench(cases, "first")
    bench(cases, "second|startup")
    bench(cases, "--publish")
    text = page.read_text()
    assert all(part in text for part in ("`first`", "`second`", "`startup/sum`", "| BLAS |"))
    assert ET.parse(page.with_suffix(".svg")).getroot().tag.endswith("svg")
    bench(cases, "--publish")
    assert page.read_text() == text


def test_the_page_lists_losses_against_the_fastest_peer(page):
    results = {
        name: Result(name, "", 2, seconds, {"slow": 100, "quick": 4}, "same", memory, 0)
        for name, seconds, memory in [
            ("win", 1, 0),
            ("miss", 3, 0),
            ("loss", 8, 0),
            ("big", 1, 5e6),
        ]
    }
    publish(Record({}, results), page)
    rows = page.read_text().split("<!-- losses -->")[1].split("<!-- end -->")[0].strip().split("\n")
    assert [row.split(" | ")[4:7] for row in rows[2:]] == [
        ["0.50×", "2×", "**slower**"],
        ["1.33×", "2×", "**missed**"],
        ["4.0×", "2×", "met"],
    ]


@pytest.mark.parametrize("name", ["ridge/small/fit", "alarm/small/fit", "alarm/query"])
def test_real_cases_run_and_agree(name):
    with warnings.catch_warnings(action="ignore"):
        (chosen,) = [each for each in command.all_cases() if each.name == name]
        assert measure(chosen, rounds=1).verdict == "same"
