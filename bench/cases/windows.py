"""Rolling fits: long and short series, batches, groups, gaps, durations and half-lives."""

import numbagg
import numpy as np
import pandas as pd
import polars as pl
import polars_ols as pls

import fastfit as ff
from bench import loops
from bench.cases.pairs import noisy_line
from bench.table import LOOP, case


def rolling_r(x, y, window, axis=0):
    return {
        "fastfit": lambda: ff.rolling(x, y, window, axis=axis, stats="rvalue")["rvalue"],
        "numbagg": lambda: numbagg.move_corr(x, y, window=window, axis=axis),
        LOOP: lambda: loops.rolling_r(x, y, window, np.empty(len(x))),
    }


def lines_by_numbagg(x, y, window):
    """Slope, intercept and r."""
    slope = numbagg.move_cov(x, y, window=window) / numbagg.move_var(x, window=window)
    intercept = numbagg.move_mean(y, window=window) - slope * numbagg.move_mean(x, window=window)
    return slope, intercept, numbagg.move_corr(x, y, window=window)


@case("rolling r, 10 million rows, window 250", peers=["numbagg", "Polars", LOOP], target=4)
def rolling_10m(rng):
    x, y = noisy_line(rng, 10_000_000)
    frame, query = pl.DataFrame({"x": x, "y": y}), pl.rolling_corr("x", "y", window_size=250)
    return {**rolling_r(x, y, 250), "Polars": lambda: frame.select(query).to_series().to_numpy()}


@case("rolling r, 10 million rows, window 1,000,000", peers=["numbagg", LOOP])
def rolling_window_1m(rng):
    return rolling_r(*noisy_line(rng, 10_000_000), 1_000_000)


@case("rolling line and r, 100 rows, window 20", peers=["numbagg"])
def rolling_100(rng):
    x, y = noisy_line(rng, 100)
    return {
        "fastfit": lambda: tuple(ff.rolling(x, y, 20).values()),
        "numbagg": lambda: lines_by_numbagg(x, y, 20),
    }


@case("rolling r, 100 rows, window 20", peers=["numbagg"])
def rolling_r_100(rng):
    return rolling_r(*noisy_line(rng, 100), 20)


@case("rolling r, 10,000 rows, window 50", peers=["numbagg"])
def rolling_10k(rng):
    return rolling_r(*noisy_line(rng, 10_000), 50)


@case("rolling r, 2,500 days by 2,000 series, time first", peers=["numbagg", LOOP])
def rolling_time_first(rng):
    x, y = noisy_line(rng, 2500, 2000)
    loop = {LOOP: lambda: loops.rolling_r_of_columns(x, y, 60, np.empty(x.shape))}
    return rolling_r(x, y, 60) | loop


@case("rolling r, 2,000 series by 2,500 days, time last", peers=["numbagg"])
def rolling_time_last(rng):
    return rolling_r(*noisy_line(rng, 2000, 2500), 60, axis=1)


@case("rolling r, 2 million rows in 1,000 groups", peers=["Polars", "numbagg"])
def rolling_groups(rng):
    x, y = noisy_line(rng, 2_000_000)
    by = rng.integers(1000, size=len(x))
    frame = pl.DataFrame({"x": x, "y": y, "by": by})
    query = pl.rolling_corr("x", "y", window_size=60).over("by")

    def in_order():
        order, found = np.argsort(by.astype(np.int16), stable=True), np.empty(len(x))
        r, counts = numbagg.move_corr(x[order], y[order], window=60), np.bincount(by)
        r[(counts.cumsum() - counts)[:, None] + np.arange(59)] = np.nan  # windows over two groups
        found[order] = r
        return found

    return {
        "fastfit": lambda: ff.rolling(x, y, 60, stats="rvalue", by=by)["rvalue"],
        "numbagg": in_order,
        "Polars": lambda: frame.select(query).to_series().to_numpy(),
    }


def weighted_r(x, y, halflife, axis=0):
    alpha = 1 - 0.5 ** (1 / halflife)
    return {
        "fastfit": lambda: ff.rolling(x, y, halflife=halflife, axis=axis, stats="rvalue")["rvalue"],
        "numbagg": lambda: numbagg.move_exp_nancorr(x, y, alpha=alpha, axis=axis),
    }


@case("exponentially weighted r, 10 million rows", peers=["numbagg"], target=2)
def weighted_10m(rng):
    return weighted_r(*noisy_line(rng, 10_000_000), 60)


@case("exponentially weighted r, 2,000 series by 2,500 days", peers=["numbagg"])
def weighted_time_last(rng):
    return weighted_r(*noisy_line(rng, 2000, 2500), 20, axis=1)


@case("rolling r over 1 hour, 2 million uneven times", peers=["pandas", LOOP])
def rolling_duration(rng):
    x, y = noisy_line(rng, 2_000_000)
    times = np.cumsum(rng.integers(20_000, size=len(x))).astype("M8[ms]")
    left, right = pd.Series(x, times), pd.Series(y, times)
    return {
        "fastfit": lambda: ff.rolling(x, y, "1h", times=times, stats="rvalue")["rvalue"],
        "pandas": lambda: left.rolling("1h").corr(right).to_numpy(),
        LOOP: lambda: loops.rolling_r_in_time(x, y, times.view(int), 3_600_000, np.empty(len(x))),
    }


def window_sums(terms, window):
    sums = np.cumsum(terms, axis=0, out=terms)
    found = sums[window - 1 :].copy()
    found[1:] -= sums[:-window]
    return found


@case("rolling_ols, 300 stocks by 2,500 days, 3 factors", peers=["polars-ols", "NumPy"], target=15)
def rolling_ols_panel(rng):
    (stocks, days), window = (300, 2500), 250
    X, y = rng.normal(size=(days, 3)), rng.normal(size=(stocks, days))
    regressors, by_day = pl.DataFrame(np.tile(X, (stocks, 1))), y.T.copy()
    frame = regressors.with_columns(y=y.ravel(), by=np.arange(stocks).repeat(days))
    query = pls.compute_rolling_least_squares(
        "y",
        *regressors.columns,
        add_intercept=True,
        mode="coefficients",
        rolling_kwargs=pls.RollingKwargs(window_size=window, min_periods=window),
    ).over("by")

    def by_polars():
        found = frame.select(query).to_series().struct.unnest().to_numpy().reshape(stocks, days, 4)
        return found[..., :3], found[..., 3]

    def by_numpy():  # the stocks share each window's inverse
        A, found = np.column_stack([X, np.ones(days)])[..., None], np.empty((days, 4, stocks))
        inverses = np.linalg.inv(window_sums(A * A.mT, window))
        np.matmul(inverses, window_sums(A * by_day[:, None], window), out=found[window - 1 :])
        found[: window - 1] = np.nan
        return found[:, :3].transpose(2, 0, 1), found[:, 3].T

    return {
        "fastfit": lambda: tuple(
            ff.rolling_ols(X, y, window, stats=("coef", "intercept")).values()
        ),
        "polars-ols": by_polars,
        "NumPy": by_numpy,
    }
