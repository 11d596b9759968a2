import mpmath
import numpy as np

from fastfit import doubled


def test_arithmetic_and_logarithm_keep_thirty_digits():
    values = np.array([1.7e9, 0.3, 1e-200, 1.0000001, 2**0.5, 7.0])
    third = doubled.divide((1.0, 0.0), (3.0, 0.0))
    sums = doubled.add(doubled.multiply((values, 0.0), third), third)
    with mpmath.workdps(50):
        for pair, exact in ((doubled.log(values), mpmath.log), (sums, lambda v: (v + 1) / 3)):
            for high, low, value in zip(*pair, values, strict=True):
                assert abs((mpmath.mpf(high) + low) / exact(mpmath.mpf(value)) - 1) < 1e-30
