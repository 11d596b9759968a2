"""Text files, through Arrow's reader. Every cell arrives as text, so no type is guessed."""

import re
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fastfit.cli.reading.cells import looks_numeric, tidy
from fastfit.cli.reading.doubts import totals
from fastfit.cli.reading.header import COMMENT, find_header, surveyed, tabbed
from fastfit.cli.reading.spelling import ALIGNED, Spelling
from fastfit.cli.reading.table import Cells, Memory, Part

_SAMPLE_CHARACTERS = 1 << 16
_SAMPLE_LINES = 100
_BLOCK_CHARACTERS = 1 << 21  # enough to outweigh the calls that each block costs
_LINE_LIMIT = 1 << 22
_EMPTY = pa.scalar("")
_QUOTED = re.compile(r'"[^"]*"')


class DelimitedTable:
    """An open text file, read once from start to end."""

    heeds = frozenset(["encoding", "separator", "header_line", "no_header"])
    has_small_parts = True

    def __init__(self, text: TextIO, wanted: Sequence[str], spelling: Spelling) -> None:
        self._text = text
        lines: list[str] = []
        size, least = 0, _SAMPLE_LINES + (spelling.header_line or 0)
        while (size < _SAMPLE_CHARACTERS or len(lines) < least) and (line := self._line()):
            lines.append(line)
            size += len(line)
        self.is_surveyed_whole = not line
        self._header = find_header(lines, wanted, spelling)
        self._first_rows = "".join(lines[self._header.lines :])
        # Wide files get larger blocks, so that the work per column outweighs its overhead.
        self._block = min(max(_BLOCK_CHARACTERS, 1000 * max(map(len, lines))), _LINE_LIMIT)
        self._block = max(self._block, size)
        self.names = self._header.names
        self.memory = Memory(spelling.decimal, semicolons=self._header.separator == ";")
        # "# 7,1,2" may be a row, unless the file is known to have comments.
        has_comments = COMMENT.match(lines[0]) or self._header.separator == ALIGNED
        self._comment = r'\n#+[ \t][^"\n]*(?=\n)' if has_comments else r'\n#+ [^"\n\d]*(?=\n)'

    def _line(self) -> str:
        line = self._text.readline(_LINE_LIMIT)
        if len(line) == _LINE_LIMIT:
            raise ValueError(f"a line is longer than the limit of {_LINE_LIMIT:,} characters")
        return line

    def survey(self) -> tuple[list[int], list[int]]:
        width = len(self.names)
        numeric, filled = surveyed([row[:width] for row in self._header.sample])
        return numeric, sorted({*range(width)} - {*filled})

    def parts(self, columns: Sequence[int]) -> Iterator[Part]:
        """Blocks of whole lines. Arrow's own streaming reader would call into Python from its
        threads, which aborts the process if it exits early."""
        start, is_first = self._first_rows + self._text.read(self._block), True
        while start:
            start += self._line().removesuffix("\n")
            yield partial(self._parsed, columns, start, is_first)
            start, is_first = self._text.read(self._block), False

    def _parsed(
        self, columns: Sequence[int], text: str, is_first: bool, memory: Memory
    ) -> Iterator[Cells]:
        if len(memory.unfinished) > _LINE_LIMIT:
            raise ValueError(memory.bad_end)
        table, unfinished = self._split(memory.unfinished, text)
        if '"' in text:
            self._refuse_stray_quote(memory.unfinished + text, len(table) + unfinished.count("\n"))
        for batch in table.to_batches():
            if not len(batch := self._without_clutter(batch, columns[0])):
                continue
            if is_first and (complaint := totals(batch, self.names, columns, at_end=False)):
                raise ValueError(complaint)
            memory.bad_end = totals(batch, self.names, columns, at_end=True)
            yield [batch.column(i) for i in columns]
        if unfinished:
            memory.bad_end = f"a quote is never closed in the row that starts {unfinished[:80]!r}"
        memory.unfinished = unfinished

    def _split(self, unfinished: str, text: str) -> tuple[pa.Table, str]:
        """The rows in `text`, and the text of a last one whose quoted cell goes on beyond it."""
        separator, width = self._header.separator, len(self.names)
        if separator == ALIGNED:
            separator, text = "\t", "".join(map(tabbed, text.split("\n")))[:-1]
        # Inside quotes or outside, this ends a row that has too many cells, which Arrow hands back.
        end_mark = f'{separator * width}end"{separator * width}'
        odd_rows: list[csv.InvalidRow] = []

        def judge(row: csv.InvalidRow) -> str:
            is_comment = row.text.lstrip().startswith("#") and "\n" not in row.text
            is_comment &= row.actual_columns == 1 or bool(COMMENT.match(row.text))
            if not (odd_rows or is_comment) and row.text.replace(separator, "").strip():
                odd_rows.append(row)
            return "skip"

        text = f"\n{unfinished}{text}\n{end_mark}\n"
        text = re.sub(self._comment, "", text) if "#" in text else text
        keys = [str(i) for i in range(width)]
        table = csv.read_csv(
            pa.py_buffer(text.encode()),
            csv.ReadOptions(column_names=keys, block_size=1 << 30, use_threads=False),
            csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=judge
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string()), check_utf8=False),
        )
        if not (row := odd_rows[0]).text.endswith(end_mark):
            raise ValueError(
                f"the header has {width} cells, but the row {row.text[:80]!r} has"
                f" {row.actual_columns}; mend or remove it, and quote cells that hold a separator"
            )
        return table, row.text.removesuffix(end_mark)

    def _refuse_stray_quote(self, text: str, rows: int) -> None:
        """If each line has the cells of a whole row, a quote that spans lines swallows rows."""
        if rows <= text.count("\n"):
            lines = [line for line in text.split("\n") if line.strip() and line[0] != "#"]
            sign, width = self._header.separator, len(self.names)
            widths = (_QUOTED.sub("", line).count(sign) + 1 for line in lines)
            if rows < len(lines) and all(each == width for each in widths):
                odd = max(lines, key=lambda line: line.count('"') % 2)
                raise ValueError(f"a quote runs on over the rows below {odd[:80]!r}; remove it")

    def _without_clutter(self, batch: pa.RecordBatch, first: int) -> pa.RecordBatch:
        """Without empty rows, and the header again as in joined files. One column gives the cue."""
        if _blank(batch.column(first)).true_count:
            batch = batch.filter(pc.invert(reduce(pc.and_, map(_blank, batch.columns))))
        is_worded = not all(map(looks_numeric, self.names))
        if is_worded and pc.ends_with(batch.column(first), self.names[first]).true_count:
            is_header = reduce(pc.and_, map(pc.equal, map(tidy, batch.columns), self.names))
            batch = batch.filter(pc.invert(is_header))
        return batch


def _blank(cells: pa.Array) -> pa.BooleanArray:
    return pc.or_(pc.ascii_is_space(cells), pc.equal(cells, _EMPTY))
