"""Parquet and Feather files, through Arrow's readers. Only the columns asked for are read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from fastfit.cli.reading.cells import holds_text
from fastfit.cli.reading.doubts import totals
from fastfit.cli.reading.table import Cells, Memory, Part

_PART_ROWS = 1 << 22
# Each open column holds a page and a dictionary, so threads share out many columns, not rows.
_MANY_COLUMNS = 16
_REPORT_ROWS = 10_000  # up to here a table may be a report with totals, and its text is read too

# Reads these columns of these groups of rows, so many rows at a time, on Arrow's threads or not.
Reader = Callable[[list[str], Sequence[int], int, bool], Iterator[pa.RecordBatch]]
Stored = tuple[pa.Schema, list[int], Reader]  # with the sizes of its groups of rows


class ColumnarTable:
    """A file of typed columns. A folder's has a constant one for each of `keys` that it lacks."""

    heeds = frozenset[str]()
    has_small_parts = False
    is_surveyed_whole = True

    def __init__(
        self, stored: Stored, batch_cells: int, keys: Mapping[str, pa.Array] | None
    ) -> None:
        self._schema, self._sizes, self._read = stored
        self._batch_cells, self._in_folder = batch_cells, keys is not None
        self._keys = {key: cell for key, cell in (keys or {}).items() if key not in stored[0].names}
        self.names: list[str] = [*self._schema.names, *self._keys]
        self.memory = Memory()

    def survey(self) -> tuple[list[int], list[int]]:
        index = (self._schema.pandas_metadata or {}).get("index_columns", [])
        types = {i: field.type for i, field in enumerate(self._schema) if field.name not in index}
        kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
        numeric = [i for i in types if any(is_kind(types[i]) for is_kind in kinds)]
        return numeric, [i for i in types if types[i] == pa.null()]

    def parts(self, columns: Sequence[int]) -> Iterator[Part]:
        names = [self.names[i] for i in columns]
        # The first and last rows of a folder's file are any rows.
        if not self._in_folder and 0 < sum(self._sizes) <= _REPORT_ROWS:
            self._refuse_totals(names)
        runs: list[list[int]] = []
        rows = 0
        for group, size in enumerate(self._sizes):
            if not runs or (rows >= _PART_ROWS and len(names) < _MANY_COLUMNS):
                runs.append([])
                rows = 0
            runs[-1].append(group)
            rows += size
        return (partial(self._decoded, names, run, len(runs) == 1) for run in runs)

    def _decoded(
        self, names: list[str], groups: list[int], alone: bool, _: Memory
    ) -> Iterator[Cells]:
        rows = max(self._batch_cells // len(names), 4096)
        own = [name for name in dict.fromkeys(names) if name not in self._keys]
        for batch in self._read(own or self.names[:1], groups, rows, alone):
            yield [self._column(batch, name) for name in names]

    def _column(self, batch: pa.RecordBatch, name: str) -> pa.Array:
        if name not in self._keys:
            return batch.column(name)
        codes = np.zeros(len(batch), np.int32)
        return pa.DictionaryArray.from_arrays(codes, self._keys[name], safe=False)

    def _refuse_totals(self, names: list[str]) -> None:
        if texts := [
            field.name
            for field in self._schema
            if holds_text(field.type) and self.names.count(field.name) == 1
        ]:
            read = list(dict.fromkeys(names + texts))
            batches = self._read(read, range(len(self._sizes)), _REPORT_ROWS, False)
            whole, used = pa.Table.from_batches(batches).select(read), range(len({*names}))
            for at_end in (False, True):
                if complaint := totals(whole, read, used, at_end=at_end):
                    raise ValueError(complaint)


def parquet_file(file: pa.NativeFile) -> Stored:
    """A table that is read a few pages at a time."""

    def opened(unit: str) -> parquet.ParquetFile:
        return parquet.ParquetFile(
            file,
            metadata=metadata,
            buffer_size=1 << 16,
            pre_buffer=False,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit=unit,
        )

    def read(
        names: list[str], groups: Sequence[int], rows: int, threaded: bool
    ) -> Iterator[pa.RecordBatch]:
        yield from opened(unit).iter_batches(rows, groups, names, use_threads=threaded)

    metadata, unit = parquet.read_metadata(file), "us"
    # In nanoseconds, INT96 times wrap around before 1677: that unit is for files that show any.
    int96 = [column.path for column in metadata.schema if column.physical_type == "INT96"]
    if int96 and metadata.num_rows:
        fine, coarse = (next(opened(each).iter_batches(columns=int96)) for each in ("ns", "us"))
        unit = "us" if fine == coarse.cast(fine.schema, safe=False) else "ns"
    sizes = [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)]
    return opened(unit).schema_arrow, sizes, read


def feather_file(file: pa.NativeFile) -> Stored:
    """A table that is read one stored batch at a time."""

    def read(
        names: list[str], groups: Sequence[int], rows: int, threaded: bool
    ) -> Iterator[pa.RecordBatch]:
        fields = sorted(map(whole.schema.names.index, names))
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=threaded)
        for batch in map(pa.ipc.open_file(file, options=options).get_batch, groups):
            yield from (batch.slice(start, rows) for start in range(0, len(batch), rows))

    # Only reading a batch tells its length, so the first column of the first stands for all.
    whole = pa.ipc.open_file(file)
    narrow = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(included_fields=[0]))
    count = whole.num_record_batches
    return whole.schema, [len(narrow.get_batch(0))] * count if count else [], read
