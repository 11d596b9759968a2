"""`fastfit pca` and `fastfit lda`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click import option

from fastfit.cli import options
from fastfit.cli.output import cell, print_json, print_table
from fastfit.cli.saving import drawing

if TYPE_CHECKING:
    from fastfit.cli.reading.rows import Batch, Rows
    from fastfit.cli.sample import Sample


@click.command()
@option("-k", "--components", type=float, metavar="N", help="How many, or a share of the variance.")
@option("--standardize", is_flag=True, help="Scale each column to variance 1.")
@options.scores
@options.report
@options.files
def pca(
    files: tuple[Path, ...],
    components: float | None,
    standardize: bool,
    json: bool,
    plot: Path | None,
    columns: str | None,
    output: Path | None,
    keep: str | None,
    save_state: Path | None,
    **spelling: Any,
) -> None:
    """Find the principal components of a table's columns.

    Each FILE is CSV, TSV, Parquet or a saved state; - is standard input.
    """
    from fastfit import projection
    from fastfit.cli import scores, sources
    from fastfit.cli.sample import Sample

    if components is not None and not (0 < components < 1 or components % 1 == 0 < components):
        raise ValueError(f"-k must be a count, or a share between 0 and 1, not {components:g}")
    spelled = sources.spelling(**spelling)
    with sources.sources(
        files, "Scatter", save_state=save_state, plot=plot, output=output
    ) as given:
        if given.saved is not None:  # which lda may have saved
            given = replace(given, saved=given.saved.ungrouped())
        rows = _rows(given, spelled, columns, None, output, keep)
        sample = Sample()
        state = _accumulate(rows, given.saved, sample if plot else None)
        if output or given.saved is None:
            sources.require_rows(rows)
        count = components and (components if components < 1 else int(components))
        result = projection.pca(state, count, standardize=standardize)
        names = [f"PC{i + 1}" for i in range(len(result.explained_variance))]
        if output:
            scores.write_scores(output, rows, lambda batch: _scores(result, names, rows, batch))
    if save_state:
        state.save(save_state)
    if plot:
        from fastfit import plot as pictures
        from fastfit.plot.canvas import label

        with drawing(plot, (11, 4.5) if rows.used else (7, 4.5)) as figure:
            panels = figure.subplots(1, 2 if rows.used else 1, squeeze=False)[0]
            pictures.pca(result, ax=panels[0])
            if rows.used:
                pictures.pca(result, _table(rows, sample.columns()), ax=panels[1])
                label(panels[1], title=sample.note())
    if json:
        _print_json(result, rows)
        return
    shares = result.explained_variance_ratio
    summary = zip(names, result.explained_variance, shares, shares.cumsum(), strict=True)
    print_table(["component", "variance", "share", "cumulative"], summary)
    print()
    loadings = zip(_names(result, len(result.mean)), result.mean, *result.components, strict=True)
    print_table(["column", "mean", *names], loadings)
    _print_footer(rows)


def _shrinkage(text: str) -> float | str:
    return text if text == "oas" else float(click.FloatRange(0, 1)(text))


@click.command()
@option("--label", metavar="COL", help="The rows' classes.")
@option("-k", "--components", type=click.IntRange(1), metavar="N", help="How many directions.")
@option("--shrinkage", type=_shrinkage, metavar="0..1|oas", help="Pull toward the diagonal.")
@options.scores
@options.report
@options.files
def lda(
    files: tuple[Path, ...],
    label: str | None,
    components: int | None,
    shrinkage: Any,
    json: bool,
    plot: Path | None,
    columns: str | None,
    output: Path | None,
    keep: str | None,
    save_state: Path | None,
    **spelling: Any,
) -> None:
    """Find the directions that separate labelled classes best.

    Each FILE is CSV, TSV, Parquet or a saved state; - is standard input.
    """
    from fastfit import projection
    from fastfit.cli import scores, sources
    from fastfit.cli.sample import Sample

    spelled = sources.spelling(**spelling)
    with sources.sources(
        files, "Scatter", save_state=save_state, plot=plot, output=output
    ) as given:
        if given.tables and not label:
            raise ValueError("name the column of classes with --label")
        if given.saved is not None and given.saved.groups is None:
            raise ValueError("the saved states have no classes: save them with fastfit lda")
        rows = _rows(given, spelled, columns, label, output, keep)
        sample = Sample()
        state = _accumulate(rows, given.saved, sample if plot else None)
        if output or plot or given.saved is None:
            sources.require_rows(rows)
        result = projection.lda(state, n_components=components, shrinkage=shrinkage)
        names = [f"LD{i + 1}" for i in range(result.scalings.shape[1])]

        def score(batch: "Batch") -> dict[str, Any]:
            predicted = result.predict(_table(rows, batch.values))
            return {"predicted": predicted.astype(str)} | _scores(result, names, rows, batch)

        if output:
            scores.write_scores(output, rows, score)
    if save_state:
        state.save(save_state)
    if plot:
        from fastfit import plot as pictures
        from fastfit.plot import canvas

        *values, classes = sample.columns()
        with drawing(plot) as figure:
            ax = pictures.lda(result, _table(rows, values), classes, ax=figure.add_subplot())
            canvas.label(ax, title=sample.note())
    if json:
        _print_json(result, rows)
        return
    summary = zip(names, result.eigenvalues, result.explained_variance_ratio, strict=True)
    print_table(["direction", "eigenvalue", "share"], summary)
    print()
    features = _names(result, len(result.scalings))
    print_table(["column", *names], zip(features, *result.scalings.T, strict=True))
    print()
    means = zip(result.classes, result.priors, *result.means.T, strict=True)
    print_table([label or "class", "prior", *features], means)
    _print_footer(rows)


def _rows(
    given: Any, spelling: Any, columns: str | None, label: str | None, output: Any, keep: str | None
) -> "Rows":
    from fastfit.cli import scores, sources
    from fastfit.cli.reading.rows import Rows
    from fastfit.cli.reading.table import folded

    scores.check_format(output)
    if keep and not output:
        raise ValueError("--keep copies columns into the scores; name their file with --output")
    chosen = sources.saved_columns(given.saved, sources.name_list(columns, "--columns"))
    kept = sources.name_list(keep, "--keep")
    if output and label and folded(label) not in map(folded, kept):
        kept.append(label)
    return Rows(given.tables, spelling, chosen, label=label, keep=kept)


def _accumulate(rows: "Rows", saved: Any, sample: "Sample | None") -> Any:
    from fastfit.states.scatter import Scatter

    def update(state: Scatter, batch: "Batch") -> None:
        state.update(_table(rows, batch.values), by=batch.labels)

    state = rows.summed(Scatter(), update, sample.add if sample else None)
    return state if saved is None else saved + state


def _table(rows: "Rows", columns: list[Any]) -> Any:
    import pyarrow as pa

    return pa.table(columns, names=rows.values)


def _scores(result: Any, names: list[str], rows: "Rows", batch: "Batch") -> dict[str, Any]:
    return dict(zip(names, result.transform(_table(rows, batch.values)).T, strict=True))


def _names(result: Any, count: int) -> list[str]:
    """The columns' names; a state saved from a plain array has only their numbers."""
    return list(result.columns or map(str, range(count)))


def _print_json(result: Any, rows: "Rows") -> None:
    from fastfit.cli.sources import counts

    fields = result.to_dict() | {"columns_left_out": rows.left_out} | counts(rows)
    print_json(fields | {"n": round(result.n)})


def _print_footer(rows: "Rows") -> None:
    from fastfit.cli.sources import print_counts

    print_counts(rows)
    if rows.left_out:
        print("Columns left out:", cell(rows.left_out))
