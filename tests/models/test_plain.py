"""Arguments that skip scikit-learn's checks fare as they would have under them."""

import numpy as np
import pandas as pd
import pytest

from bnbook import models
from bnbook.models import base

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"a": RNG.normal(size=40), "b": RNG.integers(9, size=40)}, np.arange(40) % 7)
CLASSES = pd.Series(np.arange(40) % 2, name="kind")
TABLES = {
    "mixed": FRAME.assign(c=FRAME.a > 0),
    "single": FRAME.astype("float32"),
    "nullable": FRAME.convert_dtypes(),
    "categorical": FRAME.astype({"b": "category"}),
    "numbered": FRAME.set_axis([5, 7], axis=1),
    "half named": FRAME.set_axis(["a", 7], axis=1),
    "repeated": FRAME.set_axis(["a", "a"], axis=1),
    "reordered": FRAME[["b", "a"]],
    "narrow": FRAME[["a"]],
    "words": FRAME.assign(b="w"),
    "complex": FRAME * 1j,
    "blank": FRAME.mask(FRAME > 7),
    "empty": FRAME[:0],
    "array": FRAME.to_numpy(),
    "integers": (FRAME * 9).to_numpy(np.int16),
}
TARGETS = {
    "words": CLASSES.map({0: "no", 1: "yes"}),
    "flags": CLASSES > 0,
    "bytes": CLASSES.to_numpy(np.uint8),
    "fractions": CLASSES / 3,
    "blank": CLASSES.mask(CLASSES.index == 3),
    "short": CLASSES[1:],
    "column": CLASSES.to_frame(),
    "none": None,
}
KINDS = [models.Ridge, models.PoissonRegressor, models.GaussianNB, models.DecisionTreeClassifier]


def outcome(kind, X, y, new):
    try:
        model = kind().fit(X, y)
        names = list(getattr(model, "feature_names_in_", ()))
        return np.ravel(model.predict(new)).tolist(), names, model.network_.nodes
    except (ValueError, TypeError, Warning) as error:
        return type(error), str(error)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "arguments",
    [
        *(pytest.param((X, CLASSES, X), id=f"fit {name}") for name, X in TABLES.items()),
        *(pytest.param((FRAME, CLASSES, X), id=f"predict {name}") for name, X in TABLES.items()),
        *(pytest.param((FRAME, y, FRAME), id=f"target {name}") for name, y in TARGETS.items()),
    ],
)
def test_the_short_cut_changes_no_result_and_no_refusal(kind, arguments, monkeypatch):
    quick = outcome(kind, *arguments)
    monkeypatch.setattr(base, "plain_table", lambda X, checks: None)
    assert quick == outcome(kind, *arguments)


def test_the_short_cut_takes_only_plain_tables():
    taken = [name for name, X in TABLES.items() if base.plain_table(X, {}) is not None]
    assert taken == ["mixed", "single", "reordered", "narrow", "blank", "array", "integers"]


def test_a_refit_forgets_the_names():
    model = models.Ridge().fit(FRAME, CLASSES)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert not hasattr(model.fit(FRAME.to_numpy(), CLASSES), "feature_names_in_")
