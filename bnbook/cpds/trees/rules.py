"""The rules of growth: as a user gives them, and as the numbers that growing a tree needs."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bnbook.errors import check_count, check_range, unknown

TIE = 1e-12  # gains this close, per unit of weight, differ only by rounding
CRITERIA = ("entropy", "gini", "log_loss")
FEATURE_RULES: dict[Any, Callable[[int], float]] = {"sqrt": math.sqrt, "log2": math.log2, None: int}


class Limits(NamedTuple):
    """The rules for one training set, with no fractions and no defaults left in them."""

    entropy: bool  # or else the Gini impurity
    max_depth: int
    n_drawn: int  # how many parents each leaf may ask about
    min_to_split: int  # the fewest observations in a leaf that is split
    min_size: int  # the fewest on each side of a question
    min_weight: float  # the least weight on each side
    min_gain: float


@dataclass(eq=False, repr=False, kw_only=True)
class GrowthRules:
    """The arguments that the tree CPDs and their estimators share. `Tree` explains them."""

    criterion: str = "entropy"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    max_features: float | str | None = None

    def _check_rules(self) -> None:
        if self.criterion not in CRITERIA:
            raise unknown("criterion", self.criterion, CRITERIA)
        check_count("max_depth", self.max_depth or 0)
        check_amount("min_samples_split", self.min_samples_split, least=2)
        check_amount("min_samples_leaf", self.min_samples_leaf)
        check_range("min_weight_fraction_leaf", self.min_weight_fraction_leaf, 0.5)
        check_range("min_impurity_decrease", self.min_impurity_decrease, math.inf)
        if self.max_features not in FEATURE_RULES:
            check_amount('max_features (or "sqrt" or "log2")', self.max_features)

    def _limits(self, n_columns: int, n_rows: int, total_weight: float) -> Limits:
        rule = FEATURE_RULES.get(self.max_features, lambda n: amount(self.max_features, n))
        return Limits(
            entropy=self.criterion != "gini",
            max_depth=n_rows if self.max_depth is None else int(self.max_depth),
            n_drawn=max(1, min(int(rule(n_columns)), n_columns)),
            min_to_split=math.ceil(amount(self.min_samples_split, n_rows)),
            min_size=math.ceil(amount(self.min_samples_leaf, n_rows)),
            min_weight=float(self.min_weight_fraction_leaf * total_weight),
            # A gain that falls short only by rounding is enough.
            min_gain=(float(self.min_impurity_decrease) - TIE) * total_weight,
        )


def check_amount(name: str, value: Any, least: int = 1) -> None:
    """Refuse an argument that is neither a count nor a fraction."""
    if not (isinstance(value, float | np.floating) and 0 < value <= 1):
        check_count(f"{name}, if not a fraction in (0, 1],", value, least)


def amount(value: Any, whole: float) -> float:
    """Read an integer as a count, and a float as a fraction of the whole."""
    return float(value if isinstance(value, numbers.Integral) else value * whole)
