"""The table of a command's fits, as it is printed and written: a row per fit, or per term."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from fastfit.cli.labels import keys_of
from fastfit.cli.output import print_table
from fastfit.cli.reading.cells import plain_type
from fastfit.cli.writing import writing
from fastfit.tidy import unused

if TYPE_CHECKING:
    from fastfit.cli.reading.rows import Rows
    from fastfit.results import Result


def _table(result: "Result", by: Sequence[str]) -> tuple[dict[str, np.ndarray], pa.Table]:
    """The keys of each row, and its fields. Keys that are numbers go by value: 9 before 10."""
    groups: np.ndarray | None = getattr(result, "groups", None)
    table = result.to_frame("pyarrow")
    if groups is None:
        return {}, table
    keys = [key.repeat(len(table) // max(len(groups), 1)) for key in keys_of(groups)]
    order, fields = np.lexsort(list(map(_ranks, keys[::-1]))), table.column_names[len(keys) :]
    named: dict[str, np.ndarray] = {}
    for name, key in zip(by or ["group"], keys, strict=True):
        named[unused(name, [*fields, *named])] = key[order]
    return named, table.select(fields).take(order)


def _ranks(key: np.ndarray) -> np.ndarray:
    labels, ranks = np.unique_inverse(key)
    if labels.dtype.kind in "UO":
        with suppress(ValueError):
            return labels.astype(float).argsort(kind="stable").argsort()[ranks]
    return ranks


def print_fits(result: "Result", by: Sequence[str], title: str, shown: Sequence[str] = ()) -> None:
    """Print the fields `shown`, or all."""
    keys, fields = _table(result, by)
    columns: Mapping[str, list[object]] = (fields.select(shown) if shown else fields).to_pydict()
    print_table([*keys, *columns], zip(*keys.values(), *columns.values(), strict=True), title)


def write_fits(path: Path, result: "Result", by: Sequence[str], rows: "Rows") -> None:
    """A key keeps its type in Parquet if all files agree on it. NaN is written as a gap."""
    keys, fields = _table(result, by)
    columns = {name: pa.array(key) for name, key in keys.items()}
    for name, stored in zip(keys, rows.types, strict=False):
        if len(types := {*map(plain_type, stored)}) == 1 and path.suffix.lower() == ".parquet":
            with suppress(pa.ArrowException):  # a saved state may hold labels of another kind
                columns[name] = columns[name].cast(*types)
    for name, values in zip(fields.column_names, fields.columns, strict=True):
        columns[name] = pa.array(values.to_numpy(), from_pandas=True)
    with writing(path) as write:
        write(pa.table(columns))
