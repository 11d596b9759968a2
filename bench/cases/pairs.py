"""Lines, correlations and growth laws: single, batched, grouped and streamed."""

from operator import attrgetter

import duckdb
import numpy as np
import polars as pl
import xarray as xr
from scipy import special, stats

import fastfit as ff
from bench import loops
from bench.table import LOOP, case

LINE = ("slope", "intercept", "rvalue")
line_of_sums = loops.line_of_sums.py_func  # for arrays of sums


def noisy_line(rng, *shape, noise=1.0):
    x = rng.normal(size=shape)
    return x, 2 * x + 1 + noise * rng.normal(size=shape)


def polars_corr(x, y, left="x", right="y"):
    frame, query = pl.DataFrame({"x": x, "y": y}), pl.corr(left, right)
    return lambda: frame.select(query).item()


def sums(x, y):
    """Along the last axis, and without a copy."""
    ones = np.ones(x.shape[-1])
    return len(ones), x @ ones, y @ ones, np.vecdot(x, x), np.vecdot(x, y), np.vecdot(y, y)


def blocked_r(x, y, prepare=lambda values: values, block=8192):
    """A block at a time, so that the five sums find it in the cache."""
    total, ones = np.zeros(6), np.ones(block)
    for start in range(0, len(x), block):
        a, b = (prepare(values[start : start + block]) for values in (x, y))
        total += len(a), a @ ones[: len(a)], b @ ones[: len(a)], a @ a, a @ b, b @ b
    return line_of_sums(*total)[2]


def single(x, y):
    """Only r is read: Polars has one call for it, and would need more passes for the line."""
    return {
        "fastfit": lambda: ff.linregress(x, y).rvalue,
        "Polars": polars_corr(x, y),
        "NumPy": lambda: blocked_r(x, y),
        LOOP: lambda: loops.r(x, y),
    }


SINGLE = ["Polars", "NumPy", LOOP]


@case("line, 100 points", peers=["np.polyfit", "SciPy", "NumPy"], target=4)
def line_100(rng):
    x, y = noisy_line(rng, 100)
    line = attrgetter("slope", "intercept")

    def by_hand():
        mean = x.sum() / len(x)
        dx = x - mean
        slope = (dx @ y) / (dx @ dx)
        return slope, y.sum() / len(y) - slope * mean

    return {
        "fastfit": lambda: line(ff.linregress(x, y)),
        "np.polyfit": lambda: tuple(np.polyfit(x, y, 1)),
        "SciPy": lambda: line(stats.linregress(x, y)),
        "NumPy": by_hand,
    }


@case("r of a line, 100,000 points", peers=SINGLE, target=4)
def line_100k(rng):
    return single(*noisy_line(rng, 100_000))


@case("r of a line, 20 million points", peers=SINGLE, target=2.5)
def line_20m(rng):
    return single(*noisy_line(rng, 20_000_000))


# Polars rounds its answer to float32.
@case("r of a line, 10 million float32", peers=["Polars", LOOP], rough={"Polars": 1e-7})
def line_float32(rng):
    return single(*(values.astype("f4") for values in noisy_line(rng, 10_000_000)))


@case("r of a line, 10 million points, near-perfect fit", peers=SINGLE)
def line_tight(rng):
    return single(*noisy_line(rng, 10_000_000, noise=1e-9))


@case("r of a line, 10 million points, 5% missing", peers=["Polars", LOOP])
def line_gaps(rng):
    x, y = noisy_line(rng, 10_000_000)
    y[rng.random(len(y)) < 0.05] = np.nan
    return {
        "fastfit": lambda: ff.linregress(x, y, nan_policy="omit").rvalue,
        "Polars": polars_corr(x, pl.Series(y, nan_to_null=True)),
        LOOP: lambda: loops.r_with_gaps(x, y),
    }


