"""Recognising arguments that scikit-learn's checks would pass, since those outlast a small fit.

Anything doubtful gives None, and is left to the checks.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bnbook.arrays import is_numeric
from bnbook.types import Array


def plain_table(X: Any, checks: Mapping[str, Any]) -> Array | None:
    """Return an array of numbers, or a DataFrame of them under distinct names, as floats."""
    if type(X) is pd.DataFrame:
        types = set(X.dtypes.tolist())
        if set(map(type, headings_of(X))) != {str} or not X.columns.is_unique:
            return None
    elif type(X) is np.ndarray and X.ndim == 2:
        types = {X.dtype}
    else:
        return None
    wanted = checks.get("dtype", [np.float64])  # the first is the one to convert to
    if not (isinstance(wanted, list) and all(X.shape) and all(map(is_numeric, types))):
        return None
    dtype = next((each for each in wanted if types == {np.dtype(each)}), wanted[0])
    return X.astype(dtype, copy=False) if type(X) is np.ndarray else X.to_numpy(dtype)


def plain_target(y: Any) -> Array | None:
    """Return an array or a Series of finite numbers, as an array."""
    if type(y) not in (np.ndarray, pd.Series) or y.ndim != 1 or not is_numeric(y.dtype):
        return None
    values = np.asarray(y)
    return values if values.dtype.kind != "f" or np.isfinite(values).all() else None


def headings_of(X: object) -> list[Any]:
    """List the names of the columns, if there are any."""
    return X.columns.tolist() if isinstance(X, pd.DataFrame) else []
