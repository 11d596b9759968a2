"""Bootstrap confidence intervals of any statistic."""

import math
from collections.abc import Iterable
from statistics import NormalDist
from typing import Any, Literal

import numpy as np

from fastfit.inputs.checks import check_choice, real_number, whole_number
from fastfit.inputs.times import TIME_UNITS
from fastfit.memory import reserve
from fastfit.montecarlo.arguments import Choice, prepared, read
from fastfit.montecarlo.rounding import spread_of
from fastfit.montecarlo.schedule import MOST_REPEATS
from fastfit.montecarlo.seeds import Seed, draw_key
from fastfit.montecarlo.tally import SCALE, pooled, stderr_of, tally
from fastfit.results import ConfidenceInterval, Result
from fastfit.tidy import Keys
from fastfit.typing import Data, Floats, TimeUnit

Method = Literal["percentile", "basic", "BCa", "bca"]
_METHODS: dict[str, Method] = {"percentile": "percentile", "basic": "basic", "bca": "BCa"}
_normal_quantile = NormalDist().inv_cdf


class BootstrapResult(Result):
    """SciPy's fields, the observed `statistic`, and how many resamples had none."""

    _shown = (
        *("statistic", "confidence_interval", "standard_error"),
        *("n", "n_degenerate", "bootstrap_distribution"),
    )
    statistic: np.float64
    confidence_interval: ConfidenceInterval
    standard_error: np.float64
    n: np.int64
    n_degenerate: np.int64  # these are NaN in the distribution, and have no say in the rest
    bootstrap_distribution: Floats

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "confidence_interval": self.confidence_interval._asdict()}

    def _table(self) -> tuple[list[Keys], dict[str, object]]:
        low, high = self.confidence_interval
        ends = {"confidence_interval_low": low, "confidence_interval_high": high}
        return [], {"statistic": self.statistic, **ends, **self._fields_of(())}


def bootstrap(
    x: Data,
    y: Data | None = None,
    statistic: Choice | None = None,
    *,
    paired: bool = True,
    n_resamples: int = 9999,
    confidence_level: float = 0.95,
    method: Method = "BCa",
    rng: Seed = None,
    time_unit: TimeUnit = "s",
) -> BootstrapResult:
    """A confidence interval for a statistic of one sample, of pairs, or of two samples.

    Parameters
    ----------
    x, y : array_like
        1-D. Masked rows are skipped.
    statistic : str or callable, optional
        Of pairs "slope" (the default), "intercept" or "rvalue". Otherwise "mean" (the default),
        "median" or "std"; with `y`, that of x less that of y. Or a function `f(x)` or `f(x, y)`.
    paired : bool
        Whether x and y are resampled as pairs, or each on its own.
    n_resamples : int
    confidence_level : float
    method : {"BCa", "percentile", "basic"}
    rng : int or numpy.random.Generator, optional
    time_unit : str
        What dates and durations are measured in.

    Returns
    -------
    BootstrapResult
        With `statistic`, `confidence_interval`, `standard_error` and `bootstrap_distribution`.

    Examples
    --------
    >>> found = bootstrap([2, 3, 5, 7, 11, 13, 17], statistic="median", rng=0)
    >>> [float(end) for end in found.confidence_interval]
    [3.0, 13.0]
    """
    method = _METHODS.get(method.lower(), method) if isinstance(method, str) else method
    check_choice(method, "method", _METHODS.values())
    check_choice(time_unit, "time_unit", TIME_UNITS)
    tail = (1 - real_number(confidence_level, "confidence_level", above=0, below=1)) / 2
    count = whole_number(n_resamples, "n_resamples", most=MOST_REPEATS)
    distribution = reserve((count,), f"n_resamples={count:,}", "ask for fewer", copies=2)
    sources, choice = read(x, y, paired, statistic, "slope")
    chosen, key = prepared(sources, choice, time_unit, shuffled=False), draw_key(rng)
    chosen.resample(key, distribution)

    observed, ordered = chosen.observed, np.sort(distribution)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    low = high = deviation = math.nan
    if (kept := len(ordered)) > 1:
        deviation = float(stderr_of(tally(ordered))) * math.sqrt(kept)
    if kept and (method == "percentile" or math.isfinite(observed)):
        levels = [tail, 1 - tail]
        if method == "BCa":
            rank = _rank(ordered, observed, chosen.slack(spread_of(ordered, observed)))
            levels = _corrected(tail, rank, acceleration(chosen.left_out(key, count)))
        low, high = _quantile(ordered, levels[0]), _quantile(ordered, levels[1])
        if method == "basic":
            low, high = 2 * observed - high, 2 * observed - low
    del ordered  # so that no third array of this length is held

    estimate, *ends = chosen.in_units(np.array([observed, low, high]))
    return BootstrapResult(
        statistic=estimate,
        confidence_interval=ConfidenceInterval(*ends),
        standard_error=chosen.in_units(np.array([deviation]), is_spread=True)[0],
        n=np.int64(sum(sample.n for sample in chosen.samples)),
        n_degenerate=np.int64(count - kept),
        bootstrap_distribution=chosen.in_units(distribution),
        _origin=sources[0].origin,
    )


def _quantile(ordered: Floats, level: float) -> float:
    place = level * (len(ordered) - 1)
    below, above = ordered.item(math.floor(place)), ordered.item(math.ceil(place))
    return float(
        below if math.isinf(below) or not place % 1 else below + (above - below) * (place % 1)
    )


def _rank(ordered: Floats, observed: float, slack: float) -> float:
    """The share of the values below `observed`, ties counting half; never quite 0 or 1."""
    twice = ordered.searchsorted(observed - slack) + ordered.searchsorted(observed + slack, "right")
    return min(max(int(twice), 1), 2 * len(ordered) - 1) / (2 * len(ordered))


def acceleration(left_out: list[Iterable[Floats]]) -> float:
    """sum(d^3) / (6 sum(d^2)^1.5), d being the mean of the leave-one-out values less each.

    Efron and Tibshirani, equation 14.15. Two samples add their sums, with d times (n - 1) / n. A
    row without which there is no statistic has no say.
    """
    tallies = [pooled(map(tally, chunks)).tolist() for chunks in left_out]
    tallies = [found for found in tallies if found[SCALE] > 0]
    squares = cubes = 0.0
    for size, _, scale, second, third, _ in tallies:
        unit = scale / max(found[SCALE] for found in tallies) * (size - 1) / size
        squares, cubes = squares + size * second * unit**2, cubes - size * third * unit**3
    return float(cubes / (6 * squares**1.5)) if squares > 0 else 0.0


def _corrected(tail: float, rank: float, accelerated: float) -> list[float]:
    """BCa's levels: Efron and Tibshirani, "An Introduction to the Bootstrap", equation 14.10."""
    bias, z = _normal_quantile(rank), _normal_quantile(tail)
    # Past its pole the formula would jump to the other end of the distribution.
    return [
        math.erfc(-(bias + shifted / max(1 - accelerated * shifted, 1e-300)) / math.sqrt(2)) / 2
        for shifted in (bias + z, bias - z)
    ]
