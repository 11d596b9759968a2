"""Turn files of benchmark results into named series of timings."""

import math
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from statistics import median
from typing import Literal, NamedTuple, TypeVar

from fastfit.complexity.readers import read_run, runs_in
from fastfit.complexity.readers.records import Record
from fastfit.complexity.timings import Timings

FilePath = str | os.PathLike[str]
Key = TypeVar("Key", bound=Hashable)
Group = tuple[str, list[Record], str]  # a series: its name, its records and the parameter that is n

MULTIPLE = re.compile(r"(\d+(?:\.\d+)?)([kKMGT])(i?)B?")
NO_SIZE = ""  # the parameter of a benchmark that has no size; its value is 1


class Benchmarks(NamedTuple):
    """All that some files hold, by name."""

    series: dict[str, Timings]
    unread: dict[str, str]  # those that failed or whose size is not understood, and which it is
    plain: list[str]  # those without parameters, which say nothing about growth


def load(
    path: FilePath,
    *paths: FilePath,
    size: str | Literal[False] | None = None,
    time: str | None = None,
) -> dict[str, Timings]:
    """Read the results of benchmark harnesses from files, or folders of repeated runs.

    `size` names the parameter that is n, where several vary; unnamed ones are "arg0", "arg1" and
    so on. Each combination of the other parameters is a series of its own. With `size=False`, all
    are, at the size 1, and so are benchmarks without parameters. `time` names the column or field
    to read. A benchmark in several files gets each file's median as one instance.
    A failed run's size goes to its series' `dropped`. Warnings name all that was left out.

    Examples
    --------
    >>> from fastfit import complexity
    >>> complexity.Timings([10, 100], [[0.5], [4.0]]).save("times.csv")
    >>> (timings,) = complexity.load("times.csv").values()
    >>> timings.average.tolist()
    [0.5, 4.0]
    """
    if size is False:
        families = _families(_records(_runs([path, *paths]), None, time))
        found = Benchmarks(_by_name(one for each in families for one in _unsized(each)), {}, [])
    else:
        found = read([path, *paths], size, time)
    remarks = [f"{name}: {gap}" for name, each in found.series.items() for gap in each.gaps()]
    remarks += [f"left out {name}: {reason}" for name, reason in found.unread.items()]
    remarks += [
        f"left out {name}: it has no parameters; size=False reads it" for name in found.plain
    ]
    for remark in remarks:
        warnings.warn(remark, stacklevel=2)
    return found.series


def read(
    paths: Iterable[FilePath],
    size: str | None,
    time: str | None,
    wanted: Callable[[str], bool] = lambda _: True,
) -> Benchmarks:
    """The benchmarks at `paths`. A choice between sizes is an error only in those `wanted`."""
    families = _families(_records(_runs(paths), size, time), size)
    if not any(map(_numeric, families)):
        names = ", ".join(members[0].family for members in families)
        raise ValueError(
            f"no benchmark has a numeric parameter to serve as the size: {names:.400}; "
            "`fastfit compare` and load(..., size=False) need none"
        )
    series, unread, plain = [], {}, []
    for members in families:
        family, numeric = members[0].family, _numeric(members)
        choices = [size] if size in numeric else _likely_sizes(members, numeric)
        if len(choices) == 1:
            series += _split(members, choices[0])
        elif choices:
            unread[family] = _choice(members, choices)
            if wanted(family):
                raise ValueError(f"{family}: {unread[family]}")
        elif any(map(_has_failed, members)):
            unread[family] = "it failed"
        elif members[0].parameters or members[0].varies:
            unread[family] = "none of its parameters is a number to serve as the size"
        else:
            plain.append(family)
    return Benchmarks(_by_name(series), unread, plain)


def read_pairs(
    base: Path, new: Path, size: str | None, time: str | None
) -> dict[str, tuple[Timings | None, Timings | None]]:
    """Every benchmark, as it is at `base` and at `new`. Named together, the two pair up."""
    before = runs_in(base)
    runs = [*_titled(before, new.stem), *_titled(runs_in(new), new.stem)]
    records = _records(runs, size, time)
    series: list[Group] = []
    for members in _families(records, size):
        # Any choice of size gives a valid comparison, so the one with the most values will do.
        usable = [p for p in _numeric(members) if all(0 <= _size(r, p) < math.inf for r in members)]
        best = max(usable, key=lambda name: (name == size, _count(members, name)), default=None)
        series += _split(members, best) if best else _unsized(members)
    pairs = {}
    for name, (group, parameter) in _named(series).items():
        sides = _grouped(group, lambda each: each.file < len(before))
        old, fresh = (
            _timings(name, sides[s], parameter) if s in sides else None for s in (True, False)
        )
        pairs[name] = old, fresh
    return pairs


