"""Double-double arithmetic on arrays: a number is the unevaluated sum high + low, about 32 digits.

After Dekker, "A floating-point technique for extending the available precision" (1971).
"""

from typing import Any

import numpy as np

DoubleDouble = tuple[Any, Any]

_LOG_2 = (0.6931471805599453, 2.3190468138462996e-17)


def two_sum(a: Any, b: Any) -> DoubleDouble:
    """a + b, exactly."""
    high = a + b
    part = high - a
    return high, (a - (high - part)) + (b - part)


def _halves(a: Any) -> DoubleDouble:
    scaled = a * (2.0**27 + 1)
    high = scaled - (scaled - a)
    return high, a - high


def two_product(a: Any, b: Any) -> DoubleDouble:
    """a * b, exactly, for magnitudes below 1e300."""
    high = a * b
    (a1, a2), (b1, b2) = _halves(a), _halves(b)
    return high, ((a1 * b1 - high) + a1 * b2 + a2 * b1) + a2 * b2


def add(a: DoubleDouble, b: DoubleDouble) -> DoubleDouble:
    high, low = two_sum(a[0], b[0])
    return two_sum(high, low + (a[1] + b[1]))


def multiply(a: DoubleDouble, b: DoubleDouble) -> DoubleDouble:
    high, low = two_product(a[0], b[0])
    return two_sum(high, low + (a[0] * b[1] + a[1] * b[0]))


def divide(a: DoubleDouble, b: DoubleDouble) -> DoubleDouble:
    quotient = a[0] / b[0]
    remainder = add(a, multiply(b, (-quotient, 0.0)))
    return two_sum(quotient, remainder[0] / b[0])


def log(a: Any) -> DoubleDouble:
    """The natural logarithm of positive float64 values."""
    # a = 2**e * m with m within sqrt(2) of 1; log m = 2 (z + z^3/3 + ...), z = (m - 1) / (m + 1)
    exponent = np.frexp(a * np.sqrt(0.5))[1]
    m = np.ldexp(a, -exponent)
    z = divide((m - 1, 0.0), two_sum(m, 1.0))
    square = multiply(z, z)
    series = np.polyval(2 / np.arange(39, 21, -2), square[0]), 0.0  # small enough for float64
    for odd in range(21, 0, -2):
        series = add(multiply(series, square), divide((2.0, 0.0), (float(odd), 0.0)))
    return add(multiply(series, z), multiply(_LOG_2, (exponent.astype(float), 0.0)))
