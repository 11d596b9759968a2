"""Stream the chosen columns of many files as batches of complete rows."""

import lzma
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from copy import copy
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastfit.backends import thread_count
from fastfit.cli.output import progress
from fastfit.cli.reading import compute as pc
from fastfit.cli.reading.ahead import outcomes
from fastfit.cli.reading.columns import Converter, Floor
from fastfit.cli.reading.streams import STANDARD_INPUT, is_regular, open_table
from fastfit.cli.reading.table import Cells, Memory, Spelling, Table, position

_MOST_THREADS = 8  # each holds a batch
# Cells of Parquet at a time. An update of one line costs next to nothing, so its batches can stay
# in cache; a scatter matrix, and groups even more, need larger ones to repay their merges.
_LINE_BATCH, _SCATTER_BATCH, _GROUPS_BATCH = 1 << 18, 1 << 19, 1 << 20


@dataclass(frozen=True)
class Batch:
    """Some rows of a file. `values` and `labels` hold only the complete ones."""

    values: list[pa.Array]
    labels: pa.DictionaryArray | None
    complete: pa.BooleanArray | None  # which of the file's rows those are; None for all
    kept: list[pa.Array]  # of all rows, as they were
    size: int  # all rows


@dataclass
class _Tally:
    """What was found in a part of a file."""

    state: Any
    used: int = 0
    skipped: int = 0
    dated_type: pa.DataType | None = None
    batches: list[Batch] = field(default_factory=list)  # that wait for their turn


