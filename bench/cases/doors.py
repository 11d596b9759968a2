"""Labels of every kind, data frames, xarray and Dask."""

import dask
import dask.array as da
import dask.dataframe as dd
import numba
import numpy as np
import pandas as pd
import polars as pl
import xarray as xr
import xeofs
from scipy import linalg

import fastfit as ff
import fastfit.dask
import fastfit.jit
import fastfit.xarray
from bench import loops
from bench.cases.matrices import leading, of_result
from bench.cases.pairs import cube_with_gaps, grouped, line_of_sums, masked_sums, noisy_line
from bench.table import LOOP, case, unsigned

ROWS = 10_000_000


def names(count):
    return np.array([f"station {k:06}" for k in range(count)])


def labelled(rng, labels):
    return grouped(*noisy_line(rng, ROWS), labels[rng.integers(len(labels), size=ROWS)])


@case("r, 10 million rows, 100 sparse integer labels", peers=["DuckDB", "Polars"])
def labels_sparse(rng):
    return labelled(rng, rng.integers(-(2**62), 2**62, 100))


@case("r, 10 million rows, 100 string labels in Polars", peers=["DuckDB", "Polars"])
def labels_polars_strings(rng):
    return labelled(rng, pl.Series(names(100)))


@case("r, 10 million rows, 100,000 string labels in pandas", peers=["DuckDB", "Polars"])
def labels_pandas_strings_100k(rng):
    return labelled(rng, pd.Series(names(100_000), dtype="str"))


@case("r of a line, 20 million rows in 160 Polars pieces", peers=["Polars"])
def frame_line_pieces(rng):
    pieces = (pl.DataFrame(noisy_line(rng, 125_000), ["x", "y"], orient="col") for _ in range(160))
    frame = pl.concat(pieces, rechunk=False)
    return {
        "fastfit": lambda: ff.linregress(frame["x"], frame["y"]).rvalue,
        "Polars": lambda: frame.select(pl.corr("x", "y")).item(),
    }


def spread_columns(rng, rows, columns):
    return rng.normal(size=(rows, columns)) * 0.8 ** np.arange(columns)


@case("xarray trend, 480x180x360 with 5% NaN", peers=["polyfit", "NumPy", LOOP], target=25)
def xarray_trend(rng):
    t, values = cube_with_gaps(rng)
    cube = xr.DataArray(values, {"time": t}, ("time", "lat", "lon"))

    def ours():
        fit = fastfit.xarray.fit(cube, "time")
        return fit.slope, fit.intercept

    return {
        "fastfit": ours,
        "polyfit": lambda: tuple(cube.polyfit("time", 1, skipna=True).polyfit_coefficients),
        "NumPy": lambda: line_of_sums(*masked_sums(t, values))[:2],
        LOOP: lambda: line_of_sums(*loops.sums_of_cells(t, values))[:2],
    }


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


def eofs(field, k=10):
    """The variances, scores and patterns."""
    areas, steps = np.cos(np.deg2rad(field.lat)), len(field)

    def ours():
        found = fastfit.xarray.pca(field, "time", k, weights=areas)
        return found.explained_variance, found.scores, found.components

    def by_xeofs():
        model = xeofs.single.EOF(k, use_coslat=True, random_state=0).fit(field, "time")
        return model.explained_variance(), model.scores().T, model.components()

    def by_hand():  # from the products of the time steps
        table = field.values.reshape(steps, -1)
        sea, patterns = ~np.isnan(table[0]), np.full((k, table.shape[1]), np.nan)
        anomalies = table.compress(sea, axis=1)
        anomalies -= anomalies.mean(axis=0, dtype=float).astype(np.float32)
        anomalies *= np.sqrt(areas.values, dtype=np.float32).repeat(len(field.lon))[sea]
        last = (steps - k, steps - 1)
        values, vectors = leading(*linalg.eigh(anomalies @ anomalies.T, subset_by_index=last))
        patterns[:, sea] = vectors / np.sqrt(values)[:, None] @ anomalies
        scores = vectors.T * np.sqrt(values)
        return values / (steps - 1), scores, patterns.reshape(k, *field.shape[1:])

    return {"fastfit": ours, "xeofs": by_xeofs, "NumPy": by_hand}


