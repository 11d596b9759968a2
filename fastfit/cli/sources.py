"""A command's input files: tables to stream, and saved states to merge."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import fastfit
from fastfit.atomic import together
from fastfit.cli.labels import State, joined
from fastfit.cli.reading.columns import Batch, Choice
from fastfit.cli.reading.folders import Input, is_part, parts_of
from fastfit.cli.reading.rows import Rows
from fastfit.cli.reading.spelling import Spelling
from fastfit.cli.reading.streams import STANDARD_INPUT, is_regular, is_state, opened, spooled
from fastfit.cli.reading.table import folded
from fastfit.cli.sample import Sample
from fastfit.cli.saving import Outputs
from fastfit.inputs.source import Names

Saved = TypeVar("Saved", "fastfit.Moments", "fastfit.Pairwise", "fastfit.Scatter")
_WRITERS = {"Moments": "fit", "Pairwise": "corr", "Scatter": "ols, pca or lda"}


@dataclass(kw_only=True)
class Files(Outputs):
    """What a command on tables reads and writes. It is checked before any work is done."""

    inputs: tuple[Path, ...]
    spelling: Spelling

    def __post_init__(self) -> None:
        if self.inputs.count(STANDARD_INPUT) > 1:
            raise ValueError("standard input (-) can be read only once")
        for path in self.inputs:
            if path != STANDARD_INPUT and not path.exists():
                raise ValueError(f"{path}: there is no such file")
        for path in filter(None, (self.save_state, self.output, self.plot)):
            if any(is_part(path, folder) for folder in self.inputs if folder.is_dir()):
                raise ValueError(f"cannot write {path}: it would be part of an input; move it")
        self.check(Path("/dev/stdin") if path == STANDARD_INPUT else path for path in self.inputs)
        self.tables = [path for path in self.inputs if not is_state(path)]

    def saved(self, kind: type[Saved], merge: Callable[[Saved, Saved], Saved]) -> Saved | None:
        """The saved states, which must be of this `kind`, as one."""
        total: Saved | None = None
        for path in filter(is_state, self.inputs):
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

    def columns(self, given: list[str] | None, held: Names, option: str = "--columns") -> list[str]:
        """The names of `option`, as the saved states spell and order them. The two must agree."""
        known = list(map(str, held or ()))
        if known and given and sorted(map(folded, known)) != sorted(map(folded, given)):
            raise ValueError(f"{option} names {given}, but the saved states hold {known}")
        if given and not (known or self.tables):
            raise ValueError(f"{option} applies to nothing, as these states have no names")
        return known or given or []

    def keys(self, by: list[str] | None, saved: State | None, name: str | None) -> list[str]:
        """The names of --by, as the saved states spell them. They call a single key `name`."""
        if saved is None:
            return by or []
        if (by or self.tables) and (saved.groups is None) == bool(by):
            raise ValueError("--by must be given if the saved states have groups, and only then")
        if saved.groups is None:
            return []
        held = list(saved.groups.dtype.names or ([name] if name else (by or [])[:1]))
        if by:
            check_same("by", ",".join(by), ",".join(held))
        return held

    @contextmanager
    def rows(self, choice: Choice, twice: bool = False) -> Iterator[Rows]:
        """Those of the tables. In the block they can be read `twice`."""
        with ExitStack() as stack:
            found = []
            for path in self.tables:
                name = "standard input" if path == STANDARD_INPUT else str(path)
                if path != STANDARD_INPUT and path.is_dir():
                    found += parts_of(path)
                    continue
                if twice and not is_regular(path):
                    path = stack.enter_context(spooled(stack.enter_context(opened(path))))
                found.append(Input(name, path))
            yield Rows(found, self.spelling, choice)

    @contextmanager
    def summed(
        self, choice: Choice, empty: State, saved: State | None, twice: bool = False
    ) -> Iterator[tuple[State, Rows, Sample]]:
        """The tables' rows added to the `saved` state. In the block they can be read `twice`.

        The state is saved, with the files that are written in the block, only if that succeeds.
        """
        with self.rows(choice, twice) as rows:
            sample = Sample(rows)
            state = rows.summed(empty, _update, sample.add if self.plot or choice.whole else None)
            if twice or saved is None:
                rows.require()
            rows.omitted = int(rows.used - state.n.sum())
            state, rows.respelled = joined(state if saved is None else state + saved)
            with together():
                yield state, rows, sample
                if self.save_state:
                    state.save(self.save_state)


def _update(state: State, batch: Batch) -> None:
    data = batch.arrays if batch.choice.dated else [batch.table]
    state.update(*data, weights=batch.weights, by=batch.by)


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
