"""Read timings from CSV, as `Timings.save` writes it or a spreadsheet saves it again."""

import csv
import io
import math
import re
from collections.abc import Iterator

from fastfit.complexity.exports import Record

TIME = "seconds"
DELIMITERS = ",;\t|"
HEADER_WITHIN = 50  # lines
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
# Columns that tell the runs of one series apart, rather than one series from another.
COUNTERS = {"", "instance", "seed", "run", "repeat", "trial"}
NUMBER_LIKE = re.compile(r"\d[\d\s.,_'+]*\w{0,3}|[\d.,]+[eE][-+]\d+")
GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def read_sheet(text: str, family: str, size: str) -> list[Record]:
    """One record per row. Further columns that label rows become parameters."""
    lines = io.StringIO(text, newline="").readlines()
    start, delimiter, header = _find_header(lines)
    for needed in (size.lower(), TIME):
        if header.count(needed) != 1:
            raise ValueError(
                f"the header needs one column called {needed!r}, but has {', '.join(header)}"
                + ("; name the column of sizes with size= (--size)" if needed != TIME else "")
            )

    rows, sizeless = [], []
    for line, cells in _rows(lines, start, delimiter):
        if any(cells[len(header) :]):
            raise ValueError(
                f"line {line} has {len(cells)} cells under a header of {len(header)}: "
                f"quote the cells that contain {delimiter!r}"
            )
        row = dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
        n, seconds = row.pop(size.lower()), row.pop(TIME)
        timed = seconds.lower() not in MISSING
        if seconds.lower() == TIME or not (timed or NUMBER_LIKE.fullmatch(n)):
            continue  # the header of a joined file, or a footnote
        if GROUPED.fullmatch(n):
            raise ValueError(
                f"line {line}: the size {n!r} may be a fraction or thousands; "
                "write it without a thousands separator"
            )
        if delimiter == "," and GROUPED.fullmatch(seconds) and "," in seconds:
            raise ValueError(f"line {line}: write the time {seconds!r} without a comma")
        time = _number(seconds, TIME, line) if timed else math.nan
        if n.lower() in MISSING:
            sizeless.append(Record(f"{family}, line {line}", {}, [time], varies=True))
        else:
            rows.append((_number(n, size, line), time, row))

    labels = [name for name in header if name not in {*COUNTERS, size.lower(), TIME}]
    labels = [name for name in labels if _is_label([(n, row[name]) for n, _, row in rows])]
    return sizeless + [
        Record(family, {size: repr(n)} | {name: row[name] for name in labels}, [seconds])
        for n, seconds, row in rows
    ]


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The first line with a column of times among others, its delimiter and its names."""
    for index, line in enumerate(lines[:HEADER_WITHIN]):
        for delimiter in DELIMITERS:
            names = [name.lower() for _, cells in _rows([line], -1, delimiter) for name in cells]
            if TIME in names and sum(map(bool, names)) > 1:
                return index, delimiter, names
    raise ValueError(f"found no header with the columns n and {TIME}, nor the {{ that starts JSON")


def _rows(lines: list[str], header: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and cells of each row after `header` that holds anything."""
    reader = csv.reader(lines[header + 1 :], delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield header + 1 + reader.line_num, cells


def _number(cell: str, column: str, line: int) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise ValueError(
            f"line {line}: {column} is {cell[:40]!r}; write a plain number, "
            "without a unit or thousands separators"
        ) from None


def _is_label(pairs: list[tuple[float, str]]) -> bool:
    """Whether a column names series, each over several sizes, unlike a remark or a reading."""
    sizes: dict[str, set[float]] = {}
    for n, value in pairs:
        sizes.setdefault(value, set()).add(n)
    spanning = sum(len(sizes[value]) > 2 for _, value in pairs if value)
    return 2 * spanning > len(pairs)
