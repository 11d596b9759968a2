"""Labels of every kind, data frames, xarray and Dask."""

import dask.array as da
import dask.dataframe as dd
import duckdb
import numba
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import xarray as xr
import xeofs
from dask_ml.decomposition import PCA

import fastfit as ff
import fastfit.dask
import fastfit.jit
import fastfit.xarray
from bench.cases.pairs import noisy_line
from bench.table import case

ROWS = 10_000_000


def names(count):
    return np.array([f"station {k:06}" for k in range(count)])


def labelled(rng, labels, hold):
    """The mean r over the groups. Each contender has the labels in its own container."""
    x, y = noisy_line(rng, ROWS)
    codes = rng.integers(len(labels), size=ROWS)
    by = hold(labels, codes)
    column = pl.Series(labels).gather(codes)
    if isinstance(by, pd.Categorical):
        column = column.cast(pl.Enum(labels))
    frame = pl.DataFrame({"g": column, "x": x, "y": y})
    connection = duckdb.connect()
    connection.from_arrow(frame.to_arrow()).create("rows")
    query = "select avg(r) from (select corr(y, x) as r from rows group by g)"
    return {
        "fastfit": lambda: ff.linregress(x, y, by=by).rvalue.mean(),
        "Polars": lambda: frame.group_by("g").agg(r=pl.corr("x", "y"))["r"].mean(),
        "DuckDB": lambda: connection.execute(query).fetchone()[0],
    }


def labels_case(title):
    return case(f"10 million rows, {title}", peers=["Polars", "DuckDB"])


def in_pandas(labels, codes):
    return pd.Series(labels, dtype="str").take(codes)


def in_polars(labels, codes):
    return pl.Series(labels).gather(codes)


@labels_case("100 sparse integer labels")
def labels_sparse(rng):
    return labelled(rng, rng.integers(-(2**62), 2**62, 100), np.take)


@labels_case("100,000 sparse integer labels")
def labels_sparse_100k(rng):
    return labelled(rng, rng.integers(-(2**62), 2**62, 100_000), np.take)


@labels_case("100 categories")
def labels_categorical(rng):
    return labelled(rng, names(100), lambda labels, codes: pd.Categorical.from_codes(codes, labels))


@labels_case("100 string labels in NumPy")
def labels_numpy_strings(rng):
    return labelled(rng, names(100), np.take)


@labels_case("100 string labels as Python objects")
def labels_objects(rng):
    return labelled(rng, names(100), lambda labels, codes: labels.astype(object)[codes])


@labels_case("100 string labels in pandas")
def labels_pandas_strings(rng):
    return labelled(rng, names(100), in_pandas)


@labels_case("100 string labels in Polars")
def labels_polars_strings(rng):
    return labelled(rng, names(100), in_polars)


@labels_case("100,000 string labels in pandas")
def labels_pandas_strings_100k(rng):
    return labelled(rng, names(100_000), in_pandas)


@labels_case("100,000 string labels in Polars")
def labels_polars_strings_100k(rng):
    return labelled(rng, names(100_000), in_polars)


def frame_case(title):
    return case(f"{title}, against arrays", peers=["fastfit on arrays"], target=1 / 1.3)


def line_of_columns(rng, hold):
    x, y = map(hold, noisy_line(rng, 2_000_000))
    arrays = np.asarray(x), np.asarray(y)
    return {
        "fastfit": lambda: ff.linregress(x, y).slope,
        "fastfit on arrays": lambda: ff.linregress(*arrays).slope,
    }


@frame_case("line of 2 million rows in pandas")
def frame_line_pandas(rng):
    return line_of_columns(rng, pd.Series)


@frame_case("line of 2 million rows in Polars")
def frame_line_polars(rng):
    return line_of_columns(rng, pl.Series)


@frame_case("line of 2 million rows in Arrow")
def frame_line_arrow(rng):
    return line_of_columns(rng, pa.array)


@case("line of 20 million rows in 160 Polars pieces", peers=["Polars"])
def frame_line_pieces(rng):
    pieces = (pl.DataFrame(noisy_line(rng, 125_000), ["x", "y"], orient="col") for _ in range(160))
    frame = pl.concat(pieces, rechunk=False)
    return {
        "fastfit": lambda: ff.linregress(frame["x"], frame["y"]).rvalue,
        "Polars": lambda: frame.select(pl.corr("x", "y")).item(),
    }


def spread_columns(rng, rows, columns):
    return rng.normal(size=(rows, columns)) * 0.8 ** np.arange(columns)


def pca_of_table(rng, hold):
    X = np.asfortranarray(spread_columns(rng, 1_000_000, 32))
    table = hold({f"c{k}": column for k, column in enumerate(X.T)})
    return {
        "fastfit": lambda: ff.pca(table, 4).explained_variance,
        "fastfit on arrays": lambda: ff.pca(X, 4).explained_variance,
    }


@frame_case("PCA 1,000,000 x 32 in pandas")
def frame_pca_pandas(rng):
    return pca_of_table(rng, pd.DataFrame)


@frame_case("PCA 1,000,000 x 32 in Polars")
def frame_pca_polars(rng):
    return pca_of_table(rng, pl.DataFrame)


