"""Numba's kernels, checked on every call against the C of the same vector width."""

import inspect
from importlib import import_module
from typing import get_args

import numpy as np

from fastfit.kernels.table import HOMES, Kernels

DTYPES = {"real": "float32 float64", "integer": "int32 int64"}
DTYPES["number"] = " ".join(DTYPES.values())


def bits(values):
    """Which NaN comes of an operation depends on the order of operands that a compiler chose."""
    values = np.array(values)
    if values.dtype.kind == "f":
        values = np.where(np.isnan(values), np.nan, values).view(f"u{values.itemsize}")
    return values


def check_types(function, arguments):
    """C trusts a kernel's annotations."""
    for name, value in arguments.items():
        if isinstance(value, np.ndarray):
            annotation = function.__annotations__[name]
            if type(None) in get_args(annotation)[1:2]:
                annotation = get_args(annotation)[0]
            _, dtype, rank = get_args(annotation)
            assert value.dtype.name in DTYPES.get(dtype, dtype).split(), (
                function,
                name,
                value.dtype,
            )
            assert rank in (None, value.ndim), (function, name, value.ndim)


def compared(numba, c, called):
    """Each call runs on both from the same memory. The set `called` gets the kernels' names."""

    def bound(name):
        function = getattr(import_module(HOMES[name]), name)

        def call(*values):
            arguments = inspect.signature(function).bind(*values).arguments
            check_types(function, arguments)
            arrays = {
                parameter: value
                for parameter, value in arguments.items()
                if isinstance(value, np.ndarray)
                and value.flags.writeable
                and parameter != "scratch"
            }
            before = {parameter: array.copy() for parameter, array in arrays.items()}
            expected = getattr(c, name)(*values)
            from_c = {parameter: bits(array) for parameter, array in arrays.items()}
            for parameter, array in arrays.items():
                array[...] = before[parameter]
            found = getattr(numba, name)(*values)
            assert found == expected, name
            for parameter, array in arrays.items():
                assert np.array_equal(bits(array), from_c[parameter]), (name, parameter)
            called.add(name)
            return found

        return call

    return Kernels(numba.simd, bound)
