"""Turn files of benchmark results into named series of timings.

The records of one benchmark are a family. One of its parameters is chosen as the size, and the
others split it into series.
"""

import math
import os
import re
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path
from statistics import median
from typing import Literal, NamedTuple, TypeVar

from fastfit.complexity.readers import read_run, runs_in
from fastfit.complexity.readers.records import NO_SIZE, Record
from fastfit.complexity.timings import Timings

FilePath = str | os.PathLike[str]
Key = TypeVar("Key", bound=Hashable)
Sized = tuple[list[Record], str]  # a family or a series, and the parameter that is n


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
    size: str | Literal[False] | None,
    time: str | None,
    wanted: Callable[[str], bool] = lambda _: True,
) -> Benchmarks:
    """The benchmarks at `paths`. A choice between sizes is an error only in those `wanted`."""
    families = _families(_runs(paths), None if size is False else size, time)
    if size is not False and not any(map(_numeric, families)):
        names = ", ".join(members[0].family for members in families)
        raise ValueError(
            f"no benchmark has a numeric parameter to serve as the size: {names:.400}; "
            "`fastfit compare` and load(..., size=False) need none"
        )
    sized, unread, plain = [], {}, []
    for members in families:
        family = members[0].family
        choices = [NO_SIZE] if size is False else _likely_sizes(members, size)
        if len(choices) == 1:
            sized.append((members, choices[0]))
        elif choices:
            listed = ", ".join(f"{name} ({_count(members, name)} values)" for name in choices)
            likely = _most_varied(members, choices)
            unread[family] = (
                f"the size could be any of {listed}: "
                f"pick one with size={likely!r}, or --size {likely} on the command line"
            )
            if wanted(family):
                raise ValueError(f"{family}: {unread[family]}")
        elif any(each.has_failed for each in members):
            unread[family] = "it failed"
        elif members[0].parameters or members[0].varies:
            unread[family] = "none of its parameters is a number to serve as the size"
        else:
            plain.append(family)
    return Benchmarks({name: _timings(name, *each) for name, each in _series(sized)}, unread, plain)


def read_pairs(
    base: Path, new: Path, size: str | None, time: str | None
) -> dict[str, tuple[Timings | None, Timings | None]]:
    """Every benchmark, as it is at `base` and at `new`. Named together, the two pair up."""
    before = _titled(base, new.stem)
    sized = []
    for members in _families(before + _titled(new, new.stem), size, time):
        # Any choice of size gives a valid comparison, so the one with the most values will do.
        usable = [p for p in _numeric(members) if all(0 <= r.size(p) < math.inf for r in members)]
        sized.append((members, size if size and size in usable else _most_varied(members, usable)))
    pairs = {}
    for name, (group, parameter) in _series(sized):
        sides = _grouped(group, lambda each: each.file < len(before))
        timings = {is_base: _timings(name, side, parameter) for is_base, side in sides.items()}
        pairs[name] = timings.get(True), timings.get(False)
    return pairs


def _runs(paths: Iterable[FilePath]) -> list[tuple[Path, str]]:
    """Each file once, with the name that its unnamed series get: one that no other path gives."""
    runs: dict[Path, tuple[Path, str]] = {}
    for path in map(Path, paths):
        for run, title in _titled(path, path.resolve().name if path.is_dir() else path.stem):
            runs[run] = path / title if path.is_dir() else path, title
    uses = Counter(title for _, title in set(runs.values()))
    return [(run, own.as_posix() if uses[name] > 1 else name) for run, (own, name) in runs.items()]


def _titled(path: Path, title: str) -> list[tuple[Path, str]]:
    """Files whose names differ only in digits repeat one benchmark. Others keep their own name."""
    runs = [(run, re.sub(r"[\W_]*\d+", "", run.stem) or title) for run in runs_in(path)]
    return runs if len({stem for _, stem in runs}) > 1 else [(run, title) for run, _ in runs]


def _families(
    runs: list[tuple[Path, str]], size: str | None, time: str | None
) -> list[list[Record]]:
    """The records of the runs, by benchmark. If `size` is given, one of them must have it."""
    records = (
        record._replace(file=file)
        for file, (path, name) in enumerate(runs)
        for record in read_run(path, name, size, time)
    )
    families = _grouped(records, lambda each: (each.family, each.metric, *sorted(each.parameters)))
    known = sorted({name for members in families.values() for name in _numeric(members)})
    if size is not None and size not in known:
        names = ", ".join(known) or "none"
        raise ValueError(f"size={size!r} (--size) is not a numeric parameter; those are: {names}")
    return list(families.values())


def _numeric(members: list[Record]) -> list[str]:
    """The parameters whose every value is a number."""
    return [p for p in members[0].parameters if not any(math.isnan(r.size(p)) for r in members)]


def _likely_sizes(members: list[Record], size: str | None) -> list[str]:
    """`size`, or else the numbers that vary. Those always equal, as in (n, n), count once."""
    numeric = _numeric(members)
    varying: dict[tuple[str, ...], str] = {}
    for name in numeric:
        if name == size:
            return [name]
        if _count(members, name) > 1:
            varying.setdefault(tuple(each.parameters[name] for each in members), name)
    return list(varying.values()) or numeric[:1]


def _most_varied(members: list[Record], names: list[str]) -> str:
    return max(names, key=lambda name: _count(members, name), default=NO_SIZE)


def _series(families: list[Sized]) -> Iterator[tuple[str, Sized]]:
    """Each series, under a name that no other has."""
    uses: Counter[str] = Counter()
    for members, size in families:
        for (name, _), group in _split(members, size).items():
            uses[name] += 1
            yield name + (f" #{uses[name]}" if uses[name] > 1 else ""), (group, size)


def _split(members: list[Record], size: str) -> dict[tuple[str, int], list[Record]]:
    """A family's series, by the parameters that tell them apart and their place among namesakes."""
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
    return series


def _namesakes(group: list[Record], size: str) -> list[list[Record]]:
    """Benchmarks of one name, kept apart. Those listed size by size join up in their order."""
    whole: list[list[Record]] = []
    joined: dict[int, list[Record]] = {}
    seen: Counter[str | None] = Counter()
    for members in _grouped(group, lambda each: each.origin).values():
        if _count(members, size) > 1:
            whole.append(members)
        else:
            seen[n := members[0].parameters.get(size)] += 1
            joined.setdefault(seen[n], []).extend(members)
    return [*whole, *joined.values()]


def _timings(name: str, group: list[Record], size: str) -> Timings:
    """All the runs at each size or, from several files, the median of each."""
    cells: dict[float, dict[int, list[float]]] = {}  # by size and file
    for each in group:
        if times := [time for time in each.times if not math.isnan(time)]:
            cells.setdefault(each.size(size), {}).setdefault(each.file, []).extend(times)
    files, repeats = sorted({each.file for each in group}), max(map(len, cells.values()), default=1)
    if repeats == 1:
        rows = [times for row in cells.values() for times in row.values()]
    else:
        rows = [[median(row.get(file, [math.nan])) for file in files] for row in cells.values()]
    try:
        return Timings(
            list(cells),
            rows,
            dropped=[each.size(size) for each in group if each.has_failed],
            parameter=size or "n",
            metric=group[0].metric,
            files=repeats,
            spread=max((r.spread / r.times[0] for r in group if r.times[0] > 0), default=0.0),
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
    return len({tuple(map(each.parameters.get, names)) for each in members})
