"""Parquet files, through Arrow's reader."""

from collections.abc import Generator, Sequence

import pyarrow as pa
from pyarrow import parquet

_BATCH_CELLS = 1 << 19


class ParquetTable:
    """An open Parquet file. Only the columns asked for are read, a few pages at a time."""

    separator: str | None = None

    def __init__(self, file: pa.NativeFile) -> None:
        self._file = parquet.ParquetFile(
            file, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True
        )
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

    def batches(self, columns: Sequence[int]) -> Generator[list[pa.Array], None, None]:
        names = [self.names[i] for i in columns]
        rows = max(_BATCH_CELLS // len(names), 4096)
        for batch in self._file.iter_batches(rows, columns=list(dict.fromkeys(names))):
            self._rows_read += len(batch)
            yield [batch.column(name) for name in names]

    def share_read(self) -> float:
        return self._rows_read / max(int(self._file.metadata.num_rows), 1)
