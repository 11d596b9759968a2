"""The C backend: hands NumPy arrays to the kernels of csrc/."""

import os
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from fastfit.backends._native import ffi, lib
from fastfit.kernels.table import Kernels

if sys.implementation.name != "cpython":
    raise ImportError("it needs CPython, where an object's id is its address")


def _variant(table: Any) -> Kernels:
    def bound(name: str) -> Callable[..., Any]:
        function, ndarray = getattr(lib, name), np.ndarray

        def call(*arguments: Any) -> Any:
            """An array goes as its address (see arrays.h), and `arguments` keeps it alive."""
            return function(
                table, *[id(a) if type(a) is ndarray else 0 if a is None else a for a in arguments]
            )

        return call

    return Kernels(ffi.string(table.name).decode(), bound)


def variants() -> dict[str, Kernels]:
    """The variants that this CPU can run, by name, the fastest first."""
    found: list[Kernels] = []
    while table := lib.ff_variant(len(found)):
        found.append(_variant(table))
    return {variant.simd: variant for variant in found}


def load() -> Kernels:
    usable = variants()
    name = os.environ.get("FASTFIT_SIMD") or next(iter(usable))
    if name not in usable:
        raise ValueError(f"FASTFIT_SIMD must be one of {list(usable)} here, not {name!r}")
    return usable[name]
