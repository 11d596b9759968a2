"""Values as distances from the centre of a fit, where its formulas lose no digits."""

import numpy as np

from fastfit import double_double
from fastfit.inputs.columns import Column
from fastfit.kernels.constants import SXX, WEIGHT, X
from fastfit.states.pairs import PairState
from fastfit.states.pairs.coordinates import LOG_BITS, is_narrow, log_ratios
from fastfit.typing import Floats


def has_narrow_x(state: PairState) -> bool:
    """Whether some series' x, being logarithms, differ by too little to be rounded first."""
    squares = state.table[SXX]
    narrow = is_narrow(state.table[X], squares, state.table[WEIGHT], LOG_BITS) & (squares > 0)
    return bool(narrow.any())


def deviations(
    column: Column, centre: double_double.DoubleDouble, tick: double_double.DoubleDouble
) -> Floats:
    """The values, each counting ticks, minus a centre; long integers are not rounded first."""
    if tick[0] == 1:
        gaps = column.reals(centre[0])
        gaps -= centre[1]
        return gaps
    shift = centre[0] / tick[0]
    rest = double_double.add(centre, double_double.multiply((-shift, 0.0), tick))[0]
    return np.asarray(column.reals(shift) * tick[0] - rest)


def log_deviations(
    column: Column,
    centre: double_double.DoubleDouble,
    tick: double_double.DoubleDouble,
    narrow: bool,
) -> Floats:
    """The same for the values' logarithms."""
    if tick[0] != 1:
        centre = double_double.add(centre, (-np.log(tick[0]), 0.0))
    logs = np.log(column.reals(), dtype=np.float64)
    if not narrow:
        return np.asarray(logs - centre[0] - centre[1])
    shift = np.exp(centre[0])
    rest = double_double.add(double_double.log(shift), (-centre[0], -centre[1]))[0]
    return np.asarray(log_ratios(column, logs, shift) + rest)
