"""What a normal belief says about a line and its noise: estimates, draws and predictions."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bnbook.arrays import diagonal
from bnbook.priors.conjugate import Conjugate, tails
from bnbook.priors.forms import Form, Line, as_columns
from bnbook.priors.lines import Lines
from bnbook.types import Floats, Seed, frozen


class LineBelief(Conjugate):
    """The answers that `Lines` gives, in the shapes of a node."""

    location: Any
    weights: Floats
    _form: Form | None = None  # set, with the lines, once rows or a node have been met
    _lines: Lines

    @abstractmethod
    def _settled(self, y: Floats | None = None, X: Floats | None = None) -> "LineBelief":
        """Return this belief with a form."""

    @property
    def lines(self) -> Lines:
        """The hyperparameters, with one axis of cells."""
        return self._settled()._lines

    def _line(
        self, slopes: Floats, offsets: Floats, noise: Floats, first: tuple[int, ...] = ()
    ) -> Line:
        form = self._settled()._form
        assert form
        front = first + form.lead + form.own
        shapes = (*front, form.p), front, sum(form.noise_shapes, first)
        return Line(
            *(
                frozen(a.reshape(s))[()]
                for a, s in zip((slopes, offsets, noise), shapes, strict=True)
            )
        )

    def mean(self) -> Line:
        """Return the expected weights, intercept and variance."""
        return self._line(self.lines.slopes, self.lines.offsets, self.lines.noise_mean())

    def mode(self) -> Line:
        """Return the weights, intercept and variance that are most probable together."""
        return self._line(self.lines.slopes, self.lines.offsets, self.lines.noise_mode())

    def sample(self, n: int | None = None, seed: Seed = None) -> Line:
        """Draw weights, intercept and variance, once or n times."""
        drawn = self.lines.sample(1 if n is None else n, np.random.default_rng(seed))
        return self._line(*drawn, () if n is None else (n,))

    def _student(self, mean: Floats, leverage: Floats, shape: tuple[int, ...]) -> Any:
        """Return the distribution of numbers (c, d, m) with variance σ² times leverage (c, m)."""
        from scipy import stats

        lines = self.lines
        spread = diagonal(lines.spread).reshape(len(lines.scale), -1, 1)
        parts = np.broadcast_arrays(
            2 * lines.shape[..., None], mean, np.sqrt(spread * leverage[:, None])
        )
        dof, centre, width = (part.reshape(shape) for part in parts)
        return stats.t(dof, centre, width) if lines.known is None else stats.norm(centre, width)

    def _heights(self, features: Floats, noise: float, shape: tuple[int, ...]) -> Any:
        means, leverages = zip(
            *(self.lines.at(features, c) for c in range(len(self.lines.strength))), strict=True
        )
        return self._student(np.array(means).mT, np.array(leverages) + noise, shape)

    def predictive(self, X: ArrayLike | None = None, *, noise: bool = True) -> Any:
        """Return SciPy's Student t for each column of the next y, with a last axis for rows of X.

        Without `noise` it is the distribution of the line's height.
        """
        features = np.empty((1, 0)) if X is None else as_columns(X)
        prior = self._settled(None, features)
        if features.shape[1] != (p := prior.lines.centre.shape[1]):
            raise ValueError(f"X must have a column for each of the {p} features.")
        rows = () if X is None else (len(features),)
        return prior._heights(features, noise, np.shape(prior.location) + rows)

    def distribution(self) -> Line:
        """Return SciPy's distribution of each weight, intercept and variance on its own."""
        from scipy.stats import invgamma

        prior = self._settled()
        lines, form = prior._lines, prior._form
        assert form
        leverage = np.square(np.linalg.inv(lines.root)).sum(axis=2)
        scale, (lead, own) = diagonal(lines.scale), form.noise_shapes
        shape = np.broadcast_to(lines.shape[..., None], scale.shape).reshape(lead + own[:1])
        return Line(
            prior._student(lines.slopes, leverage, prior.weights.shape),
            prior._heights(np.zeros((1, form.p)), 0, np.shape(prior.location)),
            invgamma(shape, scale=scale.reshape(shape.shape)) if lines.known is None else None,
        )

    def pdf(self, theta: ArrayLike, of: str = "intercept") -> Any:
        """Return the density of the "weights", the "intercept" or the "variance"."""
        if of not in Line._fields or not (distribution := getattr(self.distribution(), of)):
            raise ValueError(f"of must name a parameter in {Line._fields} that is not known.")
        return distribution.pdf(theta)

    def interval(self, level: float = 0.9) -> tuple[Line, Line]:
        """Return the lower and the upper ends of each parameter's credible interval."""
        each = self.distribution()
        lower, upper = (Line(*(d and d.ppf(tail) for d in each)) for tail in tails(level))
        return lower, upper
