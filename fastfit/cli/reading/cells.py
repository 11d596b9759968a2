"""What all kinds of cell share: their text, how a gap is spelled, and how a bad one is reported."""

import re
from collections.abc import Collection, Mapping
from decimal import Decimal

import numpy as np
import pyarrow as pa

from fastfit.cli.reading import compute as pc

# No label is spelled so. The other words for a gap can be Namibia, sodium or a control group.
LABEL_GAPS = frozenset(["", "#N/A", "<NA>", "NaN", "NaT", "\\N"])
GAPS = LABEL_GAPS | {
    *("NA", "na", "Na", "N/A", "n/a", "N/a", "n.a.", "nan", "NAN", "-nan"),
    *("NULL", "null", "Null", "None", "none"),
}
PADDING = " \t\r\n\0\xa0\u2009\u200b\u202f\u3000\ufeff"  # fixed-width exports pad with NUL

# Wider than what is read as a number: "12 kg" or "(3)" makes its column an error, not text.
_NUMERIC = re.compile(
    r"[(+\-\u2212$\u20ac\xa3 ]*[.,]?\d[\d.,'\u2019\s]*([eE][+-]?\d+)?"
    r"([)%-]|\s\D{1,6}|\s?[$\u20ac])?"
)
_DOTTED_DATE = re.compile(r"\d{1,4}\.\d\d?\.\d{1,4}")


class BadCell(ValueError):
    """Its arguments are the cell's row within the batch, and what is wrong with it."""


def refuse(cells: pa.Array, bad: pa.Array, complaint: str) -> None:
    """Raise BadCell for the first of `cells` that is `bad`, if any."""
    if bad.true_count:
        row = pc.index(bad, True).as_py()
        raise BadCell(row, f"{str(cells[row])[:80]!r} {complaint}")


def looks_numeric(cell: str) -> bool:
    """Whether `cell` is meant as a number."""
    return len(cell) < 80 and bool(_NUMERIC.fullmatch(cell)) and not _DOTTED_DATE.fullmatch(cell)


def tidy(cells: pa.Array, gaps: Collection[str] = ()) -> pa.Array:
    """Text without the space around it, and with nulls for `gaps`."""
    cells = pc.utf8_trim(cells, PADDING)
    return pc.if_else(pc.is_in(cells, pa.array(gaps, cells.type)), None, cells)


def respell(labels: pa.Array | np.ndarray, spellings: Mapping[str, str]) -> pa.Array | np.ndarray:
    """`labels`, of which some have other `spellings`."""
    if not spellings:
        return labels
    return np.array([spellings.get(label, label) for label in labels.tolist()], object)


def plain_type(kind: pa.DataType) -> pa.DataType:
    """The type of the values, whether or not they are stored in a dictionary."""
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def holds_text(kind: pa.DataType) -> bool:
    """Whether this is one of Arrow's types of text, or a dictionary of one."""
    return plain_type(kind) in (pa.string(), pa.large_string(), pa.string_view())


def as_text(cells: pa.Array) -> pa.Array:
    """Cells of any type as a text file would spell them."""
    if pa.types.is_dictionary(cells.type):
        return as_text(cells.dictionary).take(cells.indices)
    if getattr(cells.type, "storage_type", cells.type) == pa.binary(16):
        raw = getattr(cells, "storage", cells).to_pylist()
        return pa.array([each and _uuid_or_text(each) for each in raw], pa.string())
    if pa.types.is_duration(cells.type):  # in seconds, whatever unit a file counts in
        per_second = 1000 ** ["s", "ms", "us", "ns"].index(cells.type.unit)
        counts = cells.cast(pa.int64()).to_pylist()
        seconds = [None if n is None else f"{Decimal(n) / per_second:f}" for n in counts]
        return pa.array(seconds, pa.string())
    return cells if cells.type == pa.string() else cells.cast(pa.string())


def _uuid_or_text(raw: bytes) -> str:
    """Older Arrow hands over UUIDs as bare bytes."""
    from uuid import UUID

    return raw.decode() if re.fullmatch(rb"[ -~]+\0*", raw) else str(UUID(bytes=raw))
