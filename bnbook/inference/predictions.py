"""Queries on every row of a table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bnbook.dynamic.record import By, is_dynamic
from bnbook.frames.reading import read_rows
from bnbook.frames.writing import write_rows
from bnbook.inference.chain_queries import log_prob_of_steps
from bnbook.inference.exact import conditional, expectations
from bnbook.inference.imputation import impute
from bnbook.inference.layout import check_ready
from bnbook.inference.queries import discrete_targets, targets_of, unobserved
from bnbook.labels import state_index
from bnbook.network import Network
from bnbook.types import Seed
from bnbook.variables import missing_cells


def log_prob(
    net: Network, rows: pd.DataFrame, *, by: By = None, draws: int | None = None, seed: Seed = 0
) -> pd.Series:
    """Return the log-probability of each row, with missing values marginalised out.

    For continuous nodes it is a log-density. It is conditional on the network's inputs, and
    minus infinity for a row that cannot happen. `draws` and `seed` are as for `predict_proba`.
    For a `DynamicNetwork` it is given the earlier rows of its sequence, with `by` as in `filtered`.

    Parameters
    ----------
    net
        The network, with its parameters given or fitted.
    rows
        A DataFrame with a column for each observed node.

    Examples
    --------
    >>> import numpy as np, pandas as pd, bnbook as bn
    >>> rows = pd.DataFrame({"smoke": ["yes", None], "lung": ["yes", "yes"]})
    >>> np.exp(bn.log_prob(bn.datasets.asia(), rows)).round(3).tolist()
    [0.05, 0.055]
    """
    if is_dynamic(net, by, draws=draws):
        return log_prob_of_steps(net, rows, by)
    check_ready(net)
    imputed = impute(net, read_rows(net, rows), (), draws, seed)
    return imputed.reported(pd.Series(imputed.log_evidence, rows.index, name="log_prob"))


def predict_proba(
    net: Network,
    rows: pd.DataFrame,
    target: str | Sequence[str],
    *,
    draws: int | None = None,
    seed: Seed = 0,
) -> pd.DataFrame:
    """Return the distribution of a discrete node given each row, ignoring its own column.

    Parameters
    ----------
    net
        The network, with its parameters given or fitted.
    rows
        A DataFrame with a column for each observed node.
    target
        A node's name, or a list of names for their joint distribution.
    draws, seed
        How many times to draw each missing number that cannot be integrated out, such as one above
        a `Softmax`, a `Tree` or a `Poisson`, and how. The answer is then an estimate, with
        `attrs["effective_sample_size"]` for its worst row.

    Examples
    --------
    >>> import pandas as pd, bnbook as bn
    >>> rows = pd.DataFrame({"smoke": ["yes", "no"], "xray": ["yes", None]})
    >>> bn.predict_proba(bn.datasets.asia(), rows, "lung").round(3)
    lung    yes     no
    0     0.646  0.354
    1     0.010  0.990
    """
    names = discrete_targets(net, target)
    imputed = impute(net, read_rows(net, rows, ignore=names), names, draws, seed)
    probs = imputed.average(conditional(net, imputed.weighted, names))
    states = state_index([net.variable(name) for name in names])
    return imputed.reported(pd.DataFrame(probs, rows.index, states))


def predict_mean(
    net: Network, rows: pd.DataFrame, target: str, *, draws: int | None = None, seed: Seed = 0
) -> pd.DataFrame:
    """Return the expected value of a continuous node given each row, ignoring its own columns.

    `draws` and `seed` are as for `predict_proba`.

    Parameters
    ----------
    net
        The network, with its parameters given or fitted.
    rows
        A DataFrame with a column for each observed node.
    target
        The name of the continuous node to predict.

    Examples
    --------
    >>> import pandas as pd, bnbook as bn
    >>> net = bn.Network({
    ...     "x": bn.LinearGaussian(intercept=0, variance=1),
    ...     "y": bn.LinearGaussian(["x"], weights=[1], intercept=0, variance=1),
    ... })
    >>> bn.predict_mean(net, pd.DataFrame({"y": [1.0, 3.0]}), "x").round(6)
         x
    0  0.5
    1  1.5
    """
    (name,) = targets_of(net, [target])
    if net[name].states is not None:
        raise ValueError(f"{name!r} has states, and no mean. Use bn.predict_proba.")
    data = read_rows(net, rows, ignore=[name])
    imputed = impute(net, data, [name], draws, seed)
    means = imputed.average(expectations(net, imputed.weighted, [name])[name])
    return imputed.reported(write_rows(net, replace(data, values={name: means})))


def fill_blanks(
    net: Network, rows: pd.DataFrame, *, draws: int | None = None, seed: Seed = 0
) -> pd.DataFrame:
    """Return the network's columns, with each missing value imputed from its marginal posterior.

    That is a number's posterior mean, and a discrete node's most probable state. Absent columns,
    such as those of latent variables, are too. `draws` and `seed` are as for `predict_proba`.

    Parameters
    ----------
    net
        The network, with its parameters given or fitted.
    rows
        A DataFrame with a column for each observed node.

    Examples
    --------
    >>> import pandas as pd, bnbook as bn
    >>> rows = pd.DataFrame({"lung": ["yes", "no"], "xray": [None, None]})
    >>> bn.fill_blanks(bn.datasets.asia(), rows)["xray"].tolist()
    ['yes', 'no']
    """
    check_ready(net)
    data = read_rows(net, rows)
    values = {name: data.of(net.variable(name)).copy() for name in net}
    names = unobserved(net, data)
    imputed = impute(net, data, names, draws, seed)
    for name, own in expectations(net, imputed.weighted, names).items():
        means = imputed.average(own)
        guesses = means.argmax(axis=1) if net[name].states else means
        np.copyto(values[name], guesses, where=missing_cells(values[name]))
    return imputed.reported(write_rows(net, replace(data, values=values)))
