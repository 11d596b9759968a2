"""Read the JSON of pytest-benchmark, Google Benchmark and hyperfine as flat records."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import starmap
from typing import Any, NamedTuple

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
MAX_GUESSES = 200
# What Google Benchmark appends to a name about how it ran, rather than about what it ran.
RUN_SETTING = re.compile(r"(real|process|manual)_time|(min_(warmup_)?time|iterations|repeats):.*")


class Record(NamedTuple):
    """The times of one benchmark at one value of each of its parameters."""

    family: str
    parameters: dict[str, str]
    seconds: list[float]


def read_export(document: Any) -> list[Record]:
    match document:
        case {"results": [{"command": _}, *_] as results}:
            return list(_hyperfine(results))
        case {"benchmarks": [{"stats": _}, *_] as benchmarks}:
            return list(_pytest_benchmark(benchmarks))
        case {"benchmarks": [*rows]}:
            return list(_google_benchmark(rows))
    raise ValueError("this is not the JSON of pytest-benchmark, Google Benchmark or hyperfine")


def _pytest_benchmark(benchmarks: list[Any]) -> Iterator[Record]:
    """A test's rounds repeat one instance, so their median stands for them."""
    paths = [each["fullname"].partition("[")[0] for each in benchmarks]
    uses = Counter(path.rpartition("::")[2] for path in set(paths))
    for each, path in zip(benchmarks, paths, strict=True):
        parameters = {name: str(value) for name, value in (each["params"] or {}).items()}
        # An object is saved as its address; its part of the test's id is a better name.
        ids = str(each.get("param")).split("-")
        if len(ids) == len(parameters):
            for (name, value), label in zip(parameters.items(), ids, strict=True):
                if value.startswith("UNSERIALIZABLE"):
                    parameters[name] = label
        test = path.rpartition("::")[2]
        yield Record(test if uses[test] == 1 else path, parameters, [each["stats"]["median"]])


def _google_benchmark(rows: list[Any]) -> Iterator[Record]:
    """Every repetition; where only aggregates were kept, their median or else their mean."""
    kinds: dict[str, dict[str, list[float]]] = {}
    for row in rows:
        name = row.get("run_name") or row["name"]
        if row.get("error_occurred") or row.get("skipped"):
            warnings.warn(f"left out {name}, which failed or was skipped", stacklevel=4)
        elif "real_time" in row and (kind := row.get("aggregate_name", "")) != "RMS":
            seconds = row["real_time"] * SECONDS[row.get("time_unit", "ns")]
            kinds.setdefault(name, {}).setdefault(kind, []).append(seconds)

    for name, found in kinds.items():
        family, *parts = name.split("/")
        parameters: dict[str, str] = {}
        for part in parts:
            if RUN_SETTING.fullmatch(part):
                continue
            if match := re.fullmatch(r"(?:(.+):)?(-?\d+)", part):
                parameters[match[1] or f"arg{len(parameters)}"] = match[2]
            else:
                family += f"/{part}"
        if times := found.get("") or found.get("median") or found.get("mean"):
            yield Record(family, parameters, times)


def _hyperfine(results: list[Any]) -> Iterator[Record]:
    """The export holds commands with their parameters filled in; recover what was typed."""
    settings = [{k: str(v) for k, v in each.get("parameters", {}).items()} for each in results]
    runs = [(each["command"], setting) for each, setting in zip(results, settings, strict=True)]
    # A value may also occur by chance, as 3 does in `python3`. The right guess explains most runs.
    guesses = [guess for guess, _ in Counter(starmap(_template, runs)).most_common(MAX_GUESSES)]
    guesses.sort(key=lambda guess: sum(_filled(guess, p) != command for command, p in runs))
    for each, (command, parameters) in zip(results, runs, strict=True):
        fitting = (guess for guess in guesses if _filled(guess, parameters) == command)
        family = next(fitting, _template(command, parameters))
        yield Record(family, parameters, each.get("times") or [each["mean"]])


def _template(command: str, parameters: dict[str, str]) -> str:
    marks = {value: f"{{{name}}}" for name, value in parameters.items() if value}
    values = "|".join(map(re.escape, sorted(marks, key=len, reverse=True)))
    return re.sub(rf"(?<!\d)(?:{values})", lambda m: marks[m[0]], command) if marks else command


def _filled(template: str, parameters: dict[str, str]) -> str:
    for name, value in parameters.items():
        template = template.replace(f"{{{name}}}", value)
    return template
