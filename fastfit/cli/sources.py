"""A command's input files: tables to stream, and saved states to merge."""

import csv
import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastfit.cli.reading.dates import check_layout
from fastfit.cli.reading.rows import Rows
from fastfit.cli.reading.streams import STANDARD_INPUT, is_regular, is_state, opened, spooled
from fastfit.cli.reading.table import Spelling, folded
from fastfit.cli.saving import check_outputs


@dataclass(frozen=True)
class Sources:
    """`tables` pairs each name with the path that it is read from; `saved` is the states' sum."""

    tables: list[tuple[Path, Path]]
    saved: Any


@contextmanager
def sources(
    files: Sequence[Path],
    kind: str,
    *,
    save_state: Path | None,
    plot: Path | None,
    output: Path | None = None,
) -> Iterator[Sources]:
    """Check the files before any work is done; their states must be of the class `kind`."""
    if files.count(STANDARD_INPUT) > 1:
        raise ValueError("standard input (-) can be read only once")
    for path in files:
        if path != STANDARD_INPUT and not path.exists():
            raise ValueError(f"{path}: there is no such file")
    inputs = [Path("/dev/stdin") if path == STANDARD_INPUT else path for path in files]
    check_outputs(save_state, output, plot=plot, inputs=inputs)
    tables, saved = [], None
    with ExitStack() as stack:
        for path in files:
            if is_state(path):
                saved = _merged(saved, path, kind)
            elif output and not is_regular(path):  # scores take a second pass
                tables.append(
                    (path, stack.enter_context(spooled(stack.enter_context(opened(path)))))
                )
            else:
                tables.append((path, path))
        yield Sources(tables, saved)


def _merged(saved: Any, path: Path, kind: str) -> Any:
    from fastfit.states.loading import load

    state = load(path)
    if type(state).__name__ != kind:
        writer = "pca or lda" if kind == "Moments" else "fit"
        raise ValueError(f"{path} is a state for fastfit {writer}, not for this command")
    if state.groups is None and state.n.ndim:
        raise ValueError(f"{path} holds a batch of shape {state.n.shape}; use fastfit.load for it")
    if kind == "Moments" and saved is not None and _folded_roles(saved) == _folded_roles(state):
        state.columns = saved.columns
    try:
        return state if saved is None else saved + state
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path} does not go with the states before it: {error}") from None


def _folded_roles(moments: Any) -> dict[str, str]:
    return {role: folded(name) for role, name in (moments.columns or {}).items()}


def spelling(
    encoding: str,
    separator: str | None,
    header_line: int | None,
    decimal: str | None,
    date_format: str | None = None,
) -> Spelling:
    """The options on how files are written, checked."""
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError:
        raise ValueError(f"--encoding {encoding!r} is unknown; try cp1252 or utf-16") from None
    separator = "\t" if separator in ("tab", "\\t") else separator
    if separator is not None and (
        len(separator) != 1
        or not separator.isascii()
        or separator.isalnum()
        or separator in '"\r\n'
    ):
        raise ValueError(f"--separator must be one sign, such as ';' or tab, not {separator!r}")
    if decimal not in (None, ".", ","):
        raise ValueError(f"--decimal must be '.' or ',', not {decimal!r}")
    if date_format is not None:
        check_layout(date_format)
    return Spelling(encoding, separator, header_line, decimal, date_format)


def name_list(text: str | None, option: str) -> list[str]:
    """The names in `a,b,"c, d"`."""
    if text is None:
        return []
    names = [
        name.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for name in row
    ]
    if not names or not all(names) or len(set(names)) < len(names):
        raise ValueError(f"{option} must list different names, such as a,b, not {text!r}")
    return names


def saved_columns(saved: Any, chosen: list[str]) -> list[str]:
    """The columns to read, spelled as in the saved states if there are any."""
    if saved is None:
        return chosen
    known = [] if saved.columns is None else [str(name) for name in saved.columns]
    if known and chosen and sorted(map(folded, known)) != sorted(map(folded, chosen)):
        raise ValueError(f"--columns names {chosen}, but the saved states hold {known}")
    return known or chosen


def require_rows(rows: Rows) -> None:
    """Refuse tables without a complete row."""
    if not rows.files:
        raise ValueError("--plot and --output need rows, which states lack; add a data file")
    if not rows.used:
        names = ", ".join(str(name) for name, _ in rows.files[:5])
        if not rows.skipped:
            raise ValueError(f"{names}: there are no rows below the header")
        raise ValueError(
            f"{names}: each of the {rows.skipped:,} rows has an empty or NA cell in one of the"
            f" columns {', '.join(map(repr, rows.wanted))}"
        )


def counts(rows: Rows) -> dict[str, int]:
    """What a command reports about the rows of its tables."""
    return {"rows_read": rows.used + rows.skipped, "rows_skipped": rows.skipped}


def print_counts(rows: Rows) -> None:
    """The same, for people."""
    if rows.files:
        read = rows.used + rows.skipped
        print(f"\n{read:,} rows read, {rows.skipped:,} skipped for an empty or NA cell")
