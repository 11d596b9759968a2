"""What a file's reader offers, whatever the format, and how columns are found by name."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import pyarrow as pa

from fastfit.cli.reading.spelling import Mark


@dataclass
class Memory:
    """What a file's rows so far mean for reading the next ones; None is not yet known."""

    mark: Mark | None = None  # the decimal mark
    semicolons: bool = False  # whether they separate the cells, as where 1.234 is a thousand
    day_layouts: list[str] | None = None  # that fit every date; empty for a column of numbers
    zoned: bool | None = None  # whether times have a zone
    unfinished: str = ""  # a row whose quoted cell goes on
    bad_end: str = ""  # the complaint, should the file end here
    rows_done: int = field(default=0, compare=False)


Cells = list[pa.Array]  # a bounded number of rows, by column
Part = Callable[[Memory], Iterator[Cells]]  # decodes a stretch of a file, on any thread


class Table(Protocol):
    """One open file."""

    names: list[str]
    memory: Memory  # at the start
    heeds: frozenset[str]  # the fields of a Spelling that bear on this format
    has_small_parts: bool  # whether whole parts may be held in memory
    is_surveyed_whole: bool  # or only by its first rows

    def survey(self) -> tuple[list[int], list[int]]:
        """The positions of the columns that hold numbers, and of those that seem empty."""

    def parts(self, columns: Sequence[int]) -> Iterator[Part]:
        """The cells at these positions, in parts that depend on the file alone."""


def folded(name: str) -> str:
    """A name without the differences that people do not mean: case, spaces, accents' form, #."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().lstrip("#").split()) or name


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
