"""Posteriors inside the nodes, and saving a diagram as an image."""

import itertools
import json
import re
import zlib

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from matplotlib.image import imread
from oracles import enumerated, random_network
from plots.drawn import parse, parts, text, texts

import bnbook as bn
from bnbook.plots import explore


def bars(picture):
    """For each node, the name, the value and the bar's share of its track in each row."""
    return {
        text(node): [
            (name.text or "", value.text, float(bar.get("width")) / float(track.get("width")))
            for track, bar, name, value in node.findall("*[@data-kind='bar']")
        ]
        for node in parts(picture, "hidden") + parts(picture, "observed")
    }


@pytest.mark.parametrize("seed", range(4))
def test_bars_are_the_posteriors(seed):
    net = random_network(seed)
    evidence = {net.nodes[-1]: "s0"}
    picture = bn.draw(net, evidence=evidence, bars=True)
    assert texts(picture, "observed") == list(evidence)
    for name, rows in bars(picture).items():
        joint = enumerated(net, [name], evidence)
        states, values, shares = zip(*rows, strict=True)
        assert states == net[name].states
        np.testing.assert_allclose(shares, joint / joint.sum(), atol=1e-3)
        percents = [float(value.strip("<>%")) for value in values]
        np.testing.assert_allclose(percents, 100 * joint / joint.sum(), atol=0.1)


def test_numbers_show_a_mean_and_a_deviation():
    x = bn.LinearGaussian(["u"], weights=1, intercept=0, variance=1)
    y = bn.LinearGaussian(["x"], weights=1, intercept=0, variance=1)
    net = bn.Network({"u": bn.Input(), "x": x, "y": y})
    shown = bars(bn.draw(net, evidence={"u": 100, "y": 103}, bars=True))
    assert [shown[name][0][1] for name in "uxy"] == ["100", "101.5 ± 0.707", "103"]


def test_a_rare_state_is_not_shown_as_impossible_and_many_states_are_pooled():
    rare = bn.Table(["<a>", "b", "c"], probs=[1e-9, 0, 1 - 1e-9])
    many = bn.Table(range(10), probs=np.arange(10) / 45)
    picture = bn.draw(bn.Network({"rare": rare, "many": many}), bars=True, labels={"many": "M"})
    shown = bars(picture)
    assert [row[:2] for row in shown["rare"]] == [("<a>", "<0.1%"), ("b", "0%"), ("c", ">99.9%")]
    assert [row[0] for row in shown["M"]] == [*"3456789", "3 more"]
    assert shown["M"][-1][1] == "6.7%"
    assert "rare: <a> <0.1%" in picture.description


def test_alarm_is_legible_at_the_width_of_a_page():
    svg = parse(bn.draw(bn.datasets.alarm(), evidence={"BP": "LOW"}, bars=True))
    smallest = min(int(part.get("font-size")) for part in svg.findall(".//*[@font-size]"))
    assert smallest * 800 / int(svg.get("width")) > 9


def test_evidence_is_checked_and_a_missing_value_is_none():
    asia = bn.datasets.asia()
    assert texts(bn.draw(asia, evidence={"xray": "yes", "dysp": None}), "observed") == ["xray"]
    with pytest.raises(ValueError, match="'maybe'"):
        bn.draw(asia, evidence={"xray": "maybe"})
    with pytest.raises(bn.ImpossibleEvidence):
        bn.draw(asia, evidence={"tub": "yes", "either": "no"}, bars=True)
    with pytest.raises(ValueError, match="evidence="):
        bn.draw(asia, observed=["xray"], bars=True)


def test_explore_stores_the_answer_to_every_combination():
    net, findings = bn.datasets.asia(), ["tub", "either"]
    form = BeautifulSoup(explore(net, findings)._repr_html_(), "html.parser").form
    cases = itertools.product([None, "yes", "no"], repeat=2)
    for case, answer in zip(cases, json.loads(form["data-answers"]), strict=True):
        joints = [enumerated(net, [name], dict(zip(findings, case, strict=True))) for name in net]
        if case == ("yes", "no"):
            assert answer is None
        else:
            expected = np.ravel(joints) / joints[0].sum()
            np.testing.assert_allclose([share for _, share in answer], expected, atol=6e-4)


