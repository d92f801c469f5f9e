"""Hidden Markov models of symbols and of numbers, with hmmlearn's names."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from bnbook.cpds import CPD, LinearGaussian, Table
from bnbook.errors import check_count, check_size
from bnbook.models.hidden import as_wide_as, checked, noise_of
from bnbook.models.markov import HiddenMarkovModel, Parameters
from bnbook.network import Network
from bnbook.types import Array, Floats


@dataclass(eq=False, repr=False, kw_only=True)
class CategoricalHMM(HiddenMarkovModel):
    """A hidden Markov model whose observations are the symbols 0, 1, 2 and so on.

    Unlike hmmlearn's, by default it tries several starts and runs until it converges. It takes no
    priors: for those, give `unrolled` to `bn.fit`. A state that is never left gets a uniform row.

    Parameters
    ----------
    n_components, n_features
        The number of states, and of symbols: by default, up to the largest that `fit` sees.
    n_iter, tol
        Stop after n_iter rounds, or when one gains less than tol in all. tol=0 never stops early.
    n_init
        How many starts to try, unless the emissions are given.
    params, init_params
        What `fit` updates, and what it first guesses anew: "s" for startprob_, "t" for transmat_
        and "e" for emissionprob_.
    random_state
        An integer or a NumPy generator, which makes the random draws repeatable.

    Attributes
    ----------
    startprob_, transmat_, emissionprob_
        p(z0), and for each state a row of p(next state) and of p(symbol). They may be set by hand.
    monitor_
        The fit's `history` of log-likelihoods, its `iter` and whether it `converged`.

    Examples
    --------
    >>> from bnbook.models import CategoricalHMM
    >>> model = CategoricalHMM(2)
    >>> model.startprob_, model.transmat_ = [0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]]
    >>> model.emissionprob_ = [[0.8, 0.2], [0.2, 0.8]]
    >>> model.predict([0, 0, 1, 0, 0, 1, 1, 1]).tolist()
    [0, 0, 0, 0, 0, 1, 1, 1]
    """

    _attributes: ClassVar = {"s": "startprob_", "t": "transmat_", "e": "emissionprob_"}

    n_features: int | None = None

    def _symbols(self, p: Parameters) -> int | None:
        """Count the symbols, if that is known."""
        if self.n_features is None:
            return np.atleast_1d(p["e"]).shape[-1] if "e" in p else None
        check_count("n_features", self.n_features, least=1)
        return self.n_features

    def _values(self, X: ArrayLike, p: Parameters) -> Array:
        x, size = _steps(X, 1)[:, 0], self._symbols(p)
        if x.min() < 0 or x.max() >= (size or 2**53) or (x.dtype.kind == "f" and (x % 1).any()):
            allowed = f"from 0 to {size - 1}" if size else "from 0 up"
            raise ValueError(f"The symbols in X must be whole numbers {allowed}. See n_features.")
        return np.ascontiguousarray(x, np.intp)

    def _emission(self, p: Parameters, x: Any = None) -> CPD:
        k, size = self.n_components, self._symbols(p)
        size = int(x.max()) + 1 if size is None else size
        if "e" in p:
            return Table(range(size), "z", checked("emissionprob_", p["e"], (k, size)))
        check_size(self.n_init * k * size, "The table of emissions", "Number the symbols from 0.")
        return Table(range(size), "z")

    def _keep(self, emission: Any) -> None:
        self.emissionprob_ = emission.probs.copy()


@dataclass(eq=False, repr=False)
class GaussianHMM(HiddenMarkovModel):
    """A hidden Markov model whose observations are normal, given the state.

    It differs from hmmlearn's as `CategoricalHMM` does. In place of `min_covar` and `covars_prior`,
    which are wrong on some scales, each variance has a tiny floor relative to its column's.

    Parameters
    ----------
    n_components
        The number of hidden states.
    covariance_type
        "diag", "full", "tied" (one matrix for all states) or "spherical".
    n_iter, tol, n_init
        As for `CategoricalHMM`. Given means make one start.
    params, init_params
        What `fit` updates, and what it first guesses anew: "s" for startprob_, "t" for transmat_,
        "m" for means_ and "c" for covars_.
    random_state
        An integer or a NumPy generator, which makes the random draws repeatable.

    Attributes
    ----------
    startprob_, transmat_, means_, covars_
        The parameters. They may be set by hand.
    monitor_
        The fit's `history` of log-likelihoods, its `iter` and whether it `converged`.

    Examples
    --------
    >>> import numpy as np
    >>> from bnbook.models import GaussianHMM
    >>> from bnbook.datasets import old_faithful
    >>> model = GaussianHMM(2, random_state=0).fit(old_faithful()["waiting"])
    >>> np.sort(model.means_[:, 0]).round()
    array([55., 81.])
    """

    _attributes: ClassVar = {"s": "startprob_", "t": "transmat_", "m": "means_", "c": "_covars_"}

    covariance_type: str = "diag"
    _: KW_ONLY
    params: str = "stmc"
    init_params: str = "stmc"

    @property
    def covars_(self) -> Floats:
        """A matrix for each state. Set it as (k, d, d) if full, (d, d) if tied, (k, d) or (k,)."""
        p = {"m": self.means_, "c": self._covars_}
        net: Any = Network({"z": Table(range(self.n_components)), "x": self._emission(p)})
        return np.array(net["x"].covariances)

    @covars_.setter
    def covars_(self, values: ArrayLike) -> None:
        self._covars_ = np.array(values, float)

    def _values(self, X: ArrayLike, p: Parameters) -> Array:
        return np.asarray(_steps(X, np.atleast_1d(p["m"]).shape[-1] if "m" in p else None), float)

    def _emission(self, p: Parameters, x: Any = None) -> CPD:
        d, noise = np.atleast_1d(p.get("m", x)).shape[-1], noise_of(self.covariance_type)
        means = variance = None
        if "m" in p:
            means = checked("means_", p["m"], (self.n_components, d))
            variance = p["c"] if "c" in p else as_wide_as(x, noise if d > 1 else "spherical")
        columns = d if d > 1 else ()
        return LinearGaussian("z", columns=columns, intercept=means, variance=variance, noise=noise)

    def _keep(self, emission: Any) -> None:
        self.means_, self.covars_ = emission.offsets.copy(), emission.variance


def _steps(X: ArrayLike, width: int | None) -> Array:
    """Check observations, a row for each step. A flat list stands for one column."""
    x = np.asarray(X)
    if x.dtype.kind not in "biuf" or x.ndim not in (1, 2) or not x.size:
        raise ValueError("X must be a table of numbers, with a row for each of one or more steps.")
    x = x.reshape(len(x), -1)
    if x.shape[1] != (width or x.shape[1]):
        raise ValueError(f"X must have {width} column(s), not {x.shape[1]}.")
    if x.dtype.kind == "f" and not -np.inf < x.min() <= x.max() < np.inf:
        column = np.isfinite(x).all(axis=0).argmin()
        raise ValueError(f"Column {column} of X holds NaN or infinity. For NaN, use unrolled.")
    return x
