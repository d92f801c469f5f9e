"""The answer to one query under many draws of the parameters."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnbook import graph
from bnbook.bayes.beliefs import with_values
from bnbook.cpds import Table
from bnbook.errors import check_size
from bnbook.frames import Evidence, read_evidence
from bnbook.inference.batches import BATCH_CELLS, Batch
from bnbook.inference.factors import TableFactor
from bnbook.inference.layout import Layout
from bnbook.inference.queries import answer, normalised, targets_of
from bnbook.network import Network
from bnbook.priors.normal import Line
from bnbook.types import Floats


def query_draws(
    net: Network,
    beliefs: Mapping[str, Any],
    targets: str | Sequence[str],
    evidence: Evidence,
    n: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Return a row for each draw. `net` is fitted, with parameters that the draws replace."""
    names, case, layout = targets_of(net, targets), read_evidence(net, evidence), Layout(net)
    variables = [net.variable(name) for name in names]
    sizes = [variable.size for variable in variables]
    width = math.prod(sizes) if variables[0].discrete else sum(sizes)
    check_size(n * width, "The table of draws", "Ask about fewer nodes, or make n smaller.")
    kept = graph.with_ancestors(net.parents, [*names, *case.values]) & beliefs.keys()
    groups = [group for group in net.groups if kept.intersection(group)]
    tables = [group for group in groups if isinstance(net[group[0]], Table)]
    others = [group for group in groups if group not in tables]
    cells = 1 + sum(net[name].n_parameters * 2 for group in groups for name in group)
    step, found = max(1, BATCH_CELLS // cells), list[Any]()

    def with_tables(layout: Layout, logs: list[Floats]) -> Layout:
        for group, drawn in zip(tables, logs, strict=True):
            layout.tables |= {name: TableFactor(net[name], layout.numbers, drawn) for name in group}
        return layout

    for size in (min(step, n - done) for done in range(0, n, step)):
        logs = [beliefs[group[0]].log_sample(size, rng) for group in tables]
        if not others:  # the draws ride the row axis
            rows = case.take(np.zeros(size, int))
            found += [normalised(Batch(with_tables(layout, logs), rows, names).log_joint(), rows)]
            continue
        values = [beliefs[group[0]].sample(size, rng) for group in others]
        for i in range(size):
            picked = [Line(*(a[i] for a in v)) if isinstance(v, Line) else v[i] for v in values]
            cpds = {
                name: with_values(net[name], v)
                for group, v in zip(others, picked, strict=True)
                for name in group
            }
            drawn = with_tables(Layout(net.with_parameters(cpds)), [each[i] for each in logs])
            result = answer(drawn, case, names)
            found.append(np.ravel(result if isinstance(result, pd.Series) else result.mean()))
    columns = (
        layout.index(names)
        if variables[0].discrete
        else pd.Index([c for v in variables for c in v.columns])
    )
    return pd.DataFrame(np.vstack(found), columns=columns).rename_axis("draw")
