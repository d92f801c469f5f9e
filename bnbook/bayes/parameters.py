"""A CPD's free parameters, as one labelled list."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnbook.alignment import axis
from bnbook.arrays import diagonal
from bnbook.cpds import CPD, LinearGaussian, Poisson, Table
from bnbook.cpds.predictor import LinearPredictor
from bnbook.labels import state_index
from bnbook.priors.shapes import Axes, Form
from bnbook.types import Floats


def free_parameters(cpd: CPD) -> dict[str, Floats]:
    """Return the parameters that fitting sets, by name."""
    names = cpd.parameter_names
    if isinstance(cpd, Poisson):
        names = ("rate",) if cpd.free_rates else ("weights", "intercept")
    return {name: getattr(cpd, name) for name in names if name not in getattr(cpd, "fixed", ())}


def flattened(cpd: CPD) -> Floats:
    """List them in the order of `labels`. Of a covariance, keep only the variances."""
    found = free_parameters(cpd)
    if isinstance(cpd, LinearGaussian) and cpd.columns and cpd.noise in ("full", "tied"):
        found |= {name: diagonal(found[name]) for name in found.keys() & {"variance"}}
    return np.concatenate([[], *found.values()], axis=None)


def labels(cpd: CPD) -> pd.Index:
    """Name each number, as in "weights[sex = f, height]"."""
    if isinstance(cpd, Table):
        return state_index(cpd.family.members)
    parents, axes, names = cpd.family.parents, _axes(cpd), []
    for name, values in free_parameters(cpd).items():
        own = axes.get(name, parents if np.ndim(values) else ())
        each = [[f"{a.name} = {s}" if a in parents else str(s) for s in a.codes] for a in own]
        if name not in axes and tuple(map(len, each)) != np.shape(values):
            each = [[parent.name for parent in parents]]  # a number for each parent
        names += [f"{name}[{', '.join(key)}]" if key else name for key in itertools.product(*each)]
    return pd.Index(names)


def _axes(cpd: Any) -> Mapping[str, Axes]:
    if isinstance(cpd, LinearGaussian):
        return Form.of(cpd).entries._asdict()
    if not isinstance(cpd, LinearPredictor):
        return {}
    outputs = (axis("", cpd.states[-np.size(cpd.intercept) :]),) if cpd.states else ()
    features = axis("feature", cpd.feature_names)
    return {"weights": (*outputs, features), "intercept": outputs}
