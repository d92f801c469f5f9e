"""Ancestral sampling: draw each node given its parents, parents first."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from bnbook.cpds import Input
from bnbook.dynamic.record import By, is_dynamic
from bnbook.errors import check_count, check_size
from bnbook.frames.evidence import Evidence
from bnbook.frames.reading import read_rows
from bnbook.frames.writing import write_rows
from bnbook.inference.chain_queries import sample_sequences
from bnbook.inference.findings import read_settings
from bnbook.network import Network
from bnbook.types import Seed
from bnbook.variables import Data


def sample(
    net: Network,
    n: int | None = None,
    seed: Seed = None,
    *,
    inputs: pd.DataFrame | None = None,
    by: By = None,
    do: Evidence = None,
) -> pd.DataFrame:
    """Draw rows from the network. Discrete columns are categorical.

    Parameters
    ----------
    net
        The network, with its parameters given or fitted.
    n
        How many rows to draw.
    seed
        An integer or a NumPy generator, which makes the random draws repeatable.
    inputs
        In place of `n`, for a network with `Input` nodes: their values. One row is drawn for
        each, and columns of other nodes are ignored.
    by
        For a `DynamicNetwork`, whose rows are steps: the column of `inputs` that tells
        sequences apart.
    do
        {node: value} for nodes that are set by intervention, whatever their parents.

    Examples
    --------
    >>> import bnbook as bn
    >>> patients = bn.sample(bn.datasets.asia(), 100_000, seed=0)
    >>> round(float((patients["smoke"] == "yes").mean()), 2)
    0.5
    """
    net.check_fitted()
    if is_dynamic(net, by, do=do):
        return sample_sequences(net, n, inputs, by, seed)
    settings = read_settings(net, do)
    if inputs is None:
        check_count("n", n)
        check_size((n or 0) * row_size(net), "The sample", "Draw it in parts.")
    data = Data(n or 0) if inputs is None else _read_inputs(net, n, inputs, settings)
    fixed = {name: value.repeat(data.n, axis=0) for name, value in settings.items()}
    given = replace(data, values={**data.values, **fixed})
    return write_rows(net, draw_rest(net, given, np.random.default_rng(seed)))


def _read_inputs(net: Network, n: int | None, inputs: pd.DataFrame, fixed: Collection[str]) -> Data:
    if n not in (None, len(inputs)):
        raise ValueError(f"One row is drawn for each of the {len(inputs)} inputs, so leave n out.")
    if not (given := [name for name in net if isinstance(net[name], Input)]):
        raise ValueError("The network has no Input nodes, so give n in place of inputs.")
    given = [name for name in given if name not in fixed]
    data = read_rows(net, inputs, ignore=set(net) - set(given))
    for name in given:
        if not data.complete_in(net.variable(name)):
            raise ValueError(f"The input {name!r} must be given in every row of inputs.")
    return data


def row_size(net: Network) -> float:
    """Measure the memory of one sampled row, in numbers of eight bytes."""
    return sum(v.code_type.itemsize / 8 if v.discrete else v.size for v in map(net.variable, net))


def draw_rest(net: Network, given: Data, rng: np.random.Generator) -> Data:
    """Draw every node that has no values yet."""
    values = dict(given.values)
    data = replace(given, values=values)
    for name in net:
        values[name] = values.pop(name) if name in values else net[name].sample(data, rng)
    return data
