"""Turn a file of benchmark results into named series of timings."""

import csv
import json
import math
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

from fastfit.complexity.exports import Record, read_export
from fastfit.complexity.sheets import read_sheet
from fastfit.complexity.timings import Timings

Key = TypeVar("Key", bound=Hashable)

MAX_BYTES = 2**27
MULTIPLE = re.compile(r"(\d+(?:\.\d+)?)([kKMGT])(i?)B?")


class Benchmarks(NamedTuple):
    """All that a file holds, by name."""

    series: dict[str, Timings]
    unread: dict[str, str]  # those that failed or whose size is not understood, and which it is
    plain: list[str]  # those without parameters, which say nothing about growth


def load(path: str | os.PathLike[str], *, size: str | None = None) -> dict[str, Timings]:
    """Read a CSV file, or the JSON of pytest-benchmark, Google Benchmark or hyperfine.

    `size` names the parameter that is n, where several vary; Google Benchmark's unnamed arguments
    are "arg0", "arg1" and so on. Each combination of the other parameters is a series of its own.
    A failed run's size goes to its series' `dropped`. Warnings name all that was left out.
    """
    found = read(path, size)
    remarks = [f"{name}: {gap}" for name, each in found.series.items() for gap in each.gaps()]
    remarks += [f"left out {name}: {reason}" for name, reason in found.unread.items()]
    remarks += [f"left out {name}: it has no parameters" for name in found.plain]
    for remark in remarks:
        warnings.warn(remark, stacklevel=2)
    return found.series


def read(
    path: str | os.PathLike[str], size: str | None, wanted: Callable[[str], bool] = lambda _: True
) -> Benchmarks:
    """The file's benchmarks. A choice between sizes is an error only in those that are `wanted`."""
    file = Path(path)
    with file.open("rb") as stream:
        content = stream.read(MAX_BYTES + 1)
    try:
        if len(content) > MAX_BYTES:
            raise ValueError(f"the file is past the limit of {MAX_BYTES >> 20} MB")
        text = content.decode("utf-8-sig")
        if text.lstrip().startswith("{"):
            return _benchmarks(read_export(json.loads(text)), size, wanted)
        return _benchmarks(read_sheet(text, file.stem, size or "n"), size or "n", wanted)
    except UnicodeDecodeError as error:
        problem = f"byte {error.start} is not UTF-8 text; save the file as UTF-8"
    except (json.JSONDecodeError, RecursionError) as error:
        problem = f"broken JSON: {error}"
    except (ValueError, csv.Error) as error:
        problem = str(error)
    raise ValueError(f"{path}: {problem}")


def _benchmarks(
    records: list[Record], size: str | None, wanted: Callable[[str], bool]
) -> Benchmarks:
    if not records:
        raise ValueError("the file holds no timings")
    families = _grouped(records, lambda each: (each.family, *sorted(each.parameters)))
    numeric = {key: _numeric(members) for key, members in families.items()}
    if not (known := sorted({name for names in numeric.values() for name in names})):
        names = ", ".join(key[0] for key in families)
        raise ValueError(f"no benchmark has a numeric parameter to serve as the size: {names:.400}")
    if size is not None and size not in known:
        names = ", ".join(known)
        raise ValueError(f"size={size!r} (--size) is not a numeric parameter; those are: {names}")

    found = Benchmarks({}, {}, [])
    uses: Counter[str] = Counter()
    for key, members in families.items():
        family = key[0]
        choices = [size] if size in numeric[key] else _likely_sizes(members, numeric[key])
        if len(choices) == 1:
            for name, group in _split(members, choices[0]):
                uses[name] += 1
                name += f" #{uses[name]}" if uses[name] > 1 else ""
                found.series[name] = _timings(name, group, choices[0])
        elif choices:
            found.unread[family] = _choice(members, choices)
            if wanted(family):
                raise ValueError(f"{family}: {found.unread[family]}")
        elif members[0].parameters or members[0].varies:
            found.unread[family] = "none of its parameters is a number to serve as the size"
        elif any(map(_has_failed, members)):
            found.unread[family] = "it failed"
        else:
            found.plain.append(family)
    return found


def _has_failed(record: Record) -> bool:
    return any(map(math.isnan, record.seconds))


def _timings(name: str, group: list[Record], size: str) -> Timings:
    timed = [each for each in group if not all(map(math.isnan, each.seconds))]
    try:
        return Timings(
            [_number(each.parameters[size]) for each in timed],
            [each.seconds for each in timed],
            dropped=[_number(each.parameters[size]) for each in filter(_has_failed, group)],
            parameter=size,
        )
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _grouped(records: Iterable[Record], key: Callable[[Record], Key]) -> dict[Key, list[Record]]:
    groups: dict[Key, list[Record]] = {}
    for each in records:
        groups.setdefault(key(each), []).append(each)
    return groups


def _count(members: list[Record], *names: str) -> int:
    """How many combinations of values these parameters take."""
    return len({tuple(each.parameters[name] for name in names) for each in members})


def _number(text: str) -> float:
    """The value of 1e3, 1k or 1KiB; NaN for other text."""
    if match := MULTIPLE.fullmatch(text):
        return float(match[1]) * math.pow(
            1024 if match[3] else 1000, " KMGT".index(match[2].upper())
        )
    try:
        return float(text)
    except ValueError:
        return math.nan


def _numeric(members: list[Record]) -> list[str]:
    """The parameters whose every value is a number."""
    return [
        name
        for name in members[0].parameters
        if not any(math.isnan(_number(each.parameters[name])) for each in members)
    ]


def _likely_sizes(members: list[Record], numeric: list[str]) -> list[str]:
    """The numeric parameters that vary. Those that are always equal, as in (n, n), count once."""
    varying: dict[tuple[str, ...], str] = {}
    for name in numeric:
        if _count(members, name) > 1:
            varying.setdefault(tuple(each.parameters[name] for each in members), name)
    return list(varying.values()) or numeric[:1]


def _choice(members: list[Record], names: list[str]) -> str:
    choices = ", ".join(f"{name} ({_count(members, name)} values)" for name in names)
    likely = max(names, key=lambda name: _count(members, name))
    return (
        f"the size could be any of {choices}: "
        f"pick one with size={likely!r}, or --size {likely} on the command line"
    )


def _split(members: list[Record], size: str) -> list[tuple[str, list[Record]]]:
    """A family's series, named after the parameters that tell them apart."""
    sizes = _count(members, size)
    # A parameter that the size determines, such as an expected result, tells nothing apart,
    # unless it holds over several sizes: then it names implementations with ranges of their own.
    labels = [
        name
        for name in members[0].parameters
        if _count(members, name, size) > sizes or 1 < _count(members, name) <= sizes / 4
    ]

    def title(record: Record) -> str:
        suffix = ", ".join(f"{name}={record.parameters[name]}" for name in labels)
        return record.family + (f"[{suffix}]" if labels else "")

    named = _grouped(members, title).items()
    return [(name, each) for name, group in named for each in _namesakes(group, size)]


def _namesakes(group: list[Record], size: str) -> list[list[Record]]:
    """Benchmarks of one name, kept apart. Those listed size by size join up in their order."""
    whole: list[list[Record]] = []
    joined: dict[int, list[Record]] = {}
    seen: Counter[str] = Counter()
    for members in _grouped(group, lambda each: each.origin).values():
        if _count(members, size) > 1:
            whole.append(members)
        else:
            seen[n := members[0].parameters[size]] += 1
            joined.setdefault(seen[n], []).extend(members)
    return [*whole, *joined.values()]
