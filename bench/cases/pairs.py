"""Lines, correlations and growth laws: single, batched, grouped and streamed."""

import duckdb
import numpy as np
import polars as pl
import xarray as xr
from scipy import stats

import fastfit as ff
from bench.table import case


def noisy_line(rng, *shape, noise=1.0):
    x = rng.normal(size=shape)
    return x, 2 * x + 1 + noise * rng.normal(size=shape)


def r_and_slope(x, y, **options):
    fit = ff.linregress(x, y, **options)
    return fit.rvalue, fit.slope


def slope_and_r(x, y, **options):
    fit = ff.linregress(x, y, **options)
    return fit.slope, fit.rvalue


def polars_corr(x, y, left="x", right="y"):
    frame, query = pl.DataFrame({"x": x, "y": y}), pl.corr(left, right)
    return lambda: frame.select(query).item()


def by_hand(x, y, axis):
    """Slope and r from centred copies, with einsum for the products."""
    dx, dy = (np.moveaxis(v - v.mean(axis, keepdims=True), axis, -1) for v in (x, y))
    sxx, sxy, syy = (np.einsum("...i,...i", a, b) for a, b in ((dx, dx), (dx, dy), (dy, dy)))
    return sxy / sxx, sxy / np.sqrt(sxx * syy)


def single(x, y):
    return {
        "fastfit": lambda: r_and_slope(x, y),
        "Polars": polars_corr(x, y),
        "NumPy": lambda: np.corrcoef(x, y)[0, 1],
    }


@case("line and r, 100 points", peers=["np.polyfit", "SciPy"], target=4)
def line_100(rng):
    x, y = noisy_line(rng, 100)
    return {
        "fastfit": lambda: slope_and_r(x, y),
        "np.polyfit": lambda: np.polyfit(x, y, 1)[0],
        "SciPy": lambda: stats.linregress(x, y).slope,
    }


@case("line and r, 100,000 points", peers=["Polars", "NumPy"], target=4)
def line_100k(rng):
    return single(*noisy_line(rng, 100_000))


@case("line and r, 20 million points", peers=["Polars", "NumPy"], target=2.5)
def line_20m(rng):
    return single(*noisy_line(rng, 20_000_000))


@case("line and r, 1,234,567 points", peers=["Polars", "NumPy"])
def line_odd(rng):
    return single(*noisy_line(rng, 1_234_567))


@case("line, 10 million float32", peers=["Polars", "NumPy"], rtol=1e-5)
def line_float32(rng):
    return single(*(values.astype("f4") for values in noisy_line(rng, 10_000_000)))


@case("line, 10 million int32", peers=["Polars", "NumPy"])
def line_int32(rng):
    return single(*((1000 * values).astype("i4") for values in noisy_line(rng, 10_000_000)))


@case("line, 10 million nanosecond timestamps", peers=["Polars"])
def line_timestamps(rng):
    ticks = 1_700_000_000 * 10**9 + 10**6 * np.arange(10_000_000)
    y = np.linspace(0, 1, len(ticks)) + rng.normal(size=len(ticks))
    dates = ticks.view("M8[ns]")
    return {"fastfit": lambda: r_and_slope(dates, y), "Polars": polars_corr(ticks, y)}


@case("line, 10 million points, near-perfect fit", peers=["Polars", "NumPy"])
def line_tight(rng):
    return single(*noisy_line(rng, 10_000_000, noise=1e-9))


@case("line, two strided columns of 3 million", peers=["Polars", "NumPy"])
def line_strided(rng):
    x, y, _ = np.column_stack([*noisy_line(rng, 3_000_000), np.zeros(3_000_000)]).T
    return single(x, y) | {"Polars": lambda: polars_corr(x, y)()}


@case("line, 10 million points, 5% missing", peers=["Polars"])
def line_gaps(rng):
    x, y = noisy_line(rng, 10_000_000)
    y[rng.random(len(y)) < 0.05] = np.nan
    return {
        "fastfit": lambda: r_and_slope(x, y, nan_policy="omit"),
        "Polars": polars_corr(x, pl.Series(y, nan_to_null=True)),
    }


@case("weighted line, 3 million points", peers=["NumPy"])
def line_weighted(rng):
    x, y = noisy_line(rng, 3_000_000)
    w = rng.uniform(0.5, 2, len(x))

    def numpy():
        dx = x - w @ x / w.sum()
        return (w * dx) @ y / ((w * dx) @ dx)

    return {"fastfit": lambda: slope_and_r(x, y, weights=w), "NumPy": numpy}


@case("r and p, 1,000 points", peers=["SciPy"])
def pearson_1000(rng):
    x, y = noisy_line(rng, 1000, noise=20)
    return {
        "fastfit": lambda: tuple(ff.pearsonr(x, y)),
        "SciPy": lambda: tuple(stats.pearsonr(x, y)),
    }


@case("power fit, 20 million points", peers=["Polars"], target=5)
def power_20m(rng):
    x, y = map(np.exp, noisy_line(rng, 20_000_000))
    return {
        "fastfit": lambda: ff.powerfit(x, y).rvalue,
        "Polars": polars_corr(x, y, pl.col("x").log(), pl.col("y").log()),
    }


@case("power fit, 50 points", peers=["np.polyfit"])
def power_50(rng):
    x, y = map(np.exp, noisy_line(rng, 50))
    return {
        "fastfit": lambda: ff.powerfit(x, y).k,
        "np.polyfit": lambda: np.polyfit(np.log(x), np.log(y), 1)[0],
    }


