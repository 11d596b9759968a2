"""A function's arguments as one Source: a table with what goes with its rows, or pairs."""

import math
from collections.abc import Mapping
from typing import get_args

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from fastfit.inputs.alignment import check_aligned
from fastfit.inputs.checks import NAN_POLICIES, check_choice, whole_number
from fastfit.inputs.columns import Column, as_column
from fastfit.inputs.frames import frame_block, is_table, named_columns
from fastfit.inputs.indicators import Indicators, Levels, indicator_names
from fastfit.inputs.labels import Labels
from fastfit.inputs.labels.keys import name_of
from fastfit.inputs.pieces import column_or_lazy
from fastfit.inputs.source import Names, Source, Stored
from fastfit.inputs.tiling import expanded
from fastfit.tidy import Library, Origin
from fastfit.typing import Axis, Data, NanPolicy

_PLAIN = (np.ndarray, list, type(None))  # no frame, and no labels
_LIBRARIES: tuple[Library, ...] = get_args(Library)


def table_source(
    X: Data,
    y: Data | None = None,
    *,
    weights: Data | None = None,
    frequencies: Data | None = None,
    by: Data | None = None,
    nan_policy: NanPolicy = "raise",
    title: str = "X",
    by_title: str = "by",
    axis: int = -1,
    levels: Levels | None = None,
    new_levels: bool = False,
) -> Source:
    """X is a frame or an array (..., n, p). The others have a value per row, (..., n).

    y becomes the last column. Its batch axes and those of X broadcast; the rest must fit into them.
    With another `axis`, the rows lie there in y, and in those others that have its axes.
    A frame's columns that have `levels` become indicators; `new_levels` count as NaN.
    """
    check_choice(nan_policy, "nan_policy", NAN_POLICIES)
    columns, names = _table_columns(X, title, levels or {}, new_levels)
    given = {"y": y, "weights": weights, "frequencies": frequencies}
    others = {key: _stored(value, key) for key, value in given.items() if value is not None}
    if y is not None:
        axis = row_axis(y, axis)
    starts = {key: (given[key], _start(len(one.shape), axis)) for key, one in others.items()}
    if axis != -1:
        others = {key: _rows_last(one, axis, key) for key, one in others.items()}
        columns = (_rows_last(columns[0], axis, title, 1), *columns[1:])
    shape = columns[0].shape + (() if names is None or len(columns[0].shape) > 1 else (1,))
    if len(shape) < 2 or not shape[-1]:
        remedy = f"; for one column, pass {title}[:, None]" if len(shape) == 1 else ""
        raise ValueError(
            f"{title} must have rows and at least one column, as in (..., n, p), "
            f"but has shape {shape}{remedy}"
        )
    source = Source(columns, shape[:-1], (title,) * len(columns), names, nan_policy=nan_policy)
    if not all(type(value) in _PLAIN for value in (X, y, by)):
        source = source._replace(origin=origin_of(X, y, by, y))
    if y is None and weights is None and frequencies is None and by is None:
        return source
    starts |= {title: (X, _start(len(shape) - 1, axis)), by_title: (by, axis)}
    if "y" in others:
        source = source.broadcast(_common_batch(source, others["y"].shape[:-1]))
    others = {key: _per_row(column, key, source.shape) for key, column in others.items()}
    labels = None if by is None else Labels(by, by_title, source.n, nan_policy == "raise")
    _check_aligned(starts)
    if "y" in others:
        source = source._replace(
            columns=(*source.columns, others["y"]), titles=(*source.titles, "y")
        )
    return source._replace(
        weights=others.get("weights"), frequencies=others.get("frequencies"), labels=labels
    )


def row_axis(y: Data | None, axis: int) -> int:
    """Where the rows of y lie, counted from its end. A frame's always run down."""
    if type(axis) is int and axis == -1 and type(y) in _PLAIN:
        return -1
    ndim = max(len(getattr(y, "shape", None) or np.shape(y)), 1)  # type: ignore[arg-type]
    axis = whole_number(axis, "axis, that of the rows in y,", -ndim, ndim - 1)
    return -2 if is_table(y) else axis % ndim - ndim


