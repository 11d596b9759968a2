"""The JSON of benchmark harnesses."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import product
from statistics import fmean

from fastfit.complexity.metrics import Metric
from fastfit.complexity.readers.hyperfine import read_hyperfine
from fastfit.complexity.readers.records import PARAMETER, Entry, Record, entries, from_path

IQR_IN_SIGMAS = 1.349
LONGEST_TUPLE = 8  # a longer list is a test's input, not several parameters
# What Google Benchmark appends to a name about how it ran, rather than about what it ran.
RUN_SETTING = re.compile(
    r"/((real|process|manual)_time|(min_(warmup_)?time|iterations|repeats):[^/]*)(?![^/])"
)
ARGUMENT = re.compile(r"(?:(.+):)?(-?\d+|\d+(?:\.\d+)?[kMGT]i?)")
AGGREGATE = re.compile(r"(.*?)(?:_(mean|median|stddev|cv|BigO|RMS))?\Z", re.DOTALL)
NUMPY_NUMBER = re.compile(r"UNSERIALIZABLE\[(?:np\.\w+\()?([-+.\de]+)\)?\]")
ASV_KIND = re.compile(r"(?:^|\.)(?:(time|timeraw)|mem|peakmem)(?:_|(?-i:[A-Z]))[^.]*$", re.I)


def read_export(document: object, time: str | None) -> Iterator[Record] | None:
    """The records, or None for JSON of another kind."""
    match document:
        case {"results": [{"command": _}, *_] as results}:
            return read_hyperfine(entries(results, "command"), time)
        case {"benchmarks": [{"stats": _}, *_] as benchmarks}:
            return _pytest_benchmark(entries(benchmarks, "fullname"), time or "median")
        case dict({"benchmarks": [{"runs": _}, *_] as benchmarks}):
            records = _pyperf(entries(benchmarks), Entry("pyperf", document))
        case {"benchmarks": [*rows]}:
            return _google_benchmark(entries(rows, "name"), time or "real_time")
        case [{"primaryMetric": _}, *_]:
            records = _jmh(entries(list(document), "benchmark"))
        case dict() if "result_columns" in document:
            records = _asv(Entry("asv", document))
        case _:
            return None
    if time is not None:
        raise ValueError("pyperf, JMH and asv keep one kind of time: leave out time= (--time)")
    return records


def _pytest_benchmark(benchmarks: list[Entry], time: str) -> Iterator[Record]:
    """A test's rounds repeat one instance, so their median stands for them."""
    paths = [each.name.partition("[")[0] for each in benchmarks]
    uses = Counter(path.rpartition("::")[2] for path in set(paths))
    for origin, (each, path) in enumerate(zip(benchmarks, paths, strict=True)):
        given = each.get("params", dict, {})
        # An object is saved as its address; its part of the test's id is a better name.
        if len(ids := str(each.fields.get("param")).split("-")) == len(given):
            for (name, value), label in zip(given.items(), ids, strict=True):
                if str(value).startswith("UNSERIALIZABLE") and not NUMPY_NUMBER.fullmatch(value):
                    given[name] = label
        stats, test = each.part("stats"), path.rpartition("::")[2]
        family, spread = test if uses[test] == 1 else path, stats.time("iqr", 0) / IQR_IN_SIGMAS
        yield Record(family, dict(_flat(given)), [stats.time(time)], origin, spread=spread)


