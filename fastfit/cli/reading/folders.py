"""A folder of Parquet files as one table, with the names of its Hive partitions as columns."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from stat import S_ISDIR
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa

_NULL = "__HIVE_DEFAULT_PARTITION__"
_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,17}")  # 007 is a name
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_Keys = dict[str, str | None]


class Input(NamedTuple):
    """A file of a table."""

    name: str
    path: Path
    keys: Mapping[str, pa.Array] | None = None  # if it is part of a folder: one value for each


def parts_of(folder: Path) -> list[Input]:
    """Its files at any depth, in the order of their paths."""
    found = dict(_walk(folder, {}))
    if not found:
        raise ValueError(f"{folder}: there is no Parquet file in this folder")
    pairs = {pair for keys in found.values() for pair in keys.items()}
    texts = {key for key, value in pairs if value is not None and not _WHOLE.fullmatch(value)}
    types = {key: "string" if key in texts else "int64" for key, _ in pairs}
    return [
        Input(str(path), path, {k: pa.array([v], "string").cast(types[k]) for k, v in keys.items()})
        for path, keys in found.items()
    ]


def _walk(folder: Path, keys: _Keys) -> Iterator[tuple[Path, _Keys]]:
    for path in sorted(folder.iterdir(), key=_natural):
        if path.name in _LOGS:
            raise ValueError(
                f"{folder} is a {_LOGS[path.name]} table, whose files may hold deleted rows;"
                " export it as plain Parquet, or name the files"
            )
        if _is_hidden(path.name):
            continue
        if S_ISDIR(path.stat().st_mode):  # unlike is_dir(), it fails on a loop of links
            key, is_partition, value = map(unquote, path.name.partition("="))
            own = {key: None if value == _NULL else value} if is_partition else {}
            yield from _walk(path, keys | own)
        else:
            yield path, keys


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
