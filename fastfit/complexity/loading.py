"""Turn a file of benchmark results into named series of timings."""

import csv
import json
import math
import os
from pathlib import Path

from fastfit.complexity.exports import Record, read_export
from fastfit.complexity.sheets import read_sheet
from fastfit.complexity.timings import Timings

MAX_BYTES = 2**27


def load(path: str | os.PathLike[str], *, size: str | None = None) -> dict[str, Timings]:
    """Read a CSV file, or the JSON of pytest-benchmark, Google Benchmark or hyperfine.

    `size` names the parameter that is n, where several vary; Google Benchmark's unnamed arguments
    are "arg0", "arg1" and so on. Each combination of the other parameters is a series of its own.
    """
    file = Path(path)
    with file.open("rb") as stream:
        content = stream.read(MAX_BYTES + 1)
    try:
        if len(content) > MAX_BYTES:
            raise ValueError(f"the file is past the limit of {MAX_BYTES >> 20} MB")
        text = content.decode("utf-8-sig")
        if text.lstrip().startswith("{"):
            return _series(read_export(json.loads(text)), size)
        return _series(read_sheet(text, file.stem, size or "n"), size or "n")
    except UnicodeDecodeError as error:
        problem = f"byte {error.start} is not UTF-8 text; save the file as UTF-8"
    except (json.JSONDecodeError, RecursionError) as error:
        problem = f"broken JSON: {error}"
    except (KeyError, AttributeError, TypeError) as error:
        problem = f"a benchmark lacks a field or has one of the wrong kind ({error!r})"
    except (ValueError, csv.Error) as error:
        problem = str(error)
    raise ValueError(f"{path}: {problem}")


def _series(records: list[Record], size: str | None) -> dict[str, Timings]:
    if not records:
        raise ValueError("the file holds no timings")
    families: dict[tuple[str, tuple[str, ...]], list[Record]] = {}
    for record in records:
        families.setdefault((record.family, tuple(sorted(record.parameters))), []).append(record)
    numeric = {key: _numeric(members) for key, members in families.items()}
    known = sorted({name for names in numeric.values() for name in names})
    if size is not None and size not in known:
        choices = ", ".join(known) or "none"
        raise ValueError(f"size={size!r} (--size) is not a numeric parameter; those are: {choices}")

    series: dict[str, Timings] = {}
    for key, members in families.items():
        if not numeric[key]:
            continue
        parameter = size if size in numeric[key] else _only_size(members, numeric[key])
        for name, group in _split(members, parameter).items():
            if name in series:  # one name with two sets of parameters
                name = f"{name} ({', '.join(key[1])})"
            sizes = [float(each.parameters[parameter]) for each in group]
            try:
                series[name] = Timings(sizes, [each.seconds for each in group], parameter=parameter)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
    if not series:
        raise ValueError("no benchmark has a numeric parameter to serve as the size")
    return series


def _values(members: list[Record], *names: str) -> set[tuple[str, ...]]:
    return {tuple(each.parameters[name] for name in names) for each in members}


def _numeric(members: list[Record]) -> list[str]:
    """The parameters whose every value is a number."""

    def is_number(text: str) -> bool:
        try:
            return not math.isnan(float(text))
        except ValueError:
            return False

    return [
        name
        for name in members[0].parameters
        if all(is_number(value) for (value,) in _values(members, name))
    ]


def _only_size(members: list[Record], numeric: list[str]) -> str:
    varying = [name for name in numeric if len(_values(members, name)) > 1]
    if len(varying) > 1:
        choices = ", ".join(f"{name} ({len(_values(members, name))} values)" for name in varying)
        likely = max(varying, key=lambda name: len(_values(members, name)))
        raise ValueError(
            f"the size of {members[0].family} could be any of {choices}: "
            f"pick one with size={likely!r}, or --size {likely} on the command line"
        )
    return (varying or numeric)[0]


def _split(members: list[Record], size: str) -> dict[str, list[Record]]:
    """A family's series, named after the parameters that tell them apart."""
    sizes = len(_values(members, size))
    # A parameter that the size determines, such as an expected result, tells nothing apart,
    # unless it holds over several sizes: then it names implementations with ranges of their own.
    labels = [
        name
        for name in members[0].parameters
        if len(_values(members, name, size)) > sizes or 1 < len(_values(members, name)) <= sizes / 4
    ]
    groups: dict[str, list[Record]] = {}
    for each in members:
        suffix = ", ".join(f"{name}={each.parameters[name]}" for name in labels)
        groups.setdefault(each.family + (f"[{suffix}]" if labels else ""), []).append(each)
    return groups
