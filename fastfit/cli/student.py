"""A line's p-value without SciPy, whose import would be 40% of a short run."""

from typing import Any

import numpy as np

# Takahasi and Mori's double-exponential rule for integrals of exp(-s) f(s) from 0 to infinity.
_STEPS = np.arange(-72, 62) / 16
_NODES = np.exp(_STEPS - np.exp(-_STEPS))
_WEIGHTS = np.exp(-_NODES) * _NODES * (1 + np.exp(-_STEPS))


@np.errstate(all="ignore")
def two_sided_pvalue(estimate: Any, stderr: Any, dof: Any) -> Any:
    """P(|T| > |t|) for Student's T and t = estimate / stderr.

    With u = log(1 + T^2 / dof) and a = dof / 2, the density of u is exp(-a u) / sqrt(1 - exp(-u))
    up to a factor. So p is the integral of that from t's u onward, over the integral from 0.
    """
    t, a = estimate / stderr, dof / 2
    u = 2 * np.log(np.hypot(1, t / np.sqrt(dof)))
    u = np.where(u < 1, np.log1p(t * t / dof), u)
    ends = np.stack([u, np.zeros_like(u)])
    integrals: Any = sum(
        weight / np.sqrt(-np.expm1(-ends - node / a))
        for node, weight in zip(_NODES, _WEIGHTS, strict=True)
    )
    return np.exp(-a * u) * integrals[0] / integrals[1]
