"""A file's cells as values: numbers, dates or labels, with nulls for the gaps."""

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fastfit.cli.reading import compute as pc
from fastfit.cli.reading.cells import NOT_AVAILABLE, BadCell, refuse, tidy
from fastfit.cli.reading.dates import Dates, layouts_for
from fastfit.cli.reading.numbers import assumed_mark, evident_mark, read_numbers
from fastfit.cli.reading.table import Memory, Spelling


class Floor(NamedTuple):
    """A comparison with zero that no value may meet, and what to say of one that does."""

    comparison: str  # by its name in Arrow
    complaint: str


LOGARITHM = Floor("less_equal", "has no logarithm; --nonpositive omit leaves such rows out")
WEIGHT = Floor("less", "is negative, which a weight cannot be")


class Converter:
    """Converts a file's batches in order, and notes in `memory` how it spells its values."""

    def __init__(
        self, separator: str | None, spelling: Spelling, dated: str | None, memory: Memory
    ) -> None:
        self._separator = separator
        self._dated = dated  # the one column that may hold dates
        self._layout = spelling.date_format
        self._memory = memory

    def values(self, names: Sequence[str], columns: Sequence[pa.Array]) -> list[pa.Array]:
        """Each column as finite numbers, or as dates."""
        done, texts, memory = {}, {}, self._memory
        for i, (name, cells) in enumerate(zip(names, columns, strict=True)):
            with self._blaming(name):
                cells = _decoded(cells)
                if cells.type != pa.string():
                    done[i] = _finite(_typed(cells, name == self._dated))
                elif name == self._dated and self._are_dates(cells):
                    done[i] = Dates(memory).read(cells)
                else:
                    texts[i] = cells
        memory.mark = memory.mark or evident_mark(list(texts.values()))
        for i, cells in texts.items():
            with self._blaming(names[i]):
                memory.mark = memory.mark or assumed_mark(cells, self._separator)
                done[i] = _finite(read_numbers(cells, memory.mark or "."))
        return [done[i] for i in range(len(names))]

    def labels(self, name: str, cells: pa.Array) -> pa.DictionaryArray:
        """Text whatever the file's type, so that "007" stays itself and all files agree."""
        with self._blaming(name):
            coded = cells.dictionary_encode()
            gaps = NOT_AVAILABLE if self._separator else frozenset(["", "nan"])
            text = coded.dictionary.cast(pa.string())
            # Arrow keeps the quotes of a cell that starts with a space.
            if self._separator and pc.starts_with(text, " ").true_count:
                text = pc.replace_substring_regex(text, r'^ +"(.*)" *$', r"\1")
            text = tidy(text, gaps)
            if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
                composed = [
                    each and unicodedata.normalize("NFC", each) for each in text.to_pylist()
                ]
                text = pa.array(composed, pa.string())
            merged = text.dictionary_encode()
            codes = merged.indices.take(coded.indices)
            return pa.DictionaryArray.from_arrays(codes, merged.dictionary, safe=False)

    def check(self, name: str, values: pa.Array, floor: Floor, complete: pa.Array | None) -> None:
        """Refuse a number of a complete row that is too low."""
        if not pa.types.is_temporal(values.type):
            low = pc.call_function(floor.comparison, [values, pa.scalar(0, values.type)])
            with self._blaming(name):
                refuse(values, low if complete is None else pc.and_(low, complete), floor.complaint)

    def _are_dates(self, cells: pa.Array) -> bool:
        """The column's first value says whether it holds dates; every later one must agree."""
        if self._memory.day_layouts is None:
            self._memory.day_layouts = layouts_for(cells, self._layout)
        return bool(self._memory.day_layouts)

    @contextmanager
    def _blaming(self, name: str) -> Iterator[None]:
        try:
            yield
        except BadCell as error:
            row = self._memory.rows_done + error.row + 1
            raise ValueError(f"column {name!r}, data row {row}: {error}") from None
        except (ValueError, pa.ArrowNotImplementedError) as error:
            raise ValueError(f"column {name!r}: {error}") from None


def _decoded(cells: pa.Array) -> pa.Array:
    """One type for all text, and no dictionaries."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    is_text = cells.type in (pa.large_string(), pa.string_view())
    return cells.cast(pa.string()) if is_text else cells


def _typed(cells: pa.Array, dated: bool) -> pa.Array:
    kind = cells.type
    if kind in (pa.float64(), pa.float32()) or pa.types.is_integer(kind):
        return cells
    if kind in (pa.float16(), pa.bool_(), pa.null()):
        return cells.cast(pa.float32())
    if pa.types.is_decimal(kind):
        return read_numbers(cells.cast(pa.string()), ".")
    if dated and pa.types.is_temporal(kind) and not pa.types.is_time(kind):
        return cells
    raise ValueError(f"it holds {kind}, not numbers")


def _finite(values: pa.Array) -> pa.Array:
    """`values` with nulls for NaN; infinity is an error, as it would spoil every sum."""
    if not pa.types.is_floating(values.type):
        return values
    if not values.null_count and np.isfinite(np.einsum("i->", values.to_numpy())):  # fastest test
        return values
    refuse(values, pc.is_inf(values), "is not finite; mend it, or empty the cell to skip its row")
    return pc.if_else(pc.is_nan(values), None, values)
