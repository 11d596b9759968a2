"""Values as distances from the centre of a fit, where its formulas lose no digits."""

from typing import Any

import numpy as np

from fastfit import doubled
from fastfit.inputs.columns import Column
from fastfit.kernels.constants import SXX, WEIGHT, X
from fastfit.states.coordinates import is_narrow, log_ratios
from fastfit.states.lines import Lines


def has_narrow_x(lines: Lines) -> bool:
    """Whether some series' x, being logarithms, differ by too little to be rounded first."""
    squares = lines.table[SXX]
    narrow = is_narrow(lines.table[X], squares, lines.table[WEIGHT]) & (squares > 0)
    return bool(narrow.any() if lines.shape else narrow)


def deviations(column: Column, centre: doubled.Doubled, tick: doubled.Doubled) -> Any:
    """The values, each counting ticks, minus a centre; long integers are not rounded first."""
    if tick[0] == 1:
        return column.reals(centre[0]) - centre[1]
    anchor = centre[0] / tick[0]
    rest = doubled.add(centre, doubled.multiply((-anchor, 0.0), tick))[0]
    return column.reals(anchor) * tick[0] - rest


def log_deviations(
    column: Column, centre: doubled.Doubled, tick: doubled.Doubled, narrow: bool
) -> Any:
    """The same for the values' logarithms."""
    if tick[0] != 1:
        centre = doubled.add(centre, (-np.log(tick[0]), 0.0))
    logs = np.log(column.reals(), dtype=np.float64)
    if not narrow:
        return logs - centre[0] - centre[1]
    anchor = np.exp(centre[0])
    rest = doubled.add(doubled.log(anchor), (-centre[0], -centre[1]))[0]
    return log_ratios(column, logs, anchor) + rest
