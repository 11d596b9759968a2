"""What a file's reader offers, whatever the format, and how columns are found by name."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import pyarrow as pa


@dataclass(frozen=True)
class Spelling:
    """What the user said about the files; None leaves a question to the file itself."""

    encoding: str = "utf-8-sig"
    separator: str | None = None
    header_line: int | None = None
    decimal: str | None = None
    date_format: str | None = None


@dataclass
class Memory:
    """What a file's rows so far mean for reading the next ones; None is not yet known."""

    mark: str | None = None  # the decimal mark
    day_layouts: list[str] | None = None  # that fit every date; empty for a column of numbers
    zoned: bool | None = None  # whether times have a zone
    unfinished: str = ""  # a row whose quoted cell goes on
    totals: str = ""  # the complaint, if the last row seems to hold totals
    rows_done: int = field(default=0, compare=False)

    def check_end(self) -> None:
        """Refuse a file that ends here, if it must not."""
        if self.unfinished:
            start = self.unfinished[:80]
            raise ValueError(f"a quote is never closed in the row that starts {start!r}")
        if self.totals:
            raise ValueError(self.totals)


Cells = list[pa.Array]  # a bounded number of rows, by column
Part = Callable[[Memory], Iterator[Cells]]  # decodes a stretch of a file, on any thread


class Table(Protocol):
    """One open file."""

    names: list[str]
    separator: str | None  # None where cells are typed
    has_small_parts: bool  # whether whole parts may be held in memory

    def measured(self) -> list[int]:
        """The positions of the columns that hold numbers."""

    def parts(self, columns: Sequence[int]) -> Iterator[Part]:
        """The cells at these positions, in parts that depend on the file alone."""

    def share_read(self) -> float:
        """How far through the file the reader is, from 0 to 1."""


def folded(name: str) -> str:
    """A name without the differences that people do not mean: case, spaces, accents' form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def position(names: Sequence[str], wanted: str) -> int:
    """Where `wanted` is among `names`; an exact match goes before a folded one."""
    found = [i for i, name in enumerate(names) if name == wanted]
    found = found or [i for i, name in enumerate(names) if folded(name) == folded(wanted)]
    if len(found) == 1:
        return found[0]
    if found:
        places = " and ".join(str(i + 1) for i in found[:5])
        raise ValueError(f"columns {places} are each named {wanted!r}; rename all but one")
    listed = ", ".join(repr(name[:40]) for name in names[:30]) + ", ..." * (len(names) > 30)
    raise ValueError(f"there is no column {wanted!r}; the columns are {listed}")
