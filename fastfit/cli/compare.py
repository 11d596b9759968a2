"""`fastfit compare`."""

import math
import re
import sys
from pathlib import Path

from fastfit.cli.laws import FAILED_GATE, Selection
from fastfit.cli.output import note, print_json, print_table
from fastfit.cli.saving import Outputs, drawing
from fastfit.complexity.loading import read_pairs
from fastfit.complexity.metrics import WORDS
from fastfit.complexity.readers import runs_in
from fastfit.complexity.suite import Row, judge
from fastfit.text import printable

HEADER = ("benchmark", "new / base", "interval", "verdict")
MAX_ROWS, MAX_PANELS = 60, 6  # of a plot, which shows the largest changes
REPEAT = "run both in turns, five times or more, and give a folder of results for each"


def compare(
    out: Outputs, base: Path, new: Path, wanted: Selection, fail_above: float | None, markdown: bool
) -> None:
    if out.json and markdown:
        raise ValueError("--json and --markdown both go to standard output: give one")
    out.check(runs := runs_in(base) + runs_in(new))
    pairs = read_pairs(base, new, wanted.size, wanted.time)
    wanted.check(pairs)
    rows, means = judge(
        {name: pairs[name] for name in pairs if wanted.keeps(name)}, fail_above or 1.0
    )
    if not means:
        found = "; ".join(f"{name}: {row.problem or row.verdict}" for name, row in rows.items())
        raise ValueError(f"no benchmark has times under one name in BASE and NEW. {found:.2000}")

    table = [*rows.items()]
    for metric, row in means.items():
        table.append(("geometric mean" + f" of {WORDS[metric].noun}" * (len(means) > 1), row))
    regressed = {name: row for name, row in table if row.regressed and fail_above}
    problems = {name: row.problem for name, row in rows.items() if row.problem}
    verdict = _verdict([row for _, row in table], fail_above)
    if out.plot:
        _draw(out.plot, rows)
    if out.json:
        report = {
            "benchmarks": {name: _fields(row, fail_above) for name, row in rows.items()},
            "geometric_mean": {metric: _fields(row, fail_above) for metric, row in means.items()},
            "verdict": verdict,
        }
        print_json(report | ({"passed": not (regressed or problems)} if fail_above else {}))
    else:
        lines = [(name, *_cells(row, fail_above)) for name, row in table]
        (_print_markdown if markdown else print_table)(HEADER, lines)
        print(f"\n{verdict}")

    for name, problem in problems.items():
        note(f"{name}: {problem}")
    if len(runs) == 2 and "time" in means and any(row.regressed for _, row in table):
        note(f"one run of each cannot tell slower code from a busier machine: {REPEAT}")
    if regressed:
        sys.exit(FAILED_GATE)
    if fail_above and problems:
        raise ValueError(f"{len(problems)} could not be judged: mend them, or use --skip")


def _verdict(rows: list[Row], limit: float | None) -> str:
    """The conclusion and, where the data leave it open, what to collect."""
    bound = f" beyond {100 * (limit - 1):.6g}%" if limit else ""
    if any(row.regressed for row in rows):
        return f"{'failed: ' if limit else ''}a clear regression{bound}"
    if any(row.problem for row in rows):
        text = "undecided: not every benchmark could be judged"
    else:
        text = f"{'passed: ' if limit else ''}no clear regression{bound}"
    highest = max(row.interval[1] for row in rows if row.interval)
    if math.isinf(highest):
        return f"{text}. To show the noise, {REPEAT}"
    if highest > (limit or 1):
        return f"{text}, but noise could hide one of {highest - 1:.1%}. To narrow that, {REPEAT}"
    return text


def _fields(row: Row, limit: float | None) -> dict[str, object]:
    mean = {"overall": row.ratio, "overall_interval": row.interval} if row.ratio else {}
    fields = (row.comparison.to_dict() if row.comparison else mean) | {"verdict": row.verdict}
    fields |= {"message": row.problem} if row.problem else {}
    return fields | ({"passed": not (row.regressed or row.problem)} if limit else {})


def _cells(row: Row, limit: float | None) -> tuple[str, str, str]:
    verdict = row.verdict + ("; over the limit" if limit and row.regressed else "")
    if row.ratio is None or row.interval is None:
        return "-", "-", verdict
    low, high = row.interval
    return f"{row.ratio:#.4g}", f"{low:#.4g} to {high:#.4g}" if low else "-", verdict


def _print_markdown(header: tuple[str, ...], lines: list[tuple[str, str, str, str]]) -> None:
    """Names go in code spans, where they are no markup, link or mention."""
    print(f"| {' | '.join(header)} |\n| --- | ---: | ---: | --- |")
    for name, *cells in lines:
        text = printable(name).replace("|", r"\|")
        fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
        pad = " " if "`" in text else ""
        print(f"| {fence}{pad}{text}{pad}{fence} | {' | '.join(cells)} |")


def _draw(path: Path, rows: dict[str, Row]) -> None:
    """Every overall ratio and, below, how the largest changes vary with size."""
    from fastfit import plot

    found = {name: row.comparison for name, row in rows.items() if row.comparison}
    ranked = sorted(found, key=lambda name: -max(abs(math.log(r)) for r in found[name].ratio))
    listed = {name: found[name] for name in found if name in ranked[:MAX_ROWS]}
    curves = [name for name in ranked if len(found[name].sizes) > 1][:MAX_PANELS]
    heights = [1 + 0.25 * len(listed)] + [3.0] * math.ceil(len(curves) / 2)
    title = f"the {MAX_ROWS} largest changes of {len(found)}" if len(found) > MAX_ROWS else None
    with drawing(path, (10, sum(heights))) as figure:
        top, *strips = figure.subfigures(len(heights), height_ratios=heights, squeeze=False).flat
        plot.comparison(listed, names=("new", "base"), title=title, ax=top.add_subplot())
        for index, name in enumerate(curves):
            ax = strips[index // 2].add_subplot(1, min(len(curves), 2), index % 2 + 1)
            plot.comparison(found[name], names=("new", "base"), title=name[-48:], ax=ax)
