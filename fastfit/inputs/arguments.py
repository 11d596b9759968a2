"""A function's arguments as one Source: a table with what goes with its rows, or pairs."""

import math
from functools import lru_cache
from typing import NamedTuple, get_args

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from fastfit.inputs.alignment import check_aligned
from fastfit.inputs.checks import NAN_POLICIES, check_choice, whole_number
from fastfit.inputs.columns import Column, as_column
from fastfit.inputs.frames import checked_names, is_table, named_columns, one_block
from fastfit.inputs.indicators import Indicators, Levels
from fastfit.inputs.labels import Labels
from fastfit.inputs.labels.keys import name_of
from fastfit.inputs.pieces import column_or_lazy
from fastfit.inputs.source import Names, Source, Stored
from fastfit.inputs.tiling import expanded
from fastfit.tidy import Library, Origin
from fastfit.typing import Axis, Data, NanPolicy

Shape = tuple[int, ...]

_PLAIN = {np.ndarray, list, type(None)}  # no frame, and no labels
_LIBRARIES: dict[str, Library] = {name: name for name in get_args(Library)}
_NO_ORIGIN = Origin()
_PAIRED = ("x", "y", "weights")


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
    axis, titles = axis if y is None else row_axis(y, axis), (title,) * len(columns)
    columns[0] = _rows_last(columns[0], axis, title, 1)
    shape = columns[0].shape + (() if names is None or len(columns[0].shape) > 1 else (1,))
    if len(shape) < 2 or not shape[-1]:
        remedy = f"; for one column, pass {title}[:, None]" if len(shape) == 1 else ""
        raise ValueError(
            f"{title} must have rows and at least one column, as in (..., n, p), "
            f"but has shape {shape}{remedy}"
        )
    rows, others, starts = shape[:-1], {}, {}
    for key, value in ("y", y), ("weights", weights), ("frequencies", frequencies):
        if value is not None:
            column = column_or_lazy(value, key)
            starts[key] = value, _start(len(column.shape), axis)
            column = _rows_last(column, axis, key)
            if key == "y" and (batch := column.shape[:-1]):
                rows = (*_common_batch(title, rows[:-1], batch), rows[-1])
            others[key] = _per_row(column, key, rows)
    if rows != shape[:-1]:
        columns = [c.map(lambda a: expanded(a, rows + a.shape[len(shape) - 1 :])) for c in columns]
    if y is not None:
        columns, titles = [*columns, others["y"]], (*titles, "y")
    labels = None if by is None else Labels(by, by_title, rows[-1], nan_policy == "raise")
    origin = _NO_ORIGIN
    if not {type(X), type(y), type(weights), type(frequencies), type(by)} <= _PLAIN:
        check_aligned(starts | {title: (X, _start(len(shape) - 1, axis)), by_title: (by, axis)})
        origin = origin_of(X, y, by, y)
    factors = others.get("weights"), others.get("frequencies")
    return Source(tuple(columns), rows, titles, names, *factors, labels, nan_policy, origin)


def _table_columns(
    X: object, title: str, levels: Levels, new_levels: bool
) -> tuple[list[Stored], Names]:
    """One block of all the columns, or those of a frame one by one."""
    if type(X) in _PLAIN:
        return [as_column(X, title)], None
    if not levels and (block := one_block(X)) is not None:
        return [Column(block)], checked_names(X, title)
    if not (named := named_columns(X, title)):
        return [as_column(X, title)], None
    columns, names = list[Stored](), list[str]()
    for name, column in named.items():
        own = f"column {name!r} of {title}"
        if name in levels:
            columns.append(Indicators(column, own, levels[name], not new_levels))
            names += [f"{name}[{level}]" for level in levels[name][1:]]
        else:
            columns.append(column_or_lazy(column, own, width=len(named)))
            names.append(name)
    return columns, tuple(names)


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
    if axis == -1 or len(stored.shape) <= 1 + inner:
        return stored
    if len(stored.shape) < inner - axis:
        raise ValueError(
            f"{title} has shape {stored.shape}, and so lacks the axis of y's rows: give it the "
            f"axes of y{' before its columns' * inner}, or only that of the rows"
        )
    return _whole(stored).map(lambda array: np.moveaxis(array, axis - inner, -1 - inner))


def _common_batch(title: str, ours: Shape, batch: Shape) -> Shape:
    try:
        return np.broadcast_shapes(ours, batch)
    except ValueError:
        raise ValueError(
            f"the batch shapes of {title}, {ours}, and of y, {batch}, do not "
            "broadcast: the rows lie along the last axis of y, unless `axis` says otherwise"
        ) from None


