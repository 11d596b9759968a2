"""Start-up times, and how time and memory grow with the rows. Linux only.

python -m bench.limits          # needs 4 GB of memory
python -m bench.limits --huge   # also fit an array of more than 2**31 values; needs 12 GB
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import fastfit as ff
from bench.table import BACKENDS

FIRST_CALL = """
import time, numpy as np
x = np.random.default_rng(0).normal(size={shape})
start = time.perf_counter()
import fastfit as ff
ff.{call}
print(time.perf_counter() - start)
"""
FIRST_CALLS = {
    "line": ("10**7", "linregress(x, x + 1).slope"),
    "PCA": ("(10**6, 8)", "pca(x)"),
    "LDA": ("(10**6, 8)", "lda(x, x[:, 0] > 0)"),
    "OLS": ("(10**6, 8)", "ols(x[:, 1:], x[:, 0])"),
    "rolling": ("10**7", "rolling(x, x[::-1], 250)"),
    "bootstrap": ("1000", "bootstrap(x, x[::-1])"),
}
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


def first_call(shape, call, **settings):
    """Seconds from `import fastfit` to the first answer, in a new process."""
    environment = os.environ | settings
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled once
    code = FIRST_CALL.format(shape=shape, call=call)
    return float(subprocess.check_output([sys.executable, "-c", code], env=environment))


def start_up():
    small = statistics.median(first_call(100, FIRST_CALLS["line"][1]) for _ in range(7))
    print(f"import and a first small fit: {1000 * small:.0f} ms\n")
    print("| first large call | cold cache, s | warm cache, s |\n| --- | --: | --: |")
    for name, job in FIRST_CALLS.items():
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (first_call(*job, NUMBA_CACHE_DIR=cache) for _ in range(2))
        print(f"| {name} | {cold:.1f} | {warm:.1f} |")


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
        "\n| job | backend | ms, 5 million rows | ms, 50 million | MB, 5 million | MB, 50 million |"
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
    start_up()
    growth()
    if "--huge" in sys.argv:
        huge()
