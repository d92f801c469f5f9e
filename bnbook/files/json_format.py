"""The JSON format, which holds any network. docs/files.md describes it.

A CPD is saved as the name of its class and the arguments of its constructor, so reading makes
every check that writing the network by hand would. Only the classes listed here can be named.
"""

import inspect
import json
import math
from typing import Any

import numpy as np

from bnbook import cpds
from bnbook.cpds.declarations import repeats
from bnbook.cpds.gaussian_predictive import PredictiveLine
from bnbook.cpds.trees.nodes import Nodes
from bnbook.dynamic.network import DynamicNetwork
from bnbook.errors import unknown
from bnbook.network import Network

FORMAT, VERSION = "bnbook network", 2

CPDS = (
    *(cpds.Table, cpds.Input, cpds.LinearGaussian, cpds.Softmax, cpds.Poisson, cpds.Uniform),
    *(cpds.Kernel, cpds.Tree, cpds.Forest, cpds.NoisyOR, PredictiveLine),
)
PARTS = cpds.Polynomial, cpds.RadialBasis, cpds.Split, Nodes
CLASSES = {kind.__name__: kind for kind in (*CPDS, *PARTS)}
NUMBERS = {"float64": (float, int), "int64": (int,), "int32": (int,), "bool": (bool,)}
# JSON has no numbers for these.
NOT_FINITE = ("inf", "-inf", "nan")


def format_json(net: Network) -> str:
    """Describe a network, with one line for each node."""
    head = {"format": FORMAT, "version": VERSION, "shared": net.shared, "converged": net.converged}
    if isinstance(net, DynamicNetwork):
        head["dynamic"] = True
    head["trace"] = _encoded(np.array(net.trace, float))
    fields = "".join(f"{_text(key)}: {_text(value)},\n" for key, value in head.items())
    nodes = []
    for name in net:
        try:
            nodes.append(f"  {_text(name)}: {_text(_encoded(net[name]))}")
        except (ValueError, RecursionError) as error:
            raise ValueError(f"Cannot save the node {name!r}. {error}") from None
    return "{\n" + fields + '"nodes": {\n' + ",\n".join(nodes) + "\n}\n}\n"


def _text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _encoded(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        numbers = [each if math.isfinite(each) else str(each) for each in value.ravel().tolist()]
        return {"array": value.dtype.name, "shape": value.shape, "values": numbers}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, tuple | list):
        return list(map(_encoded, value))
    if type(value) not in CLASSES.values():
        fault = f"A file holds no code, so it cannot hold {getattr(value, '__name__', value)!r}."
        raise ValueError(f"{fault} Use the package's own CPDs and bases, or pickle the network.")
    names = inspect.signature(type(value)).parameters
    arguments = {name: _encoded(getattr(value, name)) for name in names}
    return {"class": type(value).__name__} | arguments


def parse_json(content: bytes) -> Network:
    """Build the network that a file describes."""
    saved = json.loads(content, object_pairs_hook=_without_repeats)
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise ValueError(f'It is not a saved network: it lacks "format": "{FORMAT}".')
    if not 1 <= _field(saved, "version", int) <= VERSION:
        fault = f"It has format version {saved['version']}, and this release reads 1 to {VERSION}."
        raise ValueError(f"{fault} Upgrade bnbook to open a newer file.")
    nodes, where = {}, "The file"
    try:
        for name, cpd in _field(saved, "nodes", dict).items():
            where = f"The node {name!r}"
            nodes[name] = _decoded(cpd)
        where = "The network"
        net = Network(nodes, _field(saved, "shared", list))
        if saved.get("dynamic"):
            net = DynamicNetwork.from_slices(net)
        trace = tuple(map(float, _array(_field(saved, "trace", dict))))
        return net.replace(trace=trace, converged=_field(saved, "converged", bool))
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
        # A file can hand a constructor anything, and not every check expects that.
        raise ValueError(f"{where} is malformed: {error}") from None


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_decoded, value))
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return _array(value)
    kind = _field(value, "class", str)
    if kind not in CLASSES:
        raise unknown("class", kind, CLASSES)
    return CLASSES[kind](**{name: _decoded(value[name]) for name in value if name != "class"})


def _array(value: dict[str, Any]) -> Any:
    kind, numbers = _field(value, "array", str), _field(value, "values", list)
    if kind not in NUMBERS:
        raise unknown("kind of array", kind, NUMBERS)
    for number in numbers:  # NumPy would take 0.5 for the integer 0, and "no" for true
        if type(number) not in NUMBERS[kind] and not (kind == "float64" and number in NOT_FINITE):
            raise ValueError(f"An array of {kind} holds {number!r}.")
    return np.array(numbers, kind).reshape(_field(value, "shape", list))


def _field(content: dict[str, Any], name: str, kind: type) -> Any:
    if type(content.get(name)) is not kind:
        raise ValueError(f'"{name}" is missing, or is not of type {kind.__name__}.')
    return content[name]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := repeats([key for key, _ in pairs]):
        raise ValueError(f"The key {repeated[0]!r} appears twice in one object.")
    return dict(pairs)
