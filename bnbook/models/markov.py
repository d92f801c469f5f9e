"""What hidden Markov models share: a chain of states z0 -> z1 -> ..., each with a child x."""

import math
from abc import ABC, abstractmethod
from bisect import bisect
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from bnbook.cpds import CPD, Table
from bnbook.dynamic.network import DynamicNetwork, initial, lagged
from bnbook.dynamic.record import Record
from bnbook.errors import check_count, check_range, check_size, listing, unknown
from bnbook.inference.chains import Chain, hidden_markov_chain
from bnbook.learning.em import Effort
from bnbook.learning.routes.dynamic import run_chain_em, starting_models
from bnbook.learning.starts import DEFAULT_RESTARTS
from bnbook.models.base import generator
from bnbook.models.hidden import checked, warn_of_problems
from bnbook.network import Network
from bnbook.types import Array, Floats, Ints, frozen
from bnbook.variables import Data

Parameters = dict[str, Any]  # by letter, as in `params`
NODES = {"s": initial("z"), "t": "z", "e": "x"}
GAUSSIAN = {"m": "intercept", "c": "variance"}


class Monitor(NamedTuple):
    """How a fit went: the log-likelihood before each round, their number, and if it converged."""

    history: list[float]
    iter: int
    converged: bool


@dataclass(eq=False, repr=False)
class HiddenMarkovModel(BaseEstimator, ABC):  # type: ignore[misc]
    """Sequences lie end to end in X, and `lengths` gives the number of steps in each."""

    _attributes: ClassVar[dict[str, str]]  # where the parameter of each letter is kept

    n_components: int = 1
    _: KW_ONLY
    n_iter: int = 1000
    tol: float = 1e-3
    n_init: int = DEFAULT_RESTARTS
    params: str = "ste"
    init_params: str = "ste"
    random_state: Any = None

    @abstractmethod
    def _values(self, X: ArrayLike, p: Parameters) -> Array:
        """Check the observations, against the number of symbols or of columns if it is known."""

    @abstractmethod
    def _emission(self, p: Parameters, x: Array | None = None) -> CPD:
        """Build the CPD of x given z. Observations give its size, if the parameters do not."""

    @abstractmethod
    def _keep(self, emission: Any) -> None:
        """Set the attributes of a fitted emission."""

    def _model(self, p: Parameters, x: Array | None = None) -> Any:
        """Build the dynamic network z[t-1] -> z -> x, with whatever parameters there are."""
        k = self.n_components
        start = Table(range(k), probs=checked("startprob_", p["s"], (k,)))
        A = checked("transmat_", p["t"], (k, k)) if "t" in p else None
        step = {"z": Table(range(k), lagged("z"), A), "x": self._emission(p, x)}
        return DynamicNetwork({"z": start}, step)

    @property
    def _parameters(self) -> Parameters:
        if lacking := [a.lstrip("_") for a in self._attributes.values() if a not in vars(self)]:
            raise NotFittedError(f"The model has no {listing(lacking)}. Call fit, or set them.")
        return {letter: vars(self)[name] for letter, name in self._attributes.items()}

    def unrolled(self, T: int) -> Network:
        """Return the network of T steps: the states z0, z1, ... and their children x0, x1, ...

        Parameters
        ----------
        T
            The number of steps.
        """
        check_count("T", T, least=1)
        model = self._model(self._parameters)
        transitions = {f"z{t}": model["z"].replace(parents=(f"z{t - 1}",)) for t in range(1, T)}
        emissions = {f"x{t}": model["x"].replace(parents=(f"z{t}",)) for t in range(T)}
        shared = [list(group) for group in (transitions, emissions) if len(group) > 1]
        return Network({"z0": model[initial("z")], **transitions, **emissions}, shared)

    @property
    def network_(self) -> Network:
        """The first three steps, which share their CPDs."""
        return self.unrolled(3)

    def _chain(self, X: ArrayLike, lengths: Any) -> Chain:
        p = self._parameters
        return hidden_markov_chain(self._model(p), _record(self._values(X, p), lengths))

    def fit(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Self:
        """Fit by Baum-Welch, which is EM.

        Parameters
        ----------
        X
            The observations, a row for each step, with the sequences end to end.
        lengths
            The number of steps in each sequence. By default X is one sequence.
        """
        for name, least in {"n_components": 1, "n_init": 1, "n_iter": 0}.items():
            check_count(name, getattr(self, name), least)
        check_range("tol", self.tol)
        if odd := set(self.params + self.init_params) - set(self._attributes):
            raise unknown("letter", min(odd), self._attributes, " in params or init_params")
        kept = {a: name for a, name in self._attributes.items() if a not in self.init_params}
        given = {letter: vars(self)[name] for letter, name in kept.items() if name in vars(self)}
        record, rng = _record(self._values(X, given), lengths), generator(self.random_state)
        effort = Effort(self.n_iter, self.tol / record.data.n, self.n_init)
        fixed = set(self._attributes) - set(self.params)
        starts = [_fixing(start, fixed) for start in self._starts(given, record, rng, effort)]
        held = [NODES[letter] for letter in fixed if letter in NODES]
        net: Any = run_chain_em(starts, record, held, {}, rng, effort).result()

        warn_of_problems(net, self.tol, "n_iter", "Use fewer components, or tied covariances.")
        self.startprob_, self.transmat_ = net[initial("z")].probs.copy(), net["z"].probs.copy()
        self._keep(net["x"])
        self.monitor_ = Monitor(list(net.trace[:-1]), len(net.trace) - 1, net.converged)
        return self

    def _starts(
        self, given: Parameters, record: Record, rng: np.random.Generator, effort: Effort
    ) -> list[Any]:
        """Guess several starts, unless given emissions already say which state is which."""
        k, x = self.n_components, record.data.values["x"]
        given = {"s": np.full(k, 1 / k)} | given
        if "e" in given or "m" in given:
            return [self._model({"t": (np.eye(k) + 1 / k) / 2} | given, x)]
        starts = starting_models(self._model(given, x), record, {}, rng, effort)
        if "c" in given:
            return [s.with_cpds({"x": s["x"].replace(variance=frozen(given["c"]))}) for s in starts]
        return starts

    def score(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """Return log p(X), by the forward pass. It is minus infinity if X cannot happen.

        Parameters
        ----------
        X
            The observations, a row for each step, with the sequences end to end.
        lengths
            The number of steps in each sequence. By default X is one sequence.
        """
        return self._chain(X, lengths).forward_backward(smooth=False).log_likelihood

    def aic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """Return Akaike's information criterion. Lower is better.

        Parameters
        ----------
        X
            The observations, a row for each step, with the sequences end to end.
        lengths
            The number of steps in each sequence. By default X is one sequence.
        """
        return -2 * self.score(X, lengths) + 2 * self.network_.n_parameters

    def bic(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """Return the Bayesian information criterion, with each step as a case. Lower is better.

        Parameters
        ----------
        X
            The observations, a row for each step, with the sequences end to end.
        lengths
            The number of steps in each sequence. By default X is one sequence.
        """
        return -2 * self.score(X, lengths) + math.log(np.shape(X)[0]) * self.network_.n_parameters

    def score_samples(self, X: ArrayLike, lengths: ArrayLike | None = None) -> tuple[float, Floats]:
        """Return log p(X), and each step's p(state | its whole sequence), by forward-backward.

        Parameters
        ----------
        X
            The observations, a row for each step, with the sequences end to end.
        lengths
            The number of steps in each sequence. By default X is one sequence.
        """
        passes = self._chain(X, lengths).forward_backward()
        return passes.log_likelihood, passes.smoothed

    def predict_proba(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Floats:
        """Return each step's p(state | its whole sequence).

        Parameters
        ----------
        X
            The observations, a row for each step, with the sequences end to end.
        lengths
            The number of steps in each sequence. By default X is one sequence.
        """
        return self.score_samples(X, lengths)[1]

    def decode(self, X: Any, lengths: Any = None, algorithm: str = "viterbi") -> tuple[float, Ints]:
        """Return log p(X, path) and the most probable path.

        With algorithm="map", return each step's most probable state instead, after the number
        of those that are expected to be right.

        Parameters
        ----------
        X
            The observations, a row for each step, with the sequences end to end.
        lengths
            The number of steps in each sequence. By default X is one sequence.
        algorithm
            "viterbi" for the most probable path, or "map".
        """
        if algorithm == "map":
            smoothed = self.predict_proba(X, lengths)
            return float(smoothed.max(axis=1).sum()), smoothed.argmax(axis=1)
        if algorithm != "viterbi":
            raise unknown("algorithm", algorithm, ["viterbi", "map"])
        return self._chain(X, lengths).viterbi()

    def predict(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Ints:
        """Return the most probable path, by Viterbi's algorithm.

        Parameters
        ----------
        X
            The observations, a row for each step, with the sequences end to end.
        lengths
            The number of steps in each sequence. By default X is one sequence.
        """
        return self.decode(X, lengths)[1]

    def sample(self, n_samples: int = 1, random_state: Any = None) -> tuple[Array, Ints]:
        """Draw one sequence. Return its observations, a row for each step, and its states.

        Parameters
        ----------
        n_samples
            The number of steps.
        random_state
            A seed for these draws. By default the model's own.
        """
        check_count("n_samples", n_samples, least=1)
        rng = generator(self.random_state if random_state is None else random_state)
        model = self._model(self._parameters)
        check_size(n_samples * len(model.variable("x").columns), "The sample", "Draw fewer steps.")
        totals = np.vstack([model["z"].probs, model[initial("z")].probs]).cumsum(axis=1)
        edges = (totals / totals[:, -1:]).tolist()
        path = [-1]  # which picks the start probabilities
        for uniform in rng.random(n_samples).tolist():
            path.append(bisect(edges[path[-1]], uniform))
        z = np.array(path[1:])
        x = model["x"].sample(Data(n_samples, {"z": z}), rng)
        return x.astype(np.intp)[:, None] if x.ndim == 1 else x, z


def _record(x: Array, lengths: Any) -> Record:
    n, sizes = len(x), np.asarray([len(x)] if lengths is None else lengths)
    if sizes.ndim != 1 or sizes.dtype.kind not in "iu" or sizes.sum() != n or sizes.min() < 1:
        raise ValueError(f"lengths must be positive whole numbers that sum to len(X), {n}.")
    steps = np.arange(n)
    return Record(Data(n, {"x": x}), np.isin(steps, sizes.cumsum() - sizes), steps, ["z"])


def _fixing(model: DynamicNetwork, letters: set[str]) -> DynamicNetwork:
    """Keep fitting from changing a Gaussian's means or covariances."""
    names = tuple(name for letter, name in GAUSSIAN.items() if letter in letters)
    return model.with_cpds({"x": model["x"].replace(fixed=names)}) if names else model
