"""Peers that a user compiles with Numba: plain loops on every core, for the one case at hand.

They check nothing, and take raw sums in one pass, which suits only data near 0.
"""

# In Numba, only the legacy functions of np.random have a generator for each thread.
# ruff: noqa: NPY002

import numba
import numpy as np
from numba import prange

OPTIONS = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}  # NaN stays NaN
serial, parallel = numba.njit(**OPTIONS), numba.njit(parallel=True, **OPTIONS)
THREADS = numba.get_num_threads()


@serial
def line_of_sums(n, sx, sy, sxx, sxy, syy):
    """Slope, intercept and r."""
    sxx, sxy, syy = n * sxx - sx * sx, n * sxy - sx * sy, n * syy - sy * sy
    slope = sxy / sxx
    return slope, (sy - slope * sx) / n, sxy / np.sqrt(sxx * syy)


@parallel
def r(x, y):
    sx = sy = sxx = sxy = syy = 0.0
    for i in prange(len(x)):
        a, b = np.float64(x[i]), np.float64(y[i])
        sx += a
        sy += b
        sxx += a * a
        sxy += a * b
        syy += b * b
    return line_of_sums(len(x), sx, sy, sxx, sxy, syy)[2]


@parallel
def r_with_gaps(x, y):
    n = sx = sy = sxx = sxy = syy = 0.0
    for i in prange(len(x)):
        a, b = x[i], y[i]
        w, a, b = (1.0, a, b) if b == b else (0.0, 0.0, 0.0)
        n += w
        sx += a
        sy += b
        sxx += a * a
        sxy += a * b
        syy += b * b
    return line_of_sums(n, sx, sy, sxx, sxy, syy)[2]


@serial
def sums(x, y):
    sx = sy = sxx = sxy = syy = 0.0
    for i in range(len(x)):
        a, b = x[i], y[i]
        sx, sy, sxx, sxy, syy = sx + a, sy + b, sxx + a * a, sxy + a * b, syy + b * b
    return float(len(x)), sx, sy, sxx, sxy, syy


@parallel
def slope_and_r_of_rows(x, y):
    slope, rvalue = np.empty(len(x)), np.empty(len(x))
    for k in prange(len(x)):
        n, sx, sy, sxx, sxy, syy = sums(x[k], y[k])
        slope[k], _, rvalue[k] = line_of_sums(n, sx, sy, sxx, sxy, syy)
    return slope, rvalue


@parallel
def sums_of_rows(x, y):
    found = np.empty((6, len(x)))
    for k in prange(len(x)):
        for j, value in enumerate(sums(x[k], y[k])):
            found[j, k] = value
    return found


@parallel
def sums_of_cells(t, cube):
    """Over the first axis, without NaN."""
    steps, lats, lons = cube.shape
    found = np.zeros((6, lats, lons))
    for lat in prange(lats):
        own = np.zeros((6, lons))
        for step in range(steps):
            a, row = np.float64(t[step]), cube[step, lat]
            for j in range(lons):
                b = np.float64(row[j])
                w, b = (1.0, b) if b == b else (0.0, 0.0)
                own[0, j] += w
                own[1, j] += w * a
                own[2, j] += b
                own[3, j] += w * a * a
                own[4, j] += a * b
                own[5, j] += b * b
        found[:, lat] = own
    return found


