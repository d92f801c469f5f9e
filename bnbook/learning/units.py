"""The units of a latent number, where the user's parameters have already chosen them.

EM is slow to change a latent number's scale or origin, and cannot change its sign. So the values
that it starts from must agree with whatever is given, such as a loading that is fixed at one.
"""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from bnbook import graph
from bnbook.cpds import Input, LinearGaussian
from bnbook.network import Network
from bnbook.types import Array, Floats
from bnbook.variables import Data


class GivenUnits:
    """What is given: the fixed parameters, and all those of the fitted CPDs that are `kept`."""

    def __init__(self, net: Network, data: Data, kept: Collection[str]) -> None:
        self.net: Any = net
        self.kept = {name for name in kept if net[name].fitted}
        self.children = graph.children_of(net.parents)
        self.known = {*data.seen, *(name for name in net if isinstance(net[name], Input))}
        self.informed = graph.with_ancestors(net.parents, data.seen)

    def _given(self, name: str, parameter: str) -> bool:
        cpd = self.net[name]
        return isinstance(cpd, LinearGaussian) and (name in self.kept or parameter in cpd.fixed)

    def convert(
        self,
        name: str,
        scores: Floats,
        values: Mapping[str, Array],
        rng: np.random.Generator,
        start: str | None = None,
    ) -> Floats:
        """Turn a node's standard scores into values, given the `values` of the other nodes.

        Children with given weights decide, if there are any. Otherwise the node's own CPD does.
        The origin is its intercept or, in a chain, that of the node at its `start`.
        """
        origin, start = np.zeros_like(scores), start or name
        if has_origin := self._given(start, "intercept"):
            origin += self.net[start].offsets.mean(axis=0)
        children = [child for child in self.children[name] if child in self.informed]
        if tied := [child for child in children if self._given(child, "weights")]:
            implied = self._implied(name, origin, tied, values)
            if (spread := implied.std(axis=0)).any():
                # Without noise, a lone child would start with no variance.
                noise = np.where(spread > 0, spread, spread.max()) / 2
                return origin + implied + rng.normal(0, noise, scores.shape)
        anchors = [child for child in children if self._given(child, "intercept")]
        if anchors and not has_origin:  # zero is where their lines meet their intercepts
            heights = np.hstack([values[c] - self.net[c].offsets.mean(axis=0) for c in anchors])
            slopes = np.linalg.lstsq(scores, heights - heights.mean(axis=0))[0]
            scores = scores + np.linalg.lstsq(slopes.T, heights.mean(axis=0))[0]
        variance = self.net[name].variances.mean(axis=0) if self._given(name, "variance") else 1
        return np.asarray(origin + np.sqrt(variance) * scores)

    def _implied(
        self, name: str, origin: Floats, children: list[str], values: Mapping[str, Array]
    ) -> Floats:
        """Solve the children's lines for their latent parents, by least squares in each row."""
        parents = {p.name: p for child in children for p in self.net[child].family.parents}
        unknown = [p for p in parents.values() if not (p.discrete or p.name in self.known)]
        columns = [column for parent in unknown for column in parent.columns]
        zeros = {parent.name: np.zeros((len(origin), parent.size)) for parent in unknown}
        at_origin = Data(len(origin), {**values, **zeros, name: origin})
        weights, residuals = [], []
        for child in children:
            line = self.net[child]
            if self._given(child, "intercept"):
                residual = values[child] - line.mean(at_origin)
            else:
                line = line.replace(intercept=np.zeros(line.slopes.shape[:2]))
                residual = values[child] - line.mean(at_origin)
                residual -= residual.mean(axis=0)
            spread = residual.std(axis=0)
            spread[spread == 0] = 1
            is_column = np.equal.outer(line.feature_names, columns)  # picks the unknowns' weights
            weights.append(line.slopes.mean(axis=0) @ is_column / spread[:, None])
            residuals.append(residual / spread)
        solved = np.linalg.lstsq(np.vstack(weights), np.hstack(residuals).T)[0].T
        return np.asarray(solved[:, np.isin(columns, parents[name].columns)])
