"""`fastfit measure` and `fastfit growth`."""

import os
import shlex
import signal
import sys
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

import click
from click import option

from fastfit.atomic import together
from fastfit.cli import options
from fastfit.cli.output import note, print_fields, print_json, print_table, progress
from fastfit.cli.saving import check_outputs, drawing, force
from fastfit.text import printable

if TYPE_CHECKING:
    from fastfit.complexity import Growth, Timings
    from fastfit.complexity.metrics import Metric
    from fastfit.complexity.series import Case

Judged = dict[str, tuple["Timings", "Growth | None"]]

FAILED_GATE = 1
MAX_PANELS = 24


class NameFilter(NamedTuple):
    """The texts of --only and --skip."""

    only: tuple[str, ...]
    skip: tuple[str, ...]

    def keeps(self, name: str) -> bool:
        is_kept = not self.only or any(text in name for text in self.only)
        return is_kept and not any(text in name for text in self.skip)

    def check(self, names: Collection[str]) -> None:
        for flag, texts in self._asdict().items():
            for text in texts:
                if not any(text in name for name in names):
                    raise ValueError(f"--{flag} {text!r} matches none of: {', '.join(names)}")


@click.command()
@click.argument("command", nargs=-1, required=True, metavar="-- CMD...")
@option("--sizes", required=True, metavar="N,N,...", help="The sizes to measure.")
@option("--instances", default=10, metavar="K", help="Seeds per size.")
@option("--repeats", default=3, metavar="R", help="Runs per instance; the least counts.")
@option(
    "--metric",
    type=click.Choice(["time", "memory"]),
    default="time",
    help="Wall-clock seconds, or peak resident bytes.",
)
@option("--setup", default="", metavar="CMD", help="Runs untimed first; its output is CMD's input.")
@option("--timeout", default=60.0, metavar="SECONDS", help="Limit of one run.")
@option("--budget", type=float, metavar="SECONDS", help="Drop the largest sizes to end in time.")
@option("--seed", type=click.IntRange(0), metavar="N", help="Fix the instances.")
@option("--save", type=options.PATH, metavar="FILE", help="Write the timings as CSV.")
@options.report
@force
def measure(
    command: tuple[str, ...],
    sizes: str,
    instances: int,
    repeats: int,
    metric: "Metric",
    setup: str,
    timeout: float,
    budget: float | None,
    seed: int | None,
    save: Path | None,
    json: bool,
    plot: Path | None,
    force: bool,
) -> None:
    """Measure a program at several sizes and name its growth law.

    CMD runs without a shell, with {n} and {seed} replaced.
    """
    from fastfit.complexity import fit
    from fastfit.complexity.programs import read_program
    from fastfit.complexity.schedule import Experiment
    from fastfit.complexity.series import FEWEST_SIZES, can_be_fitted

    preparation = _words(setup)
    if not any("{n}" in word for word in (*command, *preparation)):
        raise ValueError("neither the command nor --setup contains {n}: put it where the size goes")
    if not timeout > 0:
        raise ValueError(f"--timeout must be a positive number of seconds, not {timeout:g}")
    experiment = Experiment(options.sizes(sizes), instances, repeats, budget, seed, metric)
    named = [Path(word) for word in (*command, *preparation) if os.path.isfile(word)]  # noqa: PTH113
    check_outputs(timings=save, plot=plot, inputs=named, force=force)

    try:
        with _notes(), _stoppable(), progress("timing", 1) as advance:
            shown = 0.0

            def read(n: int, seed: int) -> float:
                nonlocal shown
                share = experiment.done / experiment.planned
                advance(share - shown)
                shown = share
                return read_program(
                    command, n, seed, setup=preparation, timeout=timeout, metric=metric
                )

            experiment.run(read, perf_counter)
        timings = experiment.timings()
        fitted = fit(timings) if can_be_fitted(timings) else None
        with together():
            if save:
                timings.save(save)
            if plot:
                _draw(plot, {shlex.join(command): (timings, fitted)})
    except BaseException:
        _rescue(experiment.timings(), save)
        raise

    if json:
        print_json(_fields(timings, fitted))
    else:
        _print_series(timings, fitted)
    if fitted is None:
        note(f"a growth law needs at least {FEWEST_SIZES} sizes")