@case("r and p, 1,000 points", peers=["SciPy", "NumPy"])
def pearson_1000(rng):
    x, y = noisy_line(rng, 1000, noise=20)

    def by_hand():
        r = line_of_sums(*sums(x, y))[2]
        return r, two_sided(r, len(x))

    return {
        "fastfit": lambda: tuple(ff.pearsonr(x, y)),
        "SciPy": lambda: tuple(stats.pearsonr(x, y)),
        "NumPy": by_hand,
    }


@case("r of a power fit, 20 million points", peers=["Polars", "NumPy"], target=5)
def power_20m(rng):
    x, y = map(np.exp, noisy_line(rng, 20_000_000))
    return {
        "fastfit": lambda: ff.powerfit(x, y).rvalue,
        "Polars": polars_corr(x, y, pl.col("x").log(), pl.col("y").log()),
        "NumPy": lambda: blocked_r(x, y, np.log),
    }


def batch(x, y):
    def centred():
        dx, dy = (values - values.mean(1, keepdims=True) for values in (x, y))
        sxx, sxy, syy = (np.einsum("ki,ki->k", a, b) for a, b in ((dx, dx), (dx, dy), (dy, dy)))
        return sxy / sxx, sxy / np.sqrt(sxx * syy)

    return {
        "fastfit": lambda: attrgetter("slope", "rvalue")(ff.linregress(x, y, axis=1)),
        "NumPy": centred,
        "NumPy, raw sums": lambda: line_of_sums(*sums(x, y))[::2],
        LOOP: lambda: loops.slope_and_r_of_rows(x, y),
    }


BATCH = ["NumPy", "NumPy, raw sums", LOOP]


@case("200,000 lines of 100 points: slope, r", peers=BATCH, target=10)
def batch_200k(rng):
    return batch(*noisy_line(rng, 200_000, 100))


def two_sided(r, n):
    return 2 * special.stdtr(n - 2, -np.abs(r) * np.sqrt((n - 2) / (1 - r * r)))


@case("200,000 lines with p-values and errors", peers=["SciPy", "NumPy", LOOP], target=16)
def batch_inference(rng):
    x, y = noisy_line(rng, 200_000, 100, noise=10)
    everything = attrgetter(*LINE, "pvalue", "stderr", "intercept_stderr")

    def by_hand(n, sx, sy, sxx, sxy, syy):
        slope, intercept, r = line_of_sums(n, sx, sy, sxx, sxy, syy)
        stderr = np.sqrt((1 - r * r) * (n * syy - sy * sy) / (n * sxx - sx * sx) / (n - 2))
        return slope, intercept, r, two_sided(r, n), stderr, stderr * np.sqrt(sxx / n)

    return {
        "fastfit": lambda: everything(ff.linregress(x, y, axis=1)),
        "SciPy": lambda: everything(stats.linregress(x, y, axis=1)),
        "NumPy": lambda: by_hand(*sums(x, y)),
        LOOP: lambda: by_hand(*loops.sums_of_rows(x, y)),
    }


@case("1 million lines of 5 points", peers=BATCH)
def batch_short(rng):
    return batch(*noisy_line(rng, 1_000_000, 5))


@case("30 lines of 50 points", peers=BATCH[:2])
def batch_tiny(rng):
    return batch(*noisy_line(rng, 30, 50))


def cube_with_gaps(rng):
    values = rng.standard_normal((480, 180, 360), np.float32)
    values[rng.random(values.shape, np.float32) < 0.05] = np.nan
    return np.arange(480.0), values


def masked_sums(t, cube):
    """By matrix products, a latitude at a time."""
    powers, found = t ** np.arange(3)[:, None], []
    for slab in np.moveaxis(cube, 1, 0):
        gaps, y = np.isnan(slab), slab.astype(float)
        y[gaps] = 0
        (n, sx, sxx), (sy, sxy) = powers @ ~gaps, powers[:2] @ y
        found.append((n, sx, sy, sxx, sxy, np.einsum("ij,ij->j", y, y)))
    return np.moveaxis(found, 1, 0)


