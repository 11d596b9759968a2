"""One regression for each shop and year: from a Polars frame, and from a folder of any size."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import fastfit as ff

rng, rows = np.random.default_rng(0), 200_000
sales = pl.DataFrame(
    {
        "shop": rng.choice(["east", "north", "south", "west"], rows),
        "year": rng.integers(2022, 2025, rows),
        "price": rng.uniform(5, 15, rows),
        "ads": rng.exponential(2, rows),
    }
).with_columns(units=90 - 4 * pl.col("price") + pl.col("ads") * rng.normal(3, 1, rows))

fit = ff.ols(sales["price", "ads"], sales["units"], by=sales["shop", "year"], cov_type="HC1")
fits = fit.to_frame()
print(fits.filter(term="price").select("shop", "year", "coef", "stderr", "n"))

# The command reads a batch of rows at a time, so the folder may be larger than memory.
command = "fastfit ols sales --x price,ads --y units --by shop,year --cov-type HC1"
with tempfile.TemporaryDirectory() as folder:
    sales.write_parquet(Path(folder, "sales"), partition_by="year")
    arguments = [sys.executable, "-m", *command.split(), "--output", "fits.parquet"]
    subprocess.run(arguments, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    assert_frame_equal(pl.read_parquet(Path(folder, "fits.parquet")), fits)
print(f"the folder gives the same {len(fit.groups)} fits")
