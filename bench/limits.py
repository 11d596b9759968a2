"""How time and memory grow with the rows. Linux only.

python -m bench.limits          # needs 4 GB of memory
python -m bench.limits --huge   # also fit an array of more than 2**31 values; needs 12 GB
"""

import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import fastfit as ff
from bench.table import BACKENDS

# From x (float64), k (int32), labels and X (float32, 8 columns) to the arrays of a result.
JOBS = {
    "line, int32 x": lambda d: [ff.linregress(d["k"], d["x"]).slope],
    "power fit": lambda d: [ff.powerfit(d["k"], d["x"]).k],
    "1,000 groups": lambda d: [ff.linregress(d["k"], d["x"], by=d["labels"]).slope],
    "rolling r": lambda d: ff.rolling(d["k"], d["x"], 250, stats=["rvalue"]).values(),
    "OLS": lambda d: [ff.ols(d["X"], d["x"]).coef],
    "cubic": lambda d: [ff.polyreg(d["k"], d["x"], 3).coef],
    "PCA": lambda d: [ff.pca(d["X"]).components],
    "LDA, 1,000 classes": lambda d: [ff.lda(d["X"], d["labels"]).scalings],
}


def megabytes(key):
    return int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def cost(name, backend, rows):
    """Print milliseconds, and the peak megabytes beyond input and result. Needs a new process."""
    rng = np.random.default_rng(0)
    data = {
        "x": rng.uniform(1, 2, rows),
        "k": np.arange(1, rows + 1, dtype="i4"),
        "labels": rng.integers(1000, size=rows, dtype="i4"),
        "X": rng.random((rows, 8), "f4"),
    }
    with ff.use(backend):
        JOBS[name]({key: values[:50_000] for key, values in data.items()})  # loads the code
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before = megabytes("VmRSS")
        result = sum(np.asarray(part).nbytes for part in JOBS[name](data)) / 2**20
        extra, times = megabytes("VmHWM") - before - result, []
        for _ in range(3):
            start = time.perf_counter()
            JOBS[name](data)
            times.append(time.perf_counter() - start)
    print(1000 * min(times), max(extra, 0))


def growth():
    print(
        "| job | backend | ms, 5 million rows | ms, 50 million | MB, 5 million | MB, 50 million |"
    )
    print("| --- | --- | --: | --: | --: | --: |")
    for name in JOBS:
        for backend in BACKENDS:
            calls = (f"cost({name!r}, {backend!r}, {rows})" for rows in (5 * 10**6, 5 * 10**7))
            commands = ([sys.executable, "-c", f"from bench.limits import *; {c}"] for c in calls)
            found = [map(float, subprocess.check_output(command).split()) for command in commands]
            cells = [f"{value:.0f}" for pair in zip(*found, strict=True) for value in pair]
            print(f"| {name} | {backend} | {' | '.join(cells)} |")


def huge():
    """All ones but for the last values, so that only the rows past 2**31 decide the answers."""
    values = np.ones(2**31 + 1024, "f4")
    values[-2:] = 3
    table = values.reshape(-1, 2)
    for backend in BACKENDS:
        with ff.use(backend):
            line, columns = ff.linregress(values, values), ff.linregress(table, table)
            groups = ff.linregress(values, values, by=values.view("i4"))
            variance = ff.pca(table).explained_variance[0]
        assert (line.n, *groups.n) == (len(values), len(values) - 2, 2)
        np.testing.assert_allclose([line.slope, *columns.slope, variance * len(table) / 8], 1, 1e-9)
        print(f"{backend}: lines, groups and PCA of {len(values):,} values are right")


if __name__ == "__main__":
    growth()
    if "--huge" in sys.argv:
        huge()