@case(
    "r in a float32 cube 480x180x360, 5% NaN",
    peers=["xarray corr", "NumPy", LOOP],
    target=45,
    rough={"xarray corr": 1e-6},  # it adds in float32
)
def cube(rng):
    t, y = cube_with_gaps(rng)
    times, values = xr.DataArray(t.astype("f4"), dims="t"), xr.DataArray(y, dims=("t", "a", "b"))
    return {
        "fastfit": lambda: ff.linregress(t, y, nan_policy="omit").rvalue,
        "xarray corr": lambda: xr.corr(times, values, "t").values,
        "NumPy": lambda: line_of_sums(*masked_sums(t, y))[2],
        LOOP: lambda: line_of_sums(*loops.sums_of_cells(t, y))[2],
    }


SQL = {"slope": "regr_slope(y, x)", "intercept": "regr_intercept(y, x)", "rvalue": "corr(y, x)"}


def grouped(x, y, labels, fields=("rvalue",)):
    """The fields of each group, in the order of the labels. Polars gives only r."""
    frame, database = pl.DataFrame({"x": x, "y": y, "g": labels}), duckdb.connect()
    database.from_arrow(frame.to_arrow()).create("t")
    query = f"select {', '.join(SQL[name] for name in fields)} from t group by g order by g"
    return {
        "fastfit": lambda: attrgetter(*fields)(ff.linregress(x, y, by=labels)),
        "DuckDB": lambda: tuple(database.sql(query).fetchnumpy().values()),
        "Polars": lambda: frame.group_by("g").agg(pl.corr("x", "y")).sort("g")["x"],
    }


def binned_sums(x, y, labels):
    return np.array([np.bincount(labels, terms) for terms in (None, x, y, x * x, x * y, y * y)])


def numbered(rng, labels, fields=("rvalue",)):
    """Labels from 0 up can index a table, which peers by hand may take for granted."""
    (x, y), count = noisy_line(rng, len(labels)), labels.max() + 1

    def chosen(sums):
        line = line_of_sums(*sums)
        return tuple(line[LINE.index(name)] for name in fields)

    return grouped(x, y, labels, fields) | {
        "NumPy": lambda: chosen(binned_sums(x, y, labels)),
        LOOP: lambda: chosen(loops.sums_of_groups(x, y, labels, count)),
    }


GROUPED = ["Polars", "DuckDB", "NumPy", LOOP]


@case("line and r, 10 million rows, 100 groups", peers=["DuckDB", "NumPy", LOOP], target=8)
def groups_100(rng):
    return numbered(rng, rng.integers(0, 100, 10_000_000), LINE)


@case("r, 10 million rows, 100,000 groups", peers=GROUPED, target=12)
def groups_100k(rng):
    return numbered(rng, rng.integers(0, 100_000, 10_000_000))


@case("r, 6 million rows, 1 million groups", peers=GROUPED)
def groups_1m(rng):
    return numbered(rng, rng.permutation(6_000_000) // 6)


@case("r, 1,000 rows, 10 groups", peers=GROUPED[:3])
def groups_tiny(rng):
    return numbered(rng, rng.integers(0, 10, 1000))


@case("line and r, stream of 1,000 updates of 1,000 rows", peers=["NumPy"])
def stream(rng):
    chunks = list(zip(*noisy_line(rng, 1000, 1000), strict=True))

    def fastfit():
        state = ff.Moments()
        for x, y in chunks:
            state.update(x, y)
        return attrgetter(*LINE)(ff.linregress(state))

    def numpy():
        ones = np.ones(1000)
        rows = [(len(x), x @ ones, y @ ones, x @ x, x @ y, y @ y) for x, y in chunks]
        return line_of_sums(*np.sum(rows, axis=0))

    return {"fastfit": fastfit, "NumPy": numpy}
