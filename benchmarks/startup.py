"""Time imports and first calls, each in a new process."""

import os
import subprocess
import sys
from tempfile import TemporaryDirectory

_NETWORK = "import bnbook as bn; net = bn.datasets.alarm()"
_ROWS = (
    "import numpy as np; from bnbook.models import *; "
    "X = np.random.default_rng(0).normal(size=(5000, 10)); y = (X[:, 0] > X[:, 1]) * 1"
)
# What is done untimed, and then what is timed.
FIRST_CALLS = {
    "startup/import bnbook": ("", "import bnbook"),
    "startup/import bnbook.models": ("", "import bnbook.models"),
    "startup/query": (_NETWORK, "bn.query(net, 'LVFAILURE', {'BP': 'LOW'})"),
    "startup/sample": (_NETWORK, "bn.sample(net, 1000, seed=0)"),
    "startup/lasso": (_ROWS, "Lasso(0.01).fit(X, y)"),
    "startup/gaussian-nb": (_ROWS, "GaussianNB().fit(X, y).predict(X)"),
    "startup/locally-weighted": (_ROWS, "LocallyWeightedRegression(3).fit(X, y).predict(X[:9])"),
    "startup/k-means": (_ROWS, "KMeans(8, n_init=1, random_state=0).fit(X)"),
    "startup/tree": (_ROWS, "DecisionTreeClassifier().fit(X, y).predict(X)"),
    "startup/hmm": (_ROWS, "CategoricalHMM(2, n_init=1, n_iter=5, tol=0, random_state=0).fit(y)"),
}


def first_call(setup: str, call: str) -> tuple[float, float]:
    """Return the seconds with an empty numba cache, and then with the cache that this left."""
    script = f"{setup}\nimport timeit; print(timeit.timeit({call!r}, number=1, globals=globals()))"
    with TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        cold, warm = (
            float(subprocess.check_output([sys.executable, "-c", script], env=environment))
            for _ in range(2)
        )
    return cold, warm
