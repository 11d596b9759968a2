"""Columns and tables of data-frame libraries, as arrays that share their memory where they can.

NumPy cannot view a column that has nulls, lies in several pieces or holds decimals: that is copied.
"""

import sys
from operator import itemgetter
from typing import Any

import numpy as np

from fastfit.inputs import frames
from fastfit.inputs.columns import EXACT_INTEGERS, Column, as_column
from fastfit.inputs.frames import Content, Native


def frame_column(value: Any, name: str) -> Column | None:
    """A frame library's column, or its table as rows by columns. None for anything else."""
    if isinstance(native := frames.native_column(value, name), np.ndarray):
        if native.dtype.kind == "O":  # of pandas' kinds of null, None is read fastest
            native = np.where(sys.modules["pandas"].isna(native), np.array(None), native)
        return Column(native)
    if native is not None:
        return _converted(native, name)
    if frames.is_one_array(value):
        return Column(value.to_numpy())
    if (named := frames.named_columns(value, name)) is None:
        return None
    parts = [as_column(named[key], f"column {key!r} of {name}", dates=True) for key in named]
    return _side_by_side(parts, name)


def _converted(native: Native, name: str) -> Column:
    content, is_pandas = frames.content_of(native), frames.is_pandas(native)
    if content in (Content.TIMES, Content.DAYS):  # with NaT for nulls, and in UTC
        values = native.to_numpy(native.dtype.base) if is_pandas else native.to_numpy()
        return Column(values, zoned=frames.is_zoned(native))
    if content is Content.FLOATS:  # with NaN for nulls
        return Column(native.to_numpy())
    if content is Content.DECIMALS:
        from fastfit.inputs.decimals import from_decimal_column

        return from_decimal_column(native)
    nulls = frames.null_count(native)
    if content in (Content.INTEGERS, Content.BOOLEANS):
        if not nulls:
            return Column(native.to_numpy())
        zero = 0 if content is Content.INTEGERS else False  # floats would round long integers
        if is_pandas:
            return Column(native.to_numpy(native.dtype.type, na_value=zero), nulls=native.isna())
        return Column(native.fill_null(zero).to_numpy(), nulls=native.is_null().to_numpy())
    if nulls == len(native):  # a column without values may have any type
        return Column(np.broadcast_to(np.nan, nulls))
    if content is Content.CATEGORIES and is_pandas:
        column = as_column(native.categories, name, dates=True).map(itemgetter(native.codes))
        return column._replace(nulls=native.codes < 0 if nulls else None)
    if content is Content.CATEGORIES and frames.is_arrow(native):
        return as_column(native.cast(native.type.value_type), name, dates=True)
    dtype = "text" if content is Content.TEXT else frames.type_of(native)
    raise TypeError(f"{name} must hold numbers, not {dtype!s:.60}: convert it, or leave it out")


def _side_by_side(parts: list[Column], name: str) -> Column:
    """Columns as one array of a type that holds them all."""
    if len(kinds := {part.kind for part in parts}) > 1:
        raise TypeError(f"{name} mixes {' and '.join(sorted(kinds))}: pass its columns one by one")
    if np.result_type(*{part.values.dtype for part in parts}) == np.float64:
        parts = [_with_rest(part) for part in parts]
    values = np.stack([p.values for p in parts]).T if len(parts) > 1 else parts[0].values[:, None]
    nulls, low = _stacked([p.nulls for p in parts]), _stacked([p.low for p in parts])
    return Column(values, None, nulls, low, parts[0].zoned)


def _with_rest(column: Column) -> Column:
    """With what float64 would round off its integers."""
    values = column.values
    if values.dtype.kind == "f" or not values.size:
        return column
    if max(-int(values.min()), int(values.max())) <= EXACT_INTEGERS:
        return column
    return column._replace(low=Column(values).reals(values.astype(np.float64)))


def _stacked(arrays: list[np.ndarray | None]) -> np.ndarray | None:
    """Optional arrays as columns, with zeros for those that are None; None if all are."""
    if (some := next((array for array in arrays if array is not None), None)) is None:
        return None
    return np.stack([np.zeros_like(some) if array is None else array for array in arrays]).T
