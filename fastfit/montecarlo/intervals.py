"""Bootstrap confidence intervals for a line's slope, intercept and r."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from fastfit.inputs.checks import check_choice, real_number, whole_number
from fastfit.memory import reserve
from fastfit.montecarlo.jackknife import acceleration
from fastfit.montecarlo.resamples import fill_distribution
from fastfit.montecarlo.sample import Sample
from fastfit.montecarlo.schedule import MOST_REPEATS
from fastfit.montecarlo.seeds import draw_key
from fastfit.montecarlo.tally import SCALE, SECOND, tally_series
from fastfit.results import ConfidenceInterval, Result

_METHODS = {"percentile": "percentile", "basic": "basic", "bca": "BCa"}
_TIE = 1e-14  # relative differences below this are rounding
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
    bootstrap_distribution: np.ndarray

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "confidence_interval": self.confidence_interval._asdict()}


def bootstrap(
    x: Any,
    y: Any,
    statistic: str = "slope",
    *,
    n_resamples: int = 9999,
    confidence_level: float = 0.95,
    method: str = "BCa",
    rng: Any = None,
    time_unit: str = "s",
) -> BootstrapResult:
    """A confidence interval for the "slope", "intercept" or "rvalue", by resampling the pairs.

    `method` is "percentile", "basic" or "BCa". Masked rows are skipped.
    """
    check_choice(statistic, "statistic", ("slope", "intercept", "rvalue"))
    method = _METHODS.get(method.lower(), method) if isinstance(method, str) else method
    check_choice(method, "method", _METHODS.values())
    tail = (1 - real_number(confidence_level, "confidence_level", above=0, below=1)) / 2
    count = whole_number(n_resamples, "n_resamples", most=MOST_REPEATS)
    # The last four places take the summary, so that all is converted to the user's units at once.
    values = reserve((count + 4,), f"n_resamples={count:,}", "ask for fewer", copies=2)
    distribution, sample = values[:count], Sample(x, y, time_unit)
    fill_distribution(sample, statistic, draw_key(sample.kernels, rng), distribution)

    observed, ordered = sample.statistic(statistic, sample.sums).item(), distribution.copy()
    ordered.sort()
    if math.isnan(ordered.item(-1)):
        ordered = ordered[: ordered.searchsorted(np.nan)]
    low = high = deviation = math.nan
    if kept := len(ordered):
        levels = [tail, 1 - tail]
        if method == "BCa":
            levels = _corrected(tail, _rank(ordered, observed), acceleration(sample, statistic))
        low, high = _quantile(ordered, levels[0]), _quantile(ordered, levels[1])
        if method == "basic":
            low, high = 2 * observed - high, 2 * observed - low
        if kept > 1:
            found = tally_series(sample.kernels, ordered)
            deviation = found.item(SCALE) * math.sqrt(found.item(SECOND) * kept / (kept - 1))

    values[count:] = observed, low, high, deviation
    sample.to_units(statistic, values)
    return BootstrapResult(
        statistic=values[-4],
        confidence_interval=ConfidenceInterval(values[-3], values[-2]),
        standard_error=values[-1],
        n=np.int64(sample.n),
        n_degenerate=np.int64(count - kept),
        bootstrap_distribution=distribution,
    )


def _quantile(ordered: np.ndarray, level: float) -> float:
    place = level * (len(ordered) - 1)
    below, above = ordered.item(math.floor(place)), ordered.item(math.ceil(place))
    return float(below + (above - below) * (place % 1))


def _rank(ordered: np.ndarray, observed: float) -> float:
    """The share of the values below `observed`, ties counting half; never quite 0 or 1."""
    slack = _TIE * (abs(observed) + _quantile(ordered, 0.6) - _quantile(ordered, 0.4))
    twice = ordered.searchsorted(observed - slack) + ordered.searchsorted(observed + slack, "right")
    return min(max(int(twice), 1), 2 * len(ordered) - 1) / (2 * len(ordered))


def _corrected(tail: float, rank: float, accelerated: float) -> list[float]:
    """BCa's levels: Efron and Tibshirani, "An Introduction to the Bootstrap", equation 14.10."""
    bias, z = _normal_quantile(rank), _normal_quantile(tail)
    # Past its pole the formula would jump to the other end of the distribution.
    return [
        math.erfc(-(bias + shifted / max(1 - accelerated * shifted, 1e-300)) / math.sqrt(2)) / 2
        for shifted in (bias + z, bias - z)
    ]