def _start(ndim: int, axis: int) -> int:
    """The position of an argument's first axis: a single one lies along the rows."""
    return axis if ndim == 1 else -ndim


def _rows_last(stored: Stored, axis: int, title: str, inner: int = 0) -> Stored:
    """With its rows moved from `axis` to just before its `inner` last axes."""
    if len(stored.shape) <= 1 + inner:
        return stored
    if len(stored.shape) < inner - axis:
        raise ValueError(
            f"{title} has shape {stored.shape}, and so lacks the axis of y's rows: give it the "
            f"axes of y{' before its columns' * inner}, or only that of the rows"
        )
    return _whole(stored).map(lambda array: np.moveaxis(array, axis - inner, -1 - inner))


def pair_source(
    x: Data,
    y: Data | None,
    *,
    weights: Data | None = None,
    by: Data | None = None,
    axis: Axis = 0,
    nan_policy: NanPolicy = "propagate",
) -> Source:
    """Two columns, x and y, of numbers or dates, broadcast against each other and the weights.

    The axes of `axis` come last, and the longest of them is that of the rows.
    """
    given = {"x": x, "y": y} if weights is None else {"x": x, "y": y, "weights": weights}
    named = {key: _stored(value, key, key != "weights") for key, value in given.items()}
    shapes = {key: c.shape if type(c) is Column else c.shape[::-1] for key, c in named.items()}
    for key in "xy":
        if not shapes[key]:
            raise ValueError(f"{key} must be an array of values, not a single one")
    ndim = max(map(len, shapes.values()))
    axes = reduced_axes(axis, ndim)
    if axis is None:  # as in SciPy, arrays of one size pair up in C order, whatever their shapes
        like = max(shapes.values(), key=len)
        shapes = {key: like if math.prod(s) == math.prod(like) else s for key, s in shapes.items()}
    laid = {key: _laid_out(shape, ndim, axes) for key, shape in shapes.items()}
    shape = _common_shape(laid, axes)
    if shape is None:
        found = ", ".join(f"{key} has shape {shape}" for key, shape in shapes.items())
        raise ValueError(
            f"{found}: they must have the same length along axis={axis}, "
            "and broadcast along the other axes"
        )
    if by is not None and ndim != 1:
        raise ValueError(f"by labels the rows of 1-D data, but x and y have shape {shape}")
    labels = None if by is None else Labels(by, "by", shape[0], nan_policy == "raise")
    starts = {
        key: axes[0] if len(s) == len(axes) == 1 else ndim - len(s) for key, s in shapes.items()
    }
    _check_aligned({key: (given[key], start) for key, start in starts.items()} | {"by": (by, 0)})

    order = (*(k for k in range(ndim) if k not in axes), *sorted(axes, key=shape.__getitem__))
    moved = tuple([shape[k] for k in order])

    def arranged(key: str) -> Stored:
        column = named[key]
        if ndim == 1 and column.shape == shape:
            return column
        if type(column) is not Column and shapes[key] == shape and order == (1, 0):
            return column  # a frame of series, whose rows are converted when they are read
        return _whole(column).map(lambda a: expanded(a.reshape(laid[key]), shape).transpose(order))

    origin = Origin()
    if not all(type(value) in _PLAIN for value in (x, y, by)):
        origin = origin_of(x, y, by, (y if is_table(y) else x) if axes == (0,) else None)
    factors = None if weights is None else arranged("weights")
    columns = arranged("x"), arranged("y")
    return Source(
        columns, moved, ("x", "y"), None, factors, None, labels, nan_policy, origin, order
    )


def reduced_axes(axis: Axis, ndim: int) -> tuple[int, ...]:
    """The axes that `axis` names, counted from 0."""
    if type(axis) is int and -ndim <= axis < ndim:
        return (axis % ndim,)
    check_axis(axis)
    return tuple(range(ndim)) if axis is None else normalize_axis_tuple(axis, ndim, "axis")


def check_axis(axis: object) -> None:
    axes = axis if isinstance(axis, tuple | list) and axis else [axis]
    if axis is not None and not all(isinstance(one, int | np.integer) for one in axes):
        raise TypeError(f"axis must be an integer, a tuple of them or None, not {axis!r}")


