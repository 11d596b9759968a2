"""Rolling fits: long and short series, batches, groups, gaps, durations and half-lives."""

import numbagg
import numpy as np
import pandas as pd
import polars as pl
import polars_ols as pls

import fastfit as ff
from bench.table import case

# The peers' running sums drift, most in short windows.
CLOSE = {"rtol": 1e-5, "atol": 1e-5}


def noisy_line(rng, *shape):
    x = rng.normal(size=shape)
    return x, x + rng.normal(size=shape)


def rolling_r(x, y, window, axis=0, min_count=None):
    options = {"window": window, "axis": axis, "min_count": min_count}
    return {
        "fastfit": lambda: ff.rolling(x, y, stats="rvalue", **options)["rvalue"],
        "numbagg": lambda: numbagg.move_corr(x, y, **options),
    }


def lines_by_numbagg(x, y, window):
    """Slope, intercept and r."""
    slope = numbagg.move_cov(x, y, window=window) / numbagg.move_var(x, window=window)
    intercept = numbagg.move_mean(y, window=window) - slope * numbagg.move_mean(x, window=window)
    return slope, intercept, numbagg.move_corr(x, y, window=window)


@case("rolling r, 10 million rows, window 250", peers=["numbagg", "Polars"], target=4, **CLOSE)
def rolling_10m(rng):
    x, y = noisy_line(rng, 10_000_000)
    frame, query = pl.DataFrame({"x": x, "y": y}), pl.rolling_corr("x", "y", window_size=250)
    return {**rolling_r(x, y, 250), "Polars": lambda: frame.select(query).to_series().to_numpy()}


@case("rolling r, 1 million rows, window 3", peers=["numbagg"], rtol=0, atol=1e-3)
def rolling_window_3(rng):
    return rolling_r(*noisy_line(rng, 1_000_000), 3)


@case("rolling r, 10 million rows, window 1,000,000", peers=["numbagg"], **CLOSE)
def rolling_window_1m(rng):
    return rolling_r(*noisy_line(rng, 10_000_000), 1_000_000)


@case("rolling line and r, 100 rows, window 20", peers=["numbagg"], **CLOSE)
def rolling_100(rng):
    x, y = noisy_line(rng, 100)
    return {
        "fastfit": lambda: tuple(ff.rolling(x, y, 20).values()),
        "numbagg": lambda: lines_by_numbagg(x, y, 20),
    }


@case("rolling r, 100 rows, window 20", peers=["numbagg"], **CLOSE)
def rolling_r_100(rng):
    return rolling_r(*noisy_line(rng, 100), 20)


@case("rolling r, 10,000 rows, window 50", peers=["numbagg"], **CLOSE)
def rolling_10k(rng):
    return rolling_r(*noisy_line(rng, 10_000), 50)


@case("rolling r, 2,500 days by 2,000 series, time first", peers=["numbagg"], **CLOSE)
def rolling_time_first(rng):
    return rolling_r(*noisy_line(rng, 2500, 2000), 60)


@case("rolling r, 2,000 series by 2,500 days, time last", peers=["numbagg"], **CLOSE)
def rolling_time_last(rng):
    return rolling_r(*noisy_line(rng, 2000, 2500), 60, axis=1)


@case("rolling r, 5 million float32 rows, 5% NaN", peers=["numbagg"], rtol=0, atol=1e-3)
def rolling_float32_gaps(rng):
    x, y = (values.astype(np.float32) for values in noisy_line(rng, 5_000_000))
    y[rng.random(len(y)) < 0.05] = np.nan
    return rolling_r(x, y, 100, min_count=50)


@case("rolling r, 5 million rows of integers", peers=["numbagg"], **CLOSE)
def rolling_integers(rng):
    return rolling_r(*rng.integers(1000, size=(2, 5_000_000)), 100)


@case("rolling r, 2 million rows in 1,000 groups", peers=["Polars"], **CLOSE)
def rolling_groups(rng):
    x, y = noisy_line(rng, 2_000_000)
    by = rng.integers(1000, size=len(x))
    frame = pl.DataFrame({"x": x, "y": y, "by": by})
    query = pl.rolling_corr("x", "y", window_size=60).over("by")
    return {
        "fastfit": lambda: ff.rolling(x, y, 60, stats="rvalue", by=by)["rvalue"],
        "Polars": lambda: frame.select(query).to_series().to_numpy(),
    }


@case("rolling slope and its error, 2 million rows", peers=["numbagg"], **CLOSE)
def rolling_errors(rng):
    x, y = noisy_line(rng, 2_000_000)

    def by_numbagg():
        variance = numbagg.move_var(x, window=60)
        slope = numbagg.move_cov(x, y, window=60) / variance
        return slope, np.sqrt((numbagg.move_var(y, window=60) / variance - slope**2) / 58)

    return {
        "fastfit": lambda: tuple(ff.rolling(x, y, 60, stats=("slope", "stderr")).values()),
        "numbagg": by_numbagg,
    }


