import mpmath
import numpy as np

from fastfit import double_double


def test_arithmetic_and_logarithm_keep_thirty_digits():
    values = np.array([1.7e9, 0.3, 1e-200, 1.0000001, 2**0.5, 7.0])
    third = double_double.divide((1.0, 0.0), (3.0, 0.0))
    sums = double_double.add(double_double.multiply((values, 0.0), third), third)
    with mpmath.workdps(50):
        for pair, exact in ((double_double.log(values), mpmath.log), (sums, lambda v: (v + 1) / 3)):
            for high, low, value in zip(*pair, values, strict=True):
                assert abs((mpmath.mpf(high) + low) / exact(mpmath.mpf(value)) - 1) < 1e-30
