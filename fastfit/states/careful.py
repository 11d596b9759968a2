"""The lines of one span: a fast pass, and another only where that was not good enough."""

import numpy as np

from fastfit.inputs.pairs import pieces
from fastfit.inputs.tiling import compact
from fastfit.kernels.constants import COUNT, SUSPECT, WEIGHT, X, Y
from fastfit.states.coordinates import Coordinates, Recipe
from fastfit.states.lines import Lines
from fastfit.states.spans import Span


def careful_lines(span: Span, recipe: Recipe) -> tuple[Lines, bool]:
    """The lines, and whether some value had no logarithm.

    The kernels see to offsets, outliers and tight fits. This sees to range and to rounding.
    """
    coordinates = Coordinates(recipe, span.pairs)
    with np.errstate(all="ignore"):
        suspect = bool(span.fold(coordinates.floats, span.direct) & SUSPECT)
        axes = coordinates.scalable() if suspect else []
        if any(_has_extremes(span, axis) for axis in axes):
            coordinates.exponents = _peak_exponents(span, axes)
            span.fold(coordinates.floats)
        if coordinates.anchor_narrow(Lines(span.table)):
            span.fold(coordinates.floats)
        return coordinates.restore(span.table), coordinates.met_nonpositive


def _has_extremes(span: Span, axis: int) -> bool:
    """Whether x, y or the weights are out of range. Series of zeros or NaN only look that way."""
    lines = Lines(span.table.compress(span.table[COUNT] > 0, axis=1))
    size = np.abs(lines.table[(X, Y, WEIGHT)[axis]])
    if axis < 2:
        size += np.sqrt(lines.squares(axis) / lines.table[WEIGHT])
    if (np.isfinite(size) & (size > 0) & (np.abs(np.frexp(size)[1]) > 190)).any():
        return True
    vanished, broken = (size == 0).any(), not np.isfinite(size).all()
    for values, *_ in pieces(span.pairs.columns[axis].map(compact)) if vanished or broken else ():
        if vanished and np.count_nonzero(np.abs(values) < 2.0**-300) > np.count_nonzero(
            values == 0
        ):
            return True
        if broken and max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) > 2.0**300:  # noqa: SIM102
            if np.count_nonzero(np.abs(values) > 2.0**300) > np.count_nonzero(np.isinf(values)):
                return True
    return False


def _peak_exponents(span: Span, axes: list[int]) -> np.ndarray:
    """The binary exponent of each series' largest kept x, y and weight; 0 off the given axes."""
    count = span.table.shape[1]
    peaks = np.zeros((3, count))
    for chunk in span.chunks():
        series = np.broadcast_to(chunk.series(), chunk.pairs.shape)
        kept = chunk.pairs.kept(skip_nan=True) & (series >= 0) & (series < count)
        for axis in axes:
            np.maximum.at(
                peaks[axis], series[kept], np.abs(chunk.pairs.columns[axis].reals()[kept])
            )
    return np.frexp(peaks)[1]
