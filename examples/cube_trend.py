"""The warming trend of each cell of a climate cube with gaps, in degrees a decade."""

import numpy as np
import xarray as xr

import fastfit.xarray

rng = np.random.default_rng(0)
time = xr.date_range("1985", periods=480, freq="MS")
lat = xr.DataArray(np.arange(-85, 90, 10), dims="lat")
decades = xr.DataArray(np.arange(480) / 120, {"time": time})
true_trend = 0.1 + 0.3 * abs(lat) / 90  # the poles warm fastest
noise = xr.DataArray(rng.normal(0, 0.5, (480, 18, 36)), dims=("time", "lat", "lon"))
cube = (true_trend * decades + noise).assign_coords(lat=lat, lon=np.arange(5, 360, 10))
cube = cube.where(rng.random(cube.shape) > 0.05)

# With cube.chunk(time=120), or a cube from xr.open_mfdataset, the same call is lazy.
trend = fastfit.xarray.fit(cube, "time", time_unit="Y")

per_decade = 10 * trend.slope.mean("lon")
print(per_decade.to_series().rename("degrees a decade").round(2))
print(f"significant at 1%: {float((trend.pvalue < 0.01).mean()):.0%} of the cells")
assert abs(per_decade - true_trend).max() < 0.02
