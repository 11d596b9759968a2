"""`fastfit pca` and `fastfit lda`."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Literal

import click
from click import option

import fastfit
from fastfit.cli import options
from fastfit.cli.output import print_json, print_table
from fastfit.cli.saving import drawing

if TYPE_CHECKING:
    import numpy as np

    from fastfit.cli.reading.columns import Batch
    from fastfit.cli.reading.rows import Rows
    from fastfit.cli.sources import Summed
    from fastfit.projection import LDAResult, PCAResult


@click.command(epilog=options.ON_FILES)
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
    """Find the principal components of a table's columns."""
    from fastfit.cli import sources, writing

    if components is not None and not (0 < components < 1 or components % 1 == 0 < components):
        raise ValueError(f"-k must be a count, or a share between 0 and 1, not {components:g}")
    saved = sources.saved(files, fastfit.Scatter, lambda a, b: a.ungrouped() + b.ungrouped())
    with _summed(files, saved and saved.ungrouped(), columns, keep) as run:
        state, rows, sample = run.state, run.rows, run.sample
        count = components and (components if components < 1 else int(components))
        result = fastfit.pca(state, count, standardize=standardize)
        names = [f"PC{i + 1}" for i in range(len(result.explained_variance))]
        if files.output:
            writing.write_scores(files.output, rows, lambda b: _scores(result, names, rows, b))
        if files.plot:
            from fastfit import plot
            from fastfit.plot.canvas import label

            with drawing(files.plot, (11, 4.5) if rows.used else (7, 4.5)) as figure:
                panels = figure.subplots(1, 2 if rows.used else 1, squeeze=False)[0]
                plot.pca(result, ax=panels[0])
                if rows.used:
                    plot.pca(result, rows.choice.table(sample.columns()), ax=panels[1])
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
    sources.print_counts(rows)


def _shrinkage(text: str) -> float | str:
    return text if text == "oas" else float(click.FloatRange(0, 1)(text))


@click.command(epilog=options.ON_FILES)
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
    """Find the directions that separate labelled classes best."""
    from fastfit.cli import labels, sources, writing

    if not label and sources.has_tables(files):
        raise ValueError("name the column of classes with --label")
    saved = sources.saved(files, fastfit.Scatter, sources.merged)
    if saved and saved.groups is None:
        raise ValueError("the saved states have no classes: save them with fastfit lda")
    if saved and saved.label:
        label = label or saved.label
        sources.check_same("label", label, saved.label)
    with _summed(files, saved, columns, keep, label) as run:
        state, rows, sample = run.state, run.rows, run.sample
        state.label = state.label or label
        result = fastfit.lda(state, n_components=components, shrinkage=shrinkage)
        names = [f"LD{i + 1}" for i in range(result.scalings.shape[1])]

        def score(batch: "Batch") -> "dict[str, np.ndarray]":
            predicted = result.predict(rows.choice.table(batch.values))
            return {"predicted": predicted.astype(str)} | _scores(result, names, rows, batch)

        if files.output:
            writing.write_scores(files.output, rows, score)
        if files.plot:
            from fastfit import plot
            from fastfit.plot import canvas

            sources.require_rows(rows)
            *values, classes = sample.columns()
            classes = labels.respell(classes, run.respelled[0])
            with drawing(files.plot) as figure:
                ax = plot.lda(result, rows.choice.table(values), classes, ax=figure.add_subplot())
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
    sources.print_counts(rows)


def _summed(
    files: options.Files,
    saved: "fastfit.Scatter | None",
    columns: list[str] | None,
    keep: list[str] | None,
    label: str | None = None,
) -> "AbstractContextManager[Summed[fastfit.Scatter]]":
    """The state of the chosen columns, which must be those of the saved states."""
    from fastfit.cli import labels, sources
    from fastfit.cli.reading.columns import Choice
    from fastfit.cli.reading.table import folded

    def update(state: fastfit.Scatter, batch: "Batch") -> None:
        state.update(choice.table(batch.values), by=labels.as_by(batch.labels, choice.labels))

    if keep and not files.output:
        raise ValueError("--keep copies columns into the scores; name their file with --output")
    keep = keep or []
    if files.output and label and folded(label) not in map(folded, keep):
        keep = [*keep, label]
    columns = sources.chosen(files, columns, saved.columns if saved else None)
    choice = Choice(columns, keep, [label] if label else [])
    return sources.summed(files, choice, fastfit.Scatter(), update, saved, twice=bool(files.output))


def _scores(
    result: "PCAResult | LDAResult", names: list[str], rows: "Rows", batch: "Batch"
) -> "dict[str, np.ndarray]":
    return dict(zip(names, result.transform(rows.choice.table(batch.values)).T, strict=True))


def _names(state: "fastfit.Scatter") -> list[str]:
    """The columns' names; a state saved from a plain array has only their numbers."""
    return list(map(str, state.columns or range(state.mean.shape[-1])))


def _print_json(result: "PCAResult | LDAResult", rows: "Rows") -> None:
    from fastfit.cli.sources import counts

    fields = result.to_dict() | {"columns_left_out": rows.left_out} | counts(rows)
    print_json(fields | {"n": round(float(result.n))})