@click.command()
@click.argument("files", nargs=-1, required=True, type=options.PATH, metavar="FILE...")
@option("--at-most", metavar="LAW", help="Exit with 1 if growth is clearly faster.")
@options.selection
@option(
    "--case",
    type=click.Choice(["best", "average", "worst"]),
    default="average",
    help="Which time of each size to fit.",
)
@options.report
@force
def growth(
    files: tuple[Path, ...],
    at_most: str | None,
    size: str | None,
    time: str | None,
    only: tuple[str, ...],
    skip: tuple[str, ...],
    case: "Case",
    json: bool,
    plot: Path | None,
    force: bool,
) -> None:
    """Name the growth law of saved timings, and gate on it.

    Each FILE is CSV or the results of a benchmark harness, or a folder of repeated runs.
    """
    from fastfit.complexity import assert_at_most, fit
    from fastfit.complexity.laws import parse_law
    from fastfit.complexity.loading import read
    from fastfit.complexity.readers import runs_in

    if at_most is not None:
        parse_law(at_most)
    check_outputs(plot=plot, inputs=[run for path in files for run in runs_in(path)], force=force)
    wanted = NameFilter(only, skip)
    found = read(files, size, time, wanted.keeps)
    wanted.check([*found.series, *found.unread, *found.plain])
    results: Judged = {
        name: (each, None) for name, each in found.series.items() if wanted.keeps(name)
    }
    if plot and len(results) > MAX_PANELS:
        raise ValueError(f"--plot draws {MAX_PANELS} series, not {len(results)}: use --only")

    failed = {}
    refused = {name: reason for name, reason in found.unread.items() if wanted.keeps(name)}
    for name, (timings, _) in results.items():
        try:
            results[name] = timings, fit(timings, case=case)
            if at_most is not None:
                assert_at_most(timings, at_most, case=case)
        except AssertionError as evidence:
            failed[name] = str(evidence)
        except ValueError as error:
            refused[name] = str(error)

    if plot:
        _draw(plot, results)
    problems = failed | refused
    if json:
        report = {name: _fields(*result) for name, result in results.items()}
        for name, message in problems.items():
            report.setdefault(name, {})["message"] = message
        for name, fields in report.items():
            fields |= {"passed": name not in problems} if at_most is not None else {}
        print_json(report)
    elif len(results) == 1:
        _print_series(*next(iter(results.values())))
    elif results:
        _print_overview(results)

    for name, (timings, _) in results.items():
        for gap in timings.gaps():
            if gap not in problems.get(name, ""):
                note(f"{name}: {gap}")
    if plain := list(filter(wanted.keeps, found.plain)):
        note(f"not judged, having no parameters: {', '.join(plain)}")
    for name, message in problems.items():
        note(f"{name}: {message}")
    if failed:
        sys.exit(FAILED_GATE)
    if not any(fitted for _, fitted in results.values()):
        raise ValueError("no series could be judged")
    if at_most is not None and refused:
        raise ValueError(f"{len(refused)} series could not be judged: mend them, or use --skip")
    if at_most is not None and not json:
        print(f"\npassed: no clear growth beyond {printable(at_most)}")


def _words(setup: str) -> list[str]:
    try:
        words = shlex.split(setup.replace("\\", "\\\\") if os.name == "nt" else setup)
    except ValueError as error:
        raise ValueError(f"--setup {setup!r} cannot be split into words: {error}") from None
    if operator := next((word for word in words if word in ("|", ">", "<", "&&")), None):
        raise ValueError(f"--setup runs without a shell: for {operator}, use sh -c '...'")
    return words


@contextmanager
def _notes() -> Iterator[None]:
    """Show the library's warnings as plain notes."""
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        yield
    for warning in caught:
        note(str(warning.message))


@contextmanager
def _stoppable() -> Iterator[None]:
    """Treat a cancelled job or a closed terminal like Ctrl-C, unless it is being ignored."""
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    stops = [stop for stop in stops if signal.getsignal(stop) == signal.SIG_DFL]
    for stop in stops:
        signal.signal(stop, signal.default_int_handler)
    try:
        yield
    finally:
        for stop in stops:
            signal.signal(stop, signal.SIG_DFL)


def _rescue(timings: "Timings", path: Path | None) -> None:
    """Keep a failed run's timings, which may have taken hours: in a new file, or else printed."""
    if not len(timings.sizes):
        return
    try:
        if path:
            stem = path.stem
            for k in count(1):
                if not path.exists():
                    break
                path = path.with_stem(f"{stem}.unfinished-{k}")
            timings.save(path)
    except OSError:
        path = None
    if not path:
        print(timings.to_csv(), end="")
    note(f"wrote the {timings.instances.sum()} timings so far to {path or 'standard output'}")


def _fields(timings: "Timings", fitted: "Growth | None") -> dict[str, object]:
    return (fitted.to_dict() if fitted else {}) | timings.to_dict()


def _print_series(timings: "Timings", fitted: "Growth | None") -> None:
    cases = {case: getattr(timings, case) for case in ("best", "average", "worst")}
    if timings.metric == "memory":
        cases = {case: [round(peak) for peak in peaks] for case, peaks in cases.items()}
    print_table(
        [timings.parameter, "instances", *(f"{case} ({timings.words.symbol})" for case in cases)],
        zip(timings.sizes, timings.instances, *cases.values(), strict=True),
    )
    if fitted:
        print()
        print_fields(fitted.to_dict() | ({"base": f"{fitted.base:.8g}"} if fitted.base else {}))


def _print_overview(results: Judged) -> None:
    rows = [
        [name, timings.parameter, len(timings.sizes)]
        + ([fitted.verdict, f"{fitted.exponent:.2f}"] if fitted else [None, None])
        for name, (timings, fitted) in results.items()
    ]
    print_table(["series", "size", "sizes", "law", "exponent"], rows)


def _draw(path: Path, results: Judged) -> None:
    from fastfit import plot

    results = {name: result for name, result in results.items() if result[0].sizes.any()}
    if not results:
        return
    columns = min(len(results), 3)
    rows = -(-len(results) // columns)
    with drawing(path, (2 + 5 * columns, 0.5 + 4 * rows)) as figure:
        for index, (name, result) in enumerate(results.items(), 1):
            title = name if len(name) <= 56 else f"...{name[-53:]}"
            plot.growth(*result, title=title, ax=figure.add_subplot(rows, columns, index))
