"""`fastfit growth`, and how series of timings are chosen and shown."""

import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from fastfit.cli.output import note, print_fields, print_json, print_table
from fastfit.cli.saving import Outputs, drawing
from fastfit.complexity import Growth, Timings, assert_at_most, fit
from fastfit.complexity.laws import parse_law
from fastfit.complexity.loading import read
from fastfit.complexity.readers import runs_in
from fastfit.complexity.series import Case
from fastfit.text import printable

Judged = dict[str, tuple[Timings, Growth | None]]

FAILED_GATE = 1
MAX_PANELS = 24


@dataclass
class Selection:
    """The options that say which benchmarks and fields to read."""

    size: str | None
    time: str | None
    only: tuple[str, ...]
    skip: tuple[str, ...]

    def keeps(self, name: str) -> bool:
        is_kept = not self.only or any(text in name for text in self.only)
        return is_kept and not any(text in name for text in self.skip)

    def check(self, names: Collection[str]) -> None:
        for flag, texts in (("--only", self.only), ("--skip", self.skip)):
            for text in texts:
                if not any(text in name for name in names):
                    raise ValueError(f"{flag} {text!r} matches none of: {', '.join(names)}")


def growth(
    out: Outputs, inputs: tuple[Path, ...], wanted: Selection, at_most: str | None, case: Case
) -> None:
    if at_most is not None:
        parse_law(at_most)
    out.check(run for path in inputs for run in runs_in(path))
    found = read(inputs, wanted.size, wanted.time, wanted.keeps)
    wanted.check([*found.series, *found.unread, *found.plain])
    results: Judged = {
        name: (each, None) for name, each in found.series.items() if wanted.keeps(name)
    }
    if out.plot and len(results) > MAX_PANELS:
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

    if out.plot:
        draw(out.plot, results)
    problems = failed | refused
    if out.json:
        report = {name: fields_of(*result) for name, result in results.items()}
        for name, message in problems.items():
            report.setdefault(name, {})["message"] = message
        for name, fields in report.items():
            fields |= {"passed": name not in problems} if at_most is not None else {}
        print_json(report)
    elif len(results) == 1:
        print_series(*next(iter(results.values())))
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
    if at_most is not None and not out.json:
        print(f"\npassed: no clear growth beyond {printable(at_most)}")


def fields_of(timings: Timings, fitted: Growth | None) -> dict[str, object]:
    return (fitted.to_dict() if fitted else {}) | timings.to_dict()


def print_series(timings: Timings, fitted: Growth | None) -> None:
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


def draw(path: Path, results: Judged) -> None:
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
