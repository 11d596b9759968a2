"""Read timings from CSV, as fastfit or hyperfine writes it or a spreadsheet saves it again."""

import csv
import io
import math
import re
from collections.abc import Iterator
from itertools import product, zip_longest

from fastfit.complexity.metrics import Metric
from fastfit.complexity.readers.hyperfine import read_hyperfine
from fastfit.complexity.readers.records import SECONDS, Entry, Record

Rows = Iterator[tuple[int, dict[str, str]]]  # the line number of each, and its cells by column

HYPERFINE = {"mean", "stddev", "median", "user", "system", "min", "max"}  # beside "command"
HYPERFINE_PARAMETER = re.compile("parameter.?(.*)", re.IGNORECASE | re.DOTALL)
PREFIXES = {"nano": "ns", "micro": "us", "µs": "us", "μs": "us", "milli": "ms", "sec": "s"}
DELIMITERS = ",;\t|"
HEADER_WITHIN = 50  # lines
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
# Columns that tell the runs of one series apart, rather than one series from another.
COUNTERS = {"", "instance", "seed", "run", "repeat", "trial"}
UNIT_COLUMNS = ("time_unit", "unit")  # for a column of times whose name tells no unit
NUMBER_LIKE = re.compile(r"\d[\d\s.,_'+]*\w{0,3}|[\d.,]+[eE][-+]\d+")
GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# The names of columns that tell how a run ended, each with the cells that mean a failure.
FAILURES = {
    r"(.*[ _])?(status|state|result|outcome)": r"oom|tle|mle|dnf|ko|err|not.?ok|false|"
    r"sig[a-z]{3,4}|(?!no.?err).*(time.?[dlo]|exceed|error|fail|crash|kill|abort|cancel|interrupt|"
    r"skip|except|seg\w*.?fault|of.mem).*",
    r"status": r"(?!20\d\b)-?[1-9]\d*(\.0)?",  # an exit code, or that of HTTP
    r"exit.?(code|status|val|value)?|ret(urn)?.?code|rc": r"-?[1-9]\d*(\.0)?",
    r"(is.|has.)?(timed.?out|failed|killed|crashed|skipped|error.occurred)": r"true|yes|1(\.0)?",
    r"timeout|(error|exception)(.?message)?": r"(?!(false|no|ok|-?inf)$)\W*[a-z].*",
    r"(is.)?(ok|success|succeeded|passed|completed|finished)": r"false|no|0(\.0)?",
}


def read_sheet(text: str, family: str, size: str | None, time: str | None) -> list[Record] | None:
    """The records under the first line that is a header, or None if no line is."""
    lines = io.StringIO(text, newline="").readlines()
    for start, delimiter in product(range(min(len(lines), HEADER_WITHIN)), DELIMITERS):
        reader = csv.reader([lines[start]], delimiter=delimiter, skipinitialspace=True)
        names = [name.strip() for name in next(reader)]
        header = [name.lower() for name in names]
        rows = _rows(lines, start + 1, delimiter, header)
        if {"command", *HYPERFINE} <= set(header):
            return list(read_hyperfine(list(_results(rows, names)), time))
        for column in [time.lower()] if time else ["seconds", "bytes"]:
            if column in header and sum(map(bool, header)) > 1:
                return _records(rows, header, delimiter, family, size or "n", column)
    return None


def _rows(lines: list[str], start: int, delimiter: str, header: list[str]) -> Rows:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        line, cells = start + reader.line_num, [cell.strip() for cell in row]
        if any(cells[len(header) :]):
            raise ValueError(
                f"line {line} has {len(cells)} cells under a header of {len(header)}: "
                f"quote the cells that contain {delimiter!r}"
            )
        yield line, dict(zip_longest(header, cells, fillvalue=""))


def _results(rows: Rows, names: list[str]) -> Iterator[Entry]:
    """The rows of hyperfine's CSV, in the form of its JSON."""
    columns = {m[1] or m[0]: m[0].lower() for m in map(HYPERFINE_PARAMETER.match, names) if m}
    for line, row in rows:
        if row["mean"].lower() == "mean" or not any(row[name] for name in HYPERFINE):
            continue  # the header of a joined file, or a footnote
        times = {name: _number(row[name], name, line) for name in HYPERFINE if row[name]}
        parameters = {name: row[column] for name, column in columns.items() if row[column]}
        yield Entry(row["command"], {**times, "parameters": parameters})


