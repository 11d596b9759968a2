"""A user's model, evaluated for many curves: by NumPy at once, or else one by one."""

import inspect
from collections.abc import Callable, Iterable
from functools import lru_cache
from types import FunctionType
from typing import Any

import numpy as np

from fastfit.backends import is_available
from fastfit.backends.settings import backend_name
from fastfit.regression.nonlinear.formulas import traced
from fastfit.typing import Flags, Floats, Integers

Function = Callable[..., Any]
# From parameters (p, k, curves), and the numbers of those curves, to values (k, curves, points).
Evaluator = Callable[[Floats, Integers], Floats]

WORTH_COMPILING = 2000  # curves: calling a model for each takes about as long as compiling it
_WORTH_SHARING = 2000  # points: with fewer, NumPy's calls cost more than its arithmetic
_FLOAT = np.dtype(np.float64)


def parameter_names(function: Function, count: int | None) -> tuple[str, ...]:
    """The arguments after x. `count` is the length of p0, if there is one."""
    if not callable(function):
        raise TypeError(
            f"model must be a function model(x, a, b, ...), not {type(function).__name__}: "
            "call curve_fit(model, x, y)"
        )
    is_plain = isinstance(function, FunctionType)  # others may have no hash
    names, needed, rest = (_arguments if is_plain else _arguments.__wrapped__)(function)
    if count is None and (rest or not names):
        raise ValueError("model does not name its parameters, as model(x, a, b) does: pass p0")
    count = len(names) if count is None else count
    if count < needed or (count > len(names) and not rest):
        raise ValueError(
            f"p0 must have a value for each of the parameters {names} in its last axis, not {count}"
        )
    return (*names[:count], *(f"{rest}{k}" for k in range(count - len(names))))


@lru_cache(1)  # inspecting takes as long as two steps of the search
def _arguments(function: Function) -> tuple[list[str], int, str | None]:
    """The names after x, how many have no default, and the name of *args."""
    try:
        arguments = inspect.signature(function).parameters.values()
    except ValueError:  # it is written in C, and does not say
        return [], 1, "p"
    named = [one for one in arguments if one.kind <= one.POSITIONAL_OR_KEYWORD][1:]
    rest = next((one.name for one in arguments if one.kind == one.VAR_POSITIONAL), None)
    return [one.name for one in named], max(sum(one.default is one.empty for one in named), 1), rest


class Model:
    """It lives for one call of fastfit, so that the next sees a changed global or closure."""

    def __init__(self, function: Function, predictors: int | None, p: int) -> None:
        self.function, self.predictors, self.p = function, predictors, p
        self.in_python: Function = getattr(function, "py_func", function)  # of an @njit function
        self.formula = traced(self.in_python, predictors, p)
        self.loop: Callable[..., None] | None = None

    def __call__(self, x: Floats, params: Floats) -> Floats:
        """One curve, as SciPy calls it."""
        try:
            found = np.asarray(self.in_python(x, *params))
        except OverflowError:  # as math.exp has it, where NumPy gives infinity
            return np.asarray(np.nan)
        except Exception as error:
            error.add_note(
                f"The model raised this for x of shape {x.shape} and parameters {params}."
            )
            raise
        return checked(found, x.shape[bool(self.predictors) :])

    def prepare(self, batches: Iterable[tuple[Floats, Flags]], starts: Floats) -> bool:
        """Find a way round calling the model for each curve of these x and points, if there is one.

        Returns whether threads may share the work: the user's own Python runs on one.
        """
        sample, is_shared = None, True
        for x, kept in batches:
            if sample is None and kept.any():
                curve = kept.sum(axis=1).argmax()
                sample = x[:, curve, kept[curve]]
            is_whole = sample is not None and kept.all() and x.shape[2] == sample.shape[1]
            is_shared = is_shared and bool(is_whole and (x.swapaxes(0, 1) == sample).all())
            if sample is not None and not is_shared:
                break
        if sample is None or len(starts) == 1:
            return False
        x = self._argument(sample)
        if is_shared:
            self.formula = traced(self.in_python, self.predictors, self.p, x)
        may_compile = len(starts) >= WORTH_COMPILING and backend_name() != "c"
        if self.formula is None and may_compile and is_available("numba"):
            from fastfit.regression.nonlinear.compiling import compiled_loop

            params = starts[np.isfinite(starts).all(axis=1).argmax()]
            self.loop = compiled_loop(self.in_python, self.predictors, x, params, self(x, params))
        return self.formula is not None or self.loop is not None

    def evaluator(self, x: Floats, kept: Flags, sides: int) -> Evaluator:
        """For x (predictors, curves, points), at a point and beside it on so many `sides`.

        The values at points that are not `kept` are arbitrary.
        """
        formula, n, is_shared = self.formula, x.shape[2], x.shape[1] == 1 or not x.strides[1]
        shared = [x[j, :1] for j in range(len(x)) if is_shared]
        if formula is not None and kept.size > _WORTH_SHARING:
            formula = formula.for_differences(len(x), self.p, sides)

        def at_once(params: Floats, curves: Integers) -> Floats:
            assert formula is not None
            inputs = shared or [one[curves] for one in x]
            found = formula(inputs + [params[j, :, :, None] for j in range(self.p)])
            shape = (1 + sides * self.p, len(curves), n)
            if found.shape == shape and found.dtype is _FLOAT and found.flags.c_contiguous:
                return found
            return np.array(np.broadcast_to(checked(found, found.shape), shape), _FLOAT, order="C")

        def one_by_one(params: Floats, curves: Integers) -> Floats:
            out = np.empty((*params.shape[1:], n))
            if self.loop is not None:
                try:
                    self.loop(x[:, curves], kept[curves], params, out)
                    return out
                except Exception:  # Python has a better message for it
                    pass
            for i, curve in enumerate(curves):
                rows = slice(None) if kept[curve].all() else kept[curve]
                points = self._argument(x[:, curve, rows])
                for k, some in enumerate(params[:, :, i].T if points.size else ()):
                    out[k, i, rows] = self(points, some)
            return out

        return one_by_one if formula is None else at_once

    def _argument(self, x: Floats) -> Floats:
        """(predictors, points) as the model takes them, safe from being written to."""
        view = x[:] if self.predictors else x[0]
        view.setflags(write=False)
        return view


def checked(values: np.ndarray, shape: tuple[int, ...]) -> Floats:
    """What a model returned: a real number for each point, or one for all."""
    if values.dtype.kind not in "fiub":
        found = "None" if values.shape == () and values[()] is None else values.dtype
        raise TypeError(f"model must return real numbers, not {found}")
    if values.shape not in (shape, ()):
        raise ValueError(
            f"model must return one value for each point, with shape {shape}, not {values.shape}"
        )
    return values