def _stored(value: object, title: str, dates: bool = False, width: int = 1) -> Stored:
    if type(value) in _PLAIN:
        return as_column(value, title, dates=dates)
    return column_or_lazy(value, title, dates=dates, width=width)


def origin_of(x: object, y: object, by: object = None, batch: object = None) -> Origin:
    """`batch` is the argument whose columns, if it is a frame, are the members."""
    modules = [type(value).__module__.partition(".")[0] for value in (x, y, by)]
    library = next((one for module in modules for one in _LIBRARIES if one == module), None)
    members = library and is_table(batch) and named_columns(batch, "a frame")
    return Origin(library, tuple(members) if members else None, name_of(by))


def _whole(column: Stored) -> Column:
    """In the user's layout."""
    if isinstance(column, Column):
        return column
    return column.rows(slice(0, column.shape[-1])).map(np.transpose)


def _check_aligned(given: Mapping[str, tuple[object, int]]) -> None:
    if len([value for value, _ in given.values() if type(value) not in _PLAIN]) > 1:
        check_aligned(given)


def _table_columns(
    X: object, title: str, levels: Levels, new_levels: bool
) -> tuple[tuple[Stored, ...], Names]:
    """One block of all the columns, or those of a frame one by one."""
    if type(X) not in _PLAIN:
        if not levels and (block := frame_block(X, title)):
            return (block[0],), block[1]
        if named := named_columns(X, title):
            columns, names = list[Stored](), list[str]()
            for name, column in named.items():
                own = f"column {name!r} of {title}"
                if name in levels:
                    columns.append(Indicators(column, own, levels[name], not new_levels))
                    names += indicator_names(name, levels[name])
                else:
                    columns.append(_stored(column, own, width=len(named)))
                    names.append(name)
            return tuple(columns), tuple(names)
    return (as_column(X, title),), None


def _common_batch(source: Source, batch: tuple[int, ...]) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(source.batch, batch) if batch else source.batch
    except ValueError:
        raise ValueError(
            f"the batch shapes of {source.titles[0]}, {source.batch}, and of y, {batch}, do not "
            "broadcast: the rows lie along the last axis of y, unless `axis` says otherwise"
        ) from None


def _per_row(stored: Stored, title: str, shape: tuple[int, ...]) -> Stored:
    if stored.shape == shape and len(shape) == 1:
        return stored
    column = _whole(stored)
    own = column.shape
    lengths = zip(reversed(own), reversed(shape), strict=False)
    if own[-1:] != shape[-1:] or len(own) > len(shape) or any(a not in (1, b) for a, b in lengths):
        allowed = f"({shape[-1]},)" + (f" or {shape}" if len(shape) > 1 else "")
        raise ValueError(
            f"{title} must hold one value per row in its last axis, with shape {allowed}, not {own}"
            + (title == "y" and len(own) > 1) * ": if its rows run down, pass axis=0"
        )
    return column.map(lambda array: expanded(array, shape))


def _laid_out(shape: tuple[int, ...], ndim: int, axes: tuple[int, ...]) -> tuple[int, ...]:
    """A shape with `ndim` axes: 1-D lies along the axis, and others follow NumPy's rule."""
    if len(shape) == len(axes) == 1:
        return (1,) * axes[0] + shape + (1,) * (ndim - axes[0] - 1)
    return (1,) * (ndim - len(shape)) + shape


def _common_shape(
    laid: dict[str, tuple[int, ...]], axes: tuple[int, ...]
) -> tuple[int, ...] | None:
    if len(set(laid.values())) == 1:
        return laid["y"]
    shape = tuple(
        [0 if 0 in lengths else max(lengths) for lengths in zip(*laid.values(), strict=True)]
    )
    if any(a not in (1, b) for own in laid.values() for a, b in zip(own, shape, strict=True)):
        return None
    # Over several axes one of x and y may repeat, but they never form all combinations.
    whole = sum(all(laid[key][k] == shape[k] for k in axes) for key in "xy")
    return shape if whole == 2 or (whole == 1 and len(axes) > 1) else None