def test_explore_keeps_names_as_text_and_refuses_what_a_page_cannot_hold():
    odd = '"><i>'
    widget = explore(bn.Network({odd: bn.Table([odd, "b"], probs=[0.5, 0.5])}), [odd])
    page = BeautifulSoup(widget._repr_html_(), "html.parser")
    assert (page.legend.text, page.i) == (odd, None)
    with pytest.raises(ValueError, match="fewer findings"):
        explore(bn.datasets.alarm(), bn.datasets.alarm().nodes)
    with pytest.raises(ValueError, match="discrete"):
        explore(bn.Network({"x": bn.Input()}), [])


def pdf_text(path):
    """The characters of the embedded fonts, from their maps to Unicode."""
    streams = re.findall(rb"stream\r?\n(.*?)endstream", path.read_bytes(), re.DOTALL)
    maps = b"".join(zlib.decompressobj().decompress(s) if s[:1] == b"x" else s for s in streams)
    return {chr(int(code, 16)) for code in re.findall(rb"<\w{4}> <(\w{4})>", maps)}


def test_png_and_pdf(tmp_path):
    picture = bn.Diagram([("rain", "wet")], observed=["wet"])
    picture.save(tmp_path / "a.PNG")
    pixels = imread(tmp_path / "a.PNG")
    assert pixels.shape[1] == 3 * int(parse(picture).get("width"))
    assert 0.1 < np.isclose(pixels[..., 0], 0xD0 / 255).mean() < 0.3
    picture.save(tmp_path / "a.pdf")
    assert pdf_text(tmp_path / "a.pdf") >= set("rainwet")


def test_chinese_labels_are_drawn_whatever_fonts_the_system_has(tmp_path):
    for word in "晴雨":
        bn.Diagram([(word,)]).save(tmp_path / f"{ord(word)}.png")
    assert not np.array_equal(*map(imread, tmp_path.glob("*.png")))
    bn.Diagram([("天气", "wet 草地")]).save(tmp_path / "a.pdf")
    assert pdf_text(tmp_path / "a.pdf") >= set("天气wet草地")


def test_a_character_that_no_font_has_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"No font .*SVG"):
        bn.Diagram([("\u0379",)]).save(tmp_path / "a.pdf")
    assert list(tmp_path.iterdir()) == []


def test_a_series_of_evidence_is_drawn_as_its_dict_is():
    asia, evidence = bn.datasets.asia(), {"xray": {"yes", "no"}, "dysp": "yes"}
    picture = bn.draw(asia, evidence=pd.Series(evidence), bars=True)
    assert picture == bn.draw(asia, evidence=evidence, bars=True)
    assert texts(picture, "observed") == ["dysp"]


def test_uncertain_evidence_and_sampled_answers():
    net = bn.Network({"a": bn.Table(["x", "y", "z"], probs=[0.5, 0.25, 0.25])})
    for finding, first in ({"x", "y"}, "66.7%"), (bn.Likelihood({"x": 4, "y": 1, "z": 1}), "80.0%"):
        assert bars(bn.draw(net, evidence={"a": finding}, bars=True))["a"][0][1] == first
    count = bn.Poisson(["x"], weights=0, intercept=np.log(4))
    net = bn.Network({"x": bn.LinearGaussian(intercept=0, variance=1), "n": count})
    mean, sd = map(float, bars(bn.draw(net, bars=True, draws=4000))["n"][0][1].split("±"))
    assert (mean, sd) == pytest.approx((4, 2), abs=0.15)


@pytest.mark.parametrize("p", [0.0625, 0.1235, 0.45, 0.55])
def test_the_last_digits_of_a_probability_do_not_change_the_picture(p):
    def drawn(p):
        net = bn.Network({"x": bn.Table(["a", "b"], probs=[p, 1 - p])})
        return bars(bn.draw(net, bars=True))

    assert drawn(p - 1e-15) == drawn(p + 1e-15)
