"""How kernels and their helpers are compiled and cached."""

import hashlib
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np

from fastfit.kernels.numba.target import CPU, FEATURES
from fastfit.version import __version__

Function = TypeVar("Function", bound=Callable[..., Any])

# No reference counts and no exceptions: a kernel is as bare as its twin in C.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "boundscheck": False,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def inline(function: Function) -> Function:
    """A helper that is compiled into its callers."""
    options = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


def called(function: Function) -> Function:
    """A long helper, which is not compiled into each of its callers."""
    options = {**_OPTIONS, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    """A kernel, compiled on first use for each mix of dtypes.

    Numba's own dispatch would compile again for every memory order and for read-only arrays.
    """
    compiled: dict[tuple[Any, ...], Callable[..., Any]] = {}
    ndarray = np.ndarray

    @wraps(function)
    def call(*arguments: Any) -> Any:
        key = tuple([(a.dtype, a.ndim) if type(a) is ndarray else type(a) for a in arguments])
        entry = compiled.get(key)
        if entry is None:
            entry = compiled[key] = _compile(function, tuple(map(_numba_type, arguments)))
        return entry(*arguments)

    return cast(Function, call)


def _numba_type(value: Any) -> Any:
    if type(value) is np.ndarray:
        return numba.types.Array(numba.from_dtype(value.dtype), value.ndim, "A")
    return numba.int64 if type(value) is int else numba.typeof(value)


def _compile(function: Any, signature: tuple[Any, ...]) -> Callable[..., Any]:
    # Numba names its cache files after the function. A name that covers all the sources makes a
    # changed helper a miss; one that covers the signature and CPU leaves a single entry per file,
    # so that processes which compile at the same time cannot mix theirs up.
    identity = repr((_sources(), signature, CPU, FEATURES, numba.__version__))
    twin = FunctionType(function.__code__, function.__globals__)
    twin.__qualname__ = f"{function.__name__}_{hashlib.sha256(identity.encode()).hexdigest()[:16]}"
    try:
        dispatcher: Any = numba.njit(signature, nogil=True, cache=True, **_OPTIONS)(twin)
    except numba.core.errors.NumbaError:
        raise
    except Exception:  # no writable folder, a full disk or a damaged file: do without the cache
        dispatcher = numba.njit(signature, nogil=True, **_OPTIONS)(twin)
    entry = dispatcher.get_overload(signature)
    _dispatchers.append(dispatcher)  # it owns the machine code
    return cast(Callable[..., Any], entry)


_dispatchers: list[Any] = []


@cache
def _sources() -> str:
    """A digest of all that a kernel can be built from."""
    digest = hashlib.sha256(__version__.encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
