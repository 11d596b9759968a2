"""The lines of one span: a fast pass, and another only where that was not good enough."""

from typing import NamedTuple

import numpy as np

from fastfit.inputs.pairs import pieces
from fastfit.inputs.tiling import compact
from fastfit.kernels.contract.pairs import SUSPECT
from fastfit.states.coordinates import Coordinates, Recipe
from fastfit.states.lines import Lines
from fastfit.states.spans import Span

_ORDINARY = 2.0**-150, 2.0**150  # sums of such values, however weighted, stay in range


class Findings(NamedTuple):
    lines: Lines
    maybe_nan: bool
    nonpositive: bool


def careful_lines(span: Span, recipe: Recipe) -> Findings:
    """The kernels see to offsets, outliers and tight fits. This sees to range and to rounding."""
    coordinates = Coordinates(recipe, span.pairs)
    with np.errstate(all="ignore"):
        suspect = bool(span.fold(coordinates.floats, span.direct) & SUSPECT)
        if suspect and (axes := [k for k in coordinates.scalable() if _has_extremes(span, k)]):
            coordinates.exponents = _peak_exponents(span, axes)
            span.fold(coordinates.floats)
        if coordinates.anchor_narrow(Lines(span.table)):
            span.fold(coordinates.floats)
        return Findings(coordinates.restore(span.table), suspect, coordinates.met_nonpositive)


def _has_extremes(span: Span, axis: int) -> bool:
    """A quick look, which spares series of zeros or of NaN the slow survey."""
    for piece in pieces(span.pairs.columns[axis].map(compact)):
        sizes = np.abs(piece.values)
        if ((sizes < _ORDINARY[0]) & (sizes > 0)).any() or (sizes > _ORDINARY[1]).any():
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
