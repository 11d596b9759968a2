"""The least-squares line in exact rational arithmetic: the reference for every fit of pairs."""

from fractions import Fraction
from types import SimpleNamespace

import mpmath
import numpy as np

mpmath.mp.dps = 60


def rational(values):
    return [Fraction(value) for value in np.asarray(values).tolist()]


def real(fraction):
    return mpmath.mpf(fraction.numerator) / fraction.denominator


def exact_line(x, y, weights=None):
    """Its fields as floats, NaN where undefined. x and y may also be lists of fractions."""
    x, y = rational(x), rational(y)
    w = [Fraction(1)] * len(x) if weights is None else rational(weights)
    weight, n = sum(w), sum(one != 0 for one in w)

    def total(a, b):
        return sum(wi * ai * bi for wi, ai, bi in zip(w, a, b, strict=True))

    mean_x, mean_y = (total(v, [1] * len(v)) / weight for v in (x, y))
    dx, dy = [v - mean_x for v in x], [v - mean_y for v in y]
    sxx, sxy, syy = total(dx, dx), total(dx, dy), total(dy, dy)
    tilt = sxy / sxx if sxx else Fraction(0)
    rss = syy - tilt * sxy
    fields = dict.fromkeys(("slope", "intercept", "rvalue", "stderr", "intercept_stderr"), np.nan)
    sums = {"weight": weight, "mean_x": mean_x, "mean_y": mean_y, "sxx": sxx, "rss": rss}
    fields |= {name: real(value) for name, value in sums.items()}
    if sxx:
        fields |= {"slope": real(tilt), "intercept": real(mean_y - tilt * mean_x)}
    if sxx and syy:
        fields["rvalue"] = real(sxy) / mpmath.sqrt(real(sxx * syy))
    if sxx and syy and n > 2:
        variance = rss / (n - 2) / sxx
        fields["stderr"] = mpmath.sqrt(real(variance))
        fields["intercept_stderr"] = mpmath.sqrt(real(variance * (sxx / weight + mean_x**2)))
    return SimpleNamespace(n=n, **{name: float(value) for name, value in fields.items()})


def exact_logs(values):
    """Natural logarithms to 60 digits, as fractions."""
    return [Fraction(mpmath.nstr(mpmath.log(real(value)), 60)) for value in rational(values)]
