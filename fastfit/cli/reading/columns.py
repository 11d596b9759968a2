"""A file's cells as batches of complete rows: numbers, dates and labels."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fastfit.cli.reading import compute as pc
from fastfit.cli.reading.cells import (
    LABEL_GAPS,
    BadCell,
    as_text,
    holds_text,
    refuse,
    respell,
    tidy,
)
from fastfit.cli.reading.dates import layouts_for, read_dates
from fastfit.cli.reading.doubts import Extent
from fastfit.cli.reading.numbers import assumed_mark, evident_mark, read_numbers
from fastfit.cli.reading.spelling import NONE, Spelling
from fastfit.cli.reading.table import Cells, Memory

_NO_LOGARITHM = "has no logarithm; --method nls fits such rows, --nonpositive omit drops them"
_NO_WEIGHT = "is negative, which a weight cannot be"


@dataclass
class Choice:
    """The columns to read. No `values` means all that hold numbers."""

    values: Sequence[str] = ()
    weights: str | None = None
    by: Sequence[str] = ()
    cluster: str | None = None
    keep: Sequence[str] = ()
    dated: bool = False  # whether the values are x and y, and x may hold dates
    x_kind: dict[str, str] = field(default_factory=dict)  # what it holds, as a state records it
    logged: Sequence[str] = ()  # the values that need a logarithm
    gappy: bool = False  # whether rows with gaps are kept
    whole: bool = False  # whether all rows are wanted at once
    if_text: str = ""  # ends the complaint about a value that is no number

    @property
    def numbers(self) -> list[str]:
        return [*self.values, *filter(None, [self.weights])]

    @property
    def labels(self) -> list[str]:
        return [*self.by, *filter(None, [self.cluster])]


class Batch(NamedTuple):
    """Some rows of a file. `numbers` and `labels` hold only the complete ones."""

    choice: Choice
    numbers: list[pa.Array]
    labels: list[pa.Array]
    complete: pa.BooleanArray | None = None  # which of the file's rows those are; None for all
    kept: Sequence[pa.Array] = ()  # of all rows, as they were

    @property
    def table(self) -> pa.RecordBatch:
        """The values under their names."""
        return pa.record_batch(self.numbers[: len(self.choice.values)], names=self.choice.values)

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """x and y."""
        x, y = (values.to_numpy(zero_copy_only=False) for values in self.numbers[:2])
        return x, y

    @property
    def weights(self) -> pa.Array | None:
        return self.numbers[-1] if self.choice.weights else None

    @property
    def by(self) -> pa.Array | pa.Table | None:
        if len(names := self.choice.by) > 1:
            return pa.table(self.labels[: len(names)], names=names)
        return self.labels[0] if names else None

    def respelled(self, spellings: Sequence[Mapping[str, str]]) -> "Batch":
        """With other spellings for the first columns of labels."""
        labels = [*map(respell, self.labels, spellings), *self.labels[len(spellings) :]]
        return self._replace(labels=labels)


class Converter:
    """Converts the batches of one part of a file in order, and notes what they held."""

    def __init__(self, file: str, choice: Choice, spelling: Spelling, memory: Memory) -> None:
        self._file, self._choice, self._memory = file, choice, memory
        self._layout = None if spelling.date_format == NONE else spelling.date_format
        self._gaps = {mark.strip() for mark in spelling.na} - {NONE}
        self._fills = [fill for mark in self._gaps for fill in _values_marked_by(mark)]
        self.used = self.skipped = 0
        self.extents: defaultdict[str, Extent] = defaultdict(Extent)
        self.x_type: pa.DataType | None = None  # of the first of the values
        self.heeded = {"na"}

    def batch(self, cells: Cells) -> Batch:
        """The next batch, of cells in the order of the numbers, the labels and the kept columns."""
        choice, size, names = self._choice, len(cells[0]), self._choice.numbers
        values = self._values(names, cells[: len(names)])
        labels = list(map(self._labels, choice.labels, cells[len(names) :]))
        gappy = [each for each in (*values, *labels) if each.null_count and not choice.gappy]
        complete = reduce(pc.and_, (each.is_valid() for each in gappy)) if gappy else None
        limits = [(name, "less_equal", _NO_LOGARITHM) for name in choice.logged]
        limits += [(choice.weights, "less", _NO_WEIGHT)] if choice.weights else []
        for name, compared, complaint in limits:
            if not pa.types.is_temporal((column := values[names.index(name)]).type):
                low = pc.call_function(compared, [column, pa.scalar(0, column.type)])
                with self._blaming(name):
                    refuse(column, low if complete is None else pc.and_(low, complete), complaint)
        if complete is not None:
            values = [each.filter(complete) for each in values]
            labels = [each.filter(complete) for each in labels]
        if used := len(values[0]):
            self.x_type = values[0].type
        self.used += used
        self.skipped += size - used
        self._memory.rows_done += size
        return Batch(choice, values, labels, complete, cells[len(values) + len(labels) :])

    def _values(self, names: list[str], columns: Cells) -> list[pa.Array]:
        """Each column as finite numbers, or as dates."""
        advice, memory = self._choice.if_text, self._memory
        done, texts = {}, {}
        for i, cells in enumerate(columns):
            with self._blaming(names[i]):
                dated = self._choice.dated and i == 0
                spelled = dated and self._layout and not pa.types.is_temporal(cells.type)
                if not (spelled or holds_text(cells.type)):
                    done[i] = self._checked(names[i], _typed(cells, dated))
                    continue
                cells = tidy(as_text(cells), self._gaps) if self._gaps else as_text(cells)
                if dated and memory.day_layouts is None:  # its first value speaks for the column
                    memory.day_layouts = layouts_for(cells, self._layout)
                if dated and memory.day_layouts:
                    done[i] = read_dates(cells, memory)
                    self.heeded |= {"date_format"} if self._layout else set()
                else:
                    texts[i] = cells
                    self.heeded.add("decimal")
        mark = memory.mark = memory.mark or evident_mark(list(texts.values()))
        for i, cells in texts.items():
            with self._blaming(names[i]):
                memory.mark = mark or assumed_mark(cells, memory.semicolons) or memory.mark
                done[i] = self._checked(names[i], read_numbers(cells, mark or ".", advice))
        return [done[i] for i in range(len(names))]

    def _checked(self, name: str, values: pa.Array) -> pa.Array:
        """With nulls for NaN and for the values of --na. Infinity would spoil every sum."""
        is_time = pa.types.is_temporal(values.type)
        fills = np.array([f for f in self._fills if isinstance(f, np.datetime64) == is_time])
        if len(fills) and not pa.types.is_duration(values.type):
            values = pc.if_else(np.isin(values.to_numpy(zero_copy_only=False), fills), None, values)
        if is_time:
            return values
        known = values.drop_null() if values.null_count else values
        extent = Extent.of(known.to_numpy(), self._file)
        if not -math.inf < extent.low or not extent.high < math.inf:
            refuse(values, pc.is_inf(values), "is not finite; mend it, or name it with --na")
            return self._checked(name, pc.if_else(pc.is_nan(values), None, values))
        self.extents[name] += extent
        return values

    def _labels(self, name: str, cells: pa.Array) -> pa.DictionaryArray:
        """Text whatever the file's type, so that "007" stays itself and all files agree."""
        with self._blaming(name):
            coded = getattr(cells, "storage", cells).dictionary_encode()
            text = as_text(coded.dictionary)
            if pc.starts_with(text, " ").true_count:  # Arrow keeps the quotes of such a cell
                text = pc.replace_substring_regex(text, r'^ +"(.*)" *$', r"\1")
            not_a_number = ["nan"] * pa.types.is_floating(coded.dictionary.type)
            text = tidy(text, LABEL_GAPS.union(self._gaps, not_a_number))
            if pc.string_is_ascii(text).false_count:
                composed = [
                    each and unicodedata.normalize("NFC", each) for each in text.to_pylist()
                ]
                text = pa.array(composed, pa.string())
            merged = text.dictionary_encode()
            codes = merged.indices.take(coded.indices)
            return pa.DictionaryArray.from_arrays(codes, merged.dictionary, safe=False)

    @contextmanager
    def _blaming(self, name: str) -> Iterator[None]:
        try:
            yield
        except BadCell as error:
            row = self._memory.rows_done + error.args[0] + 1
            raise ValueError(f"column {name!r}, data row {row}: {error.args[1]}") from None
        except (ValueError, pa.ArrowNotImplementedError) as error:
            raise ValueError(f"column {name!r}: {error}") from None


def _values_marked_by(mark: str) -> list[float | np.datetime64]:
    """The number or date that `mark` spells, if any; -99.99 also as it comes out of a float32."""
    with suppress(ValueError), np.errstate(over="ignore"):
        if re.fullmatch(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?", mark):
            return [np.datetime64(mark)]
        number = float(mark)
        exact = number.is_integer() and abs(number) < 2**53
        return [number] if exact else [number, float(np.float32(number))]
    return []


def _typed(cells: pa.Array, dated: bool) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    kind = cells.type
    if kind in (pa.float64(), pa.float32()) or pa.types.is_integer(kind):
        return cells
    if kind in (pa.float16(), pa.bool_(), pa.null()):
        return cells.cast(pa.float32())
    if pa.types.is_decimal(kind):
        return read_numbers(as_text(cells), ".")
    if dated and pa.types.is_temporal(kind) and not pa.types.is_time(kind):
        return cells
    raise ValueError(f"it holds {kind}, not numbers")