def _per_row(stored: Stored, title: str, shape: Shape) -> Stored:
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
    stored = [column_or_lazy(x, "x", True), column_or_lazy(y, "y", True)]
    if weights is not None:
        stored.append(column_or_lazy(weights, "weights"))
    shapes = tuple([c.shape if type(c) is Column else c.shape[::-1] for c in stored])
    if () in shapes[:2]:
        raise ValueError(f"{'xy'[shapes.index(())]} must be an array of values, not a single one")
    axes = reduced_axes(axis, max(map(len, shapes)))
    if (layout := _pair_layout(shapes, axes, axis is None)) is None:
        found = ", ".join(f"{k} has shape {s}" for k, s in zip(_PAIRED, shapes, strict=False))
        raise ValueError(
            f"{found}: they must have the same length along axis={axis}, "
            "and broadcast along the other axes"
        )
    if by is not None and len(layout.shape) != 1:
        raise ValueError(f"by labels the rows of 1-D data, but x and y have shape {layout.shape}")
    labels = None if by is None else Labels(by, "by", layout.shape[0], nan_policy == "raise")
    origin = _NO_ORIGIN
    if not {type(x), type(y), type(weights), type(by)} <= _PLAIN:
        given = zip(_PAIRED, (x, y, weights), layout.starts, strict=False)
        check_aligned({key: (value, start) for key, value, start in given} | {"by": (by, 0)})
        origin = origin_of(x, y, by, (y if is_table(y) else x) if axes == (0,) else None)
    xs, ys, *rest = map(layout.arranged, stored, layout.laid)
    factors, order = rest[0] if rest else None, layout.order
    return Source(
        (xs, ys), layout.moved, ("x", "y"), None, factors, None, labels, nan_policy, origin, order
    )


class _Layout(NamedTuple):
    """How x, y and any weights lie against each other."""

    shape: Shape  # that they broadcast to
    order: Shape  # of its axes in the source
    moved: Shape  # the shape in that order
    laid: list[Shape]  # each one's shape, with an axis for each of `shape`
    starts: list[int]  # where each one's first axis lies

    def arranged(self, column: Stored, laid: Shape) -> Stored:
        own = self.order if type(column) is Column else self.order[::-1]  # a frame is transposed
        if column.shape == self.moved and laid == self.shape and own == tuple(range(len(own))):
            return column
        shape, order = self.shape, self.order
        return _whole(column).map(lambda a: expanded(a.reshape(laid), shape).transpose(order))


@lru_cache(256)  # it takes longer than a small fit
def _pair_layout(shapes: tuple[Shape, ...], axes: Shape, flat: bool) -> _Layout | None:
    """1-D lies along a single axis, and others follow NumPy's rule. None if they do not fit."""
    like = max(shapes, key=len)
    if flat:  # as in SciPy, arrays of one size pair up in C order, whatever their shapes
        shapes = tuple(like if math.prod(own) == math.prod(like) else own for own in shapes)
    starts = [axes[0] if len(own) == len(axes) == 1 else len(like) - len(own) for own in shapes]
    laid = [
        (1,) * start + own + (1,) * (len(like) - start - len(own))
        for start, own in zip(starts, shapes, strict=True)
    ]
    try:
        shape = np.broadcast_shapes(*laid)
    except ValueError:
        return None
    # Over several axes one of x and y may repeat, but they never form all combinations.
    if sum(all(own[k] == shape[k] for k in axes) for own in laid[:2]) < (1 if axes[1:] else 2):
        return None
    order = (*(k for k in range(len(shape)) if k not in axes), *sorted(axes, key=shape.__getitem__))
    return _Layout(shape, order, tuple(shape[k] for k in order), laid, starts)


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


def origin_of(x: object, y: object, by: object = None, batch: object = None) -> Origin:
    """`batch` is the argument whose columns, if it is a frame, are the members."""
    found = [_LIBRARIES.get(type(value).__module__.partition(".")[0]) for value in (x, y, by)]
    library = found[0] or found[1] or found[2]
    members = checked_names(batch, "a frame") if library and is_table(batch) else None
    return Origin(library, members, name_of(by))


def _whole(column: Stored) -> Column:
    """In the user's layout."""
    return column if isinstance(column, Column) else column.map(np.transpose)
