"""Least squares in several variables, in rational arithmetic on the stored values."""

from decimal import Decimal
from fractions import Fraction

import numpy as np

rational = np.vectorize(Fraction, otypes=[object])

# Five values 100 apart, with more digits than float64 holds.
EXACT = {
    "decimals": [Decimal(17 * 10**17 + 100 * k) for k in range(5)],
    "long integers": [10**20 + 100 * k for k in range(5)],
    "long doubles": np.longdouble(2.0 ** np.finfo(np.longdouble).nmant) + 100 * np.arange(5),
}


def exact_fit(X, y, weights=None, intercept=True):
    """The coefficients and their variances, the intercept first, and the residual variance."""
    X, y = (rational(np.array(np.asarray(a).tolist(), object)) for a in (X, y))
    weights = rational(np.ones(len(y)) if weights is None else weights)
    X = np.column_stack([np.full(len(y), Fraction(1))] * intercept + [X])
    p, weighted = X.shape[1], X.T * weights
    system = np.column_stack([weighted @ X, weighted @ y, rational(np.eye(p))])
    for j in range(p):
        system[j] /= system[j, j]
        for i in {*range(p)} - {j}:
            system[i] -= system[i, j] * system[j]
    coef = system[:, p]
    variance = weights @ (y - X @ coef) ** 2 / (len(y) - p)
    return coef, variance * system[:, p + 1 :].diagonal(), variance


def assert_exact(fit, X, y, weights=None, intercept=True, values=1e-12, errors=1e-12, index=()):
    """Coefficients to a share `values` of themselves or of their error; errors to `errors`."""
    coefs, variances, variance = exact_fit(X, y, weights, intercept)
    own = len(coefs) - fit.coef.shape[-1]  # 1 if the intercept is apart from `coef`
    found = np.r_[[fit.intercept[index]] * own, fit.coef[index]]
    spreads = np.r_[[fit.intercept_stderr[index]] * own, fit.stderr[index]]
    for ours, spread, coef, squared in zip(found, spreads, coefs, variances, strict=True):
        assert float((Fraction(ours) - coef) ** 2 / (coef**2 + squared / 100)) <= values**2
        assert abs(float(Fraction(spread) ** 2 / squared - 1)) <= 2 * errors
    assert abs(float(Fraction(fit.residual_std[index]) ** 2 / variance - 1)) <= 2 * max(
        values, 1e-12
    )
