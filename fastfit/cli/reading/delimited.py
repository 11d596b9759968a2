"""CSV and TSV files, through Arrow's reader. Every cell arrives as text, so no type is guessed."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fastfit.cli.reading.cells import NOT_AVAILABLE, tidy
from fastfit.cli.reading.header import find_header, numeric_columns
from fastfit.cli.reading.table import Cells, Memory, Part, Spelling

_SAMPLE_CHARACTERS = 1 << 16
_SAMPLE_LINES = 100
_BLOCK_CHARACTERS = 1 << 20
_LINE_LIMIT = 1 << 22
_EMPTY = pa.scalar("")
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?", re.IGNORECASE)


class DelimitedTable:
    """An open text file, read once from start to end."""

    has_small_parts = True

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
        self._block = min(max(_BLOCK_CHARACTERS, 1000 * max(map(len, lines))), _LINE_LIMIT)
        self.names = self._header.names
        self.separator: str | None = self._header.separator

    def _line(self) -> str:
        line = self._text.readline(_LINE_LIMIT)
        if len(line) == _LINE_LIMIT:
            raise ValueError(f"a line is longer than the limit of {_LINE_LIMIT:,} characters")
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
        return [i for i in numeric_columns(sample) if i < len(self.names)]

    def parts(self, columns: Sequence[int]) -> Iterator[Part]:
        """Blocks of whole lines. Arrow's own streaming reader would call into Python from its
        threads, which aborts the process if it exits early."""
        start = self._first_rows + self._text.read(self._block)
        while start:
            yield partial(self._parsed, columns, (start, self._line().removesuffix("\n"), "\n"))
            start = self._text.read(self._block)

    def _parsed(
        self, columns: Sequence[int], pieces: Sequence[str], memory: Memory
    ) -> Iterator[Cells]:
        if len(memory.unfinished) > _LINE_LIMIT:
            memory.check_end()
        table, memory.unfinished = self._split([memory.unfinished, *pieces])
        for batch in table.to_batches():
            batch = self._without_headers(_without_empty_rows(batch, columns[0]), columns[0])
            if len(batch):
                memory.totals = self._totals(batch)
                yield [batch.column(i) for i in columns]

    def _split(self, lines: Sequence[str]) -> tuple[pa.Table, str]:
        """The rows in `lines`, and the text of a last one whose quoted cell goes on beyond them."""
        separator, width = self._header.separator, len(self.names)
        # Inside quotes or outside, this ends a row that has too many cells, which Arrow hands back.
        end_mark = f'{separator * width}end"{separator * width}'
        odd_rows: list[csv.InvalidRow] = []

        def judge(row: csv.InvalidRow) -> str:
            if not odd_rows and row.text.replace(separator, "").strip():
                odd_rows.append(row)
            return "skip"

        keys = [str(i) for i in range(width)]
        table = csv.read_csv(
            pa.py_buffer("".join([*lines, end_mark, "\n"]).encode()),
            csv.ReadOptions(column_names=keys, block_size=1 << 30, use_threads=False),
            csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=judge
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False),
        )
        if not (row := odd_rows[0]).text.endswith(end_mark):
            raise ValueError(
                f"the header has {width} cells, but the row {row.text[:80]!r} has"
                f" {row.actual_columns}; mend or remove it, and quote cells that hold {separator!r}"
            )
        return table, row.text.removesuffix(end_mark)

    def _without_headers(self, batch: pa.RecordBatch, first: int) -> pa.RecordBatch:
        """Files that were joined repeat their header. A row of numbers is never taken for it."""
        name = self.names[first]
        if numeric_columns([[name]]) or not pc.ends_with(batch.column(first), name).true_count:
            return batch
        cells = (tidy(column, frozenset()) for column in batch.columns)
        return batch.filter(pc.invert(reduce(pc.and_, map(pc.equal, cells, self.names))))

    def _totals(self, batch: pa.RecordBatch) -> str:
        for name, cells in zip(self.names, batch.columns, strict=True):
            word = cells[-1].as_py()
            if _TOTAL.fullmatch(word.strip()) and cells.to_pylist().count(word) == 1:
                return (
                    f"the last row has {word!r} in column {name!r} and seems to hold totals;"
                    " remove it, or move it up if it is an observation"
                )
        return ""


def _without_empty_rows(batch: pa.RecordBatch, first: int) -> pa.RecordBatch:
    if not _blank(batch.column(first)).true_count:
        return batch
    return batch.filter(pc.invert(reduce(pc.and_, map(_blank, batch.columns))))


def _blank(cells: pa.Array) -> pa.BooleanArray:
    return pc.or_(pc.ascii_is_space(cells), pc.equal(cells, _EMPTY))
