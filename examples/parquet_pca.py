"""PCA over a folder of Parquet files, holding one batch of rows at a time.

The command line does the same with `fastfit pca day-*.parquet -k 2`.
"""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

import fastfit as ff

SENSORS = ["inlet", "outlet", "casing", "bearing", "ambient"]


def write_days(folder: Path, days: int = 5, rows: int = 100_000) -> None:
    """Made-up readings of five sensors, driven by two hidden causes and a little noise."""
    random = np.random.default_rng(0)
    effects = random.normal(size=(len(SENSORS), 2))
    for day in range(days):
        readings = 300 + effects @ random.normal(size=(2, rows))
        readings += random.normal(scale=0.05, size=readings.shape)
        parquet.write_table(pa.table(list(readings), SENSORS), folder / f"day-{day}.parquet")


def summed(path: Path) -> ff.Scatter:
    state = ff.Scatter()
    with parquet.ParquetFile(path) as file:
        for batch in file.iter_batches(columns=SENSORS):
            state.update(batch)
    return state


with tempfile.TemporaryDirectory() as name:
    write_days(Path(name))
    # Each file's state is a few hundred bytes, and adding states is adding their rows.
    total = sum(map(summed, sorted(Path(name).glob("*.parquet"))), ff.Scatter())

result = ff.pca(total, 0.99)
print(f"{len(result.components)} components hold 99% of the variance of {total.n:,} rows")
print(result)
assert len(result.components) == 2
