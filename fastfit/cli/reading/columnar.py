"""Parquet and Feather files, through Arrow's readers. Only the columns asked for are read."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import pyarrow as pa
from pyarrow import parquet

from fastfit.cli.reading.cells import holds_text
from fastfit.cli.reading.doubts import TOTAL_ABOVE, TOTAL_BELOW, totals
from fastfit.cli.reading.table import Cells, Memory, Part

_PART_ROWS = 1 << 22
# Each open column holds a page and a dictionary, so threads share out many columns, not rows.
_MANY_COLUMNS = 16
_REPORT_ROWS = 10_000  # up to here a table may be a report with totals, and its text is read too


class ColumnarTable(ABC):
    """A file of typed columns, stored in groups of rows."""

    heeds = frozenset[str]()
    has_small_parts = False
    parts_in_turn = 0

    def __init__(self, schema: pa.Schema, group_rows: Sequence[int], batch_cells: int) -> None:
        self._schema, self._group_rows, self._batch_cells = schema, group_rows, batch_cells
        self.names: list[str] = schema.names
        self.memory = Memory()

    @abstractmethod
    def _batches(
        self, names: list[str], groups: Sequence[int], rows: int, threaded: bool
    ) -> Iterator[pa.RecordBatch]:
        """These columns of these groups, at most `rows` at a time."""

    def measured(self) -> list[int]:
        index = (self._schema.pandas_metadata or {}).get("index_columns", [])
        kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
        return [
            i
            for i, field in enumerate(self._schema)
            if field.name not in index and any(is_kind(field.type) for is_kind in kinds)
        ]

    def parts(self, columns: Sequence[int]) -> Iterator[Part]:
        names = [self.names[i] for i in columns]
        if 0 < sum(self._group_rows) <= _REPORT_ROWS:
            self._refuse_totals(names)
        runs: list[list[int]] = []
        rows = 0
        for group, size in enumerate(self._group_rows):
            if not runs or (rows >= _PART_ROWS and len(names) < _MANY_COLUMNS):
                runs.append([])
                rows = 0
            runs[-1].append(group)
            rows += size
        self.parts_in_turn = int(len(runs) == 1)
        return (partial(self._decoded, names, run) for run in runs)

    def _decoded(self, names: list[str], groups: list[int], memory: Memory) -> Iterator[Cells]:
        rows, alone = max(self._batch_cells // len(names), 4096), bool(self.parts_in_turn)
        for batch in self._batches(list(dict.fromkeys(names)), groups, rows, alone):
            yield [batch.column(name) for name in names]

    def _refuse_totals(self, names: list[str]) -> None:
        if texts := [field.name for field in self._schema if holds_text(field.type)]:
            groups, names = range(len(self._group_rows)), list(dict.fromkeys(texts + names))
            whole = pa.Table.from_batches(self._batches(names, groups, _REPORT_ROWS, False))
            for step, words in ((1, TOTAL_ABOVE), (-1, TOTAL_BELOW)):
                if complaint := totals(whole, whole.column_names, range(len(whole))[::step], words):
                    raise ValueError(complaint)


class ParquetTable(ColumnarTable):
    """Read a few pages at a time."""

    def __init__(self, file: pa.NativeFile, batch_cells: int) -> None:
        metadata = parquet.read_metadata(file)
        self._open = partial(
            parquet.ParquetFile,
            file,
            metadata=metadata,
            buffer_size=1 << 16,
            pre_buffer=False,
            page_checksum_verification=True,
        )
        if not self._needs_nanoseconds():
            self._open = partial(self._open, coerce_int96_timestamp_unit="us")
        sizes = [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)]
        super().__init__(self._open().schema_arrow, sizes, batch_cells)

    def _needs_nanoseconds(self) -> bool:
        """Whether its INT96 times start with any. In nanoseconds, years before 1677 wrap around."""
        names = [each.path for each in self._open().schema if each.physical_type == "INT96"]
        if not names:
            return False
        fine, coarse = (
            self._open(coerce_int96_timestamp_unit=unit).iter_batches(columns=names)
            for unit in ("ns", "us")
        )
        return any(
            a != b.cast(a.schema, safe=False) for a, b in islice(zip(fine, coarse, strict=True), 1)
        )

    def _batches(
        self, names: list[str], groups: Sequence[int], rows: int, threaded: bool
    ) -> Iterator[pa.RecordBatch]:
        yield from self._open().iter_batches(rows, groups, names, use_threads=threaded)


class FeatherTable(ColumnarTable):
    """Read one stored batch at a time."""

    def __init__(self, file: pa.NativeFile, batch_cells: int) -> None:
        self._file = file
        reader = pa.ipc.open_file(file)
        count = reader.num_record_batches
        first = len(reader.get_batch(0)) if count else 0  # only reading a batch tells its length
        super().__init__(reader.schema, [first] * count, batch_cells)

    def _batches(
        self, names: list[str], groups: Sequence[int], rows: int, threaded: bool
    ) -> Iterator[pa.RecordBatch]:
        fields = sorted(map(self.names.index, names))
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=threaded)
        for batch in map(pa.ipc.open_file(self._file, options=options).get_batch, groups):
            yield from (batch.slice(start, rows) for start in range(0, len(batch), rows))
