"""`fastfit fit`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from fastfit.cli import options
from fastfit.cli.output import print_fields, print_json, print_table
from fastfit.cli.saving import drawing

if TYPE_CHECKING:
    from fastfit.cli.reading.rows import Batch


class Model(StrEnum):
    linear = "linear"
    exponential = "exponential"
    power = "power"


class Nonpositive(StrEnum):
    refuse = "raise"
    omit = "omit"


_LOGS: dict[Model, Any] = {Model.linear: None, Model.exponential: "y", Model.power: "xy"}
_FITS = {Model.linear: "linregress", Model.exponential: "expfit", Model.power: "powerfit"}
_FORMULAS = {
    Model.linear: "{y} = intercept + slope * {x}",
    Model.exponential: "{y} = a * 2^(b * {x})",
    Model.power: "{y} = a * {x}^k",
}


def fit(
    files: options.Files,
    x: Annotated[str | None, Option("--x", metavar="COL", help="Numbers or dates.")] = None,
    y: Annotated[str | None, Option("--y", metavar="COL", help="Numbers to explain.")] = None,
    by: Annotated[str | None, Option(metavar="COL", help="Fit each label's rows apart.")] = None,
    model: Annotated[Model | None, Option(help="[default: linear, or the states']")] = None,
    weights: Annotated[str | None, Option(metavar="COL", help="Precisions, 1/variance.")] = None,
    nonpositive: Annotated[
        Nonpositive, Option(help="What to do with values that have no logarithm.")
    ] = Nonpositive.refuse,
    time_unit: Annotated[
        str | None, Option(metavar="UNIT", help="Of dates: Y, M, W, D, h, m, s, ...  [default: s]")
    ] = None,
    json: options.Json = False,
    plot: options.Plot = None,
    save_state: options.SaveState = None,
    encoding: options.Encoding = "utf-8-sig",
    separator: options.Separator = None,
    header_line: options.HeaderLine = None,
    decimal: options.Decimal = None,
    date_format: Annotated[
        str | None, Option(metavar="FORMAT", help="How x spells its days, such as %d/%m/%Y.")
    ] = None,
) -> None:
    """Fit a line, an exponential or a power law to two columns."""
    import fastfit
    from fastfit.cli import sources
    from fastfit.cli.reading.columns import LOGARITHM, WEIGHT
    from fastfit.cli.reading.rows import Rows
    from fastfit.cli.sample import Sample
    from fastfit.states.moments import Moments

    spelling = sources.spelling(encoding, separator, header_line, decimal, date_format)
    with sources.sources(files, "Moments", save_state=save_state, plot=plot) as given:
        saved = given.saved
        if given.tables and not (x and y):
            raise ValueError("name the two columns with --x and --y")
        sources.check_labels(given, by, "--by")
        held = next(name for name, log in _LOGS.items() if log == (saved and saved.log))
        if saved is not None and model not in (None, held):
            raise ValueError(f"--model {model} cannot use a state that holds the model {held}")
        model = model or held
        time_unit = time_unit or ("s" if saved is None else saved.time_unit)
        state = Moments(log=_LOGS[model], time_unit=time_unit, nonpositive=nonpositive.value)
        if saved is not None:
            state + saved  # states that cannot merge are refused before any file is read
        names = [name for name in (x, y, weights) if name]
        logged = [x if axis == "x" else y for axis in state.log or "" if nonpositive == "raise"]
        floors = [(name, LOGARITHM) for name in logged if name]
        floors += [(weights, WEIGHT)] if weights else []
        rows = Rows(given.tables, spelling, names, label=by, dated=x, floors=floors)
        sample = Sample()

        def update(batch: "Batch") -> None:
            xs, ys, *ws = (column.to_numpy(zero_copy_only=False) for column in batch.values)
            if len(xs):
                state.update(xs, ys, weights=ws[0] if ws else None, by=batch.labels)
            if plot:
                sample.add(batch)

        rows.feed(update)
    if plot or saved is None:
        sources.require_rows(rows)
    omitted = int(rows.used - state.n.sum())
    if saved is not None:
        state += saved
    result = getattr(fastfit, _FITS[model])(state)
    if save_state:
        state.save(save_state)
    if plot:
        from fastfit import plot as pictures
        from fastfit.plot.canvas import label

        xs, ys, *rest = sample.columns()
        with drawing(plot) as figure:
            ax = pictures.fit(result, xs, ys, by=rest[-1] if by else None, ax=figure.add_subplot())
            label(ax, x=x, y=y, title=sample.note())
    timed = rows.kind in ("dates", "durations") if rows.kind else time_unit != "s"
    unit = {"time_unit": time_unit} if timed else {}
    if json:
        counts = sources.counts(rows) | {"rows_omitted": omitted}
        print_json({"model": model.value, **result.to_dict(), **unit, **counts})
    else:
        title = _FORMULAS[model].format(x=x or "x", y=y or "y")
        if unit:
            title += f", with {x or 'x'} in {time_unit}" + " since 1970" * (rows.kind == "dates")
        _print_fit(result.to_dict(), title, by)
        sources.print_counts(rows)
        if omitted:
            print(f"{omitted:,} more omitted for a weight of 0 or a value without logarithm")


def _print_fit(fields: dict[str, Any], title: str, by: str | None) -> None:
    groups = fields.pop("groups", None)
    if groups is None:
        print_fields(fields, title)
    else:
        columns = {name: values for name, values in fields.items() if getattr(values, "ndim", 0)}
        lines = list(zip(groups, *columns.values(), strict=True))
        if all(str(group).isdigit() for group in groups):
            lines.sort(key=lambda line: len(str(line[0])))  # 9 before 10
        print_table([by or "group", *columns], lines, title)
