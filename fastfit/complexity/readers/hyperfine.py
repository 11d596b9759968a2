"""hyperfine's results, from its JSON or its CSV."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import starmap

from fastfit.complexity.readers.records import Entry, Record

MAX_GUESSES = 200


def read_hyperfine(results: list[Entry], time: str | None) -> Iterator[Record]:
    """The export holds commands with their parameters filled in; recover what was typed."""
    given = [(each.name, each.get("parameters", dict, {})) for each in results]
    runs = [(command, {name: str(p[name]) for name in p}) for command, p in given]
    # A value may also occur by chance, as 3 does in `python3`. The right guess explains most runs.
    guesses = [guess for guess, _ in Counter(starmap(_template, runs)).most_common(MAX_GUESSES)]
    guesses.sort(key=lambda guess: sum(_filled(guess, p) != command for command, p in runs))
    for origin, (each, (command, parameters)) in enumerate(zip(results, runs, strict=True)):
        fitting = (guess for guess in guesses if _filled(guess, parameters) == command)
        family = next(fitting, _template(command, parameters))
        times = _successful(each, time)
        yield Record(family, parameters, times, origin, spread=each.time("stddev", 0))


def _successful(result: Entry, time: str | None) -> list[float]:
    """A command's times, with NaN where it failed. A signal leaves null as the exit code."""
    failed = [code != 0 for code in result.get("exit_codes", list, [])]
    if "times" in result.fields and time is None:
        times = result.times("times", result.fields["times"])
    else:
        times = [result.time(time or "mean")]
    if len(failed) != len(times):  # which of them failed is unknown
        failed = [any(failed)] * len(times)
    marked = [math.nan if bad else each for each, bad in zip(times, failed, strict=True)]
    return marked or [math.nan]


def _template(command: str, parameters: dict[str, str]) -> str:
    marks = {value: f"{{{name}}}" for name, value in parameters.items() if value}
    values = "|".join(map(re.escape, sorted(marks, key=len, reverse=True)))
    return re.sub(rf"(?<!\d)(?:{values})", lambda m: marks[m[0]], command) if marks else command


def _filled(template: str, parameters: dict[str, str]) -> str:
    for name, value in parameters.items():
        template = template.replace(f"{{{name}}}", value)
    return template
