"""What hidden Markov models share: a chain of states z0 -> z1 -> ..., each with a child x."""

from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from bnbook.cpds import CPD, Table
from bnbook.errors import check_count, check_range, check_size, listing, unknown
from bnbook.inference.chains import Chain, Sequences
from bnbook.learning.routes.chain import ChainRoute
from bnbook.learning.search import Effort, best_run
from bnbook.models.hidden import checked, warn_of_doubts
from bnbook.network import Network
from bnbook.types import Array, Floats, Ints, Seed

NODES = ("z0", "z1", "x0")  # these hold the start, the transition and the emission
Parameters = dict[str, Any]  # by letter, as in `params`


class Monitor(NamedTuple):
    """How a fit went: the log-likelihood before each round, their number, and if it settled."""

    history: list[float]
    iter: int
    converged: bool


class HiddenMarkovModel(BaseEstimator):  # type: ignore[misc]
    """Sequences lie end to end in X, and `lengths` gives the number of steps in each."""

    _attributes: ClassVar[dict[str, str]]  # where the parameter of each letter is kept
    _built: tuple[object, Chain] | None = None
    n_components: int
    n_iter: int
    tol: float
    n_init: int
    params: str
    init_params: str
    random_state: Seed

    def _values(self, X: ArrayLike, emission: Any = None) -> Array:
        """Check the observations, against the emission's CPD if there is one."""
        raise NotImplementedError

    def _emission(self, p: Parameters, parent: str, fixed: str = "") -> CPD:
        """Build the CPD of an observation."""
        raise NotImplementedError

    def _guesses(
        self, x: Array, given: Parameters, rng: np.random.Generator
    ) -> Iterable[Parameters]:
        """Propose the emission's parameters for each start, or once if there is no choice."""
        raise NotImplementedError

    def _keep(self, emission: Any) -> None:
        """Set the attributes of a fitted emission."""
        raise NotImplementedError

    def _network(self, p: Parameters, fixed: str = "", steps: int = 0) -> Network:
        """Unroll the chain or, with no steps, build only the three `NODES`."""
        k = self.n_components
        cpds: dict[str, CPD] = {"z0": Table(range(k), probs=checked("startprob_", p["s"], (k,)))}
        moves = checked("transmat_", p["t"], (k, k))
        transitions = {f"z{t}": Table(range(k), f"z{t - 1}", moves) for t in range(1, steps or 2)}
        emissions = {f"x{t}": self._emission(p, f"z{t}", fixed) for t in range(steps or 1)}
        shared = [list(group) for group in (transitions, emissions) if len(group) > 1]
        return Network(cpds | transitions | emissions, shared)

    def _parameters(self) -> Parameters:
        if lacking := [name for name in self._attributes.values() if name not in vars(self)]:
            names = listing(name.lstrip("_") for name in lacking)
            raise NotFittedError(f"The model has no {names}. Call fit, or set them.")
        return {letter: vars(self)[name] for letter, name in self._attributes.items()}

    def unrolled(self, T: int) -> Network:
        """Return the network of T steps: the states z0, z1, ... and their children x0, x1, ..."""
        check_count("T", T, least=1)
        return self._network(self._parameters(), steps=T)

    @property
    def network_(self) -> Network:
        """The first three steps, which share their CPDs."""
        return self.unrolled(3)

    def _sequences(self, X: ArrayLike, lengths: ArrayLike | None, emission: Any) -> Sequences:
        values = self._values(X, emission)
        sizes = np.asarray([len(values)] if lengths is None else lengths)
        whole = sizes.ndim == 1 and sizes.dtype.kind in "iu"
        if not whole or sizes.sum() != len(values) or sizes.min() < 1:
            raise ValueError(
                f"lengths must be positive whole numbers that sum to {len(values)}, the rows of X."
            )
        return Sequences(
            values, np.concatenate([[0], sizes.cumsum(dtype=np.intp)]), np.ones(len(sizes))
        )

    def fit(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Self:
        """Fit by Baum-Welch, which is EM."""
        for name, least in {"n_components": 1, "n_init": 1, "n_iter": 0}.items():
            check_count(name, getattr(self, name), least)
        check_range("tol", self.tol)
        if odd := set(self.params + self.init_params) - set(self._attributes):
            raise unknown("letter", min(odd), self._attributes, " in params or init_params")
        kept = {a: name for a, name in self._attributes.items() if a not in self.init_params}
        given = {a: vars(self)[name] for a, name in kept.items() if name in vars(self)}
        fixed = "".join(a for a in self._attributes if a not in self.params)
        x, rng = self._sequences(X, lengths, None), np.random.default_rng(self.random_state)
        starts = [self._network(p, fixed) for p in self._starts(x.values, given, rng)]
        self._values(X, starts[0]["x0"])  # they must also suit an emission that was given
        held = [node for node, letter in zip(NODES, "ste", strict=True) if letter in fixed]
        route = ChainRoute(x, NODES, {}, rng, held)
        net: Any = best_run(route, starts, Effort(self.n_iter, self.tol / len(x.weights))).net
        warn_of_doubts(net, self.tol, "n_iter", "Use fewer components, or tied covariances.")
        self.startprob_, self.transmat_ = net["z0"].probs.copy(), net["z1"].probs.copy()
        self._keep(net["x0"])
        self.monitor_ = Monitor(list(net.trace[:-1]), len(net.trace) - 1, net.converged)
        return self

    def _starts(self, x: Array, given: Parameters, rng: np.random.Generator) -> list[Parameters]:
        """Add to each guess at the emission a chain: in turn a sticky one, and a random one."""
        k = self.n_components
        return [
            {"s": np.full(k, 1 / k), "t": moves} | emission | given
            for i, emission in enumerate(self._guesses(x, given, rng))
            for moves in [rng.dirichlet(np.ones(k), k) if i % 4 > 1 else (np.eye(k) + 1 / k) / 2]
        ]

    def _chain(self) -> Chain:
        """Check the attributes and build their CPDs, again if any has been changed by hand."""
        p = self._parameters()
        settings = [
            getattr(self, n, None) for n in ("n_components", "n_features", "covariance_type")
        ]
        key = [settings, *((np.shape(each), np.asarray(each).tobytes()) for each in p.values())]
        if self._built is None or self._built[0] != key:
            net = self._network(p)
            self._built = key, Chain(*(net[name] for name in NODES))
        return self._built[1]

    def score(self, X: ArrayLike, lengths: ArrayLike | None = None) -> float:
        """Return log p(X), by the forward pass. It is minus infinity if X cannot happen."""
        chain = self._chain()
        return chain.log_likelihood(self._sequences(X, lengths, chain.emission))

    def score_samples(self, X: ArrayLike, lengths: ArrayLike | None = None) -> tuple[float, Floats]:
        """Return log p(X), and each step's p(state | its whole sequence), by forward-backward."""
        chain = self._chain()
        return chain.smooth(self._sequences(X, lengths, chain.emission))

    def predict_proba(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Floats:
        """Return each step's p(state | its whole sequence)."""
        return self.score_samples(X, lengths)[1]

    def decode(
        self, X: ArrayLike, lengths: ArrayLike | None = None, algorithm: str = "viterbi"
    ) -> tuple[float, Ints]:
        """Return log p(X, path) and the most probable path.

        With algorithm="map", return each step's most probable state instead, after the number
        of those that are expected to be right.
        """
        if algorithm == "map":
            beliefs = self.predict_proba(X, lengths)
            return float(beliefs.max(axis=1).sum()), beliefs.argmax(axis=1)
        if algorithm != "viterbi":
            raise unknown("algorithm", algorithm, ["viterbi", "map"])
        chain = self._chain()
        return chain.most_probable(self._sequences(X, lengths, chain.emission))

    def predict(self, X: ArrayLike, lengths: ArrayLike | None = None) -> Ints:
        """Return the most probable path, by Viterbi's algorithm."""
        return self.decode(X, lengths)[1]

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> tuple[Array, Ints]:
        """Draw one sequence. Return its observations, a row for each step, and its states."""
        check_count("n_samples", n_samples, least=1)
        chain, seed = self._chain(), self.random_state if random_state is None else random_state
        check_size(n_samples * len(chain.emission.family.node.columns), "The sample", "Draw less.")
        x, z = chain.sample(n_samples, np.random.default_rng(seed))
        return x.astype(np.intp)[:, None] if x.ndim == 1 else x, z
