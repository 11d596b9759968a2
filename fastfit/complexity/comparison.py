"""Compare two implementations, or two versions of one, by Student's t on the logarithms of times.

The noise is estimated twice, and the wider interval counts:

- between instances. A column of times is one observation, since a disturbed run slows every size
  at once. The two sides combine by Welch's rule.
- between sizes, from the residuals of the log ratios about a smooth curve. This sees what the
  rounds of one process share. Repeated files show that themselves, and need no such estimate.

What moves all the times in a file alike is in neither, so a lone pair of files is allowed a drift.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from fastfit.complexity.metrics import Metric
from fastfit.complexity.series import ODD_FACTOR, Case, check_arguments, least_shown, odd_runs
from fastfit.complexity.timings import Timings
from fastfit.inputs.checks import real_number
from fastfit.results import ConfidenceInterval, Result
from fastfit.typing import Floats

Table = tuple[Floats, Floats]  # sizes, and a row of runs for each

RISK_SPENT = 0.6  # of the risk; the rest pays for the choice of curve, crossings and heavy tails
DRIFT = 0.02  # the least standard deviation of the log ratio of two runs of the same code...
SHARED = 0.5  # ...and its variance over that of one size: a noisy machine drifts more
ROUNDS = 5  # the fewest that a harness is taken to have summarised
FEWEST_SIZES = 3  # to tell the noise from
MOST_TERMS = 6  # of the curve, a polynomial in log n...
CHANCE = 0.005  # ...which gains terms only if noise would explain their gain this rarely
ROUNDING = 1e-12
UNKNOWN = ConfidenceInterval(np.float64(0), np.float64(np.inf))


class Comparison(Result):
    """`ratio` is a's time over b's at each of `sizes`: above 1, b is faster.

    `overall` is their geometric mean, and `faster` is the side that it favours, or None if its
    interval holds 1. `crossover` is the size at which the lead last changes hands, or None unless
    each side clearly leads somewhere. Intervals reach from 0 to infinity where nothing shows the
    noise. `advice` says what to collect when there is neither a winner nor a crossing.
    `dropped` holds the sizes that either lacks runs of, or is None.
    """

    _shown = (
        *("sizes", "ratio", "ratio_interval", "overall", "overall_interval", "faster"),
        *("crossover", "crossover_interval", "dropped", "advice"),
    )

    sizes: Floats
    ratio: Floats
    ratio_interval: ConfidenceInterval = UNKNOWN
    overall_interval: ConfidenceInterval = UNKNOWN
    faster: Literal["a", "b"] | None
    crossover: np.float64 | None
    crossover_interval: ConfidenceInterval | None = None
    dropped: tuple[float, ...] | None = None
    advice: str | None = None
    parameter: str = "n"
    metric: Metric = "time"

    @property
    def overall(self) -> np.float64:
        return np.float64(np.exp(np.log(self.ratio).mean()))


class _Side(NamedTuple):
    sizes: Floats
    logs: Floats
    errors: Floats  # by size and instance: a row's sum of squares is the variance of its log
    df: Floats  # degrees of freedom, by size


class _Noise(NamedTuple):
    """Of the log ratio at each size and, last, of their mean."""

    variance: Floats
    df: Floats | float


def compare(
    a: Timings, b: Timings, *, case: Case = "average", confidence_level: float = 0.95
) -> Comparison:
    """Compare over the range that both cover, interpolating a size that only one of them has.

    Parameters
    ----------
    a, b : Timings
        The two series.
    case : {"average", "best", "worst"}
        Which time of each size counts.
    confidence_level : float
        Of the intervals.

    Returns
    -------
    Comparison
        With a's time over b's as `ratio` and `overall`, and `faster` and `crossover`.

    Examples
    --------
    >>> from fastfit import complexity
    >>> a = complexity.Timings([10, 100], [[2.0, 2.1, 1.9], [20, 21, 19]])
    >>> b = complexity.Timings([10, 100], [[1.0, 1.05, 0.95], [10, 10.5, 9.5]])
    >>> found = complexity.compare(a, b)
    >>> print(found.faster, round(found.overall, 2))
    b 2.0
    """
    check_arguments(a, case, "a")
    check_arguments(b, case, "b")
    real_number(confidence_level, "confidence_level", 0, 1)
    if a.metric != b.metric:
        raise ValueError(f"a holds {a.words.unit} and b {b.words.unit}: measure both alike")

    files = max(a.files, b.files)
    tables = [_runs(each, files) for each in (a, b)]
    if case == "average" and files <= 1:
        tables = _undisturbed(tables)
    first, second = (_side(sizes, runs, case, files) for sizes, runs in tables)
    sizes = np.union1d(first.sizes, second.sizes)
    for side in (first, second):
        sizes = sizes[(side.sizes[0] <= sizes) & (sizes <= side.sizes[-1])]
    if not len(sizes):
        raise ValueError(
            f"a covers the sizes {a.sizes[0]} to {a.sizes[-1]} and b {b.sizes[0]} to "
            f"{b.sizes[-1]}: time both over a common range"
        )
    measured = min(np.isin(side.sizes, sizes).sum() for side in (first, second))
    first, second = _at(sizes, first), _at(sizes, second)
    x, lead = _axis(sizes), first.logs - second.logs

    noises = _between_instances(first, second)
    if measured >= FEWEST_SIZES and not (files > 1 and noises):
        noises.append(_between_sizes(x, lead, measured))
    if not noises and (a.spread or b.spread):  # a time may be as far off as one of its rounds
        noises.append(_Noise(np.full(len(sizes) + 1, a.spread**2 + b.spread**2), 2 * ROUNDS - 2))
    drift = 0.0
    if files == 1 and a.metric == "time":
        visible = max((each.variance[:-1].mean() for each in noises), default=0.0)
        drift = math.sqrt(max(DRIFT**2, SHARED * visible))

    risk = 1 - confidence_level
    margin = _margin(noises, drift, risk, len(sizes))
    joint = _margin(noises, drift, risk / len(sizes), len(sizes))
    crossover, crossover_interval = _crossing(x, lead, margin[:-1], np.abs(lead) > joint[:-1])
    mean = lead.mean()
    faster = None if abs(mean) <= margin[-1] else "b" if mean > 0 else "a"
    advice = None if faster or crossover else _advice(margin[-1])
    return Comparison(
        sizes=sizes,
        ratio=np.exp(lead),
        ratio_interval=_interval(lead, margin[:-1]),
        overall_interval=_interval(mean, margin[-1]),
        faster=faster,
        crossover=crossover,
        crossover_interval=crossover_interval,
        dropped=tuple(sorted({*a.dropped, *b.dropped})) or None,
        advice=advice,
        parameter=a.parameter,
        metric=a.metric,
    )


def _runs(timings: Timings, files: int) -> Table:
    kept = timings.resolved
    least = 1.0 if timings.metric == "memory" else least_shown(timings)
    runs = np.maximum(timings.times[kept], least)
    if timings.files == 1 < files:  # against repeated files, its rounds are one instance
        runs = np.nanmedian(runs, axis=1, keepdims=True)
    return timings.sizes[kept].astype(float), runs


def _undisturbed(tables: list[Table]) -> list[Table]:
    """Without accidentally slow runs. If slow runs are usual on one side, both keep theirs."""
    cleaned = []
    for sizes, runs in tables:
        odd = odd_runs(runs, (~np.isnan(runs)).sum(1))
        if odd is None and (runs > ODD_FACTOR * np.nanmedian(runs, 1, keepdims=True)).any():
            return tables
        cleaned.append((sizes, runs if odd is None else np.where(odd, np.nan, runs)))
    return cleaned


def _side(sizes: Floats, runs: Floats, case: Case, files: int) -> _Side:
    """The log of each size's time, and each instance's part in its error."""
    logs, counts = np.log(runs), (~np.isnan(runs)).sum(1)
    if files > 1:  # the geometric mean, in which a disturbed file weighs less
        means = np.nanmean(logs, axis=1)
        deviations = logs - means[:, None]
    else:
        means = np.log(np.nanmean(runs, axis=1))
        deviations = np.expm1(logs - means[:, None])
    centres = {"best": np.nanmin(logs, axis=1), "average": means, "worst": np.nanmax(logs, axis=1)}
    # A mean gains from all its runs; an extreme is about as uncertain as one.
    divisors = np.maximum(counts - 1, 1) * (counts if case == "average" else 1)
    errors = np.nan_to_num(deviations) / np.sqrt(divisors)[:, None]
    # A size with one run is taken to be as noisy as the noisiest.
    noisiest = np.argmax((errors**2).sum(1) * counts + (counts > 1))
    errors[counts == 1] = errors[noisiest] * math.sqrt(counts[noisiest])
    df = np.where(counts == 1, counts[noisiest], counts) - 1.0
    return _Side(sizes, centres[case], errors, df)


def _axis(sizes: Floats) -> Floats:
    """log n, with size 0 at half of the next."""
    least = sizes[sizes > 0].min(initial=sizes.max() + 1)
    return np.asarray(np.log(np.maximum(sizes, least / 2)))


def _at(sizes: Floats, side: _Side) -> _Side:
    """`side` at other sizes, along straight lines on logarithmic axes."""
    x = _axis(np.concatenate([sizes, side.sizes]))
    place = np.interp(x[: len(sizes)], x[len(sizes) :], np.arange(len(side.sizes)))
    left, right, share = np.floor(place).astype(int), np.ceil(place).astype(int), place % 1
    logs = (1 - share) * side.logs[left] + share * side.logs[right]
    nearest = np.where(share < 0.5, left, right)
    return _Side(sizes, logs, side.errors[nearest], side.df[nearest])


def _between_instances(a: _Side, b: _Side) -> list[_Noise]:
    repeated = [side for side in (a, b) if side.df.all()]
    if not repeated:
        return []
    variance = np.array([(np.vstack([s.errors, s.errors.mean(0)]) ** 2).sum(1) for s in repeated])
    df = np.array([np.append(side.df, np.median(side.df)) for side in repeated])
    if len(repeated) == 1:  # the lone instance is as noisy as each of the other side's
        return [_Noise(variance[0] * (df[0] + 2), df[0])]
    variance += ROUNDING**2
    return [_Noise(variance.sum(0), variance.sum(0) ** 2 / (variance**2 / df).sum(0))]


def _between_sizes(x: Floats, lead: Floats, measured: int) -> _Noise:
    """The residual variance about a polynomial whose degree is chosen by F tests."""
    from scipy.special import betaincinv

    basis = np.linalg.qr(np.vander(x - x.mean(), min(measured - 1, MOST_TERMS), True)).Q
    squares = ((lead[:, None] - np.cumsum(basis * (lead @ basis), axis=1)) ** 2).sum(0)
    chosen = [1]  # the terms, when at most 1, 2, ... are allowed
    for more in range(2, len(squares) + 1):
        terms = chosen[-1]
        share = betaincinv((measured - more) / 2, (more - terms) / 2, CHANCE)
        chosen.append(more if squares[more - 1] < share * squares[terms - 1] else terms)
    # The mean gets a line at most: a curve could bend to the accident that moved the mean.
    counts = np.append(np.full(len(x), chosen[-1]), chosen[1])
    variance = squares[counts - 1] / len(x) * measured / (measured - counts)
    variance[-1] /= measured
    # Interpolation hides up to half of the variance.
    return _Noise(variance * (1 if measured == len(x) else 2), measured - counts)


def _margin(noises: list[_Noise], drift: float, risk: float, sizes: int) -> Floats:
    """Half the width of the interval at each size and, last, of the overall one."""
    from scipy.special import ndtri, stdtrit

    widths = [-stdtrit(df, RISK_SPENT * risk / 2) * np.sqrt(variance) for variance, df in noises]
    widest = np.max(widths or [np.full(sizes + 1, np.inf)], axis=0)
    return np.asarray(np.hypot(widest, ndtri(risk / 2) * drift) + ROUNDING)


def _interval(log: Floats, margin: Floats) -> ConfidenceInterval:
    with np.errstate(over="ignore"):
        ends = np.exp([log - margin, log + margin])
    ends.setflags(write=False)
    return ConfidenceInterval(*ends)


def _crossing(
    x: Floats, lead: Floats, margin: Floats, clear: np.ndarray
) -> tuple[np.float64, ConfidenceInterval] | tuple[None, None]:
    """Between the last two clear leads that differ: where the ratio and its band's edges pass 1."""
    if not (clear & (lead > 0)).any() or not (clear & (lead < 0)).any():
        return None, None
    ahead = lead * np.sign(lead[clear][-1])
    start = np.flatnonzero(clear & (ahead < 0))[-1]
    stop = start + np.flatnonzero(clear[start:])[1] + 1

    def passing(curve: Floats, which: int) -> np.float64:
        i = start + np.flatnonzero(np.diff(curve[start:stop] > 0))[which]
        return np.float64(np.exp(np.interp(0, curve[i : i + 2], x[i : i + 2])))

    band = ConfidenceInterval(passing(ahead + margin, 0), passing(ahead - margin, -1))
    return passing(ahead, -1), band


def _advice(margin: float) -> str:
    if math.isinf(margin):
        return "nothing shows how large the noise is: repeat each run, five times or more"
    return (
        f"the noise could hide a factor of {np.exp(min(margin, 99)):.3g}: repeat both runs in "
        "turns; four times as many halve the interval"
    )
