"""The API reference lists each public name once, and each has an example that pytest runs."""

import doctest
import re
from importlib import import_module
from inspect import ismodule
from pathlib import Path

import pytest

PAGES = sorted((Path(__file__).parents[2] / "chapters").glob("api*.md"))
MODULES = map(import_module, ["bnbook", "bnbook.models", "bnbook.plots", "bnbook.datasets"])
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in module.__all__
    if not ismodule(getattr(module, name))
}
TEXT = "".join(page.read_text(encoding="utf-8") for page in PAGES)
NAMES = re.findall(r"^(?:\.\. \S+::)? +(bnbook[\w.]*)\.(\w+)(?:\(\))?$", TEXT, re.MULTILINE)
# The reference also lists the classes that public functions return.
LISTED = {f"{module}.{name}": getattr(import_module(module), name) for module, name in NAMES}


def test_each_public_name_is_listed_once():
    listed = [getattr(import_module(module), name) for module, name in NAMES]
    assert [name for name, thing in PUBLIC.items() if listed.count(thing) != 1] == []


# Colours are strings, which cannot have a docstring.
@pytest.mark.parametrize("name", [name for name, thing in LISTED.items() if callable(thing)])
def test_each_public_name_has_an_example(name):
    examples = doctest.DocTestParser().get_examples(LISTED[name].__doc__ or "")
    assert any(not example.options.get(doctest.SKIP) for example in examples)