# xeofs has a randomised solver, and NumPy stays in the data's float32.
EOFS = {"peers": ["xeofs", "NumPy"], "rough": {"xeofs": 2e-6, "NumPy": 5e-5}, "compared": unsigned}


@case("10 weighted EOFs, 480x180x360 with land", target=5, **EOFS)
def xarray_eofs(rng):
    return eofs(ocean(rng, 480, 180))


@case("10 weighted EOFs, 1,500x72x144 with land", **EOFS)
def xarray_eofs_long(rng):
    return eofs(ocean(rng, 1500, 72))


# fastfit rounds its answer to the data's float32, and NumPy works in it.
@case(
    "xarray detrend, 480x180x360 with land",
    peers=["polyfit", "NumPy"],
    rough={"polyfit": 1e-7, "NumPy": 1e-5},
)
def xarray_detrend(rng):
    field = ocean(rng, 480, 180)

    def by_polyfit():
        return field - xr.polyval(field.time, field.polyfit("time", 1).polyfit_coefficients)

    def by_hand():  # land is NaN throughout, and stays so
        basis = np.linalg.qr(np.vander(field.time.values, 2))[0].astype(np.float32)
        left = (field.values - field.values[0]).reshape(len(field), -1)
        left -= basis @ (basis.T @ left)
        return left.reshape(field.shape)

    return {
        "fastfit": lambda: fastfit.xarray.detrend(field, "time"),
        "polyfit": by_polyfit,
        "NumPy": by_hand,
    }


def summed(function, pieces):
    return sum(dask.compute(*map(dask.delayed(function), pieces)))


@case(
    "Dask PCA 4,000,000 x 32",
    peers=["dask.array.cov", "NumPy on Dask"],
    target=3,
    compared=unsigned,
)
def dask_pca(rng):
    n = 4_000_000
    X = da.from_array(spread_columns(rng, n, 32), (250_000, 32)).persist()

    def products(block):
        return np.vstack([np.ones(len(block)) @ block, block.T @ block])

    def by_hand():
        total = summed(products, X.to_delayed().ravel())
        return leading(*np.linalg.eigh((total[1:] - np.outer(total[0], total[0]) / n) / (n - 1)), 4)

    return {
        "fastfit": lambda: of_result(ff.pca(fastfit.dask.scatter(X).compute(), 4)),
        "dask.array.cov": lambda: leading(*np.linalg.eigh(da.cov(X.T).compute()), 4),
        "NumPy on Dask": by_hand,
    }


@case("Dask frame, 10 million rows, 100 groups", peers=["Dask groupby", "NumPy on Dask"])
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

    def binned(part):
        x, y, labels = part.x.values, part.y.values, part.g.values
        return np.array([np.bincount(labels, terms) for terms in (None, x, y, x * x, x * y)])

    def by_hand():
        n, sx, sy, sxx, sxy = summed(binned, frame.to_delayed())
        return (n * sxy - sx * sy) / (n * sxx - sx * sx)

    return {"fastfit": from_state, "Dask groupby": from_sums, "NumPy on Dask": by_hand}


@case(
    "20,000 lines of 500 points inside a user's @njit",
    peers=[f"{LOOP}, two passes", LOOP],
)
def jit_lines(rng):
    """Every contender is a Numba function in the same loop on one thread."""
    x, y = noisy_line(rng, 20_000, 500)

    @loops.serial
    def two_passes(x, y):
        sum_x = sum_y = sxx = sxy = syy = 0.0
        for i in range(len(x)):
            sum_x, sum_y = sum_x + x[i], sum_y + y[i]
        mean_x, mean_y = sum_x / len(x), sum_y / len(x)
        for i in range(len(x)):
            dx, dy = x[i] - mean_x, y[i] - mean_y
            sxx, sxy, syy = sxx + dx * dx, sxy + dx * dy, syy + dy * dy
        return sxy / sxx, mean_y - sxy / sxx * mean_x, sxy / np.sqrt(sxx * syy)

    @loops.serial
    def one_pass(x, y):
        return loops.line_of_sums(*loops.sums(x, y))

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
        f"{LOOP}, two passes": loop(two_passes),
        LOOP: loop(one_pass),
    }
