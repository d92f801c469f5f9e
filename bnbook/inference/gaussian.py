"""Linear-Gaussian nodes with blanks, and their children, integrated out together.

Given the states of their discrete parents, such nodes are jointly normal. Integrating over their
blanks leaves one factor on those parents, and discrete inference does the rest.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnbook.arrays import diagonal
from bnbook.cpds import LinearGaussian
from bnbook.cpds.gaussian_noise import Noise
from bnbook.inference.answers import NormalMixture
from bnbook.inference.factors import ScoredFactor
from bnbook.statistics import Statistic
from bnbook.types import Floats, Ints
from bnbook.variables import Data, Variable


class Conditioned(NamedTuple):
    """Rows whose discrete parents are alike, with their blanks filled by the posterior mean."""

    rows: Ints
    filled: Data
    log_density: Floats  # of what each row observes
    covariance: Floats  # the weighted sum of the rows' posterior covariances


class GaussianFactor(ScoredFactor):
    """The density of what is observed of some linear-Gaussian nodes, listed parents first."""

    def __init__(
        self, cpds: Sequence[LinearGaussian], numbers: Mapping[str, int], data: Data
    ) -> None:
        super().__init__(cpds, numbers, data)
        self.gaussians = cpds
        # The nodes' columns, side by side, form one vector.
        ends = np.cumsum([node.size for node in self.nodes]).tolist()
        self.places = {
            node.name: slice(end - node.size, end)
            for node, end in zip(self.nodes, ends, strict=True)
        }
        self.length: int = ends[-1]
        self.fixed_cells = 4 * self.length**2

    @cached_property
    def _first_pass(self) -> list[Conditioned]:
        return list(self._conditioned(np.zeros(self.completed.n)))

    def score(self) -> Floats:
        """Return the log-density of each completed row's observed numbers."""
        scores = np.empty(self.completed.n)
        for part in self._first_pass:
            scores[part.rows] = part.log_density
        return scores

    def means(self, name: str) -> Floats:
        """Return a node's posterior mean in each completed row."""
        means = np.empty_like(self.completed.values[name])
        for part in self._first_pass:
            means[part.rows] = part.filled.values[name]
        return means

    def distribution(self, targets: Sequence[Variable], posterior: Floats) -> NormalMixture:
        """Return the posterior of some of the nodes, given a single row."""
        columns = np.concatenate([np.r_[self.places[target.name]] for target in targets])
        parts = list(self._conditioned(np.ones(self.completed.n)))
        return NormalMixture(
            [column for target in targets for column in target.columns],
            np.array([posterior[self.cells[part.rows[0]]] for part in parts]),
            np.vstack([part.filled.numbers(targets) for part in parts]),
            np.array([part.covariance[np.ix_(columns, columns)] for part in parts]),
        )

    def statistics(self, posterior: Floats) -> dict[str, Statistic]:
        """Take the moments of the filled rows, and add the uncertainty of the filling."""
        weights = posterior[self.cells]
        parts = list(self._conditioned(weights))
        means = {node.name: self.means(node.name) for node in self.nodes}
        filled = replace(self.completed, values={**self.completed.values, **means}, weights=weights)
        found: dict[str, Statistic] = {}
        for cpd in self.gaussians:
            inside, columns = self._columns(cpd)
            width = cpd.n_features + cpd.family.node.size
            extra = np.zeros((math.prod(cpd.family.parent_shape), width, width))
            for part in parts:
                block = part.covariance[np.ix_(columns, columns)]
                extra[_cell(cpd, part.filled)][np.ix_(inside, inside)] += block
            found[cpd.family.node.name] = cpd.statistics(filled).with_scatter(_root(extra))
        return found

    def _columns(self, cpd: LinearGaussian) -> tuple[list[int], list[int]]:
        """Find the columns of [features, node] that are in the vector, and their places in it."""
        inside: list[int] = []
        columns: list[int] = []
        start = 0
        for member in cpd.family.members if cpd.basis is None else [cpd.family.node]:
            start = cpd.n_features if member is cpd.family.node else start
            if place := self.places.get(member.name):
                inside += range(start, start + member.size)
                columns += range(place.start, place.stop)
            start += 0 if member.discrete else member.size
        return inside, columns

    def _conditioned(self, weights: Floats) -> Iterator[Conditioned]:
        from bnbook.inference.conditioning import condition

        for rows, data in self._groups:
            blank = np.ascontiguousarray(np.isnan(data.numbers(self.nodes)))
            values, residuals, columns, log_scale = self._system(data)
            used = columns != 0
            spans = np.column_stack([used.argmax(1), self.length - used[:, ::-1].argmax(1)])
            log_dets, covariance = condition(
                columns, spans, values, residuals, blank, weights[rows]
            )
            squares = np.einsum("ij,ij->i", residuals, residuals)
            observed = self.length - blank.sum(axis=1)
            log_density = log_scale - log_dets - (squares + observed * math.log(2 * math.pi)) / 2
            filled = {name: values[:, place] for name, place in self.places.items()}
            yield Conditioned(
                rows, Data(data.n, {**data.values, **filled}), log_density, covariance
            )

    @cached_property
    def _groups(self) -> list[tuple[Ints, Data]]:
        """Group the completed rows by their discrete states, with like blanks together."""
        data = self.completed
        codes = np.array([v for v in data.values.values() if v.ndim == 1]).reshape(-1, data.n)
        patterns = np.packbits(np.isnan(data.numbers(self.nodes)), axis=1)
        order = np.lexsort([*patterns.T, *codes])
        starts = np.flatnonzero(np.diff(codes[:, order]).any(axis=0)) + 1
        return [(rows, data.take(rows)) for rows in np.split(order, starts)]

    def _system(self, data: Data) -> tuple[Floats, Floats, Floats, float]:
        """Write the density as scale * exp(-|A v - c|² / 2), and return v, A v - c, Aᵀ, log scale.

        Each blank starts at its mean given its parents, so that no large offset has to cancel.
        """
        known = dict(data.values)
        values, residuals = np.empty((2, data.n, self.length))
        columns, log_scale = np.zeros((self.length, self.length)), 0.0
        for cpd, (name, place) in zip(self.gaussians, self.places.items(), strict=True):
            cell, mean = _cell(cpd, data), cpd.mean(Data(data.n, known))
            known[name] = values[:, place] = np.where(np.isnan(known[name]), mean, known[name])
            whitening = Noise.of(cpd.covariances[cell : cell + 1]).whitening[0]
            residuals[:, place] = (known[name] - mean) @ whitening
            inside, places = self._columns(cpd)
            columns[places, place] = np.vstack([-cpd.slopes[cell].T @ whitening, whitening])[inside]
            log_scale += np.log(np.abs(np.diagonal(whitening))).sum()
        return values, residuals, columns, log_scale


def _cell(cpd: LinearGaussian, data: Data) -> int:
    return int(data.take(slice(1)).cells(cpd.family.parents)[0])


def _root(scatter: Floats) -> Floats:
    """Return R with R'R = scatter, for each cell, whatever the scales of the columns."""
    scale = np.sqrt(diagonal(scatter))[:, None, :]
    units = np.where(scale > 0, scale, 1)
    values, vectors = np.linalg.eigh(scatter / units / units.mT)
    return np.asarray(np.sqrt(values.clip(0))[:, :, None] * vectors.mT * scale)
