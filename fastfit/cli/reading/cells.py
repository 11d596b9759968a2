"""What all kinds of cell share: how a gap is spelled, and how a bad cell is reported."""

import pyarrow as pa

from fastfit.cli.reading import compute as pc

NOT_AVAILABLE = frozenset(
    ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"]
)
# These mean "missing" among numbers and dates, but can be real labels.
NO_VALUE = NOT_AVAILABLE | {"na", "Na", "N/a", "n.a.", "NAN", "-nan", "None", "none", "Null"}
_PADDING = " \t\r\n\0\xa0\u2009\u200b\u202f\u3000\ufeff"  # fixed-width exports pad with NUL


class BadCell(ValueError):
    """The first cell of `cells` where `bad` is true, and what is wrong with it."""

    def __init__(self, cells: pa.Array, bad: pa.Array, complaint: str) -> None:
        self.row: int = pc.index(bad, True).as_py()
        super().__init__(f"{str(cells[self.row])[:80]!r} {complaint}")


def refuse(cells: pa.Array, bad: pa.Array, complaint: str) -> None:
    """Raise BadCell if any of `bad` is true."""
    if pc.any(bad).as_py():
        raise BadCell(cells, bad, complaint)


def tidy(cells: pa.Array, gaps: frozenset[str] = NO_VALUE) -> pa.Array:
    """Text without the space around it, and with nulls for `gaps`."""
    cells = pc.utf8_trim(cells, _PADDING)
    return pc.if_else(pc.is_in(cells, pa.array(gaps, cells.type)), None, cells)