def _records(
    table: Rows, header: list[str], delimiter: str, family: str, size: str, column: str
) -> list[Record]:
    """One record per row. Further columns that label rows become parameters."""
    for needed in (size.lower(), column):
        if header.count(needed) != 1:
            raise ValueError(
                f"the header needs one column called {needed!r}, but has {', '.join(header)}"
                + ("; name the column of sizes with size= (--size)" if needed != column else "")
            )
    metric, scale = _unit(column)
    units = None if scale else next((name for name in UNIT_COLUMNS if name in header), None)

    signs = [
        (name, re.compile(failure, re.IGNORECASE | re.DOTALL))
        for name, (names, failure) in product(header, FAILURES.items())
        if re.fullmatch(names, name) and name not in (size.lower(), column)
    ]
    rows, sizeless, unlabelling = [], [], {*COUNTERS, units, size.lower(), column}
    for line, row in table:
        n, seconds = row.pop(size.lower()), row.pop(column)
        told = {name for name, cell in row.items() if cell.lower() not in MISSING}
        failed = {name for name, sign in signs if name in told and sign.fullmatch(row[name])}
        timed = seconds.lower() not in MISSING and not failed
        if seconds.lower() == column or not (timed or failed or NUMBER_LIKE.fullmatch(n)):
            continue  # the header of a joined file, or a footnote
        unlabelling |= failed
        # A time may have three decimals, but not after a comma that also separates the cells.
        in_doubt = metric == "memory" or (delimiter == "," and "," in seconds)
        for cell in filter(GROUPED.fullmatch, [n, seconds] if in_doubt else [n]):
            raise ValueError(
                f"line {line}: {cell!r} may be a fraction or thousands; "
                "write it without a comma or other thousands separator"
            )
        if timed and units:
            scale = Entry(f"line {line}", row).seconds_per(units, _abbreviated(row[units]))
        time = _number(seconds, column, line) * (scale or 1) if timed else math.nan
        if n.lower() in MISSING:
            sizeless.append(Record(f"{family}, line {line}", {}, [time], varies=True))
        else:
            rows.append((_number(n, size, line), time, row))

    records = [Record(family, {size: repr(n)}, [time], metric=metric) for n, time, _ in rows]
    for name in header:
        if name not in unlabelling:
            labels = _labels([(n, row[name]) for n, _, row in rows])
            for record, label in zip(records, labels, strict=False):
                record.parameters[name] = label
    return sizeless + records


def _unit(column: str) -> tuple[Metric, float | None]:
    """What a column such as time_ms or "peak (bytes)" holds, and its factor to seconds or bytes."""
    word = re.split(r"[\W_]+", column.strip(")]"))[-1]
    if word == "bytes":
        return "memory", 1.0
    unit = _abbreviated(word)
    return "time", SECONDS[unit] if unit in PREFIXES.values() else None


def _abbreviated(unit: str) -> str:
    return next((short for prefix, short in PREFIXES.items() if unit.startswith(prefix)), unit)


def _number(cell: str, column: str, line: int) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise ValueError(
            f"line {line}: {column} is {cell[:40]!r}; write a plain number, "
            "without a unit or thousands separators"
        ) from None


def _labels(cells: list[tuple[float, str]]) -> list[str]:
    """The series that each row's cell names, as sort or sort/100 does. Empty for other columns."""
    if not _is_label(cells):
        cells = [(n, re.sub(rf"(?<=[^\d.]){n:.0f}(?!\d)", "{n}", cell)) for n, cell in cells]
    return [cell for _, cell in cells] if _is_label(cells) else []


def _is_label(pairs: list[tuple[float, str]]) -> bool:
    """Whether a column names series, each over several sizes, unlike a remark or a commit."""
    sizes: dict[str, set[float]] = {}
    for n, value in pairs:
        sizes.setdefault(value, set()).add(n)
    spanning = sum(len(sizes[value]) > 2 for _, value in pairs if value)
    return len(sizes) > 1 and 2 * spanning > len(pairs)
