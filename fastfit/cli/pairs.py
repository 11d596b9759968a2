"""`fastfit fit`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

import click
from click import option

import fastfit
from fastfit.atomic import together
from fastfit.cli import options
from fastfit.cli.output import print_fields, print_json, print_table
from fastfit.cli.saving import drawing

if TYPE_CHECKING:
    from fastfit.cli.reading.columns import Batch
    from fastfit.typing import TimeUnit

Model = Literal["linear", "exponential", "power"]

_ROLES = ("x", "y", "by", "weights")
_LOGS: dict[Model, Literal["y", "xy"] | None] = {"linear": None, "exponential": "y", "power": "xy"}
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
    help="What to do with values that have no logarithm.  [default: raise]",
)
@option("--time-unit", metavar="UNIT", help="Of dates: Y, M, W, D, h, m, s, ...  [default: s]")
@option("--date-format", metavar="FORMAT", help="How x spells its days, such as %d/%m/%Y, or none.")
@options.files
def fit(
    files: options.Files,
    model: Model | None,
    nonpositive: Literal["raise", "omit"] | None,
    time_unit: "TimeUnit | None",
    json: bool,
    **named: str | None,
) -> None:
    """Fit a line, an exponential or a power law to two columns.

    Each FILE is a table (text, Parquet, Feather, Excel) or a saved state; - is standard input.
    """
    from fastfit.cli import labels, sources
    from fastfit.cli.reading.columns import Choice
    from fastfit.cli.reading.rows import Rows
    from fastfit.cli.sample import Sample

    sources.check(files)
    saved = sources.saved(files, fastfit.Moments, _merged)
    held = next(name for name, log in _LOGS.items() if log == (saved and saved.log))
    if saved is not None and model not in (None, held):
        raise ValueError(f"--model {model} cannot use a state that holds the model {held}")
    model = model or held
    unit = time_unit or ("s" if saved is None else saved.time_unit)
    state = fastfit.Moments(log=_LOGS[model], time_unit=unit, nonpositive=nonpositive or "raise")
    if saved is not None:
        state + saved  # states that cannot merge are refused before any file is read
    with sources.tables(files) as tables:
        if nonpositive and not (state.log and tables):
            raise ValueError("--nonpositive applies only to rows of --model exponential or power")
        columns = _columns(named, saved, bool(tables))
        x, y, by, weights = map(columns.get, _ROLES)
        logged = ["xy".index(axis) for axis in state.log or "" if nonpositive != "omit"]
        values = [name for name in (x, y, weights) if name]
        choice = Choice(values, label=by, dated=True, logged=logged, weighted=bool(weights))
        rows, sample = Rows(tables, files.spelling, choice), Sample()
        rows.x_kind = {key: kind for key, kind in columns.items() if key not in _ROLES}
        state = rows.summed(state, _update, sample.add if files.plot else None)
    if files.plot or saved is None:
        sources.require_rows(rows)
    holds = rows.x_kind.get("x_holds")
    if time_unit and holds == "numbers":
        raise ValueError(
            f"--time-unit applies to dates and durations, but {x!r} holds numbers; leave it out,"
            " or say how they spell dates, such as --date-format %Y%m%d"
        )
    omitted = int(rows.used - state.n.sum())
    state, respelled = labels.joined(state if saved is None else state + saved)
    if rows.used:
        state.columns = columns | rows.x_kind
    result = getattr(fastfit, _FITS[model])(state)
    fields = result.to_dict()
    with together():
        if files.save_state:
            state.save(files.save_state)
        if files.plot:
            from fastfit import plot
            from fastfit.plot.canvas import label

            xs, ys, *rest = sample.columns()
            groups = labels.respell(rest[-1], respelled) if by else None
            with drawing(files.plot) as figure:
                ax = plot.fit(result, xs, ys, by=groups, ax=figure.add_subplot())
                label(ax, x=f"{x} {ax.get_xlabel()}".strip(), y=f"{y} {ax.get_ylabel()}".strip())
                label(ax, title=sample.note())
    timed = holds != "numbers" if holds else unit != "s"
    if json:
        fields |= {"time_unit": unit} if timed else {}
        print_json({"model": model, **fields, **sources.counts(rows), "rows_omitted": omitted})
        return
    title = _FORMULAS[model].format(x=x or "x", y=y or "y")
    if timed:
        title += f", with {x or 'x'} in {unit}" + " since 1970" * (holds == "dates")
    _print_fit(fields, title, by)
    sources.print_counts(rows)
    if omitted:
        print(f"{omitted:,} more omitted for a weight of 0 or a value without logarithm")


def _merged(first: "fastfit.Moments", second: "fastfit.Moments") -> "fastfit.Moments":
    """Names may differ in case, and older states do not say whether their times had a zone."""
    from fastfit.cli.reading.table import folded

    ours, theirs = first.columns, second.columns
    if ours and theirs:
        keys = {*_ROLES} | (ours.keys() & theirs.keys())
        if all(folded(ours.get(key, "")) == folded(theirs.get(key, "")) for key in keys):
            first.columns = second.columns = theirs | ours
    return first + second


def _columns(
    named: Mapping[str, str | None], saved: "fastfit.Moments | None", has_tables: bool
) -> dict[str, str]:
    """The column in each role. Saved states have the say, and the options must agree."""
    from fastfit.cli.reading.table import folded

    if has_tables and not (named["x"] and named["y"]):
        raise ValueError("name the two columns with --x and --y")
    by = named["by"]
    if saved is not None and (has_tables or by) and (saved.groups is None) == bool(by):
        raise ValueError("--by must be given if the saved states have groups, and only then")
    if saved is None or saved.columns is None:
        if named["weights"] and not has_tables:
            raise ValueError("--weights applies only to rows, which states lack; leave it out")
        return {role: name for role in _ROLES if (name := named[role])}
    for role, name in named.items():
        theirs = saved.columns.get(role, "")
        if (name or has_tables) and folded(name or "") != folded(theirs):
            made = f"with --{role} {theirs!r}" if theirs else f"without --{role}"
            raise ValueError(f"the saved states were made {made}; the options must say the same")
    return dict(saved.columns)


def _update(state: "fastfit.Moments", batch: "Batch") -> None:
    xs, ys, *ws = (column.to_numpy(zero_copy_only=False) for column in batch.values)
    state.update(xs, ys, weights=ws[0] if ws else None, by=batch.labels)


def _print_fit(fields: Mapping[str, object], title: str, by: str | None) -> None:
    import numpy as np

    if fields.get("groups") is None:
        print_fields({name: value for name, value in fields.items() if name != "groups"}, title)
        return
    columns = {
        name: each for name, each in fields.items() if isinstance(each, np.ndarray) and each.ndim
    }
    lines = list(
        zip(columns.pop("groups"), *(each.tolist() for each in columns.values()), strict=True)
    )
    if all(str(line[0]).isdigit() for line in lines):
        lines.sort(key=lambda line: len(str(line[0])))  # 9 before 10
    print_table([by or "group", *columns], lines, title)