@case("rolling r at an offset of 1e9, 2 million rows", peers=["numbagg", "pandas"], **CLOSE)
def rolling_offset(rng):
    """The peers must be given the data without the offset, or their answers are noise."""
    x, y = (values + 1e9 for values in noisy_line(rng, 2_000_000))
    return {
        "fastfit": lambda: ff.rolling(x, y, 60, stats="rvalue")["rvalue"],
        "numbagg": lambda: numbagg.move_corr(x - x[0], y - y[0], window=60),
        "pandas": lambda: pd.Series(x - x[0]).rolling(60).corr(pd.Series(y - y[0])).to_numpy(),
    }


@case("rolling r of values near 1e160, 2 million rows", peers=["numbagg"], **CLOSE)
def rolling_huge_values(rng):
    """The peer must be given scaled data, or its squares overflow."""
    x, y = (values * 1e160 for values in noisy_line(rng, 2_000_000))
    return {
        "fastfit": lambda: ff.rolling(x, y, 60, stats="rvalue")["rvalue"],
        "numbagg": lambda: numbagg.move_corr(x / abs(x).max(), y / abs(y).max(), window=60),
    }


def weighted_r(x, y, halflife, axis=0):
    alpha = 1 - 0.5 ** (1 / halflife)
    return {
        "fastfit": lambda: ff.rolling(x, y, halflife=halflife, axis=axis, stats="rvalue")["rvalue"],
        "numbagg": lambda: numbagg.move_exp_nancorr(x, y, alpha=alpha, axis=axis),
    }


@case("exponentially weighted r, 10 million rows", peers=["numbagg"], target=2, **CLOSE)
def weighted_10m(rng):
    return weighted_r(*noisy_line(rng, 10_000_000), 60)


@case("exponentially weighted r, 2,000 series by 2,500 days", peers=["numbagg"], **CLOSE)
def weighted_time_last(rng):
    return weighted_r(*noisy_line(rng, 2000, 2500), 20, axis=1)


@case("exponentially weighted betas, 2,500 days by 3,000 stocks", peers=["numbagg"], **CLOSE)
def weighted_betas(rng):
    market, returns = rng.normal(size=2500), rng.normal(size=(2500, 3000))
    returns[5:][rng.random((2495, 3000)) < 0.05] = np.nan
    options = {"alpha": 1 - 0.5 ** (1 / 60), "axis": 0}

    def by_numbagg():
        x = market[:, None] + 0 * returns
        covariance = numbagg.move_exp_nancov(x, returns, **options)
        return covariance / numbagg.move_exp_nanvar(x, **options)

    return {
        "fastfit": lambda: ff.rolling(market, returns, halflife=60, stats="slope")["slope"],
        "numbagg": by_numbagg,
    }


@case("rolling r over 1 hour, 2 million uneven times", peers=["pandas"], **CLOSE)
def rolling_duration(rng):
    x, y = noisy_line(rng, 2_000_000)
    times = np.cumsum(rng.integers(20_000, size=len(x))).astype("M8[ms]")
    left, right = pd.Series(x, times), pd.Series(y, times)
    return {
        "fastfit": lambda: ff.rolling(x, y, "1h", times=times, stats="rvalue")["rvalue"],
        "pandas": lambda: left.rolling("1h").corr(right).to_numpy(),
    }


def rolling_betas(X, y, window, by, fit):
    """polars-ols takes the data in long form. Both fit all coefficients, and show the first."""
    frame = pl.DataFrame(X).with_columns(y=y, by=by)
    query = pls.compute_rolling_least_squares(
        "y",
        *frame.columns[:-2],
        add_intercept=True,
        mode="coefficients",
        rolling_kwargs=pls.RollingKwargs(window_size=window, min_periods=window),
    )
    query = query if by is None else query.over("by")
    return {
        "fastfit": fit,
        "polars-ols": lambda: frame.select(query).to_series().struct[0].to_numpy(),
    }


@case("rolling_ols, 300 stocks by 2,500 days, 3 factors", peers=["polars-ols"], target=15, **CLOSE)
def rolling_ols_panel(rng):
    X, y = rng.normal(size=(2500, 3)), rng.normal(size=(300, 2500))
    long = np.tile(X, (300, 1)), y.ravel(), 250, np.arange(300).repeat(2500)
    return rolling_betas(*long, lambda: ff.rolling_ols(X, y, 250)["coef"][..., 0].ravel())


@case("rolling_ols, the same panel in long form", peers=["polars-ols"], **CLOSE)
def rolling_ols_groups(rng):
    X, y = rng.normal(size=(750_000, 3)), rng.normal(size=750_000)
    by = np.tile(np.arange(300), 2500)
    return rolling_betas(X, y, 250, by, lambda: ff.rolling_ols(X, y, 250, by=by)["coef"][:, 0])


@case("rolling_ols, 300,000 x 10, window 2,000", peers=["polars-ols"], **CLOSE)
def rolling_ols_wide(rng):
    X, y = rng.normal(size=(300_000, 10)), rng.normal(size=300_000)
    return rolling_betas(X, y, 2000, None, lambda: ff.rolling_ols(X, y, 2000)["coef"][:, 0])