@case("exponential fit, 5 million points", peers=["Polars"])
def exponential_5m(rng):
    x, y = noisy_line(rng, 5_000_000)
    y = np.exp(y)
    return {
        "fastfit": lambda: ff.expfit(x, y).rvalue,
        "Polars": polars_corr(x, y, right=pl.col("y").log()),
    }


def batch(x, y, axis):
    return {"fastfit": lambda: slope_and_r(x, y, axis=axis), "NumPy": lambda: by_hand(x, y, axis)}


@case("200,000 lines of 100 points: slope, r", peers=["NumPy"], target=10)
def batch_200k(rng):
    return batch(*noisy_line(rng, 200_000, 100), axis=1)


@case("200,000 lines with p-values and errors", peers=["SciPy"], target=16)
def batch_inference(rng):
    x, y = noisy_line(rng, 200_000, 100, noise=10)

    def everything(fit):
        return (*fit, fit.intercept_stderr)

    return {
        "fastfit": lambda: everything(ff.linregress(x, y, axis=1)),
        "SciPy": lambda: everything(stats.linregress(x, y, axis=1)),
    }


@case("1 million lines of 5 points", peers=["NumPy"], rtol=1e-6)
def batch_short(rng):
    return batch(*noisy_line(rng, 1_000_000, 5), axis=1)


@case("30 lines of 50 points", peers=["NumPy"])
def batch_tiny(rng):
    return batch(*noisy_line(rng, 30, 50), axis=1)


@case("3 columns of 2 million rows", peers=["NumPy"])
def batch_narrow(rng):
    return batch(*noisy_line(rng, 2_000_000, 3), axis=0)


@case("middle axis of 300x101x333", peers=["NumPy"])
def batch_middle(rng):
    return batch(*noisy_line(rng, 300, 101, 333), axis=1)


@case("float32 cube 480x180x360, 5% NaN", peers=["xarray corr"], target=45, rtol=0, atol=1e-5)
def cube(rng):
    t, y = np.arange(480, dtype="f4"), rng.standard_normal((480, 180, 360), "f4")
    y[rng.random(y.shape) < 0.05] = np.nan
    times, values = xr.DataArray(t, dims="t"), xr.DataArray(y, dims=("t", "lat", "lon"))
    return {
        "fastfit": lambda: r_and_slope(t, y, nan_policy="omit"),
        "xarray corr": lambda: xr.corr(times, values, "t").values,
    }


def grouped(x, y, labels):
    frame, database = pl.DataFrame({"x": x, "y": y, "g": labels}), duckdb.connect()
    database.from_arrow(frame.to_arrow()).create("t")
    query = "select corr(y, x), regr_slope(y, x), regr_intercept(y, x) from t group by g order by g"

    def fastfit():
        fit = ff.linregress(x, y, by=labels)
        return fit.rvalue, fit.slope, fit.intercept

    return {
        "fastfit": fastfit,
        "DuckDB": lambda: tuple(database.sql(query).fetchnumpy().values()),
        "Polars": lambda: frame.group_by("g").agg(pl.corr("x", "y")).sort("g")["x"].to_numpy(),
    }


@case("10 million rows, 100 groups", peers=["DuckDB", "Polars"], target=8)
def groups_100(rng):
    return grouped(*noisy_line(rng, 10_000_000), rng.integers(0, 100, 10_000_000))


@case("10 million rows, 100,000 groups", peers=["DuckDB", "Polars"], target=12)
def groups_100k(rng):
    return grouped(*noisy_line(rng, 10_000_000), rng.integers(0, 100_000, 10_000_000))


@case("5 million rows, 3 sorted groups", peers=["DuckDB", "Polars"])
def groups_sorted(rng):
    return grouped(*noisy_line(rng, 5_000_000), np.sort(rng.integers(0, 3, 5_000_000)))


@case("6 million rows, 1 million groups", peers=["DuckDB", "Polars"], rtol=1e-6, atol=1e-9)
def groups_1m(rng):
    return grouped(*noisy_line(rng, 6_000_000), rng.permutation(6_000_000) // 6)


@case("5 million rows, 1,000 near-perfect groups", peers=["DuckDB", "Polars"])
def groups_tight(rng):
    return grouped(*noisy_line(rng, 5_000_000, noise=1e-7), rng.integers(0, 1000, 5_000_000))


@case("1,000 rows, 10 groups", peers=["DuckDB", "Polars"])
def groups_tiny(rng):
    return grouped(*noisy_line(rng, 1000), rng.integers(0, 10, 1000))


@case("stream of 1,000 updates of 1,000 rows", peers=["NumPy"])
def stream(rng):
    chunks = list(zip(*noisy_line(rng, 1000, 1000), strict=True))

    def fastfit():
        state = ff.Moments()
        for x, y in chunks:
            state.update(x, y)
        return ff.linregress(state).slope

    def numpy():  # Chan's merge of centred sums
        n = mean_x = mean_y = sxx = sxy = syy = 0.0
        for x, y in chunks:
            new_x, new_y = x.sum() / len(x), y.sum() / len(x)
            dx, dy, gap_x, gap_y = x - new_x, y - new_y, new_x - mean_x, new_y - mean_y
            share = len(x) / (n + len(x))
            sxx += dx @ dx + n * share * gap_x * gap_x
            sxy += dx @ dy + n * share * gap_x * gap_y
            syy += dy @ dy + n * share * gap_y * gap_y
            n, mean_x, mean_y = n + len(x), mean_x + share * gap_x, mean_y + share * gap_y
        return sxy / sxx

    return {"fastfit": fastfit, "NumPy": numpy}
