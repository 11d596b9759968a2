"""The output of `go test -bench`."""

import math
import re

from fastfit.complexity.metrics import Metric
from fastfit.complexity.readers.records import Record, from_path

UNITS: dict[str, tuple[Metric, float]] = {"ns/op": ("time", 1e-9), "B/op": ("memory", 1.0)}
NAME = re.compile(r"Benchmark(?![a-z])\S*")
RESULT = re.compile(r"\s*(?:Benchmark\S*\s+)?\d+((?:\s+[-+.\de]+ +\S+)+)\s*")
FAILURE = re.compile(r"--- FAIL: (Benchmark\S*)")


def read_go(text: str, unit: str) -> list[Record]:
    """The times in `unit`. What a benchmark prints may stand between its name and its result."""
    if unit not in UNITS:
        raise ValueError(f"time= (--time) is ns/op or, with -benchmem, B/op, not {unit!r}")
    metric, scale = UNITS[unit]
    runs: dict[tuple[str, str], list[float]] = {}
    package = name = ""
    failed: list[str] = []
    for line in text.splitlines():
        name = match[0] if (match := NAME.match(line)) else name
        if line.startswith("pkg: "):
            package, name, failed = line[5:].strip(), "", []
        elif match := FAILURE.search(line):
            if not any(each.startswith(f"{match[1]}/") for each in failed):  # a parent fails too
                runs.setdefault((package, match[1]), []).append(math.nan)
            failed.append(match[1])
        elif re.match(r"FAIL\s+\S", line) and not failed:  # by a panic, or it did not build
            runs[package, f"package {line.split()[1]}"] = [math.nan]
        elif name and (match := RESULT.fullmatch(line)) and unit in (words := match[1].split()):
            runs.setdefault((package, name), []).append(float(words[words.index(unit) - 1]) * scale)
    has_ended = re.search(r"^(PASS|FAIL|ok|--- FAIL)\b", text[text.rindex(name) :], re.MULTILINE)
    if name and not has_ended:  # the run was cut off, perhaps before this one's result
        runs.setdefault((package, name), [math.nan])

    # Names end in -GOMAXPROCS, unless that is 1 or the benchmark failed at once.
    ends = {name.rpartition("-")[2] for (_, name), times in runs.items() if times[0] >= 0}
    procs = f"-{min(ends)}" if len(ends) == 1 and min(ends).isdigit() else ""
    packages = list(dict.fromkeys(package for package, _ in runs))
    records = []
    for (package, name), times in runs.items():
        path = re.sub(r"(?<=\d)-(\d+)$", r"/procs=\1", name.removesuffix(procs))  # of -cpu 2,4
        records.append(
            from_path(path, times)._replace(origin=packages.index(package), metric=metric)
        )
    return records
