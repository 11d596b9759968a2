"""`fastfit fit`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

import click
from click import option

import fastfit
from fastfit.cli import options
from fastfit.cli.output import print_fields, print_json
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


@click.command(epilog=options.ON_FILES)
@option("--x", metavar="COL", help="Numbers or dates.")
@option("--y", metavar="COL", help="Numbers to explain.")
@options.fits
@option("--model", type=click.Choice(list(_LOGS)), help="[default: linear, or the states']")
@option("--method", type=click.Choice(["log", "nls"]), help="Fit log y, or y.  [default: log]")
@option("--offset", is_flag=True, help="Add a constant to the law; implies --method nls.")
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
    method: Literal["log", "nls"] | None,
    offset: bool,
    nonpositive: Literal["raise", "omit"] | None,
    time_unit: "TimeUnit | None",
    by: list[str] | None,
    json: bool,
    **named: str | None,
) -> None:
    """Fit a line, an exponential or a power law to two columns."""
    from fastfit.cli import fits, labels, sources
    from fastfit.cli.reading.columns import Choice

    saved = sources.saved(files, fastfit.Moments, _merged)
    held = next(name for name, log in _LOGS.items() if log == (saved and saved.log))
    if saved is not None and model not in (None, held):
        raise ValueError(f"--model {model} cannot use a state that holds the model {held}")
    model = model or held
    unit = time_unit or ("s" if saved is None else saved.time_unit)
    is_nls = _is_nls(model, method, offset, saved is not None or bool(files.save_state))
    log = None if is_nls else _LOGS[model]  # a search needs the state only for its labels
    state = fastfit.Moments(log=log, time_unit=unit, nonpositive=nonpositive or "raise")
    if saved is not None:
        state + saved  # states that cannot merge are refused before any file is read
    if nonpositive and not (_LOGS[model] and sources.has_tables(files)):
        raise ValueError("--nonpositive applies only to rows of --model exponential or power")
    keys = sources.key_names(files, by or [], saved)
    columns = _columns(named | {"by": ",".join(keys)}, saved, sources.has_tables(files))
    x, y, _, weights = map(columns.get, _ROLES)
    logged = ["xy".index(axis) for axis in state.log or "" if nonpositive != "omit"]
    values = [name for name in (x, y, weights) if name]
    choice = Choice(values, labels=keys, dated=True, logged=logged, weighted=bool(weights))

    def update(state: fastfit.Moments, batch: "Batch") -> None:
        xs, ys, *ws = (column.to_numpy(zero_copy_only=False) for column in batch.values)
        state.update(xs, ys, weights=ws[0] if ws else None, by=labels.as_by(batch.labels, keys))

    x_kind = {key: kind for key, kind in columns.items() if key not in _ROLES}
    with sources.summed(files, choice, state, update, saved, whole=is_nls, x_kind=x_kind) as run:
        rows, holds = run.rows, run.rows.x_kind.get("x_holds")
        if time_unit and holds == "numbers":
            raise ValueError(
                f"--time-unit applies to dates and durations, but {x!r} holds numbers; leave it"
                " out, or say how they spell dates, such as --date-format %Y%m%d"
            )
        if rows.used:
            run.state.columns = columns | rows.x_kind
        if files.plot or is_nls:
            sources.require_rows(rows)
            xs, ys, *rest = run.sample.columns()
            groups = labels.as_by(
                [*map(labels.respell, rest[bool(weights) :], run.respelled)], keys
            )
        function = getattr(fastfit, _FITS[model])
        if is_nls:
            data = {"weights": rest[0] if weights else None, "by": groups, "time_unit": unit}
            result = function(
                xs, ys, method="nls", offset=offset, nonpositive=nonpositive or "raise", **data
            )
        else:
            result = function(run.state)
        if files.output:
            fits.write_fits(files.output, result, keys, rows)
        if files.plot:
            from fastfit import plot
            from fastfit.plot.canvas import label

            with drawing(files.plot) as figure:
                ax = plot.fit(result, xs, ys, by=groups, ax=figure.add_subplot())
                label(ax, x=f"{x} {ax.get_xlabel()}".strip(), y=f"{y} {ax.get_ylabel()}".strip())
                label(ax, title=run.sample.note())
    fields, omitted = result.to_dict(), run.omitted + int(run.state.n.sum() - result.n.sum())
    timed = holds != "numbers" if holds else unit != "s"
    if json:
        fields |= {"time_unit": unit} if timed else {}
        print_json({"model": model, **fields, **sources.counts(rows), "rows_omitted": omitted})
        return
    title = _FORMULAS[model].format(x=x or "x", y=y or "y") + " + c" * offset
    if timed:
        title += f", with {x or 'x'} in {unit}" + " since 1970" * (holds == "dates")
    if "groups" in fields:
        fits.print_fits(result, keys, title)
    else:
        print_fields(fields, title)
    sources.print_counts(rows, omitted)


def _is_nls(model: Model, method: str | None, offset: bool, has_state: bool) -> bool:
    if (method or offset) and model == "linear":
        raise ValueError("--method and --offset need --model exponential or power")
    if offset and method == "log":
        raise ValueError("logarithms cannot fit an offset: leave out --method log")
    if (is_nls := offset or method == "nls") and has_state:
        raise ValueError("--method nls and --offset need the rows themselves, and have no state")
    return is_nls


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
    from fastfit.cli.sources import check_same

    if has_tables and not (named["x"] and named["y"]):
        raise ValueError("name the two columns with --x and --y")
    if saved is None or saved.columns is None:
        if named["weights"] and not has_tables:
            raise ValueError("--weights applies only to rows, which states lack; leave it out")
        return {role: name for role in _ROLES if (name := named[role])}
    for role, name in named.items():
        if name or has_tables:
            check_same(role, name, saved.columns.get(role))
    return dict(saved.columns)
