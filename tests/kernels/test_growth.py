import numpy as np
import pytest
from scipy.optimize import minimize

N = np.geomspace(0.01, 1, 9)


def fitted(kernels, times, terms, floor=0.0):
    fits, scratch = np.empty((4 + len(N), len(terms))), np.empty((len(N), 32))
    kernels.fit_terms(times, np.column_stack(terms), 0.04, floor, fits, scratch)
    return fits[:4].T, fits[4:].T


@pytest.mark.parametrize("power", [0.5, 1, 2])  # the lowest would like a negative overhead
def test_a_fit_minimises_its_loss(kernels, power):
    times = (0.05 + N) * np.random.default_rng(0).lognormal(0, 0.03, len(N))
    times[4] *= 3
    ((*model, scale, score),), (residuals,) = fitted(kernels, times, [N**power], floor=1.0)

    def loss(model):
        r = np.log(times / (model[0] + model[1] * N**power))
        return 5 * np.where(r > 0, np.log1p(r * r / 4), r * r / 4).sum()

    best = minimize(loss, [0.1, 1], bounds=[(0, None), (1e-9, None)], tol=1e-12)
    assert model == pytest.approx(best.x, rel=2e-3, abs=1e-6)
    assert (scale, score) == pytest.approx((1, best.fun + 3 * 0.04**2), rel=1e-5)
    assert np.exp(residuals) == pytest.approx(times / (model[0] + model[1] * N**power))


def test_terms_that_explain_nothing(kernels):
    fits, _ = fitted(kernels, np.full(len(N), 2.0) - N / 100, [N, N**0, N * np.nan] * 3)
    assert fits[:2, :2] == pytest.approx(np.array([[2, 0], [2, 0]]), rel=0.01)
    assert (fits[2::3, 3] == np.inf).all()
