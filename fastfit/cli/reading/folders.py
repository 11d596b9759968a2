"""A folder of Parquet files as one table, with the names of its Hive partitions as columns."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from fastfit.cli.reading.table import Cells, Memory, Part, Table

_NULL = "__HIVE_DEFAULT_PARTITION__"
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")  # 007 is a name
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


class Input(NamedTuple):
    """A file of a table."""

    name: str
    path: Path
    keys: Mapping[str, pa.Array] | None = None  # if it is part of a folder: one value for each


def parts_of(folder: Path) -> list[Input]:
    """Its files at any depth, in the order of their paths."""
    found = dict(_walk(folder, {}, ()))
    if not found:
        raise ValueError(f"{folder}: there is no Parquet file in this folder")
    pairs = {pair for keys in found.values() for pair in keys.items()}
    texts = {key for key, value in pairs if value is not None and not _WHOLE.fullmatch(value)}
    cells = {
        (key, value): pa.array([value], pa.string()).cast("string" if key in texts else "int64")
        for key, value in pairs
    }
    return [
        Input(str(path), path, {key: cells[key, value] for key, value in keys.items()})
        for path, keys in found.items()
    ]


def _walk(
    folder: Path, keys: dict[str, str | None], above: tuple[Path, ...]
) -> Iterator[tuple[Path, dict[str, str | None]]]:
    if folder.resolve() in above:
        raise ValueError(f"{folder} is a link to a folder that holds it; remove the link")
    for path in sorted(folder.iterdir(), key=_natural):
        if path.name in _LOGS:
            raise ValueError(
                f"{folder} is a {_LOGS[path.name]} table, whose files may hold deleted rows;"
                " export it as plain Parquet, or name the files"
            )
        if _is_hidden(path.name):
            continue
        if path.is_dir():
            key, is_partition, value = map(unquote, path.name.partition("="))
            own = {key: None if value == _NULL else value} if is_partition else {}
            yield from _walk(path, keys | own, (*above, folder.resolve()))
        elif _is_parquet(path):
            yield path, keys
        else:
            raise ValueError(
                f"{path} is not Parquet, as a folder's files must be; name the files instead of"
                " their folder, or start this one's name with _ to pass it over"
            )


def is_part(path: Path, folder: Path) -> bool:
    """Whether a file at `path` would be read with `folder`."""
    path, folder = path.resolve(), folder.resolve()
    return path.is_relative_to(folder) and not any(map(_is_hidden, path.relative_to(folder).parts))


def _is_hidden(name: str) -> bool:
    """Writers keep markers, checksums and unfinished work under such names."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _natural(path: Path) -> tuple[list[str | int], str]:
    """month=9 goes before month=10."""
    runs = re.split(r"([0-9]+)", unquote(path.name))
    return [int(run) if k % 2 else run for k, run in enumerate(runs)], path.name


def _is_parquet(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"


class Partition:
    """A file with a constant column for each of its `keys` that it does not hold itself."""

    def __init__(self, table: Table, keys: Mapping[str, pa.Array]) -> None:
        added = {key: value for key, value in keys.items() if key not in table.names}
        self._table, self._values = table, dict(enumerate(added.values(), len(table.names)))
        self.names, self.memory = [*table.names, *added], table.memory
        self.heeds, self.has_small_parts = table.heeds, table.has_small_parts

    def measured(self, gappy: bool) -> list[int]:
        return self._table.measured(gappy)

    def parts(self, columns: Sequence[int]) -> Iterator[Part]:
        stored = [i for i in columns if i not in self._values] or [0]  # one must count the rows

        def widened(part: Part, memory: Memory) -> Iterator[Cells]:
            for cells in part(memory):
                read = dict(zip(stored, cells, strict=True))
                yield [read[i] if i in read else self._column(i, len(cells[0])) for i in columns]

        return (partial(widened, part) for part in self._table.parts(stored))

    def _column(self, i: int, size: int) -> pa.Array:
        return pa.DictionaryArray.from_arrays(np.zeros(size, np.int32), self._values[i], safe=False)
