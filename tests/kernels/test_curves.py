"""The kernels of non-linear least squares, against linear algebra and exact curves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastfit.kernels import constants as field


@pytest.mark.parametrize("n", [5, 131])
def test_step_curves_solves_a_linear_model(kernels, n):
    rng, (m, p, q) = np.random.default_rng(n), (3, 2, 3)
    design, y, roots = rng.normal(size=(p, n)), rng.normal(size=(m, n)), rng.random((m, n))
    searches = np.zeros((m, field.SEARCH_FIELDS + field.SEARCH_VECTORS * p + q * q))
    trials, bounds = np.zeros((p, p + q, m)), np.outer([-np.inf, np.inf], np.ones(p))
    rest = y, roots, bounds, searches, trials, np.zeros(1000)
    kernels.step_curves(np.zeros((0, 0, 0)), np.arange(m), *rest)
    for phase, count in (field.ONE_SIDED, q), (field.TWO_SIDED, p + q):
        while len(curves := np.flatnonzero(searches[:, field.PHASE] == phase)):
            values = np.ascontiguousarray(trials[:, :count, curves].transpose(1, 2, 0) @ design)
            kernels.step_curves(values, curves, *rest)
    for search, own, w in zip(searches, y, roots, strict=True):
        best = np.linalg.lstsq((design * w).T, own * w)[0]
        assert search[field.PHASE] == field.CONVERGED
        assert_allclose(search[field.SEARCH_FIELDS :][:p], best, atol=1e-9)


@pytest.mark.parametrize("offset", [0, 3])
@pytest.mark.parametrize("n", [7, 131])
def test_fit_laws_finds_exact_curves(kernels, n, offset):
    rates = np.array([-9, -0.1, 0.02, 4])
    u = np.tile(np.linspace(1, 2, n), (4, 1))
    y, roots = offset - 2 * np.exp(rates[:, None] * (u - 1)), np.ones((4, n))
    y[:, 3], roots[:, 3] = np.nan, 0
    out = np.zeros((4, field.LAW_FIELDS))
    kernels.fit_laws(u, y, roots, bool(offset), out)
    assert out[:, field.LAW_CONVERGED].all()
    assert_allclose(out[:, field.LAW_RATE], rates, rtol=1e-10)
    assert_allclose(out[:, field.LAW_OFFSET], offset, rtol=1e-10)
    assert_allclose(out[:, field.LAW_FACTOR], -2 * np.exp(np.maximum(rates, 0)), rtol=1e-10)
