"""A loop over curves around a user's model, compiled by Numba."""

import warnings
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from fastfit.typing import Flags, Floats

_AGREEMENT = 1e-9  # with Python, whose integers do not wrap around


def compiled_loop(
    function: Any, predictors: int | None, x: Floats, params: Floats, expected: Floats
) -> Callable[[Floats, Flags, Floats, Floats], None] | None:
    """loop(x, kept, params, out), or None unless it compiles and gives the `expected` values."""
    p, part = len(params), slice(None) if predictors else 0
    options: dict[str, Any] = {"error_model": "numpy", "boundscheck": True}

    def loop(x: Floats, kept: Flags, params: Floats, out: Floats) -> None:
        for i in range(len(x)):
            places, n = np.empty(x.shape[2], np.int64), 0
            for at in range(x.shape[2]):
                places[n] = at
                n += kept[i, at]
            points = np.empty((x.shape[1], n))
            for j in range(len(points)):
                for at in range(n):
                    points[j, at] = x[i, j, places[at]]
            for k in range(len(params)):
                values = model(points[part], *to_fixed_tuple(params[k, i], p))  # type: ignore[call-arg]
                if len(values) != n:
                    raise ValueError
                for at in range(n):
                    out[k, i, places[at]] = values[at]

    def run(x: Floats, kept: Flags, params: Floats, out: Floats) -> None:
        compiled(np.array(x.swapaxes(0, 1), order="C"), kept, params.transpose(1, 2, 0).copy(), out)

    found = np.empty((1, 1, x.shape[-1]))
    try:
        with warnings.catch_warnings(action="ignore"):
            model = numba.njit(**options)(function)
            compiled = numba.njit(nogil=True, **options)(loop)
            run(
                np.atleast_2d(x)[:, None],
                np.ones(found.shape[1:], bool),
                params[:, None, None],
                found,
            )
    except Exception:  # Numba has errors of many kinds for what it does not know
        return None
    return run if np.allclose(found, expected, _AGREEMENT, 0, equal_nan=True) else None
