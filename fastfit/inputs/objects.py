"""Python lists and objects as arrays, losing no mask, null or digit on the way."""

import datetime
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from numbers import Number
from types import UnionType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastfit.typing import Flags, Floats


def from_sequence(items: Sequence[Any], name: str) -> tuple[np.ndarray, Flags | None]:
    """The values of a nested list or a range, and where they are masked."""
    if isinstance(items, range) and max(abs(items.start), abs(items.stop)) < 2**53:
        return np.arange(items.start, items.stop, items.step), None
    try:
        masked = None
        if (masks := sys.modules.get("numpy.ma")) and _holds(items, masks.MaskedArray):
            masked = np.array(_mapped(items, masks.getmaskarray))
            items = _mapped(items, lambda one: None if one is masks.masked else masks.getdata(one))
        values = np.asarray(items)
        if values.dtype == float and values.size and not abs(values).max() < 2.0**53:  # noqa: SIM102
            if _holds(items, int | np.integer):  # NaN beside long integers has rounded them
                values = np.asarray(items, object)
        if values.dtype.kind in "mM" and len(_types_of_times(items)) > 1:
            values = np.array(_mapped(items, _scalars), object)  # NumPy would cast them, unchecked
    except ValueError as error:
        raise ValueError(f"{name} must be rectangular, with rows of one length") from error
    return values, masked


def _holds(items: Iterable[object], kind: type | UnionType) -> bool:
    types = set(map(type, items))
    if any(issubclass(one, kind) for one in types):
        return True
    nested = (one for one in items if isinstance(one, list | tuple))
    return not types.isdisjoint((list, tuple)) and any(_holds(one, kind) for one in nested)


def _types_of_times(items: object) -> set[object]:
    if isinstance(items, list | tuple):
        return set().union(*map(_types_of_times, items))
    return {getattr(items, "dtype", None)}


def _scalars(times: ArrayLike) -> np.ndarray:
    """NumPy's own scalars as objects. `astype` would turn nanoseconds into integers."""
    array = np.asarray(times)
    return np.fromiter(array.flat, object, array.size).reshape(array.shape)


def _mapped(items: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(items, list | tuple):
        return [_mapped(one, change) for one in items]
    return changed if (changed := change(items)) is None else changed[()]


def from_objects(
    objects: np.ndarray, name: str
) -> tuple[np.ndarray, Flags | None, Floats | None, bool]:
    """Numbers or dates as an array of one type, and a Column's `nulls`, `low` and `zoned`."""
    items, shape = objects.ravel().tolist(), objects.shape
    types = set(map(type, items))
    if types <= {float, type(None)}:
        return objects.astype(np.float64), None, None, False
    nulls = list(map(is_missing, items))
    present = [item for item, null in zip(items, nulls, strict=True) if not null] or [0.0]
    if any(nulls):
        items = [present[0] if null else item for item, null in zip(items, nulls, strict=True)]
    low, zoned = None, False
    if all(map(_is_number, set(map(type, present)))):
        values, low = _numbers(items, name)
    else:
        values, zoned = _times(items, name)
    return (
        values.reshape(shape),
        np.reshape(nulls, shape) if any(nulls) else None,
        None if low is None else low.reshape(shape),
        zoned,
    )


def _is_number(type_: type) -> bool:
    return issubclass(type_, Number | np.bool_) and not issubclass(type_, np.timedelta64)


def _numbers(items: list[Any], name: str) -> tuple[np.ndarray, Floats | None]:
    values = np.array(items)
    if values.dtype == object or (values.dtype == float and np.abs(values).max() >= 2.0**53):
        from fastfit.inputs.decimals import from_exact_objects

        return from_exact_objects(items, name)
    return values, None


def _times(items: list[Any], name: str) -> tuple[np.ndarray, bool]:
    """Dates or durations in the finest of their units, and whether they have zones."""
    times = [_numpy_time(item, name) for item in items]
    if len(set(map(type, times))) > 1:
        raise TypeError(f"{name} mixes numbers, dates or durations: convert it to one type first")
    zoned = {getattr(item, "tzinfo", None) is not None for item in items}
    if len(zoned) > 1:
        raise TypeError(f"{name} mixes times with and without a time zone: give all of them one")
    values = np.array(times)
    if values.dtype.kind == "M" and len({time.dtype for time in times}) > 1:
        days = np.array([time.astype("M8[D]") for time in times])
        if not np.array_equal(values.astype("M8[D]"), days):  # NumPy has wrapped them around
            raise ValueError(f"{name} has dates that {values.dtype} cannot hold: use one unit")
    return values, zoned.pop()


def is_missing(item: Any) -> bool:
    """Whether an object is None, a NaN or NaT of any type, or a null of pandas or NumPy."""
    always, if_unequal = _missing_by_type(item.__class__)
    return always or (if_unequal and bool(item != item))


@cache
def _missing_by_type(type_: type) -> tuple[bool, bool]:
    always = type_.__name__ in ("NoneType", "NAType", "NaTType", "MaskedConstant")
    is_complex = issubclass(type_, complex | np.complexfloating)
    return always, issubclass(type_, Number | np.datetime64) and not is_complex


def _numpy_time(item: Any, name: str) -> Any:
    if isinstance(item, datetime.date | datetime.timedelta) and hasattr(item, "to_numpy"):
        return item.to_numpy()  # pandas' scalars hold nanoseconds
    if isinstance(item, datetime.datetime) and item.tzinfo is not None:
        item = item.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(item, datetime.date):
        return np.datetime64(item)
    if isinstance(item, datetime.timedelta):
        return np.timedelta64(item)
    if not isinstance(item, Number | np.bool_ | np.datetime64):
        raise TypeError(f"{name} must hold numbers, not {item!r:.60}: convert it first")
    return item