@serial
def share(part, n):
    """One thread's rows."""
    return range(part * n // THREADS, (part + 1) * n // THREADS)


@parallel
def sums_of_groups(x, y, labels, count):
    """For labels known to run from 0 to count - 1. Each thread has its own table."""
    found = np.zeros((THREADS, count, 6))
    for part in prange(THREADS):
        own = found[part]
        for i in share(np.int64(part), len(x)):
            a, b, g = x[i], y[i], labels[i]
            own[g, 0] += 1
            own[g, 1] += a
            own[g, 2] += b
            own[g, 3] += a * a
            own[g, 4] += a * b
            own[g, 5] += b * b
    return found.sum(axis=0).T


@parallel
def products_of_groups(X, y, labels, count):
    """A.T @ [A, y] of each group, where A = [X, 1]."""
    p = X.shape[1]
    found = np.zeros((THREADS, count, p + 1, p + 2))
    for part in prange(THREADS):
        own, row = found[part], np.ones(p + 2)
        for i in share(np.int64(part), len(y)):
            for j in range(p):
                row[j] = X[i, j]
            row[p + 1], g = y[i], labels[i]
            for j in range(p + 1):
                for k in range(p + 2):
                    own[g, j, k] += row[j] * row[k]
    return found.sum(axis=0)


@serial
def moved(total, a, b, sign):
    n, sx, sy, sxx, sxy, syy = total
    u, v = sign * a, sign * b
    return n + sign, sx + u, sy + v, sxx + u * a, sxy + u * b, syy + v * b


@parallel
def rolling_r(x, y, window, found):
    """Running sums. The result is the caller's, as NumPy's large arrays are quicker to fill."""
    for part in prange(THREADS):
        rows, total = share(np.int64(part), len(x)), (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
        for i in range(max(rows.start - window, 0), rows.start):
            total = moved(total, x[i], y[i], 1.0)
        for i in rows:
            total = moved(total, x[i], y[i], 1.0)
            if i >= window:
                total = moved(total, x[i - window], y[i - window], -1.0)
            n, sx, sy, sxx, sxy, syy = total
            found[i] = line_of_sums(n, sx, sy, sxx, sxy, syy)[2] if n == window else np.nan
    return found


@parallel
def rolling_r_of_columns(x, y, window, found):
    for part in prange(THREADS):
        own = share(np.int64(part), x.shape[1])
        columns = slice(own.start, own.stop)
        sx, sy, sxx, sxy, syy = np.zeros((5, len(own)))
        for i in range(len(x)):
            a, b, row = x[i, columns], y[i, columns], found[i, columns]
            c, d = x[max(i - window, 0), columns], y[max(i - window, 0), columns]
            leaves = np.float64(i >= window)
            for j in range(len(row)):
                u, v = leaves * c[j], leaves * d[j]
                sx[j] += a[j] - u
                sy[j] += b[j] - v
                sxx[j] += a[j] * a[j] - u * u
                sxy[j] += a[j] * b[j] - u * v
                syy[j] += b[j] * b[j] - v * v
            for j in range(len(row)):
                row[j] = line_of_sums(window, sx[j], sy[j], sxx[j], sxy[j], syy[j])[2]
    found[: window - 1] = np.nan
    return found


@parallel
def rolling_r_in_time(x, y, times, span, found):
    for part in prange(THREADS):
        rows, total = share(np.int64(part), len(x)), (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
        oldest = np.searchsorted(times, times[rows.start] - span)
        for i in range(oldest, rows.start):
            total = moved(total, x[i], y[i], 1.0)
        for i in rows:
            total = moved(total, x[i], y[i], 1.0)
            while times[oldest] <= times[i] - span:
                total, oldest = moved(total, x[oldest], y[oldest], -1.0), oldest + 1
            n, sx, sy, sxx, sxy, syy = total
            found[i] = line_of_sums(n, sx, sy, sxx, sxy, syy)[2] if n > 1 else np.nan
    return found


@parallel
def resampled(statistic, data, count):
    """`statistic(data, rows)` of bootstrap samples, and of the jackknife's."""
    n = data.shape[-1]
    drawn, left_out = np.empty(count), np.empty(n)
    for part in prange(THREADS):
        np.random.seed(part)
        rows = np.empty(n, np.int64)
        for k in share(np.int64(part), count):
            for i in range(n):
                rows[i] = np.random.random() * n
            drawn[k] = statistic(data, rows)
        for k in share(np.int64(part), n):
            for i in range(n - 1):
                rows[i] = i + (i >= k)
            left_out[k] = statistic(data, rows[:-1])
    return drawn, left_out


@parallel
def shuffled_products(u, v, count):
    found = np.empty(count)
    for part in prange(THREADS):
        np.random.seed(part)
        own = v.copy()
        for k in share(np.int64(part), count):
            total = 0.0
            for i in range(len(own) - 1, -1, -1):  # Fisher and Yates
                j = int(np.random.random() * (i + 1))
                own[i], own[j] = own[j], own[i]
                total += u[i] * own[i]
            found[k] = total
    return found
