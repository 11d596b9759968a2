"""Text to numbers: decimal points or commas, grouped thousands, and exact large integers."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from fastfit.cli.reading import compute as pc
from fastfit.cli.reading.cells import GAPS, refuse, tidy
from fastfit.cli.reading.spelling import Mark

_OTHER: dict[Mark, Mark] = {".": ",", ",": "."}
_SPACERS = " '\u2019\xa0\u2009\u202f"
_MINUS = "\u2212"


def _is_number(cells: pa.Array, mark: Mark) -> pa.Array:
    whole = rf"(\d+|[1-9]\d?\d?([{_OTHER[mark]}{_SPACERS}]\d\d\d)+)"
    pattern = rf"^[-+{_MINUS}]?({whole}([{mark}]\d*)?|[{mark}]\d+)([eE][-+{_MINUS}]?\d+)?$"
    return pc.match_substring_regex(cells, pattern)


def evident_mark(columns: Sequence[pa.Array]) -> Mark | None:
    """The decimal mark of the first cell that is a number with one mark and not with the other."""
    for cells in filter(_has_marks, columns):
        for part in (cells[:64], cells[64:]):  # the first few nearly always tell
            part = tidy(part.filter(pc.match_substring_regex(part, "[.,]")))
            point, comma = _is_number(part, "."), _is_number(part, ",")
            if (row := pc.index(pc.xor(point, comma), True).as_py()) >= 0:
                return "." if point[row].as_py() else ","
    return None


def _has_marks(cells: pa.Array) -> bool:
    """A search cell by cell would take longer than reading the numbers."""
    text = pa.concat_arrays([cells.drop_null()]).buffers()[-1].to_pybytes()
    return b"." in text or b"," in text


def assumed_mark(cells: pa.Array, semicolons: bool) -> Mark | None:
    """The mark where no cell proves it: 1.234 is a fraction, unless there is cause for doubt."""
    if not _has_marks(cells):
        return None
    cells = tidy(cells)
    marks = "[.,]" if semicolons or _goes_on_in_thousands(cells) else ","
    refuse(
        cells,
        pc.and_(pc.match_substring_regex(cells, marks), _is_number(cells, ".")),
        "could be a fraction or thousands; give the decimal mark with --decimal . or --decimal ,",
    )
    return "."


def _goes_on_in_thousands(cells: pa.Array) -> bool:
    """Whether, as in 990 and 1.030, thousands would lie nearer the whole numbers than fractions."""
    whole, pointed = (
        pc.abs(cells.filter(pc.match_substring_regex(cells, pattern)).cast(pa.float64()))
        for pattern in (r"^-?\d+$", r"^-?\d+\.\d\d\d$")
    )
    largest, least = pc.max(whole).as_py(), pc.min(pointed).as_py()
    return bool(largest and least and 1000**0.5 * least < largest < 1000)


def read_numbers(cells: pa.Array, mark: Mark, advice: str = "") -> pa.Array:
    """float64, or 64-bit integers where floats would round them."""
    try:
        text = cells if mark == "." else _swap_marks(cells)
        values = text.cast(pa.float64())
    except pa.ArrowInvalid:
        text = _plain(tidy(cells, GAPS), mark, advice)
        values = text.cast(pa.float64())
    if 2**53 <= np.fmax.reduce(abs(values.to_numpy(zero_copy_only=False)), initial=0) <= 2**64:
        for integer in (pa.int64(), pa.uint64()):
            with suppress(pa.ArrowInvalid):  # through decimals, which also take 12.0 and 1.2e1
                known = pc.if_else(pc.is_nan(values), None, text)
                return known.cast(pa.decimal128(38, 0)).cast(integer)
    return values


def _swap_marks(cells: pa.Array) -> pa.Array:
    """Decimal commas as points; a cell that had a point no longer reads as a number."""
    return pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")


def _plain(cells: pa.Array, mark: Mark, advice: str) -> pa.Array:
    """Numbers as a program writes them."""
    if mark == ".":
        with suppress(pa.ArrowInvalid):  # gaps and spaces were all that was in the way
            cells.cast(pa.float64())
            return cells
    bad = pc.invert(_is_number(cells, mark))
    if pc.any(bad).as_py() and pc.all(_is_number(cells.filter(bad), _OTHER[mark])).as_py():
        refuse(cells, bad, f"does not have the decimal mark {mark!r} of the file; see --decimal")
    refuse(cells, bad, f"is not a number; mend it, or name it with --na if it marks a gap{advice}")
    cells = pc.replace_substring_regex(cells, f"[+{_OTHER[mark]}{_SPACERS}]", "")
    return pc.replace_substring(pc.replace_substring(cells, _MINUS, "-"), mark, ".")
