import numpy as np
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

from fastfit.kernels import constants as search
from fastfit.kernels.constants import LINE_FIELDS, RAW_SLOPE, RSS


def test_linearise_packs_the_moving_series(kernels):
    rng = np.random.default_rng(0)
    for length in range(19):
        u, y, w = rng.uniform(0.5, 2, (3, 4, length))
        w[:, ::3], y[:, ::6] = 0, np.inf
        curves, moving = rng.normal(size=(4, search.CURVE_FIELDS)), np.array([1, 3])
        out = np.full((3, 3, length + 1), -7.0)
        kernels.linearise(u, y, w, curves, moving, out)
        f = np.exp(curves[:, [search.LEVEL]] + curves[:, [search.RATE]] * u)
        expected = np.array([u, y / f - 1, w * f * f])[:, moving]
        assert_allclose(out[:, :2, :length], expected, rtol=1e-14, atol=1e-15)
        assert (out[:, 2] == -7).all()
        assert (out[..., length] == -7).all()


def test_descent_reaches_the_minimum_and_drops_what_cannot_move(kernels):
    u = np.tile(np.linspace(-1, 1, 11), (3, 1))
    y = np.exp([[2], [np.nan], [-1]] * u) + np.random.default_rng(1).uniform(0, 0.3, u.shape)
    curves, lines = np.zeros((3, search.CURVE_FIELDS)), np.zeros((LINE_FIELDS, 3))
    moving = np.arange(3)
    while len(moving):
        out, steps = np.empty((3, len(moving), 11)), np.zeros((LINE_FIELDS, len(moving)))
        kernels.linearise(u, y, None, curves, moving, out)
        kernels.fold_along(*out, False, steps)
        moving = moving[: kernels.descend(steps, moving, curves, lines)]
    assert curves[:, search.CONVERGED].tolist() == [1, 0, 1]
    for k in (0, 2):
        best = least_squares(
            lambda p, k=k: np.exp(p[0] + p[1] * u[k]) - y[k], [0, 0], ftol=1e-14, gtol=1e-14
        )
        assert_allclose(lines[[RAW_SLOPE, RSS], k], [best.x[1], 2 * best.cost], rtol=1e-7)
