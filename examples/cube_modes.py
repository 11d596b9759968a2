"""A lazy ocean cube: which cells really warm, and the pattern in what the trends leave."""

import numpy as np
import xarray as xr
from scipy.signal import lfilter

import fastfit as ff
import fastfit.xarray

# Made-up monthly anomalies: the north warms, a seesaw joins east and west, and noise has memory.
rng = np.random.default_rng(0)
coords = {
    "time": xr.date_range("1985", periods=480, freq="MS"),
    "lat": np.arange(-85, 90, 10),
    "lon": np.arange(5, 360, 10),
}
noise = xr.DataArray(lfilter([0.3], [1, -0.6], rng.normal(size=(480, 18, 36)), axis=0), coords)
years = xr.DataArray(np.arange(480) / 12, {"time": noise.time})
seesaw = np.sin(np.deg2rad(noise.lon))
sea = noise + 0.03 * years * (noise.lat > 0) + years.copy(data=rng.normal(0, 0.2, 480)) * seesaw
sea = (sea + 0.1 * np.cos(2 * np.pi * years)).where((sea.lon > 60) | (sea.lat < -30)).chunk(lat=6)

terms = {"trend": years, "cos": np.cos(2 * np.pi * years), "sin": np.sin(2 * np.pi * years)}
fit = fastfit.xarray.ols(sea, "time", terms, cov_type="HAC", lags=24)
trend = fit.sel(term="trend").compute()
warms = trend.pvalue.copy(data=ff.fdr(trend.pvalue.values)) < 0.01
north, south = (warms.where(trend.n > 0).where(side).mean() for side in (sea.lat > 0, sea.lat < 0))
print(f"a trend in {north:.0%} of the northern cells and {south:.0%} of the southern")

area = np.cos(np.deg2rad(sea.lat))
eofs = fastfit.xarray.pca(fastfit.xarray.detrend(sea, "time"), "time", 3, weights=area).compute()
first = eofs.sel(mode=1)
print(f"the first mode holds {first.explained_variance_ratio:.0%} of the variance")
assert north == 1
assert south < 0.05
assert abs(xr.corr(first.components / np.sqrt(area), seesaw)) > 0.95
