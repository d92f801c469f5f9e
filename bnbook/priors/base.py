"""What all priors have in common: checking hyperparameters, and giving them a node's shape."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnbook.alignment import Labelled, has_labels
from bnbook.types import Floats, Ints, frozen
from bnbook.variables import Variable


class Prior:
    """A distribution over a CPD's parameters. Each CPD lists the kinds that it takes."""


def check_positive(name: str, value: ArrayLike) -> None:
    """Refuse a hyperparameter that is not a positive, finite number."""
    numbers = np.asarray(value)
    if numbers.dtype.kind not in "iuf" or not np.all((numbers > 0) & np.isfinite(numbers)):
        raise ValueError(f"{name} must be positive and finite, not {value!r}.")


def check_number(name: str, value: float) -> None:
    """Refuse anything but one positive, finite number."""
    if np.ndim(value):
        raise ValueError(f"{name} must be a single number, not a {type(value).__name__}.")
    check_positive(name, value)


def not_negative(name: str, values: ArrayLike) -> Floats:
    """Read observations that are finite and at least zero."""
    x = np.asarray(values)
    if x.dtype.kind not in "biuf" or not (np.isfinite(x) & (x >= 0)).all():
        raise ValueError(f"{name} must be finite numbers that are not negative.")
    return x.astype(float)


def tails(level: float) -> tuple[float, float]:
    """Return the quantiles at the ends of a central interval."""
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, as 0.9 does, not {level!r}.")
    return (1 - level) / 2, (1 + level) / 2


def aligned(values: Any, axes: Sequence[Variable], what: str) -> Any:
    """Arrange labelled numbers along some axes. Others are taken to be in that order already."""
    if not has_labels(values):
        return values
    return (values if isinstance(values, Labelled) else Labelled(values)).aligned(what, axes)


def order_of(labels: pd.Index, axes: Sequence[Variable], what: str) -> Ints:
    """Return the positions that put some labels in the order of the axes."""
    return frozen(aligned(pd.Series(range(len(labels)), labels), axes, what), int)


def laid_out(values: Any, axes: Sequence[Variable], node: str) -> Floats:
    """Align a hyperparameter with a node's axes, and repeat it along those that it lacks."""
    array, shape = aligned(values, axes, f"the prior of {node}"), tuple(a.size for a in axes)
    try:
        return frozen(np.broadcast_to(array, shape))
    except ValueError:
        message = f"The prior of {node} has shape {np.shape(array)}, where {shape} is needed."
        raise ValueError(message) from None


def show(prior: Prior, names: Sequence[str]) -> str:
    """Write a prior as the call that builds it."""
    values = (getattr(prior, name) for name in names)
    texts = (v if has_labels(v) else np.array2string(v, 200, 4, separator=", ") for v in values)
    return f"{type(prior).__name__}({', '.join(map('{}={}'.format, names, texts))})"
