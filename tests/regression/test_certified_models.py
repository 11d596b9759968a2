"""NIST's linear least-squares sets."""

import numpy as np
import pytest
from nist_linear import SETS, by_fastfit, digits, read_set, with_intercept

import fastfit as ff

pytestmark = pytest.mark.usefixtures("backend")

# Correct digits of the standard errors.
ERRORS = dict.fromkeys(SETS, 13) | {"NoInt1": 12, "Filip": 12.5, "Longley": 12}


@pytest.fixture(params=SETS)
def name(request):
    return request.param


@pytest.fixture
def data(reference, name):
    return read_set(reference / "nist" / "lls", name)


def test_certified_digits_in_any_order_of_rows(data, name):
    rng, rows = np.random.default_rng(0), np.arange(len(data.y))
    for _ in range(10):
        coef, stderr = by_fastfit(data._replace(x=data.x[rows], y=data.y[rows]))
        assert digits(coef, data.coef) >= 13
        assert digits(stderr, data.stderr) >= ERRORS[name]
        rng.shuffle(rows)


def test_as_a_member_of_a_batch(data):
    both = np.stack([np.cos(data.y), data.y])
    if data.degree:
        fit = ff.polyreg(data.x[:, 0], both, data.degree)
    else:
        fit = ff.ols(data.x, both, intercept=data.intercept)
    assert digits(fit.coef[1], data.coef[-fit.coef.shape[1] :]) >= 13
    assert digits(fit.residual_std[1], data.residual_std) >= 12
    assert digits(fit.r2[1], data.r2) >= 12


def test_powers_as_columns_of_ols(data, name):
    """Filip's powers are rounded when they are stored, which alone costs half the digits."""
    fit = ff.ols(data.columns, data.y, intercept=data.intercept)
    coef, stderr = with_intercept(fit, data)
    assert digits(coef, data.coef) >= (7 if name == "Filip" else 13)
    assert digits(stderr, data.stderr) >= (6 if name == "Filip" else 12)
