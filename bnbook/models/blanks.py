"""What the estimators that take NaN as a blank share."""

import math
from typing import Any

import numpy as np

from bnbook.models.base import Estimator
from bnbook.types import Floats


class TakesBlanks(Estimator):
    """An estimator that lets NaN through, but not infinity."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_blanks(self, rows: Floats) -> bool:
        """Refuse infinity, and tell whether any number is blank."""
        if math.isfinite(np.einsum("ij->", rows)):
            return False
        self._finite(np.where(blank := np.isnan(rows), 0, rows))
        return bool(blank.any())

    def _check_columns(self, rows: Floats) -> None:
        """Refuse infinity, and a column with nothing to learn from."""
        if self._check_blanks(rows) and (empty := np.isnan(rows).all(axis=0)).any():
            name = self._columns[empty.argmax()]
            raise ValueError(f"The column {name!r} is blank in every row. Drop it.")
