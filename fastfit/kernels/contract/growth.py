"""The kernel that fits run times to overhead + coefficient * term.

The error is relative, r = log(time / fit). Its loss is quadratic for small r and logarithmic for a
time far above the curve (the upper tail of Student's t), since disturbances only ever slow a run.
The minimum is found by reweighted straight lines of time against term.
"""

from typing import Protocol

import numpy as np


class GrowthKernels(Protocol):
    def fit_terms(
        self,
        times: np.ndarray,
        terms: np.ndarray,
        noise: float,
        floor: float,
        fits: np.ndarray,
        scratch: np.ndarray,
    ) -> None:
        """Fit each column of `terms`, which is (sizes, terms) and holds 0 to 1.

        The scale is pulled toward `noise`, and is at least `floor`. `scratch` is (sizes, 32).
        """
