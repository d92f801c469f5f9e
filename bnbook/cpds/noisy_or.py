"""The noisy-OR: each cause that is present brings the effect independently of the others."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from bnbook.alignment import axis
from bnbook.arrays import log
from bnbook.cpds.base import DiscreteCPD
from bnbook.cpds.cells import discrete_parents
from bnbook.cpds.declarations import as_parameter, shaped
from bnbook.cpds.table import Table, shares
from bnbook.errors import listing
from bnbook.labels import code_of, spelling
from bnbook.priors import K2
from bnbook.statistics import Counts, Rows
from bnbook.types import Floats, Parameter, State, frozen
from bnbook.variables import Data, Family, Variable

PRESENT = {spelling(word) for word in ("yes", "true", "present", "on", 1)}
RATES = 1e-12, 36.0  # the range of -log(1 - p) in which fitting searches


class NoisyOR(DiscreteCPD):
    """p(absent | parents) = (1 - leak) Π (1 - probs[i]), over the parents i that are present.

    No table is formed, so the cost grows with the number of parents, not with their joint states.
    The prior `K2` adds its pseudo-count to each cause's successes, and to its failures.

    Parameters
    ----------
    states
        The node's two states. By default `fit` takes them from the data.
    parents
        The names of the causes, which are discrete.
    probs
        For each parent, in order or by name, the probability that it alone brings the effect.
    leak
        The probability of the effect when no parent is present. With `probs`, it is 0 by default.
    present
        The state that means present, or a list of one for each parent and then the node.
        By default it is the state called yes, true, present, on or 1.

    Examples
    --------
    >>> import bnbook as bn
    >>> cause = bn.Table(["no", "yes"], probs=[0.9, 0.1])
    >>> fever = bn.NoisyOR(["no", "yes"], ["flu", "cold"], probs=[0.9, 0.4], leak=0.01)
    >>> net = bn.Network({"flu": cause, "cold": cause, "fever": fever})
    >>> bn.query(net, "fever", {"flu": "yes", "cold": "yes"}).round(4).to_dict()
    {'no': 0.0594, 'yes': 0.9406}
    """

    parameter_names = ("probs", "leak")
    prior_types = (K2,)

    def __init__(
        self,
        states: Iterable[State] | None = None,
        parents: str | Sequence[str] = (),
        probs: Parameter | None = None,
        leak: float | None = None,
        present: State | Sequence[State] = None,
    ) -> None:
        super().__init__(states, parents)
        self.probs = as_parameter("probs", probs)
        self.leak = as_parameter("leak", 0 if leak is None and probs is not None else leak)
        self.present = tuple(present) if isinstance(present, list) else present

    def attached(self, family: Family) -> Self:
        """Check that the family is discrete, and that the parameters are probabilities."""
        cpd, what = self.replace(family=family), f"The noisy-OR at {family.describe()}"
        discrete_parents(family, what)
        if self.probs is None:
            return cpd
        probs = shaped("probs", self.probs, [axis("parent", self.parents)], family)
        cpd = cpd.replace(probs=probs, leak=shaped("leak", self.leak, [], family))
        if odd := [float(p) for p in cpd.chances if not 0 <= p <= 1]:
            raise ValueError(f"{what} needs probabilities from 0 to 1, unlike {listing(odd)}.")
        if family.states_known:
            cpd.present_codes()
        return cpd

    def present_codes(self) -> list[int]:
        """Find the state that means present, for each parent and then the node."""
        members, what = self.family.members, f"The noisy-OR at {self.family.describe()}"
        labels = self.present if isinstance(self.present, tuple) else [self.present] * len(members)
        if len(self.states) != 2:
            raise ValueError(f"{what} needs two states, not {list(self.states)}.")
        if len(labels) != len(members):
            raise ValueError(f"{what} needs a present state for each parent, and then its own.")
        return list(map(_present_code, members, labels))

    @property
    def chances(self) -> Floats:
        """The leak, which is a cause that is always present, and then `probs`."""
        return np.append(self.leak, self.probs)

    @property
    def n_parameters(self) -> int:
        """One for each parent, and the leak."""
        return len(self.parents) + 1

    def _causes(self, data: Data) -> Floats:
        """Mark the causes that are present in each row, the leak first."""
        pairs = zip(self.family.parents, self.present_codes(), strict=False)
        return np.column_stack([np.ones(data.n), *(data.of(v) == code for v, code in pairs)])

    def log_probs(self, data: Data) -> Floats:
        """The effect is absent only if every cause that is present fails."""
        causes, certain = self._causes(data), self.chances == 1
        absent = causes @ np.log1p(-np.where(certain, 0, self.chances))
        absent[causes @ certain > 0] = -np.inf
        return self._in_order(np.column_stack([absent, log(-np.expm1(absent))]))

    def _in_order(self, pairs: Floats) -> Floats:
        """Turn a last axis of (absent, present) into the order of the node's states, or back."""
        return pairs if self.present_codes()[-1] else pairs[..., ::-1]

    def chain(self, names: Sequence[str]) -> list[Table]:
        """Decompose the CPD into small tables, for new nodes with these names and then this one.

        The first is the leak. Each later one is present if the one before is, or its cause acts.
        """
        *codes, on = self.present_codes()
        rows = self._in_order(np.column_stack([1 - self.chances, self.chances]))
        links = [Table(self.states, probs=rows[0])]
        for i, parent in enumerate(self.family.parents):
            probs = np.eye(2)[:, None].repeat(parent.size, axis=1)
            probs[1 - on, codes[i]] = rows[i + 1]
            links.append(Table(self.states, [names[i], parent.name], probs))
        return links

    def own_rows(self, tables: Sequence[Floats]) -> Floats:
        """From arrays shaped as the chain's tables, take each cause's (failure, success)."""
        *codes, on = self.present_codes()
        rows = [table[1 - on, code] for table, code in zip(tables[1:], codes, strict=True)]
        return self._in_order(np.array([tables[0], *rows]))

    def _outcomes(self, data: Data) -> tuple[Floats, Floats, Floats]:
        """Count each cause's failures in rows without the effect. Give the rest, and weights."""
        causes, weights = self._causes(data), data.row_weights
        effect = data.of(self.family.node) == self.present_codes()[-1]
        return weights[~effect] @ causes[~effect], causes[effect], weights[effect]

    def with_chances(self, chances: Floats) -> Self:
        """Return this CPD with other probabilities, laid out as `chances` is."""
        return self.replace(leak=frozen(chances[0]), probs=frozen(chances[1:]))

    def maximise(
        self, statistics: Rows | Counts, prior: K2 | None, rng: np.random.Generator
    ) -> Self:
        """Fit rows or, from an E-step on the chain, each cause's failures and successes."""
        pseudo_count = prior.count if prior else 0
        if isinstance(statistics, Rows):
            return self.with_chances(self._most_likely(statistics.data(self.family), pseudo_count))
        return self.with_chances(shares(statistics.values + pseudo_count)[:, 1])

    def gibbs_step(self, rows: Data, prior: K2, rng: np.random.Generator) -> Self:
        """Draw the first cause that acted in each row, and then each probability from its Beta.

        The causes before that one failed, and those after it tell us nothing.

        :meta private:
        """
        failures, causes, weights = self._outcomes(rows)
        if (weights % 1).any():
            raise ValueError("With draws=, the rows of a noisy-OR need whole-number weights.")
        acts = causes * self.chances.clip(RATES[0], 1)
        first = acts * np.cumprod(np.insert(1 - acts[:, :-1], 0, 1, axis=1), axis=1)
        acted = rng.multinomial(weights.astype(int), shares(first))
        later = acted.sum(axis=1, keepdims=True) - acted.cumsum(axis=1)
        failures += (later * causes).sum(axis=0)
        return self.with_chances(rng.beta(acted.sum(axis=0) + prior.count, failures + prior.count))

    def _most_likely(self, data: Data, pseudo_count: float) -> Floats:
        """Maximise the log-likelihood, which is concave in the rates -log(1 - p)."""
        from scipy.optimize import minimize

        failures, causes, weights = self._outcomes(data)
        size, total = self.n_parameters, data.row_weights.sum()
        # A pseudo-count is a failure of each cause, and a row in which it alone brings the effect.
        failures += pseudo_count
        causes = np.vstack([causes, np.eye(size)])
        weights = np.append(weights, np.full(size, pseudo_count))

        # In units of about its standard error, a rare cause's rate matters as much as any other.
        scale = np.sqrt((failures + weights @ causes) / total)
        scale[scale == 0] = 1

        def loss(scaled: Floats) -> tuple[float, Floats]:
            rates = scaled / scale
            p = -np.expm1(-causes @ rates)
            gradient = failures - (weights * (1 - p) / p) @ causes
            return (failures @ rates - weights @ np.log(p)) / total, gradient / total / scale

        limits: Any = {"ftol": 1e-15, "gtol": 1e-12}
        bounds = np.outer(scale, RATES).tolist()
        found = minimize(loss, np.log(2) * scale, jac=True, bounds=bounds, options=limits)
        return np.asarray(-np.expm1(-found.x / scale))

    def log_prior(self, prior: K2) -> float:
        """Return the log-likelihood of the pseudo-counts of successes and failures."""
        return float(prior.count * log(self.chances * (1 - self.chances)).sum())

    def unseen(self, statistics: Any) -> list[tuple[int, ...]]:
        """List the causes that are never present, with -1 for the other parents."""
        is_rows = isinstance(statistics, Rows)
        trials = self._causes(statistics.data(self.family)).T if is_rows else statistics.values
        codes = self.present_codes()
        return [(*[-1] * i, codes[i]) for i, own in enumerate(trials[1:]) if not own.any()]

    def to_frame(self) -> pd.DataFrame:
        """Label the leak, and each parent's probability."""
        self.check_labelled()
        return pd.DataFrame({self.family.node.name: self.chances}, ["leak", *self.parents])


def _present_code(variable: Variable, label: State) -> int:
    if label is not None:
        codes = [code_of(variable, label, " in present=")]
    else:
        codes = [code for state, code in variable.codes.items() if spelling(state) in PRESENT]
    if len(codes) != 1 or codes[0] < 0:
        fault = f"Which state of {variable.name!r} means present: {listing(variable.codes)}?"
        raise ValueError(f"{fault} Give the noisy-OR present=.")
    return codes[0]
