"""CSV and TSV files, through Arrow's reader. Every cell arrives as text, so no type is guessed."""

import io
import re
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fastfit.cli.reading.cells import NOT_AVAILABLE
from fastfit.cli.reading.header import find_header, numeric_columns
from fastfit.cli.reading.table import Spelling

_SAMPLE_CHARACTERS = 1 << 16
_SAMPLE_LINES = 100
_BLOCK_BYTES = 1 << 20
_LINE_LIMIT = 1 << 22
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?", re.IGNORECASE)


class DelimitedTable:
    """An open text file, read once from start to end."""

    def __init__(
        self,
        stream: io.BufferedReader,
        wanted: Sequence[str],
        spelling: Spelling,
        share_read: Callable[[], float],
    ) -> None:
        self._text = io.TextIOWrapper(stream, spelling.encoding)
        self._share_read = share_read
        lines: list[str] = []
        size, least = 0, _SAMPLE_LINES + (spelling.header_line or 0)
        while (size < _SAMPLE_CHARACTERS or len(lines) < least) and (line := self._line()):
            lines.append(line)
            size += len(line)
        self._sample_is_all = not line
        self._header = find_header(lines, wanted, spelling)
        self._first_rows = "".join(lines[self._header.lines :])
        # Wide files get larger blocks, so that the work per column outweighs its overhead.
        self._block = min(max(_BLOCK_BYTES, 1000 * max(map(len, lines))), _LINE_LIMIT)
        self.names = self._header.names
        self.separator: str | None = self._header.separator

    def _line(self) -> str:
        line = self._text.readline(_LINE_LIMIT)
        if len(line) == _LINE_LIMIT:
            raise ValueError(f"a line is longer than the limit of {_LINE_LIMIT >> 20} MiB")
        return line

    def share_read(self) -> float:
        return self._share_read()

    def measured(self) -> list[int]:
        sample = self._header.sample
        named = [i for i, name in enumerate(self.names) if name]
        filled = {i for row in sample for i, cell in enumerate(row) if cell not in NOT_AVAILABLE}
        for i in named:
            if i not in filled and not self._sample_is_all:
                raise ValueError(
                    f"column {self.names[i]!r} is empty in the first {len(sample)} rows, so it is"
                    " unclear whether it holds numbers; choose the columns with --columns"
                )
        return sorted({*named} & {*numeric_columns(sample)})

    def batches(self, columns: Sequence[int]) -> Generator[list[pa.Array], None, None]:
        last = None
        for batch in self._parsed():
            if len(batch := _without_empty_rows(batch, columns[0])):
                last = batch
                yield [batch.column(i) for i in columns]
        if last is not None:
            self._refuse_totals(last)

    def _parsed(self) -> Generator[pa.RecordBatch, None, None]:
        separator, width = self._header.separator, len(self.names)
        # Arrow lets an unclosed quote swallow the rest of the file. It then swallows this line too.
        end_mark = separator * width + "end of file"
        odd_rows: list[csv.InvalidRow] = []

        def judge(row: csv.InvalidRow) -> str:
            if row.text.replace(separator, "").strip():
                odd_rows.append(row)
            return "error" if odd_rows and odd_rows[0].text != end_mark else "skip"

        feed = _Feed(self._first_rows, self._text, f"\n{end_mark}\n")
        keys = [str(i) for i in range(width)]
        reader = ()
        try:
            reader = csv.open_csv(
                feed,
                csv.ReadOptions(column_names=keys, block_size=self._block, use_threads=False),
                csv.ParseOptions(
                    delimiter=separator, newlines_in_values=True, invalid_row_handler=judge
                ),
                csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False),
            )
            yield from reader
        except pa.ArrowInvalid as error:
            if not odd_rows:
                raise ValueError(
                    f"a quote is never closed, or a row is longer than {self._block >> 20} MiB"
                ) from error
        finally:
            feed.close()
            with suppress(ValueError, OSError):
                list(reader)  # Arrow reads ahead on a thread, which must end before Python does
        if not odd_rows or odd_rows[0].text.endswith(f"\n{end_mark}"):
            raise ValueError('a quote (") is never closed; close it, or double it inside quotes')
        if (row := odd_rows[0]).text != end_mark:
            raise ValueError(
                f"the row {row.text[:80]!r} has {row.actual_columns} cells, but the header has"
                f" {width}; mend or remove it, and quote cells that contain {separator!r}"
            )

    def _refuse_totals(self, batch: pa.RecordBatch) -> None:
        for name, cells in zip(self.names, batch.columns, strict=True):
            word = cells[-1].as_py()
            if _TOTAL.fullmatch(word.strip()) and cells.to_pylist().count(word) == 1:
                raise ValueError(
                    f"the last row has {word!r} in column {name!r} and seems to hold totals;"
                    " remove it, or move it up if it is an observation"
                )


class _Feed(io.RawIOBase):
    """`before`, the rest of `text` and `after`, as UTF-8. Closing it ends the stream early."""

    def __init__(self, before: str, text: io.TextIOWrapper, after: str) -> None:
        self._before, self._text, self._after = before, text, after
        self._ready = b""

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        while len(self._ready) < size and self._after and not self.closed:
            more, self._before = self._before or self._text.read(size), ""
            if not more:
                more, self._after = self._after, ""
            self._ready += more.encode()
        block, self._ready = self._ready[:size], self._ready[size:]
        return block


def _without_empty_rows(batch: pa.RecordBatch, first: int) -> pa.RecordBatch:
    empty = True
    for cells in (batch.column(first), *batch.columns):
        empty = pc.and_(empty, pc.equal(pc.binary_length(pc.ascii_trim_whitespace(cells)), 0))
        if not pc.any(empty).as_py():
            return batch
    return batch.filter(pc.invert(empty))
