"""A command's input files: tables to stream, and saved states to merge."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import fastfit
from fastfit.atomic import together
from fastfit.cli.labels import State, joined
from fastfit.cli.options import Files
from fastfit.cli.output import cell
from fastfit.cli.reading.columns import Batch, Choice
from fastfit.cli.reading.folders import Input, is_part, parts_of
from fastfit.cli.reading.rows import Rows
from fastfit.cli.reading.streams import STANDARD_INPUT, is_regular, is_state, opened, spooled
from fastfit.cli.reading.table import folded
from fastfit.cli.sample import Sample
from fastfit.cli.saving import check_outputs
from fastfit.cli.writing import check_format
from fastfit.inputs.source import Names

Saved = TypeVar("Saved", "fastfit.Moments", "fastfit.Pairwise", "fastfit.Scatter")
_WRITERS = {"Moments": "fit", "Pairwise": "corr", "Scatter": "ols, pca or lda"}


def check(files: Files) -> None:
    """Refuse files that cannot be read or written, before any work is done."""
    if files.inputs.count(STANDARD_INPUT) > 1:
        raise ValueError("standard input (-) can be read only once")
    for path in files.inputs:
        if path != STANDARD_INPUT and not path.exists():
            raise ValueError(f"{path}: there is no such file")
    if files.force and not (files.save_state or files.output or files.plot):
        raise ValueError("--force applies to nothing, as no file is written; leave it out")
    check_format(files.output)
    for path in filter(None, (files.save_state, files.output, files.plot)):
        if any(is_part(path, folder) for folder in files.inputs if folder.is_dir()):
            raise ValueError(f"cannot write {path}: it would be part of an input; put it elsewhere")
    inputs = [Path("/dev/stdin") if path == STANDARD_INPUT else path for path in files.inputs]
    check_outputs(files.save_state, files.output, plot=files.plot, inputs=inputs, force=files.force)


def has_tables(files: Files) -> bool:
    return not all(map(is_state, files.inputs))


def chosen(
    files: Files, columns: list[str] | None, saved: Names, option: str = "--columns"
) -> list[str]:
    """The names of `option`, as the saved states spell and order them. The two must agree."""
    known = list(map(str, saved or ()))
    if known and columns and sorted(map(folded, known)) != sorted(map(folded, columns)):
        raise ValueError(f"{option} names {columns}, but the saved states hold {known}")
    if columns and not (known or has_tables(files)):
        raise ValueError(f"{option} applies to nothing, as these states have no names")
    return known or columns or []


@contextmanager
def tables(files: Files, twice: bool = False) -> Iterator[list[Input]]:
    """The inputs that are not states. In the block they can be read `twice`."""
    with ExitStack() as stack:
        found = []
        for path in (path for path in files.inputs if not is_state(path)):
            name = "standard input" if path == STANDARD_INPUT else str(path)
            if path != STANDARD_INPUT and path.is_dir():
                found += parts_of(path)
                continue
            if twice and not is_regular(path):
                path = stack.enter_context(spooled(stack.enter_context(opened(path))))
            found.append(Input(name, path))
        yield found


@dataclass(frozen=True)
class Summed(Generic[State]):
    state: State  # of all inputs
    rows: Rows
    sample: Sample  # for a plot, or of all rows if they are wanted `whole`
    respelled: list[dict[str, str]]
    omitted: int  # complete rows that did not count


@contextmanager
def summed(
    files: Files,
    choice: Choice,
    empty: State,
    update: Callable[[State, Batch], object],
    saved: State | None,
    *,
    twice: bool = False,
    whole: bool = False,
    x_kind: Mapping[str, str] = {},
) -> Iterator[Summed[State]]:
    """The tables' rows added to the `saved` state. In the block they can be read `twice`.

    The state is saved, with the files that are written in the block, only if that succeeds.
    """
    with tables(files, twice) as found:
        rows, sample = Rows(found, files.spelling, choice), Sample(whole)
        rows.x_kind |= x_kind
        state = rows.summed(empty, update, sample.add if files.plot or whole else None)
        if twice or saved is None:
            require_rows(rows)
        omitted = int(rows.used - state.n.sum())
        state, respelled = joined(state if saved is None else state + saved)
        with together():
            yield Summed(state, rows, sample, respelled, omitted)
            if files.save_state:
                state.save(files.save_state)


def saved(files: Files, kind: type[Saved], merge: Callable[[Saved, Saved], Saved]) -> Saved | None:
    """The saved states, which must be of this `kind`, as one."""
    total: Saved | None = None
    for path in filter(is_state, files.inputs):
        state = fastfit.load(path)
        if not isinstance(state, kind):
            writer = _WRITERS[type(state).__name__]
            raise ValueError(f"{path} is a state for fastfit {writer}, not for this command")
        if getattr(state, "groups", ()) is None and state.n.ndim:
            raise ValueError(f"{path} holds a batch of shape {state.n.shape}; use fastfit.load")
        try:
            total = state if total is None else merge(total, state)
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path} does not go with the states before it: {error}") from None
    return total


def merged(first: "fastfit.Scatter", second: "fastfit.Scatter") -> "fastfit.Scatter":
    """The names of their labels may differ in case."""
    if folded(first.label or "") == folded(second.label or ""):
        second.label = first.label
    return first + second


def check_same(role: str, given: str | None, held: str | None) -> None:
    """Refuse an option that names another column than the saved states do."""
    if folded(given or "") != folded(held or ""):
        made = f"with --{role} {held!r}" if held else f"without --{role}"
        raise ValueError(f"the saved states were made {made}; the options must say the same")


def key_names(files: Files, by: list[str], saved: State | None) -> list[str]:
    """Those of --by, as the saved states spell them."""
    if saved is None:
        return by
    if (by or has_tables(files)) and (saved.groups is None) == bool(by):
        raise ValueError("--by must be given if the saved states have groups, and only then")
    if saved.groups is None:
        return []
    name = saved.label if isinstance(saved, fastfit.Scatter) else (saved.columns or {}).get("by")
    held = list(saved.groups.dtype.names or ([name] if name else by[:1]))
    if by:
        check_same("by", ",".join(by), ",".join(held))
    return held


def require_rows(rows: Rows) -> None:
    """Refuse tables without a complete row."""
    if not rows.files:
        raise ValueError("--plot and --output need rows, which states lack; add a data file")
    if not rows.used:
        names = ", ".join(name for name, *_ in rows.files[:5])
        if not rows.skipped:
            raise ValueError(f"{names}: there are no rows below the header")
        raise ValueError(
            f"{names}: each of the {rows.skipped:,} rows has an empty or NA cell in one of the"
            f" columns {', '.join(map(repr, rows.choice.wanted))}"
        )


def counts(rows: Rows) -> dict[str, int]:
    """What a command reports about the rows of its tables."""
    return {"rows_read": rows.used + rows.skipped, "rows_skipped": rows.skipped}


def print_counts(rows: Rows, omitted: int = 0) -> None:
    """The same, for people."""
    if rows.files:
        read = rows.used + rows.skipped
        print(f"\n{read:,} rows read, {rows.skipped:,} skipped for an empty or NA cell")
    if omitted:
        print(f"{omitted:,} more omitted for a weight of 0 or a value without logarithm")
    if rows.left_out:
        print("Columns left out:", cell(rows.left_out))
