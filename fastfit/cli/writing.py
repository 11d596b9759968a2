"""`--output`: the tables of fits, pairs and scores, as Parquet or text."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from fastfit.atomic import replacing
from fastfit.cli.labels import keys_of
from fastfit.cli.reading import compute as pc
from fastfit.cli.reading.cells import as_text, holds_text, plain_type
from fastfit.cli.reading.columns import Batch
from fastfit.cli.reading.rows import Rows
from fastfit.cli.saving import table_format
from fastfit.results import Result
from fastfit.tidy import unused


def table_of_fits(result: Result, by: Sequence[str], shown: Sequence[str] = ()) -> pa.Table:
    """The keys, then the fields `shown` or all. Keys that are numbers go by value: 9 before 10."""
    table, groups = result.to_frame("pyarrow"), getattr(result, "groups", None)
    if groups is None:
        return table
    keys = [key.repeat(len(table) // max(len(groups), 1)) for key in keys_of(groups)]
    table = table.select(shown or table.column_names[len(keys) :])
    for k, (name, key) in enumerate(zip(by or ["group"], keys, strict=True)):
        labels = key.astype(str) if key.dtype.kind in "mM" else key  # Arrow lacks most units
        table = table.add_column(k, unused(name, table.column_names), pa.array(labels))
    return table.take(np.lexsort(list(map(_ranks, keys[::-1]))))


def _ranks(key: np.ndarray) -> np.ndarray:
    labels, ranks = np.unique_inverse(key)
    if labels.dtype.kind in "UO":
        with suppress(ValueError):
            return labels.astype(float).argsort(kind="stable").argsort()[ranks]
    return ranks


def write_table(path: Path, table: pa.Table, rows: Rows) -> None:
    """A key keeps its type in Parquet if all files agree on it. NaN is written as a gap."""
    columns = [
        pa.array(column.to_numpy(), from_pandas=True) if column.type == pa.float64() else column
        for column in table.columns
    ]
    for k, name in enumerate(rows.choice.by):
        if len(types := {*map(plain_type, rows.types[name])}) == 1 and not table_format(path)[0]:
            with suppress(pa.ArrowException):  # a saved state may hold labels of another kind
                columns[k] = columns[k].cast(*types)
    with _writing(path) as write:
        write(pa.table(columns, names=table.column_names))


def write_scores(
    path: Path, rows: Rows, names: list[str], score: Callable[[Batch], list[np.ndarray]]
) -> None:
    """Read `rows` again and write their kept columns and scores; a skipped row's are empty."""
    keep = rows.choice.keep
    if clash := sorted({*names} & {*keep}):
        raise ValueError(f"the column {clash[0]!r} has the name of a score; rename it")

    def kept(name: str, cells: pa.Array) -> pa.Array:
        """As text where the files disagree, so that "007" does not become 7."""
        is_text = is_delimited or len(rows.types[name]) > 1 or cells.type == pa.string_view()
        return as_text(cells) if is_text else cells

    def scored(batch: Batch) -> pa.Table:
        scores = (_spread(values, batch.complete) for values in score(batch))
        return pa.table([*map(kept, keep, batch.kept), *scores], names=[*keep, *names])

    is_delimited = bool(table_format(path)[0])
    with _writing(path) as write:
        rows.feed(lambda batch: write(scored(batch)))


def _spread(values: np.ndarray, complete: pa.BooleanArray | None) -> pa.Array:
    """The `complete` rows' values in their places among all rows."""
    column = pa.array(values, pa.float64() if values.dtype.kind == "f" else pa.string())
    if complete is None:
        return column
    return pc.replace_with_mask(pa.nulls(len(complete), column.type), complete, column)


@contextmanager
def _writing(path: Path) -> Iterator[Callable[[pa.Table], None]]:
    """A function that appends rows to a file, which takes the place of `path` on success."""
    (separator, codec), writer = table_format(path), None

    def write(table: pa.Table) -> None:
        nonlocal writer
        table = _for_spreadsheets(table) if separator else table
        if writer is None and separator:
            from pyarrow import csv

            options = csv.WriteOptions(delimiter=separator)
            writer = stack.enter_context(csv.CSVWriter(file, table.schema, write_options=options))
        elif writer is None:
            from pyarrow.parquet import ParquetWriter

            coded = [each.name for each in list(table.schema)[:-1] if each.type != pa.float64()]
            writer = stack.enter_context(ParquetWriter(file, table.schema, use_dictionary=coded))
        writer.write_table(table)

    with replacing(path) as scratch, scratch.open("wb") as raw, ExitStack() as stack:
        file = stack.enter_context(pa.CompressedOutputStream(raw, codec)) if codec else raw
        yield write


def _for_spreadsheets(table: pa.Table) -> pa.Table:
    columns = [_inert(as_text(each)) if holds_text(each.type) else each for each in table.columns]
    return pa.table(columns, names=_inert(pa.array(table.column_names)).to_pylist())


def _inert(text: pa.Array) -> pa.Array:
    """An apostrophe before text that a spreadsheet would run as a formula."""
    formula = pc.and_not(
        pc.match_substring_regex(text, r"^\s*[=+\-@]|^[\t\r]"),
        pc.match_substring_regex(text, r"^\s*[+-][\d.,]*([eE][+-]?\d+)?\s*$"),
    )
    return pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)
