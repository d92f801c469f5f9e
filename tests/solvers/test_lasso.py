import numpy as np
import pytest
from numpy.testing import assert_allclose

from bnbook.solvers.lasso import duality_gap, lasso, lasso_on_rows


def objective(A, b, strength, w):
    return np.square(b - A @ w).sum() / 2 + strength * np.abs(w).sum()


def relative_gap(A, b, strength, w):
    residual = b - A @ w
    dual = residual * min(1, strength / np.abs(A.T @ residual).max())
    return 1 - (dual @ b - dual @ dual / 2) / objective(A, b, strength, w)


@pytest.mark.parametrize("seed", range(10))
def test_a_tiny_penalty_on_wide_rows_finds_the_two_true_weights(seed):
    A = np.random.default_rng(seed).normal(size=(20, 40))
    b = A[:, :2] @ [3.0, -2.0]
    w, _ = lasso(A.T @ A, A.T @ b, 1e-6)
    assert relative_gap(A, b, 1e-6, w) < 1e-5
    assert_allclose(w, np.r_[3, -2, np.zeros(38)], atol=1e-6)


@pytest.mark.parametrize("shape", [(50, 8), (15, 60), (30, 400), (300, 150)])
@pytest.mark.parametrize("kind", ["plain", "correlated", "repeated", "scaled", "binary"])
@pytest.mark.parametrize("strength", [1e-3, 1, 30])
def test_the_duality_gap_closes(shape, kind, strength):
    rng = np.random.default_rng(0)
    A = rng.normal(size=shape)
    if kind == "correlated":
        A = A[:, :1] + 0.01 * A
    if kind == "repeated":
        A[:, 1], A[:, 2], A[:, 3] = A[:, 0], -A[:, 0], 0
    if kind == "scaled":
        A *= np.geomspace(1e-2, 1e2, shape[1])
    if kind == "binary":
        A = (A > 1).astype(float)
    b = A[:, :5].sum(axis=1) + rng.normal(size=len(A))
    for start in None, rng.normal(size=shape[1]):
        assert relative_gap(A, b, strength, lasso_on_rows(A, b, strength, start)[0]) < 1e-5


def test_a_strength_of_zero_spares_a_weight_and_the_start_is_left_alone():
    A = np.random.default_rng(0).normal(size=(30, 3))
    b, start = A.sum(axis=1), np.ones(3)
    w, _ = lasso(A.T @ A, A.T @ b, np.array([0, 1e3, 1e3]), start)
    assert_allclose(w, [A[:, 0] @ b / (A[:, 0] @ A[:, 0]), 0, 0])
    assert (start == 1).all()


def test_the_reported_gap_is_primal_minus_dual():
    rng = np.random.default_rng(0)
    problem = rng.normal(size=(9, 4)), rng.normal(size=9), 0.5, rng.normal(size=4)
    assert_allclose(duality_gap(*problem), relative_gap(*problem) * objective(*problem))
