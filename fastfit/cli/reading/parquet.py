"""Parquet files, through Arrow's reader."""

from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa
from pyarrow import parquet

from fastfit.cli.reading.table import Cells, Memory, Part

_PART_ROWS = 1 << 22
# Each open column holds a page and a dictionary, so threads share out many columns, not rows.
_MANY_COLUMNS = 16


class ParquetTable:
    """An open Parquet file. Only the columns asked for are read, a few pages at a time."""

    separator: str | None = None
    has_small_parts = False

    def __init__(self, file: pa.NativeFile, batch_cells: int) -> None:
        self._batch_cells = batch_cells
        self._open = partial(
            parquet.ParquetFile,
            file,
            buffer_size=1 << 16,
            pre_buffer=False,
            page_checksum_verification=True,
        )
        self._file = self._open()
        self._schema = self._file.schema_arrow
        self._rows_read = 0
        self.names: list[str] = self._schema.names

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
        runs: list[list[int]] = []
        rows = 0
        for group in range(self._file.num_row_groups):
            if not runs or (rows >= _PART_ROWS and len(names) < _MANY_COLUMNS):
                runs.append([])
                rows = 0
            runs[-1].append(group)
            rows += self._file.metadata.row_group(group).num_rows
        return (partial(self._decoded, names, run, len(runs) == 1) for run in runs)

    def _decoded(
        self, names: list[str], groups: list[int], alone: bool, memory: Memory
    ) -> Iterator[Cells]:
        rows = max(self._batch_cells // len(names), 4096)
        file = self._open(metadata=self._file.metadata)
        for batch in file.iter_batches(rows, groups, list(dict.fromkeys(names)), use_threads=alone):
            self._rows_read += len(batch)
            yield [batch.column(name) for name in names]

    def share_read(self) -> float:
        return self._rows_read / max(int(self._file.metadata.num_rows), 1)
