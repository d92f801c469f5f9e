"""Each estimator against scikit-learn's solvers: small, large and wide, fitting and predicting."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import numpy as np
from scipy.special import xlogy
from sklearn import (
    base,
    cluster,
    decomposition,
    discriminant_analysis,
    ensemble,
    linear_model,
    metrics,
    mixture,
    naive_bayes,
    tree,
)

from benchmarks import inputs
from benchmarks.contest import Case, Contest, Entry, Judge, close, no_higher
from bnbook import models
from bnbook.types import Floats

SHAPES = {"small": (200, 5), "large": (200_000, 50), "wide": (400, 1000)}
FRAME_SHAPES = {"small": (1000, 8), "large": (150_000, 20)}
TOLERANCES = (1e-3, 1e-4, 1e-5, 1e-6, 1e-8)
HELD_OUT = 2000  # rows that judge a fit
TRAINING = 10_000  # the most rows that fit a model whose predictions are to be timed
SAME_LOSS, SAME_NUMBERS = no_higher(relative=1e-6), close(1e-6)

# Our estimator, and for each solver the peer's from its loosest tolerance to its tightest.
Rivals = tuple[Any, Mapping[str, Sequence[Any]]]


@dataclass(frozen=True)
class Model:
    """An estimator's cases. With no `loss` on the training rows, held-out predictions judge it."""

    name: str
    rows: Callable[[int, int], inputs.Rows]
    rivals: Callable[[Floats], Rivals]
    method: str
    target: float | None = None  # for the large fit
    loss: Callable[[Any, Floats, Any], float] | None = None
    judge: Judge = SAME_NUMBERS  # of predictions
    summary: Callable[..., Any] = lambda predicted, y: predicted
    shapes: Mapping[str, tuple[int, int]] = field(default_factory=SHAPES.copy)
    lent: Sequence[str] = ()  # parameters that the peer takes from us, to predict alike
    note: str = ""


@lru_cache(maxsize=1)
def _rows(make: Callable[[int, int], inputs.Rows], n: int, d: int) -> inputs.Rows:
    return make(n + HELD_OUT, d)


def _fitting(model: Model, n: int, d: int) -> Contest:
    rows, labels = _rows(model.rows, n, d)
    X, y = rows[:n], labels[:n]

    def answer(fitted: Any) -> Any:
        if model.loss:
            return model.loss(fitted, X, y)
        return model.summary(getattr(fitted, model.method)(rows[n:]), labels[n:])

    def entry(estimator: Any) -> Entry:
        # A new estimator each time, so that nothing carries over from the last fit.
        kind, settings = estimator.__class__, estimator.get_params()
        return Entry(lambda: kind(**settings).fit(X, y), answer)

    ours, solvers = model.rivals(X)
    peers = {f"scikit-learn {name}".strip(): [*map(entry, each)] for name, each in solvers.items()}
    return Contest(entry(ours), peers, SAME_LOSS if model.loss else model.judge)


def _predicting(model: Model, n: int, d: int) -> Contest:
    rows, labels = _rows(model.rows, n, d)
    X, y = rows[: min(n, TRAINING)], labels[: min(n, TRAINING)]
    ours, solvers = model.rivals(X)
    ours, peer = ours.fit(X, y), base.clone(next(iter(solvers.values()))[-1]).fit(X, y)
    for name in model.lent:
        setattr(peer, name, np.copy(getattr(ours, name)))
    answer = partial(model.summary, y=labels[-n:])
    mine, theirs = (
        Entry(partial(getattr(m, model.method), rows[-n:]), answer) for m in (ours, peer)
    )
    return Contest(mine, {"scikit-learn": theirs}, model.judge)


def _ladder(peer: Any, max_iter: int = 10_000, **settings: Any) -> list[Any]:
    return [peer(tol=tol, max_iter=max_iter, **settings) for tol in TOLERANCES]


def _alike(ours: Any, peer: Any, **settings: Any) -> Callable[[Floats], Rivals]:
    return lambda X: (ours(**settings), {"": [peer(**settings)]})


def _by_solver(ours: Any, peer: Any, *solvers: str) -> Callable[[Floats], Rivals]:
    return lambda X: (ours(), {name: [peer(solver=name)] for name in solvers})


def _iterative(ours: Any, peer: Any, *solvers: str, **settings: Any) -> Callable[[Floats], Rivals]:
    def rivals(X: Floats) -> Rivals:
        # On many rows L-BFGS can crawl for seconds. Stopping it short only flatters the peer.
        steps = 100 if len(X) > TRAINING else 10_000
        return ours(**settings), {s: _ladder(peer, steps, solver=s, **settings) for s in solvers}

    return rivals


def _ridge(X: Floats) -> Rivals:
    direct = {"cholesky": [linear_model.Ridge(solver="cholesky")]}
    iterative = {name: _ladder(linear_model.Ridge, solver=name) for name in ("lsqr", "sparse_cg")}
    return models.Ridge(), direct | iterative


