"""`fastfit measure`."""

import os
import shlex
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from time import perf_counter

from fastfit.atomic import together
from fastfit.cli.laws import draw, fields_of, print_series
from fastfit.cli.output import note, print_json, progress
from fastfit.cli.saving import Outputs
from fastfit.complexity import Timings, fit
from fastfit.complexity.metrics import Metric
from fastfit.complexity.programs import read_program
from fastfit.complexity.schedule import Experiment
from fastfit.complexity.series import FEWEST_SIZES, can_be_fitted


def measure(
    out: Outputs,
    command: tuple[str, ...],
    sizes: list[int],
    instances: int,
    repeats: int,
    metric: Metric,
    timeout: float,
    budget: float | None,
    seed: int | None,
    setup: str = "",
) -> None:
    preparation = _words(setup)
    if not any("{n}" in word for word in (*command, *preparation)):
        raise ValueError("neither the command nor --setup contains {n}: put it where the size goes")
    if not timeout > 0:
        raise ValueError(f"--timeout must be a positive number of seconds, not {timeout:g}")
    experiment = Experiment(sizes, instances, repeats, budget, seed, metric)
    out.check(map(Path, filter(os.path.isfile, (*command, *preparation))))
    shown = 0.0

    def read(n: int, seed: int) -> float:
        nonlocal shown
        advance((share := experiment.done / experiment.planned) - shown)
        shown = share
        return read_program(command, n, seed, setup=preparation, timeout=timeout, metric=metric)

    try:
        with _notes(), _stoppable(), progress("timing", 1) as advance:
            experiment.run(read, perf_counter)
        timings = experiment.timings()
        fitted = fit(timings) if can_be_fitted(timings) else None
        with together():
            if out.save:
                timings.save(out.save)
            if out.plot:
                draw(out.plot, {shlex.join(command): (timings, fitted)})
    except BaseException:
        _rescue(experiment.timings(), out.save)
        raise

    if out.json:
        print_json(fields_of(timings, fitted))
    else:
        print_series(timings, fitted)
    if fitted is None:
        note(f"a growth law needs at least {FEWEST_SIZES} sizes")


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


def _rescue(timings: Timings, path: Path | None) -> None:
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
