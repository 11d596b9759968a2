"""The Numba backend. Importing this module does not load Numba."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from fastfit.kernels.table import HOMES, Kernels

Signature = tuple[object, ...]

# The machine code that this process has, for each kernel.
compiled: dict[str, dict[Signature, Callable[..., Any]]] = {name: {} for name in HOMES}


def signature(arguments: tuple[Any, ...]) -> Signature:
    """What a kernel is compiled for: the dtypes and ranks of arrays, and which ones are absent."""
    ndarray = np.ndarray
    return tuple([(a.dtype, a.ndim) if type(a) is ndarray else a is None for a in arguments])


def compile_for(name: str, arguments: tuple[Any, ...]) -> None:
    from fastfit.kernels.simd.compiling import compile_kernel

    function = getattr(import_module(HOMES[name]), name)
    compiled[name][signature(arguments)] = compile_kernel(function, arguments)


def _bound(name: str) -> Callable[..., Any]:
    entries = compiled[name]

    def call(*arguments: Any) -> Any:
        key = signature(arguments)
        if key not in entries:
            compile_for(name, arguments)
        return entries[key](*arguments)

    return call


def load() -> Kernels:
    from fastfit.kernels.simd.target import SIMD

    return Kernels(SIMD, _bound)