def _lasso(X: Floats, alpha: float = 0.05) -> Rivals:
    return models.Lasso(alpha), {
        "LARS": [linear_model.LassoLars(alpha, max_iter=10_000)],
        "descent": _ladder(linear_model.Lasso, alpha=alpha),
        "Gram descent": _ladder(linear_model.Lasso, alpha=alpha, precompute=True),
    }


def _bayesian_ridge(X: Floats) -> Rivals:
    prior: dict[str, Any] = {"alpha_2": 1e-6, "lambda_2": 1e-6}
    return models.BayesianRidge(**prior), {"": [linear_model.BayesianRidge(**prior)]}


def _components(X: Floats) -> int:
    return min(5, X.shape[1] // 2)


def _pca(X: Floats, ours: Any = models.PCA) -> Rivals:
    k, solvers = _components(X), ("covariance_eigh", "full", "arpack", "randomized")
    peers = {name: [decomposition.PCA(k, svd_solver=name, random_state=0)] for name in solvers}
    return ours(k), peers


def _factors(X: Floats) -> Rivals:
    k, peer = _components(X), decomposition.FactorAnalysis
    # Its default tolerance comes first, as that is looser than any on the ladder.
    peers = {
        name: [peer(k, svd_method=name), *_ladder(peer, n_components=k, svd_method=name)]
        for name in ("randomized", "lapack")
    }
    return models.FactorAnalysis(k), peers


def _mixture(X: Floats) -> Rivals:
    (n, d), precision = X.shape, 1 / X.var(axis=0)
    k, full = 8 if n > 1000 else 3, n > d
    start: dict[str, Any] = {
        "weights_init": np.full(k, 1 / k),
        "means_init": (X[:k] + X.mean(axis=0)) / 2 if full else X[:90].reshape(k, 30, d).mean(1),
        "precisions_init": np.array([np.diag(precision) if full else precision] * k),
        "covariance_type": "full" if full else "diag",
    }
    start |= {"max_iter": 20, "tol": 0, "reg_covar": 0, "n_init": 1}
    peer = mixture.GaussianMixture(k, init_params="random_from_data", random_state=0, **start)
    return models.GaussianMixture(k, **start), {"": [peer]}


def _kmeans(X: Floats) -> Rivals:
    k = 32 if len(X) > 1000 else 4
    start: dict[str, Any] = {"init": X[:k], "n_init": 1, "max_iter": 20, "tol": 0}
    peers = {name: [cluster.KMeans(k, algorithm=name, **start)] for name in ("lloyd", "elkan")}
    return models.KMeans(k, **start), peers


def _forest(X: Floats) -> Rivals:
    peer = partial(ensemble.RandomForestClassifier, 50, random_state=0)
    # One job is the peer's best on few rows. It comes first, so it is also the one to predict.
    jobs = (1, 2) if len(X) < 1000 else (2,)
    peers = {f"n_jobs={count}": [peer(n_jobs=count)] for count in jobs}
    return models.RandomForestClassifier(50, n_jobs=jobs[0], random_state=0), peers


def _ridge_loss(m: Any, X: Floats, y: Any) -> float:
    return float(np.sum((y - m.predict(X)) ** 2) + m.alpha * np.sum(m.coef_**2))


def _lasso_loss(m: Any, X: Floats, y: Any) -> float:
    return float(np.mean((y - m.predict(X)) ** 2) / 2 + m.alpha * np.abs(m.coef_).sum())


def _logistic_loss(m: Any, X: Floats, y: Any) -> float:
    return float(
        np.sum(m.coef_**2) / 2 / m.C - np.log(m.predict_proba(X)[np.arange(len(y)), y]).sum()
    )


def _poisson_loss(m: Any, X: Floats, y: Any) -> float:
    rate = m.predict(X)
    return float(np.mean(xlogy(y, y / rate) - y + rate) + m.alpha * np.sum(m.coef_**2) / 2)


def _residual(m: Any, X: Floats, y: Any) -> float:
    """The mean squared distance of a row from the span of the components."""
    axes, centred = np.linalg.qr(m.components_.T).Q, X - m.mean_
    return float(np.vdot(centred, centred) - np.sum((centred @ axes) ** 2)) / len(X)


def _surprise(m: Any, X: Floats, y: Any) -> float:
    return -float(m.score(X))


def _error_rate(predicted: Any, y: Any) -> float:
    return float(metrics.zero_one_loss(y, predicted))


def _models() -> Iterator[Model]:
    lm, da, nb = linear_model, discriminant_analysis, naive_bayes
    line = partial(Model, rows=inputs.regression, method="predict")
    frames: dict[str, Any] = {"shapes": FRAME_SHAPES, "note": "a DataFrame"}
    rivals = _alike(models.LinearRegression, lm.LinearRegression)
    yield line("least-squares", rivals=rivals, target=5)
    yield line("least-squares-frame", rows=inputs.named_regression, rivals=rivals, **frames)
    yield line("ridge", rivals=_ridge, target=2, loss=_ridge_loss)
    yield line("lasso", rivals=_lasso, target=2, loss=_lasso_loss)
    yield line("bayesian-ridge", rivals=_bayesian_ridge, judge=close(1e-3))

    newton, only_large = ("newton-cholesky", "lbfgs"), {"large": SHAPES["large"]}
    rivals = _iterative(models.LogisticRegression, lm.LogisticRegression, *newton, "newton-cg")
    glm = partial(Model, judge=close(1e-3), target=2)
    logistic = partial(glm, rivals=rivals, method="predict_proba", loss=_logistic_loss)
    plain: dict[str, Any] = {"shapes": only_large, "note": "independent standard columns"}
    yield logistic("logistic", inputs.choices)
    yield logistic("logistic-plain", partial(inputs.choices, plain=True), **plain)
    five = partial(inputs.choices, k=5)
    yield logistic("softmax", five, target=None, shapes={"large": (20_000, 20)}, note="5 classes")
    rivals = _iterative(models.PoissonRegressor, lm.PoissonRegressor, *newton, alpha=0.01)
    poisson = partial(glm, rivals=rivals, method="predict", loss=_poisson_loss)
    yield poisson("poisson", inputs.counts)
    yield poisson("poisson-plain", partial(inputs.counts, plain=True), **plain)

    classifier = partial(Model, rows=inputs.clusters, method="predict_proba", target=3)
    rivals = _alike(models.GaussianNB, nb.GaussianNB, var_smoothing=0)
    yield classifier("gaussian-nb", rivals=rivals)
    named = partial(classifier, rows=inputs.named_clusters, target=None, **frames)
    yield named("gaussian-nb-frame", rivals=rivals)
    rivals = _alike(models.CategoricalNB, nb.CategoricalNB, min_categories=5)
    yield classifier("categorical-nb", rows=inputs.categories, rivals=rivals)
    # A class needs more rows than columns.
    discriminant = partial(classifier, shapes=SHAPES | {"wide": (3000, 300)})
    lda = models.LinearDiscriminantAnalysis, da.LinearDiscriminantAnalysis
    yield discriminant("lda", rivals=_by_solver(*lda, "svd", "lsqr", "eigen"))
    qda = models.QuadraticDiscriminantAnalysis, da.QuadraticDiscriminantAnalysis
    yield discriminant("qda", rivals=_by_solver(*qda, "svd", "eigen"))

    factor = partial(Model, rows=inputs.regression, note="up to 5 components")
    yield factor("pca", rivals=_pca, method="transform", target=1.5, loss=_residual)
    rivals = partial(_pca, ours=models.ProbabilisticPCA)
    # scikit-learn's variances divide by n - 1, and on wide rows its noise is not the likeliest.
    likelihood: dict[str, Any] = {"method": "score_samples", "loss": _residual}
    shapes = SHAPES | {"wide": (3000, 300)}
    yield factor("probabilistic-pca", rivals=rivals, judge=close(0.01), shapes=shapes, **likelihood)
    yield factor(
        "factor-analysis",
        rivals=_factors,
        method="transform",
        target=20,
        loss=_surprise,
        shapes=SHAPES | {"large": (50_000, 50)},
        lent=("components_", "noise_variance_", "mean_"),
    )

    shapes, eight = SHAPES | {"large": (100_000, 10)}, partial(inputs.clusters, k=8)
    gaussians = partial(
        Model, rows=eight, rivals=_mixture, method="predict_proba", note="20 rounds"
    )
    yield gaussians("mixture", target=5, shapes=shapes)
    yield gaussians("mixture-50", target=2, shapes={"large": (100_000, 50)})
    many = partial(inputs.clusters, k=32)
    yield Model("k-means", many, _kmeans, "predict", 1.5, shapes=shapes, note="up to 20 rounds")

    # Ties and bootstraps fall differently, so trees are judged by their errors on new rows.
    trees = partial(
        Model,
        rows=inputs.clusters,
        method="predict",
        target=2,
        judge=no_higher(absolute=0.05),
        summary=_error_rate,
        shapes=SHAPES | {"large": (30_000, 20)},
    )
    rivals = _alike(models.DecisionTreeClassifier, tree.DecisionTreeClassifier, random_state=0)
    yield trees("tree", rivals=rivals)
    yield trees("forest", rivals=_forest, note="50 trees")


def cases() -> Iterator[Case]:
    """List every estimator at every shape."""
    for model in _models():
        for size, (n, d) in model.shapes.items():
            name, shape = f"{model.name}/{size}", f"{n:,} × {d:,}"
            work = f"{shape}, {model.note}" if model.note else shape
            target = model.target if size == "large" else None
            yield Case(f"{name}/fit", work, partial(_fitting, model, n, d), target)
            yield Case(f"{name}/{model.method}", shape, partial(_predicting, model, n, d))
