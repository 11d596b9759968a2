"""Lines in trailing windows.

A series is cut into blocks of one window's length, so that each window is the end of one block plus
the start of the next. Both parts grow by adding pairs, and nothing is ever subtracted.
"""

import math
from collections.abc import Iterable

import numpy as np

from fastfit.backends import select
from fastfit.inputs.arguments import pair_source
from fastfit.inputs.checks import check_choice, whole_number
from fastfit.inputs.times import TIME_UNITS, tick_length
from fastfit.regression.rolling.batches import roll_batch
from fastfit.regression.rolling.fields import Statistic, request_for
from fastfit.regression.rolling.groups import roll_groups
from fastfit.regression.rolling.sweep import WindowOptions
from fastfit.typing import Data, Floats, TimeUnit


def rolling(
    x: Data,
    y: Data,
    window: int,
    *,
    stats: Statistic | Iterable[Statistic] = ("slope", "intercept", "rvalue"),
    axis: int = 0,
    by: Data | None = None,
    min_count: int | None = None,
    time_unit: TimeUnit = "s",
) -> dict[str, Floats]:
    """Fit a line to the last `window` rows at every row, along `axis` or within the groups `by`.

    `stats` names fields of `linregress`; each comes back as a float64 array aligned with the input.
    A pair that is masked or has NaN is skipped. Where fewer than `min_count` pairs remain (by
    default `window`), every field is NaN. Dates are measured in `time_unit`.
    """
    window = whole_number(window, "window")
    min_count = window if min_count is None else whole_number(min_count, "min_count", 1, window)
    request = request_for(stats)
    check_choice(time_unit, "time_unit", TIME_UNITS)
    if type(axis) is not int and not isinstance(axis, np.integer):
        raise TypeError(f"axis must be one integer, not {axis!r}")
    source = pair_source(x, y, by=by, axis=axis, nan_policy="omit")
    kernels = select(math.prod(source.shape))
    ticks = tuple([tick_length(c.values.dtype, time_unit)[0] for c in source.sample().columns])
    options = WindowOptions(window, min_count, request, ticks, kernels)
    out = roll_batch(source, options) if by is None else roll_groups(source, options)
    return {name: out[place] for name, place in request.places}
