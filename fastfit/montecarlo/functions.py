"""A user's function of one sample or two, applied to a chunk of them."""

import inspect
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from fastfit.typing import Floats

Function = Callable[..., Any]


class Batched:
    """Takes chunks (..., m, n) of `samples` arrays, and gives (m,), or (2, m) for an interval.

    A function with an `axis` gets the whole chunk, an @njit function runs in a compiled loop, and
    any other in Python's. `kind` is "statistic", or the argument of `simulate` that it came in.
    """

    def __init__(
        self, function: Function, title: str, samples: int = 1, kind: str = "statistic"
    ) -> None:
        self._function, self._title, self._kind = function, title, kind
        self._outputs, self._is_tried = 2 if kind == "intervals" else 1, False
        self._has_axis = _has_axis(function, samples, assume_axis=kind != "statistic")
        self._is_compiled = getattr(function, "targetoptions", {}).get("nopython", False)

    @property
    def is_serial(self) -> bool:
        """Whether threads would only wait for the GIL, or would make Numba's own pool abort."""
        if not self._is_compiled:
            return not self._has_axis
        try:
            return bool(sys.modules["numba"].threading_layer() == "workqueue")
        except ValueError:  # nothing parallel has been compiled yet
            return bool(vars(self._function)["targetoptions"].get("parallel"))

    def __call__(self, *samples: np.ndarray) -> Floats:
        count = samples[0].shape[-2]
        if self._has_axis:
            if not self._is_tried and 1 < count in (self._outputs, samples[0].shape[-1]):
                # The shape of this chunk's result would not betray a wrong axis.
                firsts = [one[..., :1, :].copy() for one in samples]
                self._checked(self._function(*firsts, axis=-1), 1)
                self._is_tried = True
            return self._checked(self._function(*samples, axis=-1), count)
        rows = [np.require(np.moveaxis(one, -2, 0), None, ["C", "W"]) for one in samples]
        if not self._is_compiled:
            return self._one_by_one(rows)
        if not self._is_tried:  # a wrong result gets our message, and not Numba's about the loop
            self._one_by_one([one[:1].copy() for one in rows])
            self._is_tried = True
        out = np.empty((self._outputs, count))
        _compiled_loop(self._function, len(rows) > 1, len(out) > 1)(rows[0], rows[-1], out)
        return out if len(out) > 1 else out[0]

    def _one_by_one(self, rows: list[np.ndarray]) -> Floats:
        masked = np.ma.masked  # NumPy would warn of it in a list
        found = self._reals([np.nan if v is masked else v for v in map(self._function, *rows)])
        return self._checked(tuple(found.T) if self._outputs > 1 else found, len(found))

    def _checked(self, found: Any, count: int) -> Floats:
        if self._outputs > 1 and isinstance(found, tuple | list):
            found = np.broadcast_arrays(*map(self._reals, found))  # one end may be a constant
        values = self._reals(found)
        if values.shape != ((count,) if self._outputs == 1 else (self._outputs, count)):
            wanted = "one number" if self._outputs == 1 else "(low, high)"
            how = ", reducing along its argument axis" * self._has_axis
            raise ValueError(
                f"{self._title} returned the shape {values.shape} for {count} samples: it must "
                f"give {wanted} per sample{how}. Of a result with several fields, return those"
                " that you mean"
            )
        return values

    def _reals(self, found: Any) -> Floats:
        values = np.asanyarray(found)
        if values.dtype.kind not in "fiub":
            raise TypeError(f"{self._title} must return real numbers, not {values.dtype}")
        if values.dtype.kind == "b" and self._kind == "tests":
            raise TypeError(f"{self._title} must return a p-value, not whether it rejects")
        values = np.where(values.mask, np.nan, values) if hasattr(values, "mask") else values
        return values.astype(np.float64, copy=False)


def _has_axis(function: Function, samples: int, assume_axis: bool) -> bool:
    """With `assume_axis`, every function that might take an axis gets one."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # some built-in functions have none
        return assume_axis
    has_axis = "axis" in signature.parameters
    if assume_axis:
        return has_axis or any(one.kind is one.VAR_KEYWORD for one in signature.parameters.values())
    try:
        signature.bind(*range(samples), **({"axis": -1} if has_axis else {}))
    except TypeError as error:
        call = "f(x)" if samples == 1 else "f(x, y)"
        raise TypeError(f"statistic must be {call}, with or without axis=: {error}") from None
    return has_axis


@lru_cache(maxsize=32)
def _compiled_loop(function: Function, takes_two: bool, gives_two: bool) -> Function:
    """It runs without the GIL. Numba compiles only the branch that is taken."""

    def loop(x: np.ndarray, y: np.ndarray, out: Floats) -> None:
        for k in range(len(x)):
            if takes_two:
                out[0, k] = function(x[k], y[k])
            elif gives_two:
                out[0, k], out[1, k] = function(x[k])
            else:
                out[0, k] = function(x[k])

    compiled: Function = sys.modules["numba"].njit(loop, nogil=True)
    return compiled
