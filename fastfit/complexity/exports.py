"""Read the JSON of pytest-benchmark, Google Benchmark and hyperfine as flat records."""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import starmap
from typing import NamedTuple, TypeVar

T = TypeVar("T")

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
MAX_GUESSES = 200
LONGEST_TUPLE = 8  # a longer list is a test's input, not several parameters
# What Google Benchmark appends to a name about how it ran, rather than about what it ran.
RUN_SETTING = re.compile(r"(real|process|manual)_time|(min_(warmup_)?time|iterations|repeats):.*")
ARGUMENT = re.compile(r"(?:(.+):)?(?:(-?\d+)|(\d+(?:\.\d+)?[kMGT])i?)")
AGGREGATE = re.compile(r"(.*?)(?:_(mean|median|stddev|cv|BigO|RMS))?\Z", re.DOTALL)
NUMPY_NUMBER = re.compile(r"UNSERIALIZABLE\[(?:np\.\w+\()?([-+.\de]+)\)?\]")


class Record(NamedTuple):
    """The times of one benchmark at one value of each of its parameters."""

    family: str
    parameters: dict[str, str]
    seconds: list[float]  # NaN for a run that failed or has no time
    origin: int = 0  # tells apart benchmarks that have the same name
    varies: bool = False  # in a way that `parameters` lacks, which may be its size


class _Entry(NamedTuple):
    """An object of the export, whose errors name the benchmark and the field."""

    name: str
    fields: dict[str, object]

    def get(self, field: str, kind: type[T], default: T | None = None) -> T:
        value = self.fields.get(field)
        if isinstance(value, kind):
            return value
        if value is None and default is not None:
            return default
        raise self.wrong(
            field, value, {str: "text", int: "a number"}.get(kind, f"a {kind.__name__}")
        )

    def time(self, field: str, value: object) -> float:
        if isinstance(value, float | int) and not isinstance(value, bool) and 0 <= value < 1e300:
            return float(value)
        raise self.wrong(field, value, "a time")

    def wrong(self, field: str, value: object, expected: str) -> ValueError:
        found = f"holds {json.dumps(value):.40}" if field in self.fields else "is missing"
        return ValueError(
            f"{self.name}: the field {field!r} {found}, where {expected} belongs; export it again"
        )


def read_export(document: object) -> list[Record]:
    match document:
        case {"results": [{"command": _}, *_] as results}:
            return list(_hyperfine(_entries(results, "command")))
        case {"benchmarks": [{"stats": _}, *_] as benchmarks}:
            return list(_pytest_benchmark(_entries(benchmarks, "fullname")))
        case {"benchmarks": [*rows]}:
            return list(_google_benchmark(_entries(rows, "name")))
    raise ValueError("this is not the JSON of pytest-benchmark, Google Benchmark or hyperfine")


def _entries(rows: list[object], title: str) -> list[_Entry]:
    objects = (row if isinstance(row, dict) else {} for row in rows)
    numbered = (_Entry(f"benchmark {i}", fields) for i, fields in enumerate(objects, 1))
    return [each._replace(name=each.get(title, str)) for each in numbered]


def _pytest_benchmark(benchmarks: list[_Entry]) -> Iterator[Record]:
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
        stats = _Entry(each.name, each.get("stats", dict))
        seconds = stats.time("median", stats.fields.get("median"))
        test = path.rpartition("::")[2]
        yield Record(test if uses[test] == 1 else path, dict(_flat(given)), [seconds], origin)


def _flat(parameters: dict[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Parameters as text, with the parts of a tuple or a dict as shape.0 or case.rows."""
    for name, value in parameters.items():
        if isinstance(value, list | dict) and 0 < len(value) <= LONGEST_TUPLE:
            parts = value.items() if isinstance(value, dict) else enumerate(value)
            yield from _flat({str(key): part for key, part in parts}, f"{prefix}{name}.")
        else:
            yield prefix + name, NUMPY_NUMBER.sub(r"\1", str(value))


def _google_benchmark(rows: list[_Entry]) -> Iterator[Record]:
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
        elif (unit := row.get("time_unit", str, "ns")) in SECONDS:
            seconds = row.time("real_time", row.fields.get("real_time")) * SECONDS[unit]
        else:
            raise row.wrong("time_unit", unit, f"one of {', '.join(SECONDS)}")
        found.setdefault(kind, []).append(seconds)

    for (name, origin), found in runs.items():
        family, *parts = name.split("/")
        parameters: dict[str, str] = {}
        for part in parts:
            if match := ARGUMENT.fullmatch(part):  # here 1k is 1024
                parameters[match[1] or f"arg{len(parameters)}"] = match[2] or f"{match[3]}i"
            elif not RUN_SETTING.fullmatch(part):
                family += f"/{part}"
        times = found.get("") or found.get("median") or found["mean"]
        yield Record(family, parameters, times, origin, varies="/" in family)


def _hyperfine(results: list[_Entry]) -> Iterator[Record]:
    """The export holds commands with their parameters filled in; recover what was typed."""
    runs = [(each.name, dict(_flat(each.get("parameters", dict, {})))) for each in results]
    # A value may also occur by chance, as 3 does in `python3`. The right guess explains most runs.
    guesses = [guess for guess, _ in Counter(starmap(_template, runs)).most_common(MAX_GUESSES)]
    guesses.sort(key=lambda guess: sum(_filled(guess, p) != command for command, p in runs))
    for origin, (each, (command, parameters)) in enumerate(zip(results, runs, strict=True)):
        fitting = (guess for guess in guesses if _filled(guess, parameters) == command)
        family = next(fitting, _template(command, parameters))
        yield Record(family, parameters, _successful(each), origin)


def _successful(result: _Entry) -> list[float]:
    """A command's times, with NaN where it failed. A signal leaves null as the exit code."""
    failed = [code != 0 for code in result.get("exit_codes", list, [])]
    if "times" in result.fields:
        times = [result.time("times", each) for each in result.get("times", list)]
    else:
        times = [result.time("mean", result.fields.get("mean"))]
    if len(failed) != len(times):  # which of them failed is unknown
        failed = [any(failed)] * len(times)
    return [math.nan if bad else time for time, bad in zip(times, failed, strict=True)] or [
        math.nan
    ]


def _template(command: str, parameters: dict[str, str]) -> str:
    marks = {value: f"{{{name}}}" for name, value in parameters.items() if value}
    values = "|".join(map(re.escape, sorted(marks, key=len, reverse=True)))
    return re.sub(rf"(?<!\d)(?:{values})", lambda m: marks[m[0]], command) if marks else command


def _filled(template: str, parameters: dict[str, str]) -> str:
    for name, value in parameters.items():
        template = template.replace(f"{{{name}}}", value)
    return template
