"""x, y and weights as columns of one shape, and the search for values that cannot be used."""

import math
import operator
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from fastfit.inputs.columns import Column, as_column
from fastfit.inputs.tiling import CHUNK, compact, expanded, tiles

Axis = int | tuple[int, ...] | None


class Pairs(NamedTuple):
    """Views that have been broadcast against each other."""

    x: Column
    y: Column
    weights: Column | None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.y.values.shape

    @property
    def columns(self) -> list[Column]:
        return [self.x, self.y] if self.weights is None else [self.x, self.y, self.weights]

    def map(self, view: Callable[[np.ndarray], np.ndarray]) -> "Pairs":
        x, y, weights = self
        return Pairs(x.map(view), y.map(view), None if weights is None else weights.map(view))

    def part(self, index: Any) -> "Pairs":
        return self.map(operator.itemgetter(index))

    def masked(self) -> np.ndarray | None:
        """Where any of the three is masked."""
        masks = [compact(column.masked) for column in self.columns if column.masked is not None]
        return reduce(operator.or_, masks) if masks else None

    def kept(self, skip_nan: bool) -> np.ndarray:
        """Which pairs count. Meant for a chunk."""
        masked = self.masked()
        kept = np.ones(self.shape, bool) if masked is None else ~expanded(masked, self.shape)
        if self.weights is not None:
            kept &= self.weights.reals() != 0
        for column in self.columns if skip_nan else ():
            kept &= ~np.isnan(column.reals())
        return kept


def as_pairs(x: Any, y: Any, weights: Any = None, axis: Axis = 0) -> tuple[Pairs, tuple[int, ...]]:
    """The checked pairs, and the axes along which they form a series."""
    named = {"x": as_column(x, "x", dates=True), "y": as_column(y, "y", dates=True)}
    if weights is not None:
        named["weights"] = as_column(weights, "weights")
    shapes = {name: column.values.shape for name, column in named.items()}
    for name in "xy":
        if not shapes[name]:
            raise ValueError(f"{name} must be an array of values, not a single one")
    ndim = max(map(len, shapes.values()))
    axes = _axes(axis, ndim)
    if axis is None:  # as in SciPy, arrays of one size pair up in C order, whatever their shapes
        like = max(shapes.values(), key=len)
        for name, column in named.items():
            if shapes[name] != like and column.values.size == math.prod(like):
                named[name], shapes[name] = column.map(lambda array: array.reshape(like)), like
    laid = {name: _laid_out(shape, ndim, axes) for name, shape in shapes.items()}
    shape = laid["y"]
    if len(set(laid.values())) > 1:
        lengths = [[laid[name][k] for k in axes] for name in "xy"]
        try:
            shape = np.broadcast_shapes(*laid.values())
            # Over several axes one of x and y may repeat, but they never form all combinations.
            whole = lengths.count([shape[k] for k in axes])
            fits = whole == 2 or (whole == 1 and len(axes) > 1)
        except ValueError:
            fits = False
        if not fits:
            found = ", ".join(f"{name} has shape {shape}" for name, shape in shapes.items())
            raise ValueError(
                f"{found}: they must have the same length along axis={axis}, "
                "and broadcast along the other axes"
            )
    for name, column in named.items():
        if shapes[name] != shape:
            named[name] = _broadcast(column, laid[name], shape)
    pairs = Pairs(named["x"], named["y"], named.get("weights"))
    if pairs.weights is not None:
        given = compact(pairs.weights.values)
        if given.size and not given.min() >= 0:
            refuse(pairs, ["weights"], lambda w: w < 0, "negative", "a weight is 1 / variance")
    return pairs, axes


def _axes(axis: Axis, ndim: int) -> tuple[int, ...]:
    if axis is None:
        return tuple(range(ndim))
    check_axis(axis)
    return normalize_axis_tuple(axis, ndim, "axis")


def check_axis(axis: Any) -> None:
    axes = axis if isinstance(axis, tuple | list) and axis else [axis]
    if axis is not None and not all(isinstance(one, int | np.integer) for one in axes):
        raise TypeError(f"axis must be an integer, a tuple of them or None, not {axis!r}")


def _laid_out(shape: tuple[int, ...], ndim: int, axes: tuple[int, ...]) -> tuple[int, ...]:
    """A shape with `ndim` axes: 1-D lies along the axis, and others follow NumPy's rule."""
    if len(shape) == len(axes) == 1:
        return (1,) * axes[0] + shape + (1,) * (ndim - axes[0] - 1)
    return (1,) * (ndim - len(shape)) + shape


def _broadcast(column: Column, laid: tuple[int, ...], shape: tuple[int, ...]) -> Column:
    return column.map(lambda array: expanded(array.reshape(laid), shape))


def refuse(
    pairs: Pairs,
    names: Iterable[str],
    is_bad: Callable[[np.ndarray], np.ndarray],
    fault: str,
    remedy: str,
    skip_nan: bool = False,
) -> None:
    """If a named column has bad values among the kept pairs, count them and give the first."""
    for name in names:
        column: Column = getattr(pairs, name)
        own = compact(column.values).shape  # a broadcast value counts once
        if not any(is_bad(part.reals()).any() for part in pieces(column.map(compact))):
            continue
        repeats = tuple(k for k, length in enumerate(own) if length != pairs.shape[k])
        places = np.zeros(own, bool) if repeats else None
        count, first = 0, None
        for part, flat in tiles(pairs.shape, CHUNK):
            chunk = pairs.part(part)
            bad = is_bad(getattr(chunk, name).reals()) & chunk.kept(skip_nan)
            if places is not None:
                mine = tuple(slice(1) if k in repeats else cut for k, cut in enumerate(part))
                places[mine] |= bad.any(repeats, keepdims=True)
            elif bad.any():
                count += int(bad.sum())
                first = flat.start + bad.argmax() if first is None else first
        if places is not None and places.any():
            count, first = int(places.sum()), places.argmax()
        if first is not None:
            index = np.unravel_index(first, own)
            value = "null" if column.nulls is not None and column.nulls[index] else None
            where = ", ".join(str(at) for k, at in enumerate(index) if k not in repeats)
            raise ValueError(
                f"{name} has {count} {fault} value{'s' * (count != 1)}, the first being "
                f"{value or column.values[index]} at index {where or 0}: {remedy}"
            )


def pieces(column: Column) -> Iterable[Column]:
    """A column in chunks."""
    return (column.map(operator.itemgetter(part)) for part, _ in tiles(column.values.shape, CHUNK))
