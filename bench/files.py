"""The command line on a large Parquet file, beside its reader's bare scan of the same file.

    python bench/files.py [--rows 100000000] [--repeats 5] [--folder DIR]

Each time is that of a whole process, best of the repeats, with the file in the page cache. The
scan decodes the same columns with the same library and does nothing with them; it is tried with
several batch sizes and the fastest counts. The time on a file of 1,000 rows is shown as start-up.
Needs 2 GB of disk, and Linux or macOS for the memory.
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


def measure(path, rows, repeats):
    """The best time and the greatest memory of the scan and of each command, run in turns."""
    jobs = [("scan", ("-c", SCAN, path, size)) for size in (1 << 16, 1 << 18, 1 << 20)]
    for name, options in COMMANDS.items():
        jobs.append((name, ("-m", "fastfit", name, path, *options, "--json")))
    seconds, megabytes = {}, {}
    for name, arguments in jobs * repeats:
        took, peak, answer = run(*arguments)
        assert (answer if name == "scan" else answer["n"]) == rows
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
        for rows in (options.rows, options.rows // 10, 1000):
            path = Path(options.folder or scratch, f"pairs-{rows}.parquet")
            if not path.exists():
                run("-c", WRITE, path, rows)
            found.append(measure(path, rows, options.repeats))
    (seconds, megabytes), (_, at_a_tenth), (start_up, _) = found
    streaming = {name: seconds[name] - start_up[name] for name in seconds}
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
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
