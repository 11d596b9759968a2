"""`fastfit fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import option

from fastfit.cli import options
from fastfit.cli.output import print_fields, print_json, print_table
from fastfit.cli.saving import drawing

if TYPE_CHECKING:
    from fastfit.cli.reading.rows import Batch
    from fastfit.states.moments import Moments

_LOGS: dict[str, Any] = {"linear": None, "exponential": "y", "power": "xy"}
_FITS = {"linear": "linregress", "exponential": "expfit", "power": "powerfit"}
_FORMULAS = {
    "linear": "{y} = intercept + slope * {x}",
    "exponential": "{y} = a * 2^(b * {x})",
    "power": "{y} = a * {x}^k",
}


@click.command()
@option("--x", metavar="COL", help="Numbers or dates.")
@option("--y", metavar="COL", help="Numbers to explain.")
@option("--by", metavar="COL", help="Fit each label's rows apart.")
@option("--model", type=click.Choice(list(_LOGS)), help="[default: linear, or the states']")
@option("--weights", metavar="COL", help="Precisions, 1/variance.")
@option(
    "--nonpositive",
    type=click.Choice(["raise", "omit"]),
    default="raise",
    help="What to do with values that have no logarithm.",
)
@option("--time-unit", metavar="UNIT", help="Of dates: Y, M, W, D, h, m, s, ...  [default: s]")
@options.report
@options.files
@option("--date-format", metavar="FORMAT", help="How x spells its days, such as %d/%m/%Y.")
def fit(
    files: tuple[Path, ...],
    x: str | None,
    y: str | None,
    by: str | None,
    model: str | None,
    weights: str | None,
    nonpositive: str,
    time_unit: str | None,
    json: bool,
    plot: Path | None,
    save_state: Path | None,
    **spelling: Any,
) -> None:
    """Fit a line, an exponential or a power law to two columns.

    Each FILE is CSV, TSV, Parquet or a saved state; - is standard input.
    """
    import fastfit
    from fastfit.cli import sources
    from fastfit.cli.reading.columns import LOGARITHM, WEIGHT
    from fastfit.cli.reading.rows import Rows
    from fastfit.cli.sample import Sample
    from fastfit.states.moments import Moments

    spelled = sources.spelling(**spelling)
    with sources.sources(files, "Moments", save_state=save_state, plot=plot) as given:
        saved = given.saved
        if given.tables and not (x and y):
            raise ValueError("name the two columns with --x and --y")
        if given.tables and saved is not None and (saved.groups is None) == bool(by):
            raise ValueError("--by must be given if the saved states have groups, and only then")
        columns = _columns({"x": x, "y": y, "by": by, "weights": weights}, saved, given.tables)
        x, y, by, weights = map(columns.get, ("x", "y", "by", "weights"))
        held = next(name for name, log in _LOGS.items() if log == (saved and saved.log))
        if saved is not None and model not in (None, held):
            raise ValueError(f"--model {model} cannot use a state that holds the model {held}")
        model = model or held
        time_unit = time_unit or ("s" if saved is None else saved.time_unit)
        state = Moments(log=_LOGS[model], time_unit=time_unit, nonpositive=nonpositive)
        if saved is not None:
            state + saved  # states that cannot merge are refused before any file is read
        names = [name for name in (x, y, weights) if name]
        logged = [x if axis == "x" else y for axis in state.log or "" if nonpositive == "raise"]
        floors = [(name, LOGARITHM) for name in logged if name]
        floors += [(weights, WEIGHT)] if weights else []
        rows = Rows(given.tables, spelled, names, label=by, dated=x, floors=floors)
        rows.kind = columns.get("x_holds")
        sample = Sample()
        state = rows.summed(state, _update, sample.add if plot else None)
    if plot or saved is None:
        sources.require_rows(rows)
    omitted = int(rows.used - state.n.sum())
    if saved is not None:
        state += saved
    if rows.used:
        state.columns = columns | {"x_holds": str(rows.kind)}
    result = getattr(fastfit, _FITS[model])(state)
    if save_state:
        state.save(save_state)
    if plot:
        from fastfit import plot as pictures
        from fastfit.plot.canvas import label

        xs, ys, *rest = sample.columns()
        with drawing(plot) as figure:
            ax = pictures.fit(result, xs, ys, by=rest[-1] if by else None, ax=figure.add_subplot())
            label(ax, x=f"{x} {ax.get_xlabel()}".strip(), y=f"{y} {ax.get_ylabel()}".strip())
            label(ax, title=sample.note())
    timed = rows.kind in ("dates", "durations") if rows.kind else time_unit != "s"
    unit = {"time_unit": time_unit} if timed else {}
    if json:
        counts = sources.counts(rows) | {"rows_omitted": omitted}
        print_json({"model": model, **result.to_dict(), **unit, **counts})
    else:
        title = _FORMULAS[model].format(x=x or "x", y=y or "y")
        if unit:
            title += f", with {x or 'x'} in {time_unit}" + " since 1970" * (rows.kind == "dates")
        _print_fit(result.to_dict(), title, by)
        sources.print_counts(rows)
        if omitted:
            print(f"{omitted:,} more omitted for a weight of 0 or a value without logarithm")


def _columns(named: dict[str, str | None], saved: Any, tables: list[Any]) -> dict[str, str]:
    """The column in each role. Saved states have the say, and the options must agree."""
    from fastfit.cli.reading.table import folded

    if saved is None or saved.columns is None:
        return {role: name for role, name in named.items() if name}
    for role, name in named.items():
        theirs = saved.columns.get(role, "")
        if (name or tables) and folded(name or "") != folded(theirs):
            made = f"with --{role} {theirs!r}" if theirs else f"without --{role}"
            raise ValueError(f"the saved states were made {made}; the options must say the same")
    return dict(saved.columns)


def _update(state: "Moments", batch: "Batch") -> None:
    xs, ys, *ws = (column.to_numpy(zero_copy_only=False) for column in batch.values)
    state.update(xs, ys, weights=ws[0] if ws else None, by=batch.labels)


def _print_fit(fields: dict[str, Any], title: str, by: str | None) -> None:
    groups = fields.pop("groups", None)
    if groups is None:
        print_fields(fields, title)
    else:
        columns = {name: values for name, values in fields.items() if getattr(values, "ndim", 0)}
        lines = list(zip(groups, *(values.tolist() for values in columns.values()), strict=True))
        if all(str(group).isdigit() for group in groups):
            lines.sort(key=lambda line: len(str(line[0])))  # 9 before 10
        print_table([by or "group", *columns], lines, title)
