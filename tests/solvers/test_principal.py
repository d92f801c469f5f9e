import numpy as np
import pytest

from bnbook.solvers import principal

SIZE, COUNT = 300, 4
SPECTRA = {
    "clear": np.r_[90, 60, 50, 40, np.linspace(2, 1, SIZE - 4)],
    "tied": np.r_[[50] * 4, np.ones(SIZE - 4)],
    "tied across the cut": np.r_[[50] * 6, np.ones(SIZE - 6)],
    "halving": 2.0 ** -np.arange(SIZE),
    "one over rank": 1 / np.arange(1, SIZE + 1),
    "flat": np.linspace(2, 1.9, SIZE),
    "steep": np.r_[1e12, 3, 2, np.ones(SIZE - 3)],
    "low rank": np.r_[3, 2, np.zeros(SIZE - 2)],
}
QUICK = ["clear", "tied", "tied across the cut", "halving"]


def rows_with(spectrum):
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(SIZE, SIZE))).Q
    return np.sqrt(SPECTRA[spectrum])[:, None] * turn


@pytest.mark.parametrize("scale", [1e-120, 1, 1e120])
@pytest.mark.parametrize("spectrum", SPECTRA)
def test_the_axes_are_eigenvectors_of_the_largest_values(spectrum, scale):
    rows, expected = rows_with(spectrum), SPECTRA[spectrum]
    values, axes = principal.principal_axes(rows * scale, COUNT)
    values /= scale**2
    np.testing.assert_allclose(values[:COUNT], expected[:COUNT], rtol=1e-9, atol=1e-20)
    assert values[COUNT:].sum() == pytest.approx(expected[COUNT:].sum(), rel=1e-9)
    np.testing.assert_allclose(axes @ axes.T, np.eye(COUNT), atol=1e-13)
    residuals = axes @ rows.T @ rows - values[:COUNT, None] * axes
    assert np.abs(residuals).max() < 1e-14 * expected[0]


@pytest.mark.parametrize("spectrum", [*QUICK, "flat", "steep", "low rank"])
def test_the_power_method_serves_where_the_axes_stand_clear(spectrum):
    rows = rows_with(spectrum)
    assert (principal._by_powers(rows.T @ rows, COUNT) is not None) == (spectrum in QUICK)


def test_rows_of_zeros_still_have_axes():
    values, axes = principal.principal_axes(np.zeros((SIZE, SIZE)), COUNT)
    assert not values.any()
    np.testing.assert_allclose(axes @ axes.T, np.eye(COUNT))
