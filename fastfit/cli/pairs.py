"""`fastfit fit`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import fastfit
from fastfit import Moments
from fastfit.cli.output import print_fields, print_frame, print_json
from fastfit.cli.reading.columns import Choice
from fastfit.cli.reading.table import folded
from fastfit.cli.saving import drawing
from fastfit.cli.sources import Files, check_same
from fastfit.cli.writing import table_of_fits, write_table
from fastfit.typing import Nonpositive, TimeUnit

_ROLES = ("x", "y", "by", "weights")
# Of each model: what enters as logarithms, the library's function, and the formula.
_MODELS: dict[str, tuple[Literal["y", "xy"] | None, str, str]] = {
    "linear": (None, "linregress", "{y} = intercept + slope * {x}"),
    "exponential": ("y", "expfit", "{y} = a * 2^(b * {x})"),
    "power": ("xy", "powerfit", "{y} = a * {x}^k"),
}


@dataclass
class Law:
    """The options that say what is fitted, and how."""

    model: str | None
    method: Literal["log", "nls"] | None
    offset: bool
    nonpositive: Nonpositive | None
    time_unit: TimeUnit | None

    @property
    def is_nls(self) -> bool:
        return self.offset or self.method == "nls"

    def settled(self, files: Files, saved: Moments | None) -> str:
        """The model, which saved states decide. Options that do not go with it are refused."""
        held = next(name for name, (log, *_) in _MODELS.items() if log == (saved and saved.log))
        model = self.model or held
        if saved and model != held:
            raise ValueError(f"--model {model} cannot use a state that holds the model {held}")
        if (self.method or self.offset) and model == "linear":
            raise ValueError("--method and --offset need --model exponential or power")
        if self.offset and self.method == "log":
            raise ValueError("logarithms cannot fit an offset: leave out --method log")
        if self.is_nls and (saved or files.save_state):
            raise ValueError("--method nls and --offset need the rows, and have no state")
        if self.nonpositive and (model == "linear" or not files.tables):
            raise ValueError("--nonpositive applies only to rows of --model exponential or power")
        return model


def fit(
    files: Files, law: Law, x: str | None, y: str | None, by: list[str] | None, weights: str | None
) -> None:
    saved = files.saved(Moments, _merged)
    log, name, formula = _MODELS[model := law.settled(files, saved)]
    log = None if law.is_nls else log  # a search needs the state only for its labels
    unit = law.time_unit or (saved.time_unit if saved else "s")
    nonpositive = law.nonpositive or "raise"
    empty = Moments(log=log, time_unit=unit, nonpositive=nonpositive)
    if saved:
        empty + saved  # states that cannot merge are refused before any file is read
    held = saved.columns if saved else None
    keys = files.keys(by, saved, (held or {}).get("by"))
    columns = _columns({"x": x, "y": y, "by": ",".join(keys), "weights": weights}, held, files)
    x, y = columns.get("x", "x"), columns.get("y", "y")
    choice = Choice([x, y], weights and columns["weights"], keys, dated=True, whole=law.is_nls)
    choice.logged = [columns.get(axis, axis) for axis in log or "" if nonpositive == "raise"]
    choice.x_kind = {key: kind for key, kind in columns.items() if key not in _ROLES}

    with files.summed(choice, empty, saved) as (state, rows, sample):
        holds, function = choice.x_kind.get("x_holds"), getattr(fastfit, name)
        if law.time_unit and holds == "numbers":
            raise ValueError(
                f"--time-unit applies to dates and durations, but {x!r} holds numbers; leave it"
                " out, or say how they spell dates, such as --date-format %Y%m%d"
            )
        if rows.used:
            state.columns = columns | choice.x_kind
        if files.plot or law.is_nls:
            points = sample.batch()
        if law.is_nls:
            how = {"method": "nls", "offset": law.offset, "nonpositive": nonpositive}
            data = {"weights": points.weights, "by": points.by, "time_unit": unit}
            result = function(*points.arrays, **data, **how)
        else:
            result = function(state)
        if files.output:
            write_table(files.output, table_of_fits(result, keys), rows)
        if files.plot:
            from fastfit import plot
            from fastfit.plot.canvas import label

            with drawing(files.plot) as figure:
                ax = plot.fit(result, *points.arrays, by=points.by, ax=figure.add_subplot())
                label(ax, x=f"{x} {ax.get_xlabel()}".strip(), y=f"{y} {ax.get_ylabel()}".strip())
                label(ax, title=sample.note())
    rows.omitted += int(state.n.sum() - result.n.sum())
    timed = holds != "numbers" if holds else unit != "s"
    if files.json:
        fields = result.to_dict() | ({"time_unit": unit} if timed else {})
        print_json({"model": model, **fields, **rows.counts, "rows_omitted": rows.omitted})
        return
    title = formula.format(x=x, y=y) + " + c" * law.offset
    title += (f", with {x} in {unit}" + " since 1970" * (holds == "dates")) * timed
    if state.groups is None:
        print_fields(result.to_dict(), title)
    else:
        print_frame(table_of_fits(result, keys), title)
    rows.print_counts()


def _merged(first: Moments, second: Moments) -> Moments:
    """Names may differ in case, and older states do not say whether their times had a zone."""
    ours, theirs = first.columns, second.columns
    if ours and theirs:
        keys = {*_ROLES} | (ours.keys() & theirs.keys())
        if all(folded(ours.get(key, "")) == folded(theirs.get(key, "")) for key in keys):
            first.columns = second.columns = theirs | ours
    return first + second


def _columns(
    named: Mapping[str, str | None], held: dict[str, str] | None, files: Files
) -> dict[str, str]:
    """The column in each role. Saved states have the say, and the options must agree."""
    if files.tables and not (named["x"] and named["y"]):
        raise ValueError("name the two columns with --x and --y")
    if held is None:
        if named["weights"] and not files.tables:
            raise ValueError("--weights applies only to rows, which states lack; leave it out")
        return {role: name for role, name in named.items() if name}
    for role, name in named.items():
        if name or files.tables:
            check_same(role, name, held.get(role))
    return held
