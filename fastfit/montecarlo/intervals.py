"""Bootstrap confidence intervals for a line's slope, intercept and r."""

import math
from statistics import NormalDist
from typing import Any, Literal, get_args

import numpy as np

from fastfit.inputs.checks import check_choice, real_number, whole_number
from fastfit.memory import reserve
from fastfit.montecarlo.jackknife import acceleration
from fastfit.montecarlo.resamples import fill_distribution
from fastfit.montecarlo.sample import Sample
from fastfit.montecarlo.schedule import MOST_REPEATS
from fastfit.montecarlo.seeds import Seed, draw_key
from fastfit.montecarlo.sums import Statistic
from fastfit.montecarlo.tally import stderr_of, tally
from fastfit.montecarlo.ties import ROUNDINGS, tie_slack
from fastfit.results import ConfidenceInterval, Result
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


def bootstrap(
    x: Data,
    y: Data,
    statistic: Statistic = "slope",
    *,
    n_resamples: int = 9999,
    confidence_level: float = 0.95,
    method: Method = "BCa",
    rng: Seed = None,
    time_unit: TimeUnit = "s",
) -> BootstrapResult:
    """A confidence interval for the "slope", "intercept" or "rvalue", by resampling the pairs.

    `method` is "percentile", "basic" or "BCa". Masked rows are skipped.
    """
    check_choice(statistic, "statistic", get_args(Statistic))
    method = _METHODS.get(method.lower(), method) if isinstance(method, str) else method
    check_choice(method, "method", _METHODS.values())
    tail = (1 - real_number(confidence_level, "confidence_level", above=0, below=1)) / 2
    count = whole_number(n_resamples, "n_resamples", most=MOST_REPEATS)
    distribution = reserve((count,), f"n_resamples={count:,}", "ask for fewer", copies=3)
    sample = Sample(x, y, time_unit)
    fill_distribution(sample, statistic, draw_key(rng), distribution)

    observed, ordered = sample.statistic(statistic, sample.sums).item(), np.sort(distribution)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    low = high = deviation = math.nan
    if (kept := len(ordered)) > 1:
        deviation = float(stderr_of(tally(ordered))) * math.sqrt(kept)
    if kept:
        levels = [tail, 1 - tail]
        if method == "BCa":
            slack = tie_slack(observed, _blur(sample, statistic), deviation)
            rank = _rank(ordered, observed, slack)
            levels = _corrected(tail, rank, acceleration(sample, statistic))
        low, high = _quantile(ordered, levels[0]), _quantile(ordered, levels[1])
        if method == "basic":
            low, high = 2 * observed - high, 2 * observed - low

    estimate, *ends = sample.in_units(statistic, np.array([observed, low, high]))
    return BootstrapResult(
        statistic=estimate,
        confidence_interval=ConfidenceInterval(*ends),
        standard_error=sample.in_units(statistic, np.array([deviation]), is_spread=True)[0],
        n=np.int64(sample.n),
        n_degenerate=np.int64(count - kept),
        bootstrap_distribution=sample.in_units(statistic, distribution),
    )


def _blur(sample: Sample, statistic: Statistic) -> float:
    """How far rounding may move the statistic: as far as r, times what a change of r is worth."""
    (mean_x, sx), (_, sy) = sample.moments()
    worth = {"rvalue": 1, "slope": sy / sx, "intercept": sy * (1 + abs(mean_x) / sx)}
    return (sample.blur() + ROUNDINGS) * worth[statistic]


def _quantile(ordered: Floats, level: float) -> float:
    place = level * (len(ordered) - 1)
    below, above = ordered.item(math.floor(place)), ordered.item(math.ceil(place))
    return float(below + (above - below) * (place % 1))


def _rank(ordered: Floats, observed: float, slack: float) -> float:
    """The share of the values below `observed`, ties counting half; never quite 0 or 1."""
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