class Rows:
    """The columns `values` (None: all that hold numbers) and `label` of some files.

    `files` pairs each name with the path that it is read from. Only `dated` may hold dates.
    """

    def __init__(
        self,
        files: Sequence[tuple[Path, Path]],
        spelling: Spelling,
        values: Sequence[str] | None,
        *,
        label: str | None = None,
        dated: str | None = None,
        keep: Sequence[str] = (),
        floors: Sequence[tuple[str, Floor]] = (),
    ) -> None:
        self.files, self.spelling, self.floors = files, spelling, floors
        self.values = list(values or ())
        self.label, self.dated, self.keep = label, dated, list(keep)
        self.left_out: list[str] = []  # of the first file's columns, when none were chosen
        self.kept_types: list[set[pa.DataType]] = [set() for _ in keep]
        self.used = self.skipped = 0
        self.kind: str | None = None  # what `dated` holds

    @property
    def wanted(self) -> list[str]:
        """The columns in which a gap makes a row incomplete."""
        return [*self.values, *filter(None, [self.label])]

    def feed(self, consume: Callable[[Batch], object]) -> None:
        """Pass every batch to `consume`, in order."""
        self.summed(0, lambda state, batch: None, consume)

    def summed(
        self,
        empty: Any,
        update: Callable[[Any, Batch], object],
        consume: Callable[[Batch], object] | None = None,
    ) -> Any:
        """The sum of a state per part: a copy of `empty`, updated with the complete rows.

        The thread that decodes a part sums it, while it is in cache. `consume` gets every batch, in
        order. An error is blamed on the file being read.
        """
        total, self.used, self.skipped = empty, 0, 0
        cells = _GROUPS_BATCH if self.label else _LINE_BATCH if self.dated else _SCATTER_BATCH
        sized = all(is_regular(path) for _, path in self.files)
        with progress("Reading", len(self.files) if sized else None) as advance:
            for name, path in self.files:
                with _blaming(name), open_table(path, self.wanted, self.spelling, cells) as table:
                    show = _by_share(table, advance) if sized else advance
                    with closing(self._states(table, empty, update, consume, show)) as states:
                        total = sum(states, total)
        return total

    def _states(
        self,
        table: Table,
        empty: Any,
        update: Callable[[Any, Batch], object],
        consume: Callable[[Batch], object] | None,
        show: Callable[[float], None],
    ) -> Generator[Any, None, None]:
        def work(part: Iterator[Cells], memory: Memory) -> _Tally:
            tally = _Tally(copy(empty))
            converter = Converter(table.separator, self.spelling, self.dated, memory)
            for cells in part:
                batch = self._batch(cells, converter)
                memory.rows_done += batch.size
                if used := len(batch.values[0]):
                    update(tally.state, batch)
                    if self.dated:
                        tally.dated_type = batch.values[self.values.index(self.dated)].type
                if consume:
                    (tally.batches.append if table.has_small_parts else consume)(batch)
                tally.used += used
                tally.skipped += batch.size - used
                show(batch.size)
            return tally

        in_turn = consume and not table.has_small_parts
        threads = 1 if in_turn else min(thread_count(), _MOST_THREADS)
        parts, memory = table.parts(self._positions(table)), Memory(self.spelling.decimal)
        with closing(outcomes(work, parts, memory, threads)) as tallies:
            for tally in tallies:
                self._count(tally)
                while consume and tally.batches:
                    consume(tally.batches.pop(0))
                yield tally.state
        memory.check_end()

    def _choose(self, table: Table, others: Sequence[int]) -> None:
        names, measured = table.names, table.measured()
        chosen = [i for i in measured if names[i] and i not in others]
        self.values = [names[i] for i in chosen]
        self.left_out = [
            names[i] or f"(unnamed column {i + 1})"
            for i in sorted({*range(len(names))} - {*chosen, *others})
            if names[i] or i in measured
        ]
        if not self.values:
            raise ValueError("found no column of numbers; name some with --columns")

    def _positions(self, table: Table) -> list[int]:
        """Of the values, the kept columns and the label."""
        others = [position(table.names, name) for name in (*self.keep, self.label) if name]
        if not self.values:
            self._choose(table, others)
        return [position(table.names, name) for name in self.values] + others

    def _batch(self, cells: Cells, converter: Converter) -> Batch:
        count = len(self.values)
        values = converter.values(self.values, cells[:count])
        labels = converter.labels(self.label, cells[-1]) if self.label else None
        batch = _complete_rows(values, labels, cells[count : count + len(self.keep)])
        for types, column in zip(self.kept_types, batch.kept, strict=True):
            types.add(column.type)
        for name, floor in self.floors:
            converter.check(name, values[self.values.index(name)], floor, batch.complete)
        return batch

    def _count(self, tally: _Tally) -> None:
        self.used += tally.used
        self.skipped += tally.skipped
        if (kind := tally.dated_type) is None:
            return
        found = "dates" if pa.types.is_temporal(kind) else "numbers"
        found = "durations" if pa.types.is_duration(kind) else found
        self.kind = self.kind or found
        if found != self.kind:
            raise ValueError(f"column {self.dated!r} holds {found} here, but {self.kind} before")


def _by_share(table: Table, advance: Callable[[float], None]) -> Callable[[float], None]:
    """Advances a bar of files by the share of this one that was read since the last call."""
    shown = 0.0

    def show(rows: float) -> None:
        nonlocal shown
        before, shown = shown, table.share_read()
        advance(shown - before)

    return show


def _complete_rows(
    values: list[pa.Array], labels: pa.DictionaryArray | None, kept: list[pa.Array]
) -> Batch:
    size = len(values[0])
    gappy = [column for column in (*values, labels) if column is not None and column.null_count]
    if not gappy:
        return Batch(values, labels, None, kept, size)
    complete = reduce(pc.and_, (column.is_valid() for column in gappy))
    values = [column.filter(complete) for column in values]
    return Batch(values, None if labels is None else labels.filter(complete), complete, kept, size)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    name = "standard input" if path == STANDARD_INPUT else path
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"{name}: cannot be decoded ({error}); give its encoding, such as"
            " --encoding cp1252 or --encoding utf-16"
        ) from None
    except (ValueError, TypeError, OSError, EOFError, lzma.LZMAError, pa.ArrowException) as error:
        raise ValueError(f"{name}: {getattr(error, 'strerror', None) or error}") from None
