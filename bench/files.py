"""The command line on a large Parquet file, beside its reader's bare scan of the same file.

    python bench/files.py [--rows 100000000] [--repeats 5] [--folder DIR]

Each time is that of a whole process, best of the repeats, with the file in the page cache. The
scan decodes the same columns with the same library and does nothing with them; it is tried with
several batch sizes and the fastest counts. The time on a file of 20,000 rows is shown as start-up.
Further lines, without a target, show a scan that shares out row groups among threads as fastfit
does, a file as Polars writes it (zstd), a CSV file of a twentieth of the rows, and DuckDB.
Needs 4 GB of disk, and Linux or macOS for the memory.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SLOWDOWN, MEGABYTES, GROWTH = 1.3, 500, 1.15  # the targets
VERDICTS = {True: "met", False: "MISSED"}
SLOPE = 3.0

# Run in a child, so that this process stays small: a child's peak memory starts at its parent's.
WRITE = f"""
import sys, numpy as np, pyarrow as pa, pyarrow.parquet as pq
random, left = np.random.default_rng(0), int(sys.argv[2])
with pq.ParquetWriter(sys.argv[1], pa.schema(dict(x=pa.float64(), y=pa.float64()))) as writer:
    while size := min(left, 1 << 20):
        x, noise = random.standard_normal((2, size))
        writer.write_table(pa.table(dict(x=x, y={SLOPE} * x + noise)))
        left -= size
"""
SCAN = """
import sys, pyarrow.parquet as pq
file = pq.ParquetFile(sys.argv[1], pre_buffer=False, buffer_size=1 << 16)
print(sum(len(batch) for batch in file.iter_batches(int(sys.argv[2]), columns=["x", "y"])))
"""
THREADED_SCAN = """
import os, sys, pyarrow.parquet as pq
from concurrent.futures import ThreadPoolExecutor
metadata = pq.read_metadata(sys.argv[1])
def scan(group):
    file = pq.ParquetFile(sys.argv[1], metadata=metadata, pre_buffer=False, buffer_size=1 << 16)
    return sum(map(len, file.iter_batches(1 << 17, [group], ["x", "y"], use_threads=False)))
print(sum(ThreadPoolExecutor(os.cpu_count()).map(scan, range(metadata.num_row_groups))))
"""
REWRITE = """
import sys, polars as pl
rows = pl.scan_parquet(sys.argv[1]).head(int(sys.argv[3]))
rows.sink_csv(sys.argv[2]) if sys.argv[2].endswith(".csv") else rows.sink_parquet(sys.argv[2])
"""
DUCKDB = """
import sys, duckdb
duckdb.execute("set enable_progress_bar = false")
pairs = (duckdb.read_csv if sys.argv[1].endswith(".csv") else duckdb.read_parquet)(sys.argv[1])
(row,) = duckdb.sql(
    "select regr_count(y, x), regr_slope(y, x), regr_intercept(y, x), regr_r2(y, x) from pairs"
).fetchall()
print(row[0])
"""
COMMANDS = {"fit": ["--x", "x", "--y", "y"], "pca": []}


def run(*arguments):
    """Seconds, peak megabytes and parsed output of one Python process."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"failed: {arguments}")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return time.perf_counter() - start, megabytes, json.loads(output or "null")


def measure(path, rows, repeats, peers=False):
    """The best time and the greatest memory of the scan and of each command, run in turns."""
    jobs = [("DuckDB's fit", ("-c", DUCKDB, path))] if peers else []
    if path.suffix == ".parquet":
        jobs += [("scan", ("-c", SCAN, path, size)) for size in (1 << 16, 1 << 18, 1 << 20)]
        jobs += [("threaded scan", ("-c", THREADED_SCAN, path))] if peers else []
    for name, options in COMMANDS.items():
        jobs.append((name, ("-m", "fastfit", name, path, *options, "--json")))
    seconds, megabytes = {}, {}
    for name, arguments in jobs * repeats:
        took, peak, answer = run(*arguments)
        assert (answer["n"] if name in COMMANDS else answer) == rows
        assert name != "fit" or abs(answer["slope"] - SLOPE) < 6 * answer["stderr"]
        seconds[name] = min(took, seconds.get(name, took))
        megabytes[name] = max(peak, megabytes.get(name, 0))
    return seconds, megabytes


def main():
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled once
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=100_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--folder", type=Path, help="keep the files here, and use them again")
    options = parser.parse_args()
    found = []
    with tempfile.TemporaryDirectory() as scratch:
        for rows in (options.rows, options.rows // 10, 20_000):
            path = Path(options.folder or scratch, f"pairs-{rows}.parquet")
            if not path.exists():
                run("-c", WRITE, path, rows)
            found.append(measure(path, rows, options.repeats, peers=rows == options.rows))
        others = {"the same file": found[0][0]}
        folder = Path(options.folder or scratch)
        for title, rows, suffix in (
            ("zstd, as Polars writes", options.rows, "parquet"),
            (f"CSV, {options.rows // 20:,} rows", options.rows // 20, "csv"),
        ):
            if not (path := folder / f"polars-{rows}.{suffix}").exists():
                run("-c", REWRITE, folder / f"pairs-{options.rows}.parquet", path, rows)
            others[title] = measure(path, rows, options.repeats, peers=True)[0]
    (seconds, megabytes), (_, at_a_tenth), (start_up, _) = found
    streaming = {name: seconds[name] - start_up[name] for name in start_up}
    print(f"{options.rows:,} rows of two float64 columns")
    print(f"bare scan: {seconds['scan']:.2f} s, of which start-up {start_up['scan']:.2f} s")
    print(f"targets: {SLOWDOWN}x the scan, {MEGABYTES} MB, {GROWTH}x the memory at a tenth")
    met = []
    for name in COMMANDS:
        slowdown, peak = seconds[name] / seconds["scan"], megabytes[name]
        fast, small = slowdown <= SLOWDOWN, peak < min(MEGABYTES, GROWTH * at_a_tenth[name])
        met += [fast, small]
        print(
            f"fastfit {name}: {seconds[name]:.2f} s, of which start-up {start_up[name]:.2f} s\n"
            f"  {slowdown:.2f}x the scan ({VERDICTS[fast]});"
            f" {streaming[name] / streaming['scan']:.2f}x without either's start-up\n"
            f"  {peak:.0f} MB, and {at_a_tenth[name]:.0f} MB at a tenth ({VERDICTS[small]})"
        )
    for title, times in others.items():
        print(f"{title}: fit {times['fit']:.2f} s, pca {times['pca']:.2f} s")
        for peer in (name for name in times if name not in COMMANDS):
            ratios = ", ".join(f"{name} {times[name] / times[peer]:.2f}x" for name in COMMANDS)
            print(f"  {peer}: {times[peer]:.2f} s; {ratios} that time")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
