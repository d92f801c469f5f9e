"""Linear-Gaussian nodes that are linked by missing values, integrated out together.

Given the states of their discrete parents, such nodes are jointly normal. Integrating over what is
missing leaves one factor on those parents, and discrete elimination does the rest.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnbook import graph
from bnbook.arrays import diagonal
from bnbook.cpds import LinearGaussian
from bnbook.cpds.completions import completions
from bnbook.inference.answers import NormalMixture
from bnbook.inference.elimination import Step, eliminate
from bnbook.inference.gaussian import (
    GaussianFactor,
    Normal,
    back_substitute,
    integrate_out,
    normal_marginal,
    span,
    stack,
    times,
)
from bnbook.inference.ordering import min_fill
from bnbook.network import Network
from bnbook.solvers.least_squares import ROUNDING
from bnbook.statistics import Statistic
from bnbook.statistics.moments import rows_by_cell
from bnbook.types import Flags, Floats, Ints
from bnbook.variables import Data, Variable

LOG_ROOT_2_PI = math.log(2 * math.pi) / 2


class GaussianBlock:
    """Some nodes, listed parents first, in each way to fill in each row's `hidden` parents.

    Each missing number is a guess plus an unknown u, so that no large offset has to cancel.
    `selection[name]` is the matrix, for each pattern of states and missing values, that puts a
    node's unknowns in its missing columns. Unknowns that a pattern does not need are standard
    normal, and integrate to one. The posterior of the nodes in `jointly` is kept in one clique.
    Nodes that share a CPD have the same name in `groups`.
    """

    def __init__(
        self,
        cpds: Mapping[str, LinearGaussian],
        hidden: Sequence[Variable],
        data: Data,
        jointly: Sequence[str],
        groups: Mapping[str, str],
    ) -> None:
        self.cpds, self.jointly, self.groups = cpds, jointly, groups
        self.cases = completions(data, hidden)
        self.data = self.cases.data
        missing = {name: np.isnan(self.data.values[name]) for name in cpds}
        masks = np.packbits(np.hstack(list(missing.values())), axis=1).T
        codes = [values for values in self.data.values.values() if values.ndim == 1]
        self.pattern, first = _patterns([*masks, *codes])
        self.examples = self.data.take(first)
        self.selection = {
            name: _selection(own[first]) for name, own in missing.items() if own.any()
        }
        self.unknowns = {name: own.shape[2] for name, own in self.selection.items()}
        self.jacobians = {name: self._family_jacobian(cpd) for name, cpd in cpds.items()}

        # Guess each gap's mean given its parents, and stop an unstable chain from running off.
        numbers = [each for name in cpds for each in (data.values[name], cpds[name].offsets)]
        bound = np.nanmax(np.abs(np.concatenate(numbers, axis=None)))
        self.guesses, self.residuals = dict(self.data.values), {}
        for name, cpd in cpds.items():
            mean = cpd.mean(Data(self.data.n, self.guesses))
            if name in self.unknowns:
                guess = mean.clip(-bound, bound)
                self.guesses[name] = np.where(missing[name], guess, self.guesses[name])
            self.residuals[name] = mean - self.guesses[name]

    def _jacobian(self, sizes: Mapping[Any, int]) -> tuple[dict[str, int], Floats]:
        """Return the unknowns behind a vector whose parts have these sizes, and their effect."""
        scope = {name: self.unknowns[name] for name in sizes if name in self.unknowns}
        J = np.zeros((self.examples.n, sum(sizes.values()), sum(scope.values())))
        for name in scope:
            J[:, span(sizes, name), span(scope, name)] = self.selection[name]
        return scope, J

    def _family_jacobian(self, cpd: LinearGaussian) -> tuple[dict[str, int], Floats]:
        """Do that for the vector [features, node]. Indicators and a basis's features are known."""
        linear = {p.name: p.size for p in cpd.family.parents if not (p.discrete or cpd.basis)}
        known = cpd.n_features - sum(linear.values())
        return self._jacobian({**linear, None: known, cpd.family.node.name: cpd.family.node.size})

    def _cpd_factor(self, name: str) -> GaussianFactor:
        """Write a node's density as least squares: its residual, in standard deviations."""
        cpd, pattern = self.cpds[name], self.pattern
        scope, J = self.jacobians[name]
        noise, cells = cpd._noise, cpd.cells(self.examples)
        # What all the cells share is broadcast, so that no matrix is copied for each pattern.
        slopes, W, log_scale = (
            each[cells] if len(each) > 1 else each
            for each in (cpd.slopes, noise.whitening, noise.log_scale)
        )
        A = J[:, cpd.n_features :] - slopes @ J[:, : cpd.n_features]
        if W.ndim == 3:
            A, b = W.mT @ A, times(W.mT, pattern, self.residuals[name])
        else:
            A, b = W[..., None] * A, np.broadcast_to(W, A.shape[:2])[pattern] * self.residuals[name]
        return GaussianFactor(scope, A, b, (log_scale * np.ones(len(A)))[pattern], pattern)

    def _standard_factor(self, scope: dict[str, int], marked: Flags) -> GaussianFactor:
        """Make the marked unknowns of each pattern standard normal."""
        A = _selection(marked).mT
        b = np.zeros((self.data.n, A.shape[1]))
        log_scale = -LOG_ROOT_2_PI * marked.sum(axis=1)
        return GaussianFactor(scope, A, b, log_scale[self.pattern], self.pattern)

    @cached_property
    def _eliminated(self) -> tuple[GaussianFactor, list[Step]]:
        factors = [self._cpd_factor(name) for name in self.cpds]
        for name, size in self.unknowns.items():
            spare = self.selection[name].sum(axis=1) == 0
            if spare.any():
                factors.append(self._standard_factor({name: size}, spare))
        # A factor with no equations is 1, and still brings its variables into one clique.
        linked = {name: self.unknowns[name] for name in self.jointly if name in self.unknowns}
        none = np.zeros((self.examples.n, sum(linked.values())), bool)
        factors.append(self._standard_factor(linked, none))
        order = [name for name, _ in min_fill([factor.scope for factor in factors], self.unknowns)]
        return eliminate(factors, order, (), integrate_out, stack)

    def log_factor(self) -> Floats:
        """Return the density of what each row observes, in each state of the hidden parents."""
        return self.cases.spread(self._eliminated[0].log_scale)

    @cached_property
    def _cliques(self) -> dict[str, Normal]:
        return back_substitute(self._eliminated[1])

    def _covariance(self, scope: dict[str, int]) -> Floats:
        """Return each pattern's posterior covariance of some unknowns that share a factor."""
        for name in scope:  # the first of them to be eliminated has them all in its clique
            if self._cliques[name].scope.keys() >= scope.keys():
                root = normal_marginal(self._cliques[name], scope).root
                return root @ root.mT
        return np.zeros((self.examples.n, 0, 0))

    def _filled(self, cliques: Mapping[str, Normal]) -> dict[str, Floats]:
        """Move each guess by the mean of its unknowns, which come first in their clique."""
        values = dict(self.guesses)
        for name, size in self.unknowns.items():
            shift = times(self.selection[name], self.pattern, cliques[name].mean[:, :size])
            values[name] = values[name] + shift
        return values

    @cached_property
    def _means(self) -> dict[str, Floats]:
        return self._filled(self._cliques)

    def means(self, name: str) -> Floats:
        """Return a node's posterior mean in each case."""
        return self._means[name]

    def draw(self, rng: np.random.Generator) -> dict[str, Floats]:
        """Draw the nodes jointly in each case.

        R u - b is standard normal under the posterior, so add such noise to b, and solve for u.
        """
        noisy = [
            Step(product._replace(b=rng.normal(product.b)), message)
            for product, message in self._eliminated[1]
        ]
        drawn = self._filled(back_substitute(noisy))
        return {name: drawn[name] for name in self.cpds}

    def distribution(self, names: Sequence[str], posterior: Floats) -> NormalMixture:
        """Return the joint posterior of some of the nodes, given a single row."""
        nodes = [self.cpds[name].family.node for name in names]
        labels = [column for node in nodes for column in node.columns]
        scope, J = self._jacobian({node.name: node.size for node in nodes})
        means = np.hstack([self._means[name] for name in names])
        covariances = (J @ self._covariance(scope) @ J.mT)[self.pattern]
        return NormalMixture(labels, self.cases.pick(posterior), means, covariances)

    def statistics(self, posterior: Floats, weights: Mapping[str, Floats]) -> dict[str, Statistic]:
        """Take the moments of the posterior means, and add the posterior covariances to them.

        Nodes that share a CPD are more rows for the first of them.
        """
        sharing = defaultdict(list)
        for name in self.cpds:
            sharing[self.groups.get(name, name)].append(name)
        shares, owners = self.cases.pick(posterior), self.cases.places[-1]
        found: dict[str, Statistic] = {}
        for names in sharing.values():
            cpd = self.cpds[names[0]]
            counts = [shares * weights[name][owners] for name in names]
            families = [self.cpds[name].family.members for name in names]
            values = {
                alike[0].name: np.concatenate([self._means[member.name] for member in alike])
                for alike in zip(*families, strict=True)
            }
            rows = Data(len(names) * self.data.n, values, np.concatenate(counts))
            scatter: Any = sum(map(self._scatter, names, counts))
            found[names[0]] = cpd.statistics(rows).with_scatter(scatter_root(scatter))
        return found

    def _scatter(self, name: str, counts: Floats) -> Floats:
        """Add up the posterior covariance of [features, node], J Σ J', over each cell's cases."""
        cpd = self.cpds[name]
        scope, J = self.jacobians[name]
        spread = J @ self._covariance(scope) * np.bincount(self.pattern, counts)[:, None, None]
        scatter = np.zeros((len(cpd.slopes), J.shape[1], J.shape[1]))
        for cell, own in rows_by_cell(cpd.cells(self.examples), len(scatter)):
            scatter[cell] = np.tensordot(spread[own], J[own], axes=([0, 2], [0, 2]))
        return scatter


