"""Queries on the sequences of a dynamic network.

Given what is observed, its Gaussian chain and its discrete chain are independent.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnbook import graph
from bnbook.chunks import progress
from bnbook.cpds import Input
from bnbook.dynamic.network import DynamicNetwork, initial, lagged
from bnbook.dynamic.record import By, Record, keys_of, read_record
from bnbook.errors import check_count, check_size, unknown
from bnbook.frames.writing import write_rows
from bnbook.inference.chain_discrete import DiscreteChain
from bnbook.inference.chain_gaussian import GaussianChain
from bnbook.labels import state_index
from bnbook.types import Ints, Seed
from bnbook.variables import Data


def filtered(model: DynamicNetwork, rows: pd.DataFrame, node: str, by: By = None) -> pd.DataFrame:
    """Return a node's distribution at each step, given its sequence up to and including that step.

    Parameters
    ----------
    model, rows
        A `DynamicNetwork`, and a row for each step, in order of time. A row of missing values is
        a gap or, at the end, a forecast.
    node
        The name of the node.
    by
        The column, or a list of them, that tells sequences apart.

    Returns
    -------
    On the rows' index, a column for each state, or else "mean" and "sd". For a vector, each of
    those has a second level with the node's columns.

    Examples
    --------
    >>> import pandas as pd, bnbook as bn
    >>> weather = bn.DynamicNetwork(
    ...     first={"sky": bn.Table(["sun", "rain"], probs=[0.5, 0.5])},
    ...     step={"sky": bn.Table(["sun", "rain"], "sky[t-1]", [[0.9, 0.1], [0.5, 0.5]])},
    ... )
    >>> bn.filtered(weather, pd.DataFrame({"sky": ["rain", None, None]}), "sky")
    sky  sun  rain
    0    0.0   1.0
    1    0.5   0.5
    2    0.7   0.3
    """
    return _marginals(model, rows, node, by, hindsight=False)


def smoothed(model: DynamicNetwork, rows: pd.DataFrame, node: str, by: By = None) -> pd.DataFrame:
    """Return a node's distribution at each step, given the whole of its sequence.

    `model`, `rows`, `node`, `by` and the result are as for `filtered`.

    >>> import pandas as pd, bnbook as bn
    >>> walk = bn.DynamicNetwork(
    ...     first={"x": bn.LinearGaussian(intercept=0, variance=1)},
    ...     step={"x": bn.LinearGaussian(["x[t-1]"], weights=[1], intercept=0, variance=2)},
    ... )
    >>> bn.smoothed(walk, pd.DataFrame({"x": [0, None, 3]}), "x")
       mean   sd
    0   0.0  0.0
    1   1.5  1.0
    2   3.0  0.0
    """
    return _marginals(model, rows, node, by, hindsight=True)


def _read(model: DynamicNetwork, rows: pd.DataFrame, by: By) -> tuple[Record, GaussianChain]:
    if not isinstance(model, DynamicNetwork):
        raise ValueError(f"Sequences need a bn.DynamicNetwork, not a {type(model).__name__}.")
    model.check_fitted()
    record = read_record(model, rows, by)
    return record, GaussianChain(model, record)


def _marginals(
    model: DynamicNetwork, rows: pd.DataFrame, name: str, by: By, hindsight: bool
) -> pd.DataFrame:
    record, numbers = _read(model, rows, by)
    if name not in (choices := [n for n in model.names if not isinstance(model[n], Input)]):
        raise unknown("node", name, choices)
    node, states = model.variable(name), DiscreteChain(model, record, numbers.names, [name])
    if name in numbers.names:
        if len(numbers.names) < len(model.names):
            states.chain().forward_backward()  # which refuses impossible evidence
        moments = numbers.smooth(numbers.filter(model)[1], hindsight)[:2]
        found = np.hstack([numbers.split(each)[name] for each in moments])
    else:
        found = states.marginals(name, hindsight)
    if node.discrete:
        return record.in_table_order(pd.DataFrame(found, columns=state_index([node])))
    found[:, node.size :] = np.sqrt(found[:, node.size :].clip(0))
    labels: Any = ["mean", "sd"]
    labels = pd.MultiIndex.from_product([labels, node.columns]) if node.size > 1 else labels
    return record.in_table_order(pd.DataFrame(found, columns=labels))


def log_prob_of_steps(model: DynamicNetwork, rows: pd.DataFrame, by: By) -> pd.Series:
    """Return each row's log-probability, given the earlier rows of its sequence."""
    record, numbers = _read(model, rows, by)
    logs = DiscreteChain(model, record, numbers.names).chain().forward_backward(False).log_c
    logs += numbers.filter(model)[0] if numbers.names else 0
    return record.in_table_order(pd.Series(logs, name="log_prob"))


def most_probable_path(model: DynamicNetwork, rows: pd.DataFrame, by: By) -> pd.DataFrame:
    """Return the best path of the missing states, and of the missing numbers that link steps."""
    record, numbers = _read(model, rows, by)
    gaps = [name for name in model.names if not record.data.complete_in(model.variable(name))]
    discrete = [name for name in gaps if model[name].states]
    best = DiscreteChain(model, record, numbers.names, discrete).most_probable(discrete)
    if numbers.names:  # the mode of a normal distribution is its mean
        best |= numbers.split(numbers.smooth(numbers.filter(model)[1])[0])
    path = Data(record.data.n, {n: best[n] for n in gaps if n in best}, labels=record.order)
    return record.in_table_order(write_rows(model, path))


def sample_sequences(
    model: DynamicNetwork, n: int | None, inputs: pd.DataFrame | None, by: By, seed: Seed
) -> pd.DataFrame:
    """Draw n steps, or a step for each row of `inputs`."""
    if inputs is None:
        check_count("n", n, least=1)
        check_size((n or 0) * len(model.first.node_of_column), "The sample", "Draw fewer steps.")
        inputs = pd.DataFrame(index=range(n or 0))
    elif n not in (None, len(inputs)):
        raise ValueError(f"One step is drawn for each of the {len(inputs)} inputs, so leave n out.")
    drawn = [name for name in model.names if not isinstance(model[name], Input)]
    ignore = [name for name in drawn if not isinstance(model[initial(name)], Input)]
    missing = {column: np.nan for name in ignore for column in model.variable(name).columns}
    record, rng = read_record(model, inputs.assign(**missing), by), np.random.default_rng(seed)
    values = {name: record.data.of(model.variable(name)).copy() for name in model.names}

    def draw(names: Sequence[str], steps: Ints, called: Callable[[str], str] = str) -> None:
        rows = {lagged(name): values[name][steps - 1] for name in model.carried}
        rows |= {called(name): own[steps] for name, own in values.items()}
        for name in names:
            own = model[called(name)].sample(Data(len(steps), rows), rng)
            values[name][steps] = rows[called(name)] = own

    # Only what the next step depends on must be drawn a step at a time, in every sequence at once.
    steps, ends = np.flatnonzero(record.first), np.roll(record.first, -1)
    draw([name for name in model.first if name in ignore], steps, initial)
    above = graph.with_ancestors(model.parents, model.carried)
    for _ in progress(range(np.diff(steps, append=len(ends)).max() - 1), "Sampling"):
        draw([name for name in drawn if name in above], steps := steps[~ends[steps]] + 1)
    draw([name for name in drawn if name not in above], np.flatnonzero(~record.first))
    result = record.in_table_order(write_rows(model, Data(record.data.n, values)))
    for key in (heading for heading in inputs if str(heading).strip() in keys_of(by)):
        result[key] = inputs[key].array
    return result