def _flat(parameters: dict[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Parameters as text, with the parts of a tuple or a dict as shape.0 or case.rows."""
    for name, value in parameters.items():
        if isinstance(value, list | dict) and 0 < len(value) <= LONGEST_TUPLE:
            parts = value.items() if isinstance(value, dict) else enumerate(value)
            yield from _flat({str(key): part for key, part in parts}, f"{prefix}{name}.")
        else:
            yield prefix + name, NUMPY_NUMBER.sub(r"\1", str(value))


def _google_benchmark(rows: list[Entry], time: str) -> Iterator[Record]:
    """Every repetition; where only aggregates were kept, their median or else their mean."""
    runs: dict[tuple[str, int], dict[str, list[float]]] = {}
    for row in rows:
        # Early versions tell an aggregate only by the end of its name.
        stem, suffix = AGGREGATE.findall(row.name)[0]
        kind = row.get("aggregate_name", str, "" if "run_name" in row.fields else suffix)
        if kind not in ("", "median", "mean"):
            continue
        found = runs.setdefault(
            (row.get("run_name", str, stem), row.get("family_index", int, 0)), {}
        )
        if row.fields.get("error_occurred") or row.fields.get("skipped"):
            seconds = math.nan
        else:
            seconds = row.time(time) * row.seconds_per("time_unit", row.get("time_unit", str, "ns"))
        found.setdefault(kind, []).append(seconds)

    for (name, origin), found in runs.items():
        times = found.get("") or found.get("median") or found["mean"]
        record = from_path(RUN_SETTING.sub("", name), times, ARGUMENT)
        # Here 1k is 1024.
        binary = {p: re.sub("(?<=[kMGT])$", "i", value) for p, value in record.parameters.items()}
        yield record._replace(parameters=binary, origin=origin)


def _by_process(processes: list[list[float]]) -> list[float]:
    """Each process's mean, since rounds inside one understate the noise; or a lone one's rounds."""
    timed = [rounds for rounds in processes if rounds]
    return timed[0] if len(timed) == 1 else list(map(fmean, timed))


def _pyperf(benchmarks: list[Entry], suite: Entry) -> Iterator[Record]:
    """Values are per loop. Metadata that all benchmarks share, even a name, is the suite's."""
    for origin, each in enumerate(benchmarks):
        about = Entry(each.name, suite.get("metadata", dict, {}) | each.get("metadata", dict, {}))
        name, unit = about.get("name", str), about.get("unit", str, "second")
        if unit not in ("second", "byte"):
            continue
        if (match := PARAMETER.fullmatch(name)) and match[1] and "/" not in name:
            name = f"{match[1]}/{match[2]}"  # pyperf has no parameters, so sort_100 must do
        runs = [run._replace(name=name) for run in entries(each.get("runs", list))]
        times = _by_process([run.times("values", run.get("values", list, [])) for run in runs])
        metric: Metric = "time" if unit == "second" else "memory"
        yield from_path(name, times or [math.nan])._replace(origin=origin, metric=metric)


def _jmh(benchmarks: list[Entry]) -> Iterator[Record]:
    """Scores are in a unit such as us/op or, for throughput, ops/ms."""
    modes: dict[str, set[str]] = {}
    for each in benchmarks:
        modes.setdefault(each.name, set()).add(each.get("mode", str))
    for origin, each in enumerate(benchmarks):
        result = each.part("primaryMetric")
        forks = [result.times("rawData", fork) for fork in result.get("rawData", list, [])]
        unit = result.get("scoreUnit", str)
        scale = result.seconds_per("scoreUnit", unit.removeprefix("ops/").removesuffix("/op"))
        scores = _by_process(forks) or [result.time("score")]
        if unit.startswith("ops/"):
            scores = [1 / score if score else math.nan for score in scores]
        threads = each.get("threads", int, 1)
        family = each.name + (f" ({threads} threads)" if threads > 1 else "")
        family += f" ({each.get('mode', str)})" if len(modes[each.name]) > 1 else ""
        parameters = dict(_flat(each.get("params", dict, {})))
        yield Record(family, parameters, [score * scale for score in scores], origin)


def _asv(export: Entry) -> Iterator[Record]:
    """A row per benchmark, whose cells run over the product of its unnamed parameters."""
    columns, results = export.get("result_columns", list), export.part("results")
    for name in results.fields:
        if not (kind := ASV_KIND.search(name)):
            continue  # track_ benchmarks have units of their own
        row = Entry(name, dict(zip(map(str, columns), results.get(name, list), strict=False)))
        grid = list(product(*row.get("params", list, [])))
        fields = ("result", "stats_q_25", "stats_q_75")
        cells = zip(grid, *(row.get(f, list, [None] * len(grid)) for f in fields), strict=True)
        for origin, (values, median, *quartiles) in enumerate(cells):
            if median != median:
                continue  # NaN was skipped on purpose, whereas null failed
            times = [math.nan] if median is None else row.times("result", [median])
            low, high = row.times("stats_q_25", [each or 0 for each in quartiles])
            parameters = {f"arg{i}": str(value).strip("'") for i, value in enumerate(values)}
            metric: Metric = "time" if kind[1] else "memory"
            spread = (high - low) / IQR_IN_SIGMAS
            yield Record(name, parameters, times, origin, metric=metric, spread=spread)