def gaussian_blocks(
    net: Network,
    nodes: Sequence[str],
    complete: Collection[str],
    wanted: Collection[str],
    jointly: Sequence[str],
) -> dict[str, list[str]]:
    """Group each Gaussian node that has missing values with its children, merging any overlap.

    Each member maps to its block. A lone number that is not queried needs none.
    """
    gaussians = {name: i for i, name in enumerate(nodes) if isinstance(net[name], LinearGaussian)}
    incomplete = gaussians.keys() - complete
    links = [(p, name) for name in gaussians for p in net[name].parents if p in incomplete]
    links += [(name, jointly[0]) for name in gaussians if name in jointly]
    links += [(name, name) for name in gaussians if name in wanted]
    links += [(name, name) for name in incomplete if net.variable(name).size > 1]
    blocks = [sorted(names, key=gaussians.__getitem__) for names in graph.components(links)]
    return {name: block for block in blocks for name in block}


def _patterns(columns: Iterable[Ints]) -> tuple[Ints, Ints]:
    """Number the distinct rows of some columns of small integers, and find an example of each."""
    pattern: Any = 0
    for column in columns:
        pattern = pd.factorize(pattern * (int(column.max()) + 1) + column.astype(int))[0]
    examples = np.empty(pattern.max() + 1, int)
    examples[pattern] = np.arange(len(pattern))
    return pattern, examples


def _selection(marked: Flags) -> Floats:
    """For each pattern, return the matrix whose column j has a one at the jth mark."""
    counts = marked.cumsum(axis=1)
    return np.asarray(
        (counts * marked)[..., None] == np.arange(1, counts.max(initial=0) + 1), float
    )


def scatter_root(scatter: Floats) -> Floats:
    """Return R with R'R = scatter, for each cell, whatever the scales of the columns."""
    scale = np.sqrt(diagonal(scatter).clip(0))[:, None, :]
    units = np.where(scale > 0, scale, 1)
    values, vectors = np.linalg.eigh(scatter / units / units.mT)
    # Rounding leaves noise in place of a zero, and the M-step would take it for a variance.
    values[values < ROUNDING * values[:, -1:]] = 0
    return np.asarray(np.sqrt(values)[:, :, None] * vectors.mT * scale)
