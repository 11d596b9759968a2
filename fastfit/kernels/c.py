"""The C backend: hands NumPy arrays to the kernels of csrc/."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from fastfit.kernels._native import ffi, lib
from fastfit.kernels.contract import Kernels


def _bound(function: Callable[..., Any]) -> Callable[..., Any]:
    ndarray, from_buffer, null = np.ndarray, ffi.from_buffer, ffi.NULL

    def call(*arguments: Any) -> Any:
        passed = []
        for value in arguments:
            if type(value) is ndarray:
                # from_buffer is five times faster than .ctypes, but takes no strided array
                data = from_buffer(value) if value.flags.c_contiguous else _address(value)
                passed.append([(data, value.itemsize, value.shape, value.strides)])
            else:
                passed.append(null if value is None else value)
        return function(*passed)

    return call


def _address(array: np.ndarray) -> Any:
    if array.flags.f_contiguous:
        return ffi.from_buffer(array.T)
    return ffi.cast("void *", array.ctypes.data)


class _Variant:
    def __init__(self, table: Any) -> None:
        self.simd = ffi.string(table.name).decode()
        for name in set(dir(table)) - {"name"}:
            setattr(self, name, _bound(getattr(table, name)))


def variants() -> dict[str, Kernels]:
    """The variants that this CPU can run, by name, the fastest first."""
    found: list[_Variant] = []
    while table := lib.ff_variant(len(found)):
        found.append(_Variant(table))
    return {variant.simd: cast(Kernels, variant) for variant in found}
