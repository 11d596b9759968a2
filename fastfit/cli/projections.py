"""`fastfit pca` and `fastfit lda`."""

from typing import Literal

import numpy as np

import fastfit
from fastfit import Scatter
from fastfit.cli.output import print_json, print_table
from fastfit.cli.reading.columns import Batch, Choice
from fastfit.cli.reading.rows import Rows
from fastfit.cli.reading.table import folded
from fastfit.cli.saving import drawing
from fastfit.cli.sources import Files, check_same, merged
from fastfit.cli.writing import write_scores
from fastfit.projection import LDAResult, PCAResult

Names = list[str] | None


def pca(
    files: Files, components: float | None, standardize: bool, columns: Names, keep: Names
) -> None:
    if components is not None and not (0 < components < 1 or components % 1 == 0 < components):
        raise ValueError(f"-k must be a count, or a share between 0 and 1, not {components:g}")
    saved = files.saved(Scatter, lambda a, b: a.ungrouped() + b.ungrouped())
    saved, choice = saved and saved.ungrouped(), _choice(files, saved, columns, keep)
    with files.summed(choice, Scatter(), saved, twice=bool(files.output)) as (state, rows, sample):
        count = components and (components if components < 1 else int(components))
        result = fastfit.pca(state, count, standardize=standardize)
        names = [f"PC{i + 1}" for i in range(len(result.explained_variance))]
        if files.output:
            write_scores(
                files.output, rows, names, lambda batch: [*result.transform(batch.table).T]
            )
        if files.plot:
            from fastfit import plot
            from fastfit.plot.canvas import label

            with drawing(files.plot, (11, 4.5) if rows.used else (7, 4.5)) as figure:
                panels = figure.subplots(1, 2 if rows.used else 1, squeeze=False)[0]
                plot.pca(result, ax=panels[0])
                if rows.used:
                    label(plot.pca(result, sample.batch().table, ax=panels[1]), title=sample.note())
    if files.json:
        _print_json(result, rows)
        return
    shares = result.explained_variance_ratio
    summary = zip(names, result.explained_variance, shares, shares.cumsum(), strict=True)
    print_table(["component", "variance", "share", "cumulative"], summary)
    print()
    loadings = zip(_names(state), result.mean, *result.components, strict=True)
    print_table(["column", "mean", *names], loadings)
    rows.print_counts()


def lda(
    files: Files,
    label: str | None,
    components: int | None,
    shrinkage: float | Literal["oas"] | None,
    columns: Names,
    keep: Names,
) -> None:
    if not label and files.tables:
        raise ValueError("name the column of classes with --label")
    saved = files.saved(Scatter, merged)
    if saved and saved.groups is None:
        raise ValueError("the saved states have no classes: save them with fastfit lda")
    if saved and saved.label:
        check_same("label", label := label or saved.label, saved.label)
    choice = _choice(files, saved, columns, keep, label)
    with files.summed(choice, Scatter(), saved, twice=bool(files.output)) as (state, rows, sample):
        state.label = state.label or label
        result = fastfit.lda(state, n_components=components, shrinkage=shrinkage)
        names = [f"LD{i + 1}" for i in range(result.scalings.shape[1])]

        def score(batch: Batch) -> list[np.ndarray]:
            return [result.predict(batch.table).astype(str), *result.transform(batch.table).T]

        if files.output:
            write_scores(files.output, rows, ["predicted", *names], score)
        if files.plot:
            from fastfit import plot
            from fastfit.plot import canvas

            points = sample.batch()
            with drawing(files.plot) as figure:
                ax = plot.lda(result, points.table, points.by, ax=figure.add_subplot())
                canvas.label(ax, title=sample.note())
    if files.json:
        _print_json(result, rows)
        return
    summary = zip(names, result.eigenvalues, result.explained_variance_ratio, strict=True)
    print_table(["direction", "eigenvalue", "share"], summary)
    print()
    print_table(["column", *names], zip(_names(state), *result.scalings.T, strict=True))
    print()
    means = zip(result.classes, result.priors, *result.means.T, strict=True)
    print_table([label or "class", "prior", *_names(state)], means)
    rows.print_counts()


def _choice(
    files: Files, saved: Scatter | None, columns: Names, keep: Names, label: str | None = None
) -> Choice:
    """The columns must be those of the saved states. Scores come with their label."""
    if keep and not files.output:
        raise ValueError("--keep copies columns into the scores; name their file with --output")
    keep, by = keep or [], [label] if label else []
    if files.output and label and folded(label) not in map(folded, keep):
        keep = [*keep, label]
    return Choice(files.columns(columns, saved.columns if saved else None), by=by, keep=keep)


def _names(state: Scatter) -> list[str]:
    """The columns' names; a state saved from a plain array has only their numbers."""
    return list(map(str, state.columns or range(state.mean.shape[-1])))


def _print_json(result: PCAResult | LDAResult, rows: Rows) -> None:
    fields = result.to_dict() | {"columns_left_out": rows.left_out} | rows.counts
    print_json(fields | {"n": round(float(result.n))})
