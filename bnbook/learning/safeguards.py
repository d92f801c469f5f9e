"""Settings that CPDs have only while EM runs, so that they do not fit EM's own guesses."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bnbook.cpds import CPD, Forest, Tree
from bnbook.learning.em import Run
from bnbook.learning.starts import complete_rows
from bnbook.learning.updates import with_steady_floors
from bnbook.network import Network
from bnbook.variables import Data

# A tree keeps the splits that its complete rows give, unless they are very few. Regrown on
# responsibilities, it would memorise them: any wrong guess, however light, gets a leaf of its own.
# So where it has to be regrown, each leaf must hold the weight of √n of the n rows.
ROWS_FOR_SPLITS = 20


class Safeguards:
    """A network with its variance floors held, and a plan for each tree, given its `rows`."""

    def __init__(self, net: Network, data: Data, rows: Mapping[str, Data]) -> None:
        self.keep_splits, self.least_leaves = list[str](), dict[str, float]()
        for group in net.groups:
            if isinstance(tree := net[name := group[0]], Tree | Forest) and name in rows:
                if _shows_splits(tree, rows[name]):
                    self.keep_splits.append(name)
                elif not tree.min_weight_fraction_leaf:
                    share = min(rows[name].row_weights.clip(1).sum() ** -0.5, 0.1)
                    self.least_leaves |= dict.fromkeys(group, share)
        self.net: Any = with_steady_floors(_with_least_leaves(net, self.least_leaves), data.values)

    def removed(self, run: Run) -> Run:
        """Give the fitted CPDs their own settings back."""
        net = _with_least_leaves(run.net, dict.fromkeys(self.least_leaves, 0.0))
        return run._replace(net=with_steady_floors(net, {}))


def _shows_splits(tree: CPD, data: Data) -> bool:
    """Tell whether the complete rows are enough, and show two states of each incomplete member."""
    complete = complete_rows(tree, data)
    gaps = [v for v in tree.family.members if v.discrete and not data.complete_in(v)]
    enough = complete.sum() > min(ROWS_FOR_SPLITS, data.n / 10)
    return bool(enough and all(np.ptp(data.of(v)[complete]) for v in gaps))


def _with_least_leaves(net: Network, shares: Mapping[str, float]) -> Network:
    """Set the least share of the weight that each leaf of some trees must hold."""
    changed = {name: net[name].replace(min_weight_fraction_leaf=shares[name]) for name in shares}
    return net.with_parameters(changed)
