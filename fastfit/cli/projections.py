"""`fastfit pca` and `fastfit lda`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, NamedTuple

import click
from click import option

import fastfit
from fastfit.atomic import together
from fastfit.cli import options
from fastfit.cli.output import cell, print_json, print_table
from fastfit.cli.saving import drawing

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

    from fastfit.cli.reading.columns import Batch
    from fastfit.cli.reading.rows import Rows
    from fastfit.cli.sample import Sample
    from fastfit.projection import LDAResult, PCAResult


@click.command()
@option("-k", "--components", type=float, metavar="N", help="How many, or a share of the variance.")
@option("--standardize", is_flag=True, help="Scale each column to variance 1.")
@options.scores
@options.files
def pca(
    files: options.Files,
    components: float | None,
    standardize: bool,
    columns: list[str] | None,
    keep: list[str] | None,
    json: bool,
) -> None:
    """Find the principal components of a table's columns.

    Each FILE is a table (text, Parquet, Feather, Excel) or a saved state; - is standard input.
    """
    from fastfit.cli import scores, sources

    if components is not None and not (0 < components < 1 or components % 1 == 0 < components):
        raise ValueError(f"-k must be a count, or a share between 0 and 1, not {components:g}")
    sources.check(files)
    saved = sources.saved(files, fastfit.Scatter, lambda a, b: a.ungrouped() + b.ungrouped())
    with _summed(files, saved and saved.ungrouped(), columns, keep) as (state, rows, sample, _):
        count = components and (components if components < 1 else int(components))
        result = fastfit.pca(state, count, standardize=standardize)
        names = [f"PC{i + 1}" for i in range(len(result.explained_variance))]
        if files.output:
            scores.write_scores(files.output, rows, lambda b: _scores(result, names, rows, b))
        if files.plot:
            from fastfit import plot
            from fastfit.plot.canvas import label

            with drawing(files.plot, (11, 4.5) if rows.used else (7, 4.5)) as figure:
                panels = figure.subplots(1, 2 if rows.used else 1, squeeze=False)[0]
                plot.pca(result, ax=panels[0])
                if rows.used:
                    plot.pca(result, _table(rows, sample.columns()), ax=panels[1])
                    label(panels[1], title=sample.note())
    if json:
        _print_json(result, rows)
        return
    shares = result.explained_variance_ratio
    summary = zip(names, result.explained_variance, shares, shares.cumsum(), strict=True)
    print_table(["component", "variance", "share", "cumulative"], summary)
    print()
    loadings = zip(_names(state), result.mean, *result.components, strict=True)
    print_table(["column", "mean", *names], loadings)
    _print_footer(rows)


def _shrinkage(text: str) -> float | str:
    return text if text == "oas" else float(click.FloatRange(0, 1)(text))


@click.command()
@option("--label", metavar="COL", help="The rows' classes.")
@option("-k", "--components", type=click.IntRange(1), metavar="N", help="How many directions.")
@option("--shrinkage", type=_shrinkage, metavar="0..1|oas", help="Pull toward the diagonal.")
@options.scores
@options.files
def lda(
    files: options.Files,
    label: str | None,
    components: int | None,
    shrinkage: float | Literal["oas"] | None,
    columns: list[str] | None,
    keep: list[str] | None,
    json: bool,
) -> None:
    """Find the directions that separate labelled classes best.

    Each FILE is a table (text, Parquet, Feather, Excel) or a saved state; - is standard input.
    """
    from fastfit.cli import labels, scores, sources
    from fastfit.cli.reading.streams import is_state
    from fastfit.cli.reading.table import folded

    sources.check(files)
    if not (label or all(map(is_state, files.inputs))):
        raise ValueError("name the column of classes with --label")
    saved = sources.saved(files, fastfit.Scatter, _merged)
    if saved and saved.groups is None:
        raise ValueError("the saved states have no classes: save them with fastfit lda")
    if saved and saved.label:
        if label and folded(label) != folded(saved.label):
            made = f"with --label {saved.label!r}"
            raise ValueError(f"the saved states were made {made}; the options must say the same")
        label = label or saved.label
    with _summed(files, saved, columns, keep, label) as (state, rows, sample, respelled):
        result = fastfit.lda(state, n_components=components, shrinkage=shrinkage)
        names = [f"LD{i + 1}" for i in range(result.scalings.shape[1])]

        def score(batch: "Batch") -> "dict[str, np.ndarray]":
            predicted = result.predict(_table(rows, batch.values))
            return {"predicted": predicted.astype(str)} | _scores(result, names, rows, batch)

        if files.output:
            scores.write_scores(files.output, rows, score)
        if files.plot:
            from fastfit import plot
            from fastfit.plot import canvas

            sources.require_rows(rows)
            *values, classes = sample.columns()
            classes = labels.respell(classes, respelled)
            with drawing(files.plot) as figure:
                ax = plot.lda(result, _table(rows, values), classes, ax=figure.add_subplot())
                canvas.label(ax, title=sample.note())
    if json:
        _print_json(result, rows)
        return
    summary = zip(names, result.eigenvalues, result.explained_variance_ratio, strict=True)
    print_table(["direction", "eigenvalue", "share"], summary)
    print()
    print_table(["column", *names], zip(_names(state), *result.scalings.T, strict=True))
    print()
    means = zip(result.classes, result.priors, *result.means.T, strict=True)
    print_table([label or "class", "prior", *_names(state)], means)
    _print_footer(rows)


def _merged(first: "fastfit.Scatter", second: "fastfit.Scatter") -> "fastfit.Scatter":
    """The names of their labels may differ in case."""
    from fastfit.cli.reading.table import folded

    if folded(first.label or "") == folded(second.label or ""):
        second.label = first.label
    return first + second


class _Summed(NamedTuple):
    state: "fastfit.Scatter"
    rows: "Rows"
    sample: "Sample"
    respelled: dict[str, str]


@contextmanager
def _summed(
    files: options.Files,
    saved: "fastfit.Scatter | None",
    columns: list[str] | None,
    keep: list[str] | None,
    label: str | None = None,
) -> Iterator[_Summed]:
    """The state of all inputs. It is saved, with the files written in the block, on success."""
    from fastfit.cli import labels, scores, sources
    from fastfit.cli.reading.columns import Choice
    from fastfit.cli.reading.rows import Rows
    from fastfit.cli.reading.table import folded
    from fastfit.cli.sample import Sample

    def update(state: fastfit.Scatter, batch: "Batch") -> None:
        state.update(_table(rows, batch.values), by=batch.labels)

    scores.check_format(files.output)
    if keep and not files.output:
        raise ValueError("--keep copies columns into the scores; name their file with --output")
    keep, columns = keep or [], columns or []
    if files.output and label and folded(label) not in map(folded, keep):
        keep = [*keep, label]
    known = _names(saved) if saved and saved.columns else []
    if known and columns and sorted(map(folded, known)) != sorted(map(folded, columns)):
        raise ValueError(f"--columns names {columns}, but the saved states hold {known}")
    with sources.tables(files) as tables:
        if columns and not (tables or known):
            raise ValueError("--columns applies to nothing, as these states have no names")
        rows = Rows(tables, files.spelling, Choice(known or columns, keep, label))
        sample = Sample()
        state = rows.summed(fastfit.Scatter(), update, sample.add if files.plot else None)
        if files.output or saved is None:
            sources.require_rows(rows)
        state, respelled = labels.joined(state if saved is None else saved + state)
        state.label = state.label or label
        with together():
            yield _Summed(state, rows, sample, respelled)
            if files.save_state:
                state.save(files.save_state)


def _table(rows: "Rows", columns: "Sequence[pa.Array | np.ndarray]") -> "pa.Table":
    import pyarrow as pa

    return pa.table(columns, names=rows.choice.values)


def _scores(
    result: "PCAResult | LDAResult", names: list[str], rows: "Rows", batch: "Batch"
) -> "dict[str, np.ndarray]":
    return dict(zip(names, result.transform(_table(rows, batch.values)).T, strict=True))


def _names(state: "fastfit.Scatter") -> list[str]:
    """The columns' names; a state saved from a plain array has only their numbers."""
    return list(map(str, state.columns or range(state.mean.shape[-1])))


def _print_json(result: "PCAResult | LDAResult", rows: "Rows") -> None:
    from fastfit.cli.sources import counts

    fields = result.to_dict() | {"columns_left_out": rows.left_out} | counts(rows)
    print_json(fields | {"n": round(float(result.n))})


def _print_footer(rows: "Rows") -> None:
    from fastfit.cli.sources import print_counts

    print_counts(rows)
    if rows.left_out:
        print("Columns left out:", cell(rows.left_out))
