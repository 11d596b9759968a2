"""Stream the chosen columns of many files, and sum their complete rows."""

import lzma
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from copy import copy
from typing import Protocol, Self, TypeVar

import pyarrow as pa

from fastfit.backends.settings import thread_count
from fastfit.cli.output import cell, progress
from fastfit.cli.reading.ahead import outcomes
from fastfit.cli.reading.columns import Batch, Choice, Converter
from fastfit.cli.reading.doubts import Extent
from fastfit.cli.reading.folders import Input
from fastfit.cli.reading.spelling import NONE, Spelling
from fastfit.cli.reading.streams import open_table
from fastfit.cli.reading.table import Cells, Memory, Table, position

_MOST_THREADS = 8  # each holds a batch
# Cells of Parquet at a time. An update of one line costs next to nothing, so its batches can stay
# in cache; a scatter matrix, and groups even more, need larger ones to repay their merges.
_LINE_BATCH, _SCATTER_BATCH, _GROUPS_BATCH = 1 << 18, 1 << 19, 1 << 20


class Summable(Protocol):
    def __add__(self, other: Self, /) -> Self: ...


S = TypeVar("S", bound=Summable)


class Rows:
    """The chosen columns of `files`."""

    def __init__(self, files: Sequence[Input], spelling: Spelling, choice: Choice):
        self.files, self.spelling, self.choice = files, spelling, choice
        self.used = self.skipped = 0
        self.omitted = 0  # complete rows that did not count
        self.left_out: list[str] = []  # of the first file's columns, when none were chosen
        self.respelled: list[dict[str, str]] = []  # for each key, once all its labels are known
        self.clusters: set[str] = set()
        # Of the labels and the kept columns, as the files hold them.
        self.types: dict[str, set[pa.DataType]] = {n: set() for n in (*choice.labels, *choice.keep)}
        self._extents: defaultdict[str, Extent] = defaultdict(Extent)
        self._heeded: set[str] = set()

    def feed(self, consume: Callable[[Batch], object]) -> None:
        """Pass every batch to `consume`, in order."""
        self.summed(0, lambda state, batch: None, consume)

    def summed(
        self,
        empty: S,
        update: Callable[[S, Batch], object],
        consume: Callable[[Batch], object] | None = None,
    ) -> S:
        """The sum of a state per part: a copy of `empty`, updated with the complete rows.

        The thread that decodes a part sums it, while it is in cache. `consume` gets every batch, in
        order.
        """

        def work(part: Iterator[Cells], memory: Memory) -> tuple[S, Converter, list[Batch]]:
            state, waiting = copy(empty), list[Batch]()
            converter = Converter(file.name, choice, self.spelling, memory)
            for cells in part:
                batch = converter.batch(cells).respelled(self.respelled)
                if len(batch.numbers[0]):
                    update(state, batch)
                if consume:
                    (waiting.append if table.has_small_parts else consume)(batch)
                if choice.cluster and not self.respelled:
                    self.clusters.update(batch.labels[-1].dictionary.to_pylist())
                others = cells[len(batch.numbers) :]
                for name, column in zip((*choice.labels, *choice.keep), others, strict=True):
                    self.types[name].add(column.type)
                advance(len(cells[0]))
            return state, converter, waiting

        choice, total, self.used, self.skipped = self.choice, empty, 0, 0
        size = _GROUPS_BATCH if choice.labels else _LINE_BATCH if choice.dated else _SCATTER_BATCH
        with progress("Reading rows") as advance:
            for file in self.files:
                with (
                    _blaming(file.name),
                    open_table(file, choice.numbers + choice.labels, self.spelling, size) as table,
                ):
                    alone = consume and not table.has_small_parts
                    threads = 1 if alone else min(thread_count(), _MOST_THREADS)
                    with closing(outcomes(work, table, self._positions(table), threads)) as parts:
                        for state, converter, waiting in parts:
                            self._count(converter)
                            total += state
                            while consume and waiting:
                                consume(waiting.pop(0))
                    self._heeded |= table.heeds
        self._judge()
        return total

    def require(self) -> None:
        """Refuse tables without a complete row."""
        if not self.files:
            raise ValueError("--plot and --output need rows, which states lack; add a data file")
        names = ", ".join(name for name, *_ in self.files[:5])
        if not self.used and not self.skipped:
            raise ValueError(f"{names}: there are no rows below the header")
        if not self.used:
            raise ValueError(
                f"{names}: each of the {self.skipped:,} rows has an empty or NA cell in one of the"
                f" columns {', '.join(map(repr, self.choice.numbers + self.choice.labels))}"
            )

    @property
    def counts(self) -> dict[str, int]:
        return {"rows_read": self.used + self.skipped, "rows_skipped": self.skipped}

    def print_counts(self) -> None:
        if self.files:
            read = self.used + self.skipped
            print(f"\n{read:,} rows read, {self.skipped:,} skipped for an empty or NA cell")
        if self.omitted:
            print(f"{self.omitted:,} more omitted for a weight of 0 or a value without logarithm")
        if self.left_out:
            print("Columns left out:", cell(self.left_out))

    def _positions(self, table: Table) -> list[int]:
        """Of the numbers, the labels and the kept columns."""
        names, choice = table.names, self.choice
        others = [position(names, name) for name in (*choice.labels, *choice.keep)]
        if not choice.values:
            self._choose(table, others)
        counts = Counter(names)  # a search for each of 100,000 names would take minutes
        places = {name: i for i, name in enumerate(names) if counts[name] == 1}
        return [places[n] if n in places else position(names, n) for n in choice.numbers] + others

    def _choose(self, table: Table, others: list[int]) -> None:
        """The named columns of numbers. If gaps are kept, also those that may yet be filled."""
        names, (numeric, empty) = table.names, table.survey()
        late = [i for i in empty if names[i] and i not in others]
        if self.choice.gappy and (len(self.files) > 1 or not table.is_surveyed_whole):
            numeric = sorted(numeric + late)
        elif late and not table.is_surveyed_whole:
            raise ValueError(
                f"column {names[late[0]]!r} is empty in the first rows, so it is unclear whether"
                " it holds numbers; choose the columns with --columns"
            )
        if not (chosen := [i for i in numeric if names[i] and i not in others]):
            raise ValueError("found no column of numbers; name some with --columns")
        self.choice.values = [names[i] for i in chosen]
        self.choice.if_text = "; --columns leaves out a column of text"
        self.left_out = [
            names[i] or f"(unnamed column {i + 1})"
            for i in sorted({*range(len(names))} - {*chosen, *others})
            if names[i] or i in numeric
        ]

    def _count(self, part: Converter) -> None:
        self.used += part.used
        self.skipped += part.skipped
        self._heeded |= part.heeded
        for name, extent in part.extents.items():
            self._extents[name] += extent
        if self.choice.dated and part.x_type:
            for key, found in _kind(part.x_type).items():
                if found != (before := self.choice.x_kind.setdefault(key, found)):
                    name = self.choice.values[0]
                    raise ValueError(f"column {name!r} holds {found} here, but {before} before")

    def _judge(self) -> None:
        """Refuse what shows only once all files are read."""
        if NONE not in self.spelling.na:
            for name, extent in self._extents.items():
                extent.refuse_fills(name)
        if self.choice.dated and self.used and self.choice.x_kind["x_holds"] == "numbers":
            if self.spelling.date_format != NONE:
                self._extents[self.choice.values[0]].refuse_dates(self.choice.values[0])
            self._heeded.add("date_format")
        for name, given in vars(self.spelling).items():
            if given and name not in self._heeded and (self.used or not self.files):
                option = name.replace("_", "-")
                raise ValueError(f"--{option} applies to nothing in these files; leave it out")


def _kind(x: pa.DataType) -> dict[str, str]:
    if pa.types.is_duration(x):
        return {"x_holds": "durations"}
    if not pa.types.is_temporal(x):
        return {"x_holds": "numbers"}
    zone = "with" if getattr(x, "tz", None) else "without"
    return {"x_holds": "dates", "x_zone": f"times {zone} a time zone"}


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"{name}: cannot be decoded ({error}); if it is text, give its encoding, such as"
            " --encoding cp1252 or --encoding utf-16"
        ) from None
    except (ValueError, TypeError, OSError, EOFError, lzma.LZMAError, pa.ArrowException) as error:
        raise ValueError(f"{name}: {getattr(error, 'strerror', None) or error}") from None
