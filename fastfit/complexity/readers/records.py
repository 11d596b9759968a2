"""What every reader yields, and the means that they share."""

import json
import math
import re
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from fastfit.complexity.metrics import Metric

T = TypeVar("T")

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "hr": 3600.0, "day": 86400.0}
KINDS: dict[type, str] = {str: "text", int: "a number", list: "a list", dict: "a dict"}
PARAMETER = re.compile(r"(?:(.+?)[=:_ -])?(\d+(?:\.\d+)?(?:e\+?\d+|[kKMGT]i?B?)?)")
MULTIPLE = re.compile(r"(\d+(?:\.\d+)?)([kKMGT])(i?)B?")
NO_SIZE = ""  # the parameter of a benchmark that has no size; its value is 1


class Record(NamedTuple):
    """The times of one benchmark at one value of each of its parameters."""

    family: str
    parameters: dict[str, str]
    times: list[float]  # seconds or bytes; NaN for a run that failed or has no time
    origin: int = 0  # tells apart benchmarks that have the same name
    varies: bool = False  # in a way that `parameters` lacks, which may be its size
    metric: Metric = "time"
    spread: float = 0.0  # the standard deviation of the rounds, where one time stands for them
    file: int = 0

    @property
    def has_failed(self) -> bool:
        return any(map(math.isnan, self.times))

    def size(self, parameter: str) -> float:
        """The parameter's value, such as 1e3, 1k or 1KiB; NaN for other text."""
        text = self.parameters.get(parameter, "1")
        if match := MULTIPLE.fullmatch(text):
            power = " KMGT".index(match[2].upper())
            return float(match[1]) * math.pow(1024 if match[3] else 1000, power)
        try:
            return float(text)
        except ValueError:
            return math.nan


class Entry(NamedTuple):
    """An object of an export, whose errors name the benchmark and the field."""

    name: str
    fields: Mapping[str, object]

    def get(self, field: str, kind: type[T], default: T | None = None) -> T:
        value = self.fields.get(field)
        if isinstance(value, kind):
            return value
        if value is None and default is not None:
            return default
        raise self.wrong(field, value, KINDS[kind])

    def part(self, field: str) -> "Entry":
        return Entry(self.name, self.get(field, dict))

    def time(self, field: str, default: float | None = None) -> float:
        value = self.fields.get(field)
        return self.times(field, [default if value is None else value])[0]

    def times(self, field: str, values: object) -> list[float]:
        """`values`, a list from somewhere inside `field`."""
        if not isinstance(values, list):
            raise self.wrong(field, values, "a list")
        for value in values:
            if type(value) not in (float, int) or not 0 <= value < 1e300:
                raise self.wrong(field, value, "a time")
        return list(map(float, values))

    def seconds_per(self, field: str, unit: str) -> float:
        if unit not in SECONDS:
            raise self.wrong(field, unit, f"one of {', '.join(SECONDS)}")
        return SECONDS[unit]

    def wrong(self, field: str, value: object, expected: str) -> ValueError:
        found = f"holds {json.dumps(value):.40}" if field in self.fields else "is missing"
        return ValueError(
            f"{self.name}: the field {field!r} {found}, where {expected} belongs; "
            f"export it again. The fields are: {', '.join(self.fields):.200}"
        )


def entries(rows: list[object], title: str | None = None) -> list[Entry]:
    """The rows, each named by its field `title`, or else by its place."""
    objects = (row if isinstance(row, dict) else {} for row in rows)
    numbered = [Entry(f"benchmark {i}", fields) for i, fields in enumerate(objects, 1)]
    return [each._replace(name=each.get(title, str)) if title else each for each in numbered]


def from_path(name: str, times: list[float], pattern: re.Pattern[str] = PARAMETER) -> Record:
    """The record of a name such as Sort/random/n=100, whose numbers are its parameters.

    `pattern` matches a part that is a parameter, and gives its name, if any, and its value.
    """
    family, *parts = name.split("/")
    parameters: dict[str, str] = {}
    for part in parts:
        if (match := pattern.fullmatch(part)) and match[1] not in parameters:
            parameters[match[1] or f"arg{len(parameters)}"] = match[2]
        else:
            family += f"/{part}"
    return Record(family, parameters, times, varies="/" in family)
