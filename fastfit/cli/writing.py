"""`--output`: tables as Parquet or text, written a batch at a time."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import pyarrow as pa

from fastfit.atomic import replacing
from fastfit.cli.reading import compute as pc
from fastfit.cli.reading.cells import as_text, holds_text
from fastfit.cli.reading.columns import Batch
from fastfit.cli.reading.rows import Rows

if TYPE_CHECKING:
    from pyarrow.csv import CSVWriter
    from pyarrow.parquet import ParquetWriter

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_COMPRESSED = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}


def check_format(path: Path | None) -> None:
    """Refuse a name that does not say what to write."""
    if path and path.suffix.lower() != ".parquet" and _text_suffix(path) not in _SEPARATORS:
        raise ValueError(f"--output {path}: end the name with .csv, .tsv, .csv.gz or .parquet")


def _text_suffix(path: Path) -> str:
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


@contextmanager
def writing(path: Path) -> Iterator[Callable[[pa.Table], None]]:
    """A function that appends rows to a file, which takes the place of `path` on success."""
    with replacing(path) as scratch, ExitStack() as stack:
        writer = None

        def write(table: pa.Table) -> None:
            nonlocal writer
            if path.suffix.lower() != ".parquet":
                table = _for_spreadsheets(table)
            if writer is None:
                file = stack.enter_context(scratch.open("wb"))
                writer = _writer(file, path, table.schema, stack)
            writer.write_table(table)

        yield write


def write_scores(
    path: Path, rows: Rows, score: Callable[[Batch], Mapping[str, np.ndarray]]
) -> None:
    """Read `rows` again and write their kept columns and scores; a skipped row's are empty."""
    is_text, keep = path.suffix.lower() != ".parquet", rows.choice.keep

    def scored(batch: Batch) -> pa.Table:
        scores = {name: _spread(values, batch) for name, values in score(batch).items()}
        if clash := sorted({*scores} & {*keep}):
            raise ValueError(f"the column {clash[0]!r} has the name of a score; rename it")
        kept = {  # as text where the files disagree, so that "007" does not become 7
            name: as_text(cells)
            if is_text or len(types) > 1 or pa.string_view() in types
            else cells
            for name, cells, types in zip(keep, batch.kept, rows.types, strict=False)
        }
        return pa.table(kept | scores)

    with writing(path) as write:
        rows.feed(lambda batch: write(scored(batch)))


def _writer(
    file: BinaryIO, path: Path, schema: pa.Schema, stack: ExitStack
) -> "CSVWriter | ParquetWriter":
    if path.suffix.lower() == ".parquet":
        from pyarrow import parquet

        repeating = [each.name for each in list(schema)[:-1] if each.type != pa.float64()]
        return stack.enter_context(parquet.ParquetWriter(file, schema, use_dictionary=repeating))
    from pyarrow import csv

    if codec := _COMPRESSED.get(path.suffix.lower()):
        file = stack.enter_context(pa.CompressedOutputStream(file, codec))
    options = csv.WriteOptions(delimiter=_SEPARATORS[_text_suffix(path)])
    return stack.enter_context(csv.CSVWriter(file, schema, write_options=options))


def _spread(values: np.ndarray, batch: Batch) -> pa.Array:
    """The complete rows' `values` in their places among all rows."""
    column = pa.array(values, pa.float64() if values.dtype.kind == "f" else pa.string())
    if batch.complete is None:
        return column
    return pc.replace_with_mask(pa.nulls(batch.size, column.type), batch.complete, column)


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