def cube_trend(rng, chunks):
    values = rng.standard_normal((480, 180, 360), np.float32)
    values[rng.random(values.shape, np.float32) < 0.05] = np.nan
    cube = xr.DataArray(values, {"time": np.arange(480.0)}, ("time", "lat", "lon"))
    cube = cube.chunk(chunks).persist() if chunks else cube
    return {
        "fastfit": lambda: fastfit.xarray.fit(cube, "time").slope.values,
        "polyfit": lambda: cube.polyfit("time", 1, skipna=True).polyfit_coefficients[0].values,
    }


@case("xarray trend, 480x180x360 with 5% NaN", peers=["polyfit"], target=25, atol=1e-8)
def xarray_trend(rng):
    return cube_trend(rng, None)


@case("xarray trend on Dask, in chunks of 12 steps", peers=["polyfit"], atol=1e-8)
def xarray_trend_dask(rng):
    return cube_trend(rng, {"time": 12})


def ocean(rng, steps, lats):
    """Twelve patterns and noise, in float32. Three cells in ten are land."""
    patterns = rng.normal(size=(12, lats, 2 * lats))
    values = np.tensordot(spread_columns(rng, steps, 12), patterns, 1).astype(np.float32)
    values += 288 + 0.1 * rng.standard_normal(values.shape, np.float32)
    values[:, rng.random(values.shape[1:]) < 0.3] = np.nan
    coords = {
        "time": np.arange(steps),
        "lat": np.linspace(-89, 89, lats),
        "lon": np.arange(2 * lats),
    }
    return xr.DataArray(values, coords)


def eofs(field):
    def ours():
        found = fastfit.xarray.pca(field, "time", 10, weights=np.cos(np.deg2rad(field.lat)))
        return found.explained_variance.values, abs(found.scores.values).max(axis=0)

    def theirs():
        model = xeofs.single.EOF(10, use_coslat=True, random_state=0).fit(field, "time")
        model.components()
        return model.explained_variance().values, abs(model.scores()).max("time").values

    return {"fastfit": ours, "xeofs": theirs}


@case("10 weighted EOFs, 480x180x360 with land", peers=["xeofs"], target=5, rtol=1e-4)
def xarray_eofs(rng):
    return eofs(ocean(rng, 480, 180))


@case("10 weighted EOFs, 1,500x72x144 with land", peers=["xeofs"], rtol=1e-4)
def xarray_eofs_long(rng):
    return eofs(ocean(rng, 1500, 72))


@case("xarray detrend, 480x180x360 with land", peers=["polyfit"], atol=1e-4)
def xarray_detrend(rng):
    field = ocean(rng, 480, 180)

    def by_polyfit():
        return field - xr.polyval(field.time, field.polyfit("time", 1).polyfit_coefficients)

    return {
        "fastfit": lambda: fastfit.xarray.detrend(field, "time").max().item(),
        "polyfit": lambda: by_polyfit().max().item(),
    }


@case("Dask PCA 4,000,000 x 32", peers=["dask-ml", "dask.array.cov"], target=3, rtol=1e-3)
def dask_pca(rng):
    X = da.from_array(spread_columns(rng, 4_000_000, 32), (250_000, 32)).persist()
    return {
        "fastfit": lambda: ff.pca(fastfit.dask.scatter(X).compute(), 4).explained_variance,
        "dask-ml": lambda: PCA(4, svd_solver="tsqr").fit(X).explained_variance_,
        "dask.array.cov": lambda: np.linalg.eigh(da.cov(X.T).compute())[0][:-5:-1],
    }


@case("Dask frame, 10 million rows, 100 groups", peers=["Dask groupby"], rtol=1e-6)
def dask_groups(rng):
    x, y = noisy_line(rng, ROWS)
    rows = pd.DataFrame({"x": x, "y": y, "g": rng.integers(100, size=ROWS)})
    frame = dd.from_pandas(rows, 8).persist()

    def from_sums():
        products = frame.assign(xx=frame.x**2, xy=frame.x * frame.y)
        mean = products.groupby("g").mean().compute().sort_index()
        return ((mean.xy - mean.x * mean.y) / (mean.xx - mean.x**2)).to_numpy()

    def from_state():
        return ff.linregress(fastfit.dask.moments(frame.x, frame.y, by=frame.g).compute()).slope

    return {"fastfit": from_state, "Dask groupby": from_sums}


@case(
    "20,000 lines of 500 points inside a user's @njit",
    peers=["Numba by hand", "Numba by hand, fastmath"],
)
def jit_lines(rng):
    x, y = noisy_line(rng, 20_000, 500)

    def by_hand(x, y):
        sum_x = sum_y = sxx = sxy = syy = 0.0
        for i in range(len(x)):
            sum_x, sum_y = sum_x + x[i], sum_y + y[i]
        mean_x, mean_y = sum_x / len(x), sum_y / len(x)
        for i in range(len(x)):
            dx, dy = x[i] - mean_x, y[i] - mean_y
            sxx, sxy, syy = sxx + dx * dx, sxy + dx * dy, syy + dy * dy
        return sxy / sxx, mean_y - sxy / sxx * mean_x, sxy / np.sqrt(sxx * syy)

    def loop(fit):
        @numba.njit
        def rows(x, y):
            found = np.empty((len(x), 3))
            for k in range(len(x)):
                found[k, 0], found[k, 1], found[k, 2] = fit(x[k], y[k])
            return found

        return lambda: rows(x, y)

    return {
        "fastfit": loop(fastfit.jit.linregress),
        "Numba by hand": loop(numba.njit(by_hand)),
        "Numba by hand, fastmath": loop(numba.njit(by_hand, fastmath=True)),
    }