def _runs(paths: Iterable[FilePath]) -> Iterable[tuple[Path, str]]:
    """Each file once, with the name that its unnamed series get: one that no other path gives."""
    runs: dict[Path, tuple[Path, str]] = {}
    for path in map(Path, paths):
        stem = path.resolve().name if path.is_dir() else path.stem
        for run, title in _titled(runs_in(path), stem):
            runs[run] = path / title if path.is_dir() else path, title
    uses = Counter(title for _, title in set(runs.values()))
    return [(run, own.as_posix() if uses[name] > 1 else name) for run, (own, name) in runs.items()]


def _titled(runs: list[Path], title: str) -> Iterable[tuple[Path, str]]:
    """Files whose names differ only in digits repeat one benchmark. Others keep their own name."""
    stems = [re.sub(r"[\W_]*\d+", "", run.stem) or title for run in runs]
    return zip(runs, stems if len(set(stems)) > 1 else [title] * len(runs), strict=True)


def _records(runs: Iterable[tuple[Path, str]], size: str | None, time: str | None) -> list[Record]:
    return [
        record._replace(file=file)
        for file, (path, name) in enumerate(runs)
        for record in read_run(path, name, size, time)
    ]


def _families(records: list[Record], size: str | None = None) -> list[list[Record]]:
    """The records by benchmark. If `size` is given, one of them must have it."""
    families = _grouped(records, lambda each: (each.family, each.metric, *sorted(each.parameters)))
    known = sorted({name for members in families.values() for name in _numeric(members)})
    if size is not None and size not in known:
        names = ", ".join(known) or "none"
        raise ValueError(f"size={size!r} (--size) is not a numeric parameter; those are: {names}")
    return list(families.values())


def _by_name(series: Iterable[Group]) -> dict[str, Timings]:
    return {name: _timings(name, *each) for name, each in _named(series).items()}


def _named(series: Iterable[Group]) -> dict[str, tuple[list[Record], str]]:
    """The records and the size of each series, under a name that no other has."""
    uses: Counter[str] = Counter()
    named = {}
    for name, group, size in series:
        uses[name] += 1
        named[name + (f" #{uses[name]}" if uses[name] > 1 else "")] = group, size
    return named


def _has_failed(record: Record) -> bool:
    return any(map(math.isnan, record.times))


def _size(record: Record, name: str) -> float:
    return _number(record.parameters[name])


def _timings(name: str, group: list[Record], size: str) -> Timings:
    """All the runs at each size or, from several files, the median of each."""
    cells: dict[float, dict[int, list[float]]] = {}  # by size and file
    for each in group:
        if times := [time for time in each.times if not math.isnan(time)]:
            cells.setdefault(_size(each, size), {}).setdefault(each.file, []).extend(times)
    files, repeats = sorted({each.file for each in group}), max(map(len, cells.values()), default=1)
    if repeats == 1:
        rows = [times for row in cells.values() for times in row.values()]
    else:
        rows = [[median(row.get(file, [math.nan])) for file in files] for row in cells.values()]
    spreads = [each.spread / each.times[0] for each in group if each.times[0] > 0]
    try:
        return Timings(
            list(cells),
            rows,
            dropped=[_size(each, size) for each in filter(_has_failed, group)],
            parameter=size or "n",
            metric=group[0].metric,
            files=repeats,
            spread=max(spreads, default=0.0),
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
        if not any(math.isnan(_size(each, name)) for each in members)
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


def _split(members: list[Record], size: str) -> list[Group]:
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

    series: dict[tuple[str, int], list[Record]] = {}
    for (name, _), group in _grouped(members, lambda each: (title(each), each.file)).items():
        for place, namesake in enumerate(_namesakes(group, size)):
            series.setdefault((name, place), []).extend(namesake)
    return [(name, group, size) for (name, _), group in series.items()]


def _unsized(members: list[Record]) -> list[Group]:
    sized = [each._replace(parameters=each.parameters | {NO_SIZE: "1"}) for each in members]
    return _split(sized, NO_SIZE)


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
