"""Statistics for use inside your own `@numba.njit` functions. Python can call them too.

They take arrays of real numbers with any strides, and give what the functions of `fastfit` give
under their default options. fastfit.h has the same routines for C.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.extending import overload, register_jitable

from fastfit.kernels.constants import COUNT, FACTOR, MOMENTS_FIELDS
from fastfit.kernels.routines import factor, moments, solutions
from fastfit.kernels.simd.memory import stack, view


class Line(NamedTuple):
    """The fields of `fastfit.linregress`."""

    slope: float
    intercept: float
    rvalue: float
    pvalue: float
    stderr: float
    intercept_stderr: float
    r2: float
    residual_std: float
    n: int


class Correlation(NamedTuple):
    """The fields of `fastfit.pearsonr`."""

    statistic: float
    pvalue: float


class Model(NamedTuple):
    """The fields of `fastfit.ols`."""

    coef: np.ndarray
    stderr: np.ndarray
    pvalue: np.ndarray
    intercept: float
    intercept_stderr: float
    r2: float
    residual_std: float
    n: int


class Components(NamedTuple):
    """The fields of `fastfit.pca`, and the singular values of the centred rows."""

    components: np.ndarray
    explained_variance: np.ndarray
    explained_variance_ratio: np.ndarray
    singular_values: np.ndarray
    mean: np.ndarray
    n: int


# Inlining saves a short line half its time. Left unset, fastmath would come from the caller.
_compiled = numba.njit(nogil=True, forceinline=True, fastmath=False, error_model="numpy")
# A long function would be optimised twice: alone, and in its caller. What is pasted into the caller
# takes its options, so it must hold no branch and no arithmetic on floats.
_pasted = numba.njit(nogil=True, inline="always")


@_compiled
def linregress(x: np.ndarray, y: np.ndarray) -> tuple[float, float, float]:
    """(slope, intercept, rvalue) of two 1-D arrays. NaN spreads.

    Examples
    --------
    >>> linregress(np.array([0.0, 1.0, 2.0]), np.array([1.0, 3.0, 5.0]))
    (2.0, 1.0, 1.0)
    """
    state = view(stack(MOMENTS_FIELDS), (MOMENTS_FIELDS,), (1,))
    _start(state, x, y)
    return moments.line_estimates(state)


@_compiled
def line(x: np.ndarray, y: np.ndarray) -> Line:
    """The least-squares line of two 1-D arrays, with its errors and p-value. NaN spreads.

    Examples
    --------
    >>> round(line(np.arange(5), np.array([1, 3, 2, 5, 4])).stderr, 4)
    0.3464
    """
    state = view(stack(MOMENTS_FIELDS), (MOMENTS_FIELDS,), (1,))
    _start(state, x, y)
    return moments_line(state)


@_compiled
def pearsonr(x: np.ndarray, y: np.ndarray) -> Correlation:
    """Pearson's r of two 1-D arrays, and its p-value. NaN spreads.

    Examples
    --------
    >>> round(pearsonr(np.arange(5), np.array([1, 3, 2, 5, 4])).statistic, 4)
    0.8
    """
    fit = line(x, y)
    return Correlation(fit.rvalue, abs(np.sign(fit.rvalue)) if fit.n == 2 else fit.pvalue)


@_compiled
def moments_init() -> np.ndarray:
    """An empty running state of pairs: a short array of zeros, which may be copied or stacked.

    Examples
    --------
    >>> state = moments_init()
    >>> moments_add(state, np.array([0.0, 1.0]), np.array([1.0, 3.0]))
    >>> moments_add(state, 2.0, 5.0)
    >>> moments_line(state).slope
    2.0
    """
    return np.zeros(MOMENTS_FIELDS)


@_compiled
def moments_add(state: np.ndarray, x: np.ndarray | float, y: np.ndarray | float) -> None:
    """Add one pair, or two 1-D arrays of them, to a state from `moments_init`."""
    _check_state(state)
    _add(state, x, y)


@_compiled
def moments_merge(state: np.ndarray, other: np.ndarray) -> None:
    """Add the pairs of `other` to `state`."""
    _check_state(state)
    _check_state(other)
    moments.moments_merge(state, other)


@_compiled
def moments_line(state: np.ndarray) -> Line:
    """The `line` of all pairs so far."""
    _check_state(state)
    out = stack(8)
    moments.moments_line(state, view(out, (8,), (1,)))
    return Line(out[0], out[1], out[2], out[3], out[4], out[5], out[6], out[7], int(state[COUNT]))


@_pasted
def ols(X: np.ndarray, y: np.ndarray) -> Model:
    """y = intercept + X @ coef, for X (n, p) and y (n,).

    NaN, infinity, collinear columns and too few rows raise ValueError.

    Examples
    --------
    >>> X = np.array([[0, 1], [1, 0], [2, 2], [3, 1]])
    >>> ols(X, 1 + X @ [2, 3]).coef
    array([2., 3.])
    """
    (n, p), xs, ys = _shape(X, y.shape), _reals(X), _reals(y)
    state, scratch = _zeros(FACTOR + p + 1, p + 1), _zeros(1, factor.work_length(p + 1, True))[0]
    terms, quality = _zeros(3, p + 1), _zeros(1, 2)[0]
    _check(factor.factor_add(state, xs, ys, scratch))
    _check(solutions.factor_ols(state, xs, ys, terms, quality, scratch))
    coef, stderr, pvalue = terms[0, :p], terms[1, :p], terms[2, :p]
    return Model(coef, stderr, pvalue, terms[0, p], terms[1, p], quality[0], quality[1], n)


@_pasted
def pca(X: np.ndarray) -> Components:
    """All min(n, p) principal components of the rows of X (n, p).

    NaN, infinity and fewer than two rows raise ValueError.

    Examples
    --------
    >>> pca(np.array([[0, 0], [3, 4], [6, 8]])).components[0].round(4)
    array([0.6, 0.8])
    """
    n, p = _shape(X, X.shape[:1])
    state, scratch = _zeros(FACTOR + p, p), _zeros(1, factor.work_length(p, True))[0]
    k = min(n, p)
    fields, components = _zeros(4, p), _zeros(k, p)
    _check(factor.factor_add(state, _reals(X), None, scratch))
    _check(solutions.factor_pca(state, fields, components, scratch))
    return Components(components, fields[1, :k], fields[2, :k], fields[3, :k], fields[0], n)


@register_jitable
def _zeros(rows: int, columns: int) -> np.ndarray:
    return np.zeros((rows, columns))


@register_jitable
def _check(status: int) -> None:
    if status == factor.NOT_FINITE:
        raise ValueError("the data hold NaN or infinity: leave those rows out")
    if status == factor.TOO_FEW_ROWS:
        raise ValueError("too few rows: ols needs more rows than columns, and pca needs two")
    if status == factor.COLLINEAR:
        raise ValueError("X is collinear: drop the column that is constant or follows from others")
    if status == factor.OUT_OF_RANGE:
        raise ValueError("float64 cannot hold the coefficients: scale X up or y down")


@register_jitable(forceinline=True)
def _start(state: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
    for k in range(MOMENTS_FIELDS):
        state[k] = 0.0
    _add(state, x, y)


@register_jitable(forceinline=True)
def _add(state: np.ndarray, x: Any, y: Any) -> None:
    (xs, x0), (ys, y0) = _series(x, stack(1)), _series(y, stack(1))
    if len(xs) != len(ys):
        raise ValueError("x and y must have the same length")
    moments.moments_add(state, xs, ys, x0, y0)


# What follows depends on types, so each function chooses its code when it is compiled.


def _by_type(choose: Callable[..., Callable[..., Any]]) -> Callable[..., Any]:
    return overload(choose, strict=False)(choose)


def _real_dtype(values: Any) -> Any:
    dtype = getattr(values, "dtype", values)
    if not isinstance(dtype, types.Float | types.Integer | types.Boolean):
        raise numba.TypingError(f"fastfit.jit takes real numbers, not {values}")
    return dtype


@_by_type
def _check_state(state: Any) -> Callable[..., None]:
    if not (isinstance(state, types.Array) and state.dtype == types.float64 and state.mutable):
        raise numba.TypingError(f"a state is a writable array from moments_init(), not {state}")

    def check(state: Any) -> None:
        if state.ndim != 1 or state.size != MOMENTS_FIELDS or state.strides[0] != 8:
            raise ValueError("a state is a contiguous array from moments_init()")

    return check


@_by_type
def _shape(X: Any, rows: Any) -> Callable[..., tuple[int, int]]:
    if getattr(X, "ndim", 0) != 2 or len(rows) != 1:
        raise numba.TypingError("X must be a 2-D array, and a y must be 1-D")

    def shape(X: Any, rows: Any) -> Any:
        if rows[0] != len(X) or not X.shape[1]:
            raise ValueError("X must be (n, p) with p at least 1, and a y must be (n,)")
        return X.shape

    return shape


@_by_type
def _series(values: Any, room: Any) -> Callable[..., tuple[np.ndarray, float]]:
    """1-D floats, and the origin that was taken off before long integers were rounded."""
    dtype = _real_dtype(values)
    is_long = dtype in (types.int64, types.uint64)

    def one(values: Any, room: Any) -> Any:
        room[0] = values
        return view(room, (1,), (1,)), 0.0

    def one_long(values: Any, room: Any) -> Any:
        room[0] = low = values & dtype(2047)
        return view(room, (1,), (1,)), float(values - low)

    def from_least(values: Any, room: Any) -> Any:
        least = values.min() if values.size else values.dtype.type(0)
        least = least >> 11 << 11  # which float64 holds exactly
        return (values - least).astype(np.uint64).astype(np.float64), float(least)

    if not isinstance(values, types.Array):
        return one_long if is_long else one
    if values.ndim != 1:
        raise numba.TypingError(f"x and y must be 1-D, not {values}")
    return from_least if is_long else lambda values, room: (_reals(values), 0.0)


@_by_type
def _reals(values: Any) -> Callable[..., np.ndarray]:
    def converted(values: Any) -> Any:
        floats = values.astype(np.float64)
        for value in floats.flat:
            if abs(value) >= 2.0**53:
                raise ValueError("integers beyond 2**53 would be rounded: subtract an origin first")
        return floats

    return (lambda values: values) if isinstance(_real_dtype(values), types.Float) else converted
