"""The C backend: hands NumPy arrays to the kernels of csrc/."""

import sys
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from fastfit.backends._native import ffi, lib
from fastfit.kernels.contract import Kernels

if sys.implementation.name != "cpython":
    raise ImportError("it needs CPython, where an object's id is its address")


def _bound(function: Callable[..., Any], table: Any) -> Callable[..., Any]:
    ndarray = np.ndarray

    def call(*arguments: Any) -> Any:
        """An array goes as its address (see arrays.h), and `arguments` keeps it alive."""
        return function(
            table, *[id(a) if type(a) is ndarray else 0 if a is None else a for a in arguments]
        )

    return call


class _Variant:
    def __init__(self, table: Any) -> None:
        self.simd = ffi.string(table.name).decode()
        for name in set(dir(table)) - {"name"}:
            setattr(self, name, _bound(getattr(lib, name), table))


def variants() -> dict[str, Kernels]:
    """The variants that this CPU can run, by name, the fastest first."""
    found: list[_Variant] = []
    while table := lib.ff_variant(len(found)):
        found.append(_Variant(table))
    return {variant.simd: cast(Kernels, variant) for variant in found}
