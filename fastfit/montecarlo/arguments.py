"""The arguments of a resampling call, as a statistic with its data."""

from typing import cast, get_args

import numpy as np

from fastfit.inputs.alignment import check_aligned
from fastfit.inputs.arguments import origin_of, pair_source
from fastfit.inputs.checks import check_choice
from fastfit.inputs.columns import as_column
from fastfit.inputs.source import Source
from fastfit.montecarlo.functions import Batched, Function
from fastfit.montecarlo.line import Line
from fastfit.montecarlo.sample import Sample
from fastfit.montecarlo.statistic import Statistic
from fastfit.montecarlo.summaries import Summary, SummaryName
from fastfit.montecarlo.sums import LineName
from fastfit.tidy import Origin
from fastfit.typing import Data, TimeUnit

Choice = LineName | SummaryName | Function
_LINE_NAMES, _SUMMARIES = get_args(LineName), get_args(SummaryName)


def read(
    x: Data, y: Data | None, paired: bool, choice: Choice | None, default: LineName
) -> tuple[list[Source], Choice]:
    """One source of pairs, or one for each sample; and the choice."""
    if isinstance(y, str) or callable(y):
        raise TypeError(f"y must hold data: pass statistic={getattr(y, '__name__', repr(y))}")
    paired = paired and y is not None
    choice = (default if paired else "mean") if choice is None else choice
    if not callable(choice):
        check_choice(choice, "statistic, if it is no function,", [*_LINE_NAMES, *_SUMMARIES])
        if paired and choice in _SUMMARIES:
            raise ValueError(
                f"statistic={choice!r} is not one of pairs: pass paired=False for two independent "
                "samples, or bootstrap the differences x - y"
            )
        if not paired and choice in _LINE_NAMES:
            raise ValueError(f"statistic={choice!r} is one of pairs: pass y, and paired=True")
    if not paired:
        return ([_alone(x, "x")] if y is None else _two_samples(x, y)), choice
    try:
        return [pair_source(x, y)], choice
    except ValueError as error:
        remedy = "; for two independent samples, pass paired=False" * ("same length" in str(error))
        raise ValueError(f"{error}{remedy}") from None


def _two_samples(x: Data, y: Data) -> list[Source]:
    """Their rows have nothing to do with each other, but their columns go together."""
    first, second = _alone(x, "x"), _alone(y, "y")
    if first.batch and second.batch:
        check_aligned({"x": (x, 0), "y": (y, 0)}, skip=0)
    origin = second.origin if second.origin.library else first.origin
    return [one._replace(origin=origin) for one in (first, second)]


def _alone(data: Data, title: str) -> Source:
    column = as_column(data, title, dates=True)
    if not column.shape:
        raise ValueError(f"{title} must be an array of values, not a single one")
    axes = tuple(reversed(range(len(column.shape))))
    origin = Origin() if type(data) is np.ndarray else origin_of(data, None, batch=data)
    column = column.map(np.transpose)
    return Source((column,), column.shape, (title,), origin=origin, axes=axes)


def prepared(
    sources: list[Source], choice: Choice, unit: TimeUnit = "s", *, shuffled: bool = True
) -> Line | Statistic:
    """For a permutation test if `shuffled`, and else for the bootstrap."""
    samples = [Sample(source, shuffled, unit) for source in sources]
    if callable(choice):
        values = [series.as_given() for one in samples for series in one.series]
        return Statistic(samples, values, Batched(choice, "statistic", len(values)))
    if choice in _LINE_NAMES:
        return Line(samples[0], cast(LineName, choice))
    return Summary(samples, cast(SummaryName, choice), unit, shuffled)
